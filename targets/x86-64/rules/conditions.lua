-- Conditions: a compare becomes a bundle of a condition code and the instruction that sets the flags,
-- which a branch, a conditional move or a `set` then takes.
local codes = require("ldag.targets.x86-64.registers").conditions
local variants = require "ldag.targets.x86-64.variants"

target "x86-64"
phase "select"

---@param name string
---@param pattern string
---@param guard string
---@param code string the suffix of `jcc`
---@param flags string the instruction that sets them
---@return ldag.Row
local function test(name, pattern, guard, code, flags)
  return {
    TITLE = name,
    TEST = pattern,
    GUARD = guard,
    CONDITION = codes[each.spell(code)],
    FLAGS = flags,
  }
end

---Declares the rule that gives a pattern as a condition.
---@param ... string as for `test`
local function condition(...)
  for _ in each(test(...)) do
    rule "x86-if-[TITLE]" [[ as_condition(TEST) GUARD => $condition(CONDITION, FLAGS) ]]
  end
end

---The same, and the rule that gives it as a value.
---@param ... string
local function condition_and_value(...)
  condition(...)
  for _ in each(test(...)) do
    rule "x86-set-[TITLE]" [[ TEST GUARD => $set($condition(CONDITION, FLAGS)) ]]
  end
end

for _ in each(variants.integers) do
  condition("carry-[T]", "carry_of_near_sum(x<T>, y)", "", "b", "$add[W]_flags(x, y)")
end

local equalities = [[
  OP  CODE  BIT_CODE
  eq  e     ae
  ne  ne    b
]]
local predicates = [[
  OP   CODE  SWAPPED  ORDER
  eq   e     e        -
  ne   ne    ne       -
  ult  b     a        unsigned
  ule  be    ae       unsigned
  ugt  a     b        unsigned
  uge  ae    be       unsigned
  slt  l     g        signed
  sle  le    ge       signed
  sgt  g     l        signed
  sge  ge    le       signed
]]

define.pattern "x86_any_load(p)" [[ (load | zload | sload | xload)!(p) ]]
define "x86_fits_unsigned(x, n)" [[ known_zero(x) | low(n) == low(width(x)) ]]
define "x86_fits_signed(x, n)" [[ sign_bits(x) > width(x) - n ]]
define "x86_immediate(c, n)" [[ signed(bits(c, n)) ]]

-- Tests of bits.
for _ in each(equalities, variants.integers) do
  condition(
    "[OP]-bit-[T]",
    "OP(band!<T>(x, shl!(1, n)) | band!<T>(lshr!(x, n), 1), 0)",
    "when not is_constant(n)",
    "[BIT_CODE]",
    "$bt[W](x, n)"
  )
end
for _ in each(variants.integers) do
  condition("bit-[T]", "trunc!<i1>(lshr!<T>(x, n))", "when not is_constant(n)", "b", "$bt[W](x, n)")
end
for _ in each(equalities) do
  condition(
    "[OP]-masked-byte-of-load",
    "OP!(band!(l:x86_any_load(p), #m), 0)",
    [[local byte = trailing_zeros(m) // 8
      when l.plain and l.bits > 8 and 8 * byte < l.bits and m >> 8 * byte < 256]],
    "[CODE]",
    "$testb_load_immediate{from = l}(x86_immediate(m >> 8 * byte, 8), as_address(ptradd(p, byte)))"
  )
end
for _ in each(equalities, variants.widths) do
  condition(
    "[OP]-masked-load-[BITS]",
    "OP!(band!(l:x86_any_load(p), #m), 0)",
    "when l.plain and l.bits == BITS and m <= low(BITS)",
    "[CODE]",
    "$test[W]_load_immediate{from = l}(x86_immediate(m, BITS), as_address(p))"
  )
  condition_and_value(
    "[OP]-low-[BITS]",
    "OP(band!(x, #m), 0)",
    "when m == low(BITS)",
    "[CODE]",
    "$test[W](x, x)"
  )
end
for _ in each(equalities) do
  condition_and_value(
    "[OP]-masked-byte",
    "OP(band!(x, #m), 0)",
    "when m < 256",
    "[CODE]",
    "$testb_immediate(x, x86_immediate(m, 8))"
  )
  condition_and_value(
    "[OP]-masked-i32",
    "OP(band!(x, #m), 0)",
    "when m <= low(32)",
    "[CODE]",
    "$testl_immediate(x, x86_immediate(m, 32))"
  )
  condition(
    "[OP]-masked-i64",
    "OP(band!<i64>(x, #m), 0)",
    "",
    "[CODE]",
    "$testq_immediate(x, signed(m))"
  )
  condition(
    "[OP]-high-bit",
    "OP(band!<i64>(x, #m), 0)",
    "when is_pow2(m)",
    "[BIT_CODE]",
    "$btq_immediate(x, log2(m))"
  )
end
for _ in each(equalities, variants.integers) do
  condition_and_value("[OP]-masked-by-[T]", "OP(band!<T>(x, y), 0)", "", "[CODE]", "$test[W](x, y)")
end

-- Bytes and words are compared as they are, without an extension.
local extensions = [[
  KIND      LOAD   VALUE                        OTHER
  unsigned  zload  band!(x, MASK)               band!(y, MASK)
  signed    sload  sext_inreg!{bits = BITS}(x)  sext_inreg!{bits = BITS}(y)
]]
for row in each(extensions, predicates, variants.narrow) do
  if row.ORDER == "" or row.ORDER == row.KIND then
    condition(
      "[OP]-[KIND]-load-immediate-[BITS]",
      "OP!(l:LOAD!(p), #c)",
      "when l.plain and l.bits == BITS and x86_fits_[KIND](c, BITS)",
      "[CODE]",
      "$cmp[W]_load_immediate{from = l}(x86_immediate(c, BITS), as_address(p))"
    )
    condition(
      "[OP]-[KIND]-with-load-[BITS]",
      "OP!(VALUE, l:LOAD!(p))",
      "when l.plain and l.bits == BITS",
      "[CODE]",
      "$cmp[W]_load{from = l}(x, as_address(p))"
    )
    condition(
      "[OP]-[KIND]-load-[BITS]",
      "OP!(l:LOAD!(p), y)",
      "when l.plain and l.bits == BITS and x86_fits_[KIND](y, BITS)",
      "[SWAPPED]",
      "$cmp[W]_load{from = l}(y, as_address(p))"
    )
    condition_and_value(
      "[OP]-[KIND]-immediate-[BITS]",
      "OP(VALUE, #c)",
      "when x86_fits_[KIND](c, BITS) and (BITS == 8 or c < 128)",
      "[CODE]",
      "$cmp[W]_immediate(x, x86_immediate(c, BITS))"
    )
    condition("[OP]-[KIND]-pair-[BITS]", "OP(VALUE, OTHER)", "", "[CODE]", "$cmp[W](x, y)")
    condition(
      "[OP]-[KIND]-[BITS]",
      "OP(VALUE, y)",
      "when not is_constant(y) and x86_fits_[KIND](y, BITS)",
      "[CODE]",
      "$cmp[W](x, y)"
    )
  end
end

for _ in each(predicates, variants.integers) do
  condition(
    "[OP]-load-immediate-[T]",
    "OP!(l:load!<T>(p), #c)",
    "when l.plain",
    "[CODE]",
    "$cmp[W]_load_immediate{from = l}(signed(c), as_address(p))"
  )
end

-- Against zero, `test` is shorter, and the instruction that made the value may have done it already.
local sign_tests = [[
  OP   NUMBER  CODE  FORM
  eq   0       e     _result(x)
  ne   0       ne    _result(x)
  slt  0       s     _result(x)
  sgt  -1      ns    _result(x)
  sgt  0       g     (x, x)
  slt  1       le    (x, x)
]]
for _ in each(sign_tests, variants.integers) do
  condition_and_value("sign-[CODE]-[T]", "OP(x<T>, NUMBER)", "", "[CODE]", "$test[W][FORM]")
end

for row in each(predicates, variants.integers) do
  condition_and_value(
    "[OP]-immediate-[T]",
    "OP(x<T>, #c)",
    "",
    "[CODE]",
    "$cmp[W]_immediate(x, signed(c))"
  )
  condition(
    "[OP]-with-load-[T]",
    "OP!(x, l:load!<T>(p))",
    "when l.plain",
    "[CODE]",
    "$cmp[W]_load{from = l}(x, as_address(p))"
  )
  if row.SWAPPED ~= row.CODE then
    condition(
      "[OP]-load-[T]",
      "OP!(l:load!<T>(p), y)",
      "when l.plain",
      "[SWAPPED]",
      "$cmp[W]_load{from = l}(y, as_address(p))"
    )
  end
  condition_and_value("[OP]-[T]", "OP(x<T>, y)", "", "[CODE]", "$cmp[W](x, y)")
end

for _ in
  each(
    [[
  OP    CODE  INSTRUCTION  FORM
  uadd  b     add          _flags_immediate
  sadd  o     add          _flags_immediate
  smul  o     imul         _flags_immediate
]],
    variants.integers
  )
do
  condition(
    "[OP]-overflow-immediate-[T]",
    "[OP]_overflow(x<T>, #c)",
    "",
    "[CODE]",
    "$[INSTRUCTION][W][FORM](x, signed(c))"
  )
end

local overflows = [[
  OP    CODE  INSTRUCTION  FORM
  uadd  b     add          _flags
  sadd  o     add          _flags
  usub  b     cmp          -
  ssub  o     cmp          -
  umul  o     mul          _flags
  smul  o     imul         _flags
]]
for _ in each(overflows, variants.integers) do
  condition_and_value(
    "[OP]-overflow-[T]",
    "[OP]_overflow(x<T>, y)",
    "",
    "[CODE]",
    "$[INSTRUCTION][W][FORM](x, y)"
  )
end

-- Two words each: the low ones decide where the high ones are equal.
for _ in
  each [[
  HIGH  LOW  CODE  OPERANDS
  ult   ult  b     a, b, c, d
  uge   uge  ae    a, b, c, d
  ugt   ugt  b     b, a, d, c
  ule   ule  ae    b, a, d, c
  slt   ult  l     a, b, c, d
  sge   uge  ge    a, b, c, d
  sgt   ugt  l     b, a, d, c
  sle   ule  ge    b, a, d, c
]]
do
  local pattern = "select(eq(c<i64>, d), LOW(a<i64>, b), HIGH(c, d))"
  condition_and_value("[HIGH]-wide", pattern, "", "[CODE]", "$cmp_wide(OPERANDS)")
end

-- Unordered operands set ZF, PF and CF, so they pass for "below" and "equal", and not for "above".
local float_compares = [[
  OP    CODE  OPERANDS
  fogt  a     x, y
  foge  ae    x, y
  folt  a     y, x
  fole  ae    y, x
  fult  b     x, y
  fule  be    x, y
  fugt  b     y, x
  fuge  be    y, x
  fone  ne    x, y
  fueq  e     x, y
]]
for row in each(float_compares, variants.floats) do
  local is_y_last = row.OPERANDS == "x, y"
  condition(
    "[OP]-load-[T]",
    is_y_last and "OP!(x, l:load!<T>(p))" or "OP!(l:load!<T>(p), x)",
    "when l.plain",
    "[CODE]",
    "$ucomi[W]_load{from = l}(x, as_address(p))"
  )
  -- A constant is always the second operand.
  if is_y_last then
    condition(
      "[OP]-constant-[T]",
      "OP!(x, y:const<T>)",
      "when float_bits(y) ~= 0",
      "[CODE]",
      "$ucomi[W]_constant(x, pool_address(y))"
    )
  end
  condition_and_value(
    "[OP]-[T]",
    "OP(OPERANDS)",
    "when width(x) == BITS",
    "[CODE]",
    "$ucomi[W](x, y)"
  )
end

local nan_tests = [[
  OP    EQUALITY  CODE  BRANCH    MASK
  ford  foeq      np    e_and_np  eq
  funo  fune      p     ne_or_p   neq
]]
for row in each(nan_tests, variants.floats) do
  condition_and_value(
    "[OP]-self-[T]",
    "OP(x<T>, 0.0) | EQUALITY(x<T>, x)",
    "",
    "[CODE]",
    "$ucomi[W](x, x)"
  )
  condition_and_value("[OP]-[T]", "OP(x<T>, y)", "", "[CODE]", "$ucomi[W](x, y)")
  for _ in each { CONDITION = codes[row.BRANCH] } do
    rule "x86-branch-[EQUALITY]-[T]" [[
      br(EQUALITY(x<T>, y)) => $jcc($condition(CONDITION, $ucomi[W](x, y)))
    ]]
  end
  rule "x86-set-[EQUALITY]-[T]" [[
    EQUALITY(x<T>, y) => $movd_from_float($cmp[MASK][W](x, y))
  ]]
end

-- `set` leaves 0 or 1 in the whole byte.
local both = "band!(a:integer_compare!(_, _), b:integer_compare!(_, _))"
condition("both", both, "", "ne", "$testb($set(as_condition(a)), $set(as_condition(b)))")
condition("true", "c", "", "ne", "$testb_immediate(c, 1)")

rule "x86-branch-not" [[ br(bxor(c, true)) => br{swap = true}(c) ]]
rule "x86-branch" [[ br(c) => $jcc(as_condition(c)) ]]
rule "x86-not-of-compare" [[ bxor<i1>(c:integer_compare(x, y), true) => inverse(c)(x, y) ]]
rule "x86-select-not" [[ select(bxor(c<i1>, true), x, y) => select(c, y, x) ]]
rule "x86-select-as-and" [[ select<i1>(c, x, false) => $andl(c, x) ]]
rule "x86-select-as-or" [[ select<i1>(c, true, y) => $orl(c, y) ]]
rule "x86-select-as-and-not" [[ select<i1>(c, false, y) => $andl(bxor(c, true), y) ]]
rule "x86-select-as-or-not" [[ select<i1>(c, x, true) => $orl(bxor(c, true), x) ]]

-- Two moves are shorter than two conditions in registers.
define.pattern "x86_compare()" [[ (eq | ne | ult | ule | ugt | uge | slt | sle | sgt | sge)!(_, _) ]]
rule "x86-select-on-either" [[
  select(bor!(a:x86_compare(), b:x86_compare()) | select!(a:x86_compare(), true, b:x86_compare()), x, y)
  when is_integer(x) and width(x) > 1 and lanes(x) == 1 => select(a, x, select(b, x, y))
]]
rule "x86-select-on-both" [[
  select(band!(a:x86_compare(), b:x86_compare()) | select!(a:x86_compare(), b:x86_compare(), false), x, y)
  when is_integer(x) and width(x) > 1 and lanes(x) == 1 => select(a, select(b, x, y), y)
]]
rule "x86-cmov-i64" [[ select<i64>(c, x, y) => $cmovq(y, x, as_condition(c)) ]]
rule "x86-cmov" [[ select<i1 | i32>(c, x, y) => $cmovl(y, x, as_condition(c)) ]]

rule "x86-extend-compare" [[
  zext(c:(eq | ne | ult | ule | ugt | uge | slt | sle | sgt | sge)(_, _))
  | zext(c:(fogt | foge | folt | fole | fult | fule | fugt | fuge | fone | fueq | ford | funo)(_, _))
  | zext(c:(uadd_overflow | sadd_overflow | usub_overflow | ssub_overflow)(_, _))
  => $set_extended(as_condition(c))
]]
rule "x86-extend-bit" [[ zext(c<i1>) => $andl_immediate(c, 1) ]]
rule "x86-sign-extend-bit" [[ sext(c<i1>) => sub(0, zext(c)) ]]
