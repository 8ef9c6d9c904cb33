-- Structs, functions and userdata between Lua and compiled code.
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local backend = assert(ldag.new { verify = true })

local function jit_c(source, flavour, options)
  local ir = toolchain.clang(ldag.host, source, flavour or "O2")
  return assert(assert(backend:parse(ir)):jit(options))
end

local function raises(message, action, ...)
  local succeeded, problem = pcall(action, ...)
  assert.is_false(succeeded)
  assert.matches(message, problem, 1, true)
end

describe("a struct by value", function()
  local point = ldag.struct { { "x", "i32" }, { "y", "i32" } }
  -- Each has its fields in C, its type, a value, and a C expression that is true of that value.
  -- stylua: ignore
  local cases = {
    { "int x, y;", point, { x = 1, y = -2 }, "s.x == 1 && s.y == -2" },
    { "long a, b;", ldag.struct { "i64", "i64" }, { 3, -4 }, "s.a == 3 && s.b == -4" },
    { "float a, b, c;", ldag.struct { "float", "float", "float" }, { 0.5, 1.5, -2.5 },
      "s.a == 0.5 && s.b == 1.5 && s.c == -2.5" },
    { "double a; unsigned char b; _Bool c;", ldag.struct { "double", "u8", "i1" }, { 0.25, 200, true },
      "s.a == 0.25 && s.b == 200 && s.c" },
    { "char a[3];", ldag.struct { ldag.array("i8", 3) }, { { 1, 2, -3 } }, "s.a[1] == 2 && s.a[2] == -3" },
    { "struct { int x, y; } p[2]; double w;", ldag.struct { { "p", ldag.array(point, 2) }, "double" },
      { p = { { x = 1, y = 2 }, { x = 3, y = 4 } }, [2] = 8.0 }, "s.p[1].x == 3 && s.w == 8" },
  }
  -- After these, no float register is left and one integer register is.
  local crowd = "long, long, long, long, long, " .. ("double, "):rep(8)
  local source = {}
  for index, case in ipairs(cases) do
    source[index] = ([[
      typedef struct { FIELDS } S#;
      S# same#(S# s) { return TEST ? s : (S#){0}; }
      long crowded#(CROWD S# s, long last) { return TEST ? last : 0; }
      long through#(S# (*f)(int, S#), S# given) { S# s = f(7, given); return TEST; }
    ]]):gsub("#", index):gsub("%u%u+", { FIELDS = case[1], TEST = case[4], CROWD = crowd })
  end
  local path = toolchain.file(".c", table.concat(source))
  local library = toolchain.link(ldag.host, { "-shared", "-fPIC", "-O2", path })

  local function from_gcc(name, result, parameters)
    local module = backend:module()
    module:func("address", "ptr"):ret(module:external(name, result, parameters))
    local code = assert(module:jit { libraries = { library } })
    local call = ldag.callable(code.address(), result, parameters)
    return function(...)
      return call(...), code
    end
  end

  for index, case in ipairs(cases) do
    local struct, value = case[2], case[3]
    it("goes to gcc's code and back: " .. case[1], function()
      assert.same(value, (from_gcc("same" .. index, struct, { struct })(value)))

      local parameters, arguments = {}, {}
      for position = 1, 13 do
        parameters[position], arguments[position] = position <= 5 and "i64" or "double", 0
      end
      parameters[14], parameters[15], arguments[14], arguments[15] = struct, "i64", value, 9
      assert.equal(9, (from_gcc("crowded" .. index, "i64", parameters)(table.unpack(arguments))))

      local seen
      local callback = ldag.callback(function(...)
        seen = { ... }
        return seen[2]
      end, struct, { "i32", struct })
      assert.equal(1, (from_gcc("through" .. index, "i64", { "ptr", struct })(callback, value)))
      assert.same({ 7, value }, seen)
    end)

    it("passes through a built function and a Lua external: " .. case[1], function()
      local module = backend:module()
      local f, given = module:func("f", struct, { struct })
      f:ret(f:call(module:external("outside", struct, { struct }), given))
      local function outside(seen)
        assert.same(value, seen)
        return seen
      end
      assert.same(value, assert(module:jit { symbols = { outside = outside } }).f(value))
    end)
  end

  local module = backend:module()
  local f, _, given = module:func("same", point, { "i64", point, "i8" })
  f:ret(given)
  local same = assert(module:jit()).same

  it("may be given by position, or as bytes", function()
    local bytes = string.pack("=i4i4", 5, 6)
    for _, value in ipairs { { 5, 6 }, { 5, y = 6 }, bytes, ldag.buffer(bytes) } do
      assert.same({ x = 5, y = 6 }, same(0, value, 0))
    end
  end)

  it("is checked", function()
    raises("@same takes 3 arguments, got 2", same, 0, { 1, 2 })
    raises("argument 2 of @same: field y: i32 expected, got nil", same, 0, { x = 1 }, 0)
    raises("unknown field 'yy'; did you mean 'y'?", same, 0, { x = 1, yy = 2 }, 0)
    raises("unknown field '[3]'", same, 0, { 1, 2, 3 }, 0)
    raises("'x' is given twice", same, 0, { 1, 2, x = 1 }, 0)
    raises("a buffer of 8 bytes, got a pointer to fewer", same, 0, ldag.buffer(7), 0)
    raises("a buffer of 8 bytes, got number", same, 0, 1, 0)
    raises("argument 3 of @same: 300 does not fit i8", same, 0, { 1, 2 }, 300)
  end)

  it("is one argument where IR spells it as an aggregate, or as byval", function()
    local code = assert(assert(backend:parse [[
      define i64 @inner({ i8, { i16, i64 } } %s, i64 %more) {
        %v = extractvalue { i8, { i16, i64 } } %s, 1, 1
        %r = add i64 %v, %more
        ret i64 %r
      }
      define i64 @last(ptr byval([3 x i64]) %s) {
        %p = getelementptr i64, ptr %s, i64 2
        %v = load i64, ptr %p
        store i64 0, ptr %p
        ret i64 %v
      }]]):jit())
    local buffer = ldag.buffer(string.pack("=i8i8i8", 1, 2, 30))
    assert.equal(34, code.inner({ 1, { 2, 30 } }, 4))
    assert.equal(34, code.inner(buffer, 4))
    assert.same({ 30, 30 }, { code.last(buffer), code.last(buffer) })
  end)
end)

describe("a function pointer", function()
  local source = [[
    #include <stdlib.h>
    static double (*handler)(double, int);
    __attribute__((noinline)) static long twice(long (*f)(long), long x) { return f(f(x)); }
    long apply(long (*f)(long), long x) { return twice(f, x); }
    void set(double (*f)(double, int)) { handler = f; }
    double fire(void) { return handler(0.5, 3); }
    void sort(int *items, long count, int (*compare)(const void *, const void *)) {
      qsort(items, count, sizeof *items, compare);
    }
    long either(void *f, int which) { return which ? ((long (*)(long))f)(1) : ((long (*)(double))f)(1); }
    static float scale(float x, long n) { return x * n; }
    void *scaler(void) { return scale; }]]

  for _, flavour in ipairs { "O0", "O2" } do
    it(
      "may be a Lua function, with the signature that the code calls it by, at " .. flavour,
      function()
        local code <close> = jit_c(source, flavour)
        local step, watched = 3, setmetatable({}, { __mode = "v" })
        watched.passing = function(x)
          return x + step
        end
        assert.equal(7, code.apply(watched.passing, 1))
        code.set(function(x, n)
          return x * n * step
        end)
        collectgarbage()
        collectgarbage()
        assert.equal(4.5, code.fire())
        assert.is_nil(watched.passing)
        raises("give its signature with ldag.callback", code.sort, nil, 0, print)
        raises("give its signature with ldag.callback", code.either, print, 0)
      end
    )
  end

  local code = jit_c(source)

  it("may be a callback with a stated signature", function()
    local items = ldag.buffer(string.pack("=i4i4i4", 3, 1, 2))
    local function compare(left, right)
      return left:read "i32" - right:read "i32"
    end
    code.sort(items, 3, ldag.callback(compare, "i32", { "ptr", "ptr" }))
    assert.equal(string.pack("=i4i4i4", 1, 2, 3), items:string(12))
    raises(
      "ldag.pointer",
      code.sort,
      items,
      3,
      ldag.callback(function(left)
        error(tostring(left))
      end, "i32", { "ptr" })
    )
  end)

  it("is not inferred where the call passes a struct", function()
    local module, pair = backend:module(), ldag.struct { "i32", "i32" }
    local f, target = module:func("f", nil, { "ptr" })
    f:call_indirect(nil, { pair }, target, f:slot(pair))
    f:ret()
    raises("give its signature", assert(module:jit()).f, print)
  end)

  it("can be called when it comes back, and keeps its code alive", function()
    local scale = ldag.callable(jit_c(source).scaler(), "float", { "float", "i64" })
    collectgarbage()
    assert.equal(4.5, scale(1.5, 3))
    raises("takes 2 arguments, got 1", scale, 1.5)
  end)

  it("is not called if it is null, data, or in closed code", function()
    raises("a null pointer", ldag.callable, nil, "i32", {})
    raises("cannot call data", ldag.callable, ldag.buffer(8), "i32", {})
    local closed = jit_c(source)
    local scale = ldag.callable(closed.scaler(), "float", { "float", "i64" })
    closed:close()
    raises("its code is closed", scale, 1, 1)
  end)

  it("works in a destructor that the collector runs", function()
    local notes = {}
    local function note(n)
      notes[#notes + 1] = n
    end
    jit_c(
      [[
      void first(int), second(int);
      static void (*third)(int);
      void set(void (*f)(int)) { third = f; }
      __attribute__((destructor)) static void end(void) { first(1); second(2); third(3); }
    ]],
      "O2",
      { symbols = { first = note, second = ldag.callback(note, nil, { "i32" }) } }
    ).set(note)
    collectgarbage()
    assert.same({ 1, 2, 3 }, notes)
  end)
end)

describe("a userdata as a pointer", function()
  local code = jit_c [[
    #include <stdio.h>
    char *same(char *p) { return p; }
    void greet(FILE *file) { fputs("hello", file); }]]

  it("is its bytes, with their bounds", function()
    local pattern = require("lpeg").P "text"
    local pointer = code.same(pattern)
    assert.equal(("%p"):format(pattern), ("0x%x"):format(pointer:address()))
    raises("out of the bounds", pointer.read, pointer, "i8", #pointer)
  end)

  it("is the FILE of an open file", function()
    local file = io.tmpfile()
    code.greet(file)
    file:seek "set"
    assert.equal("hello", file:read "a")
    file:close()
    raises("the file is closed", code.greet, file)
  end)

  it("is never one of ldag's own objects", function()
    raises("ptr expected, got userdata", code.same, code)
    raises("ptr expected, got userdata", code.same, ldag.poison)
  end)
end)
