-- The algebra that a front end leaves undone. Code that another optimiser has seen has none of these
-- shapes, so they are only looked for at `-O2`.
phase "simplify"

-- Constants meet across another term.
rule "gather-constants" [[
  o:(add | mul | bor | bxor)(op(o)!(op(o)!(x, #a), y), #b) => op(o)(op(o)(x, y), op(o)(a, b))
]]
rule "gather-constants-of-both" [[
  o:(add | mul | bor | bxor)(op(o)!(x, #a), op(o)!(y, #b)) => op(o)(op(o)(x, y), op(o)(a, b))
]]
rule "gather-constants-of-difference" [[ sub(add!(x, #a), add!(y, #b)) => add(sub(x, y), sub(a, b)) ]]
rule "gather-constant-of-minuend" [[ add(sub!(add!(x, #a), y), #b) => add(sub(x, y), add(a, b)) ]]
rule "gather-constant-of-subtrahend" [[ add(sub!(x, add!(y, #a)), #b) => add(sub(x, y), sub(b, a)) ]]
rule "gather-constants-of-product" [[
  add(mul!(add!(x, #a), #k), #b) => add(mul(x, k), add(mul(a, k), b))
]]
rule "product-of-shifted" [[ mul(shl!(x, #s), #k) when s < width(x) => mul(x, shl(k, s)) ]]
rule "product-of-negation" [[ mul(sub!(0, x), #k) => mul(x, sub(0, k)) ]]
rule "product-of-negations" [[ mul(sub(0, x), sub(0, y)) => mul(x, y) ]]

-- x*a - x*b  =  x * (a - b)
rule "factor-out" [[ o:(add | sub)(mul!(x, a), mul!(x, b)) => mul(x, op(o)(a, b)) ]]
rule "factor-out-self" [[ o:(add | sub)(mul!(x, #a), x) => mul(x, op(o)(a, 1)) ]]
rule "factor-out-of-self" [[ sub(x, mul!(x, #a)) => mul(x, sub(1, a)) ]]

-- (x + y) - (x + z)  =  y - z
rule "cancel-common-term" [[ sub(add(x, y), add(x, z)) => sub(y, z) ]]
rule "cancel-common-subtrahend" [[ sub(sub(x, z), sub(y, z)) => sub(x, y) ]]
rule "join-differences" [[ add(sub(x, y), sub(y, z)) => sub(x, z) ]]

-- x - (x & m)  =  x & ~m
rule "sub-of-own-bits" [[ sub(x, band!(x, m)) => band(x, bnot(m)) ]]
rule "sum-of-or-and" [[ add(bor(x, y), band(x, y)) => add(x, y) ]]
rule "or-without-and" [[ (sub | bxor)(bor(x, y), band(x, y)) => bxor(x, y) ]]
rule "sum-of-disjoint-masks" [[ add(band!(x, #a), band!(x, #b)) when a & b == 0 => band(x, a | b) ]]

-- ~x & ~y  =  ~(x | y)
rule "and-of-complements" [[ band(bnot!(x), bnot!(y)) => bnot(bor(x, y)) ]]
rule "or-of-complements" [[ bor(bnot!(x), bnot!(y)) => bnot(band(x, y)) ]]
rule "negate-widened-bool" [[ bxor(zext!(c<i1>), 1) => zext(bnot(c)) ]]

-- (x & y) | (~x & z)  =  ((y ^ z) & x) ^ z
rule "choose-bits" [[
  (bor | bxor)(band!(x, y), band!(bnot!(x), z)) => bxor(band(bxor(y, z), x), z)
]]

-- x << n | x >> (W - n)  =  x rotated
rule "rotate-by-constant" [[
  (bor | bxor | add)(shl(x, #a), lshr(x, #b)) when a > 0 and b > 0 and a + b == width(x)
  when width(x) == 32 or width(x) == 64
  => rotl(x, a)
]]
for _ in
  each [[
  NAME   FIRST  SECOND  ROTATE
  left   shl    lshr    rotl
  right  lshr   shl     rotr
]]
do
  rule "rotate-[NAME]" [[
    bor(FIRST!(x, n:zext?(k)), SECOND!(x, zext?(sub(#w, k)))) when w == width(x) and is_pow2(w)
    => ROTATE(x, n)
  ]]
  rule "rotate-[NAME]-masked" [[
    bor(FIRST!(x, n:zext?(band(k, #m))), SECOND!(x, zext?(band(sub(#w, k), #m))))
    when m == width(x) - 1 and is_pow2(width(x)) and w & m == 0
    => ROTATE(x, n)
  ]]
end

-- x / 2^n  =  x >> n
rule "divide-by-shifted-one" [[ udiv(x, shl(1, n)) => lshr(x, n) ]]
rule "remainder-by-shifted-one" [[ urem(x, d:shl(1, _)) => band(x, add(d, -1)) ]]

-- C widens what it computes with. Only the low bits decide the low bits.
rule "narrow-with-constant" [[
  n:trunc(o:(add | mul | band | bor | bxor)!((zext | sext)(x), #c))
  when type(x) == type(n)
  => op(o)(x, trunc<type(n)>(c))
]]
rule "narrow-with-value" [[
  n:trunc(o:(add | sub | mul | band | bor | bxor)!((zext | sext)(x), y))
  when type(x) == type(n) and not is_constant(y)
  => op(o)(x, trunc<type(n)>(y))
]]

rule "freeze-below-bitcast" [[
  n:bitcast(freeze!(bitcast(x))) when is_float(x) and lanes(x) == 1 and type(n) == type(x) => freeze(x)
]]

-- Addresses.
rule "pointer-of-own-bits" [[ inttoptr(ptrtoint<i64>(p)) => p ]]
rule "bits-of-own-pointer" [[ ptrtoint<i64>(inttoptr(x<i64>)) => x ]]
rule "distance-from-base" [[ sub(ptrtoint<i64>(ptradd(p, i)), ptrtoint(p)) => i ]]
rule "distance-within-base" [[
  sub(ptrtoint<i64>(ptradd(p, i)), ptrtoint(ptradd(p, j))) => sub(i, j)
]]

-- Floats, where no bit of the result changes.
rule "fmul-one" [[ (fmul | fdiv)(x, 1.0) => x ]]
rule "fmul-minus-one" [[ (fmul | fdiv)(x, -1.0) => fneg(x) ]]
rule "fsub-constant" [[ o:fsub(x, #c) => fadd{flags = o}(x, fneg(c)) ]]
rule "fadd-negation" [[ o:fadd(x, fneg(y)) => fsub{flags = o}(x, y) ]]
rule "fsub-negation" [[ o:fsub(x, fneg(y)) => fadd{flags = o}(x, y) ]]
rule "fptrunc-of-fpext" [[ n:fptrunc(fpext(x)) when type(n) == type(x) => x ]]

-- x / 2^k  =  x * 2^-k, where both are normal numbers
for _ in
  each [[
  T       FRACTION  EXPONENTS
  float   23        254
  double  52        2046
]]
do
  rule "divide-[T]-by-power-of-two" [[
    o:fdiv<T>(x, #c) local b = float_bits(c) local exponent = b >> FRACTION
    when b & low(FRACTION) == 0 and exponent > 0 and exponent < EXPONENTS
    => fmul{flags = o}(x, float_of_bits((EXPONENTS - exponent) << FRACTION))
  ]]
end
