-- Floating-point operations in terms of arithmetic, `foeq`, `folt`, `fole`, conversions to and from
-- i64, and the C library.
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

rule "lower-fmuladd-fused" [[ fmuladd(x, y, z) when legal(fma, type(x)) => fma(x, y, z) ]]
rule "lower-fmuladd" [[ fmuladd(x, y, z) => fadd(fmul(x, y), z) ]]

-- These give the other operand for a NaN.
rule "lower-minnum" [[ minnum(x, y) => select(bor(folt(x, y), funo(y, y)), x, y) ]]
rule "lower-maxnum" [[ maxnum(x, y) => select(bor(folt(y, x), funo(y, y)), x, y) ]]

rule "lower-sitofp-32" [[ n:sitofp(x<i32>) => sitofp<type(n)>(sext<i64>(x)) ]]
rule "lower-uitofp-nonnegative" [[ n:uitofp{nneg}(x) => sitofp<type(n)>(x) ]]
rule "lower-uitofp-32" [[ n:uitofp(x<i32>) => sitofp<type(n)>(zext<i64>(x)) ]]
rule "lower-fptosi-32" [[ fptosi<i32>(x) => trunc<i32>(fptosi<i64>(x)) ]]
rule "lower-fptoui-32" [[ fptoui<i32>(x) => trunc<i32>(fptosi<i64>(x)) ]]

-- Both halves convert exactly, so only the sum rounds.
rule "lower-uitofp-64-to-double" [[
  uitofp<double>(x<i64>)
  => fadd(fmul(sitofp<double>(lshr(x, 32)), float_of_bits<double>((1023 + 32) << 52)),
          sitofp<double>(band(x, low(32))))
]]

-- A large value is halved first. It keeps its lowest bit, which may break a tie in rounding.
rule "lower-uitofp-64-to-float" [[
  uitofp<float>(x<i64>)
  local large = slt(x, 0)
  local f = sitofp<float>(select(large, bor(lshr(x, 1), band(x, 1)), x))
  => select(large, fadd(f, f), f)
]]

for _, format in ipairs {
  { type = "float", integer = "i32", suffix = "f", width = 32, bias = 127, fraction = 23 },
  { type = "double", integer = "i64", suffix = "", width = 64, bias = 1023, fraction = 52 },
} do
  ---Declares a rule for this format, whose fields stand in the text as `$type` and so on.
  ---@param name string
  ---@param text string
  local function for_format(name, text)
    rule(("lower-%s-%s"):format(name, format.type))((text:gsub("%$(%a+)", format)))
  end

  for_format(
    "select",
    [[
    select<$type>(c, x, y) => bitcast<$type>(select(c, bitcast<$integer>(x), bitcast<$integer>(y)))
  ]]
  )
  for_format(
    "fneg",
    [[
    fneg<$type>(x) => bitcast<$type>(bxor(bitcast<$integer>(x), 1 << ($width - 1)))
  ]]
  )
  for_format(
    "fabs",
    [[
    fabs<$type>(x) => bitcast<$type>(band(bitcast<$integer>(x), low($width - 1)))
  ]]
  )
  for_format(
    "copysign",
    [[
    copysign<$type>(x, y)
    => bitcast<$type>(bor(band(bitcast<$integer>(x), low($width - 1)),
                          band(bitcast<$integer>(y), 1 << ($width - 1))))
  ]]
  )

  -- These give NaN for a NaN, and put -0 below 0: equal values differ at most in their sign.
  for _, row in ipairs { { "minimum", "bor", "folt(x, y)" }, { "maximum", "band", "folt(y, x)" } } do
    for_format(
      row[1],
      ([[
      %s<$type>(x, y)
      local tie = bitcast<$type>(%s(bitcast<$integer>(x), bitcast<$integer>(y)))
      => select(funo(x, y), fadd(x, y), select(foeq(x, y), tie, select(%s, x, y)))
    ]]):format(table.unpack(row))
    )
  end

  -- From 2^63 on, x - 2^63 is exact.
  for_format(
    "fptoui-64",
    [[
    fptoui<i64>(x<$type>)
    local half_way = float_of_bits<$type>(($bias + 63) << $fraction)
    => select(folt(x, half_way), fptosi<i64>(x), bxor(fptosi<i64>(fsub(x, half_way)), 1 << 63))
  ]]
  )

  -- The bounds are powers of two, which every format holds exactly. NaN fails every test.
  for_format(
    "fptoui-sat",
    [[
    n:fptoui_sat(x<$type>)
    local above = float_of_bits<$type>(($bias + width(n)) << $fraction)
    => select(fole(above, x), -1, select(folt(float_of_bits<$type>(0), x), fptoui<type(n)>(x), 0))
  ]]
  )
  for_format(
    "fptosi-sat",
    [[
    n:fptosi_sat(x<$type>)
    local limit = ($bias + width(n) - 1) << $fraction
    local inside = select(foeq(x, x), fptosi<type(n)>(x), 0)
    local below = fole(x, float_of_bits<$type>((1 << ($width - 1)) + limit))
    => select(fole(float_of_bits<$type>(limit), x), low(width(n) - 1),
              select(below, 1 << (width(n) - 1), inside))
  ]]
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
    local text = '%s<$type>(%s) => library_call{name = "%s$suffix"}(%s)'
    for_format(opcode, text:format(opcode, operands, routine, operands))
  end
end
