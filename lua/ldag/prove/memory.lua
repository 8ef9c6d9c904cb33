-- Memory without a theory of arrays. Each read of unknown memory makes new unknown bytes, except where
-- it overlaps an earlier one; a store lies over what was there in the same way. Distances between
-- addresses mostly cancel to constants, and then none of this reaches the solver.
--
-- As in core/interpret/accesses.c, a vector is stored as the integer that it casts to, and a store may
-- make single bits poison. What was in memory before is poison as a whole or not at all, so that a rule
-- may copy neighbouring values as one integer.
local term = require "ldag.prove.term"

local extract, concat = term.extract, term.concat

---Bits, and a mask of those that are poison.
---@alias ldag.prove.Packed { bits: ldag.prove.Term, poison: ldag.prove.Term }

---@class ldag.prove.Span
---@field address ldag.prove.Term
---@field size integer
---@field bytes? ldag.prove.Packed[] in the order of their addresses

local memory = {}

---@param x ldag.prove.Term
---@param sign integer
---@param sum { [integer]: ldag.prove.Term, factors: table<ldag.prove.Term, integer>, constant: integer }
local function gather(x, sign, sum)
  if x.value then
    sum.constant = sum.constant + sign * x.value
  elseif x.op == "bvadd" and #sum < 16 then
    gather(x[1], sign, sum)
    gather(x[2], sign, sum)
  else
    if not sum.factors[x] then table.insert(sum, x) end
    sum.factors[x] = (sum.factors[x] or 0) + sign
  end
end

---@param to ldag.prove.Term
---@param from ldag.prove.Term
---@return ldag.prove.Term distance without what the addresses have in common
local function distance(to, from)
  local sum = { factors = {}, constant = 0 }
  gather(to, 1, sum)
  local own = #sum
  gather(from, -1, sum)
  -- The two bases go first, so that distances between them share their difference.
  if own > 1 and sum[own + 1] then table.insert(sum, 2, table.remove(sum, own + 1)) end
  local result = term.constant(sum.constant, 64)
  for _, x in ipairs(sum) do
    result = term.add(result, term.multiply(x, term.constant(sum.factors[x], 64)))
  end
  return result
end
memory.distance = distance

---@param lanes ldag.prove.Lane[]
---@param big_endian? boolean
---@return ldag.prove.Packed
function memory.pack(lanes, big_endian)
  local bits, poison
  for position = 1, #lanes do
    local lane = lanes[big_endian and #lanes + 1 - position or position]
    local mask = term.mask(lane.poison, lane.bits.bits)
    bits, poison =
      bits and concat(lane.bits, bits) or lane.bits, poison and concat(mask, poison) or mask
  end
  return { bits = bits, poison = poison }
end

---Whether any of some bits of a mask is set.
---@param mask ldag.prove.Term
---@param from integer
---@param count integer
---@return ldag.prove.Term
local function any_set(mask, from, count)
  if mask.op == "ite" then
    return term.choice(mask[1], any_set(mask[2], from, count), any_set(mask[3], from, count))
  elseif mask.op == "extract" then
    return any_set(mask[1], from + mask.from, count)
  elseif mask.op == "concat" and from < mask[2].bits and from + count > mask[2].bits then
    local low = mask[2].bits - from
    return term.any(any_set(mask[2], from, low), any_set(mask[1], 0, count - low))
  end
  local part = extract(mask, from, count)
  if part ~= mask and part.op ~= "extract" then return any_set(part, 0, count) end
  return term.no(term.is(part, 0))
end

---@param packed ldag.prove.Packed
---@param count integer of lanes
---@param bits integer of each
---@param big_endian? boolean
---@return ldag.prove.Lane[]
function memory.unpack(packed, count, bits, big_endian)
  local lanes = {}
  for index = 1, count do
    local from = (big_endian and count - index or index - 1) * bits
    lanes[index] =
      { bits = extract(packed.bits, from, bits), poison = any_set(packed.poison, from, bits) }
  end
  return lanes
end

---@param packed ldag.prove.Packed
---@param big_endian? boolean
---@return ldag.prove.Packed[]
function memory.to_bytes(packed, big_endian)
  local size, bytes = (packed.bits.bits + 7) // 8, {}
  local bits, poison = term.resize(packed.bits, 8 * size), term.resize(packed.poison, 8 * size)
  for index = 1, size do
    local from = 8 * (big_endian and size - index or index - 1)
    bytes[index] = { bits = extract(bits, from, 8), poison = extract(poison, from, 8) }
  end
  return bytes
end

---@param bytes ldag.prove.Packed[]
---@param big_endian? boolean
---@return ldag.prove.Packed
function memory.from_bytes(bytes, big_endian)
  local whole
  for position = 1, #bytes do
    local byte = bytes[big_endian and #bytes + 1 - position or position]
    whole = whole
        and { bits = concat(byte.bits, whole.bits), poison = concat(byte.poison, whole.poison) }
      or byte
  end
  return whole
end

---Changes the bytes at an address, where a span has others.
---@param bytes ldag.prove.Packed[]
---@param address ldag.prove.Term
---@param span ldag.prove.Span
function memory.overlay(bytes, address, span)
  local apart = distance(address, span.address)
  for index, byte in ipairs(bytes) do
    local bits, poison = byte.bits, byte.poison
    for position, other in ipairs(span.bytes) do
      local is_here = term.is(apart, position - index)
      bits, poison =
        term.choice(is_here, other.bits, bits), term.choice(is_here, other.poison, poison)
    end
    bytes[index] = { bits = bits, poison = poison }
  end
end

---Whether the span has the byte that lies `offset` after an address.
---@param span ldag.prove.Span
---@param address ldag.prove.Term
---@param offset integer
---@return ldag.prove.Term
function memory.has_byte(span, address, offset)
  return term.below(term.add(distance(address, span.address), term.constant(offset, 64)), span.size)
end

---@param first ldag.prove.Span
---@param second ldag.prove.Span
---@return ldag.prove.Term
function memory.overlap(first, second)
  return term.any(
    memory.has_byte(first, second.address, 0),
    memory.has_byte(second, first.address, 0)
  )
end

return memory
