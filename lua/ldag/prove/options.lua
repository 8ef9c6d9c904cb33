-- The options of `prove` and of the tools that are built on it.
local keys = require "ldag.keys"
local types = require "ldag.prove.types"

local options = {}

---@param value any
---@param most integer
---@return boolean
local function is_count(value, most)
  return math.type(value) == "integer" and value >= 1 and value <= most
end

---@param wanted string
---@return fun(value: any): string|false
local function of_type(wanted)
  return function(value)
    return type(value) ~= wanted and "a " .. wanted
  end
end

---Each says what the value should be, if it is not.
local checks = {
  widths = function(widths)
    if type(widths) == "table" and keys.stray(widths, "widths") then
      return "a list, with no keys"
    end
    for _, bits in pairs(type(widths) == "table" and widths[1] and widths or { false }) do
      if not is_count(bits, types.MAX_BITS) then return "a list of integers from 1 to 4096" end
    end
  end,
  timeout = function(seconds)
    return not (math.type(seconds) and seconds > 0) and "a positive number"
  end,
  jobs = function(jobs)
    return not is_count(jobs, math.maxinteger) and "a positive integer"
  end,
  cache = function(cache)
    return type(cache) ~= "boolean" and type(cache) ~= "string" and "a boolean or a folder's path"
  end,
  report = of_type "function",
  constants = of_type "boolean",
  stock = of_type "boolean",
  func = of_type "string",
  name = of_type "string",
}

---Raises an error in the caller of the function that got the options.
---@param given any
---@param names string of those that it takes
---@return table
function options.check(given, names)
  if given == nil then return {} end
  if type(given) ~= "table" then error("the options are a table, not a " .. type(given), 3) end
  local known = {}
  for name in names:gmatch "%S+" do
    known[name] = checks[name]
  end
  local unknown = keys.unknown(given, known)
  if unknown then error(unknown, 3) end
  for name, value in keys.sorted(given) do
    local wanted = known[name](value)
    if wanted then error(("option '%s' is %s"):format(name, wanted), 3) end
  end
  return given
end

return options
