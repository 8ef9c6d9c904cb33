local ldag = require "ldag"
require "ldag.spec"

local ir =
  "define i32 @f(i32 %x, ptr %p) {\n %v = load i32, ptr %p\n %y = mul i32 %x, %v\n ret i32 %y\n}"

local function walk(body)
  local text = ('walker "w" { on = "mul(x, l:load(p))", run = function(graph, m) %s end }'):format(
    body
  )
  local backend = assert(ldag.new { scripts = { { text = text } } })
  assert(assert(backend:parse(ir)):combine())
end

local function load(text)
  assert(ldag.new { scripts = { { text = text } } })
end

describe("a script's loop over pairs", function()
  it("declares rules in the order of the keys", function()
    local text = [[
      for name, n in pairs { e = 5, b = 2, g = 7, a = 1, f = 6, c = 3, d = 4 } do
        rule("mine-" .. name)(("udiv(x, %d) => x"):format(n))
      end]]
    local names = {}
    for index, rule in ipairs(assert(ldag.new { scripts = { { text = text } } }):rules "mine-*") do
      names[index] = rule.name:sub(-1)
    end
    assert.equal("abcdefg", table.concat(names))
  end)
end)

describe("an unknown key", function()
  -- luacheck: push no max line length
  -- stylua: ignore
  local cases = {
    { "ldag.new", "'veryfy'; did you mean 'verify'?", function() ldag.new { veryfy = true } end },
    { "a script's table", "'nmae'; did you mean 'name'?", function() ldag.new { scripts = { { text = "", nmae = "a" } } } end },
    { "a walker", "script:1:1: the walker 'w' has an unknown key 'phase'; known here: 'on', 'run'", function()
      load 'walker "w" { target = "ppc64le", phase = "late", on = "mul(x, y)", run = print }'
    end },
    { "an overriding walker", "'rnu'; did you mean 'run'?", function() load 'override "shl-of-shl" { on = "x:shl(_, _)", rnu = print }' end },
    { "a new node", "add: unknown option 'nws'; did you mean 'nsw'?", function() walk "return graph:add(m.x, 1, { nws = true })" end },
    { "a new access", "'ofset'; did you mean 'offset'?", function() walk 'return graph:load("i32", { from = m.l, ofset = 0 })' end },
    { "a list of accesses", "unknown key 'offset' in a list of nodes", function() walk 'return graph:load("i32", { from = { m.l, offset = 0 } })' end },
    { "an observer", "did you mean 'after_firing'?", function(m) m.backend:observe { after_fire = print } end },
    { "prove", "did you mean 'widths'?", function(m) m.backend:prove("shl-of-shl", { width = { 8 } }) end },
    { "prove's globs", "'timeout' in a list of globs", function(m) m.backend:prove { "shl-of-shl", timeout = 1 } end },
    { "parse", "'target'; there are none here", function(m) m.backend:parse(ir, "a", { target = "x86-64" }) end },
    { "object", "'pic'; there are none here", function(m) m:object { pic = false } end },
    { "jit", "did you mean 'libraries'?", function(m) m:jit { library = {} } end },
    { "libraries", "'m' in a list of libraries", function(m) m:jit { libraries = { m = "libm.so.6" } } end },
    { "run", "'stdin' in a list of arguments", function(m) ldag.run(m, { "a", stdin = "" }) end },
    { "the interpreter", "did you mean 'steps'?", function(m) m:interpreter { step = 1 } end },
    { "func", "did you mean 'internal'?", function(m) m:func("g", "i32", {}, { intrenal = true }) end },
    { "parameters", "'variadic' in a list of parameters", function(m) m:func("g", "i32", { "i32", variadic = true }) end },
    { "external", "unknown option 'waek'", function(m) m:external("g", "i32", {}, { waek = true }) end },
    { "data", "did you mean 'constant'?", function(m) m:data("d", 4, { const = true }) end },
    { "a list of data", "'align' in a list of data", function(m) m:data("d", { 1, align = 4 }) end },
    { "struct", "'pakced'", function() ldag.struct { "i8", "i32", pakced = true } end },
    { "a field", "'algin'", function() ldag.struct { { "a", "i8", algin = 4 } } end },
    { "an operation", "did you mean 'nuw'?", function(m) m:func("g"):add("i32", 1, 2, { nuww = true }) end },
    { "a block", "did you mean 'cold'?", function(m) m:func("g"):block { clod = true } end },
    { "an assertion", "did you mean 'exact'?", function() assert.combines("add(x, 0)", "x", { exatc = true }) end },
    { "a negated assertion", "did you mean 'target'?", function() assert.is_not.fires("shl-of-shl", "add(x, 1)", { taregt = "ppc64le" }) end },
    { "emits", "'exact' in a list of instructions", function() assert.emits({ "ret", exact = true }, "add(x, 1)") end },
  }
  -- luacheck: pop
  for _, case in ipairs(cases) do
    it("is an error in " .. case[1], function()
      local succeeded, problem = pcall(case[3], assert(ldag.new { target = "x86-64" }):module())
      assert.is_false(succeeded)
      assert.matches(case[2], problem, 1, true)
    end)
  end

  it("is not the length that table.pack adds to a list", function()
    assert.equal(8, ldag.struct(table.pack("i8", "i32")).size)
  end)
end)
