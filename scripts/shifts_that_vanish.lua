-- Shifts whose value already exists. Many lean on an amount of W or more giving poison, which is not
-- how machine shifts behave, so none of them runs on selected instructions.
phase("early", "late")

-- x >> 0 = x, and 0 >> y = 0
rule "shift-by-zero" [[ (shl | lshr | ashr)(x, 0) => x ]]
rule "shift-of-zero" [[ (shl | lshr | ashr)(0, _) => 0 ]]

phase "early"

rule "shift-of-poison" [[ (shl | lshr | ashr)(poison, _) => poison ]]

-- An undefined amount may be out of range.
rule "shift-by-undef" [[ (shl | lshr | ashr)(_, undef) => poison ]]
rule "shift-oversized" [[ n:(shl | lshr | ashr)(_, #c) when c >= width(n) => poison ]]

-- The vacated bits of a shifted undef are constrained, unless a flag lets it be poison.
rule "shift-of-undef-flagged" [[
  n:(shl | lshr | ashr)(undef, _) when n.nuw or n.nsw or n.exact => undef
]]
rule "shift-of-undef" [[ (shl | lshr | ashr)(undef, _) => 0 ]]

-- An amount that is either 0 or out of range is 0.
rule "shift-by-sext-bool" [[ n:(shl | lshr | ashr)(x, sext(_<i1>)) when width(n) > 1 => x ]]
rule "shift-amount-known-oversized" [[
  n:(shl | lshr | ashr)(_, y) when not is_constant(y) and known_one(y) >= width(n) => poison
]]
rule "shift-amount-known-zero" [[
  n:(shl | lshr | ashr)(x, y)
  when not is_constant(y) and (width(n) == 1 or is_clear(y, low(log2(width(n) - 1) + 1)))
  => x
]]

-- `nsw` promises that the sign stays. Here a bit that reaches the top is known to differ from it.
rule "shl-nsw-sign-conflict" [[
  shl{nsw}(x, #c)
  local top = high(x, c + 1)
  when known_zero(x) & top ~= 0 and known_one(x) & top ~= 0
  => poison
]]

-- x < 2^x, so x >> x = 0
rule "shr-by-self" [[ (lshr | ashr)(x, x) => 0 ]]

-- Any amount but 0 would shift out a 1, against the flag.
rule "shr-exact-odd" [[ (lshr | ashr){exact}(x, _) when known_one(x) & 1 == 1 => x ]]
rule "shl-nuw-negative-const" [[ shl{nuw}(#c, _) when signed(c) < 0 => c ]]

-- Only 0 survives a shift to the top with both flags.
rule "shl-nuw-nsw-top" [[ shl{nuw, nsw}(x, #c) when c == width(x) - 1 and c > 0 => 0 ]]

phase("early", "late")

-- A shift that lost nothing is undone by its opposite.
rule "shl-of-exact-shr-same" [[ shl((lshr | ashr){exact}(x, y), y) => x ]]
rule "lshr-of-nuw-shl-same" [[ lshr(shl{nuw}(x, y), y) => x ]]
rule "ashr-of-nsw-shl-same" [[ ashr(shl{nsw}(x, y), y) => x ]]

-- ((x << C) | y) >> C = x, where y < 2^C
rule "lshr-of-or-nuw-shl" [[ lshr(bor(shl{nuw}(x, #c), y), #c) when largest(y) <= low(c) => x ]]

-- 0 and -1 are their own arithmetic shifts.
rule "ashr-of-all-ones" [[ ashr(-1, _) => -1 ]]
rule "ashr-of-shl-all-ones" [[ ashr(shl(-1, y), y) => -1 ]]
rule "ashr-of-sign-splat" [[ ashr(x, _) when sign_bits(x) == width(x) => x ]]

phase "early"

-- A shift whose bits are all known is that constant. Known bits see through selects and phis.
rule "shift-all-bits-known" [[
  n:(shl | lshr | ashr)(_, _) when known_zero(n) | known_one(n) == ones(n) => known_one(n)
]]
