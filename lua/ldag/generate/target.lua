-- Writes a stock target's image as C, and the constants that a target's own C needs.
--
-- For a target with the identifier `t`, the header has `T_NAME` for each instruction's opcode (a
-- final dot becomes `_DOT`), `T_REGISTER_NAME` for each register and `T_CLASS_NAME` for each class.
-- The opcodes from `T_END` on are those that scripts add.
local Output = require "ldag.generate.output"
local compile = require("ldag.target").compile
local opcodes = require "ldag.opcodes"

---@param output ldag.generate.Output
---@param target ldag.TargetDescription
local function write_constants(output, target)
  local prefix = target.identifier:upper()
  ---@param kind string
  ---@param name string
  ---@param value integer
  local function constant(kind, name, value)
    output:line("  %s_%s%s = %d,", prefix, kind, name:gsub("%.", "_dot"):upper(), value)
  end
  output:line '#pragma once\n#include "core/target/native.h"\nenum {'
  for index, instruction in ipairs(target.instructions) do
    constant("", instruction.name, #opcodes.list + index - 1)
  end
  constant("", "END", #opcodes.list + #target.instructions)
  for index, name in ipairs(target.registers) do
    constant("REGISTER_", name, index - 1)
  end
  for index, class in ipairs(target.classes) do
    constant("CLASS_", class.name, index - 1)
  end
  output:line("};\nextern const NativeTarget %s_native;", target.identifier)
end

---@param folder string
---@param name string
return function(folder, name)
  ---@type ldag.TargetDescription
  local target = require("ldag.targets." .. name)
  local declarations, output = Output.new(), Output.new()
  output:line('#include "generated/%s/tables.h"', name)
  output:line("_Alignas(16) const char %s_image[] =", (name:gsub("%W", "_")))
  local image = compile(target)
  for first = 1, #image, 32 do
    local bytes = { image:byte(first, first + 31) }
    output:line('"' .. ("\\%o"):rep(#bytes) .. '"', table.unpack(bytes))
  end
  output:line ";"
  if target.identifier then write_constants(declarations, target) end
  if target.generate then
    local more_declarations, more_definitions = target.generate()
    declarations:line("%s", more_declarations)
    output:line("%s", more_definitions)
  end
  declarations:update(folder .. "/tables.h")
  output:write(folder .. "/tables.c")
end
