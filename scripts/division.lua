-- Division by a constant as a multiplication by its reciprocal (Granlund and Montgomery, "Division
-- by Invariant Integers using Multiplication", 1994).
--
-- Let m = ceil(2^p / d), which is too large by e / d where e = m * d - 2^p. Then x * m >> p = x / d
-- for every x with x * e < 2^p.
phase("early", "late")

-- A vector has its turn early, since lowering takes a division apart into lanes.
define.pattern "dividend(x)" [[ x when late or has_lane_operation(umulh, x) ]]

define "reciprocal(d, p)" [[ ((1 << p) - 1) // d + 1 ]]
-- Whether the reciprocal serves for every x below 2^n.
define "reciprocal_serves(d, p, n)" [[ p >= n and reciprocal(d, p) * d - (1 << p) <= 1 << (p - n) ]]
define "floor_log2(d)" [[ 63 - leading_zeros(bits(d, 64)) ]]
-- How many bits x needs as an unsigned number.
define "significant_bits(x)" [[ width(x) - leading_zeros(~known_zero(x)) ]]

-- A division without a remainder multiplies by the inverse of d's odd part modulo 2^w. Each step of
-- Newton's method doubles the number of right bits, from the 3 that an odd number has of its own.
define "inverse_step(d, i)" [[ signed(bits(i * signed(bits(2 - d * i, 64)), 64)) ]]
for _ in
  each [[
  DIVIDE  SHIFT  DIVISOR
  udiv    lshr   d
  sdiv    ashr   signed(d)
]]
do
  rule "divide-exact-[DIVIDE]" [[
    DIVIDE{exact}(dividend(x), #d) when d ~= 0
    local k = trailing_zeros(d)
    local odd = signed(bits(DIVISOR // (1 << k), 64))
    local i6 = inverse_step(odd, odd)
    local i12 = inverse_step(odd, i6)
    local i24 = inverse_step(odd, i12)
    local i48 = inverse_step(odd, i24)
    => mul(SHIFT{exact}(x, k), bits(inverse_step(odd, i48), width(x)))
  ]]
end

-- Unsigned.

rule "divide-unsigned-by-power-of-two" [[ udiv(dividend(x), #d) when is_pow2(d) => lshr(x, log2(d)) ]]
rule "remainder-unsigned-by-power-of-two" [[ urem(dividend(x), #d) when is_pow2(d) => band(x, d - 1) ]]

-- The quotient is 0 or 1.
rule "divide-unsigned-by-large" [[
  udiv(dividend(x), #d) when signed(d) < 0 => zext<type(x)>(uge(x, d))
]]

-- The whole product fits in the word.
rule "divide-unsigned-small" [[
  udiv(dividend(x), #d) when d > 2
  local n = significant_bits(x)
  local p = n + floor_log2(d) + 1
  when 2 * n + 1 <= width(x) and p < width(x)
  => lshr(mul(x, reciprocal(d, p)), p)
]]

-- Where widening is free, a 64-bit product is cheaper than a high half.
rule "divide-unsigned-widened" [[
  udiv<i32>(dividend(x), #d) when d > 2 and free(zext, i32, i64)
  local p = 32 + floor_log2(d)
  when reciprocal_serves(d, p, significant_bits(x))
  => trunc<i32>(lshr(mul(zext<i64>(x), reciprocal(d, p)), p))
]]

rule "divide-unsigned" [[
  udiv(dividend(x), #d) when d > 2
  local s = floor_log2(d)
  when reciprocal_serves(d, width(x) + s, significant_bits(x))
  => lshr(umulh(x, reciprocal(d, width(x) + s)), s)
]]

-- x / (d * 2^k) = (x >> k) / d, and the shorter dividend suits the rules above.
rule "divide-unsigned-by-even" [[
  udiv(dividend(x), #d) when d > 2 and d % 2 == 0
  => udiv(lshr(x, trailing_zeros(d)), d >> trailing_zeros(d))
]]

rule "divide-unsigned-widened-high" [[
  udiv<i32>(dividend(x), #d) when d > 2 and free(zext, i32, i64)
  => trunc<i32>(umulh(zext<i64>(x), reciprocal(d, 64)))
]]

-- The reciprocal needs w + 1 bits: it is 2^w + m. (x + t) / 2 = t + (x - t) / 2 cannot overflow.
rule "divide-unsigned-long" [[
  udiv(dividend(x), #d) when d > 2 and signed(d) > 0
  local s = floor_log2(d)
  local t = umulh(x, (((2 << s) - d) << width(x)) // d + 1)
  => lshr(add(t, lshr(sub(x, t), 1)), s)
]]

-- Signed. A shift rounds down, so a negative dividend needs a correction.

rule "divide-signed-nonnegative" [[
  sdiv(dividend(x), #d) when signed(d) > 0 and significant_bits(x) < width(x) => udiv(x, d)
]]
rule "remainder-signed-nonnegative" [[
  srem(dividend(x), #d) when signed(d) > 0 and significant_bits(x) < width(x) => urem(x, d)
]]
rule "divide-signed-by-one" [[ sdiv(dividend(x), 1) => x ]]
rule "divide-signed-by-minimum" [[
  sdiv(dividend(x), #d) when d == 1 << (width(x) - 1) => zext<type(x)>(eq(x, d))
]]
rule "divide-signed-by-negative" [[
  sdiv(dividend(x), #d) when signed(d) < 0 and d ~= 1 << (width(x) - 1) => sub(0, sdiv(x, -signed(d)))
]]

rule "divide-signed-by-two" [[
  sdiv(dividend(x), 2) when width(x) > 2 => ashr(add(x, lshr(x, width(x) - 1)), 1)
]]
rule "divide-signed-by-power-of-two" [[
  sdiv(dividend(x), #d) when signed(d) > 2 and is_pow2(d)
  => ashr(add(x, lshr(ashr(x, width(x) - 1), width(x) - log2(d))), log2(d))
]]

rule "divide-signed-widened" [[
  sdiv<i32>(dividend(x), #d) when signed(d) > 2 and not is_pow2(d) and free(zext, i32, i64)
  local long = 32 + floor_log2(d)
  local p = reciprocal_serves(d, long - 1, 31) and long - 1 or long
  => add(trunc<i32>(ashr(mul(sext<i64>(x), reciprocal(d, p)), p)), lshr(x, 31))
]]

rule "divide-signed" [[
  sdiv(dividend(x), #d) when signed(d) > 2 and not is_pow2(d)
  local s = floor_log2(d) - 1
  when reciprocal_serves(d, width(x) + s, width(x) - 1)
  => add(ashr(smulh(x, reciprocal(d, width(x) + s)), s), lshr(x, width(x) - 1))
]]

-- The reciprocal has its top bit set, so `smulh` takes it for m - 2^w; adding x makes up for that.
rule "divide-signed-long" [[
  sdiv(dividend(x), #d) when signed(d) > 2 and not is_pow2(d)
  local s = floor_log2(d)
  => add(ashr(add(smulh(x, reciprocal(d, width(x) + s)), x), s), lshr(x, width(x) - 1))
]]

-- x % d = x - x / d * d
rule "remainder-unsigned" [[ urem(dividend(x), #d) when d ~= 0 => sub(x, mul(udiv(x, d), d)) ]]
rule "remainder-signed" [[ srem(dividend(x), #d) when d ~= 0 => sub(x, mul(sdiv(x, d), d)) ]]

phase "late"

-- x % y  =  x - x / y * y, where that quotient is needed anyway
walker "share-division" {
  on = [[
    remainder:(urem | srem)(x, y)
    when not is_constant(y) and uses(x) > 1 and uses(y) > 1 and uses(y) <= 16
  ]],
  run = function(graph, m)
    local op = m.remainder.op == "urem" and "udiv" or "sdiv"
    for _, user in ipairs(m.y:users()) do
      if
        user.op == op
        and user[1] == m.x
        and user[2] == m.y
        and user.block == m.remainder.block
      then
        -- An earlier quotient is shared with the new one, and so loses its `exact`.
        local quotient = graph:make(op, m.x, m.y)
        if not user:dominates(m.remainder) then graph:replace(user, quotient) end
        return graph:sub(m.x, graph:mul(quotient, m.y))
      end
    end
  end,
}
