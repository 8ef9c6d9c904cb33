-- The instructions of AVX, AVX2 and FMA that SSE has nothing like. See rows.lua for the notation.
local list, declare = require "ldag.targets.x86-64.declare"()
local rows = require "ldag.targets.x86-64.rows"

local avx, avx2, fma = { needs = "avx" }, { needs = "avx2" }, { needs = "fma" }

local copies = [[
  vector_as_wide: wide(x: vector) = vmovaps x, result
    x
  wide_as_vector: vector(x: wide) = vmovaps x, result
    x<2 x i64>
]]
rows(declare, {}, copies, avx, { copy = true })

local halves = [[
  vextractf128: vector(x: wide) = vextractf128 $1, x, result
    shuffle(x, x, [2, 3])
  vextractf128_store: (x: wide, p: address) = vextractf128 $1, x, p
    store(shuffle(x, x, [2, 3]), p<ptr>)
  vinsertf128: wide(x: wide, y: vector memory) = vinsertf128 $1, y, x, result
    concat<4 x i64>(x<2 x i64>, y)
  vinsertf128_load: wide(x: wide, p: address) = vinsertf128 $1, p, x, result
    concat<4 x i64>(x<2 x i64>, load<2 x i64>(p<ptr>))
  vperm2f128: wide(x: wide, y: wide memory, order: 0..51) = vperm2f128 order, y, x, result
    band(shuffle(x, y, [(order >> i // 2 * 4) % 4 * 2 + i % 2 for i < 4]), [KEPT for i < 4])
  vblendps_wide: wide(x: wide, y: wide memory, picks: u8) = vblendps picks, y, x, result
    shuffle(x<8 x i32>, y<8 x i32>, [i + (picks >> i) % 2 * 8 for i < 8])
]]
rows(declare, { KEPT = "i < 2 and order // 8 % 2 - 1 or -1" }, halves, avx)

local permutations = [[
  vpermq: wide(x: wide memory, order: u8) = vpermq order, x, result
    shuffle(x, x, [(order >> 2 * i) % 4 for i < 4])
  vpermd: wide(x: wide memory, order: wide) = vpermd x, order, result
    [extract<i32>(x<8 x i32>, band(extract<i32>(order<8 x i32>, i), 7)) for i < 8]<i32>
]]
rows(declare, {}, permutations, avx2)

local blend = [[
  NAME#: V(x: V, y: V memory, mask: V) = NAME mask, y, x, result
    select(slt<i1>(mask<T>, 0), y<T>, x<T>)
]]
local broadcast = [[
  vpbroadcastW#: V(x: vector memory) = vpbroadcastW x, result
    splat<T>(x<LANE>)
  vpbroadcastW_load#: V(p: address) = vpbroadcastW p, result
    splat<T>(load<LANE>(p<ptr>))
]]
local shifts = [[
  vpsllvW#: V(x: V, n: V memory) = vpsllvW n, x, result
    select(ult<i1>(n<T>, BITS), shl(x<T>, n<T>), 0)
  vpsrlvW#: V(x: V, n: V memory) = vpsrlvW n, x, result
    select(ult<i1>(n<T>, BITS), lshr(x<T>, n<T>), 0)
]]
local signed_shift = [[
  vpsravd#: V(x: V, n: V memory) = vpsravd n, x, result
    ashr(x<T>, umin(n<T>, 31))
]]
local blends = { [8] = "vpblendvb", [32] = "vblendvps", [64] = "vblendvpd" }
for _, total in ipairs { 128, 256 } do
  local size = { is_wide = total == 256 }
  for power, suffix in ipairs { "b", "w", "d", "q" } do
    local bits = 4 << power
    local words = { W = suffix, BITS = bits, LANE = "i" .. bits, NAME = blends[bits] }
    words["#"], words.V = size.is_wide and "_256" or "", size.is_wide and "wide" or "vector"
    words.T = ("%d x i%d"):format(total // bits, bits)
    rows(
      declare,
      words,
      broadcast .. (bits >= 32 and shifts or "") .. (bits == 32 and signed_shift or ""),
      avx2,
      size
    )
    if words.NAME then
      rows(declare, words, blend, bits == 8 and size.is_wide and avx2 or avx, size)
    end
  end
end

-- The digits say which operands are multiplied and which is added; the first is overwritten.
local into_factor = [[
  NAME213W#: V(x: V tied, y: V, z: V memory) = NAME213W z, y, result
    fma(FACTOR(x<T>), y<T>, TERM(z<T>))
]]
local into_term = [[
  NAME231W#: V(z: V tied, x: V, y: V memory) = NAME231W y, x, result
    fma(FACTOR(x<T>), y<T>, TERM(z<T>))
  NAME231W_load#: V(z: V tied, x: V, p: address) = NAME231W p, x, result
    fma(FACTOR(x<T>), load<T>(p<ptr>), TERM(z<T>))
]]
for _, words in ipairs {
  { W = "ss", V = "float", T = "float" },
  { W = "sd", V = "float", T = "double" },
  { W = "ps", V = "vector", T = "4 x float" },
  { W = "pd", V = "vector", T = "2 x double" },
  { W = "ps", V = "wide", T = "8 x float" },
  { W = "pd", V = "wide", T = "4 x double" },
} do
  local size = { is_wide = words.V == "wide" }
  words["#"] = size.is_wide and "_256" or ""
  for name in ("vfmadd vfmsub vfnmadd vfnmsub"):gmatch "%w+" do
    words.NAME, words.FACTOR, words.TERM =
      name, name:find "n" and "fneg" or "", name:find "sub" and "fneg" or ""
    rows(declare, words, into_factor, fma, size, { commutative = true })
    rows(declare, words, into_term, fma, size)
  end
end

return list
