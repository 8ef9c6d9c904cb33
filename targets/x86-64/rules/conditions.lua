-- Conditions: a compare becomes a bundle of a condition code and the instruction that sets the flags,
-- which a branch, a conditional move or a `set` then takes.
local codes = require("ldag.targets.x86-64.registers").conditions
local variants = require "ldag.targets.x86-64.variants"

target "x86-64"
phase "select"

---Declares the rule that gives `pattern` as a condition.
---@param fill fun(text: string): string
---@param name string
---@param pattern string
---@param guard string
---@param code string the suffix of `jcc`
---@param flags string
local function condition(fill, name, pattern, guard, code, flags)
  local text = "as_condition(%s) %s => $condition(%d, %s)"
  rule(fill("x86-if-" .. name))(fill(text:format(pattern, guard, codes[fill(code)], flags)))
end

---The same, and the rule that gives it as a value.
---@param fill fun(text: string): string
---@param name string
---@param pattern string
---@param guard string
---@param code string
---@param flags string
local function condition_and_value(fill, name, pattern, guard, code, flags)
  condition(fill, name, pattern, guard, code, flags)
  local text = "%s %s => $set($condition(%d, %s))"
  rule(fill("x86-set-" .. name))(fill(text:format(pattern, guard, codes[fill(code)], flags)))
end

local equalities = variants.table [[
  op  code  bit_code
  eq  e     ae
  ne  ne    b
]]
local unsigned = variants.table [[
  op   code  swapped
  eq   e     e
  ne   ne    ne
  ult  b     a
  ule  be    ae
  ugt  a     b
  uge  ae    be
]]
local signed = variants.table [[
  op   code  swapped
  slt  l     g
  sle  le    ge
  sgt  g     l
  sge  ge    le
]]
local predicates = { table.unpack(unsigned) }
table.move(signed, 1, #signed, #predicates + 1, predicates)
local signed_or_equal = { unsigned[1], unsigned[2], table.unpack(signed) }

define.pattern "x86_any_load(p)" [[ (load | zload | sload | xload)!(p) ]]
define "x86_fits_unsigned(x, n)" [[ known_zero(x) | low(n) == low(width(x)) ]]
define "x86_fits_signed(x, n)" [[ sign_bits(x) > width(x) - n ]]
define "x86_immediate(c, n)" [[ signed(bits(c, n)) ]]

-- Tests of bits.
for fill in variants.of(equalities) do
  condition(
    fill,
    "[op]-masked-byte-of-load",
    "[op]!(band!(l:x86_any_load(p), #m), 0)",
    [[local byte = trailing_zeros(m) // 8
      when l.plain and l.bits > 8 and 8 * byte < l.bits and m >> 8 * byte < 256]],
    "[code]",
    "$testb_load_immediate{from = l}(x86_immediate(m >> 8 * byte, 8), as_address(ptradd(p, byte)))"
  )
end
for fill in variants.of(equalities, variants.widths) do
  condition(
    fill,
    "[op]-masked-load-[bits]",
    "[op]!(band!(l:x86_any_load(p), #m), 0)",
    "when l.plain and l.bits == [bits] and m <= low([bits])",
    "[code]",
    "$test[w]_load_immediate{from = l}(x86_immediate(m, [bits]), as_address(p))"
  )
  condition_and_value(
    fill,
    "[op]-low-[bits]",
    "[op](band!(x, #m), 0)",
    "when m == low([bits])",
    "[code]",
    "$test[w](x, x)"
  )
end
for fill in variants.of(equalities) do
  condition_and_value(
    fill,
    "[op]-masked-byte",
    "[op](band!(x, #m), 0)",
    "when m < 256",
    "[code]",
    "$testb_immediate(x, x86_immediate(m, 8))"
  )
  condition_and_value(
    fill,
    "[op]-masked-i32",
    "[op](band!(x, #m), 0)",
    "when m <= low(32)",
    "[code]",
    "$testl_immediate(x, x86_immediate(m, 32))"
  )
  condition(
    fill,
    "[op]-masked-i64",
    "[op](band!<i64>(x, #m), 0)",
    "",
    "[code]",
    "$testq_immediate(x, signed(m))"
  )
  condition(
    fill,
    "[op]-high-bit",
    "[op](band!<i64>(x, #m), 0)",
    "when is_pow2(m)",
    "[bit_code]",
    "$btq_immediate(x, log2(m))"
  )
end
for fill in variants.of(equalities, variants.integers) do
  condition(
    fill,
    "[op]-bit-[type]",
    "[op](band!<[type]>(x, shl!(1, n)) | band!<[type]>(lshr!(x, n), 1), 0)",
    "when not is_constant(n)",
    "[bit_code]",
    "$bt[w](x, n)"
  )
  condition_and_value(
    fill,
    "[op]-masked-by-[type]",
    "[op](band!<[type]>(x, y), 0)",
    "",
    "[code]",
    "$test[w](x, y)"
  )
end

-- Bytes and words are compared as they are, without an extension.
local extensions = {
  {
    predicates = unsigned,
    row = {
      kind = "unsigned",
      load = "zload",
      value = "band!(x, [mask])",
      other = "band!(y, [mask])",
    },
  },
  {
    predicates = signed_or_equal,
    row = {
      kind = "signed",
      load = "sload",
      value = "sext_inreg!{bits = [bits]}(x)",
      other = "sext_inreg!{bits = [bits]}(y)",
    },
  },
}
for _, extension in ipairs(extensions) do
  for once in variants.of(extension.predicates, variants.narrow, { extension.row }) do
    local fill = variants.twice(once)
    local load, narrow_load = "l:[load]!(p)", "when l.plain and l.bits == [bits]"
    condition(
      fill,
      "[op]-[kind]-load-immediate-[bits]",
      "[op]!(" .. load .. ", #c)",
      narrow_load .. " and x86_fits_[kind](c, [bits])",
      "[code]",
      "$cmp[w]_load_immediate{from = l}(x86_immediate(c, [bits]), as_address(p))"
    )
    condition(
      fill,
      "[op]-[kind]-with-load-[bits]",
      "[op]!([value], " .. load .. ")",
      narrow_load,
      "[code]",
      "$cmp[w]_load{from = l}(x, as_address(p))"
    )
    condition(
      fill,
      "[op]-[kind]-load-[bits]",
      "[op]!(" .. load .. ", y)",
      narrow_load .. " and x86_fits_[kind](y, [bits])",
      "[swapped]",
      "$cmp[w]_load{from = l}(y, as_address(p))"
    )
    condition_and_value(
      fill,
      "[op]-[kind]-immediate-[bits]",
      "[op]([value], #c)",
      "when x86_fits_[kind](c, [bits]) and ([bits] == 8 or c < 128)",
      "[code]",
      "$cmp[w]_immediate(x, x86_immediate(c, [bits]))"
    )
    condition(
      fill,
      "[op]-[kind]-pair-[bits]",
      "[op]([value], [other])",
      "",
      "[code]",
      "$cmp[w](x, y)"
    )
    condition(
      fill,
      "[op]-[kind]-[bits]",
      "[op]([value], y)",
      "when not is_constant(y) and x86_fits_[kind](y, [bits])",
      "[code]",
      "$cmp[w](x, y)"
    )
  end
end

for fill in variants.of(predicates, variants.integers) do
  condition(
    fill,
    "[op]-load-immediate-[type]",
    "[op]!(l:load!<[type]>(p), #c)",
    "when l.plain",
    "[code]",
    "$cmp[w]_load_immediate{from = l}(signed(c), as_address(p))"
  )
end

-- Against zero, `test` is shorter, and the instruction that made the value may have done it already.
for fill in
  variants.of(
    variants.table [[
    op   number  code  form
    eq   0       e     _result(x)
    ne   0       ne    _result(x)
    slt  0       s     _result(x)
    sgt  -1      ns    _result(x)
    sgt  0       g     (x, x)
    slt  1       le    (x, x)
  ]],
    variants.integers
  )
do
  condition_and_value(
    fill,
    "sign-[code]-[type]",
    "[op](x<[type]>, [number])",
    "",
    "[code]",
    "$test[w][form]"
  )
end

for fill in variants.of(predicates, variants.integers) do
  condition_and_value(
    fill,
    "[op]-immediate-[type]",
    "[op](x<[type]>, #c)",
    "",
    "[code]",
    "$cmp[w]_immediate(x, signed(c))"
  )
  condition(
    fill,
    "[op]-with-load-[type]",
    "[op]!(x, l:load!<[type]>(p))",
    "when l.plain",
    "[code]",
    "$cmp[w]_load{from = l}(x, as_address(p))"
  )
  if fill "[swapped]" ~= fill "[code]" then
    condition(
      fill,
      "[op]-load-[type]",
      "[op]!(l:load!<[type]>(p), y)",
      "when l.plain",
      "[swapped]",
      "$cmp[w]_load{from = l}(y, as_address(p))"
    )
  end
  condition_and_value(fill, "[op]-[type]", "[op](x<[type]>, y)", "", "[code]", "$cmp[w](x, y)")
end

for fill in
  variants.of(
    variants.table [[
    op    code  instruction  form
    uadd  b     add          _flags
    sadd  o     add          _flags
    usub  b     cmp          -
    ssub  o     cmp          -
    umul  o     mul          _flags
    smul  o     imul         _flags
  ]],
    variants.integers
  )
do
  local flags = fill "$[instruction][w][form](x, y)":gsub("-", "")
  condition_and_value(
    fill,
    "[op]-overflow-[type]",
    "[op]_overflow(x<[type]>, y)",
    "",
    "[code]",
    flags
  )
end

-- Two words each: the low ones decide where the high ones are equal.
for fill in
  variants.of(variants.table [[
    high  low  code  operands
    ult   ult  b     a, b, c, d
    uge   uge  ae    a, b, c, d
    ugt   ugt  b     b, a, d, c
    ule   ule  ae    b, a, d, c
    slt   ult  l     a, b, c, d
    sge   uge  ge    a, b, c, d
    sgt   ugt  l     b, a, d, c
    sle   ule  ge    b, a, d, c
  ]])
do
  local pattern = "select(eq(c<i64>, d), [low](a<i64>, b), [high](c, d))"
  condition_and_value(fill, "[high]-wide", pattern, "", "[code]", "$cmp_wide([operands])")
end

-- Unordered operands set ZF, PF and CF, so they pass for "below" and "equal", and not for "above".
for fill in
  variants.of(
    variants.table [[
    op    code  operands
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
  ]],
    variants.floats
  )
do
  ---@param y string the pattern for the operand that may be in memory
  ---@return string
  local function compare(y)
    return "[op]!(" .. fill "[operands]":gsub("y", y) .. ")"
  end
  condition(
    fill,
    "[op]-load-[type]",
    compare "l:load!<[type]>(p)",
    "when l.plain",
    "[code]",
    "$ucomi[w]_load{from = l}(x, as_address(p))"
  )
  -- A constant is always the second operand.
  if fill "[operands]" == "x,y" then
    condition(
      fill,
      "[op]-constant-[type]",
      compare "y:const<[type]>",
      "when float_bits(y) ~= 0",
      "[code]",
      "$ucomi[w]_constant(x, pool_address(y))"
    )
  end
  condition_and_value(
    fill,
    "[op]-[type]",
    "[op]([operands])",
    "when width(x) == [bits]",
    "[code]",
    "$ucomi[w](x, y)"
  )
end

for fill in
  variants.of(
    variants.table [[
    op    equality  code  branch    mask
    ford  foeq      np    e_and_np  eq
    funo  fune      p     ne_or_p   neq
  ]],
    variants.floats
  )
do
  condition_and_value(
    fill,
    "[op]-self-[type]",
    "[op](x<[type]>, 0.0) | [equality](x<[type]>, x)",
    "",
    "[code]",
    "$ucomi[w](x, x)"
  )
  condition_and_value(fill, "[op]-[type]", "[op](x<[type]>, y)", "", "[code]", "$ucomi[w](x, y)")
  rule(fill "x86-branch-[equality]-[type]")(fill(([[
    br([equality](x<[type]>, y)) => $jcc($condition(%d, $ucomi[w](x, y)))
  ]]):format(codes[fill "[branch]"])))
  rule(fill "x86-set-[equality]-[type]")(fill [[
    [equality](x<[type]>, y) => $movd_from_float($cmp[mask][w](x, y))
  ]])
end

for fill in variants.of { {} } do
  -- `set` leaves 0 or 1 in the whole byte.
  local both = "band!(a:integer_compare(_, _), b:integer_compare(_, _))"
  condition(fill, "both", both, "", "ne", "$testb(a, b)")
  condition(fill, "true", "c", "", "ne", "$testb_immediate(c, 1)")
end

rule "x86-branch-not" [[ br(bxor(c, true)) => br{swap = true}(c) ]]
rule "x86-branch" [[ br(c) => $jcc(as_condition(c)) ]]
rule "x86-not-of-compare" [[ bxor<i1>(c:integer_compare(x, y), true) => inverse(c)(x, y) ]]
rule "x86-select-not" [[ select(bxor(c<i1>, true), x, y) => select(c, y, x) ]]
rule "x86-select-as-and" [[ select<i1>(c, x, false) => band(c, x) ]]
rule "x86-select-as-or" [[ select<i1>(c, true, y) => bor(c, y) ]]
rule "x86-select-as-and-not" [[ select<i1>(c, false, y) => band(bxor(c, true), y) ]]
rule "x86-select-as-or-not" [[ select<i1>(c, x, true) => bor(bxor(c, true), x) ]]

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
rule "x86-cmov" [[ select(c, x, y) when is_integer(x) => $cmovl(y, x, as_condition(c)) ]]

rule "x86-extend-compare" [[
  zext(c:(eq | ne | ult | ule | ugt | uge | slt | sle | sgt | sge)(_, _))
  | zext(c:(fogt | foge | folt | fole | fult | fule | fugt | fuge | fone | fueq | ford | funo)(_, _))
  | zext(c:(uadd_overflow | sadd_overflow | usub_overflow | ssub_overflow)(_, _))
  => $set_extended(as_condition(c))
]]
rule "x86-extend-bit" [[ zext(c<i1>) => $andl_immediate(c, 1) ]]
rule "x86-sign-extend-bit" [[ sext(c<i1>) => sub(0, zext(c)) ]]
