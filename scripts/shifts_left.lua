-- The rules of `shl`. `shr` in a comment is either right shift.
phase("early", "late")

-- (x << A) << B  =  x << (A + B)
rule "shl-of-shl" [[
  o:shl(i:shl(x, #a), #b) when a + b < width(x)
  => shl{nuw = o.nuw and i.nuw, nsw = o.nsw and i.nsw}(x, a + b)
]]

-- (x shr A) << B is one shift by the difference, if the first lost nothing.
-- After an `lshr` the sign is 0, so `nsw` implies `nuw`.
define "keeps_nuw(o, i)" [[ o.nuw or o.nsw and op(i) == lshr ]]
rule "shl-of-exact-shr-less" [[
  o:shl(i:(lshr | ashr){exact}(x, #a), #b)
  when 0 < a and a < b
  => shl{nuw = keeps_nuw(o, i), nsw = o.nsw}(x, b - a)
]]
rule "shl-of-exact-shr-more" [[
  shl(i:(lshr | ashr){exact}(x, #a), #b) when a > b => op(i){exact}(x, a - b)
]]

-- (x * K) << C  =  x * (K << C)
rule "shl-of-mul-const" [[ shl(mul(x, #k), #c) when early => mul(x, shl(k, c)) ]]

phase "early"

-- Otherwise the bits that it lost need a mask.
rule "shl-of-shr-same" [[ shl((lshr | ashr)(x, #c), #c) => band(x, high(x, width(x) - c)) ]]
rule "shl-of-shr-less" [[
  o:shl(i:(lshr | ashr)!(x, #a), #b)
  when 0 < a and a < b
  => band(shl{nuw = keeps_nuw(o, i), nsw = o.nsw}(x, b - a), high(x, width(x) - b))
]]
rule "shl-of-shr-more" [[
  shl(i:(lshr | ashr)!(x, #a), #b)
  when a > b
  => band(op(i){exact = i.exact}(x, a - b), high(x, width(x) - b))
]]
rule "shl-of-trunc-shr-more" [[
  o:shl(trunc!(i:(lshr | ashr)!(x, #a)), #b)
  when a > b
  => band(trunc(op(i)(x, a - b)), high(o, width(o) - b))
]]
rule "shl-of-trunc-shr-less" [[
  o:shl(trunc!((lshr | ashr)!(x, #a)), #b)
  when a <= b
  => band(trunc(shl(x, b - a)), high(o, width(o) - b))
]]
rule "shl-of-shr-same-variable" [[ shl((lshr | ashr)!(x, y), y) => band(x, shl(-1, y)) ]]

-- zext x << C  =  zext (x << C), where the narrow shift loses nothing
rule "shl-of-zext-narrow" [[
  shl(zext!(x), #c) when c < width(x) and is_clear(x, high(x, c)) => zext(shl{nuw}(x, c + 0))
]]

-- zext c << C  =  select c, 2^C, 0
rule "shl-of-zext-bool" [[ shl(zext(c<i1>), #k) => select(c, 1 << k, 0) ]]

-- ((x shr C) op y) << C  =  (x op (y << C)) & high(W - C)
-- With the shift as the subtrahend, the low bits of x would borrow from those that are kept.
rule "shl-of-op-shr" [[
  shl(n:((add | band | bor | bxor | sub)!((lshr | ashr)!(x, #c), y)), #c)
  => band(op(n)(x, shl(y, c)), high(x, width(x) - c))
]]

-- (((x shr C) & K) op y) << C  =  (x & (K << C)) op (y << C)
rule "shl-of-op-masked-shr" [[
  shl(n:(add | band | bor | bxor | sub)!(band!((lshr | ashr)!(x, #c), #k), y), #c)
  => op(n){disjoint = n.disjoint}(band(x, shl(k, c)), shl(y, c))
]]

-- (K - x) << C  =  (K << C) - (x << C)
rule "shl-of-const-minus" [[ shl(sub!(#k, x), #c) => sub(shl(k, c), shl(x, c)) ]]

-- 1 << (W - 1 - y)  =  2^(W-1) >> y
rule "shl-one-by-top-minus" [[
  shl(1, sub(#c, y)) when c == width(y) - 1 => lshr{exact}(sign_bit(y), y)
]]

-- 1 << cttz x  =  x & -x
rule "shl-one-by-cttz" [[ shl(1, cttz!(x)) => band(x, sub(0, x)) ]]

-- A mask that a following shift makes pointless, or that can be a constant after it.
--
-- Each shape of mask leaves K low bits of the result that can be non-zero. The new shift discards
-- bits that the mask used to clear, so it has no flags.
for _ in each {
  KEEPS_LOW = "local #sum = simplify(add(m, s)) local k = sum + 0 when sum_fits(s, o, x)",
  CLEARS_TOP = [[
    local #difference = simplify(sub(s, m)) local k = width(x) + signed(difference)
    when sum_fits(s, x, x)
  ]],
  DECREMENT = "band(x, add(shl(1, zext?(m)), -1))",
  INVERSE = "band(x, bnot(shl(-1, zext?(m))))",
  ONES = "band(x, lshr(-1, zext?(m)))",
  ONES_BY_PAIR = "band(x, lshr(shl(-1, a:zext?(m)), a))",
  PAIR = "lshr(shl(x, a:zext?(m)), a)",
  SHIFT = [[
    o:shl(t:trunc?(v:MASKED), amount:zext?(s))
    when not is_constant(m) and (width(t) == width(v) or uses(t) == 1) FIND_K
  ]],
} do
  for _ in
    each [[
    NAME              MASKED                       FIND_K
    mask-dec          DECREMENT                    KEEPS_LOW
    mask-inverted     INVERSE                      KEEPS_LOW
    mask-lshr         ONES                         CLEARS_TOP
    mask-shl-lshr     ONES_BY_PAIR                 CLEARS_TOP
    zero-extend-pair  PAIR                         CLEARS_TOP
    sign-extend-pair  ashr(shl(x, a:zext?(m)), a)  CLEARS_TOP
  ]]
  do
    rule "shl-drop-[NAME]" [[ SHIFT when k >= width(o) => shl(resize(zext, x), amount) ]]
  end

  -- The top bits after the signed pair are sign copies, not zeros, so it has no such rule.
  for _ in
    each [[
    NAME  MASKED                      FIND_K
    low   DECREMENT | INVERSE         KEEPS_LOW
    top   ONES | ONES_BY_PAIR | PAIR  CLEARS_TOP
  ]]
  do
    rule "shl-mask-after-[NAME]" [[
      SHIFT when k < width(o) and uses(v) == 1 => band(shl(resize(zext, x), amount), low(k))
    ]]
  end
end
