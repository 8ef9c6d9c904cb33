-- Proves rules with Z3. doc/proving.md says what a proof means; the parts are:
--
--   survey, sizes, schedule   which types to try a rule at
--   rule, content, cache   the verdict from its cases, and those of earlier runs
--   case, match, plan  the graphs before and after a firing, with unknown values and constants
--   expressions, facts, number   guards
--   evaluator, operations, floats, memory, atomics   what the graphs compute
--   instructions, intrinsics, meaning, registers   the same for what a target has
--   refinement, probe, tactics, float_tactics   the question for the solver, and ways to make it easier
--   term, smt, solver  formulas, their text, and the processes
--   replay, counterexample   the interpreter's second opinion
--   validator, snapshot, branches, firing   the same question about real firings
--   walker, sketches, edges, plant   firings of a walker or a pass, on graphs that are made for it
local check_options = require("ldag.prove.options").check
local rule = require "ldag.prove.rule"
local solver = require "ldag.prove.solver"

local DEFAULT_SECONDS = 10

---@class ldag.ProveOptions
---@field widths? integer[] for rules without fixed types; in place of the default ones
---@field timeout? number seconds for one query
---@field jobs? integer how many queries run at once; by default, one for each processor
---@field cache? boolean|string keep verdicts in this folder, or with `true` in the user's cache
---@field report? fun(verdict: ldag.Verdict, index: integer) gets each verdict as soon as it is there

local MAX_SECONDS, MAX_JOBS = 100000, 256

---A rule or a walker, or else a pass that has a function.
---@alias ldag.prove.Subject { name: string, id?: integer, index?: integer }

---@param rule_set ldag.RuleSet
---@param globs string[]
---@return ldag.prove.Subject[]? subjects
---@return string? problem
local function find_subjects(rule_set, globs)
  local subjects, indices = {}, {}
  for index, pass in ipairs(rule_set:pipeline()) do
    indices[pass.name] = pass.kind == "script" and index or nil
  end
  for _, glob in ipairs(globs) do
    local id, problem = rule_set:find(glob)
    local found = id and { { name = glob, id = id } } or rule_set:list(glob)
    for _, pass in ipairs(not id and rule_set:list_passes(glob) or {}) do
      found[#found + 1] = indices[pass.name] and { name = pass.name, index = indices[pass.name] }
    end
    if not found[1] then return nil, problem end
    table.move(found, 1, #found, #subjects + 1, subjects)
  end
  return subjects
end

---@param backend ldag.Backend
---@param subject ldag.prove.Subject
---@param process ldag.prove.Process
---@param settings ldag.prove.Settings
---@param cache? ldag.prove.Cache
---@return ldag.Verdict
local function verdict_on(backend, subject, process, settings, cache)
  local rule_set, name = backend.rule_set, subject.name
  local declared = subject.id and rule_set:definition(subject.id)
    or rule_set:pipeline()[subject.index]
  local key = cache and cache:key(rule_set, subject.id, declared, settings)
  local found = cache and key and cache:find(key, name)
  if found then return found end
  local verdict, lasts
  if declared.kind == "rule" then
    verdict, lasts = rule.prove(rule_set, subject.id, process, settings)
  else
    local run = subject.id and rule_set:walker(subject.id) or rule_set:pass(subject.index)
    verdict = require "ldag.prove.walker"(backend, name, run)
    lasts = verdict.status ~= "refuted"
  end
  if cache and key and lasts then cache:add(key, verdict) end
  return verdict
end

---@param backend ldag.Backend
---@param globs string[]
---@param options? ldag.ProveOptions
---@return ldag.Verdict[]? verdicts
---@return string? problem
return function(backend, globs, options)
  options = check_options(options, "widths timeout jobs cache report")
  local subjects, unknown = find_subjects(backend.rule_set, globs)
  if not subjects then return nil, unknown end
  local jobs =
    math.min(options.jobs or #subjects > 1 and solver.processors() or 1, #subjects, MAX_JOBS)
  local pool <close>, problem = solver.start(jobs)
  if not pool then return nil, problem end
  local seconds = math.min(options.timeout or DEFAULT_SECONDS, MAX_SECONDS)
  local settings, verdicts = { widths = options.widths, timeout = seconds }, {}
  settings.is_stock = not (backend.options.scripts or {})[1]
  local Cache = options.cache and require "ldag.prove.cache"
  local folder = options.cache == true and Cache.default_folder() or options.cache
  local cache <close> = type(folder) == "string" and Cache.open(folder, pool.processes[1]:version())
    or nil
  pool:run(#subjects, function(process, index)
    verdicts[index] = verdict_on(backend, subjects[index], process, settings, cache)
    if options.report then options.report(verdicts[index], index) end
  end)
  return verdicts
end
