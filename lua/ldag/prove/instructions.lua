-- Selected instructions, by the `meaning` in their target's table.
local Case = require "ldag.prove.case"
local expressions = require "ldag.prove.expressions"
local meaning_of = require "ldag.prove.meaning"
local number = require "ldag.prove.number"
local opcodes = require "ldag.opcodes"
local registers = require "ldag.prove.registers"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

local I64, resolve = types.I64, Case.resolve

local instructions = {}

---@param operand ldag.InstructionOperand
---@return integer least
---@return integer most
local function range_of(operand)
  return operand.minimum or math.mininteger, operand.maximum or math.maxinteger
end

---The constant that a symbol is the address of. Past its end, or elsewhere than in the pool, anything.
---@param case ldag.prove.Case
---@param symbol ldag.prove.Node
---@param word integer
---@return ldag.prove.Node
local function pooled(case, symbol, word)
  if symbol.op == "pool_address" then return registers.view(case, symbol[1], word, types.FLAGS) end
  local unknown = case:input(word)
  -- A pattern may yet say what the symbol is.
  table.insert(case.facts, function(evaluator)
    local same, found = term.TRUE, resolve(symbol)
    local known = found.op == "pool_address" and evaluator:value(pooled(case, found, word))
    for index, lane in ipairs(known or {}) do
      local own = evaluator:value(unknown)[index]
      same = term.all(same, term.equal(lane.bits, own.bits))
    end
    return same
  end)
  return registers.frozen(case, unknown)
end

---@param case ldag.prove.Case
---@param operand ldag.InstructionOperand
---@param value ldag.prove.Node
---@param word? integer
---@return ldag.prove.Node|ldag.prove.Number
local function read(case, operand, value, word)
  if operand.kind == "immediate" then
    -- The field is as narrow as its range, and the number then is too.
    local least, most = range_of(operand)
    local field =
      number.of(term.resize(value.constant, term.length(math.max(most, ~least)) + 1), true)
    field.word = value.constant
    number.confine(field, least, most)
    return field
  elseif operand.kind == "symbol" then
    return word and pooled(case, value, word) or registers.frozen(case, value)
  end
  if value.op == "undef" and operand.absent then
    value = Case.constant(I64, term.constant(0, 64))
  end
  local register = registers.named(assert(case.universe.target), operand.class or operand.kind)
  return registers.view(case, value, assert(word), register)
end

---Gives an instruction, whose operands are in place, its meaning.
---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@param opcode ldag.Opcode
function instructions.expand(case, node, opcode)
  local instruction = opcode["instruction"]
  local meaning = meaning_of(assert(case.universe.target), instruction)
  local values = { [meaning.tree.root] = Case.node("input", I64) }
  for _, reading in ipairs(meaning.readings) do
    local index = reading.operand
    values[reading.variable] =
      read(case, instruction.operands[index], resolve(node[index]), reading.type)
  end

  -- Where the meaning has no answer the rule still matches, and the result may be anything.
  local outer = { values = case.values, assumed = case.assumed, path = case.path }
  node.opcode, node.state, node.accesses = opcode, node.state or {}, {}
  case.values, case.assumed, case.path, case.instruction = values, term.TRUE, term.TRUE, node
  case.decided = term.TRUE
  local finished, result = Case.attempt(expressions.result_of, case, meaning.tree)
  local is_defined, decided = case.assumed, case.decided
  case.values, case.assumed, case.path, case.instruction, case.decided =
    outer.values, outer.assumed, outer.path, nil, nil
  case:require(decided)
  if not finished then
    Case.give_up("other selection rules", ("the meaning of %s has no answer"):format(opcode.name))
  end
  node.meaning = result
  if node.type == types.VOID then return end
  if is_defined ~= term.TRUE then
    local condition, word = Case.constant(types.I1, term.mask(is_defined, 1)), result.type
    result = Case.node("select", word, condition, result, Case.node("poison", word))
  end
  node.result = result
  node.meaning = registers.view(case, node, types.as_data(node.type), node.type)
end

---@param case ldag.prove.Case
---@param operand ldag.InstructionOperand
---@param lane ldag.prove.Term
local function require_range(case, operand, lane)
  local value = number.of(lane, true)
  case:require(number.within(value, range_of(operand)))
  local rest = number.operations.modulo(value, number.literal(operand.multiple or 1))
  case:require(number.equal(rest, number.literal(0)))
end

local is_symbol = { global_address = true, pool_address = true, block_address = true }

---A new instruction. There is no match if an operand does not suit it.
---@param case ldag.prove.Case
---@param opcode ldag.Opcode
---@param operands ldag.prove.Node[]
---@param bits? integer of the access that it replaces
---@return ldag.prove.Node
function instructions.make(case, opcode, operands, bits)
  local target, instruction = assert(case.universe.target), opcode["instruction"]
  for index, operand in ipairs(instruction.operands) do
    local value = operands[index]
    if operand.kind == "immediate" then
      case:require(value.constant ~= nil and value.type == I64)
      require_range(case, operand, value.constant)
    elseif operand.kind == "symbol" then
      case:require(is_symbol[value.op] or value.op == "input")
    elseif operand.kind ~= "register" then
      case:require(value.type == registers.named(target, operand.kind))
    elseif not (value.op == "undef" and operand.absent) then
      case:require(registers.holding(target, value.type) == registers.named(target, operand.class))
      local generic = opcodes.by_name[value.op]
      case:require(not (generic and generic.floating and not case.universe.phases.select))
    end
  end
  local word = registers.named(target, instruction.result)
  local node = Case.node(opcode.name, word, table.unpack(operands))
  node.is_new, node.access_bits = true, bits
  instructions.expand(case, node, opcode)
  return node
end

---Makes an input a matched instruction.
---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@param opcode ldag.Opcode
function instructions.become(case, node, opcode)
  local target, instruction = assert(case.universe.target), opcode["instruction"]
  local word = registers.named(target, instruction.result)
  case:require(node.type == nil or node.type == word)
  node.op, node.type = opcode.name, word
  for index, operand in ipairs(instruction.operands) do
    local register = registers.named(target, operand.class or operand.kind)
    node[index] = case:operand_of(node, register ~= types.VOID and register or I64)
    if operand.kind == "immediate" then
      local least, most = range_of(operand)
      local bits, is_signed = term.length(math.max(most, ~least)), least < 0
      local field = case:variable(is_signed and bits + 1 or bits)
      node[index].op, node[index].constant = "const", term.resize(field, 64, is_signed)
      require_range(case, operand, node[index].constant)
    end
  end
  if instruction.reads or instruction.writes then
    node.flags =
      { volatile = case:unknown(node, "volatile"), atomic = case:unknown(node, "atomic") }
  end
  instructions.expand(case, node, opcode)
end

return instructions
