-- The System V ABI, for the parts that LLVM IR spells out. The front end has already classified C's
-- aggregates: each is a few scalars, or a pointer to a copy that goes on the stack.
local words = require "ldag.words"

return {
  ---@type ldag.Convention
  convention = {
    arguments = {
      integer = words "rdi rsi rdx rcx r8 r9",
      float = words "xmm0 xmm1 xmm2 xmm3 xmm4 xmm5 xmm6 xmm7",
    },
    -- The ABI has two of each. The others are LLVM's, for results that C cannot express.
    results = {
      integer = words "rax rdx rcx",
      float = words "xmm0 xmm1 xmm2 xmm3",
      -- These stand for the top two of the x87 stack: see frame.lua.
      extended = words "xmm4 xmm5",
    },
    long_double = "x86_fp80",
    returned_address = "rax",
    float_count = "rax",
    pairs = "whole",
    realigns = true,
    va_list = {
      { per_integer = 8 },
      { offset = 48, per_float = 16 },
      { from = "stack" },
      { from = "saved" },
    },
  },
  ---@type ldag.Frame
  frame = {
    stack_pointer = "rsp",
    pushed_bytes = 8,
    return_address_column = 16,
    chain = { caller = 0, return_address = 8 },
    saves = { { registers = words "rbp rbx r12 r13 r14 r15", bytes = 8 } },
    pointer_offset = -8,
    red_zone = 128,
    shares_red_zone = true,
    leaf_alignment = 8,
  },
}
