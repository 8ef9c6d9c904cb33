-- Finds what one expression should become. A candidate must agree on the samples, compile to cheaper
-- code, and then be proved; a counterexample becomes a sample.
local Draft = require "ldag.learn.draft"
local Search = require "ldag.suggest.search"
local Session = require "ldag.learn.session"
local cycles = require "ldag.cycles"
local expression = require "ldag.suggest.expression"

local MAX_ROUNDS, MAX_COMPILED, SECONDS = 4, 4, 0.5

---@param term ldag.suggest.Term
---@param index integer
---@return ldag.suggest.Term term with that input frozen, except in what is kept
local function with_frozen(term, index)
  if term.index == index then return { op = "freeze", bits = term.bits, term } end
  if not term[1] or term.flags then return term end
  local copy = { op = term.op, bits = term.bits }
  for place, operand in ipairs(term) do
    copy[place] = with_frozen(operand, index)
  end
  return copy
end

---@class ldag.suggest.Tools
---@field plain ldag.Backend without combines
---@field compiler ldag.Backend the user's
---@field process ldag.prove.Process

---@param tools ldag.suggest.Tools
---@param old ldag.suggest.Term
---@param candidates ldag.suggest.Term[]
---@return ldag.suggest.Term? best
---@return integer gain in cycles
local function cheapest(tools, old, candidates)
  local best, most = nil, 0
  for index = 1, math.min(#candidates, MAX_COMPILED) do
    local text = expression.pair_text(tools.plain, old, candidates[index])
    local estimates = cycles.of(assert(tools.compiler:parse(text)))
    if estimates and estimates.src - estimates.tgt > most then
      best, most = candidates[index], estimates.src - estimates.tgt
    end
  end
  return best, most
end

---@param tools ldag.suggest.Tools
---@param old ldag.suggest.Term
---@param new ldag.suggest.Term
---@return boolean is_proved
---@return integer[]? sample from the counterexample
---@return integer? poisoned an input that is poison in it
local function prove(tools, old, new)
  local session =
    Session.new(expression.pair_text(tools.plain, old, new), "pair", tools.process, SECONDS)
  if not session then return false end
  local verdict = select(2, session:check_pair())
  if not verdict.counterexample then return verdict.status == "proved" end
  local values, sample, poisoned = {}, {}, nil
  for _, input in ipairs(verdict.counterexample.inputs) do
    values[input.name] = input.value
  end
  for node, name in pairs((Draft.names(session.pair))) do
    if node.index then
      local value = values[name] or "0"
      poisoned = value == "poison" and math.min(poisoned or math.huge, node.index + 1) or poisoned
      local number = value == "true" and 1 or tonumber(value:match "%-?%w+") or 0
      sample[node.index + 1] = number & -1 >> 64 - node.bits
    end
  end
  return false, sample, poisoned
end

---@param tools ldag.suggest.Tools
---@param key string an expression
---@return { pair: string, gain: integer }? improvement
return function(tools, key)
  local old = expression.decode(key)
  local search = Search.new(old)
  for _ = 1, MAX_ROUNDS do
    local new, gain = cheapest(tools, old, search:candidates())
    if not new then return nil end
    local is_proved, sample, poisoned = prove(tools, old, new)
    if poisoned then
      new = with_frozen(new, poisoned)
      is_proved, sample = prove(tools, old, new)
    end
    if is_proved then return { pair = expression.encode { old, new }, gain = gain } end
    if not sample or #sample < #search.inputs or not search:exclude(sample) then return nil end
  end
  return nil
end
