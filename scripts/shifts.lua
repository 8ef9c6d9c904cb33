-- Shifts, brought to a canonical form. By now a constant amount lies in 1 .. W-1.
--
-- The first part holds for all three opcodes; `sh` in a comment is any of them, and the same one each
-- time. shifts_left.lua and shifts_right.lua have the rules of one opcode, and are tried first.
phase("early", "late")

-- (x sh A) sh B  =  0 for a logical shift, where A + B >= W
rule "absorb-same-direction-overflow" [[
  o:(shl | lshr)(op(o)(x, #a), #b) when a + b >= width(x) and b < width(x) => 0
]]

phase "early"

-- Whether the type of the amount `s` holds the largest sum of the amounts of two shifts.
define "sum_fits(s, outer, inner)" [[ fits_unsigned(width(outer) + width(inner) - 2, width(s)) ]]

-- (x sh s) sh t  =  x sh (s + t), where the sum is a constant below W
rule "shift-shift-sum" [[
  o:(shl | lshr | ashr)(i:op(o)(x, zext?(s)), zext?(t))
  local #k = simplify(add(s, t))
  when k < width(x) and sum_fits(s, o, i)
  => op(o){nuw = o.nuw and i.nuw, nsw = o.nsw and i.nsw, exact = o.exact and i.exact}(x, k + 0)
]]

-- trunc (x << s) << t  =  trunc (x << (s + t))
rule "shl-trunc-shl-sum" [[
  o:shl(n:trunc(i:shl(x, zext?(s))), a:zext?(t))
  local #k = simplify(add(s, t))
  when k < width(x) and sum_fits(s, o, i) and (uses(n) == 1 or not is_constant(a) and uses(a) == 1)
  => trunc(shl(x, k + 0))
]]

-- trunc (x >> s) >> t  =  trunc (x >> (V - 1)), where only the sign of x is left
rule "shr-trunc-shr-sign-bit" [[
  o:(lshr | ashr)(n:trunc(i:op(o)(x, zext?(s))), a:zext?(t))
  local #k = simplify(add(s, t))
  when k == width(x) - 1 and sum_fits(s, o, i)
  when uses(n) == 1 or not is_constant(a) and uses(a) == 1
  => trunc(op(o)(x, k + 0))
]]

-- The same with mixed shifts keeps only the comparison with 0.
for _ in
  each [[
  SUFFIX     COMPARE  TEST
  -          eq       sgt(x, -1)
  -negative  ne       slt(x, 0)
]]
do
  rule "sign-test-of-two-shr[SUFFIX]" [[
    COMPARE(o:(lshr | ashr)(trunc?(i:(lshr | ashr)(x, zext?(s))), zext?(t)), 0)
    local #k = simplify(add(s, t))
    when k == width(x) - 1 and sum_fits(s, o, i)
    => TEST
  ]]
end

-- shuffle a sh shuffle b  =  shuffle (a sh b)
rule "shift-of-shuffles" [[
  o:(shl | lshr | ashr)(l:shufflevector(a, poison, picks), r:shufflevector(b, poison, picks))
  when type(a) == type(b) and (uses(l) == 1 or uses(r) == 1)
  => shufflevector(op(o){nuw = o.nuw, nsw = o.nsw, exact = o.exact}(a, b), poison, picks)
]]

-- A negative amount was poison anyway, so how it is extended or divided does not matter.
rule "shift-amount-sext-to-zext" [[ o:(shl | lshr | ashr)(x, sext!(y)) => op(o)(x, zext(y)) ]]
rule "shift-amount-srem-pow2" [[
  o:(shl | lshr | ashr)(x, srem!(y, #c))
  when is_pow2(c)
  => op(o){nuw = o.nuw, nsw = o.nsw, exact = o.exact}(x, band(y, c - 1))
]]

-- y | (W - 1) is W - 1, or out of range.
rule "shift-amount-or-top" [[
  o:(shl | lshr | ashr)(x, bor(_, #c))
  when c == width(x) - 1
  => op(o){nuw = o.nuw, nsw = o.nsw, exact = o.exact}(x, c)
]]

-- C sh (select c, A, y)  =  select c, C sh A, C sh y
rule "shift-const-by-select" [[
  o:(shl | lshr | ashr)(#k, select!(c, a, b))
  when is_constant(a) or is_constant(b)
  => select(c, op(o)(k, a), op(o)(k, b))
]]

-- C sh (y + A)  =  (C sh A) sh y, where the sum does not wrap
rule "shift-const-by-nuw-add" [[
  o:(shl | lshr | ashr)(#k, add{nuw}(y, #a) | bor{disjoint}(y, #a))
  => op(o){nuw = o.nuw, nsw = o.nsw, exact = o.exact}(op(o)(k, a), y)
]]

-- C sh (y - K)  =  (C shifted back by K) sh y. The flag is what keeps y itself below W.
rule "shl-const-by-negative-offset" [[
  o:shl(#c, add(y, #d))
  local k = -signed(d)
  when (o.nuw or o.nsw) and k > 0 and c ~= 0 and k <= trailing_zeros(c)
  => shl{nuw = o.nuw}(c >> k, y)
]]
rule "lshr-const-by-negative-offset" [[
  lshr{exact}(#c, add(y, #d))
  local k = -signed(d)
  when k > 0 and c ~= 0 and k < width(y) and fits_unsigned(c << k, width(y))
  => lshr{exact}(c << k, y)
]]
rule "ashr-const-by-negative-offset" [[
  ashr{exact}(#c, add(y, #d))
  local k = -signed(d)
  when k > 0 and c ~= 0 and k < width(y) and fits_signed(signed(c) * (1 << k), width(y))
  => ashr{exact}(signed(c) * (1 << k), y)
]]

-- (K sh y) sh C  =  (K sh C) sh y
rule "shift-const-var-const" [[
  o:(shl | lshr | ashr)(i:op(o)(#k, y), #c)
  => op(o){nuw = o.nuw and i.nuw, nsw = o.nsw and i.nsw, exact = o.exact and i.exact}(op(o)(k, c), y)
]]

-- (select c, K, y) sh C  =  select c, K sh C, y sh C
rule "shift-into-select" [[
  o:(shl | lshr | ashr)(select!(c, a, b), #k)
  when is_constant(a) or is_constant(b)
  => select(c, op(o)(a, k), op(o)(b, k))
]]

-- Logic crosses any shift, and a sum crosses a left one. A `not` stays in front of a logical shift,
-- since it would stop being a `not`.
define "crosses(o, i, k)" [[
  (op(o) == shl or op(i) ~= add) and (op(o) == ashr or op(i) ~= bxor or k ~= ones(o))
]]

-- (x op K) sh C  =  (x sh C) op (K sh C)
rule "shift-of-logic-const" [[
  o:(shl | lshr | ashr)(i:(band | bor | bxor)!(x, #k), #c)
  when crosses(o, i, k)
  => op(i)(op(o)(x, c), op(o)(k, c))
]]
rule "shl-of-add-const" [[ shl(add!(x, #k), #c) => add(shl(x, c), shl(k, c)) ]]

-- (select c, x op K, x) sh C  =  select c, t op (K sh C), t, with t = x sh C
rule "shift-of-select-op-true" [[
  o:(shl | lshr | ashr)(select!(c, i:(band | bor | bxor | add)!(x, #k), x), #s)
  when crosses(o, i, k) and not is_constant(x)
  local t = op(o)(x, s)
  => select(c, op(i)(t, op(o)(k, s)), t)
]]
rule "shift-of-select-op-false" [[
  o:(shl | lshr | ashr)(select!(c, x, i:(band | bor | bxor | add)!(x, #k)), #s)
  when crosses(o, i, k) and not is_constant(x)
  local t = op(o)(x, s)
  => select(c, t, op(i)(t, op(o)(k, s)))
]]

-- ((x sh A) op y) sh B  =  (x sh (A + B)) op (y sh B)
-- The count of operations stays, and the chain of them gets shorter.
define "shortens(i, y, sum)" [[ sum < width(i) and (uses(i) == 1 or is_constant(y)) ]]
rule "shift-of-shifted-logic" [[
  o:(shl | lshr | ashr)(n:(band | bor | bxor)!(i:op(o)(x, #a), y), #b)
  when shortens(i, y, a + b)
  => op(n)(op(o)(x, a + b), op(o)(y, b))
]]
rule "shl-of-shifted-add" [[
  shl(add!(i:shl(x, #a), y), #b) when shortens(i, y, a + b) => add(shl(x, a + b), shl(y, b))
]]
rule "shl-of-shifted-sub" [[
  shl(sub!(y, i:shl(x, #a)), #b) when shortens(i, y, a + b) => sub(shl(y, b), shl(x, a + b))
]]
rule "shl-of-shifted-sub-left" [[
  shl(sub!(i:shl(x, #a), y), #b) when shortens(i, y, a + b) => sub(shl(x, a + b), shl(y, b))
]]

-- The flags that known bits prove, for the largest amount that they allow.
define "farthest(y)" [[ min(largest(y), width(y) - 1) ]]
rule "shl-infer-nuw" [[
  o:shl(x, y) when not o.nuw and is_clear(x, high(x, farthest(y))) => o{+nuw}
]]
rule "shl-infer-nsw" [[ o:shl(x, y) when not o.nsw and sign_bits(x) > farthest(y) => o{+nsw} ]]
rule "shr-infer-exact" [[
  o:(lshr | ashr)(x, y) when not o.exact and is_clear(x, low(farthest(y))) => o{+exact}
]]
rule "shr-of-shl-infer-exact" [[ o:(lshr | ashr)(shl(_, y), y) when not o.exact => o{+exact} ]]
