-- `ldag grep`: where a pattern occurs, and how often.

local batch = require "ldag.cli.batch"
local check = require("ldag.cli.failure").check
local session = require "ldag.cli.session"

---@param result ldag.GrepResult
---@return string
local function lines_of(result)
  local lines = {}
  for index, match in ipairs(result.matches) do
    local loop = match.loop_depth > 0 and (" (loop depth %d)"):format(match.loop_depth) or ""
    lines[index] = ("%s:%d: @%s%s: %s\n"):format(
      result.file,
      match.line,
      match.func,
      loop,
      match.source and ("%s [%s]"):format(match.node, match.source) or match.node
    )
  end
  return table.concat(lines)
end

---@param options table
---@return integer status
return function(options)
  local backend = session.backend(options)
  local status, matches, functions = 0, 0, 0
  local settings = { after = options.after, func = options["function"], jobs = batch.jobs(options) }
  settings.progress = batch.progress "searching"
  function settings.report(result)
    status = batch.complain(result) and 1 or status
    if result.problem or options.json then return end
    for index, match in ipairs(result.matches) do
      local is_first = index == 1 or result.matches[index - 1].func ~= match.func
      matches, functions = matches + 1, functions + (is_first and 1 or 0)
    end
    local count = ("%s: %d\n"):format(result.file, #result.matches)
    session.write(nil, options.count and count or lines_of(result))
  end
  local results = check(backend:grep(options.pattern, batch.inputs(options), settings))
  if options.json then
    batch.write_json(results)
  elseif results[2] or status == 0 then
    local total = session.counted(matches, "match", "matches")
    session.write(nil, ("%s in %s\n"):format(total, session.counted(functions, "function")))
  end
  session.report(options, backend)
  return status
end
