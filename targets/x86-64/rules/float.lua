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

for fill in
  variants.of(
    variants.floats,
    variants.table [[
    op    name
    fadd  add
    fsub  sub
    fmul  mul
    fdiv  div
  ]]
  )
do
  rule(fill "x86-[op]-load-[type]")(fill [[
    [op](x, l:load!<[type]>(p)) when l.plain => $[name][w]_load{from = l}(x, as_address(p))
  ]])
  rule(fill "x86-[op]-constant-[type]")(fill [[
    [op](x, c:const<[type]>) => $[name][w]_constant(x, pool_address(c))
  ]])
  rule(fill "x86-[op]-[type]")(fill [[ [op]<[type]>(x, y) => $[name][w](x, y) ]])
end

define "x86_is_number(c)" [[
  float_bits(c) % sign_bit(c) <= (width(c) == 32 and 0xff << 23 or 0x7ff << 52)
]]

-- min(x, y) = x < y ? x : y, and max likewise: both give y for a NaN or for two zeros.
for fill in
  variants.of(
    variants.floats,
    variants.table [[
    name  holds  mirrored  fails  mirrored_fails  op      join  losing_sign
    min   folt   fogt      fuge   fule            minnum  or    0
    max   fogt   folt      fule   fuge            maxnum  and   1
  ]]
  )
do
  rule(fill "x86-[name]-[type]")(fill [[
    select<[type]>([holds](x, y) | [mirrored](y, x), x, y)
    | select<[type]>([fails](x, y) | [mirrored_fails](y, x), y, x)
    => $[name][w](x, y)
  ]])
  -- Without `nsz`, `minnum` and `maxnum` put -0 below 0.
  rule(fill "x86-[op]-constant-[type]")(fill [[
    n:[op]<[type]>(x, c:const)
    when x86_is_number(c) and (n.nsz or float_bits(c) ~= [losing_sign] * sign_bit(c))
    => $[name][w]_constant(x, pool_address(c))
  ]])
  rule(fill "x86-[op]-nnan-[type]")(fill [[
    n:[op]{nnan}<[type]>(x, y) local one_way = $[name][w](x, y)
    => n.nsz and one_way or $[join]ps_scalar(one_way, $[name][w](y, x))
  ]])
  rule(fill "x86-[op]-[type]")(fill [[
    [op]{nsz}<[type]>(x, y) local nan = $cmpunord[w](x, x)
    => $orps_scalar($andnps_scalar(nan, $[name][w](y, x)), $andps_scalar(nan, y))
  ]])
end

-- Equal values differ at most in their sign, so their bits are joined.
for fill in variants.of(variants.floats) do
  rule(fill "x86-minnum-ordered-[type]")(fill [[
    minnum<[type]>(x, y) local nan = $cmpunord[w](x, x)
    => $orps_scalar($andps_scalar($orps_scalar($cmpeq[w](x, y), nan), y),
                    $andnps_scalar(nan, $min[w](y, x)))
  ]])
  rule(fill "x86-maxnum-ordered-[type]")(fill [[
    maxnum<[type]>(x, y) local nan = $cmpunord[w](x, x)
    => $andps_scalar($orps_scalar($max[w](y, x), nan),
                     $orps_scalar($andnps_scalar(nan, $cmpneq[w](x, y)), y))
  ]])
end

-- A compare gives a mask of its own width, which picks between values that are no wider.
for fill in variants.of(variants.floats, variants.float_masks) do
  local guard = "when width(a) == [bits] and is_float(r) and width(r) <= [bits] "
  rule(fill "x86-mask-[mask]-[type]")(
    fill("r:select([compare], x, 0.0) " .. guard .. "=> $andps_scalar($cmp[mask][w](a, b), x)")
  )
  rule(fill "x86-mask-not-[mask]-[type]")(
    fill("r:select([compare], 0.0, y) " .. guard .. "=> $andnps_scalar($cmp[mask][w](a, b), y)")
  )
  rule(fill "x86-blend-[mask]-[type]")(fill("r:select([compare], x, y) " .. guard .. [[
    local m = $cmp[mask][w](a, b) => $orps_scalar($andps_scalar(x, m), $andnps_scalar(m, y))
  ]]))
end
rule "x86-choose-float" [[ select(c, x, y) when is_float(x) => $choose_float(x, y, as_condition(c)) ]]

for fill in variants.of(variants.floats) do
  rule(fill "x86-constant-[type]")(fill [[ c:const<[type]> => $mov[w]_constant(pool_address(c)) ]])
  rule(fill "x86-sqrt-[type]")(fill [[ sqrt<[type]>(x) => $sqrt[w](x) ]])
  -- These read 16 bytes.
  local sign = fill "pool_address((1 << [bits] - 1)<[lanes] x i[bits]>)"
  local magnitude = fill "pool_address(low([bits] - 1)<[lanes] x i[bits]>)"
  rule(fill "x86-negative-[type]")(
    fill "fneg<[type]>(fabs!(x)) => $orps_scalar_constant(x, " .. sign .. ")"
  )
  rule(fill "x86-fneg-[type]")(fill "fneg<[type]>(x) => $xorps_scalar_constant(x, " .. sign .. ")")
  rule(fill "x86-fabs-[type]")(
    fill "fabs<[type]>(x) => $andps_scalar_constant(x, " .. magnitude .. ")"
  )
  rule(fill "x86-copysign-[type]")(fill [[
    copysign<[type]>(x, y) => $orps_scalar(fabs(x), $andps_scalar_constant(y, ]] .. sign .. "))")
  rule(fill "x86-fptosi-[type]-i32")(fill [[ fptosi<i32>(x<[type]>) => $cvtt[w]2si(x) ]])
  rule(fill "x86-fptosi-[type]-i64")(fill [[ fptosi<i64>(x<[type]>) => $cvtt[w]2siq(x) ]])
  rule(fill "x86-bits-of-[type]")(fill [[ bitcast<i[bits]>(x<[type]>) => $[move]_from_float(x) ]])
  rule(fill "x86-[type]-of-bits")(fill [[ bitcast<[type]>(x<i[bits]>) => $[move]_to_float(x) ]])
end

for fill in
  variants.of(
    variants.floats,
    variants.table [[
    source  suffix
    i32     l
    i64     q
  ]]
  )
do
  rule(fill "x86-sitofp-load-[source]-[type]")(fill [[
    sitofp<[type]>(l:load!<[source]>(p)) when l.plain => $cvtsi2[w][suffix]_load{from = l}(as_address(p))
  ]])
  rule(fill "x86-sitofp-[source]-[type]")(
    fill [[ sitofp<[type]>(x<[source]>) => $cvtsi2[w][suffix](x) ]]
  )
end
