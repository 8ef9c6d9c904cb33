-- Integer operations in terms of those that every target has. A lower rule is tried only on a node
-- that the target cannot select, and what it makes is lowered in turn. So a rule that rewrites one
-- optional operation as another asks whether that one is legal: otherwise they could chase each
-- other.
--
-- The rules hold at every type. Type legalization asks them about an operation that it can neither
-- widen nor split, and takes a vector apart if none matches; they are then asked about each lane.
phase "lower"

define "has_operation(o, x)" [[
  (is_vector(x) and has_lane_operation(o, x)) or (not is_vector(x) and legal(o, type(x)))
]]
-- A value, since no number of a guard is as wide as the widest types.
define "most_negative(x)" [[ shl(1<type(x)>, width(x) - 1) ]]

-- x % y = x - x / y * y
rule "lower-urem" [[ urem(x, y) when not is_vector(x) => sub(x, mul(udiv(x, y), y)) ]]
rule "lower-srem" [[ srem(x, y) when not is_vector(x) => sub(x, mul(sdiv(x, y), y)) ]]

-- The high half of a product is in the one of twice the width. Above 64 bits, that is made of these.
for _ in
  each [[
  OP     EXTEND
  umulh  zext
  smulh  sext
]]
do
  rule "lower-[OP]" [[
    OP(x, y) when width(x) < 64 local wide = EXTEND<int(2 * width(x))>(x)
    => trunc<type(x)>(lshr(mul(wide, EXTEND<type(wide)>(y)), width(x)))
  ]]
end

rule "lower-smin" [[ smin(x, y) => select(slt(x, y), x, y) ]]
rule "lower-smax" [[ smax(x, y) => select(sgt(x, y), x, y) ]]
rule "lower-umin" [[ umin(x, y) => select(ult(x, y), x, y) ]]
rule "lower-umax" [[ umax(x, y) => select(ugt(x, y), x, y) ]]

-- |x| = (x ^ s) - s, where s is 0 or -1
rule "lower-abs" [[ abs(x) local s = ashr(x, width(x) - 1) => sub(bxor(x, s), s) ]]

rule "lower-sext-inreg" [[
  n:sext_inreg(x) local spare = width(x) - n.bits => ashr(shl(x, spare), spare)
]]

-- Compares. Vector units have few of them, and some have only signed ones.

rule "lower-compare-swapped" [[
  c:(slt | sgt | ult | ugt | folt | fole)(x, y) when has_operation(swapped(c), x)
  => swapped(c)<type(c)>(y, x)
]]
rule "lower-compare-inverse" [[
  c:(ne | sle | sge | ule | uge)(x, y) => bnot(inverse(c)<type(c)>(x, y))
]]
rule "lower-ult" [[
  c:ult(x, y) => slt<type(c)>(bxor(x, most_negative(x)), bxor(y, most_negative(x)))
]]
rule "lower-ugt" [[
  c:ugt(x, y) => sgt<type(c)>(bxor(x, most_negative(x)), bxor(y, most_negative(x)))
]]

-- Booleans.

rule "lower-sext-of-i1" [[ n:sext(c<i1>) => sub(0, zext<type(n)>(c)) ]]
rule "lower-aext-of-i1" [[ n:aext(c<i1>) => zext<type(n)>(c) ]]
rule "lower-trunc-to-i1" [[ trunc<i1>(x) => ne(band(x, 1), 0) ]]

-- The arm that is not chosen may be poison.
rule "lower-select-of-i1" [[
  select<i1>(c, x, y) => bor(band(c, freeze(x)), band(bxor(c, true), freeze(y)))
]]

-- Overflow tests.

rule "lower-uadd-overflow" [[ uadd_overflow(x, y) => ult(add(x, y), x) ]]
rule "lower-usub-overflow" [[ usub_overflow(x, y) => ult(x, y) ]]
rule "lower-umul-overflow" [[ umul_overflow(x, y) => ne(umulh(x, y), 0) ]]

-- A sum overflows when its sign differs from that of both terms.
rule "lower-sadd-overflow" [[
  sadd_overflow(x, y) local sum = add(x, y) => slt(band(bxor(sum, x), bxor(sum, y)), 0)
]]
rule "lower-ssub-overflow" [[
  ssub_overflow(x, y) => slt(band(bxor(sub(x, y), x), bxor(x, y)), 0)
]]

-- A product fits when its high half only repeats the sign of the low one.
rule "lower-smul-overflow" [[
  smul_overflow(x, y) => ne(smulh(x, y), ashr(mul(x, y), width(x) - 1))
]]

-- Saturation. A signed result can only overflow toward the side that x is on.

rule "lower-uadd-sat" [[ uadd_sat(x, y) local sum = add(x, y) => select(ult(sum, x), -1, sum) ]]
rule "lower-usub-sat" [[ usub_sat(x, y) => select(ult(x, y), 0, sub(x, y)) ]]
rule "lower-ushl-sat" [[
  ushl_sat(x, y) local shifted = shl(x, y) => select(ne(lshr(shifted, y), x), -1, shifted)
]]

for _ in
  each [[
  OP   OVERFLOWS
  add  sadd_overflow(x, y)
  sub  ssub_overflow(x, y)
  shl  ne(ashr(shl(x, y), y), x)
]]
do
  rule "lower-s[OP]-sat" [[
    s[OP]_sat(x, y)
    => select(OVERFLOWS, bxor(ashr(x, width(x) - 1), bnot(most_negative(x))), OP(x, y))
  ]]
end
