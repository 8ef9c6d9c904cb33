-- What SSSE3, SSE4, BMI and their like add. See rows.lua for the notation.
local list, declare = require "ldag.targets.x86-64.declare"()
local rows = require "ldag.targets.x86-64.rows"

local ssse3, sse41, sse42 = { needs = "ssse3" }, { needs = "sse4.1" }, { needs = "sse4.2" }
local bmi, bmi2 = { needs = "bmi" }, { needs = "bmi2" }

for _, bits in ipairs { 32, 64 } do
  local suffix = bits == 32 and "l" or "q"
  local words = { ["#"] = suffix, T = "i" .. bits, BITS = bits, LAST = bits - 1 }
  words.WHOLE = bits == 32 and "zext<i64>" or "freeze"
  local plain = { clears_high = bits == 32 }
  local changes = { clears_high = bits == 32, clobbers_flags = true }
  local tests = { clears_high = bits == 32, clobbers_flags = true, tests_result = bits }

  -- Tied, since some processors would wait for the old value of any other register.
  local count = [[
    NAME#: gpr(x: gpr tied) = MNEMONIC# result, result
      WHOLE(OP(x<T>))
  ]]
  for feature, name, mnemonic, op in
    ([[
    popcnt popcnt popcnt ctpop, lzcnt lzcnt lzcnt ctlz, bmi count_trailing_ tzcnt cttz
  ]]):gmatch "(%a+) (%S+) (%a+) (%a+)"
  do
    words.NAME, words.MNEMONIC, words.OP = name, mnemonic, op
    rows(declare, words, count, changes, { needs = feature })
  end

  local lowest_bits = [[
    andn#: gpr(x: gpr, y: gpr memory) = andn# y, x, result
      WHOLE(band(bnot(x<T>), y<T>))
    blsr#: gpr(x: gpr memory) = blsr# x, result
      WHOLE(band(x<T>, sub(x<T>, 1)))
    blsi#: gpr(x: gpr memory) = blsi# x, result
      WHOLE(band(x<T>, sub(0, x<T>)))
    blsmsk#: gpr(x: gpr memory) = blsmsk# x, result
      WHOLE(bxor(x<T>, sub(x<T>, 1)))
  ]]
  rows(declare, words, lowest_bits, tests, bmi)

  local shift = [[
    NAMEx#: gpr(x: gpr memory, n: gpr) = NAMEx# n, x, result
      WHOLE(OP(x<T>, band(n<T>, LAST)))
  ]]
  for name, op in ("shl shl, shr lshr, sar ashr"):gmatch "(%a+) (%a+)" do
    words.NAME, words.OP = name, op
    rows(declare, words, shift, plain, bmi2, { replaces = name .. suffix })
  end
  local rotate = [[
    rorx#: gpr(x: gpr memory, n: 1..LAST) = rorx# n, x, result
      WHOLE(rotr(x<T>, n))
  ]]
  rows(declare, words, rotate, plain, bmi2, { replaces = "ror" .. suffix .. "_immediate" })
  local low_bits = [[
    bzhi#: gpr(x: gpr memory, n: gpr) = bzhi# n, x, result
      local c = band(n<T>, 255) => WHOLE(select(ult(c, BITS), band(x<T>, bnot(shl(-1, c))), x<T>))
  ]]
  rows(declare, words, low_bits, changes, bmi2)
  local product = [[
    mulx#_high: gpr(x: gpr %rdx, y: gpr memory) = mulx# y, result, result
      WHOLE(umulh(x<T>, y<T>))
  ]]
  rows(declare, words, product, plain, bmi2)
  local swaps = [[
    movbe#_load: gpr(p: address) = movbe# p, result
      WHOLE(bswap(load<T>(p<ptr>)))
    movbe#_store: (x: gpr, p: address) = movbe# x, p
      store(bswap(x<T>), p<ptr>)
  ]]
  rows(declare, words, swaps, { needs = "movbe" })
end

local lanes = { b = "16 x i8", w = "8 x i16", d = "4 x i32", q = "2 x i64" }
local lane_bits = { b = 8, w = 16, d = 32, q = 64 }

---Declares an instruction once for each place that its second operand can be in.
---@param name string
---@param type string of the operands
---@param meaning string of `x` and `b`
---@param feature table
---@param commutative? boolean
local function binary(name, type, meaning, feature, commutative)
  local words =
    { NAME = name, T = type, MEANING = meaning:gsub("%f[%w]x%f[^%w ]", "x<" .. type .. ">") }
  local in_register = [[
    NAME: vector(x: vector tied, y: vector memory) = NAME y, result
      local b = y<T> => MEANING
  ]]
  local in_memory = [[
    NAME_load: vector(x: vector tied, y: address) = NAME y, result
      local b = load{align = 16}<T>(y<ptr>) => MEANING
    NAME_constant: vector(x: vector tied, y: symbol) = NAME y, result
      local b = y<T> => MEANING
  ]]
  rows(declare, words, in_register, feature, { commutative = commutative })
  rows(declare, words, in_memory, feature)
end

for extreme in ("min max"):gmatch "%a+" do
  for sign, suffix in ("sb uw sd ud"):gmatch "(%a)(%a)" do
    binary(
      "p" .. extreme .. sign .. suffix,
      lanes[suffix],
      sign .. extreme .. "(x, b)",
      sse41,
      true
    )
  end
end
binary("pmulld", lanes.d, "mul(x, b)", sse41, true)
binary("pmuldq", lanes.q, "mul(sext<i64>(trunc<i32>(x)), sext<i64>(trunc<i32>(b)))", sse41, true)
binary("pcmpeqq", lanes.q, "eq<2 x i64>(x, b)", sse41, true)
binary("pcmpgtq", lanes.q, "sgt<2 x i64>(x, b)", sse42)
binary("packusdw", lanes.d, "trunc<i16>(smin(smax(concat<8 x i32>(x, b), 0), 65535))", sse41)
local picked = "[extract<i8>(x, band(extract<i8>(b, i), 15)) for i < 16]<i8>"
binary("pshufb", lanes.b, ("select(slt<i1>(b, 0), 0, %s)"):format(picked), ssse3)

local of_ssse3 = [[
  pabsb: vector(x: vector memory) = pabsb x, result
    abs(x<16 x i8>)
  pabsw: vector(x: vector memory) = pabsw x, result
    abs(x<8 x i16>)
  pabsd: vector(x: vector memory) = pabsd x, result
    abs(x<4 x i32>)
  palignr: vector(x: vector tied, y: vector memory, n: 0..15) = palignr n, y, result
    shuffle(y<16 x i8>, x<16 x i8>, [n + i for i < 16])
]]
rows(declare, {}, of_ssse3, ssse3)

local blends = [[
  pblendw: vector(x: vector tied, y: vector memory, picks: u8) = pblendw picks, y, result
    shuffle(x<8 x i16>, y<8 x i16>, [i + (picks >> i) % 2 * 8 for i < 8])
  blendps: vector(x: vector tied, y: vector memory, picks: 0..15) = blendps picks, y, result
    shuffle(x<4 x i32>, y<4 x i32>, [i + (picks >> i) % 2 * 4 for i < 4])
  insertps: vector(x: vector tied, y: float, place: 0..63) = insertps place, y, result
    band(insert(x<4 x i32>, y<i32>, place // 16), [(place >> i) % 2 - 1 for i < 4]<i32>)
]]
rows(declare, {}, blends, sse41)

local extension = [[
  NAME: vector(x: vector memory) = NAME x, result
    OP<TO>(x<FROM>)
  NAME_load: vector(p: address) = NAME p, result
    OP<TO>(load<FROM>(p<ptr>))
]]
for from, to in ("bw bd bq wd wq dq"):gmatch "(%a)(%a)" do
  local source = ("%d x i%d"):format(128 // lane_bits[to], lane_bits[from])
  for letter in ("sz"):gmatch "." do
    local name = "pmov" .. letter .. "x" .. from .. to
    rows(
      declare,
      { NAME = name, OP = letter .. "ext", FROM = source, TO = lanes[to] },
      extension,
      sse41
    )
  end
end

local lane_in_register = [[
  pinsr#: vector(x: vector tied, y: gpr memory, lane: 0..LAST) = pinsr# lane, y, result
    insert(x<T>, y<LANE>, lane)
  pextr#: gpr(x: vector, lane: 0..LAST) = pextr# lane, x, result
    WHOLE(extract<LANE>(x<T>, lane))
]]
local lane_in_memory = [[
  pinsr#_load: vector(x: vector tied, lane: 0..LAST, p: address) = pinsr# lane, p, result
    insert(x<T>, load<LANE>(p<ptr>), lane)
  pextr#_store: (x: vector, lane: 0..LAST, p: address) = pextr# lane, x, p
    store(extract<LANE>(x<T>, lane), p<ptr>)
]]
for suffix in ("bwdq"):gmatch "." do
  local bits = lane_bits[suffix]
  local words = { ["#"] = suffix, T = lanes[suffix], LANE = "i" .. bits, LAST = 128 // bits - 1 }
  words.WHOLE = bits < 64 and "zext<i64>" or "freeze"
  if suffix ~= "w" then
    rows(declare, words, lane_in_register, sse41)
    list[#list].clears_high = bits < 64
  end
  rows(declare, words, lane_in_memory, sse41)
end

-- The low two bits of the mode give the direction, 4 takes the current one, and 8 raises no flag.
local rounding = [[
  rounds#_OP: float(x: float tied) = rounds# $MODE, result, result
    OP(x<T>)
  roundp#_OP: vector(x: vector memory) = roundp# $MODE, x, result
    OP(x<LANES x T>)
]]
for op, mode in
  ("roundeven 8, floor 9, ceil 10, ftrunc 11, rint 4, nearbyint 12"):gmatch "(%a+) (%d+)"
do
  rows(declare, { ["#"] = "s", T = "float", LANES = 4, OP = op, MODE = mode }, rounding, sse41)
  rows(declare, { ["#"] = "d", T = "double", LANES = 2, OP = op, MODE = mode }, rounding, sse41)
end

return list
