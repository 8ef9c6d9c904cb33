-- A description that is being compiled: what its names stand for, and how its mistakes are told.
local checks = require "ldag.target.checks"
local keys = require "ldag.keys"
local place = require "ldag.target.place"

---@class ldag.target.Subject
---@field description ldag.TargetDescription
---@field files string[] that it was read from
---@field registers table<string, integer>
---@field classes table<string, integer>
---@field place? ldag.target.Place of the declaration that is being compiled, if that has one
local Subject = { NO_REGISTER = 255 }
Subject.__index = Subject

---@param description ldag.TargetDescription
---@param files string[]
---@return ldag.target.Subject
function Subject.new(description, files)
  local subject = { description = description, files = files, registers = {}, classes = {} }
  return setmetatable(subject, Subject)
end

---@param word string that is at fault
---@param format string
---@param ... any
---@return any never
function Subject:fail(word, format, ...)
  return place.raise(self.place or place.of_word(self.files, word), word, 1, format, ...)
end

---@param given any
---@param shape ldag.target.Shape
---@param what string
---@param word string that leads to the table
---@param is_open? boolean
function Subject:check(given, shape, what, word, is_open)
  local problem, culprit = checks.shape(given, shape, what, is_open)
  if problem then self:fail(culprit or word, "%s", problem) end
end

---@generic T
---@param known table<string, T>
---@param name any
---@param what string
---@return T
function Subject:find(known, name, what)
  name = tostring(name)
  return known[name] or self:fail(name, "unknown %s '%s'%s", what, name, keys.suggest(name, known))
end

---@param value integer
---@param least integer
---@param most integer
---@param key string
---@return integer
function Subject:within(value, least, most, key)
  if value >= least and value <= most then return value end
  return self:fail(key, "'%s' must be from %d to %d, not %d", key, least, most, value)
end

---@param value integer
---@param key string
---@return integer
function Subject:log2(value, key)
  for power = 0, 12 do
    if value == 1 << power then return power end
  end
  return self:fail(key, "'%s' must be a power of two up to 4096, not %d", key, value)
end

---@param name? string
---@return integer
function Subject:register(name)
  return name and self:find(self.registers, name, "register") or Subject.NO_REGISTER
end

---@param name? string
---@return integer
function Subject:class(name)
  return self:find(self.classes, name, "register class")
end

---@param names? string[]
---@param key string that leads to the list
---@return integer[]
function Subject:register_list(names, key)
  local numbers, seen = {}, {}
  for index, name in ipairs(names or {}) do
    if seen[name] then self:fail(key, "'%s' lists the register '%s' twice", key, name) end
    numbers[index], seen[name] = self:register(name), true
  end
  return numbers
end

---Whether the allocator may give the register to a value of the class.
---@param class string
---@param register string
---@return boolean
function Subject:allocates(class, register)
  for _, name in ipairs(self.description.classes[self:class(class) + 1].order) do
    if name == register then return true end
  end
  return false
end

---@param names? string[]
---@return integer[] halves
function Subject:register_set(names)
  local halves = { 0, 0 }
  for _, name in ipairs(names or {}) do
    local number = self:register(name)
    halves[number // 64 + 1] = halves[number // 64 + 1] | 1 << number % 64
  end
  return halves
end

return Subject
