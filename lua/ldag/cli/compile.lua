-- `ldag compile`: an object file or assembly.

local check = require("ldag.cli.failure").check
local session = require "ldag.cli.session"

---As a C compiler names it: in the current folder, after the input.
---@param options table
---@return string
local function default_output(options)
  if options.input == "-" then return "-" end
  local stem = options.input:match("[^/]*$"):gsub("%.ll$", ""):gsub("%.bc$", "")
  return stem .. (options.assembly and ".s" or ".o")
end

---@param options table
return function(options)
  local backend = session.backend(options)
  local module = session.module(options, backend, options.input)
  local produce = options.assembly and module.assembly or module.object
  session.write(options.output or default_output(options), check(produce(module)))
  session.report(options, backend)
end
