-- Templates for a machine whose loads and stores reach only a short way from the stack pointer.
-- Its prologue moves that in two steps, and saves the registers between them.
--
--   first_step()              how far the first step goes: all the way, if the frame is small
--   finish_entry(first)       sets the frame pointer and takes the second step, with probes if need be
--   begin_leaving(first)      takes the second step back
--
-- The target gives `add_immediate(to, from, value)`, and `descend()`, which moves the stack pointer
-- down to the register `goal` and touches the stack on the way.

---@class ldag.target.StackSteps
---@field stack_pointer string
---@field frame_pointer string
---@field goal string a register that is never allocated
---@field most_first_step integer the saved registers are in reach after it
---@field most_unprobed? integer a callee may count on a touch of the stack this near to its pointer

local sequences = {
  -- Two frames in a row may go untouched.
  {
    "needs_probes()",
    "return frame.probe_interval and (2 * frame.size > frame.probe_interval or frame.size > UNPROBED)",
  },
  {
    "first_step()",
    [[
    if frame.size <= REACH and not needs_probes() then return frame.size end
    return frame.saved_bytes + 15 & -16
  ]],
  },
  {
    "finish_entry(first)",
    [[
    if frame.has_pointer then
      add_immediate FP, SP, first + frame.pointer_offset
      cfi_def_cfa FP, -frame.pointer_offset
    end
    if first == frame.size then return end
    if needs_probes() then
      add_immediate GOAL, SP, first - frame.size
      if not frame.has_pointer then cfi_def_cfa GOAL, frame.size end
      descend
    else
      add_immediate SP, SP, first - frame.size
    end
    if not frame.has_pointer then cfi_def_cfa SP, frame.size end
  ]],
  },
  {
    "begin_leaving(first)",
    [[
    if frame.moves then
      add_immediate SP, FP, -first - frame.pointer_offset
    elseif first ~= frame.size then
      add_immediate SP, SP, frame.size - first
    end
    if frame.has_pointer or first ~= frame.size then cfi_def_cfa SP, first end
  ]],
  },
}

---@param instructions ldag.InstructionTable
---@param machine ldag.target.StackSteps
return function(instructions, machine)
  local words = {
    SP = machine.stack_pointer,
    FP = machine.frame_pointer,
    GOAL = machine.goal,
    REACH = machine.most_first_step,
    UNPROBED = machine.most_unprobed or math.maxinteger,
  }
  for _, sequence in ipairs(sequences) do
    instructions:sequence(sequence[1], (sequence[2]:gsub("%u+", words)))
  end
end
