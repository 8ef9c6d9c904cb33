-- The registers, under their names in the ABI and in the order of their numbers.
--
-- t1 is never allocated, so any template may use it.
local words = require "ldag.words"

local integer = "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 "
  .. "s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6 "
local float = "ft0 ft1 ft2 ft3 ft4 ft5 ft6 ft7 fs0 fs1 fa0 fa1 fa2 fa3 fa4 fa5 fa6 fa7 "
  .. "fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 fs10 fs11 ft8 ft9 ft10 ft11 "

local volatile_integer = "a0 a1 a2 a3 a4 a5 a6 a7 t2 t3 t4 t5 t6 t0 "
local volatile_float = "fa0 fa1 fa2 fa3 fa4 fa5 fa6 fa7 "
  .. "ft0 ft1 ft2 ft3 ft4 ft5 ft6 ft7 ft8 ft9 ft10 ft11 "
local saved_integer = "s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 "
local saved_float = "fs0 fs1 fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 fs10 fs11 "

return {
  integer = words(integer),
  float = words(float),
  names = words(integer .. float),
  volatile = words(volatile_integer .. volatile_float),
  callee_saved = words(saved_integer .. saved_float),
  ---@type ldag.RegisterClass[]
  classes = {
    {
      name = "integer",
      order = words(volatile_integer .. saved_integer),
      spill_bytes = 8,
      types = { "i1", "i32", "i64" },
      -- The instructions on words keep this form, and then one compare serves both widths.
      extended = { i1 = "zero", i32 = "sign" },
    },
    {
      name = "float",
      order = words(volatile_float .. saved_float),
      spill_bytes = 8,
      types = { "float", "double" },
      singles = "boxed",
    },
  },
}
