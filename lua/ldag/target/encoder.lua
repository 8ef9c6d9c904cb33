-- Compiles the `Encoder` of core/target/encoder.h from a description: its object format, fields,
-- machine instructions, relocations and templates.
local compile_template = require "ldag.target.templates"
local convention = require "ldag.target.convention"
local keys = require "ldag.keys"
local links = require "ldag.target.links"
local primitives = require "ldag.target.primitives"

---@class ldag.target.Encoder
---@field subject ldag.target.Subject
---@field table ldag.InstructionTable
---@field record table what is made
---@field names ldag.target.Names
---@field texts { size: integer, [integer]: string }
---@field offsets table<string, integer> of the texts
---@field field_numbers table<string, integer>
local Encoder = {}
Encoder.__index = Encoder

local SEQUENCE, SYNTAX_FIELD = 0x8000, "\1"

local constants =
  { ["false"] = 0, ["true"] = 1, acquire = 3, release = 4, acquire_release = 5, sequential = 6 }

---@param text string
---@return integer offset
function Encoder:text(text)
  if not self.offsets[text] then
    -- What a target's own encoder is given may be a struct.
    local texts, padded = self.texts, text .. ("\0"):rep(8 - #text % 8)
    self.offsets[text], texts[#texts + 1], texts.size = texts.size, padded, texts.size + #padded
  end
  return self.offsets[text]
end

---@param sequence ldag.target.Sequence
---@param index? integer its place, if that is reserved
---@return integer routine
function Encoder:sequence(sequence, index)
  local compiled, record = compile_template(self.names, sequence), self.record
  index = index or #record.sequences + 1
  record.sequences[index] = {
    code = #record.code,
    name = self:text(sequence.name),
    parameter_count = #sequence.parameters,
    variable_count = compiled.variable_count,
    reads_when = compiled.reads_when,
  }
  table.move(compiled.code, 1, #compiled.code, #record.code + 1, record.code)
  return SEQUENCE | index - 1
end

---@param name string
---@param expression? string in terms of `parameters`
---@param parameters string[]
---@param place ldag.target.Place
---@return integer? routine
function Encoder:formula(name, expression, parameters, place)
  local text = expression and "return " .. expression
  return text and self:sequence { name = name, parameters = parameters, text = text, place = place }
end

function Encoder:fields()
  local record = self.record
  for name, field in keys.sorted(self.table.fields or {}) do
    self.subject.place = field.place
    if field.class then self.subject:class(field.class) end
    local first = #record.spellings
    for index, spelling in ipairs(field.spellings or {}) do
      record.spellings[first + index] = self:text(spelling)
    end
    self.field_numbers[name] = #record.fields
    record.fields[#record.fields + 1] = {
      minimum = field.minimum,
      maximum = field.maximum,
      multiple = field.multiple,
      name = self:text(name),
      spellings = field.spellings and first,
      encode = self:formula(name, field.encode, { "value" }, field.place),
      show = self:formula(name, field.show, { "value" }, field.place),
      kind = field.class and 1 or field.label and 2 or 0,
      piece_count = #field.pieces,
      pieces = field.pieces,
    }
  end
end

---@param form ldag.target.Form
---@return boolean
function Encoder:is_branch(form)
  local last = form.fields and self.table.fields[form.fields[#form.fields]]
  return last and last.label or false
end

---@param form ldag.target.Form
---@param key "opposite"|"farther"
---@return integer? routine
function Encoder:related_branch(form, key)
  local name = form[key]
  if not name then return nil end
  local other = self.subject:find(self.table.routines, name, "instruction") --[[@as ldag.target.Form]]
  if not (self:is_branch(form) and self:is_branch(other) and #other.fields == #form.fields) then
    self.subject:fail(name, "'%s' and '%s' must be branches with as many fields", form.name, name)
  elseif key == "farther" and other.bytes <= form.bytes then
    self.subject:fail(name, "'%s' must be longer than '%s'", name, form.name)
  elseif key == "opposite" and (other.bytes ~= form.bytes or other.opposite ~= form.name) then
    self.subject:fail(
      name,
      "'%s' must be as long as '%s', and have it as its opposite",
      name,
      form.name
    )
  end
  return self.names.routines[name].number
end

---@param form ldag.target.Form
---@return table
function Encoder:form(form)
  self.subject.place = form.place
  if form.data then return { data = self:text(form.data), field_count = #form.fields } end
  local numbers = {}
  for index, name in ipairs(form.fields) do
    numbers[index] = self.field_numbers[name]
    if self.table.fields[name].label and index < #form.fields then
      self.subject:fail(name, "a label must be the last field")
    end
  end
  local mnemonic, list = form.syntax:match "^(%S+)(.*)$"
  list = list:gsub("%f[%w_]%u[%w_]*", function(name)
    return ((self.table.fields[name].text or "%s"):gsub("%%s", SYNTAX_FIELD, 1))
  end)
  if select(2, list:gsub(SYNTAX_FIELD, "")) ~= #numbers then
    self.subject:fail(form.name, "the 'text' of a field must hold %%s")
  end
  return {
    word = form.word,
    syntax = self:text(mnemonic .. list),
    fields = numbers,
    opposite = self:related_branch(form, "opposite"),
    farther = self:related_branch(form, "farther"),
    field_count = #numbers,
    bytes = form.bytes,
  }
end

function Encoder:declare_names()
  local names, subject = self.names, self.subject
  for _, numbers in ipairs { constants, subject.registers, subject.description.constants or {} } do
    for name, number in pairs(numbers) do
      if math.type(number) ~= "integer" then subject:fail(name, "'%s' must be an integer", name) end
      names.numbers[name] = number
    end
  end
  for index, form in ipairs(self.table.forms or {}) do
    names.routines[form.name] = { number = index, count = #form.fields, is_form = true }
  end
  for index, sequence in ipairs(self.table.sequences or {}) do
    names.routines[sequence.name] = { number = SEQUENCE | index, count = #sequence.parameters }
    self.record.sequences[index + 1] = {}
  end
end

---The names of an instruction's operands as its template gets them.
---@param instruction ldag.Instruction
---@param prefix string
---@param names string[]
---@return string[] names with these added
function Encoder:add_operands(instruction, prefix, names)
  for index, operand in ipairs(instruction.operands) do
    local name = prefix .. (operand.name or ("operand" .. index))
    if operand.kind == "bundle" then
      local bundle = self.subject:find(self.table.by_name, operand.of or operand.name, "bundle")
      if bundle.result ~= "operand" or #prefix > 200 then
        self.subject:fail(bundle.name, "'%s' is no bundle, or holds itself", bundle.name)
      end
      self:add_operands(bundle, name .. ".", names)
    elseif operand.kind ~= "flags" then
      names[#names + 1] = name
    end
  end
  return names
end

function Encoder:expansions()
  local subject, record = self.subject, self.record
  for index, instruction in ipairs(self.table) do
    subject.place, record.expansions[index] = instruction.place, 0
    record.instruction_data[index] = instruction.data and self:text(instruction.data) or 0
    if instruction.template and instruction.place then
      -- What the instruction lacks keeps its place, under no name.
      local own = { instruction.result and "result" or "" }
      for number = 1, 3 do
        own[number + 1] = (instruction.temporaries or {})[number] and "scratch" .. number or ""
      end
      record.expansions[index] = self:sequence {
        name = instruction.name,
        parameters = self:add_operands(instruction, "", own),
        text = instruction.template,
        place = instruction.place,
      }
    elseif instruction.result ~= "operand" and not subject.description.native then
      subject:fail(instruction.name, "'%s' needs a template", instruction.name)
    end
  end
  subject.place = nil
end

---@param name string
---@param count integer
---@param is_optional? boolean
---@return integer? routine
function Encoder:role(name, count, is_optional)
  local subject, routine = self.subject, self.names.routines[name]
  if not routine and not is_optional then
    subject:fail("instructions", "the target needs an instruction or a sequence '%s'", name)
  elseif routine and routine.count ~= count then
    subject.place = self.table.routines[name].place
    subject:fail(name, "'%s' must take %d operands", name, count)
  end
  return routine and routine.number
end

function Encoder:roles()
  local subject, record = self.subject, self.record
  local native = subject.description.native ~= nil
  for index, role in ipairs(primitives.roles) do
    record.roles[index] = self:role(
      role.name,
      role.parameters,
      role.optional or native and role.name == "nop"
    ) or 0
  end
  if not native then
    local jump, nop = self.table.routines.jump, self.table.routines.nop
    if
      not self:is_branch(jump --[[@as ldag.target.Form]])
      or jump.opposite
      or not nop.word
    then
      subject:fail("jump", "'jump' and 'nop' must be machine instructions, the first with a label")
    end
  end
  record.class_routines = {}
  for index, class in ipairs(subject.description.classes) do
    record.class_routines[index] = {}
    for _, job in ipairs { "move", "swap", "spill", "reload" } do
      record.class_routines[index][job] = self:role(job .. "_" .. class.name, 2)
    end
  end
end

function Encoder:registers()
  local subject, record = self.subject, self.record
  local numbering, number, column = subject.description.numbering or {}, 0, 0
  for name, restart in keys.sorted(numbering) do
    subject:register(name)
    subject:check(restart, { number = "integer?", dwarf = "integer?" }, "a numbering", name)
  end
  for index, name in ipairs(subject.description.registers) do
    local restart = numbering[name] or {}
    number, column = restart.number or number, restart.dwarf or column
    record.register_numbers[index] = subject:within(number, 0, 255, "numbering")
    record.register_columns[index] = subject:within(column, 0, 255, "numbering")
    number, column = number + 1, column + 1
  end
  local frame = subject.description.frame
  record.stack_pointer = subject:register(frame.stack_pointer)
  record.stack_pointer_column = record.register_columns[record.stack_pointer + 1]
  record.return_address_column = frame.return_address_column
    or record.register_columns[subject:register(frame.link_register) + 1]
    or subject:fail("frame", "'frame' needs a 'link_register' or a 'return_address_column'")
  record.entry_frame_offset = subject:within(frame.pushed_bytes or 0, 0, 8, "pushed_bytes")
end

local object_shape = {
  machine = "integer",
  flags = "integer?",
  directives = "string?",
  code_symbol = "string?",
  absolute64 = "integer",
  absolute32 = "integer",
  relative64 = "integer?",
  relative32 = "integer",
  protection_property = "integer?",
  large_section_flag = "integer?",
  function_alignment = "integer",
  loop_alignment = "integer",
  instruction_alignment = "integer",
}

function Encoder:object()
  local subject, record = self.subject, self.record
  local object = subject.description.object
  subject:check(object, object_shape, "'object'", "object")
  for key, value in pairs(object) do
    if math.type(value) then
      subject:within(value, 0, key == "machine" and 0xffff or 0xffffffff, key)
    end
  end
  record.elf_machine, record.elf_flags = object.machine, object.flags
  for _, kind in ipairs { "absolute64", "absolute32", "relative64", "relative32" } do
    record["relocation_" .. kind] = object[kind]
  end
  record.protection_property, record.code_symbol = object.protection_property, object.code_symbol
  record.large_section_flag, record.file_directives = object.large_section_flag, object.directives
  record.function_alignment_log2 = subject:log2(object.function_alignment, "function_alignment")
  record.loop_alignment_log2 = subject:log2(object.loop_alignment, "loop_alignment")
  record.code_alignment =
    subject:within(object.instruction_alignment, 1, 8, "instruction_alignment")
end

---@param subject ldag.target.Subject
---@return table record an `Encoder`
return function(subject)
  local record = { forms = { {} }, sequences = { {} }, spellings = { 0 } }
  for key in ("code fields expansions instruction_data roles"):gmatch "%S+" do
    record[key] = {}
  end
  record.register_numbers, record.register_columns = {}, {}
  local self = setmetatable({
    subject = subject,
    table = subject.description.instructions,
    record = record,
    names = { numbers = {}, classes = subject.classes, routines = {}, relocations = {} },
    texts = { size = 0 },
    offsets = {},
    field_numbers = {},
  }, Encoder)
  function self.names.text(text)
    return self:text(text)
  end
  self:text ""
  local frame = convention.frame(subject)
  record.frame = { frame }
  self:object()
  self:registers()
  self:declare_names()
  record.relocations = links.relocations(subject, self.names)
  local jit = links.jit(subject, self.names)
  record.jit = jit and { jit }
  self:fields()
  for index, form in ipairs(self.table.forms or {}) do
    record.forms[index + 1] = self:form(form)
  end
  for index, sequence in ipairs(self.table.sequences or {}) do
    self:sequence(sequence, index + 1)
  end
  self:expansions()
  self:roles()
  record.form_count, record.sequence_count = #record.forms, #record.sequences
  record.relocation_count, record.text = #record.relocations, table.concat(self.texts)
  return record
end
