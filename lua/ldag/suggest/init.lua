-- Finds rules that some code would gain from. doc/workbench.md has the steps; the parts are:
--
--   harvest, expression    the expressions that the combines leave
--   search, arithmetic     cheaper ones that agree on samples
--   improve                the cheapest of those that is proved
--
-- Each improvement is then made a rule by `learn`, and stays only if the inputs compile better with it.
local Session = require "ldag.learn.session"
local cycles = require "ldag.cycles"
local expression = require "ldag.suggest.expression"
local harvest = require "ldag.suggest.harvest"
local improve = require "ldag.suggest.improve"
local inputs = require "ldag.inputs"
local ldag = require "ldag"
local parallel = require "ldag.parallel"
local solver = require "ldag.prove.solver"

local DEFAULT_SECONDS, DEFAULT_RULES = 110, 20
local BATCH_SIZE, SEARCH_SHARE, PROOF_SECONDS, TRIED_PER_RULE = 50, 0.5, 0.5, 3
-- No one rule is to take more than this part of the time.
local LEARNING_PARTS = 5

---@class ldag.SuggestOptions
---@field seconds? integer after which it gives what it has; by default 110
---@field rules? integer at most so many; by default 20
---@field jobs? integer
---@field progress? fun(done: integer, count: integer, activity: string)

---@class ldag.Suggestion
---@field name string
---@field text string the rule, with its verdict as a comment
---@field example string one of the expressions, and what it becomes
---@field firings integer
---@field functions integer in which it fires
---@field cycles integer saved, by the estimate
---@field bytes integer saved

---@class ldag.Suggestions
---@field script string
---@field rules ldag.Suggestion[] the best first
---@field problems string[] of the files that were left out
---@field expressions integer how many different ones were found
---@field searched integer how many of those there was time for
---@field untried integer improvements for which there was no time or no room

---@class ldag.suggest.Run
---@field backend ldag.Backend
---@field options ldag.SuggestOptions
---@field files table[] those that could be read, with their `estimates` and `sizes` by function
---@field result ldag.Suggestions
---@field deadline integer
---@field target string that of the first file
---@field plain ldag.Backend without combines
---@field seconds integer
local Run = {}
Run.__index = Run

---@param activity string
---@param deadline? integer
---@return ldag.Schedule
function Run:schedule(activity, deadline)
  local progress = self.options.progress
  return {
    jobs = self.options.jobs,
    deadline = deadline,
    progress = progress and function(done, count)
      progress(done, count, activity)
    end,
  }
end

---@param list table[]
---@param score string the field by which they fall
---@param name string the field that decides a tie
local function rank(list, score, name)
  table.sort(list, function(first, second)
    if first[score] ~= second[score] then return first[score] > second[score] end
    return first[name] < second[name]
  end)
end

---@param given ldag.Input[]
---@return ldag.suggest.Found[] found the weightiest first
function Run:gather(given)
  local files, by_key, list, place = inputs.expand(given), {}, {}, 0
  local schedule = self:schedule "reading" --[[@as ldag.BatchOptions]]
  function schedule.report(read)
    place = place + 1
    if read.problem then return table.insert(self.result.problems, read.problem) end
    self.target = self.target or read.target
    table.insert(
      self.files,
      { file = files[place], estimates = read.estimates, sizes = read.sizes }
    )
    for _, entry in ipairs(read.found) do
      local known = by_key[entry.key]
      if known then
        known.count, known.weight = known.count + entry.count, known.weight + entry.weight
      else
        list[#list + 1], by_key[entry.key], entry.files = entry, entry, {}
      end
      table.insert(by_key[entry.key].files, self.files[#self.files])
    end
    read.found = nil
  end
  inputs.map(files, schedule, function(file)
    local module, problem = inputs.module(self.backend, file)
    if not module then return nil, problem end
    local sizes, failure = module:sizes()
    if not sizes then return nil, failure end
    local read =
      { found = assert(harvest(module)), estimates = assert(cycles.of(module)), sizes = {} }
    for _, size in ipairs(sizes) do
      read.sizes[size.name] = size.bytes
    end
    read.target = module.target
    return read
  end)
  rank(list, "weight", "key")
  return list
end

---An improvement is left out if a part of its expression has one, since that is the more general.
---@param found ldag.suggest.Found[]
---@return table[] improvements the most promising first
function Run:search(found)
  local deadline = os.time() + math.ceil((self.deadline - os.time()) * SEARCH_SHARE)
  local compiler =
    assert(self.backend:with { target = self.target, trace = false, warn = tostring })
  local improved, parts, list = {}, {}, {}
  local function work(batch)
    local pool <close> = assert(solver.start(1))
    local tools, gains =
      { plain = self.plain, compiler = compiler, process = pool.processes[1] }, {}
    for index = (batch - 1) * BATCH_SIZE + 1, math.min(batch * BATCH_SIZE, #found) do
      local improvement = improve(tools, found[index].key)
      if improvement then table.insert(gains, { index, improvement }) end
    end
    return gains
  end
  local schedule = self:schedule("searching", deadline)
  parallel((#found + BATCH_SIZE - 1) // BATCH_SIZE, work, schedule, function(batch, gains)
    local size = math.min(BATCH_SIZE, #found - (batch - 1) * BATCH_SIZE)
    self.result.searched = self.result.searched + (gains and size or 0)
    for _, gain in ipairs(gains or {}) do
      local entry, improvement = found[gain[1]], gain[2]
      improved[entry.key], improvement.score = improvement, improvement.gain * entry.weight
      improvement.files = entry.files
    end
  end)
  for _, entry in ipairs(found) do
    parts[entry.key] = entry.parts
  end
  local function has_improved_part(key)
    for _, part in ipairs(parts[key] or {}) do
      if improved[part] or has_improved_part(part) then return true end
    end
    return false
  end
  for key, improvement in pairs(improved) do
    list[#list + 1] = not has_improved_part(key) and improvement or nil
  end
  rank(list, "score", "pair")
  return list
end

---Compiles some inputs with a rule, which can change only the functions in which it fires.
---@param learned ldag.Learned
---@param files table[]
---@return ldag.Suggestion? suggestion nil if it does not pay, undoes a rule or breaks a compilation
function Run:measure(learned, files)
  local result =
    { name = learned.name, text = learned.text, firings = 0, functions = 0, cycles = 0, bytes = 0 }
  local fired, is_sound = {}, true
  local backend = assert(self.backend:with {
    warn = function(line)
      is_sound = is_sound and not line:find(learned.name, 1, true)
    end,
  })
  assert(backend.rule_set:load(learned.text, "suggestion"))
  backend:observe {
    after_firing = function(graph, name)
      if name == learned.name then fired[graph.name] = (fired[graph.name] or 0) + 1 end
    end,
  }
  for _, before in ipairs(files) do
    fired = {}
    local module = inputs.module(backend, before.file)
    local estimates = module and cycles.of(module, function(name)
      return fired[name]
    end)
    if not module or not estimates or not is_sound then return nil end
    for name, estimate in pairs(estimates) do
      result.firings, result.functions = result.firings + fired[name], result.functions + 1
      result.cycles = result.cycles + (before.estimates[name] or 0) - estimate
    end
    for _, size in ipairs(next(estimates) and module:sizes() or {}) do
      result.bytes = result.bytes + (before.sizes[size.name] or 0) - size.bytes
    end
  end
  return result.cycles > 0 and result.cycles + result.bytes > 0 and result or nil
end

---@param improvement table
---@param is_general boolean
---@return ldag.Suggestion?
function Run:make_rule(improvement, is_general)
  local pool <close> = assert(solver.start(1))
  local session = assert(Session.new(improvement.text, "pair", pool.processes[1], PROOF_SECONDS))
  session.name, session.deadline = improvement.name, os.time() + self.seconds // LEARNING_PARTS
  local learned = is_general and session:learn() or not is_general and session:learn_concrete()
  return learned and self:measure(learned, is_general and self.files or improvement.files) or nil
end

---Puts the best of each shape first. Constants and widths are no part of a shape, since one rule may
---well take them all.
---@param improvements table[] the best first
---@return table[]
function Run:by_shape(improvements)
  local firsts, others, by_shape, names = {}, {}, {}, {}
  for _, improvement in ipairs(improvements) do
    local old, new = expression.decode(improvement.pair)
    local shape = (expression.spell(old) .. expression.spell(new))
      :gsub("%b{}", "")
      :gsub("%-?%d%w*", "#")
    local first = by_shape[shape] or improvement
    by_shape[shape], first.total = first, (first.total or 0) + improvement.score
    table.insert(first == improvement and firsts or others, improvement)
    improvement.text = expression.pair_text(self.plain, old, new)
    improvement.example = ("%s => %s"):format(expression.spell(old, true), expression.spell(new))
    improvement.name = Session.name_for(old, new, function(name)
      return names[name] or self.backend:rules(name)[1]
    end)
    names[improvement.name], improvement.shape = true, shape
  end
  rank(firsts, "total", "pair")
  return table.move(others, 1, #others, #firsts + 1, firsts)
end

---Each is first measured as it is. Those that pay are made general for as long as there is time.
---@param improvements table[]
function Run:make_rules(improvements)
  local most, paying, shapes = self.options.rules or DEFAULT_RULES, {}, {}
  local count, halfway =
    math.min(#improvements, TRIED_PER_RULE * most), (os.time() + self.deadline) // 2
  local undone = parallel(
    count,
    function(index)
      return self:make_rule(improvements[index], false)
    end,
    self:schedule("measuring", halfway),
    function(index, rule)
      local improvement = improvements[index]
      improvement.rule, improvement.cycles = rule, rule and rule.cycles
      paying[#paying + 1] = rule and improvement
    end
  )
  self.result.untried = #improvements - count + undone
  rank(paying, "cycles", "name")
  local leaders = {}
  for _, improvement in ipairs(paying) do
    leaders[#leaders + 1] = #leaders < most and not shapes[improvement.shape] and improvement or nil
    shapes[improvement.shape] = true
  end
  parallel(
    #leaders,
    function(index)
      return self:make_rule(leaders[index], true)
    end,
    self:schedule("generalising", self.deadline),
    function(index, rule)
      local leader = leaders[index]
      if rule and rule.cycles >= leader.cycles then
        leader.rule, leader.cycles = rule, rule.cycles
      end
    end
  )
  rank(paying, "cycles", "name")
  -- A rule is needless if a better one already takes its expression.
  local covering, rules = assert(ldag.new { disable = "*", warn = tostring }), self.result.rules
  for _, improvement in ipairs(paying) do
    local module = assert(covering:parse(improvement.text))
    if #rules < most and module:dump("early", "src") == module:dump("promote", "src") then
      assert(covering.rule_set:load(improvement.rule.text, improvement.name))
      rules[#rules + 1], improvement.rule.example = improvement.rule, improvement.example
    end
  end
end

---@param count integer
---@param noun string
---@return string
local function counted(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

---@param result ldag.Suggestions
---@return string
local function script_of(result)
  local parts = {
    ("-- %s, from a search of %d of %s.%s\n"):format(
      counted(#result.rules, "rule"),
      result.searched,
      counted(result.expressions, "expression"),
      result.untried > 0 and (" Not tried: %s."):format(counted(result.untried, "improvement"))
        or ""
    ),
  }
  for _, rule in ipairs(result.rules) do
    parts[#parts + 1] = ("-- %s\n-- Fires %s in %s, and saves %s and %s.\n%s"):format(
      rule.example,
      counted(rule.firings, "time"),
      counted(rule.functions, "function"),
      counted(rule.cycles, "cycle"),
      counted(rule.bytes, "byte"),
      rule.text
    )
  end
  return table.concat(parts, "\n")
end

---@param backend ldag.Backend
---@param given ldag.Input[]
---@param options ldag.SuggestOptions
---@return ldag.Suggestions?, string?
return function(backend, given, options)
  do
    local pool <close>, problem = solver.start(1)
    if not pool then return nil, problem end
  end
  local result = { rules = {}, problems = {}, searched = 0, untried = 0 }
  local run = setmetatable({ backend = backend, options = options, result = result }, Run)
  run.files, run.seconds = {}, options.seconds or DEFAULT_SECONDS
  run.deadline = os.time() + run.seconds
  local found = run:gather(given)
  if run.target then
    run.plain = assert(ldag.new { target = run.target, optimize = 0 })
    run:make_rules(run:by_shape(run:search(found)))
  end
  result.expressions = #found
  result.script = script_of(result)
  return result
end
