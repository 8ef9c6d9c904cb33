-- Shifts that move into a tree of operands, or into the inputs of a phi.
phase "early"

local is_logic = { band = true, bor = true, bxor = true }

-- Each shift above a tree walks it, so the walk is bounded.
local LARGEST_TREE = 64

---Rebuilds a node with the shift absorbed.
---@alias shift.Plan fun(): ldag.Node

---@param graph ldag.Graph
---@param outer string
---@param amount integer
---@param node ldag.Node a shift by a constant, with one use
---@return shift.Plan|nil
local function plan_shift(graph, outer, amount, node)
  local x, inner, width = node[1], node[2]:unsigned(), node:width()
  local all = (1 << width) - 1
  local op, operand = node.op, inner - amount
  if op == outer then
    operand = inner + amount
    if operand >= width then
      op, operand = "band", 0
    end
  elseif inner == amount then
    op, operand = "band", outer == "lshr" and all >> amount or all << amount & all
  else
    -- A shorter shift lets `amount` more bits of x survive, so they must be 0.
    local survivors = (1 << amount) - 1 << (op == "shl" and width - inner or operand)
    if operand < 0 or inner >= width or x:known_zero() & survivors ~= survivors then return nil end
  end
  return function()
    graph:at(node)
    return graph:make(op, x, operand)
  end
end

-- (a op b) sh C  =  (a sh C) op (b sh C), where every leaf takes the shift for nothing
-- The whole tree is planned first, so that a failure half way changes nothing. Each node but a
-- constant has one use, which is also what keeps the walk from circling a loop.
define.pattern "absorbing()" [[
  const | (shl | lshr | mul)!(_, const) | (band | bor | bxor)!(_, _) | select!(_, _, _)
]]
walker "absorb-shift" {
  on = [[
    root:(shl | lshr)(
      top:((band | bor | bxor)!(absorbing(), absorbing())
           | select!(_, absorbing(), absorbing())
           | phi!(absorbing(), absorbing())),
      #amount)
    when width(root) <= 64 and amount < width(root)
  ]],
  run = function(graph, m)
    local outer, amount, budget = m.root.op, m.amount:unsigned(), LARGEST_TREE

    ---@param node ldag.Node
    ---@return shift.Plan|nil
    local function plan(node)
      local op = node.op
      if op == "const" then
        return function()
          return graph:make(outer, node, amount)
        end
      end
      budget = budget - 1
      if budget < 0 or node:uses() ~= 1 or node == m.root then return nil end
      if op == "shl" or op == "lshr" then
        return node[2].op == "const" and plan_shift(graph, outer, amount, node) or nil
      elseif op == "mul" and outer == "lshr" and node[2].op == "const" then
        return node[2]:signed() == -(1 << amount)
            and function()
              graph:at(node)
              return graph:band(graph:sub(0, node[1]), (1 << node:width() - amount) - 1)
            end
          or nil
      elseif not (is_logic[op] or op == "select" or op == "phi") then
        return nil
      end
      local plans = {}
      for index = op == "select" and 2 or 1, #node do
        local part = plan(node[index])
        if not part then return nil end
        plans[#plans + 1] = part
      end
      return function()
        local parts = {}
        for index, part in ipairs(plans) do
          parts[index] = part()
        end
        if op == "phi" then return graph:phi(node.block, node.type, parts) end
        graph:at(node)
        if op == "select" then return graph:select(node[1], parts[1], parts[2]) end
        return graph:make(op, parts[1], parts[2], { disjoint = op == "bor" and node.disjoint })
      end
    end

    local whole = plan(m.top)
    return whole and whole()
  end,
}

---(phi a...) sh (phi b...)  =  phi (a sh b)..., where all but one of the shifts fold. That one goes at
---the end of its predecessor, which must lead nowhere else and must not close a loop.
---@param graph ldag.Graph
---@param m table<string, ldag.Node>
---@return ldag.Node|nil
local function shift_inputs(graph, m)
  local root, block = m.root, m.inputs.block
  local predecessors, amounts, unfolded = block:predecessors(), {}, 0
  for index, predecessor in ipairs(predecessors) do
    amounts[index] = root[2].op == "phi" and root[2][index] or root[2]
    if m.inputs[index].op ~= "const" or amounts[index].op ~= "const" then
      unfolded = unfolded + 1
      if unfolded > 1 or #predecessor:successors() > 1 or block:dominates(predecessor) then
        return nil
      end
    end
  end
  local values = {}
  for index, predecessor in ipairs(predecessors) do
    graph:at(predecessor)
    values[index] = graph:make(root.op, m.inputs[index], amounts[index])
  end
  return graph:phi(block, root.type, values)
end

define.pattern "mostly_constant_phi()" [[
  phi!(const, _) | phi!(_, const) | phi!(const, const, _) | phi!(const, _, const) | phi!(_, const, const)
]]
walker "shift-into-phi" {
  on = "root:(shl | lshr | ashr)(inputs:mostly_constant_phi(), #c) when same_block(root, inputs)",
  run = shift_inputs,
}
walker "shift-of-two-phis" {
  on = [[
    root:(shl | lshr | ashr)(inputs:phi!(_, _), amounts:phi!(_, _))
    when same_block(root, inputs) and same_block(root, amounts)
  ]],
  run = shift_inputs,
}
