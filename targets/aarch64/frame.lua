-- The code that enters and leaves a frame, jumps and calls, and what the register allocator adds.
--
-- The saved registers lie in rows of two, with the frame record of x29 and x30 in the top one.
local notation = require((...):match "(.*)%." .. ".notation")
local stack_steps = require "ldag.target.stack_steps"

---@param instructions ldag.InstructionTable
local function saves(instructions)
  instructions:sequence("is_float(index)", 'return in_class(saved(index), "float")')
  -- Whether the last row is at the stack pointer, and one instruction can both move that and the row.
  instructions:sequence(
    "pushes(first)",
    [[
    local last = frame.saved_count - 1
    return last >= 0 and first == frame.saved_bytes + 15 & -16 and is_float(last) == is_float(last & -2)
  ]]
  )
  -- A register that is alone in that row goes with one whose value does not matter.
  instructions:sequence(
    "transfer_last_row(integers, floats, step)",
    [[
    local last = frame.saved_count - 1
    local lower = saved(last)
    if last & 1 == 0 then lower = pick(is_float(last), xzr, v31) end
    local transfer = pick(is_float(last), integers, floats)
    transfer lower, saved(last & -2), sp, step
  ]]
  )
  instructions:sequence(
    "transfer_rows(count, first, integer, float, integers, floats)",
    [[
    local i = 0
    while i < count do
      if i + 1 < count and is_float(i) == is_float(i + 1) then
        local transfer = pick(is_float(i), integers, floats)
        transfer saved(i + 1), saved(i), sp, first + saved_offset(i + 1)
        i = i + 2
      else
        local transfer = pick(is_float(i), integer, float)
        transfer saved(i), sp, first + saved_offset(i)
        i = i + 1
      end
    end
  ]]
  )
end

---@param instructions ldag.InstructionTable
local function prologue(instructions)
  stack_steps(instructions, {
    stack_pointer = "sp",
    frame_pointer = "x29",
    goal = "x17",
    -- A pair of registers is loaded from at most this far above the stack pointer.
    most_first_step = 496,
    most_unprobed = 1024,
  })
  instructions:hidden("cmp XNSP,XM,uxtx", 0xeb20601f, "compare_stack")
  instructions:sequence(
    "descend()",
    [[
    again: add_immediate sp, sp, -pick(frame.probe_interval < 16, frame.probe_interval & -16, 16)
    compare_stack sp, x17
    b.ls done
    ldrx xzr, sp, 0
    jump again
    done: addx_immediate sp, x17, 0
    ldrx xzr, sp, 0
  ]]
  )
  instructions:sequence("signs()", "return protects_returns and (protects_leaves or is_saved(x30))")

  -- `paciasp` also marks a branch target.
  instructions:sequence(
    "enter()",
    [[
    if signs() then paciasp; cfi_negate_ra_state elseif protects_branches and checks_entry then bti_c end
    if frame.size == 0 then return end
    local first = first_step()
    local count = frame.saved_count
    if pushes(first) then
      transfer_last_row $pushx, $pushd, -first
      count = count - 1 & -2
    elseif first then
      subx_immediate sp, sp, first
    end
    if first then cfi_def_cfa_offset first end
    transfer_rows count, first, $strx, $strd, $strx_pair, $strd_pair
    for i = 0, frame.saved_count - 1 do cfi_offset saved(i), saved_offset(i) end
    finish_entry first
  ]]
  )

  instructions:sequence(
    "pop_frame()",
    [[
    local first = first_step()
    begin_leaving first
    if pushes(first) then
      transfer_rows frame.saved_count - 1 & -2, first, $ldrx, $ldrd, $ldrx_pair, $ldrd_pair
      transfer_last_row $popx, $popd, first
    elseif first then
      transfer_rows frame.saved_count, first, $ldrx, $ldrd, $ldrx_pair, $ldrd_pair
      addx_immediate sp, sp, first
    end
    if first then cfi_def_cfa_offset 0 end
    for i = 0, frame.saved_count - 1 do cfi_restore saved(i) end
  ]]
  )
  instructions:sequence(
    "leave()",
    [[
    if frame.size then pop_frame end
    if signs() then autiasp; cfi_negate_ra_state end
  ]]
  )
end

---@param instructions ldag.InstructionTable
local function jumps(instructions)
  instructions:hidden("b JUMP", 0x14000000, "jump")
  instructions:hidden("bl JUMP", 0x94000000)
  instructions:hidden("blr XN", 0xd63f0000)
  instructions:hidden("ret", 0xd65f03c0)
  instructions:real("br XN", 0xd61f0000, nil, { terminator = true })
  instructions:real("brk #HALF", 0xd4200000, nil, { effect = true })
  -- An older processor takes each of these for a `nop`.
  for _, row in ipairs {
    { "nop", 0 },
    { "xpaclri", 7 },
    { "paciasp", 25 },
    { "autiasp", 29 },
    { "bti c", 34 },
    { "bti j", 36 },
  } do
    instructions:hidden(row[1], 0xd503201f | row[2] << 5, (row[1]:gsub(" ", "_")))
  end
  instructions:sequence("landing()", "if protects_branches then bti_j end")
  instructions:sequence("table_landing()", "bti_j")

  -- An entry is the distance of its block from the table.
  instructions:pseudo(
    "jump_table",
    nil,
    { "XN" },
    { terminator = true },
    [[
    address_of x16, jump_table, 0
    ldrswx_lsl x17, x16, rn, 1
    addx x16, x16, x17
    br x16
  ]]
  )
  -- `longjmp` comes back by a jump.
  instructions:sequence(
    "call(callee)",
    [[
    if is_symbol(callee) then bl call26(callee) else blr callee end
    if returns_twice then landing end
  ]]
  )
  -- Only a jump through x16 or x17 may land on the mark of an entry.
  instructions:sequence(
    "tail_call(callee)",
    [[
    if is_symbol(callee) then jump jump26(callee)
    elseif protects_branches then mov x16, callee; br x16
    else br callee end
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
    { "XN" },
    { effect = true, clobbers_flags = true },
    [[
    sub_from_stack x17, sp, rn
    andx_mask pick(frame.probe_interval ~= 0, sp, x17), x17, code_of_mask(-16)
    if frame.probe_interval then descend end
    add_immediate result, sp, frame.fixed_bytes
  ]]
  )
  instructions:pseudo("save_stack", "integer", {}, effect, "addx_immediate result, sp, 0")
  instructions:pseudo("restore_stack", nil, { "XN" }, effect, "addx_immediate sp, rn, 0")
  instructions:pseudo("own_frame", "integer", {}, { pinned = true }, "mov result, x29")
  instructions:pseudo(
    "return_address",
    "integer",
    {},
    { pinned = true, calls = true },
    [[
    ldrx_at x30, at(frame.base, pick(frame.moves, frame.size, -frame.pointer_offset) + saved_offset(0))
    xpaclri
    mov result, x30
  ]]
  )
  instructions:pseudo(
    "stack_guard",
    "integer",
    {},
    effect,
    [[
    if not (is_absent(guard_symbol) and guard_is_at("") and guard_offset(0) == 0) then refuse_guard end
    address_from_got result, external("__stack_chk_guard")
    ldrx result, result, 0
  ]]
  )
end

---@param instructions ldag.InstructionTable
local function transfers(instructions)
  for _, row in ipairs {
    { "integer", "mov", "x", "x16" },
    { "float", "fmov", "d", "v31" },
    { "vector", "mov.16b", "q", "v31" },
  } do
    local class, move, letter, spare = table.unpack(row)
    ---@param mnemonic string
    ---@param other integer where the next instruction has its value, which its slot follows
    ---@return string
    local function transfer(mnemonic, other)
      return notation.fill(
        [[
        if repeats and NAME_joins(value, slot, next(OTHER), next(OTHER + 1)) then return end
        NAME_at value, slot
      ]],
        { NAME = mnemonic .. letter, OTHER = other }
      )
    end
    instructions:sequence(("move_%s(to, from)"):format(class), move .. " to, from")
    instructions:sequence(
      ("swap_%s(a, b)"):format(class),
      notation.fill("MOVE SPARE, a; MOVE a, b; MOVE b, SPARE", { MOVE = move, SPARE = spare })
    )
    instructions:sequence(("spill_%s(value, slot)"):format(class), transfer("str", 1))
    instructions:sequence(("reload_%s(value, slot)"):format(class), transfer("ldr", 0))
  end
end

---@param instructions ldag.InstructionTable
return function(instructions)
  saves(instructions)
  prologue(instructions)
  jumps(instructions)
  stack(instructions)
  transfers(instructions)
end
