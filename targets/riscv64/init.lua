-- 64-bit RISC-V: the scalar instructions of RV64G, with the LP64D ABI.
-- doc/adding-a-target.md goes through this folder step by step.
local Table = require "ldag.target.instructions"
local words = require "ldag.words"
local folder = ...
local abi = require(folder .. ".abi")
local registers = require(folder .. ".registers")

local instructions = Table.new(require(folder .. ".fields"))
for _, part in ipairs { "integer", "float", "memory", "control", "frame" } do
  require(folder .. "." .. part)(instructions)
end

local refused = words "-64bit -i -m -a -f -d +32bit +e +forced-sw-shadow-stack +tagged-globals"
for number = 5, 31 do
  table.insert(refused, "+reserve-x" .. number)
end

-- All get the same code.
local processors = words [[
  generic-rv64 generic sifive-s76 sifive-u54 sifive-u74 sifive-x280 sifive-p450 sifive-p550
  sifive-p670 spacemit-x60 veyron-v1 xiangshan-nanhu
]]

---@type ldag.TargetDescription
return {
  name = "riscv64",
  host_macro = "defined(__riscv) && __riscv_xlen == 64",
  triple = "riscv64-unknown-linux-gnu",
  data_layout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128",
  architectures = { "riscv64", "riscv64gc" },
  abi = "lp64d",
  argument_bits = 64,
  features = {},
  processors = { { names = processors, features = {} } },
  intrinsics = "riscv",
  refused_features = refused,

  registers = registers.names,
  numbering = { ft0 = { number = 0, dwarf = 32 } },
  classes = registers.classes,
  callee_saved = registers.callee_saved,
  frame_pointer = "s0",

  instructions = instructions,
  legal = require(folder .. ".legal"),
  free_casts = { "sext aext: i64 from i32", "trunc: i32 from i64" },

  convention = abi.convention,
  frame = abi.frame,
  object = abi.object,
  relocations = abi.relocations,
  jit = abi.jit,
  inline_assembly = require(folder .. ".inline_assembly"),
}
