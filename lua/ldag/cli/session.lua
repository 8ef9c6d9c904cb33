-- What the commands share: a back end from the common options, input, output and reports.

local failure = require "ldag.cli.failure"
local files = require "ldag.files"
local ldag = require "ldag"

local check = failure.check

local session = {}

---Past this much input, the garbage of walkers is worth collecting.
local large_input = 256 * 1024

---@param backend ldag.Backend
---@param step string
function session.check_step(backend, step)
  local steps = require("ldag.module").steps_of(backend)
  for _, name in ipairs(steps) do
    if name == step then return end
  end
  local problem = "ldag: there is no graph after '%s'; it must be one of %s"
  failure.raise(problem:format(step, table.concat(steps, ", ")))
end

---@param options table from the command line
---@param changes? table options of `ldag.new` that take their place
---@return ldag.Backend
function session.backend(options, changes)
  local settings = {
    target = options.target,
    cpu = options.cpu,
    scripts = options.script,
    disable = options.disable,
    optimize = tonumber(options.optimize),
    jobs = options.threads,
    trace = options.trace or options.trace_all,
    trace_all = options.trace_all,
    stats = options.stats,
    fuel = options.fuel,
    verify = options.verify,
    validate = (options.validate or options.validate_scripts)
      and { stock = options.validate or false, func = options["function"] },
  }
  for name, value in pairs(changes or {}) do
    settings[name] = value
  end
  if #settings.scripts > 0 or settings.validate then
    -- Compiling rules makes much garbage and keeps little.
    collectgarbage("incremental", 400)
    collectgarbage "restart"
  end
  local backend = check(ldag.new(settings))
  if options.after then session.check_step(backend, options.after) end
  for _, step in ipairs(not (changes and changes.scripts) and options.dump or {}) do
    session.check_step(backend, step)
  end
  return backend
end

---@param path string
---@return string text, string name
function session.text(path)
  local text, name
  if path == "-" then
    local content, reason = io.stdin:read "a"
    text, name = check(content, ("<stdin>: %s"):format(reason)), "<stdin>"
  else
    text, name = check(files.read(path)), path
  end
  if #text > large_input then collectgarbage "restart" end
  return text, name
end

---On a back end of their own, the dumps add nothing to the trace or the statistics.
---@param options table
---@param text string
---@param name string
function session.dump(options, text, name)
  local copy =
    check(session.backend(options, { trace = false, validate = false }):parse(text, name))
  for _, step in ipairs(options.dump) do
    io.stderr:write(("; after %s\n%s\n"):format(step, check(copy:dump(step, options["function"]))))
  end
end

---Reads a module, and prints the dumps that the options ask for.
---@param options table
---@param backend ldag.Backend
---@param path string
---@return ldag.Module
function session.module(options, backend, path)
  local file = require("lfs").attributes(path)
  if path ~= "-" and file and file.mode == "file" and #options.dump == 0 then
    -- The text then needs no copy in Lua.
    if file.size > large_input then collectgarbage "restart" end
    return (check(backend:read(path)))
  end
  local text, name = session.text(path)
  local module = check(backend:parse(text, name))
  if #options.dump > 0 then session.dump(options, text, name) end
  return module
end

---@param path? string standard output if there is none
---@param bytes string
function session.write(path, bytes)
  if path and path ~= "-" then
    check(files.write(path, bytes))
    return
  end
  local written, reason = io.stdout:write(bytes)
  if written then
    written, reason = io.stdout:flush()
  end
  check(written, ("<stdout>: %s"):format(reason))
end

---Such as "1 match" and "2 matches".
---@param count integer
---@param noun string
---@param plural? string
---@return string
function session.counted(count, noun, plural)
  return ("%d %s"):format(count, count == 1 and noun or plural or noun .. "s")
end

---@param counts table<string, integer>
---@return string
local function describe_validation(counts)
  local others = {}
  for reason, count in pairs(counts) do
    if reason ~= "proved" then others[#others + 1] = ("%s %d"):format(reason, count) end
  end
  table.sort(others)
  local rest = others[1] and "; not proved: " .. table.concat(others, ", ") or ""
  return ("ldag: %s proved, none refuted%s\n"):format(
    session.counted(counts.proved or 0, "firing"),
    rest
  )
end

---Prints what `--stats` and `--validate` ask for.
---@param options table
---@param backend ldag.Backend
function session.report(options, backend)
  local counts = backend.validator and backend:statistics().validated
  if counts then io.stderr:write(describe_validation(counts)) end
  if options.stats then io.stderr:write(require "ldag.cli.statistics"(backend:statistics())) end
end

return session
