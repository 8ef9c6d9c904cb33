-- Checks the shape of a description's tables against a list of their keys.
local keys = require "ldag.keys"

local checks = {}

---By key, its type: "string", "integer", "boolean", "table", or one of the first two with `[]` for a
---list. A final `?` lets it be left out.
---@alias ldag.target.Shape table<string, string>

---@param value any
---@param wanted string
---@return boolean
local function has_type(value, wanted)
  local item = wanted:match "^(.*)%[%]$"
  if not item then return wanted == "any" or type(value) == wanted or math.type(value) == wanted end
  if type(value) ~= "table" then return false end
  for _, member in ipairs(value) do
    if not has_type(member, item) then return false end
  end
  return true
end

---@param given any
---@param shape ldag.target.Shape
---@param what string
---@param is_open? boolean it may have other keys too
---@return string? problem
---@return string? word that is at fault
function checks.shape(given, shape, what, is_open)
  if type(given) ~= "table" then return ("%s must be a table, not %s"):format(what, type(given)) end
  for key in keys.sorted(is_open and {} or given) do
    if not shape[key] then
      local name = tostring(key)
      return ("%s has the unknown key '%s'%s"):format(what, name, keys.suggest(name, shape)), name
    end
  end
  for key, form in keys.sorted(shape) do
    local wanted, optional = form:match "^(.-)(%??)$"
    if given[key] == nil and optional == "" then
      return ("%s lacks '%s'"):format(what, key)
    elseif given[key] ~= nil and not has_type(given[key], wanted) then
      local described = wanted:gsub("^(.*)%[%]$", "list of %1s")
      return ("'%s' of %s must be of the type %s"):format(key, what, described), key
    end
  end
end

return checks
