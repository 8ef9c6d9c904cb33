-- What can be told from a rule's tree without trying it: whether the prover has a model of all that it
-- mentions, and at which types it is worth checking.
local scopes = require "ldag.rules.scopes"
local types = require "ldag.prove.types"
local typing = require "ldag.prove.typing"

local survey = {}

---@class ldag.prove.Survey
---@field gap? ldag.prove.Gap
---@field widths table<integer, true> of the integer types that it names
---@field vectors table<integer, true> the vector types that it names
---@field moves_lanes? boolean
---@field picks_lanes? boolean other than by a `bitcast`
---@field counts_lanes? boolean
---@field touches_memory? boolean
---@field asks_kind? boolean
---@field early_guards table<ldag.rules.Variable, { condition: ldag.Expression, [integer]: ldag.rules.Variable }[]>

-- stylua: ignore
local float_typings = {
  float = true, float_compare = true, float_extend = true, float_truncate = true, to_float = true,
  from_float = true,
}
-- stylua: ignore
local vector_typings = {
  extract = true, insert = true, shuffle = true, lanes = true, concat = true, reduce = true,
  masked_load = true, bitcast = true,
}
local lane_questions = { lanes = true, is_vector = true, vector_type = true }
local FLOATS = { kind = "floats", reason = "floats are not modelled" }

---Why the prover has no model of an opcode, if it has none.
---@param opcode ldag.Opcode
---@return ldag.prove.Gap?
function survey.gap_of(opcode)
  local name, instruction = opcode.name, opcode["instruction"]
  if instruction then
    local reason = ("%s has no meaning in its target's table"):format(name)
    return not instruction.meaning and { kind = "other selection rules", reason = reason } or nil
  end
  if float_typings[opcode.typing] or name == "fload" then return FLOATS end
  if typing.is_known(opcode) and not (opcode.effect and opcode.typing == "address") then
    return nil
  end
  local kind = opcode.terminator and "control flow"
    or opcode.attribute == "access" and opcode.typing ~= "other" and "atomics"
    or name == "as_address" and "other selection rules"
    or "calls"
  return { kind = kind, reason = ("'%s' is not modelled"):format(name) }
end

-- The fields of patterns, clauses and expressions that hold more of them.
local parts = {}
for name in
  ([[pattern alternatives operands clauses types condition value arguments left right operand if_true
    if_false type opcode extension flags inherit from options bits offset align swap planned
    replacements]]):gmatch "%S+"
do
  parts[#parts + 1] = name
end

---@param found ldag.prove.Survey
---@param part table
local function note(found, part)
  for _, opcode in ipairs((part.kind == "operation" or part.kind == "make") and part.opcodes or {}) do
    found.gap = found.gap or survey.gap_of(opcode)
    found.moves_lanes = found.moves_lanes or vector_typings[opcode.typing]
    found.picks_lanes = found.picks_lanes
      or opcode.name ~= "bitcast" and vector_typings[opcode.typing]
    found.touches_memory = found.touches_memory or scopes.touches_memory(opcode)
  end
  if part.kind == "float" or part.name == "float_bits" or part.name == "float_of_bits" then
    found.gap = found.gap or FLOATS
  elseif part.kind == "literal" and part.sort == "type" then
    local word = part.value
    if types.is_float(word) then found.gap = found.gap or FLOATS end
    if types.is_integer(word) then found.widths[types.bits(word)] = true end
    if types.is_integer(word) and types.is_vector(word) then found.vectors[word] = true end
  elseif part.kind == "call" then
    found.counts_lanes = found.counts_lanes or lane_questions[part.name]
    found.moves_lanes = found.moves_lanes or part.name == "lane"
    found.touches_memory = found.touches_memory or part.name == "previous_store"
    found.asks_kind = found.asks_kind or part.name == "kind"
  end
  for _, name in ipairs(parts) do
    if type(part[name]) == "table" then note(found, part[name]) end
  end
  for _, item in ipairs(part) do
    if type(item) == "table" then note(found, item) end
  end
end

local static_calls = {}
for name in ("type width lanes is_vector lane_type kind attribute_bits is_pow2 modulo"):gmatch "%S+" do
  static_calls[name] = true
end

---Whether an expression asks only about types and sizes.
---@param part ldag.Expression
---@param variables ldag.rules.Variable[] gains those that it mentions
---@return boolean
local function is_static(part, variables)
  variables[#variables + 1] = part.variable
  if part.kind == "compare" then
    return part.left.sort ~= "value"
      and is_static(part.left, variables)
      and is_static(part.right, variables)
  end
  for _, argument in ipairs(static_calls[part.name] and part.arguments or {}) do
    if not is_static(argument, variables) then return false end
  end
  return part.kind == "literal" or part.kind == "variable" or static_calls[part.name] or false
end

---A guard about types can be tried as soon as its names are bound, which saves choosing every type for
---the rest of the pattern first.
---@param found ldag.prove.Survey
---@param condition? ldag.Expression
local function note_early_guards(found, condition)
  local guard = { condition = condition }
  if condition and condition.kind == "and" then
    note_early_guards(found, condition.left)
    note_early_guards(found, condition.right)
  elseif condition and is_static(condition, guard) then
    for _, variable in ipairs(guard) do
      found.early_guards[variable] = found.early_guards[variable] or {}
      table.insert(found.early_guards[variable], guard)
    end
  end
end

---@param definition ldag.Definition
---@return ldag.prove.Gap? gap if the rule selects for a target whose table has no meanings
function survey.target_gap(definition)
  local target, phase = definition.target, definition.phases[1]
  if not target or phase ~= "select" and phase ~= "peephole" then return nil end
  for _, instruction in ipairs(require("ldag.targets." .. target).instructions) do
    if instruction.meaning then return nil end
  end
  return { kind = "other selection rules", reason = target .. "'s instructions have no meanings" }
end

---@param tree ldag.RuleTree
---@return ldag.prove.Survey
function survey.of(tree)
  local found = { widths = {}, vectors = {}, early_guards = {} }
  note(found, tree)
  for _, clause in ipairs(tree.clauses) do
    note_early_guards(found, clause.condition)
  end
  return found
end

---@param set table<integer, true>
---@return integer[]
local function sorted(set)
  local list = {}
  for key in pairs(set) do
    list[#list + 1] = key
  end
  table.sort(list)
  return list
end
survey.sorted = sorted

---The integer types that a target has, or that any has.
---@param only? string
---@return table<integer, true>
local function legal_types(only)
  local legal = {}
  for _, target in ipairs(only and { only } or require("ldag").targets) do
    for _, class in ipairs(require("ldag.targets." .. target).classes) do
      for _, name in ipairs(class.types) do
        local word = assert(types.parse(name))
        legal[word] = types.is_integer(word) or nil
      end
    end
  end
  return legal
end

-- A rule that treats all lanes alike is checked on vectors of two; in memory, of narrow lanes only.
local WIDEST_PLAIN_LANE = 16
local PICKED_LANES, CAST_LANES = { 1, 2, 3, 4 }, { 2, 4 }

---@param found ldag.prove.Survey
---@param widths integer[]
---@return table<integer, true>
local function free_types(found, widths)
  local set, all_widths = {}, {}
  for _, bits in ipairs(widths) do
    all_widths[bits] = true
  end
  for bits in pairs(found.widths) do
    all_widths[bits] = true
  end
  for bits in pairs(all_widths) do
    local word = types.integer(bits)
    set[word] = true
    local is_plain = bits <= WIDEST_PLAIN_LANE or not found.touches_memory or found.widths[bits]
    local counts = found.picks_lanes and PICKED_LANES or found.moves_lanes and CAST_LANES
    for _, lanes in ipairs(counts or is_plain and { 2 } or {}) do
      set[types.vector(lanes, word)] = true
    end
  end
  for word in pairs(found.vectors) do
    for bits in pairs(all_widths) do
      set[types.with_lane(word, types.integer(bits))] = true
    end
  end
  set[types.POINTER] = all_widths[64] or found.asks_kind
  return set
end

---The types at which to check a rule. Once types are legal, they are those of the targets.
---@param definition ldag.Definition
---@param found ldag.prove.Survey
---@param widths integer[]
---@return ldag.prove.Universe
---@return boolean is_fixed whether it does not depend on `widths`
function survey.universe(definition, found, widths)
  local phases, set, sizes = {}, {}, {}
  for _, phase in ipairs(definition.phases) do
    phases[phase] = true
  end
  local is_fixed = not phases.build and not phases.early
  for word in pairs(is_fixed and legal_types(definition.target) or free_types(found, widths)) do
    local is_plain = is_fixed and types.is_vector(word) and not found.moves_lanes
    local is_named = found.counts_lanes or next(found.vectors) or phases.select or phases.peephole
    set[is_plain and not is_named and types.vector(2, word) or word] = true
    sizes[types.bits(word)] = true
  end
  if is_fixed then sizes = { [8] = true, [16] = true, [32] = true } end
  local universe = {
    types = sorted(set),
    access_bits = sorted(sizes),
    phases = phases,
    target = definition.target,
  }
  return universe, is_fixed
end

return survey
