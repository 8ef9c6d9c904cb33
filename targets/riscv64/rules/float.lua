-- Floating point.
target "riscv64"
phase "select"

for _ in
  each [[
  T       F  WORD  LOAD  INTEGER
  float   s  w     flw   i32
  double  d  d     fld   i64
]]
do
  rule "riscv64-zero-[T]" [[ c:const<T> when float_bits(c) == 0 => $fmv.[WORD].x(undef) ]]
  rule "riscv64-constant-[T]" [[ c:const<T> => $[LOAD]_pool(pool_address(c)) ]]
  rule "riscv64-bits-of-[T]" [[ bitcast<INTEGER>(x<T>) => $fmv.x.[WORD](x) ]]
  rule "riscv64-[T]-of-bits" [[ bitcast<T>(x<INTEGER>) => $fmv.[WORD].x(x) ]]
  for _ in
    each [[
    NAME    PATTERN                     OPERANDS
    fnmadd  fma(fneg(x<T>), y, fneg(z))  x, y, z
    fnmsub  fma(fneg(x<T>), y, z)       x, y, z
    fmsub   fma(x<T>, y, fneg(z))       x, y, z
    fmadd   fma(x<T>, y, z)             x, y, z
    fadd    fadd(x<T>, y)               x, y
    fsub    fsub(x<T>, y)               x, y
    fmul    fmul(x<T>, y)               x, y
    fdiv    fdiv(x<T>, y)               x, y
    fsqrt   sqrt(x<T>)                  x
    fneg    fneg(x<T>)                  x
    fabs    fabs(x<T>)                  x
    fsgnj   copysign(x<T>, y)           x, y
    fmin    minnum(x<T>, y)             x, y
    fmax    maxnum(x<T>, y)             x, y
    feq     foeq(x<T>, y)               x, y
    flt     folt(x<T>, y)               x, y
    fle     fole(x<T>, y)               x, y
  ]]
  do
    rule "riscv64-[NAME]-[T]" [[ PATTERN => $[NAME].[F](OPERANDS) ]]
  end
  for _ in
    each [[
    I    S  KIND
    i32  s  w
    i32  u  wu
    i64  s  l
    i64  u  lu
  ]]
  do
    rule "riscv64-[T]-to-[KIND]" [[ fpto[S]i<I>(x<T>) => $fcvt.[KIND].[F](x) ]]
    rule "riscv64-[KIND]-to-[T]" [[ [S]itofp<T>(x<I>) => $fcvt.[F].[KIND](x) ]]
  end
end
rule "riscv64-fpext" [[ fpext<double>(x<float>) => $fcvt.d.s(x) ]]
rule "riscv64-fptrunc" [[ fptrunc<float>(x<double>) => $fcvt.s.d(x) ]]
