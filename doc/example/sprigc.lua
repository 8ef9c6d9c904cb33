-- Runs a Sprig program, or writes its object file.

package.path = (arg[0]:match "^.*/" or ""):gsub(".*", "%0?.lua;%0?/init.lua;", 1) .. package.path
local argparse = require "argparse"
local ldag = require "ldag"
local sprig = require "sprig"

local parser = argparse("sprigc", "Runs a Sprig program, or writes its object file.")
parser:argument "program"
parser:option("-o --output", "the object file to write")
parser:option("--target", "the target of the object file"):choices(ldag.targets)
local options = parser:parse()

---@param result any
---@param problem? string
---@return any
local function check(result, problem)
  if result then return result end
  io.stderr:write(problem, "\n")
  os.exit(1)
end

local source = check(check(io.open(options.program)):read "a")
local module = check(sprig.compile(source, options.program, options.target))
if options.output then
  local object = check(module:object())
  check(check(check(io.open(options.output, "wb")):write(object)):close())
else
  os.exit(check(ldag.run(check(module:jit()), { options.program })))
end
