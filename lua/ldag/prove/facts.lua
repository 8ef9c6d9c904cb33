-- The answers of core/match/facts.c. An analysis may always know less, so its answer is an unknown of
-- which only this is assumed: it is true of the value. A rule is thus proved for every analysis.
local Case = require "ldag.prove.case"
local floats = require "ldag.prove.floats"
local memory = require "ldag.prove.memory"
local number = require "ldag.prove.number"
local opcodes = require "ldag.opcodes"
local shapes = require "ldag.prove.shapes"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

local all, any, no, equal, implies = term.all, term.any, term.no, term.equal, term.implies
local literal, TRUE, FALSE = number.literal, term.TRUE, term.FALSE

-- The most that the engine's fields can hold.
local MAX_COUNT, MAX_ALIGNMENT_LOG2 = (1 << 32) - 1, 63

local facts = {}

---By the name of the machine's instruction.
---@type table<string, fun(case: ldag.prove.Case, ...: any): any>
local answers = {}
facts.answers = answers

---Assumes something of each lane of a value.
---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@param holds fun(lane: ldag.prove.Lane, index: integer, evaluator: ldag.prove.Evaluator): ldag.prove.Term
local function of_each_lane(case, node, holds)
  table.insert(case.facts, function(evaluator)
    local fact = TRUE
    for index, lane in ipairs(evaluator:value(node)) do
      fact = all(fact, holds(lane, index, evaluator))
      if case.splats then break end
    end
    return fact
  end)
end
facts.of_each_lane = of_each_lane

---@param old ldag.prove.Lane
---@param new ldag.prove.Lane
---@return ldag.prove.Term
local function refines(old, new)
  return any(old.poison, all(no(new.poison), equal(old.bits, new.bits)))
end
facts.refines = refines

---Through a phi, a node may have the value of an earlier iteration.
---@param first ldag.prove.Node
---@param second ldag.prove.Node
---@return boolean
function facts.are_of_one_run(first, second)
  return first.phi == second.phi or first.constant ~= nil or second.constant ~= nil
end

---@param case ldag.prove.Case
---@param first ldag.prove.Node
---@param second ldag.prove.Node
---@return ldag.prove.Term
function facts.are_one_node(case, first, second)
  if first == second or first.type ~= second.type then return term.truth(first == second) end
  if first.constant and second.constant then return equal(first.constant, second.constant) end
  -- `previous_store` has split the case by whether two stores are one.
  if first.is_previous and second.is_previous and first.phi == second.phi then return FALSE end
  if first.op ~= second.op and first.op ~= "input" and second.op ~= "input" then return FALSE end
  local same = case:unknown(first, second, function()
    return case:unknown(second, first)
  end)
  -- An instruction that is replaced has the value of its meaning, and not of its register.
  local is_root = case.root.result and (first == case.root or second == case.root)
  if is_root or not facts.are_of_one_run(first, second) then return same end
  of_each_lane(case, first, function(lane, index, evaluator)
    local other = evaluator:value(second)[index]
    return implies(same, all(equal(lane.poison, other.poison), equal(lane.bits, other.bits)))
  end)
  return same
end

-- Constants.

---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@param is_signed boolean
---@return ldag.prove.Number
local function value_of(case, node, is_signed)
  local read = case:unknown(node, is_signed, function()
    return { number.of(shapes.constant(case, node), is_signed) }
  end)
  case:require(read[2])
  return read[1]
end

---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@return ldag.prove.Number
function facts.unsigned(case, node)
  return value_of(case, node, false)
end
answers.unsigned_value = facts.unsigned

function answers.signed_value(case, node)
  return value_of(case, node, true)
end

function answers.float_bits(case, node)
  case:require(types.is_float(node.type))
  return facts.unsigned(case, node)
end

function answers.float_value(case, node)
  case:require(types.is_float(node.type))
  return floats.as_double(shapes.constant(case, node))
end

function answers.float_order(_, x, y)
  return number.count(floats.order(x, y), 8)
end

for name, operation in pairs { add = "add", subtract = "sub", multiply = "mul", divide = "div" } do
  answers["float_" .. name] = function(case, x, y)
    local result, is_exact = floats.exactly(operation, x, y)
    case:require(is_exact)
    return result
  end
end

function answers.to_float(case, x)
  local result, is_exact = floats.of_integer(x.term)
  case:require(is_exact)
  return result
end

function answers.to_integer(case, x)
  local result, is_exact = floats.as_integer(x)
  case:require(is_exact)
  return (number.of(result, true))
end

local constant_ops = { const = true, undef = true, poison = true, const_vector = true }

---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@return ldag.prove.Term
function facts.is_constant(case, node)
  if node.op == "input" then return case:unknown(node, "is_constant") end
  return term.truth(constant_ops[node.op])
end
answers.is_constant = facts.is_constant

---A constant, perhaps poison, that is the value of a node.
---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@param is_folded? boolean for poison it may be anything
---@return ldag.prove.Node
function facts.constant_for(case, node, is_folded)
  local result = case:input(node.type)
  case.unknowns[result] = { is_constant = TRUE }
  of_each_lane(case, result, function(lane, index, evaluator)
    local other = evaluator:value(node)[index]
    if is_folded then return refines(other, lane) end
    return all(equal(lane.poison, other.poison), equal(lane.bits, other.bits))
  end)
  return result
end

function answers.lane(case, node, index)
  case:require(
    all(facts.is_constant(case, node), number.within(index, 0, types.lanes(node.type) - 1))
  )
  if not types.is_vector(node.type) then return node end
  local position = Case.constant(types.I32, number.at(index, 32))
  return facts.constant_for(
    case,
    Case.node("extractelement", types.lane(node.type), node, position)
  )
end

-- Analyses.

---@param case ldag.prove.Case
---@param variable ldag.prove.Term
---@param node ldag.prove.Node
---@param question string
local function name_answer(case, variable, node, question)
  table.insert(case.analysed, variable)
  case.analysed[variable] = ("%s.%s"):format(node.name or "x", question)
end

for name, is_one in pairs { known_zero = false, known_one = true } do
  answers[name] = function(case, node)
    local bits = types.bits(node.type)
    if bits > 64 or not (types.is_integer(node.type) or types.is_pointer(node.type)) then
      return literal(0)
    end
    if node.constant then
      return (number.of(is_one and node.constant or term.complement(node.constant)))
    end
    return case:unknown(node, name, function()
      local mask = case:variable(bits)
      name_answer(case, mask, node, name)
      of_each_lane(case, node, function(lane)
        local against = is_one and term.complement(lane.bits) or lane.bits
        return any(lane.poison, term.is(term.band(against, mask), 0))
      end)
      return (number.of(mask))
    end)
  end
end

---Whether the top `count` bits of `x` are equal.
---@param x ldag.prove.Term
---@param count ldag.prove.Number
---@return ldag.prove.Term
function facts.has_sign_bits(x, count)
  local others = number.at((number.operations.subtract(count, literal(1))), term.length(x.bits))
  local top = term.complement(term.shift("bvlshr", term.constant(-1, x.bits), others))
  return term.is(term.band(term.bxor(x, term.shift("bvshl", x, 1)), top), 0)
end

function answers.sign_bits(case, node)
  if not types.holds_data(node.type) then return literal(1) end
  return case:unknown(node, "sign_bits", function()
    local count = case:number_between(1, types.bits(node.type))
    name_answer(case, count.term[1], node, "sign_bits")
    of_each_lane(case, node, function(lane)
      return any(lane.poison, facts.has_sign_bits(lane.bits, count))
    end)
    return count
  end)
end

function answers.well_defined(case, node)
  if node.op == "undef" then return FALSE end
  local is_defined = case:unknown(node, "well_defined")
  of_each_lane(case, node, function(lane)
    return no(all(is_defined, lane.poison))
  end)
  return is_defined
end

function answers.implied(case, node)
  if node.type ~= types.I1 then return FALSE end
  local is_implied = case:unknown(node, "implied")
  of_each_lane(case, node, function(lane)
    return implies(is_implied, any(lane.poison, term.is(lane.bits, 1)))
  end)
  return is_implied
end

function answers.uses(case, node)
  node.uses = node.uses or case:number_between(0, MAX_COUNT)
  return node.uses
end

-- What a node is.

---The opcode of an input is the input itself, and compares with others as an unknown.
function answers.opcode(_, node)
  return node.op == "input" and node or node.opcode or opcodes.by_name[node.op]
end

function answers.operand(_, node, index)
  if node.op == "input" then Case.give_up("analyses", "'from' needs a matched access") end
  return Case.resolve(node[index.term.value + 1] or Case.fail())
end

function answers.operand_count(case, node)
  return node.op == "input" and case:number_between(0, MAX_COUNT) or literal(#node)
end

---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@param name string
---@return ldag.prove.Term
function facts.flag(case, node, name)
  if node.has_open_flags and floats.FAST_MATH[name] and not node.flags[name] then
    node.flags[name] = case:unknown(node, name)
  end
  return node.op == "input" and case:unknown(node, name) or node.flags[name] or FALSE
end

function answers.flags(case, node, mask)
  local result = literal(0)
  for index, name in ipairs(opcodes.flags) do
    if mask.term.value >> index - 1 & 1 == 1 then
      local bit = number.choice(facts.flag(case, node, name), literal(1 << index - 1), literal(0))
      result = number.operations["or"](result, bit)
    end
  end
  return result
end

function answers.attribute_bits(case, node)
  local bits = (node.access or node).bits
  if bits or node.op ~= "input" then return bits and literal(bits) or node.field or Case.fail() end
  return case:unknown(node, "bits", function()
    return case:number_between(0, types.MAX_BITS)
  end)
end

function answers.alignment(case, node)
  return case:unknown(node, "alignment", function()
    local mask = number.operations.low(case:number_between(0, MAX_ALIGNMENT_LOG2))
    if (node.access or node).state then
      (node.access or node).align = number.at(mask, 64)
    elseif node.op:find "_address$" or node.op == "frame_slot" then
      of_each_lane(case, node, function(lane)
        return term.is(term.band(lane.bits, number.at(mask, 64)), 0)
      end)
    end
    return (number.operations.add(mask, literal(1)))
  end)
end

-- What says nothing about a value.

for name in
  ("ordering index loop_depth thread_model size frame_size saving nesting references growth"):gmatch "%S+"
do
  answers[name] = function(case, node)
    return case:unknown(node or case, name, function()
      return case:number_between(0, MAX_COUNT)
    end)
  end
end

for name in
  ([[dso_local is_function is_defined is_weak is_legal optimize_size escapes is_discardable
    is_recursive is_cold must_inline inline_hint is_jit_entry]]):gmatch "%S+"
do
  answers[name] = function(case, node)
    return case:unknown(node or case, name)
  end
end

function answers.same_block(case)
  return case:variable()
end

answers.has_features = answers.same_block

function answers.is_late(case)
  return term.truth(case:is_late())
end

function answers.big_endian_target(case)
  return term.truth(case:is_big_endian())
end

-- Memory.

---@param state? ldag.prove.State
---@param earlier ldag.prove.State
---@return boolean
local function follows(state, earlier)
  return state ~= nil and (state == earlier or follows(state.before, earlier))
end

-- Two nodes with the same previous store find the same memory.
function answers.previous_store(case, node)
  node.state = node.state or (node.access or {}).state or {}
  local state = node.state
  if state.is_partial then
    Case.give_up("analyses", "'previous_store' is not modelled beside 'reaching_store'")
  end
  if state.store then return state.store end
  case:commit_to_path()
  local candidates = {}
  for _, other in ipairs(case.nodes) do
    local may_be = other.is_previous and other.phi == node.phi and not follows(other.state, state)
    candidates[#candidates + 1] = may_be and other or nil
  end
  for _, other in ipairs(candidates) do
    state.store = state.store or case:choose { true, false } and other or nil
  end
  if not state.store then
    state.store = case:input(types.VOID)
    state.store.is_previous, state.store.phi, state.store.state = true, node.phi, {}
  end
  state.before = state.store.state
  return state.store
end

-- It says what is in the load's own bytes, and nothing of the others.
function answers.reaching_store(case, node)
  return case:unknown(node, "reaching_store", function()
    if not (opcodes.by_name[node.op] or {}).reads or node.state.store then
      Case.give_up("analyses", "'reaching_store' is modelled only for a matched load")
    end
    case:commit_to_path()
    local store = case:input(types.VOID)
    store.phi, case.knows_only_loaded_bytes = node.phi, true
    shapes.become(case, store, opcodes.by_name.store, 2)
    node.state.store, node.state.before, node.state.is_partial = store, store.state, true
    return store
  end)
end

function answers.distance(case, from, to)
  local are_addresses = types.bits(from.type) == 64 and types.bits(to.type) == 64
  if not (are_addresses and facts.are_of_one_run(from, to)) then
    return (number.of(case:variable(64), true))
  end
  local known = case:unknown(from, "distances", function()
    return {}
  end)
  known[to] = known[to] or case:variable(64)
  table.insert(case.facts, function(evaluator)
    return equal(evaluator:value(to)[1].bits, term.add(evaluator:value(from)[1].bits, known[to]))
  end)
  return (number.of(known[to], true))
end

function answers.may_alias(case, first, second)
  local may = case:variable()
  table.insert(case.facts, function(evaluator)
    local overlap = FALSE
    for _, one in ipairs(evaluator:touches_of(first)) do
      for _, other in ipairs(evaluator:touches_of(second)) do
        overlap = any(overlap, memory.overlap(one, other))
      end
    end
    return implies(overlap, may)
  end)
  return may
end

---Splits the case by whether each of a shuffle's vectors is `undef`. In a register that is no better
---than poison, which an input may be anyway.
---@param case ldag.prove.Case
---@param shuffle ldag.prove.Node
---@return boolean[]
local function undefined_sources(case, shuffle)
  local is_undefined = {}
  for index = 1, 2 do
    local source = Case.resolve(shuffle[index])
    if source.op == "input" and not case:selects() then
      case:commit_to_path()
      source.op = case:choose { "input", "undef" }
    end
    is_undefined[index] = source.op == "undef" or source.op == "poison"
  end
  return is_undefined
end

---@class ldag.prove.Source
---@field index ldag.prove.Term no wider than it need be
---@field is_defined ldag.prove.Term

---Where each lane of a shuffle comes from. A mask of which nothing is known is made of just these.
---@param case ldag.prove.Case
---@param shuffle ldag.prove.Node
---@return ldag.prove.Source[]
local function sources_of(case, shuffle)
  local count, mask = types.lanes(Case.resolve(shuffle[1]).type), Case.resolve(shuffle[3])
  local is_undefined, sources = undefined_sources(case, shuffle), {}
  local lanes = {}
  for lane = 1, types.lanes(shuffle.type) do
    local index, is_poison = case:variable(term.length(2 * count - 1)), case:variable()
    local is_lost = term.choice(
      term.below(index, count),
      term.truth(is_undefined[1]),
      term.truth(is_undefined[2])
    )
    sources[lane] = { index = index, is_defined = all(no(is_poison), no(is_lost)) }
    lanes[lane] = { bits = term.resize(index, 32), poison = is_poison }
    case.assumed = all(case.assumed, term.below(index, 2 * count))
  end
  mask.given = mask.given or lanes
  table.insert(case.facts, function(evaluator)
    local actual, fact = evaluator:operand(shuffle, 3), TRUE
    local is_undef = term.truth(Case.resolve(shuffle[3]).op == "undef")
    for position, lane in ipairs(actual ~= lanes and lanes or {}) do
      local own = actual[position]
      local is_outside = any(own.poison, is_undef, no(term.below(own.bits, 2 * count)))
      fact = all(fact, equal(lane.poison, is_outside), any(lane.poison, equal(own.bits, lane.bits)))
    end
    return fact
  end)
  return sources
end

---From 0 up, which field of the vectors, side by side, this field of the shuffle is; -1 if it has no
---lane that is defined; -2 if it is mixed.
function answers.source_lane(case, node, bits, lane)
  if node.op == "input" then Case.give_up("analyses", "'source_lane' needs a matched shuffle") end
  local own, total = types.bits(node.type), types.total_bits(node.type)
  if node.op ~= "shufflevector" or not case:decide(number.within(bits, 1, total)) then
    return literal(-2)
  end
  local size = case:concrete(bits, 1, total)
  local is_field = own % size == 0 or size % own == 0
  if not (is_field and case:decide(number.within(lane, 0, total // size - 1))) then
    return literal(-2)
  end
  local start = case:concrete(lane, 0, total // size - 1) * size
  local sources = case:unknown(node, "sources", function()
    return sources_of(case, node)
  end)
  local operations, found = number.operations, literal(-1)
  for bit = start, start + size - 1, own do
    local source = sources[bit // own + 1]
    local index = number.of(source.index)
    local field
    if size <= own then
      field =
        operations.add(operations.multiply(index, literal(own // size)), literal(bit % own // size))
    else
      local ratio = literal(size // own)
      local is_in_place =
        number.equal(operations.modulo(index, ratio), literal((bit - start) // own))
      local whole = operations.divide(index, ratio)
      local agrees = any(number.equal(found, literal(-1)), number.equal(found, whole))
      field = number.choice(all(is_in_place, agrees), whole, literal(-2))
    end
    found = number.choice(source.is_defined, field, found)
  end
  return found
end

-- Opcodes and types.

for _, name in ipairs { "swapped", "inverse" } do
  answers[name] = function(_, opcode)
    if not opcode.code then
      Case.give_up("analyses", ("'%s' needs a matched compare"):format(name))
    end
    return opcodes.by_name[opcode[name]] or Case.fail()
  end
end

function answers.type(case, node)
  return shapes.type_of(case, node)
end

function answers.width(case, word)
  case:require(types.holds_data(word))
  return literal(types.bits(word))
end

function answers.lanes(_, word)
  return literal(types.holds_data(word) and types.lanes(word) or 1)
end

function answers.kind(_, word)
  return literal(types.kind(word))
end

function answers.is_vector(_, word)
  return term.truth(types.holds_data(word) and types.is_vector(word))
end

function answers.lane_type(_, word)
  return types.lane(word)
end

function answers.with_lane(_, shape, lane)
  return types.holds_data(lane) and types.with_lane(shape, lane) or lane
end

function answers.recast(case, size, lane)
  case:require(types.holds_data(size) and types.holds_data(lane))
  local lanes = types.total_bits(size) // types.bits(lane)
  return lanes > 1 and types.vector(lanes, lane) or types.lane(lane)
end

---What a target says of a type is an unknown, so there a computed one need not be told from others.
---@param case ldag.prove.Case
---@param count ldag.prove.Number
---@param most integer
---@return integer
local function size_of_type(case, count, most)
  if not case.asks_target or count.term.value then return case:concrete(count, 1, most) end
  case:require(number.within(count, 1, most))
  case.asks_target = "vaguely"
  return 1
end

function answers.vector_type(case, lanes, lane)
  case:require(types.holds_data(lane))
  return types.vector(size_of_type(case, lanes, types.MAX_LANES), lane)
end

function answers.integer_type(case, bits)
  return types.integer(size_of_type(case, bits, types.MAX_BITS))
end

answers.pointer_type = Case.pointer_type

return facts
