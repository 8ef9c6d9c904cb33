-- What an assertion looks at: a back end made from its options, its input as a module, and the
-- firings that have been seen.

local keys = require "ldag.keys"
local ldag = require "ldag"
local trace = require "ldag.trace"

local subjects = {}

---@class ldag.spec.Options: ldag.Options
---@field after? ldag.Step where to stop
---@field only? string the one function to look at
---@field exact? boolean the expectation is the whole function

local own_options = { after = true, only = true, exact = true }
local known_options = {}
for _, set in ipairs { own_options, require("ldag.backend").option_types } do
  for name in pairs(set) do
    known_options[name] = true
  end
end

---@class ldag.spec.Subject
---@field input string
---@field options ldag.spec.Options
---@field module ldag.Module
---@field firings ldag.Firing[]
---@field names? table<string, integer> of an expression's parameters
local Subject = {}
Subject.__index = Subject

---@param text string
---@return boolean
function subjects.is_ir(text)
  return text:find "%f[%w_]define%s[^\n]*@" ~= nil
end

---A cycle of rules is a failure here, and not a warning.
---@param options ldag.spec.Options
---@param note? fun(line: string)
---@return ldag.Backend
function subjects.backend(options, note)
  local unknown = keys.unknown(options, known_options)
  if unknown then error(unknown, 0) end
  local settings = { verify = true, optimize = 1, trace = note, trace_all = true, warn = error }
  for name, value in pairs(options) do
    if not own_options[name] then settings[name] = value end
  end
  if note and settings.trace ~= note then error("an assertion does its own tracing", 0) end
  return assert(ldag.new(settings))
end

---A misspelt name must not make `is_not.fires` pass.
---@param backend ldag.Backend
---@param glob string
---@return (ldag.RuleInfo|ldag.PassInfo)[]
function subjects.rules_named(backend, glob)
  local rules, passes = backend:rules(glob), backend:passes(glob)
  table.move(passes, 1, #passes, #rules + 1, rules)
  if #rules == 0 then error(select(2, backend:show(glob)), 0) end
  return rules
end

---@param input string LLVM IR, or an expression
---@param options? ldag.spec.Options
---@return ldag.spec.Subject
function subjects.new(input, options)
  if type(input) ~= "string" then error("the input is LLVM IR or an expression, as a string", 0) end
  local subject = setmetatable({ input = input, options = options or {}, firings = {} }, Subject)
  local backend = subjects.backend(subject.options, function(line)
    local firing = trace.parse(line)
    if subject:wants(firing.function_name) then table.insert(subject.firings, firing) end
  end)
  if subjects.is_ir(input) then
    subject.module = assert(backend:parse(input, "input"))
  else
    subject.module, subject.names = require "ldag.spec.expression"(backend, input)
  end
  local only = subject.options.only
  if only then assert(subject.module:dump("read", only)) end
  return subject
end

---The module that an assertion would make of this input. An expression becomes the function `f`,
---whose parameters are its names in the order in which they first appear.
---@param input string
---@param options? ldag.spec.Options
---@return ldag.Module
function subjects.module(input, options)
  return subjects.new(input, options).module
end

---@return ldag.spec.Subject
function Subject:again()
  return subjects.new(self.input, self.options)
end

---@param name string of a function
---@return boolean
function Subject:wants(name)
  return name == "*" or (self.options.only or name) == name
end

---@param step ldag.Step
---@param visitor fun(graph: ldag.Graph)
function Subject:visit(step, visitor)
  assert(self.module:visit(step, function(graph)
    if self:wants(graph.name) then visitor(graph) end
  end))
end

---@param glob string
---@return (ldag.RuleInfo|ldag.PassInfo)[]
function Subject:rules_named(glob)
  return subjects.rules_named(self.module.backend, glob)
end

---The names of the first few rules that the options' scripts added or overrode.
---@return string[]
function Subject:own_rules()
  local names = {}
  for _, rule in ipairs(self.module.backend:rules()) do
    if not rule.stock and rule.enabled and #names < 10 then names[#names + 1] = rule.name end
  end
  return names
end

---@param name string of a function
---@return table<string, integer> indexes of its parameters, by name
function Subject:parameters(name)
  if self.names then return self.names end
  local names, index = {}, 0
  local list = self.input:match("define[^\n]-@" .. name:gsub("%p", "%%%0") .. "(%b())") or "()"
  for parameter in list:sub(2, -2):gsub("%b()", ""):gmatch "[^,]+" do
    names[parameter:match "%%([%w_]+)%s*$" or index] = index
    index = index + 1
  end
  return names
end

return subjects
