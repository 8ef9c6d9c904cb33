-- Whether, in one case, the new code refines the old: wherever the old is defined, the new one is
-- defined, touches no other bytes, and gives the same lanes and memory unless the old were poison.
--
-- What the old code leaves unspecified is the rule's to choose, so a counterexample must hold for
-- every choice. Quantifiers are slow, and the right choice is mostly one of a few; those go first.
local Evaluator = require "ldag.prove.evaluator"
local floats = require "ldag.prove.floats"
local memory = require "ldag.prove.memory"
local probe = require "ldag.prove.probe"
local solve = require "ldag.prove.tactics"
local solve_floats = require "ldag.prove.float_tactics"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

local all, any, no, TRUE, FALSE = term.all, term.any, term.no, term.TRUE, term.FALSE

local MAX_BORROWED_CHOICES = 4

---@class ldag.prove.Refinement
---@field case ldag.prove.Case
---@field evaluator ldag.prove.Evaluator
---@field matches ldag.prove.Term
---@field broken ldag.prove.Term the new code is undefined, or strays, or leaves other memory
---@field lanes { old: ldag.prove.Lane, new: ldag.prove.Lane, excuse?: ldag.prove.Term }[]
---@field has_value? ldag.prove.Term that it matches and the old code is not poison, for an export
---@field has_floats? boolean
---@field is_hasty? boolean a hard formula is not worth a second attempt
---@field query ldag.prove.Query the last
---@field address? ldag.prove.Term of the byte in which memory differs
local Refinement = {}
Refinement.__index = Refinement

---@param evaluator ldag.prove.Evaluator
---@return ldag.prove.Term
local function strays(evaluator)
  local outside = FALSE
  for _, new in ipairs(evaluator.touches) do
    for offset = 0, new.node.is_new and evaluator.kept[new.node] and new.size - 1 or -1 do
      local inside = FALSE
      for _, old in ipairs(evaluator.touches) do
        if not old.node.is_new and (old.node.op == "store" or new.node.op ~= "store") then
          inside = any(inside, all(old.happens, memory.has_byte(old, new.address, offset)))
        end
      end
      outside = any(outside, all(new.happens, no(inside)))
    end
  end
  return outside
end

---@private
---@return ldag.prove.Term
function Refinement:memory_differs()
  local evaluator, states = self.evaluator, self.case.memory
  if not states then return FALSE end
  local state = states.old.store and states.old or states.new
  local base = state.store and evaluator:touches_of(state.store)[1].address or term.constant(0, 64)
  self.address = term.add(base, self.case:variable(64))
  local old = evaluator:read(states.old, self.address, 1)[1]
  local new = evaluator:read(states.new, self.address, 1)[1]
  local wrong = term.bor(term.bxor(old.bits, new.bits), new.poison)
  return no(term.is(term.band(wrong, term.complement(old.poison)), 0))
end

---@param case ldag.prove.Case
---@return ldag.prove.Refinement
function Refinement.new(case)
  local evaluator = Evaluator.new(case)
  local self = setmetatable({ case = case, evaluator = evaluator, lanes = {} }, Refinement)
  for _, pair in ipairs(case.pairs) do
    evaluator:keep(pair.new)
  end
  local state = case.memory and case.memory.new
  while state and state.store do
    evaluator:keep(state.store)
    state = state.before
  end
  for _, node in ipairs(case.nodes) do
    evaluator:value(node)
  end
  for _, pair in ipairs(case.pairs) do
    local new = evaluator:value(pair.new)
    -- The users of another node than the root may run where the root does not.
    local excuse = pair.old ~= case.root and evaluator:undefined_until(pair.old) or nil
    for index, old in ipairs(evaluator:value(pair.old)) do
      if index == 1 or not case.splats then
        table.insert(self.lanes, { old = old, new = new[index], excuse = excuse })
      end
    end
  end
  for node in pairs(evaluator.lanes) do
    self.has_floats = self.has_floats or types.is_float(node.type)
  end
  local differs, matches = self:memory_differs(), case.assumed
  for _, fact in ipairs(case.facts) do
    matches = all(matches, fact(evaluator))
  end
  self.matches, self.broken = matches, any(evaluator.new_undefined, strays(evaluator), differs)
  return self
end

---That the rule matches and is wrong, for given choices of the old code or else for unknown ones.
---@private
---@param picks? table<ldag.prove.Term, ldag.prove.Term>
---@return ldag.prove.Term
function Refinement:violation(picks)
  local function fixed(x)
    return picks and next(picks) and term.substitute(x, picks) or x
  end
  local function variable(bits)
    return self.case:variable(bits)
  end
  local wrong, wrong_elsewhere = fixed(self.broken), FALSE
  for _, pair in ipairs(self.lanes) do
    local old, new = fixed(pair.old.bits), pair.new.bits
    -- Under a quantifier the index of a differing bit would depend on the choice.
    local differs = picks and probe(old, new, variable) or no(term.equal(old, new))
    local is_wrong = all(no(fixed(pair.old.poison)), any(pair.new.poison, differs))
    if pair.excuse then
      wrong_elsewhere = any(wrong_elsewhere, all(no(fixed(pair.excuse)), is_wrong))
    else
      wrong = any(wrong, is_wrong)
    end
  end
  wrong = all(no(fixed(self.evaluator.old_undefined)), wrong)
  return all(fixed(self.matches), any(wrong, wrong_elsewhere))
end

---With floats, the root gives the NaN or the zero that the new code gives. Another node does as it
---would without freedom, or as the new node does that has its value, or else its rank.
---@private
---@param as_new fun(choice: ldag.prove.Choice): ldag.prove.Term
---@return (fun(choice: ldag.prove.Choice): ldag.prove.Term)[]
function Refinement:float_guesses(as_new)
  local twins, taken = {}, {}
  for _, by_value in ipairs { true, false } do
    for _, choice in ipairs(self.evaluator.old_choices) do
      for _, other in ipairs(self.evaluator.new_choices) do
        local is_like = other.guess == choice.guess
          or not by_value and other.lane == choice.lane and other.guess.bits == choice.guess.bits
        if is_like and other.node.is_new and not twins[choice] and not taken[other] then
          twins[choice], taken[other] = other.variable, true
        end
      end
    end
  end
  local function guess(others)
    return function(choice)
      local is_result = choice.node.replaced and choice.variable.bits > 1
      return is_result and as_new(choice) or others(choice)
    end
  end
  return {
    guess(function(choice)
      return choice.guess
    end),
    guess(function(choice)
      return twins[choice] or term.constant(0, choice.variable.bits)
    end),
    guess(as_new),
  }
end

---Ways to pick the old code's choices, in two rounds: what the new code has, and what would undo a
---sum or an exclusive or.
---@private
---@return (fun(choice: ldag.prove.Choice): ldag.prove.Term)[][]
function Refinement:guesses()
  local new_choices, zeros = self.evaluator.new_choices, {}
  local function from_lanes(compute)
    return function(choice)
      local pair = self.lanes[choice.lane] or self.lanes[1]
      return pair and compute(pair.new.bits, term.substitute(pair.old.bits, zeros)) or choice.guess
    end
  end
  for _, choice in ipairs(self.evaluator.old_choices) do
    zeros[choice.variable] = term.constant(0, choice.variable.bits)
  end
  local first = {
    function(choice)
      return zeros[choice.variable]
    end,
    function(choice)
      return choice.guess
    end,
    from_lanes(function(new)
      return new
    end),
  }
  if self.has_floats then return { self:float_guesses(first[3]) } end
  for rank = 1, math.min(#new_choices, MAX_BORROWED_CHOICES) do
    table.insert(first, function(choice)
      local in_lane = {}
      for _, other in ipairs(new_choices) do
        if other.lane == choice.lane then table.insert(in_lane, other.variable) end
      end
      return in_lane[rank] or choice.guess
    end)
  end
  local second = {
    from_lanes(term.subtract),
    from_lanes(term.bxor),
    from_lanes(function(new, old)
      return term.subtract(old, new)
    end),
    function(choice)
      return term.constant(1, choice.variable.bits)
    end,
  }
  return { first, second }
end

---@private
---@param query ldag.prove.Query
---@return ldag.prove.Answer
function Refinement:solve(query)
  if self.has_floats and not query.bound then return solve_floats(self, query) end
  if self.is_hasty or self.evaluator.old_choices[1] then return (self.case.process:check(query)) end
  return solve(self.case, query)
end

---The inputs that beat every guess mostly beat every choice, and with them the question is small.
---@private
---@param query ldag.prove.Query with bound variables; the process has a model for the guesses
---@return ldag.prove.Query
function Refinement:at_model(query)
  local process, values, pinned = self.case.process, {}, TRUE
  for _, variable in ipairs(process.declared) do
    values[variable] = term.of_value(process:value(variable), variable.bits)
    pinned = all(pinned, term.equal(variable, values[variable]))
  end
  local formula = all(pinned, term.substitute(query.formula, values))
  return { formula = formula, bound = query.bound, seconds = query.seconds }
end

---@private
---@param seconds number
---@param known? table<string, ldag.prove.Answer>
---@return ldag.prove.Answer
function Refinement:search(seconds, known)
  local process, choices = self.case.process, self.evaluator.old_choices
  local query = { formula = TRUE, seconds = seconds, known = known }
  for _, round in ipairs(choices[1] and self:guesses() or {}) do
    for _, guess in ipairs(round) do
      local picks, earlier = {}, {}
      for _, choice in ipairs(choices) do
        local pick = term.resize(term.substitute(guess(choice), earlier), choice.variable.bits)
        picks[choice.variable], earlier[choice.variable] = pick, pick
      end
      query.formula = all(query.formula, self:violation(picks))
    end
    local answer = self.has_floats and solve_floats(self, query) or process:check(query)
    if answer ~= "sat" then return answer end
  end
  for index, choice in ipairs(choices) do
    query.bound = query.bound or {}
    query.bound[index] = choice.variable
  end
  query.formula = all(query.formula, self:violation(not query.bound and {} or nil))
  self.query = self.has_floats and query.bound and self:at_model(query) or query
  if self.query ~= query and process:check(self.query) == "sat" then return "sat" end
  self.query = query
  return self:solve(query)
end

---Whether the old code makes each of its choices for one lane alone.
---@private
---@return boolean
function Refinement:has_separate_lanes()
  local owners, is_separate = {}, true
  for _, choice in ipairs(self.evaluator.old_choices) do
    owners[choice.variable] = true
  end
  local function claim(owner, seen, ...)
    for _, x in ipairs { ... } do
      if not seen[x] then
        seen[x] = true
        if owners[x] then
          is_separate, owners[x] = is_separate and owners[x] == true and owner ~= self, owner
        end
        claim(owner, seen, table.unpack(x))
      end
    end
  end
  if not next(owners) then return true end
  claim(self, {}, self.matches, self.broken, self.evaluator.old_undefined)
  for _, lane in ipairs(self.lanes) do
    claim(lane, {}, lane.old.bits, lane.old.poison, lane.new.bits, lane.new.poison)
  end
  return is_separate
end

---The lanes of a vector mostly give one formula. So they are tried one by one.
---@private
---@param seconds number
---@param known? table<string, ldag.prove.Answer>
---@return ldag.prove.Answer
function Refinement:search_lanes(seconds, known)
  local lanes, broken, answer = self.lanes, self.broken, nil
  if not (lanes[2] and not self.case.pairs[2] and self:has_separate_lanes()) then
    return self:search(seconds, known)
  end
  for _, lane in ipairs(lanes) do
    self.lanes = { lane }
    answer = self:search(seconds, known)
    self.broken = FALSE
    if answer ~= "unsat" then break end
  end
  self.lanes, self.broken = lanes, broken
  return answer
end

---@private
---@return ldag.prove.Term old whether an old node has a flag that lets its value change
---@return ldag.prove.Term added whether a new one has one that no old one has
function Refinement:licences()
  local old, added = FALSE, FALSE
  for _, name in ipairs(self.has_floats and floats.LICENCES or {}) do
    local had, has = FALSE, FALSE
    for _, node in ipairs(self.case.nodes) do
      had = any(had, node.flags[name] or FALSE)
    end
    for _, made in ipairs(self.evaluator.new_nodes) do
      has = any(has, made.flags[name] or FALSE)
    end
    old, added = any(old, had), any(added, all(has, no(had)))
  end
  return old, added
end

---Looks for a counterexample. After "sat" it is the process's model. "fast-math" says that the answer
---hangs on a flag without a model.
---@param seconds number for each query
---@param known? table<string, ldag.prove.Answer> see `ldag.prove.Query`
---@return ldag.prove.Answer
function Refinement:check(seconds, known)
  local answer, licensed, added = self:search_lanes(seconds, known), self:licences()
  if answer == "sat" and licensed ~= FALSE then
    self.matches = all(self.matches, no(licensed))
    return self:search_lanes(seconds, known) == "sat" and "sat" or "fast-math"
  elseif answer == "unsat" and added ~= FALSE then
    local query = { formula = all(self.matches, added), seconds = seconds, known = known }
    return self.case.process:check(query) == "unsat" and "unsat" or "fast-math"
  end
  return answer
end

---After "sat": makes the counterexample one without poison, if there is such a one.
---@return boolean has_model
function Refinement:simplify_model()
  local process, query = self.case.process, self.query
  local formula = query.formula
  for _, node in ipairs(self.case.nodes) do
    for _, lane in ipairs(node.op == "input" and self.evaluator:value(node) or {}) do
      query.formula = all(query.formula, no(lane.poison))
    end
  end
  for _, is_poison in ipairs(self.evaluator.poison_states) do
    query.formula = all(query.formula, no(is_poison))
  end
  if query.formula == formula or process:check(query) == "sat" then return true end
  query.formula, query.known = formula, nil
  return self:solve(query) == "sat"
end

return Refinement
