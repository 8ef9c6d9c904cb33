-- Exports each stock combine of the early phase, or each Nth, and checks the pairs.
local backend = assert(require("ldag").new())
local check = require "spec.workbench.exported"

local counts, place = { all = 0, exported = 0, assuming = 0, compared = 0, wrong = 0 }, 0
for _, rule in ipairs(backend:rules()) do
  local is_early = rule.kind == "rule" and (rule.phases[1] == "build" or rule.phases[1] == "early")
  place = place + (is_early and 1 or 0)
  if is_early and place % (tonumber(arg[1]) or 1) == 0 then
    local text, problem = backend:export(rule.name)
    local holds, calls = true, 0
    if text then
      holds, calls = pcall(check, text, 60)
    end
    if not text or not holds then print(problem or calls) end
    for name, is_counted in pairs {
      all = true,
      exported = text,
      assuming = text and text:find "llvm.assume",
      compared = holds and calls > 0,
      wrong = not holds,
    } do
      counts[name] = counts[name] + (is_counted and 1 or 0)
    end
  end
end
local text =
  "$exported of $all exported, $assuming with llvm.assume; $compared compared, $wrong wrong"
print((text:gsub("%$(%a+)", counts)))
