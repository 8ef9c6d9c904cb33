-- Random sequences of calls on the Lua API. Arguments are mostly of the right kind and sometimes
-- anything at all. Each call must succeed, or be refused in ldag's own words; and whatever is built
-- must pass the verifier, and give the same result in the interpreter and as machine code.
local ldag = require "ldag"
local mutate = require "spec.fuzz.mutate"
local opcodes = require "ldag.opcodes"

local pick = mutate.pick

local ir = [[
@cell = global i32 7
declare i32 @outside(i32)
define i32 @f(i32 %x, i32 %y) {
entry:
  %l = load i32, ptr @cell
  %a = add nsw i32 %x, %l
  %c = icmp ult i32 %a, %y
  br i1 %c, label %loop, label %done
loop:
  %i = phi i32 [ 0, %entry ], [ %n, %loop ]
  %v = load volatile i32, ptr @cell
  %n = add i32 %i, 1
  %m = mul i32 %n, %v
  store i32 %m, ptr @cell
  %again = icmp slt i32 %n, 3
  br i1 %again, label %loop, label %done
done:
  %r = phi i32 [ %a, %entry ], [ %m, %loop ]
  %o = call i32 @outside(i32 %r)
  %s = insertelement <4 x i32> zeroinitializer, i32 %o, i32 1
  %t = shl <4 x i32> %s, <i32 1, i32 2, i32 3, i32 4>
  %e = extractelement <4 x i32> %t, i32 1
  ret i32 %e
}]]

-- stylua: ignore
local types = { "i1", "i8", "i32", "i32", "i32", "i64", "i64", "u16", "i5", "i128", "float", "double",
  "ptr", "<4 x i32>", "<2 x double>", "<3 x i1>", "<2 x ptr>", "half", "void" }
-- stylua: ignore
local wild = { false, true, 0, 1, -1, 3, 255, 4097, 1 << 31, math.maxinteger, math.mininteger, 0.5, 0 / 0,
  "", "f", "...", "a\0b", "%s", "0x", "i0", "i4097", "<0 x i8>", "early", {}, { 1, 2, 3, 4 }, { "i32" },
  { {} }, { align = 3 }, { bits = 9 }, { bits = -1 }, { nuw = true }, { from = 1 }, type, io.stdout, ldag.poison }
local flags =
  { {}, {}, { nuw = true }, { volatile = true }, { bits = 8 }, { align = 1 }, { exact = true } }

-- The objects of one round, by kind; `any` has them all. Walkers leave stale ones in it.
local pool

local function keep(kind, value)
  if value == nil then return end
  for _, name in ipairs { kind, "any" } do
    pool[name] = pool[name] or {}
    table.insert(pool[name], value)
  end
end

-- One of the newest of a kind, as a rule.
local function some(kind)
  local list = pool[kind] or wild
  local odd = math.random(40)
  if odd <= 3 then return ({ pick(wild), pick(pool.any) })[odd] end
  return list[math.random(math.max(1, #list - (odd < 8 and #list or 5)), #list)]
end

local function either(list)
  if math.random(20) == 1 then return pick(wild) end
  return pick(list)
end

local faults = {
  "attempt to",
  "internal error",
  "is broken",
  "^lua/.*bad argument",
  "^lua/.*invalid",
  "^lua/.*no integer",
}
local calls

local function check_refusal(problem)
  for _, fault in ipairs(faults) do
    if tostring(problem):find(fault) then
      error(("%s\nafter %s"):format(problem, table.concat(calls, " ", math.max(1, #calls - 30))), 0)
    end
  end
end

local function call(object, name, ...)
  if type(object) ~= "table" and type(object) ~= "userdata" or io.type(object) then return nil end
  calls[#calls + 1] = name
  local found, method = pcall(function()
    return object[name]
  end)
  if not found or type(method) ~= "function" then return nil end
  local results = table.pack(pcall(method, object, ...))
  if not results[1] or results[2] == nil and results[3] then
    check_refusal(results[results[1] and 3 or 2])
  end
  return table.unpack(results, 2, results[1] and results.n or 1)
end

local function several(count, make, ...)
  if count == 0 then return end
  return make(...), several(count - 1, make, ...)
end

local function operand(kind)
  if math.random(5) == 1 then return pick { 0, 1, 2, -1 } end
  return some(kind)
end

local function operation(maker, kind, options)
  local opcode = math.random(2) == 1 and pick(opcodes.list)
    or opcodes.by_name[pick {
      "add",
      "sub",
      "band",
      "shl",
      "zext",
      "trunc",
      "ult",
      "select",
      "load",
      "store",
    }]
  local arguments =
    table.pack(several(opcode.operands < 0 and math.random(4) or opcode.operands, operand, kind))
  if kind == "value" and opcode.attribute == "access" and math.random(10) > 1 then
    arguments[opcode.name == "store" and 2 or 1] = some "slot"
  end
  for _, extra in ipairs { math.random(2) == 1 and either(types) or options, options } do
    if math.random(2) == 1 then
      arguments[arguments.n + 1], arguments.n = extra, arguments.n + 1
    end
  end
  keep(kind, (call(maker, opcode.name, table.unpack(arguments, 1, arguments.n))))
end

local function layout()
  return math.random(4) == 1 and some "layout" or either(types)
end

local function start_function(module)
  local name = either { "f", "g", "h", "k" }
  local made =
    table.pack(call(module, "func", name, layout(), { several(math.random(0, 3), layout) }))
  if not made[1] then return end
  pool.value, pool.block, pool.variable = {}, nil, nil
  keep("function", made[1])
  keep("symbol", made[1])
  for index = 2, made.n do
    keep("value", made[index])
  end
  pool.slot = { (call(made[1], "slot", 32)) }
  call(made[1], "memset", pool.slot[1], 3, 32)
  keep("value", call(made[1], "const", "i32", 6))
end

local function newest(kind)
  return math.random(30) > 1 and pool[kind] and pool[kind][#pool[kind]] or some(kind)
end

local building = {
  function(f)
    operation(f, "value", pick(flags))
  end,
  function(f)
    operation(f, "value", pick(flags))
  end,
  function(f)
    operation(f, "value", {})
  end,
  function(f)
    keep(
      "value",
      call(f, "const", either(types), either { 0, 5, -1, 2.5, "undef", { 1, 2, 3, 4 } })
    )
  end,
  function(f)
    keep("value", call(f, "slot", either { 1, 8, layout() }, either { 1, 8, 64 }))
  end,
  function(f)
    keep("variable", call(f, "var", operand "value"))
  end,
  function(f)
    keep("value", call(f, "get", some "variable"))
  end,
  function(f)
    call(f, "set", some "variable", operand "value")
  end,
  function(f)
    keep("value", call(f, "call", some "symbol", several(math.random(0, 3), operand, "value")))
  end,
  function(f)
    keep(
      "value",
      call(f, "call_indirect", layout(), { layout(), "..." }, several(3, operand, "value"))
    )
  end,
  function(f)
    keep(
      "value",
      call(f, pick { "field", "element" }, some "layout", some "value", operand "value")
    )
  end,
  function(f)
    keep("value", call(f, "va_arg", layout(), call(f, "va_start") or some "value"))
  end,
  function(f)
    keep("value", call(f, "block_address", some "block"))
  end,
  function(f)
    local block = call(f, "block")
    keep("block", block)
    local name = pick { "br", "br", "switch", "indirectbr" }
    if name == "br" then
      call(f, name, math.random(2) == 1 and true or some "value", some "block", block)
    end
    if name == "switch" then
      call(f, name, some "value", block, { [pick { 0, 1, 300 }] = some "block" })
    end
    if name == "indirectbr" then
      call(f, name, call(f, "block_address", block), { block, some "block" })
    end
    call(f, "br", block)
    call(f, "enter", block)
  end,
}

-- Addresses differ between the interpreter and the machine, and so may all that is made from them.
local function may_see_address(module)
  local text = module
    :dump("read")
    :gsub("memset%b()", "")
    :gsub("load[^(]*%b()", "")
    :gsub(", frame_slot%b()%)\n", "")
  return text:find "<ptr>"
    or text:find "x ptr>"
    or text:find "frame_slot"
    or text:find "block_address"
    or text:find "[( ]@"
end

-- Only what the interpreter has shown to be harmless and determined is run.
local function run(module, name, arguments)
  local interpreter =
    call(module, "interpreter", { steps = 2000, after = either { "read", "promote" } })
  keep("interpreter", interpreter)
  local expected, problem = call(interpreter, "call", name, table.unpack(arguments))
  if not interpreter or problem or expected == ldag.poison or call(interpreter, "choices") ~= 0 then
    return
  end
  local code = call(module, "jit", { symbols = { outside = math.abs } })
  keep("code", code)
  local called, actual = pcall(code and code[name], table.unpack(arguments))
  if
    not called
    or math.type(expected) ~= "integer"
    or type(actual) == "userdata"
    or may_see_address(module)
  then
    return
  end
  assert(expected == actual, ("%s, not %s, from\n%s"):format(actual, expected, module:dump "read"))
end

local function build_and_use()
  local module = pick(pool.plain):module "built"
  keep("module", module)
  for _ = 1, math.random(2) do
    start_function(module)
    for _ = 1, math.random(40) do
      pick(building)(newest "function")
    end
    local f = newest "function"
    for _ = 1, 12 do
      call(f, "ret", pool.value and pick(pool.value))
    end
    call(f, "ret", 0)
    call(f, "ret")
  end
  call(module, "object")
  local f = pool["function"] and pool["function"][#pool["function"]]
  if f and f.module == module then
    run(module, f.name, { several(#module.native:parts(f.signature.id), pick, { 0, 1, 1, -1 }) })
  end
end

local walking = {
  function(graph)
    operation(
      graph,
      "node",
      pick {
        {},
        { from = some "node" },
        { from = some "node", bits = 8, offset = 1 },
        { swap = true },
      }
    )
  end,
  function(graph)
    operation(graph, "node", {})
  end,
  function(graph)
    keep(
      "node",
      call(
        graph,
        "make",
        either { "$add", "$addl", "$rlwinm", "$li", "$movl", "$isel" },
        several(math.random(4), operand, "node")
      )
    )
  end,
  function(graph)
    keep("node", call(graph, "const", either(types), operand "node"))
  end,
  function(graph)
    keep("node", call(graph, "resize", either { "zext", "aext" }, some "node", either(types)))
  end,
  function(graph)
    keep(
      "node",
      call(graph, "phi", some "place", either { "i32", { operand "node", operand "node" } })
    )
  end,
  function(graph)
    call(graph, "fill", some "node", { operand "node", operand "node" })
  end,
  function(graph)
    call(graph, "replace", some "node", operand "node")
  end,
  function(graph)
    call(graph, pick { "at", "after" }, some(pick { "node", "place" }))
  end,
  function(graph)
    call(graph, pick { "distance", "may_alias" }, some "node", some "node")
  end,
  function(graph)
    call(
      graph,
      pick { "legal", "free", "cpu" },
      either { "add", "zext", "load", "pwr9" },
      either(types),
      either(types)
    )
  end,
  function(graph)
    keep("node", pick(graph:nodes()))
  end,
  function(graph)
    keep("place", pick(graph:blocks()))
  end,
  function()
    keep("node", (call(some "node", "users") or {})[1])
  end,
  function()
    keep(
      "node",
      call(some "node", pick { "lane", "previous_store", "previous_effect" }, either { 0, 1 })
    )
  end,
  function()
    call(some "node", "dominates", some "node")
  end,
  function()
    call(
      some "node",
      pick {
        "uses",
        "signed",
        "unsigned",
        "float",
        "known_zero",
        "sign_bits",
        "well_defined",
        "width",
        "describe",
      }
    )
  end,
  function()
    call(some "place", pick { "nodes", "predecessors", "dominates" }, some "place")
  end,
  function()
    call(some "pattern", "match", some "node")
  end,
  function()
    call(some "module", "object")
  end,
}

local walks_left, walk_problem

-- It also serves as a visitor.
local function walk(graph, captures)
  walks_left = walks_left - 1
  if walks_left < 0 then return nil end
  keep("graph", graph)
  pool.node, pool.place = { captures and captures.root or graph:nodes()[1] }, graph:blocks()
  local root = pool.node[1]
  table.move(root, 1, #root, 2, pool.node)
  local finished, problem = pcall(function()
    for _ = 1, math.random(12) do
      pick(walking)(graph)
    end
  end)
  walk_problem = walk_problem or not finished and problem
  return pick { some "node" or false, pool.node[#pool.node], false }
end
package.loaded["spec.fuzz.walk"] = walk

local roots = {
  early = "root:(add | mul | shl | store | phi | ult)(_, _) | root:(load | br)(_)",
  build = "root:(add | shl)(_, _)",
  late = "root:(add | mul | store | slt)(_, _) | root:(load | br)(_)",
  select = "root:(add | mul | store)(_, _) | root:(load | br)(_)",
  peephole = {
    aarch64 = "root:($addw | $mulw | $addw_immediate)(_, _)",
    ppc64le = "root:($add | $mullw | $addi)(_, _)",
    riscv64 = "root:($add | $mulw | $addiw)(_, _)",
    ["x86-64"] = "root:($addl | $imull | $addl_immediate)(_, _)",
  },
}

local function new_backend(phase, target)
  local on = type(roots[phase]) == "table" and roots[phase][target] or roots[phase]
  local script = 'target %q phase %q walker "fuzz" { on = %q, run = require "spec.fuzz.walk" }'
  local scripts = { phase and { text = script:format(target, phase, on) } }
  return (
    assert(ldag.new { target = target, scripts = scripts, verify = true, warn = function() end })
  )
end

local function pointer_call()
  local pointer = some "pointer"
  call(pointer, "read", either { "i8", "u32", "double" }, either { 0, 7, 13 })
  call(pointer, "write", either { "i8", "u32", "ptr" }, some "any", either { 0, 7, 13 })
  call(pointer, "string", either { 0, 16, 17 })
  local moved, sum = pcall(function()
    return pointer + either { 1, 16, -1 }
  end)
  if moved and type(sum) == "userdata" then keep("pointer", sum) end
end

local function package_call(kind, name, ...)
  calls[#calls + 1] = name
  local succeeded, result = pcall(ldag[name], ...)
  if succeeded then
    keep(kind, result)
  else
    check_refusal(result)
  end
end

local actions = {
  build_and_use,
  build_and_use,
  pointer_call,
  function()
    keep(
      "module",
      (call(some "backend", "parse", either { ir, ir, mutate.cut(ir) }, either { "name" }))
    )
  end,
  function()
    call((call(some "walking", "parse", ir)), pick { "object", "assembly", "combine" })
  end,
  function()
    call((call(some "walking", "parse", ir)), "object")
  end,
  function()
    call(some "module", pick { "object", "assembly", "combine", "sizes" })
  end,
  function()
    call(
      some "module",
      pick { "visit", "dump" },
      either { "read", "late", "select" },
      either { walk, "f" }
    )
  end,
  function()
    call(some "module", "interpret", some "any", some "any", some "any")
  end,
  function()
    start_function(some "module")
  end,
  function()
    pick(building)(some "function")
  end,
  function()
    call(some "graph", pick { "nodes", "add", "at" }, some "node", 1)
  end,
  function()
    keep(
      "symbol",
      call(
        some "module",
        "external",
        either { "outside", "cell", "g" },
        layout(),
        either { { "i32" }, { "ptr", "..." } }
      )
    )
  end,
  function()
    keep(
      "symbol",
      call(
        some "module",
        "data",
        either { "d", "e" },
        either { "text", 8, layout(), { layout(), some "any", some "symbol" } },
        either { {}, { thread_local = true } }
      )
    )
  end,
  function()
    keep("symbol", call(some "module", "string", some "any"))
  end,
  function()
    keep("code", (call(
      some "module",
      "jit",
      either {
        {},
        { symbols = { outside = some "any" } },
        { symbols = wild },
        { libraries = { 1 } },
      }
    )))
  end,
  function()
    call(some(pick { "code", "interpreter" }), "close")
  end,
  function()
    call(
      some "interpreter",
      pick { "call", "bytes", "choices" },
      either { "f", "cell" },
      some "any",
      some "pointer"
    )
  end,
  function()
    call(some "backend", pick { "show", "observe", "statistics" }, either { "shl-of-shl", {} })
  end,
  function()
    package_call("pointer", "buffer", pick { 16, "text", -1, math.maxinteger, false })
  end,
  function()
    package_call("pointer", "address", some "code", either { "f", "cell" })
  end,
  function()
    package_call("layout", "struct", either { { layout(), layout() }, { { "x", layout() } } })
  end,
  function()
    package_call("layout", "array", layout(), either { 1, 3 })
  end,
  function()
    package_call(
      "pattern",
      "pattern",
      either { "add(x, #c)", "x when known_zero(x) > 1", "l:load(_)" },
      either(ldag.targets)
    )
  end,
  function()
    package_call(
      "backend",
      "new",
      either { { [pick { "fuel", "target", "disable", "scripts", "big_endian" }] = pick(wild) } }
    )
  end,
  function()
    collectgarbage "step"
  end,
}

describe("random calls on the Lua API", function()
  it("succeed, or are refused in ldag's own words", function()
    local plain, walkers = { new_backend(nil, ldag.host) }, {}
    for _, target in ipairs(ldag.targets) do
      table.insert(plain, new_backend(nil, target))
      for _, phase in ipairs { "build", "early", "early", "late", "select", "peephole" } do
        table.insert(walkers, new_backend(phase, target))
      end
    end
    local compiled = mutate.rounds(150, 1, function()
      pool, calls =
        {
          any = { 0 },
          plain = plain,
          backend = { table.unpack(plain) },
          walking = { pick(walkers) },
        }, {}
      for _ = 1, 30 do
        walks_left = 6
        pick(actions)()
        assert(not walk_problem, walk_problem)
      end
      return pool.code ~= nil
    end)
    assert.is_true(compiled > 0.2, "too few rounds get as far as machine code")
  end)
end)
