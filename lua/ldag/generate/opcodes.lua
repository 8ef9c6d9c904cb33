-- Writes the C form of lua/ldag/opcodes.lua.
local Output = require "ldag.generate.output"
local opcodes = require "ldag.opcodes"
local type_rules = require "ldag.type_rules"

local traits = { "commutative", "floating", "reads", "effect", "terminator", "pinned" }

---@param opcode ldag.Opcode
---@return string
local function traits_of(opcode)
  local attribute = Output.flags(
    "TRAIT_",
    { "access", "bits" },
    { [opcode.attribute or ""] = true }
  )
  return Output.flags("TRAIT_", traits, opcode) .. " | " .. attribute
end

---Each rule once, and by rule its place in that list.
---@type ldag.TypeRule[], table<ldag.TypeRule, integer>
local rules, rule_numbers = {}, {}
for _, opcode in ipairs(opcodes.list) do
  local rule = type_rules.of(opcode)
  if rule and not rule_numbers[rule] then
    rules[#rules + 1], rule_numbers[rule] = rule, #rules + 1
  end
end

---@param rule ldag.TypeRule
---@param place integer
---@return string initializer of a `TypeForm` of core/graph/check.c
local function form_of(rule, place)
  local form, kinds = rule[place], {}
  for index, kind in ipairs { "integer", "float", "pointer" } do
    if form.kinds and form.kinds[kind] then kinds[#kinds + 1] = 1 << index end
  end
  local named = form.fixed or form.usual or "void"
  return ("{TYPE_%s, LANE_%s, %s, %d, SHAPE_%s, %d}"):format(
    named == "ptr" and "POINTER" or named:upper(),
    form.fixed and "FIXED"
      or form.carried and "CARRIED"
      or form.lane == "Truth" and "TRUTH"
      or "ANY",
    kinds[1] and table.concat(kinds, " | ") or "0xff",
    type_rules.model(rule, place, type_rules.gives_lane),
    form.vector and "VECTOR" or form.or_scalar and "OR_SCALAR" or form.shape and "ANY" or "SCALAR",
    type_rules.model(rule, place, type_rules.gives_shape)
  )
end

---@param output ldag.generate.Output
local function write_type_rules(output)
  local relations = {}
  output:line "#define TYPE_RULES(X) \\"
  for number, rule in ipairs(rules) do
    local forms = {}
    for place = 0, #rule do
      forms[place + 1] = form_of(rule, place)
    end
    local relation = rule.relation
    if relation and not relations[relation] then
      relations[#relations + 1], relations[relation] = relation, true
    end
    local format = "  X(%d, %d, RELATION_%s, {%s}) \\"
    output:line(format, number, #rule, (relation or "none"):upper(), table.concat(forms, ", "))
  end
  output:line "\n#define TYPE_RELATIONS(X) \\"
  for _, name in ipairs(relations) do
    local relation = opcodes.relations[name]
    local test = relation.test:gsub(" and ", " && ")
    output:line('  X(RELATION_%s, %s, "%s") \\', name:upper(), test, relation.complaint)
  end
  output:line ""
end

---@return ldag.generate.Output
local function header()
  local output, typings = Output.new(), {}
  output:line "#pragma once\nenum {"
  for _, opcode in ipairs(opcodes.list) do
    output:line("  OP_%s,", opcode.name:upper())
  end
  output:line "  OP_COUNT\n};\nenum {"
  for index, flag in ipairs(opcodes.flags) do
    output:line("  FLAG_%s = %d,", flag:upper(), 1 << (index - 1))
  end
  output:line "};\nenum {"
  for _, opcode in ipairs(opcodes.list) do
    if not typings[opcode.typing] then output:line("  TYPING_%s,", opcode.typing:upper()) end
    typings[opcode.typing] = true
  end
  output:line "};\n#define OPCODE_TRAITS \\"
  for _, opcode in ipairs(opcodes.list) do
    output:line("  %s, \\", traits_of(opcode))
  end
  output:line ""
  write_type_rules(output)
  -- Compilers make one test of a range from neighbours.
  for _, property in ipairs(opcodes.properties) do
    output:line("static inline _Bool opcode_is_%s(unsigned op) {\n  return 0", property)
    for _, opcode in ipairs(opcodes.list) do
      if opcode[property] then output:line("    || op == OP_%s", opcode.name:upper()) end
    end
    output:line "  ;\n}"
  end
  return output
end

---@return ldag.generate.Output
local function source()
  local output = Output.new()
  output:line '#include "core/graph/opcode.h"\nconst OpcodeInfo opcode_info[OP_COUNT] = {'
  for _, opcode in ipairs(opcodes.list) do
    local flags = {}
    for _, flag in ipairs(opcode.flags) do
      flags[flag] = true
    end
    output:line(
      '  {"%s", %d, TYPING_%s, %d, %s, %s, OP_%s, OP_%s, OP_%s},',
      opcode.name,
      opcode.operands,
      opcode.typing:upper(),
      rule_numbers[type_rules.of(opcode)] or 0,
      traits_of(opcode),
      Output.flags("FLAG_", opcodes.flags, flags),
      (opcode.swapped or "dead"):upper(),
      (opcode.inverse or "dead"):upper(),
      (opcode.other_sign or "dead"):upper()
    )
  end
  output:line "};\nconst uint8_t untargeted_traits[OP_COUNT] = {OPCODE_TRAITS};"
  output:line('const char *const flag_names[16] = {"%s"};', table.concat(opcodes.flags, '", "'))
  return output
end

---@param folder string
return function(folder)
  header():update(folder .. "/opcodes.h")
  source():write(folder .. "/opcodes.c")
end
