-- Errors that point at the line that called the package, however deep they are found.

local keys = require "ldag.keys"

local misuse = {}

---@param format string
---@param ... any
---@return any never
function misuse.raise(format, ...)
  local level = 2
  while true do
    local frame = debug.getinfo(level, "S")
    if not frame then break end
    local inside = frame.source:find "ldag/builder/"
      or frame.source:find "ldag/jit/"
      or frame.source:find "ldag/embed%.lua$"
    if not inside and frame.what ~= "C" then break end
    level = level + 1
  end
  error(format:format(...), level)
end

---@param value any
---@return string
function misuse.describe(value)
  local metatable = getmetatable(value)
  if type(metatable) == "table" and metatable.__name then return "an " .. metatable.__name end
  if type(metatable) == "string" then return "an " .. metatable end
  if type(value) == "string" then return ("%q"):format(value) end
  if type(value) == "table" or type(value) == "function" then return "a " .. type(value) end
  return tostring(value)
end

---Checks a table of options against the Lua type of each one that is known.
---@param options any
---@param known table<string, string>
---@return table
function misuse.check_options(options, known)
  if options == nil then return {} end
  if type(options) ~= "table" then
    misuse.raise("the options are a table, not %s", misuse.describe(options))
  end
  for name, value in pairs(options) do
    if not known[name] then misuse.raise("%s", keys.unknown(options, known)) end
    if known[name] ~= (math.type(value) or type(value)) then
      misuse.raise("option '%s' is of type %s, not %s", name, known[name], misuse.describe(value))
    end
  end
  return options
end

---@param list table
---@param what string what it holds
function misuse.check_list(list, what)
  local stray = keys.stray(list, what)
  if stray then misuse.raise("%s", stray) end
end

---@param ... any the arguments after a function's last
function misuse.check_surplus(...)
  local surplus = select("#", ...) > 0 and keys.surplus(...)
  if surplus then misuse.raise("%s", surplus) end
end

return misuse
