-- What is known about types when a rule loads, to report a clash then. A term stands for the lane
-- type of one value: the kinds that it may have, and perhaps the very type. Equal terms are joined.
-- This only finds mistakes; the engine checks every result again with the real types.
local type_rules = require "ldag.type_rules"

---@class ldag.Term
---@field kinds integer
---@field lane? integer a type's word
---@field parent? ldag.Term

local terms = {}

local INTEGER, FLOAT, POINTER, VOID, ANY = 1, 2, 4, 8, 31
local KIND_SHIFT, BITS_MASK, WIDTH_MASK = 28, 0x3fff, 0x1fff

terms.INTEGER, terms.FLOAT, terms.POINTER = INTEGER, FLOAT, POINTER

---@param kinds? integer
---@return ldag.Term
function terms.new(kinds)
  return { kinds = kinds or ANY }
end

---@param term ldag.Term
---@return ldag.Term
local function find(term)
  while term.parent do
    term = term.parent --[[@as ldag.Term]]
  end
  return term
end

---@param term ldag.Term
---@return integer? bits of one lane, if known
function terms.width(term)
  local lane = find(term).lane
  return lane and lane & WIDTH_MASK
end

---@param term? ldag.Term
---@return boolean
function terms.is_float(term)
  return term ~= nil and find(term).kinds == FLOAT
end

local float_names = { [16] = "half", [32] = "float", [64] = "double" }
for name, word in pairs(type_rules.long_floats) do
  float_names[word & BITS_MASK] = name
end
local kind_names = {
  [INTEGER] = "an integer",
  [FLOAT] = "a float",
  [POINTER] = "a pointer",
  [INTEGER | POINTER] = "an integer or a pointer",
  [VOID] = "no value",
}

---@param kinds integer
---@param lane? integer
---@return string
local function describe(kinds, lane)
  if not lane then return kind_names[kinds] or "a value" end
  return kinds == FLOAT and float_names[lane & BITS_MASK] or "i" .. (lane & BITS_MASK)
end

---@param term ldag.Term
---@param kinds integer
---@param lane? integer
---@return string? clash
local function narrow(term, kinds, lane)
  term = find(term)
  if term.kinds & kinds == 0 or lane and term.lane and lane ~= term.lane then
    return ("%s where %s is needed"):format(describe(kinds, lane), describe(term.kinds, term.lane))
  end
  term.kinds, term.lane = term.kinds & kinds, term.lane or lane
  return nil
end
terms.narrow = narrow

---@param place ldag.Term
---@param value ldag.Term
---@return string? clash
function terms.join(place, value)
  place, value = find(place), find(value)
  if place == value then return nil end
  local clash = narrow(place, value.kinds, value.lane)
  value.parent = place
  return clash
end

---@param term ldag.Term
---@param word integer a type
---@return string? clash
function terms.assign(term, word)
  local kind = word >> KIND_SHIFT
  if kind ~= 1 and kind ~= 2 then return nil end
  return narrow(term, kind, kind << KIND_SHIFT | word & BITS_MASK)
end

---What a form says of a lane, by itself.
---@param form ldag.TypeForm
---@param pointer integer the kinds that a pointer may have
---@return integer kinds
---@return integer? lane
local function read_form(form, pointer)
  local kinds, fixed = form.kinds, form.fixed
  if kinds then
    return (kinds.integer and INTEGER or 0)
      | (kinds.float and FLOAT or 0)
      | (kinds.pointer and POINTER or 0)
  end
  local bits = fixed and fixed:match "^i(%d+)$"
  if bits then return INTEGER, INTEGER << KIND_SHIFT | bits + 0 end
  return fixed == "ptr" and pointer or fixed == "void" and VOID or ANY
end

---Narrows the term of an operation, and gives a term for each operand.
---@param opcodes ldag.Opcode[]
---@param term ldag.Term
---@param count integer
---@param pointer integer the kinds that a pointer may have
---@return ldag.Term[] operands
---@return string? clash
function terms.relate(opcodes, term, count, pointer)
  local rule, operands, by_lane = type_rules.of(opcodes[1]), {}, {}
  for index = 2, #opcodes do
    if type_rules.of(opcodes[index]) ~= rule then rule = nil end
  end
  if rule and rule[0].lane and not rule[0].carried then by_lane[rule[0].lane] = term end
  for index = 1, count do
    local form = rule and (rule[index] or rule[#rule])
    local variable = form and not form.carried and form.lane
    operands[index] = by_lane[variable]
    if not operands[index] then
      local kinds, lane = ANY, nil
      if form then
        kinds, lane = read_form(form, pointer)
      end
      operands[index] = { kinds = kinds, lane = lane }
      if variable then by_lane[variable] = operands[index] end
    end
  end
  return operands, rule and narrow(term, read_form(rule[0], pointer))
end

---Once the operand of a cast is known.
---@param opcodes ldag.Opcode[]
---@param term ldag.Term
---@param operand? ldag.Term
---@return string? clash
function terms.check_direction(opcodes, term, operand)
  local rule = not opcodes[2] and opcodes[1].cast and type_rules.of(opcodes[1])
  if not rule or rule[0].shape ~= rule[1].shape then return nil end
  local to, from = terms.width(term), operand and terms.width(operand)
  if not to or not from or type_rules.relates(rule, { bits = to }, { bits = from }, 1) then
    return nil
  end
  return ("'%s' cannot go from %d to %d bits"):format(opcodes[1].name, from, to)
end

return terms
