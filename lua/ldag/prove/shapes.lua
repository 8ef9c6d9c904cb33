-- Turning an input of a case into a constant or an operation, of whose operands nothing is known.
local Case = require "ldag.prove.case"
local expand_atomic = require "ldag.prove.atomics"
local floats = require "ldag.prove.floats"
local opcodes = require "ldag.opcodes"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"
local typing = require "ldag.prove.typing"

local shapes = {}

---The root gets its type only when that is needed, since its opcode may well decide it.
---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@return integer
function shapes.type_of(case, node)
  node.type = node.type or case:choose_type(types.holds_data)
  return node.type
end

---Splits the case by whether a shift's amount is in range. If it is, it has only a few bits, and so
---have the numbers made of it. If not, there is mostly nothing to prove.
---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@return ldag.prove.Term
local function constant_amount(case, node)
  local bits = types.bits(node.type)
  node.is_too_far = case:choose { false, true }
  local amount = node.is_too_far and case:variable(bits)
    or term.resize(case:variable(term.length(bits - 1)), bits)
  case:require(term.equal(term.below(amount, bits), term.truth(not node.is_too_far)))
  return amount
end

---The rule matches only if the node is a constant or a splat.
---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@param lane? ldag.prove.Term what an input is to become
---@return ldag.prove.Term lane
function shapes.constant(case, node, lane)
  if node.op == "input" then
    case:require(types.holds_data(node.type))
    case:commit_to_path()
    lane = lane or node.is_amount and constant_amount(case, node) or nil
    node.op, node.constant = "const", lane or case:variable(types.bits(node.type))
  end
  return node.constant or Case.fail()
end

---Only floats have the flags of a `select`.
---@param node ldag.prove.Node
---@return string[]
function shapes.flags_of(node)
  local is_bare = node.op == "select" and not types.is_float(node.type)
  return is_bare and {} or opcodes.by_name[node.op].flags
end

local is_shift = { shl = true, lshr = true, ashr = true }
local full_width = { load = true, masked_load = true, gather = true }

---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@param opcode ldag.Opcode
local function choose_access(case, node, opcode)
  local word = opcode.typing == "store" and node[1].type or node.type
  local width = types.bits(word)
  node.state, node.bits = node.state or {}, width
  case:is_big_endian()
  if opcode.name == "fload" then
    case:require(types.is_float(word))
    node.bits = case:choose { table.unpack({ 16, 32 }, 1, width // 32) }
    return
  elseif full_width[opcode.name] or opcode.typing == "store" and not types.is_integer(word) then
    return
  end
  case:require(types.is_integer(word))
  case:require(opcode.typing ~= "atomic" or not types.is_vector(word))
  node.bits = case:choose(function()
    local options = { opcode.effect and width or nil }
    for _, bits in ipairs(case.universe.access_bits) do
      if bits < width then table.insert(options, bits) end
    end
    return options
  end)
  if node.bits < width then case:note_size(types.integer(node.bits)) end
end

---@param case ldag.prove.Case
---@param node ldag.prove.Node an input
---@param opcode ldag.Opcode
---@param count integer of operands
function shapes.become(case, node, opcode, count)
  node.type = node.type or typing.choose_result(case, opcode)
  if opcode.name == "const" then
    shapes.constant(case, node)
    return
  end
  node.op = opcode.name
  for index, word in ipairs(typing.choose_operands(case, opcode, node, count)) do
    node[index] = case:operand_of(node, word)
  end
  for _, flag in ipairs(shapes.flags_of(node)) do
    -- Such a flag only gives the old code freedom, which a rule that does not ask cannot use.
    node.has_open_flags = node.has_open_flags or floats.FAST_MATH[flag]
    if not floats.FAST_MATH[flag] then node.flags[flag] = case:unknown(node, flag) end
  end
  if opcode.attribute == "bits" then
    node.field = case:number_between(1, types.bits(node.type))
  elseif opcode.attribute == "access" then
    choose_access(case, node, opcode)
    if opcode.typing == "atomic" then expand_atomic(node) end
  elseif opcode.typing == "operand" then
    node.meaning = node[1]
  elseif is_shift[opcode.name] then
    node[2].is_amount = types.bits(node.type) > 8
  elseif opcode.name == "phi" then
    node.selector = case:variable(term.length(count))
  elseif opcode.name == "bitcast" then
    case:is_big_endian()
  end
end

---A previous store gets its types only when the rule asks about it.
---@param case ldag.prove.Case
---@param value any
---@return any value
function shapes.reveal(case, value)
  if type(value) == "table" and value.is_previous and value.op == "input" then
    case:commit_to_path()
    shapes.become(case, value, opcodes.by_name.store, 2)
  end
  return value
end

---One that it never asks about leaves memory as unknown as it was, so any store will do.
---@param case ldag.prove.Case
---@param node ldag.prove.Node
function shapes.settle(case, node)
  if not node.is_previous or node.op ~= "input" then return end
  node.op, node.bits, node[1], node[2] = "store", 8, case:input(types.I8), case:input(types.I64)
end

return shapes
