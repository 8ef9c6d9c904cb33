-- Seeded random edits by passes and walkers. An edit may be refused, and a pass may be blamed for what
-- it leaves; but what is accepted passes the verifier and compiles. Edits that keep the meaning of a
-- function are mixed at random too, and then its results must stay.
local ldag = require "ldag"
local mutate = require "spec.fuzz.mutate"

local pick = mutate.pick

local ir = [[
@cell = global i32 7
define internal { i32, i32 } @pair(i32 %a, ptr byval(i32) %p) {
  %old = load i32, ptr %p
  store i32 %a, ptr %p
  %odd = trunc i32 %a to i1
  br i1 %odd, label %yes, label %no
yes:
  %y = insertvalue { i32, i32 } { i32 1, i32 2 }, i32 %old, 0
  ret { i32, i32 } %y
no:
  %n = insertvalue { i32, i32 } { i32 3, i32 4 }, i32 %a, 1
  ret { i32, i32 } %n
}
define i32 @f(i32 %x, i32 %y) {
entry:
  %a = and i32 %x, 7
  %c = icmp ult i32 %a, %y
  br i1 %c, label %outer, label %done
outer:
  %i = phi i32 [ 0, %entry ], [ %i1, %latch ]
  %s = phi i32 [ %x, %entry ], [ %s2, %latch ]
  br label %inner
inner:
  %j = phi i32 [ 0, %outer ], [ %j1, %join ]
  %t = phi i32 [ %s, %outer ], [ %s2, %join ]
  switch i32 %j, label %join [ i32 1, label %one  i32 2, label %join  i32 3, label %one ]
one:
  %p = call { i32, i32 } @pair(i32 %t, ptr byval(i32) @cell)
  %p0 = extractvalue { i32, i32 } %p, 0
  %p1 = extractvalue { i32, i32 } %p, 1
  %m = mul i32 %p0, %p1
  br label %join
join:
  %k = phi i32 [ %j, %inner ], [ %j, %inner ], [ %m, %one ]
  %l = load i32, ptr @cell
  %s1 = mul i32 %t, %l
  %s2 = add i32 %s1, %k
  %j1 = add i32 %j, 1
  %more = icmp ult i32 %j1, 4
  br i1 %more, label %inner, label %latch
latch:
  %i1 = add i32 %i, 1
  %again = icmp ult i32 %i1, %a
  br i1 %again, label %outer, label %done
done:
  %r = phi i32 [ %y, %entry ], [ %s2, %latch ]
  ret i32 %r
}]]

-- The same with a call that may unwind, to a pad that either goes on or gives up.
local unwinding_ir = "declare i32 @__gcc_personality_v0(...)\n"
  .. ir:gsub("%%y%) {", "%%y) personality ptr @__gcc_personality_v0 {")
    :gsub("call ({[^\n]*)", "invoke %1 to label %%returned unwind label %%pad\nreturned:")
    :gsub("%[ %%m, %%one %]", "[ %%m, %%returned ], [ %%held, %%pad ]")
    :gsub("\nlatch:", function(label)
      return [[

pad:
  %held = phi i32 [ %t, %one ]
  %all = landingpad { ptr, i32 } cleanup catch ptr @cell
  %selector = extractvalue { ptr, i32 } %all, 1
  %caught = icmp eq i32 %selector, 1
  br i1 %caught, label %join, label %leave
leave:
  resume { ptr, i32 } %all]] .. label
    end)

-- The same with inline assembly, a jump from it, long floats and intrinsics.
local function with_oddities(text, target)
  local own = target == "x86-64"
      and [[
  %wide = sitofp i32 %same to x86_fp80
  %sum = call { i8, i32 } @llvm.x86.addcarry.32(i8 0, i32 %same, i32 0)
  %low = extractvalue { i8, i32 } %sum, 1
  %lanes = insertelement <4 x i32> zeroinitializer, i32 %low, i32 0
  %moved = call <4 x i32> @llvm.x86.sse2.pslli.d(<4 x i32> %lanes, i32 0)
  %lane = extractelement <4 x i32> %moved, i32 0
  %whole = fptosi x86_fp80 %wide to i32
  %mixed = and i32 %lane, %whole]]
    or "  %mixed = add i32 %same, 0"
  local body = [[
  %both = call { i32, i32 } asm "", "=r,=r,0,1,i,*m"(i32 %t, i32 %l, i32 3, ptr elementtype(i32) @cell)
  %same = extractvalue { i32, i32 } %both, 0
  %other = extractvalue { i32, i32 } %both, 1
  %thread = call ptr @llvm.thread.pointer()
  call void asm sideeffect "", "r,~{memory}"(ptr %thread)
  call void @llvm.eh.unwind.init()
  %quad = sitofp i32 %other to fp128
OWN
  %kept = callbr i32 asm "", "=r,0,!i"(i32 %mixed) to label %through [label %jumped]
jumped:
  %negated = fneg fp128 %quad
  br label %through
through:
  %long = phi fp128 [ %quad, %join ], [ %negated, %jumped ]
  %back = fptosi fp128 %long to i32
  %s1 = mul i32 %kept, %back]]
  text = text:gsub("  %%s1 = mul[^\n]*", function()
    return (body:gsub("OWN", { OWN = own }))
  end)
  return text:gsub("(%%[js]%d, )%%join", "%1%%through")
    .. [[

declare ptr @llvm.thread.pointer() memory(none)
declare void @llvm.eh.unwind.init()
]]
    .. (
      target == "x86-64"
        and [[
declare { i8, i32 } @llvm.x86.addcarry.32(i8, i32, i32) memory(none)
declare <4 x i32> @llvm.x86.sse2.pslli.d(<4 x i32>, i32) memory(none)]]
      or ""
    )
end

local function sample(list)
  local chosen = {}
  for _, item in ipairs(list) do
    if math.random(3) == 1 then chosen[#chosen + 1] = item end
  end
  return chosen
end

-- stylua: ignore
local function any_edit(graph, kept)
  local function node() return math.random(6) == 1 and kept.node or pick(graph:nodes()) end
  local function block() return math.random(3) == 1 and kept.block or pick(graph:blocks()) end
  local function value() return math.random(4) == 1 and math.random(0, 9) or node() end
  local function edge() local from = block() return from, pick(from:successors()) end
  pick {
    function() graph:at(block()) end,
    function() graph:at(node()) end,
    function() graph:after(node()) end,
    function() kept.node = graph[pick { "add", "udiv", "eq", "bxor" }](graph, value(), value()) end,
    function() kept.node = graph:load("i32", graph.module:symbol "cell", { volatile = math.random(2) == 1 }) end,
    function() graph:store("i32", value(), graph:slot(4)) end,
    function() kept.node = graph:call(graph.module:symbol "pair", value(), graph.module:symbol "cell") end,
    function() local n = node() graph:replace(n, graph:at(n):make(n.op, n.type, table.unpack(n))) end,
    function() local n = node() graph:set_operand(n, math.random(#n), pick { node()[1], graph:poison(n[1].type) }) end,
    function() graph:replace(node(), value()) end,
    function() graph:remove(node()) end,
    function() graph:move(node()) end,
    function() graph:set_operand(node(), math.random(3), value()) end,
    function() graph:inline(node()) end,
    function() kept.block = graph:split(node()) end,
    function() kept.block = graph:split(edge()) end,
    function() local from, to = edge() graph:redirect(from, to, block()) end,
    function() kept.block = select(2, next(graph:clone(sample(graph:blocks())))) end,
    function() kept.block = graph:block() graph:enter(kept.block) end,
    function() graph:at(block()):br(block()) end,
    function() graph:br(value(), block(), block()) end,
    function() graph:at(block()):switch(value(), block(), { block(), block() }) end,
    function() graph:at(block()):indirectbr(graph:block_address(kept.block), { kept.block }) end,
    function() graph:ret(value()) end,
    function() graph:unreachable() end,
    function() graph:unwind_to(math.random(2) == 1 and block() or node().pad) end,
    function() kept.block, kept.node = graph:landing_pad { catch = { 0 } } graph:unwind_to(kept.block) end,
    function() graph:resume(value(), graph:exception_type_id(0)) end,
    function() kept.node = graph:phi(block(), "i32") end,
    function() kept.node = graph:phi(block(), "i32", { value(), value() }) end,
    function() graph:incoming(node(), block(), value()) end,
    function() kept.variable = graph:var("i32", value()) end,
    function() kept.node = graph:get(kept.variable) graph:set(kept.variable, value()) end,
    function() kept.block = pick(graph:loops()):preheader() end,
    function() kept.node = pick(graph:parameters()) end,
    function() local n = node() n:known_zero() n:implied() n:escapes() n:reaching_store() tostring(graph) end,
    function() graph:may_alias(node(), node()) node():dominates(node()) node():well_defined() end,
    function() pick(graph:loops()):exits() graph.module:body("pair"):nodes() end,
  }()
end

-- stylua: ignore
local function equal_edit(graph)
  local block = pick(graph:blocks())
  local before = pick(block:predecessors())
  pick {
    function() graph:split(pick(block:nodes())) end,
    function() graph:split(before, block) end,
    function() pick(graph:loops()):preheader() end,
    function() for _, node in ipairs(block:nodes()) do if node.callee then return graph:inline(node) end end end,
    function()
      assert(not block.loop or block.loop.header ~= block)
      graph:redirect(before, block, graph:clone({ block })[block])
    end,
    function()
      local loop = pick(graph:loops())
      local header, entrance, latches = loop.header, loop:preheader(), loop:latches()
      local copy = graph:clone(loop:blocks())
      graph:redirect(entrance, header, copy[header])
      for _, latch in ipairs(latches) do graph:redirect(copy[latch], copy[header], header) end
    end,
  }()
end

local edit, problem
local function edit_at_random(graph)
  local kept = {}
  for _ = 1, graph.name == "f" and math.random(12) or 0 do
    local succeeded, message = pcall(edit, graph, kept)
    if not succeeded and tostring(message):find "internal error" then problem = message end
  end
end

local function backend_for(declaration, target)
  local script = { text = declaration:format "require 'spec.fuzz.editor'" }
  return assert(ldag.new { scripts = { script }, verify = true, target = target, optimize = 1 })
end

local walks_left
package.loaded["spec.fuzz.editor"] = function(graph)
  walks_left = walks_left - 1
  if walks_left >= 0 then edit_at_random(graph) end
end

describe("random edits", function()
  -- stylua: ignore
  local declarations = {
    'local run = %s; pass "p" { after = "promote", run = run }',
    'local run = %s; pass "p" { after = "early", on = "mul(_, _)", run = run }',
    'local run = %s; pass "p" { after = "promote", scope = "module", run = function(module) run(module:body "f") end }',
    'local run = %s; walker "w" { on = "mul(_, _)", run = run }',
    'local run = %s; pass "p" { after = "legalize", run = run }',
    'local run = %s; pass "p" { after = "late", run = run }',
    'local run = %s; phase "late" walker "w" { on = "mul(_, _)", run = run }',
  }

  it("are refused, or leave a graph that compiles", function()
    local modules = {}
    for _, declaration in ipairs(declarations) do
      for _, target in ipairs(ldag.targets) do
        local backend = backend_for(declaration, target)
        modules[#modules + 1] = assert(backend:parse(ir))
        modules[#modules + 1] = assert(backend:parse(unwinding_ir))
        modules[#modules + 1] = assert(backend:parse(with_oddities(unwinding_ir, target)))
      end
    end
    edit = any_edit
    local compiled = mutate.rounds(2500, 1, function()
      walks_left = 3
      local object, message = pick(modules):object()
      assert.is_nil(problem)
      if not object then assert.matches("%(in %a+ [pw][,)]", message) end
      assert.not_matches("internal error", message or "")
      return object ~= nil
    end)
    assert.is_true(compiled > 0.3, "too few rounds get as far as machine code")
  end)

  it("that keep the meaning keep the results", function()
    local plain, modules = assert(ldag.new():parse(ir)), {}
    for index = 1, 4 do
      local backend = backend_for(declarations[index])
      modules[#modules + 1] = assert(backend:parse(ir))
      modules[#modules + 1] = assert(backend:parse(unwinding_ir))
    end
    edit = equal_edit
    mutate.rounds(400, 1, function()
      walks_left = 3
      local code <close> = assert(pick(modules):jit())
      assert.is_nil(problem)
      local x, y = math.random(0, 1000), math.random(0, 9)
      assert.equal(plain:interpret("f", x, y), code.f(x, y))
      return true
    end)
  end)
end)
