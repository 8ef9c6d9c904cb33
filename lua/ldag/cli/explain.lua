-- `ldag explain`: the near misses of one rule.

local check = require("ldag.cli.failure").check
local explain = require "ldag.explain"
local session = require "ldag.cli.session"

---@param misses ldag.Miss[]
---@return string[] lines that count the misses by what failed
local function tally(misses)
  local lines, counts = {}, {}
  for _, miss in ipairs(misses) do
    if not counts[miss.failure] then lines[#lines + 1] = miss.failure end
    counts[miss.failure] = (counts[miss.failure] or 0) + 1
  end
  for index, failure in ipairs(lines) do
    lines[index] = ("%8d  %s\n"):format(counts[failure], failure)
  end
  return lines
end

---A pass has no near misses, so its firings are all that can be shown.
---@param options table
---@param pass ldag.PassInfo
local function explain_pass(options, pass)
  local lines = {}
  local backend = session.backend(options, {
    trace = function(line)
      local firing = require("ldag.trace").parse(line)
      local wanted = (options["function"] or firing.function_name) == firing.function_name
      if firing.rule == pass.name and wanted then lines[#lines + 1] = line .. "\n" end
    end,
  })
  check(session.module(options, backend, options.input):object())
  local note = not pass.enabled and ": it is disabled"
    or pass.level > (backend.optimize or 1) and (": it runs only at -O%d"):format(pass.level)
  local shown = options.limit == 0 and #lines or math.min(options.limit, #lines)
  local summary = ("%s: a pass, %s%s\n"):format(
    pass.name,
    session.counted(#lines, "firing"),
    note or ""
  )
  session.write(nil, table.concat(lines, "", 1, shown) .. summary)
end

---@param options table
return function(options)
  local backend = session.backend(options)
  local pass = not backend:rules(options.rule)[1] and backend:passes(options.rule)[1]
  if pass and pass.name == options.rule then return explain_pass(options, pass) end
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
    lines[#lines + 1] = "\n" .. table.concat(tally(misses))
  end
  if report.fired + #misses == 0 then
    summary = summary .. ": " .. explain.why_never_tried(report)
  end
  session.write(nil, table.concat(lines) .. summary .. "\n")
  session.report(options, backend)
end
