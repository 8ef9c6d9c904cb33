-- The rules of `lshr` and `ashr`.
phase("early", "late")

-- (x >> A) >> B  =  x >> (A + B). An arithmetic shift stops at the sign.
rule "lshr-of-lshr" [[
  o:lshr(i:lshr(x, #a), #b) when a + b < width(x) => lshr{exact = o.exact and i.exact}(x, a + b)
]]
rule "ashr-of-ashr" [[
  o:ashr(i:ashr(x, #a), #b) => ashr{exact = o.exact and i.exact}(x, min(a + b, width(x) - 1))
]]

-- The sign of x is that of x >> y.
rule "lshr-sign-of-ashr" [[ o:(lshr | ashr)(ashr(x, _), #c) when c == width(x) - 1 => op(o)(x, c) ]]

-- (x << A) >> B is one shift by the difference, if the first lost nothing.
rule "lshr-of-nuw-shl-less" [[
  o:lshr(shl{nuw}(x, #a), #b) when a < b => lshr{exact = o.exact}(x, b - a)
]]
rule "lshr-of-nuw-shl-more" [[
  lshr(shl{nuw}(x, #a), #b) when a > b and b > 0 => shl{nuw, nsw}(x, a - b)
]]
rule "ashr-of-nsw-shl-less" [[
  o:ashr(shl{nsw}(x, #a), #b) when a < b => ashr{exact = o.exact}(x, b - a)
]]
rule "ashr-of-nsw-shl-more" [[ ashr(shl{nsw}(x, #a), #b) when a > b => shl{nsw}(x, a - b) ]]

-- x >> y is logical, where x is not negative.
rule "ashr-to-lshr" [[ o:ashr(x, y) when is_nonnegative(x) => lshr{exact = o.exact}(x, y) ]]

-- (zext x << (W - M)) >> (W - M)  =  sext x
rule "ashr-shl-zext" [[
  o:ashr(shl((zext | aext)(x), #c), #c) when c == width(o) - width(x) => sext(x)
]]

phase "early"

-- Otherwise the bits that it lost need a mask.
rule "lshr-of-shl-same" [[ lshr(shl(x, #c), #c) => band(x, low(width(x) - c)) ]]
rule "lshr-of-shl-less" [[
  o:lshr(shl!(x, #a), #b) when a < b => band(lshr{exact = o.exact}(x, b - a), low(width(x) - b))
]]
rule "lshr-of-shl-more" [[
  lshr(shl!(x, #a), #b) when a > b => band(shl(x, a - b), low(width(x) - b))
]]
rule "lshr-of-shl-same-variable" [[ lshr(shl!(x, y), y) => band(x, lshr(-1, y)) ]]

-- ((x << C) + y) >> C  =  (x + (y >> C)) & low(W - C)
rule "lshr-of-add-shl" [[
  lshr(add!(shl!(x, #c), y), #c) => band(add(x, lshr(y, c)), low(width(x) - c))
]]

-- trunc (x >> A) >> B  =  trunc (x >> (A + B)) & low(W - B)
rule "lshr-of-trunc-lshr" [[
  o:lshr(trunc!(i:lshr(x, #a)), #b)
  when a + b < width(x) and (uses(i) == 1 or a >= width(x) - width(o))
  => band(trunc(lshr(x, a + b)), low(width(o) - b))
]]

-- Shifts that only test the sign, as compares: `lshr` gives 1 for true and `ashr` gives -1.
local right_shifts = [[
  SHIFT  EXTEND
  lshr   zext
  ashr   sext
]]
local sign_tests = [[
  NAME                VALUE               GUARD                 TEST
  -- Division rounds toward zero, so x / C < 0 is not x < 0. -C must not wrap.
  sdiv-sign           sdiv(x, #c)         when signed(c) > 0    sle(x, -signed(c))
  sdiv-sign-negative  sdiv(x, #c)         when c > sign_bit(x)  sge(x, -signed(c))
  -- x or -x is negative, unless x is 0.
  or-neg-sign         bor!(x, sub(0, x))  -                     ne(x, 0)
  nsw-sub-sign        sub!{nsw}(x, y)     -                     slt(x, y)
]]
for _ in each(right_shifts, sign_tests) do
  rule "[SHIFT]-[NAME]" [[
    o:SHIFT(VALUE, #top) when top == width(o) - 1 and top > 0 GUARD => EXTEND(TEST)
  ]]
end
rule "shr-sdiv-by-sign-bit" [[
  (lshr | ashr)(sdiv(x, #c), #top) when c == sign_bit(x) and top == width(x) - 1 and top > 0 => 0
]]
rule "lshr-not-sign" [[ lshr(bnot!(x), #c) when c == width(x) - 1 and c > 0 => zext(sgt(x, -1)) ]]

-- x % 2 is negative where x is negative and odd.
rule "lshr-srem-two-sign" [[
  lshr(srem!(x, 2), #c) when c == width(x) - 1 and c > 1 => band(lshr(x, c), x)
]]

-- A count reaches W only for 0, or for -1.
define "counts_to_top(x, c)" [[ is_pow2(width(x)) and width(x) > 1 and c == log2(width(x)) ]]
rule "lshr-count-zeros-top" [[ lshr((ctlz | cttz)(x), #c) when counts_to_top(x, c) => zext(eq(x, 0)) ]]
rule "lshr-ctpop-top" [[ lshr(ctpop(x), #c) when counts_to_top(x, c) => zext(eq(x, -1)) ]]

-- Whether a shift is better done at the width of x than at that of n.
define "is_native(x)" [[ width(x) == 1 or is_pow2(width(x)) and width(x) >= 8 and width(x) <= 64 ]]
define "narrows_well(x, n)" [[ lanes(x) > 1 or is_native(x) or not is_native(n) ]]

-- ext x >> C  =  ext (x >> C)
rule "lshr-of-zext-narrow" [[
  o:lshr(zext!(x), #c)
  when c > 0 and c < width(x) and narrows_well(x, o)
  => zext{nneg}(lshr{exact = o.exact}(x, c + 0))
]]
rule "ashr-of-sext-narrow" [[
  o:ashr(sext!(x), #c) when narrows_well(x, o) => sext(ashr(x, min(c, width(x) - 1)))
]]

-- A logical shift of `sext x` that keeps only sign copies, or exactly M bits.
rule "lshr-of-sext-bool" [[ o:lshr(sext(c<i1>), #k) => select(c, low(width(o) - k), 0) ]]
rule "lshr-of-sext-sign" [[
  o:lshr(sext!(x), #c) when c == width(o) - 1 and narrows_well(x, o) => zext(lshr(x, width(x) - 1))
]]
rule "lshr-of-sext-top" [[
  o:lshr(sext!(x), #c)
  when c == width(o) - width(x) and narrows_well(x, o)
  => zext(ashr(x, min(c, width(x) - 1)))
]]

-- x * (2^H + 1) holds x in both halves.
rule "lshr-mul-duplicate-halves" [[
  lshr(mul{nuw}(x, #k), #h) when width(x) == 2 * h and h > 1 and k == (1 << h) + 1 => x
]]

-- (x * (K << C)) >> C  =  x * K
rule "lshr-mul-divisible" [[
  lshr(mul!{nuw}(x, #k), #c) when c > 0 and k & low(c) == 0 => mul{nuw, nsw}(x, k >> c)
]]
rule "absorb-mul-negative-pow2" [[
  lshr(mul!(x, #k), #c) when signed(k) == -(1 << c) => band(sub(0, x), low(width(x) - c))
]]

-- bswap (zext x)  =  zext (bswap x) << (W - M)
rule "lshr-bswap-zext-far" [[
  o:lshr(bswap!(zext!(x)), #c)
  local spare = width(o) - width(x)
  when width(x) % 16 == 0 and c >= spare and c < width(o)
  => zext(lshr(bswap(x), c - spare))
]]
rule "lshr-bswap-zext-near" [[
  o:lshr(bswap!(zext!(x)), #c)
  local spare = width(o) - width(x)
  when width(x) % 16 == 0 and c < spare
  => shl{nuw}(zext(bswap(x)), spare - c)
]]

-- The bit above a sum is its carry. The narrow sum is meant to wrap, so it has no flags.
rule "lshr-add-bools" [[
  lshr(n:add(a:zext(c<i1>), b:zext(d<i1>)), 1)
  when uses(n) == 1 or uses(a) == 1 or uses(b) == 1
  => zext(band(c, d))
]]
define "is_carry(x, y, c)" [[ type(x) == type(y) and c == width(x) and c > 1 ]]
rule "lshr-add-carry" [[
  lshr(add!(zext!(x), zext!(y)), #c) when is_carry(x, y, c) => zext(ult(add(x, y), x))
]]
walker "lshr-add-carry-shared" {
  on = "root:lshr(sum:add(zext!(x), zext!(y)), #c) when is_carry(x, y, c)",
  run = function(graph, m)
    local users = m.sum:users()
    for _, user in ipairs(users) do
      if user ~= m.root and (user.op ~= "trunc" or user:width() > m.x:width()) then return nil end
    end
    graph:at(m.sum)
    local sum = graph:add(m.x, m.y)
    for _, user in ipairs(users) do
      if user ~= m.root then graph:replace(user, graph:resize("zext", sum, user.type)) end
    end
    graph:at()
    return graph:zext(graph:ult(sum, m.x), m.root.type)
  end,
}

-- (x << (W - 1)) >> (W - 1)  =  -(x & 1)
rule "ashr-splat-low-bit" [[
  ashr(shl!(x, #c), #c) when c == width(x) - 1 and c > 0 => sub{nsw}(0, band(x, 1))
]]

-- Sign-extending the top n bits of x, after they were shifted down by V - n.
define.pattern "width_less(w, n)" [[ zext?(sub(#w, zext?(n))) ]]
rule "ashr-top-field-signed" [[
  o:ashr(shl(t:trunc?(ashr(x, width_less(#v, n))), a:width_less(#w, n)), a)
  when w == width(o) and v == width(x)
  => t
]]
rule "ashr-top-field-unsigned" [[
  o:ashr(s:shl(t:trunc?(i:lshr(x, b:width_less(#v, n))), a:width_less(#w, n)), a)
  when w == width(o) and v == width(x) and (v == w or uses(s) == 1)
  => resize(sext, ashr{exact = i.exact}(x, b))
]]

-- ~x >> y  =  ~(x >> y)
rule "ashr-of-complement" [[ ashr(bnot!(x), y) => bnot(ashr(x, y)) ]]
