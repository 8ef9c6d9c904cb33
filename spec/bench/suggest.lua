-- Usage: suggest.lua FAMILY IN.ll...
-- Switches off the rules of scripts/FAMILY.lua, and shows how much of the loss `suggest` makes good.
local ldag = require "ldag"

collectgarbage "generational"
local stock, family, paths = assert(ldag.new()), {}, { table.unpack(arg, 2) }
for _, rule in ipairs(stock:rules()) do
  if rule.file:match "scripts/(.*)%.lua$" == arg[1] then
    family[#family + 1], family[rule.name] = rule.name, true
  end
end
local without = assert(stock:with { disable = { table.unpack(family) } })
local found = assert(without:suggest(paths, { jobs = 2 }))
local mended = assert(without:with { scripts = { { text = found.script } } })
print(found.script)

local lost, regained = 0, 0
for _, result in ipairs(without:compare(stock, paths)) do
  lost = lost + result.before.cycles - result.after.cycles
  for _, rule in ipairs(result.rules) do
    if family[rule.name] then print(("-- %s had fired %d times"):format(rule.name, rule.after)) end
  end
end
for _, result in ipairs(without:compare(mended, paths)) do
  regained = regained + result.before.cycles - result.after.cycles
end
print(("-- The family saves %d cycles, and the suggestions %d."):format(lost, regained))
