-- Writes the instruction table as the C array that targets/ppc64le/assembler.h declares.
local fields = require "ldag.targets.ppc64le.fields"
local opcodes = require "ldag.opcodes"

---@param name string
---@return string
local function constant(name)
  return "PPC64LE_" .. name:gsub("%.", "_dot"):upper()
end

---@param name string
---@return string
local function field_row(name)
  local field = fields[name]
  local signed = field.minimum and field.minimum < 0
  return ("{0x%x, %d, %d, STYLE_%s}"):format(
    field.mask,
    field.shift,
    field.high and 1 << field.high or 0,
    (field.style or signed and "signed" or "unsigned"):upper()
  )
end

---@param entry ldag.ppc64le.Instruction
---@return string
local function encoding_row(entry)
  local rows = {}
  for index, name in ipairs(entry.fields or {}) do
    rows[index] = field_row(name)
  end
  return ('  {"%s", 0x%08xu, %s, FORM_%s, %d, {%s}},'):format(
    entry.mnemonic or "",
    entry.word or 0,
    entry.partner and constant(entry.partner) or "0",
    entry.form:upper(),
    #rows,
    #rows > 0 and table.concat(rows, ", ") or "{0}"
  )
end

---@param instructions ldag.ppc64le.Table
---@return string declarations, string definitions
return function(instructions)
  local names, rows = {}, {}
  for _, entry in ipairs(instructions.selectable) do
    rows[#rows + 1] = encoding_row(entry)
  end
  for _, entry in ipairs(instructions.internal) do
    names[#names + 1] = ("  %s = %d,"):format(constant(entry.name), #opcodes.list + #rows)
    rows[#rows + 1] = encoding_row(entry)
  end
  return ("enum {\n%s\n};"):format(table.concat(names, "\n")),
    '#include "targets/ppc64le/assembler.h"\n'
      .. ("const Encoding ppc64le_encodings[] = {\n%s\n};"):format(table.concat(rows, "\n"))
end
