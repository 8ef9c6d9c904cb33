-- Rotates, funnel shifts, bit counts and reversals, in terms of shifts and logic.
phase "lower"

define "modulo_width(n)" [[ is_pow2(width(n)) and band(n, width(n) - 1) or urem(n, width(n)) ]]
-- Rotating one way by n is rotating the other way by this.
define "opposite_amount(n)" [[ is_pow2(width(n)) and sub(0, n) or sub(width(n), modulo_width(n)) ]]

rule "lower-rotl-to-rotr" [[ rotl(x, n) when has_operation(rotr, x) => rotr(x, opposite_amount(n)) ]]
rule "lower-rotr-to-rotl" [[ rotr(x, n) when has_operation(rotl, x) => rotl(x, opposite_amount(n)) ]]
rule "lower-rotl" [[
  rotl(x, n) local back = opposite_amount(n) => bor(shl(x, modulo_width(n)), lshr(x, modulo_width(back)))
]]
rule "lower-rotr" [[
  rotr(x, n) local back = opposite_amount(n) => bor(lshr(x, modulo_width(n)), shl(x, modulo_width(back)))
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
define "rest_of_width(s)" [[ is_pow2(width(s)) and bxor(s, width(s) - 1) or sub(width(s) - 1, s) ]]
rule "lower-fshl" [[
  fshl(x, y, n) local s = modulo_width(n)
  => width(x) == 1 and x or bor(shl(x, s), lshr(lshr(y, 1), rest_of_width(s)))
]]
rule "lower-fshr" [[
  fshr(x, y, n) local s = modulo_width(n)
  => width(x) == 1 and y or bor(shl(shl(x, 1), rest_of_width(s)), lshr(y, s))
]]

-- The low n bits of every 2n, across the width of x: 0x5555... for n = 1.
define "alternate_fields(x, n)" [[ low(width(x)) // ((1 << n) + 1) ]]

-- Sums of 2, 4 and 8 bits side by side; the product adds all the bytes into the top one.
rule "lower-ctpop" [[
  ctpop(x) when width(x) % 8 == 0 and width(x) <= 64
  local twos = sub(x, band(lshr(x, 1), alternate_fields(x, 1)))
  local fours = add(band(twos, alternate_fields(x, 2)), band(lshr(twos, 2), alternate_fields(x, 2)))
  local eights = band(add(fours, lshr(fours, 4)), alternate_fields(x, 4))
  => lshr(mul(eights, low(width(x)) // 255), width(x) - 8)
]]

-- ~x & (x - 1) has a one for each trailing zero of x.
rule "lower-cttz-to-ctlz" [[
  cttz(x) when has_operation(ctlz, x) and not has_operation(ctpop, x)
  => sub(width(x), ctlz(band(bxor(x, -1), add(x, -1))))
]]
rule "lower-cttz" [[ cttz(x) => ctpop(band(bxor(x, -1), add(x, -1))) ]]

-- Once the top one is smeared to the right, the zeros that remain are the leading ones. Two lanes
-- are counted faster one by one.
define "smeared(x, n)" [[ n < width(x) and bor(x, lshr(x, n)) or x ]]
rule "lower-ctlz" [[
  ctlz(x) when width(x) <= (is_vector(x) and 32 or 64)
  local a = smeared(x, 1) local b = smeared(a, 2) local c = smeared(b, 4)
  local d = smeared(c, 8) local e = smeared(d, 16)
  => ctpop(bnot(smeared(e, 32)))
]]

-- Each field of n bits is exchanged with its neighbour.
define "exchanged_fields(x, n)" [[
  bor(shl(band(x, alternate_fields(x, n)), n), band(lshr(x, n), alternate_fields(x, n)))
]]

rule "lower-bswap-16" [[ bswap<i16>(x) => rotl(x, 8) ]]
rule "lower-bswap-32" [[ bswap<i32>(x) => rotl(exchanged_fields(x, 8), 16) ]]
rule "lower-bswap-64" [[
  bswap<i64>(x) local y = exchanged_fields(x, 8) => rotl(exchanged_fields(y, 16), 32)
]]

rule "lower-bitreverse" [[
  bitreverse(x) when width(x) % 8 == 0 local bytes = width(x) == 8 and x or bswap(x)
  local nibbles = exchanged_fields(bytes, 4) local twos = exchanged_fields(nibbles, 2)
  => exchanged_fields(twos, 1)
]]
