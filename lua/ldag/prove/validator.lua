-- Proves each firing as it happens. A rule's is seen through the engine's hooks, before and after. A
-- walker's is seen when the walker returns, since until then old and new nodes are both in place.
--
-- A small case is quick, and mostly one that was seen before. So a firing is tried with more and more
-- of its surroundings, and is refuted only by a counterexample that all of them allow.
local Case = require "ldag.prove.case"
local Refinement = require "ldag.prove.refinement"
local Snapshot = require "ldag.prove.snapshot"
local case_of = require "ldag.prove.firing"
local branches = require "ldag.prove.branches"
local counterexample = require "ldag.prove.counterexample"
local check_options = require("ldag.prove.options").check
local solver = require "ldag.prove.solver"
local survey = require "ldag.prove.survey"

local SECONDS, RULE_DEPTH, MAX_KNOWN = 1, 8, 100000

---@type ldag.prove.Reach[]
local reaches = {
  { depth = 2, stops_at_kept = true },
  { depth = 4, stops_at_kept = true },
  { depth = RULE_DEPTH },
  { depth = math.huge, follows_order = true },
  { depth = math.huge, follows_order = true, crosses_blocks = true },
}

---@class ldag.ValidateOptions
---@field stock? boolean `false` leaves out the stock rules and walkers
---@field func? string only the function of this name

---@class ldag.prove.Validator
---@field only? string the one rule or walker to check
---@field counterexample? ldag.Counterexample the latest
---@field private options ldag.ValidateOptions
---@field private outcomes table<string, string> of the cases that held, by their signature
---@field private rule_set ldag.RuleSet
---@field private process ldag.prove.Process
---@field private rules table<string, table> what each rule's tree says
---@field private ids table<string, integer>
---@field private open table[] the firings that have begun
---@field private known table<string, ldag.prove.Answer>
---@field private passes? table<integer, function>
---@field private totals table<string, integer>
local Validator = {}
Validator.__index = Validator

---@param rule_set ldag.RuleSet
---@param options true|ldag.ValidateOptions
---@return ldag.prove.Validator?
---@return string? problem
function Validator.new(rule_set, options)
  options = check_options(options ~= true and options or nil, "stock func")
  local pool, problem = solver.start(1)
  if not pool then return nil, problem end
  local self = { rule_set = rule_set, process = pool.processes[1], rules = {}, open = {} }
  self.options, self.outcomes = { stock = options.stock, func = options.func }, {}
  -- The engine cannot be asked for a rule by its name while it runs.
  self.known, self.totals, self.ids = {}, { proved = 0 }, rule_set:ids()
  return setmetatable(self, Validator), nil
end

---@return table<string, integer>
function Validator:counts()
  local counts = {}
  for outcome, count in pairs(self.totals) do
    counts[outcome] = count
  end
  return counts
end

---@private
---@param outcome string
function Validator:count(outcome)
  self.totals[outcome] = (self.totals[outcome] or 0) + 1
  if outcome == "proved" and self.totals.proved % MAX_KNOWN == 0 then
    self.known, self.outcomes = {}, {}
  end
end

---@private
---@param firing ldag.prove.Firing
---@return string outcome
---@return ldag.Counterexample? counterexample
function Validator:decide(firing)
  local snapshot, refinement, answer = firing.snapshot, nil, nil
  if snapshot.gap then return snapshot.gap.kind end
  for _, reach in ipairs(reaches) do
    if reach.crosses_blocks and not snapshot.has_reaching then break end
    local finished, case = Case.attempt(case_of, firing, reach, self.process)
    -- The engine refuses a walker's result that is ill typed, and says so better.
    if not finished then return case and case.kind or "ill-typed" end
    if self.outcomes[case.signature] then return self.outcomes[case.signature] end
    refinement = Refinement.new(case)
    answer = refinement:check(SECONDS, self.known)
    if answer == "unsat" then
      self.outcomes[case.signature] = case.is_bounded and "loops" or "proved"
      return self.outcomes[case.signature]
    end
    if answer ~= "sat" and answer ~= "fast-math" then return "timeouts" end
  end
  if answer == "fast-math" then return "floats" end
  if refinement.case.gap then return refinement.case.gap.kind end
  if snapshot.is_incomplete then return "too large" end
  local example = refinement:simplify_model() and counterexample(refinement)
  return "unconfirmed", example and example.confirmed and example or nil
end

---@private
---@param graph ldag.Graph
---@param name string of a rule or a walker
---@return boolean
function Validator:wants(graph, name)
  local options = self.options
  if self.only then return name == self.only end
  if options.stock == false and self.rule_set:definition(self.ids[name]).chunk_offset then
    return false
  end
  return not options.func or graph.name == options.func
end

---Ends the compilation if the firing is wrong.
---@private
---@param graph ldag.Graph
---@param name string
---@param firing ldag.prove.Firing
function Validator:check(graph, name, firing)
  local outcome, example = self:decide(firing)
  local may_rely = outcome ~= "proved" and outcome ~= "timeouts" and not firing.snapshot.gap
  if may_rely and branches.add_guards(graph, firing) then
    outcome, example = self:decide(firing)
  end
  if example then
    self.counterexample = example
    local source = self.rule_set:definition(self.ids[name]).source
    local text = "%s:%d:1: %s: refuted in @%s: %s"
    error(text:format(source.file, source.line, name, graph.name, example.text), 0)
  end
  self:count(outcome)
end

---@param node ldag.Node
---@return boolean
local function is_store(node)
  return node.type == "void" and node.bits ~= nil
end

---@param block ldag.GraphBlock
---@return integer
local function first_successor(block)
  return block:successors()[1].id
end

---@private
---@param graph ldag.Graph
---@param name string
---@param root ldag.Node
---@return table? begun what `finish` needs
function Validator:begin(graph, name, root)
  if not self.rules[name] then
    local definition = self.rule_set:definition(self.ids[name])
    local tree = definition.kind == "rule" and self.rule_set:tree(self.ids[name])
    self.rules[name] = tree and survey.of(tree) or { is_walker = true }
    self.rules[name].replacements = tree and tree.replacements
  end
  local rule = self.rules[name]
  if rule.is_walker or rule.gap then return { rule = rule } end
  local snapshot = Snapshot.new(graph, graph.next_id, rule.touches_memory or false)
  snapshot.crosses_blocks = rule.crosses_blocks
  local begun =
    { rule = rule, snapshot = snapshot, root = snapshot:add_old(root, RULE_DEPTH), edges = {} }
  if is_store(root) then
    begun.before = snapshot:state(root, false)
  elseif root.op == "br" then
    begun.successor = first_successor(root.block)
  end
  -- Where another node is replaced too, one of its users will show by what.
  for _, node in ipairs(rule.replacements[2] and snapshot.nodes or {}) do
    for _, user in ipairs(node.block and node ~= root and node:users() or {}) do
      for index = 1, user.id ~= root.id and not begun.edges[node.id] and #user or 0 do
        if user[index] == node then begun.edges[node.id] = { user = user.id, index = index } end
      end
    end
  end
  snapshot:relate(graph)
  return begun
end

---@param graph ldag.Graph
---@param begun table
---@param firing ldag.prove.Firing
local function add_other_replacements(graph, begun, firing)
  local snapshot, nodes = begun.snapshot, {}
  for _, node in ipairs(next(begun.edges) and graph:nodes() or {}) do
    nodes[node.id] = node
  end
  for _, id in ipairs(survey.sorted(begun.edges)) do
    local edge = begun.edges[id]
    local value = nodes[edge.user] and nodes[edge.user][edge.index]
    if value and value.id ~= id then
      table.insert(firing.pairs, { old = snapshot.records[id], new = snapshot:add_new(value) })
    end
  end
end

---@private
---@param graph ldag.Graph
---@param name string
---@param begun table
---@param result? ldag.Node
function Validator:finish(graph, name, begun, result)
  local rule, snapshot, root = begun.rule, begun.snapshot, begun.root
  if rule.is_walker or not result and (rule.gap or rule.replacements[1].value) then return end
  if rule.gap then return self:count(rule.gap.kind) end
  local firing = { snapshot = snapshot, root = root, pairs = {} }
  snapshot.gap = root.gap
  local new = result and snapshot:add_new(result)
  if begun.before and new ~= root then
    local after = new and snapshot:after(snapshot:state(assert(result), true), new) or begun.before
    firing.memory = { old = snapshot:after(begun.before, root), new = after }
  elseif new and new ~= root then
    firing.pairs[1] = { old = root, new = new }
    firing.swap = begun.successor and begun.successor ~= first_successor(assert(result).block)
  end
  add_other_replacements(graph, begun, firing)
  self:check(graph, name, firing)
end

---Sets the hooks that see a rule fire or a pass run, and that then call those of `observer`.
---@param hooks ldag.core.Hooks
---@param observer ldag.Observer
function Validator:watch_rules(hooks, observer)
  self.passes = self.passes or self:watch_passes(hooks.passes)
  hooks.passes = self.passes
  function hooks.before_firing(graph, name, root)
    table.insert(self.open, self:wants(graph, name) and self:begin(graph, name, root))
    if observer.before_firing then observer.before_firing(graph, name, root) end
  end
  function hooks.after_firing(graph, name, result)
    if observer.after_firing then observer.after_firing(graph, name, result) end
    local begun = table.remove(self.open)
    if begun then self:finish(graph, name, begun, result) end
  end
end

---@param graph ldag.Graph
---@param first_new integer
---@param result? ldag.Node
---@return ldag.prove.Firing?
local function walker_firing(graph, first_new, result)
  local snapshot, root = Snapshot.new(graph, first_new, true), graph.root
  local firing, olds = { snapshot = snapshot, pairs = {} }, {}
  snapshot.crosses_blocks = true
  local replacements, stores = graph:changes()
  replacements[root] = result ~= root and result or replacements[root]
  for old in pairs(replacements) do
    olds[#olds + 1] = old
  end
  if not olds[1] then return nil end
  table.sort(olds, function(first, second)
    return first.id < second.id
  end)
  for _, store in ipairs(stores) do
    snapshot.removed[store.id] = true
    snapshot:add_old(store, math.huge, "watched")
  end
  for _, old in ipairs(olds) do
    snapshot:add_old(old, math.huge, "watched")
  end
  firing.root = snapshot.records[root.id] or snapshot:add_old(root, 0)
  local before = snapshot:state(root, false)
  for _, old in ipairs(olds) do
    local pair = { old = snapshot.records[old.id], new = snapshot:add_new(replacements[old]) }
    if not is_store(old) then table.insert(firing.pairs, pair) end
    snapshot.gap = snapshot.gap or pair.old.gap
  end
  local after = snapshot:state(root, true)
  if is_store(root) then
    local old = snapshot.records[root.id]
    before, after =
      snapshot:after(before, old), replacements[root] and after or snapshot:after(after, old)
  elseif root.op == "br" and replacements[root] then
    snapshot.gap = { kind = "control flow", reason = "a walker may have exchanged the successors" }
  end
  firing.memory = before ~= after and { old = before, new = after } or nil
  snapshot:relate(graph)
  return firing
end

---@param run function a walker
---@param name string
---@return function run the same, and then its proof
function Validator:watch_walker(run, name)
  return function(graph, captures)
    if not self:wants(graph, name) then return run(graph, captures) end
    local first_new = graph.next_id
    local result = run(graph, captures)
    if not graph:changes() then
      self:count "direct edits"
      return result
    end
    if type(result) == "number" then result = graph:const(graph.root.type, result) end
    local is_change = result == nil or type(result) == "userdata"
    local firing = is_change and walker_firing(graph, first_new, result)
    if firing then self:check(graph, name, firing) end
    return result
  end
end

---What a script's pass does is not seen, and so only counted.
---@private
---@param passes table<integer, function>
---@return table<integer, function> passes
function Validator:watch_passes(passes)
  local options, watched = self.options, {}
  for index, pass in ipairs(self.rule_set:pipeline()) do
    watched[index] = function(subject, ...)
      local is_wanted = pass.scope == "module" or (options.func or subject.name) == subject.name
      if is_wanted and not self.only and not (options.stock == false and pass.stock) then
        self:count "calls of passes"
      end
      return passes[index](subject, ...)
    end
  end
  return watched
end

return Validator
