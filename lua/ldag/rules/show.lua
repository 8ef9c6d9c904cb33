-- Prints a rule or a pass as an override of itself.
local keys = require "ldag.keys"

local show = {}

---@param text string
---@return string
local function long_string(text)
  local level = ""
  while (text .. "]"):find("]" .. level .. "]", 1, true) do
    level = level .. "="
  end
  return ("[%s[%s%s]%s]"):format(level, text:find "\n" and "\n" or "", text, level)
end

---A function usually depends on the rest of its script, so the override carries the whole script,
---in an environment where only this one name is declared.
---@param name string
---@param source { file: string, script?: string }
---@param stock_folder string
---@return string
local function show_function(name, source, stock_folder)
  local script = source.script
  if not script then
    local file <close> = assert(io.open(stock_folder .. "/" .. source.file, "rb"))
    script = file:read "a"
  end
  return ([[
do
  local function ignore() return ignore end
  local rule, disable, phase, target = ignore, ignore, ignore, ignore
  local replace = override
  local function walker(name) return each.spell(name) == %q and replace(name) or ignore end
  local function pass(name)
    return function(body)
      body.after, body.before, body.required = nil, nil, nil
      walker(name)(body)
    end
  end
  local override = walker

%s
end
]]):format(name, (script:gsub("%s+$", "")))
end

---@param source { file: string, line: integer }
---@param what string
---@param target? string
---@return string
local function heading(source, what, target)
  local where = target and "target " .. target or "every target"
  return ("-- %s:%d; %s; %s\n"):format(source.file:gsub("%c", "?"), source.line, what, where)
end

---@param definition ldag.Definition
---@param phases string[]
---@param stock_folder string
---@return string
function show.rule(definition, phases, stock_folder)
  local source = definition.source
  local header = heading(source, "phase " .. table.concat(phases, ", "), definition.target)
  if definition.kind ~= "rule" then
    return header .. show_function(definition.name, source, stock_folder)
  end
  return ("%soverride %q %s\n"):format(header, definition.name, long_string(source.text))
end

---@param pass ldag.Pass
---@param passes ldag.Pipeline
---@param stock_folder string
---@return string
function show.pass(pass, passes, stock_folder)
  local header, fields = heading(pass, pass.kind .. " pass", pass.target), {}
  if pass.kind == "script" then return header .. show_function(pass.name, pass, stock_folder) end
  for name, value in keys.sorted(pass.with or {}) do
    fields[#fields + 1] = ("    %s = %.17g,\n"):format(name, value)
    local short = ("    %s = %s,\n"):format(name, value)
    if tonumber(tostring(value)) == value then fields[#fields] = short end
  end
  for _, name in ipairs(pass.kind == "phase" and passes:phases_of(pass.phases & ~pass.phase) or {}) do
    fields[#fields + 1] = ("    %q,\n"):format(name)
  end
  local key = pass.kind == "phase" and "rules" or "with"
  return ("%soverride %q {\n  %s = {\n%s  },\n}\n"):format(
    header,
    pass.name,
    key,
    table.concat(fields)
  )
end

return show
