-- `ldag suggest`: a script of proved rules that the inputs would gain from.

local batch = require "ldag.cli.batch"
local check = require("ldag.cli.failure").check
local session = require "ldag.cli.session"

---@param options table
---@return integer status
return function(options)
  local settings = { seconds = options.seconds, rules = options.rules, jobs = batch.jobs(options) }
  settings.progress, options.dump = batch.progress "reading", {}
  local found, problem = session.backend(options):suggest(batch.inputs(options), settings)
  batch.clear()
  found = check(found, "ldag: " .. tostring(problem))
  for _, text in ipairs(found.problems) do
    batch.complain { problem = text }
  end
  if options.json then
    batch.write_json(found)
  else
    session.write(nil, found.script)
  end
  return found.problems[1] and 1 or 0
end
