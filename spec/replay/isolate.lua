-- Cuts each function of clang 22's IR out of its program, so that it can run on invented inputs.
-- Globals and locals become places in one array, `@space`, and calls go to mocks. All else stays as
-- clang wrote it, which is the point: these are the shapes that real code has.
local isolate = {}

local spacing, global_count, local_count = 64, 512, 64

local unsupported = {
  "@llvm.va_",
  "blockaddress",
  " asm ",
  "fp80",
  "fp128",
  "personality",
  "@llvm.x86",
  "@llvm.ppc",
  "address.p0(i32",
  "@llvm.stacksave",
  "@llvm.masked",
}

local dropped = { "lifetime.", "assume", "experimental.noalias", "trap", "prefetch" }

-- Promises that ldag does not use, or that the reference does not check.
local unchecked = {}
for word in
  ([[noundef nonnull noalias readonly writeonly readnone returned writable dead_on_unwind nofree
  dead_on_return dereferenceable dereferenceable_or_null captures range initializes nofpclass byval
  sret inrange inbounds nusw samesign fastcc coldcc fast nnan ninf nsz arcp contract afn reassoc
  dso_local internal private hidden protected weak weak_odr linkonce_odr]]):gmatch "%S+"
do
  unchecked[word] = true
end

local function contains_any(text, prefix, list)
  for _, item in ipairs(list) do
    if text:find(prefix .. item, 1, true) then return true end
  end
end

local function without_promises(line)
  line = line:gsub(",? ![%w.]+ !%d+", ""):gsub(" #%d+", ""):gsub(" *;.*", "")
  line = line:gsub(" ([%l_]+)(%b())", function(word)
    return unchecked[word] and ""
  end)
  line = line:gsub(" ([%l_]+)%f[ ]", function(word)
    return unchecked[word] and ""
  end)
  if line:find "^[^<]*= %l+ [%l ]*<" then
    line = line:gsub(" n[su]w", ""):gsub(" exact", ""):gsub(" disjoint", ""):gsub(" nneg", "")
  end
  if not line:find "insertelement" and not line:find "shufflevector" then
    line = line:gsub(" undef%f[%W]", " zeroinitializer"):gsub(" poison%f[%W]", " zeroinitializer")
  end
  return (line:gsub("getelementptr nuw", "getelementptr"):gsub("musttail", "tail"))
end

-- The type at the start of the text, and the rest.
function isolate.split_type(text)
  for _, pattern in ipairs { "%b<>", "%b{}", "%b[]", "[^%s,]+" } do
    local type, rest = text:match("^ *(" .. pattern .. ") *(.*)")
    if type then return type, rest end
  end
end

-- A list in parentheses, as { type, extension, value } for each item.
function isolate.split_arguments(list)
  local hidden, arguments = list:sub(2, -2), {}
  for _, brackets in ipairs { "%b()", "%b<>", "%b{}", "%b[]" } do
    hidden = hidden:gsub(brackets, function(inside)
      return (inside:gsub(",", "\0"))
    end)
  end
  for item in hidden:gsub(" align %d+", ""):gmatch "[^,]+" do
    local type, rest = isolate.split_type((item:gsub("\0", ",")))
    local extension = rest:match "^%l%l%l%lext " or ""
    if type ~= "..." then
      table.insert(
        arguments,
        { type = type, extension = extension, value = rest:sub(#extension + 1) }
      )
    end
  end
  return arguments
end

-- `head` is what stands between `call` or `define` and the name.
local function signature_of(head, list)
  head = head:gsub(" align %d+", "")
  local extension = head:match "^ %l%l%l%lext " or " "
  return {
    extension = extension,
    result = isolate.split_type(head:sub(#extension + 1)),
    arguments = isolate.split_arguments(list),
  }
end

-- The text of a call or a function's header. `name_of` gives each argument's value by its index.
function isolate.spell(signature, name, name_of)
  local arguments = {}
  for index, argument in ipairs(signature.arguments) do
    local value = name_of and name_of(index) or argument.value
    arguments[index] = ("%s %s%s"):format(argument.type, argument.extension, value)
  end
  return ("%s%s %s(%s)"):format(
    signature.extension,
    signature.result,
    name,
    table.concat(arguments, ", ")
  )
end

function isolate.parameter(index)
  return "%a" .. index
end

-- The callee becomes the last argument. Calls with equal types share a mock.
local function call_mock(program, line)
  local start, head, callee, list = line:match "^(.-call)( .-) ([@%%][%w_.$]+)(%b())$"
  if not start or callee:find "^@llvm%." then return line end
  local signature = signature_of(head, list)
  table.insert(signature.arguments, { type = "ptr", extension = "", value = callee })
  local key = isolate.spell(signature, "", isolate.parameter)
  if not program.mocks[key] then
    table.insert(program.mocks, signature)
    program.mocks[key] = #program.mocks
  end
  return start .. isolate.spell(signature, "@mock." .. program.mocks[key])
end

local function place_globals(program, line)
  return (
    line:gsub("@[%w_.$]+", function(name)
      if name:find "^@llvm%." or name:find "^@mock%." or name == "@space" then return nil end
      if not program.places[name] then
        program.place_count = program.place_count + 1
        program.places[name] = program.place_count % global_count * spacing
      end
      return ("getelementptr (i8, ptr @space, i64 %d)"):format(program.places[name])
    end)
  )
end

local function isolate_body(program, body)
  local lines, locals = {}, 0
  for line in body:gmatch "[^\n]+" do
    line = without_promises(line):gsub("@llvm%.fmuladd", "@llvm.fma")
    line = line:gsub("= [%l ]*call [^@]*@llvm%.threadlocal[^@]*(@[%w_.$]+)%)", "= freeze ptr %1")
    if line:find " = alloca " then
      locals = locals + 1
      local offset = (global_count + locals % local_count * 4) * spacing
      line = line:gsub("alloca .*", "getelementptr i8, ptr @space, i64 " .. offset)
    end
    line = place_globals(program, call_mock(program, line))
    if line == "  unreachable" then table.insert(lines, "  call void @stop()") end
    if not contains_any(line, "@llvm.", dropped) and not line:find "^ *#dbg" then
      table.insert(lines, line)
    end
  end
  return lines
end

-- Gives the `prelude` of types and the target, the signatures of the `mocks`, and the `functions`,
-- each with a `name`, a `signature` and `lines`.
function isolate.program(ir)
  local program = { prelude = {}, mocks = {}, functions = {}, places = {}, place_count = 0 }
  for line in ir:gmatch "\n([t%%][^\n]*)" do
    if line:find "^target " or line:find " = type " then table.insert(program.prelude, line) end
  end
  for header, body in ir:gmatch "\n(define [^\n]*)(.-)\n}" do
    local head, name, list = without_promises(header):match "^define( .-) @([%w_.$]+)(%b())"
    local is_quoted = body:find '@"'
    if name and not is_quoted and not contains_any(header .. body, "", unsupported) then
      table.insert(program.functions, {
        name = name,
        signature = signature_of(head:gsub(" available_externally", ""), list),
        lines = isolate_body(program, body),
      })
    end
  end
  return program
end

return isolate
