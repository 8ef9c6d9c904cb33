-- Compares and selects as a front end writes them, and as inlining and `make-selects` leave them.
phase "simplify"

-- An order with a constant is strict, and at the end of the range it is an equality or a truth.
for _ in
  each [[
  WEAK  STRICT  STEP  LAST             FIRST
  ule   ult     1     ones(x)          0
  uge   ugt     -1    0                ones(x)
  sle   slt     1     sign_bit(x) - 1  sign_bit(x)
  sge   sgt     -1    sign_bit(x)      sign_bit(x) - 1
]]
do
  rule "[WEAK]-made-strict" [[
    c:WEAK(x, #k) when is_integer(x) and width(x) <= 64 and width(c) == 1
    => k == LAST and true<type(c)> or STRICT(x, add(k, STEP))
  ]]
  rule "[STRICT]-first" [[
    c:STRICT(x, #k) when is_integer(x) and width(x) <= 64 and width(c) == 1 and k == FIRST => false
  ]]
end
rule "above-zero" [[ ugt(x, 0) => ne(x, 0) ]]
rule "below-one" [[ ult(x, 1) => eq(x, 0) ]]

-- Extensions keep the order.
rule "compare-sexts" [[ c:integer_compare(sext!(x), sext!(y)) when type(x) == type(y) => op(c)(x, y) ]]
rule "compare-zexts" [[
  c:(eq | ne | ult | ule | ugt | uge)(zext!(x), zext!(y)) when type(x) == type(y) => op(c)(x, y)
]]
rule "compare-sext-with-constant" [[
  c:integer_compare(sext!(x), #k) when fits_signed(signed(k), width(x)) => op(c)(x, signed(k))
]]
rule "compare-zext-with-constant" [[
  c:(eq | ne | ult | ugt)(zext!(x), #k) when fits_unsigned(k, width(x)) => op(c)(x, k + 0)
]]
rule "equal-beyond-sext" [[
  c:(eq | ne)(sext(x), #k) when width(c) == 1 and not fits_signed(signed(k), width(x)) => op(c) == ne
]]
rule "order-beyond-sext" [[
  c:(slt | sgt)(sext(x), #k) when width(c) == 1 and not fits_signed(signed(k), width(x))
  => (signed(k) > 0) == (op(c) == slt)
]]
for _ in
  each [[
  SIGNED  UNSIGNED
  slt     ult
  sle     ule
  sgt     ugt
  sge     uge
]]
do
  rule "[SIGNED]-of-zext" [[
    SIGNED(x:zext(_), y) when is_nonnegative(x) and is_nonnegative(y) => UNSIGNED(x, y)
  ]]
end
rule "sign-of-nonnegative" [[
  c:(slt(x, 0) | sgt(x, -1)) when width(c) == 1 and is_integer(x) and is_nonnegative(x) => op(c) == sgt
]]
rule "equal-true" [[ eq(c<i1>, true) | ne(c<i1>, false) => c ]]
rule "equal-false" [[ eq(c<i1>, false) | ne(c<i1>, true) => bnot(c) ]]

-- x & 2^k == 2^k  =  x & 2^k != 0
rule "equal-own-bit" [[ c:(eq | ne)(b:band(_, #k), #k) when is_pow2(k) => inverse(c)(b, 0) ]]
rule "even-remainder" [[
  c:(eq | ne)(srem!(x, #k), 0) when is_pow2(k) and width(x) <= 64 => op(c)(band(x, k - 1), 0)
]]

-- A sum that does not wrap keeps the order.
rule "order-of-difference" [[ c:(slt | sgt)(sub!{nsw}(x, y), 0) => op(c)(x, y) ]]
rule "order-of-sum" [[
  c:(slt | sgt)(add!{nsw}(x, #a), #b) local rest = signed(b) - signed(a)
  when fits_signed(rest, width(x))
  => op(c)(x, rest)
]]
rule "equal-offsets" [[ c:(eq | ne)(ptradd(p, i), ptradd(p, j)) => op(c)(i, j) ]]

-- An operation with a constant goes into a choice between constants.
rule "compare-of-choice" [[
  c:integer_compare(select(s, #a, #b), #k) when lanes(c) == 1 => select(s, op(c)(a, k), op(c)(b, k))
]]
rule "compare-of-choice-if-true" [[
  c:integer_compare(select!(s, #a, y), #k) when lanes(c) == 1 => select(s, op(c)(a, k), op(c)(y, k))
]]
rule "compare-of-choice-if-false" [[
  c:integer_compare(select!(s, x, #b), #k) when lanes(c) == 1 => select(s, op(c)(x, k), op(c)(b, k))
]]
rule "operation-of-choice" [[
  o:(add | mul | bor | bxor)(select!(s, #a, #b), #k) => select(s, op(o)(a, k), op(o)(b, k))
]]

-- A choice between truths is written as `c and x`, or as `c or x`.
rule "select-false-first" [[
  select(c:compare!(a, b), false<i1>, x) when not is_constant(x)
  => select(inverse(c){flags = c}(a, b), x, false)
]]
rule "select-true-second" [[
  select(c:compare!(a, b), x, true<i1>) when not is_constant(x)
  => select(inverse(c){flags = c}(a, b), true, x)
]]

-- Two compares of one value are poison together, so nothing is lost by testing both.
rule "and-of-related" [[
  select(a:integer_compare(x, _), b:integer_compare(x, #_), false) when lanes(x) == 1 => band(a, b)
]]
rule "or-of-related" [[
  select(a:integer_compare(x, _), true, b:integer_compare(x, #_)) when lanes(x) == 1 => bor(a, b)
]]

-- A < x and x < B  =  x - (A + 1) < B - (A + 1), unsigned
for _ in
  each [[
  NAME      ABOVE  BELOW  A          B
  signed    sgt    slt    signed(a)  signed(b)
  unsigned  ugt    ult    a + 0      b + 0
]]
do
  rule "within-[NAME]-range" [[
    band(ABOVE!(x, #a), BELOW!(x, #b)) when is_integer(x) and width(x) <= 64 and A < B
    => ult(add(x, bnot(a)), B - A - 1)
  ]]
  rule "outside-[NAME]-range" [[
    bor(BELOW!(x, #a), ABOVE!(x, #b)) when is_integer(x) and width(x) <= 64 and A <= B
    => ugt(sub(x, a), B - A)
  ]]
end

rule "select-of-equals" [[ select(eq(x, y), x, y) | select(ne(x, y), y, x) when is_integer(x) => y ]]
rule "select-absolute" [[
  select(slt(x, 0), sub(0, x), x) | select(sgt(x, -1 | 0), x, sub(0, x)) when width(x) > 1 => abs(x)
]]

-- c ? x + 1 : x  =  x + zext c
rule "select-step" [[
  n:select(c, add!(x, #k), x) when is_plain_choice(c, n) and width(n) > 1 and (k == 1 or k == ones(x))
  => (k == 1 and add or sub)(x, zext(c))
]]
rule "select-no-step" [[
  n:select(c, x, add!(x, #k)) when is_plain_choice(c, n) and width(n) > 1 and (k == 1 or k == ones(x))
  => (k == 1 and add or sub)(x, zext(bnot(c)))
]]

-- c ? x + a : x + b  =  x + (c ? a : b)
rule "select-of-operations" [[
  select(c, o:(add | sub | mul | band | bor | bxor)!(x, a), op(o)!(x, b))
  => op(o)(x, select(c, a, b))
]]
rule "select-of-float-steps" [[
  select(c, o:fadd!(x, #a), i:fadd!(x, #b)) when lanes(x) == 1 => fadd(x, select(c, a, b))
]]
