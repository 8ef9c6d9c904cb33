-- Compares, the logic that joins them, and the selects and branches that they steer.
phase("early", "late")

for _ in each {
  INTEGER = "eq | ne | ult | ule | ugt | uge | slt | sle | sgt | sge",
  FLOAT = "foeq | fone | folt | fole | fogt | foge | ford | fueq | fune | fult | fule | fugt | fuge | funo",
} do
  define.pattern "integer_compare(x, y)" [[ INTEGER(x, y) ]]
  define.pattern "compare(x, y)" [[ ([INTEGER] | [FLOAT])(x, y) ]]
end

-- The outcomes that an integer compare accepts, a bit each: less, equal and greater.
define "accepts(c)" [[
  op(c) == eq and 2 or op(c) == ne and 5 or (op(c) == ult or op(c) == slt) and 1
  or (op(c) == ule or op(c) == sle) and 3 or (op(c) == ugt or op(c) == sgt) and 4 or 6
]]
define "is_signed_order(c)" [[ op(c) == slt or op(c) == sle or op(c) == sgt or op(c) == sge ]]
define "is_unsigned_order(c)" [[ op(c) == ult or op(c) == ule or op(c) == ugt or op(c) == uge ]]

rule "compare-self" [[ c:integer_compare(x, x) when width(c) == 1 => accepts(c) & 2 ~= 0 ]]

-- not (x < y)  =  x >= y
rule "not-of-compare" [[ bnot(c:compare!(x, y)) => inverse(c){flags = c}<type(c)>(x, y) ]]

-- A boolean that was widened and is tested again.
rule "nonzero-bool" [[ n:ne((zext | sext)(c<i1>), 0) when width(n) == 1 => c ]]
rule "zero-bool" [[ n:eq((zext | sext)(c<i1>), 0) when width(n) == 1 => bnot(c) ]]

-- x - y == 0  =  x == y,  x + A == B  =  x == B - A
rule "equal-difference" [[ c:(eq | ne)((sub | bxor)!(x, y), 0) => op(c)(x, y) ]]
rule "equal-sum" [[ c:(eq | ne)(add!(x, #a), #b) when early => op(c)(x, sub(b, a)) ]]

-- Both, or either, of two compares as one. Under `or`, each compare is the inverse.
for _ in
  each [[
  NAME  JOIN  MEET  SAME  OTHER  OUTSIDE  CLEAR
  and   band  &     eq    ne     uge      sgt
  or    bor   |     ne    eq     ult      slt
]]
do
  -- x < y and x != y  =  x < y
  rule "[NAME]-compares-same-operands" [[
    n:JOIN(a:integer_compare(x, y), b:integer_compare(x, y))
    local is_signed = is_signed_order(a) or is_signed_order(b)
    local k = accepts(a) [MEET] accepts(b)
    when width(n) == 1 and not (is_signed and (is_unsigned_order(a) or is_unsigned_order(b)))
    => k == 0 and false<type(n)> or k == 7 and true<type(n)>
    or (k == 2 and eq or k == 5 and ne
        or k == 1 and (is_signed and slt or ult) or k == 3 and (is_signed and sle or ule)
        or k == 4 and (is_signed and sgt or ugt) or (is_signed and sge or uge))(x, y)
  ]]

  -- x == 0 and y == 0  =  (x | y) == 0, and likewise for -1 and for the sign bit
  rule "[NAME]-compares-merge-operands" [[
    JOIN(c:(SAME | slt | sgt)!(x, #k), op(c)!(y, #k))
    when type(x) == type(y)
    when op(c) == slt and k == 0 or op(c) == sgt and k == ones(x)
      or op(c) == SAME and (k == 0 or k == ones(x))
    => op(c)(((op(c) == CLEAR or op(c) == SAME and k == 0) and bor or band)(x, y), k)
  ]]

  -- x != A and x != B  =  ((x - A) & ~(B - A)) != 0, where B - A is one bit
  rule "[NAME]-compares-two-holes" [[
    JOIN(OTHER!(x, #a), OTHER!(x, #b))
    local step = bits(b - a, width(x))
    when is_pow2(step) and width(x) > 1 and lanes(x) == 1
    => step == 1 and OUTSIDE(sub(x, a), 2) or OTHER(band(sub(x, a), ~step), 0)
  ]]
end

-- The same merge where a select joins the compares. That ignores a y that is poison where x decides.
for _ in
  each [[
  NAME  SAME  CLEAR  ARMS
  and   eq    sgt    op(c)!(y, #k), false
  or    ne    slt    true, op(c)!(y, #k)
]]
do
  rule "logical-[NAME]-compares-merge-operands" [[
    select(c:(SAME | slt | sgt)!(x, #k), ARMS)
    when type(x) == type(y)
    when op(c) == slt and k == 0 or op(c) == sgt and k == ones(x)
      or op(c) == SAME and (k == 0 or k == ones(x))
    => op(c)(((op(c) == CLEAR or op(c) == SAME and k == 0) and bor or band)(x, freeze(y)), k)
  ]]
end

-- a == b and c == d  =  ((a ^ b) | (c ^ d)) == 0
-- Under a branch two compares are as cheap, so this is only for a value.
rule "and-compares-equalities" [[
  zext(band!(eq!(a, b), eq!(c, d)))
  when late and type(a) == type(c) and not is_vector(a)
  => zext(eq(bor(bxor(a, b), bxor(c, d)), 0))
]]

rule "select-same" [[ select(_, x, x) => x ]]
rule "select-of-not" [[ n:select(bnot(c), x, y) => select{flags = n}(c, y, x) ]]
rule "select-of-same-select" [[ select(c, select(c, x, _), y) => select(c, x, y) ]]
rule "select-else-same-select" [[ select(c, x, select(c, _, y)) => select(c, x, y) ]]
rule "branch-on-not" [[ br(bnot(c)) => br{swap}(c) ]]

-- A choice between 0 and 1, or 0 and -1, is an extension.
define "is_plain_choice(c, n)" [[ width(c) == 1 and lanes(c) == lanes(n) and is_integer(n) ]]
rule "select-one-zero" [[ n:select(c, 1, 0) when is_plain_choice(c, n) => resize(zext, c) ]]
rule "select-zero-one" [[ n:select(c, 0, 1) when is_plain_choice(c, n) => resize(zext, bnot(c)) ]]
rule "select-ones-zero" [[ n:select(c, -1, 0) when is_plain_choice(c, n) => resize(sext, c) ]]

phase "early"

-- The known bits of a field can decide a compare.
define.pattern "field()" [[ (band | lshr | zext | zload)(...) ]]
rule "equal-beyond-field" [[
  c:(eq | ne)(x:field(), #k) when width(c) == 1 and known_zero(x) & k ~= 0 => op(c) == ne
]]
rule "order-beyond-field" [[
  c:(ult | uge)(x:field(), #k) when width(c) == 1 and width(x) <= 64 and largest(x) < k => op(c) == ult
]]

phase "late"

-- select c, 2^k, 0  =  zext c << k
rule "select-power-zero" [[
  n:select(c, #k, 0) when is_plain_choice(c, n) and is_pow2(k) => shl{nuw}(zext(c), log2(k))
]]
