-- Shuffles. Each is tried as one instruction, at every lane width that it can be read at, and is
-- otherwise split into shuffles that are simpler: of one source, or of wider lanes.
--
-- `source_lane(r, bits, i)` is where lane i comes from when both operands, end to end, are cut into
-- lanes of `bits`: -1 if it is undefined, and -2 if it is no one lane.
target "x86-64"
phase "select"

define "x86_is(source, wanted)" [[ source == wanted or source == -1 ]]
define "x86_is_within(source, first, count)" [[
  source == -1 or (source >= first and source < first + count)
]]
define "x86_either(source, otherwise)" [[ source == -1 and otherwise or source ]]

-- Whether each lane comes from the `count` lanes that begin at `first`.
define "x86_draws_on(r, size, first, count)" [[
  all(x86_is_within(source_lane(r, size, i), first, count) for i < 128 // size)
]]
-- The order of four lanes, from `first` on.
define "x86_order_of(r, size, first)" [[ x86_order(source_lane(r, size, first + i) for i < 4) ]]

-- Whether lane i stays in its place, from either operand.
define "x86_stays(r, size, i, count)" [[
  source_lane(r, size, i) == -1 or source_lane(r, size, i) == i or source_lane(r, size, i) == i + count
]]
define "x86_bits(a, b, c, d, e, f, g, h)" [[
  (a and 1 or 0) + (b and 2 or 0) + (c and 4 or 0) + (d and 8 or 0)
  + (e and 16 or 0) + (f and 32 or 0) + (g and 64 or 0) + (h and 128 or 0)
]]

local widths = require("ldag.targets.x86-64.variants").unpacks

-- A shuffle of only the second operand is one of only the first.
for _ in each(widths) do
  rule "x86-shuffle-nothing-[BITS]" [[
    r:shufflevector(x, _, [i for i < N]) when width(r) == BITS => x
  ]]
  rule "x86-shuffle-second-[BITS]" [[
    r:shufflevector(_, y, _) when width(r) == BITS and lanes(y) == N and x86_draws_on(r, BITS, N, N)
    => shufflevector(y, y, [max(source_lane(r, BITS, i) - N, -1) for i < N])
  ]]
end

rule "x86-shuffle-doublewords" [[
  r:shufflevector(x, _, _) when x86_draws_on(r, 32, 0, 4)
  => $pshufd(x, x86_order(x86_either(source_lane(r, 32, i), i) for i < 4))
]]

rule "x86-blend-doublewords" [[
  r:shufflevector(x, y, _) when all(x86_stays(r, 32, i, 4) for i < 4)
  => $blendps(x, y, x86_bits(i < 4 and source_lane(r, 32, i) >= 4 for i < 8))
]]
rule "x86-blend-words" [[
  r:shufflevector(x, y, _) when all(x86_stays(r, 16, i, 8) for i < 8)
  => $pblendw(x, y, x86_bits(source_lane(r, 16, i) >= 8 for i < 8))
]]

-- Lanes of two sources in turn.
local halves = [[
  HALF  START   UNPACK
  low   0       $[LOW]
  high  N // 2  $[HIGH]
]]
for row in each(widths, halves) do
  -- Zeros of every lane width share a register.
  rule "x86-shuffle-[HALF]-with-zeros-[BITS]" [[
    r:shufflevector(x, 0, _)
    when all(x86_is(source_lane(r, BITS, 2 * i), START + i)
             and x86_is_within(source_lane(r, BITS, 2 * i + 1), N, N) for i < N // 2)
    => UNPACK(x, 0<2 x i64>)
  ]]
  for order in
    each [[
    NAME  SOURCES  EVEN  ODD
    xy    x, y     0     N
    yx    y, x     N     0
    xx    x, x     0     0
  ]]
  do
    -- `pshufd` has taken the wide lanes of one source.
    if order.NAME ~= "xx" or row.BITS < 32 then
      rule "x86-shuffle-[HALF]-[NAME]-[BITS]" [[
        shufflevector(x, y, [START + i // 2 + (i % 2 == 0 and EVEN or ODD) for i < N]<i[BITS]>)
        => UNPACK(SOURCES)
      ]]
    end
  end
end

-- Doublewords of two sources. `shufps` takes two from its first operand and two from its second.

for _ in
  each [[
  NAME  SOURCES  FIRST  SECOND
  xy    x, y     0      4
  yx    y, x     4      0
]]
do
  rule "x86-shuffle-first-doubleword-[NAME]" [[
    shufflevector(x, y, [SECOND, FIRST + 1, FIRST + 2, FIRST + 3]<i32>) => $movss_merge(SOURCES)
  ]]
  rule "x86-shuffle-pairs-[NAME]" [[
    r:shufflevector(x, y, _)
    when all(x86_is_within(source_lane(r, 32, i), i < 2 and FIRST or SECOND, 4) for i < 4)
    => $shufps(SOURCES, x86_order_of(r, 32, 0))
  ]]
end

-- A half that draws on both sources is first gathered as { x[a], x[b], y[a], y[b] }.
define "x86_gathered(r, x, y, first)" [[
  $shufps(x, y, x86_order(source_lane(r, 32, first + i % 2) for i < 4))
]]
define "x86_gathered_lane(r, i)" [[ i % 2 + source_lane(r, 32, i) // 4 * 2 ]]
local low_halves = [[
  LOW   LOW_LANES  LOW_SOURCE                LOW_PICK
  x     0, 4       x                         source_lane(r, 32, i)
  y     4, 4       y                         source_lane(r, 32, i)
  both  0, 8       x86_gathered(r, x, y, 0)  x86_gathered_lane(r, i)
]]
local high_halves = [[
  HIGH  HIGH_LANES  HIGH_SOURCE               HIGH_PICK
  x     0, 4        x                         source_lane(r, 32, i + 2)
  y     4, 4        y                         source_lane(r, 32, i + 2)
  both  0, 8        x86_gathered(r, x, y, 2)  x86_gathered_lane(r, i + 2)
]]
for row in each(low_halves, high_halves) do
  if row.LOW == "both" or row.HIGH == "both" then
    rule "x86-shuffle-halves-from-[LOW]-[HIGH]" [[
      r:shufflevector(x, y, _)
      when all(x86_is_within(source_lane(r, 32, i), LOW_LANES) for i < 2)
      when all(x86_is_within(source_lane(r, 32, i + 2), HIGH_LANES) for i < 2)
      => $shufps(LOW_SOURCE, HIGH_SOURCE, x86_order(LOW_PICK for i < 2, HIGH_PICK for i < 2))
    ]]
  end
end

-- Words within each half.

define "x86_stays_in_half(r, first)" [[
  all(x86_is_within(source_lane(r, 16, first + i), first, 4) for i < 4)
]]
rule "x86-shuffle-low-words" [[
  r:shufflevector(x, _, [_, _, _, _, 4, 5, 6, 7]<i16>) when x86_stays_in_half(r, 0)
  => $pshuflw(x, x86_order_of(r, 16, 0))
]]
rule "x86-shuffle-high-words" [[
  r:shufflevector(x, _, [0, 1, 2, 3, _, _, _, _]<i16>) when x86_stays_in_half(r, 4)
  => $pshufhw(x, x86_order_of(r, 16, 4))
]]

-- Bytes that all move the same distance.
rule "x86-shuffle-down" [[
  shufflevector(x, _, [n, n < 15 - i and n + i + 1 or -1 for i < 15]<i8>) when n > 0 and n < 16
  => $psrldq_immediate(x, n)
]]
for _ in
  each [[
  NAME    ENTERING  SOURCE
  both    y         n + i + 1
  around  x         (n + i + 1) % 16
]]
do
  rule "x86-align-[NAME]" [[
    shufflevector(x, y, [n, SOURCE for i < 15]<i8>) when n > 0 and n < 16 => $palignr(ENTERING, x, n)
  ]]
  rule "x86-shuffle-down-[NAME]" [[
    shufflevector(x, y, [n, SOURCE for i < 15]<i8>) when n > 0 and n < 16
    => $por($psrldq_immediate(x, n), $pslldq_immediate(ENTERING, 16 - n))
  ]]
end

-- Every second lane, by a pack that does not saturate since its input is extended already.
define.pattern "x86_clamped(x, least, most)" [[
  smin(smax(x, least), most) | smax(smin(x, most), least) | umin(smax(x, least), most)
]]
rule "x86-pack-clamped" [[
  shufflevector(bitcast(a:x86_clamped(x<4 x i32>, #least, #most)),
                bitcast(b:x86_clamped(y<4 x i32>, #least, #most)), [2 * i for i < 8]<i16>)
  when op(a) == op(b) and signed(least) <= signed(most) and (op(a) ~= umin or signed(least) >= 0)
  when fits_signed(signed(least), 16) and fits_signed(signed(most), 16)
  => $pminsw($pmaxsw($packssdw(x, y), signed(least)<8 x i16>), signed(most)<8 x i16>)
]]
for _ in
  each [[
  NAME                BITS  PACK       WIDE     FITS
  signed-doublewords  16    $packssdw  4 x i32  sign_bits(x) > 16 and sign_bits(y) > 16
  signed-words        8     $packsswb  8 x i16  sign_bits(x) > 8 and sign_bits(y) > 8
  unsigned-words      8     $packuswb  8 x i16  largest(x) < 256 and largest(y) < 256
  unsigned-doublewords  16  $packusdw  4 x i32  largest(x) < 65536 and largest(y) < 65536
]]
do
  rule "x86-pack-[NAME]" [[
    shufflevector(bitcast(x<WIDE>), bitcast(y<WIDE>), [2 * i for i < 128 // BITS]<i[BITS]>)
    when FITS => PACK(x, y)
  ]]
end

-- `pshufb` makes a zero for an index with its top bit set.
define "x86_picked(source, first, count)" [[
  (source >= first and source < first + count) and source % 16 or 128
]]
define "x86_is_zero(x)" [[ is_constant(x) and is_integer(x) and known_zero(x) == ones(x) ]]
define "x86_picked_bytes(r, x, first)" [[
  $pshufb(x, [x86_picked(source_lane(r, 8, i), first, 16) for i < 16]<i8>)
]]
rule "x86-pick-bytes" [[
  r:shufflevector(x, y, _) when x86_is_zero(y) or all(source_lane(r, 8, i) < 16 for i < 16)
  => x86_picked_bytes(r, x, 0)
]]

for _ in
  each [[
  PARITY  UNIT   BITS  N   START  PACK       EXTENDED
  even    words  16    8   0      $packssdw  ashr(shl(bitcast<4 x i32>(x), 16), 16)
  odd     words  16    8   1      $packssdw  ashr(bitcast<4 x i32>(x), 16)
  even    bytes  8     16  0      $packuswb  band(bitcast<8 x i16>(x), 255)
  odd     bytes  8     16  1      $packuswb  lshr(bitcast<8 x i16>(x), 8)
]]
do
  define "x86_[PARITY]_[UNIT](x)" [[ EXTENDED ]]
  rule "x86-shuffle-[PARITY]-[UNIT]-of-one" [[
    shufflevector(x, _, [(2 * i + START) % N for i < N]<i[BITS]>)
    local wide = x86_[PARITY]_[UNIT](x) => PACK(wide, wide)
  ]]
  rule "x86-shuffle-[PARITY]-[UNIT]" [[
    shufflevector(x, y, [2 * i + START for i < N]<i[BITS]>)
    => PACK(x86_[PARITY]_[UNIT](x), x86_[PARITY]_[UNIT](y))
  ]]
end

rule "x86-pick-bytes-of-two" [[
  r:shufflevector(x, y, _) => $por(x86_picked_bytes(r, x, 0), x86_picked_bytes(r, y, 16))
]]

rule "x86-shuffle-words-in-halves" [[
  r:shufflevector(x, _, _) when x86_stays_in_half(r, 0) and x86_stays_in_half(r, 4)
  => $pshufhw($pshuflw(x, x86_order_of(r, 16, 0)), x86_order_of(r, 16, 4))
]]

-- Where each half of the result draws on one half of the source, those halves are moved first.
rule "x86-shuffle-words-from-halves" [[
  r:shufflevector(x, _, _)
  local h0 = max(source_lane(r, 16, i) for i < 4) // 4 % 2
  local h1 = max(source_lane(r, 16, i + 4) for i < 4) // 4 % 2
  when all(x86_is_within(source_lane(r, 16, i), 4 * h0, 4) for i < 4)
  when all(x86_is_within(source_lane(r, 16, i + 4), 4 * h1, 4) for i < 4)
  local moved = shufflevector(bitcast<2 x i64>(x), bitcast<2 x i64>(x), [h0, h1])
  => bitcast<type(r)>(shufflevector(bitcast<8 x i16>(moved), bitcast<8 x i16>(moved),
       [source_lane(r, 16, i) < 0 and -1 or source_lane(r, 16, i) % 4 + i // 4 * 4 for i < 8]))
]]

-- A shuffle from two: of the lanes whose source is below `limit`, and of the others.
for _ in each { { UNIT = "words", BITS = 16, N = 8 }, { UNIT = "bytes", BITS = 8, N = 16 } } do
  define "x86_[UNIT]_in_two_parts(r, x, y, limit)" [[
    bitcast<type(r)>(select(
      [source_lane(r, BITS, i) < limit and -1 or 0 for i < N]<i[BITS]>,
      shufflevector(bitcast<N x i[BITS]>(x), bitcast<N x i[BITS]>(y),
                    [source_lane(r, BITS, i) < limit and source_lane(r, BITS, i) or -1 for i < N]),
      shufflevector(bitcast<N x i[BITS]>(x), bitcast<N x i[BITS]>(y),
                    [source_lane(r, BITS, i) < limit and -1 or source_lane(r, BITS, i) for i < N])))
  ]]
end
rule "x86-shuffle-words-of-one" [[
  r:shufflevector(x, y, _) when x86_draws_on(r, 16, 0, 8) => x86_words_in_two_parts(r, x, y, 4)
]]
rule "x86-shuffle-any-words" [[
  r:shufflevector(x, y, _) when all(source_lane(r, 16, i) >= -1 for i < 8)
  => x86_words_in_two_parts(r, x, y, 8)
]]

-- The bytes of one source are widened to words, shuffled as those, and packed again.
define "x86_spread_bytes(x, first)" [[
  shufflevector(bitcast<16 x i8>(x), bitcast<16 x i8>(x), [first + i // 2 for i < 16])
]]
define "x86_pick_bytes(r, front, back, first)" [[
  band(shufflevector(bitcast<8 x i16>(front), bitcast<8 x i16>(back),
                     [source_lane(r, 8, first + i) for i < 8]), 255)
]]
rule "x86-shuffle-bytes-of-one" [[
  r:shufflevector(x, _, _) when all(source_lane(r, 8, i) < 16 for i < 16)
  local front = x86_spread_bytes(x, 0) local back = x86_spread_bytes(x, 8)
  => $packuswb(x86_pick_bytes(r, front, back, 0), x86_pick_bytes(r, front, back, 8))
]]
rule "x86-shuffle-any-bytes" [[ r:shufflevector(x, y, _) => x86_bytes_in_two_parts(r, x, y, 16) ]]
