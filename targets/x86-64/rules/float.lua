-- Scalar floating point, in the low lane of an XMM register.
local variants = require "ldag.targets.x86-64.variants"

target "x86-64"
phase "select"

rule "x86-float-zero" [[ c:const when is_float(c) and float_bits(c) == 0 => $float_zero() ]]
-- The way through a general register is slow, and `floor` is often written so.
rule "x86-truncate-float" [[
  sitofp<float>(fptosi<i32>(x<float>)) => $vector_as_float($cvtdq2ps($cvttps2dq($float_as_vector(x))))
]]
rule "x86-truncate-double" [[
  sitofp<double>(fptosi<i32>(x<double>))
  => $vector_as_float($cvtdq2pd($cvttpd2dq($float_as_vector(x))))
]]
rule "x86-fpext" [[ fpext(x) => $cvtss2sd(x) ]]
rule "x86-fptrunc" [[ fptrunc(x) => $cvtsd2ss(x) ]]

local arithmetic = [[
  OP    NAME
  fadd  add
  fsub  sub
  fmul  mul
  fdiv  div
]]
for _ in each(variants.floats, arithmetic) do
  rule "x86-[OP]-load-[T]" [[
    OP(x, l:load!<T>(p)) when l.plain => $[NAME][W]_load{from = l}(x, as_address(p))
  ]]
  rule "x86-[OP]-constant-[T]" [[
    OP(x, c:const<T>) => $[NAME][W]_constant(x, pool_address(c))
  ]]
  rule "x86-[OP]-[T]" [[ OP<T>(x, y) => $[NAME][W](x, y) ]]
end

define "x86_is_number(c)" [[
  float_bits(c) % sign_bit(c) <= (width(c) == 32 and 0xff << 23 or 0x7ff << 52)
]]

-- min(x, y) = x < y ? x : y, and max likewise: both give y for a NaN or for two zeros.
local extremes = [[
  NAME  HOLDS  MIRRORED  FAILS  MIRRORED_FAILS  OP      JOIN  LOSING_SIGN
  min   folt   fogt      fuge   fule            minnum  or    0
  max   fogt   folt      fule   fuge            maxnum  and   1
]]
for _ in each(variants.floats, extremes) do
  rule "x86-[NAME]-[T]" [[
    select<T>(HOLDS(x, y) | MIRRORED(y, x), x, y)
    | select<T>(FAILS(x, y) | MIRRORED_FAILS(y, x), y, x)
    => $[NAME][W](x, y)
  ]]
  -- Without `nsz`, `minnum` and `maxnum` put -0 below 0.
  rule "x86-[OP]-constant-[T]" [[
    n:OP<T>(x, c:const)
    when x86_is_number(c) and (n.nsz or float_bits(c) ~= LOSING_SIGN * sign_bit(c))
    => $[NAME][W]_constant(x, pool_address(c))
  ]]
  rule "x86-[OP]-nnan-[T]" [[
    n:OP{nnan}<T>(x, y) local one_way = $[NAME][W](x, y)
    => n.nsz and one_way or $[JOIN]ps_scalar(one_way, $[NAME][W](y, x))
  ]]
  rule "x86-[OP]-[T]" [[
    OP{nsz}<T>(x, y) local nan = $cmpunord[W](x, x)
    => $orps_scalar($andnps_scalar(nan, $[NAME][W](y, x)), $andps_scalar(nan, y))
  ]]
end

-- Equal values differ at most in their sign, so their bits are joined.
for _ in each(variants.floats) do
  rule "x86-minnum-ordered-[T]" [[
    minnum<T>(x, y) local nan = $cmpunord[W](x, x)
    => $orps_scalar($andps_scalar($orps_scalar($cmpeq[W](x, y), nan), y),
                    $andnps_scalar(nan, $min[W](y, x)))
  ]]
  rule "x86-maxnum-ordered-[T]" [[
    maxnum<T>(x, y) local nan = $cmpunord[W](x, x)
    => $andps_scalar($orps_scalar($max[W](y, x), nan),
                     $orps_scalar($andnps_scalar(nan, $cmpneq[W](x, y)), y))
  ]]
end

-- A compare gives a mask of its own width, which picks between values that are no wider.
local fits = "when width(a) == BITS and is_float(r) and width(r) <= BITS"
for _ in each(variants.floats, variants.float_masks, { A = "a", FITS = fits }) do
  rule "x86-mask-[MASK]-[T]" [[
    r:select(COMPARE, x, 0.0) FITS => $andps_scalar($cmp[MASK][W](a, b), x)
  ]]
  rule "x86-mask-not-[MASK]-[T]" [[
    r:select(COMPARE, 0.0, y) FITS => $andnps_scalar($cmp[MASK][W](a, b), y)
  ]]
  rule "x86-blend-[MASK]-[T]" [[
    r:select(COMPARE, x, y) FITS
    local m = $cmp[MASK][W](a, b) => $orps_scalar($andps_scalar(x, m), $andnps_scalar(m, y))
  ]]
end
rule "x86-choose-float" [[ select(c, x, y) when is_float(x) => $choose_float(x, y, as_condition(c)) ]]

-- The instructions that take these read 16 bytes.
local masks = {
  SIGN = "pool_address((1 << BITS - 1)<LANES x i[BITS]>)",
  MAGNITUDE = "pool_address(low(BITS - 1)<LANES x i[BITS]>)",
}
for _ in each(variants.floats, masks) do
  rule "x86-constant-[T]" [[ c:const<T> => $mov[W]_constant(pool_address(c)) ]]
  rule "x86-sqrt-[T]" [[ sqrt<T>(x) => $sqrt[W](x) ]]
  rule "x86-negative-[T]" [[ fneg<T>(fabs!(x)) => $orps_scalar_constant(x, SIGN) ]]
  rule "x86-fneg-[T]" [[ fneg<T>(x) => $xorps_scalar_constant(x, SIGN) ]]
  rule "x86-fabs-[T]" [[ fabs<T>(x) => $andps_scalar_constant(x, MAGNITUDE) ]]
  rule "x86-copysign-[T]" [[ copysign<T>(x, y) => $orps_scalar(fabs(x), $andps_scalar_constant(y, SIGN)) ]]
  rule "x86-fptosi-[T]-i32" [[ fptosi<i32>(x<T>) => $cvtt[W]2si(x) ]]
  rule "x86-fptosi-[T]-i64" [[ fptosi<i64>(x<T>) => $cvtt[W]2siq(x) ]]
  rule "x86-bits-of-[T]" [[ bitcast<i[BITS]>(x<T>) => $[MOVE]_from_float(x) ]]
  rule "x86-[T]-of-bits" [[ bitcast<T>(x<i[BITS]>) => $[MOVE]_to_float(x) ]]
end

local sources = [[
  SOURCE  SUFFIX
  i32     l
  i64     q
]]
for _ in each(variants.floats, sources) do
  rule "x86-sitofp-load-[SOURCE]-[T]" [[
    sitofp<T>(l:load!<SOURCE>(p)) when l.plain => $cvtsi2[W][SUFFIX]_load{from = l}(as_address(p))
  ]]
  rule "x86-sitofp-[SOURCE]-[T]" [[ sitofp<T>(x<SOURCE>) => $cvtsi2[W][SUFFIX](x) ]]
end
