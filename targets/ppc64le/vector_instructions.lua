-- VMX and VSX operations on 128-bit vectors.
--
-- The ISA numbers elements from the most significant end of a register. Lane 0 of the graph is at
-- the least significant end, as `lvx` loads it in little-endian mode.
local word = require((...):match "(.*)%." .. ".notation").word

---@class ldag.ppc64le.VectorInstruction: ldag.Instruction
---@field lanewise? boolean each half of its result comes alike from that half of its operands

local commutative = { commutative = true }

---@param extended integer
---@return integer
local function vmx(extended)
  return word(4, extended, 0)
end

---@param instructions ldag.InstructionTable
local function integers(instructions)
  -- The name has the letter of the lane size, and each size adds 64 to the opcode.
  for _, row in ipairs {
    { "vaddu_m", 0, commutative },
    { "vsubu_m", 1024 },
    { "vmaxu_", 2, commutative },
    { "vmaxs_", 258, commutative },
    { "vminu_", 514, commutative },
    { "vmins_", 770, commutative },
    { "vrl_", 4 },
    { "vsl_", 260, doubleword = 1476 },
    { "vsr_", 516, doubleword = 1732 },
    { "vsra_", 772 },
    { "vcmpequ_", 6, commutative, doubleword = 199 },
    { "vcmpgtu_", 518, doubleword = 711 },
    { "vcmpgts_", 774, doubleword = 967 },
    { "vaddu_s", 512, commutative, sizes = 3 },
    { "vadds_s", 768, commutative, sizes = 3 },
    { "vsubu_s", 1536, sizes = 3 },
    { "vsubs_s", 1792, sizes = 3 },
    { "vmrgh_", 12, sizes = 3 },
    { "vmrgl_", 268, sizes = 3 },
    { "vclz_", 1794, operands = "VRB" },
    { "vpopcnt_", 1795, operands = "VRB" },
    { "vspltis_", 780, { rematerializable = true }, sizes = 3, operands = "SIM" },
  } do
    for size = 1, row.sizes or 4 do
      local name = row[1]:gsub("_", ("bhwd"):sub(size, size))
      local extended = size == 4 and row.doubleword or row[2] + 64 * (size - 1)
      instructions:real(name .. " VRT," .. (row.operands or "VRA,VRB"), vmx(extended), nil, row[3])
    end
  end
  instructions:real("vmuluwm VRT,VRA,VRB", vmx(137), nil, commutative)
  instructions:real("vmuleub VRT,VRA,VRB", vmx(520), nil, commutative)
  instructions:real("vmuloub VRT,VRA,VRB", vmx(8), nil, commutative)
  instructions:real("vmulouw VRT,VRA,VRB", vmx(136), nil, commutative)
  instructions:real("vmladduhm VRT,VRA,VRB,VRC", vmx(34), nil, commutative)
end

---@param instructions ldag.InstructionTable
local function logic(instructions)
  for _, row in ipairs {
    { "xxland", 130, commutative },
    { "xxlandc", 138 },
    { "xxlor", 146, commutative },
    { "xxlxor", 154, commutative },
    { "xxlnor", 162, commutative },
    { "xxlorc", 170 },
    { "xxlnand", 178, commutative },
    { "xxleqv", 186, commutative },
  } do
    instructions:real(row[1] .. " XT,XA,XB", word(60, row[2], 3), nil, row[3])
  end
  -- Bits of the second operand where the third has ones, else of the first.
  instructions:real("xxsel XT,XA,XB,XC", word(60, 3, 4))
end

---@param instructions ldag.InstructionTable
local function floats(instructions)
  -- The opcodes are those for floats; doubles add 32.
  for _, row in ipairs { { "sp", 0 }, { "dp", 32 } } do
    local suffix, step = table.unpack(row)
    for _, binary in ipairs {
      { "xvadd", 64, commutative },
      { "xvsub", 72 },
      { "xvmul", 80, commutative },
      { "xvdiv", 88 },
      { "xvmax", 192 },
      { "xvmin", 200 },
      { "xvcpsgn", 208 },
      { "xvcmpeq", 67, commutative },
      { "xvcmpgt", 75 },
      { "xvcmpge", 83 },
      { "xvmadda", 65, { tied = 1 } },
    } do
      local syntax = binary[1] .. suffix .. " XT,XA,XB"
      instructions:real(syntax, word(60, binary[2] + step, 3), nil, binary[3])
    end
    for _, unary in ipairs {
      { "xvsqrt_", 139 },
      { "xvabs_", 409 },
      { "xvneg_", 441 },
      { "xvr_i", 137 },
      { "xvr_iz", 153 },
      { "xvr_ip", 169 },
      { "xvr_im", 185 },
      { "xvr_ic", 171 },
    } do
      instructions:real(unary[1]:gsub("_", suffix) .. " XT,XB", word(60, unary[2] + 2 * step, 2))
    end
  end
  for _, row in ipairs {
    { "xvcvspuxws", 136 },
    { "xvcvspsxws", 152 },
    { "xvcvuxwsp", 168 },
    { "xvcvsxwsp", 184 },
    { "xvcvdpuxds", 456 },
    { "xvcvdpsxds", 472 },
    { "xvcvuxddp", 488 },
    { "xvcvsxddp", 504 },
  } do
    instructions:real(row[1] .. " XT,XB", word(60, row[2], 2))
  end
end

---@param instructions ldag.InstructionTable
local function permutations(instructions)
  instructions:real("vperm VRT,VRA,VRB,VRC", vmx(43))
  instructions:real("vbpermq VRT,VRA,VRB", vmx(1356))
  instructions:real("vsldoi VRT,VRA,VRB,SHB", vmx(44))
  instructions:real("vpkuhum VRT,VRA,VRB", vmx(14))
  instructions:real("vpkuwum VRT,VRA,VRB", vmx(78))
  instructions:real("vpkudum VRT,VRA,VRB", vmx(1102))
  instructions:real("vmrgew VRT,VRA,VRB", vmx(1932))
  instructions:real("vmrgow VRT,VRA,VRB", vmx(1676))
  instructions:real("vspltb VRT,VRB,UIM4", vmx(524))
  instructions:real("vsplth VRT,VRB,UIM3", vmx(588))
  instructions:real("vspltw VRT,VRB,UIM2", vmx(652))
  instructions:real("xxpermdi XT,XA,XB,DM", word(60, 10, 3))
  -- From POWER9 on.
  instructions:real("xxspltib XT,IMM8", word(60, 360), nil, { rematerializable = true })
end

-- A scalar is element 0 of a VSX register, which is the last lane.
---@param instructions ldag.InstructionTable
local function transfers(instructions)
  instructions:real("mtvsrd XT,RA", word(31, 179))
  instructions:real("mfvsrd RA,XS", word(31, 51))
  instructions:real("xxpermdi XT,FXA,FXB,DM", word(60, 10, 3), nil, { name = "join_doubles" })
  instructions:real("xxpermdi FXT,XA,XB,DM", word(60, 10, 3), nil, { name = "pick_double" })
  instructions:real("xscvdpspn XT,FXB", word(60, 267, 2), nil, { name = "float_to_element" })
  instructions:real("xscvspdpn FXT,XB", word(60, 331, 2), nil, { name = "element_to_float" })
end

---@param instructions ldag.InstructionTable
return function(instructions)
  local first = #instructions + 1
  integers(instructions)
  logic(instructions)
  floats(instructions)
  for index = first, #instructions do
    local entry = instructions[index] --[[@as ldag.ppc64le.VectorInstruction]]
    entry.lanewise = not (entry.name:find "^vmrg" or entry.name:find "^vspltis")
  end
  permutations(instructions)
  transfers(instructions)
end
