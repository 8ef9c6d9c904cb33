-- `x86_fp80`. A value waits in the low 80 bits of an XMM register, and each instruction takes its
-- operands to the x87 stack and its result back, through the frame's scratch bytes. So that stack is
-- empty between instructions, except for the results of a call or a return: see frame.lua.
local list, declare = require "ldag.targets.x86-64.declare"()

local scratch, flags = { uses_scratch = true }, { clobbers_flags = true }
local temporary = { temporaries = { "gpr" } }

declare("x87_load", "extended(p: gpr frame)", nil, {
  reads = true,
  template = "load_extended result, p",
})
declare("x87_constant", "extended(p: gpr)", nil, { template = "load_extended result, p" })
declare("x87_store", "(x: extended, p: gpr frame)", nil, temporary, {
  writes = true,
  template = "spill_float x, p; store_exponent x, at(base(p), displacement(p) + 8), scratch1",
})

-- Under AT&T's names, the top of the stack is the left operand.
for _, name in ipairs { "add", "sub", "mul", "div" } do
  declare("x87_" .. name, "extended(x: extended, y: extended)", nil, scratch, {
    template = ("x87_push y; x87_push x; f%sp; x87_pop result"):format(name),
  })
end
declare("x87_sqrt", "extended(x: extended)", nil, scratch, {
  template = "x87_push x; fsqrt; x87_pop result",
})

-- The flags are those of an unsigned compare, and are all set if the values have no order.
for _, condition in ipairs { "a", "ae", "p" } do
  local code = require("ldag.targets.x86-64.registers").conditions[condition]
  declare("x87_set" .. condition, "gpr(x: extended, y: extended)", nil, scratch, flags, {
    template = ("x87_push y; x87_push x; x87_compare result, %d"):format(code),
  })
end

for suffix, format in ("s float, l double"):gmatch "(%a) (%a+)" do
  declare("x87_from_" .. format, "extended(x: float)", nil, scratch, {
    template = ("spill_float x, frame.scratch; fld%s frame.scratch; x87_pop result"):format(suffix),
  })
  declare("x87_to_" .. format, "float(x: extended)", nil, scratch, {
    template = ("x87_push x; fstp%s frame.scratch; reload_float result, frame.scratch"):format(
      suffix
    ),
  })
end
declare("x87_from_integer", "extended(x: gpr)", nil, scratch, {
  template = "spill_gpr x, frame.scratch; fildll frame.scratch; x87_pop result",
})
-- The processor rounds as its control word says, so that is set to truncate for a moment.
declare("x87_to_integer", "gpr(x: extended)", nil, scratch, flags, {
  template = [[
    local kept = at(base(frame.scratch), displacement(frame.scratch) + 12)
    x87_push x
    save_control result, kept
    load_control result, 0xc00, frame.scratch
    fistpll frame.scratch
    fldcw kept
    reload_gpr result, frame.scratch
  ]],
})

return list
