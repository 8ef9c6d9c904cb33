-- Advanced SIMD, on whole registers. An instruction is named by its mnemonic and its arrangement, as in
-- `add.4s`, or the letter of its element, as in `umov.s`.
local notation = require((...):match "(.*)%." .. ".notation")

local THREE_SAME, TWO_REGISTERS, BY_IMMEDIATE, PERMUTE =
  0x4e200400, 0x4e200800, 0x4f000400, 0x4e000800
local U, Q = 1 << 29, 1 << 30

---@alias ldag.aarch64.Declare fun(syntax: string, word: integer, meaning: string, properties?: table)

---In a syntax, `@` is the arrangement, `?` the element's letter, and `_` that letter in a field's name.
---@param instructions ldag.InstructionTable
---@param lanes ldag.aarch64.Lanes
---@return ldag.aarch64.Declare
local function declaring(instructions, lanes)
  return function(syntax, word, meaning, properties)
    local own = { name = syntax:match "^%S+" .. "." .. (syntax:find "@" and lanes.A or lanes.E) }
    for key, value in pairs(properties or {}) do
      own[key] = value
    end
    own.name = notation.fill(own.name, lanes)
    syntax = syntax:gsub("[@?_]", { ["@"] = lanes.A, ["?"] = lanes.E, _ = lanes.E:upper() })
    instructions:real(syntax, word, notation.fill(meaning, lanes), own)
  end
end

local binary, unary = " VD.@,VN.@,VM.@", " VD.@,VN.@"

---@param real ldag.aarch64.Declare
---@param lanes ldag.aarch64.Lanes
local function integers(real, lanes)
  local size = lanes.SIZE << 22
  -- Beyond the lane's width, what these shifts give is left unsaid.
  local shift = "select(slt<V>(rm<V>, 0), %s(rn<V>, sub(0, rm<V>)), shl(rn<V>, rm<V>))"
  for _, row in ipairs {
    { "sqadd", 1 << 11, "sadd_sat" },
    { "uqadd", 1 << 11 | U, "uadd_sat" },
    { "sqsub", 5 << 11, "ssub_sat" },
    { "uqsub", 5 << 11 | U, "usub_sat" },
    { "cmgt", 6 << 11, "sgt<V>" },
    { "cmhi", 6 << 11 | U, "ugt<V>" },
    { "cmge", 7 << 11, "sge<V>" },
    { "cmhs", 7 << 11 | U, "uge<V>" },
    { "sshl", 8 << 11, meaning = shift:format "ashr" },
    { "ushl", 8 << 11 | U, meaning = shift:format "lshr" },
    { "smax", 12 << 11, "smax", narrow = true },
    { "umax", 12 << 11 | U, "umax", narrow = true },
    { "smin", 13 << 11, "smin", narrow = true },
    { "umin", 13 << 11 | U, "umin", narrow = true },
    { "add", 16 << 11, "add" },
    { "sub", 16 << 11 | U, "sub" },
    { "cmeq", 17 << 11 | U, "eq<V>" },
    { "mul", 19 << 11, "mul", narrow = true },
    { "mla", 18 << 11, meaning = "add(rd<V>, mul(rn<V>, rm<V>))", narrow = true, tied = 1 },
  } do
    if lanes.BITS < 64 or not row.narrow then
      local meaning = row.meaning or row[3] .. "(rn<V>, rm<V>)"
      real(row[1] .. binary, THREE_SAME | size | row[2], meaning, { tied = row.tied })
    end
  end
  real("abs" .. unary, TWO_REGISTERS | size | 11 << 12, "abs(rn<V>)")
  real("neg" .. unary, TWO_REGISTERS | size | 11 << 12 | U, "sub(0, rn<V>)")
  if lanes.BITS < 64 then
    real("clz" .. unary, TWO_REGISTERS | size | 4 << 12 | U, "ctlz(rn<V>)")
  end

  local by_immediate = BY_IMMEDIATE | lanes.BITS << 16
  real("shl VD.@,VN.@,#_UP", by_immediate | 10 << 11, "shl(rn<V>, amount)")
  real("sshr VD.@,VN.@,#_DOWN", by_immediate, "ashr(rn<V>, amount)")
  real("ushr VD.@,VN.@,#_DOWN", by_immediate | U, "lshr(rn<V>, amount)")
end

-- These make lanes of twice the width, and are named by those.
---@param real ldag.aarch64.Declare
---@param narrow ldag.aarch64.Lanes
local function widening(real, narrow)
  local size, count = narrow.SIZE << 22, narrow.N // 2
  ---@param extension string
  ---@param operand string
  ---@param lane string which one, by `i`
  ---@return string
  local function extended(extension, operand, lane)
    local source = ("%s<%s>"):format(operand, narrow.V)
    return ("%s<V>(shuffle(%s, %s, [%s for i < N]))"):format(extension, source, source, lane)
  end
  for _, sign in ipairs { { "s", "sext", 0 }, { "u", "zext", U } } do
    for _, half in ipairs { { "", count .. narrow.E, Q, "i" }, { "2", narrow.A, 0, "i + N" } } do
      local name, source, word = sign[1] .. "%s" .. half[1], half[2], sign[3] | half[3]
      local first, second = extended(sign[2], "rn", half[4]), extended(sign[2], "rm", half[4])
      real(
        name:format "xtl" .. " VD.@,VN." .. source,
        (0x4f00a400 | narrow.BITS << 16) ~ word,
        first
      )
      local operands = (" VD.@,VN.%s,VM.%s"):format(source, source)
      real(
        name:format "mull" .. operands,
        (0x4e20c000 | size) ~ word,
        ("mul(%s, %s)"):format(first, second)
      )
    end
  end
  local sum = ("add(%s, %s)"):format(
    extended("zext", "rn", "2 * i"),
    extended("zext", "rn", "2 * i + 1")
  )
  real("uaddlp VD.@,VN." .. narrow.A, TWO_REGISTERS | U | size | 2 << 12, sum)
end

---@param real ldag.aarch64.Declare
---@param lanes ldag.aarch64.Lanes
local function moves(real, lanes)
  local size, element = lanes.SIZE << 22, 1 << 16 + lanes.SIZE
  for _, row in ipairs(notation.permutations) do
    local meaning = ("shuffle(rn<V>, rm<V>, [%s for i < N])"):format(row.SOURCE)
    real(row.NAME .. binary, PERMUTE | size | row.CODE << 12, meaning)
  end
  for _, row in ipairs { { 64, 0 }, { 32, U }, { 16, 1 << 12 } } do
    if lanes.BITS < row[1] then
      local meaning = ("shuffle(rn<V>, rn<V>, [i ~ %d for i < N])"):format(row[1] // lanes.BITS - 1)
      real("rev" .. row[1] .. unary, TWO_REGISTERS | size | row[2], meaning)
    end
  end

  local is_wide = lanes.BITS == 64
  local general = is_wide and "X" or "W"
  local picked = "extract<T>(rn<V>, lane)"
  real(
    "dup VD.@,VN.?[_LANE]",
    0x4e000400 | element,
    ("splat<V>(%s)"):format(picked),
    { name = "dup.A_lane" }
  )
  real(("dup VD.@,%sN"):format(general), 0x4e000c00 | element, "splat<V>(rn<T>)")
  real(
    ("ins VD.?[_LANE],%sN"):format(general),
    0x4e001c00 | element,
    "insert(rd<V>, rn<T>, lane)",
    { tied = 1 }
  )
  real(
    "ins VD.?[_LANE],VN.?[_SOURCE]",
    0x6e000400 | element,
    "insert(rd<V>, extract<T>(rn<V>, source), lane)",
    { name = "ins.E_lane", tied = 1 }
  )
  real(
    ("umov %sD,VN.?[_LANE]"):format(general),
    0x0e003c00 | element | (is_wide and Q or 0),
    is_wide and picked or ("zext<i64>(%s)"):format(picked)
  )
  local load = lanes.BITS < 32 and "trunc<T>(zload{bits = BITS}<i32>(rn<ptr>))"
    or "load<T>(rn<ptr>)"
  real(
    "ld1r {VD.@},[XNSP]",
    0x4d40c000 | lanes.SIZE << 10,
    ("splat<V>(%s)"):format(load),
    { reads = true }
  )
end

---@param real ldag.aarch64.Declare
---@param lanes ldag.aarch64.Lanes
local function floats(real, lanes)
  local size, A = lanes.SIZE - 2 << 22, 1 << 23
  for _, row in ipairs {
    { "fmaxnm", 24 << 11, "maxnum" },
    { "fminnm", 24 << 11 | A, "minnum" },
    { "fadd", 26 << 11, "fadd" },
    { "fsub", 26 << 11 | A, "fsub" },
    { "fmul", 27 << 11 | U, "fmul" },
    { "fcmeq", 28 << 11, "foeq<V>" },
    { "fcmge", 28 << 11 | U, "foge<V>" },
    { "fcmgt", 28 << 11 | U | A, "fogt<V>" },
    { "fmax", 30 << 11, "maximum" },
    { "fmin", 30 << 11 | A, "minimum" },
    { "fdiv", 31 << 11 | U, "fdiv" },
  } do
    real(row[1] .. binary, THREE_SAME | size | row[2], row[3] .. "(rn<F>, rm<F>)")
  end
  real("fmla" .. binary, THREE_SAME | size | 25 << 11, "fma(rn<F>, rm<F>, rd<F>)", { tied = 1 })
  for _, row in ipairs {
    { "fabs", 15 << 12 | A, "fabs(rn<F>)" },
    { "fneg", 15 << 12 | A | U, "fneg(rn<F>)" },
    { "frintn", 24 << 12, "roundeven(rn<F>)" },
    { "frintp", 24 << 12 | A, "ceil(rn<F>)" },
    { "frinta", 24 << 12 | U, "round(rn<F>)" },
    { "frintm", 25 << 12, "floor(rn<F>)" },
    { "frintz", 25 << 12 | A, "ftrunc(rn<F>)" },
    { "frintx", 25 << 12 | U, "rint(rn<F>)" },
    { "frinti", 25 << 12 | A | U, "nearbyint(rn<F>)" },
    { "fcvtzs", 27 << 12 | A, "fptosi_sat<V>(rn<F>)" },
    { "fcvtzu", 27 << 12 | A | U, "fptoui_sat<V>(rn<F>)" },
    { "scvtf", 29 << 12, "sitofp<F>(rn<V>)" },
    { "ucvtf", 29 << 12 | U, "uitofp<F>(rn<V>)" },
    { "fsqrt", 31 << 12 | A | U, "sqrt(rn<F>)" },
  } do
    real(row[1] .. unary, TWO_REGISTERS | size | row[2], row[3])
  end

  local element = 1 << 16 + lanes.SIZE
  real("dup VD.@,FN.?[0]", 0x4e000400 | element, "splat<V>(rn<T>)", { name = "dup.A_float" })
  real(
    "ins VD.?[_LANE],FN.?[0]",
    0x6e000400 | element,
    "insert(rd<V>, rn<T>, lane)",
    { name = "ins.E_float", tied = 1 }
  )
  real(
    "dup _D,VN.?[_LANE]",
    0x5e000400 | element,
    lanes.BITS == 32 and "extract<float>(rn<F>, lane)" or "extract<double>(rn<F>, lane)"
  )
end

---@param instructions ldag.InstructionTable
local function on_bytes(instructions)
  local real = declaring(instructions, notation.lanes[1])
  for _, row in ipairs {
    { "and", 0, "band(rn, rm)" },
    { "bic", 1 << 22, "band(rn, bnot(rm))" },
    { "orr", 2 << 22, "bor(rn, rm)" },
    { "orn", 3 << 22, "bor(rn, bnot(rm))" },
    { "eor", U, "bxor(rn, rm)" },
    { "bsl", U | 1 << 22, "bor(band(rn, rd), band(rm, bnot(rd)))", 1 },
  } do
    real(row[1] .. binary, THREE_SAME | 3 << 11 | row[2], row[3], { tied = row[4] })
  end
  instructions:hidden("bif VD.16b,VN.16b,VM.16b", 0x6ee01c00)
  instructions:hidden("mov VD.16b,VNM.16b", 0x4ea01c00, "mov.16b")
  real("mvn" .. unary, TWO_REGISTERS | U | 5 << 12, "bnot(rn)")
  real("cnt" .. unary, TWO_REGISTERS | 5 << 12, "ctpop(rn<V>)")
  real("ext VD.@,VN.@,VM.@,#START", 0x6e000000, "shuffle(rn<V>, rm<V>, [start + i for i < 16])")
  local look_up =
    "select(ult<V>(rm<V>, 16), shuffle<V>(rn<V>, rn<V>, zext<i32>(band(rm<V>, 15))), %s)"
  real("tbl VD.@,{VN.@},VM.@", 0x4e000000, look_up:format "0")
  real("tbx VD.@,{VN.@},VM.@", 0x4e001000, look_up:format "rd<V>", { tied = 1 })

  -- A float is the first lane of its register, so these are free where the allocator picks that one.
  local copy = "if result ~= rn then fmov result, rn end"
  instructions:pseudo("float_as_vector", "vector", { "DN" }, { copy = true, meaning = "rn" }, copy)
  instructions:pseudo(
    "vector_as_float",
    "float",
    { "VN" },
    { copy = true, meaning = "rn<i64>" },
    copy
  )
end

---@param instructions ldag.InstructionTable
local function constants(instructions)
  local cheap = { rematerializable = true }
  declaring(instructions, notation.lanes[1])("movi VD.@,#BYTE", 0x4f00e400, "imm<V>", cheap)
  for index, word in ipairs { 0x4f008400, 0x4f000400 } do
    local real = declaring(instructions, notation.lanes[index + 1])
    real("movi VD.@,#BYTE,lsl #_LEFT", word, "shl(imm<V>, amount)", cheap)
    real("mvni VD.@,#BYTE,lsl #_LEFT", word | U, "bnot(shl(imm<V>, amount))", cheap)
  end
end

---@param instructions ldag.InstructionTable
return function(instructions)
  for index, lanes in ipairs(notation.lanes) do
    local real = declaring(instructions, lanes)
    integers(real, lanes)
    moves(real, lanes)
    if index > 1 then widening(real, notation.lanes[index - 1]) end
    if lanes.F then floats(real, lanes) end
  end
  on_bytes(instructions)
  constants(instructions)
end
