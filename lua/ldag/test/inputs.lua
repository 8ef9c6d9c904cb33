-- Inputs to call a case with. Few random numbers meet a compare, an overflow or a tie in rounding, so
-- some inputs are worked out backward from a value that an operation is to have.
local guards = require "ldag.test.guards"
local opcodes = require "ldag.opcodes"

---@class ldag.test.Input
---@field [integer] integer[] the bits of each lane of an argument; for a pointer, its offset
---@field fork integer the condition of any diamond
---@field poisoned? integer the argument that is poison
---@field memory? string

-- Every pointer leads into one block of memory. Its first part is what the pattern's accesses reach;
-- the rest receives the values that have a second use.
local inputs = { POINTER_START = 48, FIRST_EXTRA = 160 }

local MEMORY_SIZE, AIMED_PERCENT = 256, 35

local float_formats = { [32] = { "f", "I4" }, [64] = { "d", "i8" } }
local precisions = { [16] = 11, [32] = 24, [64] = 53 }

---@param value integer
---@param width integer
---@return integer
local function wrap(value, width)
  return width < 64 and value & (1 << width) - 1 or value
end

---Bits below a leading one that are halfway between two floats, or as near to that as can be.
---@param random ldag.test.Random
---@param top integer the place of the leading one
---@param precision integer
---@return integer
local function tie(random, top, precision)
  local half = 1 << top - precision
  return random:pick { half, 3 * half } + random:between(-1, 1)
end

---A value that a conversion of the case finds hard to round.
---@param case ldag.test.Case
---@param lane table
---@return integer?
local function draw_tie(case, lane)
  local random = case.random
  local precision = precisions[random:pick(case.rounded_widths)]
  local top = lane.kind == "float" and (precisions[lane.bits] or 0) - 1
    or math.min(lane.bits, 64) - 2
  if not precision or top < precision then return nil end
  local leading = lane.kind == "float" and (1 << lane.bits - top - 2) - 1 or 1
  return leading << top | tie(random, top, precision)
end

---@param case ldag.test.Case
---@param width integer
---@param seen number[] the case's constants
---@return integer bits
local function draw_float(case, width, seen)
  local random, formats = case.random, float_formats[width]
  if not formats then return random:integer(15) % 0x7c00 end
  local is_tame = case.converts_lanes or case.is_tame
  local is_near = not is_tame and seen[1] and random:chance(25)
  local value = is_tame and random:between(0, 1000) / 8
    or is_near and random:pick(seen) * random:pick { 1, 1, -1 }
    or random:float()
  local bits = formats[2]:unpack(formats[1]:pack(value == value and value or math.abs(value)))
  local has_neighbours = is_near and value ~= 0 and math.abs(value) < 1e38
  return has_neighbours and bits + random:between(-1, 1) or bits
end

---@param case ldag.test.Case
---@param term ldag.test.Term
---@param seen { integer: integer[], float: number[] } the constants, and the integers drawn so far
---@param size "small"|"large"|"any" small numbers break no flag, and large ones overflow
---@return integer
local function draw_lane(case, term, seen, size)
  local random, width = case.random, term.lane.bits
  local is_free = not (term.is_near or term.is_amount or term.indexes)
  local tied = is_free
    and case.rounded_widths[1]
    and random:chance(30)
    and draw_tie(case, term.lane)
  if tied then return tied end
  if term.lane.kind == "float" then return draw_float(case, width, seen.float) end
  local value = is_free
      and size == "small"
      and random:between(0, 3) << random:pick { 0, 0, width // 2 }
    or is_free and size == "large" and random:bits()
    or is_free and seen.integer[1] and random:chance(30) and random:pick(seen.integer) + random:between(
      -1,
      1
    )
    or guards.draw(random, term)
  return wrap(value, width)
end

---@param product integer
---@param factor integer
---@return integer cofactor modulo 2^64, if there is one
local function cofactor(product, factor)
  while factor & 1 == 0 and factor ~= 0 do
    product, factor = product >> 1, factor >> 1
  end
  -- Newton's method doubles the right bits of the inverse, of which there are three at first.
  local inverse = factor
  for _ = 1, 5 do
    inverse = inverse * (2 - factor * inverse)
  end
  return product * inverse
end

-- The first operand that gives `wanted`, and the second, from the other one and from random bits.
-- stylua: ignore
local inverses = {
  add = { function(wanted, other) return wanted - other end },
  sub = { function(wanted, y) return wanted + y end, function(wanted, x) return x - wanted end },
  mul = { cofactor },
  udiv = { function(wanted, y, bits) return wanted * y + (bits & 1) * (y - 1) end },
  urem = { function(wanted, y, bits) return wanted + (bits & 3) * y end },
  band = { function(wanted, other, bits) return wanted & other | bits & ~other end },
  bor = { function(wanted, other, bits) return wanted & ~other | bits & other end },
  bxor = { function(wanted, other) return wanted ~ other end },
  shl = { function(wanted, y) return wanted >> y end },
  lshr = { function(wanted, y, bits) return wanted << y | bits & (1 << y) - 1 end },
}
inverses.sdiv, inverses.srem, inverses.ashr = inverses.udiv, inverses.urem, inverses.lshr

---@class ldag.test.Aim
---@field random ldag.test.Random
---@field arguments table<ldag.test.Term, integer[]> by parameter
local Aim = {}
Aim.__index = Aim

---@param term? ldag.test.Term
---@return integer? value of a constant, or of a parameter's first lane
function Aim:value_of(term)
  local value = term and (term.op == "const" and term.value or (self.arguments[term] or {})[1])
  return math.type(value) == "integer" and value or nil
end

---Changes an argument so that a term may come to `wanted`. An operation without an inverse passes it
---on as it is, which suits casts, selects and the like.
---@param term ldag.test.Term
---@param wanted integer
function Aim:at(term, wanted)
  local opcode, lanes = opcodes.by_name[term.op], self.arguments[term]
  if term.lane.kind ~= "integer" or term.is_near or term.is_amount or term.indexes then return end
  wanted = wrap(wanted, term.lane.bits)
  for lane = 1, #(lanes or {}) do
    lanes[lane] = wanted
  end
  if not term[1] or opcode.reads or opcode.effect or term.op == "phi" then return end
  local side = self.random:between(1, #term)
  side = term[side].op == "const" and side % #term + 1 or side
  local other, ways = #term == 2 and self:value_of(term[3 - side]), inverses[term.op] or {}
  local inverse = ways[opcode.commutative and 1 or side]
  if other and opcode.typing == "compare" then
    wanted = other + self.random:pick { 0, 0, 1, -1 }
  elseif other and inverse then
    wanted = inverse(wanted, other, self.random:bits())
  end
  self:at(term[side], wanted)
end

---Brings a compare to where it turns, or another operation to an edge.
---@param case ldag.test.Case
---@param input ldag.test.Input
local function aim(case, input)
  local random, arguments, operations = case.random, {}, {}
  for index, term in ipairs(case.parameters) do
    arguments[term.carries or term] = input[index]
  end
  for _, term in ipairs(case.terms) do
    arguments[term] = arguments[term] or input[term.position]
    operations[#operations + 1] = term[1] and term.lane.kind == "integer" and term or nil
  end
  local term = operations[1] and random:pick(operations)
  local self = setmetatable({ random = random, arguments = arguments }, Aim)
  if term then self:at(term, random:integer(term.lane.bits)) end
end

---@param case ldag.test.Case
---@param input ldag.test.Input
local function take_known_input(case, input)
  local known = assert(case.known_input)
  input.poisoned, input.fork = nil, known.fork or input.fork
  input.memory = input.memory and (known.memory or input.memory)
  for index, term in ipairs(case.parameters) do
    local own = term.carries or term
    for lane, bits in ipairs(known[own] or {}) do
      local mask = term.is_address and -1 or -1 >> math.max(64 - term.lane.bits, 0)
      input[index][lane] = input[index][lane] and bits & mask
    end
    if known.poisoned == own then input.poisoned = index end
  end
end

---@param case ldag.test.Case
---@return ldag.test.Input
local function draw_arguments(case)
  local random, input, seen = case.random, {}, { integer = {}, float = {} }
  for _, term in ipairs(case.terms) do
    local list = term.op == "const" and seen[math.type(term.value)]
    if list then table.insert(list, term.value) end
  end
  local size = random:pick { "small", "large", "any", "any", "any" }
  for index, term in ipairs(case.parameters) do
    local lanes = {}
    if term.is_address then
      lanes[1] = inputs.POINTER_START
        + random:pick { 0, 0, 1, 2, 16 } * (case.alignment > 1 and 16 or 1) % 48
      for _, offset in ipairs(term.offsets) do
        lanes[1] = lanes[1] - guards.value_of(nil, offset)
      end
    end
    for lane = #lanes + 1, math.max(term.shape.count, 1) do
      lanes[lane] = draw_lane(case, term.carries or term, seen, size)
    end
    input[index] = lanes
    table.insert(seen.integer, term.lane.kind == "integer" and lanes[1] or 0)
  end
  if random:chance(AIMED_PERCENT) then aim(case, input) end
  for index, term in ipairs(case.parameters) do
    if term.carries then
      input[index][1] = input[index][1] | random:bits() << term.carries.lane.bits
    end
  end
  return input
end

---In the first turns an argument is poison, or else the input is the one that is known.
---@param case ldag.test.Case
---@param turn integer
---@return ldag.test.Input
function inputs.draw(case, turn)
  local random, input = case.random, draw_arguments(case)
  input.fork = random:between(0, 1)
  local known_turns = case.known_input and (case.has_memory and 4 or 1) or 0
  if turn <= known_turns + 2 and case.parameters[1] then
    input.poisoned = random:between(1, #case.parameters)
  end
  if case.has_memory then
    local words = {}
    for index = 1, 4 do
      words[index] = string.pack("i8", random:chance(70) and random:bits() or random:integer(64))
    end
    input.memory =
      table.concat(words, "", 1, random:between(1, 4)):rep(32):sub(2, inputs.FIRST_EXTRA)
    input.memory = input.memory .. ("\0"):rep(MEMORY_SIZE - #input.memory)
  end
  if turn <= known_turns then take_known_input(case, input) end
  return input
end

return inputs
