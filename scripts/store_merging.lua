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
