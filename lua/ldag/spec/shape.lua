-- A function's graph as text that is the same for two graphs exactly when they have the same effects
-- and result, made of the same nodes: opcodes, types, flags, sharing and the order of memory included.

local opcodes = require "ldag.opcodes"

---@param graph ldag.Graph
---@param with_alignments boolean
---@return string
return function(graph, with_alignments)
  local names, count, effects_before, lines = {}, 0, {}, {}

  ---@param node ldag.Node
  ---@return string
  local function show(node)
    if node.op == "parameter" then return "parameter " .. node.index end
    if not node.block then return ("%s<%s>"):format(node:describe(), node.type) end
    if names[node] then return names[node] end
    count = count + 1
    names[node] = "n" .. count
    local facts, operands = { node.type, node.bits }, {}
    for _, flag in ipairs(opcodes.flags) do
      if node[flag] then table.insert(facts, flag) end
    end
    if node.reads then table.insert(facts, ("after %d effects"):format(effects_before[node])) end
    if with_alignments and node.align then table.insert(facts, "align " .. node.align) end
    for index = 1, #node do
      operands[index] = show(node[index])
    end
    local head = ("%s:%s{%s}"):format(names[node], node.op, table.concat(facts, ", "))
    return ("%s(%s)"):format(head, table.concat(operands, ", "))
  end

  for _, node in ipairs(graph:nodes()) do
    effects_before[node] = #lines
    if node.effect then lines[#lines + 1] = show(node) end
  end
  return table.concat(lines, "\n")
end
