-- `ldag export`: a rule as `@src` and `@tgt` pairs.

local check = require("ldag.cli.failure").check
local session = require "ldag.cli.session"

---@param options table
return function(options)
  collectgarbage "restart"
  local settings = { widths = options.widths, constants = options.constants }
  local text, problem = session.backend(options):export(options.rule, settings)
  session.write(options.output, check(text, "ldag: " .. tostring(problem)))
end
