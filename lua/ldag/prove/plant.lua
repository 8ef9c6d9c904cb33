-- Puts chosen instructions, with chosen immediates, before a peephole walker. No graph starts with
-- those, so each is marked by a chain of differences that a selection walker turns into it:
--
--   sub(MARK + opcode, sub(first operand, sub(second operand, ... _)))
--
-- Such a graph computes something else after selection, so it serves for proofs and not to be run.
local opcodes = require "ldag.opcodes"
local registers = require "ldag.prove.registers"
local types = require "ldag.prove.types"

local plant = {}

local MARK = 0x504c414e << 32

---Mostly next to an end of the range, to a number that the walker knows, or to the immediate before.
---@param instruction ldag.Instruction
---@param numbers integer[]
---@param random ldag.test.Random
---@return table<integer, integer> by operand
function plant.immediates(instruction, numbers, random)
  local values = {}
  for index, operand in ipairs(instruction.operands) do
    local least, most = operand.minimum or (-1 << 31), operand.maximum or (1 << 31)
    local near =
      random:pick { least, most, random:pick(numbers), values[index - 1] or random:pick(numbers) }
    local value = near + random:between(-1, 1)
    if value < least or value > most or random:chance(25) then
      value = random:between(math.max(least, -1 << 40), math.min(most, 1 << 40))
    end
    values[index] = operand.kind == "immediate" and value - value % (operand.multiple or 1) or nil
  end
  return values
end

---@param value integer
---@return ldag.rules.Pattern
local function number(value)
  return { kind = "integer", value = { kind = "literal", sort = "number", value = value } }
end

---@param left ldag.rules.Pattern
---@param right ldag.rules.Pattern
---@return ldag.rules.Pattern
local function difference(left, right)
  local sub = { kind = "operation", opcodes = { opcodes.by_name.sub }, flags = {}, clauses = {} }
  sub.operands = { left, right }
  return { kind = "typed", pattern = sub, types = { { kind = "literal", value = types.I64 } } }
end

---@param target string
---@param instruction ldag.Instruction
---@return boolean
local function can_plant(target, instruction)
  local integer = registers.holding(target, types.I64)
  for _, operand in ipairs(instruction.operands) do
    local is_integer = registers.named(target, operand.class) == integer
    if not (is_integer or operand.kind == "immediate" or operand.kind == "bundle") then
      return false
    end
  end
  return registers.named(target, instruction.result) == integer and not instruction.writes
end

---Other instructions than those on integers are left to the rules that select them.
---@param pattern ldag.rules.Pattern without alternatives
---@param target string
---@return ldag.rules.Pattern
function plant.mark(pattern, target)
  local copy = setmetatable({}, { __index = pattern })
  copy.pattern = pattern.pattern and plant.mark(pattern.pattern, target)
  if pattern.kind ~= "operation" then return copy end
  local opcode = pattern.opcodes[1]
  local instruction = opcode["instruction"]
  if instruction and not can_plant(target, instruction) then return copy end
  copy.operands = {}
  for index, operand in ipairs(pattern.operands) do
    copy.operands[index] = plant.mark(operand, target)
  end
  if not instruction then return copy end
  local chain = { kind = "any" }
  for index = #instruction.operands, 1, -1 do
    local kind, operand = instruction.operands[index].kind, copy.operands[index]
    if kind == "immediate" and operand.kind ~= "integer" then
      operand = number(pattern.immediates[index])
    end
    chain = difference(kind == "bundle" and { kind = "any" } or operand, chain)
  end
  return difference(number(MARK + opcode.code), chain)
end

---@param graph ldag.Graph
---@param m ldag.Captures
---@return ldag.Node?
function plant.run(graph, m)
  local code = m.mark:unsigned() - MARK
  local instruction =
    require("ldag.targets." .. graph.target).instructions[code - #opcodes.list + 1]
  local chain, operands = m.chain, {}
  for index, operand in ipairs(instruction and instruction.operands or {}) do
    if chain.op ~= "sub" then return nil end
    local value = chain[1]
    if operand.kind == "bundle" then
      local is_address = (instruction.meaning or ""):find("%f[%w_]" .. operand.name .. "<")
      value = is_address and graph:as_address(value) or graph:as_condition(graph:trunc("i1", value))
    end
    operands[index], chain = value, chain[2]
  end
  return instruction and graph:make("$" .. instruction.name, table.unpack(operands))
end

plant.SCRIPT = {
  name = "the prover",
  text = ([[
    phase "select"
    walker "plant-an-instruction" {
      on = "sub<i64>(#mark, chain) when mark >> 32 == %d",
      run = require("ldag.prove.plant").run,
    }
  ]]):format(MARK >> 32),
}

return plant
