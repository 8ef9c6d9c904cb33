-- On ppc64 an i32 is the low half of a register, so `zext` is selected as `rldicl x, 0, 32`. Many
-- instructions leave the high half zero anyway. Such a value is *clean*, and needs no extension.
--
-- One register class holds both widths, so nothing has to be retyped, and a clean value may have any
-- other users. Mask bits are numbered from the top of the word, as in the Power ISA.
target "ppc64le"
phase "peephole"

---A condition on an instruction's immediates, for a rule and for a walker.
---@class ppc.Condition
---@field operands string
---@field guard string
---@field holds fun(node: ldag.Node): boolean

---@type table<string, ppc.Condition>
local conditions = {
  none = {
    operands = "...",
    guard = "true",
    holds = function()
      return true
    end,
  },
  -- A mask that wraps around covers the high half, which then holds a copy of the rotated word.
  unwrapped = {
    operands = "_, _, #mb, #me",
    guard = "mb <= me",
    holds = function(node)
      return node[#node - 1]:signed() <= node[#node]:signed()
    end,
  },
  within_word = {
    operands = "_, _, #mb",
    guard = "mb >= 32",
    holds = function(node)
      return node[3]:signed() >= 32
    end,
  },
  -- The immediate is sign-extended.
  nonnegative = {
    operands = "#c",
    guard = "signed(c) >= 0",
    holds = function(node)
      return node[1]:signed() >= 0
    end,
  },
}

---The instructions that are clean by themselves.
---@type table<string, ppc.Condition>
local sources = {}

-- rldicl x, 0, 32  =  x
for _, row in ipairs {
  { "rlwinm", "$rlwinm", "unwrapped" },
  { "rlwnm", "$rlwnm", "unwrapped" },
  { "rldicl", "$rldicl", "within_word" },
  { "slw", "$slw" },
  { "srw", "$srw" },
  { "li", "$li | $li32", "nonnegative" },
  { "lis", "$lis", "nonnegative" },
  { "andi", "$andi." },
  { "andis", "$andis." },
  { "lhbrx", "$lhbrx" },
  { "lwbrx", "$lwbrx" },
  { "lbz", "$lbz | $lbzx | $lbz_symbol" },
  { "lhz", "$lhz | $lhzx | $lhz_symbol" },
  { "lwz", "$lwz | $lwzx | $lwz_symbol" },
  { "cntlzw", "$cntlzw | $cntlzd" },
  -- Only POWER9 and later have these.
  { "cnttzw", "$cnttzw | $cnttzd" },
  { "boolean", "$from_condition | $is_nonzero" },
  { "mffprwz", "$mffprwz" },
} do
  local condition = conditions[row[3] or "none"]
  for instruction in row[2]:gmatch "$%S+" do
    sources[instruction] = condition
  end
  local text = "$rldicl(x:(%s)(%s), 0, 32) when %s => x"
  rule("ppc-zext-" .. row[1])(text:format(row[2], condition.operands, condition.guard))
end

---An instruction that passes cleanness on.
---@class ppc.Carrier
---@field inputs? integer how many of its first operands must be clean; by default, all
---@field either? boolean one of them is enough
---@field condition? ppc.Condition

---@type table<string, ppc.Carrier>
local carriers = {
  -- The high half is that of the register inserted into.
  ["$rlwimi"] = { inputs = 1, condition = conditions.unwrapped },
  ["$or"] = {},
  ["$xor"] = {},
  ["$and"] = { either = true },
  ["$andc"] = { inputs = 1 },
  ["$isel"] = { inputs = 2 },
  ["$isel_zero"] = { inputs = 1 },
  ["$isel_unless"] = { inputs = 1 },
  -- Unlike `lis`, these zero-extend their immediate.
  ["$ori"] = { inputs = 1 },
  ["$oris"] = { inputs = 1 },
  ["$xori"] = { inputs = 1 },
  ["$xoris"] = { inputs = 1 },
  phi = {},
}

-- What only this extension needs is searched to any depth. What others need too may be searched
-- again for each of them, so only this many such nodes are.
local SHARED_LIMIT = 32

---Finds the carriers below `top`, each once, and the other values that are no clean source.
---@param top ldag.Node
---@return table<ldag.Node, ldag.Node[]> readers of each, among those carriers
---@return table<ldag.Node, integer> tolerance of each carrier: how many dirty inputs it can bear
local function gather(top)
  local readers, tolerance = { [top] = {} }, {}
  local owned, shared, allowance = { top }, {}, SHARED_LIMIT
  while #owned > 0 or #shared > 0 and allowance > 0 do
    local is_shared = #owned == 0
    local node = table.remove(is_shared and shared or owned)
    local carrier = not tolerance[node] and carriers[node.op]
    if carrier and (not carrier.condition or carrier.condition.holds(node)) then
      tolerance[node] = carrier.either and 1 or 0
      if is_shared then allowance = allowance - 1 end
      for index = 1, carrier.inputs or #node do
        local input = node[index]
        local source = sources[input.op]
        if not (source and source.holds(input)) then
          local list = readers[input] or {}
          readers[input], list[#list + 1] = list, node
          table.insert(not is_shared and #list == input:uses() and owned or shared, input)
        end
      end
    end
  end
  return readers, tolerance
end

---Every carrier counts as clean until its inputs show otherwise, which also settles loops of phis.
---@param top ldag.Node
---@return boolean
local function is_clean(top)
  local readers, tolerance = gather(top)
  local dirty = {}
  for node in pairs(readers) do
    if not tolerance[node] then dirty[#dirty + 1] = node end
  end
  while #dirty > 0 do
    local node = table.remove(dirty)
    if node == top then return false end
    for _, reader in ipairs(readers[node]) do
      tolerance[reader] = tolerance[reader] - 1
      if tolerance[reader] == -1 then dirty[#dirty + 1] = reader end
    end
  end
  return true
end

---A pattern for any of these instructions.
---@param instructions table<string, any>
---@param condition? ppc.Condition only those that have it, and only where it holds
---@return string
local function any_of(instructions, condition)
  local names = {}
  for name, value in pairs(instructions) do
    if not condition or value == condition then names[#names + 1] = name end
  end
  table.sort(names)
  condition = condition or conditions.none
  return ("(%s)(%s) when %s"):format(
    table.concat(names, " | "),
    condition.operands,
    condition.guard
  )
end

local kinds = {}
for _, name in ipairs { "none", "unwrapped", "within_word", "nonnegative" } do
  table.insert(kinds, ("ppc_clean_%s()"):format(name))
  define.pattern(kinds[#kinds])(any_of(sources, conditions[name]))
end
define.pattern "ppc_clean()"(table.concat(kinds, " | "))
define.pattern "ppc_carrier()"(any_of(carriers))
define.pattern "ppc_promising()" [[ ppc_clean() | ppc_carrier() ]]

-- A carrier of sources is by far the commonest case, and needs no walker.
local shapes = {}
for index, row in ipairs {
  { "rlwimi", "$rlwimi(INPUT, _, _, #mb, #me)", "when mb <= me" },
  { "or", "$or(INPUT, INPUT)" },
  { "xor", "$xor(INPUT, INPUT) | ($xori | $xoris)(INPUT, _)" },
  { "and", "$and(INPUT, _) | $andc(INPUT, _)" },
  { "select", "$isel(INPUT, INPUT, _) | ($isel_zero | $isel_unless)(INPUT, _)" },
  { "ori", "$ori(INPUT, _)" },
  { "oris", "$oris(INPUT, _)" },
  { "phi", "phi(INPUT, INPUT) | phi(INPUT, INPUT, INPUT) | phi(INPUT, INPUT, INPUT, INPUT)" },
} do
  local shape = row[2]:gsub("INPUT", "ppc_clean()")
  rule("ppc-zext-" .. row[1])(("$rldicl(x:(%s), 0, 32) %s => x"):format(shape, row[3] or ""))
  shapes[index] = row[1] == "phi" and "phi(INPUT, INPUT, ...)" or row[2]
end

-- A look at the nearest inputs saves waking it where it could only fail.
walker "ppc-zext-remove" {
  on = ("$rldicl(top:(%s), 0, 32)"):format(
    (table.concat(shapes, " | "):gsub("INPUT", "ppc_promising()"))
  ),
  run = function(_, m)
    return is_clean(m.top) and m.top or nil
  end,
}
