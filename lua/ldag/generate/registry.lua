-- Writes the list of targets, so that the core itself names none, and what C and the compiler of
-- descriptions must agree on.
local Output = require "ldag.generate.output"
local primitives = require "ldag.target.primitives"
local records = require "ldag.target.records"

---@return ldag.generate.Output
local function header()
  local output = Output.new()
  output:line("#pragma once\nenum { TEMPLATE_MAX_VALUES = %d };\nenum {", primitives.MAX_VALUES)
  for _, name in ipairs(primitives.operations) do
    output:line("  TEMPLATE_%s,", name:upper())
  end
  output:line "};\nenum {"
  for _, primitive in ipairs(primitives.list) do
    output:line("  PRIMITIVE_%s,", (primitive.name:gsub("%.", "_"):upper()))
  end
  output:line "};\nenum {"
  for _, role in ipairs(primitives.roles) do
    output:line("  ROLE_%s,", role.name:upper())
  end
  output:line "  ROLE_COUNT\n};"
  return output
end

---@param output ldag.generate.Output
local function assert_layouts(output)
  local assertion = '_Static_assert(%s, "lua/ldag/target/records.lua differs");'
  for _, record in ipairs(records.list) do
    output:line(assertion, ("sizeof(%s) == %d"):format(record.name, record.size))
    for _, member in ipairs(record.members) do
      local name, format = member.name, "offsetof(%s, %s) == %d && sizeof((%s *)0)->%s == %d"
      local size = member.type.size
      output:line(
        assertion,
        format:format(record.name, name, member.offset, record.name, name, size)
      )
    end
  end
end

---@param target ldag.TargetDescription
---@return string members of a `HostCalls`
local function host_calls(target)
  local jit, widens = target.jit or {}, false
  local direct, convention = jit.direct_registers or { 0, 0 }, assert(target.convention)
  for _, class in ipairs(target.classes) do
    widens = widens or class.singles == "widened"
  end
  return ("%d, %d, %d, %s, %s, %s"):format(
    direct[1],
    direct[2],
    jit.float_members or 0,
    convention.by_reference or false,
    convention.struct_return ~= nil,
    widens
  )
end

---@param folder string
---@param names string the targets' names, between spaces
return function(folder, names)
  local output, entries = Output.new(), Output.new()
  output:line '#include "core/target/assembly.h"'
  output:line '#include "core/target/convention.h"\n#include "core/target/load.h"'
  assert_layouts(output)
  for name in names:gmatch "%S+" do
    ---@type ldag.TargetDescription
    local target, image = require("ldag.targets." .. name), name:gsub("%W", "_") .. "_image"
    output:line("extern const char %s[];", image)
    if target.identifier then
      output:line("extern const struct NativeTarget %s_native;", target.identifier)
    end
    entries:line(
      '  {"%s", "%s", (const char *const[]){"%s", NULL}, (const void *)%s, %s,',
      name,
      target.triple,
      table.concat(target.architectures, '", "'),
      image,
      target.identifier and ("&%s_native"):format(target.identifier) or "NULL"
    )
    entries:line("   {%s},", host_calls(target))
    entries:line("#if %s\n   true},\n#else\n   false},\n#endif", target.host_macro or 0)
  end
  output:line("const StockTarget stock_targets[] = {\n%s  {0}};", entries:text())
  header():update(folder .. "/templates.h")
  output:write(folder .. "/targets.c")
end
