-- Expands templates of IR into cases for compare_with_llc.lua.
local words = require "ldag.words"

-- Returns a list, and a function that adds a template to it once for each choice of its `$NAME`s.
-- The choices come as pairs of a name and its values; a value may hold the names that follow.
return function()
  local list = {}
  local function add(template, name, values, ...)
    if not name then
      -- A cast to the same type is no cast.
      list[#list + 1] = template:gsub("%l+ (i%d+) (%%%w+) to %1%f[%W]", "bitcast %1 %2 to %1")
    elseif not template:find("$" .. name, 1, true) then
      add(template, ...)
    else
      for _, value in ipairs(type(values) == "table" and values or words(values)) do
        add(template:gsub("%$" .. name, { ["$" .. name] = value }), ...)
      end
    end
  end
  return list, add
end
