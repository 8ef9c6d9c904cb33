-- 64-bit little-endian Arm: Armv8.0 with Advanced SIMD, under AAPCS64.
local Table = require "ldag.target.instructions"
local words = require "ldag.words"
local folder = ...
local abi = require(folder .. ".abi")
local registers = require(folder .. ".registers")

local instructions = Table.new(require(folder .. ".fields"))
for _, part in ipairs { "integer", "conditions", "float", "neon", "memory", "frame" } do
  require(folder .. "." .. part)(instructions)
end

local refused = words [[
  -fp-armv8 -neon +strict-align +tagged-globals +fix-cortex-a53-835769
  +harden-sls-retbr +harden-sls-blr +tpidr-el1 +tpidr-el2 +tpidr-el3 +tpidrro-el0 +reserve-lr-for-ra
]]
for number = 1, 30 do
  if number ~= 18 then table.insert(refused, "+reserve-x" .. number) end
  if number >= 8 and number <= 15 then table.insert(refused, "+call-saved-x" .. number) end
end

---@type ldag.TargetDescription
return {
  name = "aarch64",
  host_macro = "defined(__AARCH64EL__) && defined(__LP64__)",
  triple = "aarch64-unknown-linux-gnu",
  data_layout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32",
  architectures = { "aarch64", "arm64" },
  abi = "aapcs",
  argument_bits = 32,
  features = {},
  processors = { { names = words "generic", features = {} } },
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
}
