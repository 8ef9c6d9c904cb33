-- Infers the types of a result. A new node is first checked without one; `settle` then gives it the
-- first of: its annotation, what its operands force, what its place expects, and what a constant or
-- a replaced access suggests. Types are expressions, since most are known only when the rule runs.
local nodes = require "ldag.rules.nodes"
local scopes = require "ldag.rules.scopes"
local terms = require "ldag.rules.terms"

local call, whole_type = nodes.call, nodes.whole_type

local results = {}

---By typing: the operands that have the result's type, from this one on.
local first_alike = { integer = 1, float = 1, same = 1, select = 2, atomic = 2, masked_load = 3 }
local compares = { compare = true, float_compare = true, overflow = true }
-- stylua: ignore
local casts = {
  extend = true, truncate = true, float_extend = true, float_truncate = true, to_float = true,
  from_float = true, to_pointer = true, from_pointer = true,
}

---Opcodes that one rule chooses among must agree in this.
---@param opcode ldag.Opcode
---@return string
function results.family(opcode)
  local typing = opcode.typing
  if first_alike[typing] == 1 then return "same" end
  return compares[typing] and "compare" or casts[typing] and "cast" or typing
end

local forced, suggested

---@param list ldag.Expression[]
---@param first integer
---@param find fun(value: ldag.Expression): ldag.Expression?
---@return ldag.Expression?
local function first_type(list, first, find)
  for index = first, #list do
    local found = find(list[index])
    if found then return found end
  end
  return nil
end

---@param value ldag.Expression
---@return ldag.Expression?
local function any_type(value)
  return forced(value) or suggested(value)
end

---The type of the operands or accesses whose lane count a new node has.
---@param node ldag.Expression
---@return ldag.Expression?
local function own_shape(node)
  local typing = node.opcodes and node.opcodes[1].typing
  if node.kind == "resize" then return any_type(node.operand) end
  if node.kind ~= "make" then return nil end
  if node.library or typing == "extract" or typing == "reduce" then return nodes.I1 end
  if typing == "shuffle" then return any_type(node.operands[3]) end
  if compares[typing] or casts[typing] or first_alike[typing] then
    local first = first_alike[typing] or 1
    return first_type(node.operands, first, forced) or first_type(node.operands, first, suggested)
  end
  return nil
end

---@param node ldag.Expression
---@param expected? ldag.Expression
---@return ldag.Expression
local function annotated_type(node, expected)
  local annotation = node.annotation
  if not annotation.lane then return annotation end
  if node.kind == "make" and node.opcodes[1].typing == "bitcast" then
    local source = any_type(node.operands[1])
    if source then return call("recast", "type", source, annotation) end
  end
  local shape = own_shape(node) or expected
  if not shape and node.from and node.from[1] then shape = nodes.type_of(node.from[1]) end
  return whole_type(annotation, shape or node.scope.rule.root_type)
end

---@param node ldag.Expression
---@param find fun(value: ldag.Expression): ldag.Expression?
---@return ldag.Expression?
local function type_from_operands(node, find)
  local typing, operands = node.opcodes[1].typing, node.operands
  if first_alike[typing] then
    return first_type(operands, first_alike[typing] - (node.implicit and 1 or 0), find)
  elseif typing == "ptradd" or typing == "insert" then
    return find(operands[1])
  elseif typing == "shuffle" then
    local mask, source = any_type(operands[3]), find(operands[1]) or find(operands[2])
    return mask and source and call("with_lane", "type", mask, source)
  end
  return nil
end

-- What no operand and no place can change.
local fixed_types = {
  store = nodes.VOID,
  branch = nodes.VOID,
  other = nodes.VOID,
  address = nodes.POINTER,
  operand = nodes.OPERAND,
  dynamic_alloca = nodes.POINTER,
  stack_guard = nodes.I64,
  asm_operand = nodes.I64,
}

---The type that a value has wherever it goes, if any.
---@param value ldag.Expression
---@return ldag.Expression?
function forced(value)
  if value.sort ~= "value" or value.constant then return nil end
  if not value.planned then return nodes.type_of(value) end
  if value.type then return value.type end
  local kind = value.kind
  if kind == "variable" then return forced(value.variable.definition) end
  if kind == "conditional" then return forced(value.if_true) or forced(value.if_false) end
  if kind == "copy" then return nodes.type_of(value.operand) end
  local opcode = kind == "make" and not value.library and value.opcodes[1]
  local fixed = opcode and (fixed_types[opcode.name] or fixed_types[opcode.typing])
  if fixed or opcode and opcode.instruction then return fixed or nil end
  if value.annotation then
    if value.annotation.lane and not own_shape(value) then return nil end
    return annotated_type(value)
  end
  return opcode and type_from_operands(value, forced) or nil
end

---The type that a value takes where nothing else decides.
---@param value ldag.Expression
---@return ldag.Expression?
function suggested(value)
  if value.sort == "boolean" then return nodes.I1 end
  if value.sort == "number" then
    local width = value.width
    if width and width.name == "width" then return width.arguments[1] end
    return width and call("integer_type", "type", width)
  end
  if not value.planned then return value.sort == "value" and nodes.type_of(value) or nil end
  local kind = value.kind
  if kind == "variable" then return suggested(value.variable.definition) end
  if kind == "conditional" then return suggested(value.if_true) or suggested(value.if_false) end
  if value.annotation then return annotated_type(value) end
  if kind ~= "make" then return nil end
  if value.library then return first_type(value.operands, 1, any_type) end
  local typing, shape = value.opcodes[1].typing, own_shape(value)
  if compares[typing] then return shape and whole_type(nodes.I1, shape) end
  if typing == "extract" or typing == "reduce" then
    local vector = any_type(value.operands[1])
    return vector and call("lane_type", "type", vector)
  end
  if typing == "to_pointer" or typing == "from_pointer" then
    return shape and whole_type(typing == "to_pointer" and nodes.POINTER or nodes.I64, shape)
  end
  if typing == "load" and value.from[1] then
    local old, bits = nodes.type_of(value.from[1]), value.options.bits
    if not bits or value.opcodes[1].name ~= "load" then return old end
    return call("with_lane", "type", old, call("integer_type", "type", bits))
  end
  return type_from_operands(value, suggested)
end

---A type, or the type of a value.
---@param scope ldag.Scope
---@param at integer
---@param expression ldag.Expression
---@return ldag.Expression
function results.type_of(scope, at, expression)
  if expression.sort == "type" then return expression end
  if expression.sort ~= "value" and not expression.width then
    nodes.convert(scope, at, expression, "value")
  end
  return any_type(expression) or scopes.fail(scope, at, "the type of this is not known yet")
end

---@param node ldag.Expression
---@param index integer
---@return ldag.Expression?
local function expected_by_instruction(node, index)
  local operand = node.operands[index]
  if operand.sort == "float" then return nodes.DOUBLE end
  if operand.sort == "boolean" then return nodes.I1 end
  if node.opcodes[1].instruction.operands[index].kind == "immediate" then return nodes.I64 end
  if operand.sort == "number" or operand.kind == "constant" and not operand.annotation then
    return nodes.I64
  end
  return any_type(operand)
    or operand.kind == "conditional" and nodes.I64
    or node.scope.rule.root_type
end

---@param node ldag.Expression
---@return ldag.Expression?
local function stored_type(node)
  local value, bits = node.operands[1], node.options.bits
  if node.annotation then
    return whole_type(node.annotation, any_type(value) or node.scope.rule.root_type)
  end
  local own = any_type(value)
  if own or bits then return own or call("integer_type", "type", bits) end
  if #node.from ~= 1 then return nil end
  return nodes.type_of(call("operand", "value", node.from[1], nodes.ZERO))
end

---What the place of an operand expects, if anything.
---@param node ldag.Expression whose type is settled
---@param index integer
---@return ldag.Expression?
local function expected_of_operand(node, index)
  local typing, type_, operands = node.opcodes[1].typing, node.type, node.operands
  if node.library then return any_type(operands[index]) or type_ end
  if typing == "selected" then return expected_by_instruction(node, index) end
  if typing == "store" then
    return index == 1 and stored_type(node) or index == 2 and nodes.POINTER
  end
  if node.implicit then index = index + 1 end
  if index >= (first_alike[typing] or math.huge) then return type_ end
  if compares[typing] then return own_shape(node) end
  if typing == "select" then return any_type(operands[1]) or whole_type(nodes.I1, type_) end
  if typing == "branch" then return nodes.I1 end
  if typing == "ptradd" then return index == 1 and type_ or whole_type(nodes.I64, type_) end
  if typing == "masked_load" and index == 2 then return whole_type(nodes.I1, type_) end
  if typing == "insert" and index == 1 then return type_ end
  if typing == "lanes" or typing == "insert" and index == 2 then
    return forced(operands[index]) or call("lane_type", "type", type_)
  end
  if typing == "shuffle" then
    if index == 3 then return whole_type(nodes.I32, type_) end
    return forced(operands[1]) or forced(operands[2]) or suggested(operands[index]) or type_
  end
  if scopes.touches_memory(node.opcodes[1]) then return nodes.POINTER end
  local operand = operands[index - (node.implicit and 1 or 0)]
  local is_index = typing == "insert" or typing == "extract" and index == 2
  if operand.sort == "number" and (is_index or typing == "other" or typing == "operand") then
    return nodes.I64
  end
  return nil
end

local settle

---@param scope ldag.Scope
---@param at integer
---@return any never
local function fail_untyped(scope, at)
  return scopes.fail(scope, at, "the type of this cannot be inferred; give one, as in '<i32>'")
end

---@param node ldag.Expression
---@param term ldag.Term
local function settle_operands(node, term)
  local scope, operands, opcodes = node.scope, node.operands, node.opcodes
  local operand_terms, clash = terms.relate(opcodes, term, #operands, scope.rule.pointer)
  if node.library then
    operand_terms, clash = {}, nil
  end
  scopes.check_clash(scope, node.at, clash)
  local expected = {}
  for index = 1, #operands do
    expected[index] = expected_of_operand(node, index) or false
  end
  for index, operand in ipairs(operands) do
    local operand_term = not node.implicit and operand_terms[index] or terms.new()
    local at = node.operand_at[index]
    operands[index] = settle(scope, at, operand, expected[index] or nil, operand_term)
  end
  scopes.check_clash(scope, node.at, terms.check_direction(opcodes, term, operand_terms[1]))
end

---@param node ldag.Expression
---@param expected? ldag.Expression
---@param term ldag.Term
local function settle_new(node, expected, term)
  local scope, annotation = node.scope, node.annotation
  local opcode = node.kind == "make" and node.opcodes[1]
  if opcode and opcode.instruction then
    settle_operands(node, terms.new())
    return
  end
  if opcode and opcode.typing == "store" then annotation = nil end
  if annotation and annotation.kind == "literal" then
    scopes.check_clash(scope, node.at, terms.assign(term, annotation.value))
  end
  node.type = annotation and annotated_type(node, expected)
    or forced(node)
    or expected
    or suggested(node)
    or fail_untyped(scope, node.at)
  if opcode then
    settle_operands(node, term)
  elseif node.kind == "resize" then
    node.operand = settle(scope, node.at, node.operand, nil, terms.new())
  elseif node.kind == "annotated" then
    local inner = settle(scope, node.at, node.operand, node.type, term)
    node.kind, node.name, node.operand = inner.kind, inner.name, inner.operand
  end
end

local constant_makers = { number = "constant", boolean = "truth", float = "float" }
local constant_kinds = {
  constant = terms.INTEGER | terms.POINTER,
  retype = terms.INTEGER | terms.POINTER,
  truth = terms.INTEGER,
  float = terms.FLOAT,
}

---Makes a value of an expression, and gives all new nodes in it their types.
---@param scope ldag.Scope
---@param at integer
---@param value ldag.Expression
---@param expected? ldag.Expression
---@param term ldag.Term
---@return ldag.Expression
function settle(scope, at, value, expected, term)
  local variable = value.variable
  local maker = constant_makers[value.sort] or value.constant and expected and "retype"
  if maker then
    scopes.check_clash(scope, at, terms.narrow(term, constant_kinds[maker]))
    local type_ = expected or suggested(value) or fail_untyped(scope, at)
    return { kind = "constant", sort = "value", name = maker, operand = value, type = type_ }
  end
  if value.sort ~= "value" then nodes.convert(scope, at, value, "value") end
  if variable then
    if variable.planned and not variable.settled then
      variable.settled = true
      variable.definition = settle(scope, at, variable.definition, expected, variable.term)
    elseif not variable.planned and not scope.rule.in_guard then
      variable.result_uses = (variable.result_uses or 0) + 1
    end
    scopes.check_clash(scope, at, terms.join(term, variable.term))
  elseif value.kind == "conditional" then
    local common = expected or any_type(value)
    value.if_true = settle(scope, at, value.if_true, common, terms.new())
    value.if_false = settle(scope, at, value.if_false, common, terms.new())
  elseif value.planned and value.kind ~= "copy" then
    settle_new(value, expected, term)
  end
  return value
end
results.settle = settle

---For an expression that is only evaluated, and never built.
---@param scope ldag.Scope
---@param at integer
---@param value ldag.Expression
---@return ldag.Expression
function results.settle_in_guard(scope, at, value)
  scope.rule.in_guard = true
  value = settle(scope, at, value, nil, terms.new())
  scope.rule.in_guard = false
  return value
end

return results
