-- On ppc64 an i32 is the low half of a register, so `zext` is selected as `rldicl x, 0, 32`. Many
-- instructions leave the high half zero anyway. Such a value is *clean*, and needs no extension.
--
-- One register class holds both widths, so nothing has to be retyped, and a clean value may have any
-- other users. Mask bits are numbered from the top of the word, as in the Power ISA.
target "ppc64le"
phase "peephole"

-- A mask that wraps around covers the high half, which then holds a copy of the rotated word.
define "ppc_is_unwrapped(mb, me)" [[ mb <= me ]]

-- Conditions on an instruction's immediates.
local conditions = {
  none = { OPERANDS = "...", GUARD = "" },
  unwrapped = { OPERANDS = "_, _, #mb, #me", GUARD = "when ppc_is_unwrapped(mb, me)" },
  within_word = { OPERANDS = "_, _, #mb", GUARD = "when mb >= 32" },
  -- The immediate is sign-extended.
  nonnegative = { OPERANDS = "#c", GUARD = "when signed(c) >= 0" },
}

---The instructions that are clean by themselves, by their condition.
---@type table<string, string[]>
local sources = { none = {}, unwrapped = {}, within_word = {}, nonnegative = {} }

-- rldicl x, 0, 32  =  x
for row in
  each [[
  NAME     SOURCE                         CONDITION
  rlwinm   $rlwinm                        unwrapped
  rlwnm    $rlwnm                         unwrapped
  rldicl   $rldicl                        within_word
  slw      $slw                           none
  srw      $srw                           none
  li       $li | $li32                    nonnegative
  lis      $lis                           nonnegative
  andi     $andi.                         none
  andis    $andis.                        none
  lhbrx    $lhbrx                         none
  lwbrx    $lwbrx                         none
  lbz      $lbz | $lbzx | $lbz_symbol     none
  lhz      $lhz | $lhzx | $lhz_symbol     none
  lwz      $lwz | $lwzx | $lwz_symbol     none
  cntlzw   $cntlzw | $cntlzd              none
  cnttzw   $cnttzw | $cnttzd              none  -- Only POWER9 and later have these.
  boolean  $from_condition | $is_nonzero  none
  mffprwz  $mffprwz                       none
]]
do
  table.insert(sources[row.CONDITION], row.SOURCE)
  for _ in each(conditions[row.CONDITION]) do
    rule "ppc-zext-[NAME]" [[ $rldicl(x:SOURCE(OPERANDS), 0, 32) GUARD => x ]]
  end
end

for name, condition in pairs(conditions) do
  for _ in each(condition, { NAME = name, SOURCES = table.concat(sources[name], " | ") }) do
    define.pattern "ppc_clean_[NAME]()" [[ SOURCES(OPERANDS) GUARD ]]
  end
end
define.pattern "ppc_clean()" [[
  ppc_clean_none() | ppc_clean_unwrapped() | ppc_clean_within_word() | ppc_clean_nonnegative()
]]

-- The high half is that of the register inserted into.
define.pattern "ppc_insertion(x)" [[ $rlwimi(x, _, _, #mb, #me) when ppc_is_unwrapped(mb, me) ]]

---An instruction that passes cleanness on.
---@class ppc.Carrier
---@field inputs? integer how many of its first operands must be clean; by default, all
---@field either? boolean one of them is enough
---@field only? fun(node: ldag.Node): any where this holds

---@type table<string, ppc.Carrier>
local carriers = {
  ["$rlwimi"] = { inputs = 1, only = define.ppc_insertion },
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
    if carrier and (not carrier.only or carrier.only(node)) then
      tolerance[node] = carrier.either and 1 or 0
      if is_shared then allowance = allowance - 1 end
      for index = 1, carrier.inputs or #node do
        local input = node[index]
        if carriers[input.op] or not define.ppc_clean(input) then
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

local names = {}
for name in pairs(carriers) do
  names[#names + 1] = name
end
for _ in each { CARRIERS = table.concat(names, " | ") } do
  define.pattern "ppc_carrier()" [[ CARRIERS(...) ]]
end
define.pattern "ppc_promising()" [[ ppc_clean() | ppc_carrier() ]]

-- A carrier of sources is by far the commonest case, and needs no walker.
local shapes = {}
local carrying = [[
  NAME    SHAPE
  rlwimi  ppc_insertion(IN)
  or      $or(IN, IN)
  xor     $xor(IN, IN) | ($xori | $xoris)(IN, _)
  and     $and(IN, _) | $andc(IN, _)
  select  $isel(IN, IN, _) | ($isel_zero | $isel_unless)(IN, _)
  ori     $ori(IN, _)
  oris    $oris(IN, _)
  phi     phi(IN, IN) | phi(IN, IN, IN) | phi(IN, IN, IN, IN)
]]
for row in each({ IN = "ppc_clean()" }, carrying) do
  rule "ppc-zext-[NAME]" [[ $rldicl(x:SHAPE, 0, 32) => x ]]
  shapes[#shapes + 1] = row.NAME == "phi" and "phi(IN, IN, ...)" or row.SHAPE
end

-- A look at the nearest inputs saves waking the walker where it could only fail.
for _ in each { SHAPE = table.concat(shapes, " | "), IN = "ppc_promising()" } do
  define.pattern "ppc_promising_carrier()" [[ SHAPE ]]
end
walker "ppc-zext-remove" {
  on = "$rldicl(top:ppc_promising_carrier(), 0, 32)",
  run = function(_, m)
    return is_clean(m.top) and m.top or nil
  end,
}
