-- The operand fields of an instruction word, under the names that the Power ISA gives them. Bits count
-- from the least significant, unlike the ISA's.

---@type table<string, ldag.Field>
local fields = {
  BF = { bits = "25:23", class = "condition" },
  BFA = { bits = "20:18", class = "condition" },
  CR = { bits = "20:18", class = "condition" },
  BASE = { bits = "20:16", class = "integer", frame = true },
  RSB = { bits = "25:21 15:11", class = "integer" },
  -- The assembler puts r13 where a relocation stands for it.
  THREAD = { bits = "" },
  SI = { bits = "15:0", signed = true },
  D = { bits = "15:0", signed = true },
  DS = { bits = "15:2=15:2", signed = true },
  BD = { bits = "15:2=15:2", label = true },
  LI = { bits = "25:2=25:2", label = true },
  SIM = { bits = "20:16", signed = true },
  SH6 = { bits = "15:11 1=5", name = "sh" },
  MB6 = { bits = "10:6 5=5", name = "mb" },
  ME6 = { bits = "10:6 5=5", name = "me" },
  UIM2 = { bits = "17:16", name = "uim" },
  UIM3 = { bits = "18:16", name = "uim" },
  UIM4 = { bits = "19:16", name = "uim" },
  IMM8 = { bits = "18:11", name = "imm" },
  UI = { bits = "15:0" },
  SH = { bits = "15:11" },
  MB = { bits = "10:6" },
  ME = { bits = "5:1" },
  BT = { bits = "25:21" },
  BA = { bits = "20:16" },
  BB = { bits = "15:11" },
  BC = { bits = "10:6" },
  FXM = { bits = "19:12", samples = { 1, 128, 16, 4 } },
  DM = { bits = "9:8" },
  SHB = { bits = "9:6" },
}

for suffix, place in pairs {
  T = { "25:21", 0 },
  S = { "25:21", 0 },
  A = { "20:16", 2 },
  B = { "15:11", 1 },
  C = { "10:6", 3 },
} do
  local bits, wide = place[1], ("%s %d=5"):format(table.unpack(place))
  fields["R" .. suffix] = { bits = bits, class = "integer" }
  fields["FR" .. suffix] = { bits = bits, class = "float" }
  fields["VR" .. suffix] =
    { bits = bits, class = "vector", minimum = 32, maximum = 63, show = "value - 32" }
  -- A VSX field reaches both files, so the name says which of them the operand is taken from.
  fields["X" .. suffix] = { bits = wide, class = "vector" }
  fields["FX" .. suffix] = { bits = wide, class = "float" }
end

return fields
