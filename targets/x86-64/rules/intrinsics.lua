-- The intrinsics of <immintrin.h>, up to AVX2, and the builtins of the compiler that are instructions.
local codes = require("ldag.targets.x86-64.registers").conditions

target "x86-64"

---Declares a rule for each intrinsic, whose name is given without `llvm.x86.`.
---@param operands string of the pattern
---@param result string what follows the pattern, with the parameters `WORD`, `Y` and `INSTRUCTION`
---@param rows string between commas: an instruction, its intrinsic, and perhaps that of 256 bits
---@param ending? string of the rules' names
local function intrinsics(operands, result, rows, ending)
  for word, narrow, wide in rows:gmatch "([^%s,]+) +([^%s,]+) *([^%s,]*)" do
    for index, name in ipairs { narrow, wide ~= "" and wide or nil } do
      local row = { NAME = name, TITLE = name:gsub("%.", "-") .. (ending or "") }
      row.WORD, row.Y = word, index == 2 and "_256" or ""
      row.INSTRUCTION = word .. row.Y
      for _ in each(row) do
        rule "x86-[TITLE]"(("llvm.x86.[NAME](%s) %s"):format(operands, result))
      end
    end
  end
end

phase "lower"

-- The exceptions that `comiss` and `ucomiss` raise differ, which no function may rely on.
for _ in
  each(
    "TEST in comi ucomi",
    { { SET = "sse", W = "ss" }, { SET = "sse2", W = "sd" } },
    [[
  ORDER  OP
  eq     foeq
  neq    fune
  lt     folt
  le     fole
  gt     fogt
  ge     foge
]]
  )
do
  rule "x86-[SET]-[TEST][ORDER]-[W]" [[
    llvm.x86.[SET].[TEST][ORDER].[W](x, y) => zext<i32>(OP(extract(x, 0<i32>), extract(y, 0<i32>)))
  ]]
end

for _ in
  each(
    "BITS in 32 64",
    [[
  NAME       OP   WRAPS
  addcarry   add  uadd_overflow
  subborrow  sub  usub_overflow
]]
  )
do
  rule "x86-[NAME]-[BITS]" [[
    llvm.x86.[NAME].[BITS]{index = 1}(c, x, y) => OP(OP(x, y), zext<i[BITS]>(ne(c, 0)))
  ]]
  rule "x86-[NAME]-[BITS]-carry" [[
    llvm.x86.[NAME].[BITS](c, x, y)
    => zext<i32>(bor(WRAPS(x, y), WRAPS(OP(x, y), zext<i[BITS]>(ne(c, 0)))))
  ]]
end

phase "select"

rule "x86-read-cycle-counter" [[ llvm.readcyclecounter() => $rdtsc() ]]
rule "x86-thread-pointer" [[ llvm.thread.pointer() | llvm.thread.pointer.p0() => $thread_pointer() ]]
rule "x86-unwind-init" [[ llvm.eh.unwind.init() => $save_registers() ]]
rule "x86-setjmp" [[ llvm.eh.sjlj.setjmp(p) => $setjmp(p) ]]
rule "x86-longjmp" [[ llvm.eh.sjlj.longjmp(p) => $longjmp(p) ]]

intrinsics(
  "",
  "=> $[INSTRUCTION]()",
  [[
  pause sse2.pause, lfence sse2.lfence, mfence sse2.mfence, sfence sse.sfence, rdtsc rdtsc,
  vzeroupper_asked avx.vzeroupper, vzeroall_asked avx.vzeroall
]]
)
intrinsics(
  "p",
  "=> $[INSTRUCTION](as_address(p))",
  [[
  clflush sse2.clflush, ldmxcsr sse.ldmxcsr, stmxcsr sse.stmxcsr,
  movups_load sse3.ldu.dq avx.ldu.dq.256
]]
)

intrinsics(
  "x",
  "=> $[INSTRUCTION](x)",
  [[
  xgetbv xgetbv,
  pmovmskb sse2.pmovmskb.128 avx2.pmovmskb,
  movmskps sse.movmsk.ps avx.movmsk.ps.256, movmskpd sse2.movmsk.pd avx.movmsk.pd.256,
  rcpps sse.rcp.ps avx.rcp.ps.256, rsqrtps sse.rsqrt.ps avx.rsqrt.ps.256,
  rcpss_lane sse.rcp.ss, rsqrtss_lane sse.rsqrt.ss,
  cvtps2dq sse2.cvtps2dq avx.cvt.ps2dq.256, cvttps2dq_total sse2.cvttps2dq avx.cvtt.ps2dq.256,
  cvtpd2dq sse2.cvtpd2dq avx.cvt.pd2dq.256, cvttpd2dq_total sse2.cvttpd2dq avx.cvtt.pd2dq.256,
  cvtpd2ps sse2.cvtpd2ps avx.cvt.pd2.ps.256,
  cvtss2si_lane sse.cvtss2si, cvtss2siq_lane sse.cvtss2si64,
  cvttss2si_lane sse.cvttss2si, cvttss2siq_lane sse.cvttss2si64,
  cvtsd2si_lane sse2.cvtsd2si, cvtsd2siq_lane sse2.cvtsd2si64,
  cvttsd2si_lane sse2.cvttsd2si, cvttsd2siq_lane sse2.cvttsd2si64,
  phminposuw sse41.phminposuw, aesimc aesni.aesimc
]]
)

intrinsics(
  "x, y",
  "=> $[INSTRUCTION](x, y)",
  [[
  crc32b sse42.crc32.32.8, crc32l sse42.crc32.32.32, crc32q sse42.crc32.64.64,
  bextrl bmi.bextr.32, bextrq bmi.bextr.64, bzhil bmi.bzhi.32, bzhiq bmi.bzhi.64,
  pdepl bmi.pdep.32, pdepq bmi.pdep.64, pextl bmi.pext.32, pextq bmi.pext.64,

  packsswb sse2.packsswb.128 avx2.packsswb, packssdw sse2.packssdw.128 avx2.packssdw,
  packuswb sse2.packuswb.128 avx2.packuswb, packusdw sse41.packusdw avx2.packusdw,
  pavgb sse2.pavg.b avx2.pavg.b, pavgw sse2.pavg.w avx2.pavg.w,
  pmulhw sse2.pmulh.w avx2.pmulh.w, pmulhuw sse2.pmulhu.w avx2.pmulhu.w,
  pmaddwd sse2.pmadd.wd avx2.pmadd.wd, pmaddubsw ssse3.pmadd.ub.sw.128 avx2.pmadd.ub.sw,
  pmulhrsw ssse3.pmul.hr.sw.128 avx2.pmul.hr.sw, psadbw sse2.psad.bw avx2.psad.bw,
  phaddw ssse3.phadd.w.128 avx2.phadd.w, phsubw ssse3.phsub.w.128 avx2.phsub.w,
  phaddd ssse3.phadd.d.128 avx2.phadd.d, phsubd ssse3.phsub.d.128 avx2.phsub.d,
  phaddsw ssse3.phadd.sw.128 avx2.phadd.sw, phsubsw ssse3.phsub.sw.128 avx2.phsub.sw,
  psignb ssse3.psign.b.128 avx2.psign.b, psignw ssse3.psign.w.128 avx2.psign.w,
  psignd ssse3.psign.d.128 avx2.psign.d, pshufb ssse3.pshuf.b.128 avx2.pshuf.b,
  vpsllvd avx2.psllv.d avx2.psllv.d.256, vpsllvq avx2.psllv.q avx2.psllv.q.256,
  vpsrlvd avx2.psrlv.d avx2.psrlv.d.256, vpsrlvq avx2.psrlv.q avx2.psrlv.q.256,
  vpsravd avx2.psrav.d avx2.psrav.d.256, vpermd avx2.permd, vpermd avx2.permps,

  minps sse.min.ps avx.min.ps.256, minpd sse2.min.pd avx.min.pd.256,
  maxps sse.max.ps avx.max.ps.256, maxpd sse2.max.pd avx.max.pd.256,
  minss_lane sse.min.ss, minsd_lane sse2.min.sd, maxss_lane sse.max.ss, maxsd_lane sse2.max.sd,
  addsubps sse3.addsub.ps avx.addsub.ps.256, addsubpd sse3.addsub.pd avx.addsub.pd.256,
  haddps sse3.hadd.ps avx.hadd.ps.256, haddpd sse3.hadd.pd avx.hadd.pd.256,
  hsubps sse3.hsub.ps avx.hsub.ps.256, hsubpd sse3.hsub.pd avx.hsub.pd.256,
  vpermilps avx.vpermilvar.ps avx.vpermilvar.ps.256,
  vpermilpd avx.vpermilvar.pd avx.vpermilvar.pd.256,
  cvtsd2ss_lane sse2.cvtsd2ss,

  aesenc aesni.aesenc, aesenclast aesni.aesenclast, aesdec aesni.aesdec, aesdeclast aesni.aesdeclast
]]
)
rule "x86-sse42-crc32-32-16" [[
  llvm.x86.sse42.crc32.32.16(x, y) => $crc32b($crc32b(x, y), lshr<i32>(y, 8))
]]

intrinsics(
  "x, #n",
  "=> $[INSTRUCTION](x, n)",
  [[
  roundps sse41.round.ps avx.round.ps.256, roundpd sse41.round.pd avx.round.pd.256,
  aeskeygenassist aesni.aeskeygenassist
]]
)
intrinsics(
  "x, y, #n",
  "=> $[INSTRUCTION](x, y, n)",
  [[
  dpps sse41.dpps avx.dp.ps.256, dppd sse41.dppd, mpsadbw sse41.mpsadbw avx2.mpsadbw,
  roundss_lane sse41.round.ss, roundsd_lane sse41.round.sd, insertps_lane sse41.insertps,
  pclmulqdq pclmulqdq
]]
)
intrinsics(
  "x, y, #n",
  'when n < 8 or feature("avx") => $[INSTRUCTION](x, y, n)',
  [[
  cmpps sse.cmp.ps avx.cmp.ps.256, cmppd sse2.cmp.pd avx.cmp.pd.256,
  cmpss_lane sse.cmp.ss, cmpsd_lane sse2.cmp.sd
]]
)

-- A count is unsigned, and may pass the width.
for shift, lane in ("llw lld llq rlw rld rlq raw rad"):gmatch "(%a%a)(%a)" do
  local row = ("ps%s%s sse2.ps%s#.%s avx2.ps%s#.%s"):format(shift, lane, shift, lane, shift, lane)
  local by_number, by_vector = row:gsub("#", "i"), row:gsub("#", "")
  intrinsics("x, #n", "=> $[WORD]_immediate[Y](x, min(n, 255))", by_number, "-constant")
  intrinsics("x, n", "=> $[INSTRUCTION](x, $movd_to_vector(n))", by_number)
  intrinsics("x, n", "=> $[INSTRUCTION](x, n)", by_vector)
end

intrinsics(
  "x, y, mask",
  "=> $[INSTRUCTION](x, y, mask)",
  [[
  vpblendvb sse41.pblendvb avx2.pblendvb,
  vblendvps sse41.blendvps avx.blendv.ps.256, vblendvpd sse41.blendvpd avx.blendv.pd.256
]],
  "-avx"
)
intrinsics(
  "x, y, mask",
  "=> $[INSTRUCTION](x, y, mask)",
  [[
  pblendvb sse41.pblendvb, blendvps sse41.blendvps, blendvpd sse41.blendvpd
]]
)

-- Flags.

for flag, code in ("z e, c b, nzc a"):gmatch "(%a+) (%a+)" do
  local rows = [[
    ptest sse41.ptest# avx.ptest#.256,
    vtestps avx.vtest#.ps avx.vtest#.ps.256, vtestpd avx.vtest#.pd avx.vtest#.pd.256
  ]]
  local result = ("=> $set_extended($condition(%d, $[INSTRUCTION](x, y)))"):format(codes[code])
  intrinsics("x, y", result, (rows:gsub("#", flag)))
end

for _, form in ipairs {
  { "i", "x, y, #n", "x, y, n" },
  { "e", "x, xs, y, ys, #n", "x, y, n, xs, ys" },
} do
  local name, operands, passed = "pcmp" .. form[1] .. "str", form[2], form[3]
  local rows = ("#i sse42.#i128, #m sse42.#m128"):gsub("#", name)
  intrinsics(operands, ("=> $[INSTRUCTION](%s)"):format(passed), rows)
  for flag, code in ("a a, c b, o o, s s, z e"):gmatch "(%a) (%a)" do
    local result = "=> $set_extended($condition(%d, $[INSTRUCTION](%s)))"
    local row = ("%si_flags sse42.%si%s128"):format(name, name, flag)
    intrinsics(operands, result:format(codes[code], passed), row)
  end
end

-- Memory.

intrinsics("x, mask, p", "=> $[INSTRUCTION](x, mask, p)", "maskmovdqu sse2.maskmov.dqu")
local masked = [[
  vmaskmovps_# avx.mask#.ps avx.mask#.ps.256, vmaskmovpd_# avx.mask#.pd avx.mask#.pd.256,
  vpmaskmovd_# avx2.mask#.d avx2.mask#.d.256, vpmaskmovq_# avx2.mask#.q avx2.mask#.q.256
]]
intrinsics("p, mask", "=> $[INSTRUCTION](mask, as_address(p))", (masked:gsub("#", "load")))
intrinsics("p, mask, x", "=> $[INSTRUCTION](mask, x, as_address(p))", (masked:gsub("#", "store")))

for index, value, lane in ("ddd ddps dqq dqpd qdd qdps qqq qqpd"):gmatch "(%a)(%a)(%a+)" do
  local name = ("avx2.gather.%s.%s"):format(index, lane)
  intrinsics(
    "x, p, indexes, mask, #scale",
    "when is_pow2(scale) => $[INSTRUCTION](x, mask, p, 0, indexes, log2(scale))",
    ("vpgather%s%s %s %s.256"):format(index, value, name, name)
  )
end
