-- 64-bit little-endian Arm: Armv8.0 with Advanced SIMD, under AAPCS64.
local Table = require "ldag.target.instructions"
local words = require "ldag.words"
local folder = ...
local abi = require(folder .. ".abi")
local registers = require(folder .. ".registers")

local instructions = Table.new(require(folder .. ".fields"))
for _, part in ipairs { "integer", "conditions", "float", "neon", "memory", "frame", "intrinsics" } do
  require(folder .. "." .. part)(instructions)
end

local refused = words [[
  -fp-armv8 -neon +strict-align +tagged-globals +fix-cortex-a53-835769 +execute-only
  +harden-sls-retbr +harden-sls-blr +tpidr-el1 +tpidr-el2 +tpidr-el3 +tpidrro-el0 +reserve-lr-for-ra
]]
for number = 1, 30 do
  if number ~= 18 then table.insert(refused, "+reserve-x" .. number) end
  if number >= 8 and number <= 15 then table.insert(refused, "+call-saved-x" .. number) end
end

-- All get the same code, and have the checksums.
local processors = words [[
  cortex-a34 cortex-a35 cortex-a53 cortex-a55 cortex-a57 cortex-a65 cortex-a72 cortex-a73
  cortex-a75 cortex-a76 cortex-a77 cortex-a78 cortex-a510 cortex-a520 cortex-a710 cortex-a715
  cortex-a720 cortex-a725 cortex-x1 cortex-x2 cortex-x3 cortex-x4 cortex-x925 neoverse-e1 neoverse-n1
  neoverse-n2 neoverse-n3 neoverse-v1 neoverse-v2 neoverse-v3 a64fx ampere1 ampere1a ampere1b apple-m1
  apple-m2 apple-m3 apple-m4 grace oryon-1 thunderx thunderx2t99 tsv110
]]

---@type ldag.TargetDescription
return {
  name = "aarch64",
  host_macro = "defined(__AARCH64EL__) && defined(__LP64__)",
  triple = "aarch64-unknown-linux-gnu",
  data_layout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32",
  architectures = { "aarch64", "arm64" },
  abi = "aapcs",
  argument_bits = 32,
  features = { { name = "crc", host = { 0, 7 } } },
  processors = {
    { names = { "generic" }, features = {} },
    { names = processors, features = { "crc" } },
  },
  intrinsics = "aarch64",
  refused_features = refused,

  registers = registers.names,
  numbering = registers.numbering,
  classes = registers.classes,
  callee_saved = registers.callee_saved,
  frame_pointer = "x29",

  instructions = instructions,
  legal = require(folder .. ".legal"),
  free_casts = {
    "trunc: i32 from i64, i16 from i64, i8 from i64, i16 from i32, i8 from i32, i8 from i16",
    "zext aext: i64 from i32",
  },

  convention = abi.convention,
  frame = abi.frame,
  object = abi.object,
  relocations = abi.relocations,
  jit = abi.jit,
  inline_assembly = require(folder .. ".inline_assembly"),
}
