-- Turns one concrete `@src` and `@tgt` into a general rule. doc/workbench.md has the steps; the parts
-- are:
--
--   pair       the two expressions
--   draft      what has been decided, and the rule's text
--   world      the pair at narrow widths, where every input can be tried
--   formulas, search   expressions for the result's constants, and the guard
--   session    the order of the steps, and the proofs
local Session = require "ldag.learn.session"
local solver = require "ldag.prove.solver"

local DEFAULT_SECONDS = 2

---@class ldag.LearnOptions
---@field name? string of the rule
---@field file? string for messages
---@field timeout? number seconds for one query

---@param backend ldag.Backend
---@param text string LLVM IR
---@param options ldag.LearnOptions
---@return ldag.Learned? learned
---@return string? problem
---@return ldag.Counterexample? counterexample
return function(backend, text, options)
  if options.name then
    local named, mistake = assert(backend:with {}).rule_set:load(
      ("rule %q 'add(x, 0) => x'"):format(options.name),
      "name"
    )
    if not named then return nil, mistake end
  end
  local pool <close>, failure = solver.start(1)
  if not pool then return nil, failure end
  local seconds = options.timeout or DEFAULT_SECONDS
  local session, problem = Session.new(text, options.file or "input", pool.processes[1], seconds)
  if not session then return nil, problem end
  session.name = options.name
    or Session.name_for(session.pair.old, session.pair.new, function(name)
      return backend:rules(name)[1]
    end)
  return session:learn()
end
