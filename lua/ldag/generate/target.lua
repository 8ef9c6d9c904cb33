-- Writes the tables of core/target/target.h from a target's description.
--
-- For a target with the identifier `t`, the header has `T_NAME` for each instruction's opcode (a
-- final dot becomes `_DOT`), `T_REGISTER_NAME` for each register and `T_CLASS_NAME` for each class.
local Output = require "ldag.generate.output"
local features = require "ldag.generate.features"
local legality = require "ldag.generate.legality"
local opcodes = require "ldag.opcodes"

local properties =
  { "early_clobber", "rematerializable", "clobbers_flags", "copy", "calls", "reversible" }
local traits = { "commutative", "reads", "effect", "terminator", "pinned", "access" }

---@class ldag.generate.Tables
---@field target ldag.TargetDescription
---@field output ldag.generate.Output
---@field registers table<string, integer>
---@field classes table<string, integer>
---@field replacements table<string, integer> opcodes, by the name of what they replace
local Tables = {}
Tables.__index = Tables

---@param name string|nil
---@return integer
function Tables:register(name)
  if not name then return 255 end
  return self.registers[name] or error(("unknown register '%s'"):format(name))
end

---@param name string|nil
---@return integer
function Tables:class(name)
  return self.classes[name] or error(("unknown register class '%s'"):format(name))
end

---@param names string[]|nil
---@return string
function Tables:register_set(names)
  local halves = { 0, 0 }
  for _, name in ipairs(names or {}) do
    local number = self:register(name)
    halves[number // 64 + 1] = halves[number // 64 + 1] | 1 << number % 64
  end
  return ("(RegisterSet)0x%xu << 64 | 0x%xu"):format(halves[2], halves[1])
end

---@param operand ldag.InstructionOperand
---@return string
function Tables:operand(operand)
  return ("{OPERAND_%s, %s, %d, %d, %d, (int64_t)0x%xull, (int64_t)0x%xull}"):format(
    operand.kind:upper(),
    Output.flags("ACCEPTS_", { "frame", "symbol", "absent" }, operand),
    operand.kind == "register" and self:class(operand.class) or 0,
    self:register(operand.fixed),
    operand.multiple or 1,
    operand.minimum or math.mininteger,
    operand.maximum or math.maxinteger
  )
end

---@param result string|nil
---@return string
function Tables:result_type(result)
  if result == "operand" or result == "flags" then return "TYPE_" .. result:upper() end
  return result and ("(Type)KIND_REGISTER << 28 | %d"):format(self:class(result)) or "TYPE_VOID"
end

---@param instruction ldag.Instruction
---@return string
local function traits_of(instruction)
  local derived = setmetatable({
    effect = instruction.writes or instruction.terminator,
    access = instruction.reads or instruction.writes,
  }, { __index = instruction })
  return Output.flags("TRAIT_", traits, derived)
end

---@param instruction ldag.Instruction
---@param first_operand integer
---@return string
function Tables:instruction(instruction, first_operand)
  local memory, temporaries = 0, {}
  for index, operand in ipairs(instruction.operands) do
    if operand.memory then memory = memory | 1 << (index - 1) end
  end
  for index, class in ipairs(instruction.temporaries or {}) do
    temporaries[index] = self:class(class)
  end
  return ('  {"%s", operands + %d, %d, %s, %s, %s, %d, %d, %d, {%s}, %d, %d, %d, %s},'):format(
    instruction.name,
    first_operand,
    #instruction.operands,
    traits_of(instruction),
    Output.flags("INSTRUCTION_", properties, instruction),
    self:result_type(instruction.result),
    self:register(instruction.result_fixed),
    instruction.tied and instruction.tied - 1 or 255,
    #temporaries,
    #temporaries > 0 and table.concat(temporaries, ", ") or "0",
    memory,
    self.replacements[instruction.name] or 0,
    features.needed_by(self.target, instruction),
    self:register_set(instruction.clobbers)
  )
end

-- Instructions with equal operands share one run of them, which keeps the table in cache.
function Tables:instructions()
  local output, starts, count, rows = self.output, {}, 0, {}
  self.replacements = {}
  for index, instruction in ipairs(self.target.instructions) do
    if instruction.replaces then
      self.replacements[instruction.replaces] = #opcodes.list + index - 1
    end
  end
  output:line "static const OperandInfo operands[] = {"
  for _, instruction in ipairs(self.target.instructions) do
    local run = ""
    for _, operand in ipairs(instruction.operands) do
      run = run .. self:operand(operand) .. ", "
    end
    if not starts[run] then
      output:line("  %s", run)
      starts[run], count = count, count + #instruction.operands
    end
    rows[#rows + 1] = self:instruction(instruction, starts[run])
  end
  output:line(
    "};\nstatic const InstructionInfo instructions[] = {\n%s\n};",
    table.concat(rows, "\n")
  )
  output:line "static const uint8_t traits[] = {OPCODE_TRAITS"
  for _, instruction in ipairs(self.target.instructions) do
    output:line("  %s,", traits_of(instruction))
  end
  output:line "};"
end

function Tables:register_classes()
  local output = self.output
  output:line "static const RegisterClass classes[] = {"
  for _, class in ipairs(self.target.classes) do
    local order = {}
    for index, name in ipairs(class.order) do
      order[index] = self:register(name)
    end
    output:line(
      '  {"%s", %s, (const Register[]){%s}, %d, %d, %d},',
      class.name,
      self:register_set(class.order),
      table.concat(order, ", "),
      #order,
      class.spill_bytes,
      features.needed_by(self.target, class)
    )
  end
  output:line "};"
end

---@param name string
---@param rows ldag.TypePairs
function Tables:type_pairs(name, rows)
  self.output:line("static const TypePairs %s = {[OP_DEAD] = {0},", name)
  for _, opcode in ipairs(opcodes.list) do
    local row = rows[opcode.name]
    if row then
      local masks = {}
      for index = 1, #legality.simple_types do
        masks[index] = row[index - 1] or 0
      end
      self.output:line("  [OP_%s] = {%s},", opcode.name:upper(), table.concat(masks, ", "))
    end
  end
  self.output:line "};"
end

---@param names string[]
---@return string
local function strings(names)
  local list = #names > 0 and ('"%s", '):format(table.concat(names, '", "')) or ""
  return ("(const char *const[]){%sNULL}"):format(list)
end

function Tables:processors()
  local output, sets = self.output, features.of(self.target)
  output:line "static const Feature all_features[] = {"
  for _, feature in ipairs(self.target.features) do
    local word, mask = 0, 0
    if feature.host then
      word, mask = feature.host[1], 1 << feature.host[2]
    end
    output:line('  {"%s", %d, %d, 0x%xu},', feature.name, sets.implied[feature.name], word, mask)
  end
  output:line "};\nstatic const Processor processors[] = {"
  for _, processor in ipairs(self.target.processors) do
    for _, name in ipairs(processor.names) do
      output:line('  {"%s", %d},', name, sets.processors[name])
    end
  end
  output:line "};"
end

function Tables:optional_pairs()
  local added, rows, starts = {}, {}, {}
  for index, feature in ipairs(self.target.features) do
    added[index] = legality.add({}, feature.legal or {})
  end
  for _, opcode in ipairs(opcodes.list) do
    starts[#starts + 1] = #rows
    for index, by_opcode in ipairs(added) do
      for main = 0, #legality.simple_types - 1 do
        local seconds = (by_opcode[opcode.name] or {})[main]
        rows[#rows + 1] = seconds and ("{%d, %du, %d}"):format(1 << index - 1, seconds, main)
      end
    end
  end
  self.output:line(
    "static const OptionalPairs optional[] = {%s};",
    table.concat(rows, ", ") .. (rows[1] and "" or "{0}")
  )
  self.output:line(
    "static const uint16_t optional_starts[] = {%s, %d};",
    table.concat(starts, ", "),
    #rows
  )
end

function Tables:summary()
  local target, holders, classes = self.target, {}, {}
  for _, class in ipairs(target.classes) do
    for _, name in ipairs(class.types) do
      holders[name] = self:class(class.name)
    end
  end
  for index = 1, #legality.simple_types + 1 do
    classes[index] = holders[legality.simple_types[index]] or 255
  end
  self.output:line(
    [[
const TargetTables %s_tables = {
  "%s", "%s", "%s", "%s", %s, %s,
  instructions, COUNT_OF(instructions), traits, %s, %d, classes, COUNT_OF(classes),
  {%s}, %s, %d, all_features, COUNT_OF(all_features), processors, COUNT_OF(processors),
  &legal, optional, optional_starts, &free_casts, %d, %s, %d};]],
    target.identifier,
    target.name,
    target.triple,
    target.data_layout,
    target.abi,
    strings(target.architectures),
    target.big_endian or false,
    strings(target.registers),
    #target.registers,
    table.concat(classes, ", "),
    self:register_set(target.callee_saved),
    self:register(target.frame_pointer),
    target.argument_bits,
    strings(target.refused_features),
    features.own_bits(features.of(target), target.wide_vector_features)
  )
end

---@param target ldag.TargetDescription
---@return ldag.generate.Output
local function header(target)
  local output, prefix = Output.new(), target.identifier:upper()
  ---@param kind string
  ---@param name string
  ---@param value integer
  local function constant(kind, name, value)
    output:line("  %s_%s%s = %d,", prefix, kind, name:gsub("%.", "_dot"):upper(), value)
  end
  output:line '#pragma once\n#include "core/target/target.h"\nenum {'
  for index, instruction in ipairs(target.instructions) do
    constant("", instruction.name, #opcodes.list + index - 1)
  end
  for index, name in ipairs(target.registers) do
    constant("REGISTER_", name, index - 1)
  end
  for index, class in ipairs(target.classes) do
    constant("CLASS_", class.name, index - 1)
  end
  output:line("};\nextern const TargetTables %s_tables;", target.identifier)
  output:line("extern const Target %s_target;", target.identifier)
  return output
end

---@param folder string
---@param name string
return function(folder, name)
  ---@type ldag.TargetDescription
  local target = require("ldag.targets." .. name)
  local declarations, output = header(target), Output.new()
  local tables =
    setmetatable({ target = target, output = output, registers = {}, classes = {} }, Tables)
  for index, register in ipairs(target.registers) do
    tables.registers[register] = index - 1
  end
  for index, class in ipairs(target.classes) do
    tables.classes[class.name] = index - 1
  end
  output:line('#include "generated/%s/tables.h"', name)
  tables:instructions()
  tables:register_classes()
  tables:processors()
  tables:type_pairs("legal", legality.add({}, target.legal))
  tables:optional_pairs()
  tables:type_pairs("free_casts", legality.add({}, target.free_casts))
  tables:summary()
  if target.generate then
    local more_declarations, more_definitions = target.generate()
    declarations:line("%s", more_declarations)
    output:line("%s", more_definitions)
  end
  declarations:update(folder .. "/tables.h")
  output:write(folder .. "/tables.c")
end
