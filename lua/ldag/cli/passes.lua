-- `ldag passes`: a line per pass, or the text of each.

local failure = require "ldag.cli.failure"
local session = require "ldag.cli.session"

---@param pass ldag.PassInfo
---@param level integer
---@param name_width integer
---@return string
local function describe(pass, level, name_width)
  local note = pass.required and "(required)"
    or not pass.enabled and "(disabled)"
    or pass.level > level and ("(only at -O%d)"):format(pass.level)
  return ("%s%s  %-7s  %-8s  %-7s  %s:%d%s"):format(
    pass.name,
    (" "):rep(name_width - #pass.name),
    pass.kind,
    pass.scope,
    pass.target or "any",
    pass.file,
    pass.line,
    note and "  " .. note or ""
  )
end

---@param options table
return function(options)
  local backend = session.backend(options)
  local chosen, name_width = {}, 0
  for _, pass in ipairs(backend:passes(options.glob)) do
    if not (backend.target and pass.target and pass.target ~= backend.target) then
      chosen[#chosen + 1] = pass
      name_width = math.max(name_width, #pass.name)
    end
  end
  if #chosen == 0 then
    local hint = require("ldag.keys").suggest(options.glob, backend.rule_set:pipeline():by_name())
    failure.raise(("no pass matches '%s'%s"):format(options.glob, hint))
  end
  local lines = {}
  for index, pass in ipairs(chosen) do
    local text = options.show and failure.check(backend:show(pass.name))
    lines[index] = (text or describe(pass, backend.optimize or 1, name_width)) .. "\n"
  end
  session.write(nil, table.concat(lines))
end
