-- A target's instruction table. One entry gives an instruction's encoding, its assembly syntax, the
-- allocator's constraints and its meaning. doc/target-language.md is the manual.
local checks = require "ldag.target.checks"
local keys = require "ldag.keys"
local place = require "ldag.target.place"

---A machine instruction: what a template can write.
---@class ldag.target.Form
---@field name string
---@field syntax string
---@field word integer its encoding, with every field zero
---@field fields string[]
---@field bytes integer
---@field opposite? string
---@field farther? string
---@field data? string for the target's own encoder, in place of a word
---@field place ldag.target.Place

---@class ldag.target.Sequence
---@field name string
---@field parameters string[]
---@field text string
---@field place ldag.target.Place

---A list of what rules may select.
---@class ldag.InstructionTable
---@field [integer] ldag.Instruction
---@field fields table<string, ldag.Field>
---@field by_name table<string, ldag.Instruction>
---@field forms ldag.target.Form[]
---@field sequences ldag.target.Sequence[]
---@field place? ldag.target.Place of what is being declared, if that is not the caller
---@field routines table<string, ldag.target.Form|ldag.target.Sequence> both, by name
local Table = {}
Table.__index = Table

local field_shape = {
  bits = "string",
  class = "string?",
  label = "boolean?",
  frame = "boolean?",
  absent = "boolean?",
  signed = "boolean?",
  name = "string?",
  minimum = "integer?",
  maximum = "integer?",
  multiple = "integer?",
  text = "string?",
  spellings = "string[]?",
  encode = "string?",
  show = "string?",
  samples = "integer[]?",
}

---@param word string
---@param format string
---@param ... any
---@return any never
local function fail(word, format, ...)
  return place.raise(place.of_caller(), word, 1, format, ...)
end

---@param bits string as a field has them
---@return { from: integer, to: integer, width: integer }[]?
---@return string? problem
function Table.pieces(bits)
  local pieces = {}
  for piece in bits:gmatch "%S+" do
    local high, low, source_high, source_low = piece:match "^(%d+):?(%d*)=?(%d*):?(%d*)$"
    local to = tonumber(low ~= "" and low or high or "") or 64
    local width = (tonumber(high or "") or 0) - to + 1
    local from = tonumber(source_low ~= "" and source_low or source_high or "") or 0
    local top = tonumber(source_high or "") or width - 1
    if width < 1 or to + width > 64 or top > 63 or top - from + 1 ~= width then
      return nil, ("'%s' is no piece of a field, such as 11:7 or 11:8=4:1"):format(piece)
    end
    table.insert(pieces, { from = from, to = to, width = width })
  end
  if #pieces > 6 then return nil, "a field has at most 6 pieces" end
  return pieces
end

---@param name string
---@param given ldag.Field
---@return ldag.Field with its pieces and its range
local function complete_field(name, given)
  local problem, word = checks.shape(given, field_shape, ("the field %s"):format(name))
  if problem then fail(word or name, "%s", problem) end
  local field, covered = { place = place.of_caller() }, 0
  for key, value in pairs(given) do
    field[key] = value
  end
  field.pieces, problem = Table.pieces(given.bits)
  for _, piece in ipairs(field.pieces or fail(given.bits, "%s", problem)) do
    covered = covered | (1 << piece.width) - 1 << piece.from
  end
  if covered < 0 or covered >= 1 << 62 then fail(given.bits, "the field %s is too wide", name) end
  local lowest = math.max(covered & -covered, 1)
  if not field.encode and covered + lowest & covered ~= 0 then
    fail(given.bits, "the field %s leaves out bits in the middle of its value", name)
  end
  local span = covered + lowest
  field.multiple = field.multiple or lowest
  field.minimum = field.minimum or (field.signed or field.label) and -span // 2 or 0
  field.maximum = field.maximum
    or field.spellings and field.minimum + #field.spellings - 1
    or ((field.signed or field.label) and span // 2 or span) - field.multiple
  if field.multiple < 1 or field.multiple & field.multiple - 1 ~= 0 then
    fail(name, "the multiple of the field %s must be a power of two", name)
  elseif field.spellings and #field.spellings <= field.maximum - field.minimum then
    fail(name, "the field %s lacks spellings for some of its values", name)
  end
  return field
end

---@param fields table<string, ldag.Field>
---@return ldag.InstructionTable
function Table.new(fields)
  local self = { fields = {}, by_name = {}, forms = {}, sequences = {}, routines = {} }
  setmetatable(self, Table)
  for name, field in keys.sorted(fields) do
    self:field(name, field)
  end
  return self
end

---@param name string it starts with a capital
---@param field ldag.Field
function Table:field(name, field)
  if self.fields[name] then fail(name, "there is a field %s already", name) end
  self.fields[name] = complete_field(name, field)
end

---The operand that a field holds.
---@param name string
---@return ldag.InstructionOperand
function Table:operand(name)
  local field = self.fields[name]
    or fail(name, "unknown field '%s'%s", name, keys.suggest(name, self.fields))
  local operand = { name = field.name or name:lower(), kind = "immediate" }
  if field.class then
    operand.kind, operand.class = "register", field.class
    operand.frame, operand.absent = field.frame, field.absent
  else
    operand.minimum, operand.maximum = field.minimum, field.maximum
    operand.multiple = field.multiple > 1 and field.multiple or nil
  end
  return operand
end

---@param list table[]
---@param routine ldag.target.Form|ldag.target.Sequence
function Table:add_routine(list, routine)
  local other = self.routines[routine.name]
  if other then
    fail(routine.name, "'%s' is declared already, at line %d", routine.name, other.place.line)
  end
  routine.place, self.routines[routine.name] = self.place or place.of_caller(), routine
  table.insert(list, routine)
end

---@param entry ldag.Instruction
---@param properties? table
function Table:add(entry, properties)
  for key, value in pairs(properties or {}) do
    entry[key] = value
  end
  if self.by_name[entry.name] then fail(entry.name, "'%s' is declared already", entry.name) end
  entry.place, self.by_name[entry.name] = self.place or place.of_caller(), entry
  table.insert(self, entry)
end

---A machine instruction that only templates write.
---@param syntax string
---@param word integer
---@param properties? string|{ name?: string, bytes?: integer, opposite?: string, farther?: string } or the name
---@return ldag.target.Form
function Table:hidden(syntax, word, properties)
  properties = type(properties) == "string" and { name = properties } or properties or {}
  local mnemonic, list = tostring(syntax):match "^(%S+) ?(.*)$"
  if not mnemonic or math.type(word) ~= "integer" then
    fail(tostring(syntax), "an instruction needs its syntax and its word")
  end
  local form = { name = properties.name or mnemonic, word = word, fields = {} }
  form.syntax = (mnemonic .. " " .. list:gsub(",%s*", ", ")):gsub(" $", "")
  form.bytes, form.opposite = properties.bytes or 4, properties.opposite
  form.farther = properties.farther
  local taken = word
  for name in list:gmatch "%f[%w_]%u[%w_]*" do
    self:operand(name)
    table.insert(form.fields, name)
    for _, piece in ipairs(self.fields[name].pieces) do
      local bits = (1 << piece.width) - 1 << piece.to
      if taken & bits ~= 0 then
        fail(syntax, "the field %s overlaps other bits of the word", name)
      end
      taken = taken | bits
    end
  end
  if #form.fields > 6 then fail(syntax, "an instruction has at most 6 fields") end
  if form.bytes < 1 or form.bytes > 8 or taken >> 8 * form.bytes ~= 0 then
    fail(syntax, "'%s' does not fit %d bytes", form.name, form.bytes)
  end
  self:add_routine(self.forms, form)
  return form
end

---A machine instruction that rules select. Its first field is its result if that is a register,
---unless it writes memory, ends a block or states its `result`. The others are its operands.
---@param syntax string
---@param word integer
---@param meaning? string
---@param properties? table
function Table:real(syntax, word, meaning, properties)
  properties = properties or {}
  local form = self:hidden(syntax, word, properties)
  local entry, arguments = { name = form.name, operands = {}, meaning = meaning }, {}
  local has_result = properties.result == nil and not (properties.writes or properties.terminator)
  for index, name in ipairs(form.fields) do
    local operand = self:operand(name)
    if self.fields[name].label then
      arguments[index] = "label"
    elseif name == properties.result or index == 1 and has_result and operand.class then
      entry.result, arguments[index] = operand.class, "result"
      -- A tied result is an operand as well.
      if properties.tied then table.insert(entry.operands, 1, operand) end
    else
      arguments[index], entry.operands[#entry.operands + 1] = operand.name, operand
    end
  end
  if properties.reads_flags then
    table.insert(entry.operands, { name = "flags", kind = "flags" })
  end
  entry.template = form.name .. " " .. table.concat(arguments, ", ")
  local class = entry.result
  self:add(entry, properties)
  entry.result = class or entry.result or nil
end

---An instruction that rules select, and that its `template` expands.
---@param name string
---@param result? string
---@param operands (string|ldag.InstructionOperand)[] a string is the name of a field
---@param properties? table
---@param template? string
function Table:pseudo(name, result, operands, properties, template)
  if type(name) ~= "string" or type(operands) ~= "table" then
    fail(tostring(name), "a pseudo-instruction needs its name, its result and a list of operands")
  end
  local entry = { name = name, result = result, operands = {}, template = template }
  for index, operand in ipairs(operands) do
    entry.operands[index] = type(operand) == "string" and self:operand(operand) or operand
  end
  self:add(entry, properties)
end

---A pseudo-instruction that is cheap enough to repeat where its value would be spilled.
---@param name string
---@param result string
---@param operands (string|ldag.InstructionOperand)[]
---@param meaning? string
---@param template string
function Table:cheap(name, result, operands, meaning, template)
  self:pseudo(name, result, operands, { rematerializable = true, meaning = meaning }, template)
end

---A template with a name, which others can use.
---@param header string such as "add_immediate(to, from, value)"
---@param text string
function Table:sequence(header, text)
  local name, list = tostring(header):match "^([%a_][%w_.]*)%((.*)%)$"
  if not name or type(text) ~= "string" then
    fail(tostring(header), 'a sequence needs a header such as "name(a, b)", and a text')
  end
  local parameters = {}
  for parameter in list:gmatch "[^%s,]+" do
    parameters[#parameters + 1] = parameter
  end
  local sequence = { name = name, parameters = parameters, text = text }
  self:add_routine(self.sequences, sequence)
end

return Table
