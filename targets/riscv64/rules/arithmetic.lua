-- Integer constants, arithmetic and casts.
--
-- In a register an i32 is extended by its sign, and an i1 is 0 or 1. Every rule may rely on that, and
-- must keep it. `undef` stands for the register that is always zero.
target "riscv64"
phase "select"

rule "riscv64-boolean" [[ #c<i1> => $li(c) ]]
rule "riscv64-li" [[ #c<i32 | i64> => $li(signed(c)) ]]
rule "riscv64-li-shifted" [[
  #c<i64> local s = trailing_zeros(c) when fits_signed(signed(c) >> s, 12)
  => $slli($li(signed(c) >> s), s)
]]
rule "riscv64-li-ones" [[ #c<i64> when is_pow2(c + 1) => $srli($li(-1), 63 - log2(c)) ]]
rule "riscv64-li-pool" [[ #c<i64> => $ld_pool(pool_address(c)) ]]

-- The linker can give its distance from the code. A weak symbol that stays undefined has none.
define "is_near(g)" [[ g.dso_local and g.thread_model == 0 and (g.defined or not g.weak) ]]

for _ in each "OP in add ptradd" do
  rule "riscv64-[OP]-slot" [[ OP(s:frame_slot(), #c) => $frame_address(signed(c), s) ]]
  rule "riscv64-[OP]-symbol" [[ OP(@g, #c) when is_near(g) => $symbol_address(signed(c), g) ]]
end
rule "riscv64-ptradd-immediate" [[ ptradd(x, #c) => $addi(x, signed(c)) ]]
rule "riscv64-ptradd-negated" [[ ptradd(x, sub(0, y)) => $sub(x, y) ]]
rule "riscv64-ptradd" [[ ptradd(x, y) => $add(x, y) ]]

-- Two shifts cut out a field, and can put it anywhere, where a mask would have to be loaded.
define "is_long_mask(m)" [[ is_pow2(m + 1) and m > 0x7ff ]]
define "spare_bits(m)" [[ 63 - log2(m) ]]
rule "riscv64-field" [[
  band(lshr!(x, #s), #m) when is_long_mask(m) and s + log2(m) < width(x) - 1
  => $srli($slli(x, spare_bits(m) - s), spare_bits(m))
]]
rule "riscv64-low-field" [[
  band(x, #m) when is_long_mask(m) and log2(m) < width(x) - 1
  => $srli($slli(x, spare_bits(m)), spare_bits(m))
]]
rule "riscv64-low-field-shifted" [[
  shl(band!(x, #m), #s) when is_long_mask(m) and s + log2(m) < width(x) - 1
  => $srli($slli(x, spare_bits(m)), spare_bits(m) - s)
]]
rule "riscv64-zext-shifted" [[
  shl(n:zext!(x<i32>), #s) when s <= 32 and not (n.nneg or is_nonnegative(x))
  => $srli($slli(x, 32), 32 - s)
]]

for _ in each { { T = "i32", W = "w", BITS = 32 }, { T = "i64", W = "", BITS = 64 } } do
  rule "riscv64-addi[W]" [[ add<T>(x, #c) => $addi[W](x, signed(c)) ]]
  rule "riscv64-neg[W]" [[ sub<T>(0, x) => $sub[W](undef, x) ]]
  for _ in each {
    { OP = "shl", NAME = "sll" },
    { OP = "lshr", NAME = "srl" },
    { OP = "ashr", NAME = "sra" },
  } do
    rule "riscv64-[NAME]i[W]" [[ OP<T>(x, #s) => $[NAME]i[W](x, s) ]]
    -- The instruction reads only the low bits of the amount.
    rule "riscv64-[NAME][W]-masked" [[ OP<T>(x, band(y, #m)) when m % BITS == BITS - 1 => $[NAME][W](x, y) ]]
    rule "riscv64-[NAME][W]" [[ OP<T>(x, y) => $[NAME][W](x, y) ]]
  end
  for _ in
    each [[
    OP    NAME
    add   add
    sub   sub
    mul   mul
    sdiv  div
    udiv  divu
    srem  rem
    urem  remu
  ]]
  do
    rule "riscv64-[NAME][W]" [[ OP<T>(x, y) => $[NAME][W](x, y) ]]
  end
end
rule "riscv64-mulhw" [[ smulh<i32>(x, y) => $srai($mul(x, y), 32) ]]
rule "riscv64-mulhuw" [[ umulh<i32>(x, y) => $srai($mul(zext<i64>(x), zext<i64>(y)), 32) ]]
rule "riscv64-mulh" [[ smulh<i64>(x, y) => $mulh(x, y) ]]
rule "riscv64-mulhu" [[ umulh<i64>(x, y) => $mulhu(x, y) ]]

for _ in each {
  { OP = "band", NAME = "and" },
  { OP = "bor", NAME = "or" },
  { OP = "bxor", NAME = "xor" },
} do
  rule "riscv64-[NAME]i" [[ OP(x, #c) => $[NAME]i(x, width(x) == 1 and c or signed(c)) ]]
  rule "riscv64-[NAME]" [[ OP(x, y) => $[NAME](x, y) ]]
end

-- Only poison may be in another form.
rule "riscv64-freeze-word" [[ freeze(x<i32>) => $sext.w(x) ]]
rule "riscv64-identity" [[ (freeze | assert_zext | assert_sext)(x) => x ]]
rule "riscv64-trunc-bit" [[ trunc<i1>(x:assert_zext{bits = 1}(_)) => x ]]
rule "riscv64-trunc-to-bit" [[ trunc<i1>(x) => $andi(x, 1) ]]
rule "riscv64-trunc-extended" [[ n:trunc<i32>(x) when n.nsw or sign_bits(x) > 32 => x ]]
rule "riscv64-trunc" [[ trunc<i32>(x) => $sext.w(x) ]]
rule "riscv64-sext-bit" [[ sext(x<i1>) => $sub(undef, x) ]]
rule "riscv64-sext" [[ sext(x<i32>) | aext(x) => x ]]
rule "riscv64-zext-nonnegative" [[ n:zext(x) when width(x) == 1 or n.nneg or is_nonnegative(x) => x ]]
rule "riscv64-zext" [[ zext(x<i32>) => $srli($slli(x, 32), 32) ]]
rule "riscv64-sext-word" [[ n:sext_inreg(x) when n.bits == 32 => $sext.w(x) ]]
rule "riscv64-sext-inreg" [[ n:sext_inreg<i32 | i64>(x) => $srai($slli(x, 64 - n.bits), 64 - n.bits) ]]
