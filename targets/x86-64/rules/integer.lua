-- Integer arithmetic in registers. Sums are in address.lua.
local codes = require("ldag.targets.x86-64.registers").conditions
local variants = require "ldag.targets.x86-64.variants"

target "x86-64"
phase "select"

rule "x86-constant-i64" [[ #c<i64> => $constant(signed(c)) ]]
rule "x86-constant" [[ #c when width(c) <= 32 => $constant(c) ]]

-- A narrow value is the low part of its register, whatever the rest holds.
rule "x86-same-register" [[ (trunc | aext | freeze | assert_zext | assert_sext)(x) => x ]]
rule "x86-extend-i32" [[ zext<i64>(x<i32>) => $movl(x) ]]
rule "x86-sign-extend-i32" [[ sext<i64>(x<i32>) => $movslq(x) ]]
rule "x86-sign-extend-low-i32" [[ sext_inreg{bits = 32}<i64>(x) => $movslq(x) ]]
rule "x86-extend-low-i32" [[ band<i64>(x, 0xffffffff) => $movl(x) ]]
for _ in each(variants.narrow) do
  rule "x86-extend-[BITS]" [[ band(x, MASK) => $movz[W]l(x) ]]
  rule "x86-sign-extend-[BITS]-i32" [[ sext_inreg{bits = BITS}<i32>(x) => $movs[W]l(x) ]]
  rule "x86-sign-extend-[BITS]-i64" [[
    sext_inreg{bits = BITS}<i64>(x) | sext<i64>(sext_inreg!{bits = BITS}(x)) => $movs[W]q(x)
  ]]
end

rule "x86-add-mask" [[ add(x, sext!(c<i1>)) when not is_constant(x) => sub(x, zext(c)) ]]

rule "x86-and-low-half" [[
  band<i64>(x, #c) when c <= low(32) => $andl_immediate(x, x86_immediate(c, 32))
]]
rule "x86-swap-low-bytes" [[ lshr(bswap!<i32>(x), 16) => $movzwl($rolw_immediate(x, 8)) ]]

for _ in each(variants.integers, { EQUAL = codes.e }) do
  rule "x86-not-[T]" [[ bxor<T>(x, -1) => $not[W](x) ]]
  rule "x86-neg-[T]" [[ sub<T>(0, x) => $neg[W](x) ]]
  rule "x86-sub-immediate-[T]" [[ sub<T>(x, #c) => $add[W]_immediate(x, -signed(c)) ]]
  rule "x86-abs-[T]" [[ abs<T>(x) => $abs[W](x) ]]
  rule "x86-bswap-[T]" [[ bswap<T>(x) => $bswap[W](x) ]]
  rule "x86-set-bit-[T]" [[ bor<T>(x, shl!(1, n)) => $bts[W](x, n) ]]
  rule "x86-clear-bit-[T]" [[
    band<T>(x, bxor!(shl!(1, n), -1) | rotl!(-2, n)) => $btr[W](x, n)
  ]]

  -- Neither instruction defines its result for zero.
  rule "x86-cttz-[T]" [[ cttz{zero_poison}<T>(x) => $tzcnt[W](x) ]]
  rule "x86-highest-bit-[T]" [[
    bxor(ctlz!{zero_poison}<T>(x), #c) | sub(#c, ctlz!{zero_poison}<T>(x))
    when c == BITS - 1 and not feature("lzcnt") => $bsr[W](x)
  ]]
  rule "x86-ctlz-[T]" [[
    ctlz{zero_poison}<T>(x) => $xorl_immediate($bsr[W](x), BITS - 1)
  ]]
  rule "x86-cttz-or-width-[T]" [[
    cttz<T>(x) => $cmovl($tzcnt[W](x), BITS, $condition(EQUAL, $test[W](x, x)))
  ]]
  rule "x86-ctlz-or-width-[T]" [[
    ctlz<T>(x)
    => $xorl_immediate($cmovl($bsr[W](x), 2 * BITS - 1, $condition(EQUAL, $test[W](x, x))), BITS - 1)
  ]]

  -- x + (a < b) and x - (a < b) take the carry of a sum or a compare.
  rule "x86-add-with-carry-[T]" [[
    add<T>(add!(x, y), zext!(carry_of_sum(a<i64>, b))) when not adds_carry(x, y)
    => $adc[W](x, y, $addq_flags(a, b))
  ]]
  rule "x86-add-carry-[T]" [[
    add<T>(x, zext!(carry_of_sum(a<i64>, b))) when not is_constant(x)
    => $adc[W]_immediate(x, 0, $addq_flags(a, b))
  ]]
  rule "x86-add-carry-to-sum-[T]" [[
    add<T>(add!(x, y), zext!(ult(a<i64>, b))) when not adds_carry(x, y)
    => $adc[W](x, y, $cmpq(a, b))
  ]]
  rule "x86-subtract-borrow-from-difference-[T]" [[
    sub<T>(sub!(x, y), zext!(ult(a<i64>, b))) => $sbb[W](x, y, $cmpq(a, b))
  ]]

  rule "x86-usub-sat-[T]" [[ usub_sat<T>(x, y) => $sub[W]_or(x, y, 0<T>) ]]

  -- x * (2^s + 1) = x + (x << s)
  rule "x86-mul-power-[T]" [[ mul<T>(x, #c) when is_pow2(c) => shl(x, log2(c)) ]]
  rule "x86-mul-lea-[T]" [[
    mul<T>(x, #c) when c == 3 or c == 5 or c == 9 => $lea[W]($indexed(x, 0, x, log2(c - 1)))
  ]]
  rule "x86-mul-two-leas-[T]" [[
    mul<T>(x, #c) local first = c % 9 == 0 and 9 or 5 local second = c // first
    when c % first == 0 and (second == 3 or second == 5 or second == 9) and not optimize_size
    => mul(mul(x, first), second)
  ]]
  rule "x86-mul-load-immediate-[T]" [[
    mul(l:load!<T>(p), #c) when l.plain
    => $imul[W]_load_immediate{from = l}(signed(c), as_address(p))
  ]]
  rule "x86-double-[T]" [[ shl<T>(x, 1) => $add[W](x, x) ]]
end

-- The carry of a compare says whether a < b, and that of a - 1 whether a == 0.
local carries = [[
  NAME   TEST                   FLAGS
  below  ult(a, b) | ugt(b, a)  $cmp[V](a, b)
  zero   eq(a, 0)               $cmp[V]_immediate(a, 1)
]]
for _ in each(variants.integers, carries, { { V = "l", SIZE = 32 }, { V = "q", SIZE = 64 } }) do
  rule "x86-add-[NAME]-[SIZE]-[T]" [[
    add<T>(x, zext!(c:TEST)) when width(a) == SIZE and uses(c) == 1 and not is_constant(x)
    => $adc[W]_immediate(x, 0, FLAGS)
  ]]
  rule "x86-subtract-[NAME]-[SIZE]-[T]" [[
    sub<T>(x, zext!(c:TEST))
    when width(a) == SIZE and uses(c) == 1 and not is_constant(x)
    => $sbb[W]_immediate(x, 0, FLAGS)
  ]]
end

local binary = {
  { OP = "band", NAME = "and" },
  { OP = "bor", NAME = "or" },
  { OP = "bxor", NAME = "xor" },
  { OP = "mul", NAME = "imul" },
}
for _ in each(binary, variants.integers) do
  rule "x86-[OP]-immediate-[T]" [[
    r:OP<T>(x, #c) when not r.disjoint => $[NAME][W]_immediate(x, signed(c))
  ]]
end

-- One bit beyond the reach of an immediate.
rule "x86-set-high-bit" [[ bor<i64>(x, #c) when is_pow2(c) and c > low(31) => $btsq_immediate(x, log2(c)) ]]
rule "x86-flip-high-bit" [[ bxor<i64>(x, #c) when is_pow2(c) => $btcq_immediate(x, log2(c)) ]]
rule "x86-clear-high-bit" [[ band<i64>(x, #c) when is_pow2(~c) => $btrq_immediate(x, log2(~c)) ]]

binary[#binary + 1] = { OP = "sub", NAME = "sub" }
for _ in each(binary, variants.integers) do
  rule "x86-[OP]-load-[T]" [[
    OP(x, l:load!<T>(p)) when l.plain and (not is_constant(x) or uses(x) == 1)
    => $[NAME][W]_load{from = l}(x, as_address(p))
  ]]
  rule "x86-[OP]-[T]" [[ r:OP<T>(x, y) when not r.disjoint => $[NAME][W](x, y) ]]
end

rule "x86-not-i1" [[ bxor<i1>(x, true) => $xorl_immediate(x, 1) ]]
for _ in each { table.unpack(binary, 1, 3) } do
  rule "x86-[OP]-i1" [[ OP<i1>(x, y) => $[NAME]l(x, y) ]]
end

local divisions = [[
  OP     NAME  FORM
  udiv   div   (x, y)
  sdiv   idiv  (x, y)
  urem   div   _remainder(x, y)
  srem   idiv  _remainder(x, y)
  umulh  mul   _high(x, y)
  smulh  imul  _high(x, y)
]]
for _ in each(variants.integers, divisions) do
  rule "x86-[OP]-[T]" [[ OP<T>(x, y) => $[NAME][W][FORM] ]]
end

-- The processor takes a count modulo the width, from the low byte of its register.
local shifts = [[
  OP    NAME
  shl   shl
  lshr  shr
  ashr  sar
  rotl  rol
  rotr  ror
]]
for _ in each(variants.integers, shifts) do
  rule "x86-[OP]-immediate-[T]" [[ OP<T>(x, #n) => $[NAME][W]_immediate(x, n % BITS) ]]
  rule "x86-[OP]-masked-[T]" [[
    OP<T>(x, zext?(band(n, #m))) when m % BITS == BITS - 1 => $[NAME][W](x, n)
  ]]
  rule "x86-[OP]-[T]" [[ OP<T>(x, zext(n<i32>) | n) => $[NAME][W](x, n) ]]
end

local funnel_shifts = [[
  OP    NAME  OPERANDS  ROTATE
  fshl  shld  x, y      rotl
  fshr  shrd  y, x      rotr
]]
for _ in each(variants.integers, funnel_shifts) do
  rule "x86-[OP]-of-one-[T]" [[ OP<T>(x, x, n) => ROTATE(x, n) ]]
  rule "x86-[OP]-immediate-[T]" [[
    OP<T>(x, y, #n) => $[NAME][W]_immediate(OPERANDS, n % BITS)
  ]]
  rule "x86-[OP]-[T]" [[ OP<T>(x, y, n) => $[NAME][W](OPERANDS, n) ]]
end
