-- Logic, shifts and bit fields.
local notation = require "ldag.targets.aarch64.notation"

target "aarch64"
phase "select"

-- Whether a constant is a logical immediate: one run of ones, rotated, in each of its equal elements.
define "arm_is_mask(c)" [[
  local edges = popcount(c ~ (c // 2 + c % 2 * sign_bit(c))) local size = 2 * width(c) // max(edges, 2)
  edges == 2 or edges > 2 and is_pow2(edges) and c == c % (1 << size) * (ones(c) // low(size))
]]
define "arm_is_low_mask(m)" [[ m > 0 and is_pow2(m + 1) ]]
define "arm_is_run_from(m, s)" [[ m % (1 << s) == 0 and arm_is_low_mask(m >> s) ]]

local operations = [[
  OP    NAME  NEGATING
  band  and   bic
  bor   orr   orn
  bxor  eor   eon
]]

-- A word that is extended is a field of a doubleword.
for _ in
  each [[
  NAME  EXTENDED      SHIFT
  ubfm  zext(x<i32>)  lshr
  sbfm  sext(x<i32>)  ashr
]]
do
  rule "aarch64-[NAME]-word-up" [[
    shl<i64>(EXTENDED, #s) when s > 0 and s < 64 => $[NAME]x(x, 64 - s, min(31, 63 - s))
  ]]
  rule "aarch64-[NAME]-word-down" [[ SHIFT<i64>(EXTENDED, #s) when s < 32 => $[NAME]x(x, s, 31) ]]
end
rule "aarch64-sext-of-shift" [[ sext<i64>(ashr!<i32>(x, #s)) when s < 32 => $sbfmx(x, s, 31) ]]
rule "aarch64-sext-of-field" [[ sext<i64>(e:sext_inreg!<i32>(x)) => $sbfmx(x, 0, e.bits - 1) ]]
rule "aarch64-field-of-doubleword" [[
  band<i32>(trunc!(lshr!(x<i64>, #s)), #m) when arm_is_low_mask(m) => $ubfmx(x, s, min(s + popcount(m), 64) - 1)
]]

for _ in each(notation.integers) do
  rule "aarch64-extract-field-[T]" [[
    band<T>(lshr(x, #s), #m) when arm_is_low_mask(m) => $ubfm[R](x, s, min(s + popcount(m), BITS) - 1)
  ]]
  rule "aarch64-extract-below-sign-[T]" [[
    band<T>(ashr(x, #s), #m) when arm_is_low_mask(m) => $ubfm[R](x, s, s + popcount(m) - 1)
  ]]
  rule "aarch64-mask-then-extract-[T]" [[
    lshr<T>(band(x, #m), #s) when s < BITS and arm_is_low_mask(m >> s) => $ubfm[R](x, s, log2(m))
  ]]
  rule "aarch64-extract-signed-[T]" [[
    e:sext_inreg<T>((lshr | ashr)(x, #s)) => $sbfm[R](x, s, s + e.bits - 1)
  ]]
  rule "aarch64-signed-then-down-[T]" [[
    ashr<T>(e:sext_inreg(x), #s) when s < e.bits => $sbfm[R](x, s, e.bits - 1)
  ]]
  rule "aarch64-signed-then-up-[T]" [[
    shl<T>(e:sext_inreg(x), #s) when s > 0 and s < BITS => $sbfm[R](x, BITS - s, min(e.bits, BITS - s) - 1)
  ]]
  rule "aarch64-place-field-[T]" [[
    shl<T>(band(x, #m), #s) when s > 0 and s < BITS and arm_is_low_mask(m)
    => $ubfm[R](x, BITS - s, min(popcount(m), BITS - s) - 1)
  ]]
  rule "aarch64-shift-then-place-[T]" [[
    band<T>(shl(x, #s), #m) when s > 0 and s < BITS and arm_is_run_from(m, s)
    => $ubfm[R](x, BITS - s, popcount(m) - 1)
  ]]
  for _ in each { { SHIFT = "lshr", NAME = "ubfm" }, { SHIFT = "ashr", NAME = "sbfm" } } do
    rule "aarch64-up-then-[SHIFT]-[T]" [[
      SHIFT<T>(shl(x, #a), #b) when a < BITS and b < BITS => $[NAME][R](x, (b - a) % BITS, BITS - 1 - a)
    ]]
  end

  for _ in
    each [[
    NAME    FIELD                       GUARD                                  ROTATION           MASK
    low     band!(y, #m)                when arm_is_low_mask(m)                0                  m
    placed  band!(shl!(y, #s), #m)      when s < BITS and arm_is_run_from(m, s)  (BITS - s) % BITS  m
    moved   shl!(band!(y, #m), #s)      when s < BITS and arm_is_low_mask(m)   (BITS - s) % BITS  m << s
  ]]
  do
    rule "aarch64-insert-[NAME]-[T]" [[
      bor<T>(band!(x, #k), FIELD) GUARD when k + MASK == low(BITS) => $bfm[R](x, y, ROTATION, popcount(m) - 1)
    ]]
  end
  rule "aarch64-extr-[T]" [[ bor<T>(shl(x, #a), lshr(y, #b)) when a + b == BITS and a > 0 => $extr[R](x, y, b) ]]

  rule "aarch64-mvn[R]" [[ bnot<T>(x) => $mvn[R](x) ]]
  for _ in each(operations) do
    rule "aarch64-[NAME][R]-immediate" [[ OP<T>(x, #c) when arm_is_mask(c) => $[NAME][R]_immediate(x, signed(c)) ]]
    rule "aarch64-[NEGATING][R]-shifted" [[
      OP<T>(x, bnot!(s:(shl | lshr | ashr | rotr)!(y, #n))) => $[NEGATING][R]_shifted(x, y, arm_shift_code(s), n)
    ]]
    rule "aarch64-[NEGATING][R]" [[ OP<T>(x, bnot(y)) => $[NEGATING][R](x, y) ]]
    rule "aarch64-[NAME][R]-shifted" [[
      r:OP<T>(x, s:(shl | lshr | ashr | rotr)(y, #n)) when arm_folds(s, r)
      => $[NAME][R]_shifted(x, y, arm_shift_code(s), n)
    ]]
    rule "aarch64-[NAME][R]-rotated" [[ OP<T>(x, rotl!(y, #n)) => $[NAME][R]_shifted(x, y, 3, -n % BITS) ]]
    rule "aarch64-[NAME][R]" [[ OP<T>(x, y) => $[NAME][R](x, y) ]]
  end

  -- An amount in a register counts modulo the width.
  define.pattern "arm_wrapped_[T](n)" [[ band(n, #m) when m % BITS == BITS - 1 ]]
  define.pattern "arm_amount_[T](n)" [[ (zext | aext)?(arm_wrapped_[T](n)) | (zext | aext)(n<i32>) | n ]]
  for _ in each {
    { OP = "shl", NAME = "lsl" },
    { OP = "lshr", NAME = "lsr" },
    { OP = "ashr", NAME = "asr" },
  } do
    rule "aarch64-[NAME][R]-immediate" [[ OP<T>(x, #n) => $[NAME][R]_immediate(x, n) ]]
    rule "aarch64-[NAME][R]" [[ OP<T>(x, arm_amount_[T](n)) => $[NAME][R](x, n) ]]
  end
  rule "aarch64-rotl[R]-immediate" [[ rotl<T>(x, #n) => $extr[R](x, x, -n % BITS) ]]
  rule "aarch64-rotr[R]-immediate" [[ rotr<T>(x, #n) => $extr[R](x, x, n % BITS) ]]
  rule "aarch64-rotl[R]" [[ rotl<T>(x, n) => $ror[R](x, $neg[R](n)) ]]
  rule "aarch64-rotr[R]" [[ rotr<T>(x, arm_amount_[T](n)) => $ror[R](x, n) ]]

  rule "aarch64-clz[R]" [[ ctlz<T>(x) => $clz[R](x) ]]
  rule "aarch64-cttz[R]" [[ cttz<T>(x) => $clz[R]($rbit[R](x)) ]]
  rule "aarch64-rbit[R]" [[ bitreverse<T>(x) => $rbit[R](x) ]]
  rule "aarch64-rev[R]" [[ bswap<T>(x) => $rev[R](x) ]]
end

rule "aarch64-not-i1" [[ bnot<i1>(x) => $eorw_immediate(x, 1) ]]
for _ in each(operations) do
  rule "aarch64-[NEGATING]-i1" [[ OP<i1>(x, bnot(y)) => $[NEGATING]w(x, y) ]]
  rule "aarch64-[NAME]-i1" [[ OP<i1>(x, y) => $[NAME]w(x, y) ]]
end
