-- Runs a counterexample on the interpreter, which shares no code with the prover's formulas. Only the
-- inputs come from Z3's model. Each node is a little function of its own, so nothing is folded.
--
-- An access gets a stack slot that has just the neighbouring bytes which the old code touches. The
-- interpreter then finds by itself that it strays.
local Case = require "ldag.prove.case"
local floats = require "ldag.prove.floats"
local ldag = require "ldag"
local number = require "ldag.prove.number"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

local resolve, POISON = Case.resolve, ldag.poison

---A list of lanes: integers, hexadecimal strings above 64 bits, or `ldag.poison`.
---@alias ldag.prove.Value any[]

---@class ldag.prove.Replay
---@field evaluator ldag.prove.Evaluator
---@field process ldag.prove.Process
---@field backend ldag.Backend
---@field values table<ldag.prove.Node, ldag.prove.Value>
---@field addresses table<ldag.prove.Node, integer> of the accesses that have run
---@field readable table<integer, true> by address
---@field writable table<integer, true>
local Replay = {}
Replay.__index = Replay

-- A misaligned address is replayed as an odd one, so a larger alignment would show no more.
local SLOT_ALIGNMENT = 16

---What is thrown where the interpreter meets undefined behaviour.
local Undefined = {}

---@param refinement ldag.prove.Refinement whose counterexample is its process's model
---@return ldag.prove.Replay
function Replay.new(refinement)
  local case = refinement.case
  local options = { target = ldag.targets[1], disable = "*", big_endian = case.big_endian or false }
  local self = { evaluator = refinement.evaluator, process = case.process, values = {} }
  self.backend, self.addresses, self.readable, self.writable = assert(ldag.new(options)), {}, {}, {}
  return setmetatable(self, Replay)
end

---@param word integer
---@return string
local function spell(word)
  return types.name(types.is_float(word) and word or types.as_integers(word))
end

---Builds a function and interprets it.
---@param result integer a type
---@param arguments { type: integer, value: ldag.prove.Value }[]
---@param build fun(f: any, ...: any): any
---@return ldag.prove.Value
function Replay:interpret(result, arguments, build)
  local module, parameters, values = self.backend:module "counterexample", {}, {}
  for index, argument in ipairs(arguments) do
    parameters[index] = spell(argument.type)
    values[index] = types.is_vector(argument.type) and argument.value or argument.value[1]
  end
  local made = table.pack(module:func("f", spell(result), parameters))
  made[1]:ret(build(table.unpack(made, 1, made.n)))
  local interpreter <close> = assert(module:interpreter { raw = true })
  local value, problem = interpreter:call("f", table.unpack(values))
  if value == nil then error(setmetatable({ message = problem }, Undefined)) end
  return types.is_vector(result) and value or { value }
end

---What the model has for a node.
---@param node ldag.prove.Node
---@return ldag.prove.Value
function Replay:modelled(node)
  local lanes = {}
  for index, lane in ipairs(self.evaluator:value(node)) do
    lanes[index] = self.process:value(lane.poison) and POISON or self.process:value(lane.bits)
  end
  return lanes
end

---Puts the model's choice for unspecified bits above a value's low ones, which are zero-extended.
---@param node ldag.prove.Node
---@param low ldag.prove.Value
---@param bits integer
---@return ldag.prove.Value
function Replay:with_high_bits(node, low, bits)
  if bits >= types.bits(node.type) then return low end
  local high = {}
  for index, lane in ipairs(self.evaluator:value(node)) do
    high[index] =
      self.process:value(term.shift("bvshl", term.shift("bvlshr", lane.bits, bits), bits))
  end
  local arguments = { { type = node.type, value = low }, { type = node.type, value = high } }
  return self:interpret(node.type, arguments, function(f, x, y)
    return f:bor(x, y)
  end)
end

---Takes the model's NaN for a NaN, and with `nsz` its sign.
---@param node ldag.prove.Node
---@param value ldag.prove.Value
---@return ldag.prove.Value
function Replay:with_freedom(node, value)
  local lanes, modelled = {}, self:modelled(node)
  local ignores_sign = node.flags.nsz ~= nil and self.process:value(node.flags.nsz)
  for index, lane in ipairs(value) do
    local other = modelled[index]
    local is_free = lane ~= POISON
      and other ~= POISON
      and floats.may_be(lane, other, types.bits(node.type), ignores_sign)
    local number_of = other ~= POISON and floats.decode(other, types.bits(node.type))
    local has_signalled = floats.passes_over_nan[node.op] and number_of ~= number_of
    lanes[index] = (is_free or has_signalled) and other or lane
  end
  return lanes
end

-- Memory.

---@param state ldag.prove.State
---@param address integer
---@return any byte
function Replay:byte(state, address)
  if state.store then
    local bytes = self:value(state.store)
    return bytes[address - self.addresses[state.store] + 1] or self:byte(state.before, address)
  end
  local byte = self.evaluator:read(state, term.constant(address, 64), 1)[1]
  return self.process:value(byte.poison) ~= 0 and POISON or self.process:value(byte.bits)
end

---@param node ldag.prove.Node
---@return integer
function Replay:alignment(node)
  return (node.align and self.process:value(node.align) & SLOT_ALIGNMENT - 1 or 0) + 1
end

---Runs an access in a slot with the bytes around its address that it may touch.
---@param node ldag.prove.Node
---@param address any
---@param size integer
---@param result integer a type
---@param stored? { type: integer, value: ldag.prove.Value }
---@param build fun(f: any, pointer: any, stored: any): any
---@return ldag.prove.Value
function Replay:access(node, address, size, result, stored, build)
  local start = address == POISON and 0 or address
  for offset = 0, node.is_new and -1 or size - 1 do
    self.readable[start + offset] = true
    self.writable[start + offset] = stored and true or self.writable[start + offset]
  end
  local allowed, bytes = stored and self.writable or self.readable, {}
  while #bytes < size and allowed[start + #bytes] do
    bytes[#bytes + 1] = stored and 0 or self:byte(node.state, start + #bytes)
  end
  -- With no byte to touch, the access is just past a slot of one.
  local offset, mask = bytes[1] and 0 or 1, node.align and self.process:value(node.align) or 0
  if start & mask ~= 0 then
    offset = offset + 1
    table.insert(bytes, 1, 0)
  end
  bytes[1] = bytes[1] or 0
  self.addresses[node] = start
  local arguments = {
    { type = types.vector(#bytes, types.I8), value = bytes },
    { type = types.I64, value = { address == POISON and POISON or offset } },
    stored,
  }
  return self:interpret(result, arguments, function(f, contents, distance, value)
    local slot = f:slot(#bytes, SLOT_ALIGNMENT)
    f:store(contents, slot, { align = 1 })
    return build(f, f:ptradd(slot, distance), value)
  end)
end

---@param node ldag.prove.Node
---@param address any
---@param word integer
---@return ldag.prove.Value
function Replay:load(node, address, word)
  local size = (node.bits * types.lanes(word) + 7) // 8
  local op = node.op:gsub("^masked_", ""):sub(1, 1) == "s" and "sload" or "zload"
  return self:access(node, address, size, word, nil, function(f, pointer)
    local options = { bits = node.bits, align = self:alignment(node) }
    return f[node.bits == types.bits(word) and "load" or op](f, spell(word), pointer, options)
  end)
end

---By opcode. Operands are evaluated.
---@type table<string, fun(replay: ldag.prove.Replay, node: ldag.prove.Node, ...: any): ldag.prove.Value>
local runners = {}

-- The value of a store is its bytes.
function runners.store(replay, node, value, address)
  local word = resolve(node[1]).type
  local bytes = types.vector((node.bits * types.lanes(word) + 7) // 8, types.I8)
  local stored = { type = word, value = value }
  return replay:access(node, address[1], types.lanes(bytes), bytes, stored, function(f, pointer, x)
    f:store(x, pointer, { bits = node.bits, align = replay:alignment(node) })
    return f:load(spell(bytes), pointer, { align = 1 })
  end)
end

for _, letter in ipairs { "", "z", "s", "x" } do
  runners[letter .. "load"] = function(replay, node, address)
    local value = replay:load(node, address[1], node.type)
    return letter == "x" and replay:with_high_bits(node, value, node.bits) or value
  end
  local function masked(replay, node, addresses, mask, rest)
    local lanes = {}
    for index, is_on in ipairs(mask) do
      local address = addresses[index] or addresses[1]
      if not addresses[index] and address ~= POISON then
        address = address + (index - 1) * ((node.bits + 7) // 8)
      end
      lanes[index] = is_on == 0 and rest[index]
        or replay:load(node, is_on == POISON and POISON or address, types.lane(node.type))[1]
    end
    return letter == "x" and replay:with_high_bits(node, lanes, node.bits) or lanes
  end
  runners["masked_" .. letter .. "load"], runners[letter .. "gather"] = masked, masked
end

function runners.fload(replay, node, address)
  local narrow = types.with_lane(node.type, types.float(node.bits))
  local arguments = { { type = narrow, value = replay:load(node, address[1], narrow) } }
  return replay:with_freedom(
    node,
    replay:interpret(node.type, arguments, function(f, x)
      return f:fpext(spell(node.type), x)
    end)
  )
end

function runners.freeze(replay, node, value)
  local lanes, chosen = {}, replay:modelled(node)
  for index, lane in ipairs(value) do
    lanes[index] = lane == POISON and chosen[index] or lane
  end
  return lanes
end

function runners.phi(replay, node)
  return replay:value(node[replay.process:value(node.selector) + 1] or node[1])
end

function runners.br(replay, node, condition)
  if condition[1] == POISON then
    error(setmetatable({ message = "a branch on poison" }, Undefined))
  end
  return { condition[1] ~ (node.swap and replay.process:value(node.swap) and 1 or 0) }
end

runners.widen_single, runners.narrow_single = Replay.modelled, Replay.modelled
runners.pool_address = Replay.modelled

function runners.lane_signs(_, node, lanes)
  local signs, bits = 0, types.bits(resolve(node[1]).type)
  for index, lane in ipairs(lanes) do
    if lane == POISON then return { POISON } end
    signs = signs | (lane >> bits - 1 & 1) << index - 1
  end
  return { signs }
end

function runners.shufflevector(replay, node, first, second, mask)
  local word, picks = resolve(node[1]).type, {}
  for index, lane in ipairs(mask) do
    local is_defined = lane ~= POISON and lane < 2 * #first and resolve(node[3]).op ~= "undef"
    picks[index] = is_defined and lane or POISON
  end
  local arguments = { { type = word, value = first }, { type = word, value = second } }
  return replay:interpret(node.type, arguments, function(f, x, y)
    return f:shufflevector(x, y, picks)
  end)
end

-- Addresses are plain integers here.
local integer_forms = { ptradd = "add", aext = "zext", const_vector = "build_vector" }
local gives_lane = { extractelement = true }
local takes_lanes = { insertelement = 2, splat = 1, scalar_to_vector = 1, build_vector = 0 }

---@param node ldag.prove.Node
---@param values ldag.prove.Value[]
---@return ldag.prove.Value
function Replay:compute(node, values)
  local op, arguments, options = integer_forms[node.op] or node.op, {}, {}
  for index, value in ipairs(values) do
    arguments[index] = { type = resolve(node[index]).type, value = value }
  end
  for name, flag in pairs(node.flags) do
    options[name] = self.process:value(flag) or nil
  end
  options.bits = node.field and self.process:value(number.at(node.field, 16))
  local source, bits = arguments[1].type, types.bits(node.type)
  if op == "inttoptr" or op == "ptrtoint" then
    op = bits < types.bits(source) and "trunc" or "zext"
  end
  if node.is_fused and self.process:value(node.is_fused) then op = "fma" end
  local is_carried = gives_lane[op] or op:find "^reduce_"
  local result = self:interpret(node.type, arguments, function(f, ...)
    local operands = { ... }
    for index, operand in ipairs(operands) do
      local is_lane = takes_lanes[op] == index or takes_lanes[op] == 0
      if is_lane and not types.is_float(node.type) then
        operands[index] = f:trunc("i" .. bits, operand)
      end
    end
    table.insert(operands, options)
    if is_carried and not types.is_float(node.type) then
      return f:zext(spell(node.type), f[op](f, table.unpack(operands)))
    end
    return f[op](f, spell(node.type), table.unpack(operands))
  end)
  if types.is_float(node.type) then
    return (floats.operations[op] or op == "select") and self:with_freedom(node, result) or result
  end
  local is_widened = is_carried or node.op == "aext"
  return is_widened and self:with_high_bits(node, result, types.bits(source)) or result
end

---@param node ldag.prove.Node
---@return ldag.prove.Value
function Replay:value(node)
  node = resolve(node)
  if node.meaning then return self:value(node.meaning) end
  if not self.values[node] then
    local operands = {}
    for index = 1, node.selector and 0 or #node do
      operands[index] = self:value(node[index])
    end
    local run = #node == 0 and Replay.modelled or runners[node.op]
    self.values[node] = run and run(self, node, table.unpack(operands))
      or self:compute(node, operands)
  end
  return self.values[node]
end

---@param body fun(): any
---@return any result
---@return string? undefined what the interpreter says, if it meets undefined behaviour
function Replay.try(body)
  local finished, result = xpcall(body, function(problem)
    return type(problem) == "string" and debug.traceback(problem) or problem
  end)
  if finished then return result end
  if getmetatable(result) ~= Undefined then error(result, 0) end
  return nil, result.message:match "undefined behaviour[^:]*: (.*)" or result.message
end

return Replay
