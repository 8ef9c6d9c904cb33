-- How many reported identities `ldag learn` makes general. Arguments choose some, by their reports.
collectgarbage "generational"
local identities = require "spec.workbench.identities"
local backend = assert(require("ldag").new())

local wanted, counts = {}, { all = 0, widths = 0, constants = 0, open = 0, general = 0 }
for _, report in ipairs(arg) do
  wanted[tonumber(report)] = true
end
for _, identity in ipairs(identities) do
  if not arg[1] or wanted[identity.report] then
    local start = os.time()
    local learned, problem = backend:learn(identity.text())
    print(
      ("-- %d, in %d s\n%s"):format(
        identity.report,
        os.time() - start,
        learned and learned.text or problem
      )
    )
    io.stdout:flush()
    learned = learned or { captures = 0 }
    -- A pair whose constants are all 0, 1 or -1 may have none that can be open.
    local has_open = learned.captures > 0 or not identity.has_numbers
    for name, holds in pairs {
      all = true,
      widths = learned.free_widths,
      constants = identity.has_numbers,
      open = identity.has_numbers and has_open,
      general = learned.free_widths and has_open,
    } do
      counts[name] = counts[name] + (holds and 1 or 0)
    end
  end
end
local text = [[
$widths of $all have free widths. Of the $constants with a constant besides 0, 1 and -1, $open have open constants.
$general of $all are general in both ways.]]
print((text:gsub("%$(%a+)", counts)))
