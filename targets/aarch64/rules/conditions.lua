-- Compares, selects and branches. Whatever reads an i1 asks for `as_condition` of it, which repeats the
-- compare. An i1 is put in a register only for a phi or for logic.
local notation = require "ldag.targets.aarch64.notation"

target "aarch64"
phase "select"

local codes, sizes = notation.codes, notation.integers

-- Flags under which each condition holds.
local holding = { eq = 4, hs = 2, mi = 8, vs = 1, hi = 2, lt = 8, le = 4 }

---Selects a test for a reader.
---@param name string
---@param pattern string
---@param guard string
---@param code string the condition
---@param flags string the instruction that sets them
local function test(name, pattern, guard, code, flags)
  for _ in each {
    TITLE = name,
    TEST = pattern,
    GUARD = guard,
    NUMBER = codes[each.spell(code)],
    FLAGS = flags,
  } do
    rule "aarch64-if-[TITLE]" [[ as_condition(TEST) GUARD => $condition(NUMBER, FLAGS) ]]
  end
end

local equalities = [[
  OP  CODE  BRANCH
  eq  eq    z
  ne  ne    nz
]]
local predicates = [[
  OP   CODE  SWAPPED
  eq   eq    eq
  ne   ne    ne
  ult  lo    hi
  ule  ls    hs
  ugt  hi    lo
  uge  hs    ls
  slt  lt    gt
  sle  le    ge
  sgt  gt    lt
  sge  ge    le
]]

define.pattern "arm_compare()" [[ (eq | ne | ult | ule | ugt | uge | slt | sle | sgt | sge)<i1>(_, _) ]]
define.pattern "arm_float_compare()" [[
  (foeq | fone | folt | fole | fogt | foge | ford | fueq | fune | fult | fule | fugt | fuge | funo)<i1>(_, _)
]]
define.pattern "arm_both(a, b)" [[ band<i1>(a, b) | select<i1>(a, b, false) ]]
define.pattern "arm_either(a, b)" [[ bor<i1>(a, b) | select<i1>(a, true, b) ]]
-- What has a rule that leaves it in the flags.
define.pattern "arm_in_flags()" [[
  arm_compare() | arm_float_compare()
  | (uadd_overflow | sadd_overflow | usub_overflow | ssub_overflow | umul_overflow | smul_overflow)(_, _)
]]

for _ in each(sizes) do
  test("carry-[T]", "carry_of_near_sum(x<T>, y)", "", "hs", "$cmn[R](x, y)")
end

for _ in each(equalities, sizes) do
  test(
    "[OP]-masked-[T]",
    "OP<i1>(band!<T>(x, #m), 0)",
    "when arm_is_mask(m)",
    "[CODE]",
    "$tst[R]_immediate(x, signed(m))"
  )
  test("[OP]-common-bits-[T]", "OP<i1>(band!<T>(x, y), 0)", "", "[CODE]", "$tst[R](x, y)")
  test("[OP]-negated-[T]", "OP<i1>(x<T>, sub(0, y))", "", "[CODE]", "$cmn[R](x, y)")
end

for _ in each(predicates, sizes) do
  local constant = "OP<i1>(x<T>, #c)"
  test("[OP]-immediate-[T]", constant, "", "[CODE]", "$cmp[R]_immediate(x, c)")
  test("[OP]-negative-[T]", constant, "when c > 0", "[CODE]", "$cmn[R]_immediate(x, -signed(c))")
  test("[OP]-high-[T]", constant, "when c % 4096 == 0", "[CODE]", "$cmp[R]_high(x, c // 4096)")
  test(
    "[OP]-negative-high-[T]",
    constant,
    "when c > 0 and c % 4096 == 0",
    "[CODE]",
    "$cmn[R]_high(x, -signed(c) // 4096)"
  )
end

-- x > c  =  x >= c + 1, which may be a multiple of 4096
for _ in each(sizes, { { OP = "ugt", CODE = "hs" }, { OP = "sgt", CODE = "ge" } }) do
  test(
    "[OP]-below-high-[T]",
    "OP<i1>(x<T>, #c)",
    "when c % 4096 == 4095",
    "[CODE]",
    "$cmp[R]_high(x, c // 4096 + 1)"
  )
end

local operands = [[
  KIND     OPERAND                                          FORM      MORE
  shifted  s:(shl | lshr | ashr)!(y, #n)                    shifted   arm_shift_code(s), n
  narrow   band!(y, #m)                                     extended  log2(popcount(m)) - 3, 0
  signed   e:sext_inreg!(y)                                 extended  log2(e.bits), 0
  word     e:(zext | sext)!(y<i32>)                         extended  op(e) == zext and 2 or 5, 0
]]
local guards = {
  narrow = "when m == 0xff or m == 0xffff",
  signed = "when e.bits == 8 or e.bits == 16 or e.bits == 32",
}
for row in each(predicates, sizes) do
  for operand in each(operands) do
    local guard = guards[operand.KIND] or ""
    if operand.KIND ~= "word" or row.BITS == 64 then
      for _ in each { GUARD = guard, NUMBER = codes[row.CODE], OTHER = codes[row.SWAPPED] } do
        rule "aarch64-if-[OP]-[KIND]-[T]" [[
          as_condition(OP(x<T>, OPERAND)) GUARD when not is_constant(x)
          => $condition(NUMBER, $cmp[R]_[FORM](x, y, MORE))
        ]]
        if row.SWAPPED ~= row.CODE then
          rule "aarch64-if-[KIND]-[OP]-[T]" [[
            as_condition(OP(OPERAND, x<T>)) GUARD when not is_constant(x)
            => $condition(OTHER, $cmp[R]_[FORM](x, y, MORE))
          ]]
        end
      end
    end
  end
  test("[OP]-[T]", "OP<i1>(x<T>, y)", "", "[CODE]", "$cmp[R](x, y)")
end

for _ in
  each(
    sizes,
    [[
  OP    CODE  COMPARE
  uadd  hs    cmn
  sadd  vs    cmn
  usub  lo    cmp
  ssub  vs    cmp
]]
  )
do
  test("[OP]-overflow-[T]", "[OP]_overflow(x<T>, y)", "", "[CODE]", "$[COMPARE][R](x, y)")
end
for _ in
  each [[
  OP    T    FLAGS_OF_PRODUCT
  umul  i32  $tstx_immediate($umull(x, y), -0x100000000)
  smul  i32  $cmpx_extended($smull(x, y), $smull(x, y), 5, 0)
  umul  i64  $cmpx_immediate($umulh(x, y), 0)
  smul  i64  $cmpx_shifted($smulh(x, y), mul(x, y), 2, 63)
]]
do
  test("[OP]-overflow-[T]", "[OP]_overflow(x<T>, y)", "", "ne", "FLAGS_OF_PRODUCT")
end

-- Two words each: the low ones decide where the high ones are equal.
for _ in
  each [[
  HIGH  LOW  CODE  OPERANDS
  ult   ult  lo    a, b, c, d
  uge   uge  hs    a, b, c, d
  ugt   ugt  lo    b, a, d, c
  ule   ule  hs    b, a, d, c
  slt   ult  lt    a, b, c, d
  sge   uge  ge    a, b, c, d
  sgt   ugt  lt    b, a, d, c
  sle   ule  ge    b, a, d, c
]]
do
  test(
    "[HIGH]-wide",
    "select<i1>(eq(c<i64>, d), LOW(a<i64>, b), HIGH(c, d))",
    "",
    "[CODE]",
    "$cmp_wide(OPERANDS)"
  )
end

local float_predicates = [[
  OP    CODE
  foeq  eq
  fune  ne
  folt  mi
  fuge  pl
  funo  vs
  ford  vc
  fugt  hi
  fole  ls
  foge  ge
  fult  lt
  fogt  gt
  fule  le
]]
for _ in each(notation.floats) do
  for _ in each(float_predicates) do
    test("[OP]-zero-[T]", "OP<i1>(x<T>, 0.0)", "", "[CODE]", "$fcmp[R]_zero(x)")
    test("[OP]-[T]", "OP<i1>(x<T>, y)", "", "[CODE]", "$fcmp[R](x, y)")
  end
  -- Unordered operands are made to look equal.
  for _ in
    each(
      { { OP = "fueq", CODE = "eq" }, { OP = "fone", CODE = "ne" } },
      { ORDERED = codes.vc, EQUAL = holding.eq }
    )
  do
    test(
      "[OP]-[T]",
      "OP<i1>(x<T>, y)",
      "",
      "[CODE]",
      "$fccmp[R](x, y, EQUAL, $condition(ORDERED, $fcmp[R](x, y)))"
    )
  end
end

-- The second of two compares is only done if the first has not decided.
for row in
  each(
    predicates,
    sizes,
    [[
  JOIN    FIRST
  both    a
  either  bnot(a)
]]
  )
do
  local code = codes[row.CODE]
  local decided = holding[notation.conditions[(row.JOIN == "both" and code ~ 1 or code) + 1]] or 0
  for _ in
    each(
      { NUMBER = code, DECIDED = decided },
      [[
    KIND       RIGHT  GUARD       COMPARE             SECOND
    immediate  #c     -           $ccmp[R]_immediate  c
    negative   #c     when c > 0  $ccmn[R]_immediate  -signed(c)
    register   y      -           $ccmp[R]            y
  ]]
    )
  do
    rule "aarch64-if-[JOIN]-[OP]-[KIND]-[T]" [[
      as_condition(arm_[JOIN]!(a, OP!(x<T>, RIGHT))) GUARD
      => $condition(NUMBER, COMPARE(x, SECOND, DECIDED, as_condition(FIRST)))
    ]]
  end
end

rule "aarch64-if-frozen" [[ as_condition(freeze!(c)) => as_condition(c) ]]
rule "aarch64-if-not-compare" [[
  as_condition(bnot(c:(arm_compare() | arm_float_compare()))) local op(c)(x, y) = c
  => as_condition(inverse(c)<i1>(x, y))
]]
for _ in each { CLEAR = codes.eq, SET = codes.ne } do
  rule "aarch64-if-not" [[ as_condition(bnot(c)) => $condition(CLEAR, $tstw_immediate(c, 1)) ]]
  rule "aarch64-if" [[ as_condition(c) => $condition(SET, $tstw_immediate(c, 1)) ]]
end

-- As a value, a test is made again for `cset` to read.
rule "aarch64-set" [[ c:arm_in_flags() local op(c)(x, y) = c => $cset(as_condition(op(c)<i1>(x, y))) ]]

-- Branches.

for _ in each(equalities) do
  rule "aarch64-tb[BRANCH]" [[ br(OP(band(x, #m), 0)) when is_pow2(m) => $tb[BRANCH](x, log2(m)) ]]
  for _ in each(sizes) do
    rule "aarch64-cb[BRANCH][R]" [[
      br(OP(x<T>, 0)) when op(x) ~= band or uses(x) > 1 => $cb[BRANCH][R](x)
    ]]
  end
end
rule "aarch64-branch-if-negative" [[ br(slt(x, 0)) => $tbnz(x, width(x) - 1) ]]
rule "aarch64-branch-unless-negative" [[ br(sgt(x, -1)) => $tbz(x, width(x) - 1) ]]
rule "aarch64-branch-not" [[ br(bnot(c)) => br{swap = true}(c) ]]
rule "aarch64-branch-frozen" [[ br(freeze!(c)) => $branch(as_condition(c)) ]]
rule "aarch64-branch" [[
  br(c:(arm_in_flags() | arm_both!(_, arm_compare()) | arm_either!(_, arm_compare())
        | select!(arm_compare(), arm_compare(), arm_compare())))
  => $branch(as_condition(c))
]]
rule "aarch64-branch-on-bit" [[ br(c) => $tbnz(c, 0) ]]

-- Selects. No register holds poison, so logic on i1 need not guard against it as a combine must.

rule "aarch64-select-not" [[ select(bnot<i1>(c), x, y) => select(c, y, x) ]]
rule "aarch64-select-as-and" [[ select<i1>(c, x, false) => $andw(c, x) ]]
rule "aarch64-select-as-or" [[ select<i1>(c, true, y) => $orrw(c, y) ]]

local alternatives = [[
  KIND         VALUE         NAME   SOURCE
  zero         0             csel   undef
  one          1             csinc  undef
  ones         -1            csinv  undef
  incremented  add!(y, 1)    csinc  y
  inverted     bnot!(y)      csinv  y
  negated      sub!(0, y)    csneg  y
]]
for _ in each(sizes) do
  for _ in each(alternatives) do
    rule "aarch64-select-zero-else-[KIND]-[T]" [[
      select<T>(c<i1>, 0, VALUE) => $[NAME][R](undef, SOURCE, as_condition(c))
    ]]
    rule "aarch64-select-[KIND]-unless-[T]" [[
      select<T>(c<i1>, VALUE, 0) => $[NAME][R]_unless(undef, SOURCE, as_condition(c))
    ]]
  end
  for _ in each(alternatives) do
    rule "aarch64-select-or-[KIND]-[T]" [[ select<T>(c<i1>, x, VALUE) => $[NAME][R](x, SOURCE, as_condition(c)) ]]
    rule "aarch64-select-[KIND]-or-[T]" [[
      select<T>(c<i1>, VALUE, x) => $[NAME][R]_unless(x, SOURCE, as_condition(c))
    ]]
  end
  rule "aarch64-select-[T]" [[ select<T>(c<i1>, x, y) => $csel[R](x, y, as_condition(c)) ]]
  for _ in each { POSITIVE = codes.pl } do
    rule "aarch64-abs-[T]" [[ abs<T>(x) => $csneg[R](x, x, $condition(POSITIVE, $cmp[R]_immediate(x, 0))) ]]
  end
  rule "aarch64-sext-condition-[T]" [[ sext<T>(c:arm_in_flags()) => $csinv[R]_unless(undef, undef, as_condition(c)) ]]
  rule "aarch64-sext-bit-[T]" [[ sext<T>(c<i1>) => $sbfm[R](c, 0, 0) ]]
end
rule "aarch64-select-i1" [[ select<i1>(c, x, y) => $cselw(x, y, as_condition(c)) ]]
for _ in each(notation.floats) do
  rule "aarch64-select-[T]" [[ select<T>(c<i1>, x, y) => $fcsel[R](x, y, as_condition(c)) ]]
end

-- The upper words of a long sum or difference.
rule "aarch64-add-with-carry" [[
  add<i64>(add!(c, d), zext!(ult(add(a, b), a<i64>))) when not adds_carry(c, d)
  => $adcx(c, d, $cmnx(a, b))
]]
rule "aarch64-subtract-with-borrow" [[ sub<i64>(sub!(c, d), zext!(ult(a<i64>, b))) => $sbcx(c, d, $cmpx(a, b)) ]]
for _ in each(sizes) do
  rule "aarch64-add-condition-[T]" [[
    (add | ptradd)<T>(x, zext!(c:arm_in_flags())) => $csinc[R]_unless(x, x, as_condition(c))
  ]]
end
rule "aarch64-zext-condition" [[
  zext(c:(arm_in_flags() | arm_both!(_, arm_compare()) | arm_either!(_, arm_compare()))) => $cset(as_condition(c))
]]
rule "aarch64-zext-bit" [[ zext(c<i1>) => $andw_immediate(c, 1) ]]
