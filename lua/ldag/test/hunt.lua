-- Looks for miscompiles. For each rule it makes random graphs from the rule's own pattern, and tries
-- them on every target that the rule is for.
--
-- Some of a rule's graphs are compiled with every other combine switched off, since those may
-- forestall it.
local Trial = require "ldag.test.trial"
local cases = require "ldag.test.cases"
local new_random = require "ldag.test.random"

---A rule, a walker or a pass.
---@class ldag.test.Subject
---@field name string
---@field kind string
---@field id? integer a pass has none
---@field phases? string[]
---@field target? string
---@field tree? ldag.RuleTree of its pattern, if it has one
---@field is_late? boolean it runs after the last graph that can be interpreted
---@field is_selection? boolean
---@field literals? integer[] the numbers in its text
---@field asks_byte_order? boolean

---@class ldag.test.Hunt
---@field trial ldag.test.Trial
---@field seed integer
---@field graphs integer for each subject
---@field patience table<string, integer> how many more it gets if it has not fired on those
---@field rules ldag.test.Subject[]
---@field combines ldag.test.Subject[]
---@field subjects table<string, ldag.test.Subject> by name
---@field private producers table<table, ldag.RuleTree[]>
local Hunt = {}
Hunt.__index = Hunt

local late_phases = { lower = true, select = true, peephole = true }

---Trees are made when they are first wanted, since all of them take a second.
---@param backend ldag.Backend
---@param seed integer
---@param graphs integer
---@param patience table<string, integer> for a `combine`, a `peephole` rule and `selection`
---@return ldag.test.Hunt
function Hunt.new(backend, seed, graphs, patience)
  local self = { trial = Trial.new(backend), seed = seed, graphs = graphs, patience = patience }
  self.rules, self.combines, self.producers, self.subjects = backend:rules(), {}, {}, {}
  local rule_set = backend.rule_set
  local lazy = {
    __index = function(rule, key)
      if key == "tree" then rule.tree = rule_set:tree(rule.id) end
      return rawget(rule, key)
    end,
  }
  for _, rule in
    ipairs(self.rules --[[@as ldag.test.Subject[] ]])
  do
    rule.is_late = late_phases[rule.phases[1]]
    rule.is_selection = rule.is_late and rule.phases[1] ~= "peephole"
    if not rule.is_late then table.insert(self.combines, rule) end
    self.subjects[rule.name] = setmetatable(rule, lazy)
  end
  for _, pass in ipairs(rule_set:pipeline()) do
    local subject = { name = pass.name, kind = "pass", target = pass.target }
    subject.is_late = pass.form ~= "generic"
    if pass.on then
      local phase = require("ldag.rules.pipeline").phase_of_form[pass.form]
      local defines, serial = rule_set:all_defines()
      local source = { text = pass.on, script = pass.script, file = pass.file, line = pass.line }
      local definition = { name = pass.name, kind = "walker", source = source, serial = serial }
      definition.phases, definition.target = { phase }, pass.target
      subject.tree = require("ldag.rules.check").rule(definition, defines)
    end
    self.subjects[pass.name] = self.subjects[pass.name] or subject
  end
  return setmetatable(self, Hunt)
end

---The trees of the rules that select an instruction.
---@param instruction table
---@return ldag.RuleTree[]?
function Hunt:producers_of(instruction)
  for _, rule in ipairs(next(self.producers) and {} or self.rules) do
    local replacement = rule.phases[1] == "select" and rule.tree.replacements[1]
    local made = replacement and replacement.value
    for _, opcode in ipairs(made and made.kind == "make" and made.opcodes or {}) do
      self.producers[opcode] = self.producers[opcode] or {}
      table.insert(self.producers[opcode], rule.tree)
    end
  end
  return self.producers[instruction]
end

---@private
---@param subject ldag.test.Subject
---@param random ldag.test.Random
---@param with_context boolean
---@param alone boolean
---@param only_if_fired? boolean
function Hunt:try_new_case(subject, random, with_context, alone, only_if_fired)
  local tree = subject.tree or random:pick(self.combines).tree
  local case = cases.new(random, subject, tree, self, with_context or not subject.tree)
  for _, target in ipairs(case and self.trial:targets_of(subject) or {}) do
    self.trial:try(case --[[@as ldag.test.Case]], target, alone and subject.id, only_if_fired)
  end
end

---@param text string
---@return integer
local function hash(text)
  local value = 0
  for index = 1, #text do
    value = value * 1000003 + text:byte(index)
  end
  return value
end

---A subject's graphs depend on the seed and its name, so that a fault can be looked at by itself.
---@param subject ldag.test.Subject
function Hunt:pursue(subject)
  local random, trial = new_random(self.seed + hash(subject.name)), self.trial
  local text = subject.tree and subject.tree.source.text or ""
  subject.literals, subject.asks_byte_order = {}, text:find "big_endian" ~= nil
  for digits in text:gmatch "%f[%w_]%d%w*" do
    subject.literals[#subject.literals + 1] = math.tointeger(tonumber(digits) or 0)
  end
  for turn = 1, self.graphs do
    if trial.faults[subject.name] then break end
    self:try_new_case(subject, random, turn % 2 == 0, turn % 4 == 3 and not subject.is_selection)
  end
  local kind = subject.is_selection and "selection" or subject.is_late and "peephole" or "combine"
  for turn = 1, self.patience[kind] do
    if trial.firings[subject.name] or trial.faults[subject.name] then break end
    local with_context = turn % 4 == 0 or subject.kind ~= "rule"
    self:try_new_case(subject, random, with_context, turn > 3 and turn % 3 > 0, true)
  end
  trial:forget(subject.id)
end

---What has come of a subject, once the trial is finished.
---@param name string
---@return ldag.TestResult
function Hunt:result(name)
  local trial, subject = self.trial, self.subjects[name]
  local result =
    { name = name, status = "passed", firings = trial.hits[name] or trial.firings[name] or 0 }
  result.graphs, result.inputs = trial.graphs[name] or 0, trial.inputs[name] or 0
  local fault, unrun = trial.faults[name], trial.unrun[name]
  local detail
  if fault then
    local report = require "ldag.test.report"
    fault = require "ldag.test.shrink"(Trial.new(trial.base), fault)
    result.status, result.spec = "failed", report.spec(trial.base, fault, self)
    detail = (" %s\n\n%s"):format(report.summary(fault), result.spec)
  elseif result.firings == 0 or result.inputs == 0 then
    result.status, detail = "untested", ": no graph was found on which it fires"
  elseif unrun and subject.is_late then
    result.status, detail = "untested", ": " .. unrun
  else
    local counts = " on %d graphs and %d inputs, and fired in %d graphs%s"
    detail =
      counts:format(result.graphs, result.inputs, result.firings, unrun and "; " .. unrun or "")
  end
  result.text = ("%s: %s%s"):format(name, result.status, detail)
  return result
end

return Hunt
