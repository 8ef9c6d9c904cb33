-- Sprig's own combine. Its `x % n` is never negative for a positive n, and so takes two divisions.

phase "build"

-- ((x rem n) + n) rem n  =  x & (n - 1), for a power of two
rule "sprig-modulo-power-of-two" [[
  srem(add(srem(x, #n), #n), #n) when is_pow2(n) and n < low(width(x) - 1)
  => band(x, n - 1)
]]
