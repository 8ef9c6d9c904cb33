-- 64-bit little-endian PowerPC: ELFv2, on POWER8 or later.
local Table = require "ldag.targets.ppc64le.table"
local registers = require "ldag.targets.ppc64le.registers"

local instructions = Table.new()
for _, part in ipairs { "integer", "condition", "memory", "control", "float", "vector" } do
  require(("ldag.targets.ppc64le.%s_instructions"):format(part))(instructions)
end

---@type ldag.TargetDescription
return {
  name = "ppc64le",
  identifier = "ppc64le",
  host_macro = "defined(__powerpc64__) && defined(__LITTLE_ENDIAN__)",
  triple = "powerpc64le-unknown-linux-gnu",
  data_layout = "e-m:e-Fn32-i64:64-i128:128-n32:64-S128-v256:256:256-v512:512:512",
  architectures = { "powerpc64le", "ppc64le" },
  big_endian = false,
  argument_bits = 64,
  refused_features = { "-hard-float", "-altivec", "-vsx", "-power8-vector", "-direct-move" },
  wide_vector_features = {},
  registers = registers.names,
  classes = registers.classes,
  callee_saved = registers.callee_saved,
  frame_pointer = "r31",
  instructions = instructions.selectable,
  internal_instructions = instructions.internal,
  cpu_levels = require "ldag.targets.ppc64le.legality",
  free_casts = { "trunc: i32 from i64", "aext: i64 from i32", "fpext: double from float" },
  generate = function()
    return require "ldag.targets.ppc64le.generate"(instructions)
  end,
}
