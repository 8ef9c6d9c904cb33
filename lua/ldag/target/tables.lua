-- Compiles the `TargetTables` of core/target/target.h from a description: what selection and the
-- register allocator know of a target.
local convention = require "ldag.target.convention"
local features = require "ldag.generate.features"
local inline_assembly = require "ldag.target.inline_assembly"
local legality = require "ldag.generate.legality"
local opcodes = require "ldag.opcodes"

local traits =
  { "commutative", "floating", "reads", "effect", "terminator", "pinned", "access", "bits" }
local properties = {
  "early_clobber",
  "rematerializable",
  "clobbers_flags",
  "copy",
  "calls",
  "reversible",
  "uses_scratch",
}
local operand_kinds = { register = 0, immediate = 1, symbol = 2, bundle = 3, flags = 4 }
local KIND_REGISTER, BRANCHES, NONE = 4, 128, 255
local other_results = { operand = 5 << 28, flags = 6 << 28 }

---@param names string[] in the order of their bits
---@param values table<string, any>
---@return integer
local function bits_of(names, values)
  local bits = 0
  for index, name in ipairs(names) do
    if values[name] then bits = bits | 1 << index - 1 end
  end
  return bits
end

---Runs what raises a plain error that quotes the word at fault.
---@generic T
---@param subject ldag.target.Subject
---@param work fun(...): T
---@param ... any
---@return T
local function located(subject, work, ...)
  local done, result = pcall(work, ...)
  if done then return result end
  local message = tostring(result):gsub("^[^%s]*:%d+: ", "")
  return subject:fail(message:match "'(.-)'" or message, "%s", message)
end

local operand_shape = {
  kind = "string",
  name = "string?",
  class = "string?",
  fixed = "string?",
  minimum = "integer?",
  maximum = "integer?",
  multiple = "integer?",
}

---@param subject ldag.target.Subject
---@param name? string
---@param class? string
---@return integer
local function fixed_register(subject, name, class)
  local number = subject:register(name)
  if name and not subject:allocates(tostring(class), name) then
    subject:fail(name, "the register '%s' is not of the class '%s'", name, class)
  end
  return number
end

---@param subject ldag.target.Subject
---@param operand ldag.InstructionOperand
---@return table
local function operand_record(subject, operand)
  return {
    kind = subject:find(operand_kinds, operand.kind, "kind of operand"),
    accepts = bits_of({ "frame", "symbol", "absent" }, operand),
    register_class = operand.kind == "register" and subject:class(operand.class) or 0,
    fixed = fixed_register(subject, operand.fixed, operand.class),
    multiple = subject:within(operand.multiple or 1, 1, 255, "multiple"),
    minimum = operand.minimum or math.mininteger,
    maximum = operand.maximum or math.maxinteger,
  }
end

---Whether it goes to a `label`, or takes a condition.
---@param instruction ldag.Instruction
---@return boolean
local function branches(instruction)
  local found = tostring(instruction.template):find "%f[%w_]label%f[^%w_]" ~= nil
  for _, operand in ipairs(instruction.template and {} or instruction.operands) do
    found = found or operand.kind == "bundle" or operand.kind == "flags"
  end
  return found and instruction.terminator or false
end

local COMMUTATIVE = 1
local joins_shape = { result_of = "string", also = "string[]", register = "string?" }

local instruction_shape = {
  name = "string",
  operands = "table[]",
  result = "string?",
  tied = "integer?",
  temporaries = "string[]?",
  clobbers = "string[]?",
  meaning = "string?",
}

---@param subject ldag.target.Subject
---@param instruction ldag.Instruction
---@return table
local function instruction_record(subject, instruction)
  local name, result = tostring(instruction.name), instruction.result
  subject:check(instruction, instruction_shape, ("'%s'"):format(name), name, true)
  local record = { name = name, operands = {}, temporary_classes = {}, memory_operands = 0 }
  for index, operand in ipairs(instruction.operands) do
    subject:check(operand, operand_shape, ("an operand of '%s'"):format(name), name, true)
    record.operands[index] = operand_record(subject, operand)
    if operand.memory then record.memory_operands = record.memory_operands | 1 << index - 1 end
  end
  for index, class in ipairs(instruction.temporaries or {}) do
    record.temporary_classes[subject:within(index, 1, 3, "temporaries")] = subject:class(class)
  end
  local tied = instruction.operands[instruction.tied]
  if instruction.tied and not (tied and tied.kind == "register" and subject.classes[result]) then
    subject:fail(name, "'%s' ties its result to an operand, but not both are registers", name)
  end
  record.operand_count = subject:within(#record.operands, 0, 40, "operands")
  record.temporary_count = #record.temporary_classes
  record.traits = bits_of(
    traits,
    setmetatable({
      effect = instruction.writes or instruction.terminator,
      access = instruction.reads or instruction.writes or false,
      bits = false,
    }, { __index = instruction })
  )
  record.properties = bits_of(properties, instruction) | (branches(instruction) and BRANCHES or 0)
  record.result = result and (other_results[result] or KIND_REGISTER << 28 | subject:class(result))
  record.result_fixed = fixed_register(subject, instruction.result_fixed, result)
  record.tied = instruction.tied and instruction.tied - 1 or NONE
  record.needs = located(subject, features.needed_by, subject.description, instruction)
  record.clobbers = subject:register_set(instruction.clobbers)
  return record
end

---Notes, in the record of each instruction whose result `joint` leaves as well, how to join them.
---@param subject ldag.target.Subject
---@param joint ldag.Instruction
---@param by_name table<string, table> the records
local function add_joins(subject, joint, by_name)
  local name, own = joint.name, by_name[joint.name]
  subject:check(joint.joins, joins_shape, ("`joins` of '%s'"):format(name), name)
  local partner = subject:find(by_name, joint.joins.result_of, "instruction")
  local register = subject:register(joint.joins.register)
  local is_clobbered = false
  for _, clobbered in ipairs(joint.clobbers or {}) do
    is_clobbered = is_clobbered or clobbered == joint.joins.register
  end
  for _, other in ipairs(joint.joins.also) do
    local second = subject:find(by_name, other, "instruction")
    local all_fit = second.result == other_results.flags or is_clobbered
    for _, record in ipairs { own, partner, second } do
      all_fit = all_fit and record.operand_count == 2 and record.traits & ~COMMUTATIVE == 0
    end
    if not all_fit or own.result ~= partner.result then
      subject:fail(
        name,
        "'%s' can join only pure instructions of two operands, and must clobber its `register`",
        name
      )
    end
    second.partner, second.joint, second.joint_register = partner.code, own.code, register
  end
end

---@param subject ldag.target.Subject
---@param tables table
local function add_instructions(subject, tables)
  local list, by_name = {}, {}
  tables.traits = {}
  for index, opcode in ipairs(opcodes.list) do
    tables.traits[index] =
      bits_of(traits, setmetatable({ [opcode.attribute or ""] = true }, { __index = opcode }))
  end
  for index, instruction in ipairs(subject.description.instructions) do
    subject.place = instruction.place
    list[index] = instruction_record(subject, instruction)
    list[index].code = #opcodes.list + index - 1
    by_name[instruction.name], tables.traits[#opcodes.list + index] =
      list[index], list[index].traits
  end
  for index, instruction in ipairs(subject.description.instructions) do
    subject.place = instruction.place
    if instruction.replaces then
      subject:find(by_name, instruction.replaces, "instruction").replacement = list[index].code
    end
    if instruction.joins then add_joins(subject, instruction, by_name) end
  end
  subject.place = nil
  tables.instructions, tables.instruction_count = list, #list
end

---@param name string such as "i32" or "<4 x float>"
---@return integer
local function bits_of_type(name)
  local lanes, lane = name:match "^<(%d+) x (%w+)>$"
  if lanes then return tonumber(lanes) * bits_of_type(lane) end
  return ({ half = 16, float = 32, double = 64 })[name] or tonumber(name:match "%d+")
end

local class_shape =
  { name = "string", order = "string[]", spill_bytes = "integer", types = "string[]" }

---@param subject ldag.target.Subject
---@param tables table
local function add_registers(subject, tables)
  local description, simple = subject.description, {}
  tables.register_count = subject:within(#description.registers, 1, 128, "registers")
  for index, name in ipairs(description.registers) do
    if subject.registers[name] then subject:fail(name, "there are two registers '%s'", name) end
    subject.registers[name] = index - 1
  end
  tables.classes, tables.class_of_type, tables.extended_types = {}, {}, 0
  tables.class_count = subject:within(#description.classes, 1, 8, "classes")
  for index, name in ipairs(legality.simple_types) do
    simple[name], tables.class_of_type[index], tables.class_of_type[index + 1] = index, NONE, NONE
  end
  for index, class in ipairs(description.classes) do
    subject:check(class, class_shape, "a register class", "classes", true)
    subject.classes[class.name] = index - 1
    local order = subject:register_list(class.order, "order")
    if not order[2] or math.max(table.unpack(order)) - math.min(table.unpack(order)) >= 32 then
      subject:fail(
        "order",
        "the class '%s' needs two registers or more, among 32 in a row",
        class.name
      )
    end
    subject:log2(subject:within(class.spill_bytes, 1, 64, "spill_bytes"), "spill_bytes")
    tables.classes[index] = {
      name = class.name,
      members = subject:register_set(class.order),
      order = order,
      count = #order,
      spill_bytes = class.spill_bytes,
      needs = located(subject, features.needed_by, description, class),
    }
    for _, name in ipairs(class.types) do
      local number = subject:find(simple, name, "type")
      if tables.class_of_type[number] ~= NONE then
        subject:fail("types", "two classes hold the type %s", name)
      elseif bits_of_type(name) > 8 * class.spill_bytes then
        subject:fail("spill_bytes", "%s does not fit the 'spill_bytes' of '%s'", name, class.name)
      end
      tables.class_of_type[number] = index - 1
    end
    for name, extension in pairs(class.extended or {}) do
      subject:find({ zero = true, sign = true }, extension, "extension")
      tables.extended_types = tables.extended_types | 1 << subject:find(simple, name, "type") - 1
    end
  end
  for _, name in ipairs { "i32", "i64" } do
    if tables.class_of_type[simple[name]] == NONE then
      subject:fail("types", "some class must hold the type %s", name)
    end
  end
  tables.register_names = description.registers
  tables.callee_saved = subject:register_set(description.callee_saved)
  tables.frame_pointer = subject:register(description.frame_pointer)
end

---@param subject ldag.target.Subject
---@param entries ldag.TypeTable
---@return string bytes of a `TypePairs`
local function type_pairs(subject, entries)
  local rows, pieces = located(subject, legality.add, {}, entries), {}
  for _, opcode in ipairs(opcodes.list) do
    for main = 0, #legality.simple_types do
      pieces[#pieces + 1] = string.pack("<I4", (rows[opcode.name] or {})[main] or 0)
    end
  end
  return table.concat(pieces)
end

local feature_shape =
  { name = "string", implies = "string[]?", legal = "string[]?", host = "integer[]?" }

---@param subject ldag.target.Subject
---@param tables table
local function add_features(subject, tables)
  local description, added = subject.description, {}
  for index, feature in ipairs(description.features) do
    subject:check(feature, feature_shape, "a feature", "features", true)
    added[index] = located(subject, legality.add, {}, feature.legal or {})
  end
  for _, processor in ipairs(description.processors) do
    subject:check(
      processor,
      { names = "string[]", features = "string[]" },
      "a processor",
      "processors"
    )
  end
  local sets = located(subject, features.of, description)
  tables.features, tables.processors, tables.optional, tables.optional_starts = {}, {}, {}, { 0 }
  for index, feature in ipairs(description.features) do
    local word, bit = table.unpack(feature.host or { 0, 64 })
    tables.features[index] = {
      name = feature.name,
      implied = sets.implied[feature.name],
      host_word = subject:within(word, 0, 3, "host"),
      host_mask = 1 << bit,
    }
  end
  for _, processor in ipairs(description.processors) do
    for _, name in ipairs(processor.names) do
      table.insert(tables.processors, { name = name, features = sets.processors[name] })
    end
  end
  tables.feature_count = #tables.features
  tables.processor_count = subject:within(#tables.processors, 1, 1000, "processors")
  for _, opcode in ipairs(opcodes.list) do
    for index, by_opcode in ipairs(added) do
      for main = 0, by_opcode[opcode.name] and #legality.simple_types - 1 or -1 do
        local seconds = by_opcode[opcode.name][main]
        tables.optional[#tables.optional + 1] = seconds
          and { needs = 1 << index - 1, seconds = seconds, main = main }
      end
    end
    table.insert(tables.optional_starts, #tables.optional)
  end
  tables.wide_vector_features = 0
  for _, name in ipairs(description.wide_vector_features or {}) do
    tables.wide_vector_features = tables.wide_vector_features
      | subject:find(sets.bits, name, "feature")
  end
end

---@param subject ldag.target.Subject
---@return table record a `TargetTables`
return function(subject)
  local description = subject.description
  local tables = { refused_features = description.refused_features or {} }
  for key in ("name triple data_layout abi architectures argument_bits"):gmatch "%S+" do
    tables[key] = description[key]
  end
  tables.intrinsic_prefix = description.intrinsics and ("llvm.%s."):format(description.intrinsics)
    or ""
  if description.big_endian then
    subject:fail("big_endian", "ldag writes little-endian code only")
  end
  if tables.argument_bits ~= 32 and tables.argument_bits ~= 64 then
    subject:fail("argument_bits", "'argument_bits' must be 32 or 64")
  end
  add_features(subject, tables)
  add_registers(subject, tables)
  add_instructions(subject, tables)
  tables.legal = type_pairs(subject, description.legal)
  tables.free_casts = type_pairs(subject, description.free_casts)
  local rules = convention.rules(subject)
  tables.convention = { rules }
  tables.assembly = inline_assembly(subject)
  return tables
end
