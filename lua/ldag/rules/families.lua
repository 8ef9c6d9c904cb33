-- Families of rules. Within `for row in each(TABLE) do ... end`, the columns of the table are
-- parameters of whatever is declared. Alone, a parameter stands for its cell as one unit, as that of a
-- define does; in square brackets it gives letters to a name. Each member of a family has a plain
-- text of its own, so nothing after this module knows of families.
--
-- Stock scripts run again for their walkers while code is compiled, so reading a table must be cheap.

---@alias ldag.Row table<string, string|integer>

---@class ldag.rules.Family
---@field row? ldag.Row the parameters that are in force
local Family = {}
Family.__index = Family

local PARAMETER, SPACE, MAX_NESTING = "%u[%u%d_]*", 32, 16

---@type table<string, true>
local known_names = {}

---@param ... any
local function raise(...)
  require("ldag.rules.mistake").raise(...)
end

---@return ldag.rules.Family
function Family.new()
  return setmetatable({}, Family)
end

---@param source ldag.Source
---@param name any
---@return string
local function check_name(source, name)
  if known_names[name] then return name end
  if type(name) ~= "string" or not name:find("^" .. PARAMETER .. "$") then
    local at = source.text:find(tostring(name), 1, true) or 1
    raise(source, at, "a parameter is written in capitals, and '%s' is not", name)
  end
  known_names[name] = true
  return name
end

---@param text string
---@return string|integer
local function read_cell(text)
  local number = math.tointeger(text)
  return number and tostring(number) == text and number or text == "-" and "" or text
end

---Reads "NAME in a b c", or lines of cells under a line of names.
---@param source ldag.Source
---@return ldag.Row[]
local function read_table(source)
  local rows, names = {}, nil
  local column, words = source.text:match "^%s*(%S+) in%s(.*)"
  if column then
    for word in words:gmatch "%S+" do
      rows[#rows + 1] = { [check_name(source, column)] = read_cell(word) }
    end
    return rows
  end
  for at, line in source.text:gmatch " *()([^\n]+)" do
    local comment = line:find("--", 1, true)
    if comment then line = line:sub(1, comment - 1) end
    if line:find("\t", 1, true) then line = line:gsub("\t", "  ") end
    local cells, count, first = {}, 0, line:match "^%s*()%S"
    while first do
      local after = line:find("  ", first, true) or #line + 1
      local cell = line:sub(first, line:byte(after - 1) == SPACE and after - 2 or after - 1)
      count, first = count + 1, line:match("^ *()%S", after)
      cells[names and names[count] or count] = names and read_cell(cell) or check_name(source, cell)
    end
    if count > 0 and names and count ~= #names then
      local message =
        "this row has %d cells, not %d; two spaces part cells, and '-' is an empty one"
      raise(source, at, message, count, #names)
    end
    if count > 0 then
      rows[#rows + 1], names = names and cells, names or cells
    end
  end
  return rows
end

---@param source ldag.Source
---@param given table a row, or a list of them
---@return ldag.Row[]
local function check_rows(source, given)
  local rows = (given[1] or not next(given)) and given or { given }
  for _, row in ipairs(rows) do
    if type(row) ~= "table" then raise(source, 1, "a row must be a table") end
    for name, cell in pairs(row) do
      if type(cell) ~= "string" and type(cell) ~= "number" then
        raise(source, 1, "the cell of %s must be a string or a number", name)
      end
      check_name(source, name)
    end
  end
  return rows
end

---@param starts ldag.Row[]
---@param rows ldag.Row[]
---@return ldag.Row[] each of `starts` joined with each of `rows`
local function join(starts, rows)
  local joined = {}
  for _, start in ipairs(starts) do
    for _, row in ipairs(rows) do
      local both = {}
      for name, cell in next, start do
        both[name] = cell
      end
      for name, cell in next, row do
        both[name] = cell
      end
      joined[#joined + 1] = both
    end
  end
  return joined
end

---Steps through every way to take a row from each table; the last table turns fastest.
---@param place fun(text: string): ldag.Source where a text of this call is in the script
---@param ... string|ldag.Row[]|ldag.Row
---@return (fun(): ldag.Row?), nil, nil, table
function Family:each(place, ...)
  local outer = self.row
  local combined = { outer or {} }
  for index = 1, math.max(select("#", ...), 1) do
    local given = select(index, ...)
    local is_text = type(given) == "string"
    local source = place(is_text and given or "")
    if not is_text and type(given) ~= "table" then
      raise(source, 1, "'each' takes tables, as text or as lists of rows")
    end
    combined = join(combined, is_text and read_table(source) or check_rows(source, given))
  end
  local index = 0
  local function step()
    index = index + 1
    self.row = combined[index]
    return self.row
  end
  local function leave()
    self.row = outer
  end
  return step, nil, nil, setmetatable({}, { __close = leave })
end

---Whether an operator next to it could take a cell apart. Lists and clauses stay as they are.
---@param cell string
---@return boolean
local function needs_parentheses(cell)
  local outline =
    cell:gsub("%b()", "_"):gsub("%b{}", "_"):gsub("%b[]", "_"):gsub("[%w_!?]%b<>", "_")
  return outline:find "[-+*/%%&|~<>= ]" ~= nil
    and not (outline:find "," or outline:find "=>" or outline:find "^%w+ x %w+$")
    and not (outline:find "%f[%w_]when%f[^%w_]" or outline:find "%f[%w_]local%f[^%w_]")
end

---@param source ldag.Source
---@param text string the source's own, or a cell
---@param is_name boolean only square brackets count
---@param blamed? integer for a cell: where the source's own text asked for it
---@param depth integer
---@return string filled
---@return integer[][] stretches for each parameter, where it starts and ends in `text` and in `filled`
function Family:substitute(source, text, is_name, blamed, depth)
  local parts, stretches, done, size = {}, {}, 0, 0
  local code = is_name and text
    or text:gsub("%-%-[^\n]*", function(comment)
      return (" "):rep(#comment)
    end)
  for first, name, after in code:gmatch("()(" .. PARAMETER .. ")()") do
    local before, following = code:sub(first - 1, first - 1), code:sub(after, after)
    local is_pasted = before == "[" and following == "]"
    if is_pasted or not (is_name or before:find "[%w_$.\"']" or following:find "%l") then
      local cell, at = self.row[name], blamed or first
      if not cell then
        raise(
          source,
          at,
          "unknown parameter '%s'%s",
          name,
          require("ldag.keys").suggest(name, self.row)
        )
      elseif depth == MAX_NESTING then
        raise(source, at, "the cell of %s leads back to itself", name)
      end
      cell = self:substitute(source, tostring(cell), is_name, at, depth + 1)
      if is_pasted then
        first, after = first - 1, after + 1
      elseif not code:sub(first - 2, first - 1):find "[^ <]<" and needs_parentheses(cell) then
        cell = "(" .. cell .. ")"
      end
      parts[#parts + 1] = text:sub(done + 1, first - 1) .. cell
      size, done = size + #parts[#parts], after - 1
      stretches[#stretches + 1] = { first, after, size + 1 - #cell, size + 1 }
    end
  end
  return table.concat(parts) .. text:sub(done + 1), stretches
end

---Gives a source the text of the current member of the family.
---@param source ldag.Source
---@param is_name boolean
---@return ldag.Source
function Family:fill(source, is_name)
  if not self.row then return source end
  local text, stretches = self:substitute(source, source.text, is_name, nil, 0)
  source.template = { text = source.text, stretches = stretches, row = self.row }
  source.text = text
  return source
end

---A script's `each`. `each.spell(name)` gives the name that a declaration would have.
---@param place fun(text: string): ldag.Source
---@return table
function Family:declaration(place)
  return setmetatable({
    spell = function(name)
      return self:fill(place(name), true).text
    end,
  }, {
    __call = function(_, ...)
      return self:each(place, ...)
    end,
  })
end

return Family
