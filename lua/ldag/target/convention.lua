-- Compiles a description's calling convention and frame.
local long_floats = require("ldag.type_rules").long_floats

local convention = {}

local shape = {
  arguments = "table",
  results = "table",
  struct_return = "string?",
  returned_address = "string?",
  float_count = "string?",
  pairs = "string?",
  arrays = "string?",
  header = "integer?",
  has_homes = "boolean?",
  floats_in_integers = "boolean?",
  unnamed_in_integers = "boolean?",
  by_reference = "boolean?",
  jumps_within_module = "boolean?",
  realigns = "boolean?",
  extends_booleans = "boolean?",
  short_vectors = "boolean?",
  halves_in_integers = "boolean?",
  long_double = "string?",
  va_list = "table[]?",
}
local banks_shape =
  { integer = "string[]", float = "string[]?", vector = "string[]?", extended = "string[]?" }
local list_field_shape =
  { from = "string?", offset = "integer?", per_integer = "integer?", per_float = "integer?" }

-- The enumerations of core/target/convention.h.
local pair_rules = { apart = 0, whole = 1, even = 2, even_if_unnamed = 3 }
local array_rules = { apart = 0, packed = 1, whole = 2 }
local origins = { zero = 0, stack = 1, saved = 2 }

---@param given table<string, string[]> registers by bank
---@param type_name string
---@return string[]
local function registers_for(given, type_name)
  if type_name:find "^i" then return given.integer end
  if type_name == "x86_fp80" then return given.extended or {} end
  return type_name:find "^<" and given.vector or given.float or {}
end

---@param subject ldag.target.Subject
---@param key "arguments"|"results"
---@return table[]
local function banks(subject, key)
  local given, lists = subject.description.convention[key], {}
  subject:check(given, banks_shape, ("'%s'"):format(key), key)
  local kept = {}
  for _, name in ipairs(subject.description.callee_saved) do
    kept[name] = true
  end
  for index, bank in ipairs { "integer", "float", "vector", "extended" } do
    local registers = subject:register_list(given[bank], key)
    lists[index] = { registers = registers, count = #registers }
  end
  for _, class in ipairs(subject.description.classes) do
    -- A lone i1 is passed as a wider integer.
    local last = class.types[#class.types]
    local names = last and last ~= "i1" and registers_for(given, last) or nil
    if names and key == "results" and not names[1] then
      subject:fail(key, "'results' has no register for the class '%s'", class.name)
    end
    for _, name in ipairs(names or {}) do
      if kept[name] or not subject:allocates(class.name, name) then
        subject:fail(key, "'%s' must be of the class '%s', and not callee-saved", name, class.name)
      end
    end
  end
  return lists
end

---@param subject ldag.target.Subject
---@param rules table
local function add_list(subject, rules)
  local fields, size = {}, 0
  for index, field in ipairs(subject.description.convention.va_list or { { from = "stack" } }) do
    subject:check(field, list_field_shape, "a field of 'va_list'", "va_list")
    fields[index] = { origin = subject:find(origins, field.from or "zero", "origin") }
    for _, key in ipairs { "offset", "per_integer", "per_float" } do
      fields[index][key] = subject:within(field[key] or 0, -0x8000, 0x7fff, key)
    end
    local bytes = fields[index].origin == origins.zero and 4 or 8
    size = size + -size % bytes + bytes
  end
  rules.list_fields, rules.list_field_count, rules.list_bytes = fields, #fields, size + -size % 8
end

---@param subject ldag.target.Subject
---@return table rules a `ConventionRules`
function convention.rules(subject)
  local given = subject.description.convention --[[@as ldag.Convention]]
  subject:check(given, shape, "'convention'", "convention")
  local rules = setmetatable({
    arguments = banks(subject, "arguments"),
    results = banks(subject, "results"),
    struct_return = subject:register(given.struct_return),
    returned_address = subject:register(given.returned_address),
    float_count = subject:register(given.float_count),
    pairs = subject:find(pair_rules, given.pairs or "apart", "rule for pairs"),
    arrays = subject:find(array_rules, given.arrays or "apart", "rule for arrays"),
    long_double = subject:find(long_floats, given.long_double or "fp128", "long float"),
    header = subject:within(given.header or 0, 0, 4096, "header"),
  }, { __index = given })
  if rules.header % 16 ~= 0 then subject:fail("header", "'header' must be a multiple of 16") end
  if rules.results[4].count > 3 then
    subject:fail("results", "at most 3 results can be 'extended'")
  end
  add_list(subject, rules)
  return rules
end

local frame_shape = {
  stack_pointer = "string",
  link_register = "string?",
  return_address_column = "integer?",
  pushed_bytes = "integer?",
  saves = "table[]?",
  pointer_offset = "integer?",
  red_zone = "integer?",
  shares_red_zone = "boolean?",
  leaf_alignment = "integer?",
  chain = "table?",
}
local chain_shape =
  { caller = "integer", return_address = "integer", in_caller = "boolean?", signed = "boolean?" }

-- Any offset into a slot then still fits two signed halves.
local MAX_FRAME_BYTES = 0x7e000000

---@param subject ldag.target.Subject
---@return table rules a `FrameRules`
function convention.frame(subject)
  local description = subject.description
  local given, saves, placed = description.frame, {}, {}
  subject:check(given, frame_shape, "'frame'", "frame")
  for index, group in ipairs(given.saves or {}) do
    subject:check(group, { registers = "string[]", bytes = "integer" }, "a group of saves", "saves")
    if group.bytes ~= 0 then subject:log2(subject:within(group.bytes, 1, 16, "bytes"), "bytes") end
    local registers = subject:register_list(group.registers, "saves")
    saves[index] = { registers = registers, count = #registers, bytes = group.bytes }
    for _, name in ipairs(group.registers) do
      placed[name] = true
    end
  end
  for _, list in ipairs {
    description.callee_saved,
    { description.frame_pointer, given.link_register },
  } do
    for _, name in ipairs(list) do
      if not placed[name] then subject:fail("saves", "'saves' has no place for '%s'", name) end
    end
  end
  for _, class in ipairs(description.classes) do
    if subject:allocates(class.name, given.stack_pointer) then
      subject:fail("order", "the class '%s' must not have the stack pointer", class.name)
    end
  end
  local chain = given.chain or { caller = 0, return_address = 0 }
  subject:check(chain, chain_shape, "'chain'", "chain")
  return {
    has_chain = given.chain ~= nil,
    caller_offset = subject:within(chain.caller, -4096, 4096, "caller"),
    return_offset = subject:within(chain.return_address, -4096, 4096, "return_address"),
    returns_in_caller = chain.in_caller,
    may_sign_returns = chain.signed,
    saves = saves,
    save_count = #saves,
    max_bytes = MAX_FRAME_BYTES,
    red_zone = subject:within(given.red_zone or 0, 0, 4096, "red_zone"),
    pointer_offset = subject:within(given.pointer_offset or 0, -4096, 0, "pointer_offset"),
    pointer_at_bottom = not given.pointer_offset,
    shares_red_zone = given.shares_red_zone,
    leaf_alignment_log2 = subject:log2(given.leaf_alignment or 16, "leaf_alignment"),
    link_register = subject:register(given.link_register),
  }
end

return convention
