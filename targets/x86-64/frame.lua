-- The code that enters and leaves a frame, calls, and what the register allocator adds.
--
-- The saved registers are pushed, the frame pointer first; it points at its own word. With stack
-- probes, the stack pointer never gets a whole interval below the lowest word that was touched, so it
-- cannot step over a guard page. A probe only reads. r11 is free on entry, and at a call of a symbol.

local machine_instructions = [[
  move_gpr(to: gpr, from: gpr)            movq from, to
  spill_gpr(x: gpr, p: place)             movq x, p
  reload_gpr(x: gpr, p: place)            movq p, x
  exchange(a: gpr, b: gpr)                xchgq a, b
  exchange_with_rax(x: gpr)               xchgq x, %rax
  move_float(to: float, from: float)      [avx] vmovaps from, to | movaps from, to
  spill_float(x: float, p: place)         [avx] vmovsd x, p | movsd x, p
  reload_float(x: float, p: place)        [avx] vmovsd p, x | movsd p, x
  move_vector(to: vector, from: vector)   [avx] vmovaps from, to | movaps from, to
  spill_vector(x: vector, p: place)       [avx] vmovaps x, p | movaps x, p
  reload_vector(x: vector, p: place)      [avx] vmovaps p, x | movaps p, x
  flip_vector(x: vector, y: vector)       [avx] vxorps y, x, x | xorps y, x
  move_wide(to: wide, from: wide)         vmovaps from, to
  spill_wide(x: wide, p: place)           vmovups x, p
  reload_wide(x: wide, p: place)          vmovups p, x
  flip_wide(x: wide, y: wide)             vxorps y, x, x

  load_exponent(x: extended, p: place)    [avx] vpinsrw $4, p, x, x | pinsrw $4, p, x
  store_exponent(x: extended, p: place, t: gpr)  [avx] vpextrw $4, x, t; movw t, p | pextrw $4, x, t; movw t, p
  save_control(to: gpr, p: place)         fnstcw p; movzwl p, to
  load_control(x: gpr, c: s32, p: place)  orl c, x; movw x, p; fldcw p
  x87_compare(to: gpr, c: u8)             fucomip; fpop; set? c, to

  push(x: gpr)                            pushq x
  pop(x: gpr)                             popq x
  address(to: gpr, p: place)              leaq p, to
  add(x: gpr, y: gpr)                     addq y, x
  subtract(x: gpr, y: gpr)                subq y, x
  raise_stack(c: s32)                     addq c, %rsp
  lower_stack(c: s32)                     subq c, %rsp
  mask(x: gpr, c: s32)                    andq c, x
  compare(x: gpr, y: gpr)                 cmpq y, x
  probe(p: place)                         testq %rax, p
  jump(to: place)                         jmp to
  jump_if(c: u8, to: place)               j? c, to
  endbr64()                               endbr64
  vzeroupper()                            vzeroupper
  ret()                                   retq
  load_number(to: gpr, c: u8)             movl c, to
  read_shadow_stack(x: gpr)               xorl x, x; rdsspq x
  pop_shadow_stack(count: gpr)            incsspq count

  call_symbol(s: place)                   callq s
  jump_symbol(s: place)                   jmp.d32 s
  call_register(x: gpr)                   callq x
  jump_register(x: gpr)                   jmpq x
  call_through(p: place)                  callq p@memory
  jump_through(p: place)                  jmpq p@memory
  call_untracked(x: gpr)                  notrack callq x
  jump_untracked(x: gpr)                  notrack jmpq x

  got_load(to: gpr, s: place)             movq s@got, to
  got_entry(to: gpr, s: place)            leaq s@fixed_got, to
  fs_load(to: gpr, p: place)              movq p@fs, to
  gs_load(to: gpr, p: place)              movq p@gs, to
  add_thread_offset(x: gpr, s: place)     addq s@thread_got, x
  thread_index(s: place)                  data16; leaq s@thread_index, %rdi; data16; data16; rex64
  table_entry(to: gpr, base: gpr, offset: s32, index: gpr, shift: u8)  movslq base+offset, to
]]

---@param instructions ldag.x86.Table
local function stack(instructions)
  -- With a frame pointer, the unwinder does not follow the stack pointer.
  instructions:sequence(
    "note_depth(depth)",
    "if not frame.has_pointer then cfi_def_cfa_offset depth end"
  )

  -- Moves the stack pointer down to `offset` from the register `last`, which it destroys.
  instructions:sequence(
    "descend_probing(last, offset)",
    [[
    address last, at(last, offset + frame.probe_interval)
    again: probe at(rsp, 0)
    compare rsp, last
    jump_if BELOW_OR_EQUAL, done
    lower_stack frame.probe_interval
    jump again
    done: address rsp, at(last, -frame.probe_interval)
    probe at(rsp, 0)
  ]]
  )

  instructions:sequence(
    "reserve_probing(count)",
    [[
    local interval = frame.probe_interval
    if count <= MOST_UNROLLED_PROBES then
      for i = 1, count do
        lower_stack interval
        note_depth frame.saved_bytes + i * interval
        probe at(rsp, 0)
      end
      return
    end
    -- While the stack pointer moves, the unwinder goes by where it will stop.
    address r11, at(rsp, -count * interval)
    if not frame.has_pointer then cfi_def_cfa r11, frame.saved_bytes + count * interval end
    again: lower_stack interval
    probe at(rsp, 0)
    compare rsp, r11
    jump_if NOT_EQUAL, again
    if not frame.has_pointer then cfi_def_cfa rsp, frame.saved_bytes + count * interval end
  ]]
  )

  instructions:sequence(
    "dead_end()",
    "if frame.size % 16 then push rax; cfi_def_cfa_offset frame.size + 8 end"
  )
  instructions:sequence("landing()", "if protects_branches then endbr64 end")
  instructions:sequence(
    "enter()",
    [[
    if protects_branches and checks_entry then endbr64 end
    local first = frame.has_pointer
    if first then
      push rbp; cfi_def_cfa_offset 16; cfi_offset rbp, -16
      move_gpr rbp, rsp; cfi_def_cfa rbp, 16
    end
    for i = first, frame.saved_count - 1 do
      push saved(i)
      if not first then cfi_def_cfa_offset 8 * i + 16 end
    end
    local left = frame.size - frame.saved_bytes
    if frame.probe_interval then
      reserve_probing left // frame.probe_interval
      left = left % frame.probe_interval
    end
    if left then
      if left == 8 then push rax else lower_stack left end
      note_depth frame.size
    end
    for i = first, frame.saved_count - 1 do cfi_offset saved(i), saved_offset(i) end
    if frame.alignment == 16 then return end
    if frame.probe_interval then
      move_gpr r11, rsp; mask r11, -frame.alignment; descend_probing r11, 0
    else
      mask rsp, -frame.alignment
    end
  ]]
  )

  instructions:sequence(
    "leave()",
    [[
    if extended_results > 1 then x87_push xmm5 end
    if extended_results then x87_push xmm4 end
    if variant then vzeroupper end
    local follows = not frame.has_pointer
    if frame.moves then
      address rsp, at(rbp, 16 - frame.saved_bytes)
    elseif frame.size > frame.saved_bytes then
      raise_stack frame.size - frame.saved_bytes
      if follows then cfi_def_cfa_offset frame.saved_bytes end
    end
    local i = frame.saved_count
    while i do
      i = i - 1
      pop saved(i)
      if follows then cfi_def_cfa_offset 8 * i + 8 end
    end
    if not follows then cfi_def_cfa rsp, 8 end
  ]]
  )
end

---@param instructions ldag.x86.Table
local function calls(instructions)
  -- The linker would make a `mov` from the table into a `lea`, which might not reach a far symbol.
  instructions:sequence(
    "load_from_got(to, symbol)",
    [[
    if is_far(symbol) then got_entry to, symbol; reload_gpr to, at(to, 0) else got_load to, symbol end
  ]]
  )
  local transfer = [[
    if is_symbol(callee) then
      if is_far(callee) then GO_far callee else GO_symbol callee end
    elseif is_untracked and protects_branches then
      GO_untracked callee
    else
      GO_register callee
    end
  ]]
  local far = [[
    got_entry r11, callee
    if is_untracked and protects_branches then
      reload_gpr r11, at(r11, 0); GO_untracked r11
    else
      GO_through at(r11, 0)
    end
  ]]
  for verb in ("call jump"):gmatch "%a+" do
    instructions:sequence(verb .. "_far(callee)", (far:gsub("GO", verb)))
  end
  instructions:sequence("tail_call(callee)", (transfer:gsub("GO", "jump")))
  -- `longjmp` comes back by an indirect jump.
  instructions:sequence(
    "call(callee)",
    "if variant then vzeroupper end\n"
      .. transfer:gsub("GO", "call")
      .. "if returns_twice then landing end\n"
      .. "for i = 0, extended_results - 1 do x87_pop xmm4 + i end"
  )
end

---What x87_instructions.lua is made of.
---@param instructions ldag.x86.Table
local function x87(instructions)
  for name in ("flds fldl fldt fildll fldcw fstps fstpl fstpt fistpll"):gmatch "%a+" do
    instructions:machine(name, "(p: place)", name .. " p")
  end
  for name in ("faddp fsubp fmulp fdivp fsqrt"):gmatch "%a+" do
    instructions:machine(name, "()", name)
  end
  for name in ("move swap spill reload"):gmatch "%a+" do
    instructions:sequence(name .. "_extended(a, b)", name .. "_vector a, b")
  end
  instructions:sequence(
    "load_extended(to, p)",
    "reload_float to, p; load_exponent to, at(base(p), displacement(p) + 8)"
  )
  instructions:sequence("x87_push(x)", "spill_vector x, frame.scratch; fldt frame.scratch")
  instructions:sequence("x87_pop(to)", "fstpt frame.scratch; load_extended to, frame.scratch")
end

---@param instructions ldag.x86.Table
return function(instructions)
  for name, signature, assembly in machine_instructions:gmatch "([%w_]+)(%b()) +([^\n]+)" do
    instructions:machine(name, signature, assembly)
  end
  stack(instructions)
  calls(instructions)
  x87(instructions)
  instructions:sequence(
    "swap_gpr(a, b)",
    [[
    if a == rax then exchange_with_rax b elseif b == rax then exchange_with_rax a else exchange a, b end
  ]]
  )
  for class, flip in ("float vector, vector vector, wide wide"):gmatch "(%a+) (%a+)" do
    instructions:sequence(
      ("swap_%s(a, b)"):format(class),
      (("F a, b; F b, a; F a, b"):gsub("F", "flip_" .. flip))
    )
  end
end
