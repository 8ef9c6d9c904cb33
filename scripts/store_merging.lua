-- Adjacent stores of loaded values, or of constants, become one.
--
-- Each rule joins a store with the one before it, and the joined store gets its own turn, so a run of
-- k pieces takes k - 1 steps and ends in the widest accesses that fit it. The engine checks that the
-- loads and the stores can move together.
phase "early"

define "is_piece(s, v)" [[ s.plain and lanes(v) == 1 and s.bits == width(v) and s.bits >= 8 and is_pow2(s.bits) ]]

-- The pair, as `lower` and `upper` by address.
local pair = [[
  local first:store(EARLIER, p) = previous_store(second)
  when is_piece(second, b) and is_piece(first, a) and first.bits == second.bits
  local n = first.bits
  local step = distance(p, q)
  when step == n // 8 or step == -(n // 8)
  local lower = step > 0 and first or second
  local upper = step > 0 and second or first
]]

local copies = [[
  NAME     GUARD                                                           T               VALUE
  -- *p = *r; p[1] = r[1]  =  one copy of twice the size
  integer  apart == step and n <= 32                                       int(2 * n)      BOTH
  vector   apart == step and n == 64 and legal(load, vector(2, i64), i64)  vector(2, i64)  BOTH
  -- *p = r[1]; p[1] = *r  =  the same, with the halves rotated
  swapped  apart == -step and n <= 32 and legal(rotl, int(2 * n))          int(2 * n)      rotl(BOTH, n)
]]
for _ in
  each(copies, {
    PAIR = pair,
    EARLIER = "bitcast?(a:load!(r))",
    BOTH = "load{from = {lower_load, upper_load}}<T>()",
  })
do
  rule "merge-copy-[NAME]" [[
    second:store(bitcast?(b:load!(s)), q) PAIR
    local apart = distance(r, s)
    local lower_load = apart > 0 and a or b
    local upper_load = apart > 0 and b or a
    when a.plain and b.plain and width(a) == n and width(b) == n and GUARD
    => store{from = {lower, upper}}(VALUE)
  ]]
end

-- *p = A; p[1] = B  =  one store of both, if that constant is no harder to make
for _ in each { PAIR = pair, EARLIER = "#a" } do
  rule "merge-constant-stores" [[
    second:store(#b, q) PAIR
    local joined = (step > 0) ~= big_endian and b << n | a or a << n | b
    when n <= 32 and fits_signed(signed(bits(joined, 2 * n)), 32)
    => store{from = {lower, upper}}(joined<int(2 * n)>)
  ]]
end

-- *p = x; p[1] = x >> n  =  one store of both fields. With the upper one first in memory, the bytes of
-- each must be swapped already, or be just one.
define.pattern "swapped_field(v)" [[ bswap!(trunc(v)) ]]
local fields = [[
  FIELDS   LOW          SHIFT
  lowest   x            0
  shifted  lshr(x, #s)  s
]]
local orders = [[
  ORDER      LATER        BEFORE       LOW_FIRST
  high-last  lshr(x, #c)  LOW          true
  low-last   LOW          lshr(x, #c)  false
]]
local layouts = [[
  LAYOUT   CUT            SWAPS  FITS     JOINED
  plain    trunc          false  true     WORD
  bytes    trunc          true   n == 8   bswap(WORD)
  swapped  swapped_field  true   true     bswap(WORD)
]]
local parts =
  { PAIR = pair, EARLIER = "a:[CUT](BEFORE)", WORD = "trunc<int(2 * n)>(lshr(x, SHIFT))" }
for _ in each(fields, orders, layouts, parts) do
  rule "merge-[LAYOUT]-[FIELDS]-fields-[ORDER]" [[
    second:store(b:[CUT](LATER), q) local _<i16 | i32 | i64> = x local _<i8 | i16 | i32> = b PAIR
    when c == SHIFT + n and c + n <= width(x) and FITS
    when (((step > 0) == LOW_FIRST) == big_endian) == SWAPS and can_widen_access(lower, 2 * n, SWAPS)
    => store{from = {lower, upper}}(JOINED)
  ]]
end

-- *p = *p & ~FIELD | v  =  a store of that field alone, where it is whole bytes and v lies within it
for _ in
  each [[
  NAME     VALUE              INSIDE          NEW
  replace  bor!(KEPT, v)      is_clear(v, m)  trunc<int(n)>(lshr(v, start))
  clear    KEPT               true            0<int(n)>
]]
do
  for _ in each { KEPT = "band!(l:load!<i16 | i32 | i64>(p), #m)" } do
    rule "store-[NAME]-field" [[
      s:store(VALUE, p) when s.plain and s.bits == width(l)
      local n = popcount(~m) when n > 0 and n < width(l)
      local start = trailing_zeros(~m)
      when ~m == low(n) << start and narrowable(l, start, n) and start % n == 0 and INSIDE
      => store{from = {s, l}, offset = field_offset(l, start, n), bits = n}(NEW)
    ]]
  end
end

-- The same where the half that is kept has become a load of its own.
for _ in
  each [[
  NAME   KEPT                      OLD  NEW  SHIFTED
  upper  l:zload!(q)               0    n    true
  lower  shl!(l:zload!(q), #count)  n    0    count == n
]]
do
  rule "store-[NAME]-half" [[
    s:store(bor!<i16 | i32 | i64>(KEPT, v), p) when s.plain and l.plain and lanes(v) == 1
    local n = l.bits when n >= 8 and is_pow2(n) and s.bits == 2 * n and width(v) == 2 * n
    when SHIFTED and distance(p, q) == field_offset(s, OLD, n) and is_clear(v, low(n) << OLD)
    => store{from = {s, l}, offset = field_offset(s, NEW, n), bits = n}(trunc<int(n)>(lshr(v, NEW)))
  ]]
end
