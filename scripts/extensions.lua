-- `sext`, `zext`, `aext`, `trunc` and `fpext` of values that are not loads. In the rules with a
-- `trunc`, x has V bits and the `trunc` leaves M. node_folds.lua has the pairs that simply join.
phase("early", "late")

-- ext (select c, A, B)  =  select c, ext A, ext B
rule "ext-select-consts" [[
  n:(sext | zext | aext)(s:select!(c, #a, #b))
  when width(c) == 1 and width(s) > 1 and not (op(n) == zext and free(zext, type(s), type(n)))
  => op(n) == zext and select(c, a + 0, b + 0) or select(c, signed(a), signed(b))
]]

-- The unspecified bits may be chosen to suit.
rule "ext-of-aext" [[ n:(sext | zext)(aext(x)) => op(n)(x) ]]

-- ext (trunc x)  =  x, where the `trunc` removes only what the extension puts back
rule "sext-trunc-sign-bits" [[
  sext(t:trunc(x)) when t.nsw or sign_bits(x) > width(x) - width(t) => resize(sext, x)
]]
rule "zext-trunc-known-zero" [[
  n:zext(t:trunc(x))
  when t.nuw or is_clear(x, low(min(width(x), width(n))) - ones(t))
  => resize(zext, x)
]]
rule "aext-trunc-resize" [[ aext(trunc(x)) => resize(aext, x) ]]

-- trunc x  =  0, where a shift or a mask has cleared the low bits
rule "trunc-known-zero" [[ n:trunc(x:(shl | band)(_, _)) when is_clear(x, ones(n)) => 0 ]]

-- zext (x != 0)  =  x, where x is 0 or 1
rule "zext-nonzero-bool" [[
  zext(c:ne(x, 0)) when width(c) == 1 and is_integer(x) and width(x) <= 64 and largest(x) <= 1 => resize(zext, x)
]]

-- sext x  =  zext x, where x is not negative
rule "sext-to-zext" [[ sext(x) when is_nonnegative(x) => zext{nneg}(x) ]]

-- -(zext x) and zext x - 1 are small enough to be computed at any width.
rule "sext-neg-zext" [[ sext(sub!(0, z:zext(x))) when width(x) < width(z) => sub(0, zext(x)) ]]
rule "sext-dec-zext" [[ sext(add!(z:zext(x), -1)) when width(x) < width(z) => add(zext(x), -1) ]]

-- zext (zext x sh C)  =  zext x sh C, where the narrow shift loses nothing
rule "zext-shift-zext" [[
  n:zext(s:(shl | lshr)!(z:zext(x), #c))
  when late and not free(zext, type(s), type(n)) and c < width(s)
  when op(s) == lshr or is_clear(z, high(z, c))
  => op(s)(zext(x), c + 0)
]]

-- zext (trunc x & C)  =  x & zext C
rule "ext-and-trunc" [[
  n:(zext | aext)(a:band!(t:trunc(x), #c))
  when early and type(x) == type(n) or not (free(trunc, type(x), type(t)) and free(op(n), type(t), type(n)))
  when early and type(x) == type(n) or late
  => band(resize(aext, x), c + 0)
]]

-- zext (ctpop x)  =  ctpop (zext x), for a count that only the wide type has
rule "ext-ctpop-widen" [[
  n:(zext | aext)(ctpop!(x)) when legal(ctpop, type(n)) and not legal(ctpop, type(x)) => ctpop(zext(x))
]]

-- fpext (fptrunc x)  =  x, where the `fptrunc` is known not to round
rule "fpext-exact-fptrunc" [[
  n:fpext(fptrunc{exact}(x))
  => width(x) > width(n) and fptrunc{exact}(x) or resize(fpext, x)
]]

-- Widening is exact, so two steps are one. From `half`, the first step is the conversion of its bits.
rule "fpext-half-conversion" [[ fpext(fpext(x)) => fpext(x) ]]

phase "early"

-- zext (trunc x)  =  x & low(M)
-- A field of a load is tried first, when the `trunc` is visited.
rule "zext-trunc-to-and" [[
  n:zext(t:trunc!(x)) when width(x) >= width(n) => band(resize(zext, x), ones(t))
]]

-- zext (trunc x >> C)  =  (x >> C) & low(M - C)
rule "zext-lshr-trunc" [[
  n:zext(lshr!(t:trunc!(x), #c))
  when type(x) == type(n) and c < width(t) and not free(zext, type(t), type(n))
  => band(lshr(x, c + 0), low(width(t) - c))
]]

-- cast (select (a < b), x, y)  =  select (a < b), cast x, cast y
-- The compare's mask then has the lanes of the values that it steers.
rule "cast-vector-select" [[
  n:(sext | zext | fpext)(select!(c:compare(a, _), x, y))
  when lanes(c) > 1 and width(a) == width(n) and (is_constant(x) or is_constant(y) or op(x) == load and op(y) == load)
  => select(c, op(n)(x), op(n)(y))
]]

phase "late"

-- sext (trunc x)  =  sext_inreg.M x
rule "sext-trunc-to-inreg" [[
  n:sext(t:trunc(x)) when width(t) > 1 => sext_inreg{bits = width(t)}(resize(aext, x))
]]

-- sext (not c)  =  zext c - 1
rule "sext-inverted-bool" [[ sext(bnot!(c<i1>)) => add(zext(c), -1) ]]

-- ext (x < 0)  =  x >> (W - 1), and for x >= 0 the same of ~x
rule "ext-sign-test" [[
  n:(sext | zext)(c:(sgt!(x, -1) | slt!(x, 0)))
  when type(x) == type(n) and width(c) == 1
  => (op(n) == sext and ashr or lshr)(op(c) == sgt and bnot(x) or x, width(x) - 1)
]]
