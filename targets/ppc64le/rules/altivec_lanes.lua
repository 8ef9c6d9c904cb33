-- Moving lanes into, out of and between vector registers.
--
-- The ISA numbers elements from the other end than the graph numbers lanes. So an instruction that
-- joins two registers takes the one with the later lanes first, and a scalar, which the ISA keeps in
-- element 0, is in the last lane.
target "ppc64le"

-- A narrow integer lane is a field of a doubleword, which the scalar combines can then work on.
-- Without the `freeze`, a neighbour that is poison would spoil it.
phase "lower"
rule "ppc64le-lower-extract" [[
  n:extractelement(v, #k) when is_integer(v) and width(v) < 64
  local start = k * width(v)
  local halves = bitcast<2 x i64>(freeze(v))
  => trunc<type(n)>(lshr(extractelement<i64>(halves, (start // 64)<i32>), start % 64))
]]

phase "select"

-- The byte of the control of `vperm` that takes a byte of two registers end to end.
define "permute_control(source)" [[ (31 - source) % 32 ]]

rule "ppc64le-vector-extract-high" [[ extractelement<i64>(v, 1) => $mfvsrd(v) ]]
rule "ppc64le-vector-extract-low" [[ extractelement<i64>(v, 0) => $mfvsrd($xxpermdi(v, v, 2)) ]]
rule "ppc64le-vector-extract-double" [[ extractelement<double>(v, #k) => $pick_double(v, v, 2 - 2 * k) ]]
rule "ppc64le-vector-extract-last-float" [[ extractelement<float>(v, 3) => $element_to_float(v) ]]
rule "ppc64le-vector-extract-float" [[
  extractelement<float>(v, #k) => $element_to_float($vspltw(v, 3 - k))
]]

for _ in
  each [[
  T       RESULT
  i8      => $vspltb($mtvsrd(x), 7)
  i16     => $vsplth($mtvsrd(x), 3)
  i32     => $vspltw($mtvsrd(x), 1)
  i64     local t = $mtvsrd(x) => $xxpermdi(t, t, 0)
  float   => $vspltw($float_to_element(x), 0)
  double  => $join_doubles(x, x, 0)
]]
do
  rule "ppc64le-vector-splat-[T]" [[ (splat | scalar_to_vector)<T>(x) RESULT ]]
end

-- Integers of `n` bits are joined into two doublewords first, by halves.
define "join_2(n, a, b)" [[ $rldimi(a, b, n, 64 - 2 * n) ]]
define "join_4(n, a, b, c, d)" [[ join_2(2 * n, join_2(n, a, b), join_2(n, c, d)) ]]
define "join_8(n, a, b, c, d, e, f, g, h)" [[ join_2(4 * n, join_4(n, a, b, c, d), join_4(n, e, f, g, h)) ]]
for _ in
  each [[
  BITS  LOW                     HIGH                    JOINED_LOW       JOINED_HIGH
  8     a, b, c, d, e, f, g, h  i, j, k, l, m, n, o, p  join_8(8, LOW)   join_8(8, HIGH)
  16    a, b, c, d              e, f, g, h              join_4(16, LOW)  join_4(16, HIGH)
  32    a, b                    c, d                    join_2(32, LOW)  join_2(32, HIGH)
  64    a                       b                       a                b
]]
do
  rule "ppc64le-vector-build-i[BITS]" [[
    build_vector<i[BITS]>(LOW, HIGH) => $xxpermdi($mtvsrd(JOINED_HIGH), $mtvsrd(JOINED_LOW), 0)
  ]]
end
rule "ppc64le-vector-build-double" [[ build_vector<double>(a, b) => $join_doubles(b, a, 0) ]]
rule "ppc64le-vector-build-float" [[
  build_vector<float>(a, b, c, d) => $xxpermdi(
    $vmrghw($float_to_element(d), $float_to_element(c)),
    $vmrghw($float_to_element(b), $float_to_element(a)), 0)
]]

for _ in
  each [[
  T       SCALAR
  i64     $mtvsrd(x)
  double  $join_doubles(x, x, 0)
]]
do
  rule "ppc64le-vector-insert-low-[T]" [[ insertelement<T>(v, x, 0) => $xxpermdi(v, SCALAR, 0) ]]
  rule "ppc64le-vector-insert-high-[T]" [[ insertelement<T>(v, x, 1) => $xxpermdi(SCALAR, v, 1) ]]
end

-- Byte `i` of the result, if the `size` bytes at `start` come from `origin` in the second register.
define "inserted_byte(i, start, size, origin)" [[
  i >= start and i < start + size and 16 + origin + i - start or i
]]
for _ in
  each [[
  NAME     TYPES           SCALAR                ORIGIN
  integer  i8 | i16 | i32  $mtvsrd(x)            8
  float    float           $float_to_element(x)  12
]]
do
  rule "ppc64le-vector-insert-[NAME]" [[
    insertelement<TYPES>(v, x, #k) local size = width(v) // 8 local start = k * size
    => $vperm(SCALAR, v, [permute_control(inserted_byte(i, start, size, ORIGIN)) for i < 16]<i8>)
  ]]
end

-- `vbpermq` gathers 16 bits by their numbers from the top, and gives zero for a number from 128 on.
rule "ppc64le-vector-lane-signs" [[
  lane_signs(v)
  => $mfvsrd($vbpermq(v, [i < lanes(v) and 128 - (i + 1) * width(v) or 128 for i < 16]<i8>))
]]

-- Shuffles. `source_lane` sees a shuffle at any lane size, and gives -1 for a lane that may be anything.

for _ in each { { SECOND = "x", INDEX = 0 }, { SECOND = "y", INDEX = 1 } } do
  rule "ppc64le-vector-xxpermdi-[SECOND]" [[
    s:shufflevector(x, y, _) local a = source_lane(s, 64, 0) local b = source_lane(s, 64, 1)
    when (a == -1 or a // 2 == 0) and (b == -1 or b // 2 == INDEX)
    => $xxpermdi(SECOND, x, 3 - 2 * (b % 2) - a % 2)
  ]]
end

-- `SOURCE` is the lane of two registers end to end that the instruction puts at `i`.
local fixed_shuffles = [[
  NAME           SOURCE                    NARROWEST
  vmrgl[S]       i // 2 + i % 2 * N        8
  vmrgh[S]       (i + N) // 2 + i % 2 * N  8
  vpku[WIDER]um  2 * i                     8
  vmrgow         i + i % 2 * 3             32
  vmrgew         i + i % 2 * 3 + 1         32
]]
for _ in
  each [[
  BITS  N   S  WIDER
  32    4   w  d
  16    8   h  w
  8     16  b  h
]]
do
  rule "ppc64le-vector-vsplt[S]" [[
    s:shufflevector(x, _, _) local k = max(source_lane(s, BITS, 0), source_lane(s, BITS, 1))
    when k >= 0 local shufflevector(_, _, [k for i < N]<i[BITS]>) = s
    => $vsplt[S](x, N - 1 - k)
  ]]
  for row in each(fixed_shuffles) do
    if row.BITS >= row.NARROWEST then
      rule "ppc64le-vector-[NAME]" [[ shufflevector(x, y, [SOURCE for i < N]<i[BITS]>) => $[NAME](y, x) ]]
      rule "ppc64le-vector-[NAME]-same" [[
        shufflevector(x, _, [SOURCE % N for i < N]<i[BITS]>) => $[NAME](x, x)
      ]]
    end
  end
end

for _ in
  each [[
  NAME         PERIOD  SECOND
  vsldoi       32      y
  vsldoi-same  16      x
]]
do
  rule "ppc64le-vector-[NAME]" [[
    shufflevector(x, y, [k, (k + i + 1) % PERIOD for i < 15]<i8>) when k < PERIOD
    => $vsldoi(SECOND, x, 16 - k)
  ]]
end

rule "ppc64le-vector-vperm" [[
  s:shufflevector(x, y, _) => $vperm(y, x, [permute_control(source_lane(s, 8, i)) for i < 16]<i8>)
]]
