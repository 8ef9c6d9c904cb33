-- `ldag compare`: what scripts change, by function. Without a script, what `--disable` changes.

local failure = require "ldag.cli.failure"
local listing = require "ldag.listing"
local session = require "ldag.cli.session"
local trace = require "ldag.trace"

local check = failure.check
local measures = { "firings", "instructions", "bytes" }

---One of the two compilations.
---@class ldag.cli.Side
---@field backend ldag.Backend
---@field firings ldag.Firing[]
---@field rules table<string, integer> firings by rule, over all inputs
---@field total table<string, integer> by measure

---@param options table
---@param changes table
---@return ldag.cli.Side
local function new_side(options, changes)
  local side = { firings = {}, rules = {}, total = { firings = 0, instructions = 0, bytes = 0 } }
  function changes.trace(line)
    table.insert(side.firings, trace.parse(line))
  end
  side.backend = session.backend(options, changes)
  return side
end

---@param side ldag.cli.Side
---@param text string
---@param name string
---@return table[] functions in order, and by name
local function measure(side, text, name)
  local module = check(side.backend:parse(text, name))
  local sizes = check(module:sizes())
  side.firings = {}
  local code = listing.parse(check(module:assembly()))
  local functions = {}
  for index, size in ipairs(sizes) do
    local instructions = code[index].instructions
    local entry =
      { name = size.name, firings = 0, instructions = #instructions, bytes = size.bytes }
    entry.code = table.concat(instructions, "\n")
    functions[index], functions[size.name] = entry, entry
  end
  for _, firing in ipairs(side.firings) do
    local entry = functions[firing.function_name]
    if entry then entry.firings = entry.firings + 1 end
    side.rules[firing.rule] = (side.rules[firing.rule] or 0) + 1
  end
  for _, entry in ipairs(functions) do
    for _, key in ipairs(measures) do
      side.total[key] = side.total[key] + entry[key]
    end
  end
  return functions
end

---@param before integer
---@param after integer
---@return string
local function change(before, after)
  if before == after then return tostring(before) end
  return ("%d -> %d (%+d)"):format(before, after, after - before)
end

---@param name string
---@param before table
---@param after table
---@return string[]
local function row(name, before, after)
  local cells = { name }
  for index, key in ipairs(measures) do
    cells[index + 1] = change(before[key], after[key])
  end
  return cells
end

---@param rows string[][]
---@return string
local function align(rows)
  local widths, lines = {}, {}
  for _, cells in ipairs(rows) do
    for column, cell in ipairs(cells) do
      widths[column] = math.max(widths[column] or 0, #cell)
    end
  end
  for index, cells in ipairs(rows) do
    local padded = {}
    for column, cell in ipairs(cells) do
      padded[column] = column < #cells and cell .. (" "):rep(widths[column] - #cell) or cell
    end
    lines[index] = table.concat(padded, "   ") .. "\n"
  end
  return table.concat(lines)
end

---@param before table<string, integer>
---@param after table<string, integer>
---@return string
local function rule_table(before, after)
  local rows, seen = {}, {}
  for _, counts in ipairs { before, after } do
    for name in pairs(counts) do
      if not seen[name] and before[name] ~= after[name] then
        rows[#rows + 1] = { name, change(before[name] or 0, after[name] or 0) }
      end
      seen[name] = true
    end
  end
  if #rows == 0 then return "\nEvery rule fires as often as before.\n" end
  table.sort(rows, function(left, right)
    return left[1] < right[1]
  end)
  table.insert(rows, 1, { "rule", "firings" })
  return "\n" .. align(rows)
end

---Beside a script, `--disable` holds on both sides, as far as it names stock rules.
---@param options table
---@return string[]
local function baseline_globs(options)
  local globs = {}
  if #options.script == 0 then return globs end
  local stock = session.backend(options, { scripts = {}, disable = {} })
  for _, glob in ipairs(options.disable) do
    if #stock:rules(glob) + #stock:passes(glob) > 0 then globs[#globs + 1] = glob end
  end
  return globs
end

---@param options table
return function(options)
  if #options.script + #options.disable == 0 then
    failure.raise "ldag compare: name what to compare, with -s SCRIPT or --disable GLOB"
  end
  local old = new_side(options, { scripts = {}, disable = baseline_globs(options) })
  local new = new_side(options, {})
  local rows = { { "function", table.unpack(measures) } }
  for _, path in ipairs(options.input) do
    local text, name = session.text(path)
    local before, after = measure(old, text, name), measure(new, text, name)
    for _, entry in ipairs(before) do
      local other = after[entry.name]
      local wanted = (options["function"] or entry.name) == entry.name
      if wanted and (entry.code ~= other.code or entry.firings ~= other.firings) then
        local label = (#options.input > 1 and name .. ": @" or "@") .. entry.name
        rows[#rows + 1] = row(label, entry, other)
      end
    end
  end
  rows[#rows + 1] = row("total", old.total, new.total)
  session.write(nil, align(rows) .. rule_table(old.rules, new.rules))
  session.report(options, new.backend)
end
