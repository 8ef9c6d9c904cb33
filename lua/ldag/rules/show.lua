-- Prints a rule as an override of itself.

---@param text string
---@return string
local function long_string(text)
  local level = ""
  while (text .. "]"):find("]" .. level .. "]", 1, true) do
    level = level .. "="
  end
  return ("[%s[%s%s]%s]"):format(level, text:find "\n" and "\n" or "", text, level)
end

---A walker's function usually depends on the rest of its script, so the override carries the whole
---script, in an environment where only this one walker is declared.
---@param definition ldag.Definition
---@param script string
---@return string
local function show_walker(definition, script)
  return ([[
do
  local function ignore() return ignore end
  local rule, disable, phase, target = ignore, ignore, ignore, ignore
  local replace = override
  local function walker(name) return name == %q and replace(name) or ignore end
  local override = walker

%s
end
]]):format(definition.name, (script:gsub("%s+$", "")))
end

---@param definition ldag.Definition
---@param stock_folder string
---@return string
return function(definition, stock_folder)
  local source = definition.source
  local header = ("-- %s:%d; phase %s; %s\n"):format(
    source.file:gsub("%c", "?"),
    source.line,
    table.concat(definition.phases, ", "),
    definition.target and "target " .. definition.target or "every target"
  )
  if definition.kind == "rule" then
    return ("%soverride %q %s\n"):format(header, definition.name, long_string(source.text))
  end
  if source.script then return header .. show_walker(definition, source.script) end
  local file <close> = assert(io.open(stock_folder .. "/" .. source.file, "rb"))
  return header .. show_walker(definition, file:read "a")
end
