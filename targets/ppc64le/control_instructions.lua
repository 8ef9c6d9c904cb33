-- Jumps, traps and the stack. Calls and returns are the calling convention's.
local Table = require "ldag.targets.ppc64le.table"
local word = Table.word

local link_register, count_register = 8 << 16, 9 << 16
local always = 20 << 21

---@param instructions ldag.ppc64le.Table
return function(instructions)
  local effect = { effect = true }
  -- It takes the entry's offset in bytes.
  instructions:pseudo("jump_table", nil, { "RA" }, { terminator = true })
  instructions:pseudo("jump_indirect", nil, { "RA" }, { terminator = true })
  instructions:real("trap", word(31, 4) | 31 << 21, nil, effect)

  instructions:pseudo(
    "allocate_stack",
    "integer",
    { "RA" },
    { effect = true, clobbers = { "cr0" } }
  )
  instructions:pseudo("save_stack", "integer", {}, effect)
  instructions:pseudo("restore_stack", nil, { "RA" }, effect)
  instructions:pseudo("stack_guard", "integer", {}, effect)
  instructions:pseudo("own_frame", "integer", {}, { pinned = true })
  instructions:pseudo("return_address", "integer", {}, { pinned = true, calls = true })

  instructions:hidden("nop", word(24))
  instructions:hidden("blr", word(19, 16) | always)
  instructions:hidden("bctr", word(19, 528) | always)
  instructions:hidden("bctrl", word(19, 528) | always | 1)
  instructions:hidden("mflr RT", word(31, 339) | link_register)
  instructions:hidden("mtlr RS", word(31, 467) | link_register)
  instructions:hidden("mtctr RS", word(31, 467) | count_register)
  instructions:hidden("stdu RS,DS(BASE)", word(62, 1, 0))
  instructions:hidden("stdux RS,RA,RB", word(31, 181))
end
