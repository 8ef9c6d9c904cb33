-- A word that is put together from adjacent loads is one load, with a `bswap` if their order is the
-- other one. Portable hashes and parsers read their input like that.
phase "early"

-- No word has more pieces, and each operation of a larger tree would walk it again.
local LARGEST_TREE = 40

---@class ldag.scripts.Piece
---@field load ldag.Node
---@field shift integer where its lowest bit lies in the word

---@param node ldag.Node
---@return boolean
local function passes_bits_on(node)
  local op = node.op
  return op == "bor" or op == "zext" or op == "shl" and node[2]:unsigned() ~= nil
end

---The outermost `or` that alone uses this one, through shifts and extensions.
---@param node ldag.Node
---@return ldag.Node
local function top_of(node)
  local top = node
  for _ = 1, LARGEST_TREE do
    local user = node:uses() == 1 and node:users()[1]
    if not user or user.block ~= node.block or not passes_bits_on(user) then break end
    node, top = user, user.op == "bor" and user or top
  end
  return top
end

---Parts a tree into loads that lose no bit on their way to the top, and the terms of its outer `or`s
---that have anything else in them.
---@param top ldag.Node
---@return ldag.scripts.Piece[] pieces
---@return ldag.Node[] others
local function part(top)
  local pieces, others, budget = {}, {}, LARGEST_TREE
  local function gather(node, shift, room)
    local op = node.op
    budget, room = budget - 1, math.min(room, node:width())
    if budget < 0 or node:uses() > 1 then return false end
    if op == "load" or op == "zload" then
      pieces[#pieces + 1] = { load = node, shift = shift }
      return node.plain and node.bits % 8 == 0 and node.bits <= room
    elseif not passes_bits_on(node) then
      return false
    end
    local amount = op == "shl" and node[2]:unsigned() or 0
    return amount >= 0
      and gather(node[1], shift + amount, room - amount)
      and (op ~= "bor" or gather(node[2], shift, room))
  end
  local function visit(node)
    local count = #pieces
    if node == top or node.op == "bor" and node:uses() == 1 and budget > 0 then
      budget = budget - 1
      visit(node[1])
      visit(node[2])
    elseif not gather(node, 0, node:width()) then
      others[#others + 1] = node
      table.move({}, 1, #pieces - count, count + 1, pieces)
    end
  end
  visit(top)
  table.sort(pieces, function(first, second)
    if first.shift ~= second.shift then return first.shift < second.shift end
    return first.load.id < second.load.id
  end)
  return pieces, others
end

---The longest run of pieces from `first` on that fills 16, 32 or 64 bits, in the word and in memory.
---@param graph ldag.Graph
---@param pieces ldag.scripts.Piece[]
---@param first integer
---@param rises boolean whether higher bits lie at higher addresses
---@return ldag.Node[]? loads by address
---@return integer? bits
local function run_from(graph, pieces, first, rises)
  local is_swapped = rises == graph.big_endian
  local bits, last, filled = pieces[first].load.bits, nil, nil
  for index = first + 1, #pieces do
    local lower, upper = pieces[index - 1].load, pieces[index].load
    local step = rises and lower.bits // 8 or -upper.bits // 8
    if
      pieces[index].shift ~= pieces[first].shift + bits or graph:distance(lower, upper) ~= step
    then
      break
    end
    if is_swapped and lower.bits + upper.bits > 16 then break end
    bits = bits + upper.bits
    if bits == 16 or bits == 32 or bits == 64 then
      last, filled = index, bits
    end
  end
  if not last then return nil end
  local loads = {}
  for index = first, last do
    table.insert(loads, rises and #loads + 1 or 1, pieces[index].load)
  end
  return loads, filled
end

---@param graph ldag.Graph
---@param pieces ldag.scripts.Piece[]
---@param first integer
---@return ldag.Node? value of the run that starts there
---@return integer? count of its pieces
local function load_run(graph, pieces, first)
  for _, rises in ipairs { true, false } do
    local loads, bits = run_from(graph, pieces, first, rises)
    local is_swapped = rises == graph.big_endian
    local is_aligned = loads and not is_swapped and loads[1].align >= bits // 8
    if is_aligned or loads and graph:legal("bswap", "i32") then
      -- The engine refuses if memory may change between the loads.
      local is_made, word = pcall(graph.load, graph, "i" .. bits, { from = loads })
      if is_made then return is_swapped and graph:bswap(word) or word, #loads end
    end
  end
end

define.pattern "loaded_piece()" [[ zload!(_) | zext!(load!(_)) ]]
walker "merge-loaded-pieces" {
  on = [[
    root:bor(shl!(loaded_piece(), #c), loaded_piece() | shl!(loaded_piece(), _) | bor!(_, _))
    when c % 8 == 0 and lanes(root) == 1 and width(root) <= 64
  ]],
  run = function(graph, m)
    local top = top_of(m.root)
    local pieces, terms = part(top)
    local index, has_merged = 1, false
    graph:at(top)
    while pieces[index] do
      local value, count = load_run(graph, pieces, index)
      has_merged = has_merged or value ~= nil
      local term = graph:resize("zext", value or pieces[index].load, top.type)
      terms[#terms + 1] = graph:shl(term, pieces[index].shift)
      index = index + (count or 1)
    end
    if not has_merged then return false end
    local word = terms[1]
    for next = 2, #terms do
      word = graph:bor(word, terms[next])
    end
    graph:replace(top, word)
  end,
}
