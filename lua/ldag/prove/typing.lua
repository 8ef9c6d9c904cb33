-- The type rules of core/graph/check.c, read both ways: whether a node is well typed, and which types
-- the operands of a matched one may have.
local Case = require "ldag.prove.case"
local types = require "ldag.prove.types"

local bits, lanes, lane, with_lane = types.bits, types.lanes, types.lane, types.with_lane
local is_integer, is_vector, I1, I32 = types.is_integer, types.is_vector, types.I1, types.I32

local typing = {}

---@class ldag.prove.Typing
---@field result fun(word: integer, case: ldag.prove.Case): any whether the result may have the type
---@field operand? fun(word: integer, result: integer, index: integer, earlier: integer[], case: ldag.prove.Case): any
---@field forced? fun(result: integer, index: integer, earlier: table, case: ldag.prove.Case): integer?

---@param first integer
---@param second integer
---@return boolean
local function same_lanes(first, second)
  return with_lane(first, second) == second
end

---@param word integer
---@return boolean
local function is_scalar_integer(word)
  return is_integer(word) and not is_vector(word)
end

---Once types are legal, a narrow lane travels in the low bits of an i32.
---@param scalar integer
---@param vector integer
---@param case ldag.prove.Case
---@return boolean
local function carries_lane(scalar, vector, case)
  return scalar == lane(vector)
    or scalar == I32 and is_integer(vector) and bits(vector) < 32 and case:is_late()
end

---@param result integer
---@return integer
local function as_result(result)
  return result
end

---@param word integer
---@param case ldag.prove.Case
---@return boolean
local function is_pointer(word, case)
  return lane(word) == case:pointer_type()
end

---@param word integer
---@return boolean
local function is_void(word)
  return word == types.VOID
end

---Each gives `forced`, the one type that an operand can have, or else says in `operand` whether it may
---have a given one.
---@type table<string, ldag.prove.Typing|table>
local typings = {
  integer = { result = is_integer, forced = as_result },
  same = {
    result = function(word)
      return types.holds_data(word) or types.is_register(word)
    end,
    forced = as_result,
  },
  leaf = { result = types.holds_data },
  address = {
    result = function(word, case)
      return word == case:pointer_type()
    end,
    operand = types.holds_data,
  },
  compare = {
    result = function(word)
      return is_integer(word) and (bits(word) == 1 or is_vector(word))
    end,
    forced = function(_, _, earlier)
      return earlier[1]
    end,
    operand = function(word, result)
      return same_lanes(word, result) and not types.is_float(word)
    end,
  },
  overflow = {
    result = function(word)
      return lane(word) == I1
    end,
    forced = function(_, _, earlier)
      return earlier[1]
    end,
    operand = function(word, result)
      return same_lanes(word, result) and is_integer(word)
    end,
  },
  select = {
    result = types.holds_data,
    forced = function(result, index)
      return index > 1 and result or not is_vector(result) and I1 or nil
    end,
    operand = function(word, result)
      return word == I1 or is_integer(word) and same_lanes(word, result)
    end,
  },
  extend = {
    result = is_integer,
    operand = function(word, result)
      return is_integer(word) and same_lanes(word, result) and bits(word) <= bits(result)
    end,
  },
  truncate = {
    result = is_integer,
    operand = function(word, result)
      return is_integer(word) and same_lanes(word, result) and bits(word) >= bits(result)
    end,
  },
  to_pointer = {
    result = is_pointer,
    operand = function(word, result)
      return is_integer(word) and same_lanes(word, result)
    end,
  },
  from_pointer = {
    result = is_integer,
    forced = function(result, _, _, case)
      return with_lane(result, case:pointer_type())
    end,
  },
  bitcast = {
    result = types.holds_data,
    operand = function(word, result)
      return types.total_bits(word) == types.total_bits(result)
        and types.is_pointer(word) == types.is_pointer(result)
    end,
  },
  ptradd = {
    result = is_pointer,
    forced = function(result, index)
      return index == 1 and result or with_lane(result, types.I64)
    end,
  },
  load = {
    result = types.holds_data,
    forced = function(_, _, _, case)
      return case:pointer_type()
    end,
  },
  store = {
    result = is_void,
    forced = function(_, index, _, case)
      return index == 2 and case:pointer_type() or nil
    end,
    operand = types.holds_data,
  },
  masked_load = {
    result = is_vector,
    forced = function(result, index, _, case)
      return index == 1 and case:pointer_type() or index == 2 and with_lane(result, I1) or result
    end,
  },
  gather = {
    result = is_vector,
    forced = function(result, index, _, case)
      return index == 3 and result or with_lane(result, index == 1 and case:pointer_type() or I1)
    end,
  },
  extract = {
    result = function(word)
      return types.holds_data(word) and not is_vector(word)
    end,
    operand = function(word, result, index, _, case)
      if index == 2 then return is_scalar_integer(word) end
      return is_vector(word) and carries_lane(result, word, case)
    end,
  },
  insert = {
    result = is_vector,
    forced = function(result, index)
      return index == 1 and result or nil
    end,
    operand = function(word, result, index, _, case)
      if index == 3 then return is_scalar_integer(word) end
      return carries_lane(word, result, case)
    end,
  },
  shuffle = {
    result = is_vector,
    forced = function(result, index, earlier)
      return index == 3 and with_lane(result, I32) or earlier[1]
    end,
    operand = function(word, result)
      return is_vector(word) and lane(word) == lane(result)
    end,
  },
  lanes = {
    result = is_vector,
    forced = function(_, _, earlier)
      return earlier[1]
    end,
    operand = function(word, result, _, _, case)
      return carries_lane(word, result, case)
    end,
  },
  concat = {
    result = is_vector,
    forced = function(result, _, earlier)
      return types.vector(math.max(lanes(result) // earlier.count, 1), result)
    end,
  },
  branch = {
    result = is_void,
    forced = function()
      return I1
    end,
  },
  operand = {
    result = function(word)
      return word == types.OPERAND
    end,
    forced = function()
      return I1
    end,
  },
}
typings.reduce = { result = is_scalar_integer, operand = typings.extract.operand }

---@param opcode ldag.Opcode
---@return ldag.prove.Typing?
local function typing_of(opcode)
  return typings[opcode.name:find "gather$" and "gather" or opcode.typing]
end

---@param opcode ldag.Opcode
---@return boolean
function typing.is_known(opcode)
  return typing_of(opcode) ~= nil and opcode.name ~= "as_address"
end

---@param case ldag.prove.Case
---@param opcode ldag.Opcode
---@param result integer
---@param count integer of operands
---@return boolean
local function suits_result(case, opcode, result, count)
  local name = opcode.name
  if name == "bswap" and bits(result) % 16 ~= 0 then return false end
  if name == "build_vector" or name == "const_vector" then
    return is_vector(result) and lanes(result) == count
  end
  if name == "concat" and lanes(result) % count ~= 0 then return false end
  return typing_of(opcode).result(result, case)
end

---@param case ldag.prove.Case
---@param opcode ldag.Opcode
---@param result integer
---@param operands integer[]
---@return boolean
function typing.is_right(case, opcode, result, operands)
  local rules, earlier = assert(typing_of(opcode)), { count = #operands }
  if not suits_result(case, opcode, result, #operands) then return false end
  for index, word in ipairs(operands) do
    local forced = rules.forced and rules.forced(result, index, earlier, case)
    if forced and word ~= forced then return false end
    if not forced and not rules.operand(word, result, index, earlier, case) then return false end
    earlier[index] = word
  end
  return true
end

---A type for a root with this opcode.
---@param case ldag.prove.Case
---@param opcode ldag.Opcode
---@return integer
function typing.choose_result(case, opcode)
  local kind = opcode.typing
  if kind == "store" or kind == "branch" then return types.VOID end
  if kind == "operand" then return types.OPERAND end
  if kind == "address" or kind == "ptradd" or kind == "to_pointer" then
    return case:pointer_type()
  end
  return case:choose_type(function(word)
    return typing_of(opcode).result(word, case)
  end)
end

-- Their operands' types depend on the phase, which must be chosen before they are.
local carries = { extract = true, insert = true, lanes = true, reduce = true }
local is_cast = { extend = true, truncate = true, bitcast = true }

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
  local rules, kind, result = assert(typing_of(opcode)), opcode.typing, node.type
  case:require(suits_result(case, opcode, result, count))
  if carries[kind] then case:is_late() end
  if kind == "compare" and bits(result) > 1 then case:require(case:is_late()) end
  local may_repeat = not is_cast[kind] or node == case.root and case.universe.phases.build
  local chosen = { count = count }
  for index = 1, count do
    chosen[index] = rules.forced and rules.forced(result, index, chosen, case)
      or kind == "select" and case:choose { I1, with_lane(result, I1), types.as_integers(result) }
      or case:choose_type(function(word)
        return rules.operand(word, result, index, chosen, case) and (may_repeat or word ~= result)
      end)
  end
  if kind == "select" and bits(chosen[1]) > 1 and not case:is_late() then Case.fail() end
  return chosen
end

return typing
