-- Scalar floating point. A register holds a float in the format of a double, so `fpext` is free,
-- and only the operations that round have a form for each type.
target "ppc64le"
phase "select"

for _ in
  each [[
  T       S
  float   s
  double  -
]]
do
  rule "ppc64le-zero-[T]" [[ c:const<T> when float_bits(c) == 0 => $zero_float() ]]
  rule "ppc64le-fadd-[T]" [[ fadd<T>(x, y) => $fadd[S](x, y) ]]
  rule "ppc64le-fsub-[T]" [[ fsub<T>(x, y) => $fsub[S](x, y) ]]
  rule "ppc64le-fmul-[T]" [[ fmul<T>(x, y) => $fmul[S](x, y) ]]
  rule "ppc64le-fdiv-[T]" [[ fdiv<T>(x, y) => $fdiv[S](x, y) ]]
  rule "ppc64le-fsqrt-[T]" [[ sqrt<T>(x) => $fsqrt[S](x) ]]
  -- The negating forms negate the rounded sum, which `fma(-x, y, z)` does not do to a zero.
  rule "ppc64le-fnmsub-[T]" [[ fneg<T>(fma!(x, y, fneg(z))) => $fnmsub[S](x, y, z) ]]
  rule "ppc64le-fnmadd-[T]" [[ fneg<T>(fma!(x, y, z)) => $fnmadd[S](x, y, z) ]]
  rule "ppc64le-fmsub-[T]" [[ fma<T>(x, y, fneg(z)) => $fmsub[S](x, y, z) ]]
  rule "ppc64le-fmadd-[T]" [[ fma<T>(x, y, z) => $fmadd[S](x, y, z) ]]
  rule "ppc64le-signed-word-[T]" [[ sitofp<T>(x<i32>) => $fcfid[S]($mtfprwa(x)) ]]
  rule "ppc64le-unsigned-word-[T]" [[ uitofp<T>(x<i32>) => $fcfidu[S]($mtfprwz(x)) ]]
  rule "ppc64le-signed-again-[T]" [[ sitofp<T>(fptosi<i64>(x)) => $fcfid[S]($fctidz(x)) ]]
  rule "ppc64le-signed-[T]" [[ sitofp<T>(x<i64>) => $fcfid[S]($mtfprd(x)) ]]
  rule "ppc64le-unsigned-[T]" [[ uitofp<T>(x<i64>) => $fcfidu[S]($mtfprd(x)) ]]
end
rule "ppc64le-constant-float" [[ c:const<float> => $lfs_pool(pool_address(c)) ]]
rule "ppc64le-constant-double" [[ c:const<double> => $lfd_pool(pool_address(c)) ]]

rule "ppc64le-fnabs" [[ fneg(fabs(x)) => $fnabs(x) ]]
for _ in
  each [[
  OP         INSTRUCTION
  fneg       $fneg
  fabs       $fabs
  ftrunc     $friz
  floor      $frim
  ceil       $frip
  round      $frin
  rint       $xsrdpic
  nearbyint  $xsrdpic
]]
do
  rule "ppc64le-[OP]" [[ OP(x) => INSTRUCTION(x) ]]
end
rule "ppc64le-copysign" [[ copysign(x, sign) => $fcpsgn(sign, x) ]]
rule "ppc64le-minnum" [[ minnum(x, y) => $xsmindp(x, y) ]]
rule "ppc64le-maxnum" [[ maxnum(x, y) => $xsmaxdp(x, y) ]]

rule "ppc64le-fpext" [[ fpext<double>(x<float>) when not is_vector(x) => x ]]
rule "ppc64le-fptrunc" [[ fptrunc<float>(x) => $frsp(x) ]]
rule "ppc64le-fptosi-i32" [[ fptosi<i32>(x) => $mffprwz($fctiwz(x)) ]]
rule "ppc64le-fptoui-i32" [[ fptoui<i32>(x) => $mffprwz($fctiwuz(x)) ]]
rule "ppc64le-fptosi-i64" [[ fptosi<i64>(x) => $mffprd($fctidz(x)) ]]
rule "ppc64le-fptoui-i64" [[ fptoui<i64>(x) => $mffprd($fctiduz(x)) ]]

rule "ppc64le-bits-of-double" [[ bitcast<i64>(x<double>) => $mffprd(x) ]]
rule "ppc64le-double-of-bits" [[ bitcast<double>(x<i64>) => $mtfprd(x) ]]
-- The conversions that keep a signalling NaN have the single format in the top word.
rule "ppc64le-bits-of-float" [[ bitcast<i32>(x<float>) => $mffprwz($xscvdpspn(x)) ]]
rule "ppc64le-float-of-bits" [[ bitcast<float>(x<i32>) => $xscvspdpn($mtfprd($rldicr(x, 32, 31))) ]]
