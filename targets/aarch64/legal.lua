-- The operations that the rules select. scripts/lower/ expands all others into these.
local narrow = "i32 from i8, i32 from i16, i64 from i8, i64 from i16, i64 from i32"
local narrow_lanes = "<16 x i8>, <8 x i16>, <4 x i32>"
local integer_lanes, float_lanes = narrow_lanes .. ", <2 x i64>", "<4 x float>, <2 x double>"
local vectors = integer_lanes .. ", " .. float_lanes
local on_floats = "fadd fsub fmul fdiv sqrt fma fneg fabs copysign minnum maxnum minimum maximum "
  .. "ftrunc floor ceil round roundeven rint nearbyint: "
local to_integers = "fptosi fptoui fptosi_sat fptoui_sat: "

local between_vectors = vectors:gsub("%b<>", function(result)
  return (vectors:gsub("%b<>", result .. " from %0"))
end)

---@type ldag.TypeTable
return {
  "add sub mul udiv sdiv umulh smulh abs shl lshr ashr rotl rotr: i32, i64",
  "ctlz cttz bswap bitreverse: i32, i64",
  "band bor bxor: i1, i32, i64",
  "ptradd: i64",
  "eq ne ult ule ugt uge slt sle sgt sge: i32, i64",
  "uadd_overflow usub_overflow umul_overflow sadd_overflow ssub_overflow smul_overflow: i32, i64",
  "select: i1 from i1, i32 from i1, i64 from i1, float from i1, double from i1",
  "zext sext aext: i32 from i1, i64 from i1, i64 from i32",
  "trunc: i1 from i32, i1 from i64, i32 from i64",
  "sext_inreg zload sload xload store: " .. narrow,
  "load store: i32 from i32, i64 from i64, float from float, double from double",
  "cmpxchg atomic_load: <2 x i64>",
  "cmpxchg atomic_xchg atomic_add atomic_sub atomic_and atomic_nand atomic_or atomic_xor "
    .. "atomic_smin atomic_smax atomic_umin atomic_umax: i32 from i32, i64 from i64, "
    .. narrow,

  on_floats .. "float, double",
  "foeq fone folt fole fogt foge ford fueq fune fult fule fugt fuge funo: float, double",
  "fpext: double from float",
  "fptrunc: float from double",
  "sitofp uitofp: float from i32, float from i64, double from i32, double from i64",
  to_integers .. "i32 from float, i64 from float, i32 from double, i64 from double",
  "bitcast: i32 from float, float from i32, i64 from double, double from i64",

  "add sub mul band bor bxor shl lshr ashr abs ctpop eq sgt sge ugt uge: " .. integer_lanes,
  "uadd_sat sadd_sat usub_sat ssub_sat: " .. integer_lanes,
  "smin smax umin umax ctlz umulh smulh: " .. narrow_lanes,
  "bswap: <8 x i16>, <4 x i32>, <2 x i64>",
  -- These take the first lanes of their operand.
  "zext sext: <8 x i16> from <16 x i8>, <4 x i32> from <8 x i16>, <2 x i64> from <4 x i32>",
  on_floats .. float_lanes,
  "foeq fogt foge fone ford: " .. float_lanes,
  "sitofp uitofp: <4 x float> from <4 x i32>, <2 x double> from <2 x i64>",
  to_integers .. "<4 x i32> from <4 x float>, <2 x i64> from <2 x double>",
  "select: " .. integer_lanes:gsub("%b<>", "%0 from %0"),
  "select: <4 x float> from <4 x i32>, <2 x double> from <2 x i64>",
  "load store: <16 x i8> from i8, <8 x i16> from i16, <4 x i32> from i32, <2 x i64> from i64",
  "load store: <4 x float> from float, <2 x double> from double",
  "bitcast: " .. between_vectors,
  "splat scalar_to_vector insertelement extractelement shufflevector: " .. vectors,

  "br jump_table indirectbr unreachable trap debugtrap fence barrier prefetch stackrestore: void",
  "dynamic_alloca stacksave frameaddress returnaddress stack_guard asm_operand: i64",
}
