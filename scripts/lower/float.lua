-- Floating-point operations in terms of arithmetic, `foeq`, `folt`, `fole` and the C library.
phase "lower"

-- Each compare is one of the three, perhaps with its operands exchanged, or a negation.
rule "lower-fogt" [[ fogt(x, y) => folt(y, x) ]]
rule "lower-foge" [[ foge(x, y) => fole(y, x) ]]
rule "lower-fone" [[ fone(x, y) => bor(folt(x, y), folt(y, x)) ]]
rule "lower-ford" [[ ford(x, y) => band(foeq(x, x), foeq(y, y)) ]]
for _, row in ipairs {
  { "fueq", "fone" },
  { "fune", "foeq" },
  { "fult", "foge" },
  { "fule", "fogt" },
  { "fugt", "fole" },
  { "fuge", "folt" },
  { "funo", "ford" },
} do
  rule("lower-" .. row[1])(("%s(x, y) => bxor(%s(x, y), true)"):format(row[1], row[2]))
end

rule "lower-fmuladd-fused" [[ fmuladd(x, y, z) when has_operation(fma, x) => fma(x, y, z) ]]
rule "lower-fmuladd" [[ fmuladd(x, y, z) => fadd(fmul(x, y), z) ]]

-- Equal values differ at most in their sign, so joining their bits puts -0 below 0.
define "joined_bits(o, x, y)" [[ bitcast<type(x)>(o(as_integer(x), as_integer(y))) ]]

local extremes = {
  { name = "min", join = "bor", wins = "folt(x, y)" },
  { name = "max", join = "band", wins = "folt(y, x)" },
}

-- These give the other operand for a NaN.
for _, extreme in ipairs(extremes) do
  for _, suffix in ipairs { "num" } do
    local opcode = extreme.name .. suffix
    rule("lower-" .. opcode)(([[
      n:%s(x, y) local either = select(bor(%s, funo(y, y)), x, y)
      => n.nsz and either or select(foeq(x, y), joined_bits(%s, x, y), either)
    ]]):format(opcode, extreme.wins, extreme.join))
  end
end

for _, type in ipairs { "half", "float", "double" } do
  ---Declares a rule for this format, which stands in the text as `$type`.
  ---@param name string
  ---@param text string
  local function for_format(name, text)
    rule(("lower-%s-%s"):format(name, type))((text:gsub("%$type", type)))
  end

  for_format("fneg", "fneg<$type>(x) => bitcast<type(x)>(bxor(as_integer(x), sign_bit(x)))")
  for_format("fabs", "fabs<$type>(x) => bitcast<type(x)>(magnitude_bits(x))")
  for_format(
    "copysign",
    "copysign<$type>(x, y) => bitcast<type(x)>(bor(magnitude_bits(x), band(as_integer(y), sign_bit(x))))"
  )

  -- These give NaN for a NaN.
  for _, extreme in ipairs(extremes) do
    local opcode = extreme.name .. "imum"
    for_format(
      opcode,
      ([[
      %s<$type>(x, y)
      => select(funo(x, y), fadd(x, y), select(foeq(x, y), joined_bits(%s, x, y), select(%s, x, y)))
    ]]):format(opcode, extreme.join, extreme.wins)
    )
  end
end

for _, format in ipairs { { type = "float", suffix = "f" }, { type = "double", suffix = "" } } do
  local type = format.type
  rule("lower-select-" .. type)(
    ("select<%s>(c, x, y) => bitcast<%s>(select(c, as_integer(x), as_integer(y)))"):format(
      type,
      type
    )
  )
  for _, row in ipairs {
    { "ftrunc", "trunc", "x" },
    { "floor", "floor", "x" },
    { "ceil", "ceil", "x" },
    { "round", "round", "x" },
    { "roundeven", "roundeven", "x" },
    { "rint", "rint", "x" },
    { "nearbyint", "nearbyint", "x" },
    { "frem", "fmod", "x, y" },
    { "fma", "fma", "x, y, z" },
  } do
    local opcode, routine, operands = table.unpack(row)
    local text = '%s<%s>(%s) => library_call{name = "%s%s"}(%s)'
    rule(("lower-%s-%s"):format(opcode, type))(
      text:format(opcode, type, operands, routine, format.suffix, operands)
    )
  end
end
