-- `ldag learn`: a general rule from one `@src` and `@tgt`.

local check = require("ldag.cli.failure").check
local session = require "ldag.cli.session"

---@param options table
return function(options)
  collectgarbage "restart"
  local text, file = session.text(options.input)
  local settings = { file = file, name = options.name, timeout = options.timeout }
  session.write(options.output, check(session.backend(options):learn(text, settings)).text)
end
