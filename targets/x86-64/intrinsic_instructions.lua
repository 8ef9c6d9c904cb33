-- The instructions that are there for intrinsics, and for atomic accesses of 16 bytes. See declare.lua
-- for the notation. Those on the first lane of a vector end in `_lane`.
local registers = require "ldag.targets.x86-64.registers"
local words = require "ldag.words"

local with_twins, declare_with_twin = require "ldag.targets.x86-64.declare"()
local others, declare_other = require "ldag.targets.x86-64.declare"()

local effect, flags = { effect = true }, { clobbers_flags = true }

---Declares instructions of one shape.
---@param declare ldag.x86.Declare
---@param names string each may have its feature after a colon
---@param signature string
---@param assembly string with `#` for the name
---@param ... table fields that each gets; `suffix` ends its name
local function family(declare, names, signature, assembly, ...)
  local suffix = (... or {}).suffix or ""
  for name, feature in names:gmatch "([%w_]+):?(%S*)" do
    local own = { opaque = true, needs = feature ~= "" and feature or nil }
    declare(name .. suffix, signature, (assembly:gsub("#", name)), own, ...)
  end
end

---@param ... any as for `family`
local function sse(...)
  family(declare_with_twin, ...)
end

---@param ... any as for `family`
local function other(...)
  family(declare_other, ...)
end

other("pause lfence sfence", "()", "#", effect)
other("clflush ldmxcsr stmxcsr", "(p: address)", "# p", effect)
local joined, pair = "#; shlq $32, %rdx; orq %rdx, %rax", { clobbers = { "rdx" } }
other("rdtsc", "gpr %rax()", joined, effect, flags, pair)
other("xgetbv", "gpr %rax(n: gpr %rcx)", joined, effect, flags, pair)
other("vzeroupper:avx vzeroall:avx", "()", "#", { suffix = "_asked" }, effect, {
  clobbers = registers.classes[3].order,
})

local checksum = "gpr(x: gpr tied, y: gpr memory)"
other("crc32b:crc32 crc32l:crc32 crc32q:crc32", checksum, "# y, result")
for _, suffix in ipairs { "l", "q" } do
  local scatter = ("pdep#:bmi2 pext#:bmi2"):gsub("#", suffix)
  other(scatter, "gpr(x: gpr, mask: gpr memory)", "# mask, x, result")
  other("bextr" .. suffix .. ":bmi", "gpr(x: gpr memory, n: gpr)", "# n, x, result", flags)
end

sse(
  [[
  addsubps:sse3 addsubpd:sse3 haddps:sse3 haddpd:sse3 hsubps:sse3 hsubpd:sse3
  phaddw:ssse3 phaddd:ssse3 phaddsw:ssse3 phsubw:ssse3 phsubd:ssse3 phsubsw:ssse3
  psignb:ssse3 psignw:ssse3 psignd:ssse3 pmaddubsw:ssse3 pmulhrsw:ssse3
  aesenc:aes aesenclast:aes aesdec:aes aesdeclast:aes
  ]],
  "vector(x: vector tied, y: vector memory)",
  "# y, result"
)
local unary = "rcpps rsqrtps cvtps2dq cvtpd2dq phminposuw:sse4.1 aesimc:aes"
sse(unary, "vector(x: vector memory)", "# x, result")
local with_number = "vector(x: vector tied, y: vector memory, n: u8)"
sse(
  "cmpps cmppd dpps:sse4.1 dppd:sse4.1 mpsadbw:sse4.1 pclmulqdq:pclmul",
  with_number,
  "# n, y, result"
)
local moded = "roundps:sse4.1 roundpd:sse4.1 aeskeygenassist:aes"
sse(moded, "vector(x: vector memory, n: u8)", "# n, x, result")
-- `cvtt` gives the most negative integer where `fptosi`, which its usual form means, gives poison.
sse("cvttps2dq cvttpd2dq", "vector(x: vector memory)", "# x, result", { suffix = "_total" })
sse("ptest:sse4.1", "flags(x: vector, y: vector memory)", "# y, x")
sse("maskmovdqu", "(x: vector, mask: vector, p: gpr %rdi)", "# mask, x", effect)

local lane = { suffix = "_lane" }
sse("minss maxss minsd maxsd cvtsd2ss", "vector(x: vector tied, y: vector)", "# y, result", lane)
sse("rcpss rsqrtss", "vector(x: vector tied)", "# result, result", lane)
local lanes = "cmpss cmpsd roundss:sse4.1 roundsd:sse4.1 insertps:sse4.1"
sse(lanes, "vector(x: vector tied, y: vector, n: u8)", "# n, y, result", lane)
sse("cvtss2si cvtsd2si cvttss2si cvttsd2si", "gpr(x: vector)", "# x, result", lane)
sse("cvtss2siq cvtsd2siq cvttss2siq cvttsd2siq", "gpr(x: vector)", "# x, result", lane)

for _, letter in ipairs { "i", "e" } do
  local lengths = letter == "e" and ", xs: gpr %rax, ys: gpr %rdx" or ""
  local name, operands =
    "pcmp" .. letter .. "str", "(x: vector, y: vector memory, n: u8" .. lengths .. ")"
  sse(name .. "i:sse4.2", "gpr %rcx" .. operands, "# n, y, x", flags)
  sse(name .. "m:sse4.2", "vector %xmm0" .. operands, "# n, y, x", flags)
  sse(
    name .. "i:sse4.2",
    "flags" .. operands,
    "# n, y, x",
    { suffix = "_flags", clobbers = { "rcx" } }
  )
end

local by_xmm0 = "vector(x: vector tied, y: vector memory, mask: vector %xmm0)"
other("pblendvb:sse4.1 blendvps:sse4.1 blendvpd:sse4.1", by_xmm0, "# y, result")

for _, class in ipairs { "vector", "wide" } do
  local suffix = class == "wide" and "_256" or ""
  ---@param names string
  ---@param signature string with `V` for the class
  ---@param assembly string
  ---@param role string
  ---@param ... table
  local function sized(names, signature, assembly, role, ...)
    local size = { suffix = role .. suffix, is_wide = class == "wide" }
    other(names, (signature:gsub("V", class)), assembly, size, ...)
  end
  sized("vpermilps:avx vpermilpd:avx", "V(x: V, order: V memory)", "# order, x, result", "")
  sized("vtestps:avx vtestpd:avx", "flags(x: V, y: V memory)", "# y, x", "")
  local masked = "vmaskmovps:avx vmaskmovpd:avx vpmaskmovd:avx2 vpmaskmovq:avx2"
  sized(masked, "V(mask: V, p: address)", "# p, mask, result", "_load", effect)
  sized(masked, "(mask: V, x: V, p: address)", "# x, mask, p", "_store", effect)

  -- It clears its mask, and no two of its vectors may be one register.
  local gather = "vmovaps x, result; vmovaps mask, scratch; # scratch, p+offset, result"
  for index, value in ("dd dq qd qq"):gmatch "(%a)(%a)" do
    local data, indexes =
      index .. value == "qd" and "vector" or class, index .. value == "dq" and "vector" or class
    local signature = "%s(x: %s, mask: %s, p: gpr, offset: s32, indexes: %s, shift: 0..3)"
    local own = { early_clobber = true, temporaries = { data } }
    own.is_wide = class == "wide"
    other(
      "vpgather" .. index .. value .. ":avx2",
      signature:format(data, data, data, indexes),
      gather,
      { suffix = suffix },
      effect,
      own
    )
  end
end

sse(
  "cmpxchg16b:cx16",
  "vector(a: gpr %rax, b: gpr %rdx, c: gpr %rbx, d: gpr %rcx, p: address)",
  "lock # p; movq %rax, result; movq %rdx, scratch; punpcklqdq scratch, result",
  { writes = true, clobbers = { "rax", "rdx" }, temporaries = { "vector" } },
  flags
)
other("vmovaps:avx", "vector(p: address)", "# p, result", { suffix = "_atomic" }, effect)

---@param name string
---@param signature string
---@param template string
---@param ... table
local function pseudo(name, signature, template, ...)
  declare_other(name, signature, nil, { template = template, opaque = true }, ...)
end

pseudo("thread_pointer", "gpr()", "fs_load result, NO_BASE")
pseudo("save_registers", "()", "", effect, { clobbers = registers.callee_saved })

-- The front end fills words 0 and 2 of the buffer with the frame and the stack pointer. Word 3 is for
-- the shadow stack's, which reads as 0 where there is none.
pseudo(
  "setjmp",
  "gpr %rax(buffer: gpr %rdi)",
  [[
    if protects_returns then read_shadow_stack rax; spill_gpr rax, at(buffer, 24) end
    address rax, resume
    spill_gpr rax, at(buffer, 8)
    load_number rax, 0
    jump done
    resume: landing
    load_number rax, 1
    done:
  ]],
  effect,
  flags,
  { clobbers = words((table.concat(registers.names, " "):gsub("rsp", ""))) }
)
pseudo(
  "longjmp",
  "(buffer: gpr %rdi)",
  [[
    if protects_returns then
      reload_gpr rdx, at(buffer, 24)
      load_number rcx, 1
      again: read_shadow_stack rax
      compare rax, rdx
      jump_if ABOVE_OR_EQUAL, unwound
      pop_shadow_stack rcx
      jump again
      unwound:
    end
    reload_gpr rax, at(buffer, 8)
    reload_gpr rbp, at(buffer, 0)
    reload_gpr rsp, at(buffer, 16)
    jump_register rax
  ]],
  effect,
  flags
)

return { with_twins = with_twins, others = others }
