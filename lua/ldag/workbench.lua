-- The methods of a back end that find, write, test and measure rules. Each checks its arguments, and
-- then loads the tool. lua/ldag/backend.lua looks here for the names that it lacks.
local keys = require "ldag.keys"

---@class ldag.Backend
local methods = {}

---@param wanted string
---@return fun(value: any): string|false
local function of_type(wanted)
  return function(value)
    return type(value) ~= wanted and "a " .. wanted
  end
end

---@param value any
---@return string|false
local function count(value)
  return not (math.type(value) == "integer" and value >= 1) and "a positive integer"
end

---Each says what the value should be, if it is not.
local checks = {
  after = of_type "string",
  func = of_type "string",
  name = of_type "string",
  file = of_type "string",
  diff = of_type "boolean",
  constants = of_type "boolean",
  progress = of_type "function",
  report = of_type "function",
  jobs = count,
  graphs = count,
  seconds = count,
  rules = count,
  seed = function(value)
    return math.type(value) ~= "integer" and "an integer"
  end,
  timeout = function(value)
    return not (math.type(value) and value > 0 and value <= 100000) and "a positive number"
  end,
  widths = of_type "table",
}

---Raises an error in the caller of a method.
---@param self any
---@param options any
---@param names string of the options that it takes
---@param ... any what must be strings
---@return table options
local function check(self, options, names, ...)
  if type(self) ~= "table" or not rawget(self, "rule_set") then
    error("call a back end's methods with a colon", 3)
  end
  for index = 1, select("#", ...) do
    local kind = type((select(index, ...)))
    if kind ~= "string" then error(("a string is wanted, not a %s"):format(kind), 3) end
  end
  if options == nil then return {} end
  if type(options) ~= "table" then error("the options are a table, not a " .. type(options), 3) end
  local known = {}
  for name in names:gmatch "%S+" do
    known[name] = checks[name]
  end
  local unknown = keys.unknown(options, known)
  if unknown then error(unknown, 3) end
  for name, value in keys.sorted(options) do
    local wanted = known[name](value)
    if wanted then error(("option '%s' is %s"):format(name, wanted), 3) end
  end
  return options
end

---@param given any
---@return ldag.Input[]
local function input_list(given)
  local list = (type(given) ~= "table" or given.text) and { given or false } or given
  for key, input in pairs(list) do
    local text = type(input) == "table" and type(input.name or "") == "string" and input.text
      or input
    if math.type(key) ~= "integer" or type(text) ~= "string" then
      error("the inputs are a list of paths and of { text = ..., name = ... }", 3)
    end
  end
  return list
end

---Another back end with the same options, but for these.
---@param changes ldag.Options
---@return ldag.Backend?, string?
function methods:with(changes)
  local options = {}
  for _, source in ipairs { self.options, changes } do
    for name, value in pairs(source) do
      options[name] = value
    end
  end
  return require("ldag").new(options)
end

---Where a pattern occurs, by file. A mistake in the pattern gives `nil` and a message.
---@param pattern string
---@param inputs ldag.Input|ldag.Input[]
---@param options? ldag.GrepOptions
---@return ldag.GrepResult[]?, string?
function methods:grep(pattern, inputs, options)
  options = check(self, options, "after func jobs progress report", pattern)
  if options.after then require("ldag.module").number_of(assert(self:parse ""), options.after) end
  return require "ldag.grep"(self, pattern, input_list(inputs), options)
end

---What `other` makes differently, by file.
---@param other ldag.Backend
---@param inputs ldag.Input|ldag.Input[]
---@param options? ldag.CompareOptions
---@return ldag.Comparison[]
function methods:compare(other, inputs, options)
  options = check(self, options, "diff func jobs progress report")
  if getmetatable(other) ~= getmetatable(self) then error("compare takes another back end", 2) end
  return require "ldag.compare"(self, other, input_list(inputs), options)
end

---Proved rules that the inputs would gain from.
---@param inputs ldag.Input|ldag.Input[]
---@param options? ldag.SuggestOptions
---@return ldag.Suggestions?, string?
function methods:suggest(inputs, options)
  options = check(self, options, "seconds rules jobs progress")
  return require "ldag.suggest"(self, input_list(inputs), options)
end

---A general, proved rule for the functions `@src` and `@tgt`.
---@param text string LLVM IR
---@param options? ldag.LearnOptions
---@return ldag.Learned?, string?, ldag.Counterexample?
function methods:learn(text, options)
  return require "ldag.learn"(self, text, (check(self, options, "name file timeout", text)))
end

---A rule as `@src` and `@tgt` pairs in LLVM IR.
---@param name string
---@param options? ldag.ExportOptions
---@return string?, string?
function methods:export(name, options)
  return require "ldag.export"(
    self.rule_set,
    name,
    (check(self, options, "widths constants", name))
  )
end

---Runs rules, walkers and passes on random graphs.
---@param globs? string|string[] by default, all that the scripts declare
---@param options? ldag.TestOptions
---@return ldag.TestResult[]?, string?
function methods:test(globs, options)
  local list, names, seen = type(globs) == "table" and globs or { globs or "*" }, {}, {}
  options = check(self, options, "graphs seed progress", table.unpack(list))
  for _, glob in ipairs(list) do
    local found, passes = self:rules(glob), self:passes(glob)
    if not found[1] and not passes[1] then return nil, select(2, self.rule_set:find(glob)) end
    for _, item in ipairs(table.move(passes, 1, #passes, #found + 1, found)) do
      local is_on = item.enabled and (item.target or self.target) == (self.target or item.target)
      if is_on and (globs or not item.stock) and item.kind ~= "phase" and not seen[item.name] then
        names[#names + 1], seen[item.name] = item.name, true
      end
    end
  end
  if not names[1] then return nil, "there is no rule, walker or pass to test" end
  return require "ldag.test"(self, names, options)
end

return methods
