-- x86-64 with the System V ABI and SSE2 at least.
--
-- An i1 is the lowest bit of a general register and an i32 its low half; the other bits may hold
-- anything. The flags are never allocated: a compare and its user are selected as one unit.
local abi = require "ldag.targets.x86-64.abi"
local legal = require "ldag.targets.x86-64.legal"
local links = require "ldag.targets.x86-64.links"
local meaning_of = require "ldag.targets.x86-64.meanings"
local processors = require "ldag.targets.x86-64.processors"
local registers = require "ldag.targets.x86-64.registers"
local words = require "ldag.words"

local instructions = require("ldag.targets.x86-64.table").new()

---@param list ldag.x86.Instruction[]
local function add(list)
  for _, instruction in ipairs(list) do
    instruction.meaning = instruction.meaning or meaning_of(instruction)
    instructions:add_assembled(instruction)
  end
end

for _, family in ipairs { "integer", "control", "sse", "extension", "x87" } do
  add(require("ldag.targets.x86-64." .. family .. "_instructions"))
end
add(require("ldag.targets.x86-64.intrinsic_instructions").with_twins)
add(require "ldag.targets.x86-64.vex_instructions"(instructions))
add(require "ldag.targets.x86-64.avx_instructions")
add(require("ldag.targets.x86-64.intrinsic_instructions").others)
require "ldag.targets.x86-64.frame"(instructions)

---@type ldag.TargetDescription
return {
  name = "x86-64",
  identifier = "x86_64",
  native = "x86-64",
  host_macro = "defined(__x86_64__)",
  triple = "x86_64-unknown-linux-gnu",
  data_layout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
  architectures = { "x86_64", "amd64" },
  big_endian = false,
  argument_bits = 32,
  abi = "sysv",
  intrinsics = "x86",
  intrinsic_meaning = function(name)
    return require("ldag.targets.x86-64.intrinsic_meanings")[name]
  end,
  refused_features = words [[
    -sse -sse2 -cmov -64bit -64bit-mode +16bit-mode +32bit-mode +x32 +soft-float +tagged-globals
    +retpoline +retpoline-external-thunk +retpoline-indirect-branches +retpoline-indirect-calls
    +harden-sls-ijmp +harden-sls-ret +lvi-cfi +lvi-load-hardening +seses
  ]],
  wide_vector_features = { "avx512f" },
  registers = registers.names,
  classes = registers.classes,
  callee_saved = registers.callee_saved,
  frame_pointer = "rbp",
  instructions = instructions,
  features = processors.features,
  processors = processors.processors,
  legal = legal.baseline,
  free_casts = legal.free_casts,
  numbering = registers.numbering,
  constants = {
    NOT_EQUAL = registers.conditions.ne,
    ABOVE_OR_EQUAL = registers.conditions.ae,
    BELOW_OR_EQUAL = registers.conditions.be,
    NO_BASE = 255,
    MOST_UNROLLED_PROBES = 4,
  },
  convention = abi.convention,
  frame = abi.frame,
  object = {
    machine = 62,
    absolute64 = 1,
    absolute32 = 10,
    relative64 = 24,
    relative32 = 2,
    protection_property = 0xc0000002, -- GNU_PROPERTY_X86_FEATURE_1_AND
    large_section_flag = 0x10000000, -- SHF_X86_64_LARGE
    function_alignment = 16,
    loop_alignment = 16,
    instruction_alignment = 1,
  },
  relocations = links.relocations,
  jit = links.jit,
  inline_assembly = require "ldag.targets.x86-64.inline_assembly",
}
