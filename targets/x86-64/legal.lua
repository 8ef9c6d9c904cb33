-- What the selection rules take. The lower phase expands everything else.
local narrow = "i32 from i8, i32 from i16, i64 from i8, i64 from i16, i64 from i32"
local small_lanes = "<16 x i8>, <8 x i16>"
local integer_vectors = small_lanes .. ", <4 x i32>, <2 x i64>"
local float_vectors = "<4 x float>, <2 x double>"
local vectors = integer_vectors .. ", " .. float_vectors

local wide_small_lanes = "<32 x i8>, <16 x i16>"
local wide_integers = wide_small_lanes .. ", <8 x i32>, <4 x i64>"
local wide_floats = "<8 x float>, <4 x double>"
local wide_vectors = wide_integers .. ", " .. wide_floats
local roundings = "floor ceil ftrunc rint nearbyint roundeven: "

---@param types string
---@return string
local function each_from_each(types)
  return (
    types:gsub("%b<>", function(result)
      return (types:gsub("%b<>", result .. " from %0"))
    end)
  )
end

local baseline = {
  "add sub mul udiv sdiv urem srem umulh smulh abs usub_sat: i32, i64",
  "shl lshr ashr rotl rotr fshl fshr ctlz cttz bswap: i32, i64",
  "band bor bxor: i1, i32, i64",
  "ptradd: i64",
  "eq ne ult ule ugt uge slt sle sgt sge: i32, i64",
  "uadd_overflow usub_overflow umul_overflow sadd_overflow ssub_overflow smul_overflow: i32, i64",
  "select: i1 from i1, i32 from i1, i64 from i1, float from i1, double from i1",
  "zext sext aext: i32 from i1, i64 from i1, i64 from i32",
  "trunc: i1 from i32, i1 from i64, i32 from i64",
  "sext_inreg zload sload xload store: " .. narrow,
  "load store: i32 from i32, i64 from i64, float from float, double from double",
  "cmpxchg atomic_xchg atomic_add atomic_sub atomic_and atomic_nand atomic_or atomic_xor "
    .. "atomic_smin atomic_smax atomic_umin atomic_umax: "
    .. "i32 from i8, i32 from i16, i32 from i32, i64 from i64",

  "fadd fsub fmul fdiv sqrt fneg fabs copysign minnum maxnum: float, double",
  "foeq fone folt fole fogt foge ford fueq fune fult fule fugt fuge funo: float, double",
  "fpext: double from float",
  "fptrunc: float from double",
  "sitofp: float from i32, float from i64, double from i32, double from i64",
  "fptosi: i32 from float, i32 from double, i64 from float, i64 from double",
  "bitcast: i32 from float, float from i32, i64 from double, double from i64",

  "fadd fsub fmul fdiv sqrt folt fole funo select load store: x86_fp80",
  "fpext: x86_fp80 from float, x86_fp80 from double",
  "fptrunc: float from x86_fp80, double from x86_fp80",
  "sitofp: x86_fp80 from i64",
  "fptosi: i64 from x86_fp80",

  "br jump_table indirectbr unreachable trap debugtrap fence barrier prefetch stackrestore: void",
  "dynamic_alloca stacksave frameaddress returnaddress stack_guard asm_operand: i64",

  "bitcast: " .. each_from_each(vectors),
  "insertelement: " .. vectors:gsub("%b<>", "%0 from %0"),
  "extractelement shufflevector splat scalar_to_vector: " .. vectors,
  "load store: <16 x i8> from i8, <8 x i16> from i16, <4 x i32> from i32, <2 x i64> from i64, "
    .. "<4 x float> from float, <2 x double> from double",
  "select: <16 x i8> from <16 x i8>, <8 x i16> from <8 x i16>, <4 x i32> from <4 x i32>, "
    .. "<2 x i64> from <2 x i64>, <4 x float> from <4 x i32>, <2 x double> from <2 x i64>",
  "add sub mul band bor bxor eq slt sgt ctpop: " .. integer_vectors,
  "shl lshr ashr: <16 x i8> from i8, <8 x i16> from i16, <4 x i32>, <2 x i64>",
  "bswap smulh umulh smin smax umin umax: <8 x i16>, <4 x i32>",
  "bswap: <2 x i64>",
  "sadd_sat uadd_sat ssub_sat usub_sat: " .. small_lanes,
  "umin umax: <16 x i8>",
  "fadd fsub fmul fdiv sqrt foeq folt fole fogt foge ford fune fult fule fugt fuge funo: "
    .. float_vectors,
  "lane_signs: " .. integer_vectors:gsub("%b<>", "i32 from %0"),
  "sitofp: <4 x float> from <4 x i32>",
  "fptosi: <4 x i32> from <4 x float>, <4 x i32> from <2 x double>",
  "fptrunc: <4 x float> from <2 x double>",
}

-- An extension "from" a register with more lanes than its result has takes the first of them, and
-- `insertelement` "from" a lane takes one step.
local by_feature = {
  cx16 = { "cmpxchg atomic_load: <2 x i64>" },
  popcnt = { "ctpop: i32, i64" },
  ssse3 = { "abs: <16 x i8>, <8 x i16>, <4 x i32>" },
  ["sse4.1"] = {
    roundings .. "float, double, " .. float_vectors,
    "smin smax: <16 x i8>",
    "zext sext: <8 x i16> from <16 x i8>, <4 x i32> from <16 x i8>, <2 x i64> from <16 x i8>, "
      .. "<4 x i32> from <8 x i16>, <2 x i64> from <8 x i16>, <2 x i64> from <4 x i32>",
    "insertelement: <16 x i8> from i8, <8 x i16> from i16",
  },
  avx = {
    "bitcast: " .. each_from_each(wide_vectors),
    "concat: " .. wide_vectors,
    "load store: <32 x i8> from i8, <16 x i16> from i16, <8 x i32> from i32, <4 x i64> from i64, "
      .. "<8 x float> from float, <4 x double> from double",
    "select: <8 x float> from <8 x i32>, <4 x double> from <4 x i64>",
    "fadd fsub fmul fdiv sqrt foeq folt fole fogt foge ford fune fult fule fugt fuge funo: "
      .. wide_floats,
    roundings .. wide_floats,
    "lane_signs: i32 from <8 x i32>, i32 from <4 x i64>",
    "sitofp: <8 x float> from <8 x i32>, <4 x double> from <4 x i32>",
    "fptosi: <8 x i32> from <8 x float>, <4 x i32> from <4 x double>",
    "fpext: <4 x double> from <4 x float>",
    "fptrunc: <4 x float> from <4 x double>",
  },
  avx2 = {
    "shufflevector splat: " .. wide_vectors,
    "select: " .. wide_integers:gsub("%b<>", "%0 from %0"),
    "add sub mul band bor bxor eq slt sgt: " .. wide_integers,
    "shl lshr ashr: <32 x i8> from i8, <16 x i16> from i16, <8 x i32>, <4 x i64>",
    "abs smin smax umin umax: <8 x i32>, " .. wide_small_lanes,
    "bswap: <16 x i16>, <8 x i32>, <4 x i64>",
    "smulh umulh: <16 x i16>, <8 x i32>",
    "sadd_sat uadd_sat ssub_sat usub_sat: " .. wide_small_lanes,
    "lane_signs: i32 from <32 x i8>",
    "zext sext: <16 x i16> from <16 x i8>, <8 x i32> from <16 x i8>, <4 x i64> from <16 x i8>, "
      .. "<8 x i32> from <8 x i16>, <4 x i64> from <8 x i16>, <4 x i64> from <4 x i32>",
  },
  fma = { "fma: float, double, " .. float_vectors .. ", " .. wide_floats },
}

return {
  ---@type ldag.TypeTable
  baseline = baseline,
  ---@type table<string, ldag.TypeTable>
  by_feature = by_feature,
  ---@type ldag.TypeTable
  free_casts = {
    "trunc: i32 from i64, i16 from i64, i8 from i64, i16 from i32, i8 from i32, i8 from i16",
    "zext aext: i64 from i32",
  },
}
