-- Loads, stores, updates in place and atomic operations. Every aligned access is atomic as it is, and
-- every load acquires and every store releases.
local variants = require "ldag.targets.x86-64.variants"

target "x86-64"
phase "select"

rule "x86-load-i64" [[ l:load<i64>(p) => $movq_load{from = l}(as_address(p)) ]]
rule "x86-load-i32" [[
  l:(load | zload | xload)(p) when is_integer(l) and l.bits == 32 => $movl_load{from = l}(as_address(p))
]]
rule "x86-sload-32" [[ l:sload<i64>(p) when l.bits == 32 => $movslq_load{from = l}(as_address(p)) ]]
for _ in each(variants.narrow) do
  rule "x86-zload-[BITS]" [[
    l:(zload | xload)(p) when l.bits == BITS => $movz[W]l_load{from = l}(as_address(p))
  ]]
  rule "x86-sload-[BITS]-i32" [[
    l:sload<i32>(p) when l.bits == BITS => $movs[W]l_load{from = l}(as_address(p))
  ]]
  rule "x86-sload-[BITS]-i64" [[
    l:sload<i64>(p) when l.bits == BITS => $movs[W]q_load{from = l}(as_address(p))
  ]]
end

define "x86_updates(s, l, n)" [[ s.bits == n and l.bits == n and s.plain and l.plain and lanes(l) == 1 ]]

-- The low bits of these results depend only on the low bits of their operands.
local changes = [[
  NAME  CHANGE
  inc   add!(l:x86_any_load(p), 1)
  dec   add!(l:x86_any_load(p), -1)
  neg   sub!(0, l:x86_any_load(p))
  not   bxor!(l:x86_any_load(p), -1)
]]
for _ in each(variants.widths, changes) do
  rule "x86-[NAME]-update-[BITS]" [[
    s:store(CHANGE, p) when x86_updates(s, l, BITS) => $[NAME][W]_update{from = {l, s}}(as_address(p))
  ]]
end

local updates = [[
  NAME  OP
  add   (add | ptradd)
  sub   sub
  and   band
  or    bor
  xor   bxor
]]
for _ in each(variants.widths, updates) do
  rule "x86-[NAME]-update-immediate-[BITS]" [[
    s:store(OP!(l:x86_any_load(p), #c), p) when x86_updates(s, l, BITS)
    => $[NAME][W]_update_immediate{from = {l, s}}(x86_immediate(c, BITS), as_address(p))
  ]]
  rule "x86-[NAME]-update-[BITS]" [[
    s:store(OP!(l:x86_any_load(p), x), p) when x86_updates(s, l, BITS)
    => $[NAME][W]_update{from = {l, s}}(x, as_address(p))
  ]]
end

local shifts = [[
  NAME  OP    LOAD
  shl   shl   x86_any_load
  shr   lshr  (load | zload)!
  sar   ashr  (load | sload)!
]]
for _ in each(variants.widths, shifts) do
  rule "x86-[NAME]-update-[BITS]" [[
    s:store(OP!(l:LOAD(p), #n), p) when x86_updates(s, l, BITS)
    => $[NAME][W]_update_immediate{from = {l, s}}(n, as_address(p))
  ]]
end

for _ in each(variants.widths) do
  -- A later load must not pass a sequentially consistent store; `xchg` sees to that.
  rule "x86-store-sequential-[BITS]" [[
    s:store(x, p) when s.bits == BITS and s.ordering == 6 => $xchg[W]_store{from = s}(x, as_address(p))
  ]]
  rule "x86-store-immediate-[BITS]" [[
    s:store(#c, p) when s.bits == BITS and lanes(c) == 1
    => $mov[W]_store_immediate{from = s}(x86_immediate(c, BITS), as_address(p))
  ]]
  rule "x86-store-masked-[BITS]" [[
    s:store(band(x, #m), p) when s.bits == BITS and m & low(BITS) == low(BITS)
    => $mov[W]_store{from = s}(x, as_address(p))
  ]]
  rule "x86-store-[BITS]" [[
    s:store(x, p) when s.bits == BITS and is_integer(x) => $mov[W]_store{from = s}(x, as_address(p))
  ]]
end

for _ in each(variants.floats) do
  rule "x86-load-[T]" [[ l:load<T>(p) => $mov[W]_load{from = l}(as_address(p)) ]]
  rule "x86-store-immediate-[T]" [[
    s:store(c:const<T>, p) when lanes(c) == 1
    => $mov[INTEGER]_store_immediate{from = s}(x86_immediate(float_bits(c), BITS), as_address(p))
  ]]
  rule "x86-store-[T]" [[
    s:store(x<T>, p) => $mov[W]_store{from = s}(x, as_address(p))
  ]]
end

for _ in each(variants.widths, updates) do
  rule "x86-atomic-[NAME]-unused-[BITS]" [[
    a:atomic_[NAME](p, x) when a.bits == BITS and uses(a) == 0
    local update = $lock_[NAME][W]{from = a}(x, as_address(p)) => x
  ]]
end

local atomics = [[
  OP           NAME        OPERANDS  VALUE
  cmpxchg      cmpxchg     x, y      x, y
  atomic_xchg  xchg        x         x
  atomic_add   xadd        x         x
  atomic_sub   xadd        x         $negq(x)
  atomic_and   fetch_and   x         x
  atomic_or    fetch_or    x         x
  atomic_xor   fetch_xor   x         x
  atomic_nand  fetch_nand  x         x
  atomic_smin  fetch_smin  x         x
  atomic_smax  fetch_smax  x         x
  atomic_umin  fetch_umin  x         x
  atomic_umax  fetch_umax  x         x
]]
for row in each(variants.widths, atomics) do
  local old = "$[NAME][W]{from = a}(VALUE, as_address(p))"
  local result = {
    TITLE = row.OP:gsub("_", "-"),
    OLD = old,
    RESULT = row.BITS < 32 and "$movz[W]l(OLD)" or "OLD",
  }
  for _ in each(result) do
    rule "x86-[TITLE]-[BITS]" [[
      a:OP(p, OPERANDS) when a.bits == BITS and width(a) == max(BITS, 32) => RESULT
    ]]
  end
end

-- 16 bytes. A processor with AVX loads them at once; any other exchanges them for themselves.
rule "x86-cmpxchg-wide" [[
  a:cmpxchg<2 x i64>(p, old, new) => $cmpxchg16b{from = a}(
    extract<i64>(old, 0), extract<i64>(old, 1),
    extract<i64>(new, 0), extract<i64>(new, 1), as_address(p))
]]
rule "x86-atomic-load-wide-avx" [[ a:atomic_load(p) => $vmovaps_atomic{from = a}(as_address(p)) ]]
rule "x86-atomic-load-wide" [[
  a:atomic_load(p) => $cmpxchg16b{from = a}(0, 0, 0, 0, as_address(p))
]]
