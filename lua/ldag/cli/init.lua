-- The command line: parses the arguments, runs a command, and turns its outcome into a status.

local arguments = require "ldag.cli.arguments"
local failure = require "ldag.cli.failure"

---@param problem any
---@return any
local function add_traceback(problem)
  if failure.is(problem) then return problem end
  local text = tostring(problem)
  if text:find "not enough memory$" or text:find "out of memory$" then
    return "ldag: out of memory"
  end
  if text:find "interrupted!" then return "ldag: interrupted" end
  return debug.traceback("ldag: internal error: " .. text, 2)
end

---@param words string[]
---@return integer status
local function run(words)
  local options = arguments.parse(words)
  return require("ldag.cli." .. options.command)(options) or 0
end

---@param words string[]
---@return integer status
return function(words)
  local finished, outcome = xpcall(run, add_traceback, words)
  if finished then return outcome end
  io.stderr:write(tostring(outcome) .. "\n")
  return 1
end
