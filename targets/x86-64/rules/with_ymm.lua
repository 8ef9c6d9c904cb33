-- Moving lanes into, out of and within a YMM register. What works lane by lane is with the rules for
-- XMM registers. These come first, so that those see no shuffle of 256 bits.
local variants = require "ldag.targets.x86-64.variants"

target "x86-64"

define "x86_is_wide(x)" [[ lanes(x) * width(x) == 256 ]]
define.pattern "x86_low(x)" [[ shufflevector(x, _, [0, 1]<i64>) when x86_is_wide(x) ]]
define.pattern "x86_high(x)" [[ shufflevector(x, _, [2, 3]<i64>) when x86_is_wide(x) ]]

-- A second load is cheaper than moving a half down.
phase "late"
rule "x86-load-low-half" [[ r:x86_low(l:load!(_)) when l.plain => load{from = l}<type(r)>() ]]
rule "x86-load-high-half" [[
  r:x86_high(l:load(_)) when l.plain and uses(l) <= 2 => load{from = l, offset = 16}<type(r)>()
]]

phase "select"

rule "x86-low-half" [[ x86_low(x) => $wide_as_vector(x) ]]
rule "x86-high-half" [[ x86_high(x) => $vextractf128(x) ]]
rule "x86-store-high-half" [[
  s:store(x86_high!(x), p) when s.bits == width(x) => $vextractf128_store{from = s}(x, as_address(p))
]]

rule "x86-join-nothing" [[ concat(x, undef) => $vector_as_wide(x) ]]
rule "x86-join-in-place" [[ concat(x86_low(x), x86_high(y)) => $vblendps_wide(x, y, 0xf0) ]]
rule "x86-join-high-halves" [[ concat(x86_high(x), x86_high(y)) => $vperm2f128(x, y, 0x31) ]]
rule "x86-join-across" [[ concat(x86_high(x), x86_low(y)) => $vperm2f128(x, y, 0x21) ]]
rule "x86-join-to-low-half" [[ concat(x86_low(x), y) => $vinsertf128(x, y) ]]
rule "x86-join-to-high-half" [[ concat(x, x86_high(y)) => $vblendps_wide($vector_as_wide(x), y, 0xf0) ]]
rule "x86-join-load" [[
  concat(x, l:load!(p)) when l.plain => $vinsertf128_load{from = l}($vector_as_wide(x), as_address(p))
]]
rule "x86-join" [[ concat(x, y) => $vinsertf128($vector_as_wide(x), y) ]]

for _ in each(variants.sizes, variants.integer_vectors) do
  rule "x86-broadcast-load-[BITS][SIZE]" [[
    r:splat(l:x86_any_load(p)) when l.plain and l.bits == BITS and width(r) == BITS
    => $vpbroadcast[W]_load[Y]{from = l}(as_address(p))
  ]]
  rule "x86-broadcast-[BITS][SIZE]" [[
    r:splat(x) when width(r) == BITS and lanes(r) * BITS == TOTAL
    => $vpbroadcast[W][Y](scalar_to_vector<vector(128 // BITS, type(r))>(x))
  ]]
end

for _ in
  each [[
  OP       FROM        TO          NAME
  sitofp   4 x i32     4 x double  cvtdq2pd
  fpext    4 x float   4 x double  cvtps2pd
  fptosi   4 x double  4 x i32     cvttpd2dq
  fptrunc  4 x double  4 x float   cvtpd2ps
  sitofp   8 x i32     8 x float   cvtdq2ps
  fptosi   8 x float   8 x i32     cvttps2dq
]]
do
  rule "x86-[NAME]-256" [[ OP<TO>(x<FROM>) => $[NAME]_256(x) ]]
end

rule "x86-signs-v32i8" [[ lane_signs(x<32 x i8>) => $pmovmskb_256(x) ]]
rule "x86-signs-v8i32" [[ lane_signs(x<8 x i32>) => $movmskps_256(x) ]]
rule "x86-signs-v4i64" [[ lane_signs(x<4 x i64>) => $movmskpd_256(x) ]]

-- Shuffles that do the same in each half.

-- Where doubleword i of a half comes from, as the low half would say it.
define "x86_in_either(r, i, otherwise)" [[
  source_lane(r, 32, i) ~= -1 and source_lane(r, 32, i) or x86_either(source_lane(r, 32, i + 4), otherwise + 4) - 4
]]
define "x86_repeats(r, i, first)" [[
  local source = x86_in_either(r, i, first)
  source >= first and source < first + 4 and x86_is(source_lane(r, 32, i + 4), source + 4)
]]
rule "x86-shuffle-doublewords-256" [[
  r:shufflevector(x, _, _) when x86_is_wide(r) and all(x86_repeats(r, i, 0) for i < 4)
  => $pshufd_256(x, x86_order(x86_in_either(r, i, 0) for i < 4))
]]
rule "x86-blend-doublewords-256" [[
  r:shufflevector(x, y, _) when x86_is_wide(r) and all(x86_stays(r, 32, i, 8) for i < 8)
  => $vblendps_wide(x, y, x86_bits(source_lane(r, 32, i) >= 8 for i < 8))
]]
for _ in
  each [[
  NAME  SOURCES  FIRST  SECOND
  xy    x, y     0      8
  yx    y, x     8      0
]]
do
  rule "x86-shuffle-pairs-[NAME]-256" [[
    r:shufflevector(x, y, _) when x86_is_wide(r) and all(x86_repeats(r, i, i < 2 and FIRST or SECOND) for i < 4)
    => $shufps_256(SOURCES, x86_order(x86_in_either(r, i, 0) for i < 4))
  ]]
end

local halves = [[
  HALF  START   UNPACK
  low   0       $[LOW]_256
  high  N // 2  $[HIGH]_256
]]
local orders = [[
  NAME  SOURCES  EVEN   ODD
  xy    x, y     0      2 * N
  yx    y, x     2 * N  0
]]
for row in each(variants.unpacks, halves, orders) do
  -- `shufps` has taken the quadwords.
  if row.BITS < 64 then
    rule "x86-shuffle-[HALF]-[NAME]-[BITS]-256" [[
      shufflevector(x, y, [i // N * N + START + i % N // 2 + (i % 2 == 0 and EVEN or ODD) for i < 2 * N]<i[BITS]>)
      => UNPACK(SOURCES)
    ]]
  end
end

for _ in
  each [[
  UNIT   BITS  N   WIDE      SIGNED         UNSIGNED
  words  16    8   8 x i32   $packssdw_256  $packusdw_256
  bytes  8     16  16 x i16  $packsswb_256  $packuswb_256
]]
do
  rule "x86-pack-[UNIT]-256" [[
    shufflevector(bitcast(x<WIDE>), bitcast(y<WIDE>),
                  [i // N * N + i % N * 2 + i % N // (N // 2) * N for i < 2 * N]<i[BITS]>)
    when feature("avx2")
    => (sign_bits(x) > BITS and sign_bits(y) > BITS) and SIGNED(x, y)
       or UNSIGNED(largest(x) <= low(BITS) and x or band(x, low(BITS)),
                   largest(y) <= low(BITS) and y or band(y, low(BITS)))
  ]]
end

-- Shuffles that cross from one half to the other.

define "x86_all_within(r, size, count)" [[
  all(x86_is_within(source_lane(r, size, i), 0, count) for i < 256 // size)
]]
rule "x86-shuffle-halves" [[
  r:shufflevector(x, y, _) when x86_is_wide(r) and x86_all_within(r, 128, 4)
  => $vperm2f128(x, y, max(source_lane(r, 128, 0), 0) + 16 * max(source_lane(r, 128, 1), 0))
]]
rule "x86-shuffle-quadwords-256" [[
  r:shufflevector(x, _, _) when x86_is_wide(r) and x86_all_within(r, 64, 4) => $vpermq(x, x86_order_of(r, 64, 0))
]]
rule "x86-shuffle-first-everywhere" [[
  shufflevector(x, _, [0 for i < 8]<i32>) => $vpbroadcastd_256($wide_as_vector(x))
]]
define "x86_permuted(r, x)" [[ $vpermd(x, [source_lane(r, 32, i) % 8 for i < 8]<i32>) ]]
rule "x86-permute-doublewords" [[
  r:shufflevector(x, _, _) when feature("avx2") and x86_is_wide(r) and x86_all_within(r, 32, 8) => x86_permuted(r, x)
]]
rule "x86-permute-doublewords-of-two" [[
  r:shufflevector(x, y, _) when x86_is_wide(r) and x86_all_within(r, 32, 16)
  => $vblendps_wide(x86_permuted(r, x), x86_permuted(r, y), x86_bits(source_lane(r, 32, i) >= 8 for i < 8))
]]

-- Bytes that stay in their half, of either operand.
define "x86_byte_stays(source, half, count)" [[
  source == -1 or (source < count and source // 16 % 2 == half)
]]
define "x86_bytes_stay(r, count)" [[
  all(x86_byte_stays(source_lane(r, 8, i), i // 16, count) for i < 32)
]]
rule "x86-shuffle-bytes-of-one-256" [[
  r:shufflevector(x, y, _) when x86_is_wide(r) and x86_bytes_stay(r, 64)
  when x86_is_zero(y) or x86_bytes_stay(r, 32)
  => $pshufb_256(x, [x86_picked(source_lane(r, 8, i), 0, 32) for i < 32]<i8>)
]]
rule "x86-shuffle-bytes-of-two-256" [[
  r:shufflevector(x, y, _) when x86_is_wide(r) and x86_bytes_stay(r, 64)
  => $por_256($pshufb_256(x, [x86_picked(source_lane(r, 8, i), 0, 32) for i < 32]<i8>),
              $pshufb_256(y, [x86_picked(source_lane(r, 8, i), 32, 32) for i < 32]<i8>))
]]

-- Any other is made half by half, from the halves of its operands.
define "x86_bytes_of(x)" [[ bitcast<vector(lanes(x) * width(x) // 8, i8)>(x) ]]
rule "x86-shuffle-each-half" [[
  r:shufflevector(x, y, _) when feature("avx") and x86_is_wide(r)
  local a = x86_bytes_of(x) local b = x86_bytes_of(y)
  => concat<32 x i8>(shufflevector<16 x i8>(a, b, [source_lane(r, 8, i) for i < 16]),
            shufflevector<16 x i8>(a, b, [source_lane(r, 8, i + 16) for i < 16]))
]]
define "x86_from_halves(r, x, first)" [[
  local bytes = bitcast<32 x i8>(x)
  shufflevector(shufflevector<16 x i8>(bytes, bytes, [i for i < 16]),
                shufflevector<16 x i8>(bytes, bytes, [i + 16 for i < 16]),
                [source_lane(r, 8, i) // 32 == first // 32 and source_lane(r, 8, i) % 32 or -1 for i < 16])
]]
rule "x86-shuffle-from-halves" [[
  r:shufflevector(x, y, _) when feature("avx") and x86_is_wide(x)
  => shufflevector(x86_from_halves(r, x, 0), x86_from_halves(r, y, 32),
                   [source_lane(r, 8, i) < 0 and -1 or i + source_lane(r, 8, i) // 32 * 16 for i < 16])
]]
