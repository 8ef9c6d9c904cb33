-- A script's `define`. Called, it declares; `define.NAME(...)` runs a define on a graph, for a walker
-- or a pass. The sorts in a define depend on its arguments, so it is compiled when it is first called
-- with such ones. The patterns that stock scripts call come compiled, and load no compiler.
local core = require "ldag.core"

local define_calls = {}

local INTEGER_TYPE = "i%d+>?$"

---@param argument any
---@return "value"|"constant"|"float_constant"|"number"|"boolean"?
local function kind_of(argument)
  if getmetatable(argument) == "ldag.node" then
    if argument.op ~= "const" or argument.type:find "ptr" then return "value" end
    return argument.type:find(INTEGER_TYPE) and "constant" or "float_constant"
  end
  return math.type(argument) == "integer" and "number"
    or type(argument) == "boolean" and "boolean"
    or nil
end

---@param define ldag.rules.Define
---@param defines table<string, ldag.rules.Define>
---@param kinds? string[] of the arguments of a define that is no pattern
---@return string? image
---@return string|boolean problem or whether it gives a condition
function define_calls.compile(define, defines, kinds)
  local lone, names = require("ldag.rules.script").compile_lone, {}
  for index, parameter in ipairs(define.parameters) do
    names[index] = kinds and "argument" .. index or parameter
  end
  local call = ("%s(%s)"):format(define.name, table.concat(names, ", "))
  if not kinds then return lone(call, defines, define.serial) end
  local image, tree = lone("_ local answer = " .. call, defines, define.serial, nil, kinds)
  local sort = image and tree.clauses[1].value.sort
  if not image or sort == "value" or sort == "number" then return image, not image and tree end
  if sort ~= "boolean" then
    return nil, "only a node, an integer or a condition can be given to Lua"
  end
  return lone("_ when " .. call, defines, define.serial, nil, kinds), true
end

---@param name string
---@param find_defines fun(): table<string, ldag.rules.Define>
---@param pattern? string its image, if it is a pattern that is compiled already
---@return function
local function caller(name, find_defines, pattern)
  local images, is_condition = {}, {}
  return function(...)
    if pattern then return core.rules_match(pattern, (...)) end
    local defines = find_defines()
    local define, kinds, root = defines[name], {}, nil
    if not define then
      error(("unknown define '%s'%s"):format(name, require("ldag.keys").suggest(name, defines)), 2)
    end
    for index = 1, select("#", ...) do
      local argument = select(index, ...)
      kinds[index] = kind_of(argument)
        or error(("argument %d of '%s' is no node, integer or boolean"):format(index, name), 2)
      root = root or type(argument) == "userdata" and argument
    end
    if not root or #kinds ~= (define.is_pattern and 1 or #define.parameters) then
      local wanted = define.is_pattern and "the one node to match"
        or ("%d arguments, among them a node"):format(#define.parameters)
      error(("'%s' takes %s"):format(name, wanted), 2)
    end
    local key = table.concat(kinds, " ")
    if not images[key] then
      local image, outcome =
        define_calls.compile(define, defines, not define.is_pattern and kinds or nil)
      images[key] = image or error(("in '%s': %s"):format(name, outcome), 2)
      is_condition[key] = outcome == true
    end
    if define.is_pattern then
      pattern = images[key]
      return core.rules_match(pattern, root)
    end
    local captures = core.rules_match(images[key], root, ...)
    if is_condition[key] then return captures ~= nil end
    return captures and captures.answer
  end
end

---@param declare fun(header: any, is_pattern: boolean): function
---@param find_defines fun(): table<string, ldag.rules.Define>
---@param patterns table<string, string> images, by name
---@return table
function define_calls.new(declare, find_defines, patterns)
  return setmetatable({
    pattern = function(header)
      return declare(header, true)
    end,
  }, {
    __call = function(_, header)
      return declare(header, false)
    end,
    __index = function(self, name)
      self[name] = caller(name, find_defines, patterns[name])
      return self[name]
    end,
  })
end

return define_calls
