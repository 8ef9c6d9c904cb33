-- The registers, in the order of their encodings, and the conditions that the flags can hold.
local words = require "ldag.words"

local xmm = "xmm0 xmm1 xmm2 xmm3 xmm4 xmm5 xmm6 xmm7 xmm8 xmm9 xmm10 xmm11 xmm12 xmm13 xmm14 xmm15"

---@type table<string, integer> by the suffix of `jcc`; the lowest bit negates
local conditions = {}
for index, name in ipairs(words "o no b ae e ne be a s ns p np l ge le g") do
  conditions[name] = index - 1
end
-- Equality of floats needs two flags, so only a branch can test these.
conditions.e_and_np, conditions.ne_or_p = 16, 17

return {
  names = words("rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15 " .. xmm),
  ---@type ldag.RegisterClass[]
  classes = {
    {
      name = "gpr",
      -- Short encodings first. As a base, r12 needs an index byte, and rbp and r13 a displacement.
      order = words "rax rcx rdx rsi rdi r8 r9 r10 r11 rbx rbp r14 r15 r13 r12",
      spill_bytes = 8,
      types = { "i1", "i32", "i64" },
    },
    { name = "float", order = words(xmm), spill_bytes = 8, types = { "float", "double" } },
    {
      name = "vector",
      order = words(xmm),
      spill_bytes = 16,
      types = { "<16 x i8>", "<8 x i16>", "<4 x i32>", "<2 x i64>", "<4 x float>", "<2 x double>" },
    },
    {
      name = "wide",
      needs = "avx",
      order = words(xmm),
      spill_bytes = 32,
      types = { "<32 x i8>", "<16 x i16>", "<8 x i32>", "<4 x i64>", "<8 x float>", "<4 x double>" },
    },
    { name = "extended", order = words(xmm), spill_bytes = 16, types = { "x86_fp80" } },
  },
  numbering = {
    rcx = { dwarf = 2 },
    rdx = { dwarf = 1 },
    rbx = { dwarf = 3 },
    rsp = { dwarf = 7 },
    rbp = { dwarf = 6 },
    rsi = { dwarf = 4 },
    r8 = { dwarf = 8 },
    xmm0 = { number = 0, dwarf = 17 },
  },
  callee_saved = words "rbx rbp r12 r13 r14 r15",
  caller_saved = words("rax rcx rdx rsi rdi r8 r9 r10 r11 " .. xmm),
  conditions = conditions,
}
