-- An instruction that writes a W register clears the rest of it, so no `uxtw` need follow. Its meaning
-- says so.
local description = require "ldag.targets.aarch64"

target "aarch64"
phase "peephole"

local clearing = {}
for _, instruction in ipairs(description.instructions) do
  local meaning = instruction.result == "integer" and instruction.meaning or ""
  if meaning:find "^zext<i64>%b()$" or meaning:find "^zload" then
    table.insert(clearing, "$" .. instruction.name)
  end
end
for _ in each { CLEARING = table.concat(clearing, " | ") } do
  define.pattern "arm_clearing()" [[ CLEARING(...) ]]
end
define.pattern "arm_small_constant()" [[ $constant(#c) when c <= low(32) ]]
define.pattern "arm_clear()" [[ arm_clearing() | arm_small_constant() ]]

rule "aarch64-zext-already-clear" [[ $uxtw(x:arm_clearing()) => x ]]
rule "aarch64-zext-of-clear-phi" [[
  $uxtw(x:(phi(arm_clear(), arm_clear()) | phi(arm_clear(), arm_clear(), arm_clear()))) => x
]]
