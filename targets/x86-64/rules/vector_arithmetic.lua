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

---Declares the rules for instructions whose second operand may be in memory.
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
      [op](x<[type]>, l:load!(p)) when x86_is_aligned(l) => $[name]_load{from = l}(x, as_address(p))
    ]])
    rule(fill "x86-[title]-constant-[tag]")(fill [[
      [op](x<[type]>, c:const) => $[name]_constant(x, pool_address(c))
    ]])
    rule(fill "x86-[title]-[tag]")(fill [[ [op](x<[type]>, y) => $[name](x, y) ]])
  end
end

for fill in variants.of(variants.integer_vectors) do
  rule(fill "x86-zero-[tag]")(fill [[ 0<[type]> => $vector_zero() ]])
  rule(fill "x86-ones-[tag]")(fill [[ -1<[type]> => $vector_ones() ]])
  rule(fill "x86-and-not-[tag]")(fill [[ band<[type]>(bxor(x, -1), y) => $pandn(x, y) ]])
  rule(fill "x86-double-[tag]")(fill [[ shl<[type]>(x, 1) => $padd[w](x, x) ]])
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

-- The orders of `pshufd` name a doubleword for each two bits, the lowest first.
define "x86_order(a, b, c, d)" [[ a % 4 + b % 4 * 4 + c % 4 * 16 + d % 4 * 64 ]]
define "x86_high_halves()" [[ x86_order(1, 1, 3, 3) ]]

rule "x86-eq-v2i64" [[
  eq(x<2 x i64>, y) local halves = $pcmpeqd(x, y)
  => $pand($pshufd(halves, x86_order(1, 0, 3, 2)), halves)
]]
rule "x86-sign-v2i64" [[
  slt(x<2 x i64>, 0) | ashr<2 x i64>(x, 63) => $psrad_immediate($pshufd(x, x86_high_halves()), 31)
]]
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
rule "x86-mul-of-word-by-negative" [[
  mul<4 x i32>(x, #c) when sign_bits(x) > 16 and fits_signed(signed(c), 16)
  => $pmaddwd(x, (c % (1 << 16))<4 x i32>)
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
rule "x86-mul-v16i8" [[
  mul<16 x i8>(x, y) local a = bitcast<8 x i16>(x) local b = bitcast<8 x i16>(y)
  => bitcast<16 x i8>(bor(band(mul(a, b), 0xff), mul(lshr(a, 8), band(b, 0xff00))))
]]

-- Shifts, which take one amount for all lanes, from the low quadword of a register.

rule "x86-sign-v16i8" [[ ashr<16 x i8>(x, 7) => $pcmpgtb($vector_zero(), x) ]]
for fill in variants.of { bytes, variants.integer_vectors[4] } do
  -- x >> n  =  ((x >>> n) ^ s) - s, where s is the sign bit >>> n
  rule(fill "x86-ashr-[tag]")(fill [[
    ashr<[type]>(x, n) local sign = lshr((1 << [bits] - 1)<[type]>, n)
    => sub(bxor(lshr(x, n), sign), sign)
  ]])
end

-- Bytes shift as words, and lose what came from their neighbour.
rule "x86-shl-immediate-v16i8" [[
  shl<16 x i8>(x, #n) when n < 8
  => band(bitcast<16 x i8>(shl(bitcast<8 x i16>(x), n + 0)), (255 << n) % 256)
]]
rule "x86-lshr-immediate-v16i8" [[
  lshr<16 x i8>(x, #n) when n < 8
  => band(bitcast<16 x i8>(lshr(bitcast<8 x i16>(x), n + 0)), 255 >> n)
]]

local shifts = variants.table [[
  op    name
  shl   psll
  lshr  psrl
  ashr  psra
]]
for fill, row in variants.of(shifts, variants.integer_vectors) do
  local exists = row.bits ~= 8 and not (row.bits == 64 and row.op == "ashr")
  if exists then
    rule(fill "x86-[op]-immediate-[tag]")(fill [[
      [op]<[type]>(x, #n) => $[name][w]_immediate(x, min(n, [bits]))
    ]])
    rule(fill "x86-[op]-[tag]")(fill [[
      [op]<[type]>(x, splat(n)) => $[name][w](x, $movd_to_vector(band(n, [bits] - 1)))
    ]])
  end
  -- Any other amounts are applied a bit at a time.
  if exists or row.op ~= "ashr" then
    local steps, last = {}, "x"
    for bit = 0, row.log2 - 1 do
      steps[#steps + 1] = ("local v%d = select(eq<[type]>(band(n, %d), 0), %s, [op](%s, %d))"):format(
        bit,
        1 << bit,
        last,
        last,
        1 << bit
      )
      last = "v" .. bit
    end
    rule(fill "x86-[op]-each-[tag]")(
      fill(("[op]<[type]>(x, n) %s => %s"):format(table.concat(steps, " "), last))
    )
  end
end
