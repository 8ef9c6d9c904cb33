-- A function's graph in Graphviz's language. Each block is a box. Values flow down black arrows,
-- memory order is dashed and red, and control flow is thick and blue. Constants are written where
-- they are used, since as nodes they would tie all blocks together.

local key =
  "black, grey: values    red, dashed: memory order    blue: control    yellow: made by a rule"

---Past this many nodes, arrows between blocks are a tangle, and take Graphviz minutes to route.
local most_nodes_with_far_edges = 80

---Names from IR and scripts stay text: in a quoted label only these characters mean anything.
---@param text string
---@return string
local function quote(text)
  local escapes = { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n", ["&"] = "&amp;" }
  if not utf8.len(text) then text = text:gsub("[\128-\255]", "?") end
  return '"'
    .. text:gsub('["\\&%c]', function(character)
      return escapes[character] or "?"
    end)
    .. '"'
end

---@param node ldag.Node
---@param mark? string
---@return string
local function declare(node, mark)
  local label = node:describe(1)
  if node.type ~= "void" then label = ("%%%d = %s"):format(node.id, label) end
  if #label > 80 then label = label:sub(1, 77) .. "..." end
  local fill = mark and "#ffe680" or node.effect and "#e4e4e4" or "white"
  local style = node.effect and "filled" or "rounded,filled"
  return ('    n%d [label=%s, style="%s", fillcolor="%s"]'):format(
    node.id,
    quote(mark and ("%s\n[%s]"):format(label, mark) or label),
    style,
    fill
  )
end

---@param block ldag.GraphBlock
---@param edges string[]
---@param with_far_edges boolean
local function add_node_edges(block, edges, with_far_edges)
  local last_effect, loads = nil, {}
  ---@param from ldag.Node
  ---@param to ldag.Node
  local function order(from, to)
    edges[#edges + 1] = ('  n%d -> n%d [style=dashed, color="#c03030"]'):format(from.id, to.id)
  end
  for _, node in ipairs(block:nodes()) do
    for index = 1, #node do
      local operand = node[index]
      if operand.block == block or operand.block and with_far_edges then
        -- Only the flow of control places blocks, so an edge between two of them does not rank.
        local loose = operand.block ~= block or node.op == "phi"
        local style = loose and ' [constraint=false, color="#909090"]' or ""
        edges[#edges + 1] = ("  n%d -> n%d%s"):format(operand.id, node.id, style)
      end
    end
    if node.effect then
      for _, earlier in ipairs(#loads > 0 and loads or { last_effect }) do
        order(earlier, node)
      end
      last_effect, loads = node, {}
    elseif node.reads then
      if last_effect then order(last_effect, node) end
      loads[#loads + 1] = node
    end
  end
end

---@param nodes ldag.Node[]
---@param node ldag.Node
---@return boolean
local function has_any_in_block(nodes, node)
  for index = 1, #nodes do
    local other = nodes[index]
    if other.block == node.block and other.op ~= "phi" and node.op ~= "phi" then return true end
  end
  return false
end

---Hidden edges keep a block's name at its top and its terminator at its bottom.
---@param block ldag.GraphBlock
---@param edges string[]
local function add_block_edges(block, edges)
  local terminator = block.terminator
  for _, node in ipairs(block:nodes()) do
    if not has_any_in_block(table.move(node, 1, #node, 1, {}), node) then
      edges[#edges + 1] = ("  b%d -> n%d [style=invis, weight=0]"):format(block.id, node.id)
    end
    if node ~= terminator and not node.effect and not has_any_in_block(node:users(), node) then
      edges[#edges + 1] = ("  n%d -> n%d [style=invis, weight=0]"):format(node.id, terminator.id)
    end
  end
  local successors = block:successors()
  for index, successor in ipairs(successors) do
    local label = #successors == 2 and terminator.op ~= "switch" and (index == 1 and "yes" or "no")
    edges[#edges + 1] = ('  n%d -> b%d [color="#2050c0", penwidth=2, xlabel=%s%s]'):format(
      terminator.id,
      successor.id,
      quote(label or ""),
      successor:dominates(block) and ", constraint=false" or ""
    )
  end
end

---@param graph ldag.Graph
---@param title string
---@param mark fun(node: ldag.Node): string? a note for a node that is to stand out
---@return string
return function(graph, title, mark)
  local lines = {
    "digraph {",
    "  nslimit=2; mclimit=0.5",
    ("  label=%s; labelloc=t; fontname=Helvetica; ranksep=0.3"):format(quote(title .. "\n" .. key)),
    "  node [shape=box, fontname=Helvetica, fontsize=11, height=0.3]",
    "  edge [arrowsize=0.7, fontname=Helvetica, fontsize=10]",
  }
  local edges, with_far_edges = {}, #graph:nodes() <= most_nodes_with_far_edges
  for _, block in ipairs(graph:blocks()) do
    lines[#lines + 1] = ('  subgraph cluster_%d {\n    label=""; color="#a0b0d0"'):format(block.id)
    lines[#lines + 1] = ('    b%d [shape=plaintext, fontcolor="#2050c0"]'):format(block.id)
    for _, node in ipairs(block:nodes()) do
      lines[#lines + 1] = declare(node, mark(node))
    end
    lines[#lines + 1] = "  }"
    add_node_edges(block, edges, with_far_edges)
    add_block_edges(block, edges)
  end
  return table.concat(lines, "\n") .. "\n" .. table.concat(edges, "\n") .. "\n}\n"
end
