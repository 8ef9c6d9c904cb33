-- Moving one lane into or out of an XMM register. A lane of 8 or 16 bits travels in an i32.
target "x86-64"
phase "select"

-- Into the first lane.

rule "x86-lane-of-lane" [[
  r:scalar_to_vector(extractelement!(x, #i)) when type(x) == type(r) and width(x) >= 32
  => $pshufd(x, width(x) == 32 and i % 4 or x86_order(2 * i, 2 * i + 1, 2, 3))
]]

for _ in
  each [[
  BITS  MOVE
  32    movd
  64    movq
]]
do
  rule "x86-load-lane-[BITS]" [[
    scalar_to_vector(l:load!(p)) when l.bits == BITS
    => $[MOVE]_lane_load{from = l}(as_address(p))
  ]]
  rule "x86-store-lane-[BITS]" [[
    s:store(extractelement!(x, 0), p) when s.bits == BITS and width(x) == BITS
    => $[MOVE]_lane_store{from = s}(x, as_address(p))
  ]]
  rule "x86-lane-of-i[BITS]" [[ scalar_to_vector(x<i[BITS]>) => $[MOVE]_to_vector(x) ]]
end
rule "x86-lane-of-float" [[ scalar_to_vector(x) => $float_as_vector(x) ]]

-- Into every lane.

rule "x86-splat-v16i8" [[
  splat<16 x i8>(x) local first = $movd_to_vector(x)
  => $pshufd($pshuflw($punpcklbw(first, first), 0), 0)
]]
rule "x86-splat-v8i16" [[ splat<8 x i16>(x) => $pshufd($pshuflw($movd_to_vector(x), 0), 0) ]]
rule "x86-splat" [[
  r:splat(x) when width(r) >= 32
  => $pshufd(scalar_to_vector<type(r)>(x), width(r) == 32 and 0 or x86_order(0, 1, 0, 1))
]]

-- Out of any lane. An index that is out of range gives poison, so any lane will do for it.

rule "x86-extract-byte" [[
  extractelement(x<16 x i8>, #i) when i % 2 == 0 => $pextrw(x, i // 2 % 8)
]]
rule "x86-extract-odd-byte" [[
  extractelement(x<16 x i8>, #i) when i % 2 == 1 => $shrl_immediate($pextrw(x, i // 2 % 8), 8)
]]
rule "x86-extract-word" [[ extractelement(x<8 x i16>, #i) => $pextrw(x, i % 8) ]]
rule "x86-extract-first-i32" [[ extractelement(x<4 x i32>, 0) => $movd_from_vector(x) ]]
rule "x86-extract-first-i64" [[ extractelement(x<2 x i64>, 0) => $movq_from_vector(x) ]]
rule "x86-extract-first-float" [[ extractelement(x, 0) => $vector_as_float(x) ]]
rule "x86-extract" [[
  extractelement(x, #i) local order = width(x) == 32 and i % 4 or x86_high_quadword()
  when is_float(x) and i > 0 => $vector_as_float($pshufd(x, order))
]]
rule "x86-extract-i32-of-load" [[
  extractelement(l:load!<4 x i32>(p), #i) when l.align >= 16
  => $movd_from_vector($pshufd_load{from = l}(i % 4, as_address(p)))
]]
rule "x86-extract-i32" [[ extractelement(x<4 x i32>, #i) => $movd_from_vector($pshufd(x, i % 4)) ]]
rule "x86-extract-i64" [[
  extractelement(x<2 x i64>, #i) when i > 0 => $movq_from_vector($pshufd(x, x86_high_quadword()))
]]

-- A lane of a mask picks between two floats as it is.
rule "x86-blend-by-lane" [[
  r:select(trunc(extractelement(m<i32 | i64>, #i)), x, y)
  when is_float(r) and lanes(r) == 1 and width(r) <= width(m) and sign_bits(m) == width(m)
  local mask = $vector_as_float($pshufd(m, (i * width(m) // 32) % 4 * x86_order(1, 1, 1, 1)))
  => $orps_scalar($andps_scalar(x, mask), $andnps_scalar(mask, y))
]]

rule "x86-signs-v16i8" [[ lane_signs(x<16 x i8>) => $pmovmskb(x) ]]
rule "x86-signs-v8i16" [[ lane_signs(x<8 x i16>) => $movzbl($pmovmskb($packsswb(x, x))) ]]
rule "x86-signs-v4i32" [[ lane_signs(x<4 x i32>) => $movmskps(x) ]]
rule "x86-signs-v2i64" [[ lane_signs(x<2 x i64>) => $movmskpd(x) ]]

-- Into any lane.

rule "x86-insert-word" [[ insertelement<8 x i16>(x, y, #i) => $pinsrw(x, y, i % 8) ]]
rule "x86-insert-byte" [[
  insertelement<16 x i8>(x, y, #i) local word = i // 2 % 8 when i % 2 == 0
  => $pinsrw(x, $orl($andl_immediate($pextrw(x, word), 0xff00), $movzbl(y)), word)
]]
rule "x86-insert-odd-byte" [[
  insertelement<16 x i8>(x, y, #i) local word = i // 2 % 8 when i % 2 == 1
  => $pinsrw(x, $orl($movzbl($pextrw(x, word)), $shll_immediate(y, 8)), word)
]]
for _ in each "COUNT in 2 4" do
  rule "x86-insert-one-of-[COUNT]" [[
    insertelement(x, y, #i) when lanes(x) == COUNT
    => shufflevector(x, scalar_to_vector<type(x)>(y), [i == j and COUNT or j for j < COUNT])
  ]]
end
