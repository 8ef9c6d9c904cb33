-- `ldag opt`: LLVM IR after the early phase.

local check = require("ldag.cli.failure").check
local session = require "ldag.cli.session"

---@param options table
return function(options)
  local backend = session.backend(options)
  local module = session.module(options, backend, options.input)
  session.write(options.output, check(module:combine()))
  session.report(options, backend)
end
