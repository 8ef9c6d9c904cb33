-- Shifts, counts of bits and reversals of bytes, in each lane of an XMM or YMM register.
local variants = require "ldag.targets.x86-64.variants"

target "x86-64"
phase "select"

local bytes, _, _, quadwords = table.unpack(variants.integer_vectors)
local both_sizes = variants.both_sizes

define "x86_high_quadword()" [[ x86_order(2, 3, 2, 3) ]]

-- Shifts, which take one amount for all lanes, from the low quadword of a register.

for _ in each(both_sizes(variants.integer_vectors)) do
  rule "x86-double-[TAG]" [[ shl<T>(x, 1) => $padd[W][Y](x, x) ]]
end
for _ in each(both_sizes { quadwords }) do
  rule "x86-sign-[TAG]" [[
    ashr<T>(x, 63) => $psrad_immediate[Y]($pshufd[Y](x, x86_high_halves()), 31)
  ]]
end
for _ in each(both_sizes { bytes }) do
  rule "x86-sign-[TAG]" [[ ashr<T>(x, 7) => $pcmpgtb[Y]($vector_zero[Y](), x) ]]
  -- Bytes shift as words, and lose what came from their neighbour.
  rule "x86-shl-immediate-[TAG]" [[
    shl<T>(x, #n) when n < 8 => $pand[Y]($psllw_immediate[Y](x, n), ((255 << n) % 256)<T>)
  ]]
  rule "x86-lshr-immediate-[TAG]" [[
    lshr<T>(x, #n) when n < 8 => $pand[Y]($psrlw_immediate[Y](x, n), (255 >> n)<T>)
  ]]
end
for _ in each(both_sizes { bytes, quadwords }) do
  -- x >> n  =  ((x >>> n) ^ s) - s, where s is the sign bit >>> n
  rule "x86-ashr-[TAG]" [[
    ashr<T>(x, n) GATE local sign = lshr((1 << BITS - 1)<T>, n)
    => sub(bxor(lshr(x, n), sign), sign)
  ]]
end

define "x86_shift_if(shift, x, n, bit)" [[ select(eq<type(n)>(band(n, bit), 0), x, shift(x, bit)) ]]

local shifts = [[
  OP    NAME
  shl   psll
  lshr  psrl
  ashr  psra
]]
for row in each(shifts, both_sizes(variants.integer_vectors)) do
  local exists = row.BITS ~= 8 and not (row.BITS == 64 and row.OP == "ashr")
  if exists then
    rule "x86-[OP]-immediate-[TAG]" [[
      OP<T>(x, #n) => $[NAME][W]_immediate[Y](x, min(n, BITS))
    ]]
  end
  if exists and row.BITS >= 32 then
    rule "x86-[OP]-avx2-[TAG]" [[ OP<T>(x, n) => $v[NAME]v[W][Y](x, n) ]]
  end
  if exists and row.TOTAL == 128 then
    rule "x86-[OP]-[TAG]" [[
      OP<T>(x, n:splat(_))
      => $[NAME][W](x, BITS == 64 and n or bitcast<T>(lshr(bitcast<2 x i64>(n), 64 - BITS)))
    ]]
  elseif row.BITS == 16 then
    rule "x86-[OP]-[TAG]" [[
      OP<T>(x, n:splat(_)) => $[NAME]w_256(x, $wide_as_vector(lshr(bitcast<4 x i64>(n), 48)))
    ]]
  end
  if row.TAG == "v4i32" then
    rule "x86-[OP]-each-[TAG]" [[
      OP<T>(x, n)
      local even = band(bitcast<2 x i64>(n), low(32)) local odd = lshr(bitcast<2 x i64>(n), 32)
      local front = $punpcklqdq($[NAME]d(x, even), $[NAME]d(x, odd))
      local back = $punpckhqdq($[NAME]d(x, $pshufd(even, x86_high_quadword())),
                               $[NAME]d(x, $pshufd(odd, x86_high_quadword())))
      => $shufps(front, back, x86_order(0, 3, 0, 3))
    ]]
  elseif row.TAG == "v2i64" and exists then
    rule "x86-[OP]-each-[TAG]" [[
      OP<T>(x, n) => $movsd_merge($[NAME]q(x, $pshufd(n, x86_high_quadword())), $[NAME]q(x, n))
    ]]
  elseif row.BITS == 16 or row.BITS == 8 and row.OP ~= "ashr" then
    -- Only a combine makes these. Their amounts are applied a bit at a time.
    for _ in each { RESULT = row.BITS == 8 and "v2" or "x86_shift_if(OP, v2, n, 8)" } do
      rule "x86-[OP]-each-[TAG]" [[
        OP<T>(x, n) GATE
        local v0 = x86_shift_if(OP, x, n, 1)
        local v1 = x86_shift_if(OP, v0, n, 2)
        local v2 = x86_shift_if(OP, v1, n, 4)
        => RESULT
      ]]
    end
  end
end

-- Sums of 2, 4 and 8 bits side by side. The masks also clear what a shift of words brings in.
rule "x86-ctpop-v16i8" [[
  ctpop<16 x i8>(b) local x = bitcast<8 x i16>(b)
  local twos = sub(x, band(lshr(x, 1), 0x5555))
  local fours = add(band(twos, 0x3333), band(lshr(twos, 2), 0x3333))
  => $pand(add(fours, lshr(fours, 4)), 0x0f0f<8 x i16>)
]]
rule "x86-ctpop-v8i16" [[
  ctpop<8 x i16>(x) local counts = bitcast<8 x i16>(ctpop(bitcast<16 x i8>(x)))
  => lshr(mul(counts, 0x0101), 8)
]]
rule "x86-ctpop-v4i32" [[ ctpop<4 x i32>(x) => $pmaddwd(ctpop(bitcast<8 x i16>(x)), 1<8 x i16>) ]]
rule "x86-ctpop-v2i64" [[ ctpop<2 x i64>(x) => $psadbw(ctpop(bitcast<16 x i8>(x)), 0<2 x i64>) ]]

for _ in each(both_sizes { table.unpack(variants.integer_vectors, 2) }) do
  rule "x86-bswap-ssse3-[TAG]" [[
    bswap<T>(x) => $pshufb[Y](x, [i % 16 ~ BITS // 8 - 1 for i < TOTAL // 8]<i8>)
  ]]
end
rule "x86-bswap-v8i16" [[ bswap<8 x i16>(x) => bor(shl(x, 8), lshr(x, 8)) ]]
rule "x86-bswap-words" [[
  bswap(x<4 x i32 | 2 x i64>)
  local order = width(x) == 32 and x86_order(1, 0, 3, 2) or x86_order(3, 2, 1, 0)
  => $pshufhw($pshuflw(bswap(bitcast<8 x i16>(x)), order), order)
]]
