-- Every function of clang's headers from SSE to AVX2, on random inputs, against llc's code.
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"
local words = require "ldag.words"

-- These leave bits undefined, depend on the moment, are privileged, or are for 32 bits.
local left_out = words [[
  undefined cast%w+128_%w+256 _mm_monitor _mm_mwait _mm_empty _m_empty _mulx_u32
]]

-- Macros, which have no prototypes. A letter and a digit is an argument of that kind: see `PRELUDE`.
local macros = {
  xmm = "_mm_shuffle_ps(f0,f1,27) _mm_getcsr() _mm_setcsr(_mm_getcsr()),0 _mm_sfence(),0",
  emm = [[_mm_slli_si128(i0,3) _mm_shuffle_epi32(i0,78) _mm_extract_epi16(i0,5) _mm_pause(),0
    _mm_slli_epi16(i0,3) _mm_slli_epi32(i0,32) _mm_slli_epi64(i0,256) _mm_srai_epi16(i0,300)
    _mm_srai_epi32(i0,-1) _mm_srli_epi16(i0,15) _mm_srli_epi32(i0,7) _mm_srli_epi64(i0,63)
    _mm_lfence(),0 _mm_mfence(),0 _mm_clflush(memory),0 __rdtsc()>0 __builtin_readcyclecounter()>0]],
  tmm = "_mm_alignr_epi8(i0,i1,5)",
  smm = [[_mm_round_ps(f0,1) _mm_round_pd(d0,10) _mm_round_ss(f0,f1,11) _mm_round_sd(d0,d1,4)
    _mm_dp_ps(f0,f1,0x37) _mm_dp_pd(d0,d1,0x31) _mm_insert_ps(f0,f1,0xd2) _mm_mpsadbw_epu8(i0,i1,5)
    _mm_cmpistrm(i0,i1,0x44) _mm_cmpistri(i0,i1,4) _mm_cmpistra(i0,i1,8) _mm_cmpistrc(i0,i1,0)
    _mm_cmpistro(i0,i1,4) _mm_cmpistrs(i0,i1,1) _mm_cmpistrz(i0,i1,1)
    _mm_cmpestrm(i0,n2,i1,n3,4) _mm_cmpestri(i0,n2,i1,n3,0x14) _mm_cmpestra(i0,n2,i1,n3,8)
    _mm_cmpestrc(i0,n2,i1,n3,0) _mm_cmpestro(i0,n2,i1,n3,4) _mm_cmpestrs(i0,n2,i1,n3,0)
    _mm_cmpestrz(i0,n2,i1,n3,1)]],
  __wmm_aes = "_mm_aeskeygenassist_si128(i0,27)",
  __wmm_pclmul = "_mm_clmulepi64_si128(i0,i1,0x10)",
  avx = [[_mm256_round_ps(F0,2) _mm256_round_pd(D0,8) _mm256_dp_ps(F0,F1,0x35) _mm_cmp_ss(f0,f1,29)
    _mm_cmp_sd(d0,d1,8) _mm_cmp_ps(f0,f1,12) _mm256_cmp_ps(F0,F1,17) _mm256_cmp_pd(D0,D1,24)
    _mm_cmp_pd(d0,d1,30) cmp_ps(f0,f1,5) cmp_pd(d0,d1,12) cmp_ps_256(F0,F1,3) cmp_pd_256(D0,D1,18)
    __builtin_ia32_xgetbv(0)&7]],
  avx2 = [[_mm256_mpsadbw_epu8(I0,I1,0x2d) _mm256_alignr_epi8(I0,I1,9) _mm256_permute2x128_si256(I0,I1,0x83)
    _mm256_slli_epi16(I0,3) _mm256_slli_epi32(I0,33) _mm256_slli_epi64(I0,9) _mm256_srai_epi16(I0,300)
    _mm256_srai_epi32(I0,5) _mm256_srli_epi16(I0,15) _mm256_srli_epi32(I0,7) _mm256_srli_epi64(I0,63)]],
}
for _, size in ipairs { "", "256" } do
  for index in ("32 64"):gmatch "%d+" do
    for lane, kind, bits in ("epi32 i 32, epi64 i 64, ps f 32, pd d 64"):gmatch "(%w+) (%a) (%d+)" do
      local data = size ~= "" and index <= bits and kind:upper() or kind
      local indexes = size ~= "" and index >= bits and "I2&0x700000007>>" or "i2&0x700000007>>"
      indexes = indexes:gsub(">>", index == "64" and "&7" or "")
      local call = " _mm%s_mask_i%sgather_%s(%s0,memory,%s,%s1,%d)"
      macros.avx2 = macros.avx2 .. call:format(size, index, lane, data, indexes, data, bits // 8)
    end
  end
end

local PRELUDE = [[
#include <x86intrin.h>
extern char integers[][32], floats[][32], doubles[][32], result[32], memory[256];
#define memory ((void *)memory)
/* rustc calls these, where clang makes compares. */
#define DIRECT(type, name, intrinsic) type name(type, type, char) __asm__("llvm.x86." intrinsic);
DIRECT(__m128, cmp_ps, "sse.cmp.ps") DIRECT(__m256, cmp_ps_256, "avx.cmp.ps.256")
DIRECT(__m128d, cmp_pd, "sse2.cmp.pd") DIRECT(__m256d, cmp_pd_256, "avx.cmp.pd.256")
#define ARGUMENT(type, pool, index) (*(type *)pool[index])
#define KEEP(...) __typeof__((__VA_ARGS__)) value = (__VA_ARGS__); *(__typeof__(value) *)result = value
]]

local DRIVER = [[
#include <stdint.h>
#include <stdio.h>
#include <string.h>
_Alignas(32) char integers[32][32], floats[32][32], doubles[32][32], result[32], memory[256];
extern const struct { const char *name; void (*run)(void); } cases[];
static uint64_t state, hash;
static uint64_t next(void) { state ^= state << 13; state ^= state >> 7; return state ^= state << 17; }
static uint64_t word(void) {
  switch (next() % 8) {
  case 0: return next() % 70;
  case 1: return (next() % 40) << 32 | next() % 40;
  case 2: return next() & 0x8080808080808080;
  case 3: return next() % 2 ? 0x8000800080008000 : 0x7fff7fff7fff7fff;
  case 4: return -(next() % 2);
  default: return next();
  }
}
/* There is one NaN, since either operand's may come out of a sum. */
static double real(void) {
  static const double special[] = {0, -0.0, 1, 2.5, -3.5, 3e9, -1e19, 1 / 0.0, -__builtin_nan("")};
  return next() % 3 ? (int32_t)next() / 65536.0 : special[next() % 9];
}
static void mix(const char *bytes, size_t count) {
  while (count--) hash = (hash ^ (unsigned char)*bytes++) * 0x100000001b3;
}
int main(void) {
  for (int index = 0; cases[index].name; index++) {
    state = 88172645463325252, hash = 0;
    for (int round = 0; round < 48; round++) {
      for (int i = 0; i < 32 * 4; i++) ((uint64_t *)integers)[i] = word(), ((double *)doubles)[i] = real();
      for (int i = 0; i < 32 * 8; i++) ((float *)floats)[i] = real();
      for (int i = 0; i < 32; i++) ((uint64_t *)memory)[i] = next();
      if (round % 8 == 7) memset(integers[1], round & 8 ? 0 : -1, 32), memcpy(floats[1], floats[0], 32);
      memset(result, 0, sizeof result);
      cases[index].run();
      mix(result, sizeof result), mix(memory, sizeof memory);
    }
    printf("%s %lx\n", cases[index].name, hash);
  }
}
]]

local kinds = {
  i = "__m128i, integers",
  f = "__m128, floats",
  d = "__m128d, doubles",
  I = "__m256i, integers",
  F = "__m256, floats",
  D = "__m256d, doubles",
  n = "int, integers",
}

local function argument(parameter, index)
  local type = parameter:match "^%s*(.-)[%w_]+%s*$"
  if type:find "*" then return "memory" end
  local pool = (type:find "double" or type:find "%dd%f[%W]") and "doubles"
    or (type:find "float" or type:find "__m%d%d%d%f[%W]") and "floats"
    or "integers"
  return ("ARGUMENT(%s, %s, %d)"):format(type, pool, index)
end

local function is_wanted(name, text, compiler)
  for _, pattern in ipairs(left_out) do
    if name:find(pattern) then return false end
  end
  -- Only the newer headers do without the MMX registers.
  return compiler ~= "clang" or not text:find "__m64"
end

-- By the name of a case, its statement.
local function add_header(statements, compiler, header)
  local folder = toolchain.run { compiler, "-print-resource-dir" }:match "[^\n]+"
  local file = header:gsub("^(__wmm)(.*)", "%1intrin%2")
  local path = ("%s/include/%s.h"):format(folder, file == header and header .. "intrin" or file)
  local text = toolchain.read(path):gsub("//[^\n]*", ""):gsub("/%*.-%*/", "")
  for head, name, parameters in text:gmatch "\nstatic([^;{]-)([%w_]+)%s*(%b())%s*{" do
    local arguments = {}
    for parameter in parameters:sub(2, -2):gsub("^void$", ""):gmatch "[^,]+" do
      arguments[#arguments + 1] = argument(parameter, #arguments)
    end
    local call = ("%s(%s)"):format(name, table.concat(arguments, ", "))
    if is_wanted(name, head .. parameters, compiler) then
      table.insert(statements, { name, head:find "void" and call or "KEEP(" .. call .. ")" })
    end
  end
  for _, call in ipairs(words(macros[header] or "")) do
    local spelled = call:gsub("%f[%w_](%a)(%d)%f[^%w_]", function(kind, index)
      return ("ARGUMENT(%s, %s)"):format(kinds[kind], index)
    end)
    table.insert(statements, { call, "KEEP(" .. spelled .. ")" })
  end
end

local function source_for(compiler, headers)
  local statements, functions, cases = {}, { PRELUDE }, {}
  for _, header in ipairs(words(headers)) do
    add_header(statements, compiler, header)
  end
  for index, case in ipairs(statements) do
    functions[index + 1] = ("static void case%d(void) { %s; }\n"):format(index, case[2])
    cases[index] = ('{"%s", case%d},\n'):format(case[1], index)
  end
  local list = "const struct { const char *name; void (*run)(void); } cases[] = {\n%s{0}};\n"
  return table.concat(functions) .. list:format(table.concat(cases))
end

local SSE2 = "xmm emm "
local SSE4 = SSE2 .. "pmm tmm smm crc32 __wmm_aes __wmm_pclmul "
local AVX2 = SSE4 .. "avx avx2 bmi bmi2 adx"

describe("the intrinsics of x86-64 #slow", function()
  local driver, seen = toolchain.temporary ".o", {}

  setup(function()
    toolchain.run { "gcc", "-O1", "-w", "-c", toolchain.file(".c", DRIVER), "-o", driver }
  end)

  local function lines_of(object)
    local program = toolchain.link("x86-64", { object, driver })
    return words(toolchain.output(toolchain.execute("x86-64", program, nil, nil, "skylake")))
  end

  for _, row in ipairs {
    { "clang-22", SSE2, "-O2" },
    { "clang", SSE4, "-O0 -msse4.2 -maes -mpclmul" },
    { "clang", AVX2, "-O0 -march=skylake" },
    { "clang-22", AVX2 .. " adc", "-O2 -Xclang -disable-llvm-passes -march=skylake", "-O2" },
  } do
    local compiler, headers, flags, level = table.unpack(row)
    it(("compute what llc's do, from %s %s"):format(compiler, flags), function()
      local ir = toolchain.clang("x86-64", source_for(compiler, headers), words(flags), compiler)
      for name in ir:gmatch "@(llvm%.x86%.[%w.]+)" do
        seen[name] = true
      end
      local expected = lines_of(toolchain.llc("x86-64", ir))
      local object = toolchain.compile("x86-64", ir, { level })
      local found, wrong = lines_of(object), {}
      assert.is_true(#expected > 600)
      for index = 2, #expected, 2 do
        wrong[#wrong + 1] = found[index] ~= expected[index] and expected[index - 1] or nil
      end
      assert.same({}, wrong)

      if not level then return end
      local listing, assembled = toolchain.temporary ".s", toolchain.temporary ".o"
      toolchain.output(toolchain.ldag { "compile", "-S", toolchain.file(".ll", ir), "-o", listing })
      toolchain.run { toolchain.tool("x86-64", "as"), listing, "-o", assembled }
      assert.same(expected, lines_of(assembled))
    end)
  end

  it("have all been tried", function()
    local backend, untried = assert(ldag.new()), {}
    for _, rule in ipairs(backend:rules "x86-*") do
      local name = backend.rule_set:definition(rule.id).source.text:match "llvm%.x86%.[%w.]+"
      untried[#untried + 1] = name and not seen[name] and name or nil
    end
    assert.is_true(seen["llvm.x86.sse2.pmadd.wd"])
    assert.same({}, untried)
  end)
end)
