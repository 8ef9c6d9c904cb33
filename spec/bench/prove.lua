-- How long `ldag prove` takes for one shift or mask rule, at all the default widths.
local ldag = require "ldag"
local now = require("system").monotime

local SAMPLE = 21

local backend, names = assert(ldag.new()), {}
for _, rule in ipairs(backend:rules()) do
  local is_in_family = rule.file:find "shifts" or rule.file:find "/and%.lua$"
  if is_in_family and rule.kind == "rule" then names[#names + 1] = rule.name end
end

-- One rule at a time, so each pays for starting Z3.
local times, proved = {}, 0
for index = 1, SAMPLE do
  local start = now()
  local verdict = assert(backend:prove(names[index * #names // SAMPLE], { timeout = 2 }))[1]
  times[index] = verdict.status == "proved" and now() - start or math.huge
  proved = proved + (verdict.status == "proved" and 1 or 0)
end
table.sort(times)

print "| Measure | Result |\n| --- | --- |"
local text =
  "| Median time to prove a shift or mask rule, over %d evenly spaced ones of the %d | %.2f s |"
print(text:format(SAMPLE, #names, times[SAMPLE // 2 + 1]))
print(("| Those of them that are proved within 2 s for each query | %d |"):format(proved))
