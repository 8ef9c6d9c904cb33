local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local function verdict_of(script, name)
  return assert(assert(ldag.new { scripts = { { text = script } } }):prove(name or "tried"))[1]
end

-- A stock script whose walkers override the stock ones, with one fault.
local function with_fault(file, right, wrong)
  local text = toolchain.read("scripts/" .. file)
  local start, stop = assert(text:find(right, 1, true))
  local prefix = "local walker, rule = override, function() return function() end end "
  return prefix .. text:sub(1, start - 1) .. wrong .. text:sub(stop + 1)
end

describe("ldag prove, on a walker or a pass #slow", function()
  for _, fault in ipairs {
    { "ppc_zext.lua", "ppc-zext-remove", "carrier.inputs or #node", "carrier.inputs or #node - 1" },
    { "ppc_zext.lua", "ppc-zext-remove", "signed(c) >= 0", "signed(c) >= -1" },
    { "ppc_bool.lua", "ppc-bool-sext-logic", "sign_bits() > spare", "sign_bits() >= spare" },
    { "ppc_bool.lua", "ppc-bool-zext-logic", "(1 << bits) - 1", "(1 << bits + 1) - 1" },
  } do
    local file, name, right, wrong = table.unpack(fault)
    it(("finds `%s` in %s"):format(wrong, name), function()
      local verdict = verdict_of(with_fault(file, right, wrong), name)
      assert.equal("refuted", verdict.status)
      assert.is_true(verdict.counterexample.confirmed)
    end)
  end

  it("calls a right walker checked, with a count, and succeeds", function()
    local script =
      [[walker "tried" { on = "bxor<i8>(bxor(x, y), y)", run = function(_, m) return m.x end }]]
    local output = toolchain.output(toolchain.ldag { "prove", toolchain.file(".lua", script) })
    assert.matches(
      "^tried: checked: %d%d%d+ firings proved\n0 proved, 1 checked, 0 refuted",
      output
    )
  end)

  for need, script in pairs {
    ["a capture's value deep in a chain, with a flag"] = [[
      walker "tried" { on = "sub(chain:add!(_, _), a)", run = function(graph, m)
        local function without(node)
          if node.op ~= "add" then return nil end
          if node[1] == m.a or node[2] == m.a then return node[node[1] == m.a and 2 or 1] end
          local rest = without(node[1])
          return rest and graph:add(rest, node[2], { nsw = node.nsw })
        end
        return without(m.chain)
      end }]],
    ["two stores before a load"] = [[
      walker "tried" { on = "l:load{plain}(p)", run = function(_, m)
        local store = m.l:previous_store()
        while store and store.plain do
          if store[2] == m.p and store[1].type == m.l.type and store.bits == m.l.bits then
            return store[1]
          end
          store = store:previous_store()
        end
      end }]],
  } do
    it("finds a fault that needs " .. need .. ", as `test` does", function()
      assert.equal("refuted", verdict_of(script).status)
      local backend = assert(ldag.new { scripts = { { text = script } }, target = "x86-64" })
      assert.equal("failed", backend:test("tried", { graphs = 300 })[1].status)
    end)
  end

  it("finds a fault that needs a long chain", function()
    local script = [[walker "tried" { on = "bxor(chain:bxor(_, _), a)", run = function(graph, m)
      local function without(node, depth)
        if node.op ~= "bxor" then return nil end
        if node[1] == m.a or node[2] == m.a then return node[node[1] == m.a and 2 or 1] end
        local rest = without(node[1], depth + 1)
        return rest and graph:make(depth > 1 and "bor" or "bxor", rest, node[2])
      end
      return without(m.chain, 1)
    end }]]
    assert.equal("refuted", verdict_of(script).status)
  end)

  it("finds a fault that needs a number which only the function has", function()
    local script = [[walker "tried" { on = "add(x, #c)", run = function(_, m)
      if m.c:unsigned() == 12345 then return m.x end
    end }]]
    assert.equal("refuted", verdict_of(script).status)
  end)

  it("runs a walker that changes blocks", function()
    local script = [[walker "tried" { on = "root:umin<i8>(x, y)", run = function(graph, m)
      local before = m.root.block
      local after = graph:split(m.root)
      local middle = graph:split(before, after)
      graph:remove(before.terminator)
      graph:enter(before)
      graph:br(graph:freeze(graph:%s(m.x, m.y)), middle, after)
      local values = {}
      for index, block in ipairs(after:predecessors()) do values[index] = block == middle and m.x or m.y end
      return graph:phi(after, "i8", values)
    end }]]
    script = script:gsub("%(x, y%)", "%0 when not is_vector(x)")
    assert.matches("checked: .* graphs run before and after", verdict_of(script:format "ult").text)
    assert.matches("^tried: refuted: in the .* graph", verdict_of(script:format "slt").text)
  end)

  it("runs a walker on a cycle of phis", function()
    local script = [[walker "tried" { on = "n:band(c:phi(0, add(c, #k)), 1) when k %% 2 == %s",
      run = function() return 0 end }]]
    assert.equal("checked", verdict_of(script:format "0").status)
    assert.equal("refuted", verdict_of(script:format "1").status)
  end)

  it("runs a pass", function()
    local script = [[pass "tried" { after = "promote", on = "udiv<i8>(x, 4)",
      run = function(graph, m) return graph:%s(m.x, 2) end }]]
    assert.equal("checked", verdict_of(script:format "lshr").status)
    assert.equal("refuted", verdict_of(script:format "ashr").status)
  end)
end)
