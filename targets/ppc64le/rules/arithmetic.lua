-- Integer constants, arithmetic and casts.
--
-- An i32 is the low half of a register whose high half is garbage. So most operations are the same
-- at both widths, `trunc` is free, and `zext` always clears the high half: removing that is the work
-- of scripts/ppc_zext.lua.
target "ppc64le"
phase "select"

-- The linker can give its distance from the TOC. A weak symbol that stays undefined has none.
define "near_toc(g)" [[ g.dso_local and g.thread_model == 0 and (g.defined or not g.weak) ]]
-- An instruction sign-extends its low half, so the high half makes up for that.
define "low_adjusted(n)" [[ (n + 0x8000) % 0x10000 - 0x8000 ]]
define "high_adjusted(n)" [[ ((n + 0x8000) // 0x10000 + 0x8000) % 0x10000 - 0x8000 ]]

for _ in each "T in i32 i64" do
  rule "ppc64le-li-[T]" [[ #c<T> => $li(signed(c)) ]]
  rule "ppc64le-lis-[T]" [[ #c<T> when c % 0x10000 == 0 => $lis(signed(c) // 0x10000) ]]
  rule "ppc64le-li32-[T]" [[ #c<T> => $li32(signed(c)) ]]
end

-- Two instructions reach a short number that is rotated, with zeros on either side of it.
rule "ppc64le-constant-shifted" [[
  #c<i64> local s = trailing_zeros(c) => $rldicr($li(signed(c) >> s), s, 63 - s)
]]
rule "ppc64le-constant-ones" [[
  #c<i64> local s = trailing_zeros(c) local n = log2(c) + 1
  => $rldic($li((c >> s) - (1 << (n - s))), s, 64 - n)
]]
rule "ppc64le-constant-word" [[ #c<i64> when c % 0x10000 < 0x8000 => $oris($li(c % 0x10000), c >> 16) ]]
rule "ppc64le-constant-pool" [[ #c<i64> => $ld_pool(pool_address(c)) ]]

for _ in each "OP in add ptradd" do
  rule "ppc64le-[OP]-slot" [[ OP(s:frame_slot(), #c) => $frame_address(signed(c), s) ]]
  rule "ppc64le-[OP]-symbol" [[ OP(@g, #c) when near_toc(g) => $symbol_address(signed(c), g) ]]
  rule "ppc64le-[OP]-immediate" [[ OP(x, #c) => $addi(x, signed(c)) ]]
  rule "ppc64le-[OP]-high" [[ OP(x, #c) when c % 0x10000 == 0 => $addis(x, signed(c) // 0x10000) ]]
  rule "ppc64le-[OP]-word" [[
    OP(x, #c) when width(x) == 32 or fits_signed(signed(c) + 0x8000, 32)
    => $addi($addis(x, high_adjusted(signed(c))), low_adjusted(signed(c)))
  ]]
  rule "ppc64le-[OP]-negated" [[ OP(x, sub(0, y)) => $subf(y, x) ]]
  rule "ppc64le-[OP]-product" [[
    OP(z, mul!(x, y)) when cpu("pwr9") and not is_constant(y) => $maddld(x, y, z)
  ]]
  rule "ppc64le-[OP]" [[ OP(x, y) => $add(x, y) ]]
end

rule "ppc64le-neg" [[ sub(0, x) => $neg(x) ]]
rule "ppc64le-subfic" [[ sub(#c, x) => $subfic(x, signed(c)) ]]
rule "ppc64le-sub-immediate" [[ sub(x, #c) => $addi(x, -signed(c)) ]]
rule "ppc64le-subf" [[ sub(x, y) => $subf(y, x) ]]
rule "ppc64le-mulli" [[ mul(x, #c) => $mulli(x, signed(c)) ]]

-- x / 2^n, rounded towards zero
rule "ppc64le-divide-word-by-shift" [[
  sdiv<i32>(x, #c) when signed(c) > 0 and is_pow2(c) => $divide_word_by_shift(x, log2(c))
]]
rule "ppc64le-divide-by-shift" [[
  sdiv<i64>(x, #c) when signed(c) > 0 and is_pow2(c) => $divide_by_shift(x, log2(c))
]]

for _ in
  each [[
  OP     WORD     DOUBLEWORD  OPERANDS
  mul    mullw    mulld       x, y
  smulh  mulhw    mulhd       x, y
  umulh  mulhwu   mulhdu      x, y
  sdiv   divw     divd        x, y
  udiv   divwu    divdu       x, y
  srem   modsw    modsd       x, y
  urem   moduw    modud       x, y
  ctlz   cntlzw   cntlzd      x
  cttz   cnttzw   cnttzd      x
  ctpop  popcntw  popcntd     x
]]
do
  rule "ppc64le-[WORD]" [[ OP<i32>(OPERANDS) => $[WORD](OPERANDS) ]]
  rule "ppc64le-[DOUBLEWORD]" [[ OP<i64>(OPERANDS) => $[DOUBLEWORD](OPERANDS) ]]
end

rule "ppc64le-trunc" [[ trunc<i32>(x<i64>) => x ]]
rule "ppc64le-aext" [[ aext<i64>(x<i32>) => x ]]
rule "ppc64le-zext" [[ zext<i64>(x<i32>) => $rldicl(x, 0, 32) ]]
rule "ppc64le-sext" [[ sext<i64>(x<i32>) => $extsw(x) ]]
rule "ppc64le-extsb" [[ n:sext_inreg(x) when n.bits == 8 => $extsb(x) ]]
rule "ppc64le-extsh" [[ n:sext_inreg(x) when n.bits == 16 => $extsh(x) ]]
rule "ppc64le-extsw" [[ n:sext_inreg(x) when n.bits == 32 => $extsw(x) ]]
rule "ppc64le-identity" [[ (freeze | assert_zext | assert_sext)(x) => x ]]
