-- How well the estimate of `ldag compare` agrees with measured time, on this machine. Without arguments
-- it runs both sides of each reported identity in a loop over arrays. An argument is a program's IR,
-- which runs with the stock combines and without them.
local ldag = require "ldag"

local NOISE, ELEMENTS, ROUNDS, TRIES = 0.03, 96, 2000, 25

-- The least of several times for each action, taken in turns.
local function best_times(actions, tries)
  local times = {}
  for _ = 1, tries do
    for index, action in ipairs(actions) do
      local start = os.clock()
      action()
      times[index] = math.min(times[index] or math.huge, os.clock() - start)
    end
  end
  return times
end

local LOOP = [[
define void @loop(ptr %p, i64 %count) {
entry:
  br label %next
next:
  %i = phi i64 [0, %entry], [%j, %next]
  %at = getelementptr i64, ptr %p, i64 %i
$copies
  %j = add i64 %i, 8
  %more = icmp ne i64 %j, %count
  br i1 %more, label %next, label %done
done:
  ret void
}
]]

-- A loop of a few instructions takes as long as its place in memory makes it, so there are eight copies.
local function loop_of(text, name)
  local parameters, body, result = text:match("@" .. name .. "(%b()) {\n%w+:\n(.-)  ret ([^\n]*)")
  local copies = {}
  for copy = 0, 7 do
    local lines = {}
    for spelling, index in parameters:gmatch "(i%d+)[^,]-%%a(%d+)" do
      local load =
        "%%p%d = getelementptr i64, ptr %%at, i64 %d\n%%a%d = load volatile %s, ptr %%p%d\n"
      table.insert(lines, load:format(index, index * ELEMENTS + copy, index, spelling, index))
    end
    local store = "%%p9 = getelementptr i64, ptr %%at, i64 %d\nstore %s, ptr %%p9\n"
    local whole = table.concat(lines) .. body .. store:format(4 * ELEMENTS + copy, result)
    copies[copy + 1] = whole:gsub("%%%a%d+", "%0." .. copy)
  end
  local declarations = ""
  for line in text:gmatch "\ndeclare [^\n]*" do
    declarations = declarations .. line:gsub(" #%d+", "")
  end
  return LOOP:gsub("%$(%a+)", { copies = table.concat(copies) }) .. declarations
end

local backend, rows = assert(ldag.new { target = ldag.host }), {}

for _, identity in ipairs(arg[1] and {} or require "spec.workbench.identities") do
  -- No divisor is zero.
  local memory, estimates, actions = ldag.buffer(("\1"):rep(8 * 5 * ELEMENTS)), {}, {}
  for index, name in ipairs { "src", "tgt" } do
    local text = loop_of(identity.text(), name)
    local code = assert(assert(backend:parse(text)):jit())
    estimates[index] = backend:compare(backend, { text = text })[1].after.cycles
    actions[index] = function()
      for _ = 1, ROUNDS do
        code.loop(memory, ELEMENTS)
      end
    end
  end
  local times = best_times(actions, TRIES)
  table.insert(rows, { identity.report, estimates[2] / estimates[1], times[2] / times[1] })
end

for _, path in ipairs(arg) do
  local plain, actions = assert(backend:with { disable = "*" }), {}
  local result = plain:compare(backend, path)[1]
  for index, each in ipairs { plain, backend } do
    local module = assert(each:read(path))
    local codes = { assert(module:jit()), assert(module:jit()), assert(module:jit()) }
    actions[index] = function()
      assert(ldag.run(table.remove(codes), { "program", "2" }))
    end
  end
  local times = best_times(actions, 3)
  table.insert(rows, { path, result.after.cycles / result.before.cycles, times[2] / times[1] })
end

local counts, errors = { gains = 0, faster = 0, slower = 0 }, {}
for index, row in ipairs(rows) do
  io.stderr:write(("%s: estimated %.2f, measured %.2f\n"):format(table.unpack(row)))
  errors[index] = math.abs(row[2] - row[3])
  if row[2] < 1 then
    counts.gains = counts.gains + 1
    counts.faster = counts.faster + (row[3] < 1 - NOISE and 1 or 0)
    counts.slower = counts.slower + (row[3] > 1 + NOISE and 1 or 0)
  end
end
table.sort(errors)
local text = "Of %d, %d are estimated to gain; %d of those are faster and %d slower. "
  .. "The ratios differ by a median of %.2f, and at most %.2f.\n"
local median = errors[(#errors + 1) // 2]
io.stderr:write(
  text:format(#rows, counts.gains, counts.faster, counts.slower, median, errors[#errors])
)
