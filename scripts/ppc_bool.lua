-- On PowerPC an i1 lives in a condition-register bit, and a move between such a bit and a general
-- register costs several instructions. These walkers retype a whole cluster of logic so that the
-- moves at its edges disappear.
--
-- A cluster is what lies between a root's operands and its leaves. It must be closed: if any value in
-- it were also needed outside, the old logic would stay beside the new.
target "ppc64le"
phase("early", "late")

---@class ppc.Cluster
---@field inner ldag.Node[] users before their operands
---@field leaves ldag.Node[] without the constants
---@field compared ldag.Node[] what the condition of an inner `select` compares
---@field shares_leaves boolean whether some leaf is needed outside too

---The operands that a walk follows: a `select` only carries its arms.
---@type table<string, integer[]>
local followed = { band = { 1, 2 }, bor = { 1, 2 }, bxor = { 1, 2 }, select = { 2, 3 } }
local is_extension = { zext = true, sext = true, aext = true }
local is_compare = {}
for name in ("eq ne ult ule ugt uge slt sle sgt sge"):gmatch "%S+" do
  is_compare[name] = true
end

---Passes an inner node only once it has met all its users. So the walk never enters what is needed
---outside, and the walks from all roots together take linear time.
---@param root ldag.Node
---@param classify fun(node: ldag.Node): integer[]|boolean the operands to follow; else, if it is a leaf
---@param may_compare? boolean whether a compare that steers an inner `select` counts as inside
---@return ppc.Cluster|nil
local function find_cluster(root, classify, may_compare)
  local inner, leaves, compared, kinds, reads, waiting = {}, {}, {}, {}, {}, 0
  ---@param node ldag.Node
  ---@param is_member boolean
  ---@return boolean belongs
  local function read(node, is_member)
    if node.op == "const" then return true end
    reads[node] = (reads[node] or 0) + 1
    if is_member and not kinds[node] then
      kinds[node] = classify(node)
      if not kinds[node] then return false end
      if kinds[node] == true then table.insert(leaves, node) end
      if kinds[node] ~= true then waiting = waiting + 1 end
    end
    if type(kinds[node]) == "table" and reads[node] == node:uses() then
      inner[#inner + 1], waiting = node, waiting - 1
    end
    return true
  end

  for index = 1, #root do
    if not read(root[index], true) then return nil end
  end
  -- The list grows meanwhile.
  for _, node in ipairs(inner) do
    for _, index in ipairs(kinds[node]) do
      if not read(node[index], true) then return nil end
    end
    local condition = node.op == "select" and node[1]
    if condition then read(condition, false) end
    if condition and may_compare and is_compare[condition.op] and condition:uses() == 1 then
      for index = 1, 2 do
        read(condition[index], false)
        table.insert(compared, condition[index])
      end
    end
  end
  if waiting > 0 then return nil end
  local shares_leaves = false
  for _, leaf in ipairs(leaves) do
    shares_leaves = shares_leaves or reads[leaf] < leaf:uses()
  end
  return { inner = inner, leaves = leaves, compared = compared, shares_leaves = shares_leaves }
end

---Rebuilds each inner node where the old one is, so that nothing moves into a loop.
---@param graph ldag.Graph
---@param cluster ppc.Cluster
---@param value fun(node: ldag.Node): ldag.Node the new form of a constant, or of what is in `rebuilt`
---@param rebuilt table<ldag.Node, ldag.Node> holds the leaves, and gains the inner nodes
local function rebuild(graph, cluster, value, rebuilt)
  for index = #cluster.inner, 1, -1 do
    local node = cluster.inner[index]
    graph:at(node)
    if node.op == "select" then
      -- A condition from inside the cluster is bit 0 of its new form; the other bits may be garbage.
      local condition = rebuilt[node[1]] or node[1]
      if condition.type ~= "i1" then condition = graph:trunc(condition, "i1") end
      rebuilt[node] = graph:select(condition, value(node[2]), value(node[3]))
    elseif followed[node.op] then
      rebuilt[node] = graph:make(node.op, value(node[1]), value(node[2]))
    else
      rebuilt[node] = value(node[1])
    end
  end
  graph:at()
end

---@param node ldag.Node
---@return integer[]|boolean
local function classify_wide(node)
  local op = node.op
  if is_extension[op] then return node[1].type == "i1" or { 1 } end
  if node:width() == 1 or node:width() > 64 then return false end
  return followed[op] or op == "trunc" and { 1 }
end

---Bit 0 of each of the root's operands, computed in i1 logic.
---@param graph ldag.Graph
---@param root ldag.Node
---@return ldag.Node|nil
---@return ldag.Node|nil
local function narrow_operands(graph, root)
  local cluster = find_cluster(root, classify_wide)
  if not cluster or cluster.shares_leaves then return nil end
  local rebuilt = {}
  for _, leaf in ipairs(cluster.leaves) do
    rebuilt[leaf] = leaf[1]
  end
  rebuild(graph, cluster, function(node)
    return rebuilt[node] or graph:const("i1", node:unsigned() & 1)
  end, rebuilt)
  return rebuilt[root[1]], root[2] and rebuilt[root[2]]
end

define.pattern "ppc_logic()" [[ (band | bor | bxor)(_, _) | select(_, _, _) ]]
define.pattern "ppc_boolean()" [[ ppc_logic() | (zext | sext | aext | trunc)(_) ]]
define "ppc_is_word(x)" [[ not is_vector(x) and is_integer(x) and (width(x) == 32 or width(x) == 64) ]]

-- trunc (a op b) to i1  =  bit0(a) op bit0(b)
walker "ppc-bool-trunc-logic" {
  on = [[ root:trunc<i1>(top:ppc_logic()) when ppc_is_word(top) ]],
  run = function(graph, m)
    return (narrow_operands(graph, m.root))
  end,
}

-- a cc b  =  bit0(a) cc bit0(b), where the other bits cannot change the answer
-- Each compare of two bits is one operation. As a signed number, true is less than false.
local on_bits = {
  -- The operation, and whether it takes the complement of each operand.
  eq = { "bxor", true, false },
  ne = { "bxor", false, false },
  ult = { "band", true, false },
  ule = { "bor", true, false },
  ugt = { "band", false, true },
  uge = { "bor", false, true },
  slt = { "band", false, true },
  sle = { "bor", false, true },
  sgt = { "band", true, false },
  sge = { "bor", true, false },
}
define "ppc_agree_above_bit(a, b)" [[
  known_zero(a) | known_one(a) | 1 == ones(a)
    and known_zero(a) | 1 == known_zero(b) | 1 and known_one(a) | 1 == known_one(b) | 1
]]
for _ in
  each [[
  NAME      COMPARE                GUARD
  equal     eq | ne                ppc_agree_above_bit(a, b)
  signed    slt | sle | sgt | sge  sign_bits(a) == width(a) and sign_bits(b) == width(b)
  unsigned  ult | ule | ugt | uge  largest(a) <= 1 and largest(b) <= 1
]]
do
  walker "ppc-bool-compare-[NAME]" {
    on = "root:COMPARE(a:ppc_boolean(), b:ppc_boolean()) when ppc_is_word(a) when GUARD",
    run = function(graph, m)
      local left, right = narrow_operands(graph, m.root)
      if not left then return nil end
      local op, invert_left, invert_right = table.unpack(on_bits[m.root.op])
      if invert_left then left = graph:bxor(left, true) end
      if invert_right then right = graph:bxor(right, true) end
      return graph:make(op, left, right)
    end,
  }
end

---@param node ldag.Node
---@return integer[]|boolean
local function classify_narrow(node)
  return followed[node.op] or node.op == "trunc" and node[1]:width() <= 64
end

---Whether the source of a `trunc` is already extended from the narrow width, as the root wants it.
---@param extension string
---@param leaf ldag.Node
---@return boolean
local function is_ready(extension, leaf)
  local source = leaf[1]
  local spare = source:width() - leaf:width()
  if extension == "sext" then return leaf.nsw or source:sign_bits() > spare end
  return extension == "aext" or leaf.nuw or source:known_zero() >> leaf:width() == (1 << spare) - 1
end

-- ext (trunc x op trunc y)  =  x op y, extended in place unless x and y already are
---@param graph ldag.Graph
---@param m table<string, ldag.Node>
---@return ldag.Node|nil
local function widen(graph, m)
  local root = m.root
  local cluster = find_cluster(root, classify_narrow, true)
  if not cluster then return nil end
  local extension, wide, rebuilt, ready = root.op, root.type, {}, true
  for _, leaf in ipairs(cluster.leaves) do
    ready = ready and is_ready(extension, leaf)
  end
  -- A `trunc` to a word costs nothing, so it may stay for others if the extension goes.
  if cluster.shares_leaves and not (ready and m.top.type == "i32") then return nil end
  for _, leaf in ipairs(cluster.leaves) do
    graph:at(leaf)
    rebuilt[leaf] = graph:resize(ready and extension or "aext", leaf[1], wide)
  end
  rebuild(graph, cluster, function(node)
    return rebuilt[node]
      or graph:const(wide, extension == "zext" and node:unsigned() or node:signed())
  end, rebuilt)
  -- A compare must not see the new bits, which may be garbage.
  for _, node in ipairs(cluster.compared) do
    if rebuilt[node] and node.op ~= "trunc" then
      graph:replace(node, graph:at(node):trunc(rebuilt[node], node.type))
      rebuilt[node] = nil
    end
  end
  graph:at()
  local result, bits = rebuilt[m.top], m.top:width()
  if ready then return result end
  if extension == "zext" then return graph:band(result, (1 << bits) - 1) end
  local spare = root:width() - bits
  return graph:ashr(graph:shl(result, spare), spare)
end

-- Two levels tell most clusters from other logic, without a walk.
define.pattern "ppc_narrow()" [[ trunc(_) | ppc_logic() | const ]]
define.pattern "ppc_narrow_logic()" [[
  (band | bor | bxor)(ppc_narrow(), ppc_narrow()) | select(_, ppc_narrow(), ppc_narrow())
]]
define.pattern "ppc_widenable()" [[ trunc(_) | ppc_narrow_logic() | const ]]
for _ in each "EXTEND in zext sext aext" do
  walker "ppc-bool-[EXTEND]-logic" {
    on = [[
      root:EXTEND(top:((band | bor | bxor)!(ppc_widenable(), ppc_widenable())
                       | select!(_, ppc_widenable(), ppc_widenable())))
      when ppc_is_word(root) and (width(top) == 1 or width(top) == 32)
    ]],
    run = widen,
  }
end

-- For 32-bit a and b, a < b is the sign of zext a - zext b at 64 bits, and needs no condition bit.
phase "late"
for _ in
  each [[
  SUFFIX     COMPARE                          RESULT
  -          ult(a<i32>, b) | ugt(b<i32>, a)  below
  -inverted  uge(a<i32>, b) | ule(b<i32>, a)  bxor(below, 1)
]]
do
  rule "ppc-bool-compare-by-subtract[SUFFIX]" [[
    zext(c:COMPARE)
    when uses(c) == 1 and lanes(c) == 1 and not is_constant(a) and not is_constant(b)
    local below = lshr(sub(zext<i64>(a), zext<i64>(b)), 63)
    => resize(zext, RESULT)
  ]]
end
