-- Operations that work lane by lane on an XMM register, and its constants, loads and stores.
local variants = require "ldag.targets.x86-64.variants"

target "x86-64"

-- x * (2^n + 1)  =  (x << n) + x, and likewise for 2^n - 1. Only words have a quick product.
phase "late"
for _ in
  each [[
  OP   POWER
  add  c - 1
  sub  c + 1
]]
do
  rule "x86-mul-as-shift-and-[OP]" [[
    mul(x, #c) when lanes(x) > 1 and width(x) >= 32 and c > 2 and c < sign_bit(x) and is_pow2(POWER)
    => OP(shl(x, log2(POWER)), x)
  ]]
end

phase "select"

local bytes, words, doublewords = table.unpack(variants.integer_vectors)

-- Only `movups` takes an address that is not a multiple of 16.
define "x86_is_aligned(l)" [[ l.plain and l.align >= 16 ]]

---Declares the rules for instructions whose second operand may be in memory. In a loop, a constant
---is better kept in a register: loads of vectors are the scarcer resource.
---@param vectors ldag.Row[]
---@param rows string an opcode and its instruction, between commas
local function binary(vectors, rows)
  local operations = {}
  for op, name in rows:gmatch "([%w_]+) ([^%s,]+)" do
    operations[#operations + 1] = { OP = op, TITLE = op:gsub("_", "-"), NAME = name }
  end
  for _ in each(vectors, operations) do
    rule "x86-[TITLE]-load-[TAG]" [[
      OP(x<T>, l:load!(p)) when x86_is_aligned(l) and not is_constant(x)
      => $[NAME]_load{from = l}(x, as_address(p))
    ]]
    rule "x86-[TITLE]-constant-[TAG]" [[
      r:OP(x<T>, c:const) when loop_depth(r) == 0 => $[NAME]_constant(x, pool_address(c))
    ]]
    rule "x86-[TITLE]-[TAG]" [[ OP(x<T>, y) => $[NAME](x, y) ]]
  end
end

for _ in each(variants.integer_vectors) do
  rule "x86-zero-[TAG]" [[ 0<T> => $vector_zero() ]]
  rule "x86-ones-[TAG]" [[ -1<T> => $vector_ones() ]]
  rule "x86-and-not-[TAG]" [[ band<T>(bxor(x, -1), y) => $pandn(x, y) ]]
  rule "x86-flip-sign-of-sum-[TAG]" [[
    bxor<T>(add!(x, #a), #b) when b == sign_bit(x) => add(x, a ~ b)
  ]]
  -- The first operand of `pcmpgt` is overwritten, so it had better not be the constant.
  rule "x86-select-below-[TAG]" [[
    select<T>(slt!(v, #c), x, y) when c ~= sign_bit(v) and c ~= 0
    => select(sgt<T>(v, signed(c) - 1), y, x)
  ]]
  rule "x86-mask-both-[TAG]" [[ select<T>(m, x, 0) => $pand(m, x) ]]
  rule "x86-mask-not-[TAG]" [[ select<T>(m, 0, y) => $pandn(m, y) ]]
  rule "x86-mask-either-[TAG]" [[ select<T>(m, -1, y) => $por(m, y) ]]
end

for _ in each(variants.float_vectors) do
  rule "x86-zero-[TAG]" [[ 0.0<T> => $vector_zero() ]]
  rule "x86-sqrt-[TAG]" [[ sqrt<T>(x) => $sqrt[W](x) ]]
  rule "x86-min-[TAG]" [[
    select<T>(folt(x, y) | fogt(y, x), x, y) => $min[W](x, y)
  ]]
  rule "x86-max-[TAG]" [[
    select<T>(fogt(x, y) | folt(y, x), x, y) => $max[W](x, y)
  ]]
  rule "x86-mask-both-[TAG]" [[ select<T>(m, x, 0.0) => $pand(m, x) ]]
  rule "x86-mask-not-[TAG]" [[ select<T>(m, 0.0, y) => $pandn(m, y) ]]
end

for _ in each(variants.float_vectors, variants.float_masks, { A = "a<T>" }) do
  rule "x86-mask-[MASK]-[TAG]" [[ COMPARE => $cmp[MASK][W](a, b) ]]
end

for _ in each(variants.vectors) do
  rule "x86-constant-[TAG]" [[ c:const<T> => $movaps_constant(pool_address(c)) ]]
  rule "x86-load-[TAG]" [[ l:load<T>(p) => $movups_load{from = l}(as_address(p)) ]]
  rule "x86-store-[TAG]" [[
    s:store(x<T>, p) when s.bits == BITS => $movups_store{from = s}(x, as_address(p))
  ]]
  rule "x86-cast-[TAG]" [[ bitcast<T>(x) => x ]]
  rule "x86-blend-[TAG]" [[ select<T>(m, x, y) => $por($pand(x, m), $pandn(m, y)) ]]
end

rule "x86-sitofp-v4f32" [[ sitofp<4 x float>(x) => $cvtdq2ps(x) ]]
rule "x86-fptosi-v4i32" [[ fptosi<4 x i32>(x) => $cvttps2dq(x) ]]

for _ in each { bytes, words } do
  rule "x86-average-[TAG]" [[
    sub<T>(bor(x, y), lshr(bxor(x, y), 1)) => $pavg[W](x, y)
  ]]
end

binary(variants.integer_vectors, "add padd[W], sub psub[W], band pand, bor por, bxor pxor")
binary(variants.float_vectors, "fadd add[W], fsub sub[W], fmul mul[W], fdiv div[W]")
binary({ bytes, words }, "sadd_sat padds[W], uadd_sat paddus[W]")
binary({ bytes, words }, "ssub_sat psubs[W], usub_sat psubus[W]")
binary({ bytes }, "umin pminub, umax pmaxub")
binary({ words }, "smin pminsw, smax pmaxsw, mul pmullw, smulh pmulhw, umulh pmulhuw")

-- Compares.

for _ in each { bytes, words, doublewords } do
  rule "x86-eq-zero-[TAG]" [[ eq(x<T>, z:0) => $pcmpeq[W](x, z) ]]
  rule "x86-slt-[TAG]" [[ slt(x<T>, y) => $pcmpgt[W](y, x) ]]
end
binary({ bytes, words, doublewords }, "eq pcmpeq[W], sgt pcmpgt[W]")

-- The least and the greatest that SSE2 lacks.
rule "x86-umin-v8i16" [[ umin<8 x i16>(x, y) => sub(x, usub_sat(x, y)) ]]
rule "x86-umax-v8i16" [[ umax<8 x i16>(x, y) => add(usub_sat(x, y), y) ]]
for _ in
  each [[
  NAME  TEST
  min   slt
  max   sgt
]]
do
  rule "x86-s[NAME]-v4i32" [[ s[NAME]<4 x i32>(x, y) => select(TEST<4 x i32>(x, y), x, y) ]]
  rule "x86-u[NAME]-small-v4i32" [[
    u[NAME]<4 x i32>(x, y) when is_nonnegative(x) and is_nonnegative(y) => s[NAME](x, y)
  ]]
  rule "x86-u[NAME]-v4i32" [[
    u[NAME]<4 x i32>(x, y) => select(TEST<4 x i32>(bxor(x, 1 << 31), bxor(y, 1 << 31)), x, y)
  ]]
end

-- The orders of `pshufd` name a doubleword for each two bits, the lowest first.
define "x86_order(a, b, c, d)" [[ a % 4 + b % 4 * 4 + c % 4 * 16 + d % 4 * 64 ]]
define "x86_high_halves()" [[ x86_order(1, 1, 3, 3) ]]

rule "x86-eq-v2i64" [[
  eq(x<2 x i64>, y) local halves = $pcmpeqd(x, y)
  => $pand($pshufd(halves, x86_order(1, 0, 3, 2)), halves)
]]
rule "x86-negative-v2i64" [[ slt(x<2 x i64>, 0) => ashr(x, 63) ]]
-- Where the high halves are equal, that of y - x is the borrow from the low ones.
rule "x86-sgt-v2i64" [[
  sgt(x<2 x i64>, y) | slt(y<2 x i64>, x)
  => $pshufd($por($pand($psubq(y, x), $pcmpeqd(x, y)), $pcmpgtd(x, y)), x86_high_halves())
]]

-- Products. `pmuludq` multiplies the low halves of each quadword.

define "x86_fits_half(x)" [[ known_zero(x) >> 32 == low(32) ]]

rule "x86-mul-halves-masked" [[
  mul<2 x i64>(band(x, 0xffffffff), y) when x86_fits_half(y) => $pmuludq(x, y)
]]
rule "x86-mul-halves" [[
  mul<2 x i64>(x, y) when x86_fits_half(x) and x86_fits_half(y) => $pmuludq(x, y)
]]
rule "x86-mul-by-half" [[
  mul<2 x i64>(x, y) when x86_fits_half(y)
  => $paddq($pmuludq(x, y), $psllq_immediate($pmuludq(lshr(x, 32), y), 32))
]]
rule "x86-mul-v2i64" [[
  mul<2 x i64>(x, y)
  local middle = $paddq($pmuludq(lshr(x, 32), y), $pmuludq(lshr(y, 32), x))
  => $paddq($pmuludq(x, y), $psllq_immediate(middle, 32))
]]

-- `pmaddwd` adds two signed products of words; the second is 0 if one high word is.
rule "x86-mul-of-words" [[
  mul<4 x i32>(x, y) when sign_bits(x) > 16 and largest(y) < 1 << 15 => $pmaddwd(x, y)
]]
rule "x86-mul-of-extended-word" [[
  mul<4 x i32>(x, ashr!(y, 16)) when sign_bits(x) > 16 => $pmaddwd(x, lshr(y, 16))
]]
rule "x86-mul-of-signed-words" [[
  mul<4 x i32>(x, y) when sign_bits(x) > 16 and sign_bits(y) > 16 => $pmaddwd(x, band(y, 0xffff))
]]
rule "x86-mul-by-splat" [[
  mul<4 x i32>(x, y:(#_c | splat(_)))
  local even = $pmuludq(x, y) local odd = $pmuludq($pshufd(x, x86_high_halves()), y)
  => $pshufd($shufps(even, odd, x86_order(0, 2, 0, 2)), x86_order(0, 2, 1, 3))
]]
rule "x86-mul-v4i32" [[
  mul<4 x i32>(x, y)
  local even = $pmuludq(x, y)
  local odd = $pmuludq($pshufd(x, x86_high_halves()), $pshufd(y, x86_high_halves()))
  => $pshufd($shufps(even, odd, x86_order(0, 2, 0, 2)), x86_order(0, 2, 1, 3))
]]
rule "x86-umulh-v4i32" [[
  umulh<4 x i32>(x, y)
  local odd_factors = shufflevector(y, y, build_vector<4 x i32>(1, 1, 3, 3))
  local odd = $pmuludq($pshufd(x, x86_high_halves()), odd_factors)
  => $pshufd($shufps($pmuludq(x, y), odd, x86_order(1, 3, 1, 3)), x86_order(0, 2, 1, 3))
]]
-- A negative factor, read as unsigned, is too large by 2^32.
rule "x86-smulh-by-constant-v4i32" [[
  smulh<4 x i32>(x, #c) local high = sub(umulh(x, c), band(ashr(x, 31), c))
  => signed(c) < 0 and sub(high, x) or high
]]
rule "x86-smulh-v4i32" [[
  smulh<4 x i32>(x, y) => sub(sub(umulh(x, y), band(ashr(x, 31), y)), band(ashr(y, 31), x))
]]
rule "x86-mul-v16i8" [[
  mul<16 x i8>(x, y) local a = bitcast<8 x i16>(x) local b = bitcast<8 x i16>(y)
  => $por(band(mul(a, b), 0xff), mul(lshr(a, 8), band(b, 0xff00)))
]]
