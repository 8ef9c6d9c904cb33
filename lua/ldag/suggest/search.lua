-- Searches for a cheaper expression that agrees with a given one on sample inputs.
--
-- Candidates have at most two operations, over the inputs, the terms that are kept anyway, and
-- constants that are derived from the expression's own. Each is tried on a few probes, and nearly all
-- fail on the first. Where an operation can be undone, its constant is solved for.
local arithmetic = require "ldag.suggest.arithmetic"
local expression = require "ldag.suggest.expression"
local new_random = require "ldag.test.random"
local words = require "ldag.words"

local binary, evaluate, mask_of, cost =
  arithmetic.binary, arithmetic.evaluate, arithmetic.mask, expression.cost

local SAMPLES, PROBES, INNER_CONSTANTS = 240, 10, 14

local plain_ops = words "band bor bxor add sub shl lshr ashr rotl umin umax smin smax usub_sat mul"
local truth_ops, compares = words "band bor bxor", words "eq ne ult ugt slt sgt ule uge sle sge"
local is_shift = { shl = true, lshr = true, ashr = true, rotl = true }
local is_ordered = { sub = true, shl = true, lshr = true, ashr = true, usub_sat = true }
local is_strict = { eq = true, ne = true, ult = true, ugt = true, slt = true, sgt = true }

---@class ldag.suggest.Search
---@field old ldag.suggest.Term
---@field budget number the cost of what dies with the root
---@field leaves ldag.suggest.Term[] inputs and kept terms
---@field inputs ldag.suggest.Term[]
---@field constants table<integer, ldag.suggest.Term[]> by width, the likelier first
---@field samples table[] on which the expression has a value, which is each one's `wanted`
---@field needed integer a bit for each input that is seen to matter
---@field probes table[]
---@field ever_set integer the bits that some sample's value has
---@field always_set integer
local Search = {}
Search.__index = Search

---@param own ldag.suggest.Term[] constants
---@param widths table<integer, true>
---@param bits integer
---@return ldag.suggest.Term[]
local function derived_constants(own, widths, bits)
  local list, seen, mask, values = {}, {}, mask_of(bits), {}
  local function add(...)
    for _, value in ipairs { ... } do
      value = value & mask
      list[#list + 1] = not seen[value] and { op = "const", bits = bits, value = value } or nil
      seen[value] = true
    end
  end
  for index, term in ipairs(own) do
    values[index] = term.value
    add(term.value, arithmetic.unary.sext(term.value, 1 << term.bits - 1))
  end
  add(0, 1, -1, bits - 1)
  for first, a in ipairs(values) do
    for second, b in ipairs(values) do
      if first ~= second then
        add(a + b, a - b, a & b, b >= 0 and a << b or 0, b >= 0 and a >> b or 0)
      end
    end
  end
  for _, a in ipairs(values) do
    add(~a, -a, a + 1, a - 1, a ~= 0 and arithmetic.popcount(a - 1 & ~a) or 0)
    if a > 0 and a < bits then add(1 << a, (1 << a) - 1, -1 << a, mask >> a, bits - a) end
    for _, b in ipairs(values) do
      add(a | b, a ~ b, a * b, b >= 0 and a + 1 << b or 0)
    end
  end
  for other = 2, 64 do
    if widths[other] then
      add(mask_of(other), 1 << other - 1, mask_of(other) + 1, other - 1, bits - other)
    end
  end
  return list
end

---@private
---@param sample table a value for each input
---@return integer? value
function Search:add_sample(sample)
  sample.wanted = evaluate(self.old, sample)
  self.samples[#self.samples + 1] = sample.wanted and sample or nil
  return sample.wanted
end

---Half of the samples differ from the one before in a single input, which shows whether that matters.
---@private
function Search:draw_samples()
  local random, last = new_random(1), {}
  local function draw(input)
    local near, kind = random:pick(self.constants[input.bits]).value, random:between(1, 8)
    local value = kind <= 2 and random:bits()
      or kind == 3 and random:integer(input.bits)
      or kind == 4 and random:between(0, 40)
      or near + random:pick { 0, 0, 0, 1, -1 }
    return value & mask_of(input.bits)
  end
  for turn = 1, SAMPLES do
    local sample, changed = {}, last.wanted and turn % 2 == 0 and random:between(1, #self.inputs)
    for index, input in ipairs(self.inputs) do
      local twin = index > 1 and random:chance(15) and sample[index - 1] & mask_of(input.bits)
      sample[index] = changed and changed ~= index and last[index] or twin or draw(input)
    end
    local value = self:add_sample(sample)
    if changed and value and value ~= last.wanted then self.needed = self.needed | 1 << changed end
    last = value and sample or last
  end
end

---@param old ldag.suggest.Term
---@return ldag.suggest.Search
function Search.new(old)
  local self =
    { old = old, budget = 0, leaves = {}, inputs = {}, constants = {}, samples = {}, needed = 0 }
  local own, widths, lives, terms = {}, {}, {}, expression.terms { old }
  for index = #terms, 1, -1 do
    local term = terms[index]
    lives[term], widths[term.bits] = lives[term] or term.is_kept, true
    for _, operand in ipairs(lives[term] and term or {}) do
      lives[operand] = true
    end
    self.budget = self.budget + (lives[term] and 0 or cost(term.op))
  end
  for _, term in ipairs(terms) do
    term.reads, term.cost = term.index and 1 << term.index or 0, 0
    for _, operand in ipairs(term) do
      term.reads = term.reads | operand.reads
    end
    if term.index then self.inputs[term.index] = term end
    if term.value or term.index or lives[term] then
      table.insert(term.value and own or self.leaves, term)
    end
  end
  for bits in pairs(widths) do
    self.constants[bits] = derived_constants(own, widths, bits)
  end
  setmetatable(self, Search):draw_samples()
  return self
end

---Takes in a counterexample, which becomes a probe.
---@param sample table a value for each input
---@return boolean is_of_use
function Search:exclude(sample)
  if not self:add_sample(sample) then return false end
  table.insert(self.samples, 1, table.remove(self.samples))
  return true
end

---Samples with as many different values as can be, and then in turns.
---@private
function Search:choose_probes()
  local probes, times, taken = {}, {}, {}
  for most = 1, PROBES do
    for _, sample in ipairs(self.samples) do
      if #probes < PROBES and not taken[sample] and (times[sample.wanted] or 0) < most then
        probes[#probes + 1], taken[sample], times[sample.wanted] = sample, true, most
      end
    end
  end
  self.probes = probes
end

---@private
---@param term ldag.suggest.Term
---@return integer[]? values at the probes; nil if it lacks one
function Search:values(term)
  local values = {}
  for index, probe in ipairs(self.probes) do
    values[index] = evaluate(term, probe)
    if not values[index] then return nil end
  end
  return values
end

---@param op string
---@param bits integer
---@param ... ldag.suggest.Term
---@return ldag.suggest.Term
local function make(op, bits, ...)
  local term = { op = op, bits = bits, cost = cost(op), reads = 0, ... }
  for _, operand in ipairs { ... } do
    term.cost, term.reads = term.cost + (operand.cost or 0), term.reads | (operand.reads or 0)
  end
  return term
end

---Calls `visit` with each operation on `term` and a leaf or a constant, where it can have the width.
---@private
---@param term ldag.suggest.Term
---@param wanted integer? a width
---@param constants fun(op: string, term: ldag.suggest.Term): ldag.suggest.Term[]
---@param visit fun(op: string, bits: integer, x: table, y?: table, z?: table)
function Search:extend(term, wanted, constants, visit)
  local bits, room = term.bits, self.budget - term.cost
  local missing = wanted and self.needed & ~term.reads or 0
  local function each(ops, result)
    for _, op in ipairs((wanted or result) == result and ops or {}) do
      local fits = cost(op) < room
      for _, leaf in ipairs(fits and self.leaves or {}) do
        if leaf.bits == bits and leaf ~= term and missing & ~leaf.reads == 0 then
          visit(op, result, term, leaf)
          if is_ordered[op] then visit(op, result, leaf, term) end
        end
      end
      for _, constant in ipairs(fits and missing == 0 and constants(op, term) or {}) do
        local value = constant.value
        if
          (result == bits or is_strict[op]) and (not is_shift[op] or value > 0 and value < bits)
        then
          if op ~= "sub" then visit(op, result, term, constant) end
        end
        if op == "sub" or op == "shl" and value == 1 then visit(op, result, constant, term) end
      end
    end
  end
  each(bits == 1 and truth_ops or plain_ops, bits)
  if bits > 1 then each(compares, 1) end
  for other = 1, missing == 0 and 64 or 0 do
    if self.constants[other] and other ~= bits and (wanted or other) == other then
      for _, op in ipairs(other < bits and { "trunc" } or { "zext", "sext" }) do
        if cost(op) < room then visit(op, other, term) end
      end
    end
  end
  if bits > 1 and wanted == bits and missing == 0 and cost "abs" < room then
    visit("abs", bits, term)
  end
end

---The constants for the last operation. If it can be undone, there is only one.
---@private
---@param op string
---@param term ldag.suggest.Term
---@return ldag.suggest.Term[]
function Search:last_constants(op, term)
  local x, wanted, value = term.values[1], self.probes[1].wanted, nil
  if op == "add" or op == "sub" or op == "bxor" then
    value = op == "add" and wanted - x or op == "sub" and wanted + x or wanted ~ x
  elseif op == "band" or op == "bor" then
    value = op == "band" and self.ever_set or self.always_set
  elseif op == "eq" or op == "ne" then
    local place = wanted == (op == "eq" and 1 or 0) and 1 or 2
    value = term.values[place] or x
  end
  return value and { { op = "const", bits = term.bits, value = value & mask_of(term.bits) } }
    or self.constants[term.bits]
end

---@private
---@param conditions ldag.suggest.Term[]
---@param accept fun(term: ldag.suggest.Term)
function Search:try_selects(conditions, accept)
  local bits, arms = self.old.bits, {}
  for _, leaf in ipairs(self.leaves) do
    arms[#arms + 1] = leaf.bits == bits and leaf or nil
  end
  local function arm_for(condition, side)
    local constant
    for _, arm in ipairs(arms) do
      local agrees = arm.values ~= nil
      for index, probe in ipairs(self.probes) do
        agrees = agrees and (condition.values[index] ~= side or arm.values[index] == probe.wanted)
      end
      if agrees then return arm end
    end
    for index, probe in ipairs(self.probes) do
      if condition.values[index] == side then
        if (constant or probe.wanted) ~= probe.wanted then return nil end
        constant = probe.wanted
      end
    end
    return constant and { op = "const", bits = bits, value = constant }
  end
  for _, condition in ipairs(conditions) do
    local is_possible = condition.bits == 1 and condition.cost + cost "select" < self.budget
    local yes = is_possible and arm_for(condition, 1)
    local no = yes and arm_for(condition, 0)
    if no then accept(make("select", bits, condition, yes, no)) end
  end
end

---An address is one of the pointers and an offset.
---@private
---@return ldag.suggest.Term[]
function Search:address_candidates()
  local found, integers, bases = {}, {}, {}
  for _, leaf in ipairs(self.leaves) do
    table.insert(expression.type_of(leaf) == "ptr" and bases or integers, leaf)
  end
  for _, base in ipairs(bases) do
    local offsets =
      { old = { op = "sub", bits = 64, self.old, base }, leaves = integers, samples = {} }
    offsets.budget, offsets.constants = self.budget - cost "ptradd", self.constants
    offsets.needed = self.needed & ~base.reads
    setmetatable(offsets, Search)
    for _, sample in ipairs(self.samples) do
      offsets:add_sample { table.unpack(sample) }
    end
    for _, offset in ipairs(offsets:candidates()) do
      local is_zero = offset.value == 0
      found[#found + 1] = is_zero and base
        or offsets.budget > 0 and make("ptradd", 64, base, offset)
        or nil
    end
  end
  return found
end

---@return ldag.suggest.Term[] candidates that agree on all samples, the cheapest first
function Search:candidates()
  local bits, found, terms = self.old.bits, {}, {}
  if #self.samples < PROBES then return found end
  if self.old.op == "ptradd" then return self:address_candidates() end
  self:choose_probes()
  local probes = self.probes
  self.ever_set, self.always_set = 0, -1
  for _, sample in ipairs(self.samples) do
    self.ever_set, self.always_set = self.ever_set | sample.wanted, self.always_set & sample.wanted
  end
  local function accept(term)
    for _, sample in ipairs(self.samples) do
      if evaluate(term, sample) ~= sample.wanted then return end
    end
    found[#found + 1], term.order = term, #found
  end
  local function finish(op, result, x, y)
    local compute, sign, left, right = binary[op], 1 << x.bits - 1, x.values, y and y.values
    for index = 1, y and 3 or 0 do
      local value = compute(x.value or left[index], y.value or right[index], sign | sign - 1, sign)
      if value ~= probes[index].wanted then return end
    end
    accept(make(op, result, x, y))
  end
  local function last_constants(op, term)
    return self:last_constants(op, term)
  end
  local function first_constants(op, term)
    local all = self.constants[term.bits]
    return is_shift[op] and all or table.move(all, 1, INNER_CONSTANTS, 1, {})
  end

  accept { op = "const", bits = bits, value = probes[1].wanted, cost = 0 }
  local seen, leaves = {}, {}
  for _, leaf in ipairs(self.leaves) do
    leaf.values = self:values(leaf)
    leaves[#leaves + 1] = leaf.values and leaf
    if leaf.bits == bits then accept(leaf) end
  end
  self.leaves = leaves
  for _, leaf in ipairs(found[1] and {} or leaves) do
    self:extend(leaf, bits, last_constants, finish)
  end
  self:try_selects(found[1] and {} or leaves, accept)
  for _, leaf in ipairs(found[1] and {} or leaves) do
    self:extend(leaf, nil, first_constants, function(op, result, x, y)
      local term = cost(op) + cost "trunc" < self.budget and make(op, result, x, y)
      local values = term and self:values(term)
      -- Few probes cannot tell compares apart.
      local key = values and (result == 1 and #terms or result .. " " .. table.concat(values, " "))
      if key and not seen[key] then
        terms[#terms + 1], seen[key], term.values = term, true, values
      end
    end)
  end
  for _, term in ipairs(terms) do
    self:extend(term, bits, last_constants, finish)
  end
  self:try_selects(terms, accept)
  table.sort(found, function(first, second)
    return first.cost < second.cost or first.cost == second.cost and first.order < second.order
  end)
  return found
end

return Search
