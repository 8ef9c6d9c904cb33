-- The code that enters and leaves a frame, and what the register allocator adds.
local stack_steps = require "ldag.target.stack_steps"

---@param instructions ldag.InstructionTable
local function prologue(instructions)
  -- The stack pointer moves in two steps if the saved registers would be out of reach after one.
  stack_steps(
    instructions,
    { stack_pointer = "sp", frame_pointer = "s0", goal = "t1", most_first_step = 2032 }
  )
  instructions:sequence(
    "descend()",
    [[
    again: addi sp, sp, -pick(frame.probe_interval > 2048, frame.probe_interval, 2048)
    bgeu t1, sp, done
    ld zero, 0, sp
    jump again
    done: mv sp, t1
    ld zero, 0, sp
  ]]
  )

  instructions:sequence(
    "enter()",
    [[
    if protects_branches or protects_returns then fail "riscv64 does not support -fcf-protection" end
    local first = first_step()
    if first then addi sp, sp, -first; cfi_def_cfa_offset first end
    for i = 0, frame.saved_count - 1 do
      local store = pick(in_class(saved(i), "float"), $sd, $fsd)
      store saved(i), first + saved_offset(i), sp
      cfi_offset saved(i), saved_offset(i)
    end
    finish_entry first
  ]]
  )

  instructions:sequence(
    "leave()",
    [[
    local first = first_step()
    begin_leaving first
    for i = 0, frame.saved_count - 1 do
      local load = pick(in_class(saved(i), "float"), $ld, $fld)
      load saved(i), first + saved_offset(i), sp
    end
    if first then addi sp, sp, first; cfi_def_cfa_offset 0 end
    for i = 0, frame.saved_count - 1 do cfi_restore saved(i) end
  ]]
  )
end

---@param instructions ldag.InstructionTable
local function stack(instructions)
  local effect = { effect = true }
  -- The outgoing arguments move down with the stack pointer, and the block takes their place.
  instructions:pseudo(
    "allocate_stack",
    "integer",
    { "RS1" },
    effect,
    [[
    sub t1, sp, rs1
    if frame.probe_interval then andi t1, t1, -16; descend else andi sp, t1, -16 end
    add_immediate result, sp, frame.fixed_bytes
  ]]
  )
  instructions:pseudo("save_stack", "integer", {}, effect, "mv result, sp")
  instructions:pseudo("restore_stack", nil, { "RS1" }, effect, "mv sp, rs1")
  instructions:pseudo("own_frame", "integer", {}, { pinned = true }, "mv result, s0")
  instructions:pseudo(
    "return_address",
    "integer",
    {},
    { pinned = true, calls = true },
    [[
    local top = pick(frame.moves, frame.size, -frame.pointer_offset)
    access $ld, result, frame.base, top + saved_offset(0)
  ]]
  )
  -- It is a variable of the C library, unless the module puts it near the thread pointer.
  instructions:pseudo(
    "stack_guard",
    "integer",
    {},
    effect,
    [[
    local unstated = 1 << 32
    local offset = guard_offset(unstated)
    if not (is_absent(guard_symbol) and guard_is_at("tp")) then refuse_guard end
    if offset == unstated then
      address_from_got result, external("__stack_chk_guard")
      ld result, 0, result
    else
      load_immediate t1, offset
      add t1, t1, tp
      ld result, 0, t1
    end
  ]]
  )
end

---@param instructions ldag.InstructionTable
local function transfers(instructions)
  instructions:sequence("move_integer(to, from)", "mv to, from")
  instructions:sequence("swap_integer(a, b)", "mv t1, a; mv a, b; mv b, t1")
  instructions:sequence("spill_integer(value, slot)", "access $sd, value, slot, 0")
  instructions:sequence("reload_integer(value, slot)", "access $ld, value, slot, 0")
  instructions:sequence("move_float(to, from)", "fmv.d to, from")
  instructions:sequence("swap_float(a, b)", "fmv.x.d t1, a; fmv.d a, b; fmv.d.x b, t1")
  instructions:sequence("spill_float(value, slot)", "access $fsd, value, slot, 0")
  instructions:sequence("reload_float(value, slot)", "access $fld, value, slot, 0")
end

---@param instructions ldag.InstructionTable
return function(instructions)
  prologue(instructions)
  stack(instructions)
  transfers(instructions)
end
