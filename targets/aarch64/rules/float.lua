-- Scalar floating point.
local notation = require "ldag.targets.aarch64.notation"

target "aarch64"
phase "select"

for row in each(notation.floats) do
  rule "aarch64-zero-[T]" [[ c:const<T> when not is_vector(c) and float_bits(c) == 0 => $zero_float() ]]
  -- `fmov` holds the sign and the seven bits from `LOW` up, if the exponent is near that of 1.
  for _ in each(row.BITS == 32 and { LOW = 19, LEAST = 0x7c0 } or { LOW = 48, LEAST = 0x3fc0 }) do
    rule "aarch64-fmov-[T]" [[
      c:const<T> when not is_vector(c)
      local magnitude = float_bits(c) % (1 << BITS - 1) local step = (magnitude >> LOW) - LEAST
      when magnitude % (1 << LOW) == 0 and step >= 0 and step < 128
      => $fmov[R]_immediate((float_bits(c) >> BITS - 1) * 128 + (step + 64) % 128)
    ]]
  end
  rule "aarch64-constant-[T]" [[ c:const<T> when not is_vector(c) => $ldr[R]_pool(pool_address(c)) ]]

  rule "aarch64-fnmadd[R]" [[ fma<T>(fneg(x), y, fneg(z)) | fma<T>(y, fneg(x), fneg(z)) => $fnmadd[R](x, y, z) ]]
  rule "aarch64-fmsub[R]" [[ fma<T>(fneg(x), y, z) | fma<T>(y, fneg(x), z) => $fmsub[R](x, y, z) ]]
  rule "aarch64-fnmsub[R]" [[ fma<T>(x, y, fneg(z)) => $fnmsub[R](x, y, z) ]]
  rule "aarch64-fmadd[R]" [[ fma<T>(x, y, z) => $fmadd[R](x, y, z) ]]
  rule "aarch64-copysign[R]" [[ copysign<T>(x, y) => $copysign[R](x, y) ]]
  for _ in each(notation.float_operations) do
    rule "aarch64-[NAME][R]" [[ OP<T>(OPERANDS) => $[NAME][R](OPERANDS) ]]
  end

  for _ in
    each({ { I = "i32", G = "w" }, { I = "i64", G = "x" } }, { { SIGN = "s" }, { SIGN = "u" } })
  do
    rule "aarch64-[SIGN]cvtf[R][G]" [[ [SIGN]itofp<T>(x<I>) => $[SIGN]cvtf[R][G](x) ]]
    rule "aarch64-fcvtz[SIGN][G][R]" [[ (fpto[SIGN]i | fpto[SIGN]i_sat)<I>(x<T>) => $fcvtz[SIGN][G][R](x) ]]
  end
end

for _ in
  each [[
  OP       TO      FROM    NAME
  fpext    double  float   fcvtds
  fptrunc  float   double  fcvtsd
  bitcast  i32     float   fmovws
  bitcast  float   i32     fmovsw
  bitcast  i64     double  fmovxd
  bitcast  double  i64     fmovdx
]]
do
  rule "aarch64-[NAME]" [[ OP<TO>(x<FROM>) => $[NAME](x) ]]
end
