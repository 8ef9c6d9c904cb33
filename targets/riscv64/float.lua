-- Floating point: the extensions F and D.

local OP = 0x53
-- In the place of funct3: round as the program has asked, or toward zero.
local DYNAMIC, TOWARD_ZERO = 7 << 12, 1 << 12

---@param instructions ldag.InstructionTable
---@param type "float"|"double"
---@param letter string
---@param format integer the bits that name the type
local function for_type(instructions, type, letter, format)
  ---@param syntax string with `_` for the letter
  ---@param word integer
  ---@param meaning string with `T` for the type
  ---@param properties? table
  local function real(syntax, word, meaning, properties)
    instructions:real(syntax:gsub("_", letter), word | format, meaning:gsub("T", type), properties)
  end
  local commutative = { commutative = true }
  real("fadd._ FD,FS1,FS2", 0 << 27 | DYNAMIC | OP, "fadd(fs1<T>, fs2<T>)", commutative)
  real("fsub._ FD,FS1,FS2", 1 << 27 | DYNAMIC | OP, "fsub(fs1<T>, fs2<T>)")
  real("fmul._ FD,FS1,FS2", 2 << 27 | DYNAMIC | OP, "fmul(fs1<T>, fs2<T>)", commutative)
  real("fdiv._ FD,FS1,FS2", 3 << 27 | DYNAMIC | OP, "fdiv(fs1<T>, fs2<T>)")
  real("fsqrt._ FD,FS1", 11 << 27 | DYNAMIC | OP, "sqrt(fs1<T>)")
  real("fsgnj._ FD,FS1,FS2", 4 << 27 | OP, "copysign(fs1<T>, fs2<T>)")
  real("fneg._ FD,FS12", 4 << 27 | 1 << 12 | OP, "fneg(fs1<T>)")
  real("fabs._ FD,FS12", 4 << 27 | 2 << 12 | OP, "fabs(fs1<T>)")
  real("fmin._ FD,FS1,FS2", 5 << 27 | OP, "minnum(fs1<T>, fs2<T>)")
  real("fmax._ FD,FS1,FS2", 5 << 27 | 1 << 12 | OP, "maxnum(fs1<T>, fs2<T>)")

  real("fmadd._ FD,FS1,FS2,FS3", DYNAMIC | 0x43, "fma(fs1<T>, fs2<T>, fs3<T>)")
  real("fmsub._ FD,FS1,FS2,FS3", DYNAMIC | 0x47, "fma(fs1<T>, fs2<T>, fneg(fs3<T>))")
  real("fnmsub._ FD,FS1,FS2,FS3", DYNAMIC | 0x4b, "fma(fneg(fs1<T>), fs2<T>, fs3<T>)")
  real("fnmadd._ FD,FS1,FS2,FS3", DYNAMIC | 0x4f, "fma(fneg(fs1<T>), fs2<T>, fneg(fs3<T>))")

  real("fle._ RD,FS1,FS2", 20 << 27 | OP, "zext<i64>(fole(fs1<T>, fs2<T>))")
  real("flt._ RD,FS1,FS2", 20 << 27 | 1 << 12 | OP, "zext<i64>(folt(fs1<T>, fs2<T>))")
  real("feq._ RD,FS1,FS2", 20 << 27 | 2 << 12 | OP, "zext<i64>(foeq(fs1<T>, fs2<T>))")

  for index, row in ipairs {
    { "w", "sext<i64>(fptosi<i32>(fs1<T>))", "sitofp<T>(rs1<i32>)" },
    { "wu", "sext<i64>(fptoui<i32>(fs1<T>))", "uitofp<T>(rs1<i32>)" },
    { "l", "fptosi<i64>(fs1<T>)", "sitofp<T>(rs1)" },
    { "lu", "fptoui<i64>(fs1<T>)", "uitofp<T>(rs1)" },
  } do
    local word, is_exact = index - 1 << 20 | OP, type == "double" and index <= 2
    real(("fcvt.%s._ RD,FS1,rtz"):format(row[1]), 24 << 27 | TOWARD_ZERO | word, row[2])
    real(("fcvt._.%s FD,RS1"):format(row[1]), 26 << 27 | (is_exact and 0 or DYNAMIC) | word, row[3])
  end
end

---@param instructions ldag.InstructionTable
return function(instructions)
  local DOUBLE = 1 << 25
  for_type(instructions, "float", "s", 0)
  for_type(instructions, "double", "d", DOUBLE)
  instructions:real(
    "fcvt.s.d FD,FS1",
    8 << 27 | 1 << 20 | DYNAMIC | OP,
    "fptrunc<float>(fs1<double>)"
  )
  instructions:real("fcvt.d.s FD,FS1", 8 << 27 | DOUBLE | OP, "fpext<double>(fs1<float>)")
  instructions:real("fmv.x.w RD,FS1", 28 << 27 | OP, "sext<i64>(bitcast<i32>(fs1<float>))")
  instructions:real("fmv.x.d RD,FS1", 28 << 27 | DOUBLE | OP, "bitcast<i64>(fs1<double>)")
  instructions:real("fmv.w.x FD,RS1", 30 << 27 | OP, "bitcast<float>(rs1<i32>)")
  instructions:real("fmv.d.x FD,RS1", 30 << 27 | DOUBLE | OP, "bitcast<double>(rs1)")
  instructions:hidden("fmv.d FD,FS12", 4 << 27 | DOUBLE | OP)
end
