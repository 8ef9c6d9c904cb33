-- `ldag prove`: a verdict per rule, and a last line with the totals.

local failure = require "ldag.cli.failure"
local session = require "ldag.cli.session"

local statuses = { "proved", "refuted", "vacuous", "unknown" }
local reasons =
  { "floats", "calls", "intrinsics", "atomics", "control flow", "other selection rules" }

---The rules, walkers and passes of the scripts, or else all stock ones; in either case, only those that are on.
---@param backend ldag.Backend
---@param options table
---@return string[] names
local function chosen_rules(backend, options)
  local names, seen = {}, {}
  for _, glob in ipairs(options.rule[1] and options.rule or { "*" }) do
    ---@type (ldag.RuleInfo|ldag.PassInfo)[]
    local found = backend:rules(glob)
    for _, pass in ipairs(backend:passes(glob)) do
      found[#found + 1] = pass.kind == "script" and pass or nil
    end
    if not found[1] then failure.check(backend:show(glob)) end
    for _, rule in ipairs(found) do
      local is_for_target = not backend.target or (rule.target or backend.target) == backend.target
      local is_wanted = options.rule[1] or not options.script[1] or not rule.stock
      if is_for_target and is_wanted and rule.enabled and not seen[rule.name] then
        names[#names + 1], seen[rule.name] = rule.name, true
      end
    end
  end
  return names
end

---@param counts table<string, integer>
---@return string
local function totals(counts)
  local parts, left_out = {}, {}
  for index, status in ipairs(statuses) do
    parts[index] = ("%d %s"):format(counts[status] or 0, status)
  end
  if counts.checked then table.insert(parts, 2, counts.checked .. " checked") end
  for _, reason in ipairs(reasons) do
    if counts[reason] then table.insert(left_out, ("%d %s"):format(counts[reason], reason)) end
  end
  return table.concat(parts, ", ")
    .. (counts.cached and ("; %d from the cache"):format(counts.cached) or "")
    .. (left_out[1] and "; left out: " .. table.concat(left_out, ", ") or "")
end

---@param options table
---@return integer status
return function(options)
  collectgarbage("incremental", 400)
  collectgarbage "restart"
  table.move(options.scripts, 1, #options.scripts, #options.script + 1, options.script)
  local backend = session.backend(options)
  local names = chosen_rules(backend, options)
  if not names[1] then failure.raise "ldag: there is no rule to prove" end
  -- A rule that was asked for and cannot be modelled is unknown; among all stock rules it is left out.
  local leaves_out = not options.script[1] and not options.rule[1]
  local shows_progress = os.execute "test -t 2"
  local waiting, printed, done, counts = {}, 0, 0, {}

  local function report(verdict, index)
    local kind = leaves_out and verdict.left_out or verdict.status
    waiting[index], done, counts[kind] = verdict, done + 1, (counts[kind] or 0) + 1
    counts.cached = verdict.cached and kind == verdict.status and (counts.cached or 0) + 1
      or counts.cached
    if shows_progress then io.stderr:write "\r\27[K" end
    while waiting[printed + 1] do
      printed = printed + 1
      local next_one = waiting[printed]
      if not (leaves_out and next_one.left_out) then session.write(nil, next_one.text .. "\n") end
    end
    if shows_progress and done < #names then
      io.stderr:write(("proving: %d of %d rules"):format(done, #names))
    end
  end

  if shows_progress then io.stderr:write(("proving: 0 of %d rules"):format(#names)) end
  local settings = {
    widths = options.widths,
    timeout = options.timeout,
    jobs = options.jobs and math.max(options.jobs, 1),
    cache = not options.no_cache,
    report = report,
  }
  local verdicts, problem = backend:prove(names, settings)
  if not verdicts then
    failure.raise((shows_progress and "\r\27[Kldag: " or "ldag: ") .. problem)
  end
  session.write(nil, totals(counts) .. "\n")
  return (counts.refuted or counts.vacuous or counts.unknown) and 1 or 0
end
