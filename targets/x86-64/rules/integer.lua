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
for fill in variants.of(variants.narrow) do
  rule(fill "x86-extend-[bits]")(fill [[ band(x, [mask]) => $movz[w]l(x) ]])
  rule(fill "x86-sign-extend-[bits]-i32")(
    fill [[ sext_inreg{bits = [bits]}<i32>(x) => $movs[w]l(x) ]]
  )
  rule(fill "x86-sign-extend-[bits]-i64")(fill [[
    sext_inreg{bits = [bits]}<i64>(x) | sext<i64>(sext_inreg!{bits = [bits]}(x)) => $movs[w]q(x)
  ]])
end

rule "x86-add-mask" [[ add(x, sext!(c<i1>)) when not is_constant(x) => sub(x, zext(c)) ]]

rule "x86-and-low-half" [[
  band<i64>(x, #c) when c <= low(32) => $andl_immediate(x, x86_immediate(c, 32))
]]
rule "x86-swap-low-bytes" [[ lshr(bswap!<i32>(x), 16) => $movzwl($rolw_immediate(x, 8)) ]]

for fill in variants.of(variants.integers) do
  rule(fill "x86-not-[type]")(fill [[ bxor<[type]>(x, -1) => $not[w](x) ]])
  rule(fill "x86-neg-[type]")(fill [[ sub<[type]>(0, x) => $neg[w](x) ]])
  rule(fill "x86-sub-immediate-[type]")(
    fill [[ sub<[type]>(x, #c) => $add[w]_immediate(x, -signed(c)) ]]
  )
  rule(fill "x86-abs-[type]")(fill [[ abs<[type]>(x) => $abs[w](x) ]])
  rule(fill "x86-bswap-[type]")(fill [[ bswap<[type]>(x) => $bswap[w](x) ]])
  rule(fill "x86-set-bit-[type]")(fill [[ bor<[type]>(x, shl!(1, n)) => $bts[w](x, n) ]])
  rule(fill "x86-clear-bit-[type]")(fill [[
    band<[type]>(x, bxor!(shl!(1, n), -1) | rotl!(-2, n)) => $btr[w](x, n)
  ]])

  -- Neither instruction defines its result for zero.
  rule(fill "x86-cttz-[type]")(fill [[ cttz{zero_poison}<[type]>(x) => $tzcnt[w](x) ]])
  rule(fill "x86-highest-bit-[type]")(fill [[
    bxor(ctlz!{zero_poison}<[type]>(x), #c) | sub(#c, ctlz!{zero_poison}<[type]>(x))
    when c == [bits] - 1 => $bsr[w](x)
  ]])
  rule(fill "x86-ctlz-[type]")(fill [[
    ctlz{zero_poison}<[type]>(x) => $xorl_immediate($bsr[w](x), [bits] - 1)
  ]])
  rule(fill "x86-cttz-or-width-[type]")(fill(([[
    cttz<[type]>(x) => $cmovl($tzcnt[w](x), [bits], $condition(%d, $test[w](x, x)))
  ]]):format(codes.e)))
  rule(fill "x86-ctlz-or-width-[type]")(fill(([[
    ctlz<[type]>(x)
    => $xorl_immediate($cmovl($bsr[w](x), 2 * [bits] - 1, $condition(%d, $test[w](x, x))), [bits] - 1)
  ]]):format(codes.e)))

  -- x + (a < b) and x - (a < b) take the carry of a compare.
  rule(fill "x86-add-carry-to-sum-[type]")(fill [[
    add<[type]>(add!(x, y), zext!(ult(a<i64>, b))) => $adc[w](x, y, $cmpq(a, b))
  ]])
  rule(fill "x86-subtract-borrow-from-difference-[type]")(fill [[
    sub<[type]>(sub!(x, y), zext!(ult(a<i64>, b))) => $sbb[w](x, y, $cmpq(a, b))
  ]])

  rule(fill "x86-usub-sat-[type]")(fill [[ usub_sat<[type]>(x, y) => $sub[w]_or(x, y, 0<[type]>) ]])

  -- x * (2^s + 1) = x + (x << s)
  rule(fill "x86-mul-power-[type]")(
    fill [[ mul<[type]>(x, #c) when is_pow2(c) => shl(x, log2(c)) ]]
  )
  rule(fill "x86-mul-lea-[type]")(fill [[
    mul<[type]>(x, #c) when c == 3 or c == 5 or c == 9 => $lea[w]($indexed(x, 0, x, log2(c - 1)))
  ]])
  rule(fill "x86-mul-two-leas-[type]")(fill [[
    mul<[type]>(x, #c) local first = c % 9 == 0 and 9 or 5 local second = c // first
    when c % first == 0 and (second == 3 or second == 5 or second == 9) and not optimize_size
    => mul(mul(x, first), second)
  ]])
  rule(fill "x86-mul-load-immediate-[type]")(fill [[
    mul(l:load!<[type]>(p), #c) when l.plain
    => $imul[w]_load_immediate{from = l}(signed(c), as_address(p))
  ]])
  rule(fill "x86-double-[type]")(fill [[ shl<[type]>(x, 1) => $add[w](x, x) ]])
end

-- The carry of a compare says whether a < b, and that of a - 1 whether a == 0.
local carries = variants.table [[
  name   test                    flags
  below  ult(a,b)|ugt(b,a)       $cmp[v](a,b)
  zero   eq(a,0)                 $cmp[v]_immediate(a,1)
]]
for once in
  variants.of(variants.integers, carries, { { v = "l", size = 32 }, { v = "q", size = 64 } })
do
  local fill = variants.twice(once)
  rule(fill "x86-add-[name]-[size]-[type]")(fill [[
    add<[type]>(x, zext!(c:([test]))) when width(a) == [size] and uses(c) == 1 and not is_constant(x)
    => $adc[w]_immediate(x, 0, [flags])
  ]])
  rule(fill "x86-subtract-[name]-[size]-[type]")(fill [[
    sub<[type]>(x, zext!(c:([test])))
    when width(a) == [size] and uses(c) == 1 and not is_constant(x)
    => $sbb[w]_immediate(x, 0, [flags])
  ]])
end

local binary = variants.table [[
  op    name
  band  and
  bor   or
  bxor  xor
  mul   imul
]]
for fill in variants.of(binary, variants.integers) do
  rule(fill "x86-[op]-immediate-[type]")(fill [[
    r:[op]<[type]>(x, #c) when not r.disjoint => $[name][w]_immediate(x, signed(c))
  ]])
end

-- One bit beyond the reach of an immediate.
rule "x86-set-high-bit" [[ bor<i64>(x, #c) when is_pow2(c) and c > low(31) => $btsq_immediate(x, log2(c)) ]]
rule "x86-flip-high-bit" [[ bxor<i64>(x, #c) when is_pow2(c) => $btcq_immediate(x, log2(c)) ]]
rule "x86-clear-high-bit" [[ band<i64>(x, #c) when is_pow2(~c) => $btrq_immediate(x, log2(~c)) ]]

binary[#binary + 1] = { op = "sub", name = "sub" }
for fill in variants.of(binary, variants.integers) do
  rule(fill "x86-[op]-load-[type]")(fill [[
    [op](x, l:load!<[type]>(p)) when l.plain and not is_constant(x) => $[name][w]_load{from = l}(x, as_address(p))
  ]])
  rule(fill "x86-[op]-[type]")(
    fill [[ r:[op]<[type]>(x, y) when not r.disjoint => $[name][w](x, y) ]]
  )
end

rule "x86-not-i1" [[ bxor<i1>(x, true) => $xorl_immediate(x, 1) ]]
for fill in variants.of { table.unpack(binary, 1, 3) } do
  rule(fill "x86-[op]-i1")(fill [[ [op]<i1>(x, y) => $[name]l(x, y) ]])
end

for fill in
  variants.of(
    variants.integers,
    variants.table [[
    op     name  form
    udiv   div   (x, y)
    sdiv   idiv  (x, y)
    urem   div   _remainder(x, y)
    srem   idiv  _remainder(x, y)
    umulh  mul   _high(x, y)
    smulh  imul  _high(x, y)
  ]]
  )
do
  rule(fill "x86-[op]-[type]")(fill [[ [op]<[type]>(x, y) => $[name][w][form] ]])
end

-- The processor takes a count modulo the width, from the low byte of its register.
for fill in
  variants.of(
    variants.integers,
    variants.table [[
    op    name
    shl   shl
    lshr  shr
    ashr  sar
    rotl  rol
    rotr  ror
  ]]
  )
do
  rule(fill "x86-[op]-immediate-[type]")(
    fill [[ [op]<[type]>(x, #n) => $[name][w]_immediate(x, n % [bits]) ]]
  )
  rule(fill "x86-[op]-masked-[type]")(fill [[
    [op]<[type]>(x, zext?(band(n, #m))) when m % [bits] == [bits] - 1 => $[name][w](x, n)
  ]])
  rule(fill "x86-[op]-[type]")(fill [[ [op]<[type]>(x, zext(n<i32>) | n) => $[name][w](x, n) ]])
end

for fill in
  variants.of(
    variants.integers,
    variants.table [[
    op    name  operands  rotate
    fshl  shld  x, y      rotl
    fshr  shrd  y, x      rotr
  ]]
  )
do
  rule(fill "x86-[op]-of-one-[type]")(fill [[ [op]<[type]>(x, x, n) => [rotate](x, n) ]])
  rule(fill "x86-[op]-immediate-[type]")(fill [[
    [op]<[type]>(x, y, #n) => $[name][w]_immediate([operands], n % [bits])
  ]])
  rule(fill "x86-[op]-[type]")(fill [[ [op]<[type]>(x, y, n) => $[name][w]([operands], n) ]])
end
