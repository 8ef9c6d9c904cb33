-- Vector constants, and operations that work lane by lane.
--
-- By their names these files load first, so the far commoner scalars never try their rules. A scalar
-- rule never takes a vector, since its instructions want another class of register.
local notation = require "ldag.targets.aarch64.notation"

target "aarch64"
phase "select"

local sizes = notation.lanes

-- A constant is its 16 bytes, whatever its lanes.
define "arm_repeats(k, n)" [[ k == k % (1 << n) * (low(64) // low(n)) ]]
define.pattern "arm_vector_of(k)" [[ c:const when is_vector(c) local #k = fold(bitcast<2 x i64>(c)) ]]

rule "aarch64-vector-of-bytes" [[ arm_vector_of(#k) when arm_repeats(k, 8) => $movi.16b(k % 256) ]]
for _ in
  each(
    { sizes[2], sizes[3] },
    { { NAME = "movi", VALUE = "k" }, { NAME = "mvni", VALUE = "low(64) - k" } }
  )
do
  rule "aarch64-[NAME].[A]" [[
    arm_vector_of(#k) when arm_repeats(k, BITS)
    local lane = VALUE % (1 << BITS) when lane > 0 local amount = log2(lane) // 8 * 8
    when lane % (1 << amount) == 0 => $[NAME].[A](lane >> amount, amount)
  ]]
end
rule "aarch64-vector-constant" [[
  c:const when is_vector(c) => $ldrq_pool(pool_address(fold(bitcast<2 x i64>(c))))
]]

for _ in
  each [[
  NAME        PATTERN                      RESULT
  mvn         bnot(x)                      $mvn.16b(x)
  bic         band(x, bnot(y))             $bic.16b(x, y)
  orn         bor(x, bnot(y))              $orn.16b(x, y)
  and         band(x, y)                   $and.16b(x, y)
  orr         bor(x, y)                    $orr.16b(x, y)
  eor         bxor(x, y)                   $eor.16b(x, y)
  select-not  select(bnot(mask), x, y)     $bsl.16b(mask, y, x)
  select      select(mask, x, y)           $bsl.16b(mask, x, y)
  bitcast     bitcast(x)                   x
]]
do
  rule "aarch64-vector-[NAME]" [[ r:PATTERN when is_vector(r) => RESULT ]]
end

-- Lowering spells an extension of half the lanes as a shuffle that doubles each, and a shift.
for index = 2, #sizes do
  for _ in
    each(
      sizes[index],
      { NARROW = sizes[index - 1].T, HALVES = sizes[index - 1].A },
      [[
    SIGN  SHIFT
    s     ashr
    u     lshr
  ]]
    )
  do
    for _ in each { { HALF = "", FIRST = "0" }, { HALF = "2", FIRST = "N" } } do
      for _ in each { LANES = 2 * sizes[index].N } do
        define.pattern "arm_[SIGN]xtl[HALF]_[E](x)" [[
          SHIFT<V>(bitcast(shufflevector(x, _, [FIRST + i // 2 for i < LANES]<NARROW>)), #n) when 2 * n == BITS
        ]]
      end
      rule "aarch64-[SIGN]xtl[HALF].[A]" [[ arm_[SIGN]xtl[HALF]_[E](x) => $[SIGN]xtl[HALF].[A](x) ]]
      rule "aarch64-[SIGN]mull[HALF].[A]" [[
        mul(assert_zext?(assert_sext?(arm_[SIGN]xtl[HALF]_[E](x))),
            assert_zext?(assert_sext?(arm_[SIGN]xtl[HALF]_[E](y))))
        => $[SIGN]mull[HALF].[A](x, y)
      ]]
    end
    rule "aarch64-[SIGN]mulh.[HALVES]" [[
      [SIGN]mulh<NARROW>(x, y) => $uzp2.[HALVES]($[SIGN]mull.[A](x, y), $[SIGN]mull2.[A](x, y))
    ]]
  end
end

local operations = [[
  OP        NAME   OPERANDS  WIDEST
  add       add    x, y      64
  sub       sub    x, y      64
  mul       mul    x, y      32
  smax      smax   x, y      32
  umax      umax   x, y      32
  smin      smin   x, y      32
  umin      umin   x, y      32
  eq        cmeq   x, y      64
  sgt       cmgt   x, y      64
  sge       cmge   x, y      64
  ugt       cmhi   x, y      64
  uge       cmhs   x, y      64
  sadd_sat  sqadd  x, y      64
  uadd_sat  uqadd  x, y      64
  ssub_sat  sqsub  x, y      64
  usub_sat  uqsub  x, y      64
  abs       abs    x         64
  ctlz      clz    x         32
  shl       ushl   x, y      64
]]
local counted = "$cnt.16b(x)"
for size in each(sizes) do
  rule "aarch64-neg.[A]" [[ sub<V>(0, x) => $neg.[A](x) ]]
  rule "aarch64-shl.[A]" [[ shl<V>(x, #n) => $shl.[A](x, n) ]]
  for _ in each { { OP = "ashr", SIGN = "s" }, { OP = "lshr", SIGN = "u" } } do
    rule "aarch64-[SIGN]shr.[A]" [[ OP<V>(x, #n) => $[SIGN]shr.[A](x, n) ]]
    rule "aarch64-[OP].[A]" [[ OP<V>(x, n) => $[SIGN]shl.[A](x, sub(0, n)) ]]
  end
  if size.BITS < 64 then rule "aarch64-mla.[A]" [[ add<V>(z, mul!(x, y)) => $mla.[A](z, x, y) ]] end
  for row in each(operations) do
    if size.BITS <= row.WIDEST then
      rule "aarch64-[NAME].[A]" [[ OP<V>(OPERANDS) => $[NAME].[A](OPERANDS) ]]
    end
  end
  if size.BITS > 8 then
    counted = ("$uaddlp.%s(%s)"):format(size.A, counted)
    rule "aarch64-bswap.[A]" [[ bswap<V>(x) => $rev[BITS].16b(x) ]]
  end
  for _ in each { COUNTED = counted } do
    rule "aarch64-ctpop.[A]" [[ ctpop<V>(x) => COUNTED ]]
  end
end

define "arm_low_words(x)" [[ $uzp1.4s(x, x) ]]
define.pattern "arm_low_word(x)" [[ e:(band(x, 0xffffffff) | x) when largest(e) >> 32 == 0 ]]
rule "aarch64-multiply-words" [[
  mul<2 x i64>(arm_low_word(x), arm_low_word(y)) => $umull.2d(arm_low_words(x), arm_low_words(y))
]]
-- (a << 32 | b) * (c << 32 | d)  =  (a * d + b * c) << 32  +  b * d
rule "aarch64-mul.2d" [[
  mul<2 x i64>(x, y)
  => $add.2d($shl.2d($uaddlp.2d($mul.4s(x, $rev64.4s(y))), 32), $umull.2d(arm_low_words(x), arm_low_words(y)))
]]

for _ in each { sizes[3], sizes[4] } do
  for _ in each(notation.float_operations) do
    rule "aarch64-[NAME].[A]" [[ OP<F>(OPERANDS) => $[NAME].[A](OPERANDS) ]]
  end
  for _ in
    each [[
    NAME      PATTERN                              RESULT
    fmla      fma<F>(x, y, z)                      $fmla.[A](z, x, y)
    copysign  copysign<F>(x, y)                    $bsl.16b((1 << BITS - 1)<V>, y, x)
    fcmeq     foeq(x<F>, y)                        $fcmeq.[A](x, y)
    fcmgt     fogt(x<F>, y)                        $fcmgt.[A](x, y)
    fcmge     foge(x<F>, y)                        $fcmge.[A](x, y)
    fone      fone(x<F>, y)                        $orr.16b($fcmgt.[A](x, y), $fcmgt.[A](y, x))
    ford      ford(x<F>, y)                        $orr.16b($fcmge.[A](x, y), $fcmgt.[A](y, x))
    scvtf     sitofp<F>(x<V>)                      $scvtf.[A](x)
    ucvtf     uitofp<F>(x<V>)                      $ucvtf.[A](x)
    fcvtzs    (fptosi | fptosi_sat)<V>(x<F>)       $fcvtzs.[A](x)
    fcvtzu    (fptoui | fptoui_sat)<V>(x<F>)       $fcvtzu.[A](x)
  ]]
  do
    rule "aarch64-[NAME].[A]" [[ PATTERN => RESULT ]]
  end
end
