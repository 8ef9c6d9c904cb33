-- Moves a random graph toward the edge of what a walker takes, where a mistake by one shows.
local cases = require "ldag.test.cases"
local opcodes = require "ldag.opcodes"
local length_of = require("ldag.prove.term").length

local edges = {}

---Gives the parameters known bits, or sign bits, up to about where something else in the graph ends.
---@param case ldag.test.Case
---@param words table<string, true>
function edges.add_facts(case, words)
  local random, ends, facts = case.random, {}, {}
  for _, name in ipairs { "known_zero", "known_one", "sign_bits", "well_defined" } do
    facts[#facts + 1] = words[name] and name or nil
  end
  for _, term in ipairs(case.terms) do
    if term.lane.kind == "integer" and term.op ~= "parameter" then
      local value = term.op == "const" and term.value
      local is_count = math.type(value) == "integer" and value >= 0 and value < term.lane.bits
      table.insert(ends, is_count and value or term.lane.bits)
      table.insert(ends, term.op == "trunc" and term.lane.bits or ends[#ends])
      if math.type(value) == "integer" then
        table.insert(ends, is_count and term.lane.bits - value or length_of(value >> 1) + 1)
      end
    end
  end
  if not (facts[1] and ends[1]) or random:chance(25) then return end
  local fact, edge = random:pick(facts), random:pick(ends)
  for _, term in ipairs(case.terms) do
    local width = term.lane.bits
    if term.op == "parameter" and term.lane.kind == "integer" and edge < width then
      local place = math.max(edge + random:pick { 0, 0, 0, 0, 1, 1, -1 }, 0)
      local high = place < 64 and -1 << place or 0
      local mask = random:pick { high, high, high, ~high, high & -1 >> math.max(65 - width, 0) }
      term[fact] = term[fact] or fact == "sign_bits" and width - place + 1 or mask
    end
  end
end

---Gives operations more of the flags that the function mentions.
---@param case ldag.test.Case
---@param words table<string, true>
function edges.add_flags(case, words)
  for _, term in ipairs(case.terms) do
    local opcode = opcodes.by_name[term.op]
    for _, flag in ipairs(opcode.attribute ~= "access" and opcode.flags or {}) do
      if words[flag] and case.random:chance(40) then term.flags[flag] = true end
    end
  end
  cases.find_traits(case)
end

---@param value integer
---@param random ldag.test.Random
---@return integer mask with fewer bits
local function weaken(value, random)
  local high = -1 << random:between(1, 63)
  local highest = 1 << length_of(value >> 1)
  return value & random:pick { value - 1, value - 1, ~highest, high, ~high }
end

---Changes a constant a little, or makes less known of a parameter.
---@param case ldag.test.Case
---@return fun()? undo nil if there is nothing to change
function edges.nudge(case)
  local random, places = case.random, {}
  for _, term in ipairs(case.terms) do
    local is_free = term.op == "const" and not (term.is_near or term.equals)
    for _, field in ipairs { is_free and "value" or "sign_bits", "known_zero", "known_one" } do
      local is_number = term.lane.kind == "integer" and math.type(term[field]) == "integer"
      places[#places + 1] = is_number and { term, field } or nil
    end
  end
  if not places[1] then return nil end
  local term, field = table.unpack(random:pick(places))
  local old = term[field]
  if field == "value" then
    term.value = random:pick { old + 1, old - 1, old << 1, old >> 1, old ~ 2, random:between(0, 3) }
  elseif field == "sign_bits" then
    term.sign_bits = random:pick { old - 1, old - 1, old // 2 }
  else
    term[field] = weaken(old & -1 >> math.max(64 - term.lane.bits, 0), random)
  end
  return function()
    term[field] = old
  end
end

return edges
