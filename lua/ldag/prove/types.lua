-- Types, as the words of core/graph/type.h.

local types = {}

local KIND_SHIFT, LANES_SHIFT, FIELD = 28, 14, 0x3fff
local INTEGER, FLOAT, POINTER, REGISTER, OPERAND, FLAGS = 1, 2, 3, 4, 5, 6

types.MAX_BITS, types.MAX_LANES = 4096, 4096

---@param bits integer
---@return integer
function types.integer(bits)
  return INTEGER << KIND_SHIFT | bits
end

---@param bits integer
---@return integer
function types.float(bits)
  return FLOAT << KIND_SHIFT | bits
end

---@param class integer counted from 0
---@return integer
function types.register(class)
  return REGISTER << KIND_SHIFT | class
end

types.VOID, types.OPERAND, types.FLAGS = 0, OPERAND << KIND_SHIFT, FLAGS << KIND_SHIFT
types.POINTER, types.DOUBLE = POINTER << KIND_SHIFT | 64, FLOAT << KIND_SHIFT | 64
types.I1, types.I8 = types.integer(1), types.integer(8)
types.I32, types.I64 = types.integer(32), types.integer(64)

---@param word integer
---@return integer
function types.kind(word)
  return word >> KIND_SHIFT
end

---@param word integer
---@return boolean
function types.is_integer(word)
  return word >> KIND_SHIFT == INTEGER
end

---@param word integer
---@return boolean
function types.is_float(word)
  return word >> KIND_SHIFT == FLOAT
end

---@param word integer
---@return boolean
function types.is_pointer(word)
  return word >> KIND_SHIFT == POINTER
end

---@param word integer
---@return boolean
function types.is_register(word)
  return word >> KIND_SHIFT == REGISTER
end

---Whether it is made of integers, floats or pointers.
---@param word integer
---@return boolean
function types.holds_data(word)
  return word ~= 0 and word >> KIND_SHIFT <= POINTER
end

---Of one lane. A register is made of lanes of 64 bits.
---@param word integer
---@return integer
function types.bits(word)
  return word >> KIND_SHIFT >= REGISTER and 64 or word & FIELD
end

---@param word integer
---@return boolean
function types.is_vector(word)
  return word >> LANES_SHIFT & FIELD ~= 0
end

---@param word integer
---@return integer
function types.lanes(word)
  return math.max(word >> LANES_SHIFT & FIELD, 1)
end

---@param word integer
---@return integer
function types.total_bits(word)
  return types.bits(word) * types.lanes(word)
end

---@param word integer
---@return integer
function types.lane(word)
  return word & ~(FIELD << LANES_SHIFT)
end

---@param lanes integer
---@param lane integer
---@return integer
function types.vector(lanes, lane)
  return types.lane(lane) | lanes << LANES_SHIFT
end

---The scalar or vector `shape`, with lanes of another type.
---@param shape integer
---@param lane integer
---@return integer
function types.with_lane(shape, lane)
  return types.lane(lane) | shape & FIELD << LANES_SHIFT
end

---Integers with the same lanes and bits.
---@param word integer
---@return integer
function types.as_integers(word)
  return types.with_lane(word, types.integer(types.bits(word)))
end

---The type itself, or for a register its bits.
---@param word integer
---@return integer
function types.as_data(word)
  return types.holds_data(word) and word or types.as_integers(word)
end

local float_bits = { half = 16, float = 32, double = 64 }
types.FORMATS = { [16] = "half", [32] = "float", [64] = "double" }

---@param text string as LLVM spells it
---@return integer?
function types.parse(text)
  local lanes, lane = text:match "^<(%d+) x (.*)>$"
  if lanes then
    local word = types.parse(lane)
    return word and types.vector(tonumber(lanes) --[[@as integer]], word)
  end
  if float_bits[text] then return FLOAT << KIND_SHIFT | float_bits[text] end
  local bits = math.tointeger(tonumber(text:match "^i(%d+)$"))
  return bits and types.integer(bits) or ({ ptr = types.POINTER, void = types.VOID })[text]
end

---The register classes of a target, by index, but for those of long floats.
---@param description ldag.TargetDescription
---@return fun(): integer?, ldag.RegisterClass
function types.each_class(description)
  return coroutine.wrap(function()
    for index, class in ipairs(description.classes) do
      if types.parse(class.types[1] or "i64") then coroutine.yield(index, class) end
    end
  end)
end

---@param word integer
---@return string
function types.name(word)
  local lane = types.is_pointer(word) and "ptr"
    or types.is_float(word) and types.FORMATS[types.bits(word)]
    or "i" .. types.bits(word)
  return types.is_vector(word) and ("<%d x %s>"):format(types.lanes(word), lane) or lane
end

return types
