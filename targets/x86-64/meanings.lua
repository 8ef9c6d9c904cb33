-- What the instructions compute, by their names, in the notation of doc/proving.md.
--
-- A meaning speaks of the source `y` in a register. Those of `_load`, `_constant` and `_immediate`
-- follow from it. `@` is the address of an instruction that has one.

---@type table<string, string>
local meanings = {
  based = "add(base, offset)",
  indexed = "add(add(base, shl(index, shift)), offset)",
  relative = "add(symbol, offset)",
  constant = "value",
  slot_address = "add(slot, offset)",
  symbol_address = "add(symbol, offset)",
  got_address = "symbol",
  rolw_immediate = "rotl(x<i16>, n)",
  set = "zext<i8>(c)",
  set_extended = "c",
  jcc = "br(c)",
}

---@param name string
---@param meaning string
---@param source? string the operand that may be elsewhere, if it is not `y`
---@param options? string of its load
local function with_sources(name, meaning, source, options)
  local read = "%f[%w_]" .. (source or "y") .. "(%b<>)"
  meanings[name], meanings[name .. "_constant"] = meaning, meaning
  meanings[name .. "_load"] = meaning:gsub(read, "load" .. (options or "") .. "%1(@)")
  meanings[name .. "_immediate"] = meaning:gsub(read, "c%1")
end

---@param rows string each with a name and a meaning
---@param words table<string, any> what the words in capitals stand for, and `#` in a name
---@param declare? fun(name: string, meaning: string)
local function add(rows, words, declare)
  for name, meaning in rows:gmatch "(%S+) +([^\n]+)" do
    (declare or with_sources)(name:gsub("#", words), (meaning:gsub("%u+", words)))
  end
end

---@param name string
---@param meaning string
local function only(name, meaning)
  meanings[name] = meaning
end

-- The flags are CF, PF, ZF, SF and OF, and then SF ~= OF, which is much easier to reason about as
-- what it stands for.
local function flag(index)
  return ("extract<i1>(f<6 x i1>, %d)"):format(index)
end
meanings.condition = ([[
  local cf = %s local pf = %s local zf = %s local less = %s
  => bxor(extract<i1>([%s, cf, zf, bor(cf, zf), %s, pf, less, bor(less, zf), band(zf, bnot(pf))]<i1>,
                  code // 2), code %% 2)
]]):format(flag(0), flag(1), flag(2), flag(5), flag(4), flag(3))
meanings.cmp_wide = [[
  local x = bitcast<i128>([a, c]<i64>) local y = bitcast<i128>([b, d]<i64>)
  => [ult(x, y), poison, poison, slt(sub(x, y), 0), ssub_overflow(x, y), slt(x, y)]<i1>
]]

-- General registers.

for name, meaning in pairs {
  movzbl = "zext<i32>(x<i8>)",
  movzwl = "zext<i32>(x<i16>)",
  movsbl = "sext<i32>(x<i8>)",
  movswl = "sext<i32>(x<i16>)",
  movl = "x<i32>",
  movsbq = "sext<i64>(x<i8>)",
  movswq = "sext<i64>(x<i16>)",
  movslq = "sext<i64>(x<i32>)",
  movq = "x<i64>",
} do
  with_sources(name, meaning, "x")
end

for suffix, bits in pairs { b = 8, w = 16, l = 32, q = 64 } do
  local words = { ["#"] = suffix, T = "i" .. bits, BITS = bits, LAST = bits - 1, CARRY = flag(0) }
  words.DIFFERENCE =
    "[ult(a, b), poison, eq(a, b), slt(sub(a, b), 0), ssub_overflow(a, b), slt(a, b)]<i1>"
  add(
    [[
    add#    add(x<T>, y<T>)
    sub#    sub(x<T>, y<T>)
    and#    band(x<T>, y<T>)
    or#     bor(x<T>, y<T>)
    xor#    bxor(x<T>, y<T>)
    imul#   mul(x<T>, y<T>)
    adc#    add(add(x<T>, y<T>), zext<T>(CARRY))
    sbb#    sub(sub(x<T>, y<T>), zext<T>(CARRY))
    cmp#    local a = x<T> local b = y<T> => DIFFERENCE
    test#   local r = band(x<T>, y<T>) => [false, poison, eq(r, 0), slt(r, 0), false, slt(r, 0)]<i1>
    ]],
    words
  )
  for _, name in ipairs { "imul", "cmp", "test" } do
    meanings[name .. suffix .. "_load_immediate"] =
      meanings[name .. suffix .. "_immediate"]:gsub("x(%b<>)", "load%1(@)")
  end
  add(
    [[
    mov#_store            store(x<T>, @)
    mov#_store_immediate  store(c<T>, @)
    xchg#_store           store(x<T>, @)
    inc#_update           store(add(load<T>(@), 1), @)
    dec#_update           store(sub(load<T>(@), 1), @)
    neg#_update           store(sub(0, load<T>(@)), @)
    not#_update           store(bnot(load<T>(@)), @)
    xchg#                 atomic_xchg{bits = BITS}<T>(@, x<T>)
    xadd#                 atomic_add{bits = BITS}<T>(@, x<T>)
    cmpxchg#              cmpxchg{bits = BITS}<T>(@, old<T>, new<T>)
    lea#                  p<T>
    neg#                  sub(0, x<T>)
    not#                  bnot(x<T>)
    bswap#                bswap(x<T>)
    abs#                  abs(x<T>)
    sub#_or               select(ult(x<T>, y<T>), z<T>, sub(x<T>, y<T>))
    tzcnt#                cttz{zero_poison}(x<T>)
    bsr#                  sub(LAST, ctlz{zero_poison}(x<T>))
    div#                  udiv(x<T>, y<T>)
    div#_remainder        urem(x<T>, y<T>)
    idiv#                 sdiv(x<T>, y<T>)
    idiv#_remainder       srem(x<T>, y<T>)
    add#_both             add(x<T>, y<T>)
    imul#_checked         mul(x<T>, y<T>)
    add#_both_immediate   add(x<T>, c<T>)
    imul#_checked_immediate  mul(x<T>, c<T>)
    sub#_both             sub(x<T>, y<T>)
    mul#_both             mul(x<T>, y<T>)
    imul#_both            mul(x<T>, y<T>)
    div#_both             udiv(x<T>, y<T>)
    idiv#_both            sdiv(x<T>, y<T>)
    mul#_high             umulh(x<T>, y<T>)
    imul#_high            smulh(x<T>, y<T>)
    cmov#                 select(c, y<T>, x<T>)
    test#_result          [poison, poison, eq(x<T>, 0), slt(x<T>, 0), poison, poison]<i1>
    add#_flags            [uadd_overflow(x<T>, y<T>), poison, poison, poison, sadd_overflow(x<T>, y<T>), poison]<i1>
    add#_flags_immediate  [uadd_overflow(x<T>, c<T>), poison, poison, poison, sadd_overflow(x<T>, c<T>), poison]<i1>
    imul#_flags_immediate  local o = smul_overflow(x<T>, c<T>) => [o, poison, poison, poison, o, poison]<i1>
    mul#_flags            local o = umul_overflow(x<T>, y<T>) => [o, poison, poison, poison, o, poison]<i1>
    imul#_flags           local o = smul_overflow(x<T>, y<T>) => [o, poison, poison, poison, o, poison]<i1>
    ]],
    words,
    only
  )
  -- A count in a register is taken modulo the width.
  add(
    [[
    shl#   shl(x<T>, COUNT)
    shr#   lshr(x<T>, COUNT)
    sar#   ashr(x<T>, COUNT)
    rol#   rotl(x<T>, COUNT)
    ror#   rotr(x<T>, COUNT)
    shld#  fshl(x<T>, y<T>, COUNT)
    shrd#  fshr(y<T>, x<T>, COUNT)
    bts#   bor(x<T>, shl(1, COUNT))
    btr#   band(x<T>, bnot(shl(1, COUNT)))
    btc#   bxor(x<T>, shl(1, COUNT))
    bt#    [trunc<i1>(lshr(x<T>, COUNT)), poison, poison, poison, poison, poison]<i1>
    ]],
    words,
    function(name, meaning)
      meanings[name] = meaning:gsub("COUNT", ("band(n<i%d>, %d)"):format(bits, bits - 1))
      meanings[name .. "_immediate"] = meaning:gsub("COUNT", "n")
    end
  )
  for name in ("add sub and or xor shl shr sar"):gmatch "%S+" do
    local operation = meanings[name .. suffix]:match "^%a+"
    local update = ("store(%s(load<i%d>(@), %%s<i%d>), @)"):format(operation, bits, bits)
    meanings[name .. suffix .. "_update"] = update:format "x"
    meanings[name .. suffix .. "_update_immediate"] = update:format "c"
  end
  for name in ("add sub and or xor nand smin smax umin umax"):gmatch "%S+" do
    local atomic = ("atomic_%s{bits = %d}<i%d>(@, x<i%d>)"):format(name, bits, bits, bits)
    meanings["lock_" .. name .. suffix], meanings["fetch_" .. name .. suffix] = atomic, atomic
  end
end

-- Floats, alone and in vectors.

local function aligned(name, meaning)
  with_sources(name, meaning, nil, "{align = 16}")
end

for suffix, words in pairs {
  ss = { T = "float", MASK = "i32", IS_SCALAR = true },
  sd = { T = "double", MASK = "i64", IS_SCALAR = true },
  ps = { T = "4 x float", MASK = "4 x i32" },
  pd = { T = "2 x double", MASK = "2 x i64" },
} do
  words["#"] = suffix
  add(
    [[
    add#       fadd(x<T>, y<T>)
    sub#       fsub(x<T>, y<T>)
    mul#       fmul(x<T>, y<T>)
    div#       fdiv(x<T>, y<T>)
    sqrt#      sqrt(x<T>)
    min#       local b = y<T> => select(folt(x<T>, b), x<T>, b)
    max#       local b = y<T> => select(fogt(x<T>, b), x<T>, b)
    cmpeq#     sext<MASK>(foeq<i1>(x<T>, y<T>))
    cmplt#     sext<MASK>(folt<i1>(x<T>, y<T>))
    cmple#     sext<MASK>(fole<i1>(x<T>, y<T>))
    cmpunord#  sext<MASK>(funo<i1>(x<T>, y<T>))
    cmpneq#    sext<MASK>(fune<i1>(x<T>, y<T>))
    cmpnlt#    sext<MASK>(fuge<i1>(x<T>, y<T>))
    cmpnle#    sext<MASK>(fugt<i1>(x<T>, y<T>))
    cmpord#    sext<MASK>(ford<i1>(x<T>, y<T>))
    ucomi#     local a = x<T> local b = y<T> => [fult(a, b), funo(a, b), fueq(a, b), false, false, false]<i1>
    ]],
    words,
    words.IS_SCALAR and with_sources or aligned
  )
  add(words.IS_SCALAR and [[
    mov#_load      load<T>(@)
    mov#_constant  k<T>
    mov#_store     store(x<T>, @)
    cvtsi2#l       sitofp<T>(x<i32>)
    cvtsi2#q       sitofp<T>(x<i64>)
    cvtsi2#l_load  sitofp<T>(load<i32>(@))
    cvtsi2#q_load  sitofp<T>(load<i64>(@))
    cvtt#2si       fptosi<i32>(x<T>)
    cvtt#2siq      fptosi<i64>(x<T>)
    ]] or "", words, only)
end

add(
  [[
  andps_scalar     band(x<i64>, y<i64>)
  andnps_scalar    band(bnot(x<i64>), y<i64>)
  orps_scalar      bor(x<i64>, y<i64>)
  xorps_scalar     bxor(x<i64>, y<i64>)
  cvtsd2ss         fptrunc<float>(x<double>)
  cvtss2sd         fpext<double>(x<float>)
  float_zero       0
  movd_to_float    x<i32>
  movq_to_float    x
  movd_from_float  x<i32>
  movq_from_float  x
  float_as_vector  x
  vector_as_float  x<i64>
  choose_float     select(c, x, y)
  choose_vector    select(c, x, y)
  cvtdq2ps         sitofp<float>(x<4 x i32>)
  cvttps2dq        fptosi<i32>(x<4 x float>)
  cvtdq2pd         sitofp<double>(x<2 x i32>)
  cvtps2pd         fpext<double>(x<2 x float>)
  cvttpd2dq        concat<4 x i32>(fptosi<i32>(x<2 x double>), 0<2 x i32>)
  cvtpd2ps         concat<4 x float>(fptrunc<float>(x<2 x double>), 0.0<2 x float>)
  ]],
  {}
)

-- Vectors of integers.

for suffix, bits in pairs { b = 8, w = 16, d = 32, q = 64 } do
  local lanes = 128 // bits
  local words = { ["#"] = suffix, T = ("%d x i%d"):format(lanes, bits), N = lanes, BITS = bits }
  words.LANE, words.WIDE = "i" .. bits, "i" .. 2 * bits
  add(
    [[
    padd#    add(x<T>, y<T>)
    psub#    sub(x<T>, y<T>)
    padds#   sadd_sat(x<T>, y<T>)
    paddus#  uadd_sat(x<T>, y<T>)
    psubs#   ssub_sat(x<T>, y<T>)
    psubus#  usub_sat(x<T>, y<T>)
    pmull#   mul(x<T>, y<T>)
    pmulh#   smulh(x<T>, y<T>)
    pmulhu#  umulh(x<T>, y<T>)
    pminu#   umin(x<T>, y<T>)
    pmaxu#   umax(x<T>, y<T>)
    pmins#   smin(x<T>, y<T>)
    pmaxs#   smax(x<T>, y<T>)
    pcmpeq#  eq<T>(x<T>, y<T>)
    pcmpgt#  sgt<T>(x<T>, y<T>)
    pavg#    trunc<LANE>(lshr(add(add(zext<WIDE>(x<T>), zext<WIDE>(y<T>)), 1), 1))
    ]],
    words,
    aligned
  )
  -- A count is all of a quadword, and may pass the width.
  add(
    [[
    psll#            select(ult(n<i64>, BITS), shl(x<T>, splat<T>(n<LANE>)), 0)
    psrl#            select(ult(n<i64>, BITS), lshr(x<T>, splat<T>(n<LANE>)), 0)
    psra#            ashr(x<T>, splat<T>(select(ult(n<i64>, BITS), n<LANE>, BITS - 1)))
    psll#_immediate  n < BITS and shl(x<T>, n) or 0<T>
    psrl#_immediate  n < BITS and lshr(x<T>, n) or 0<T>
    psra#_immediate  ashr(x<T>, min(n, BITS - 1))
    pinsr#           insert(x<T>, y<LANE>, lane)
    pextr#           extract(x<T>, lane)
    ]],
    words,
    only
  )
  words["#"] = ({ b = "bw", w = "wd", d = "dq", q = "qdq" })[suffix]
  add(
    [[
    punpckl#  shuffle(x<T>, y<T>, [i // 2 + i % 2 * N for i < N])
    punpckh#  shuffle(x<T>, y<T>, [(i + N) // 2 + i % 2 * N for i < N])
    ]],
    words,
    aligned
  )
end

for name, range in pairs {
  packsswb = { "8 x i16", "16 x i8", "i8", -128, 127 },
  packuswb = { "8 x i16", "16 x i8", "i8", 0, 255 },
  packssdw = { "4 x i32", "8 x i16", "i16", -32768, 32767 },
} do
  local source, result, lane, least, most = table.unpack(range)
  local half = ("trunc<%s>(smin(smax(%%s<%s>, %d), %d))"):format(lane, source, least, most)
  aligned(name, ("concat<%s>(%s, %s)"):format(result, half:format "x", half:format "y"))
end

add(
  [[
  pand     band(x<2 x i64>, y<2 x i64>)
  pandn    band(bnot(x<2 x i64>), y<2 x i64>)
  por      bor(x<2 x i64>, y<2 x i64>)
  pxor     bxor(x<2 x i64>, y<2 x i64>)
  pmuludq  mul(zext<i64>(trunc<i32>(x<2 x i64>)), zext<i64>(trunc<i32>(y<2 x i64>)))
  shufps   shuffle(x<4 x i32>, y<4 x i32>, [(order >> 2 * i) % 4 + i // 2 * 4 for i < 4])
  ]],
  {},
  aligned
)
aligned(
  "pmaddwd",
  [[
  local p = mul(sext<i32>(x<8 x i16>), sext<i32>(y<8 x i16>))
  => add(shuffle(p, p, [0, 2, 4, 6]), shuffle(p, p, [1, 3, 5, 7]))
]]
)
aligned(
  "psadbw",
  [[
  local d = abs(sub(zext<i16>(x<16 x i8>), zext<i16>(y<16 x i8>)))
  => [zext<i64>(reduce_add(shuffle(d, d, [8 * j + i for i < 8]))) for j < 2]<i64>
]]
)
add(
  [[
  pshufd            shuffle(x<4 x i32>, x<4 x i32>, [(order >> 2 * i) % 4 for i < 4])
  pshufd_load       local v = load{align = 16}<4 x i32>(@) => shuffle(v, v, [(order >> 2 * i) % 4 for i < 4])
  pshuflw           shuffle(x<8 x i16>, x<8 x i16>, [(order >> 2 * i) % 4 for i < 4, 4, 5, 6, 7])
  pshufhw           shuffle(x<8 x i16>, x<8 x i16>, [0, 1, 2, 3, (order >> 2 * i) % 4 + 4 for i < 4])
  pslldq_immediate  shuffle(0<16 x i8>, x<16 x i8>, [max(16 + i - n, 0) for i < 16])
  psrldq_immediate  shuffle(x<16 x i8>, 0<16 x i8>, [min(i + n, 16) for i < 16])
  movss_merge       shuffle(x<4 x i32>, y<4 x i32>, [4, 1, 2, 3])
  movsd_merge       shuffle(x, y, [2, 1])
  pmovmskb          lane_signs(x<16 x i8>)
  movmskps          lane_signs(x<4 x i32>)
  movmskpd          lane_signs(x)
  vector_zero       0<2 x i64>
  vector_ones       (-1)<2 x i64>
  movaps_constant   k<2 x i64>
  movups_load       load<2 x i64>(@)
  movups_store      store(x, @)
  movd_lane_load    zext<i128>(load<i32>(@))
  movq_lane_load    zext<i128>(load<i64>(@))
  movd_lane_store   store(x<i32>, @)
  movq_lane_store   store(x<i64>, @)
  movd_to_vector    zext<i128>(x<i32>)
  movq_to_vector    zext<i128>(x)
  movd_from_vector  x<i32>
  movq_from_vector  x<i64>
  ]],
  {},
  only
)

-- What is there for intrinsics.

---@param is_clear string the compare with zero that finds none of the bits that count
---@param vector string
---@return string flags
local function tested(is_clear, vector)
  local none = is_clear .. "(reduce_or(band(%s, b)), 0)"
  local x = ("x<%s>"):format(vector)
  local meaning = "local b = y<%s> => [%s, false, %s, false, false, false]<i1>"
  return meaning:format(vector, none:format("bnot(" .. x .. ")"), none:format(x))
end

for suffix, lane in pairs { b = "i8", w = "i16", d = "i32", ps = "float", pd = "double" } do
  local bits = ({ ps = 32, pd = 64 })[suffix] or tonumber(lane:sub(2))
  local lanes = 128 // bits
  local words = { ["#"] = suffix, T = ("%d x %s"):format(lanes, lane), N = lanes, BITS = bits }
  words.MASK, words.LANE = ("%d x i%d"):format(lanes, bits), "i" .. bits
  local function pairwise(name, op)
    local taken = "shuffle(x<T>, y<T>, [2 * i + %d for i < N])"
    add(("%s %s(%s, %s)"):format(name, op, taken:format(0), taken:format(1)), words, aligned)
  end
  for _, op in ipairs { "add", "sub" } do
    pairwise(
      #suffix == 2 and "h" .. op .. "#" or "ph" .. op .. "#",
      (#suffix == 2 and "f" or "") .. op
    )
    pairwise("ph" .. op .. "s#", "s" .. op .. "_sat")
  end
  add(
    [[
    psign#   local b = y<T> => select(slt<i1>(b, 0), sub(0, x<T>), select(ne<i1>(b, 0), x<T>, 0))
    addsub#  local b = y<T> => shuffle(fsub(x<T>, b), fadd(x<T>, b), [i + i % 2 * N for i < N])
    blendv#  select(slt<i1>(mask<MASK>, 0), y<MASK>, x<MASK>)
    pblendv# select(slt<i1>(mask<MASK>, 0), y<MASK>, x<MASK>)
    ]],
    words,
    aligned
  )
  for ending, halves in pairs { [""] = 1, _256 = 2 } do
    words.ALL, words.SKIP = halves * lanes, bits // 64
    words.T = ("%d x i%d"):format(words.ALL, bits)
    local index = "bor(band(lshr(extract<LANE>(order<T>, i), SKIP), N - 1), i // N * N)"
    local permuted = ("[extract<LANE>(x<T>, %s) for i < ALL]<LANE>"):format(index)
    only("vpermil" .. suffix .. ending, (permuted:gsub("%u+", words)))
    only("vtest" .. suffix .. ending, tested("sge", words.T))
  end
end

for suffix, lane in pairs { ss = "float", sd = "double" } do
  local words = { ["#"] = suffix, LANE = lane, T = (suffix == "ss" and "4 x " or "2 x ") .. lane }
  add(
    [[
    min#_lane       insert(x<T>, select(folt(x<LANE>, y<LANE>), x<LANE>, y<LANE>), 0)
    max#_lane       insert(x<T>, select(fogt(x<LANE>, y<LANE>), x<LANE>, y<LANE>), 0)
    cvtt#2si_lane   select(folt(x<LANE>, 2147483648.0), fptosi_sat<i32>(x<LANE>), 1 << 31)
    cvtt#2siq_lane  select(folt(x<LANE>, 9223372036854775808.0), fptosi_sat<i64>(x<LANE>), 1 << 63)
    ]],
    words,
    only
  )
end

aligned("ptest", tested("eq", "2 x i64"))
aligned(
  "pmulhrsw",
  "trunc<i16>(lshr(add(mul(sext<i32>(x<8 x i16>), sext<i32>(y<8 x i16>)), 0x4000), 15))"
)
aligned(
  "pmaddubsw",
  [[
  local p = mul(zext<i16>(x<16 x i8>), sext<i16>(y<16 x i8>))
  => sadd_sat(shuffle(p, p, [2 * i for i < 8]), shuffle(p, p, [2 * i + 1 for i < 8]))
]]
)
only(
  "cvttps2dq_total",
  "select(folt<i1>(x<4 x float>, 2147483648.0), fptosi_sat<i32>(x<4 x float>), 1 << 31)"
)
for suffix, bits in pairs { l = 32, q = 64 } do
  local field = [[
    local s = band(n<T>, 255) local c = band(lshr(n<T>, 8), 255)
    => band(select(ult(s, BITS), lshr(x<T>, s), 0), select(ult(c, BITS), bnot(shl(-1, c)), -1))
  ]]
  only("bextr" .. suffix, (field:gsub("%u+", { T = "i" .. bits, BITS = bits })))
end

---@param instruction ldag.x86.Instruction
---@return string?
return function(instruction)
  local meaning = meanings[instruction.name]
  if not meaning then return nil end
  for _, operand in ipairs(instruction.operands) do
    if operand.role == "address" then meaning = meaning:gsub("@", operand.name .. "<ptr>") end
  end
  if not instruction.clears_high then return meaning end
  local start = meaning:match "=> ()" or 1
  return ("%szext<i64>(freeze(%s))"):format(meaning:sub(1, start - 1), meaning:sub(start))
end
