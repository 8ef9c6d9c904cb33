-- `ldag explain`: the near misses of one rule.

local check = require("ldag.cli.failure").check
local explain = require "ldag.explain"
local session = require "ldag.cli.session"

---@param options table
return function(options)
  local backend = session.backend(options)
  local module = session.module(options, backend, options.input)
  local report = check(explain.run(module, options.rule, options["function"]))
  local misses, lines = report.misses, {}
  for index = 1, options.limit == 0 and #misses or math.min(options.limit, #misses) do
    local miss = misses[index]
    lines[index] = ("%s:%d: %s\n"):format(options.input, miss.line, explain.describe(miss))
  end
  local summary = ("%s: %s, %s"):format(
    options.rule,
    session.counted(report.fired, "firing"),
    session.counted(#misses, "miss", "misses")
  )
  if #lines < #misses then
    summary = summary .. ("; --limit 0 shows the other %d"):format(#misses - #lines)
  end
  if report.fired + #misses == 0 then
    summary = summary .. ": " .. explain.why_never_tried(report)
  end
  session.write(nil, table.concat(lines) .. summary .. "\n")
  session.report(options, backend)
end
