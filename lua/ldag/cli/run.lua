-- `ldag run`: compiles into memory and calls `main`.

local check = require("ldag.cli.failure").check
local ldag = require "ldag"
local session = require "ldag.cli.session"

---@param options table
---@return integer status
return function(options)
  local backend = session.backend(options)
  local code = check(session.module(options, backend, options.input):jit())
  -- Before the program starts, since it may end with `exit`.
  session.report(options, backend)
  local status, problem = ldag.run(code, { options.input, table.unpack(options.arguments) })
  -- The program's threads may still be running its code.
  session.running = code
  return check(status, ("%s: %s"):format(options.input, problem))
end
