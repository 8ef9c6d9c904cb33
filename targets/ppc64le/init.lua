-- 64-bit little-endian PowerPC: ELFv2, on POWER8 or later.
local Table = require "ldag.target.instructions"
local words = require "ldag.words"
local folder = ...
local abi = require(folder .. ".abi")
local registers = require(folder .. ".registers")

local instructions = Table.new(require(folder .. ".fields"))
for _, part in ipairs { "integer", "condition", "memory", "control", "float", "vector" } do
  require(folder .. "." .. part .. "_instructions")(instructions)
end
require(folder .. ".frame")(instructions)
local meanings = require(folder .. ".meanings")
for _, instruction in ipairs(instructions) do
  instruction.meaning = instruction.meaning or meanings[instruction.name]
end

---@type ldag.TargetDescription
return {
  name = "ppc64le",
  host_macro = "defined(__powerpc64__) && defined(__LITTLE_ENDIAN__)",
  triple = "powerpc64le-unknown-linux-gnu",
  data_layout = "e-m:e-Fn32-i64:64-i128:128-n32:64-S128-v256:256:256-v512:512:512",
  architectures = { "powerpc64le", "ppc64le" },
  argument_bits = 64,
  abi = "elfv2",
  intrinsics = "ppc",
  refused_features = words [[
    -hard-float -fpu -altivec -vsx -power8-altivec -power8-vector -direct-move
    -64bit -64bit-support -64bitregs -isa-v206-instructions -isa-v207-instructions
    -isel -popcntd -ldbrx -partword-atomics -fpcvt -fprnd -fsqrt -fcpsgn -lfiwax -stfiwx -mfocrf
    +rop-protect +longcall +spe +efpu2 +booke +msync +e500 +ppc4xx +ppc6xx +aix
    440 450 601 602 603 603e 603ev 604 604e 620 7400 7450 750 970 a2 e500 e500mc e5500
    g3 g4 g4+ g5 ppc ppc32 ppc64 pwr3 pwr4 pwr5 pwr5x pwr6 pwr6x pwr7
  ]],
  registers = registers.names,
  numbering = registers.numbering,
  classes = registers.classes,
  callee_saved = registers.callee_saved,
  frame_pointer = "r31",
  instructions = instructions,
  -- Places in a frame's header, and the bits of a condition field.
  constants = {
    CONDITION_SAVE = 8,
    LINK_SAVE = 16,
    TOC_SAVE = 24,
    LESS = 0,
    GREATER = 1,
    EQUAL = 2,
  },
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
  legal = require(folder .. ".legality"),
  free_casts = { "trunc: i32 from i64", "aext: i64 from i32", "fpext: double from float" },
  convention = abi.convention,
  frame = abi.frame,
  object = abi.object,
  relocations = abi.relocations,
  jit = abi.jit,
  inline_assembly = require(folder .. ".inline_assembly"),
}
