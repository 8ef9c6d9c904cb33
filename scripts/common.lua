-- Definitions that the stock scripts share. A user's script sees them too.
--
-- The duties of a rule:
--   * Its result refines the old value: where that was defined, the new one is defined and equal.
--   * It never makes code longer. A node that it rebuilds must die, which is what `!` checks.
--   * It makes progress. Two rules that are each other's reverse belong to different phases: the
--     early phase seeks one canonical form, and the late phase the cheapest.
-- In the comments, W is the width of the result and M that of a narrow source or of memory.

define "ones(x)" [[ low(width(x)) ]]
define "sign_bit(x)" [[ 1 << (width(x) - 1) ]]
define "high(x, n)" [[ low(width(x)) - low(width(x) - n) ]]

-- Whether every bit of `mask` is known to be 0 in `x`.
define "is_clear(x, mask)" [[ known_zero(x) & mask == mask ]]
define "is_nonnegative(x)" [[ is_clear(x, sign_bit(x)) ]]
define "largest(x)" [[ low(width(x)) - known_zero(x) ]]

-- Where the field of `n` bits from bit `start` of a loaded value lies in memory.
define "field_offset(l, start, n)" [[
  big_endian and (l.bits + 7) // 8 - (start + n) // 8 or start // 8
]]
-- Whether that field can be loaded alone. It never reaches past the bytes of the old load, and so
-- never takes extension bits for memory bits.
define "narrowable(l, start, n)" [[
  l.plain and lanes(l) == 1 and start % 8 == 0 and n >= 8 and is_pow2(n) and start + n <= l.bits
]]
-- Whether an access of n bits may stand where `a` begins, with its bytes swapped or not. A target that
-- cannot swap them is also one that is slow to access what is not aligned.
define "can_widen_access(a, n, swaps)" [[ legal(bswap, i32) or not swaps and a.align >= n // 8 ]]

-- Whether x is a vector that the target has the operation for, once it is cut into registers.
define "has_lane_operation(o, x)" [[
  lanes(x) > 1 and width(x) <= 64 and is_pow2(width(x)) and legal(o, vector(128 // width(x), type(x)))
]]

-- The carry out of a + b, and the same where the sum is at hand, so that one instruction can give both.
define.pattern "carry_of_near_sum(a, b)" [[
  c:ult(s:add(a, b), a) | c:ugt(a, s:add(a, b)) when same_block(c, s) and not is_constant(b)
]]
define.pattern "carry_of_sum(a, b)" [[ uadd_overflow(a, b) | carry_of_near_sum(a, b) ]]
-- Whether x is the upper word of a long sum, whose carry should not be taken from it.
define "adds_carry(x, y)" [[ op(x) == zext or op(y) == zext ]]
