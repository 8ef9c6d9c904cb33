-- What SSE4.1 adds: rounding, extensions of lanes, and moves of one lane. AVX2 has the first two for
-- 256 bits as well.
local variants = require "ldag.targets.x86-64.variants"

target "x86-64"

-- round(x)  =  trunc(x + the greatest number below one half, with the sign of x)
phase "lower"
for _ in
  each [[
  T       BELOW_HALF
  float   0x3effffff
  double  0x3fdfffffffffffff
]]
do
  rule "x86-round-[T]" [[
    round<T>(x) when feature("sse4.1") => ftrunc(fadd(x, copysign(float_of_bits<type(x)>(BELOW_HALF), x)))
  ]]
end

phase "select"

local roundings = "OP in floor ceil ftrunc rint nearbyint roundeven"
for _ in each(variants.both_sizes(variants.float_vectors), roundings) do
  rule "x86-[OP]-[TAG]" [[ OP<T>(x) => $round[W]_[OP][Y](x) ]]
end
for _ in each(variants.floats, roundings) do
  rule "x86-[OP]-[T]" [[ OP<T>(x) => $round[W]_[OP](x) ]]
end

define.pattern "x86_first_loaded(l, p)" [[ bitcast?(scalar_to_vector!(l:load!(p))) | l:load!(p) ]]

local extensions = [[
  OP    SHIFT  LETTER
  zext  lshr   z
  sext  ashr   s
]]
local widths = [[
  PAIR  FROM  TO
  bw    8     16
  bd    8     32
  bq    8     64
  wd    16    32
  wq    16    64
  dq    32    64
]]
for row in each(variants.sizes, extensions, widths) do
  local count = row.TOTAL // row.TO
  -- Lowering spells an extension of only the first lanes so.
  local spread =
    "SHIFT<COUNT x i[TO]>(bitcast(shufflevector(SOURCE, _, MASK)), #n) when n == TO - FROM"
  local shape = {
    COUNT = count,
    MASK = ("[i // %d for i < %d]<i%d>"):format(
      row.TO // row.FROM,
      row.TOTAL // row.FROM,
      row.FROM
    ),
    SHAPE = count * row.FROM == 128 and "OP<COUNT x i[TO]>(SOURCE)" or spread,
  }
  for _ in each(shape, { SOURCE = "x86_first_loaded(l, p)" }) do
    rule "x86-[OP]-load-[PAIR][SIZE]" [[
      SHAPE when l.plain and lanes(l) * l.bits >= COUNT * FROM
      => $pmov[LETTER]x[PAIR]_load[Y]{from = l}(as_address(p))
    ]]
  end
  for _ in each(shape, { SOURCE = "x" }) do
    rule "x86-[OP]-lanes-[PAIR][SIZE]" [[ SHAPE => $pmov[LETTER]x[PAIR][Y](x) ]]
  end
end

for row in each(variants.integer_vectors, { N = "128 // BITS" }) do
  rule "x86-insert-load-[TAG]" [[
    insertelement<T>(x, l:x86_any_load(p), #i) when l.plain and l.bits == BITS
    => $pinsr[W]_load{from = l}(x, i % N, as_address(p))
  ]]
  rule "x86-store-any-lane-[TAG]" [[
    s:store(extractelement!(x<T>, #i), p) when s.plain and s.bits == BITS and (i > 0 or BITS < 32)
    => $pextr[W]_store{from = s}(x, i % N, as_address(p))
  ]]
  if row.BITS ~= 16 then
    rule "x86-insert-[TAG]" [[ insertelement<T>(x, y, #i) => $pinsr[W](x, y, i % N) ]]
    rule "x86-extract-[TAG]" [[ extractelement(x<T>, #i) when i > 0 => $pextr[W](x, i % N) ]]
  end
end
rule "x86-insert-v4f32" [[ insertelement<4 x float>(x, y, #i) when i > 0 => $insertps(x, y, i % 4 * 16) ]]
