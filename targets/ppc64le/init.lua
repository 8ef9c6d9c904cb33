-- 64-bit little-endian PowerPC: ELFv2, on POWER8 or later.
local Table = require "ldag.targets.ppc64le.table"
local registers = require "ldag.targets.ppc64le.registers"
local words = require "ldag.words"

local instructions = Table.new()
for _, part in ipairs { "integer", "condition", "memory", "control", "float", "vector" } do
  require(("ldag.targets.ppc64le.%s_instructions"):format(part))(instructions)
end
local meanings = require "ldag.targets.ppc64le.meanings"
for _, instruction in ipairs(instructions.selectable) do
  instruction.meaning = instruction.meaning or meanings[instruction.name]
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
  abi = "elfv2",
  refused_features = words [[
    -hard-float -fpu -altivec -vsx -power8-altivec -power8-vector -direct-move
    -64bit -64bit-support -64bitregs -isa-v206-instructions -isa-v207-instructions
    -isel -popcntd -ldbrx -partword-atomics -fpcvt -fprnd -fsqrt -fcpsgn -lfiwax -stfiwx -mfocrf
    +rop-protect +longcall +spe +efpu2 +booke +msync +e500 +ppc4xx +ppc6xx +aix
    440 450 601 602 603 603e 603ev 604 604e 620 7400 7450 750 970 a2 e500 e500mc e5500
    g3 g4 g4+ g5 ppc ppc32 ppc64 pwr3 pwr4 pwr5 pwr5x pwr6 pwr6x pwr7
  ]],
  wide_vector_features = {},
  registers = registers.names,
  classes = registers.classes,
  callee_saved = registers.callee_saved,
  frame_pointer = "r31",
  instructions = instructions.selectable,
  internal_instructions = instructions.internal,
  features = {
    -- The bit is `PPC_FEATURE2_ARCH_3_00`.
    { name = "isa-v30-instructions", host = { 1, 23 } },
    { name = "power9-altivec", implies = { "isa-v30-instructions" }, host = { 1, 23 } },
    {
      name = "power9-vector",
      implies = { "power9-altivec" },
      legal = { "cttz urem srem: i32, i64" },
      host = { 1, 23 },
    },
  },
  processors = {
    { names = words "pwr8 power8 ppc64le", features = {} },
    {
      names = words "pwr9 power9 pwr10 power10 pwr11 power11 future",
      features = { "power9-vector" },
    },
  },
  legal = require "ldag.targets.ppc64le.legality",
  free_casts = { "trunc: i32 from i64", "aext: i64 from i32", "fpext: double from float" },
  generate = function()
    return require "ldag.targets.ppc64le.generate"(instructions)
  end,
}
