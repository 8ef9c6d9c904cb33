-- Floats that are wider than a double, in terms of their bits, the compiler's runtime library and the
-- C library. Every result is for one lane: a vector is taken apart first.
phase "lower"

local long = { LONG = "x86_fp80 | fp128 | ppc_fp128" }

for _ in each(long) do
  -- Each compare comes down to `foeq`, `folt`, `fole` and `funo`.
  rule "lower-long-swapped-compare" [[ c:(fogt | foge)(x<LONG>, y) => swapped(c)(y, x) ]]
  rule "lower-long-negated-compare" [[
    c:(fune | fult | fule | fugt | fuge | ford | fone)(x<LONG>, y) => bnot(inverse(c)(x, y))
  ]]
  rule "lower-long-fueq" [[ fueq(x<LONG>, y) => bor(funo(x, y), foeq(x, y)) ]]

  rule "lower-long-fmuladd" [[ fmuladd<LONG>(x, y, z) => fadd(fmul(x, y), z) ]]

  -- As for the other formats, in float.lua.
  for _ in
    each [[
    EXTREME  JOIN  WINS
    min      bor   folt(x, y)
    max      band  folt(y, x)
  ]]
  do
    rule "lower-long-[EXTREME]" [[
      n:([EXTREME]num | [EXTREME]imum)<LONG>(x, y)
      local number = select(foeq(x, y), joined_bits(JOIN, x, y), select(bor(WINS, funo(y, y)), x, y))
      => op(n) == [EXTREME]num and number or select(funo(x, y), fadd(x, y), number)
    ]]
  end

  rule "lower-long-from-half" [[ n:fpext<LONG>(x<half>) => fpext<type(n)>(fpext<float>(x)) ]]
  -- The double is the odd one of the two around x, so that it rounds as x would.
  rule "lower-long-to-half" [[
    fptrunc<half>(x<LONG>)
    local near = fptrunc<double>(x)
    local back = fpext<type(x)>(near)
    local toward_zero = sub(as_integer(near), zext<i64>(folt(fabs(x), fabs(back))))
    => fptrunc<half>(bitcast<double>(bor(toward_zero, zext<i64>(fone(x, back)))))
  ]]

  -- NaN fails every test.
  rule "lower-long-fptoui-sat" [[
    n:fptoui_sat(x<LONG>) local half_way = uitofp<type(x)>(most_negative(n))
    => select(fole(fadd(half_way, half_way), x), -1, select(folt(0.0, x), fptoui<type(n)>(x), 0))
  ]]
  rule "lower-long-fptosi-sat" [[
    n:fptosi_sat(x<LONG>) local limit = uitofp<type(x)>(most_negative(n))
    => select(fole(limit, x), bnot(most_negative(n)),
              select(fole(x, fneg(limit)), most_negative(n), select(funo(x, x), 0, fptosi<type(n)>(x))))
  ]]

  -- The top 128 bits are converted, with the lowest set if any below them is. They are scaled in
  -- steps that a double can hold.
  rule "lower-long-uitofp-wide" [[
    n:uitofp<LONG>(x) when width(x) > 128
    local excess = smax(sub(width(x) - 128, trunc<i64>(ctlz(x))), 0)
    local amount = zext<type(x)>(excess)
    local top = lshr(x, amount)
    local size = uitofp<type(n)>(bor(trunc<i128>(top), zext<i128>(ne(shl(top, amount), x))))
    local rest = fpext<type(n)>(bitcast<double>(shl(add(band(excess, 3), 1023), 52)))
    local step = fpext<type(n)>(bitcast<double>(shl(add(lshr(excess, 2), 1023), 52)))
    => fmul(fmul(fmul(fmul(fmul(size, rest), step), step), step), step)
  ]]
  rule "lower-long-sitofp-wide" [[
    n:sitofp<LONG>(x) when width(x) > 128 local size = uitofp<type(n)>(abs(x))
    => select(slt(x, 0), fneg(size), size)
  ]]
end

-- The formats with one sign and one exponent.

rule "lower-long-fneg" [[
  fneg<x86_fp80 | fp128>(x) local b = as_integer(x) => bitcast<type(x)>(bxor(b, most_negative(b)))
]]
rule "lower-long-fabs" [[ fabs<x86_fp80 | fp128>(x) => bitcast<type(x)>(magnitude_bits(x)) ]]
rule "lower-long-copysign" [[
  copysign<x86_fp80 | fp128>(x, y) local b = as_integer(y)
  => bitcast<type(x)>(bor(magnitude_bits(x), band(b, most_negative(b))))
]]

-- From 2^112 on, an fp128 is its significand, shifted left.
rule "lower-long-to-wide" [[
  n:(fptosi | fptoui)(x<x86_fp80 | fp128>) when width(n) > 128
  local quad = resize<fp128>(fpext, x)
  local b = as_integer(quad)
  local exponent = sub(band(lshr(b, 112), 0x7fff), 16383 + 112)
  local sign = ashr(b, 127)
  local significand = sub(bxor(bor(band(b, low(112)), 1 << 112), sign), sign)
  => shl(sext<type(n)>(select(slt(exponent, 0), fptosi<i128>(quad), significand)),
         zext<type(n)>(smax(exponent, 0)))
]]

-- A ppc_fp128 is the sum of two doubles. The larger, in its low word, is that sum rounded.

define "larger_part(x)" [[ bitcast<double>(trunc<i64>(as_integer(x))) ]]
define "smaller_part(x)" [[ bitcast<double>(trunc<i64>(lshr(as_integer(x), 64))) ]]
-- `b` is an i128, whose bit 63 says whether to negate x.
define "negate_pair(x, b)" [[
  local sign = band(b, 1 << 63) bitcast<ppc_fp128>(bxor(as_integer(x), bor(sign, shl(sign, 64))))
]]

rule "lower-long-pair-fneg" [[ fneg<ppc_fp128>(x) => negate_pair(x, (1 << 63)<i128>) ]]
rule "lower-long-pair-fabs" [[ fabs<ppc_fp128>(x) => negate_pair(x, as_integer(x)) ]]
rule "lower-long-pair-copysign" [[
  copysign<ppc_fp128>(x, y) => negate_pair(x, bxor(as_integer(x), as_integer(y)))
]]
rule "lower-long-pair-funo" [[ funo(x<ppc_fp128>, y) => funo(larger_part(x), larger_part(y)) ]]
rule "lower-long-pair-compare" [[
  c:(foeq | folt | fole)(x<ppc_fp128>, y) local a = larger_part(x) local b = larger_part(y)
  => select(foeq(a, b), op(c)(smaller_part(x), smaller_part(y)), op(c)(a, b))
]]
rule "lower-long-pair-fpext" [[
  fpext<ppc_fp128>(x<float | double>)
  => bitcast<ppc_fp128>(zext<i128>(as_integer(resize<double>(fpext, x))))
]]
rule "lower-long-pair-fptrunc" [[
  n:fptrunc<float | double>(x<ppc_fp128>) => resize<type(n)>(fpext, larger_part(x))
]]
-- The larger part may have been rounded up to just beyond the range.
rule "lower-long-pair-to-wide" [[
  n:(fptosi | fptoui)(x<ppc_fp128>) when width(n) > 128
  local whole = ftrunc(x)
  local larger = fptosi<int(min(width(n) + 2, 4096))>(larger_part(whole))
  => resize<type(n)>(sext, add(larger, fptosi<type(larger)>(smaller_part(whole))))
]]
for _ in each "NAME in add sub mul div" do
  rule "lower-long-pair-f[NAME]" [[
    f[NAME]<ppc_fp128>(x, y) => library_call{name = "__gcc_q[NAME]"}(x, y)
  ]]
end

-- The runtime library calls the formats by two letters. Where `long double` is a ppc_fp128, that has
-- fp128's.

rule "lower-long-extended-to-quad" [[
  fpext<fp128>(x<x86_fp80>) => library_call{name = "__extendxftf2"}(x)
]]
rule "lower-long-quad-to-extended" [[
  fptrunc<x86_fp80>(x<fp128>) => library_call{name = "__trunctfxf2"}(x)
]]

for row in
  each [[
  TARGET   MODE  T
  ppc64le  kf    fp128
  x86-64   xf    x86_fp80
  *        tf    fp128 | ppc_fp128
]]
do
  target(row.TARGET)
  for _ in
    each [[
    TO_FLOAT  EXTEND  FLOAT    TO_INTEGER  FIX
    sitofp    sext    float    fptosi      fix
    uitofp    zext    floatun  fptoui      fixuns
  ]]
  do
    rule "lower-long-[TO_FLOAT]-[MODE]" [[
      TO_FLOAT<T>(x) when width(x) <= 128 local wide = resize<i128>(EXTEND, x)
      => library_call{name = "__[FLOAT]ti[MODE]"}(wide)
    ]]
    rule "lower-long-[TO_INTEGER]-[MODE]" [[
      n:TO_INTEGER(x<T>) when width(n) <= 128
      => resize<type(n)>(zext, library_call{name = "__[FIX][MODE]ti"}<i128>(x))
    ]]
  end
end

for row in
  each [[
  TARGET   MODE
  ppc64le  kf
  *        tf
]]
do
  target(row.TARGET)
  for _ in each "NAME in add sub mul div" do
    rule "lower-long-f[NAME]-[MODE]" [[ f[NAME]<fp128>(x, y) => library_call{name = "__[NAME][MODE]3"}(x, y) ]]
  end
  for _ in
    each [[
    OP    NAME   TEST
    foeq  eq     eq
    folt  lt     slt
    fole  le     sle
    funo  unord  ne
  ]]
  do
    rule "lower-long-[OP]-[MODE]" [[
      OP(x<fp128>, y) => TEST(library_call{name = "__[NAME][MODE]2"}<i32>(x, y), 0)
    ]]
  end
  rule "lower-long-fpext-[MODE]" [[
    fpext<fp128>(x<float | double>) local wide = resize<double>(fpext, x)
    => library_call{name = "__extenddf[MODE]2"}(wide)
  ]]
  for _ in
    each [[
    T       NARROW
    float   sf
    double  df
  ]]
  do
    rule "lower-long-fptrunc-[MODE]-[T]" [[
      fptrunc<T>(x<fp128>) => library_call{name = "__trunc[MODE][NARROW]2"}(x)
    ]]
  end
end

-- The C library has `l` for its `long double`, and `f128` for an fp128 that is not that.
for row in
  each [[
  TARGET   NAME      SUFFIX  T
  ppc64le  f128-ppc  f128    fp128
  x86-64   f128-x86  f128    fp128
  *        l         l       x86_fp80 | fp128 | ppc_fp128
]]
do
  target(row.TARGET)
  for _ in
    each [[
    OP         ROUTINE    OPERANDS
    sqrt       sqrt       x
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
    rule "lower-long-[OP]-[NAME]" [[
      OP<T>(OPERANDS) => library_call{name = "[ROUTINE][SUFFIX]"}(OPERANDS)
    ]]
  end
end
