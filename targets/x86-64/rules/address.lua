-- Addresses: the modes of a memory operand, the same sums as `lea`, and symbols.
local variants = require "ldag.targets.x86-64.variants"

target "x86-64"
-- x * (3, 5 or 9) * 2^k is a `lea`, and a shift that an address may hold.
phase "late"
rule "x86-mul-lea-shift" [[
  mul(x, #c) local n = trailing_zeros(c) local odd = c >> n
  when n > 0 and (odd == 3 or odd == 5 or odd == 9) and lanes(x) == 1 => shl(mul(x, odd), n)
]]

phase "select"

define.pattern "x86_sum(a, b)" [[ n:(ptradd | add | bor)(a, b) when op(n) ~= bor or n.disjoint ]]
define.pattern "x86_only_sum(a, b)" [[ x86_sum!(a, b) ]]

-- A weak symbol that stays undefined is 0, which no distance from the code reaches.
define "x86_is_near(g)" [[ g.dso_local and g.thread_model == 0 and (g.defined or not g.weak) ]]

rule "x86-address-symbol" [[ as_address(@g) when x86_is_near(g) => $relative(g, 0) ]]
rule "x86-address-symbol-offset" [[
  as_address(x86_sum(@g, #d)) when x86_is_near(g) => $relative(g, signed(d))
]]
rule "x86-address-pool" [[ as_address(k:pool_address(_)) => $relative(k, 0) ]]

-- A sum of two registers from another block may have been hoisted out of a loop. Taking it apart
-- would keep two values alive in place of one.
define.pattern "x86_plus(i, d)" [[ add(i, d) | bor{disjoint}(i, d) ]]
rule "x86-address-offset-in-scaled" [[
  r:as_address(a:ptradd(b, shl(sum:x86_plus(i, #d), #s)))
  when s <= 3 and same_block(r, a) and same_block(r, sum) => $indexed(b, signed(d) << s, i, s)
]]
rule "x86-address-offsets-in-scaled" [[
  r:as_address(ptradd(a:ptradd(b, shl(sum:x86_plus(i, #d), #s)), #e))
  when s <= 3 and same_block(r, a) and same_block(r, sum)
  => $indexed(b, (signed(d) << s) + signed(e), i, s)
]]
for _ in
  each [[
  NAME                SHAPE                                               OFFSET
  offsets             x86_sum(a:x86_sum(x86_sum(b, #e), shl(i, #s)), #d)  signed(d)+signed(e)
  scaled-then-offset  x86_sum(a:x86_sum(b, shl(i, #s)), #d)               signed(d)
  offset-then-scaled  a:x86_sum(x86_sum(b, #d), shl(i, #s))               signed(d)
  scaled              a:x86_sum(b, shl(i, #s))                            0
]]
do
  rule "x86-address-[NAME]" [[
    r:as_address(SHAPE) when s <= 3 and same_block(r, a) and not is_constant(b)
    => $indexed(b, OFFSET, i, s)
  ]]
end

rule "x86-address-two-offsets" [[
  as_address(x86_sum(x86_sum(b, #e), #d)) => $based(b, signed(d) + signed(e))
]]
rule "x86-address-index-then-offset" [[
  r:as_address(x86_sum(a:x86_sum(b, i), #d)) when same_block(r, a) => $indexed(b, signed(d), i, 0)
]]
rule "x86-address-offset" [[ as_address(x86_sum(b, #d)) => $based(b, signed(d)) ]]
rule "x86-address-offset-then-index" [[
  r:as_address(a:x86_sum(x86_sum(b, #d), i)) when same_block(r, a) => $indexed(b, signed(d), i, 0)
]]
rule "x86-address-offset-in-index" [[
  r:as_address(a:ptradd(b, sum:x86_plus(i, #d))) when same_block(r, a) and same_block(r, sum)
  => $indexed(b, signed(d), i, 0)
]]
rule "x86-address-index" [[
  r:as_address(a:x86_sum(b, i)) when same_block(r, a) => $indexed(b, 0, i, 0)
]]
rule "x86-address-register" [[ as_address(b) => $based(b, 0) ]]

rule "x86-slot" [[ s:frame_slot() => $slot_address(s, 0) ]]
rule "x86-slot-offset" [[ x86_sum(s:frame_slot(), #d) => $slot_address(s, signed(d)) ]]
rule "x86-pool" [[ k:pool_address(_) => $symbol_address(k, 0) ]]
rule "x86-block" [[ b:block_address() => $symbol_address(b, 0) ]]
rule "x86-symbol" [[ @g when x86_is_near(g) => $symbol_address(g, 0) ]]
rule "x86-symbol-offset" [[ x86_sum(@g, #d) when x86_is_near(g) => $symbol_address(g, signed(d)) ]]
rule "x86-symbol-far" [[ @g when g.thread_model == 0 => $got_address(g) ]]
-- Each sequence serves two models and works in any kind of output; the linker shortens it.
rule "x86-thread-dynamic" [[ @g when g.thread_model <= 2 => $thread_general_dynamic(g) ]]
rule "x86-thread-static" [[ @g => $thread_initial_exec(g) ]]

-- `lea` adds three terms at once. Its 32-bit form ignores the high halves, as the sum does.
for _ in each(variants.integers) do
  rule "x86-lea-scaled-offset-[T]" [[
    r:x86_sum(x86_only_sum(b, shl(i, #s)), #d) | r:x86_sum(x86_only_sum(b, #d), shl(i, #s))
    when width(r) == BITS and s <= 3 => $lea[W]($indexed(b, signed(d), i, s))
  ]]
  rule "x86-lea-doubled-offset-[T]" [[
    x86_sum(shl!<T>(i, 1), #d) => $lea[W]($indexed(i, signed(d), i, 0))
  ]]
  rule "x86-lea-shifted-offset-[T]" [[
    x86_sum(shl<T>(i, #s), #d) when s <= 3 => $lea[W]($indexed(undef, signed(d), i, s))
  ]]
  rule "x86-lea-scaled-[T]" [[
    x86_sum(b, shl<T>(i, #s)) when s <= 3 => $lea[W]($indexed(b, 0, i, s))
  ]]
  rule "x86-lea-offset-[T]" [[
    r:x86_sum(a:x86_only_sum(b, i), #d) | r:x86_sum(a:x86_only_sum(b, #d), i)
    when width(r) == BITS and same_block(r, a) and not is_constant(i)
    => $lea[W]($indexed(b, signed(d), i, 0))
  ]]
  rule "x86-add-immediate-[T]" [[
    x86_sum(x, #c<T>) => $add[W]_immediate(x, signed(c))
  ]]
  rule "x86-add-load-[T]" [[
    x86_sum(x, l:load!<T>(p)) when l.plain => $add[W]_load{from = l}(x, as_address(p))
  ]]
  rule "x86-add-[T]" [[ x86_sum(x, y<T>) => $add[W](x, y) ]]
end
