-- Infers the types of a result. A new node is first checked without one; `settle` then gives it the
-- first of: its annotation, what its operands force, what its place expects, and what a constant or
-- a replaced access suggests. Types are expressions, since most are known only when the rule runs.
local nodes = require "ldag.rules.nodes"
local scopes = require "ldag.rules.scopes"
local terms = require "ldag.rules.terms"
local type_rules = require "ldag.type_rules"

local call, whole_type = nodes.call, nodes.whole_type

local results = {}

local forced, suggested

---@param value ldag.Expression
---@return ldag.Expression?
local function any_type(value)
  return forced(value) or suggested(value)
end

---@param node ldag.Expression
---@return ldag.TypeRule?
local function rule_of(node)
  return node.kind == "make" and type_rules.of(node.opcodes[1]) or nil
end

---@param lane ldag.Expression|string
---@param shape? ldag.Expression
---@return ldag.Expression
local function compose(lane, shape)
  if type(lane) == "string" then
    local named = assert(nodes.named_type(lane))
    return shape and whole_type(named, shape) or named
  end
  return shape and call("with_lane", "type", shape, lane) or call("lane_type", "type", lane)
end

---The operand in a place of the node's type rule. An access may have left its address out.
---@param node ldag.Expression
---@param place integer
---@return ldag.Expression?
local function operand_in(node, place)
  local is_shifted = node.implicit and node.opcodes[1].typing ~= "store"
  return node.operands[is_shifted and place - 1 or place]
end

---@param node ldag.Expression
---@param find? fun(value: ldag.Expression): ldag.Expression? the type of an operand
---@return integer count
---@return fun(place: integer): ldag.Expression? known
local function places(node, find)
  return #node.operands + (node.implicit and 1 or 0),
    function(place)
      if place == 0 then return node.type end
      local operand = find and operand_in(node, place)
      return find and operand and find(operand)
    end
end

---@param node ldag.Expression
---@param place integer
---@param find? fun(value: ldag.Expression): ldag.Expression?
---@param guesses? boolean
---@return ldag.Expression?
local function infer(node, place, find, guesses)
  local count, known = places(node, find)
  return type_rules.infer(assert(rule_of(node)), place, count, known, compose, guesses)
end

---The type of an operand whose form stands in a relation to `form`.
---@param node ldag.Expression
---@param form ldag.TypeForm
---@param relates fun(form: ldag.TypeForm, other: ldag.TypeForm): boolean
---@return ldag.Expression?
local function related_type(node, form, relates)
  local rule = assert(rule_of(node))
  return type_rules.find(rule, form, relates, places(node, forced))
    or type_rules.find(rule, form, relates, places(node, suggested))
end

---The type of the operands whose lane count a new node has.
---@param node ldag.Expression
---@return ldag.Expression?
local function own_shape(node)
  if node.kind == "resize" then return any_type(node.operand) end
  local rule = rule_of(node)
  if node.library or rule and not rule[0].shape then return nodes.I1 end
  return rule and related_type(node, rule[0], type_rules.gives_shape)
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
  if kind == "make" and value.opcodes[1].instruction then return nil end
  local rule = rule_of(value)
  if rule and rule[0].fixed and not rule[0].shape then return compose(rule[0].fixed) end
  if value.annotation then
    if value.annotation.lane and not own_shape(value) then return nil end
    return annotated_type(value)
  end
  -- Opcodes that a rule chooses among may differ in a fixed lane.
  if not rule or rule[0].fixed and value.opcodes[2] then return nil end
  return infer(value, 0, forced)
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
  for _, operand in ipairs(value.library and value.operands or {}) do
    if any_type(operand) then return any_type(operand) end
  end
  if not rule_of(value) then return nil end
  if value.opcodes[1].load and value.from[1] then
    local old, bits = nodes.type_of(value.from[1]), value.options.bits
    if not bits or value.opcodes[1].name ~= "load" then return old end
    return call("with_lane", "type", old, call("integer_type", "type", bits))
  end
  return infer(value, 0, forced, true) or infer(value, 0, any_type, true)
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
  local operand, rule = node.operands[index], rule_of(node)
  if node.library then return any_type(operand) or node.type end
  if not rule then return expected_by_instruction(node, index) end
  local is_store = node.opcodes[1].typing == "store"
  if is_store and index == 1 then return stored_type(node) end
  local place = node.implicit and not is_store and index + 1 or index
  local form = type_rules.form(rule, place)
  if form.carried then return forced(operand) or infer(node, place, nil, true) end
  local is_usual = form.usual and operand.sort == "number"
  local given = infer(node, place, nil, is_usual) or is_usual and compose(form.usual)
  local is_shared = rule[place - 1] == form
    or place > #rule
    or node.operands[index + 1] and type_rules.form(rule, place + 1) == form
  if given or not is_shared and any_type(operand) then return given or nil end
  return related_type(node, form, rawequal)
    or infer(node, place, any_type, true)
    or form.vector and node.type
    or nil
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
