-- Scalar floating point.
local notation = require((...):match "(.*)%." .. ".notation")

---@param instructions ldag.InstructionTable
---@param size ldag.aarch64.Size
local function conversions(instructions, size)
  local float = size.R:upper()
  for _, integer in ipairs(notation.integers) do
    local word, letter = 0x1e200000 | size.WORD | integer.WORD, integer.R:upper()
    ---@param mnemonic string
    ---@param bits integer
    ---@param operation string
    local function to_float(mnemonic, bits, operation)
      local meaning = ("%s<%s>(rn<%s>)"):format(operation, size.T, integer.T)
      local properties = { name = mnemonic .. size.R .. integer.R }
      instructions:real(
        ("%s %sD,%sN"):format(mnemonic, float, letter),
        word | bits << 16,
        meaning,
        properties
      )
    end
    ---@param mnemonic string
    ---@param bits integer
    ---@param operation string
    local function to_integer(mnemonic, bits, operation)
      local meaning = notation.whole(integer, ("%s<T>(rn<%s>)"):format(operation, size.T))
      local properties = { name = mnemonic .. integer.R .. size.R }
      instructions:real(
        ("%s %sD,%sN"):format(mnemonic, letter, float),
        word | bits << 16,
        meaning,
        properties
      )
    end
    to_float("scvtf", 2, "sitofp")
    to_float("ucvtf", 3, "uitofp")
    to_integer("fcvtzs", 24, "fptosi_sat")
    to_integer("fcvtzu", 25, "fptoui_sat")
    if integer.BITS == size.BITS then
      to_integer("fmov", 6, "bitcast")
      to_float("fmov", 7, "bitcast")
    end
  end
end

---@param instructions ldag.InstructionTable
---@param size ldag.aarch64.Size
local function arithmetic(instructions, size)
  local real = notation.sized(instructions, size).real
  for index, row in ipairs {
    { "fmul", "fmul", true },
    { "fdiv", "fdiv" },
    { "fadd", "fadd", true },
    { "fsub", "fsub" },
    { "fmax", "maximum", true },
    { "fmin", "minimum", true },
    { "fmaxnm", "maxnum", true },
    { "fminnm", "minnum", true },
  } do
    real(
      row[1] .. " _D,_N,_M",
      0x1e200800 | index - 1 << 12,
      row[2] .. "(rn<T>, rm<T>)",
      { commutative = row[3] }
    )
  end
  for _, row in ipairs {
    { "fabs", 1, "fabs" },
    { "fneg", 2, "fneg" },
    { "fsqrt", 3, "sqrt" },
    { "frintn", 8, "roundeven" },
    { "frintp", 9, "ceil" },
    { "frintm", 10, "floor" },
    { "frintz", 11, "ftrunc" },
    { "frinta", 12, "round" },
    { "frintx", 14, "rint" },
    { "frinti", 15, "nearbyint" },
  } do
    real(row[1] .. " _D,_N", 0x1e204000 | row[2] << 15, row[3] .. "(rn<T>)")
  end
  real("fmadd _D,_N,_M,_A", 0x1f000000, "fma(rn<T>, rm<T>, ra<T>)")
  real("fmsub _D,_N,_M,_A", 0x1f008000, "fma(fneg(rn<T>), rm<T>, ra<T>)")
  real("fnmadd _D,_N,_M,_A", 0x1f200000, "fma(fneg(rn<T>), rm<T>, fneg(ra<T>))")
  real("fnmsub _D,_N,_M,_A", 0x1f208000, "fma(rn<T>, rm<T>, fneg(ra<T>))")

  local is_single = size.BITS == 32
  local magnitude = is_single and "(0x7c0 + (code + 64) % 128 << 19)"
    or "(0x3fc0 + (code + 64) % 128 << 48)"
  local bits = ("bitcast<T>((code // 128 * (1 << BITS - 1) + %s)<iBITS>)"):format(magnitude)
  real("fmov _D,#FLOAT", 0x1e201000, bits, { suffix = "immediate", rematerializable = true })

  local letter = size.R:upper()
  instructions:pseudo(
    "copysign" .. size.R,
    "float",
    { letter .. "N", letter .. "M" },
    { tied = 1, meaning = notation.fill("copysign(rn<T>, rm<T>)", size) },
    (is_single and "mvni.4s v31, 0x80, 24" or "movi.16b v31, 255; fneg.2d v31, v31")
      .. "; bif result, rm, v31"
  )
end

---@param instructions ldag.InstructionTable
return function(instructions)
  for _, size in ipairs(notation.floats) do
    arithmetic(instructions, size)
    conversions(instructions, size)
  end
  instructions:real("fcvt SD,DN", 0x1e624000, "fptrunc<float>(rn<double>)", { name = "fcvtsd" })
  instructions:real("fcvt DD,SN", 0x1e22c000, "fpext<double>(rn<float>)", { name = "fcvtds" })
  instructions:real("movi DD,#0", 0x2f00e400, "0", { name = "zero_float", rematerializable = true })
  instructions:hidden("fmov DD,DN", 0x1e604000)
end
