-- Finds expressions for the constants of a result, and a guard, from narrow worlds.
--
-- The expressions are those that make the rule right for the most constants. The guard is grown one
-- condition at a time, as in FOIL (Quinlan, 1990): each keeps many points where the rule is right, and
-- excludes many where it is wrong. A point that the prover adds counts like any other.
local Draft = require "ldag.learn.draft"
local World = require "ldag.learn.world"
local formulas = require "ldag.learn.formulas"

local MAX_CAPTURE_BITS, MAX_POINTS, MAX_RANKING_WORK, MAX_LABELLING_WORK = 16, 4096, 60000, 1500000
local MAX_CANDIDATES, FINALISTS, MAX_CHOICES = 1500, 4, 24
local MAX_SAMPLE, MAX_CONDITIONS = 400, 3
-- A formula with one more symbol must cover this much more, since people are to read it.
local BREVITY, SAME_CONSTANT_SIZE = 0.93, -8
local ROUNDS = {
  { points = 16, survivors = 2000 },
  { points = 64, survivors = 200 },
  { points = 500, survivors = 1 },
}
local CAPTURE_NAMES = { "a", "b", "c", "d" }

---@class ldag.learn.Search
---@field draft ldag.learn.Draft
---@field captures ldag.learn.Node[]
---@field outputs ldag.learn.Node[] the constants of the result
---@field widths integer[] the pair's own, without i1
---@field worlds ldag.learn.World[]
---@field vocabulary ldag.learn.Vocabulary
---@field conditions ldag.learn.Formula[]
---@field anchors table<integer, string>
---@field chosen ldag.learn.Formula[] by output
---@field right ldag.learn.Point[]
---@field wrong ldag.learn.Point[]
---@field refuted ldag.learn.Point[] by the prover
local Search = {}
Search.__index = Search
Search.MAX_CAPTURES = #CAPTURE_NAMES

---@param first { score: number, order: integer }
---@param second { score: number, order: integer }
---@return boolean
local function by_score(first, second)
  return first.score > second.score or first.score == second.score and first.order < second.order
end

---Some of a list, the same each time, with no regard for any period that it has.
---@generic T
---@param list T[]
---@param count number
---@return T[]
local function spread(list, count)
  if #list <= count then return list end
  local part = {}
  for index = 1, count // 1 do
    part[index] = list[math.floor(index * 0.6180339887 % 1 * #list) + 1]
  end
  return part
end

---@param world ldag.learn.World
---@param nodes ldag.learn.Node[]
---@return ldag.learn.Point[]
local function points_of(world, nodes)
  local sizes, total = {}, 0
  for index, node in ipairs(nodes) do
    sizes[index], total = world.widths[node.bits], total + world.widths[node.bits]
  end
  local points = total <= MAX_CAPTURE_BITS and World.combinations(sizes) or {}
  for _, point in ipairs(points) do
    point.widths, point.world = world.widths, world
  end
  return points
end

---Each way to narrow the widths that keeps their order.
---@param widths integer[]
---@return table<integer, integer>[]
local function narrowings(widths)
  local rows = ({
    { { 4 }, { 5 }, { 3 }, { 6 }, { 2 }, { 1 } },
    { { 2, 4 }, { 3, 5 }, { 3, 6 }, { 3, 4 }, { 2, 5 }, { 4, 5 }, { 1, 3 }, { 1, 2 } },
    { { 2, 3, 4 }, { 2, 4, 5 }, { 1, 2, 4 }, { 2, 3, 5 }, { 3, 4, 6 } },
  })[#widths] or {}
  local list = {}
  for index, row in ipairs(rows) do
    list[index] = { [1] = 1 }
    for place, bits in ipairs(widths) do
      list[index][bits] = row[place]
    end
  end
  return list
end

---@param point ldag.learn.Point
---@param values integer[] of the result's constants
---@return boolean? holds
local function holds_at(point, values)
  local key = table.concat(values, " ")
  point.answers = point.answers or {}
  if point.answers[key] == nil then
    local constants = table.move(values, 1, #values, #point + 1, { table.unpack(point) })
    local holds = point.world:holds(constants)
    point.answers[key] = holds == nil and "void" or holds
  end
  if point.answers[key] ~= "void" then return point.answers[key] end
  return nil
end

---For each constant of the result, the values at a point with which some values of the others do.
---@private
---@param point ldag.learn.Point
---@param choices integer[][]
---@return table[] sets each with its `count`
function Search:possible_results(point, choices)
  local possible, constants = {}, { table.unpack(point) }
  for index = 1, #self.outputs do
    possible[index] = { count = 0 }
  end
  for _, values in ipairs(choices) do
    local holds = point.world:holds(table.move(values, 1, #values, #point + 1, constants))
    if holds == nil then break end
    for index, value in ipairs(holds and values or {}) do
      local set = possible[index]
      set.count, set[value] = set.count + (set[value] and 0 or 1), true
    end
  end
  return possible
end

---@private
---@return ldag.learn.Formula[][] finalists for each constant of the result, the best first
function Search:rank_results()
  local samples, finalists = {}, {}
  for _, world in ipairs { table.unpack(self.worlds, 1, self.outputs[1] and 3 or 0) } do
    local choices = points_of(world, self.outputs)
    for _, point in ipairs(choices[1] and spread(world.points, MAX_RANKING_WORK / #choices) or {}) do
      local possible = self:possible_results(point, choices)
      if possible[1].count > 0 then
        table.insert(samples, { point = point, possible = possible })
      end
    end
  end
  samples = spread(samples, MAX_SAMPLE)
  for index, output in ipairs(self.outputs) do
    local candidates = formulas.results(self.vocabulary, output.value, output.bits)
    local ranked, seen = {}, {}
    candidates = { table.unpack(candidates, 1, math.min(#candidates, MAX_CANDIDATES)) }
    table.insert(candidates, formulas.literal(output.value, Draft.literal(output)))
    for order, formula in ipairs(candidates) do
      -- A constant that is on both sides most likely means the same on both.
      local is_same = formula.capture and self.captures[formula.capture] == output
      if is_same then
        formula = { text = formula.text, at = formula.at, size = SAME_CONSTANT_SIZE }
      end
      local score, values = 0, {}
      for place, sample in ipairs(samples) do
        local value, possible = formula.at(sample.point), sample.possible[index]
        values[place] = value and value & (1 << sample.point.widths[output.bits]) - 1 or ""
        score = score + (possible[values[place]] and 1 / possible.count or 0)
      end
      local behaviour = table.concat(values, " ")
      if not seen[behaviour] then
        seen[behaviour] = true
        table.insert(ranked, { formula, score = score * BREVITY ^ formula.size, order = order })
      end
    end
    table.sort(ranked, by_score)
    finalists[index] = {}
    for place = 1, math.min(#ranked, FINALISTS) do
      finalists[index][place] = ranked[place][1]
    end
  end
  return finalists
end

---@private
---@param chosen ldag.learn.Formula[]
---@param points ldag.learn.Point[]
---@return ldag.learn.Point[] right
---@return ldag.learn.Point[] wrong
function Search:label(chosen, points)
  local right, wrong = {}, {}
  for _, point in ipairs(points) do
    local values = {}
    for index, formula in ipairs(chosen) do
      local value = values[index - 1] ~= false and formula.at(point)
      values[index] = value and value & (1 << point.widths[self.outputs[index].bits]) - 1 or false
    end
    local holds = values[#chosen] ~= false and holds_at(point, values)
    if holds then
      table.insert(right, point)
    elseif holds == false and values[#chosen] ~= false then
      table.insert(wrong, point)
    end
  end
  return right, wrong
end

---@private
function Search:choose_results()
  local choices, points = { { size = 0 } }, {}
  for index, finalists in ipairs(self:rank_results()) do
    local longer = {}
    for rank, formula in ipairs(finalists) do
      for _, earlier in ipairs(choices) do
        local choice = table.move(earlier, 1, index - 1, 1, { size = earlier.size + formula.size })
        choice[index], choice.rank = formula, (earlier.rank or 0) + rank + #longer / 1000
        table.insert(longer, choice)
      end
    end
    table.sort(longer, function(first, second)
      return first.rank < second.rank
    end)
    choices = table.move(longer, 1, MAX_CHOICES, 1, {})
  end
  for _, world in ipairs(self.worlds) do
    table.move(world.points, 1, #world.points, #points + 1, points)
  end
  local sample, best = spread(points, 3 * MAX_SAMPLE), -1
  for _, choice in ipairs(choices) do
    local score = choices[2] and #self:label(choice, sample) * BREVITY ^ choice.size or 0
    if score > best then
      self.chosen, best = choice, score
    end
  end
  self.right, self.wrong = self:label(self.chosen, points)
end

---@param draft ldag.learn.Draft whose constants are all still literal
---@param captures ldag.learn.Node[] those that are to get a name
---@return ldag.learn.Search? search nil if the pair has no narrow form
function Search.new(draft, captures)
  local pair = draft.pair
  local self =
    { draft = draft, captures = captures, outputs = {}, widths = {}, worlds = {}, refuted = {} }
  setmetatable(self, Search)
  local _, anchors = Draft.names(pair)
  local example, named, seen = { widths = {} }, {}, {}
  local function add_output(node)
    if node.value and node.bits > 1 and not seen[node] then table.insert(self.outputs, node) end
    seen[node] = true
  end
  for _, node in ipairs(pair.nodes) do
    if not anchors[node.bits] and node.bits > 1 then return nil end
    if not example.widths[node.bits] and node.bits > 1 then table.insert(self.widths, node.bits) end
    example.widths[node.bits] = node.bits
    for _, operand in ipairs(not node.is_old and node or {}) do
      add_output(operand)
    end
  end
  add_output(pair.new)
  table.sort(self.widths)
  for index, node in ipairs(captures) do
    example[index] = node.value
    named[index] = { name = captures[2] and CAPTURE_NAMES[index] or "c", bits = node.bits }
  end
  local unknowns =
    table.move(self.outputs, 1, #self.outputs, #captures + 1, { table.unpack(captures) })
  for _, widths in ipairs(narrowings(self.widths)) do
    local world = World.new(draft, widths, unknowns, #captures)
    local points = world and points_of(world, captures) or {}
    if world and points[1] then
      world.points = spread(points, math.min(MAX_POINTS, MAX_LABELLING_WORK / #world.inputs))
      table.insert(self.worlds, world)
    end
  end
  if not self.worlds[1] then return nil end
  self.vocabulary = formulas.vocabulary(named, anchors, self.widths, example)
  self.anchors, self.conditions = anchors, formulas.conditions(self.vocabulary)
  self:choose_results()
  return self
end

---@param points ldag.learn.Point[]
---@param condition ldag.learn.Formula
---@return ldag.learn.Point[]
local function where(points, condition)
  local kept, at = {}, condition.at
  for _, point in ipairs(points) do
    kept[#kept + 1] = at(point) and point or nil
  end
  return kept
end

---@param points ldag.learn.Point[]
---@param condition ldag.learn.Formula
---@return number
local function share_where(points, condition)
  local count, at = 0, condition.at
  for index = 1, #points do
    if at(points[index]) then count = count + 1 end
  end
  return count / #points
end

---There are tens of thousands of conditions, so most are dismissed on a few points.
---@private
---@param right ldag.learn.Point[]
---@param wrong ldag.learn.Point[]
---@param caution number how much more than usual it counts to keep the right points
---@return ldag.learn.Formula?
function Search:best_condition(right, wrong, caution)
  local before, conditions = math.log(#right / (#right + #wrong)), self.conditions
  for _, round in ipairs(ROUNDS) do
    local some_right, some_wrong, ranked =
      spread(right, round.points), spread(wrong, round.points), {}
    for order, condition in ipairs(conditions) do
      local share = share_where(some_right, condition)
      local kept = share * #right
      local left = kept > 0 and share_where(some_wrong, condition) * #wrong
      local gain = left and share ^ caution * (math.log(kept / (kept + left)) - before) or 0
      if gain > 1e-12 then
        table.insert(ranked, { condition, score = gain * BREVITY ^ condition.size, order = order })
      end
    end
    table.sort(ranked, by_score)
    conditions = {}
    for place = 1, math.min(#ranked, round.survivors) do
      conditions[place] = ranked[place][1]
    end
  end
  return conditions[1]
end

---@private
---@param caution number
---@return ldag.learn.Formula[]? guard
---@return integer? kept how many right points it allows
function Search:grow_guard(caution)
  local all_wrong = table.move(
    self.refuted,
    1,
    #self.refuted,
    #self.wrong + 1,
    table.move(self.wrong, 1, #self.wrong, 1, {})
  )
  local guard, right, wrong = {}, self.right, all_wrong
  while wrong[1] do
    local condition = #guard <= MAX_CONDITIONS
      and right[1]
      and self:best_condition(right, wrong, caution)
    if not condition then return nil end
    guard[#guard + 1], right, wrong = condition, where(right, condition), where(wrong, condition)
  end
  local function allowed(points, without)
    for index, condition in ipairs(guard) do
      points = index == without and points or where(points, condition)
    end
    return points
  end
  for index = #guard, 1, -1 do
    if not allowed(all_wrong, index)[1] then table.remove(guard, index) end
  end
  return #guard <= MAX_CONDITIONS and guard or nil, #allowed(self.right)
end

---@private
---@param index integer of a constant of the result
---@param guard ldag.learn.Formula[]
---@return string text that wraps, if its value may not fit
function Search:result_text(index, guard)
  local formula, bits, points = self.chosen[index], self.outputs[index].bits, self.right
  for _, condition in ipairs(guard) do
    points = where(points, condition)
  end
  for _, point in ipairs(formula.has_capture and points or {}) do
    local value, span = formula.at(point), 1 << point.widths[bits]
    if value >= span or value < -span // 2 then
      return formula.node_bits == bits and formula.node_text
        or ("bits(%s, width(%s))"):format(formula.text, self.anchors[bits])
    end
  end
  return formula.text
end

---The rule as far as it is known.
---@return ldag.learn.Draft? draft nil if no short guard excludes the wrong points
---@return table<ldag.learn.Node, true>? pinned captures that its guard allows only one value
function Search:propose()
  local guard, most = nil, 0
  for _, caution in ipairs { 1, 6 } do
    local grown, kept = self:grow_guard(caution)
    local score = kept or 0
    for _, condition in ipairs(grown or {}) do
      score = score * BREVITY ^ condition.size
    end
    if grown and score > most then
      guard, most = grown, score
    end
  end
  if not guard then return nil end
  local draft, pinned, points = self.draft:copy(), {}, self.right
  for index, condition in ipairs(guard) do
    draft.guards[index], points = condition.text, where(points, condition)
  end
  for index, node in ipairs(self.captures) do
    draft.captures[node], pinned[node] = self.vocabulary.captures[index].text, true
    local signed = node.value - (node.value >> node.bits - 1 << node.bits)
    for _, point in ipairs(points) do
      pinned[node] = point[index] == signed & (1 << point.widths[node.bits]) - 1 and pinned[node]
        or nil
    end
  end
  for index, node in ipairs(self.outputs) do
    draft.results[node] = self:result_text(index, guard)
  end
  return draft, pinned
end

---Takes in what the prover has found.
---@param example ldag.Counterexample
---@return boolean is_new
function Search:exclude(example)
  local point, values, lanes = { widths = { [1] = 1 } }, {}, {}
  for _, input in ipairs(example.inputs) do
    values[input.name] = math.tointeger(input.value:match "%-?%w+")
    lanes[input.name] = math.tointeger(input.type:match "i(%d+)")
  end
  for index, node in ipairs(self.captures) do
    local name = self.vocabulary.captures[index].text
    if not values[name] or lanes[name] > 32 then return false end
    point[index], point.widths[node.bits] = values[name] & (1 << lanes[name]) - 1, lanes[name]
  end
  for _, bits in ipairs(self.widths) do
    point.widths[bits] = point.widths[bits] or lanes[self.anchors[bits]]
    if not point.widths[bits] or point.widths[bits] > 32 then return false end
  end
  table.insert(self.refuted, point)
  return true
end

return Search
