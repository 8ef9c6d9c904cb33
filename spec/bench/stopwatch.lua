-- Times whole processes. Noise only ever adds, so a command's time is its best, and the commands of
-- one comparison run in turn.
local toolchain = require "spec.support.toolchain"

local stopwatch = {}

-- On a busy machine, wall time says little.
local cpu_only = os.getenv "CLOCK" == "cpu"

-- The larger of wall and CPU time counts, so that threads would win nothing.
local function run_once(words)
  local line = toolchain.run { toolchain.build .. "/bench/stopwatch", words }
  local wall, cpu, kilobytes = line:match "(%S+) (%S+) (%S+)"
  return math.max(tonumber(cpu), cpu_only and 0 or tonumber(wall)), tonumber(kilobytes)
end

-- Gives { seconds, kilobytes } for each list of words. A list's `repeats` multiplies its runs.
function stopwatch.compare(commands, rounds)
  local results = {}
  for index in ipairs(commands) do
    results[index] = { seconds = math.huge, kilobytes = 0 }
  end
  for _ = 1, rounds do
    for index, words in ipairs(commands) do
      local result = results[index]
      for _ = 1, words.repeats or 1 do
        local seconds, kilobytes = run_once(words)
        result.seconds = math.min(result.seconds, seconds)
        result.kilobytes = math.max(result.kilobytes, kilobytes)
      end
    end
  end
  return results
end

-- What `--stats` reports for each list of arguments of `ldag compile`: the least seconds of each
-- line, by its name, and the names in order.
function stopwatch.statistics(commands, rounds)
  local results = {}
  for _ = 1, rounds do
    for index, words in ipairs(commands) do
      local run = toolchain.ldag { "compile", words, "--stats", "-o", "/dev/null" }
      toolchain.output(run)
      local result = results[index] or {}
      for name, milliseconds in run.errors:gmatch "(%a[%w %-]-) +([%d.]+) ms" do
        if not result[name] then table.insert(result, name) end
        result[name] = math.min(result[name] or math.huge, milliseconds / 1e3)
      end
      results[index] = result
    end
  end
  return results
end

return stopwatch
