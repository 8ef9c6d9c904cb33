-- `sext_inreg.M x` is the low M bits of x, sign-extended. It arises late: when a narrow type is
-- promoted, and from the pairs of casts or shifts that spell it in IR.
phase("early", "late")

-- The top bits must agree, so not every pattern can come of undef.
rule "sext-inreg-undef" [[ sext_inreg(undef) => 0 ]]

rule "sext-inreg-redundant" [[ n:sext_inreg(x) when sign_bits(x) > width(x) - n.bits => x ]]

-- The narrower of two decides.
rule "sext-inreg-nested" [[
  n:sext_inreg(i:sext_inreg(x)) when n.bits < i.bits => sext_inreg{bits = n.bits}(x)
]]

-- sext_inreg.M (ext x)  =  sext x, where the field holds all of x
rule "sext-inreg-of-ext" [[
  n:sext_inreg(e:(sext | aext | zext)(x))
  when width(x) == n.bits or op(e) ~= zext and width(x) - sign_bits(x) < n.bits
  => sext(x)
]]

-- sext_inreg.M x  =  x & low(M), where the field is not negative
rule "sext-inreg-known-positive" [[
  n:sext_inreg(x) when is_clear(x, 1 << (n.bits - 1)) => band(x, low(n.bits))
]]

-- sext_inreg.M (x >> C)  =  x >> C, arithmetic, where only sign copies lie above the field
rule "sext-inreg-lshr-to-ashr" [[
  n:sext_inreg(lshr(x, #c))
  when c <= width(x) - n.bits and sign_bits(x) > width(x) - n.bits - c
  => ashr(x, c)
]]

phase "late"

-- (x << C) >> C  =  sext_inreg.(W - C) x
rule "shift-pair-to-sext-inreg" [[
  ashr(shl(x, #c), #c) when c > 0 and c < width(x) => sext_inreg{bits = width(x) - c}(x)
]]

-- ((x << C) + (K << 32)) >> 32  =  sext (trunc (x >> 32 - C) + K), which spares a long constant
rule "shifted-sum-to-sext" [[
  ashr(add!(shl!<i64>(x, #c), #k), 32) when c <= 32 and k & low(32) == 0 and legal(add, i32)
  => sext<i64>(add(trunc<i32>(lshr(x, 32 - c)), k >> 32))
]]

-- One extension does for two.
rule "sext-of-sext-inreg" [[ sext(i:sext_inreg!(x)) => sext_inreg{bits = i.bits}(aext(x)) ]]
rule "select-of-sext-inregs" [[
  select(c, a:sext_inreg!(x), b:sext_inreg!(y))
  when a.bits == b.bits
  => sext_inreg{bits = a.bits}(select(c, x, y))
]]

-- (x << A) >> B  =  sext_inreg.(W - B) (x >> (B - A)), which a load of x can absorb
rule "shift-pair-to-load-field" [[
  ashr(shl!(x:(load | zload | sload | xload)!(_), #a), #b)
  when a < b and b < width(x) and narrowable(x, b - a, width(x) - b)
  => sext_inreg{bits = width(x) - b}(lshr(x, b - a))
]]
