-- The types at which a rule is checked, in stages from narrow to wide, so that a counterexample is
-- small and soon found. A stage has the cases that use a type or size which no earlier one had.
--
-- The usual widths are tried in every combination. So are the unusual ones, unless that would make
-- too many cases: then each is tried in every place, but beside only a few others. A verdict names
-- none that was only sampled in this way.
local sizes = require "ldag.prove.sizes"
local survey = require "ldag.prove.survey"
local types = require "ldag.prove.types"

local sorted = survey.sorted

local schedule = {}

---@class ldag.prove.Stage
---@field universe ldag.prove.Universe
---@field is_sample? boolean
---@field is_last_resort? boolean it is wanted only if the rule has matched nowhere so far

-- Guards know no bits above 64, and have no number for all ones from 128 up.
local USUAL_WIDTHS = { 1, 5, 8, 16, 32, 64, 65, 128 }
local BANDS = { 12, 20, 34, 64, 130, types.MAX_BITS }
local ASKED_BANDS = { 16, 32, 64, types.MAX_BITS }
local COMPANIONS = { 8, 16, 32, 64, 128 }
local MOST_CROSSED_CASES = 1500
-- In memory, the usual vectors have narrow lanes.
local WIDEST_PLAIN_LANE = 16
local PICKED_LANES, CAST_LANES, UNUSUAL_LANES = { 1, 2, 3, 4 }, { 2, 4 }, { 1, 3, 4, 8, 16 }
local MOST_LANES, WIDEST_PLAIN_NUMBER = 34, 128

---@param ... any[]
---@return table<any, true>
local function set_of(...)
  local set = {}
  for _, list in ipairs { ... } do
    for _, item in ipairs(list) do
      set[item] = true
    end
  end
  return set
end

---@param word integer
---@return integer rank scalars come before vectors, and bytes before what is harder to read
local function rank(word)
  local bits = types.bits(word)
  local lanes = types.is_vector(word) and types.lanes(word) or 0
  return (lanes * (types.MAX_BITS + 1) + (bits == 8 and 0 or bits)) * 8 + types.kind(word)
end

---@param definition ldag.Definition
---@param set table<integer, true> types
---@param access_bits integer[]
---@return ldag.prove.Universe
local function universe_of(definition, set, access_bits)
  local list, phases = sorted(set), {}
  table.sort(list, function(first, second)
    return rank(first) < rank(second)
  end)
  for _, phase in ipairs(definition.phases) do
    phases[phase] = true
  end
  return {
    types = list,
    access_bits = access_bits,
    phases = phases,
    target = definition.target,
    description = definition.description,
  }
end

---Once types are legal, they are those of the rule's target, or of any. Lowering also runs on the way
---there, at any type, unless the root moves lanes.
---@param definition ldag.Definition
---@param found ldag.prove.Survey
---@return ldag.prove.Universe?
function schedule.legal_universe(definition, found)
  local phases, set = set_of(definition.phases), {}
  if phases.build or phases.early or phases.lower and not found.root_moves_lanes then return nil end
  local lanes_matter = found.moves_lanes or found.counts_lanes or next(found.vectors)
  lanes_matter = lanes_matter or phases.select or phases.peephole
  local has_floats = found.has_floats or found.asks_kind or phases.select or phases.peephole
  for _, target in ipairs(definition.target and { definition.target } or require("ldag").targets) do
    for _, class in types.each_class(require("ldag.targets." .. target)) do
      for _, name in ipairs(class.types) do
        local word = assert(types.parse(name))
        local is_plain = types.is_vector(word) and not lanes_matter
        set[is_plain and types.vector(2, word) or word] = types.is_integer(word)
          or has_floats
          or nil
      end
    end
  end
  return universe_of(definition, set, { 8, 16, 32 })
end

---@param definition ldag.Definition
---@param found ldag.prove.Survey
---@param widths integer[] besides those that the rule needs
---@param more_lanes? integer vectors of so many lanes too, at every width
---@return ldag.prove.Universe
local function free_universe(definition, found, widths, more_lanes)
  local set, all_widths = {}, set_of(widths, sorted(found.widths))
  local counts = found.picks_lanes and PICKED_LANES or found.moves_lanes and CAST_LANES
  local scalars = {}
  for bits in pairs(all_widths) do
    table.insert(scalars, types.integer(bits))
  end
  for bits in pairs((found.has_floats or found.asks_kind) and types.FORMATS or {}) do
    scalars[#scalars + 1] = (all_widths[bits] or found.formats[bits]) and types.float(bits) or nil
  end
  for _, word in ipairs(scalars) do
    local bits = types.bits(word)
    set[word] = true
    local is_plain = bits <= WIDEST_PLAIN_LANE or not found.touches_memory or found.widths[bits]
    for lanes in pairs(set_of(counts or is_plain and { 2 } or {}, { more_lanes })) do
      set[types.vector(lanes, word)] = true
    end
    for vector in pairs(found.vectors) do
      set[types.with_lane(vector, word)] = true
    end
  end
  set[types.POINTER] = all_widths[64] or found.asks_kind
  return universe_of(definition, set, sorted(all_widths))
end

---@param found ldag.prove.Survey
---@return integer[] widths
---@return integer[] lanes
local function unusual_sizes(found)
  local most = found.measures_bits and types.MAX_BITS or WIDEST_PLAIN_NUMBER
  local near = sorted(sizes.around_numbers(found.parts, most))
  -- Each end of a cast is to be above 64 bits, with the other end twice as wide too.
  local widths = set_of(near, { 2, 3, 24, 48 }, found.casts and { 130, 256 } or {})
  for _, bits in ipairs(USUAL_WIDTHS) do
    widths[bits] = nil
  end
  local lanes = set_of(found.touches_memory and { 2 } or {})
  if found.moves_lanes or found.counts_lanes then
    for count in pairs(set_of(near, UNUSUAL_LANES, sorted(lanes))) do
      lanes[count] = count <= MOST_LANES or nil
    end
  end
  return sorted(widths), sorted(lanes)
end

---@param list integer[]
---@param above integer
---@param most integer
---@return integer[]
local function between(list, above, most)
  local part = {}
  for _, item in ipairs(list) do
    part[#part + 1] = item > above and item <= most and item or nil
  end
  return part
end

---@class ldag.prove.Schedule
---@field private definition ldag.Definition
---@field private found ldag.prove.Survey
---@field private crossed integer[] the widths that have been tried in every combination
---@field private checked table<integer, true> their types
---@field private stages ldag.prove.Stage[]
local Schedule = {}
Schedule.__index = Schedule

---@private
---@param widths integer[] to be tried in every combination with each other and with the earlier ones
---@param is_last_resort? boolean
function Schedule:cross(widths, is_last_resort)
  local all = sorted(set_of(self.crossed, widths))
  if #all == #self.crossed then return end
  local universe = free_universe(self.definition, self.found, all)
  universe.checked, self.crossed, self.checked = self.checked, all, set_of(universe.types)
  table.insert(self.stages, { universe = universe, is_last_resort = is_last_resort })
end

---@private
---@param widths integer[]
---@param lanes? integer
---@param is_last_resort? boolean
function Schedule:sample(widths, lanes, is_last_resort)
  local universe = free_universe(self.definition, self.found, widths, lanes)
  universe.checked = self.checked
  table.insert(
    self.stages,
    { universe = universe, is_sample = true, is_last_resort = is_last_resort }
  )
end

---Adds all that follows the first stage.
---@private
---@param first ldag.prove.Tally of what has been tried so far
---@param is_last_resort boolean
function Schedule:add_defaults(first, is_last_resort)
  local widths, lanes = unusual_sizes(self.found)
  local before = #self.stages[1].universe.access_bits
  local growth = (before + #between(USUAL_WIDTHS, BANDS[1], math.huge) + #widths) / before
  local crosses_all = first.cases * growth ^ first.free_sizes <= MOST_CROSSED_CASES
  for _, most in ipairs(is_last_resort and ASKED_BANDS or {}) do
    self:cross(between(USUAL_WIDTHS, 0, most), true)
  end
  for index, most in ipairs(BANDS) do
    local unusual = between(widths, BANDS[index - 1] or 0, most)
    self:cross(between(USUAL_WIDTHS, 0, most), is_last_resort)
    if crosses_all then self:cross(unusual, is_last_resort) end
    for _, bits in ipairs(crosses_all and {} or unusual) do
      local half = bits > 128 and bits // 2 or nil
      local others = between(COMPANIONS, 0, most)
      self:sample(sorted(set_of(others, { bits, half })), nil, is_last_resort)
    end
  end
  -- A narrow width has so far had only narrow company.
  for _, bits in ipairs(not crosses_all and between(widths, 0, 64) or {}) do
    self:sample({ 8, 64, 128, bits }, nil, is_last_resort)
  end
  for _, count in ipairs(lanes) do
    local is_few = count <= 4 or count == 8 or count == 16
    self:sample(is_few and { 1, 8, 16, 32, 64, 128 } or { 1, 8, 32 }, count, is_last_resort)
  end
end

---@param definition ldag.Definition
---@param found ldag.prove.Survey
---@param widths? integer[] in place of the default ones
---@return fun(so_far: ldag.prove.Tally): ldag.prove.Stage? next_stage
function schedule.stages(definition, found, widths)
  local self = { definition = definition, found = found, crossed = {}, checked = {}, stages = {} }
  setmetatable(self, Schedule)
  local legal, index = schedule.legal_universe(definition, found), 0
  self.stages[1] = legal and { universe = legal }
  for _, most in ipairs(legal and {} or widths and ASKED_BANDS or { BANDS[1] }) do
    self:cross(between(widths or USUAL_WIDTHS, 0, most))
  end
  local asked = #self.stages
  return function(so_far)
    index = index + 1
    if index == asked + 1 and not legal and not (widths and so_far.matches) then
      self:add_defaults(so_far, widths ~= nil)
    end
    return self.stages[index]
  end
end

return schedule
