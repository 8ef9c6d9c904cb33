-- The operand fields, as the diagrams of the ISA manual have them.
local registers = require((...):match "(.*)%." .. ".registers")

local integer, float = registers.integer, registers.float

---@type table<string, ldag.Field>
return {
  RD = { bits = "11:7", class = "integer", spellings = integer },
  -- A rule gives `undef` for the register that is always zero.
  RS1 = { bits = "19:15", class = "integer", spellings = integer, absent = true },
  RS2 = { bits = "24:20", class = "integer", spellings = integer, absent = true },
  BASE = { bits = "19:15", class = "integer", spellings = integer, frame = true },
  FD = { bits = "11:7", class = "float", spellings = float },
  FS1 = { bits = "19:15", class = "float", spellings = float },
  FS2 = { bits = "24:20", class = "float", spellings = float },
  FS3 = { bits = "31:27", class = "float", spellings = float },
  FS12 = { bits = "19:15 24:20", class = "float", spellings = float, name = "fs1" },

  IMM = { bits = "31:20", signed = true },
  STORE = { bits = "31:25=11:5 11:7", signed = true, name = "imm" },
  UPPER = { bits = "31:12" },
  SHAMT = { bits = "25:20" },
  SHAMTW = { bits = "24:20", name = "shamt" },

  BRANCH = { bits = "31=12 30:25=10:5 11:8=4:1 7=11", label = true },
  JUMP = { bits = "31=20 30:21=10:1 20=11 19:12=19:12", label = true },
  -- An `auipc` and a `jalr` as one word. The second adds a signed number, which the first makes up for.
  FAR = {
    bits = "31:12=31:12 63:52",
    label = true,
    encode = "value + (value & 0x800) * 2",
    minimum = -0x80000000,
    maximum = 0x7ffff7fe,
    multiple = 2,
  },
}
