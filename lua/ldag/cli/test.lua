-- `ldag test`: a result per rule, walker and pass, and a last line with the totals.

local batch = require "ldag.cli.batch"
local failure = require "ldag.cli.failure"
local session = require "ldag.cli.session"

---@param options table
---@return integer status
return function(options)
  collectgarbage "restart"
  collectgarbage "generational"
  table.move(options.scripts, 1, #options.scripts, #options.script + 1, options.script)
  if not options.script[1] and not options.rule[1] then
    failure.raise "ldag test: name what to test, with SCRIPT or --rule GLOB"
  end
  local settings =
    { seed = options.seed, graphs = options.graphs, progress = batch.progress "testing" }
  local results, problem = session.backend(options):test(options.rule[1] and options.rule, settings)
  batch.clear()
  local counts = { passed = 0, failed = 0, untested = 0 }
  for _, result in ipairs(failure.check(results, "ldag: " .. tostring(problem))) do
    session.write(nil, result.text .. "\n")
    counts[result.status] = counts[result.status] + 1
  end
  session.write(
    nil,
    (("$passed passed, $failed failed, $untested untested\n"):gsub("%$(%a+)", counts))
  )
  return counts.failed + counts.untested > 0 and 1 or 0
end
