-- A seeded source of numbers (SplitMix64) that leaves `math.random` alone.
---@class ldag.test.Random
---@field private state integer
local Random = {}
Random.__index = Random

---@return integer
function Random:bits()
  self.state = self.state + 0x9e3779b97f4a7c15
  local z = self.state
  z = (z ~ z >> 30) * 0xbf58476d1ce4e5b9
  z = (z ~ z >> 27) * 0x94d049bb133111eb
  return z ~ z >> 31
end

---@param low integer
---@param high integer
---@return integer
function Random:between(low, high)
  return low + (self:bits() >> 1) % (high - low + 1)
end

---@param percent integer
---@return boolean
function Random:chance(percent)
  return self:between(1, 100) <= percent
end

---@param list any[]
---@return any
function Random:pick(list)
  return list[self:between(1, #list)]
end

---The bits of an integer of up to 64 bits, of the kinds that rules and encodings tell apart.
---@param width integer
---@return integer
function Random:integer(width)
  width = math.min(width, 64)
  local kind, power = self:between(1, 10), 1 << self:between(0, width - 1)
  local value = kind <= 2 and self:between(-2, 9)
    or kind == 3 and self:between(0, width)
    or kind == 4 and power
    or kind == 5 and self:pick { power - 1, -power, ~power, power + 1 }
    or kind == 6 and (1 << self:pick { 7, 8, 15, 16, 31, 32, width - 1 }) - self:between(0, 1)
    or kind == 7 and (power - 1) << self:between(0, width - 1)
    or kind == 8 and self:bits() >> self:between(0, 63)
    or self:bits()
  return value & -1 >> 64 - width
end

local special =
  { 0.0, -0.0, 1.0, -1.0, 0.5, 2.0, -2.5, 1 / 0, -1 / 0, 0 / 0, 2.0 ^ 31, 2.0 ^ 63, 1e-40 }

---@return number
function Random:float()
  if self:chance(35) then return self:pick(special) end
  return self:between(-100000, 100000) / self:pick { 1, 7, 1024, 1e-6 }
end

return function(seed)
  return setmetatable({ state = seed * 0x2545f4914f6cdd1d }, Random)
end
