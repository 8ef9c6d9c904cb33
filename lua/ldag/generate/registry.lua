-- Writes the list of targets, so that the core itself names none.
local Output = require "ldag.generate.output"

---@param folder string
---@param names string the targets' names, between spaces
return function(folder, names)
  local output, entries, hosts = Output.new(), "", Output.new()
  output:line '#include "core/target/target.h"'
  for name in names:gmatch "%S+" do
    ---@type ldag.TargetDescription
    local target = require("ldag.targets." .. name)
    output:line('#include "generated/%s/tables.h"', name)
    entries = entries .. ("&%s_target, "):format(target.identifier)
    hosts:line("#elif %s\n  return &%s_target;", target.host_macro, target.identifier)
  end
  output:line("const Target *const all_targets[] = {%sNULL};", entries)
  output:line("const Target *target_host(void) {\n#if 0\n%s", hosts:text())
  output:line "#else\n  return NULL;\n#endif\n}"
  output:write(folder .. "/targets.c")
end
