-- Compares, logic on i1, selects and branches.
--
-- Whatever reads an i1 asks for `as_condition` of it, which becomes a bit of the field that a compare
-- wrote. An i1 needs a field of its own only as the operand of a phi, or where logic makes it.
target "ppc64le"
phase "select"

---@param name string
---@param text string
local function pick(name, text)
  rule("ppc64le-" .. name)(text)
end

local less, greater, equal, unordered = 0, 1, 2, 3

---Selects a compare, both for a reader and as a value.
---@param name string
---@param pattern string
---@param guard string
---@param field string the instruction that compares
---@param bit integer
---@param negated? boolean
local function compare(name, pattern, guard, field, bit, negated)
  local condition = ("$condition(%s, %d, %d)"):format(field, bit, negated and 1 or 0)
  local value = bit == equal and not negated and field or ("$crmove(%s)"):format(condition)
  pick("if-" .. name, ("as_condition(%s) %s => %s"):format(pattern, guard, condition))
  pick("set-" .. name, ("%s %s => %s"):format(pattern, guard, value))
end

-- The record forms compare all 64 bits of their result, so that of an i32 must have no high half.
for _, op in ipairs { "eq", "ne" } do
  for _, row in ipairs {
    { "andi", "band(x, #c)", "", "$andi_test(x, c)" },
    { "andis", "band(x, #c)", "when c % 0x10000 == 0", "$andis_test(x, c >> 16)" },
    {
      "rlwinm",
      "band(x, #c)",
      "local s = trailing_zeros(c) when is_pow2((c >> s) + 1)",
      "$rlwinm_test(x, 0, 31 - log2(c), 31 - s)",
    },
    {
      "rldicl",
      "band<i64>(x, #c)",
      "local s = trailing_zeros(c) when is_pow2((c >> s) + 1)",
      "$rldicl_test(x, (64 - s) % 64, 64 - popcount(c))",
    },
    { "andc", "band!<i64>(x, bnot(y))", "", "$andc_test(x, y)" },
    { "and", "band!<i64>(x, y)", "", "$and_test(x, y)" },
    { "or", "bor!<i64>(x, y)", "", "$or_test(x, y)" },
  } do
    local name, value, guard, field = table.unpack(row)
    compare(op .. "-" .. name, ("%s<i1>(%s, 0)"):format(op, value), guard, field, equal, op == "ne")
  end
end

-- x < 2^n, for a bound that no immediate holds, says that the bits from n up are zero.
for _, row in ipairs { { "ult", "c + 0" }, { "ugt", "c + 1" } } do
  local op, guard = row[1], ("local bound = %s when c > 0xffff and is_pow2(bound)"):format(row[2])
  for _, size in ipairs {
    { "i32", "$rlwinm_test(x, 0, 0, 31 - log2(bound))" },
    { "i64", "$rldicr_test(x, 0, 63 - log2(bound))" },
  } do
    local pattern = ("%s<i1>(x<%s>, #c)"):format(op, size[1])
    compare(("%s-power-%s"):format(op, size[1]), pattern, guard, size[2], equal, op == "ugt")
  end
end

for _, row in ipairs {
  { "eq", equal },
  { "ne", equal, true },
  { "slt", less },
  { "sge", less, true },
  { "sgt", greater },
  { "sle", greater, true },
  { "ult", less },
  { "uge", less, true },
  { "ugt", greater },
  { "ule", greater, true },
} do
  local op, bit, negated = table.unpack(row)
  local signed, unsigned = op:sub(1, 1) ~= "u", op:sub(1, 1) ~= "s"
  for _, size in ipairs { { "i32", "w" }, { "i64", "d" } } do
    local type, letter = table.unpack(size)
    ---@param name string
    ---@param right string
    ---@param field string with `_` for the letter of the size
    local function form(name, right, field)
      local pattern = ("%s<i1>(x<%s>, %s)"):format(op, type, right)
      compare(op .. name .. type, pattern, "", (field:gsub("_", letter)), bit, negated == true)
    end
    if signed then form("-signed-", "#c", "$cmp_i(x, signed(c))") end
    if unsigned then form("-unsigned-", "#c", "$cmpl_i(x, c)") end
    if bit == equal then form("-word-", "#c", "$cmpl_i($xoris(x, c >> 16), c % 0x10000)") end
    form("-", "y", signed and "$cmp_(x, y)" or "$cmpl_(x, y)")
  end
end

-- A float compare sets exactly one of the four bits. Six predicates ask for either of two, unless
-- one of those cannot be set.
for _, row in ipairs {
  { "folt", "fuge", less },
  { "fogt", "fule", greater },
  { "foeq", "fune", equal },
  { "funo", "ford", unordered },
  { "fult", "foge", less, unordered },
  { "fugt", "fole", greater, unordered },
  { "fueq", "fone", equal, unordered },
} do
  for index = 1, 2 do
    local op, negated = row[index], index == 2
    local pattern, field, bit = op .. "<i1>(x, y)", "$fcmpu(x, y)", row[3]
    if row[4] then
      compare(op .. "-ordered", op .. "{nnan}<i1>(x, y)", "", field, bit, negated)
      local either = negated and "$crand($condition(%s, %d, 1), $condition(%s, %d, 1))"
        or "$cror($condition(%s, %d, 0), $condition(%s, %d, 0))"
      compare(op, pattern, "", either:format(field, bit, field, row[4]), equal)
    else
      compare(op, pattern, "", field, bit, negated)
    end
  end
end

compare("trunc", "trunc<i1>(x)", "", "$andi_test(x, 1)", greater)
pick("if-frozen", "as_condition(freeze!(c)) => as_condition(c)")
pick("if-not", "as_condition(bnot(c)) => $condition(c, 2, 1)")
pick("if", "as_condition(c) => $condition(c, 2, 0)")

pick("crset", "#c<i1> => $crset(c)")
pick("crnot", "bnot<i1>(c) => $crmove($condition(c, 2, 1))")
pick("crand", "band<i1>(a, b) => $crand(as_condition(a), as_condition(b))")
pick("cror", "bor<i1>(a, b) => $cror(as_condition(a), as_condition(b))")
pick("crxor", "bxor<i1>(a, b) => $crxor(as_condition(a), as_condition(b))")

-- No register holds poison, so these need not guard against it as a combine must.
pick("select-and", "select<i1>(c, a, false) => $crand(as_condition(c), as_condition(a))")
pick("select-or", "select<i1>(c, true, b) => $cror(as_condition(c), as_condition(b))")
-- c ? a : b  =  b ^ (c & (a ^ b))
pick(
  "select-i1",
  [[
  select<i1>(c, a, b) => $crxor(
    as_condition(b),
    $condition($crand(as_condition(c), $condition($crxor(as_condition(a), as_condition(b)), 2, 0)), 2, 0))
]]
)

pick("select-not", "select(bnot<i1>(c), a, b) => select(c, b, a)")
-- The sign of x, in every bit, is a mask that chooses between a value and zero.
for _, row in ipairs { { "i32", "$srawi(x, 31)" }, { "i64", "$sradi(x, 63)" } } do
  local words = { TYPE = row[1], SIGN = row[2] }
  for _, form in ipairs {
    {
      "if-negative",
      "select(slt!(x<TYPE>, 0), a, 0) | select(sgt!(x<TYPE>, -1), 0, a) => $and(a, SIGN)",
    },
    {
      "unless-negative",
      "select(slt!(x<TYPE>, 0), 0, a) | select(sgt!(x<TYPE>, -1), a, 0) => $andc(a, SIGN)",
    },
    { "positive-part", "select(sgt!(x<TYPE>, 0), x, 0) => $andc(x, SIGN)" },
  } do
    pick(("mask-%s-%s"):format(form[1], row[1]), (form[2]:gsub("%u+", words)))
  end
end
-- `isel` reads r0 as zero only where the bit is set, so x < c is asked as the opposite of x > c - 1.
pick(
  "isel-zero-opposite",
  [[
  select(t:(slt | sgt | ult | ugt)!(x, #c), a, 0) when width(x) > 1
  local is_signed = op(t) == slt or op(t) == sgt local is_less = op(t) == slt or op(t) == ult
  local next = (is_signed and signed(c) or c) + (is_less and -1 or 1)
  when is_signed and fits_signed(next, 16) or not is_signed and fits_unsigned(next, 16)
  => $isel_unless(a, as_condition(swapped(t)<i1>(x, next)))
]]
)
pick("isel-zero", "select(c<i1>, a, 0) => $isel_zero(a, as_condition(c))")
pick("isel-zero-first", "select(c<i1>, 0, b) => $isel_unless(b, as_condition(c))")
pick("isel", "select(c<i1>, a, b) => $isel(a, b, as_condition(c))")
-- A float compare can give a mask in a float register, which chooses without a branch.
for _, row in ipairs {
  { "foeq", "fune", "$mask_equal(x, y)" },
  { "fogt", "fule", "$mask_greater(x, y)" },
  { "folt", "fuge", "$mask_greater(y, x)" },
  { "foge", "fult", "$mask_at_least(x, y)" },
  { "fole", "fugt", "$mask_at_least(y, x)" },
} do
  local text = "select(%s<i1>(x, y), a, b) | select(%s<i1>(x, y), b, a) => $blend_floats(b, a, %s)"
  pick("blend-" .. row[1], text:format(table.unpack(row)))
end
pick("select-float", "select(c<i1>, a, b) => $select_float(a, b, as_condition(c))")

-- Compares that give a number without a visit to the condition register. The count of leading zeros
-- has its top bit set only for zero.
for _, row in ipairs {
  { "eq-i32", "eq(x<i32>, _)", "$rlwinm($cntlzw(_), 27, 5, 31)" },
  { "ne-i32", "ne(x<i32>, _)", "$xori($rlwinm($cntlzw(_), 27, 5, 31), 1)" },
  { "eq-i64", "eq(x<i64>, _)", "$rldicl($cntlzd(_), 58, 63)" },
  { "ne-i64", "ne(x<i64>, _)", "$is_nonzero(_)" },
} do
  local name, pattern, result = table.unpack(row)
  local text = ("(zext | aext)(%s) => %s"):format(pattern, result)
  pick("zext-zero-" .. name, (text:gsub("_%)", "0)", 1):gsub("%(_%)", "(x)")))
  pick("zext-" .. name, (text:gsub("_%)", "y)", 1):gsub("%(_%)", "(bxor(x, y))")))
end
pick("zext-negative-i32", "(zext | aext)(slt(x<i32>, 0)) => $rlwinm(x, 1, 31, 31)")
pick("zext-negative-i64", "(zext | aext)(slt(x<i64>, 0)) => $rldicl(x, 1, 63)")
pick("zext-positive-i32", "(zext | aext)(sgt(x<i32>, -1)) => $rlwinm($nor(x, x), 1, 31, 31)")
pick("zext-positive-i64", "(zext | aext)(sgt(x<i64>, -1)) => $rldicl($nor(x, x), 1, 63)")
pick("sext-negative-i32", "sext(slt(x<i32>, 0)) => $srawi(x, 31)")
pick("sext-negative-i64", "sext(slt(x<i64>, 0)) => $sradi(x, 63)")
pick("zext-below", "(zext | aext)(ult(x<i64>, y) | ugt(y<i64>, x)) => $neg($borrow(x, y))")
pick("sext-below", "sext(ult(x<i64>, y) | ugt(y<i64>, x)) => $borrow(x, y)")
pick("zext-not-below", "(zext | aext)(uge(x<i64>, y) | ule(y<i64>, x)) => $addi($borrow(x, y), 1)")
-- The upper words of a long sum or difference.
pick(
  "add-with-carry",
  "add<i64>(add!(c, d), zext!(ult(add(a, b), a<i64>))) => $add_with_carry(c, d, a, b)"
)
pick(
  "subtract-with-borrow",
  "sub<i64>(sub!(c, d), zext!(ult(a<i64>, b))) => $subtract_with_borrow(c, d, a, b)"
)
pick(
  "add-below",
  "add(c, zext!(ult(a<i64>, b))) when not is_constant(c) => $subf($borrow(a, b), c)"
)
pick("subtract-below", "sub(c, zext!(ult(a<i64>, b))) => $add(c, $borrow(a, b))")
pick("aext-bit", "aext(trunc<i1>(x)) => x")
pick("zext-bit", "zext(trunc<i1>(x)) => $rldicl(x, 0, 63)")
pick("zext-i1", "(zext | aext)(c<i1>) => $from_condition(as_condition(c))")
pick("sext-i1", "sext(c<i1>) => $isel_zero($li(-1), as_condition(c))")

pick("branch-not", "br(bnot(c)) => $bc{swap = true}(as_condition(c))")
pick("branch", "br(c) => $bc(as_condition(c))")

-- Logic on bits that several users need stays in the general registers, where the bits come from.
phase "late"
rule "ppc64le-shared-bit-logic" [[
  n:(band | bor | bxor)<i1>(trunc!(x), trunc!(y)) when uses(n) > 1 and type(x) == type(y)
  => trunc<i1>(op(n)<type(x)>(x, y))
]]
