-- No target computes with `half`. Its conversions work on the bits, and its arithmetic is that of a
-- wider format: with over twice the precision, rounding twice gives what rounding once would.
phase "lower"

-- A subnormal is its bits times 2^-24. Any other exponent is raised until its largest is a float's,
-- and the product then lowers those that are finite.
rule "lower-fpext-half" [[
  n:fpext(h<half>)
  local word = zext<i32>(as_integer(h))
  local size = band(word, 0x7fff)
  local is_subnormal = slt(size, 0x400)
  local small = sitofp<float>(size)
  local raised = bitcast<type(small)>(add(shl(size, 13), (255 - 31) << 23))
  local scale = select(is_subnormal, float_of_bits<float>((127 - 24) << 23),
                       float_of_bits<float>((127 - 112) << 23))
  local value = fmul(select(is_subnormal, small, raised), scale)
  local sign = shl(band(word, 0x8000), 16)
  => resize<type(n)>(fpext, bitcast<type(value)>(bor(as_integer(value), sign)))
]]

-- A subnormal is rounded by adding a number whose last place is 2^-24. Any other is rounded to even
-- in its bits, where a carry passes into the exponent and from there into infinity.
rule "lower-fptrunc-half" [[
  n:fptrunc<half>(x)
  local size = magnitude_bits(x)
  local dropped = fraction_bits(x) - 10
  local kept = lshr(size, dropped)
  local anchor = power_of_two(x, fraction_bits(x) - 24)
  local subnormal = sub(as_integer(fadd(bitcast<type(x)>(size), anchor)), as_integer(anchor))
  local rebiased = add(size, low(dropped - 1) - power_bits(x, -15))
  local normal = smin(lshr(add(rebiased, band(kept, 1)), dropped), 0x7c00)
  local number = select(slt(size, power_bits(x, -14)), subnormal, normal)
  local is_nan = sgt(size, power_bits(x, exponent_bias(x) + 1))
  local unsigned = select(is_nan, bor(band(kept, 0x3ff), 0x7e00), number)
  => bitcast<type(n)>(trunc<i16>(bor(unsigned, band(lshr(as_integer(x), width(x) - 16), 0x8000))))
]]

rule "lower-half-unary" [[
  n:(sqrt | ftrunc | floor | ceil | round | roundeven | rint | nearbyint)<half>(x)
  => fptrunc<half>(op(n)(fpext<float>(x)))
]]
rule "lower-half-binary" [[
  n:(fadd | fsub | fmul | fdiv | frem)<half>(x, y)
  => fptrunc<half>(op(n)(fpext<float>(x), fpext<float>(y)))
]]
-- The product is exact in a double. So is the sum, unless the product is too small to matter.
rule "lower-fma-half" [[
  fma<half>(x, y, z)
  => fptrunc<half>(fadd(fmul(fpext<double>(x), fpext<double>(y)), fpext<double>(z)))
]]
rule "lower-half-compare" [[
  c:(foeq | folt | fole)(x<half>, y) => op(c)<type(c)>(fpext<float>(x), fpext<float>(y))
]]
rule "lower-half-to-integer" [[
  n:(fptosi | fptoui | fptosi_sat | fptoui_sat)(x<half>) => op(n)<type(n)>(fpext<float>(x))
]]
-- An integer that a float does not hold exactly is too large for a half.
rule "lower-integer-to-half" [[ n:(sitofp | uitofp)<half>(x) => fptrunc<half>(op(n)<float>(x)) ]]
