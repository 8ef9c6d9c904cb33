-- The report of `--stats`.

---@param statistics ldag.Statistics
---@return string
return function(statistics)
  local lines = {}
  ---@param name string
  ---@param seconds number
  ---@param note? string
  local function add_time(name, seconds, note)
    local share = statistics.seconds > 0 and 100 * seconds / statistics.seconds or 0
    lines[#lines + 1] = ("%-20s %10.3f ms %5.1f%%%s"):format(name, seconds * 1e3, share, note or "")
  end
  for _, step in ipairs(statistics.steps) do
    add_time(step.name, step.seconds)
  end
  add_time("total", statistics.seconds)
  add_time("in Lua", statistics.lua_seconds, ("  %d walker calls"):format(statistics.lua_calls))

  local firings, names = statistics.firings, {}
  for name, count in pairs(firings) do
    if count > 0 then names[#names + 1] = name end
  end
  table.sort(names, function(left, right)
    if firings[left] ~= firings[right] then return firings[left] > firings[right] end
    return left < right
  end)
  lines[#lines + 1] = "\n   firings  rule"
  for _, name in ipairs(names) do
    lines[#lines + 1] = ("%10d  %s"):format(firings[name], name)
  end
  return table.concat(lines, "\n") .. "\n"
end
