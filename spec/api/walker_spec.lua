local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local arithmetic = [[
define i32 @f(i32 %x, i32 %y, ptr %p) {
  %a = add nuw i32 %x, %y
  %m = mul i32 %a, %a
  %s = sub i32 %m, -3
  store i32 %a, ptr %p
  ret i32 %s
}]]

local memory = [[
define i32 @f(ptr %p, ptr %q) {
  %l = load i32, ptr %p, align 4
  %n = getelementptr i8, ptr %q, i64 1
  store i8 1, ptr %q
  store i8 2, ptr %n
  %k = load volatile i32, ptr %p, align 4
  %s = lshr i32 %l, 24
  %r = xor i32 %s, %k
  ret i32 %r
}]]

local diamond = [[
define i64 @f(i1 %c, i32 %x) {
entry:
  br i1 %c, label %left, label %right
left:
  %a = add i32 %x, 1
  br label %join
right:
  %b = mul i32 %x, 3
  br label %join
join:
  %p = phi i32 [ %a, %left ], [ %b, %right ]
  %z = zext i32 %p to i64
  ret i64 %z
}]]

-- A module whose back end has no combine but one walker, with `body` on line 3 of its script.
local function with_walker(ir, on, body, options)
  options = options or {}
  local script = ('disable "*"; target "ppc64le"; phase %q\nwalker "mine" { on = %q,\n'):format(
    options.phase or "early",
    on
  ) .. ("run = function(graph, m) %s\nend }"):format(body)
  local backend = assert(ldag.new {
    target = "ppc64le",
    verify = true,
    scripts = { { text = script, name = "mine.lua" } },
  })
  return assert(backend:parse(ir))
end

local function result_of(module)
  local text
  assert(module:visit("early", function(graph)
    local nodes = graph:nodes()
    text = nodes[#nodes][1]:describe(4):gsub("%%%d+", "_")
  end))
  return text
end

local function refuses(message, ir, on, body, options)
  local object, problem = with_walker(ir, on, body, options):object()
  assert.is_nil(object)
  assert.matches("mine.lua:3: ", problem, 1, true)
  assert.matches(message, problem, 1, true)
  assert.matches("in walker mine, on @f", problem, 1, true)
end

local function inspect(ir, step, visitor)
  local module = assert(ldag.new({ target = "ppc64le", disable = "*" }):parse(ir))
  assert(module:visit(step, function(graph)
    local first = {}
    for node in graph:nodes() do
      first[node.op] = first[node.op] or node
    end
    visitor(first, graph)
  end))
end

describe("a node", function()
  it("has an opcode, a type, flags and operands", function()
    inspect(arithmetic, "early", function(first)
      local add = first.add
      assert.same({ "add", "i32", true, false, 2 }, { add.op, add.type, add.nuw, add.nsw, #add })
      assert.same({ "parameter", 1 }, { add[2].op, add[2].index })
      assert.is_nil(add[3])
      assert.matches("^mul<i32>%(add{nuw}<i32>%(", tostring(first.mul))
    end)
  end)

  it("is one object, however it is reached", function()
    inspect(arithmetic, "early", function(first)
      assert.is_true(rawequal(first.mul[1], first.store[1]))
      assert.is_true(rawequal(first.mul.block, first.add.block))
      local seen = {}
      for _, user in ipairs(first.add:users()) do
        seen[user] = (seen[user] or 0) + 1
      end
      assert.same({ 2, 1, 3 }, { seen[first.mul], seen[first.store], first.add:uses() })
    end)
  end)

  it("reads a constant both ways, and finds its users", function()
    inspect(arithmetic, "early", function(first)
      local constant = first.sub[2]
      assert.same({ -3, 0xfffffffd, 0 }, { constant:signed(), constant:unsigned(), #constant })
      assert.equal(first.sub, constant:users()[1])
      assert.is_nil(constant.block)
      assert.is_nil(first.add:signed())
    end)
  end)

  it("gives the lanes of a constant, and no number that 64 bits cannot hold", function()
    local ir = [[
      define <2 x i128> @f(<2 x i128> %v) {
        %a = add <2 x i128> %v, <i128 -2, i128 18446744073709551616>
        ret <2 x i128> %a
      }]]
    inspect(ir, "early", function(first)
      local vector = first.add[2]
      assert.same({ -2, 128, 2 }, { vector:lane(0):signed(), vector:width(), vector:lanes() })
      assert.is_nil(vector:lane(0):unsigned())
      assert.is_nil(vector:lane(1):signed())
      assert.error_matches(function()
        vector:lane(2)
      end, "lane 2 is not in 0 to 1")
    end)
  end)

  it("answers questions about bits and memory", function()
    inspect(memory, "early", function(first, graph)
      assert.same({ 0xffffff00, 24 }, { first.lshr:known_zero(), first.lshr:sign_bits() })
      local ordered = first.bxor[2]
      local second = ordered:previous_store()
      assert.same({ 32, 4, true }, { first.load.bits, first.load.align, first.load.plain })
      assert.same({ false, true }, { ordered.plain, ordered.volatile })
      assert.equal(first.store, second:previous_store())
      assert.equal(1, graph:distance(first.store, second))
      assert.is_nil(graph:distance(first.load, second))
      assert.is_false(graph:may_alias(first.store, second))
      assert.is_true(graph:may_alias(first.load, second))
    end)
  end)

  it("knows what it comes before", function()
    inspect(diamond, "early", function(first)
      assert.same(
        { true, false },
        { first.phi:dominates(first.zext), first.zext:dominates(first.phi) }
      )
      assert.same(
        { true, false },
        { first.parameter:dominates(first.phi), first.add:dominates(first.phi) }
      )
      assert.is_false(first.phi:dominates(first.phi))
    end)
  end)

  it("has a register class for a type once it is selected", function()
    inspect(arithmetic, "select", function(first)
      assert.equal("integer", first["$add"].type)
    end)
  end)

  it("can be matched against a pattern", function()
    inspect(arithmetic, "early", function(first)
      local m = ldag.pattern("sub(mul(a, a), #c) local n = signed(c) when n < 0"):match(first.sub)
      assert.same({ first.add.id, -3 }, { m.a.id, m.n })
      assert.is_nil(ldag.pattern("sub(x, 3)"):match(first.sub))
    end)
  end)

  it("is stale once its visitor has returned", function()
    local node, block, graph
    inspect(arithmetic, "early", function(first, visited)
      node, block, graph = first.add, first.add.block, visited
    end)
    for _, use in ipairs { tostring, ldag.pattern("x").match } do
      assert.is_false(pcall(use, node))
    end
    for kind, use in pairs {
      node = function()
        return node.op
      end,
      block = function()
        return block:nodes()
      end,
      graph = function()
        return graph:nodes()
      end,
    } do
      assert.error_matches(use, "stale " .. kind)
    end
  end)

  it("cannot be mixed with another function's", function()
    inspect(arithmetic, "early", function(outer)
      inspect(memory, "early", function(first, graph)
        assert.equal("add", outer.add.op)
        assert.error_matches(function()
          graph:may_alias(first.load, outer.store)
        end, "another function")
      end)
    end)
  end)
end)

describe("a walker", function()
  it("replaces its root by what it returns", function()
    local body = "return graph:bxor(graph:shl(m.a, 2, { nsw = true }), graph:const('i32', 5))"
    assert.equal(
      "sub<i32>(bxor<i32>(shl{nsw}<i32>(add{nuw}<i32>(_, _), 2), 5), -3)",
      result_of(with_walker(arithmetic, "mul(a, a)", body))
    )
  end)

  it("has constants folded, and its nodes shared with equal ones", function()
    local body = "local sum = graph:add(m.x, m.y, { nuw = true })\n"
      .. "assert(graph:add(graph:const('i32', 2), 3):unsigned() == 5); return sum"
    local ir = assert(with_walker(arithmetic, "mul(add(x, y), _)", body):combine())
    assert.equal(1, select(2, ir:gsub("= add ", "")))
    assert.not_matches("mul", ir)
  end)

  it("sees its replacements only after it has returned", function()
    local body = [[
      graph:after(m.a); graph:replace(m.a, graph:band(m.a[1], m.a[2]))
      assert(m.root[1] == m.a and m.a[1]:uses() == 1 and #m.a[1]:users() == 1)]]
    assert.equal(
      "sub<i32>(mul<i32>(band<i32>(_, _), band<i32>(_, _)), -3)",
      result_of(with_walker(arithmetic, "root:mul(a:add(_, _), _)", body))
    )
  end)

  it("leaves the graph as it was if it gives up", function()
    for _, case in ipairs {
      { arithmetic, "mul(a:add(x, y), _)", "graph:add(m.x, m.y); graph:replace(m.a, m.x)" },
      { memory, "s:store(#c, _)", "graph:store(m.c, { from = m.s })" },
      { diamond, "zext(p)", "local q = graph:phi(m.p.block, 'i32'); graph:fill(q, { 1, 2 })" },
    } do
      local ir, on, body = table.unpack(case)
      local module = with_walker(ir, on, body .. " return false")
      local untouched = with_walker(ir, on, "return nil")
      assert.equal(assert(untouched:assembly()), assert(module:assembly()))
      assert.equal(untouched.backend:statistics().lua_calls, module.backend:statistics().lua_calls)
    end
  end)

  it("makes a narrower load where the old one was", function()
    local body = "return graph:zload('i32', { from = m.l, offset = 3, bits = 8 })"
    local dump = assert(with_walker(memory, "lshr(l:load(_), 24)", body):dump "early")
    assert.matches("ptradd<ptr>%(%%%d+, 3%).*zload{bits = 8}.*store", dump)
  end)

  it("merges stores", function()
    local body = "local first = m.s:previous_store()\n"
      .. "return graph:store(graph:const('i16', 0x0201), { from = { first, m.s } })"
    local ir = assert(with_walker(memory, "s:store(2, _)", body):combine())
    assert.matches("store i16 513", ir)
    assert.not_matches("store i8", ir)
  end)

  it("builds in other blocks, and joins them with a phi", function()
    local body = [[
      local values = {}
      for index, block in ipairs(m.p.block:predecessors()) do
        values[index] = graph:at(block):zext(m.p[index], "i64")
      end
      return graph:phi(m.p.block, values)]]
    local module = with_walker(
      diamond,
      "zext(p) when uses(p) == 1",
      "if m.p.op == 'phi' then " .. body .. " end"
    )
    assert.matches("phi i64", assert(module:combine()))
    local driver = [[
      #include <stdio.h>
      long f(_Bool, int);
      int main(void) { printf("%lx %lx", f(1, -2), f(0, -2)); }]]
    local inputs = { toolchain.file(".o", assert(module:object())), toolchain.file(".c", driver) }
    local result = toolchain.execute("ppc64le", toolchain.link("ppc64le", inputs))
    assert.equal("ffffffff fffffffa", result.output)
  end)

  it("makes selected instructions", function()
    local body = "return graph:make('$rlwinm', m.a, 2, 0, 29)"
    local module = with_walker(arithmetic, "$mullw(a, _)", body, { phase = "peephole" })
    assert.not_matches("mullw", assert(module:assembly()))
  end)

  describe("gets an error that names its script and line for", function()
    local root = "root:mul(a:add(x, y), _)"
    for title, case in pairs {
      ["a Lua error"] = { "attempt to index a nil value", "return m.nothing.op" },
      ["an error that is no string"] = { "table: ", "error {}" },
      ["a yield"] = { "yield", "coroutine.yield()" },
      ["an unknown field"] = { "a node has no field 'opcode'", "return m.a.opcode" },
      ["an unknown operation"] = { "no field or operation 'xor'", "return graph:xor(m.x, m.y)" },
      ["an assignment"] = { "cannot be changed", "m.a.nuw = false" },
      ["a missing operand"] = { "add takes 2 operands, got 1", "return graph:add(m.x)" },
      ["a missing type"] = { "zext needs the type", "return graph:zext(m.x)" },
      ["a wrong flag"] = {
        "add: unknown option 'exact'",
        "graph:add(m.x, 1, { exact = true })",
      },
      ["a number that does not fit"] = { "does not fit i32", "graph:add(m.x, 1 << 32)" },
      ["a type clash"] = {
        "cannot make add<i32>(i32, i64)",
        "graph:add(m.x, graph:zext(m.y, 'i64'))",
      },
      ["an ill-typed result"] = { "is of type i64, where i32", "return graph:zext(m.x, 'i64')" },
      ["a result that is no node"] = { "not a string", "return 'x'" },
      ["a node that uses the root"] = { "does not dominate", "return graph:add(m.root, 1)" },
      ["a cycle"] = { "cannot replace", "return graph:after(m.root):add(m.root, 1)" },
      ["a result that comes later"] = { "cannot replace", "return m.root:users()[1]" },
      ["a replacement after a user"] = { "cannot replace", "graph:replace(m.x, graph:bnot(m.y))" },
      ["a stale node"] = {
        "stale node",
        "if kept then return kept end kept = m.a; return graph:mul(m.x, m.a) ",
      },
      ["an instruction too early"] = { "not selected yet", "graph:make('$add', m.x, m.y)" },
      ["a call of no function"] = { "call takes a function", "graph:call(m.x)" },
    } do
      it(title, function()
        refuses(case[1], arithmetic, root, case[2])
      end)
    end

    it("a value from a block that does not dominate", function()
      refuses("does not dominate", diamond, "zext(p)", "return graph:zext(m.p[1], 'i64')")
      refuses("predecessor 1", diamond, "zext(p)", "graph:phi(m.p.block, { m.p[2], m.p[1] })")
    end)

    it("a phi without values", function()
      refuses(
        "no value for predecessor 1",
        diamond,
        "zext(p)",
        "return graph:phi(m.p.block, 'i64')"
      )
    end)

    it("an access that breaks the rules of memory", function()
      local on = "lshr(l:load(p), _)"
      refuses("leaves the old bytes", memory, on, "graph:load({ from = m.l, offset = 1 })")
      refuses("memory may change", memory, on, "graph:load(m.p, { from = m.l })")
      refuses("needs `from`", memory, "load(p)", "graph:load(m.p, 'i32')")
      refuses("drop a volatile", memory, "load{volatile}(_)", "return 0")
    end)

    it("an instruction that the table does not allow", function()
      local late = { phase = "peephole" }
      refuses("does not fit", arithmetic, "$mullw(a, _)", "graph:make('$addi', m.a, 1 << 20)", late)
      refuses("number of operands", arithmetic, "$mullw(a, _)", "graph:make('$add', m.a)", late)
    end)

    it("an operation that the target lacks, in the late phase", function()
      refuses("cannot select", arithmetic, root, "graph:sadd_sat(m.x, m.y)", { phase = "late" })
    end)
  end)

  it("can catch an error and go on", function()
    local body = "assert(not pcall(graph.add, graph, m.a, graph:const('i8', 1))); return m.a"
    assert.equal(
      "sub<i32>(add{nuw}<i32>(_, _), -3)",
      result_of(with_walker(arithmetic, "mul(a, a)", body))
    )
  end)

  it("leaves its back end usable after an error", function()
    local module = with_walker(arithmetic, "mul(a, a)", "error 'once'")
    assert.is_nil(module:object())
    assert.matches("lshr", assert(assert(module.backend:parse(memory)):combine()))
  end)
end)
