-- Operations that work lane by lane on an XMM or YMM register, and its constants, loads and stores.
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

local bytes, words, doublewords, quadwords = table.unpack(variants.integer_vectors)
local both_sizes = variants.both_sizes

---Declares the rules for instructions whose second operand may be in memory. In a loop, a constant
---is better kept in a register: loads of vectors are the scarcer resource.
---@param vectors ldag.Row[]
---@param rows string an opcode and its instruction, between commas
---@param ending? string of the rules' names
local function binary(vectors, rows, ending)
  local operations = {}
  for op, name in rows:gmatch "([%w_]+) ([^%s,]+)" do
    operations[#operations + 1] =
      { OP = op, TITLE = op:gsub("_", "-") .. (ending or ""), NAME = name }
  end
  for row in each(both_sizes(vectors), operations) do
    -- Without AVX, only `movups` takes an address that is not a multiple of 16.
    if row.TOTAL == 128 then
      rule "x86-[TITLE]-load-[TAG]" [[
        OP(x<T>, l:load!(p)) when l.plain and l.align >= 16 and not is_constant(x)
        => $[NAME]_load{from = l}(x, as_address(p))
      ]]
    end
    for _ in each { V = row.TOTAL == 128 and "v" or "" } do
      rule "x86-[TITLE]-any-load-[TAG]" [[
        OP(x<T>, l:load!(p)) when l.plain and not is_constant(x)
        => $[V][NAME]_load[Y]{from = l}(x, as_address(p))
      ]]
    end
    rule "x86-[TITLE]-constant-[TAG]" [[
      r:OP(x<T>, c:const) when loop_depth(r) == 0 => $[NAME]_constant[Y](x, pool_address(c))
    ]]
    rule "x86-[TITLE]-[TAG]" [[ OP(x<T>, y) => $[NAME][Y](x, y) ]]
  end
end

for _ in each(both_sizes(variants.integer_vectors)) do
  rule "x86-zero-[TAG]" [[ 0<T> => $vector_zero[Y]() ]]
  rule "x86-ones-[TAG]" [[ -1<T> => $vector_ones[Y]() ]]
  rule "x86-and-not-[TAG]" [[ band<T>(bxor(x, -1), y) => $pandn[Y](x, y) ]]
  rule "x86-flip-sign-of-sum-[TAG]" [[
    bxor<T>(add!(x, #a), #b) GATE when b == sign_bit(x) => add(x, a ~ b)
  ]]
  -- The first operand of `pcmpgt` is overwritten, so it had better not be the constant.
  rule "x86-select-below-[TAG]" [[
    select<T>(slt!(v, #c), x, y) GATE when c ~= sign_bit(v) and c ~= 0
    => select(sgt<T>(v, signed(c) - 1), y, x)
  ]]
  rule "x86-mask-both-[TAG]" [[ select<T>(m, x, 0) => $pand[Y](m, x) ]]
  rule "x86-mask-not-[TAG]" [[ select<T>(m, 0, y) => $pandn[Y](m, y) ]]
  rule "x86-mask-either-[TAG]" [[ select<T>(m, -1, y) => $por[Y](m, y) ]]
end

for _ in each(both_sizes(variants.float_vectors)) do
  rule "x86-zero-[TAG]" [[ 0.0<T> => $vector_zero[Y]() ]]
  rule "x86-sqrt-[TAG]" [[ sqrt<T>(x) => $sqrt[W][Y](x) ]]
  rule "x86-min-[TAG]" [[
    select<T>(folt(x, y) | fogt(y, x), x, y) => $min[W][Y](x, y)
  ]]
  rule "x86-max-[TAG]" [[
    select<T>(fogt(x, y) | folt(y, x), x, y) => $max[W][Y](x, y)
  ]]
  rule "x86-mask-both-[TAG]" [[ select<T>(m, x, 0.0) => $pand[Y](m, x) ]]
  rule "x86-mask-not-[TAG]" [[ select<T>(m, 0.0, y) => $pandn[Y](m, y) ]]
end

for _ in each(both_sizes(variants.float_vectors), variants.float_masks, { A = "a<T>" }) do
  rule "x86-mask-[MASK]-[TAG]" [[ COMPARE => $cmp[MASK][W][Y](a, b) ]]
end

for _ in each(both_sizes(variants.vectors)) do
  rule "x86-constant-[TAG]" [[ c:const<T> => $movaps_constant[Y](pool_address(c)) ]]
  rule "x86-load-[TAG]" [[ l:load<T>(p) => $movups_load[Y]{from = l}(as_address(p)) ]]
  rule "x86-store-[TAG]" [[
    s:store(x<T>, p) when s.bits == BITS => $movups_store[Y]{from = s}(x, as_address(p))
  ]]
  rule "x86-cast-[TAG]" [[ bitcast<T>(x) GATE => x ]]
end

for row in each(both_sizes(variants.vectors)) do
  for _ in each { NAME = ({ [32] = "vblendvps", [64] = "vblendvpd" })[row.BITS] or "vpblendvb" } do
    rule "x86-blendv-[TAG]" [[ select<T>(m, x, y) => $[NAME][Y](y, x, m) ]]
  end
end
for _ in each(variants.vectors) do
  rule "x86-blend-[TAG]" [[ select<T>(m, x, y) => $por($pand(x, m), $pandn(m, y)) ]]
end

rule "x86-sitofp-v4f32" [[ sitofp<4 x float>(x) => $cvtdq2ps(x) ]]
rule "x86-fptosi-v4i32" [[ fptosi<4 x i32>(x) => $cvttps2dq(x) ]]

for _ in each(both_sizes { bytes, words }) do
  rule "x86-average-[TAG]" [[
    sub<T>(bor(x, y), lshr(bxor(x, y), 1)) => $pavg[W][Y](x, y)
  ]]
end

binary(variants.integer_vectors, "add padd[W], sub psub[W], band pand, bor por, bxor pxor")
binary(variants.float_vectors, "fadd add[W], fsub sub[W], fmul mul[W], fdiv div[W]")
binary({ bytes, words }, "sadd_sat padds[W], uadd_sat paddus[W]")
binary({ bytes, words }, "ssub_sat psubs[W], usub_sat psubus[W]")
binary({ bytes }, "umin pminub, umax pmaxub")
binary({ words }, "smin pminsw, smax pmaxsw, mul pmullw, smulh pmulhw, umulh pmulhuw")
for _ in each(both_sizes { bytes, words, doublewords }) do
  rule "x86-abs-[TAG]" [[ abs<T>(x) => $pabs[W][Y](x) ]]
end

-- Compares.

for _ in each(both_sizes(variants.integer_vectors)) do
  rule "x86-eq-zero-[TAG]" [[ eq(x<T>, z:0) => $pcmpeq[W][Y](x, z) ]]
  rule "x86-slt-[TAG]" [[ slt(x<T>, y) => $pcmpgt[W][Y](y, x) ]]
end
binary({ bytes, words, doublewords }, "eq pcmpeq[W], sgt pcmpgt[W]")

-- With SSE4. The rules that do without have the plain names.
binary({ quadwords }, "eq pcmpeqq, sgt pcmpgtq", "-sse4")
binary({ bytes, doublewords }, "smin pmins[W], smax pmaxs[W]", "-sse4")
binary({ words, doublewords }, "umin pminu[W], umax pmaxu[W]", "-sse4")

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

for _ in each(both_sizes { quadwords }) do
  rule "x86-mul-halves-masked[SIZE]" [[
    mul<T>(band(x, 0xffffffff), y) when x86_fits_half(y) => $pmuludq[Y](x, y)
  ]]
  rule "x86-mul-halves[SIZE]" [[
    mul<T>(x, y) when x86_fits_half(x) and x86_fits_half(y) => $pmuludq[Y](x, y)
  ]]
  rule "x86-mul-signed-halves[SIZE]" [[
    mul<T>(x, y) when sign_bits(x) > 32 and sign_bits(y) > 32 => $pmuldq[Y](x, y)
  ]]
  rule "x86-mul-by-half[SIZE]" [[
    mul<T>(x, y) when x86_fits_half(y)
    => $paddq[Y]($pmuludq[Y](x, y), $psllq_immediate[Y]($pmuludq[Y](lshr(x, 32), y), 32))
  ]]
  rule "x86-mul-[TAG]" [[
    mul<T>(x, y)
    local middle = $paddq[Y]($pmuludq[Y](lshr(x, 32), y), $pmuludq[Y](lshr(y, 32), x))
    => $paddq[Y]($pmuludq[Y](x, y), $psllq_immediate[Y](middle, 32))
  ]]
end

-- `pmaddwd` adds two signed products of words; the second is 0 if one high word is.
for _ in each(both_sizes { doublewords }) do
  rule "x86-mul-of-words[SIZE]" [[
    mul<T>(x, y) when sign_bits(x) > 16 and largest(y) < 1 << 15 => $pmaddwd[Y](x, y)
  ]]
end
binary({ doublewords }, "mul pmulld", "-sse4")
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
for _ in each(both_sizes { doublewords }) do
  rule "x86-umulh-[TAG]" [[
    umulh<T>(x, y)
    local odd_factors = shufflevector(y, y, [i | 1 for i < TOTAL // 32])
    local odd = $pmuludq[Y]($pshufd[Y](x, x86_high_halves()), odd_factors)
    => $pshufd[Y]($shufps[Y]($pmuludq[Y](x, y), odd, x86_order(1, 3, 1, 3)), x86_order(0, 2, 1, 3))
  ]]
  -- A negative factor, read as unsigned, is too large by 2^32.
  rule "x86-smulh-by-constant-[TAG]" [[
    smulh<T>(x, #c) GATE local high = sub(umulh(x, c), band(ashr(x, 31), c))
    => signed(c) < 0 and sub(high, x) or high
  ]]
  rule "x86-smulh-[TAG]" [[
    smulh<T>(x, y) GATE => sub(sub(umulh(x, y), band(ashr(x, 31), y)), band(ashr(y, 31), x))
  ]]
end
for _ in each(both_sizes { bytes }, { WORDS = "vector(TOTAL // 16, i16)" }) do
  rule "x86-mul-[TAG]" [[
    mul<T>(x, y) local a = bitcast<WORDS>(x) local b = bitcast<WORDS>(y)
    => $por[Y](band(mul(a, b), 0xff), mul(lshr(a, 8), band(b, 0xff00)))
  ]]
end
