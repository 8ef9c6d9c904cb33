-- Adjacent stores of loaded values, or of constants, become one.
--
-- Each rule joins a store with the one before it, and the joined store gets its own turn, so a run of
-- k pieces takes k - 1 steps and ends in the widest accesses that fit it. The engine checks that the
-- loads and the stores can move together.
phase "early"

define "is_piece(s, v)" [[ s.plain and lanes(v) == 1 and s.bits == width(v) and s.bits >= 8 and is_pow2(s.bits) ]]

-- The pair, as `lower` and `upper` by address.
local stores = [[
  local first:store(%s, p) = previous_store(second)
  when is_piece(second, b) and is_piece(first, a) and first.bits == second.bits
  local n = first.bits
  local step = distance(p, q)
  when step == n // 8 or step == -(n // 8)
  local lower = step > 0 and first or second
  local upper = step > 0 and second or first
]]

---@param name string
---@param guard string
---@param value string
local function merge_copy(name, guard, value)
  rule(name)(([[
    second:store(bitcast?(b:load!(s)), q)
    %s
    local apart = distance(r, s)
    local lower_load = apart > 0 and a or b
    local upper_load = apart > 0 and b or a
    when a.plain and b.plain and width(a) == n and width(b) == n and %s
    => store{from = {lower, upper}}(%s)
  ]]):format(stores:format "bitcast?(a:load!(r))", guard, value))
end

local wide = "load{from = {lower_load, upper_load}}<%s>()"

-- *p = *r; p[1] = r[1]  =  one copy of twice the size
merge_copy("merge-copy-integer", "apart == step and n <= 32", wide:format "int(2 * n)")
merge_copy(
  "merge-copy-vector",
  "apart == step and n == 64 and legal(load, vector(2, i64), i64)",
  wide:format "vector(2, i64)"
)

-- *p = r[1]; p[1] = *r  =  the same, with the halves rotated
merge_copy(
  "merge-copy-swapped",
  "apart == -step and n <= 32 and legal(rotl, int(2 * n))",
  ("rotl(%s, n)"):format(wide:format "int(2 * n)")
)

-- *p = A; p[1] = B  =  one store of both, if that constant is no harder to make
rule "merge-constant-stores"(([[
  second:store(#b, q)
  %s
  local joined = (step > 0) ~= big_endian and b << n | a or a << n | b
  when n <= 32 and fits_signed(signed(bits(joined, 2 * n)), 32)
  => store{from = {lower, upper}}(joined<int(2 * n)>)
]]):format(stores:format "#a"))
