-- An instruction that writes 32 bits of a register clears the other 32, so no `movl` need follow it.
local description = require "ldag.targets.x86-64"

target "x86-64"
phase "peephole"

local clearing = {}
for _, instruction in ipairs(description.instructions) do
  if instruction.clears_high then table.insert(clearing, "$" .. instruction.name) end
end
for _ in each { CLEARING = table.concat(clearing, " | ") } do
  define.pattern "x86_clearing()" [[ CLEARING(...) ]]
end
define.pattern "x86_small_constant()" [[ $constant(#c) when c <= low(32) ]]
define.pattern "x86_clear()" [[ x86_clearing() | x86_small_constant() ]]

rule "x86-zext-already-clear" [[ $movl(x:x86_clearing()) => x ]]
rule "x86-zext-of-clear-phi" [[
  $movl(x:(phi(x86_clear(), x86_clear()) | phi(x86_clear(), x86_clear(), x86_clear()))) => x
]]
