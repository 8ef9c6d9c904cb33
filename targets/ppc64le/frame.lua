-- The code that enters and leaves a frame, calls, and what the register allocator adds.
--
-- The 288 bytes below r1 are safe from signals, so the scalar registers are saved there before r1
-- moves. The frame pointer is r1 as the prologue left it. Each move of r1 stores the back chain, so
-- stack probes only have to keep the moves short.

---@param instructions ldag.InstructionTable
local function prologue(instructions)
  -- A caller from elsewhere leaves the function's address in r12, from which it finds its TOC.
  instructions:sequence(
    "global_entry()",
    [[
    local toc = external(".TOC.")
    addis r2, r12, from_here_ha(toc)
    addi r2, r2, from_here_lo(toc, 4)
    symbol_other 3 << 5 -- The local entry is two instructions on.
    directive ".localentry %s, 8", self
  ]]
  )

  -- r11 and the count register are free on entry.
  instructions:sequence(
    "push_frame(size, step)",
    [[
    if step and size > step then
      mr r11, r1
      cfi_def_cfa r11, 0
      load_immediate r0, size // step
      mtctr r0
      again: stdu r11, -step, r1
      bdnz again
      if size % step then stdu r11, -(size % step), r1 end
      cfi_def_cfa r1, size
      return
    elseif fits(-size, 16) then
      stdu r1, -size, r1
    else
      load_immediate r0, -size
      stdux r1, r1, r0
    end
    cfi_def_cfa_offset size
  ]]
  )

  instructions:sequence(
    "transfer_scalars(integer, float)",
    [[
    for i = 0, frame.saved_count - 1 do
      local op = pick(in_class(saved(i), "float"), integer, float)
      if not in_class(saved(i), "vector") then op saved(i), saved_offset(i), r1 end
    end
  ]]
  )
  instructions:sequence(
    "transfer_vectors(transfer)",
    [[
    for i = 0, frame.saved_count - 1 do
      if in_class(saved(i), "vector") then
        transfer saved(i), at(frame.base, frame.size + saved_offset(i))
      end
    end
  ]]
  )
  instructions:sequence(
    "describe_saves(vectors)",
    [[
    for i = 0, frame.saved_count - 1 do
      if in_class(saved(i), "vector") == vectors then cfi_offset saved(i), saved_offset(i) end
    end
  ]]
  )
  instructions:sequence("saves_fields()", "return is_saved(cr2) or is_saved(cr3) or is_saved(cr4)")

  instructions:sequence(
    "enter()",
    [[
    if frame.uses_symbols or frame.calls_indirectly then global_entry end
    if frame.calls then mflr r0 end
    if saves_fields() then mfcr r12; stw r12, CONDITION_SAVE, r1 end
    transfer_scalars $std, $stfd
    if frame.calls then std r0, LINK_SAVE, r1 end
    if frame.size then push_frame frame.size, frame.probe_interval end

    -- No saved register has changed yet, so describing them this late is still exact.
    if frame.calls then cfi_offset lr, LINK_SAVE end
    for field = cr2, cr4 do
      if is_saved(field) then cfi_offset field, CONDITION_SAVE end
    end
    describe_saves false
    if frame.has_pointer then mr r31, r1; cfi_def_cfa r31, frame.size end
    transfer_vectors $spill_vector
    describe_saves true
    if frame.calls_indirectly and not frame.moves then std r2, TOC_SAVE, r1 end
  ]]
  )

  instructions:sequence(
    "leave()",
    [[
    transfer_vectors $reload_vector
    if frame.size then
      if fits(frame.size, 16) then addi r1, frame.base, frame.size else ld r1, 0, r1 end
      cfi_def_cfa r1, 0
    end
    if frame.calls then ld r0, LINK_SAVE, r1 end
    if saves_fields() then lwz r12, CONDITION_SAVE, r1 end
    transfer_scalars $ld, $lfd
    for field = cr2, cr4 do
      if is_saved(field) then mtocrf 0x80 >> number(field), r12 end
    end
    if frame.calls then mtlr r0 end
  ]]
  )
end

---@param instructions ldag.InstructionTable
local function calls(instructions)
  instructions:sequence("ret()", "blr")
  -- Code in memory has no linker's stubs, and any function may be replaced by one with another TOC. So
  -- it reaches each through a slot, as it would through a pointer.
  instructions:sequence(
    "from_got(to, symbol)",
    "addis to, r2, got_ha(symbol); ld to, got_lo_ds(symbol), to"
  )
  instructions:sequence(
    "tail_call(callee)",
    [[
    if in_memory then from_got r12, callee; mtctr r12; bctr else jump rel24(callee) end
  ]]
  )
  instructions:sequence(
    "call(callee)",
    [[
    if is_symbol(callee) and not in_memory then
      bl rel24(callee)
      -- The linker turns this into a reload of the TOC pointer, where its stub changes that.
      if not is_own_function(callee) then nop end
      return
    end
    if frame.moves or is_symbol(callee) then std r2, TOC_SAVE, r1 end
    if is_symbol(callee) then from_got r12, callee else mr r12, callee end
    mtctr r12
    bctrl
    ld r2, TOC_SAVE, r1
  ]]
  )
end

---@param instructions ldag.InstructionTable
local function transfers(instructions)
  instructions:sequence("move_integer(to, from)", "mr to, from")
  instructions:sequence("swap_integer(a, b)", "mr r0, a; mr a, b; mr b, r0")
  instructions:sequence("spill_integer(value, slot)", "aligned_access $std, value, slot, 0")
  instructions:sequence("reload_integer(value, slot)", "aligned_access $ld, value, slot, 0")

  local by_xor = "xxlxor a, a, b; xxlxor b, a, b; xxlxor a, a, b"
  instructions:sequence("move_float(to, from)", "fmr to, from")
  instructions:sequence("swap_float(a, b)", by_xor)
  instructions:sequence("spill_float(value, slot)", "access $stfd, value, slot, 0")
  instructions:sequence("reload_float(value, slot)", "access $lfd, value, slot, 0")

  local indexed = "load_immediate r12, displacement(slot); %s value, base(slot), r12"
  instructions:sequence("move_vector(to, from)", "xxlor to, from, from")
  instructions:sequence("swap_vector(a, b)", by_xor)
  instructions:sequence("spill_vector(value, slot)", indexed:format "stvx")
  instructions:sequence("reload_vector(value, slot)", indexed:format "lvx")

  -- A field passes through the top four bits of the word in r0.
  instructions:sequence(
    "read_field(field)",
    [[
    mfocrf r0, 0x80 >> number(field)
    if field ~= cr0 then rlwinm r0, r0, 4 * number(field), 0, 31 end
  ]]
  )
  instructions:sequence(
    "write_field(field)",
    [[
    if field ~= cr0 then rlwinm r0, r0, 32 - 4 * number(field), 0, 31 end
    mtocrf 0x80 >> number(field), r0
  ]]
  )
  instructions:sequence("move_condition(to, from)", "mcrf to, from")
  instructions:sequence("swap_condition(a, b)", "read_field a; mcrf a, b; write_field b")
  instructions:sequence(
    "spill_condition(field, slot)",
    "read_field field; access $stw, r0, slot, 0"
  )
  instructions:sequence(
    "reload_condition(field, slot)",
    "access $lwz, r0, slot, 0; write_field field"
  )
end

---@param instructions ldag.InstructionTable
return function(instructions)
  prologue(instructions)
  calls(instructions)
  transfers(instructions)
end
