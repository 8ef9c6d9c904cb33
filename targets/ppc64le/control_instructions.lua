-- Jumps, traps and the stack. Calls and returns are the calling convention's.
local word = require((...):match "(.*)%." .. ".notation").word
local registers = require((...):match "(.*)%." .. ".registers")

local link_register, count_register = 8 << 16, 9 << 16
local always = 20 << 21

-- The front end fills words 0 and 2 of the buffer with the frame and the stack pointer.
---@param instructions ldag.InstructionTable
local function builtins(instructions)
  local all = table.move(registers.volatile, 1, #registers.volatile, #registers.callee_saved + 1, {
    table.unpack(registers.callee_saved),
  })
  instructions:pseudo(
    "setjmp",
    "integer",
    { "RA" },
    { effect = true, calls = true, clobbers = all, result_fixed = "r3" },
    [[
    std r2, 24, ra
    bl first
    -- A later block on the stack may have overwritten the back chain.
    if frame.moves then add_immediate r12, frame.base, frame.size; std r12, 0, r1 end
    li result, 1
    jump done
    first: mflr r0
    std r0, 8, ra
    li result, 0
    done:
  ]]
  )
  instructions:pseudo(
    "longjmp",
    nil,
    { "RA" },
    { effect = true },
    "mr r12, ra; ld r31, 0, r12; ld r0, 8, r12; ld r1, 16, r12; ld r2, 24, r12; mtctr r0; bctr"
  )
  instructions:pseudo(
    "save_registers",
    nil,
    {},
    { effect = true, clobbers = registers.callee_saved },
    ""
  )
  instructions:pseudo("thread_pointer", "integer", {}, { opaque = true }, "mr result, r13")
  local time_base = word(31, 339) | 12 << 16 | 8 << 11
  instructions:real("mfspr RT,268", time_base, nil, { name = "read_counter", effect = true })
end

---@param instructions ldag.InstructionTable
return function(instructions)
  builtins(instructions)
  local effect = { effect = true }
  -- It takes the entry's offset in bytes.
  instructions:pseudo(
    "jump_table",
    nil,
    { "RA" },
    { terminator = true },
    [[
    toc_address r12, jump_table, 0
    lwax r0, r12, ra
    add r0, r0, r12
    mtctr r0
    bctr
  ]]
  )
  instructions:pseudo("jump_indirect", nil, { "RA" }, { terminator = true }, "mtctr ra; bctr")
  -- The count register is not allocated. A loop holds it only if it neither calls nor jumps through it.
  instructions:pseudo("set_count", nil, { "RA" }, effect, "mtctr ra")
  instructions:pseudo("count_down", nil, {}, { terminator = true }, "bdnz label")
  instructions:real("trap", word(31, 4) | 31 << 21, nil, effect)

  -- The header and the outgoing arguments move down with r1, and the block takes their place.
  instructions:pseudo(
    "allocate_stack",
    "integer",
    { "RA" },
    { effect = true, clobbers = { "cr0" } },
    [[
    neg r0, ra
    rldicr r0, r0, 0, 59
    ld r12, 0, r1
    if frame.probe_interval then
      li result, -frame.probe_interval
      again: cmpd cr0, r0, result
      bge cr0, rest
      stdux r12, r1, result
      subf r0, result, r0
      jump again
      rest:
    end
    stdux r12, r1, r0
    add_immediate result, r1, frame.fixed_bytes
  ]]
  )
  instructions:pseudo("save_stack", "integer", {}, effect, "mr result, r1")
  -- The back chain is in place before r1 points at it.
  instructions:pseudo(
    "restore_stack",
    nil,
    { "RA" },
    effect,
    "ld r0, 0, r1; std r0, 0, ra; mr r1, ra"
  )
  -- By default it is where glibc keeps it.
  instructions:pseudo(
    "stack_guard",
    "integer",
    {},
    effect,
    [[
    if not (is_absent(guard_symbol) and guard_is_at("r13")) then refuse_guard end
    local offset = guard_offset(-0x7010)
    if offset >= 0x7fff8000 then fail "the stack protector's guard is too far from r13" end
    aligned_access $ld, result, r13, offset
  ]]
  )
  instructions:pseudo(
    "own_frame",
    "integer",
    {},
    { pinned = true },
    [[
    if result ~= frame.base then mr result, frame.base end
  ]]
  )
  instructions:pseudo(
    "return_address",
    "integer",
    {},
    { pinned = true, calls = true },
    [[
    aligned_access $ld, result, frame.base, frame.size + LINK_SAVE
  ]]
  )

  instructions:hidden("b LI", word(18), "jump")
  instructions:hidden("bl LI", word(18) | 1)
  instructions:hidden("bdnz BD", word(16) | 16 << 21, { opposite = "bdz" })
  instructions:hidden("bdz BD", word(16) | 18 << 21, { opposite = "bdnz" })
  instructions:hidden("nop", word(24))
  instructions:hidden("blr", word(19, 16) | always)
  instructions:hidden("bctr", word(19, 528) | always)
  instructions:hidden("bctrl", word(19, 528) | always | 1)
  instructions:hidden("mflr RT", word(31, 339) | link_register)
  instructions:hidden("mtlr RS", word(31, 467) | link_register)
  instructions:hidden("mtctr RS", word(31, 467) | count_register)
  instructions:hidden("stdux RS,RA,RB", word(31, 181))
end
