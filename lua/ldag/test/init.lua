-- Runs rules, walkers and passes on random graphs. doc/testing-rules.md says what that covers; the
-- parts are:
--
--   shapes, cycles, typing, guards, cases   a random graph from a pattern
--   inputs              what it is called with
--   construct, given    its function, or one that a spec gives
--   hunt, trial         which graphs to try, and trying them
--   outcomes, native    the interpreter's results, and those of machine code
--   shrink, report      a fault, made small and written as a spec
local Hunt = require "ldag.test.hunt"
local Sketches = require "ldag.prove.sketches"
local cases = require "ldag.test.cases"
local edges = require "ldag.prove.edges"
local new_random = require "ldag.test.random"

local DEFAULT_GRAPHS, PATIENCE, SKETCHES_PER_GRAPH, FIRED_PER_GRAPH = 100, 400, 10, 4

---@class ldag.TestOptions
---@field graphs? integer for each rule; by default 100
---@field seed? integer picks other graphs
---@field progress? fun(done: integer, count: integer)

---@class ldag.TestResult
---@field name string of the rule, the walker or the pass
---@field status "passed"|"failed"|"untested"
---@field graphs integer how many were run, each target counted
---@field inputs integer
---@field firings integer in how many graphs it fired
---@field text string what the command prints
---@field spec? string a busted spec that fails

---A walker may want much that its pattern does not say. So it also gets graphs that grow toward what
---it mentions, and toward the lines that it seldom reaches.
---@param hunt ldag.test.Hunt
---@param backend ldag.Backend
---@param subject ldag.test.Subject
local function pursue_walker(hunt, backend, subject)
  local trial, name, random = hunt.trial, subject.name, new_random(hunt.seed)
  local sketches =
    Sketches.new(backend.rule_set, subject, backend.rule_set:walker(subject.id), random)
  local targets, only, fired = trial:targets_of(subject), not subject.is_selection and subject.id, 0
  for _, target in ipairs(targets) do
    local walkers = trial:backend(target, false, only or nil).hooks.walkers
    walkers[subject.id] = sketches:traced(walkers[subject.id])
  end
  for _ = 1, sketches.target and 0 or SKETCHES_PER_GRAPH * hunt.graphs do
    if trial.faults[name] or fired == FIRED_PER_GRAPH * hunt.graphs then break end
    local before, sketch, tree = trial.firings[name], sketches:next()
    local case = cases.new(random, subject, tree, hunt, false)
    if case then
      edges.add_facts(case, sketches.words)
      edges.add_flags(case, sketches.words)
      trial:try(case, random:pick(targets), only, true)
      local has_fired = trial.firings[name] ~= before
      fired = fired + (has_fired and 1 or 0)
      sketches:keep(sketch, has_fired)
    end
  end
  trial:forget(subject.id)
end

---@param backend ldag.Backend
---@param names string[]
---@param options ldag.TestOptions
---@return ldag.TestResult[]
return function(backend, names, options)
  local patience = { combine = PATIENCE, peephole = PATIENCE, selection = PATIENCE }
  local hunt = Hunt.new(backend, options.seed or 1, options.graphs or DEFAULT_GRAPHS, patience)
  for index, name in ipairs(names) do
    if options.progress then options.progress(index - 1, #names) end
    local subject = hunt.subjects[name]
    hunt:pursue(subject)
    if subject.kind == "walker" then pursue_walker(hunt, backend, subject) end
  end
  hunt.trial:finish()
  local results = {}
  for index, name in ipairs(names) do
    results[index] = hunt:result(name)
  end
  return results
end
