-- Code for typed expressions. Each leaves its value in an operand word: a small number, a variable's
-- register, or the first temporary that was free when it began.
local folded = require "ldag.rules.folded"
local scopes = require "ldag.rules.scopes"
local shape_guards = require "ldag.rules.shape_guards"

local flag_masks = scopes.flag_masks

---@type table<string, fun(code: ldag.Assembler, expression: ldag.Expression): integer>
local compilers = {}

local MAX_STEPS = 120

-- In the order of `Option` in core/match/plan.h.
local options = { "bits", "offset", "align", "ordering", "swap" }
local OPTION_FROM = #options

---@param code ldag.Assembler
---@param expression ldag.Expression
---@return integer
local function operand(code, expression)
  expression = folded(expression)
  return compilers[expression.kind](code, expression)
end

---@param code ldag.Assembler
---@param type_? ldag.Expression void if there is none
---@return integer
local function type_operand(code, type_)
  local word = (not type_ or type_.kind == "literal")
    and code.scalar_type(type_ and type_.value or 0)
  if word then return word end
  word = operand(code, assert(type_))
  if code.is_register(word) then return word end
  local register = code:temporary()
  code:emit("move", register, word)
  return register
end

-- The instruction that jumps unless the test holds, and whether its operands are exchanged.
local tests = {
  ["=="] = { "unless_equal" },
  ["~="] = { "unless_different" },
  ["<"] = { "unless_less" },
  ["<="] = { "unless_at_most" },
  [">"] = { "unless_less", true },
  [">="] = { "unless_at_most", true },
}
local opposite =
  { ["=="] = "~=", ["~="] = "==", ["<"] = ">=", ["<="] = ">", [">"] = "<=", [">="] = "<" }

---Goes on if the condition is `wanted`, and else jumps to the label, or fails without one.
---@param code ldag.Assembler
---@param condition ldag.Expression
---@param wanted boolean
---@param label? integer[]
local function require_condition(code, condition, wanted, label)
  local kind, top = condition.kind, code.top
  if kind == "not" then
    require_condition(code, condition.operand, not wanted, label)
  elseif kind == (wanted and "and" or "or") then
    require_condition(code, condition.left, wanted, label)
    require_condition(code, condition.right, wanted, label)
  elseif not label and shape_guards(code, condition, wanted) then
    return
  elseif kind == "and" or kind == "or" then
    local decided = {}
    require_condition(code, condition.left, not wanted, decided)
    require_condition(code, condition.right, wanted, label)
    code:place(decided)
  elseif kind == "compare" then
    local test = tests[wanted and condition.operator or opposite[condition.operator]]
    local left, right = operand(code, condition.left), operand(code, condition.right)
    code:emit(test[1], test[2] and right or left, test[2] and left or right, 0)
    code:refer(label)
  else
    local test = wanted and "unless_different" or "unless_equal"
    code:emit(test, operand(code, condition), code:number(0), 0)
    code:refer(label)
  end
  code.top = top
end

---Emits an instruction whose result takes the place of the temporaries from `top` on.
---@param code ldag.Assembler
---@param top integer
---@param name string
---@param ... integer
---@return integer
local function finish(code, top, name, ...)
  code.top = top
  local register = code:temporary()
  code:emit(name, register, ...)
  return register
end

function compilers.literal(code, literal)
  local value = literal.value
  if literal.sort == "boolean" then value = value and 1 or 0 end
  return code:number(value, literal.high)
end

function compilers.float(code, literal)
  return code:number(string.unpack("=i8", string.pack("=d", literal.value)), 0)
end

function compilers.variable(code, reference)
  -- A new node is not planned yet where a guard simplifies it.
  return code.registers[reference.variable] or operand(code, reference.variable.definition)
end

local function truth(code, condition)
  local register, done = code:temporary(), {}
  code:emit("move", register, code:number(0))
  require_condition(code, condition, true, done)
  code:emit("move", register, code:number(1))
  code:place(done)
  return register
end
compilers.compare, compilers["and"], compilers["or"], compilers["not"] = truth, truth, truth, truth

function compilers.call(code, call)
  local top, name, arguments = code.top, call.name, call.arguments
  if name == "implied" then
    local mark = finish(code, top, "mark", 0, 0)
    return finish(code, top, name, operand(code, arguments[1]), mark)
  end
  local first = arguments[1] and operand(code, arguments[1]) or 0
  if name == "type" then return finish(code, top, name, first) end
  if name == "operand" then return finish(code, top, name, first, arguments[2].value) end
  local second = arguments[2] and operand(code, arguments[2]) or 0
  return finish(code, top, name, first, second, arguments[3] and operand(code, arguments[3]))
end

---A matched node that the result depends on.
---@param code ldag.Assembler
---@param value ldag.Expression
---@return integer
local function matched(code, value)
  local register, variable = operand(code, value), value.variable
  if variable and variable.phi then
    code:emit("is_above", register, code.registers[variable.phi])
  end
  return register
end

---A value as an operand of a new node, or as a result.
---@param code ldag.Assembler
---@param value ldag.Expression
---@return integer
local function used(code, value)
  local top, variable = code.top, value.variable
  local register = matched(code, value)
  if not variable or (variable.result_uses or 0) < 2 then return register end
  local may_be_undef = not variable.opcodes
  for _, opcode in ipairs(variable.opcodes or {}) do
    may_be_undef = may_be_undef or opcode.name == "undef"
  end
  return may_be_undef and finish(code, top, "defined", register, 0) or register
end

function compilers.conditional(code, choice)
  local compile = choice.sort == "value" and used or operand
  local register, otherwise, done = code:temporary(), {}, {}
  require_condition(code, choice.condition, true, otherwise)
  code:emit("move", register, compile(code, choice.if_true))
  code:emit("jump", 0)
  code:refer(done)
  code:place(otherwise)
  code.top = register + 1
  code:emit("move", register, compile(code, choice.if_false))
  code:place(done)
  code.top = register + 1
  return register
end

function compilers.simplify(code, node)
  local top = code.top
  local mark = finish(code, top, "mark", 0, 0)
  return finish(code, top, "simplify", matched(code, node.operand), mark)
end

function compilers.fold(code, node)
  return finish(code, code.top, "fold", operand(code, node.operand), 0)
end

function compilers.constant(code, node)
  return finish(
    code,
    code.top,
    node.name,
    operand(code, node.operand),
    type_operand(code, node.type)
  )
end

function compilers.resize(code, node)
  local top, value = code.top, used(code, node.operand)
  return finish(code, top, "resize", value, operand(code, node.extension), operand(code, node.type))
end

---@param code ldag.Assembler
---@param flags table[]
---@param old? integer the register of a node whose flags are the starting point
---@param kept integer which of them
---@return integer
local function compile_flags(code, flags, old, kept)
  local set, register = 0, nil
  for _, flag in ipairs(flags) do
    local mask = flag_masks[flag.name]
    kept = kept & ~mask
    if flag.condition.value == true then set = set | mask end
  end
  if old then
    register = finish(code, code.top, "flags", old, code:number(kept))
    code:emit("or", register, register, code:number(set))
  end
  for _, flag in ipairs(flags) do
    if flag.condition.kind ~= "literal" then
      register = register or finish(code, code.top, "move", code:number(set))
      local skip = {}
      require_condition(code, flag.condition, true, skip)
      code:emit("or", register, register, code:number(flag_masks[flag.name]))
      code:place(skip)
    end
  end
  return register or code:number(set)
end

function compilers.copy(code, node)
  local top, old = code.top, matched(code, node.operand)
  return finish(code, top, "copy", old, compile_flags(code, node.flags, old, 0xffff))
end

-- Where each kind of operation has its widest float.
local in_result = { float = true, float_extend = true, to_float = true }
local in_operand = { float_compare = true, float_truncate = true, from_float = true }

---The prover has no model of the long floats, and what holds for the other formats need not hold for
---them. So a rule that names none of them must not compute with one.
---@param code ldag.Assembler
---@param opcodes ldag.Opcode[]
---@return boolean? result whether its type must be checked
---@return boolean? operand whether that of the first must
local function floats_to_check(code, opcodes)
  local result, first
  for _, opcode in ipairs(code.names_long_float and {} or opcodes) do
    result, first = result or in_result[opcode.typing], first or in_operand[opcode.typing]
  end
  return result, first
end

---@param code ldag.Assembler
---@param value integer
local function exclude_long_float(code, value)
  local answer = code:temporary()
  code:emit("type", answer, value)
  code:emit("is_long_float", answer, answer, 0)
  code:emit("unless_equal", answer, code:number(0), 0)
  code.top = answer
end

function compilers.make(code, node)
  code.steps = code.steps + 1
  if code.steps > MAX_STEPS then
    code:fail_too_large(("it makes over %d nodes"):format(MAX_STEPS))
  end
  local top, operands, settings = code.top, {}, {}
  for index, value in ipairs(node.operands) do
    operands[index] = used(code, value)
  end
  local checks_result, checks_operand = floats_to_check(code, node.opcodes)
  if checks_operand then exclude_long_float(code, operands[1]) end
  local opcode = operand(code, node.opcode)
  local type_ = type_operand(code, node.type)
  local inherited = node.inherit and operand(code, node.inherit)
  local unordered = 0xffff & ~(flag_masks.volatile | flag_masks.atomic)
  local flags = compile_flags(code, node.flags, inherited, unordered)
  if inherited or node.flags[1] and node.opcodes[2] then
    flags = finish(code, code.top, "and", flags, finish(code, code.top, "allowed_flags", opcode, 0))
  end
  if next(node.options) then
    for index, name in ipairs(options) do
      local value = node.options[name]
      if value then table.insert(settings, { index - 1, operand(code, value) }) end
    end
  end
  for _, old in ipairs(node.from) do
    table.insert(settings, { OPTION_FROM, matched(code, old) })
  end
  for _, setting in ipairs(settings) do
    code:emit("option", setting[1], setting[2])
  end
  if node.library then
    code:emit "library"
    code:text(node.library)
  end
  local register = finish(code, top, "make", opcode, type_, flags)
  code:word(#operands)
  for _, word in ipairs(operands) do
    code:word(word)
  end
  if checks_result then exclude_long_float(code, register) end
  return register
end

return {
  operand = operand,
  used = used,
  matched = matched,
  require_condition = require_condition,
  floats_to_check = floats_to_check,
}
