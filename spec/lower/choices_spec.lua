-- The choices that come before types are made legal. Each is a pass that a script can tune or switch off.
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local ir = [[
declare double @sqrt(double)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
define double @root(double %x) {
  %r = tail call double @sqrt(double %x) nounwind
  ret double %r
}
define void @shift(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 1
  call void @llvm.memmove.p0.p0.i64(ptr %q, ptr %p, i64 100, i1 false)
  ret void
}
define void @copy(ptr %p, ptr %q) {
  call void @llvm.memmove.p0.p0.i64(ptr %q, ptr %p, i64 32, i1 false)
  ret void
}
define i32 @choose(i32 %x, i32 %y) {
entry:
  %first = icmp sgt i32 %x, 0
  %second = icmp ne i32 %y, 0
  %both = and i1 %first, %second
  br i1 %both, label %pick, label %other
pick:
  switch i32 %x, label %other [ i32 1, label %a  i32 2, label %b  i32 3, label %c  i32 4, label %d ]
a:
  ret i32 10
b:
  ret i32 20
c:
  ret i32 30
d:
  ret i32 40
other:
  ret i32 0
}]]

local function module_with(script, text)
  local options = { scripts = { { text = script } }, target = "x86-64", verify = true }
  return assert(assert(ldag.new(options)):parse(text or ir))
end

local function count(script, name, pattern)
  return select(2, assert(module_with(script):dump("legalize", name)):gsub(pattern, ""))
end

describe("before types are made legal", function()
  -- stylua: ignore
  for _, case in ipairs {
    { 'disable "inline-square-roots"', "root", "= sqrt", 1, 0 },
    { 'disable "inline-block-operations"', "copy", "call%(", 0, 1 },
    { 'override "inline-block-operations" { with = { move_pieces = 7 } }', "shift", "call%(", 1, 0 },
    { 'disable "split-branches"', "choose", "band", 0, 1 },
    { 'override "expand-switches" { with = { least_table_ranges = 5 } }', "choose", "jump_table", 1, 0 },
  } do
    local script, name, pattern, before, after = table.unpack(case)
    it("other code, with the same results, comes of " .. script, function()
      assert.same({ before, after }, { count("", name, pattern), count(script, name, pattern) })
      local code <close> = assert(module_with(script):jit())
      local letters = ("abcdefghijklmnopqrstuvwxyz"):rep(4)
      local text, copied = ldag.buffer(letters), ldag.buffer(32)
      code.copy(text, copied)
      code.shift(text)
      assert.equal(letters:sub(1, 32), copied:string(32))
      assert.equal("a" .. letters:sub(1, 100), text:string(101))
      assert.same({ 2.5, 30, 0, 0 }, { code.root(6.25), code.choose(3, 1), code.choose(3, 0), code.choose(5, 1) })
    end)
  end

  it("the guessed odds decide which way falls through", function()
    local function falls_to(script)
      local text = [[
        define i32 @f(i32 %x) {
          %c = icmp ne i32 %x, 7
          br i1 %c, label %differs, label %equal
        differs:
          ret i32 111
        equal:
          ret i32 222
        }]]
      return assert(module_with(script, text):assembly()):match "%$(%d%d%d)"
    end
    assert.equal("111", falls_to "")
    assert.equal("222", falls_to 'override "guess-odds" { with = { unequal = 0.5 } }')
  end)

  it("a square root that must be a tail call stays one", function()
    local assembly = assert(module_with("", (ir:gsub("tail call", "musttail call"))):assembly())
    assert.matches("jmp[^\n]*sqrt", assembly)
  end)

  it("a switch that a later pass makes still works", function()
    local module = module_with [[
      pass "mine" { before = "legalize", on = "br(sgt(x, 0))", run = function(graph, m)
        local head, seven = graph.root.block, graph:block()
        local rest = graph:split(graph.root)
        graph:at(head):switch(m.x, rest, { [7] = seven })
        graph:at(seven):ret(77)
      end }]]
    local code <close> = assert(module:jit())
    assert.same({ 77, 20 }, { code.choose(7, 0), code.choose(2, 1) })
  end)

  for _, target in ipairs(toolchain.all_target_names) do
    it("nothing but lowering and selection fires at -O0 on " .. target, function()
      local backend = assert(ldag.new { target = target, optimize = 0 })
      assert(assert(backend:parse(ir)):object())
      for name in pairs(backend:statistics().firings) do
        local phases = assert(backend:rules(name)[1], name).phases
        assert.is_true(phases[1] == "lower" or phases[1] == "select", name)
      end
    end)
  end
end)
