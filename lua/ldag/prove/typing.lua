-- The type rules of lua/ldag/opcodes.lua, read both ways: whether a node is well typed, and which
-- types the operands of a matched one may have.
local Case = require "ldag.prove.case"
local type_rules = require "ldag.type_rules"
local types = require "ldag.prove.types"

local bits, lanes, lane, with_lane = types.bits, types.lanes, types.lane, types.with_lane
local is_vector, I1, I32 = types.is_vector, types.I1, types.I32

local typing = {}

local kind_names = { "integer", "float", "pointer" }

---@param case ldag.prove.Case
---@param name string
---@return integer
local function named(case, name)
  if name == "ptr" then return case:pointer_type() end
  return name == "operand" and types.OPERAND or assert(types.parse(name))
end

---@param word integer
---@return ldag.TypeSize
local function size_of(word)
  return { bits = bits(word), lanes = lanes(word), is_pointer = types.is_pointer(word) }
end

---Whether a type suits its place, as far as the places in `known` tell.
---@param case ldag.prove.Case
---@param rule ldag.TypeRule
---@param place integer
---@param word integer
---@param known table<integer, integer> by place
---@return boolean
local function fits(case, rule, place, word, known)
  if place > #rule then return word == known[#rule] end
  local form = rule[place]
  -- A phi of selected values has a register's type.
  if types.is_register(word) and form.lane == "Value" and rule[0] == rule[#rule] then
    return word == (known[0] or word)
  end
  local shape = known[type_rules.model(rule, place, type_rules.gives_shape)] or word
  if not is_vector(word) then
    if form.vector or is_vector(shape) and not form.or_scalar then return false end
  elseif not form.shape or with_lane(shape, word) ~= word then
    return false
  end
  if form.fixed then return lane(word) == named(case, form.fixed) end
  if not types.holds_data(word) or form.kinds and not form.kinds[kind_names[types.kind(word)]] then
    return false
  end
  if form.lane == "Truth" then return word == I1 or is_vector(word) end
  local model = lane(known[type_rules.model(rule, place, type_rules.gives_lane)] or word)
  local scalar, carried = form.carried and word, model
  if rule[0].carried and type_rules.gives_lane(rule[0], form) then
    scalar, carried = known[0], lane(word)
  end
  return not scalar and lane(word) == model
    or scalar == carried
    or scalar == I32 and types.is_integer(carried) and bits(carried) < 32 and case:is_late()
end

---@param rule ldag.TypeRule
---@param result integer
---@param first? integer
---@param count integer
---@return boolean
local function relates(rule, result, first, count)
  return not rule.relation
    or type_rules.relates(rule, size_of(result), first and size_of(first), count)
end

---@param opcode ldag.Opcode
---@return boolean
function typing.is_known(opcode)
  return type_rules.of(opcode) ~= nil and (opcode.typing ~= "other" or opcode.name == "lane_signs")
end

---@param case ldag.prove.Case
---@param opcode ldag.Opcode
---@param result integer
---@param operands integer[]
---@return boolean
function typing.is_right(case, opcode, result, operands)
  local rule, known = assert(type_rules.of(opcode)), {}
  for place = 0, #operands do
    local word = operands[place] or result
    if not fits(case, rule, place, word, known) then return false end
    known[place] = word
  end
  return relates(rule, result, operands[1], #operands)
end

---A type for a root with this opcode. A pointer is a scalar.
---@param case ldag.prove.Case
---@param opcode ldag.Opcode
---@return integer
function typing.choose_result(case, opcode)
  local rule = assert(type_rules.of(opcode))
  if rule[0].fixed == "ptr" or rule[0].fixed and not rule[0].shape then
    return named(case, rule[0].fixed)
  end
  return case:choose_type(function(word)
    return fits(case, rule, 0, word, {})
  end)
end

---The one type that an operand can have, if there is one. It need not be among the case's types.
---@param case ldag.prove.Case
---@param opcode ldag.Opcode
---@param place integer
---@param count integer of operands
---@param known table<integer, integer>
---@return integer?
local function forced(case, opcode, place, count, known)
  local result = known[0]
  if opcode.name == "as_condition" or opcode.name == "select" and place == 1 then
    return not is_vector(result) and I1 or nil
  elseif opcode.name == "as_address" then
    return types.I64
  elseif opcode.name == "concat" then
    return types.vector(math.max(lanes(result) // count, 1), result)
  end
  return type_rules.infer(assert(type_rules.of(opcode)), place, count, function(other)
    return known[other]
  end, function(of, shape)
    return with_lane(shape or I1, type(of) == "string" and named(case, of) or of)
  end)
end

---Types for the operands of a matched node.
---
---A cast to its operand's own type is folded as it is built, so only the root of a build rule can be
---one. Lanes wider than a bit stand for truth only once types are legal.
---@param case ldag.prove.Case
---@param opcode ldag.Opcode
---@param node ldag.prove.Node
---@param count integer
---@return integer[]
function typing.choose_operands(case, opcode, node, count)
  local rule, result = assert(type_rules.of(opcode)), node.type
  case:require(fits(case, rule, 0, result, {}))
  -- The phase decides what carries a lane, so it must be chosen before that type is.
  for place = 0, #rule do
    if rule[place].carried then case:is_late() end
  end
  if rule[0].lane == "Truth" and bits(result) > 1 then case:require(case:is_late()) end
  local may_repeat = not (opcode.cast and rule.relation)
    or node == case.root and case.universe.phases.build
  local chosen = { [0] = result }
  for place = 1, count do
    chosen[place] = forced(case, opcode, place, count, chosen)
      or opcode.name == "select" and case:choose {
        I1,
        with_lane(result, I1),
        types.as_integers(result),
      }
      or case:choose_type(function(word)
        return fits(case, rule, place, word, chosen)
          and (place > 1 or not opcode.cast or relates(rule, result, word, count))
          and (may_repeat or word ~= result)
      end)
  end
  case:require(relates(rule, result, chosen[1], count))
  if opcode.name == "select" and bits(chosen[1]) > 1 and not case:is_late() then Case.fail() end
  return chosen
end

return typing
