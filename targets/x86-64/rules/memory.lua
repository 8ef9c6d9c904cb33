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
for fill in variants.of(variants.narrow) do
  rule(fill "x86-zload-[bits]")(fill [[
    l:(zload | xload)(p) when l.bits == [bits] => $movz[w]l_load{from = l}(as_address(p))
  ]])
  rule(fill "x86-sload-[bits]-i32")(fill [[
    l:sload<i32>(p) when l.bits == [bits] => $movs[w]l_load{from = l}(as_address(p))
  ]])
  rule(fill "x86-sload-[bits]-i64")(fill [[
    l:sload<i64>(p) when l.bits == [bits] => $movs[w]q_load{from = l}(as_address(p))
  ]])
end

define "x86_updates(s, l, n)" [[ s.bits == n and l.bits == n and s.plain and l.plain and lanes(l) == 1 ]]

-- The low bits of these results depend only on the low bits of their operands.
for fill in
  variants.of(
    variants.widths,
    variants.table [[
    name  change
    inc   add!(l:x86_any_load(p), 1)
    dec   add!(l:x86_any_load(p), -1)
    neg   sub!(0, l:x86_any_load(p))
    not   bxor!(l:x86_any_load(p), -1)
  ]]
  )
do
  rule(fill "x86-[name]-update-[bits]")(fill [[
    s:store([change], p) when x86_updates(s, l, [bits]) => $[name][w]_update{from = {l, s}}(as_address(p))
  ]])
end

local updates = variants.table [[
  name  op
  add   (add|ptradd)
  sub   sub
  and   band
  or    bor
  xor   bxor
]]
for fill in variants.of(variants.widths, updates) do
  rule(fill "x86-[name]-update-immediate-[bits]")(fill [[
    s:store([op]!(l:x86_any_load(p), #c), p) when x86_updates(s, l, [bits])
    => $[name][w]_update_immediate{from = {l, s}}(x86_immediate(c, [bits]), as_address(p))
  ]])
  rule(fill "x86-[name]-update-[bits]")(fill [[
    s:store([op]!(l:x86_any_load(p), x), p) when x86_updates(s, l, [bits])
    => $[name][w]_update{from = {l, s}}(x, as_address(p))
  ]])
end

for fill in
  variants.of(
    variants.widths,
    variants.table [[
    name  op    load
    shl   shl   x86_any_load
    shr   lshr  (load|zload)!
    sar   ashr  (load|sload)!
  ]]
  )
do
  rule(fill "x86-[name]-update-[bits]")(fill [[
    s:store([op]!(l:[load](p), #n), p) when x86_updates(s, l, [bits])
    => $[name][w]_update_immediate{from = {l, s}}(n, as_address(p))
  ]])
end

for fill in variants.of(variants.widths) do
  -- A later load must not pass a sequentially consistent store; `xchg` sees to that.
  rule(fill "x86-store-sequential-[bits]")(fill [[
    s:store(x, p) when s.bits == [bits] and s.ordering == 6 => $xchg[w]_store{from = s}(x, as_address(p))
  ]])
  rule(fill "x86-store-immediate-[bits]")(fill [[
    s:store(#c, p) when s.bits == [bits] and lanes(c) == 1
    => $mov[w]_store_immediate{from = s}(x86_immediate(c, [bits]), as_address(p))
  ]])
  rule(fill "x86-store-masked-[bits]")(fill [[
    s:store(band(x, #m), p) when s.bits == [bits] and m & low([bits]) == low([bits])
    => $mov[w]_store{from = s}(x, as_address(p))
  ]])
  rule(fill "x86-store-[bits]")(fill [[
    s:store(x, p) when s.bits == [bits] and is_integer(x) => $mov[w]_store{from = s}(x, as_address(p))
  ]])
end

for fill in variants.of(variants.floats) do
  rule(fill "x86-load-[type]")(
    fill [[ l:load<[type]>(p) => $mov[w]_load{from = l}(as_address(p)) ]]
  )
  rule(fill "x86-store-immediate-[type]")(fill [[
    s:store(c:const<[type]>, p) when lanes(c) == 1
    => $mov[integer]_store_immediate{from = s}(x86_immediate(float_bits(c), [bits]), as_address(p))
  ]])
  rule(fill "x86-store-[type]")(fill [[
    s:store(x<[type]>, p) => $mov[w]_store{from = s}(x, as_address(p))
  ]])
end

for fill in variants.of(variants.widths, updates) do
  rule(fill "x86-atomic-[name]-unused-[bits]")(fill [[
    a:atomic_[name](p, x) when a.bits == [bits] and uses(a) == 0
    local update = $lock_[name][w]{from = a}(x, as_address(p)) => x
  ]])
end

for fill, row in
  variants.of(
    variants.widths,
    variants.table [[
    op           name        operands  value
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
  )
do
  local old = "$[name][w]{from = a}([value], as_address(p))"
  if tonumber(row.bits) < 32 then old = "$movz[w]l(" .. old .. ")" end
  local name = fill "x86-[op]-[bits]":gsub("_", "-")
  rule(name)(fill("a:[op](p, [operands]) when a.bits == [bits] => " .. old))
end
