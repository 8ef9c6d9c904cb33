-- Vector constants without a load. `vspltisb`, `vspltish` and `vspltisw` fill lanes of L bits with a
-- number i in -16 .. 15. One more instruction that takes this vector for both operands reaches more
-- constants; as an amount it reads as k = i mod L.
target "ppc64le"
phase "peephole"

---@param i integer
---@param k integer
---@param bits integer
---@return integer
local function rotate(i, k, bits)
  return i << k | i >> (bits - k)
end

---The lane that each instruction makes of `i`, which is an unsigned lane.
---@type table<string, fun(i: integer, bits: integer): integer>
local lanes = {
  ["shl-self"] = function(i, bits)
    return i << i % bits
  end,
  ["lshr-self"] = function(i, bits)
    return i >> i % bits
  end,
  ["rotate-self"] = function(i, bits)
    return rotate(i, i % bits, bits)
  end,
}
-- Every lane is the same, so rotating the whole register by bytes rotates each lane.
for bytes = 1, 3 do
  lanes["rotate-bytes-" .. bytes] = function(i, bits)
    return rotate(i, 8 * bytes, bits)
  end
end

---An expression for the i that gives the lane `v`. It is 16, which fits no field, if there is none.
---@param value fun(i: integer, bits: integer): integer
---@param bits integer
---@return string
local function inverse(value, bits)
  local mask, seen, cases = (1 << bits) - 1, {}, {}
  -- -1 comes first, since its vector is the likeliest to be shared.
  for step = 1, 31 do
    local i = step % 2 == 1 and -(step + 1) // 2 or step // 2
    local lane = value(i & mask, bits) & mask
    if not seen[lane] then cases[#cases + 1] = ("(v == %d and %d or 0)"):format(lane, i - 16) end
    seen[lane] = true
  end
  return "16 + " .. table.concat(cases, " + ")
end

local sizes = [[
  BITS  S
  8     b
  16    h
  32    w
]]
local forms = [[
  NAME            LEAST  RESULT
  shl-self        8      $vsl[S](t, t)
  lshr-self       8      $vsr[S](t, t)
  rotate-self     8      $vrl[S](t, t)
  rotate-bytes-1  16     $vsldoi(t, t, 1)
  rotate-bytes-2  32     $vsldoi(t, t, 2)
  rotate-bytes-3  32     $vsldoi(t, t, 3)
]]
for row in each(sizes, forms) do
  for _ in each(row.BITS >= row.LEAST and { NUMBER = inverse(lanes[row.NAME], row.BITS) } or {}) do
    rule "ppc-splat-[NAME]-i[BITS]" [[
      $lvx_pool(pool_address(#k<2 x i64>))
      local v = k % (1 << BITS) when k == v * (low(64) // low(BITS))
      local t = $vspltis[S](NUMBER)
      => RESULT
    ]]
  end
end
