-- The rules of `and` that involve no load. demanded_bits.lua and compares.lua have some more.
phase("early", "late")

rule "and-self" [[ band(x, x) => x ]]
rule "and-zero" [[ band(_, 0 | undef) => 0 ]]
rule "and-all-ones" [[ band(x, -1) => x ]]

-- x & C  =  0, where no bit of C can be set in x
rule "and-known-zero" [[ band(x, #c) when is_clear(x, c) => 0 ]]

-- x & C  =  x, where all that C clears is 0 already, as after a `zload`
rule "and-redundant" [[ band(x, #c) when is_clear(x, ~c) => x ]]

-- (x | A) & B  =  B, where A has all of B
rule "and-or-superset" [[ band(bor(_, #a), #b) when a & b == b => b ]]

-- (x & A) & B  =  x & (A & B), and a constant moves outward to meet others
rule "and-reassociate" [[ band(band(x, #a), #b) => band(x, a & b) ]]
rule "and-const-outward" [[ band(band!(x, #c), y) when early and not is_constant(y) => band(band(x, y), c) ]]

-- x & (x | y)  =  x,  x & (x & y)  =  x & y,  x & ~x  =  0
rule "and-absorbs-or" [[ band(x, bor(x, _)) => x ]]
rule "and-absorbs-and" [[ band(x, n:band(x, _)) => n ]]
rule "and-own-complement" [[ band(x, bnot(x)) => 0 ]]

-- (select c, A, B) op C  =  select c, A op C, B op C
rule "and-into-select" [[ band(select!(c, #a, #b), #m) => select(c, a & m, b & m) ]]

-- ext x & low(M)  =  zext x
rule "and-aext-to-zext" [[ band(aext(x), #c) when is_clear(x, ~c & ones(x)) => zext(x) ]]
rule "and-sext-to-zext" [[ band(sext(x), #c) when c == ones(x) => zext(x) ]]

-- -(ext c) & 1  =  zext c
rule "and-neg-bool" [[ band(sub(0, (zext | sext)(c<i1>)), 1) => zext(c) ]]

-- a + b and (a + b) + c cannot both carry, where c is 0 or 1. Nor can two such differences borrow.
rule "and-of-two-carries" [[
  band(uadd_overflow(a, b), uadd_overflow(add(a, b), c)) when largest(c) <= 1 => false
]]
rule "and-of-two-borrows" [[
  band(usub_overflow(a, b), usub_overflow(sub(a, b), c)) when largest(c) <= 1 => false
]]

-- f x & f y  =  f (x & y)
-- A `trunc` that costs nothing stays, and so does one to a condition.
rule "and-hoist-common-operation" [[
  n:band(a:(zext | sext | aext | trunc)(x), b:op(a)(y))
  when type(x) == type(y) and (uses(a) == 1 or uses(b) == 1)
  when op(a) ~= trunc or width(n) > 1 and not free(trunc, type(x), type(n))
  when early or width(x) > 1
  => op(a)(band<type(x)>(x, y))
]]

rule "and-hoist-bitcast" [[
  band(bitcast!(x), bitcast!(y)) when type(x) == type(y) and is_integer(x) => bitcast(band(x, y))
]]

-- Any logic crosses what only moves or clears bits.
rule "logic-hoist-bswap" [[ o:(band | bor | bxor)(bswap!(x), bswap!(y)) => bswap(op(o)(x, y)) ]]
rule "logic-hoist-shift-or-mask" [[
  o:(band | bor | bxor)(a:(shl | lshr | ashr | band)!(x, z), op(a)!(y, z)) => op(a)(op(o)(x, y), z)
]]
rule "logic-hoist-shuffle" [[
  o:(band | bor | bxor)(shufflevector!(x, poison, picks), shufflevector!(y, poison, picks))
  when type(x) == type(y)
  => shufflevector(op(o)(x, y), poison, picks)
]]

-- v & <-1, 0>  =  shuffle v, 0
-- Every target can pick halves in one step; for smaller parts a mask is the cheaper.
-- Without the `freeze`, one lane that is poison would spoil its whole half.
rule "and-lanes-to-shuffle" [[
  n:band(v, c:const)
  when early and lanes(v) > 1 and lanes(v) * width(v) == 128 and legal(shufflevector, vector(2, i64))
  when well_defined(c) local halves = fold(bitcast<2 x i64>(c))
  when lane(halves, 0) | lane(halves, 1) == low(64) and min(lane(halves, 0), lane(halves, 1)) == 0
  local keeps_first = lane(halves, 1) == 0
  local picks = build_vector<2 x i32>(keeps_first and 0 or 2, keeps_first and 3 or 1)
  local whole = width(v) < 64 and freeze(v) or v
  => bitcast<type(n)>(shufflevector(bitcast<2 x i64>(whole), 0, fold(picks)))
]]

phase "late"

-- Bits of a sum that the mask clears anyway may be set in its constant, to make that a small one.
rule "and-add-cheaper-immediate" [[
  band(add!(x, #c), y:lshr(_, #s))
  local cheaper = signed(c | high(x, s))
  when s < width(x) and not fits_signed(signed(c), 16) and fits_signed(cheaper, 16)
  => band(add(x, cheaper), y)
]]

-- A field of the low half needs only the low half.
rule "and-field-in-low-half" [[
  band(lshr!<i64>(x, #s), #m)
  when lanes(x) == 1 and m == low(popcount(m)) and s + popcount(m) <= 32 and s < 32
  when free(trunc, i64, i32) and free(zext, i32, i64)
  => zext(band(lshr(trunc<i32>(x), s + 0), m + 0))
]]

-- A mask goes below an extension, to join the shift there.
rule "and-into-extension" [[
  band((zext | aext)!(x:(shl | lshr | ashr)!(_, #_)), #c) when c <= ones(x) => zext(band(x, c + 0))
]]

-- ~(x >> C) & K  =  (~x >> C) & K, which leaves the shift next to its mask
target "ppc64le"
rule "and-of-inverted-field" [[
  band(bnot!(lshr!(x, #c)), #k) when k <= low(width(x) - c) => band(lshr(bnot(x), c), k)
]]

-- What follows pays on x86-64 alone: it has a one-step `bswap` and a bit test, and no and-with-complement.
target "x86-64"

-- Two bytes that change places, where the third byte cannot leak into the second.
define.pattern "swapped_bytes(x)" [[
  bor!(shl!(x, 8) | band!(shl!(x, 8), 0xff00) | shl!(band!(x, 255), 8),
    low_byte:(lshr!(x, 8) | band!(lshr!(x, 8), 255) | lshr!(band!(x, 0xff00), 8)))
  when is_clear(low_byte, 0xff00) and width(x) >= 32
]]
rule "and-swap-low-half" [[ band(swapped_bytes(x), 0xffff) => lshr(bswap(x), width(x) - 16) ]]
rule "sext-inreg-swap-low-half" [[
  n:sext_inreg(swapped_bytes(x))
  when n.bits <= 16
  => sext_inreg{bits = n.bits}(lshr(bswap(x), width(x) - 16))
]]

-- x & (-1 << y)  =  (x >> y) << y, which needs no register for the mask
rule "and-mask-to-shift-pair" [[ band(x, shl!(-1, y)) when lanes(x) == 1 => shl(lshr(x, y), y) ]]
rule "and-low-mask-to-shift-pair" [[ band(x, lshr!(-1, y)) when lanes(x) == 1 => lshr(shl(x, y), y) ]]

-- ~(x >> C) & 1  =  zext ((x & 2^C) == 0)
rule "and-inverted-bit-test" [[
  band(bnot!(lshr!(x, #c)), 1) when lanes(x) == 1 and c < width(x) => zext(eq(band(x, 1 << c), 0))
]]
