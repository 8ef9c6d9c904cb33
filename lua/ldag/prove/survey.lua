-- What can be told from a rule's tree without trying it: whether the prover has a model of all that it
-- mentions, and what decides at which types it is worth checking.
local Case = require "ldag.prove.case"
local floats = require "ldag.prove.floats"
local intrinsics = require "ldag.prove.intrinsics"
local number = require "ldag.prove.number"
local opcodes = require "ldag.opcodes"
local scopes = require "ldag.rules.scopes"
local types = require "ldag.prove.types"
local typing = require "ldag.prove.typing"

local survey = {
  ---@type ldag.prove.Gap
  LONG_FLOATS = { kind = "floats", reason = "long floats are not modelled" },
}

---@class ldag.prove.Survey
---@field gap? ldag.prove.Gap
---@field parts table[] every pattern, clause and expression
---@field instructions ldag.Instruction[] that it mentions
---@field target? string whose intrinsics have their meanings
---@field intrinsics table<ldag.rules.Pattern, ldag.prove.Intrinsic> those that it matches
---@field widths table<integer, true> of the integer types that it names or needs
---@field vectors table<integer, true> the vector types that it names
---@field moves_lanes? boolean
---@field root_moves_lanes? boolean
---@field picks_lanes? boolean other than by a `bitcast`
---@field counts_lanes? boolean
---@field touches_memory? boolean
---@field asks_kind? boolean
---@field formats table<integer, true> the widths of the floats that it names
---@field has_floats? boolean
---@field crosses_blocks? boolean it asks for the store that reaches a load
---@field casts? boolean
---@field measures_bits? boolean one of its numbers may be a width, an amount or a count of bits
---@field separate_phis table<ldag.rules.Pattern, true> nothing else uses a name that an operand binds
---@field early_guards table<ldag.rules.Variable, ldag.prove.EarlyGuard[]>

-- stylua: ignore
local vector_typings = {
  extract = true, insert = true, shuffle = true, lanes = true, concat = true, reduce = true,
  masked_load = true, bitcast = true,
}
local lane_questions = { lanes = true, is_vector = true, vector_type = true }
local cast_typings = { extend = true, truncate = true }
local truth_typings = { compare = true, float_compare = true, overflow = true }
local measures = {}
for name in
  ([[shl lshr ashr rotl rotr fshl fshr ushl_sat sshl_sat ctlz cttz ctpop width attribute_bits
    sign_bits leading_zeros trailing_zeros integer_type]]):gmatch "%S+"
do
  measures[name] = true
end

---The routines of the C library that are one operation, by their names for `double` and for `float`.
---@type table<string, ldag.Opcode>
survey.routines = {}
for name in ("trunc floor ceil round roundeven rint nearbyint fma sqrt"):gmatch "%S+" do
  local opcode = opcodes.by_name[name == "trunc" and "ftrunc" or name]
  survey.routines[name], survey.routines[name .. "f"] = opcode, opcode
end

---@param routine string
---@return integer type
function survey.format_of(routine)
  return types.float(routine:find "f$" and 32 or 64)
end

---@param opcode ldag.Opcode
---@return boolean
local function is_on_floats(opcode)
  return opcode.name == "fload" or opcode.typing ~= nil and opcode.typing:find "float" ~= nil
end

---Why the prover has no model of an opcode, if it has none.
---@param opcode ldag.Opcode
---@return ldag.prove.Gap?
function survey.gap_of(opcode)
  local name, instruction = opcode.name, opcode["instruction"]
  if instruction then
    local reason = ("%s has no meaning in its target's table"):format(name)
    return not instruction.meaning and { kind = "other selection rules", reason = reason } or nil
  end
  if is_on_floats(opcode) and not floats.operations[name] then
    return { kind = "floats", reason = ("'%s' is not modelled"):format(name) }
  end
  if typing.is_known(opcode) and not (opcode.effect and opcode.typing == "address") then
    return nil
  end
  local kind = opcode.terminator and "control flow" or opcode.intrinsic and "intrinsics" or "calls"
  return { kind = kind, reason = ("'%s' is not modelled"):format(name) }
end

---@param opcode ldag.Opcode
function survey.require_model(opcode)
  local gap = survey.gap_of(opcode)
  if gap then Case.give_up(gap.kind, gap.reason) end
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

---@param whole table
---@param visit fun(part: table, context: any)
---@param context any
local function each_part(whole, visit, context)
  for _, name in ipairs(parts) do
    if type(whole[name]) == "table" then visit(whole[name], context) end
  end
  for _, item in ipairs(whole) do
    if type(item) == "table" then visit(item, context) end
  end
end

---@param word integer
---@param found ldag.prove.Survey
local function note_type(word, found)
  if types.is_float(word) then
    found.has_floats, found.formats[types.bits(word)] = true, true
  end
  if types.is_integer(word) then found.widths[types.bits(word)] = true end
  if types.is_vector(word) then found.vectors[word] = true end
end

---@param pattern ldag.rules.Pattern
---@param found ldag.prove.Survey
local function note_intrinsic(pattern, found)
  local name = found.target and pattern.opcodes[1].intrinsic and (pattern.operands[1] or {}).symbol
  local intrinsic = name and intrinsics.find(found.target, name)
  if not intrinsic then return end
  found.intrinsics[pattern], found.moves_lanes = intrinsic, true
  if found.root_moves_lanes == nil then found.root_moves_lanes = true end
  for _, word in ipairs(intrinsic.types) do
    note_type(word, found)
  end
  found.widths[32] = true
end

---@param part table
---@param found ldag.prove.Survey
local function note(part, found)
  table.insert(found.parts, part)
  if part.kind == "operation" then note_intrinsic(part, found) end
  local listed = (part.kind == "operation" or part.kind == "make") and part.opcodes or {}
  for _, opcode in
    ipairs((survey.routines[part.library] or found.intrinsics[part]) and {} or listed)
  do
    found.gap = found.gap or survey.gap_of(opcode)
    found.instructions[#found.instructions + 1] = opcode["instruction"]
    found.moves_lanes = found.moves_lanes or vector_typings[opcode.typing]
    if found.root_moves_lanes == nil then
      found.root_moves_lanes = vector_typings[opcode.typing] and opcode.typing ~= "masked_load"
        or false
    end
    found.picks_lanes = found.picks_lanes
      or opcode.name ~= "bitcast" and vector_typings[opcode.typing]
    found.touches_memory = found.touches_memory or scopes.touches_memory(opcode)
    found.has_floats = found.has_floats or is_on_floats(opcode)
    found.casts = found.casts or cast_typings[opcode.typing]
    found.measures_bits = found.measures_bits or measures[opcode.name]
    found.widths[1] = found.widths[1] or truth_typings[opcode.typing]
  end
  if part.sort == "float" or part.name == "float_bits" or part.name == "float_of_bits" then
    found.has_floats = true
  elseif part.kind == "literal" and part.sort == "type" then
    note_type(part.value, found)
  elseif part.kind == "call" then
    found.counts_lanes = found.counts_lanes or lane_questions[part.name]
    found.moves_lanes = found.moves_lanes or part.name == "lane"
    found.touches_memory = found.touches_memory or part.name:find "_store$" ~= nil
    found.crosses_blocks = found.crosses_blocks or part.name == "reaching_store"
    found.measures_bits = found.measures_bits or measures[part.name]
    found.asks_kind = found.asks_kind or part.name == "kind"
  end
  each_part(part, note, found)
end

local type_questions = {}
for name in ("type width lanes is_vector lane_type kind attribute_bits"):gmatch "%S+" do
  type_questions[name] = true
end

---A guard that asks only about types and sizes, with the names of the nodes that it asks about.
---@class ldag.prove.EarlyGuard
---@field condition ldag.Expression without locals
---@field sized table<ldag.rules.Variable, true> those whose `bits` it reads
---@field [integer] ldag.rules.Variable

---@param part ldag.Expression
---@param locals table<ldag.rules.Variable, ldag.Expression>
---@param guard ldag.prove.EarlyGuard gains the names that it mentions
---@return ldag.Expression? same with each local spelled out; nil if it asks about more than types
local function as_static(part, locals, guard)
  if part.kind == "literal" then return part end
  if part.kind == "variable" then
    if locals[part.variable] then return as_static(locals[part.variable], locals, guard) end
    table.insert(guard, part.variable)
    return part.sort == "value" and part or nil
  end
  local copy = setmetatable({}, { __index = part })
  if part.kind == "compare" and part.left.sort ~= "value" then
    copy.left, copy.right =
      as_static(part.left, locals, guard), as_static(part.right, locals, guard)
    return rawget(copy, "left") and rawget(copy, "right") and copy or nil
  elseif part.kind ~= "call" or not (type_questions[part.name] or number.operations[part.name]) then
    return nil
  end
  copy.arguments = {}
  for index, argument in ipairs(part.arguments) do
    copy.arguments[index] = as_static(argument, locals, guard)
    if not copy.arguments[index] then return nil end
  end
  if part.name == "attribute_bits" then guard.sized[guard[#guard]] = true end
  return copy
end

---A guard about types can be tried as soon as its nodes have theirs, which saves choosing every type
---for the rest of the pattern first.
---@param found ldag.prove.Survey
---@param locals table<ldag.rules.Variable, ldag.Expression>
---@param condition ldag.Expression
local function note_early_guards(found, locals, condition)
  if condition.kind == "and" then
    note_early_guards(found, locals, condition.left)
    return note_early_guards(found, locals, condition.right)
  end
  local guard = { sized = {} }
  guard.condition = as_static(condition, locals, guard)
  for _, variable in ipairs(guard.condition and guard or {}) do
    found.early_guards[variable] = found.early_guards[variable] or {}
    table.insert(found.early_guards[variable], guard)
  end
end

---@param whole table
---@param counts table<ldag.rules.Variable, integer> gains how often each name occurs
---@return table<ldag.rules.Variable, integer> counts
local function count_names(whole, counts)
  local variable = whole.variable or whole.node or whole.opcode_of
  if variable then counts[variable] = (counts[variable] or 0) + 1 end
  each_part(whole, count_names, counts)
  return counts
end

---@param found ldag.prove.Survey
---@param tree ldag.RuleTree
local function note_separate_phis(found, tree)
  for _, part in ipairs(found.parts) do
    local is_separate = part.kind == "operation" and part.opcodes[1].name == "phi"
    local everywhere = is_separate and count_names(tree, {}) or {}
    for _, operand in ipairs(is_separate and part.operands or {}) do
      for variable, count in pairs(count_names(operand, {})) do
        is_separate = is_separate and count == everywhere[variable] and not variable.visible
      end
    end
    found.separate_phis[part] = is_separate or nil
  end
end

---@param tree ldag.RuleTree
---@param target? string without it, no intrinsic has a model
---@return ldag.prove.Survey
function survey.of(tree, target)
  local found = { parts = {}, widths = {}, formats = {}, vectors = {}, early_guards = {} }
  found.separate_phis, found.instructions, found.intrinsics, found.target = {}, {}, {}, target
  found.gap = tree.names_long_float and survey.LONG_FLOATS or nil
  note(tree, found)
  note_separate_phis(found, tree)
  local locals = {}
  for _, clause in ipairs(tree.clauses) do
    if clause.kind == "let" then locals[clause.variable] = clause.value end
    if clause.kind == "when" then note_early_guards(found, locals, clause.condition) end
  end
  return found
end

---@generic T
---@param set table<T, true>
---@return T[]
function survey.sorted(set)
  local list = {}
  for key in pairs(set) do
    list[#list + 1] = key
  end
  table.sort(list)
  return list
end

return survey
