-- `ldag rules`: a line per rule, or the text of each.

local failure = require "ldag.cli.failure"
local session = require "ldag.cli.session"

---@param rule ldag.RuleInfo
---@param name_width integer
---@return string
local function describe(rule, name_width)
  return ("%s%s  %-6s  %-16s  %-7s  %s:%d%s"):format(
    rule.name,
    (" "):rep(name_width - #rule.name),
    rule.kind,
    table.concat(rule.phases, ","),
    rule.target or "any",
    rule.file,
    rule.line,
    rule.enabled and "" or "  (disabled)"
  )
end

---@param options table
return function(options)
  local backend = session.backend(options)
  local chosen, name_width = {}, 0
  for _, rule in ipairs(backend:rules(options.glob)) do
    if not (backend.target and rule.target and rule.target ~= backend.target) then
      chosen[#chosen + 1] = rule
      name_width = math.max(name_width, #rule.name)
    end
  end
  if options.glob and #chosen == 0 then
    local _, problem = backend:show(options.glob)
    failure.raise(problem or ("no rule of %s matches '%s'"):format(backend.target, options.glob))
  end
  local lines = {}
  for index, rule in ipairs(chosen) do
    local text = options.show and failure.check(backend:show(rule.name))
    lines[index] = (text or describe(rule, name_width)) .. "\n"
  end
  session.write(nil, table.concat(lines))
end
