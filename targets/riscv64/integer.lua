-- Arithmetic and logic: RV64I and the extension M.
--
-- A word is written as the ISA manual's opcode map has it: funct7 << 25 | funct3 << 12 | opcode.

local OP, OP_WORD, OP_IMMEDIATE, OP_IMMEDIATE_WORD = 0x33, 0x3b, 0x13, 0x1b

---@param instructions ldag.InstructionTable
local function arithmetic(instructions)
  -- The name, funct7 and funct3, and the operation. `w` says that there is a form on words.
  for _, row in ipairs {
    { "add", 0, 0, "add", w = true, commutative = true },
    { "sub", 32, 0, "sub", w = true },
    { "xor", 0, 4, "bxor", commutative = true },
    { "or", 0, 6, "bor", commutative = true },
    { "and", 0, 7, "band", commutative = true },
    { "mul", 1, 0, "mul", w = true, commutative = true },
    { "mulh", 1, 1, "smulh", commutative = true },
    { "mulhu", 1, 3, "umulh", commutative = true },
    { "div", 1, 4, "sdiv", w = true },
    { "divu", 1, 5, "udiv", w = true },
    { "rem", 1, 6, "srem", w = true },
    { "remu", 1, 7, "urem", w = true },
  } do
    local name, word, operation = row[1], row[2] << 25 | row[3] << 12, row[4]
    local properties = { commutative = row.commutative }
    instructions:real(name .. " RD,RS1,RS2", word | OP, operation .. "(rs1, rs2)", properties)
    if row.w then
      local meaning = ("sext<i64>(%s(rs1<i32>, rs2<i32>))"):format(operation)
      instructions:real(name .. "w RD,RS1,RS2", word | OP_WORD, meaning, properties)
    end
  end
  instructions:real("slt RD,RS1,RS2", 2 << 12 | OP, "zext<i64>(slt(rs1, rs2))")
  instructions:real("sltu RD,RS1,RS2", 3 << 12 | OP, "zext<i64>(ult(rs1, rs2))")

  instructions:real("addi RD,RS1,IMM", OP_IMMEDIATE, "add(rs1, imm)")
  instructions:real("slti RD,RS1,IMM", 2 << 12 | OP_IMMEDIATE, "zext<i64>(slt(rs1, imm))")
  instructions:real("sltiu RD,RS1,IMM", 3 << 12 | OP_IMMEDIATE, "zext<i64>(ult(rs1, imm))")
  instructions:real("xori RD,RS1,IMM", 4 << 12 | OP_IMMEDIATE, "bxor(rs1, imm)")
  instructions:real("ori RD,RS1,IMM", 6 << 12 | OP_IMMEDIATE, "bor(rs1, imm)")
  instructions:real("andi RD,RS1,IMM", 7 << 12 | OP_IMMEDIATE, "band(rs1, imm)")
  instructions:real("addiw RD,RS1,IMM", OP_IMMEDIATE_WORD, "sext<i64>(add(rs1<i32>, imm))")
  instructions:real("sext.w RD,RS1", OP_IMMEDIATE_WORD, "sext<i64>(rs1<i32>)")
  instructions:hidden("mv RD,RS1", OP_IMMEDIATE)
  instructions:hidden("nop", OP_IMMEDIATE)
end

---@param instructions ldag.InstructionTable
local function shifts(instructions)
  for _, row in ipairs { { "sll", 0, 1, "shl" }, { "srl", 0, 5, "lshr" }, { "sra", 32, 5, "ashr" } } do
    local name, word = row[1], row[2] << 25 | row[3] << 12
    local whole, half = row[4] .. "(rs1, %s)", "sext<i64>(" .. row[4] .. "(rs1<i32>, %s))"
    instructions:real(name .. " RD,RS1,RS2", word | OP, whole:format "band(rs2, 63)")
    instructions:real(name .. "w RD,RS1,RS2", word | OP_WORD, half:format "band(rs2<i32>, 31)")
    instructions:real(name .. "i RD,RS1,SHAMT", word | OP_IMMEDIATE, whole:format "shamt")
    instructions:real(name .. "iw RD,RS1,SHAMTW", word | OP_IMMEDIATE_WORD, half:format "shamt")
  end
end

---@param instructions ldag.InstructionTable
local function constants(instructions)
  instructions:hidden("lui RD,UPPER", 0x37)
  instructions:hidden("auipc RD,UPPER", 0x17)
  -- The low 12 bits count as signed, so the rest is rounded.
  instructions:sequence("upper(value)", "return value + 0x800 >> 12 & 0xfffff")
  instructions:sequence(
    "load_immediate(to, value)",
    [[
    if fits(value, 12) then
      addi to, zero, value
    else
      lui to, upper(value)
      if value & 0xfff then addiw to, to, signed(value, 12) end
    end
  ]]
  )
  instructions:sequence(
    "add_immediate(to, from, value)",
    [[
    if fits(value, 12) then
      addi to, from, value
    else
      load_immediate t1, value
      add to, from, t1
    end
  ]]
  )
  local value = { name = "value", kind = "immediate", minimum = -1 << 31, maximum = (1 << 31) - 1 }
  instructions:cheap(
    "li",
    "integer",
    { value },
    "add<i64>(0, value)",
    "load_immediate result, value"
  )
end

---@param instructions ldag.InstructionTable
return function(instructions)
  arithmetic(instructions)
  shifts(instructions)
  constants(instructions)
end
