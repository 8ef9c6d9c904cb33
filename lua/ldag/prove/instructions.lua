-- Selected instructions, by the `meaning` in their target's table.
--
-- A register has 64 bits and is never poison. A narrower value is its low bits, and the others may
-- be anything. No rule gets to choose those, nor what an instruction leaves undefined.
local Case = require "ldag.prove.case"
local check = require "ldag.rules.check"
local expressions = require "ldag.prove.expressions"
local number = require "ldag.prove.number"
local opcodes = require "ldag.opcodes"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

local I64, resolve = types.I64, Case.resolve

local instructions = {}

---@param target string
---@param name string? of a register class, or "operand"
---@return integer type
function instructions.class_type(target, name)
  for index, class in ipairs(require("ldag.targets." .. target).classes) do
    if class.name == name then return types.register(index - 1) end
  end
  return name == "operand" and types.OPERAND or types.VOID
end

---@param target string
---@param word integer
---@return integer? type of the register that holds such a value
local function class_of(target, word)
  if types.is_register(word) then return word end
  for index, class in ipairs(require("ldag.targets." .. target).classes) do
    for _, name in ipairs(class.types) do
      if types.parse(name) == word then return types.register(index - 1) end
    end
  end
  return nil
end
instructions.class_of = class_of

---@param op string
---@param word integer
---@param operand ldag.prove.Node
---@return ldag.prove.Node
local function wrap(op, word, operand)
  local node = Case.node(op, word, operand)
  node.hardware, node.is_view = true, true
  return node
end

---A value as its register holds it, cut to a type.
---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@param word integer
---@return ldag.prove.Node
local function view(case, node, word)
  if types.is_vector(node.type) then
    Case.give_up("other selection rules", "vector registers are not modelled")
  end
  -- Each reader of a condition compares the same registers.
  if node.op == "as_condition" then node = resolve(node[1]) end
  local whole = case:unknown(node, "register", function()
    return wrap("aext", I64, wrap("freeze", types.as_integers(node.type), node))
  end)
  return wrap("trunc", word, whole)
end

---A selected value passes for the type of the operation that uses it, or else for an address.
---@param case ldag.prove.Case
---@param operand ldag.prove.Node
---@param opcode ldag.Opcode
---@param word integer the operation's type
---@return ldag.prove.Node
function instructions.as_operand(case, operand, opcode, word)
  -- Selection only renames the register, so one lane cannot spoil another.
  if opcode.name == "bitcast" and case:selects() and types.is_vector(operand.type) then
    return case:unknown(operand, "frozen", function()
      return wrap("freeze", operand.type, operand)
    end)
  end
  if not types.is_register(operand.type) then return operand end
  local target = case.universe.target --[[@as string]]
  local is_address = opcode.typing == "load" or opcode.name == "ptradd"
  if not is_address and class_of(target, word) == operand.type then
    return view(case, operand, word)
  end
  return class_of(target, I64) == operand.type and view(case, operand, I64) or operand
end

---What a value comes to for the users of one of the given type, if it may stand for that.
---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@param word integer
---@return ldag.prove.Node
function instructions.as_result(case, node, word)
  local target = case:selects() and case.universe.target
  if not target or word == types.VOID then
    case:require(node.type == word)
    return node
  end
  local class = class_of(target, word)
  case:require(node.type == word or class ~= nil and class == class_of(target, node.type))
  if types.is_vector(word) and types.is_vector(node.type) then
    case:is_big_endian()
    return wrap("bitcast", word, wrap("freeze", node.type, node))
  end
  return view(case, node, types.as_integers(word))
end

---@class ldag.prove.Meaning
---@field tree ldag.RuleTree
---@field variables ldag.rules.Variable[] by operand

---@type table<ldag.Opcode, ldag.prove.Meaning>
local meanings = setmetatable({}, { __mode = "k" })

---A meaning is checked as the result of a rule whose pattern is the instruction.
---@param target string
---@param opcode ldag.Opcode
---@return ldag.prove.Meaning
function instructions.meaning(target, opcode)
  if meanings[opcode] then return meanings[opcode] end
  local instruction, names, locals = opcode["instruction"], {}, {}
  for index, operand in ipairs(instruction.operands) do
    names[index] = operand.name
    if operand.kind == "immediate" then
      names[index] = "#field_" .. operand.name
      table.insert(locals, ("local %s = signed(field_%s)"):format(operand.name, operand.name))
    end
  end
  local text = ("%s(%s) %s => %s"):format(
    opcode.name,
    table.concat(names, ", "),
    table.concat(locals, " "),
    instruction.meaning
  )
  local source = { text = text, script = text, file = "the meaning of " .. opcode.name, line = 1 }
  local tree = check.rule({
    name = opcode.name,
    kind = "rule",
    source = source,
    phases = { "select" },
    target = target,
    serial = 0,
  }, {})
  local variables = {}
  for index, operand in ipairs(tree.pattern.operands) do
    variables[index] = operand.variable
  end
  meanings[opcode] = { tree = tree, variables = variables }
  return meanings[opcode]
end

---@param case ldag.prove.Case
---@param tree ldag.RuleTree
---@return ldag.prove.Node
local function evaluate_meaning(case, tree)
  for _, list in ipairs { tree.clauses, tree.planned } do
    for _, clause in ipairs(list) do
      case.values[clause.variable] = expressions.evaluate(case, clause.value)
    end
  end
  return expressions.evaluate(case, tree.replacements[1].value)
end

---Gives an instruction, whose operands are in place, its meaning.
---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@param opcode ldag.Opcode
function instructions.expand(case, node, opcode)
  local target, instruction = assert(case.universe.target), opcode["instruction"]
  local meaning = instructions.meaning(target, opcode)
  local word = node.type == types.OPERAND and types.I1
    or node.type == types.VOID and node.type
    or I64
  local values = { [meaning.tree.root] = Case.node("input", word) }
  for index, operand in ipairs(instruction.operands) do
    local value = resolve(node[index])
    if operand.kind == "immediate" then
      -- The field is as narrow as its range, and the number then is too.
      local bits = term.length(math.max(operand.maximum, -operand.minimum - 1)) + 1
      value = Case.constant(I64, value.constant)
      local field = number.of(term.resize(value.constant, bits), true)
      field.word = value.constant
      number.confine(field, operand.minimum, operand.maximum)
      case.unknowns[value] = { [true] = { field } }
    elseif value.op == "undef" and operand.absent then
      value = Case.constant(I64, term.constant(0, 64))
    else
      value = view(case, value, operand.kind == "bundle" and types.I1 or I64)
    end
    values[meaning.variables[index]] = value
  end

  -- Where the meaning has no answer the rule still matches, and the result may be anything.
  local outer = { values = case.values, assumed = case.assumed, path = case.path }
  node.opcode, node.state = opcode, node.state or {}
  case.values, case.assumed, case.path, case.instruction = values, term.TRUE, term.TRUE, node
  local finished, result = Case.attempt(evaluate_meaning, case, meaning.tree)
  local is_defined = case.assumed
  case.values, case.assumed, case.path, case.instruction =
    outer.values, outer.assumed, outer.path, nil
  if not finished then
    Case.give_up("other selection rules", ("the meaning of %s has no answer"):format(opcode.name))
  end
  if word ~= types.VOID then
    local condition = Case.constant(types.I1, term.mask(is_defined, 1))
    result =
      wrap("freeze", word, Case.node("select", word, condition, result, Case.node("poison", word)))
  end
  node.meaning = result
end

---@param case ldag.prove.Case
---@param operand ldag.Operand
---@param lane ldag.prove.Term
local function require_range(case, operand, lane)
  local value = number.of(lane, true)
  case:require(number.within(value, operand.minimum, operand.maximum))
  local rest = number.operations.modulo(value, number.literal(operand.multiple or 1))
  case:require(number.equal(rest, number.literal(0)))
end

local is_symbol = { global_address = true, pool_address = true, block_address = true }

---A new instruction. There is no match if an operand does not suit it.
---@param case ldag.prove.Case
---@param opcode ldag.Opcode
---@param operands ldag.prove.Node[]
---@return ldag.prove.Node
function instructions.make(case, opcode, operands)
  local target, instruction = assert(case.universe.target), opcode["instruction"]
  for index, operand in ipairs(instruction.operands) do
    local value = operands[index]
    if operand.kind == "immediate" then
      case:require(value.constant ~= nil and value.type == I64)
      require_range(case, operand, value.constant)
    elseif operand.kind == "symbol" then
      case:require(is_symbol[value.op] or value.op == "input")
    elseif operand.kind ~= "register" then
      case:require(value.type == types.OPERAND)
    elseif not (value.op == "undef" and operand.absent) then
      case:require(class_of(target, value.type) == instructions.class_type(target, operand.class))
      local generic = opcodes.by_name[value.op]
      case:require(not (generic and generic.floating and not case.universe.phases.select))
    end
  end
  local word = instructions.class_type(target, instruction.result)
  local node = Case.node(opcode.name, word, table.unpack(operands))
  node.is_new = true
  instructions.expand(case, node, opcode)
  return node
end

---Makes an input a matched instruction.
---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@param opcode ldag.Opcode
function instructions.become(case, node, opcode)
  local target, instruction = assert(case.universe.target), opcode["instruction"]
  local word = instructions.class_type(target, instruction.result)
  case:require(node.type == nil or node.type == word)
  node.op, node.type = opcode.name, word
  for index, operand in ipairs(instruction.operands) do
    local kind = operand.kind == "bundle" and "operand" or operand.class
    node[index] = case:operand_of(node, kind and instructions.class_type(target, kind) or I64)
    if operand.kind == "immediate" then
      local bits = term.length(math.max(operand.maximum, -operand.minimum - 1))
      local is_signed = operand.minimum < 0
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
