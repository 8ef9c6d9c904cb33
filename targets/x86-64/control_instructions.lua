-- The instructions for branches, the stack and threads. See declare.lua for the notation.
local list, declare = require "ldag.targets.x86-64.declare"()
local registers = require "ldag.targets.x86-64.registers"

local effect, terminator = { effect = true }, { terminator = true }
local flags, pinned = { clobbers_flags = true }, { pinned = true }

-- The numbers are those of registers.lua.
declare("condition", "operand(code: 0..17, f: flags)")
declare("jcc", "(c: condition)", "", terminator, { purpose = "branch" })
declare("jmp_indirect", "(target: gpr)", "jmpq target", terminator)
declare("jmp_table", "(index: gpr)", nil, terminator, flags, {
  temporaries = { "gpr", "gpr" },
  template = [[
    address scratch1, jump_table
    table_entry scratch2, scratch1, 0, index, 2
    add scratch2, scratch1
    if protects_branches then jump_untracked scratch2 else jump_register scratch2 end
  ]],
})

declare("ud2", "()", "ud2", effect)
declare("int3", "()", "int3", effect)
declare("mfence", "()", "mfence", effect)
for _, name in ipairs { "prefetchnta", "prefetcht2", "prefetcht1", "prefetcht0" } do
  declare(name, "(p: address)", name .. " p", effect)
end
declare("compiler_barrier", "()", "", effect)
declare("asm_operand", "gpr(x: gpr tied)", "", effect)

-- The block takes the place of the outgoing arguments, which move below it.
declare("grow_stack", "gpr(size: gpr, alignment: u31)", nil, effect, flags, {
  early_clobber = true,
  template = [[
    address result, at(rsp, frame.fixed_bytes)
    subtract result, size
    mask result, -pick(alignment > frame.alignment, frame.alignment, alignment)
    if frame.probe_interval then
      descend_probing result, -frame.fixed_bytes
      address result, at(rsp, frame.fixed_bytes)
    else
      address rsp, at(result, -frame.fixed_bytes)
    end
  ]],
})
declare("save_stack", "gpr()", "movq %rsp, result", effect)
declare("restore_stack", "(x: gpr)", "movq x, %rsp", effect)
declare("frame_address", "gpr()", "movq %rbp, result", pinned)
declare("return_address", "gpr()", nil, pinned, {
  template = "reload_gpr result, at(frame.base, pick(frame.moves, frame.size - 8, 8))",
})
-- The guard is at an offset in a segment, or at a symbol's address taken as such an offset.
declare("load_stack_guard", "gpr()", nil, effect, {
  template = [[
    local place = guard_offset(40) << 8 | NO_BASE
    if not is_absent(guard_symbol) then load_from_got result, guard_symbol; place = at(result, 0) end
    if guard_is_at("gs") and (for_kernel or not guard_is_at("fs")) then
      gs_load result, place
    elseif guard_is_at("fs") then
      fs_load result, place
    else
      refuse_guard
    end
  ]],
})

declare("thread_initial_exec", "gpr(symbol: symbol)", nil, flags, {
  template = "fs_load result, NO_BASE; add_thread_offset result, symbol",
})
-- The linker rewrites exactly these 16 bytes where it knows a cheaper way.
declare("thread_general_dynamic", "gpr %rax(symbol: symbol)", nil, flags, {
  calls = true,
  clobbers = registers.caller_saved,
  template = 'thread_index symbol; call_symbol external("__tls_get_addr")',
})

return list
