-- A matched intrinsic, by the meaning that its target gives it.
local Case = require "ldag.prove.case"
local expressions = require "ldag.prove.expressions"
local meaning_of = require "ldag.prove.meaning"
local number = require "ldag.prove.number"
local registers = require "ldag.prove.registers"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

local intrinsics = {}

---@class ldag.prove.Intrinsic
---@field target string
---@field text string all that its target says of it
---@field operands { name: string, kind: string, type: integer }[]
---@field types integer[] of its operands and results
---@field [integer] table each result, as an instruction with that meaning and its `index`

---@type table<ldag.IntrinsicMeaning, ldag.prove.Intrinsic>
local known = setmetatable({}, { __mode = "k" })

---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@param result table
---@param operands ldag.prove.Node[]
---@return ldag.prove.Node
local function evaluate(case, node, result, operands)
  local meaning, outer = meaning_of(assert(case.universe.target), result), case.values
  case.values, case.instruction = { [meaning.tree.root] = Case.node("input", types.I64) }, node
  for _, reading in ipairs(meaning.readings) do
    case.values[reading.variable] = operands[reading.operand]
  end
  local finished, value = Case.attempt(expressions.result_of, case, meaning.tree)
  case.values, case.instruction = outer, nil
  return finished and value or error(("the meaning of %s is ill typed"):format(result.name), 0)
end

---@param target string
---@param name string
---@param meaning ldag.IntrinsicMeaning
---@return ldag.prove.Intrinsic
local function read(target, name, meaning)
  local self, inputs = { target = target, operands = {}, types = {} }, {}
  self.text = table.concat({ meaning.operands, table.unpack(meaning) }, "; ")
  for operand, annotation in meaning.operands:gmatch "(%w+)(%b<>)" do
    local word = assert(types.parse(annotation) or types.parse(annotation:sub(2, -2)))
    table.insert(self.operands, { name = operand, kind = "value", type = word })
    table.insert(self.types, word)
    table.insert(inputs, Case.node("input", word))
  end
  for index, text in ipairs(meaning) do
    self[index] = { name = name, meaning = text, operands = self.operands, index = index - 1 }
    local case =
      Case.new { phases = { early = true }, target = target, types = {}, access_bits = {} }
    table.insert(self.types, evaluate(case, case:input(), self[index], inputs).type)
  end
  return self
end

---@param target string
---@param name string
---@return ldag.prove.Intrinsic? intrinsic nil if it has no meaning
function intrinsics.find(target, name)
  local look_up = require("ldag.targets." .. target).intrinsic_meaning
  local meaning = look_up and look_up(name)
  if meaning and not known[meaning] then known[meaning] = read(target, name, meaning) end
  return known[meaning]
end

---Once types are legal, a narrow integer is an i32. An operand is zero-extended to that.
---@param case ldag.prove.Case
---@param word integer
---@return boolean
local function is_widened(case, word)
  return types.total_bits(word) < 32 and case:is_late()
end

---Makes an input the intrinsic.
---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@param opcode ldag.Opcode
---@param intrinsic ldag.prove.Intrinsic
function intrinsics.become(case, node, opcode, intrinsic)
  local result, operands = case:choose(intrinsic), {}
  case:require(
    case:is_big_endian() == (require("ldag.targets." .. intrinsic.target).big_endian == true)
  )
  node.op, node.callee, node[1] =
    opcode.name, result.name, case:operand_of(node, case:pointer_type())
  for index, operand in ipairs(intrinsic.operands) do
    local value =
      case:operand_of(node, is_widened(case, operand.type) and types.I32 or operand.type)
    node[index + 1] = value
    operands[index] = case:selects() and registers.frozen(case, value) or value
    if value.type ~= operand.type then
      operands[index] = Case.node("trunc", operand.type, operands[index])
      operands[index].flags.nuw = term.TRUE
    end
  end
  local value = evaluate(case, node, result, operands)
  node.meaning = is_widened(case, value.type) and Case.node("aext", types.I32, value) or value
  case:require(node.type == nil or node.type == node.meaning.type)
  node.type = node.meaning.type
  case:unknown(node, "index", function()
    return number.literal(result.index)
  end)
end

return intrinsics
