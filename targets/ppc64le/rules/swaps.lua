-- Before POWER9, an access to a vector that may be unaligned exchanges its halves, and an `xxpermdi`
-- swaps them back. An operation that works lane by lane does not mind the order, so swaps move from
-- its operands to its result, until they meet that of a store.
target "ppc64le"
phase "peephole"

local by_operands = { {}, {}, {} }
for _, entry in ipairs(require("ldag.targets.ppc64le").instructions) do
  if entry["lanewise"] then table.insert(by_operands[#entry.operands], "$" .. entry.name) end
end

define.pattern "swapped_halves(x)" [[ $xxpermdi(x, x, 2) ]]
define.pattern "equal_halves()" [[
  ($vspltisb | $vspltish | $vspltisw | $xxspltib | $vspltb | $vsplth | $vspltw | $lxvdsx)(...)
  | $lvx_pool(pool_address(#k<2 x i64>)) | $xxpermdi(t, t, 0) | $join_doubles(f, f, 0)
]]

rule "ppc64le-swap-twice" [[ $xxpermdi(t:swapped_halves(x), t, 2) => x ]]

-- The swap `s` must die, and must not move into a loop.
define.pattern "later_operand(x)" [[ swapped_halves(x) | x:equal_halves() ]]
for row in
  each [[
  PLACE  COUNT  OLD                                                       NEW
  1      1      s:swapped_halves!(x)                                      x
  1      2      s:swapped_halves!(x), later_operand(y)                    x, y
  2      2      x:equal_halves(), s:swapped_halves!(y)                    x, y
  1      3      s:swapped_halves!(x), later_operand(y), later_operand(z)  x, y, z
  2      3      x:equal_halves(), s:swapped_halves!(y), later_operand(z)  x, y, z
  3      3      x:equal_halves(), y:equal_halves(), s:swapped_halves!(z)  x, y, z
]]
do
  for _ in each { LANEWISE = table.concat(by_operands[row.COUNT], " | ") } do
    rule "ppc64le-swap-past-[PLACE]-of-[COUNT]" [[
      n:LANEWISE(OLD) when same_block(n, s) local t = op(n)(NEW) => $xxpermdi(t, t, 2)
    ]]
  end
end
