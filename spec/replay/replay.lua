-- Runs every function of real IR on invented inputs, as ldag compiles it and as `llc -O0` does, and
-- compares their calls, results and memory. This reaches the paths that a program's own tests do not.
local isolate = require "spec.replay.isolate"
local toolchain = require "spec.support.toolchain"
local watch = require "spec.replay.watch"

local declarations = [[
@space = external dso_local global [131072 x i8], align 64
declare void @stop()]]

local services = [[
@value = external global [256 x i8], align 64
declare void @require(i1 zeroext)
declare void @spend()
declare void @touch(ptr, i64, i64, i64, i64)
declare void @touch_blocks(ptr, ptr, i64, i64)
declare void @invent(i64, i64, i64)
declare void @observe()
declare void @end_call()]]

local function add(lines, format, ...)
  table.insert(lines, format:format(...))
end

local function add_observed(lines, type, name)
  add(lines, "  store %s %s, ptr @value\n  call void @observe()", type, name)
end

local function add_invented(lines, type, name)
  add(lines, "  call void @invent(%s)", watch.describe(type))
  if type ~= "i1" then return add(lines, "  %s = load %s, ptr @value", name, type) end
  add(lines, "  %s.byte = load i8, ptr @value\n  %s = trunc i8 %s.byte to i1", name, name, name)
end

local function add_mock(lines, signature, name)
  add(lines, "define%s {", isolate.spell(signature, name, isolate.parameter))
  for index, argument in ipairs(signature.arguments) do
    add_observed(lines, argument.type, isolate.parameter(index))
  end
  add(lines, "  call void @end_call()")
  if signature.result == "void" then return add(lines, "  ret void\n}") end
  add_invented(lines, signature.result, "%result")
  add(lines, "  ret %s %%result\n}", signature.result)
end

local function add_caller(lines, signature, name)
  add(lines, "define void %s(ptr %%function) {", name)
  for index, argument in ipairs(signature.arguments) do
    add_invented(lines, argument.type, isolate.parameter(index))
  end
  local has_result = signature.result ~= "void"
  local call = isolate.spell(signature, "%function", isolate.parameter)
  add(lines, "  %scall%s", has_result and "%result = " or "", call)
  if has_result then add_observed(lines, signature.result, "%result") end
  add(lines, "  ret void\n}")
end

-- The numbers that the function compares with make likely inputs.
local function add_numbers(lines, body, name)
  local numbers = { "i64 1" }
  for _, line in ipairs(body) do
    local number = line:match "= icmp .*, (%-?%d+)$"
      or line:match "= and .*, (%d+)$"
      or line:match "^ +i%d+ (%-?%d+), label"
    if math.tointeger(tonumber(number or "")) then add(numbers, "i64 %s", number) end
  end
  add(lines, "%s = constant [%d x i64] [%s]", name, #numbers, table.concat(numbers, ", "))
  return #numbers
end

local function add_function(lines, signature, name, body)
  add(lines, "define%s {\n%s\n}", isolate.spell(signature, name), table.concat(body, "\n"))
end

-- The IR for ldag, and that for llc.
local function modules_of(program)
  local prelude = table.concat(program.prelude, "\n")
  local subject, reference = { prelude, declarations }, { prelude, declarations, services }
  for index, signature in ipairs(program.mocks) do
    add(subject, "declare%s", isolate.spell(signature, "@mock." .. index, isolate.parameter))
    add_mock(reference, signature, "@mock." .. index)
  end
  local cases = {}
  for _, func in ipairs(program.functions) do
    local name, signature = func.name, func.signature
    add_function(subject, signature, "@subject." .. name, func.lines)
    add_function(reference, signature, "@reference." .. name, watch.lines(func.lines))
    add(reference, "declare%s", isolate.spell(signature, "@subject." .. name))
    add_caller(reference, signature, "@caller." .. name)
    add(reference, '@name.%s = constant [%d x i8] c"%s\\00"', name, #name + 1, name)
    local count = add_numbers(reference, func.lines, "@numbers." .. name)
    local case = "{ptr @name.#, ptr @caller.#, ptr @reference.#, ptr @subject.#, ptr @numbers.#"
    add(cases, "%%case %s, i64 %d}", case:gsub("#", name), count)
  end
  add(cases, "%%case zeroinitializer")
  add(reference, "%%case = type {ptr, ptr, ptr, ptr, ptr, i64}")
  add(reference, "@cases = constant [%d x %%case] [%s]", #cases, table.concat(cases, ",\n"))
  return table.concat(subject, "\n") .. "\n", table.concat(reference, "\n") .. "\n"
end

local drivers = {}

-- Gives a line for each function that differs, and how many trials were compared. `options` are for
-- the `ldag` command.
return function(target, ir, trials, options)
  local subject, reference = modules_of(isolate.program(ir))
  if not drivers[target] then
    drivers[target] = toolchain.temporary ".o"
    local gcc = toolchain.tool(target, "gcc")
    toolchain.run { gcc, "-O2", "-c", "spec/replay/driver.c", "-o", drivers[target] }
  end
  local program = toolchain.link(target, {
    { "-no-pie", drivers[target] },
    toolchain.compile(target, subject, options),
    toolchain.llc(target, reference),
  })
  local report = toolchain.output(toolchain.execute(target, program, { trials }))
  local differences, compared = report:match "^(.-)(%d+) compared\n$"
  return differences, tonumber(compared)
end
