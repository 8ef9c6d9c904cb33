-- The operand fields of an instruction word, under the names that the Power ISA gives them.

---@class ldag.ppc64le.Field
---@field shift integer where its lowest bit goes
---@field mask integer the bits of the operand that go there
---@field high? integer where bit 5 of the operand goes, for a field that is split
---@field class? string of a register; any other operand is an immediate
---@field minimum? integer
---@field maximum? integer
---@field multiple? integer
---@field style? "base"|"relative" printed in brackets, or as a distance from the instruction

---@type table<string, ldag.ppc64le.Field>
local fields = {
  BF = { shift = 23, mask = 7, class = "condition" },
  BFA = { shift = 18, mask = 7, class = "condition" },
  BASE = { shift = 16, mask = 31, class = "integer", style = "base" },
  SI = { shift = 0, mask = 0xffff, minimum = -0x8000, maximum = 0x7fff },
  DS = { shift = 0, mask = 0xfffc, minimum = -0x8000, maximum = 0x7ffc, multiple = 4 },
  BD = {
    shift = 0,
    mask = 0xfffc,
    minimum = -0x8000,
    maximum = 0x7ffc,
    multiple = 4,
    style = "relative",
  },
  SIM = { shift = 16, mask = 31, minimum = -16, maximum = 15 },
  SH6 = { shift = 11, mask = 31, high = 1, minimum = 0, maximum = 63 },
  MB6 = { shift = 6, mask = 31, high = 5, minimum = 0, maximum = 63 },
}
fields.D, fields.ME6 = fields.SI, fields.MB6

for suffix, place in pairs {
  T = { 21, 0 },
  S = { 21, 0 },
  A = { 16, 2 },
  B = { 11, 1 },
  C = { 6, 3 },
} do
  local shift, high = table.unpack(place)
  fields["R" .. suffix] = { shift = shift, mask = 31, class = "integer" }
  fields["FR" .. suffix] = { shift = shift, mask = 31, class = "float" }
  fields["VR" .. suffix] = { shift = shift, mask = 31, class = "vector" }
  -- A VSX field reaches both files, so the name says which of them the operand is taken from.
  fields["X" .. suffix] = { shift = shift, mask = 31, high = high, class = "vector" }
  fields["FX" .. suffix] = { shift = shift, mask = 31, high = high, class = "float" }
end

-- Unsigned immediates, as { shift, bits }.
for name, place in pairs {
  UI = { 0, 16 },
  SH = { 11, 5 },
  MB = { 6, 5 },
  ME = { 1, 5 },
  BO = { 21, 5 },
  BT = { 21, 5 },
  BA = { 16, 5 },
  BB = { 11, 5 },
  BC = { 6, 5 },
  FXM = { 12, 8 },
  DM = { 8, 2 },
  SHB = { 6, 4 },
  UIM2 = { 16, 2 },
  UIM3 = { 16, 3 },
  UIM4 = { 16, 4 },
  IMM8 = { 11, 8 },
} do
  local mask = (1 << place[2]) - 1
  fields[name] = { shift = place[1], mask = mask, minimum = 0, maximum = mask }
end

return fields
