-- Looks for miscompiles. For each rule it makes random graphs from the rule's own pattern, and checks
-- that the combined graph refines the original in the interpreter, in both byte orders, and that
-- machine code does on every target that the rule is for.
--
-- Some of a rule's graphs are compiled with every other combine switched off, since those may
-- forestall it.
local cases = require "spec.property.cases"
local construct = require "spec.property.construct"
local core = require "ldag.core"
local ldag = require "ldag"
local native = require "spec.property.native"
local new_random = require "spec.support.random"
local outcomes = require "spec.property.outcomes"

local Hunt = {}
Hunt.__index = Hunt

local inputs_per_case, batch_size = 8, 4000

-- `only` is the one combine to leave on.
function Hunt:new_backend(target, big_endian, only)
  local options = {
    target = target,
    big_endian = big_endian,
    scripts = self.scripts,
    verify = true,
    warn = error,
  }
  local backend = assert(ldag.new(options))
  for _, rule in ipairs(only and self.rules or {}) do
    if rule ~= only then core.rules_disable(backend.native, rule.id) end
  end
  backend:observe {
    after_firing = function(_, name, result)
      if result then self.firings[name] = true end
    end,
  }
  return backend
end

function Hunt:backend(target, big_endian, only)
  local owner = only or self
  local key = target .. (big_endian and " big-endian" or "")
  owner.backends = owner.backends or {}
  owner.backends[key] = owner.backends[key] or self:new_backend(target, big_endian, only)
  return owner.backends[key]
end

local function module_of(backend, case)
  local module = backend:module "case"
  construct.func(case, module, "f")
  return module
end

local function describe_input(case, input)
  local arguments = {}
  for index, lanes in ipairs(input) do
    local texts = {}
    for lane, bits in ipairs(lanes) do
      texts[lane] = case.parameters[index].is_address and "memory + " .. bits
        or outcomes.describe(bits)
    end
    arguments[index] = input.poisoned == index and "poison" or table.concat(texts, " ")
  end
  return ("(%s), fork %d"):format(table.concat(arguments, ", "), input.fork)
end

function Hunt:fail(run, place, problem, input)
  if run.has_failed then return end
  run.has_failed = true
  local fired = {}
  for name in pairs(run.firings) do
    fired[#fired + 1] = name
  end
  table.sort(fired)
  local module = module_of(run.backend, run.case)
  local text = ("seed %d, a graph for %s, %s on %s: %s\nfired: %s\ninput: %s\n%s\n%s"):format(
    self.seed,
    run.case.rule.name,
    place,
    module.target,
    problem,
    table.concat(fired, " "),
    input and describe_input(run.case, input) or "any",
    module:dump "read",
    module:dump(place == "machine code" and "peephole" or "early") or ""
  )
  table.insert(self.faults, text)
end

function Hunt:judge(run, place, input, actual)
  local problem = outcomes.judge(run.case, input, run.expected[input], actual, function()
    return module_of(run.backend, run.case)
  end)
  if problem then self:fail(run, place, problem, input) end
end

local function is_informative(outcome)
  return not outcome.problem and (outcome.memory or outcome.lanes[1] ~= ldag.poison)
end

-- Draws inputs on which the original is defined, and runs the combined graph on them.
function Hunt:interpret(run, module, place)
  local case = run.case
  local original <close> = assert(module:interpreter { raw = true })
  local combined <close>, problem =
    module:interpreter { raw = true, after = "early", choice = case.random:bits() }
  if not combined then return self:fail(run, place, problem) end
  run.inputs, run.expected = {}, {}
  for turn = 1, 3 * inputs_per_case do
    local input = cases.draw_input(case)
    input.poisoned = turn <= 2 and case.parameters[1] and case.random:between(1, #case.parameters)
      or nil
    local expected = outcomes.interpret(original, case, input)
    if is_informative(expected) then
      run.expected[input] = expected
      self:judge(run, place, input, outcomes.interpret(combined, case, input))
      self.input_count = self.input_count + 1
      if not input.poisoned then table.insert(run.inputs, input) end
      if #run.inputs == inputs_per_case then break end
    end
  end
end

function Hunt:flush(target)
  local runs = self.pending[target]
  self.pending[target] = {}
  if not runs[1] then return end
  native.run(target, runs, function(run, input, outcome)
    self:judge(run, "machine code", input, outcome)
  end)
end

-- Returns whether the case's rule fired. With `only_if_fired`, nothing is run unless it did.
function Hunt:try(case, target, alone, only_if_fired)
  local rule, only = case.rule, alone and case.rule
  self.firings = {}
  local run = { case = case, backend = self:backend(target, false, only), firings = self.firings }
  local module = module_of(run.backend, case)
  local compiled, problem
  if case.is_graph_only then
    compiled, problem = module:visit("early", function() end)
  else
    compiled, problem = module:sizes()
  end
  if not compiled then return self:fail(run, "compiling", problem) end
  local fired = run.firings[rule.name]
  local reversed = case.has_byte_order
    and not rule.is_late
    and { case = case, backend = self:backend(target, true, only), firings = run.firings }
  if reversed and (fired or not only_if_fired or rule.asks_byte_order) then
    self:interpret(reversed, module_of(reversed.backend, case), "the big-endian graph")
    fired = run.firings[rule.name]
  end
  if only_if_fired and not fired then return false end

  self:interpret(run, module, "the combined graph")
  self.case_count = self.case_count + 1
  for name in pairs(run.firings) do
    self.fired[name] = true
  end
  if not case.is_graph_only and not run.has_failed then table.insert(self.pending[target], run) end
  if #self.pending[target] >= batch_size then self:flush(target) end
  return fired
end

function Hunt:try_new_case(rule, random, with_context, alone, only_if_fired)
  local case = cases.new(random, rule, self, with_context)
  local fired = false
  for _, target in ipairs(case and (rule.target and { rule.target } or ldag.targets) or {}) do
    fired = self:try(case, target, alone, only_if_fired) or fired
  end
  return fired
end

local function hash(text)
  local value = 0
  for index = 1, #text do
    value = value * 1000003 + text:byte(index)
  end
  return value
end

-- A rule's graphs depend on the seed and its name, so that a fault can be looked at by itself.
function Hunt:pursue(rule)
  local random, fired = new_random(self.seed + hash(rule.name)), false
  local text = rule.tree.source.text
  rule.literals, rule.asks_byte_order = {}, text:find "big_endian"
  for digits in text:gmatch "%f[%w_]%d%w*" do
    rule.literals[#rule.literals + 1] = math.tointeger(tonumber(digits) or 0)
  end
  for turn = 1, self.graphs * (rule.is_late and 1 or 2) do
    fired = self:try_new_case(rule, random, turn % 2 == 0, turn % 4 == 3 and not rule.is_selection)
      or fired
  end
  for turn = 1, self.patience[rule.is_selection and "selection" or rule.is_late and "peephole" or "combine"] do
    if fired or self.fired[rule.name] then break end
    fired = self:try_new_case(
      rule,
      random,
      turn % 4 == 0 or rule.kind == "walker",
      turn > 3 and turn % 3 > 0,
      true
    )
  end
  rule.backends = nil
end

local late_phases = { lower = true, select = true, peephole = true }

-- Trees are made when they are first wanted, since all of them take a second.
function Hunt:read_rules()
  local backend = assert(ldag.new { scripts = self.scripts })
  local lazy = {
    __index = function(rule, key)
      if key == "tree" then rule.tree = backend.rule_set:tree(rule.id) end
      return rawget(rule, key)
    end,
  }
  self.rules, self.combines, self.producers = backend:rules(), {}, {}
  for _, rule in ipairs(self.rules) do
    rule.is_late = late_phases[rule.phases[1]]
    rule.is_selection = rule.is_late and rule.phases[1] ~= "peephole"
    if not rule.is_late then table.insert(self.combines, rule) end
    setmetatable(rule, lazy)
  end
end

-- The trees of the rules that select an instruction.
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

-- Options: `seed`; how many `graphs` each rule gets, and how many more if it has not fired on
-- them (`patience`, for a `combine`, a `peephole` rule and lowering or `selection`);
-- a Lua pattern for the names of the `wanted` rules; and `scripts`.
-- Gives the `faults`, the `silent` rules that never fired, and how much was run.
return function(options)
  local self = setmetatable(options, Hunt)
  self.faults, self.fired, self.pending, self.silent = {}, {}, {}, {}
  self.case_count, self.input_count, self.rule_count = 0, 0, 0
  for _, target in ipairs(ldag.targets) do
    self.pending[target] = {}
  end
  -- The rules' trees are large and live on, so full collections are what takes the time.
  local mode = collectgarbage "generational"
  self:read_rules()
  for _, rule in ipairs(self.rules) do
    rule.is_wanted = rule.enabled and rule.name:find(self.wanted or "")
    if rule.is_wanted then self:pursue(rule) end
  end
  for _, target in ipairs(ldag.targets) do
    self:flush(target)
  end
  for _, rule in ipairs(self.rules) do
    if rule.is_wanted then self.rule_count = self.rule_count + 1 end
    if rule.is_wanted and not self.fired[rule.name] then table.insert(self.silent, rule) end
  end
  collectgarbage(mode)
  return self
end
