-- Logic, shifts and rotates.
--
-- A shift by a constant, with a mask before or after it, is a rotation and a mask. If the mask is
-- one run of ones, a rotate-and-mask instruction does all of it. Bits are numbered from the top in
-- these instructions, as in the Power ISA.
target "ppc64le"
phase "select"

define "is_run(m)" [[ m ~= 0 and is_pow2((m >> trailing_zeros(m)) + 1) ]]
-- In a word the run may wrap around from the bottom to the top.
define "is_word_mask(m)" [[ m ~= 0 and (is_run(m) or is_run(low(32) - m)) ]]
define "mask_begin(m)" [[ is_run(m) and 31 - log2(m) or 32 - trailing_zeros(low(32) - m) ]]
define "mask_end(m)" [[ is_run(m) and 31 - trailing_zeros(m) or 30 - log2(low(32) - m) ]]

-- Each shape has the value rotl(x, R) & M, at the width W. `FORMS` are the instructions that can ever
-- do it at 64 bits: `rldicl`, `rldicr`, `rldic`, `rlwinm` and `rldimi` as l, r, c, w and i. The larger
-- patterns come first.
local shapes = [[
  SHAPE          OP    OPERANDS                     R             M                            FORMS
  -- Indexing by an unsigned word, or by a field of one.
  shl-zext-lshr  shl   zext(lshr!(x<i32>, #c)), #s  (s - c) % 64  shifted(low(32 - c), s, 64)  r c w i
  shl-zext-and   shl   zext(band!(x<i32>, #c)), #s  s + 0         shifted(c, s, 64)            r c w i
  shl-zext       shl   zext(x<i32>), #s             s + 0         shifted(low(32), s, 64)      r c i
  and-shl        band  shl(x, #s), #c               s             c >> s << s                  l r c w i
  and-lshr       band  lshr(x, #s), #c              (W - s) % W   c % (1 << (W - s))           l w
  and-rotl       band  rotl(x, #s), #c              s % W         c + 0                        l r c w i
  shl-and        shl   band(x, #c), #s              s             shifted(c, s, W)             r c w i
  lshr-and       lshr  band(x, #c), #s              (W - s) % W   c // (1 << s)                l w
  shl            shl   x, #s                        s             low(W) - low(s)              r i
  lshr           lshr  x, #s                        (W - s) % W   low(W - s)                   l
  rotl           rotl  x, #s                        s % W         low(W)                       l
  and            band  x, #c                        0             c + 0                        l r w i
]]
define "shifted(m, s, w)" [[ m % (1 << (w - s)) * (1 << s) ]]

-- (y & ~m) | (rotl(x, r) & m) inserts a field. The `and` of y may be missing where it has no effect.
local insertions = [[
  W   FITS                                  INSERT
  32  is_word_mask(m)                       $rlwimi(y, x, r, mask_begin(m), mask_end(m))
  64  is_run(m) and trailing_zeros(m) == r  $rldimi(y, x, r, 63 - log2(m))
]]
local bases = [[
  NAME    BASE         HAS_ROOM                                       FIELD
  insert  band(y, #k)  k + m == low(W)                                M
  -- The field ends where the value is known to.
  merge   y            not is_constant(y) and known_zero(y) & m == m  largest(n) & M
]]
for row in each(insertions, bases, shapes) do
  local in_word = row.SHAPE ~= "rotl" and not row.SHAPE:find "zext"
  if row.W == 32 and in_word or row.W == 64 and row.FORMS:find "i" then
    rule "ppc64le-[NAME]-[SHAPE]-i[W]" [[
      bor<i[W]>(BASE, n:OP!<i[W]>(OPERANDS)) local r = R local m = FIELD
      when FITS and HAS_ROOM => INSERT
    ]]
  end
end

for row in each(shapes, { W = 32 }) do
  if not row.SHAPE:find "zext" then
    rule "ppc64le-rlwinm-[SHAPE]" [[
      OP<i32>(OPERANDS) local r = R local m = M
      when is_word_mask(m) => $rlwinm(x, r, mask_begin(m), mask_end(m))
    ]]
  end
end

-- Every bit that is kept comes from the low word, and stays in it.
define "stays_in_word(r, m)" [[ is_run(m) and (r < 32 and trailing_zeros(m) >= r or log2(m) + 64 - r < 32) ]]
local forms = [[
  NAME    FORM  FITS                                  IMMEDIATES
  rldicl  l     is_pow2(m + 1)                        r, 64 - popcount(m)
  rldicr  r     is_pow2(low(64) - m + 1)              r, popcount(m) - 1
  rldic   c     is_run(m) and trailing_zeros(m) == r  r, 63 - log2(m)
  rlwinm  w     stays_in_word(r, m)                   r % 32, 31 - log2(m), 31 - trailing_zeros(m)
]]
for row in each(shapes, forms, { W = 64 }) do
  if row.FORMS:find(row.FORM) then
    rule "ppc64le-[NAME]-[SHAPE]-i64" [[
      OP<i64>(OPERANDS) local r = R local m = M when FITS => $[NAME](x, IMMEDIATES)
    ]]
  end
end

rule "ppc64le-andi" [[ band(x, #c) => $andi.(x, c) ]]
rule "ppc64le-andis" [[ band(x, #c) when c % 0x10000 == 0 => $andis.(x, c >> 16) ]]
-- Any other run, or gap, is rotated to an end of the register and back.
rule "ppc64le-and-run" [[
  band<i64>(x, #c) local s = trailing_zeros(c) when is_run(c)
  => $rldic($rldicl(x, 64 - s, 0), s, 63 - log2(c))
]]
rule "ppc64le-and-gap" [[
  band<i64>(x, #c) local gap = low(64) - c local top = log2(gap) + 1 when is_run(gap)
  => $rldicl($rldicl(x, 64 - top, popcount(gap)), top, 0)
]]

for row in each { { OP = "bor", NAME = "or" }, { OP = "bxor", NAME = "xor" } } do
  if row.OP == "bxor" then
    rule "ppc64le-nand" [[ bnot(band!(x, y)) when not is_constant(y) => $nand(x, y) ]]
    rule "ppc64le-nor" [[ bnot(bor!(x, y)) when not is_constant(y) => $nor(x, y) ]]
    rule "ppc64le-eqv" [[ bnot(bxor!(x, y)) when not is_constant(y) => $eqv(x, y) ]]
    rule "ppc64le-not" [[ bnot(x) => $nor(x, x) ]]
  end
  rule "ppc64le-[NAME]i" [[ OP(x, #c) => $[NAME]i(x, c) ]]
  rule "ppc64le-[NAME]is" [[ OP(x, #c) when c % 0x10000 == 0 => $[NAME]is(x, c >> 16) ]]
  rule "ppc64le-[NAME]-word" [[
    OP(x, #c) when not fits_signed(signed(c), 16) => $[NAME]i($[NAME]is(x, c >> 16), c % 0x10000)
  ]]
end

rule "ppc64le-andc" [[ band(x, bnot(y)) => $andc(x, y) ]]
rule "ppc64le-orc" [[ bor(x, bnot(y)) => $orc(x, y) ]]
rule "ppc64le-xor-not" [[ bxor(x, bnot(y)) => $eqv(x, y) ]]
rule "ppc64le-and" [[ band(x, y) => $and(x, y) ]]
rule "ppc64le-or" [[ bor(x, y) => $or(x, y) ]]
rule "ppc64le-xor" [[ bxor(x, y) => $xor(x, y) ]]

-- The complement of a bit, in every bit, is the bit less one.
rule "ppc64le-spread-complement" [[
  ashr(shl!(bnot!(x), #s), #s) when s == width(x) - 1 => $addi($rldicl(x, 0, 63), -1)
]]
rule "ppc64le-srawi" [[ ashr<i32>(x, #s) => $srawi(x, s) ]]
rule "ppc64le-sradi" [[ ashr<i64>(x, #s) => $sradi(x, s) ]]
rule "ppc64le-extswsli" [[ shl<i64>(sext(x<i32>), #s) when cpu("pwr9") => $extswsli(x, s) ]]
for _ in
  each [[
  OP    NAME
  shl   sl
  lshr  sr
  ashr  sra
]]
do
  rule "ppc64le-[NAME]w" [[ OP<i32>(x, n) => $[NAME]w(x, n) ]]
  -- Only the low bits of the amount are read.
  rule "ppc64le-[NAME]d-word" [[ OP<i64>(x, zext(n<i32>)) => $[NAME]d(x, n) ]]
  rule "ppc64le-[NAME]d" [[ OP<i64>(x, n) => $[NAME]d(x, n) ]]
end
rule "ppc64le-rlwnm" [[ rotl<i32>(x, n) => $rlwnm(x, n, 0, 31) ]]
rule "ppc64le-rldcl" [[ rotl<i64>(x, n) => $rldcl(x, n, 0) ]]

-- Rotating by 8 places two of the four bytes, and rotating by 24 the other two.
define "swapped_word(x)" [[ $rlwimi($rlwimi($rlwinm(x, 8, 0, 31), x, 24, 0, 7), x, 24, 16, 23) ]]
rule "ppc64le-bswap-i32" [[ bswap<i32>(x) => swapped_word(x) ]]
rule "ppc64le-bswap-i64" [[
  bswap<i64>(x) => $rldimi(swapped_word($rldicl(x, 32, 32)), swapped_word(x), 32, 0)
]]
