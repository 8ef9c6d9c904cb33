-- A target's features as sets of bits, as `FeatureSet` of core/target/target.h has them.

---@class ldag.FeatureSets
---@field bits table<string, integer> each feature alone
---@field implied table<string, integer> each feature with all that it implies
---@field processors table<string, integer> by each of their names

local MAX_FEATURES = 32

local features = {}

---@type table<ldag.TargetDescription, ldag.FeatureSets>
local known = setmetatable({}, { __mode = "k" })

---@param sets ldag.FeatureSets
---@param names? string[]
---@return integer set of those features, and all that they imply
function features.join(sets, names)
  local set = 0
  for _, name in ipairs(names or {}) do
    set = set | (sets.implied[name] or error(("unknown feature '%s'"):format(name)))
  end
  return set
end

---@param sets ldag.FeatureSets
---@param names string[]
---@return integer set of just those features
function features.own_bits(sets, names)
  local set = 0
  for _, name in ipairs(names) do
    set = set | sets.bits[name]
  end
  return set
end

---@param target ldag.TargetDescription
---@return ldag.FeatureSets
function features.of(target)
  if known[target] then return known[target] end
  local sets = { bits = {}, implied = {}, processors = {} }
  if #target.features > MAX_FEATURES then
    error(("a target has at most %d features"):format(MAX_FEATURES))
  end
  for index, feature in ipairs(target.features) do
    sets.bits[feature.name] = 1 << index - 1
    sets.implied[feature.name] = 1 << index - 1 | features.join(sets, feature.implies)
  end
  for _, processor in ipairs(target.processors) do
    for _, name in ipairs(processor.names) do
      sets.processors[name] = features.join(sets, processor.features)
    end
  end
  known[target] = sets
  return sets
end

---@param target ldag.TargetDescription
---@param user { needs?: string } an instruction or a register class
---@return integer
function features.needed_by(target, user)
  return features.join(features.of(target), { user.needs })
end

return features
