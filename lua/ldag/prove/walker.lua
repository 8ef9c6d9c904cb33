-- The verdict on a walker or a pass. Its function cannot be reasoned about, so it is given many graphs
-- and each firing is proved. One that cannot be, such as a change of blocks, is run instead.
local Hunt = require "ldag.test.hunt"
local Sketches = require "ldag.prove.sketches"
local cases = require "ldag.test.cases"
local construct = require "ldag.test.construct"
local core = require "ldag.core"
local edges = require "ldag.prove.edges"
local new_random = require "ldag.test.random"
local plant = require "ldag.prove.plant"

-- It stops at so many graphs, or at so many on which it has fired.
local MOST_GRAPHS, MOST_FIRED = 1500, 400
-- A graph is then changed so many times, if it is one of the first of its kind, or by chance.
local WALK_STEPS, WALKED_FIRST, WALKED_PERCENT = 20, 3, 5

---@class ldag.prove.Check
---@field base ldag.Backend
---@field subject ldag.test.Subject
---@field hunt ldag.test.Hunt
---@field backends table<string, ldag.Backend> by target; each has no other combine, and proves firings
---@field is_planted? boolean
---@field sketches? ldag.prove.Sketches
---@field proved integer
---@field unproved integer
---@field is_generic boolean it runs before the last graph that can be interpreted
---@field counterexample? ldag.Counterexample
---@field problem? string why a graph could not be compiled
local Check = {}
Check.__index = Check

---@param target string
---@return ldag.Backend
function Check:backend(target)
  if self.backends[target] then return self.backends[target] end
  local scripts = { table.unpack(self.base.options.scripts or {}) }
  scripts[#scripts + 1] = self.is_planted and plant.SCRIPT or nil
  local changes = { target = target, scripts = scripts, validate = true, warn = function() end }
  local backend = assert(self.base:with(changes))
  local run, name = backend.rule_set:walker(self.subject.id)
  backend.hooks.walkers[self.subject.id] =
    backend.validator:watch_walker(self.sketches:traced(run), name)
  backend.validator.only = name
  for _, rule in ipairs(self.hunt.rules) do
    local is_kept = rule == self.subject or rule.is_selection
    if not is_kept then core.rules_disable(backend.native, rule.id) end
  end
  self.backends[target] = backend
  return backend
end

---@param backend ldag.Backend
---@return integer proved
---@return integer others
local function count_firings(backend)
  local counts, others = backend.validator:counts(), 0
  for _, count in pairs(counts) do
    others = others + count
  end
  return counts.proved, others - counts.proved
end

---@param case ldag.test.Case
---@param target string
---@return boolean has_fired
function Check:try(case, target)
  local subject, trial = self.subject, self.hunt.trial
  local has_fired, is_proved = false, false
  if subject.kind == "walker" then
    local backend = self:backend(target)
    local proved, others = count_firings(backend)
    local module = construct.module(case, backend)
    local is_early = #subject.phases == 1 and subject.phases[1] == "early"
    local compiled, problem = module[is_early and "combine" or "sizes"](module)
    local now_proved, now_others = count_firings(backend)
    self.proved, self.unproved =
      self.proved + now_proved - proved, self.unproved + now_others - others
    self.counterexample, self.problem = backend.validator.counterexample, problem or self.problem
    has_fired, is_proved =
      now_proved + now_others > proved + others, compiled and now_others == others
  end
  if is_proved or self.is_planted or self.counterexample then return has_fired end
  local before = trial.firings[subject.name]
  case.is_graph_only = case.is_graph_only or self.is_generic
  trial:try(case, target, subject.id, true)
  return has_fired or trial.firings[subject.name] ~= before
end

---@return boolean
function Check:has_failed()
  return self.counterexample ~= nil or self.hunt.trial.faults[self.subject.name] ~= nil
end

---Keeps each change after which it still fires.
---@param case ldag.test.Case
---@param target string
function Check:walk(case, target)
  for _ = 1, WALK_STEPS do
    local undo = not self:has_failed() and edges.nudge(case)
    if not undo then return end
    if not self:try(case, target) and not self:has_failed() then undo() end
  end
end

---@param count integer
---@param noun string
---@return string
local function counted(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

---@return ldag.Verdict
function Check:verdict()
  local name, trial = self.subject.name, self.hunt.trial
  local verdict = { name = name, status = "checked", widths = {}, formats = {} }
  local run = (trial.inputs[name] or 0) > 0 and not trial.unrun[name] and trial.firings[name] or 0
  local parts = {}
  parts[1] = self.proved > 0 and counted(self.proved, "firing") .. " proved" or nil
  parts[#parts + 1] = self.unproved > 0 and counted(self.unproved, "firing") .. " not proved" or nil
  parts[#parts + 1] = run > 0 and counted(run, "graph") .. " run before and after" or nil
  local detail = table.concat(parts, ", ")
  if self.counterexample then
    verdict.status, verdict.counterexample = "refuted", self.counterexample
    detail = self.counterexample.text
  elseif trial.faults[name] then
    verdict.status, detail = "refuted", self.hunt:result(name).text:sub(#name + #": failed " + 1)
  elseif self.proved + run == 0 then
    verdict.status = "unknown"
    verdict.reason = parts[1] or self.problem or "no graph was found on which it fires"
    detail = verdict.reason
  else
    verdict.firings = self.proved + run
  end
  verdict.text = ("%s: %s: %s"):format(name, verdict.status, detail)
  return verdict
end

---@param backend ldag.Backend
---@param name string of a walker, or of a pass that has a function
---@param run function
---@return ldag.Verdict
return function(backend, name, run)
  local hunt, random = Hunt.new(backend, 1, 0, {}), new_random(1)
  local subject = hunt.subjects[name]
  local check = { base = backend, subject = subject, hunt = hunt, backends = {} }
  check.proved, check.unproved = 0, 0
  check.is_generic = not subject.is_late and (subject.phases or { "early" })[1] == "early"
  setmetatable(check, Check)
  local sketches = subject.tree and Sketches.new(backend.rule_set, subject, run, random)
  check.sketches = sketches
  check.is_planted, subject.literals =
    sketches and sketches.target, sketches and sketches.numbers or {}
  local targets, fired = hunt.trial:targets_of(subject), 0
  for turn = 1, MOST_GRAPHS do
    local sketch, tree = nil, random:pick(hunt.combines).tree
    if sketches then
      sketch, tree = sketches:next()
    end
    local case = cases.new(random, subject, tree, hunt, not sketches or turn % 4 == 0)
    if case and sketches then
      edges.add_facts(case, sketches.words)
      edges.add_flags(case, sketches.words)
    end
    local target = random:pick(targets)
    local has_fired = case and check:try(case, target) or false
    fired = fired + (has_fired and 1 or 0)
    local count = case and sketches and sketches:keep(sketch, has_fired)
    -- Machine code is run later, from the graph as it is then.
    if has_fired and count and check.is_generic then
      if count <= WALKED_FIRST or random:chance(WALKED_PERCENT) then check:walk(case, target) end
    end
    if fired == MOST_FIRED or check:has_failed() then break end
  end
  hunt.trial:finish()
  return check:verdict()
end
