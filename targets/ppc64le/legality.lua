-- The operations that selection takes on POWER8. The lower phase expands all others.

local compares = "eq ne ult ule ugt uge slt sle sgt sge"
local float_compares = "foeq fone folt fole fogt foge ford fueq fune fult fule fugt fuge funo"
local narrow = "i32 from i8, i32 from i16, i64 from i8, i64 from i16, i64 from i32"
local atomics = "atomic_xchg atomic_add atomic_sub atomic_and atomic_nand atomic_or atomic_xor "
  .. "atomic_smin atomic_smax atomic_umin atomic_umax cmpxchg"
local narrow_lanes = "<16 x i8>, <8 x i16>, <4 x i32>"
local integer_lanes, float_lanes = narrow_lanes .. ", <2 x i64>", "<4 x float>, <2 x double>"
local vectors = integer_lanes .. ", " .. float_lanes

---@return string
local function between_vectors()
  return (
    vectors:gsub("%b<>", function(result)
      return (vectors:gsub("%b<>", result .. " from %0"))
    end)
  )
end

---@type ldag.TypeTable
return {
  "add sub mul udiv sdiv umulh smulh shl lshr ashr rotl ctlz ctpop bswap: i32, i64",
  "band bor bxor: i1, i32, i64",
  "ptradd: i64",
  compares .. ": i32, i64",
  "select: i1 from i1, i32 from i1, i64 from i1, float from i1, double from i1",
  "zext sext aext: i64 from i32, i32 from i1, i64 from i1",
  "trunc: i32 from i64, i1 from i32, i1 from i64",
  "sext_inreg zload xload store: " .. narrow,
  "sload: i32 from i16, i64 from i16, i64 from i32",
  "load store: i32 from i32, i64 from i64, float from float, double from double",
  "fload: double from float",
  "cmpxchg atomic_load: <2 x i64>",
  atomics .. ": i32 from i32, i64 from i64, " .. narrow,

  "fadd fsub fmul fdiv sqrt fma fneg fabs copysign minnum maxnum: float, double",
  "ftrunc floor ceil round rint nearbyint: float, double",
  float_compares .. ": float, double",
  "fpext: double from float",
  "fptrunc: float from double",
  "sitofp uitofp: float from i32, float from i64, double from i32, double from i64",
  "fptosi fptoui: i32 from float, i64 from float, i32 from double, i64 from double",
  "bitcast: i32 from float, float from i32, i64 from double, double from i64",

  "add sub mul band bor bxor shl lshr ashr rotl ctlz ctpop: " .. integer_lanes,
  "abs smin smax umin umax eq sgt ugt: " .. integer_lanes,
  "uadd_sat sadd_sat usub_sat ssub_sat: " .. narrow_lanes,
  "fadd fsub fmul fdiv sqrt fma fneg fabs copysign minnum maxnum: " .. float_lanes,
  "ftrunc floor ceil round rint nearbyint foeq fogt foge fone ford: " .. float_lanes,
  "sitofp uitofp: <4 x float> from <4 x i32>, <2 x double> from <2 x i64>",
  "fptosi fptoui: <4 x i32> from <4 x float>, <2 x i64> from <2 x double>",
  "select: <16 x i8> from <16 x i8>, <8 x i16> from <8 x i16>, <4 x i32> from <4 x i32>",
  "select: <2 x i64> from <2 x i64>, <4 x float> from <4 x i32>, <2 x double> from <2 x i64>",
  "load store: <16 x i8> from i8, <8 x i16> from i16, <4 x i32> from i32, <2 x i64> from i64",
  "load store: <4 x float> from float, <2 x double> from double",
  "bitcast: " .. between_vectors(),
  "splat build_vector scalar_to_vector insertelement shufflevector: " .. vectors,
  -- Fewer lanes are folded by halves in less than the load of a control vector takes.
  "lane_signs: i32 from <16 x i8>, i32 from <8 x i16>",
  "extractelement: <2 x i64>, " .. float_lanes,

  "set_count br_count: void",
  "br jump_table indirectbr unreachable fence barrier prefetch stackrestore trap debugtrap: void",
  "dynamic_alloca stacksave frameaddress returnaddress stack_guard asm_operand: i64",
}
