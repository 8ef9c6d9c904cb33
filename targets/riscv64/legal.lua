-- The operations that the rules select. scripts/lower/ expands all others into these.
local narrow = "i32 from i8, i32 from i16, i64 from i8, i64 from i16, i64 from i32"

---@type ldag.TypeTable
return {
  "add sub mul udiv sdiv urem srem shl lshr ashr: i32, i64",
  "umulh smulh: i32, i64",
  "ptradd: i64",
  "band bor bxor: i1, i32, i64",
  "eq ne ult ule ugt uge slt sle sgt sge: i32, i64",
  "select: i1 from i1, i32 from i1, i64 from i1, float from i1, double from i1",
  "zext sext aext: i32 from i1, i64 from i1, i64 from i32",
  "trunc: i1 from i32, i1 from i64, i32 from i64",
  "sext_inreg zload sload xload store: " .. narrow,
  "load store: i32 from i32, i64 from i64, float from float, double from double",
  "cmpxchg atomic_xchg atomic_add atomic_sub atomic_and atomic_nand atomic_or atomic_xor "
    .. "atomic_smin atomic_smax atomic_umin atomic_umax: "
    .. "i32 from i8, i32 from i16, i32 from i32, i64 from i64",

  "fadd fsub fmul fdiv sqrt fma fneg fabs copysign minnum maxnum foeq folt fole: float, double",
  "fpext: double from float",
  "fptrunc: float from double",
  "sitofp uitofp: float from i32, float from i64, double from i32, double from i64",
  "fptosi fptoui: i32 from float, i64 from float, i32 from double, i64 from double",
  "bitcast: i32 from float, float from i32, i64 from double, double from i64",

  "br jump_table indirectbr unreachable trap debugtrap fence barrier prefetch stackrestore: void",
  "dynamic_alloca stacksave frameaddress returnaddress stack_guard asm_operand: i64",
}
