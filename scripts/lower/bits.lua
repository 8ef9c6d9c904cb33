-- Rotates, funnel shifts, bit counts and reversals, in terms of shifts and logic. Widths are 32 or
-- 64 here, so a mask takes an amount modulo the width.
phase "lower"

-- Rotating one way by n is rotating the other way by -n.
rule "lower-rotl-to-rotr" [[ rotl(x, n) when legal(rotr, type(x)) => rotr(x, sub(0, n)) ]]
rule "lower-rotr-to-rotl" [[ rotr(x, n) when legal(rotl, type(x)) => rotl(x, sub(0, n)) ]]
rule "lower-rotl" [[
  rotl(x, n) => bor(shl(x, band(n, width(x) - 1)), lshr(x, band(sub(0, n), width(x) - 1)))
]]
rule "lower-rotr" [[
  rotr(x, n) => bor(lshr(x, band(n, width(x) - 1)), shl(x, band(sub(0, n), width(x) - 1)))
]]

rule "lower-fshl-of-one" [[ fshl(x, x, n) => rotl(x, n) ]]
rule "lower-fshr-of-one" [[ fshr(x, x, n) => rotr(x, n) ]]
rule "lower-fshl-by-constant" [[
  fshl(x, y, #n) local s = n % width(x) when s ~= 0
  => bor{disjoint}(shl(x, s), lshr(y, width(x) - s))
]]
rule "lower-fshr-by-constant" [[
  fshr(x, y, #n) local s = n % width(x) when s ~= 0
  => bor{disjoint}(shl(x, width(x) - s), lshr(y, s))
]]

-- The entering word moves by 1 and then by w - 1 - n, since w - n is too far when n is 0.
rule "lower-fshl" [[
  fshl(x, y, n) when width(x) > 1 local s = band(n, width(x) - 1)
  => bor(shl(x, s), lshr(lshr(y, 1), bxor(s, width(x) - 1)))
]]
rule "lower-fshr" [[
  fshr(x, y, n) when width(x) > 1 local s = band(n, width(x) - 1)
  => bor(shl(shl(x, 1), bxor(s, width(x) - 1)), lshr(y, s))
]]

-- The low n bits of every 2n, across the width of x: 0x5555... for n = 1.
define "alternate_fields(x, n)" [[ low(width(x)) // ((1 << n) + 1) ]]

-- Sums of 2, 4 and 8 bits side by side; the product adds all the bytes into the top one.
rule "lower-ctpop" [[
  ctpop(x)
  local twos = sub(x, band(lshr(x, 1), alternate_fields(x, 1)))
  local fours = add(band(twos, alternate_fields(x, 2)), band(lshr(twos, 2), alternate_fields(x, 2)))
  local eights = band(add(fours, lshr(fours, 4)), alternate_fields(x, 4))
  => lshr(mul(eights, low(width(x)) // 255), width(x) - 8)
]]

-- ~x & (x - 1) has a one for each trailing zero of x.
rule "lower-cttz-to-ctlz" [[
  cttz(x) when legal(ctlz, type(x)) and not legal(ctpop, type(x))
  => sub(width(x), ctlz(band(bxor(x, -1), add(x, -1))))
]]
rule "lower-cttz" [[ cttz(x) => ctpop(band(bxor(x, -1), add(x, -1))) ]]

-- Once the top one is smeared to the right, the zeros that remain are the leading ones.
rule "lower-ctlz" [[
  ctlz(x)
  local top = width(x) - 1
  local a = bor(x, lshr(x, min(1, top)))
  local b = bor(a, lshr(a, min(2, top)))
  local c = bor(b, lshr(b, min(4, top)))
  local d = bor(c, lshr(c, min(8, top)))
  local e = bor(d, lshr(d, min(16, top)))
  => ctpop(bxor(bor(e, lshr(e, width(x) // 2)), -1))
]]

---The text of `value` with each field of `n` bits exchanged with its neighbour.
---@param value string
---@param n integer
---@return string
local function exchange(value, n)
  local mask = ("alternate_fields(x, %d)"):format(n)
  return ("bor(shl(band(%s, %s), %d), band(lshr(%s, %d), %s))"):format(
    value,
    mask,
    n,
    value,
    n,
    mask
  )
end

rule "lower-bswap-32"(("bswap<i32>(x) => rotl(%s, 16)"):format(exchange("x", 8)))
rule "lower-bswap-64"(
  ("bswap<i64>(x) local y = %s => rotl(%s, 32)"):format(exchange("x", 8), exchange("y", 16))
)

rule "lower-bitreverse"(([[
  bitreverse(x) local bytes = bswap(x) local nibbles = %s local twos = %s => %s
]]):format(exchange("bytes", 4), exchange("nibbles", 2), exchange("twos", 1)))
