-- Integer constants, sums, products and casts.
--
-- An i32 is the low half of a register. An instruction on W registers clears the other half, but
-- `trunc` does not; peephole.lua drops the extensions that find it clear.
local notation = require "ldag.targets.aarch64.notation"

target "aarch64"
phase "select"

local sizes = notation.integers

-- A weak symbol that stays undefined is 0, which no distance from the code reaches.
define "arm_is_near(g)" [[ g.dso_local and g.thread_model == 0 and (g.defined or not g.weak) ]]

-- What an instruction can do to its second operand on the way. A value that other blocks use too stays
-- in its register, so that its source need not.
define "arm_folds(s, root)" [[ uses(s) == 1 or same_block(s, root) ]]
define "arm_shift_code(s)" [[ op(s) == shl and 0 or op(s) == lshr and 1 or op(s) == ashr and 2 or 3 ]]

rule "aarch64-constant" [[ #c<i1 | i32> when not is_vector(c) => $constant(c) ]]
rule "aarch64-constant-i64" [[ #c<i64> when not is_vector(c) => $constant(signed(c)) ]]

for _ in each "OP in add ptradd" do
  rule "aarch64-[OP]-slot" [[ OP(s:frame_slot(), #c) => $frame_address(signed(c), s) ]]
  rule "aarch64-[OP]-symbol" [[ OP(@g, #c) when arm_is_near(g) => $symbol_address(signed(c), g) ]]
end

-- The factors of a long product, which reads only their low words.
define.pattern "arm_s_word(x)" [[ e:(sext(x<i32>) | sext_inreg{bits = 32}(x) | x) when sign_bits(e) > 32 ]]
define.pattern "arm_u_word(x)" [[ e:(zext(x<i32>) | band(x, 0xffffffff) | x) when largest(e) >> 32 == 0 ]]
for _ in each "SIGN in s u" do
  rule "aarch64-[SIGN]maddl" [[
    r:(add | ptradd)<i64>(z, m:mul!(arm_[SIGN]_word(x), arm_[SIGN]_word(y)))
    when same_block(r, m) and not is_constant(z) => $[SIGN]maddl(x, y, z)
  ]]
end

-- `CODE` is the number of the extension among those that a sum can make.
local extensions = [[
  KIND  EXTENDED                                           CODE
  uxtb  band(aext?(y), 0xff) | zext(band!(y, 0xff))        0
  uxth  band(aext?(y), 0xffff) | zext(band!(y, 0xffff))    1
  uxtw  zext(y<i32>) | band(y<i64>, 0xffffffff)            2
  sxtb  sext_inreg{bits = 8}(aext?(y))                     3
  sxth  sext_inreg{bits = 16}(aext?(y))                    4
  sxtw  sext(y<i32>) | sext_inreg{bits = 32}(y)            5
]]

for _ in
  each(
    sizes,
    [[
  NAME  OP              OPPOSITE
  add   (add | ptradd)  sub
  sub   sub             add
]]
  )
do
  rule "aarch64-[NAME][R]-immediate" [[ OP<T>(x, #c) => $[NAME][R]_immediate(x, c) ]]
  rule "aarch64-[NAME][R]-negative" [[ OP<T>(x, #c) => $[OPPOSITE][R]_immediate(x, -signed(c)) ]]
  rule "aarch64-[NAME][R]-high" [[ OP<T>(x, #c) when c % 4096 == 0 => $[NAME][R]_high(x, c // 4096) ]]
  rule "aarch64-[NAME][R]-negative-high" [[
    OP<T>(x, #c) when c % 4096 == 0 => $[OPPOSITE][R]_high(x, -signed(c) // 4096)
  ]]
  rule "aarch64-[NAME][R]-negated" [[ OP<T>(x, sub(0, y)) => $[OPPOSITE][R](x, y) ]]
  rule "aarch64-m[NAME][R]" [[
    r:OP<T>(z, m:mul!(x, y)) when same_block(r, m) and not is_constant(z) => $m[NAME][R](x, y, z)
  ]]
end
for _ in each(sizes) do
  rule "aarch64-neg[R]-shifted" [[
    sub<T>(0, s:(shl | lshr | ashr)!(y, #n)) => $neg[R]_shifted(y, arm_shift_code(s), n)
  ]]
  rule "aarch64-neg[R]" [[ sub<T>(0, x) => $neg[R](x) ]]
end
for size in each(sizes, { { NAME = "add", OP = "(add | ptradd)" }, { NAME = "sub", OP = "sub" } }) do
  for row in each(extensions) do
    if size.BITS == 64 or not row.KIND:find "w$" then
      rule "aarch64-[NAME][R]-[KIND]-scaled" [[
      r:OP<T>(x, s:shl(e:EXTENDED, #n)) when arm_folds(s, r) and arm_folds(e, r) and not is_constant(x)
      => $[NAME][R]_extended(x, y, CODE, n)
    ]]
      rule "aarch64-[NAME][R]-[KIND]" [[
      r:OP<T>(x, e:EXTENDED) when arm_folds(e, r) and not is_constant(x) => $[NAME][R]_extended(x, y, CODE, 0)
    ]]
    end
  end
  rule "aarch64-[NAME][R]-shifted" [[
    r:OP<T>(x, s:(shl | lshr | ashr)(y, #n)) when arm_folds(s, r) => $[NAME][R]_shifted(x, y, arm_shift_code(s), n)
  ]]
  rule "aarch64-[NAME][R]" [[ OP<T>(x, y) => $[NAME][R](x, y) ]]
end

for _ in each(sizes) do
  -- x * (2^n + 1)  =  x + (x << n), and x * (1 - 2^n) likewise
  rule "aarch64-mul[R]-by-adding" [[
    mul<T>(x, #c) when c > 2 and is_pow2(c - 1) => $add[R]_shifted(x, x, 0, log2(c - 1))
  ]]
  rule "aarch64-mul[R]-by-subtracting" [[
    mul<T>(x, #c) when signed(c) < 0 and is_pow2(1 - signed(c)) => $sub[R]_shifted(x, x, 0, log2(1 - signed(c)))
  ]]
end
for _ in each "SIGN in s u" do
  rule "aarch64-[SIGN]mull" [[ mul<i64>(arm_[SIGN]_word(x), arm_[SIGN]_word(y)) => $[SIGN]mull(x, y) ]]
  rule "aarch64-[SIGN]mulh-word" [[ [SIGN]mulh<i32>(x, y) => $lsrx_immediate($[SIGN]mull(x, y), 32) ]]
  rule "aarch64-[SIGN]mulh" [[ [SIGN]mulh<i64>(x, y) => $[SIGN]mulh(x, y) ]]
end
for _ in each(sizes, "OP in mul udiv sdiv") do
  rule "aarch64-[OP][R]" [[ OP<T>(x, y) => $[OP][R](x, y) ]]
end

rule "aarch64-trunc" [[ trunc<i1 | i32>(x) => x ]]
rule "aarch64-aext" [[ aext(x) => x ]]
rule "aarch64-zext" [[ zext<i64>(x<i32>) => $uxtw(x) ]]
rule "aarch64-sxtw" [[ sext<i64>(x<i32>) | sext_inreg{bits = 32}<i64>(aext?(x)) => $sxtw(x) ]]
for _ in each(sizes, { { NAME = "sxtb", FROM = 8 }, { NAME = "sxth", FROM = 16 } }) do
  rule "aarch64-[NAME][R]" [[ sext_inreg{bits = FROM}<T>(x) => $[NAME][R](x) ]]
end
rule "aarch64-identity" [[ (freeze | assert_zext | assert_sext)(x) => x ]]
