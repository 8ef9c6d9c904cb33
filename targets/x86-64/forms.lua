-- The machine's encodings, in the notation of its manuals but with operands in AT&T order.
--
-- Operands: `r32` and `xmm` are in the reg field. `rm32` and `xmm/m` are in the r/m field, as are
-- `m`, which is only memory, and `gpr64` and `xmm/r`, which are only registers.
-- `o32` is added to the opcode; `cc` is a condition, added to the opcode and put in place of the `?`.
-- With a VEX prefix, `v32` and `xmm/v` are in its own field, and `xmm/i` in the immediate.
-- `xmm/x` is an address whose index is such a register. `rel32` is the distance to a symbol.
-- Where an instruction has several encodings, the options name the one that GNU as picks.

---@class ldag.x86.Form
---@field mnemonic string
---@field operands string[]
---@field code string
---@field byte? integer the opcode for an immediate that fits a signed byte
---@field accumulator? integer the opcode, without a ModRM byte, for rax
---@field once? integer the opcode, without an immediate, for a count of 1
---@field reversed? integer the opcode for two registers, with their fields exchanged
---@field listed? string what a listing has for the mnemonic

---@type ldag.x86.Form[]
local forms = {}

---@param mnemonic string
---@param operands string
---@param code string
---@param options? table
local function form(mnemonic, operands, code, options)
  local entry = { mnemonic = mnemonic, operands = {}, code = code }
  for operand in operands:gmatch "[^%s,]+" do
    table.insert(entry.operands, operand)
  end
  for key, value in pairs(options or {}) do
    entry[key] = value
  end
  forms[#forms + 1] = entry
end

for _, width in ipairs { { "b", 8, "" }, { "w", 16, "66" }, { "l", 32, "" }, { "q", 64, "rex.w" } } do
  local suffix, bits, prefix = table.unpack(width)
  -- The lowest bit of most opcodes tells bytes from the other widths.
  local wide = bits > 8 and 1 or 0
  local fields =
    { r = "r" .. bits, v = "v" .. bits, rm = "rm" .. bits, imm = "imm" .. math.min(bits, 32) }

  ---@param name string
  ---@param operands string with `r`, `rm` and `imm` for this width
  ---@param code string a format for the opcode
  ---@param opcode integer
  ---@param options? table
  local function sized(name, operands, code, opcode, options)
    form(
      name .. suffix,
      operands:gsub("%w+", fields),
      prefix .. " " .. code:format(opcode),
      options
    )
  end

  for _, row in ipairs { "add 0", "or 1", "adc 2", "sbb 3", "and 4", "sub 5", "xor 6", "cmp 7" } do
    local name, digit = row:match "(%a+) (%d)"
    local base = tonumber(digit) * 8 + wide
    sized(name, "rm, r", "%02x /r", base + 2, { reversed = base })
    sized(name, "r, rm", "%02x /r", base)
    local options = { byte = bits > 8 and 0x83 or nil, accumulator = base + 4 }
    sized(name, "imm, rm", "%02x /" .. digit, 0x80 + wide, options)
    if name ~= "adc" and name ~= "sbb" and name ~= "cmp" then
      sized("lock " .. name, "r, m", "f0 %02x /r", base)
    end
  end
  sized("test", "r, rm", "%02x /r", 0x84 + wide)
  sized("test", "imm, rm", "%02x /0", 0xf6 + wide, { accumulator = 0xa8 + wide })
  sized("mov", "rm, r", "%02x /r", 0x8a + wide, { reversed = 0x88 + wide })
  sized("mov", "r, rm", "%02x /r", 0x88 + wide)
  sized("mov", bits == 64 and "imm, rm" or "imm, m", "%02x /0", 0xc6 + wide)
  sized("xchg", "r, m", "%02x /r", 0x86 + wide)
  sized("lock xadd", "r, m", "f0 0f %02x /r", 0xc0 + wide)
  sized("lock cmpxchg", "r, m", "f0 0f %02x /r", 0xb0 + wide)
  sized("inc", "rm", "%02x /0", 0xfe + wide)
  sized("dec", "rm", "%02x /1", 0xfe + wide)
  for _, row in ipairs { "not 2", "neg 3", "mul 4", "imul 5", "div 6", "idiv 7" } do
    local name, digit = row:match "(%a+) (%d)"
    sized(name, "rm", "%02x /" .. digit, 0xf6 + wide)
  end
  for _, row in ipairs { "rol 0", "ror 1", "shl 4", "shr 5", "sar 7" } do
    local name, digit = row:match "(%a+) (%d)"
    sized(name, "imm8, rm", "%02x /" .. digit, 0xc0 + wide, { once = 0xd0 + wide })
    sized(name, "cl, rm", "%02x /" .. digit, 0xd2 + wide)
  end
  if bits >= 32 then
    sized("lea", "m, r", "%02x /r", 0x8d)
    sized("imul", "rm, r", "0f %02x /r", 0xaf)
    sized("imul", "imm, rm, r", "%02x /r", 0x69, { byte = 0x6b })
    sized("cmov?", "cc, rm, r", "0f %02x /r", 0x40)
    sized("bt", "r, rm", "0f %02x /r", 0xa3)
    sized("bts", "r, rm", "0f %02x /r", 0xab)
    sized("btr", "r, rm", "0f %02x /r", 0xb3)
    for _, row in ipairs { "bt 4", "bts 5", "btr 6", "btc 7" } do
      local name, digit = row:match "(%a+) (%d)"
      sized(name, "imm8, rm", "0f %02x /" .. digit, 0xba)
    end
    sized("shld", "imm8, r, rm", "0f %02x /r", 0xa4)
    sized("shld", "cl, r, rm", "0f %02x /r", 0xa5)
    sized("shrd", "imm8, r, rm", "0f %02x /r", 0xac)
    sized("shrd", "cl, r, rm", "0f %02x /r", 0xad)
    -- A processor without `tzcnt` runs it as `bsf`, which agrees but for zero.
    sized("tzcnt", "rm, r", "f3 0f %02x /r", 0xbc)
    sized("bsr", "rm, r", "0f %02x /r", 0xbd)
    sized("lzcnt", "rm, r", "f3 0f %02x /r", 0xbd)
    sized("popcnt", "rm, r", "f3 0f %02x /r", 0xb8)
    sized("movbe", "m, r", "0f38 %02x /r", 0xf0)
    sized("movbe", "r, m", "0f38 %02x /r", 0xf1)
    sized("andn", "rm, v, r", "vex 0f38 %02x /r", 0xf2)
    for digit, name in ipairs { "blsr", "blsmsk", "blsi" } do
      sized(name, "rm, v", "vex 0f38 %02x /" .. digit, 0xf3)
    end
    sized("bzhi", "v, rm, r", "vex 0f38 %02x /r", 0xf5)
    sized("bextr", "v, rm, r", "vex 0f38 %02x /r", 0xf7)
    sized("pdep", "rm, v, r", "vex f2 0f38 %02x /r", 0xf5)
    sized("pext", "rm, v, r", "vex f3 0f38 %02x /r", 0xf5)
    sized("crc32", "rm, r", "f2 0f38 %02x /r", 0xf1)
    sized("mulx", "rm, v, r", "vex f2 0f38 %02x /r", 0xf6)
    sized("shlx", "v, rm, r", "vex 66 0f38 %02x /r", 0xf7)
    sized("shrx", "v, rm, r", "vex f2 0f38 %02x /r", 0xf7)
    sized("sarx", "v, rm, r", "vex f3 0f38 %02x /r", 0xf7)
    sized("rorx", "imm8, rm, r", "vex f2 0f3a %02x /r", 0xf0)
    sized("bswap", "o" .. bits, "0f %02x", 0xc8)
    sized("movsb", "rm8, r", "0f %02x /r", 0xbe)
    sized("movsw", "rm16, r", "0f %02x /r", 0xbf)
  end
end

form("movzbl", "rm8, r32", "0f b6 /r")
form("movzwl", "rm16, r32", "0f b7 /r")
form("movslq", "rm32, r64", "rex.w 63 /r")
form("movl", "imm32, o32", "b8")
form("movabsq", "imm64, o64", "rex.w b8")
form("xchgq", "o64, rax", "rex.w 90")
form("xchgq", "r64, rm64", "rex.w 87 /r")
form("set?", "cc, rm8", "0f 90 /0")
form("cltd", "", "99")
form("cqto", "", "rex.w 99")
form("pushq", "o64", "50")
form("popq", "o64", "58")
form("callq", "rel32", "e8")
-- The assembler would shorten a plain jump to a function that is near.
form("jmp.d32", "rel32", "e9")
form("notrack callq", "*rm64", "3e ff /2")
form("notrack jmpq", "*rm64", "3e ff /4")
form("endbr64", "", "f3 0f 1e fa")
-- Padding that the linker expects in a sequence that it may rewrite.
form("data16", "", "66", { listed = ".byte\t0x66" })
form("rex64", "", "48", { listed = ".byte\t0x48" })
form("callq", "*rm64", "ff /2")
form("jmpq", "*rm64", "ff /4")
form("retq", "", "c3")
form("ud2", "", "0f 0b")
form("int3", "", "cc")
for digit, level in ipairs { "nta", "t0", "t1", "t2" } do
  form("prefetch" .. level, "m", "0f 18 /" .. digit - 1)
end
form("mfence", "", "0f ae f0")
form("lfence", "", "0f ae e8")
form("sfence", "", "0f ae f8")
form("clflush", "m", "0f ae /7")
form("ldmxcsr", "m", "0f ae /2")
form("stmxcsr", "m", "0f ae /3")
form("pause", "", "f3 90")
form("rdtsc", "", "0f 31")
form("xgetbv", "", "0f 01 d0")
form("rdsspq", "gpr64", "f3 rex.w 0f 1e /1")
form("incsspq", "gpr64", "f3 rex.w 0f ae /5")
form("crc32b", "rm8, r32", "f2 0f38 f0 /r")
form("lock cmpxchg16b", "m", "rex.w f0 0f c7 /1")

for _, row in ipairs { { "ss", "f3" }, { "sd", "f2" }, { "ps", "" }, { "pd", "66" } } do
  local suffix, prefix = table.unpack(row)
  local operations = "sqrt 51, add 58, mul 59, sub 5c, min 5d, div 5e, max 5f"
  for name, opcode in operations:gmatch "(%a+) (%x+)" do
    form(name .. suffix, "xmm/m, xmm", ("%s 0f %s /r"):format(prefix, opcode))
  end
  for index, predicate in ipairs { "eq", "lt", "le", "unord", "neq", "nlt", "nle", "ord" } do
    form("cmp" .. predicate .. suffix, "xmm/m, xmm", ("%s 0f c2 /r %02x"):format(prefix, index - 1))
  end
  form("cmp" .. suffix, "imm8, xmm/m, xmm", prefix .. " 0f c2 /r")
  if suffix:sub(1, 1) == "s" then
    form("cvt" .. suffix .. "2si", "xmm/m, r32", prefix .. " 0f 2d /r")
    form("cvt" .. suffix .. "2siq", "xmm/m, r64", prefix .. " rex.w 0f 2d /r")
    form("mov" .. suffix, "m, xmm", prefix .. " 0f 10 /r")
    form("mov" .. suffix, "xmm/r, xmm", prefix .. " 0f 10 /r")
    form("mov" .. suffix, "xmm, m", prefix .. " 0f 11 /r")
    form("cvtsi2" .. suffix .. "l", "rm32, xmm", prefix .. " 0f 2a /r")
    form("cvtsi2" .. suffix .. "q", "rm64, xmm", prefix .. " rex.w 0f 2a /r")
    form("cvtt" .. suffix .. "2si", "xmm/m, r32", prefix .. " 0f 2c /r")
    form("cvtt" .. suffix .. "2siq", "xmm/m, r64", prefix .. " rex.w 0f 2c /r")
  end
end

for prefix, operations in
  ([[
  [] movups 10, unpcklps 14, unpckhps 15, movaps 28, ucomiss 2e, andps 54, andnps 55, orps 56,
     xorps 57, cvtps2pd 5a, cvtdq2ps 5b, rsqrtps 52, rcpps 53;
  [f2] cvtsd2ss 5a, haddps 7c, hsubps 7d, addsubps d0, cvtpd2dq e6;
  [f3] rsqrtss 52, rcpss 53, cvtss2sd 5a, cvttps2dq 5b, movq 7e, cvtdq2pd e6;
  [66] cvtps2dq 5b, haddpd 7c, hsubpd 7d, addsubpd d0;
  [66] unpckhpd 15, ucomisd 2e, cvtpd2ps 5a, punpcklbw 60, punpcklwd 61, punpckldq 62, packsswb 63,
     pcmpgtb 64, pcmpgtw 65, pcmpgtd 66, packuswb 67, punpckhbw 68, punpckhwd 69, punpckhdq 6a,
     packssdw 6b, punpcklqdq 6c, punpckhqdq 6d, pcmpeqb 74, pcmpeqw 75, pcmpeqd 76, psrlw d1,
     psrld d2, psrlq d3, paddq d4, pmullw d5, psubusb d8, psubusw d9, pminub da, pand db,
     paddusb dc, paddusw dd, pmaxub de, pandn df, pavgb e0, psraw e1, psrad e2, pavgw e3,
     pmulhuw e4, pmulhw e5, cvttpd2dq e6, psubsb e8, psubsw e9, pminsw ea, por eb, paddsb ec,
     paddsw ed, pmaxsw ee, pxor ef, psllw f1, pslld f2, psllq f3, pmuludq f4, pmaddwd f5,
     psadbw f6, psubb f8, psubw f9, psubd fa, psubq fb, paddb fc, paddw fd, paddd fe;
]]):gmatch "%[(%x*)%](.-);"
do
  for name, opcode in operations:gmatch "(%w+) (%x+)" do
    form(name, "xmm/m, xmm", ("%s 0f %s /r"):format(prefix, opcode))
  end
end

for name, code in
  ([[
  psrlw 71 /2, psraw 71 /4, psllw 71 /6, psrld 72 /2, psrad 72 /4, pslld 72 /6,
  psrlq 73 /2, psrldq 73 /3, psllq 73 /6, pslldq 73 /7
]]):gmatch "(%a+) (%x+ /%d)"
do
  form(name, "imm8, xmm/r", "66 0f " .. code)
end

form("movups", "xmm, m", "0f 11 /r")
form("movaps", "xmm, m", "0f 29 /r")
form("movhlps", "xmm/r, xmm", "0f 12 /r")
form("movd", "rm32, xmm", "66 0f 6e /r")
form("movd", "xmm, rm32", "66 0f 7e /r")
form("movq", "xmm, m", "66 0f d6 /r")
form("movq", "gpr64, xmm", "66 rex.w 0f 6e /r")
form("movq", "xmm, gpr64", "66 rex.w 0f 7e /r")
form("pshufd", "imm8, xmm/m, xmm", "66 0f 70 /r")
form("pshuflw", "imm8, xmm/m, xmm", "f2 0f 70 /r")
form("pshufhw", "imm8, xmm/m, xmm", "f3 0f 70 /r")
form("shufps", "imm8, xmm/m, xmm", "0f c6 /r")
form("shufpd", "imm8, xmm/m, xmm", "66 0f c6 /r")
form("pinsrw", "imm8, rm32, xmm", "66 0f c4 /r")
form("pextrw", "imm8, xmm/r, r32", "66 0f c5 /r")
form("movmskps", "xmm/r, r32", "0f 50 /r")
form("movmskpd", "xmm/r, r32", "66 0f 50 /r")
form("pmovmskb", "xmm/r, r32", "66 0f d7 /r")
form("maskmovdqu", "xmm/r, xmm", "66 0f f7 /r")

for name, opcode in
  ([[
  pshufb 00, pabsb 1c, pabsw 1d, pabsd 1e, pmovsxbw 20, pmovsxbd 21, pmovsxbq 22, pmovsxwd 23,
  pmovsxwq 24, pmovsxdq 25, pmuldq 28, pcmpeqq 29, packusdw 2b, pmovzxbw 30, pmovzxbd 31,
  pmovzxbq 32, pmovzxwd 33, pmovzxwq 34, pmovzxdq 35, pcmpgtq 37, pminsb 38, pminsd 39, pminuw 3a,
  pminud 3b, pmaxsb 3c, pmaxsd 3d, pmaxuw 3e, pmaxud 3f, pmulld 40,
  phaddw 01, phaddd 02, phaddsw 03, pmaddubsw 04, phsubw 05, phsubd 06, phsubsw 07, psignb 08,
  psignw 09, psignd 0a, pmulhrsw 0b, ptest 17, phminposuw 41, aesimc db, aesenc dc, aesenclast dd,
  aesdec de, aesdeclast df
]]):gmatch "(%w+) (%x+)"
do
  form(name, "xmm/m, xmm", ("66 0f38 %s /r"):format(opcode))
end
for name, opcode in
  ([[
  roundps 08, roundpd 09, roundss 0a, roundsd 0b, blendps 0c, pblendw 0e, palignr 0f, insertps 21,
  dpps 40, dppd 41, mpsadbw 42, pclmulqdq 44, pcmpestrm 60, pcmpestri 61, pcmpistrm 62,
  pcmpistri 63, aeskeygenassist df
]]):gmatch "(%w+) (%x+)"
do
  form(name, "imm8, xmm/m, xmm", ("66 0f3a %s /r"):format(opcode))
end
form("pextrb", "imm8, xmm, rm32", "66 0f3a 14 /r")
form("pextrw", "imm8, xmm, m", "66 0f3a 15 /r")
form("pextrd", "imm8, xmm, rm32", "66 0f3a 16 /r")
form("pextrq", "imm8, xmm, rm64", "66 rex.w 0f3a 16 /r")
form("pinsrb", "imm8, rm32, xmm", "66 0f3a 20 /r")
form("pinsrd", "imm8, rm32, xmm", "66 0f3a 22 /r")
form("pinsrq", "imm8, rm64, xmm", "66 rex.w 0f3a 22 /r")

for index = 1, #forms do
  for _, derived in ipairs(require "ldag.targets.x86-64.vex_forms"(forms[index])) do
    forms[#forms + 1] = derived
  end
end

for name, code in
  ([[
  flds d9 /0, fldl dd /0, fldt db /5, fildll df /5, fldcw d9 /5,
  fstps d9 /3, fstpl dd /3, fstpt db /7, fistpll df /7, fnstcw d9 /7
]]):gmatch "(%a+) (%x+ /%d)"
do
  form(name, "m", code)
end
for name, code in
  ("faddp de c1, fsubp de e1, fmulp de c9, fdivp de f1, fsqrt d9 fa"):gmatch "(%a+) (%x+ %x+)"
do
  form(name, "", code)
end
form("fucomip", "", "df e9", { listed = "fucomip\t%st(1), %st" })
form("fpop", "", "dd d8", { listed = "fstp\t%st(0)" })

-- These take their mask in xmm0, and their twins have other opcodes.
for name, opcode in ("pblendvb 10, blendvps 14, blendvpd 15"):gmatch "(%w+) (%x+)" do
  form(name, "xmm/m, xmm", ("66 0f38 %s /r"):format(opcode))
end

form("vzeroupper", "", "vex 0f 77")
form("vzeroall", "", "vex.256 0f 77")
form("vextractf128", "imm8, ymm, xmm/m", "vex.256 66 0f3a 19 /r")
form("vinsertf128", "imm8, xmm/m, ymm/v, ymm", "vex.256 66 0f3a 18 /r")
form("vperm2f128", "imm8, ymm/m, ymm/v, ymm", "vex.256 66 0f3a 06 /r")
form("vpermq", "imm8, ymm/m, ymm", "vex.256 66 rex.w 0f3a 00 /r")
form("vpermd", "ymm/m, ymm/v, ymm", "vex.256 66 0f38 36 /r")

for _, size in ipairs { { "xmm", "vex 66 " }, { "ymm", "vex.256 66 " } } do
  local register, prefix = table.unpack(size)
  local sources = ("V/m, V/v, V"):gsub("V", register)
  for name, opcode in ("vblendvps 4a, vblendvpd 4b, vpblendvb 4c"):gmatch "(%w+) (%x+)" do
    form(name, register .. "/i, " .. sources, prefix .. "0f3a " .. opcode .. " /r")
  end
  for name, opcode in
    ("vpsrlvd 45, vpsrlvq 45, vpsravd 46, vpsllvd 47, vpsllvq 47"):gmatch "(%w+) (%x+)"
  do
    form(name, sources, prefix .. (name:find "q" and "rex.w 0f38 " or "0f38 ") .. opcode .. " /r")
  end
  for suffix, opcode in ("b 78, w 79, d 58, q 59"):gmatch "(%a) (%x+)" do
    form("vpbroadcast" .. suffix, "xmm/m, " .. register, prefix .. "0f38 " .. opcode .. " /r")
  end
  for name, opcode in ("vpermilps 0c, vpermilpd 0d"):gmatch "(%w+) (%x+)" do
    form(name, sources, prefix .. "0f38 " .. opcode .. " /r")
  end
  for name, opcode in ("vtestps 0e, vtestpd 0f"):gmatch "(%w+) (%x+)" do
    form(name, (("V/m, V"):gsub("V", register)), prefix .. "0f38 " .. opcode .. " /r")
  end
  for name, load, store in
    ("vmaskmovps 2c 2e, vmaskmovpd 2d 2f, vpmaskmovd 8c 8e, vpmaskmovq 8c 8e"):gmatch "(%w+) (%x+) (%x+)"
  do
    local code = prefix .. (name:find "q" and "rex.w 0f38 %s /r" or "0f38 %s /r")
    form(name, (("m, V/v, V"):gsub("V", register)), code:format(load))
    form(name, (("V, V/v, m"):gsub("V", register)), code:format(store))
  end
  -- The width of the encoding is that of the indexes or of the values, whichever is more.
  for index, value in ("dd dq qd qq"):gmatch "(%a)(%a)" do
    local data = index .. value == "qd" and "xmm" or register
    local address = (index .. value == "dq" or register == "xmm") and "xmm/x" or "ymm/x"
    local code = (value == "q" and "rex.w 0f38 " or "0f38 ") .. (index == "d" and "90" or "91")
    local operands = ("%s/v, %s, %s"):format(data, address, data)
    form("vpgather" .. index .. value, operands, prefix .. code .. " /r")
  end
  for index, name in ipairs { "vfmadd", "vfmsub", "vfnmadd", "vfnmsub" } do
    for order, base in ("213 a8, 231 b8"):gmatch "(%d+) (%x+)" do
      for shape, format in (register == "xmm" and "ps pd ss sd" or "ps pd"):gmatch "(%a)(%a)" do
        local opcode = tonumber(base, 16) + 2 * (index - 1) + (shape == "s" and 1 or 0)
        local code = ("%s%s0f38 %02x /r"):format(prefix, format == "d" and "rex.w " or "", opcode)
        form(name .. order .. shape .. format, sources, code)
      end
    end
  end
end

return forms
