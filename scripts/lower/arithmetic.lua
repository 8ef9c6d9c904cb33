-- Integer operations in terms of those that every target has. A lower rule is tried only on a node
-- that the target cannot select, and what it makes is lowered in turn. So a rule that rewrites one
-- optional operation as another asks whether that one is legal: otherwise they could chase each
-- other.
phase "lower"

-- x % y = x - x / y * y
rule "lower-urem" [[ urem(x, y) => sub(x, mul(udiv(x, y), y)) ]]
rule "lower-srem" [[ srem(x, y) => sub(x, mul(sdiv(x, y), y)) ]]

-- The high half of a 32-bit product is in the 64-bit one.
rule "lower-umulh" [[ umulh<i32>(x, y) => trunc<i32>(lshr(mul(zext<i64>(x), zext<i64>(y)), 32)) ]]
rule "lower-smulh" [[ smulh<i32>(x, y) => trunc<i32>(lshr(mul(sext<i64>(x), sext<i64>(y)), 32)) ]]

rule "lower-smin" [[ smin(x, y) => select(slt(x, y), x, y) ]]
rule "lower-smax" [[ smax(x, y) => select(sgt(x, y), x, y) ]]
rule "lower-umin" [[ umin(x, y) => select(ult(x, y), x, y) ]]
rule "lower-umax" [[ umax(x, y) => select(ugt(x, y), x, y) ]]

-- |x| = (x ^ s) - s, where s is 0 or -1
rule "lower-abs" [[ abs(x) local s = ashr(x, width(x) - 1) => sub(bxor(x, s), s) ]]

rule "lower-sext-inreg" [[
  n:sext_inreg(x) local spare = width(x) - n.bits => ashr(shl(x, spare), spare)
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

for _, row in ipairs {
  { "sadd", "sadd_overflow(x, y)", "add(x, y)" },
  { "ssub", "ssub_overflow(x, y)", "sub(x, y)" },
  { "sshl", "ne(ashr(shl(x, y), y), x)", "shl(x, y)" },
} do
  rule(("lower-%s-sat"):format(row[1]))(([[
    %s_sat(x, y) => select(%s, bxor(ashr(x, width(x) - 1), low(width(x) - 1)), %s)
  ]]):format(table.unpack(row)))
end
