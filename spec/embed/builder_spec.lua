local ldag = require "ldag"
local opcodes = require "ldag.opcodes"
local toolchain = require "spec.support.toolchain"

local backend = assert(ldag.new { verify = true })

-- The result of the function `f`, on which the interpreter and native code must agree.
local function run(module, ...)
  local code <close> = assert(module:jit())
  local result = code.f(...)
  assert.same({ result }, { module:interpret("f", ...) })
  return result
end

-- A module with the one function that `body` builds; what it gives is returned.
local function with_body(result, parameters, body)
  local module = backend:module "demo"
  local made = { module:func("f", result, parameters) }
  made[1]:ret(body(table.unpack(made)))
  return module
end

local function gcd(module)
  local f, a, b = module:func("f", "i64", { "i64", "i64" })
  local x, y = f:var(a), f:var(b)
  local test, body, done = f:block(), f:block(), f:block()
  f:br(test)
  f:enter(test)
  f:br(f:ne(f:get(y), 0), body, done)
  f:enter(body)
  local rest = f:urem(f:get(x), f:get(y))
  f:set(x, f:get(y))
  f:set(y, rest)
  f:br(test)
  f:enter(done)
  f:ret(f:get(x))
  return module
end

describe("the builder", function()
  it("turns variables into SSA values", function()
    local module = gcd(backend:module "demo")
    assert.equal(6, run(module, 12, 18))
    local ir = assert(module:combine())
    assert.not_matches("alloca", ir)
    toolchain.run({ "opt-22", "-passes=verify", "-disable-output" }, ir)
  end)

  it("lets a module grow after it has been compiled", function()
    local module = gcd(backend:module "demo")
    local first <close> = assert(module:jit())
    local g = module:func("g", "i64")
    g:ret(g:call(module:external("f", "i64", { "i64", "i64" }), 35, 49))
    assert.is_nil(first.g)
    assert.equal(7, assert(module:jit()).g())
  end)

  it("has a method for every operation that computes", function()
    local f = backend:module("demo"):func "f"
    for name, opcode in pairs(opcodes.by_name) do
      local is_internal = opcode.floating
        or opcode.pinned
        or opcode.typing == "leaf"
        or opcode.typing == "other"
      assert.is_true(is_internal or type(f[name]) == "function", name)
    end
  end)

  it("gives a number the type of its place", function()
    local module = with_body("double", { "i8", "float" }, function(f, n, x)
      local chosen = f:select(f:slt(n, -1), f:fmul(x, 2), 0.5)
      return f:fadd(f:fpext("double", chosen), f:sitofp("double", f:sub(100, n)))
    end)
    assert.same({ 105.0, 99.5 }, { run(module, -2, 1.5), run(module, 1, 1.5) })
  end)

  it("builds vectors and wide integers", function()
    local module = with_body("i64", { "i32" }, function(f, n)
      local lanes = f:mul(f:splat("<4 x i32>", n), { 1, 2, 3, 4 })
      local turned = f:shufflevector(lanes, lanes, { 3, 2, 1, 0 })
      local total = f:zext("i128", f:reduce_add(f:insertelement(turned, 0, 0)))
      return f:trunc("i64", f:lshr(f:mul(total, f:const("i128", "0x30000000000000000")), 64))
    end)
    assert.equal(180, run(module, 10))
  end)

  it("builds switches and computed jumps", function()
    local module = backend:module "demo"
    local f, n = module:func("f", "i32", { "i32" })
    local one, far, other, last = f:block(), f:block(), f:block { cold = true }, f:block()
    f:switch(n, other, { [1] = one, [-5] = far, [2] = one })
    f:enter(one)
    f:ret(10)
    f:enter(far)
    f:indirectbr(f:block_address(last), { last, other })
    f:enter(other)
    f:ret(30)
    f:enter(last)
    f:ret(20)
    assert.same({ 10, 20, 30 }, { run(module, 2), run(module, -5), run(module, 3) })
  end)

  it("lays out structs, arrays and data as C does", function()
    local point =
      ldag.struct { { "tag", "i8" }, { "x", "double" }, { "marks", ldag.array("i16", 3) } }
    assert.same({ 24, 8, 8, 16 }, { point.size, point.align, point.offsets.x, point.offsets.marks })
    local module = with_body("i16", { "i32" }, function(f, index)
      local data = f.module:data(
        "point",
        { "i8", 1, "double", 0.5, "i16", 7, 8, 9, 0 },
        { constant = true }
      )
      local link = f.module:data("link", { "i32", 0, data })
      local copy = f:slot(point)
      f:memcpy(copy, f:load("ptr", f:ptradd(link, 8)), point.size)
      return f:load("i16", f:element("i16", f:field(point, copy, "marks"), index))
    end)
    assert.equal(9, run(module, 2))
  end)

  it("builds atomics and thread-locals", function()
    local module = with_body("i32", {}, function(f)
      local cell = f.module:data("cell", { "i32", 5 }, { thread_local = true })
      f:atomic_add(cell, f:const("i32", 2))
      return f:add(f:cmpxchg("i32", cell, 7, 100), f:load("i32", cell, { ordering = "acquire" }))
    end)
    assert.equal(107, run(module))
  end)

  it("calls through a pointer, and passes structs by value", function()
    local pair = ldag.struct { "i32", "double" }
    local module = with_body("double", { "i32" }, function(f, n)
      local g, given = f.module:func("twice", pair, { pair }, { internal = true })
      local second = g:field(pair, given, 2)
      g:store(g:fmul(g:load("double", second), g:sitofp("double", g:load("i32", given))), second)
      g:ret(given)
      local mine = f:slot(pair)
      f:store(n, mine)
      f:store(1.5, f:field(pair, mine, 2))
      local result = f:call_indirect(pair, { pair }, g, mine)
      return f:fadd(
        f:load("double", f:field(pair, result, 2)),
        f:load("double", f:field(pair, mine, 2))
      )
    end)
    assert.equal(7.5, run(module, 4))
  end)

  it("promotes the arguments of a variadic call", function()
    local module = with_body("i32", { "ptr", "i8", "float" }, function(f, out, small, x)
      local print_to = f.module:external("sprintf", "i32", { "ptr", "ptr", "..." })
      return f:call(print_to, out, "%d %.2f %s %ld", small, x, "text", 1 << 40)
    end)
    local out = ldag.buffer(64)
    assert(module:jit()).f(out, -3, 0.25)
    assert.equal("-3 0.25 text 1099511627776", out:string())
  end)
end)

describe("misuse of the builder", function()
  local other, foreign = backend:module("other"):func("g", "i32", { "i32" })

  -- stylua: ignore
  for message, misuse in pairs {
    ["type clash in add(i32, i64)"] = function(f, x, y) f:add(x, y) end,
    ["type clash in fadd(i32, i32)"] = function(f, x) f:fadd(x, x) end,
    ["type clash in zext(i64)"] = function(f, _, y) f:zext("i32", y) end,
    ["type clash in br(i32)"] = function(f, x) f:br(x, f:block(), f:block()) end,
    ["the result of @f takes i32, not i64"] = function(f, _, y) f:ret(y) end,
    ["the variable takes i32, not i64"] = function(f, x, y) f:set(f:var(x), y) end,
    ["4294967296 does not fit i32"] = function(f, x) f:add(x, 1 << 32) end,
    ["0.5 is not an integer"] = function(f, x) f:add(x, 0.5) end,
    ["the result must be void, not i32"] = function(f) f:fence "i32" end,
    ["add takes 2 operands, got 1"] = function(f, x) f:add(x) end,
    ["add: argument 2 is nil"] = function(f, x) f:add(x, nil) end,
    ["unknown option 'exact'"] = function(f, x) f:add(x, x, { exact = true }) end,
    ['"int" is not a type'] = function(f, x) f:zext("int", x) end,
    ["load needs the type of its result"] = function(f) f:load(f:slot(4)) end,
    ["a variable is not a value"] = function(f, x) f:add(f:var(x), 1) end,
    ["the block has already ended"] = function(f, x) f:ret(x) f:add(x, x) end,
    ["belongs to another function, @g"] = function(f, x) f:add(x, foreign) end,
    ["ldag.block belongs to another function"] = function(f) f:br(other:block()) end,
    ["@g is of another module"] = function(f, x) f:call(other, x) end,
    ["@f takes 2 arguments, got 1"] = function(f, x) f:call(f, x) end,
    ["argument 2 of @f takes i64, not i32"] = function(f, x) f:call(f, x, x) end,
    ["@f is defined already"] = function(f) f.module:func("f", "i32", { "i32", "i64" }) end,
    ["@f has another signature"] = function(f) f.module:external("f", "i8", {}) end,
    ["first block"] = function(f) f:br(f.current) end,
    ["with a colon"] = function(f, x) f.add(x, x) end,
    ["@f is not variadic"] = function(f) f:va_start() end,
  } do
    it("is an error at the caller's line: " .. message, function()
      local _, problem = pcall(misuse, backend:module("demo"):func("f", "i32", { "i32", "i64" }))
      assert.matches(message, problem, 1, true)
      assert.matches(("builder_spec.lua:%d: "):format(debug.getinfo(misuse).linedefined), problem, 1, true)
    end)
  end

  it("leaves the function as it was", function()
    local module = with_body("i32", { "i32" }, function(f, x)
      assert.is_false(pcall(f.fadd, f, x, x))
      return f:add(x, 1)
    end)
    assert.equal(3, run(module, 2))
  end)

  it("refuses an unfinished block until it is finished", function()
    local module = backend:module "demo"
    local f = module:func("f", "i32")
    local second = f:block()
    f:br(second)
    for _, method in ipairs { "jit", "object", "assembly", "combine", "interpreter" } do
      local result, problem = module[method](module)
      assert.is_nil(result)
      assert.matches("in @f: block 2 is unfinished", problem, 1, true)
    end
    f:enter(second)
    f:ret(4)
    assert.equal(4, run(module))
  end)

  it("refuses a value that does not dominate its use", function()
    local module = with_body("i32", { "i1", "i32" }, function(f, condition, x)
      local arm, join = f:block(), f:block()
      f:br(condition, arm, join)
      f:enter(arm)
      local sum = f:add(x, 1)
      f:br(join)
      f:enter(join)
      return sum
    end)
    assert.matches(
      "does not dominate its use in block 3; pass it in a variable",
      select(2, module:jit()),
      1,
      true
    )
  end)
end)
