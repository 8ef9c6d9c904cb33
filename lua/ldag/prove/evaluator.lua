-- The values of a case's nodes, as terms: core/interpret, with unknowns. On the way it gathers when
-- the old and the new code are undefined, which bytes each touches, and what each leaves unspecified.
local Case = require "ldag.prove.case"
local floats = require "ldag.prove.floats"
local memory = require "ldag.prove.memory"
local number = require "ldag.prove.number"
local opcodes = require "ldag.opcodes"
local operations = require "ldag.prove.operations"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

local all, any, no, is, choice = term.all, term.any, term.no, term.is, term.choice
local TRUE, FALSE, resolve = term.TRUE, term.FALSE, Case.resolve

local SECONDS_PER_ADDRESS = 0.5

---@alias ldag.prove.Lane { bits: ldag.prove.Term, poison: ldag.prove.Term }

---@class ldag.prove.Touch: ldag.prove.Span
---@field node ldag.prove.Node
---@field happens ldag.prove.Term

---Bits that a node leaves unspecified.
---@class ldag.prove.Choice
---@field variable ldag.prove.Term
---@field lane integer
---@field guess ldag.prove.Term a likely value
---@field node ldag.prove.Node

---@class ldag.prove.Evaluator
---@field case ldag.prove.Case
---@field lanes table<ldag.prove.Node, ldag.prove.Lane[]>
---@field kept table<ldag.prove.Node, true> what the new code consists of
---@field new_nodes ldag.prove.Node[]
---@field new_ops table<string, true>
---@field old_undefined ldag.prove.Term
---@field undefined table<ldag.prove.Node, ldag.prove.Term> its parts, by node
---@field new_undefined ldag.prove.Term
---@field poison_states ldag.prove.Term[] whether each unknown memory is poison
---@field touches ldag.prove.Touch[]
---@field spans table<ldag.prove.State|ldag.prove.Node, any> what was read of a state; a store's own
---@field old_choices ldag.prove.Choice[] the rule may pick these
---@field new_choices ldag.prove.Choice[] it must be right for all of these
---@field has_order? boolean the byte order plays a part
local Evaluator = {}
Evaluator.__index = Evaluator

---@param case ldag.prove.Case
---@return ldag.prove.Evaluator
function Evaluator.new(case)
  local self = { case = case, old_undefined = FALSE, new_undefined = FALSE, lanes = {}, kept = {} }
  self.touches, self.spans, self.old_choices, self.new_choices = {}, {}, {}, {}
  self.new_nodes = {}
  self.new_ops, self.undefined, self.poison_states = {}, {}, {}
  return setmetatable(self, Evaluator)
end

---Marks a node as part of the new code. That must come before any value is asked for.
---@param node ldag.prove.Node
function Evaluator:keep(node)
  node = resolve(node)
  if self.kept[node] then return end
  self.kept[node] = true
  if node.is_new then
    self.new_ops[node.op] = true
    table.insert(self.new_nodes, node)
  end
  -- A node that stays may turn the sign of a zero, whether or not the rule asks.
  if node.has_open_flags then node.flags.nsz = node.flags.nsz or self.case:unknown(node, "nsz") end
  for _, operand in ipairs(node) do
    self:keep(operand)
  end
  if node.meaning then self:keep(node.meaning) end
  for _, access in ipairs(node.accesses or {}) do
    self:keep(access)
  end
end

---@param node ldag.prove.Node
---@param condition ldag.prove.Term
function Evaluator:undefined_if(node, condition)
  if node.conditional then return end
  if not node.is_new then
    self.old_undefined = any(self.old_undefined, condition)
    self.undefined[node] = any(self.undefined[node] or FALSE, condition)
  elseif self.kept[node] then
    self.new_undefined = any(self.new_undefined, condition)
  end
end

---When the old code is undefined by the time that it has computed a node.
---@param node ldag.prove.Node
---@param seen? table<ldag.prove.Node, true>
---@return ldag.prove.Term
function Evaluator:undefined_until(node, seen)
  node, seen = resolve(node), seen or {}
  if seen[node] then return FALSE end
  seen[node] = true
  local undefined = self.undefined[node] or FALSE
  for _, part in ipairs { node.meaning or node[1], table.unpack(node, node.meaning and 1 or 2) } do
    undefined = any(undefined, self:undefined_until(part, seen))
  end
  return undefined
end

---When nothing sees an old node's value but one that is replaced.
---@param node ldag.prove.Node
---@return ldag.prove.Term
function Evaluator:is_private(node)
  if self.kept[node] then return FALSE end
  if node.replaced then return TRUE end
  for _, user in ipairs(node.uses and self.case.nodes or {}) do
    for _, operand in ipairs(user) do
      if resolve(operand) == node then
        return all(number.equal(node.uses, number.literal(1)), self:is_private(user))
      end
    end
  end
  return FALSE
end

---Bits that `node` leaves unspecified. A rule may pick them if the node goes away. Nobody may depend
---on the high bits of an `aext`; but all that see a `freeze` must agree, so it needs to be private.
---@param node ldag.prove.Node
---@param lane integer
---@param guess ldag.prove.Term
---@return ldag.prove.Term
function Evaluator:unspecified(node, lane, guess)
  local function add(list)
    table.insert(
      list,
      { variable = self.case:variable(guess.bits), lane = lane, guess = guess, node = node }
    )
    return list[#list].variable
  end
  local owner = node.hardware
  if type(owner) == "table" and owner.replaced and not self.kept[node] then
    return add(self.old_choices)
  end
  if owner or node.is_new or self.kept[node] then return add(self.new_choices) end
  if node.op ~= "freeze" or node.replaced then return add(self.old_choices) end
  local is_private = self:is_private(node)
  if is_private == FALSE then return add(self.new_choices) end
  return choice(is_private, add(self.old_choices), add(self.new_choices))
end

---@param count integer
---@param make fun(index: integer): ldag.prove.Term, ldag.prove.Term
---@return ldag.prove.Lane[]
local function lanes_of(count, make)
  local lanes = {}
  for index = 1, count do
    local bits, poison = make(index)
    lanes[index] = { bits = bits, poison = poison }
  end
  return lanes
end

---Each use of `undef` is a value of its own.
---@param node ldag.prove.Node
---@param index integer
---@return ldag.prove.Lane[]
function Evaluator:operand(node, index)
  local operand = resolve(node[index])
  if operand.op == "undef" and operand.user ~= node then
    operand = Case.node("undef", operand.type)
    operand.user = node
    operand.is_new, node[index] = node.is_new or self.kept[node], operand
  end
  return self:value(operand)
end

---By opcode, or else by typing. Each gets the count and the width of the lanes that it is to give.
---@type table<string, fun(owner: ldag.prove.Evaluator, node: ldag.prove.Node, ...: integer): ldag.prove.Lane[]>
local evaluators = {}

-- No register holds poison, and nor does an address.
function evaluators.input(evaluator, node, count, bits)
  if node.given then return node.given end
  local is_defined = node.op ~= "input" or not types.holds_data(node.type)
  return lanes_of(count, function()
    return evaluator.case:variable(bits), is_defined and FALSE or evaluator.case:variable()
  end)
end
evaluators.address = evaluators.input

function evaluators.const(_, node, count)
  return lanes_of(count, function()
    return node.constant, FALSE
  end)
end

function evaluators.poison(_, _, count, bits)
  return lanes_of(count, function()
    return term.constant(0, bits), TRUE
  end)
end

function evaluators.undef(evaluator, node, count, bits)
  return lanes_of(count, function(index)
    return evaluator:unspecified(node, index, term.constant(-1, bits)), FALSE
  end)
end

function evaluators.freeze(evaluator, node, count)
  local operand = evaluator:operand(node, 1)
  return lanes_of(count, function(index)
    local lane = operand[index]
    if lane.poison == FALSE then return lane.bits, FALSE end
    -- The bits of an input that is poison are as arbitrary as any.
    if node.hardware and resolve(node[1]).op == "input" then return lane.bits, FALSE end
    return choice(lane.poison, evaluator:unspecified(node, index, lane.bits), lane.bits), FALSE
  end)
end

---A lane at another width, with unspecified bits above it.
---@param node ldag.prove.Node
---@param index integer
---@param lane ldag.prove.Lane
---@param bits integer
---@return ldag.prove.Term bits
---@return ldag.prove.Term poison
function Evaluator:carry(node, index, lane, bits)
  local low = lane.bits
  if bits <= low.bits then return term.resize(low, bits), lane.poison end
  local whole = low.op == "extract" and low.from == 0 and low[1] or low
  local high = self:unspecified(node, index, term.resize(whole, bits, true))
  return term.concat(term.extract(high, low.bits, bits - low.bits), low), lane.poison
end

function evaluators.aext(evaluator, node, count, bits)
  local operand = evaluator:operand(node, 1)
  return lanes_of(count, function(index)
    return evaluator:carry(node, index, operand[index], bits)
  end)
end

---Poison stands for whatever is worst: zero as a divisor, the most negative number as a dividend.
---@param op string
---@param x ldag.prove.Lane
---@param y ldag.prove.Lane
---@return ldag.prove.Term
local function division_is_undefined(op, x, y)
  local undefined = any(y.poison, is(y.bits, 0))
  if op:sub(1, 1) == "u" then return undefined end
  local lowest = term.shift("bvshl", term.constant(1, x.bits.bits), x.bits.bits - 1)
  return any(undefined, all(is(y.bits, -1), any(x.poison, term.equal(x.bits, lowest))))
end

local is_shift = { shl = true, lshr = true, ashr = true }
local is_division = { udiv = true, sdiv = true, urem = true, srem = true }

function evaluators.lanewise(evaluator, node, count)
  local operation, operands = operations[node.op], {}
  node.has_quotient = not node.is_new and evaluator.new_ops[node.op:gsub("rem$", "div")]
  node.is_sum = not node.is_new and evaluator.new_ops.add and not evaluator.new_ops.bor
  for index = 1, #node do
    operands[index] = evaluator:operand(node, index)
  end
  return lanes_of(count, function(index)
    local x, y, z = operands[1][index], (operands[2] or operands[1])[index], operands[#node][index]
    local bits, poison = operation(node, x.bits, y.bits, z.bits)
    if is_division[node.op] then
      evaluator:undefined_if(node, division_is_undefined(node.op, x, y))
    end
    if is_shift[node.op] and resolve(node[2]).is_too_far then poison = TRUE end
    return bits, any(x.poison, y.poison, z.poison, poison or FALSE)
  end)
end

---Applies the fast-math flags to a result, and leaves a NaN's bits open.
---@param node ldag.prove.Node
---@param index integer of the lane
---@param bits ldag.prove.Term
---@param operands ldag.prove.Term[]
---@return ldag.prove.Term bits
---@return ldag.prove.Term poison
function Evaluator:float_result(node, index, bits, operands)
  if not types.is_float(node.type) then return bits, FALSE end
  local loose = floats.loosen(node, bits, operands, function(guess)
    return self:unspecified(node, index, guess)
  end)
  return loose, floats.breaks_flags(node, bits)
end

function evaluators.floats(evaluator, node, count)
  local operands, takes_floats = {}, types.is_float(resolve(node[1]).type)
  for index = 1, #node do
    operands[index] = evaluator:operand(node, index)
  end
  if node.op == "fmuladd" then
    node.is_fused = term.bit(evaluator:unspecified(node, 1, term.constant(1, 1)), 0)
  end
  return lanes_of(count, function(index)
    local values, poison = {}, FALSE
    for position, operand in ipairs(operands) do
      values[position] = operand[index].bits
      local is_banned = takes_floats and floats.breaks_flags(node, values[position]) or FALSE
      poison = any(poison, operand[index].poison, is_banned)
    end
    local bits, fails = floats.operations[node.op](node, table.unpack(values))
    local result, is_banned = evaluator:float_result(node, index, bits, values)
    return result, any(poison, fails or FALSE, is_banned)
  end)
end

function evaluators.select(evaluator, node, count)
  local steering, yes, otherwise =
    evaluator:operand(node, 1), evaluator:operand(node, 2), evaluator:operand(node, 3)
  return lanes_of(count, function(index)
    local condition = steering[index] or steering[1]
    local holds = is(condition.bits, -1)
    local is_truth = condition.bits.bits == 1 and TRUE or any(holds, is(condition.bits, 0))
    local chosen = choice(holds, yes[index].bits, otherwise[index].bits)
    local bits, is_banned = evaluator:float_result(node, index, chosen, { chosen })
    local poison = choice(holds, yes[index].poison, otherwise[index].poison)
    return bits, any(condition.poison, no(is_truth), poison, is_banned)
  end)
end

---The lane with this number, from 0, or poison if there is none.
---@param lanes ldag.prove.Lane[]
---@param index ldag.prove.Lane
---@return ldag.prove.Term bits
---@return ldag.prove.Term poison
local function pick(lanes, index)
  local known = term.unsigned(index.bits)
  local chosen = known and lanes[known + 1]
  if chosen then return chosen.bits, any(index.poison, chosen.poison) end
  local function among(first, level)
    if level < 0 or first >= #lanes then return lanes[math.min(first, #lanes)] end
    local low, is_high = among(first, level - 1), term.bit(index.bits, level)
    local high = first + (1 << level) <= #lanes and among(first + (1 << level), level - 1) or low
    return {
      bits = choice(is_high, high.bits, low.bits),
      poison = choice(is_high, high.poison, low.poison),
    }
  end
  chosen = among(1, math.min(term.length(#lanes - 1), index.bits.bits) - 1)
  return chosen.bits, any(index.poison, no(term.below(index.bits, #lanes)), chosen.poison)
end

function evaluators.phi(evaluator, node, count)
  local operands = {}
  for index = 1, #node do
    operands[index] = evaluator:operand(node, index)
  end
  return lanes_of(count, function(lane)
    local bits, poison = operands[1][lane].bits, operands[1][lane].poison
    for index = 2, #node do
      local is_taken, taken = is(node.selector, index - 1), operands[index][lane]
      bits, poison = choice(is_taken, taken.bits, bits), choice(is_taken, taken.poison, poison)
    end
    return bits, poison
  end)
end

function evaluators.bitcast(evaluator, node, count, bits)
  local big_endian = evaluator.case.big_endian
  evaluator.has_order = true
  return memory.unpack(memory.pack(evaluator:operand(node, 1), big_endian), count, bits, big_endian)
end

function evaluators.extract(evaluator, node, _, bits)
  local lane, poison = pick(evaluator:operand(node, 1), evaluator:operand(node, 2)[1])
  return lanes_of(1, function()
    return evaluator:carry(node, 1, { bits = lane, poison = poison }, bits)
  end)
end

function evaluators.insert(evaluator, node, count, bits)
  local old, lane, index =
    evaluator:operand(node, 1), evaluator:operand(node, 2)[1], evaluator:operand(node, 3)[1]
  local is_outside = any(index.poison, no(term.below(index.bits, count)))
  return lanes_of(count, function(position)
    local is_here = is(term.resize(index.bits, math.max(index.bits.bits, 16)), position - 1)
    return choice(is_here, term.resize(lane.bits, bits), old[position].bits),
      any(is_outside, choice(is_here, lane.poison, old[position].poison))
  end)
end

---@param node ldag.prove.Node
---@param count integer
---@return ldag.prove.Lane[] lanes of that many operands, side by side
function Evaluator:joined(node, count)
  local lanes = {}
  for index = 1, count do
    local operand = self:operand(node, index)
    table.move(operand, 1, #operand, #lanes + 1, lanes)
  end
  return lanes
end

-- An index that is `undef` counts as poison, as in LLVM.
function evaluators.shuffle(evaluator, node, count)
  local sources, mask, indices =
    evaluator:joined(node, 2), resolve(node[3]), evaluator:operand(node, 3)
  return lanes_of(count, function(index)
    local bits, poison = pick(sources, indices[index])
    local lane = mask.op == "const_vector" and resolve(mask[index]) or mask
    return bits, lane.op == "undef" and TRUE or poison
  end)
end

function evaluators.lanes(evaluator, node, count, bits)
  local parts = evaluator:joined(node, #node)
  return lanes_of(count, function(index)
    local lane = parts[node.op == "splat" and 1 or index]
    if not lane then return term.constant(0, bits), TRUE end
    return term.resize(lane.bits, bits), lane.poison
  end)
end
evaluators.concat = evaluators.lanes

local reduction_steps = { ["and"] = "band", ["or"] = "bor", xor = "bxor" }

function evaluators.reduce(evaluator, node, _, bits)
  local name = node.op:match "_(.*)"
  local step, total = operations[reduction_steps[name] or name], nil
  for _, lane in ipairs(evaluator:operand(node, 1)) do
    total = total
        and {
          bits = step(node, total.bits, lane.bits, lane.bits),
          poison = any(total.poison, lane.poison),
        }
      or lane
  end
  return lanes_of(1, function()
    return evaluator:carry(node, 1, total, bits)
  end)
end

function evaluators.lane_signs(evaluator, node, _, bits)
  local signs, poison = nil, FALSE
  for _, lane in ipairs(evaluator:operand(node, 1)) do
    local sign = term.extract(lane.bits, lane.bits.bits - 1, 1)
    signs, poison = signs and term.concat(sign, signs) or sign, any(poison, lane.poison)
  end
  return { { bits = term.resize(signs, bits), poison = poison } }
end

for _, name in ipairs { "widen_single", "narrow_single" } do
  evaluators[name] = function(evaluator, node)
    return lanes_of(1, function()
      return floats[name](evaluator:operand(node, 1)[1].bits)
    end)
  end
end

-- The value of a branch is whether it goes to what was the first successor.
function evaluators.branch(evaluator, node)
  local condition = evaluator:operand(node, 1)[1]
  evaluator:undefined_if(node, condition.poison)
  return { { bits = term.bxor(condition.bits, term.mask(node.swap or FALSE, 1)), poison = FALSE } }
end

-- Memory.

---@param state ldag.prove.State
---@param address ldag.prove.Term
---@param size integer
---@return ldag.prove.Packed[]
function Evaluator:read(state, address, size)
  if state.store then
    self:value(state.store)
    local bytes = self:read(state.before, address, size)
    memory.overlay(bytes, address, self.spans[state.store])
    return bytes
  end
  local spans = self.spans[state]
  if not spans then
    -- What a machine instruction loads is never poison.
    spans = { is_poison = self.case:selects() and FALSE or self.case:variable() }
    table.insert(self.poison_states, spans.is_poison)
  end
  local unknown =
    { bits = self.case:variable(8 * size), poison = term.mask(spans.is_poison, 8 * size) }
  local bytes = memory.to_bytes(unknown, self.case.big_endian)
  self.spans[state] = spans
  table.insert(spans, { address = address, size = size, bytes = { table.unpack(bytes) } })
  for index = #spans - 1, 1, -1 do
    memory.overlay(bytes, address, spans[index])
  end
  return bytes
end

---An instruction computes its address in its own way, and each of its bytes would ask anew whether that
---is the old address. So Z3 is asked once, and the old term stands for the new. They may differ where
---the old code is undefined, which excuses only what replaces the root.
---@param address ldag.prove.Term of a new access
---@return ldag.prove.Term
function Evaluator:as_old_address(address)
  local case = self.case
  if case.pairs[2] or case.pairs[1] and case.pairs[1].old ~= case.root then return address end
  for _, old in ipairs(self.touches) do
    if not self.kept[old.node] and not old.node.is_new then
      if memory.distance(address, old.address).value then break end
      local differs =
        all(case.assumed, no(self.old_undefined), no(term.equal(address, old.address)))
      local answer = case.process:check { formula = differs, seconds = SECONDS_PER_ADDRESS }
      if answer == "unsat" then return old.address end
    end
  end
  return address
end

---@param node ldag.prove.Node
---@param address ldag.prove.Lane
---@param bits integer
---@param happens ldag.prove.Term
---@return ldag.prove.Touch
function Evaluator:touch(node, address, bits, happens)
  local is_misaligned = node.align and no(is(term.band(address.bits, node.align), 0)) or FALSE
  self:undefined_if(node, all(happens, any(address.poison, is_misaligned)))
  local touch = { node = node, address = address.bits, size = (bits + 7) // 8, happens = happens }
  if node.is_new and self.case:selects() then touch.address = self:as_old_address(address.bits) end
  table.insert(self.touches, touch)
  self.has_order = self.has_order or touch.size > 1
  return touch
end

---@param node ldag.prove.Node
---@param address ldag.prove.Lane
---@param count integer of lanes
---@param happens ldag.prove.Term
---@return ldag.prove.Lane[]
function Evaluator:load(node, address, count, happens)
  local big_endian, bits = self.case.big_endian, types.bits(node.type)
  local touch = self:touch(node, address, count * node.bits, happens)
  local bytes = self:read(node.state, touch.address, touch.size)
  local lanes = memory.unpack(memory.from_bytes(bytes, big_endian), count, node.bits, big_endian)
  local extension = node.op:gsub("^masked_", ""):sub(1, 1)
  return lanes_of(count, function(index)
    if extension == "x" then return self:carry(node, index, lanes[index], bits) end
    if extension == "f" and node.bits < bits then
      local wide = floats.operations.fload(node, lanes[index].bits)
      return (self:float_result(node, index, wide, { wide })), lanes[index].poison
    end
    return term.resize(lanes[index].bits, bits, extension == "s"), lanes[index].poison
  end)
end

function evaluators.load(evaluator, node, count)
  return evaluator:load(node, evaluator:operand(node, 1)[1], count, TRUE)
end

evaluators.fload = evaluators.load

function evaluators.masked_load(evaluator, node, count)
  local addresses, mask, rest =
    evaluator:operand(node, 1), evaluator:operand(node, 2), evaluator:operand(node, 3)
  return lanes_of(count, function(index)
    local address, is_on = addresses[index], is(mask[index].bits, 1)
    if not node.op:find "gather" then
      local offset = term.constant((index - 1) * ((node.bits + 7) // 8), 64)
      address = { bits = term.add(addresses[1].bits, offset), poison = addresses[1].poison }
    end
    evaluator:undefined_if(node, mask[index].poison)
    local lane = evaluator:load(node, address, 1, is_on)[1]
    return choice(is_on, lane.bits, rest[index].bits),
      choice(is_on, lane.poison, rest[index].poison)
  end)
end

function evaluators.store(evaluator, node)
  local value, big_endian = evaluator:operand(node, 1), evaluator.case.big_endian
  local stored = lanes_of(#value, function(index)
    return term.resize(value[index].bits, node.bits), value[index].poison
  end)
  local span = evaluator:touch(node, evaluator:operand(node, 2)[1], #value * node.bits, TRUE)
  span.bytes = memory.to_bytes(memory.pack(stored, big_endian), big_endian)
  evaluator.spans[node] = span
  return {}
end

---@param node ldag.prove.Node
---@return ldag.prove.Lane[]
function Evaluator:value(node)
  node = resolve(node)
  if node.meaning then return self:value(node.meaning) end
  if not self.lanes[node] then
    local evaluate = evaluators[node.op]
      or operations[node.op] and evaluators.lanewise
      or floats.operations[node.op] and evaluators.floats
      or evaluators[opcodes.by_name[node.op].typing]
    local count = types.lanes(node.type)
    local lanes = evaluate(self, node, self.case.splats and 1 or count, types.bits(node.type))
    for index = 2, self.case.splats and count or 0 do
      lanes[index] = lanes[1]
    end
    self.lanes[node] = lanes
  end
  return self.lanes[node]
end

---@param node ldag.prove.Node an access
---@return ldag.prove.Touch[]
function Evaluator:touches_of(node)
  local found = {}
  self:value(node)
  for _, touch in ipairs(self.touches) do
    if touch.node == (node.access or node) then table.insert(found, touch) end
  end
  return found
end

return Evaluator
