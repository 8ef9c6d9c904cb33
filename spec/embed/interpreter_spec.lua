local ldag = require "ldag"
local module_of = require("ldag.spec").module
local toolchain = require "spec.support.toolchain"

local poison = ldag.poison

local function run(expression, ...)
  return module_of(expression):interpret("f", ...)
end

local function stops(cause, result, problem)
  assert.is_nil(result)
  assert.matches(cause, problem, 1, true)
end

describe("the interpreter", function()
  it("computes at any width", function()
    assert.equal(-13, run("add(x<i5>, y)", 12, 7))
    assert.equal("0xfffffffffffffffe0000000000000001", run("mul(w:zext<i128>(x<i64>), w)", -1))
    assert.same({ 2.5, -1.0 }, run("fmul(v<2 x float>, [0.5, -1.0])", { 5, 1 }))
  end)

  it("gives poison where a flag or an amount is broken", function()
    for _, case in ipairs {
      { "add{nsw}(x<i8>, 1)", 126, 127 },
      { "add{nuw}(x<i8>, 1)", 127, 255 },
      { "shl(1, x<i8>)", 7, 8 },
      { "lshr{exact}(x<i8>, 1)", 2, 3 },
      { "bor{disjoint}(x<i8>, 1)", 2, 3 },
      { "zext{nneg}<i16>(x<i8>)", 127, 128 },
      { "cttz{zero_poison}(x<i8>)", 1, 0 },
      { "fptosi<i8>(x<double>)", 127.9, 128.0 },
      { "extractelement([1, 2]<2 x i8>, x<i32>)", 1, 2 },
    } do
      assert.not_equal(poison, run(case[1], case[2]), case[1])
      assert.equal(poison, run(case[1], case[3]), case[1])
    end
  end)

  it("spreads poison by lane, but not from an arm that is not chosen", function()
    assert.equal(poison, run("band(x<i8>, 0)", poison))
    assert.same({ 2, poison }, run("add(v<2 x i8>, 1)", { 1, poison }))
    assert.equal(3, run("select(c, x<i8>, y)", true, 3, poison))
    assert.equal(poison, run("select(c, x<i8>, x)", poison, 3))
  end)

  it("makes what is arbitrary from the caller's choice, and counts it", function()
    local interpreter = assert(module_of("freeze(x<i8>)"):interpreter { choice = 0x1234 })
    assert.same({ 0x34, 1 }, { interpreter:call("f", poison), interpreter:choices() })
    assert.same({ 7, 0 }, { interpreter:call("f", 7), interpreter:choices() })
  end)

  it("stops at undefined behaviour, and names it", function()
    local buffer = ldag.buffer(8)
    stops("division by zero", run("udiv(x<i8>, y)", 1, 0))
    stops("overflows", run("sdiv(x<i8>, y)", -128, -1))
    stops("division", run("urem(x<i8>, y)", 1, poison))
    stops("null", run("load<i8>(p)", nil))
    stops("out of the bounds", run("load{align = 1}<i32>(ptradd(p, 5))", buffer))
    stops("misaligned", run("load{align = 4}<i32>(ptradd(p, 2))", buffer))
    stops("constant memory", run("store(1<i8>, p)", "text"))
    local ir =
      "define void @f(i1 %c) {\n br i1 %c, label %a, label %b\na:\n ret void\nb:\n unreachable\n}"
    stops("in @f: undefined behaviour: a branch on poison", run(ir, poison))
    stops("unreachable", run(ir, false))
    local dangling = [[
      define ptr @escape() {
        %slot = alloca i8
        ret ptr %slot
      }
      define i8 @f() {
        %p = call ptr @escape()
        %v = load i8, ptr %p
        ret i8 %v
      }]]
    stops("any live object", run(dangling))
  end)

  it("knows both byte orders", function()
    for big_endian, expected in pairs { [false] = { 0x0201, 4 }, [true] = { 0x0102, 1 } } do
      local function in_order(expression, argument)
        return module_of(expression, { big_endian = big_endian }):interpret("f", argument)
      end
      assert.equal(expected[1], in_order("load<i16>(p)", ldag.buffer "\1\2"))
      assert.equal(expected[2], in_order("extractelement(bitcast<4 x i8>(x<i32>), 0)", 0x01020304))
    end
  end)

  it("keeps poison in memory", function()
    local interpreter = assert(module_of("store(x<i8>, ptradd(p, 1))"):interpreter())
    local buffer = ldag.buffer "\7\7\7"
    interpreter:call("f", poison, buffer)
    assert.same({ 7, poison, 7 }, interpreter:bytes(buffer))
  end)

  it("runs the graph after the combines, if asked", function()
    local module = module_of(
      "add(x<i8>, y)",
      { scripts = { { text = 'rule "wrong" "add(x, y) => mul(x, y)"' } } }
    )
    assert.equal(7, module:interpret("f", 3, 4))
    assert.equal(12, module:interpreter({ after = "early" }):call("f", 3, 4))
  end)

  it("ends a program that does not", function()
    local forever = module_of "define void @f() {\n br label %a\na:\n br label %a\n}"
    stops("1000 steps", forever:interpreter({ steps = 1000 }):call "f")
    stops("stack is full", run "define void @f() {\n call void @f()\n ret void\n}")
  end)

  it("raises an error for a wrong call", function()
    local module = module_of "add(x<i8>, y)"
    for message, arguments in pairs {
      ["has no symbol @g"] = { "g" },
      ["@f takes 2 arguments, got 1"] = { "f", 1 },
      ["argument 2 of @f: 256 does not fit i8"] = { "f", 1, 256 },
    } do
      local _, problem = pcall(function()
        module:interpret(table.unpack(arguments))
      end)
      assert.matches(message, problem, 1, true)
      assert.matches("^spec/embed/interpreter_spec.lua:", problem)
    end
  end)

  for _, target in ipairs(toolchain.all_target_names) do
    it("gives an unsigned result as such on " .. target, function()
      local module = assert(ldag.new { target = target }):module()
      for _, bits in ipairs { 8, 16, 32 } do
        local f = module:func("ones" .. bits, "u" .. bits, {})
        f:ret(-1)
        assert.equal((1 << bits) - 1, module:interpret(f.name))
      end
    end)

    it("runs C with calls, globals, structs and variadics, for " .. target, function()
      local source = [[
        #include <stdarg.h>
        long outside(const char *);
        static long calls;
        struct big { long a, b, c; };
        static long fibonacci(int n) { calls++; return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
        static long (*const table[])(int) = {fibonacci};
        static double sum(int count, ...) {
          va_list list;
          va_start(list, count);
          double total = va_arg(list, struct big).c;
          while (count--) total += va_arg(list, double);
          return total;
        }
        long f(int n) {
          long values[n];
          for (int i = 0; i < n; i++) values[i] = table[0](i);
          switch (n) { case 1: return calls; case 2: return outside("text"); }
          return sum(2, (struct big){0, 0, values[n - 1]}, 100.0, 1000.0);
        }]]
      local module = assert(ldag.new():parse(toolchain.clang(target, source, "O0")))
      local function outside(text)
        return #text:string()
      end
      local interpreter <close> = assert(module:interpreter { symbols = { outside = outside } })
      assert.same({ 1, 2 }, { interpreter:call("f", 1), interpreter:call("f", 1) })
      assert.same({ 4, 1155 }, { interpreter:call("f", 2), interpreter:call("f", 11) })
      stops("@outside is not defined", module:interpret("f", 2))
    end)
  end
end)
