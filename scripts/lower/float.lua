-- Floating-point operations in terms of arithmetic, `foeq`, `folt`, `fole` and the C library.
phase "lower"

-- Each compare is one of the three, perhaps with its operands exchanged, or a negation.
rule "lower-fogt" [[ fogt(x, y) => folt(y, x) ]]
rule "lower-foge" [[ foge(x, y) => fole(y, x) ]]
rule "lower-fone" [[ fone(x, y) => bor(folt(x, y), folt(y, x)) ]]
rule "lower-ford" [[ ford(x, y) => band(foeq(x, x), foeq(y, y)) ]]
for _ in
  each [[
  OP    OPPOSITE
  fueq  fone
  fune  foeq
  fult  foge
  fule  fogt
  fugt  fole
  fuge  folt
  funo  ford
]]
do
  rule "lower-[OP]" [[ OP(x, y) => bxor(OPPOSITE(x, y), true) ]]
end

rule "lower-fmuladd-fused" [[ fmuladd(x, y, z) when has_operation(fma, x) => fma(x, y, z) ]]
rule "lower-fmuladd" [[ fmuladd(x, y, z) => fadd(fmul(x, y), z) ]]

-- Equal values differ at most in their sign, so joining their bits puts -0 below 0.
define "joined_bits(o, x, y)" [[ bitcast<type(x)>(o(as_integer(x), as_integer(y))) ]]

local extremes = [[
  EXTREME  JOIN  WINS
  min      bor   folt(x, y)
  max      band  folt(y, x)
]]

-- These give the other operand for a NaN.
for _ in each(extremes) do
  rule "lower-[EXTREME]num" [[
    n:[EXTREME]num(x, y) local either = select(bor(WINS, funo(y, y)), x, y)
    => n.nsz and either or select(foeq(x, y), joined_bits(JOIN, x, y), either)
  ]]
end

for _ in each "T in half float double" do
  rule "lower-fneg-[T]" [[ fneg<T>(x) => bitcast<type(x)>(bxor(as_integer(x), sign_bit(x))) ]]
  rule "lower-fabs-[T]" [[ fabs<T>(x) => bitcast<type(x)>(magnitude_bits(x)) ]]
  rule "lower-copysign-[T]" [[
    copysign<T>(x, y) => bitcast<type(x)>(bor(magnitude_bits(x), band(as_integer(y), sign_bit(x))))
  ]]

  -- These give NaN for a NaN.
  for _ in each(extremes) do
    rule "lower-[EXTREME]imum-[T]" [[
      [EXTREME]imum<T>(x, y)
      => select(funo(x, y), fadd(x, y), select(foeq(x, y), joined_bits(JOIN, x, y), select(WINS, x, y)))
    ]]
  end
end

for _ in
  each [[
  T       SUFFIX
  float   f
  double  -
]]
do
  rule "lower-select-[T]" [[
    select<T>(c, x, y) => bitcast<T>(select(c, as_integer(x), as_integer(y)))
  ]]
  for _ in
    each [[
    OP         ROUTINE    OPERANDS
    ftrunc     trunc      x
    floor      floor      x
    ceil       ceil       x
    round      round      x
    roundeven  roundeven  x
    rint       rint       x
    nearbyint  nearbyint  x
    frem       fmod       x, y
    fma        fma        x, y, z
  ]]
  do
    rule "lower-[OP]-[T]" [[ OP<T>(OPERANDS) => library_call{name = "[ROUTINE][SUFFIX]"}(OPERANDS) ]]
  end
end
