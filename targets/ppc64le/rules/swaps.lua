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
  | $lvx_pool(pool_address(#k)) | $xxpermdi(t, t, 0) | $join_doubles(f, f, 0)
]]

rule "ppc64le-swap-twice" [[ $xxpermdi(t:swapped_halves(x), t, 2) => x ]]

-- The swap `s` must die, and must not move into a loop.
for count, names in ipairs(by_operands) do
  for place = 1, count do
    local patterns, operands = {}, {}
    for index = 1, count do
      local name = "x" .. index
      local kept = index > place and "swapped_halves(@) | @:equal_halves()" or "@:equal_halves()"
      patterns[index] = (index == place and "s:swapped_halves!(@)" or kept):gsub("@", name)
      operands[index] = name
    end
    rule(("ppc64le-swap-past-%d-of-%d"):format(place, count))(
      ([[
      n:(%s)(%s) when same_block(n, s) local t = op(n)(%s) => $xxpermdi(t, t, 2)
    ]]):format(
        table.concat(names, " | "),
        table.concat(patterns, ", "),
        table.concat(operands, ", ")
      )
    )
  end
end
