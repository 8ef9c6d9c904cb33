-- The instructions for branches, the stack and threads. See declare.lua for the notation.
local list, declare = require "ldag.targets.x86-64.declare"()
local registers = require "ldag.targets.x86-64.registers"

local effect, terminator = { effect = true }, { terminator = true }
local flags, pinned = { clobbers_flags = true }, { pinned = true }

-- The numbers are those of registers.lua.
declare("condition", "operand(code: 0..17, f: flags)")
declare("jcc", "(c: condition)", nil, terminator)
declare("jmp_indirect", "(target: gpr)", "jmpq target", terminator)
declare("jmp_table", "(index: gpr)", nil, terminator, flags, { temporaries = { "gpr", "gpr" } })

declare("ud2", "()", "ud2", effect)
declare("int3", "()", "int3", effect)
declare("mfence", "()", "mfence", effect)
for _, name in ipairs { "prefetchnta", "prefetcht2", "prefetcht1", "prefetcht0" } do
  declare(name, "(p: address)", name .. " p", effect)
end
declare("compiler_barrier", "()", "", effect)
declare("asm_operand", "gpr(x: gpr tied)", "", effect)

declare(
  "grow_stack",
  "gpr(size: gpr, alignment: u31)",
  nil,
  effect,
  flags,
  { early_clobber = true }
)
declare("save_stack", "gpr()", "movq %rsp, result", effect)
declare("restore_stack", "(x: gpr)", "movq x, %rsp", effect)
declare("frame_address", "gpr()", "movq %rbp, result", pinned)
declare("return_address", "gpr()", nil, pinned)
declare("load_stack_guard", "gpr()", nil, effect)

declare("thread_initial_exec", "gpr(symbol: symbol)", nil, flags)
declare("thread_general_dynamic", "gpr %rax(symbol: symbol)", nil, flags, {
  calls = true,
  clobbers = registers.caller_saved,
})

return list
