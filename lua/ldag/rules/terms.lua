-- What is known about types when a rule loads, to report a clash then. A term stands for the lane
-- type of one value: the kinds that it may have, and perhaps the very type. Equal terms are joined.
-- This only finds mistakes; the engine checks every result again with the real types.

---@class ldag.Term
---@field kinds integer
---@field lane? integer a type's word
---@field parent? ldag.Term

local terms = {}

local INTEGER, FLOAT, POINTER, VOID, ANY = 1, 2, 4, 8, 31
local KIND_SHIFT, BITS_MASK = 28, 0x3fff
local I1, I64 = 1 << KIND_SHIFT | 1, 1 << KIND_SHIFT | 64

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
  return lane and lane & BITS_MASK
end

local float_names = { [16] = "half", [32] = "float", [64] = "double" }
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

-- By typing: the kinds of the result, and of the first operand.
local casts = {
  extend = { INTEGER, INTEGER },
  truncate = { INTEGER, INTEGER },
  float_extend = { FLOAT, FLOAT },
  float_truncate = { FLOAT, FLOAT },
  to_float = { FLOAT, INTEGER },
  from_float = { INTEGER, FLOAT },
  to_pointer = { POINTER, INTEGER },
  from_pointer = { INTEGER, POINTER },
  compare = { INTEGER, INTEGER | POINTER },
  float_compare = { INTEGER, FLOAT },
  overflow = { INTEGER, INTEGER },
  ptradd = { POINTER, POINTER },
  load = { ANY & ~VOID, POINTER },
  store = { VOID, ANY },
  branch = { VOID, INTEGER },
}
local uniform = { integer = INTEGER, float = FLOAT, same = ANY }
local paired = { compare = true, float_compare = true, overflow = true }

---Narrows the term of an operation, and gives a term for each operand.
---@param opcodes ldag.Opcode[]
---@param term ldag.Term
---@param count integer
---@param pointer integer the kinds that a pointer may have
---@return ldag.Term[] operands
---@return string? clash
function terms.relate(opcodes, term, count, pointer)
  local typing, operands = opcodes[1].typing, {}
  for index = 2, #opcodes do
    if opcodes[index].typing ~= typing then typing = "other" end
  end
  if uniform[typing] then
    for index = 1, count do
      operands[index] = term
    end
    return operands, narrow(term, uniform[typing])
  end
  for index = 1, count do
    operands[index] = typing == "select" and index > 1 and term or { kinds = ANY }
  end
  local kinds = casts[typing]
  if not kinds then return operands, nil end
  if count > 0 then operands[1].kinds = kinds[2] == POINTER and pointer or kinds[2] end
  if paired[typing] then
    operands[2] = operands[1]
  elseif typing == "ptradd" then
    operands[2] = { kinds = INTEGER, lane = I64 }
  elseif typing == "branch" then
    operands[1].lane = I1
  end
  return operands, narrow(term, kinds[1] == POINTER and pointer or kinds[1])
end

---Once the operand of a cast is known.
---@param opcodes ldag.Opcode[]
---@param term ldag.Term
---@param operand? ldag.Term
---@return string? clash
function terms.check_direction(opcodes, term, operand)
  local typing = opcodes[1].typing
  local widens = typing == "extend" or typing == "float_extend"
  if #opcodes > 1 or not widens and typing ~= "truncate" and typing ~= "float_truncate" then
    return nil
  end
  local to, from = terms.width(term), operand and terms.width(operand)
  if not to or not from or to == from or (to > from) == widens then return nil end
  return ("'%s' cannot go from %d to %d bits"):format(opcodes[1].name, from, to)
end

return terms
