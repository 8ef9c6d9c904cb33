-- The edits of control flow, calls and slots, as passes and walkers make them. Each result is run.
local ldag = require "ldag"

local ir = [[
@step = global i32 3
define i32 @f(i32 %n) {
entry:
  %some = icmp sgt i32 %n, 0
  br i1 %some, label %loop, label %done
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %s = load i32, ptr @step
  %part = sdiv i32 %i, %s
  %more = add i32 %sum, %part
  %next = add i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %after
after:
  %last = xor i32 %more, 1
  br label %done
done:
  %r = phi i32 [ -1, %entry ], [ %last, %after ]
  ret i32 %r
}]]

local function reference(n)
  local sum = 0
  for i = 0, n - 1 do
    sum = sum + i // 3
  end
  return n > 0 and sum ~ 1 or -1
end

local prelude = [[
local function find(graph, op)
  for _, node in ipairs(graph:nodes()) do if node.op == op then return node end end
end
]]

local function load(text)
  local script = { text = prelude:gsub("\n", " ") .. text, name = "mine.lua" }
  return assert(assert(ldag.new { scripts = { script }, verify = true }):parse(ir))
end

local function with_pass(body, place)
  return load(
    ('pass "p" { %s, run = function(graph) %s end }'):format(place or 'after = "promote"', body)
  )
end

local function keeps_results(module)
  local code <close> = assert(module:jit())
  for n = -1, 9 do
    assert.equal(reference(n), code.f(n))
  end
end

local guard_division = [[
  local slow = graph:block { cold = true }
  local head, rest = division.block, graph:split(division)
  graph:at(head):br(graph:eq(division[2], 0), slow, rest)
  graph:enter(slow)
  graph:ret(-2)]]

describe("a pass", function()
  it("splits a block and branches around it", function()
    local module = with_pass("local division = find(graph, 'sdiv') " .. guard_division)
    keeps_results(module)
    local code <close> = module:jit()
    code.step:write("i32", 0)
    assert.equal(-2, code.f(4))
  end)

  it("hoists a load into a loop's preheader", function()
    local module = with_pass [[
      local loop, load = graph:loops()[1], find(graph, "load")
      assert(loop:contains(load) and loop.depth == 1 and not loop.parent and load.block.loop == loop)
      assert(#loop:blocks() == 1 and loop:latches()[1] == loop.header and #loop:exits() == 1)
      graph:at(loop:preheader()):move(load)
      assert(not loop:contains(load) and load.block == loop.header.dominator)]]
    keeps_results(module)
  end)

  it("peels a loop by cloning it", function()
    local module = with_pass [[
      local header = graph:loops()[1].header
      local before = graph:loops()[1]:preheader()
      local copy = graph:clone { header }
      graph:redirect(before, header, copy[header])
      graph:redirect(copy[header], copy[header], header)
      assert(copy[find(graph, "sdiv")].block == copy[header] and #graph:loops() == 1)]]
    keeps_results(module)
    assert.equal(2, select(2, module:dump("p"):gsub("sdiv", "")))
    assert.not_matches("frame_slot", module:dump "p")
  end)

  it("keeps a count in a variable, which becomes phis", function()
    local module = with_pass [[
      local rounds = graph:var("i32", 0)
      graph:at(find(graph, "sdiv")):set(rounds, graph:add(graph:get(rounds), 1))
      graph:at(find(graph, "ret").block):ret(graph:get(rounds))]]
    assert.not_matches("frame_slot", module:dump "p")
    assert.equal(7, module:jit().f(7))
  end)

  it("puts a block on an edge, and gives a phi its value for a new one", function()
    local module = with_pass [[
      local entry, done = graph:blocks()[1], find(graph, "ret").block
      local middle, other = graph:split(entry, done), graph:block()
      graph:at(middle):br(graph:eq(graph:parameters()[1], -5), other, done)
      graph:enter(other)
      graph:br(done)
      graph:incoming(done:phis()[1], other, 55)]]
    keeps_results(module)
    assert.equal(55, module:jit().f(-5))
  end)

  for _, place in ipairs { "legalize", "lower", "convention", "late" } do
    it("edits legal code after " .. place, function()
      local body = [[
        local load = find(graph, "load")
        graph:at(graph:loops()[1]:preheader()):move(load)
        local slot = graph:after(load):slot "i32"
        graph:store(load, slot, { volatile = true })
        graph:set_operand(find(graph, "sdiv"), 2, graph:load("i32", slot))
        assert(select(2, pcall(graph.zext, graph, "i128", load)):find "cannot make")]]
      keeps_results(with_pass(body, ("after = %q"):format(place)))
    end)
  end

  -- stylua: ignore
  for message, body in pairs {
    ["does not dominate its use"] = "graph:add(find(graph, 'sdiv'), 1)",
    ["cannot be removed"] = "graph:remove(find(graph, 'load'))",
    ["would not dominate its user"] = "graph:at(find(graph, 'bxor')):move(find(graph, 'load'))",
    ["cannot replace"] = "graph:replace(find(graph, 'load'), find(graph, 'bxor'))",
    ["where i32 is wanted"] = "graph:replace(find(graph, 'load'), find(graph, 'sgt'))",
    ["first block"] = "graph:at(graph:blocks()[2]):br(graph:blocks()[1])",
    ["split the block first"] = "graph:at(find(graph, 'sdiv')):unreachable()",
    ["a condition and two blocks"] = "graph:at(graph:blocks()[1]):make('br', find(graph, 'sgt'))",
    ["cannot be split"] = "graph:split(find(graph, 'phi'))",
    ["does not go to"] = "graph:split(graph:blocks()[1], graph:blocks()[1])",
    ["has no clone"] = "graph:clone { graph:blocks()[1] }",
    ["listed twice"] = "graph:clone { graph:blocks()[2], graph:blocks()[2] }",
    ["no call of a known function"] = "graph:inline(find(graph, 'sdiv'))",
    ["the phi takes i32, not i1"] = "graph:phi(graph:blocks()[2], 'i32', { 1, find(graph, 'sgt') })",
    ["has been removed"] = "local n = graph:add(1, 2); graph:remove(n); graph:add(n, 1)",
  } do
    it("is refused at that call, and goes on: " .. message, function()
      local text = "local _, problem = pcall(function() %s end) "
        .. "assert(problem:find('mine.lua:1: ', 1, true) and problem:find(%q, 1, true), problem)"
      keeps_results(with_pass(text:format(body, message)))
    end)
  end

  -- stylua: ignore
  for message, body in pairs {
    ["is unfinished"] = "graph:at(graph:blocks()[1]):br(graph:block())",
    ["has no value for predecessor"] = "graph:at(graph:blocks()[2]):br(graph:blocks()[4])",
    ["does not dominate its use"] = "graph:redirect(graph:blocks()[1], graph:blocks()[4], graph:blocks()[3])",
  } do
    it("fails when it returns a graph that " .. message, function()
      local object, problem = with_pass(body):object()
      assert.is_nil(object)
      assert.matches("^mine.lua:1: .*" .. message .. ".*%(in pass p, on @f%)$", problem)
    end)
  end

  for message, case in pairs {
    ["operand 1 of call.* cannot change"] = { "promote", "find(graph, 'call'), 1, 2" },
    ["must be the number of a lane"] = { "legalize", "find(graph, 'extractelement'), 2, 4" },
  } do
    it("is refused an operand that the rest of the pipeline relies on: " .. message, function()
      local script = [[
        local function find(graph, op)
          for node in graph:nodes() do if node.op == op then return node end end
        end
        pass "p" { after = %q, run = function(graph) graph:set_operand(%s) end }]]
      local options =
        { scripts = { { text = script:format(case[1], case[2]) } }, target = "x86-64" }
      local _, problem = assert(ldag.new(options):parse [[
        define i32 @f(<4 x i32> %v) {
          call void asm sideeffect "nop", ""()
          call void asm sideeffect "ud2", ""()
          %lane = extractelement <4 x i32> %v, i32 1
          ret i32 %lane
        }]]):assembly()
      assert.matches(message .. ".*in pass p", problem)
    end)
  end

  it("can only read selected code", function()
    local _, problem = with_pass("graph:add(1, 2)", 'after = "select"'):object()
    assert.matches("can only be read", problem)
  end)
end)

describe("a walker", function()
  local function with_walker(body)
    return load(([[
      walker "w" { on = "division:sdiv(_, load(_))", run = function(graph, m)
        local division = m.division
        %s
      end }]]):format(body))
  end

  it("changes control flow, and the rules go on", function()
    local module = with_walker(guard_division .. [[
      graph:at(division)
      return graph:sdiv(division[1], graph:freeze(graph:add(division[2], 0)))]])
    keeps_results(module)
    assert.not_matches("add i32 %%%w+, 0", module:combine())
    assert.matches("ret i32 %-2", module:combine())
  end)

  it("makes a slot and a call", function()
    local module = with_walker [[
      local slot = graph:slot "i32"
      graph:store(division[2], slot)
      graph:call(graph.module:external("watch", nil, { "ptr" }), slot)
      return graph:sdiv(division[1], graph:freeze(division[2]))]]
    local seen = 0
    local function watch(slot)
      seen = seen + slot:read "i32"
    end
    assert.equal(reference(5), module:jit({ symbols = { watch = watch } }).f(5))
    assert.equal(15, seen)
  end)

  it("cannot give up after such an edit", function()
    assert.matches(
      "returns false after an edit",
      select(2, with_walker("graph:barrier() return false"):object())
    )
  end)
end)
