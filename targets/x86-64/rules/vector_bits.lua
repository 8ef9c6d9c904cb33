-- Shifts, counts of bits and reversals of bytes, in each lane of an XMM register.
local variants = require "ldag.targets.x86-64.variants"

target "x86-64"
phase "select"

local bytes = variants.integer_vectors[1]

define "x86_high_quadword()" [[ x86_order(2, 3, 2, 3) ]]

-- Shifts, which take one amount for all lanes, from the low quadword of a register.

for fill in variants.of(variants.integer_vectors) do
  rule(fill "x86-double-[tag]")(fill [[ shl<[type]>(x, 1) => $padd[w](x, x) ]])
end
rule "x86-sign-v2i64" [[
  ashr<2 x i64>(x, 63) => $psrad_immediate($pshufd(x, x86_high_halves()), 31)
]]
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
  => $pand($psllw_immediate(x, n), ((255 << n) % 256)<16 x i8>)
]]
rule "x86-lshr-immediate-v16i8" [[
  lshr<16 x i8>(x, #n) when n < 8
  => $pand($psrlw_immediate(x, n), (255 >> n)<16 x i8>)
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
      [op]<[type]>(x, n:splat(_))
      => $[name][w](x, [bits] == 64 and n or bitcast<[type]>(lshr(bitcast<2 x i64>(n), 64 - [bits])))
    ]])
  end
  if row.bits == 32 then
    rule(fill "x86-[op]-each-[tag]")(fill [[
      [op]<[type]>(x, n)
      local even = band(bitcast<2 x i64>(n), low(32)) local odd = lshr(bitcast<2 x i64>(n), 32)
      local front = $punpcklqdq($[name]d(x, even), $[name]d(x, odd))
      local back = $punpckhqdq($[name]d(x, $pshufd(even, x86_high_quadword())),
                               $[name]d(x, $pshufd(odd, x86_high_quadword())))
      => $shufps(front, back, x86_order(0, 3, 0, 3))
    ]])
  elseif row.bits == 64 and exists then
    rule(fill "x86-[op]-each-[tag]")(fill [[
      [op]<[type]>(x, n) => $movsd_merge($[name]q(x, $pshufd(n, x86_high_quadword())), $[name]q(x, n))
    ]])
  elseif exists or row.op ~= "ashr" then
    -- Only a combine makes these. Their amounts are applied a bit at a time.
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

rule "x86-bswap-v8i16" [[ bswap<8 x i16>(x) => bor(shl(x, 8), lshr(x, 8)) ]]
rule "x86-bswap-words" [[
  bswap(x<4 x i32 | 2 x i64>)
  local order = width(x) == 32 and x86_order(1, 0, 3, 2) or x86_order(3, 2, 1, 0)
  => $pshufhw($pshuflw(bswap(bitcast<8 x i16>(x)), order), order)
]]
