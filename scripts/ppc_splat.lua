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

---Each takes i as an unsigned lane.
---@type { [1]: string, [2]: string, [3]: (fun(i: integer, bits: integer): integer), least?: integer }[]
local forms = {
  {
    "shl-self",
    "$vsl_(t, t)",
    function(i, bits)
      return i << i % bits
    end,
  },
  {
    "lshr-self",
    "$vsr_(t, t)",
    function(i, bits)
      return i >> i % bits
    end,
  },
  {
    "rotate-self",
    "$vrl_(t, t)",
    function(i, bits)
      return rotate(i, i % bits, bits)
    end,
  },
}
-- Every lane is the same, so rotating the whole register by bytes rotates each lane.
for bytes = 1, 3 do
  table.insert(forms, {
    "rotate-bytes-" .. bytes,
    ("$vsldoi(t, t, %d)"):format(bytes),
    function(i, bits)
      return rotate(i, 8 * bytes, bits)
    end,
    least = 8 * bytes + 1,
  })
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

for _, size in ipairs { { 8, "b" }, { 16, "h" }, { 32, "w" } } do
  local bits, letter = table.unpack(size)
  for _, form in ipairs(forms) do
    if bits >= (form.least or 0) then
      rule(("ppc-splat-%s-i%d"):format(form[1], bits))(([[
        $lvx_pool(pool_address(#k<i64>))
        local v = k %% (1 << %d) when k == v * (low(64) // low(%d))
        local t = $vspltis%s(%s)
        => %s
      ]]):format(bits, bits, letter, inverse(form[3], bits), (form[2]:gsub("_", letter))))
    end
  end
end
