-- The features beyond SSE2, and the processors that have them. Both have LLVM's names.
local legal = require "ldag.targets.x86-64.legal"
local words = require "ldag.words"

-- The words of `x86_read_host`, from `cpuid`: ecx of leaf 1, ebx of leaf 7, ecx of leaf 0x80000001.
local BASIC, STRUCTURED, EXTENDED = 0, 1, 2

---@type ldag.Feature[]
local features = {
  { name = "sse3", host = { BASIC, 0 } },
  { name = "ssse3", implies = { "sse3" }, host = { BASIC, 9 } },
  { name = "sse4.1", implies = { "ssse3" }, host = { BASIC, 19 } },
  { name = "crc32", host = { BASIC, 20 } },
  { name = "sse4.2", implies = { "sse4.1", "crc32" }, host = { BASIC, 20 } },
  { name = "popcnt", host = { BASIC, 23 } },
  { name = "movbe", host = { BASIC, 22 } },
  { name = "lzcnt", host = { EXTENDED, 5 } },
  { name = "bmi", host = { STRUCTURED, 3 } },
  { name = "bmi2", host = { STRUCTURED, 8 } },
  { name = "avx", implies = { "sse4.2" }, host = { BASIC, 28 } },
  { name = "avx2", implies = { "avx" }, host = { STRUCTURED, 5 } },
  { name = "fma", implies = { "avx" }, host = { BASIC, 12 } },
  { name = "cx16", host = { BASIC, 13 } },
  { name = "pclmul", host = { BASIC, 1 } },
  { name = "aes", host = { BASIC, 25 } },
  -- No instruction needs these, but they decide how vectors are passed.
  { name = "f16c", implies = { "avx" }, host = { BASIC, 29 } },
  { name = "avx512f", implies = { "avx2", "fma", "f16c" } },
}
for _, feature in ipairs(features) do
  feature.legal = legal.by_feature[feature.name]
end

local v2 = "sse4.2 popcnt"
local v3 = v2 .. " avx2 fma f16c bmi bmi2 lzcnt movbe"

---@type ldag.Processor[]
local processors = {}
for _, row in ipairs {
  { "x86-64 generic k8 opteron athlon64 athlon-fx", "" },
  { "nocona k8-sse3 opteron-sse3 athlon64-sse3", "sse3" },
  { "amdfam10 barcelona", "sse3 popcnt lzcnt" },
  { "core2", "ssse3" },
  { "atom bonnell", "ssse3 movbe" },
  { "btver1", "ssse3 popcnt lzcnt" },
  { "penryn", "sse4.1" },
  { "x86-64-v2 nehalem corei7 westmere", v2 },
  { "silvermont slm goldmont goldmont-plus tremont", v2 .. " movbe" },
  { "sandybridge corei7-avx", "avx popcnt" },
  { "ivybridge core-avx-i", "f16c popcnt" },
  { "bdver1", "avx popcnt lzcnt" },
  { "btver2", "f16c popcnt lzcnt bmi movbe" },
  { "bdver2 bdver3", "f16c fma popcnt lzcnt bmi" },
  { "x86-64-v3", v3 },
  { "x86-64-v4", v3 .. " avx512f" },
  { "haswell core-avx2 broadwell", v3 .. " pclmul" },
  {
    [[skylake alderlake raptorlake meteorlake arrowlake
      arrowlake-s lunarlake pantherlake gracemont sierraforest grandridge clearwaterforest
      bdver4 znver1 znver2 znver3]],
    v3 .. " pclmul aes",
  },
  {
    [[knl knm skylake-avx512 skx cascadelake cooperlake cannonlake icelake-client
      icelake-server rocketlake tigerlake sapphirerapids emeraldrapids graniterapids
      graniterapids-d diamondrapids znver4 znver5]],
    v3 .. " avx512f pclmul aes",
  },
} do
  -- Only the first ones lack `cmpxchg16b`.
  local own = row[2] .. (processors[1] and " cx16" or "")
  table.insert(processors, { names = words(row[1]), features = words(own) })
end

return { features = features, processors = processors }
