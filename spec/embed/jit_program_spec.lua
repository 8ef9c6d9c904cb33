-- Programs that grow, and the pages that small modules share.
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local backend = assert(ldag.new { verify = true })

local function from_c(source)
  return assert(backend:parse(toolchain.clang(ldag.host, source, "O0")))
end

local function constant(name, value, owner)
  local module = (owner or backend):module()
  module:func(name, "i64"):ret(value)
  return module
end

describe("a program that grows", function()
  local program
  local function add(module, options)
    options = options or {}
    options.into = program
    return (type(module) == "string" and from_c(module) or module):jit(options)
  end

  before_each(function()
    program = ldag.program()
  end)
  after_each(function()
    program:close()
  end)

  it("does not take its own functions, or those of `symbols`, for the C library's", function()
    local function root(name, options)
      local module = backend:module()
      local f = module:func(name, "double", {})
      f:ret(f:call(module:external("sqrt", "double", { "double" }), 16))
      return assert(add(module, options))[name]()
    end
    assert.equal(4, root "plain")
    assert.equal(16, root("given", { symbols = { sqrt = math.abs } }))
    local module = backend:module()
    module:func("sqrt", "double", { "double" }):ret(7)
    assert(add(module))
    assert.equal(7, root "own")
  end)

  it("refuses a built module whose external cannot be what the program has", function()
    assert(add "long count; long next(long step) { return count += step; }")
    for name, why in pairs { count = "as a variable", next = "with another signature" } do
      local module = backend:module "m"
      local f = module:func("f", "double", {})
      f:ret(f:call(module:external(name, "double", { "double" }), 1))
      assert.same(
        { nil, ("m: @%s is in the program already, %s"):format(name, why) },
        { add(module) }
      )
    end
  end)

  it("takes a routine that compiling needs from the C library, if its own is unlike it", function()
    local function with_remainder(module)
      local f, x = module:func("rest", "double", { "double" })
      f:ret(f:frem(x, 3))
      return module
    end
    local _, problem = add(with_remainder(constant("fmod", 1)))
    assert.matches("the module's own @fmod needs another name", problem, 1, true)
    assert(add(constant("fmod", 1)))
    assert(add(with_remainder(backend:module())))
    assert.same({ 1, 2 }, { program.fmod(), program.rest(8) })
  end)

  it("shows a module the functions, variables and thread-locals of those before it", function()
    assert.equal(
      program,
      add "long count = 1; _Thread_local long own = 20; long next(void) { return ++count; }"
    )
    assert(add [[
      extern long count; extern _Thread_local long own; long next(void);
      long sum(void) { own++; count += 100; return next() + own; }]])
    assert.same(
      { 123, 102, 21 },
      { program.sum(), program.count:read "i64", program.own:read "i64" }
    )
  end)

  it("replaces a function for every caller, at the same address", function()
    local first = backend:module()
    local value = first:func("value", "i64")
    value:ret(1)
    local twice = first:func("twice", "i64")
    twice:ret(twice:mul(twice:call(value), 2))
    assert(add(first))
    assert(
      add "long value(void); long (*const table[])(void) = {value}; long get(int i) { return table[i](); }"
    )
    local old, address = program.value, ldag.address(program, "value")
    assert.same({ 1, 2, 1 }, { old(), program.twice(), program.get(0) })

    assert(add(constant("value", 5, assert(ldag.new()))))
    collectgarbage()
    assert.same({ 5, 5, 10, 5 }, { old(), program.value(), program.twice(), program.get(0) })
    assert.equal(address, ldag.address(program, "value"))
    assert.not_matches("weak", first:combine())
  end)

  it("can replace a function while it runs", function()
    local function redefine()
      assert(add "long f(long n) { return 100; }")
    end
    local source =
      "void redefine(void); long f(long n) { redefine(); return n ? f(n - 1) + 1 : 0; }"
    assert(add(source, { symbols = { redefine = redefine } }))
    assert.equal(101, program.f(3))
  end)

  it("keeps the first of weak definitions", function()
    local weak =
      "__attribute__((weak)) long n = %d; __attribute__((weak)) long f(void) { return %d; }"
    assert(add(weak:format(1, 10)))
    assert(add(weak:format(2, 20) .. "long sum(void) { return n + f(); }"))
    assert.equal(11, program.sum())
  end)

  it("refuses what old code could not work with, and stays as it was", function()
    assert(add "long n = 1; long f(void) { return n; }")
    local prefix = "long extra(void) { return 0; } "
    for source, why in pairs {
      ["long f(long x) { return x; }"] = "@f is in the program already, with another signature",
      ["long f;"] = "as a function",
      ["long n = 2;"] = "a variable cannot be replaced",
      ["extern _Thread_local long n; long f(void) { return n; }"] = "not as a thread-local",
      ["long absent(void); long f(void) { return absent(); }"] = "@absent is not defined",
    } do
      assert.matches(why, select(2, add(prefix .. source)), 1, true)
      assert.same({ 1 }, { program.f(), program.extra })
    end
    assert(add(prefix))
    assert.equal(0, program.extra())
  end)

  it("keeps the libraries of a module that joined, and no others", function()
    local source = toolchain.file(".c", "long outside(void) { return 7; }")
    local libraries = { toolchain.link(ldag.host, { "-shared", "-fPIC", source }) }
    local user = from_c "long outside(void); long f(void) { return outside(); }"
    assert.is_nil(add("extern int absent; int *p = &absent;", { libraries = libraries }))
    assert.is_nil(add(user))
    assert(add(constant("g", 1), { libraries = libraries }))
    assert.equal(7, assert(add(user)).f())
  end)

  it("runs each module's constructors at once, and all destructors when it is closed", function()
    local notes = {}
    for index = 1, 2 do
      local source = [[
        void note(int);
        __attribute__((constructor)) static void start(void) { note(%d); }
        __attribute__((destructor)) static void end(void) { note(-%d); }]]
      local function note(n)
        notes[#notes + 1] = n
      end
      assert(add(source:format(index, index), { symbols = { note = note } }))
    end
    assert.same({ 1, 2 }, notes)
    program:close()
    assert.same({ 1, 2, -2, -1 }, notes)
    assert.error_matches(function()
      add(constant("f", 1))
    end, "the program is closed")
  end)

  it("is only what ldag.program gives", function()
    assert.error_matches(function()
      constant("g", 1):jit { into = constant("f", 1):jit() }
    end, "ldag.program")
  end)

  it("grows and changes under a thread that runs in it", function()
    assert(add [[
      #include <pthread.h>
      long value(void) { return 0; }
      static void *wait(void *goal) { while (value() != (long)goal) {} return goal; }
      static pthread_t thread;
      void start(long goal) { pthread_create(&thread, 0, wait, (void *)goal); }
      long join(void) { void *result; pthread_join(thread, &result); return (long)result; }]])
    program.start(200)
    for value = 1, 200 do
      assert(add(constant("value", value)))
    end
    assert.equal(200, program.join())
  end)
end)

describe("small modules", function()
  local function rights_at(address)
    for line in io.lines "/proc/self/maps" do
      local first, last, rights = line:match "^(%x+)%-(%x+) (%S+)"
      assert.not_matches("wx", rights)
      if address >= tonumber(first, 16) and address < tonumber(last, 16) then return rights end
    end
  end

  it("share pages, each of which goes with the last module on it", function()
    local codes, addresses, pages, page_count = {}, {}, {}, 0
    for index = 1, 400 do
      local module = constant("f", index)
      module:data("fixed", { index }, { constant = true })
      module:data("free", { -index })
      codes[index] = assert(module:jit())
      addresses[index] = ldag.address(codes[index], "f"):address()
      local page = addresses[index] // 4096
      if not pages[page] then page_count = page_count + 1 end
      pages[page] = true
    end
    assert.is_true(page_count < 20)
    local middle = codes[200]
    assert.same({ "r-xp", "r--p", "rw-p" }, {
      rights_at(addresses[200]),
      rights_at(middle.fixed:address()),
      rights_at(middle.free:address()),
    })
    for _, start in ipairs { 1, 2 } do
      for index = start, #codes, 2 do
        local code = codes[index]
        assert.same(
          { index, index, -index },
          { code.f(), code.fixed:read "i64", code.free:read "i64" }
        )
        code:close()
      end
    end
    assert.not_equal("r-xp", rights_at(addresses[200]))
  end)

  it("get the alignment that they ask for, and zeros", function()
    for _, align in ipairs { 64, 4096, 1 << 16, 8 } do
      local module = backend:module()
      module:data("zeros", 8, { align = align })
      module:data("fixed", { 7 }, { align = align, constant = true })
      local code <close> = assert(module:jit())
      assert.same({ 0, 0 }, { code.zeros:address() % align, code.fixed:address() % align })
      assert.same({ 0, 7 }, { code.zeros:read "i64", code.fixed:read "i64" })
      code.zeros:write("i64", -1)
    end
  end)
end)
