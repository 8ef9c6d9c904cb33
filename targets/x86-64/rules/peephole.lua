-- An instruction that writes 32 bits of a register clears the other 32, so no `movl` need follow it.
local description = require "ldag.targets.x86-64"

target "x86-64"
phase "peephole"

---@type string[][] by number of operands
local clearing = {}
for _, instruction in ipairs(description.instructions) do
  if instruction.clears_high then
    local count = #instruction.operands
    clearing[count] = clearing[count] or {}
    table.insert(clearing[count], "$" .. instruction.name)
  end
end

local patterns = {}
for count, names in ipairs(clearing) do
  patterns[count] = ("(%s)(%s)"):format(table.concat(names, " | "), ("_"):rep(count, ", "))
end
define.pattern "x86_clearing()"(table.concat(patterns, " | "))
define.pattern "x86_small_constant()" [[ $constant(#c) when c <= low(32) ]]
define.pattern "x86_clear()" [[ x86_clearing() | x86_small_constant() ]]

rule "x86-zext-already-clear" [[ $movl(x:x86_clearing()) => x ]]
rule "x86-zext-of-clear-phi" [[
  $movl(x:(phi(x86_clear(), x86_clear()) | phi(x86_clear(), x86_clear(), x86_clear()))) => x
]]
