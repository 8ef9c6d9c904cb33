-- Runs rules, walkers and passes on random graphs. doc/testing-rules.md says what that covers; the
-- parts are:
--
--   shapes, typing, guards, cases   a random graph from a pattern, and inputs for it
--   construct, given    its function, or one that a spec gives
--   hunt, trial         which graphs to try, and trying them
--   outcomes, native    the interpreter's results, and those of machine code
--   shrink, report      a fault, made small and written as a spec
local Hunt = require "ldag.test.hunt"

local DEFAULT_GRAPHS, PATIENCE = 100, 400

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

---@param backend ldag.Backend
---@param names string[]
---@param options ldag.TestOptions
---@return ldag.TestResult[]
return function(backend, names, options)
  local patience = { combine = PATIENCE, peephole = PATIENCE, selection = PATIENCE }
  local hunt = Hunt.new(backend, options.seed or 1, options.graphs or DEFAULT_GRAPHS, patience)
  for index, name in ipairs(names) do
    if options.progress then options.progress(index - 1, #names) end
    hunt:pursue(hunt.subjects[name])
  end
  hunt.trial:finish()
  local results = {}
  for index, name in ipairs(names) do
    results[index] = hunt:result(name)
  end
  return results
end
