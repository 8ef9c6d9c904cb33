-- Reads the `meaning` of an instruction, as the result of a rule whose inputs are the operands. An
-- operand has an input for each type at which the text reads it.
local check = require "ldag.rules.check"
local mistake = require "ldag.rules.mistake"
local place = require "ldag.target.place"
local registers = require "ldag.prove.registers"
local types = require "ldag.prove.types"

---@class ldag.prove.Reading
---@field operand integer
---@field type? integer nil for an immediate, and for the address of a symbol
---@field variable ldag.rules.Variable

---@class ldag.prove.Meaning
---@field tree ldag.RuleTree
---@field readings ldag.prove.Reading[]

---@type table<ldag.Instruction, ldag.prove.Meaning>
local meanings = setmetatable({}, { __mode = "k" })

---@param target string
---@param operand ldag.InstructionOperand
---@return integer?
local function usual_type(target, operand)
  if operand.kind == "immediate" or operand.kind == "symbol" then return nil end
  return operand.kind == "bundle" and types.I1
    or types.as_data(registers.named(target, operand.class or operand.kind))
end

---@param annotation string in angle brackets
---@return integer?
local function parse_type(annotation)
  local inner = annotation:sub(2, -2)
  if inner == "ptr" then return types.I64 end
  local lanes, lane = inner:match "^(%d+) x (%w+)$"
  return types.parse(lane or inner) and types.parse(lanes and annotation or inner)
end

---A mistake in the rule that was made of a meaning, as one in the meaning where it was written.
---@param instruction ldag.Instruction
---@param problem any
---@return any never
local function raise(instruction, problem)
  if not mistake.is(problem) or not instruction.place then error(problem, 0) end
  local text = assert(instruction.meaning)
  local word = (problem.source.text:match("^[%w_]+", problem.at) or ""):gsub("_as_%x+$", "")
  local at = text:find("%f[%w_]" .. word .. "%f[^%w_]") or 1
  local message = "in the meaning of $%s: %s"
  return place.raise(instruction.place, text, at, message, instruction.name, problem.message)
end

---@param target string
---@param instruction ldag.Instruction
---@return ldag.prove.Meaning
return function(target, instruction)
  if meanings[instruction] then return meanings[instruction] end
  local text, readings, kinds, names = assert(instruction.meaning), {}, {}, {}
  for index, operand in ipairs(instruction.operands) do
    local is_number, own_name = operand.kind == "immediate", operand.name or ("operand" .. index)
    ---@param annotation? string
    ---@return string? name
    local function read(annotation)
      local word = annotation and parse_type(annotation)
      if annotation and not word then return nil end
      local name = word and ("%s_as_%x"):format(own_name, word) or own_name
      if not names[name] then
        table.insert(readings, { operand = index, type = word or usual_type(target, operand) })
        names[name], kinds[#readings] = true, is_number and "number" or "value"
        names[#readings] = ("local %s = argument%d "):format(name, #readings)
      end
      return name
    end
    local spelled = "%f[%w_]" .. own_name
    if not is_number then text = text:gsub(spelled .. "(%b<>)", read) end
    if text:find(spelled .. "%f[^%w_]") then read() end
  end
  local arrow = text:find("=>", 1, true) and "" or "=> "
  text = ("freeze(_) %s\n%s%s"):format(table.concat(names), arrow, text)
  local file = ("the meaning of $%s"):format(instruction.name)
  local is_read, tree = pcall(check.rule, {
    name = instruction.name,
    kind = "rule",
    source = { text = text, script = text, file = file, line = 1 },
    phases = { "select" },
    target = target,
    serial = 0,
    inputs = kinds,
  }, {})
  if not is_read then raise(instruction, tree) end
  for index, reading in ipairs(readings) do
    reading.variable = tree.inputs[index]
  end
  meanings[instruction] = { tree = tree, readings = readings }
  return meanings[instruction]
end
