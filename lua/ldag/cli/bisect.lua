-- `ldag bisect`: a binary search over `--fuel` for the first firing that makes a command fail.

local failure = require "ldag.cli.failure"
local files = require "ldag.files"
local session = require "ldag.cli.session"
local trace = require "ldag.trace"

local check = failure.check

---One word is a line for the shell. Several are a program and its arguments, passed as they are.
---@param options table
---@param object string
---@return string
local function command_line(options, object)
  local words = options.test
  if #words == 1 and words[1]:find "%s" then words = { "/bin/sh", "-c", words[1] } end
  -- The user's own command is found by the user's PATH.
  local timeout = ('"$(%s)"'):format(files.confined "command -v timeout")
  local quoted = { timeout, "--foreground", tostring(options.timeout) }
  for _, word in ipairs(words) do
    quoted[#quoted + 1] = files.quote((word:gsub("{}", { ["{}"] = object })))
  end
  return table.concat(quoted, " ") .. " </dev/null >/dev/null 2>&1"
end

---@param options table
---@return integer status
return function(options)
  local text, name = session.text(options.input)
  local scratch <close> = check(files.scratch ".o")
  local command = command_line(options, scratch.path)

  ---@param fuel? integer
  ---@return boolean passes, ldag.Firing? last
  local function try(fuel)
    local last
    local function note(line)
      local firing = trace.parse(line)
      if firing.number and firing.number > (last and last.number or 0) then last = firing end
    end
    local backend = session.backend(options, { fuel = fuel, trace = note })
    local object, problem = check(backend:parse(text, name)):object()
    local passes, outcome = false, problem
    if object then
      check(files.write(scratch.path, object))
      local _, how, code = os.execute(command)
      if how == "signal" and code == 2 then failure.raise "ldag: interrupted" end
      passes, outcome = how == "exit" and code == 0, ("%s %d"):format(how, code)
    end
    local firings = session.counted(last and last.number or 0, "firing")
    io.stderr:write(("%s: %s\n"):format(firings, passes and "passes" or "fails, " .. outcome))
    return passes, last
  end

  local passes, culprit = try(options.fuel)
  if passes then failure.raise "ldag bisect: the command passes with every firing" end
  if not culprit or not try(0) then
    return failure.raise "ldag bisect: the command fails even where no combine fires"
  end
  local good, bad = 0, culprit.number
  while bad - good > 1 do
    local middle = (good + bad) // 2
    local last
    passes, last = try(middle)
    if passes then
      good = middle
    else
      bad, culprit = middle, last or culprit
    end
  end
  local verdict = "The first bad firing is number %d, of rule %s in @%s:\n%s\n"
  session.write(nil, verdict:format(bad, culprit.rule, culprit.function_name, culprit.line))
  return 0
end
