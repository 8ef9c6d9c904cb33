-- Operations that work lane by lane on an XMM register, and its constants, loads and stores.
local variants = require "ldag.targets.x86-64.variants"

target "x86-64"

-- x * (2^n + 1)  =  (x << n) + x, and likewise for 2^n - 1. Only words have a quick product.
phase "late"
for _, row in ipairs { { "add", "c - 1" }, { "sub", "c + 1" } } do
  rule("x86-mul-as-shift-and-" .. row[1])(([[
    mul(x, #c) when lanes(x) > 1 and width(x) >= 32 and c > 2 and c < sign_bit(x) and is_pow2(%s)
    => %s(shl(x, log2(%s)), x)
  ]]):format(row[2], row[1], row[2]))
end

phase "select"

local bytes, words, doublewords = table.unpack(variants.integer_vectors)

-- Only `movups` takes an address that is not a multiple of 16.
define "x86_is_aligned(l)" [[ l.plain and l.align >= 16 ]]

---Declares the rules for instructions whose second operand may be in memory. In a loop, a constant
---is better kept in a register: loads of vectors are the scarcer resource.
---@param vectors ldag.x86.Variant[]
---@param rows string an opcode and its instruction, between commas
local function binary(vectors, rows)
  local operations = {}
  for op, name in rows:gmatch "([%w_]+) ([^%s,]+)" do
    operations[#operations + 1] = { op = op, title = op:gsub("_", "-"), name = name }
  end
  for once in variants.of(vectors, operations) do
    local fill = variants.twice(once)
    rule(fill "x86-[title]-load-[tag]")(fill [[
      [op](x<[type]>, l:load!(p)) when x86_is_aligned(l) and not is_constant(x)
      => $[name]_load{from = l}(x, as_address(p))
    ]])
    rule(fill "x86-[title]-constant-[tag]")(fill [[
      r:[op](x<[type]>, c:const) when loop_depth(r) == 0 => $[name]_constant(x, pool_address(c))
    ]])
    rule(fill "x86-[title]-[tag]")(fill [[ [op](x<[type]>, y) => $[name](x, y) ]])
  end
end

for fill in variants.of(variants.integer_vectors) do
  rule(fill "x86-zero-[tag]")(fill [[ 0<[type]> => $vector_zero() ]])
  rule(fill "x86-ones-[tag]")(fill [[ -1<[type]> => $vector_ones() ]])
  rule(fill "x86-and-not-[tag]")(fill [[ band<[type]>(bxor(x, -1), y) => $pandn(x, y) ]])
  rule(fill "x86-flip-sign-of-sum-[tag]")(fill [[
    bxor<[type]>(add!(x, #a), #b) when b == sign_bit(x) => add(x, a ~ b)
  ]])
  -- The first operand of `pcmpgt` is overwritten, so it had better not be the constant.
  rule(fill "x86-select-below-[tag]")(fill [[
    select<[type]>(slt!(v, #c), x, y) when c ~= sign_bit(v) and c ~= 0
    => select(sgt<[type]>(v, signed(c) - 1), y, x)
  ]])
  rule(fill "x86-mask-both-[tag]")(fill [[ select<[type]>(m, x, 0) => $pand(m, x) ]])
  rule(fill "x86-mask-not-[tag]")(fill [[ select<[type]>(m, 0, y) => $pandn(m, y) ]])
  rule(fill "x86-mask-either-[tag]")(fill [[ select<[type]>(m, -1, y) => $por(m, y) ]])
end

for fill in variants.of(variants.float_vectors) do
  rule(fill "x86-zero-[tag]")(fill [[ 0.0<[type]> => $vector_zero() ]])
  rule(fill "x86-sqrt-[tag]")(fill [[ sqrt<[type]>(x) => $sqrt[w](x) ]])
  rule(fill "x86-min-[tag]")(fill [[
    select<[type]>(folt(x, y) | fogt(y, x), x, y) => $min[w](x, y)
  ]])
  rule(fill "x86-max-[tag]")(fill [[
    select<[type]>(fogt(x, y) | folt(y, x), x, y) => $max[w](x, y)
  ]])
  rule(fill "x86-mask-both-[tag]")(fill [[ select<[type]>(m, x, 0.0) => $pand(m, x) ]])
  rule(fill "x86-mask-not-[tag]")(fill [[ select<[type]>(m, 0.0, y) => $pandn(m, y) ]])
end

for fill in variants.of(variants.float_vectors, variants.float_masks) do
  local compare = fill "[compare]":gsub("%f[%w]a%f[%W]", fill "a<[type]>")
  rule(fill "x86-mask-[mask]-[tag]")(compare .. fill " => $cmp[mask][w](a, b)")
end

for fill in variants.of(variants.vectors) do
  rule(fill "x86-constant-[tag]")(fill [[ c:const<[type]> => $movaps_constant(pool_address(c)) ]])
  rule(fill "x86-load-[tag]")(fill [[ l:load<[type]>(p) => $movups_load{from = l}(as_address(p)) ]])
  rule(fill "x86-store-[tag]")(fill [[
    s:store(x<[type]>, p) => $movups_store{from = s}(x, as_address(p))
  ]])
  rule(fill "x86-cast-[tag]")(fill [[ bitcast<[type]>(x) => x ]])
  rule(fill "x86-blend-[tag]")(
    fill [[ select<[type]>(m, x, y) => $por($pand(x, m), $pandn(m, y)) ]]
  )
end

rule "x86-sitofp-v4f32" [[ sitofp<4 x float>(x) => $cvtdq2ps(x) ]]
rule "x86-fptosi-v4i32" [[ fptosi<4 x i32>(x) => $cvttps2dq(x) ]]

for fill in variants.of { bytes, words } do
  rule(fill "x86-average-[tag]")(fill [[
    sub<[type]>(bor(x, y), lshr(bxor(x, y), 1)) => $pavg[w](x, y)
  ]])
end

binary(variants.integer_vectors, "add padd[w], sub psub[w], band pand, bor por, bxor pxor")
binary(variants.float_vectors, "fadd add[w], fsub sub[w], fmul mul[w], fdiv div[w]")
binary({ bytes, words }, "sadd_sat padds[w], uadd_sat paddus[w]")
binary({ bytes, words }, "ssub_sat psubs[w], usub_sat psubus[w]")
binary({ bytes }, "umin pminub, umax pmaxub")
binary({ words }, "smin pminsw, smax pmaxsw, mul pmullw, smulh pmulhw, umulh pmulhuw")

-- Compares.

for fill in variants.of { bytes, words, doublewords } do
  rule(fill "x86-eq-zero-[tag]")(fill [[ eq(x<[type]>, z:0) => $pcmpeq[w](x, z) ]])
  rule(fill "x86-slt-[tag]")(fill [[ slt(x<[type]>, y) => $pcmpgt[w](y, x) ]])
end
binary({ bytes, words, doublewords }, "eq pcmpeq[w], sgt pcmpgt[w]")

-- The least and the greatest that SSE2 lacks.
rule "x86-umin-v8i16" [[ umin<8 x i16>(x, y) => sub(x, usub_sat(x, y)) ]]
rule "x86-umax-v8i16" [[ umax<8 x i16>(x, y) => add(usub_sat(x, y), y) ]]
for fill in
  variants.of(variants.table [[
    name  test
    min   slt
    max   sgt
  ]])
do
  rule(fill "x86-s[name]-v4i32")(
    fill [[ s[name]<4 x i32>(x, y) => select([test]<4 x i32>(x, y), x, y) ]]
  )
  rule(fill "x86-u[name]-small-v4i32")(fill [[
    u[name]<4 x i32>(x, y) when is_nonnegative(x) and is_nonnegative(y) => s[name](x, y)
  ]])
  rule(fill "x86-u[name]-v4i32")(fill [[
    u[name]<4 x i32>(x, y) => select([test]<4 x i32>(bxor(x, 1 << 31), bxor(y, 1 << 31)), x, y)
  ]])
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
