-- Cleanups and handlers from the builder, and passes that edit around a call that may unwind.
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local libraries = { libraries = { "libstdc++.so.6" } }

-- `guarded(n)` counts 1 in `log` if it is left by an exception, which `check` throws for a negative
-- number. `try(n)` gives 2 n + 1, or 10 times what was thrown.
local function build(options)
  options.verify = true
  local module = assert(ldag.new(options)):module "handlers"
  local personality = module:external("__gxx_personality_v0", "i32", { "..." })
  local long, int = module:external "_ZTIl", module:external "_ZTIi"
  local log = module:data("log", ("\0"):rep(8), { align = 8 })

  local check, given = module:func("check", "i64", { "i64" }, { noinline = true })
  local fails, passes = check:block(), check:block()
  check:br(check:slt(given, 0), fails, passes)
  check:enter(passes)
  check:ret(check:add(given, given))
  check:enter(fails)
  local object = check:call(module:external("__cxa_allocate_exception", "ptr", { "i64" }), 8)
  check:store(given, object)
  check:call(module:external("__cxa_throw", nil, { "ptr", "ptr", "ptr" }), object, long, 0)
  check:unreachable()

  local guarded, passed = module:func("guarded", "i64", { "i64" }, { inline = true })
  local cleanup, leaving, chosen = guarded:landing_pad { personality = personality, cleanup = true }
  guarded:unwind_to(cleanup)
  guarded:ret(guarded:call(check, passed))
  guarded:enter(cleanup)
  guarded:store(guarded:add(guarded:load("i64", log), 1), log)
  guarded:resume(leaving, chosen)

  local f, n = module:func("try", "i64", { "i64" })
  local scale = f:var("i64", 1)
  local handler, exception, selector =
    f:landing_pad { personality = personality, catch = { int, long } }
  assert.is_nil(f:unwind_to(handler))
  f:set(scale, 10)
  local result = f:call(guarded, n)
  f:set(scale, 100)
  assert.equal(handler, f:unwind_to(nil))
  f:ret(f:add(result, 1))
  f:enter(handler)
  local begin_catch = module:external("__cxa_begin_catch", "ptr", { "ptr" })
  local thrown = f:load("i64", f:call(begin_catch, exception))
  f:call(module:external("__cxa_end_catch", nil, {}))
  f:ret(f:select(f:eq(selector, f:exception_type_id(long)), f:mul(thrown, f:get(scale)), 0))

  local logged = module:func("logged", "i64", {})
  logged:ret(logged:load("i64", log))
  return module
end

local function results(options)
  local code <close> = assert(build(options):jit(libraries))
  return { code.try(4), code.try(-3), code.try(-5), code.logged() }
end

local function with_pass(declaration)
  return { optimize = 1, scripts = { { text = 'pass "p" {' .. declaration .. "}" } } }
end

describe("the builder's cleanups and handlers", function()
  for level = 0, 2 do
    it("run at level " .. level, function()
      assert.same({ 9, -30, -50, 2 }, results { optimize = level })
    end)
  end

  it("are inlined", function()
    local body = assert(build({}):combine()):match "@try.-\n}"
    assert.matches("invoke i64 @check", body)
    assert.not_matches("@guarded", body)
  end)

  it("are passed over by the interpreter while nothing throws", function()
    assert.equal(9, build({}):interpret("try", 4))
  end)

  it("refuse misuse at the call", function()
    local module = ldag.new():module "misuse"
    local first, second = module:external("first", "i32", {}), module:external("second", "i32", {})
    local f = module:func("f", "i32", {})
    local function refuses(words, method, ...)
      assert.matches(words, select(2, pcall(f[method], f, ...)), 1, true)
    end
    refuses("needs a personality", "landing_pad", { cleanup = true })
    refuses("needs a personality", "resume", 0, 0)
    refuses("needs `cleanup`, `catch` or `filter`", "landing_pad", { personality = first })
    refuses("cleanups", "landing_pad", { personality = first, cleanups = true })
    refuses("is a symbol, or 0", "landing_pad", { personality = first, catch = { 5 } })
    local pad, exception = f:landing_pad { personality = first, filter = {} }
    refuses("already has the personality", "landing_pad", { personality = second, cleanup = true })
    refuses("no landing pad", "unwind_to", f.current)
    refuses("only unwinding may enter", "br", pad)
    refuses("only with its block", "remove", exception)
    f:unwind_to(pad)
    refuses("cannot unwind to a landing pad", "tail_call", first)
    local result = f:call(first)
    assert.equal(pad, result.pad)
    f:ret(result)
    f:enter(pad)
    f:ret(0)
    assert.is_string(module:object())
    f:at(pad):ret(0)
    f:set_operand(pad.terminator, 1, f:at(result.block):add(result, 1))
    assert.matches("may have unwound", select(2, module:object()))
  end)
end)

-- Three functions call each other, each with a pad of these clauses, and the innermost call throws a
-- long. A pad that does not clean up takes whatever enters it, and gives its place from 1.
local function nest(level, layers)
  local module = build { optimize = level }
  local types = { int = module:symbol "_ZTIi", long = module:symbol "_ZTIl", any = 0 }
  local callee = module:symbol "check"
  for place, words in ipairs { layers[1], layers[2], "catch any" } do
    local f, n = module:func("layer" .. place, "i64", { "i64" }, { inline = true })
    local kind, type = words:match "(%a+) ?(%a*)"
    local pad, exception, selector = f:landing_pad {
      personality = module:symbol "__gxx_personality_v0",
      [kind] = kind == "cleanup" or { types[type] },
    }
    f:unwind_to(pad)
    f:ret(f:call(callee, n))
    f:unwind_to(nil)
    f:enter(pad)
    if kind == "cleanup" then
      f:resume(exception, selector)
    else
      f:call(module:symbol "__cxa_begin_catch", exception)
      f:call(module:symbol "__cxa_end_catch")
      f:ret(place)
    end
    callee = f
  end
  return module
end

describe("a pad takes only its own exceptions", function()
  local clauses = { "cleanup", "catch int", "catch long", "filter int", "filter long", "filter" }
  local takes = { ["catch long"] = true, ["filter int"] = true, filter = true }
  it("wherever it is inlined, and whatever is inlined before it", function()
    for _, inner in ipairs(clauses) do
      for _, outer in ipairs(clauses) do
        local code <close> = assert(nest(2, { inner, outer }):jit(libraries))
        local place = takes[inner] and 1 or takes[outer] and 2 or 3
        assert.equal(place, code.layer3(-1), inner .. " within " .. outer)
      end
    end
  end)

  it("once LLVM has inlined the printed module", function()
    for place, outer in pairs { [2] = "filter", [3] = "catch int" } do
      local printed = assert(nest(1, { "catch int", outer }):combine())
      local inlined = toolchain.run({ "opt-22", "-S", "-passes=always-inline" }, printed)
      local code <close> = assert(assert(ldag.new():parse(inlined)):jit(libraries))
      assert.equal(place, code.layer3(-1))
    end
  end)
end)

describe("a pass", function()
  it("that puts a call in the place of another keeps its pad", function()
    local replacing = [[ after = "promote", on = "call(@g, _)", run = function(graph)
      local call = graph.root
      if call.callee ~= "check" then return end
      graph:replace(call, graph:call(graph.module:symbol "check", graph:add(call[2], 1)))
      graph:remove(call)
    end ]]
    assert.same({ 11, -20, -40, 2 }, results(with_pass(replacing)))
  end)

  for _, place in ipairs { "promote", "legalize", "late" } do
    it("after " .. place .. " adds code after a call that runs only if that returns", function()
      local counting = ([[ after = "%s", run = function(graph)
        for _, node in ipairs(graph.name == "guarded" and graph:nodes() or {}) do
          if node.pad then
            local log = graph.module:symbol "log"
            graph:after(node):store(graph:add(graph:load("i64", log), 100), log)
          end
        end
      end ]]):format(place)
      assert.same({ 9, -30, -50, 102 }, results(with_pass(counting)))
    end)
  end
end)
