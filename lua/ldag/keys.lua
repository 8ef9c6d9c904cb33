-- The keys of tables: their order, and messages about those that are not known. Every table that a
-- user passes is checked here, so that a misspelt key is never ignored.
--
-- Each check gives a message or nothing, and its caller raises it in its own way. What runs at
-- start-up requires this module only when it has seen something amiss.

local keys = {}

---Edits, where exchanging two neighbours counts as one.
---@param first string
---@param second string
---@return integer
local function distance(first, second)
  local older, previous = {}, {}
  for j = 0, #second do
    previous[j] = j
  end
  for i = 1, #first do
    local row, byte = { [0] = i }, first:byte(i)
    for j = 1, #second do
      local cost = byte == second:byte(j) and 0 or 1
      row[j] = math.min(previous[j] + 1, row[j - 1] + 1, previous[j - 1] + cost)
      if i > 1 and j > 1 and byte == second:byte(j - 1) and first:byte(i - 1) == second:byte(j) then
        row[j] = math.min(row[j], older[j - 2] + 1)
      end
    end
    older, previous = previous, row
  end
  return previous[#second]
end

---The end of a message about an unknown name.
---@param name string
---@param ... table<string, any> the known names are their keys
---@return string
function keys.suggest(name, ...)
  name = name:sub(1, 64)
  local best, least = nil, math.max(3, #name * 2 // 3)
  for _, known in ipairs { ... } do
    for candidate in pairs(known) do
      if math.abs(#candidate - #name) <= least then
        local edits = distance(name, candidate)
        if edits < least or edits == least and (not best or candidate < best) then
          best, least = candidate, edits
        end
      end
    end
  end
  return best and ("; did you mean '%s'?"):format(best) or ""
end

---The first key, in the order of their texts, that is not accepted.
---@param given table
---@param accepts fun(key: any): any
---@return string? text
local function first_refused(given, accepts)
  local first
  for key in next, given do
    if not accepts(key) then
      local text = type(key) == "string" and key or ("[%s]"):format(key)
      if not first or text < first then first = text end
    end
  end
  return first
end

---Names the nearest known key or, where none is near, all of them.
---@param given table
---@param known table<string, any> its keys are the ones allowed
---@param what? string what a key is called; by default "option"
---@return string? problem
function keys.unknown(given, known, what)
  local name = first_refused(given, function(key)
    return known[key]
  end)
  if not name then return nil end
  local hint, names = keys.suggest(name, known), {}
  for key in pairs(known) do
    names[#names + 1] = ("'%s'"):format(key)
  end
  table.sort(names)
  if hint == "" then
    hint = #names == 0 and "; there are none here" or "; known here: " .. table.concat(names, ", ")
  end
  return ("unknown %s '%s'%s"):format(what or "option", name, hint)
end

---A list has only positions, and perhaps the `n` of `table.pack`.
---@param list table
---@param what string what it holds
---@return string? problem
function keys.stray(list, what)
  local name = first_refused(list, function(key)
    return math.type(key) == "integer" or key == "n" and list.n == #list
  end)
  return name and ("unknown key '%s' in a list of %s"):format(name, what)
end

---For the arguments after a function's last, which Lua would drop.
---@param ... any
---@return string? problem
function keys.surplus(...)
  for _, argument in pairs { ... } do
    local is_plain = type(argument) == "table" and not getmetatable(argument)
    local problem = is_plain and keys.unknown(argument, {})
    if problem then return problem end
  end
end

---Like `pairs`, whose order changes from run to run, but with numbers first and then strings, each
---in rising order. Other keys have no order, and come last.
---@param given any
---@return function, any, any
function keys.sorted(given)
  local metatable = debug.getmetatable(given)
  if type(given) ~= "table" or metatable and metatable.__pairs then return pairs(given) end
  local numbers, strings, others = {}, {}, {}
  for key in next, given do
    table.insert(math.type(key) and numbers or type(key) == "string" and strings or others, key)
  end
  table.sort(numbers)
  table.sort(strings)
  local order = table.move(strings, 1, #strings, #numbers + 1, numbers)
  table.move(others, 1, #others, #order + 1, order)
  local position = 0
  return function()
    repeat
      position = position + 1
    until order[position] == nil or rawget(given, order[position]) ~= nil
    return order[position], rawget(given, order[position])
  end,
    given,
    nil
end

return keys
