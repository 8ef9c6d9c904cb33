-- Conversions between floats and integers, in terms of the signed ones to and from i64 and of the
-- compiler's runtime library. A vector is better taken apart than widened.
phase "lower"

-- The fields of a float, or of a float type.
define "fraction_bits(x)" [[ width(x) == 16 and 10 or width(x) == 32 and 23 or 52 ]]
define "exponent_bias(x)" [[ low(width(x) - fraction_bits(x) - 2) ]]
-- The bits of 2^n in the format of x, or of infinity if that is too large.
define "power_bits(x, n)" [[ (exponent_bias(x) + min(n, exponent_bias(x) + 1)) << fraction_bits(x) ]]
define "power_of_two(x, n)" [[ float_of_bits<type(x)>(power_bits(x, n)) ]]
define "integer_type(x)" [[
  local lane = scalar(int(width(x))) is_vector(x) and vector(lanes(x), lane) or lane
]]
define "as_integer(x)" [[ bitcast<integer_type(x)>(x) ]]
define "magnitude_bits(x)" [[ band(as_integer(x), low(width(x) - 1)) ]]

define "fits_two_words(x)" [[ width(x) > 64 and width(x) <= 128 ]]

rule "lower-sitofp-32" [[
  n:sitofp(x<i32>) when not is_vector(x) => sitofp<type(n)>(sext<i64>(x))
]]
rule "lower-uitofp-nonnegative" [[ n:uitofp{nneg}(x) => sitofp<type(n)>(x) ]]
rule "lower-uitofp-32" [[
  n:uitofp(x<i32>) when not is_vector(x) => sitofp<type(n)>(zext<i64>(x))
]]
rule "lower-fptosi-32" [[ fptosi<i32>(x) when not is_vector(x) => trunc<i32>(fptosi<i64>(x)) ]]
rule "lower-fptoui-32" [[ fptoui<i32>(x) when not is_vector(x) => trunc<i32>(fptosi<i64>(x)) ]]

-- Both halves convert exactly, so only the sum rounds.
rule "lower-uitofp-64-to-double" [[
  n:uitofp<double>(x<i64>) when not is_vector(x)
  => fadd(fmul(sitofp<double>(lshr(x, 32)), power_of_two(n, 32)), sitofp<double>(band(x, low(32))))
]]

-- A large value is halved first. It keeps its lowest bit, which may break a tie in rounding.
rule "lower-uitofp-64-to-float" [[
  uitofp<float>(x<i64>) when not is_vector(x)
  local large = slt(x, 0)
  local f = sitofp<float>(select(large, bor(lshr(x, 1), band(x, 1)), x))
  => select(large, fadd(f, f), f)
]]

for _ in
  each [[
  T       MODE
  float   sf
  double  df
]]
do
  -- From 2^63 on, x - 2^63 is exact.
  rule "lower-fptoui-64-[T]" [[
    fptoui<i64>(x<T>) when not is_vector(x) local half_way = power_of_two(x, 63)
    => select(folt(x, half_way), fptosi<i64>(x), bxor(fptosi<i64>(fsub(x, half_way)), 1 << 63))
  ]]

  -- The bounds are powers of two, which every format holds exactly. NaN fails every test. A vector
  -- loses its NaNs before it is converted, since in QEMU 7.2 one spoils the other lanes on POWER.
  rule "lower-fptoui-sat-[T]" [[
    n:fptoui_sat(x<T>) local is_positive = folt(0.0<type(x)>, x)
    local inside = is_vector(x) and fptoui<type(n)>(select(is_positive, x, 0.0))
                   or select(is_positive, fptoui<type(n)>(x), 0)
    => select(fole(power_of_two(x, width(n)), x), -1, inside)
  ]]
  rule "lower-fptosi-sat-[T]" [[
    n:fptosi_sat(x<T>) local limit = power_of_two(x, width(n) - 1)
    local inside = is_vector(x) and fptosi<type(n)>(select(foeq(x, x), x, 0.0))
                   or select(foeq(x, x), fptosi<type(n)>(x), 0)
    => select(fole(limit, x), bnot(most_negative(n)),
              select(fole(x, fneg(limit)), most_negative(n), inside))
  ]]

  for _ in
    each [[
    TO_FLOAT  EXTEND  FLOAT    TO_INTEGER  FIX
    sitofp    sext    float    fptosi      fix
    uitofp    zext    floatun  fptoui      fixuns
  ]]
  do
    rule "lower-[TO_FLOAT]-128-[T]" [[
      TO_FLOAT<T>(x) when fits_two_words(x) local wide = resize<i128>(EXTEND, x)
      => library_call{name = "__[FLOAT]ti[MODE]"}(wide)
    ]]
    rule "lower-[TO_INTEGER]-128-[T]" [[
      n:TO_INTEGER(x<T>) when fits_two_words(n)
      => resize<type(n)>(zext, library_call{name = "__[FIX][MODE]ti"}<i128>(x))
    ]]
  end
end

-- The top 64 bits are converted, with the lowest set if any below them is, so that they round as
-- the whole would. The scaling is exact.
rule "lower-uitofp-wide" [[
  n:uitofp(x) when width(x) > 128 and not is_vector(x)
  local excess = smax(sub(width(x) - 64, trunc<i64>(ctlz(x))), 0)
  local amount = zext<type(x)>(excess)
  local top = lshr(x, amount)
  local word = bor(trunc<i64>(top), zext<i64>(ne(shl(top, amount), x)))
  local scale = shl(add(smin(excess, exponent_bias(n)), exponent_bias(n)), fraction_bits(n))
  => fmul(uitofp<type(n)>(word), bitcast<type(n)>(resize<int(width(n))>(zext, scale)))
]]
rule "lower-sitofp-wide" [[
  n:sitofp(x) when width(x) > 128 and not is_vector(x) local size = uitofp<type(n)>(abs(x))
  => select(slt(x, 0), fneg(size), size)
]]

-- From 2^52 on, a double is its significand, shifted left.
rule "lower-float-to-wide" [[
  n:(fptosi | fptoui)(x) when width(n) > 128 and not is_vector(x)
  local wide = resize<double>(fpext, x)
  local word = as_integer(wide)
  local exponent = sub(band(lshr(word, 52), 0x7ff), 1023 + 52)
  local sign = ashr(word, 63)
  local significand = sub(bxor(bor(band(word, low(52)), 1 << 52), sign), sign)
  => shl(sext<type(n)>(select(slt(exponent, 0), fptosi<i64>(wide), significand)),
         zext<type(n)>(smax(exponent, 0)))
]]
