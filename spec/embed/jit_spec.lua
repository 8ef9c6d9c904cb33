local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local backend = assert(ldag.new { verify = true })

local function jit(ir, options)
  return assert(assert(backend:parse(ir)):jit(options))
end

local function raises(message, action, ...)
  local succeeded, problem = pcall(action, ...)
  assert.is_false(succeeded)
  assert.matches(message, problem, 1, true)
end

local function mappings()
  local lines = {}
  for line in io.lines "/proc/self/maps" do
    local first, last, rights = line:match "^(%x+)%-(%x+) (%S+)"
    lines[#lines + 1] = { first = tonumber(first, 16), last = tonumber(last, 16), rights = rights }
  end
  return lines
end

local function rights_at(address)
  for _, mapping in ipairs(mappings()) do
    if address >= mapping.first and address < mapping.last then return mapping.rights end
  end
  return "unmapped"
end

local library = assert(backend:parse(toolchain.clang(
  ldag.host,
  [[
  #include <stdarg.h>
  #include <stdbool.h>
  #include <string.h>
  int counter = 5;
  char too_large_to_share_pages[1 << 21];
  const int limit = 9;
  _Thread_local int own = 3;
  signed char same_char(signed char x) { return x; }
  unsigned short same_unsigned(unsigned short x) { return x; }
  long same_long(long x) { return x; }
  bool negate(bool x) { return !x; }
  double mix(float a, int b, double c) { return a * b + c; }
  float half(float x) { return x / 2; }
  long length(const char *text) { return text ? strlen(text) : -1; }
  const char *greeting(void) { return "hello"; }
  char *find(char *text, int c) { return strchr(text, c); }
  void squares(int *out, int n) { for (int i = 0; i < n; i++) out[i] = i * i; }
  int next(void) { return ++counter + own++; }
  long many(int a, int b, int c, int d, int e, int f, int g, signed char h) { return a + g * h; }
  struct pair { long whole; double part; } split(double x) { return (struct pair){x, x - (long)x}; }
  struct big { long a, b, c; };
  long first(struct big b) { return b.a; }
  __int128 divide(__int128 a, __int128 b) { return a / b; }
  long wide(long a) { return divide((__int128)a << 64, a) >> 60; }
  double sum(int count, ...) {
    va_list list;
    va_start(list, count);
    double total = va_arg(list, long);
    while (count--) total += va_arg(list, double);
    return total;
  }]],
  "O0"
)))

describe("compiled code", function()
  local code = assert(library:jit())

  it("converts integers, by their sign and width", function()
    assert.same({ -128, -1 }, { code.same_char(-128), code.same_char(255) })
    assert.equal(65535, code.same_unsigned(-1))
    assert.equal(math.mininteger, code.same_long(math.mininteger))
    assert.equal("integer", math.type(code.same_long(3.0)))
    assert.equal(1 - 14, code.many(1, 0, 0, 0, 0, 0, 7, -2))
  end)

  it("converts booleans and floats", function()
    assert.same({ false, true }, { code.negate(true), code.negate(false) })
    assert.same({ 4.75, 0.75 }, { code.mix(1.5, 3, 0.25), code.half(1.5) })
    assert.same({ 2, 0.5 }, { code.split(2.5) })
    assert.equal(13.5, code.sum(2, 10, 1.25, 2.25))
  end)

  it("converts strings and pointers", function()
    assert.same({ 5, -1 }, { code.length "hello", code.length(nil) })
    assert.equal("hello", code.greeting():string())
    assert.equal("llo", code.find("hello", ("l"):byte()):string())
    assert.is_nil(code.find("hello", ("x"):byte()))
  end)

  it("fills a buffer, whose bounds Lua cannot pass", function()
    local buffer = ldag.buffer(16)
    code.squares(buffer, 4)
    assert.equal(string.pack("=i4i4i4i4", 0, 1, 4, 9), buffer:string(16))
    assert.same({ 9, 4, 8 }, { buffer:read("i32", 12), (buffer + 8):read "i32", #(buffer + 8) })
    raises("out of the bounds", buffer.read, buffer, "i32", 13)
    raises("out of the bounds", buffer.write, buffer, "i8", 0, -1)
  end)

  it("has its variables as pointers, apart from those of other code", function()
    local mine <close> = assert(library:jit())
    mine.counter:write("i32", 40)
    assert.same({ 44, 41, 4 }, { mine.next(), mine.counter:read "i32", mine.own:read "i32" })
    assert.equal(5, code.counter:read "i32")
    raises("constant", mine.limit.write, mine.limit, "i32", 1)
    assert.is_nil(mine.absent)
  end)

  it("finds the compiler's runtime", function()
    assert.equal(16, code.wide(7))
  end)

  it("names the cause of a wrong call", function()
    raises("@mix takes 3 arguments, got 2", code.mix, 1, 2)
    raises("@half takes 1 argument, got 2", code.half, 1, 2)
    raises("argument 2 of @mix: i32 expected, got string", code.mix, 1, "2", 3)
    raises("1.5 is not an integer", code.same_long, 1.5)
    raises("256 does not fit i8", code.same_char, 256)
    raises("ptr expected, got table", code.length, {})
    raises("its signature has no Lua form", code.divide, 1, 2)
    raises("argument 1 of @first: a struct of 24 bytes expected", code.first, ldag.buffer(23))
  end)

  it("is never writable and executable at once", function()
    local mine <close> = jit(
      "declare void @f()\ndefine void @g() {\n call void @f()\n ret void\n}",
      { symbols = { f = print } }
    )
    assert.equal("r-xp", rights_at(ldag.address(mine, "g"):address()))
    assert.equal("rw-p", rights_at(code.counter:address()))
    for _, mapping in ipairs(mappings()) do
      assert.not_matches("wx", mapping.rights)
    end
  end)

  it("is freed when it is closed, and refuses to be used then", function()
    local mine = assert(library:jit())
    local half, counter, address = mine.half, mine.counter, ldag.address(mine, "half"):address()
    mine:close()
    mine:close()
    assert.not_equal("r-xp", rights_at(address))
    raises("cannot call @half: its code is closed", half, 1)
    raises("closed", counter.read, counter, "i32")
    raises("closed", code.length, counter)
  end)

  it("lives as long as any of its functions or pointers, and no longer", function()
    local greeting = assert(library:jit()).greeting
    collectgarbage()
    local text = greeting()
    greeting = nil -- luacheck: ignore
    collectgarbage()
    assert.equal("hello", text:string())
    local address = text:address()
    text = nil -- luacheck: ignore
    collectgarbage()
    assert.not_equal("r--p", rights_at(address))
  end)

  it("is refused on a host that is not the target", function()
    local other = ldag.host == "x86-64" and "ppc64le" or "x86-64"
    local module = assert(ldag.new({ target = other }):parse "define void @f() {\n ret void\n}")
    assert.same(
      { nil, ("input: code for %s cannot run on this host"):format(other) },
      { module:jit() }
    )
  end)
end)

describe("an external", function()
  local ir = [[
    declare i64 @outside(i64)
    define i64 @f(i64 %x) {
      %r = call i64 @outside(i64 %x)
      %s = add i64 %r, 1
      ret i64 %s
    }]]

  local function with_outside(outside)
    return jit(ir, { symbols = { outside = outside } })
  end

  it("comes from the symbols before the process", function()
    local text = ir:gsub("outside", "labs")
    assert.equal(8, jit(text).f(-7))
    assert.equal(-6, jit(text, { symbols = { labs = math.tointeger } }).f(-7))
  end)

  it("is named when it is missing", function()
    local code, problem = assert(backend:parse(ir)):jit()
    assert.is_nil(code)
    assert.matches("@outside is not defined", problem, 1, true)
  end)

  it("may be a buffer, or a function of other code, which it keeps", function()
    local cell = ldag.buffer(8)
    cell:write("i64", 42)
    local text =
      "@g = external global i64\ndefine i64 @f() {\n %v = load i64, ptr @g\n ret i64 %v\n}"
    assert.equal(42, jit(text, { symbols = { g = cell } }).f())

    local other = assert(library:jit())
    local code = with_outside(ldag.address(other, "same_long"))
    other:close()
    collectgarbage()
    assert.equal(8, code.f(7))
  end)

  it("may come from a shared library", function()
    local source = toolchain.file(".c", "long outside(long x) { return x * 3; }")
    local path = toolchain.link(ldag.host, { "-shared", "-fPIC", source })
    assert.equal(22, jit(ir, { libraries = { path } }).f(7))
    local _, problem = assert(backend:parse(ir)):jit { libraries = { path .. ".absent" } }
    assert.matches(".absent", problem, 1, true)
  end)

  it("may be a Lua function of any scalar types", function()
    local text = [[
      @word = constant [3 x i8] c"hi\00"
      declare float @outside(i8 signext, i8 zeroext, i1, float, double, ptr)
      define float @f() {
        %r = call float @outside(i8 signext -1, i8 zeroext -1, i1 true, float 0.5, double 2.0, ptr @word)
        ret float %r
      }]]
    local seen
    local function outside(a, b, c, d, e, word)
      seen = { a, b, c, d, e, word:string() }
      return 1.25
    end
    assert.equal(1.25, jit(text, { symbols = { outside = outside } }).f())
    assert.same({ -1, 255, true, 0.5, 2.0, "hi" }, seen)
  end)

  it("may call back into the code, from a coroutine too", function()
    local code
    code = with_outside(function(x)
      return x == 0 and 0 or coroutine.wrap(code.f)(x - 1)
    end)
    assert.equal(21, code.f(20))
  end)

  it("passes its Lua error to the Lua caller, and leaks nothing", function()
    local thrown = {}
    local code = with_outside(function(x)
      return x > 0 and x or error(thrown)
    end)
    assert.equal(thrown, select(2, pcall(code.f, 0)))
    collectgarbage()
    local before = collectgarbage "count"
    for _ = 1, 20000 do
      pcall(code.f, 0)
    end
    collectgarbage()
    assert.is_true(collectgarbage "count" - before < 64)
    assert.equal(2, code.f(1))
    code:close()
  end)

  it("cannot give a wrong result, yield, or close the running code", function()
    raises("@outside: i64 expected, got nil", with_outside(function() end).f, 1)
    raises("yield", coroutine.wrap(with_outside(coroutine.yield).f), 1)
    local code
    code = with_outside(function()
      code:close()
    end)
    raises("while it is running", code.f, 1)
  end)
end)

describe("a program in memory", function()
  local program = assert(backend:parse(toolchain.clang(
    ldag.host,
    [[
    #include <pthread.h>
    #include <stdlib.h>
    void note(const char *);
    static _Thread_local long own = 10;
    __attribute__((constructor)) static void start(void) { note("constructor"); }
    __attribute__((destructor)) static void finish(void) { note("destructor"); }
    static void handler(void) { note("handler"); }
    static void *work(void *text) { if (text) note(text); return (void *)++own; }
    long on_thread(char *text) {
      pthread_t thread;
      void *result;
      pthread_create(&thread, 0, work, text);
      pthread_join(thread, &result);
      return (long)result + own++;
    }
    int main(int count, char **words) { atexit(handler); note(words[1]); exit(count); }]]
  )))

  local notes
  local function start(module)
    notes = {}
    local function note(text)
      notes[#notes + 1] = text:string()
    end
    return assert((module or program):jit { symbols = { note = note } })
  end

  it("runs its constructors and handlers, and its exit comes back to Lua", function()
    assert.equal(2, ldag.run(start(), { "name", "main" }))
    assert.same({ "constructor", "main", "handler", "destructor" }, notes)
  end)

  it("runs what it puts into the loader's sections, and finds the ends of its own", function()
    local module = assert(
      ldag.new():parse(
        toolchain.clang(
          "x86-64",
          [[
      void note(const char *);
      #define ENTRY(where, name) static void name(void) { note(#name); } \
        __attribute__((used, section(where))) static void (*name##_entry)(void) = name;
      ENTRY(".fini_array", last) ENTRY(".init_array", plain) ENTRY(".init_array.00200", late)
      ENTRY(".preinit_array", first) ENTRY("own", one) ENTRY("own", two)
      __attribute__((constructor(150))) static void early(void) { note("early"); }
      extern void (*__start_own[])(void), (*__stop_own[])(void);
      int main(void) { for (void (**at)(void) = __start_own; at != __stop_own; at++) (*at)(); }]]
        )
      )
    )
    ldag.run(start(module), {})
    assert.equal("first early late plain one two last", table.concat(notes, " "))
  end)

  it("is refused if its constructors are in a section that would not run", function()
    local module = assert(ldag.new():parse '@entry = global ptr null, section ".ctors"')
    assert.matches("does not run the section .ctors", select(2, module:jit()), 1, true)
  end)

  it("has thread-locals for each thread, and no Lua on other threads", function()
    local code <close> = start()
    assert.same({ 21, 22 }, { code.on_thread(nil), code.on_thread(nil) })
    raises("@note was called from another thread", code.on_thread, "text")
  end)
end)
