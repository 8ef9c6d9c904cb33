-- `ldag compare`: what scripts change, by function. Without a script, what `--disable` changes.

local batch = require "ldag.cli.batch"
local failure = require "ldag.cli.failure"
local session = require "ldag.cli.session"

local measures = { "firings", "instructions", "bytes", "cycles" }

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

---@param results ldag.Comparison[]
---@return string
local function tables(results)
  local rows = { { "function", table.unpack(measures) } }
  local totals, firings = { before = {}, after = {} }, { before = {}, after = {} }
  for _, result in ipairs(results) do
    for _, entry in ipairs(result.functions or {}) do
      local label = (results[2] and result.file .. ": @" or "@") .. entry.name
      label = entry.source and ("%s [%s]"):format(label, entry.source) or label
      rows[#rows + 1] = row(label, entry.before, entry.after)
    end
    for side, total in pairs(totals) do
      for _, key in ipairs(measures) do
        total[key] = (total[key] or 0) + (result[side] and result[side][key] or 0)
      end
      for _, rule in ipairs(result.rules or {}) do
        firings[side][rule.name] = (firings[side][rule.name] or 0) + rule[side]
      end
    end
  end
  rows[#rows + 1] = row("total", totals.before, totals.after)
  return align(rows) .. rule_table(firings.before, firings.after)
end

---@param options table
---@return integer status
return function(options)
  if #options.script + #options.disable == 0 then
    failure.raise "ldag compare: name what to compare, with -s SCRIPT or --disable GLOB"
  end
  local changes = { scripts = {}, disable = baseline_globs(options), validate = false }
  local old, new, status = session.backend(options, changes), session.backend(options), 0
  local settings = { diff = options.diff, func = options["function"], jobs = batch.jobs(options) }
  settings.progress = batch.progress "comparing"
  function settings.report(result)
    status = batch.complain(result) and 1 or status
    if (result.diff or "") ~= "" and not options.json then
      session.write(nil, result.diff .. "\n")
    end
  end
  local results = old:compare(new, batch.inputs(options), settings)
  if options.json then
    batch.write_json(results)
  elseif results[2] or status == 0 then
    session.write(nil, tables(results))
  end
  session.report(options, new)
  return status
end
