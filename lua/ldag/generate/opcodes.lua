-- Writes the C form of lua/ldag/opcodes.lua.
local Output = require "ldag.generate.output"
local opcodes = require "ldag.opcodes"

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
      '  {"%s", %d, TYPING_%s, %s, %s, OP_%s, OP_%s, OP_%s},',
      opcode.name,
      opcode.operands,
      opcode.typing:upper(),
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
