-- Declaring, overriding and disabling passes, and the tools that take one.
require "ldag.spec"
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local ir = [[
declare void @note(i32)
define internal i32 @twice(i32 %x) {
  %r = mul i32 %x, 2
  ret i32 %r
}
define i32 @f(i32 %x) {
  %t = call i32 @twice(i32 %x)
  %r = xor i32 %t, 5
  ret i32 %r
}]]

local count_entries = [[
pass "count-entries" {
  after = "promote",
  run = function(graph)
    graph:at(graph:blocks()[1])
    graph:call(graph.module:external("tick", nil, { "ptr" }), graph.name)
  end,
}]]

local function backend_with(text, options)
  options = options or {}
  options.scripts, options.verify = { { text = text, name = "mine.lua" } }, true
  return ldag.new(options)
end

local function module_with(text, options)
  return assert(assert(backend_with(text, options)):parse(ir))
end

local function names(backend, glob)
  local list = {}
  for index, pass in ipairs(backend:passes(glob)) do
    list[index] = pass.name
  end
  return table.concat(list, " ")
end

local function ticks(module)
  local seen = {}
  local function tick(name)
    seen[#seen + 1] = name:string()
  end
  local code <close> = assert(module:jit { symbols = { tick = tick } })
  assert.equal(3, code.f(3))
  return table.concat(seen, " ")
end

describe("the pipeline", function()
  it("has the steps of the manual, in order", function()
    local pattern =
      "^read .*promote .*early .*legalize .*lower .*late .*select .*peephole .*allocate .*emit$"
    assert.matches(pattern, names(ldag.new()))
  end)

  it("runs passes that are put after the same one in the order of their declarations", function()
    local backend = backend_with [[
      for _, name in ipairs { "my-a", "my-b" } do pass(name) { after = "promote" } end
      pass "my-c" { after = "my-a" }
      pass "my-d" { before = "my-a" }]]
    assert.matches("promote my-d my-a my-c my-b ", names(backend), 1, true)
  end)

  it("leaves only required passes and a few of level 0 to `disable '*'` and -O0", function()
    for _, options in ipairs { { disable = "*" }, { optimize = 0 } } do
      for _, pass in ipairs(ldag.new(options):passes()) do
        local stays = pass.required
          or pass.kind == "phase" and pass.level == 0
          or pass.name == "promote"
          or pass.name == "share-slots"
          or pass.name == "expose-tail-calls"
          or pass.name == "x86-zero-upper"
        assert.equal(stays, pass.enabled, pass.name)
      end
    end
  end)

  it("refuses to disable or replace what compilation needs", function()
    for _, pass in ipairs(ldag.new():passes()) do
      local backend, problem = ldag.new { disable = pass.name }
      assert.equal(pass.required, not backend, pass.name)
      if pass.required then
        assert.matches("compilation needs the pass", problem)
        assert.matches(
          "compilation needs",
          select(2, backend_with(("override %q { run = print }"):format(pass.name)))
        )
      end
    end
  end)

  it("gives right code with any one pass disabled", function()
    for _, pass in ipairs(ldag.new():passes()) do
      local backend = ldag.new { disable = pass.name, optimize = 2, verify = true }
      if backend then assert.equal(3, assert(assert(backend:parse(ir)):jit()).f(3)) end
    end
  end)

  it("shows each pass as an override that changes nothing", function()
    local stock = ldag.new { optimize = 2 }
    local expected = assert(stock:parse(ir)):assembly()
    for _, pass in ipairs(stock:passes()) do
      local backend = assert(backend_with(assert(stock:show(pass.name)), { optimize = 2 }))
      assert.same(pass.with, backend:passes(pass.name)[1].with)
      assert.equal(expected, assert(backend:parse(ir)):assembly())
    end
  end)

  it("takes single settings in an override", function()
    local with = backend_with('override "hoist-constants" { with = { deepest_nest = 1 } }'):passes(
      "hoist-constants"
    )[1].with
    assert.same({ 1, 4 }, { with.deepest_nest, with.uses_per_call })
  end)

  -- stylua: ignore
  for message, text in pairs {
    ["needs 'after' or 'before'"] = 'pass "p" {}',
    ["did you mean 'promote'"] = 'pass "p" { after = "promot" }',
    ["did you mean 'after'"] = 'pass "p" { afte = "promote" }',
    ["duplicate name 'early'"] = 'pass "early" { after = "promote" }',
    ["where there is a graph"] = 'pass "p" { after = "allocate", run = print }',
    ["must come after 'read'"] = 'pass "p" { before = "read" }',
    ["must come before 'legalize'"] = 'pass "p" { after = "late", scope = "module", run = print }',
    ["takes it generic"] = 'pass "p" { after = "late", builtin = "promote_slots" }',
    ["legal a second time"] = 'pass "p" { after = "early", builtin = "legalize_types" }',
    ["needs a number from"] = 'override "hoist-constants" { with = { deepest_nest = -1 } }',
    ["did you mean 'deepest_nest'"] = 'override "hoist-constants" { with = { deepest_net = 1 } }',
    ["cannot run the rules of 'late'"] = 'pass "p" { after = "early", rules = { "late" } }',
    ["unknown opcode"] = 'pass "p" { after = "early", on = "ad(x, y)", run = print }',
    ["limit of 32 phases"] = 'for i = 1, 40 do pass("p" .. i) { after = "early" } end',
  } do
    it("refuses a declaration with: " .. message, function()
      local backend, problem = backend_with(text)
      assert.is_nil(backend)
      assert.matches("^mine.lua:1:%d+: ", problem)
      assert.matches(message, problem, 1, true)
    end)
  end
end)

describe("a script's pass", function()
  it("calls a function on each entry, and leaves the module as it was", function()
    local module = module_with(count_entries)
    assert.equal("twice f", ticks(module))
    assert.equal("twice f", ticks(module))
    assert.is_nil(module:symbol "tick")
    assert.matches("call void @tick", module:combine())
    assert.not_matches("tick", module:dump "promote")
    assert.matches("tick", module:dump "count-entries")
  end)

  it("is run by the interpreter", function()
    local count = 0
    local function tick()
      count = count + 1
    end
    local options = { after = "count-entries", symbols = { tick = tick } }
    assert.equal(3, module_with(count_entries):interpreter(options):call("f", 3))
    assert.equal(2, count)
  end)

  it("is disabled, overridden, counted and traced as a rule is", function()
    assert.equal("", ticks(module_with(count_entries, { disable = "count-*" })))
    assert.equal(
      "",
      ticks(module_with(count_entries .. 'override "count-entries" { run = function() end }'))
    )
    assert.equal("twice", ticks(module_with(count_entries, { fuel = 1 })))
    local lines = {}
    local module = module_with(count_entries, {
      trace = function(line)
        lines[#lines + 1] = line
      end,
    })
    assert(module:combine())
    assert.equal("#1 @twice count-entries: the function", lines[1])
    assert.equal(2, module.backend:statistics().firings["count-entries"])
  end)

  it("is known to the assertions", function()
    local options = { scripts = { { text = count_entries } } }
    assert.fires("count-entries", ir, options)
    options.after = "promote"
    assert.is_not.fires("count-entries", ir, options)
  end)

  it("gets each match of its pattern, and replaces it by what it returns", function()
    local module = module_with [[
      pass "p" { after = "promote", on = "bxor(x, #c)", run = function(graph, m)
        return graph:add(m.x, m.c:signed() * 100)
      end }]]
    assert.equal(506, module:interpreter({ after = "p" }):call("f", 3))
    assert.equal(1, module.backend:statistics().lua_calls)
  end)

  it("over the module edits any body, inlines and adds functions", function()
    local module = module_with [[
      pass "whole" { scope = "module", after = "promote", run = function(module)
        local helper, x = module:func("helper", "i32", { "i32" }, { internal = true })
        helper:ret(helper:add(x, 1000))
        local names = {}
        for _, symbol in ipairs(module:functions()) do names[#names + 1] = symbol.name end
        assert(table.concat(names, " ") == "twice f helper" and module:symbol("twice").internal)
        local twice = module:body "twice"
        local ret = twice:blocks()[1].terminator
        twice:set_operand(ret, 1, twice:at(ret):call(helper, ret[1]))
        local f = module:body "f"
        for _, node in ipairs(f:nodes()) do
          if node.callee == "twice" then f:inline(node) end
        end
      end }]]
    assert.not_matches("@twice", module:dump("whole", "f"))
    assert.equal(1006 ~ 5, module:jit().f(3))
  end)

  it("over one function reads other bodies, and cannot change them", function()
    local module = module_with [[
      pass "p" { after = "promote", on = "call(_, _)", run = function(graph)
        local callee = graph.module:body(graph.root.callee)
        assert(callee:blocks()[1].terminator[1].op == "mul" and not graph.module:body "note")
        callee:add(1, 2)
      end }]]
    assert.equal(
      "mine.lua:4: this graph can only be read (in pass p, on @f)",
      select(2, module:object())
    )
  end)

  it("without `run` is a phase, whose rules fire only there", function()
    local module = module_with [[
      pass "tidy" { after = "early" }
      phase "tidy"
      rule "mine" "bxor(x, 5) => add(x, 7)"]]
    assert.matches("bxor", module:dump "early")
    assert.matches("add i32 %%%w+, 7", module:combine())
    assert.same({ "tidy" }, module.backend:rules("mine")[1].phases)
    assert.equal("refuted", module.backend:prove("mine", { widths = { 8 } })[1].status)
  end)
end)

describe("the command", function()
  local input, script = toolchain.file(".ll", ir), toolchain.file(".lua", count_entries)

  it("lists the passes", function()
    local output = toolchain.ldag({ "passes", "-s", script, "--disable", "count-*" }).output
    assert.matches("\npromote .-\ncount%-entries +script +function .-%(disabled%)\n", output)
    assert.matches("\nselect [^\n]*%(required%)\n", output)
  end)

  it("dumps, times, compares and explains a pass", function()
    local words = { input, "-s", script }
    local result = toolchain.ldag { "opt", words, "--dump", "count-entries", "--stats" }
    assert.matches("; after count%-entries\n.*@tick.*\ncount%-entries +[%d.]+ ms", result.errors)
    assert.matches("count%-entries +0 %-> 2", toolchain.ldag({ "compare", words }).output)
    assert.matches(
      "a pass, 2 firings",
      toolchain.ldag({ "explain", "count-entries", words }).output
    )
    assert.matches(
      "2 matches",
      toolchain.ldag({ "grep", "call(@f, @g)", words, "--after", "count-entries" }).output
    )
  end)

  it("bisects to a pass", function()
    local result = toolchain.ldag { "bisect", input, "-s", script, "--", "! nm {} | grep tick" }
    assert.matches("number 1, of rule count-entries in @twice", result.output, 1, true)
  end)
end)
