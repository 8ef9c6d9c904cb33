-- Integer instructions beyond the baseline. A rule applies where the processor has all that it makes.
local variants = require "ldag.targets.x86-64.variants"

target "x86-64"
phase "select"

for _ in each(variants.integers) do
  rule "x86-popcnt-[T]" [[ ctpop<T>(x) => $popcnt[W](x) ]]
  rule "x86-lzcnt-[T]" [[ ctlz<T>(x) => $lzcnt[W](x) ]]
  rule "x86-tzcnt-[T]" [[ cttz<T>(x) => $count_trailing_[W](x) ]]

  -- One bit is cleared in one step without it.
  rule "x86-andn-[T]" [[
    band<T>(bxor!(x, -1), y) when not is_constant(y) and op(x) ~= shl => $andn[W](x, y)
  ]]
  rule "x86-clear-lowest-bit-[T]" [[ band<T>(x, add!(x, -1)) => $blsr[W](x) ]]
  rule "x86-keep-lowest-bit-[T]" [[ band<T>(x, sub!(0, x)) => $blsi[W](x) ]]
  rule "x86-mask-to-lowest-bit-[T]" [[ bxor<T>(x, add!(x, -1)) => $blsmsk[W](x) ]]
  rule "x86-keep-low-bits-[T]" [[
    band<T>(x, add!(shl(1, zext(n<i32>) | n), -1) | bxor!(shl(-1, zext(n<i32>) | n), -1))
    => $bzhi[W](x, n)
  ]]
  rule "x86-rorx-left-[T]" [[ rotl<T>(x, #n) => $rorx[W](x, BITS - n % BITS) ]]
  rule "x86-mulx-[T]" [[ umulh<T>(x, y) => $mulx[W]_high(x, y) ]]

  rule "x86-load-swapped-[T]" [[
    bswap(l:load!<T>(p)) when l.plain => $movbe[W]_load{from = l}(as_address(p))
  ]]
  rule "x86-store-swapped-[T]" [[
    s:store(bswap!<T>(x), p) when s.plain and s.bits == BITS
    => $movbe[W]_store{from = s}(x, as_address(p))
  ]]
end
