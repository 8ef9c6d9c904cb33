-- What a front end can say of its symbols, types and calls.
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local function new_module(target, optimize)
  return assert(ldag.new { target = target, optimize = optimize, verify = true }):module "test"
end

local function refused(message, action, ...)
  local worked, problem = pcall(action, ...)
  assert.is_false(worked)
  assert.matches(message, problem, 1, true)
end

local function output_of(module, driver)
  local inputs = { toolchain.file(".o", assert(module:object())), toolchain.file(".c", driver) }
  return toolchain.output(toolchain.execute(module.target, toolchain.link(module.target, inputs)))
end

local function count(module, pattern)
  return select(2, assert(module:combine()):gsub(pattern, ""))
end

local function assert_llvm_accepts(module)
  local checked = toolchain.try({ "opt-22", "-S", "-passes=verify" }, assert(module:combine()))
  assert.same({ 0, "" }, { checked.status, checked.errors })
end

describe("a tail call", function()
  local small, large = ldag.struct { "i64", "double" }, ldag.struct { ldag.array("i64", 12) }
  local many = {}
  for index = 1, 12 do
    many[index] = "i64"
  end

  -- `ping` and `pong` count down in turn, far deeper than a stack could go. `start` gives the first word
  -- of the result, which is 7 only if every round has passed it on.
  local function ping_pong(module, result, ping_rest, pong_rest)
    local signatures = {
      ping = { "i64", "i64", table.unpack(ping_rest) },
      pong = { "i64", "i64", table.unpack(pong_rest) },
    }
    local memory = module:data("memory", large)
    local function arguments(name, n, kept)
      local list = { n, kept }
      for index = 3, #signatures[name] do
        list[index] = type(signatures[name][index]) == "table" and memory or index
      end
      local hidden = { visibility = "hidden" }
      return module:external(name, result, signatures[name], hidden), table.unpack(list)
    end
    for _, pair in ipairs { { "ping", "pong" }, { "pong", "ping" } } do
      local name, other = table.unpack(pair)
      local f, n, kept = module:func(name, result, signatures[name], { internal = true })
      local again, done = f:block(), f:block()
      f:br(f:ne(n, 0), again, done)
      f:enter(again)
      f:tail_call(arguments(other, f:sub(n, 1), kept))
      assert.is_true(f:ended())
      f:enter(done)
      f:store(kept, memory)
      if type(result) == "string" then
        f:ret(kept)
      elseif result.size then
        f:ret(memory)
      else
        f:ret(kept, 0.5)
      end
    end
    local f = module:func("start", "i64", {})
    local value = f:call(arguments("ping", 3000001, 7))
    f:ret(value.type == "ptr" and f:load("i64", value) or value)
    return module
  end

  for _, target in ipairs(toolchain.target_names) do
    for title, case in pairs {
      ["between other signatures"] = { "i64", { "double" }, { "i32", "i64" } },
      ["with arguments on the stack"] = { "i64", many, many },
      ["with a struct in registers"] = { small, { small }, {} },
      ["with a result in memory"] = { large, {}, { "i64" } },
      ["with two results"] = { { "i64", "double" }, {}, {} },
    } do
      it(("uses no stack %s on %s"):format(title, target), function()
        for _, optimize in ipairs { 0, 2 } do
          local module = ping_pong(new_module(target, optimize), table.unpack(case))
          assert.equal(
            "7",
            output_of(module, 'long start(); int main() { printf("%ld", start()); }')
          )
          assert_llvm_accepts(module)
        end
      end)
    end

    it("is refused at the call if the callee needs more stack, on " .. target, function()
      local module = new_module(target)
      local callee = module:external("g", "i64", many, { visibility = "hidden" })
      local f, x = module:func("f", "i64", { "i64" })
      refused("@f cannot tail-call @g: on " .. target .. ", its arguments", function()
        f:tail_call(callee, x, x, x, x, x, x, x, x, x, x, x, x)
      end)
      f:ret(x)
      assert(module:object())
    end)
  end

  it("goes through a pointer in the JIT, and with a struct in memory", function()
    local module = new_module()
    local f, n, value = module:func("f", "i64", { "i64", large })
    local again, done = f:block(), f:block()
    f:br(f:ne(n, 0), again, done)
    f:enter(again)
    f:store(f:add(f:load("i64", value), 2), value)
    local target = f:load("ptr", module:data("target", { module:symbol "f" }))
    f:tail_call_indirect("i64", { "i64", large }, target, f:sub(n, 1), value)
    f:enter(done)
    f:ret(f:load("i64", value))
    assert.equal(6000000, assert(module:jit()).f(3000000, ldag.buffer(large.size)))
  end)

  it("uses no stack in the interpreter, which keeps a struct in memory", function()
    local module = new_module()
    local f, n, x, y = module:func("f", "i64", { "i64", large, large })
    local again, done, copy = f:block(), f:block(), f:slot(large)
    f:br(f:ne(n, 0), again, done)
    f:enter(again)
    f:store(f:add(f:load("i64", x), 2), copy)
    f:tail_call(f, f:sub(n, 1), y, copy)
    f:enter(done)
    f:ret(f:load("i64", x))
    local start = module:func("start", "i64", {})
    local own = start:slot(large)
    start:store(5, own)
    local last = start:call(f, 200002, own, module:data("zeros", large))
    start:ret(start:add(last, start:load("i64", own)))
    assert.equal(200012, module:interpret "start")
  end)

  it("is refused in IR whose callee needs more stack than the caller has", function()
    local ir = ("declare void @g(i64%s)\ndefine void @f() {\nmusttail call void @g(i64 0%s)\nret void\n}"):format(
      (", i64"):rep(11),
      (", i64 0"):rep(11)
    )
    for _, target in ipairs(toolchain.target_names) do
      local _, problem = assert(ldag.new({ target = target }):parse(ir)):object()
      assert.matches("cannot be made as a tail call", problem)
    end
  end)

  it("is refused at the line that makes it", function()
    local module = new_module "ppc64le"
    local f, x = module:func("f", "i64", { "ptr" })
    local far = module:external("far", "i64", { "ptr" })
    refused("builder_options_spec.lua:", function()
      f:tail_call(far, x)
    end)
    refused("internal or hidden", f.tail_call, f, far, x)
    refused("must be named", f.tail_call_indirect, f, "i64", {}, x)
    refused("points into a slot", f.tail_call, f, far, f:ptradd(f:slot(8), 4))
    refused("it returns i32, not i64", f.tail_call, f, module:external("narrow", "i32", {}))
    assert.is_false(f:ended())
    local variadic = module:func("variadic", "i64", { "ptr", "..." })
    refused("the caller is variadic", variadic.tail_call, variadic, f, 0)
  end)
end)

describe("an option of a symbol", function()
  local function with_helper(options, length)
    local module = new_module()
    local helper, x = module:func("helper", "i64", { "i64" }, options)
    for round = 1, length do
      x = helper:bxor(helper:mul(x, x), round)
    end
    helper:ret(x)
    local f, y = module:func("f", "i64", { "i64" })
    f:ret(f:add(f:call(helper, y), f:call(helper, f:add(y, 1))))
    return module
  end

  it("decides whether it is inlined", function()
    assert.equal(0, count(with_helper({}, 1), "call i64"))
    assert.equal(2, count(with_helper({ noinline = true }, 1), "call i64"))
    assert.equal(2, count(with_helper({ weak = true }, 1), "call i64"))
    assert.equal(2, count(with_helper({}, 1000), "call i64"))
    assert.equal(0, count(with_helper({ inline = true }, 1000), "call i64"))
  end)

  it("keeps a value across a pure call, and past a store through a noalias parameter", function()
    local function loads(options, parameter)
      local module = new_module()
      local f, p, q = module:func("f", "i64", { parameter, "ptr" })
      local first = f:load("i64", p)
      if options then
        first = f:add(first, f:call(module:external("g", "i64", {}, options)))
      else
        f:store(0, q)
      end
      f:ret(f:mul(first, f:load("i64", p)))
      assert_llvm_accepts(module)
      return count(module, "= load")
    end
    assert.same({ 2, 1 }, { loads({}, "ptr"), loads({ pure = true }, "ptr") })
    assert.same({ 2, 1 }, { loads(nil, "ptr"), loads(nil, { "ptr", noalias = true }) })
  end)

  it("lets a pure function give a struct in memory", function()
    local module, triple = new_module(), ldag.struct { "i64", "i64", "i64" }
    local make, x = module:func("make", triple, { "i64" }, { pure = true, noinline = true })
    local made = make:slot(triple)
    make:store(x, made)
    make:ret(made)
    local f, y = module:func("f", "i64", { "i64" })
    f:ret(f:load("i64", f:call(make, y)))
    assert.equal(1234567, assert(module:jit()).f(1234567))
  end)

  it("keeps what is in a section, though nothing refers to it", function()
    local module = new_module()
    local flag = module:data("flag", 8)
    local start = module:func("start", nil, {}, { internal = true })
    start:store(7, flag)
    start:ret()
    module:data("entry", { start }, { internal = true, section = ".init_array" })
    assert.equal(7, assert(module:jit()).flag:read "i64")
    assert_llvm_accepts(module)
  end)

  it("is printed as IR", function()
    local module = new_module()
    local f = module:func("f", nil, {}, { noinline = true, section = ".text.mine" })
    f:call(module:external("stop", nil, {}, { noreturn = true, cold = true, weak = true }))
    f:unreachable()
    assert_llvm_accepts(module)
    assert.matches("declare extern_weak void @stop%(%) cold noreturn", module:combine())
    assert.matches('@f%(%) noinline section ".text.mine"', module:combine())
  end)

  for _, target in ipairs(toolchain.target_names) do
    it("reaches the linker on " .. target, function()
      local module = new_module(target)
      local fallback = module:func("choice", "i32", {}, { weak = true })
      fallback:ret(1)
      local limit = module:data("limit", { "i32", 2 }, { weak = true, constant = true })
      module:data("entry", { "i32", 5 }, { section = "entries", visibility = "protected" })
      local absent = module:external("absent", nil, {}, { weak = true })
      local own = module:external("own", nil, nil, { thread_local = true })
      local f = module:func("f", "i32", {}, { visibility = "hidden", section = "code" })
      local sum = f:add(f:add(f:call(fallback), f:load("i32", limit)), f:load("i32", own))
      f:ret(f:select(f:eq(absent, 0), sum, -1))
      local driver = [[
        int choice(void) { return 10; } const int limit = 200; __thread int own = 3000;
        extern int __start_entries[]; extern char __start_code[], __stop_code[]; int f(void);
        char *start = __start_code, *stop = __stop_code, *at = (char *)f;
        int main() { printf("%d %d %d", f(), *__start_entries, start <= at && at < stop); }]]
      assert.equal("3210 5 1", output_of(module, driver))
      local symbols = toolchain.run { "readelf", "-sW", toolchain.file(".o", module:object()) }
      assert.matches("GLOBAL HIDDEN [^\n]* f\n", symbols)
      assert.matches("GLOBAL PROTECTED [^\n]* entry\n", symbols)
    end)
  end

  it("is refused where it makes no sense", function()
    local module = new_module()
    local function func(parameters, options)
      module:func("f", nil, parameters, options)
    end
    refused("exclude each other", func, {}, { inline = true, noinline = true })
    refused("exclude each other", func, {}, { internal = true, weak = true })
    refused("default, hidden or protected", func, {}, { visibility = "secret" })
    refused("name of a section", func, {}, { section = "a\0b" })
    refused('is { "ptr", ... }', func, { { "i64", noalias = true } })
    refused("did you mean 'noalias'", func, { { "ptr", no_alias = true } })
    refused("'pure'", module.data, module, "d", 4, { pure = true })
    assert.is_nil(module:symbol "f")
  end)
end)

describe("the builder", function()
  it("gives several results, however many", function()
    local module = new_module(nil, 1)
    local six = { "i64", "double", "i8", "i64", "i64", "i64" }
    local spread, x = module:func("spread", six, { "i64" })
    spread:ret(x, 0.5, -3, spread:mul(x, 10), 300, 4000)
    local f, y = module:func("f", { "i64", "double" }, { "i64" })
    local a, b, c, d, e, g = f:call(spread, y)
    refused("returns i64, double", f.ret, f, a)
    f:ret(f:add(f:add(f:add(a, f:sext("i64", c)), f:add(d, e)), g), b)
    assert.same({ 4319, 0.5 }, { assert(module:jit()).f(2) })
    assert.same({ 4319, 0.5 }, { module:interpret("f", 2) })
    assert_llvm_accepts(module)
  end)

  it("keeps the sign of each of several results", function()
    local module = new_module()
    module:func("f", { "u8", "i8" }, {}):ret(200, 200)
    module:func("g", { "i1", "u32" }, {}):ret(true, -1)
    local code <close> = assert(module:jit())
    assert.same({ { 200, -56 }, { true, 0xffffffff } }, { { code.f() }, { code.g() } })
    assert.same({ 200, -56 }, { module:interpret "f" })
    assert_llvm_accepts(module)
  end)

  it("passes unions and packed structs to and from Lua", function()
    local module = new_module()
    local word = ldag.union { { "real", "float" }, { "bits", "u32" } }
    local tagged = ldag.struct({ { "tag", "u8" }, { "value", word } }, { packed = true })
    assert.same({ 4, 5, 1, 1 }, { word.size, tagged.size, tagged.align, tagged.offsets.value })
    local f, x = module:func("f", tagged, { tagged })
    f:ret(x)
    local same = assert(module:jit()).f
    local expected = { tag = 200, value = { real = 1.0, bits = 0x3f800000 } }
    assert.same(expected, same { tag = 200, value = { real = 1 } })
    refused("exactly one field", same, expected)
  end)

  it("keeps apart the names of structs that are laid out alike", function()
    local module = new_module()
    for name, field in pairs { f = { "x", "i32" }, g = { "y", "u32" } } do
      local struct = ldag.struct { field }
      local f, value = module:func(name, struct, { struct })
      f:ret(value)
    end
    local code <close> = assert(module:jit())
    assert.same({ { x = -1 }, { y = 0xffffffff } }, { code.f { -1 }, code.g { -1 } })
  end)

  for _, target in ipairs(toolchain.target_names) do
    it("makes slots of a size that is known at run time on " .. target, function()
      local module = new_module(target)
      local f, n = module:func("f", nil, { "u32" })
      local first, second = f:slot(n), f:slot(n, 256)
      f:memset(first, 1, f:zext("i64", n))
      f:memset(second, 2, f:zext("i64", n))
      f:call(module:external("look", nil, { "ptr", "ptr" }), first, second)
      f:ret()
      local driver = [[
        void look(char *p, char *q) {
          printf("%d%d%d%d %d %d", p[0], p[999], q[0], q[999], (int)((long)p & 15), (int)((long)q & 255));
        }
        int main() { f(1000); }]]
      assert.equal("1122 0 0", output_of(module, driver))
    end)
  end
end)
