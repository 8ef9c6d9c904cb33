-- Compares, logic on i1, selects and branches.
--
-- Whatever reads an i1 asks for `as_condition` of it, which becomes a bit of the field that a compare
-- wrote. An i1 needs a field of its own only as the operand of a phi, or where logic makes it.
target "ppc64le"
phase "select"

local bits = { LESS = 0, GREATER = 1, EQUAL = 2, UNORDERED = 3 }

---Selects a compare, both for a reader and as a value. It is the bit `BIT` of the field that an
---instruction writes, or with `NEGATED` its opposite.
---@param name string
---@param pattern string with any clauses as `GUARD`
---@param field string the instruction that compares
---@param ... ldag.Row
local function compare(name, pattern, field, ...)
  for row in each(bits, { TITLE = name, TEST = pattern, FIELD = field }, ...) do
    rule "ppc64le-if-[TITLE]" [[ as_condition(TEST) GUARD => $condition(FIELD, BIT, NEGATED) ]]
    if row.BIT == "EQUAL" and row.NEGATED == 0 then
      rule "ppc64le-set-[TITLE]" [[ TEST GUARD => FIELD ]]
    else
      rule "ppc64le-set-[TITLE]" [[ TEST GUARD => $crmove($condition(FIELD, BIT, NEGATED)) ]]
    end
  end
end
local no_guard = { GUARD = "" }

-- The record forms compare all 64 bits of their result, so that of an i32 must have no high half.
local equalities = { { OP = "eq", NEGATED = 0 }, { OP = "ne", NEGATED = 1 } }
local record_forms = [[
  NAME    VALUE                   GUARD                  RECORD
  andi    band(x, #c)             -                      $andi_test(x, c)
  andis   band(x, #c)             when c % 0x10000 == 0  $andis_test(x, c >> 16)
  rlwinm  band(x, #c)             IS_RUN                 $rlwinm_test(x, 0, 31 - log2(c), 31 - s)
  rldicl  band<i64>(x, #c)        IS_RUN                 $rldicl_test(x, (64 - s) % 64, 64 - popcount(c))
  andc    band!<i64>(x, bnot(y))  -                      $andc_test(x, y)
  and     band!<i64>(x, y)        -                      $and_test(x, y)
  or      bor!<i64>(x, y)         -                      $or_test(x, y)
]]
local is_run = "local s = trailing_zeros(c) when is_pow2((c >> s) + 1)"
for _ in each(equalities, record_forms, { BIT = "EQUAL", IS_RUN = is_run }) do
  compare("[OP]-[NAME]", "OP<i1>(VALUE, 0)", "RECORD")
end

-- x < 2^n, for a bound that no immediate holds, says that the bits from n up are zero.
for _ in each { { OP = "ult", NEGATED = 0 }, { OP = "ugt", NEGATED = 1 } } do
  local power =
    { BIT = "EQUAL", GUARD = "local bound = c + NEGATED when c > 0xffff and is_pow2(bound)" }
  compare("[OP]-power-i32", "OP<i1>(x<i32>, #c)", "$rlwinm_test(x, 0, 0, 31 - log2(bound))", power)
  compare("[OP]-power-i64", "OP<i1>(x<i64>, #c)", "$rldicr_test(x, 0, 63 - log2(bound))", power)
end

local predicates = [[
  OP   BIT      NEGATED
  eq   EQUAL    0
  ne   EQUAL    1
  slt  LESS     0
  sge  LESS     1
  sgt  GREATER  0
  sle  GREATER  1
  ult  LESS     0
  uge  LESS     1
  ugt  GREATER  0
  ule  GREATER  1
]]
for row in each(predicates, { { T = "i32", S = "w" }, { T = "i64", S = "d" } }, no_guard) do
  local signed, unsigned = not row.OP:find "^u", not row.OP:find "^s"
  local immediate = "OP<i1>(x<T>, #c)"
  if signed then compare("[OP]-signed-[T]", immediate, "$cmp[S]i(x, signed(c))") end
  if unsigned then compare("[OP]-unsigned-[T]", immediate, "$cmpl[S]i(x, c)") end
  if row.BIT == "EQUAL" then
    compare("[OP]-word-[T]", immediate, "$cmpl[S]i($xoris(x, c >> 16), c % 0x10000)")
  end
  compare("[OP]-[T]", "OP<i1>(x<T>, y)", signed and "$cmp[S](x, y)" or "$cmpl[S](x, y)")
end

-- A float compare sets exactly one of the four bits. Six predicates ask for either of two, unless
-- one of those cannot be set.
local float_predicates = [[
  HOLDS  FAILS  ORDER      OR_UNORDERED
  folt   fuge   LESS       no
  fogt   fule   GREATER    no
  foeq   fune   EQUAL      no
  funo   ford   UNORDERED  no
  fult   foge   LESS       yes
  fugt   fole   GREATER    yes
  fueq   fone   EQUAL      yes
]]
local senses = [[
  OP       SENSE  JOIN
  [HOLDS]  0      $cror
  [FAILS]  1      $crand
]]
for row in each(float_predicates, senses, no_guard) do
  local one_bit = { BIT = row.ORDER, NEGATED = row.SENSE }
  if row.OR_UNORDERED == "yes" then
    compare("[OP]-ordered", "OP{nnan}<i1>(x, y)", "$fcmpu(x, y)", one_bit)
    local either =
      "JOIN($condition($fcmpu(x, y), ORDER, SENSE), $condition($fcmpu(x, y), UNORDERED, SENSE))"
    compare("[OP]", "OP<i1>(x, y)", either, { BIT = "EQUAL", NEGATED = 0 })
  else
    compare("[OP]", "OP<i1>(x, y)", "$fcmpu(x, y)", one_bit)
  end
end

compare("trunc", "trunc<i1>(x)", "$andi_test(x, 1)", no_guard, { BIT = "GREATER", NEGATED = 0 })
rule "ppc64le-if-frozen" [[ as_condition(freeze!(c)) => as_condition(c) ]]
rule "ppc64le-if-not" [[ as_condition(bnot(c)) => $condition(c, 2, 1) ]]
rule "ppc64le-if" [[ as_condition(c) => $condition(c, 2, 0) ]]

rule "ppc64le-crset" [[ #c<i1> => $crset(c) ]]
rule "ppc64le-crnot" [[ bnot<i1>(c) => $crmove($condition(c, 2, 1)) ]]
rule "ppc64le-crand" [[ band<i1>(a, b) => $crand(as_condition(a), as_condition(b)) ]]
rule "ppc64le-cror" [[ bor<i1>(a, b) => $cror(as_condition(a), as_condition(b)) ]]
rule "ppc64le-crxor" [[ bxor<i1>(a, b) => $crxor(as_condition(a), as_condition(b)) ]]

-- No register holds poison, so these need not guard against it as a combine must.
rule "ppc64le-select-and" [[ select<i1>(c, a, false) => $crand(as_condition(c), as_condition(a)) ]]
rule "ppc64le-select-or" [[ select<i1>(c, true, b) => $cror(as_condition(c), as_condition(b)) ]]
-- c ? a : b  =  b ^ (c & (a ^ b))
rule "ppc64le-select-i1" [[
  select<i1>(c, a, b) => $crxor(
    as_condition(b),
    $condition($crand(as_condition(c), $condition($crxor(as_condition(a), as_condition(b)), 2, 0)), 2, 0))
]]

rule "ppc64le-select-not" [[ select(bnot<i1>(c), a, b) => select(c, b, a) ]]
-- The sign of x, in every bit, is a mask that chooses between a value and zero.
for _ in each { { T = "i32", SIGN = "$srawi(x, 31)" }, { T = "i64", SIGN = "$sradi(x, 63)" } } do
  rule "ppc64le-mask-if-negative-[T]" [[
    select(slt!(x<T>, 0), a, 0) | select(sgt!(x<T>, -1), 0, a) => $and(a, SIGN)
  ]]
  rule "ppc64le-mask-unless-negative-[T]" [[
    select(slt!(x<T>, 0), 0, a) | select(sgt!(x<T>, -1), a, 0) => $andc(a, SIGN)
  ]]
  rule "ppc64le-mask-positive-part-[T]" [[ select(sgt!(x<T>, 0), x, 0) => $andc(x, SIGN) ]]
end
-- `isel` reads r0 as zero only where the bit is set, so x < c is asked as the opposite of x > c - 1.
rule "ppc64le-isel-zero-opposite" [[
  select(t:(slt | sgt | ult | ugt)!(x, #c), a, 0) when width(x) > 1
  local is_signed = op(t) == slt or op(t) == sgt local is_less = op(t) == slt or op(t) == ult
  local next = (is_signed and signed(c) or c) + (is_less and -1 or 1)
  when is_signed and fits_signed(next, 16) or not is_signed and fits_unsigned(next, 16)
  => $isel_unless(a, as_condition(swapped(t)<i1>(x, next)))
]]
rule "ppc64le-isel-zero" [[ select(c<i1>, a, 0) => $isel_zero(a, as_condition(c)) ]]
rule "ppc64le-isel-zero-first" [[ select(c<i1>, 0, b) => $isel_unless(b, as_condition(c)) ]]
rule "ppc64le-isel" [[ select(c<i1>, a, b) => $isel(a, b, as_condition(c)) ]]
-- A float compare can give a mask in a float register, which chooses without a branch.
for _ in
  each [[
  HOLDS  FAILS  MASK
  foeq   fune   $mask_equal(x, y)
  fogt   fule   $mask_greater(x, y)
  folt   fuge   $mask_greater(y, x)
  foge   fult   $mask_at_least(x, y)
  fole   fugt   $mask_at_least(y, x)
]]
do
  rule "ppc64le-blend-[HOLDS]" [[
    select(HOLDS<i1>(x, y), a, b) | select(FAILS<i1>(x, y), b, a) => $blend_floats(b, a, MASK)
  ]]
end
rule "ppc64le-select-float" [[ select(c<i1>, a, b) => $select_float(a, b, as_condition(c)) ]]

-- Compares that give a number without a visit to the condition register. The count of leading zeros
-- has its top bit set only for zero.
local zero_tests = [[
  OP  T    RESULT
  eq  i32  $rlwinm($cntlzw(VALUE), 27, 5, 31)
  ne  i32  $xori($rlwinm($cntlzw(VALUE), 27, 5, 31), 1)
  eq  i64  $rldicl($cntlzd(VALUE), 58, 63)
  ne  i64  $is_nonzero(VALUE)
]]
local rights = [[
  NAME       RIGHT  VALUE
  zext-zero  0      x
  zext       y      bxor(x, y)
]]
for _ in each(zero_tests, rights) do
  rule "ppc64le-[NAME]-[OP]-[T]" [[ (zext | aext)(OP(x<T>, RIGHT)) => RESULT ]]
end
rule "ppc64le-zext-negative-i32" [[ (zext | aext)(slt(x<i32>, 0)) => $rlwinm(x, 1, 31, 31) ]]
rule "ppc64le-zext-negative-i64" [[ (zext | aext)(slt(x<i64>, 0)) => $rldicl(x, 1, 63) ]]
rule "ppc64le-zext-positive-i32" [[ (zext | aext)(sgt(x<i32>, -1)) => $rlwinm($nor(x, x), 1, 31, 31) ]]
rule "ppc64le-zext-positive-i64" [[ (zext | aext)(sgt(x<i64>, -1)) => $rldicl($nor(x, x), 1, 63) ]]
rule "ppc64le-sext-negative-i32" [[ sext(slt(x<i32>, 0)) => $srawi(x, 31) ]]
rule "ppc64le-sext-negative-i64" [[ sext(slt(x<i64>, 0)) => $sradi(x, 63) ]]
rule "ppc64le-zext-carry" [[ (zext | aext)(carry_of_sum(a<i64>, b)) => $addze($li(0), $carry(a, b)) ]]
rule "ppc64le-zext-below" [[ (zext | aext)(ult(x<i64>, y) | ugt(y<i64>, x)) => $neg($borrow(x, y)) ]]
rule "ppc64le-sext-below" [[ sext(ult(x<i64>, y) | ugt(y<i64>, x)) => $borrow(x, y) ]]
rule "ppc64le-zext-not-below" [[
  (zext | aext)(uge(x<i64>, y) | ule(y<i64>, x)) => $addi($borrow(x, y), 1)
]]
-- The upper words of a long sum or difference.
rule "ppc64le-add-with-carry" [[
  add<i64>(add!(c, d), zext!(ult(add(a, b), a<i64>))) when not adds_carry(c, d)
  => $adde(c, d, $carry(a, b))
]]
rule "ppc64le-add-carry" [[
  add(c, zext!(carry_of_sum(a<i64>, b))) when not is_constant(c) => $addze(c, $carry(a, b))
]]
rule "ppc64le-subtract-with-borrow" [[
  sub<i64>(sub!(c, d), zext!(ult(a<i64>, b))) => $subfe(d, c, $no_borrow(b, a))
]]
rule "ppc64le-add-below" [[
  add(c, zext!(ult(a<i64>, b))) when not is_constant(c) => $subf($borrow(a, b), c)
]]
rule "ppc64le-subtract-below" [[ sub(c, zext!(ult(a<i64>, b))) => $add(c, $borrow(a, b)) ]]
rule "ppc64le-aext-bit" [[ aext(trunc<i1>(x)) => x ]]
rule "ppc64le-zext-bit" [[ zext(trunc<i1>(x)) => $rldicl(x, 0, 63) ]]
rule "ppc64le-zext-i1" [[ (zext | aext)(c<i1>) => $from_condition(as_condition(c)) ]]
rule "ppc64le-sext-i1" [[ sext(c<i1>) => $isel_zero($li(-1), as_condition(c)) ]]

rule "ppc64le-branch-not" [[ br(bnot(c)) => $bc{swap = true}(as_condition(c)) ]]
rule "ppc64le-branch" [[ br(c) => $bc(as_condition(c)) ]]

-- Logic on bits that several users need stays in the general registers, where the bits come from.
phase "late"
rule "ppc64le-shared-bit-logic" [[
  n:(band | bor | bxor)<i1>(trunc!(x), trunc!(y)) when uses(n) > 1 and type(x) == type(y)
  => trunc<i1>(op(n)<type(x)>(x, y))
]]
