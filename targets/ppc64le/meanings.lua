-- What the instructions for floats, vectors, addresses and atomics compute, by their names, in the
-- notation of doc/proving.md. The ISA's element 0 is the last lane.

---@type table<string, string>
local meanings = {}

---@param rows string each with a name and a meaning
---@param words? table<string, any> what the words in capitals stand for, and `#` in a name
local function add(rows, words)
  for name, meaning in rows:gmatch "(%S+) +([^\n]+)" do
    meanings[name:gsub("#", words or {})] = meaning:gsub("%u+", words or {})
  end
end

add [[
  bc              br(test)
  frame_address   add(base, offset)
  symbol_address  add(symbol, offset)
  got_address     symbol
  ld_pool         symbol<i64>
  lfs_pool        symbol<float>
  lfd_pool        symbol<double>
  lvx_pool        symbol<2 x i64>
  cmpxchg         cmpxchg<i64>(ra, rb, rc)
]]
for name in ("xchg add sub and nand or xor smin smax umin umax"):gmatch "%S+" do
  meanings["atomic_" .. name] = ("atomic_%s<i64>(ra, rb)"):format(name)
end

-- Accesses.

for suffix, address in pairs { [""] = "base, d", x = "ra, rb", _symbol = "symbol, offset" } do
  add(
    [[
    lfs#   load<float>(AT)
    lfd#   load<double>(AT)
    stfs#  store(frs<float>, AT)
    stfd#  store(frs, AT)
    ]],
    { ["#"] = suffix, AT = ("ptradd(%s)"):format(address) }
  )
end
add(
  [[
  lfiwax   sload{bits = 32}<i64>(AT)
  lfiwzx   zload{bits = 32}<i64>(AT)
  stfiwx   store(frs<i32>, AT)
  lvx      load<2 x i64>(ALIGNED)
  stvx     store(vrs, ALIGNED)
  lxvx     load<2 x i64>(AT)
  stxvx    store(xs, AT)
  lxvd2x   local v = load<2 x i64>(AT) => shuffle(v, v, [1, 0])
  stxvd2x  store(shuffle(xs, xs, [1, 0]), AT)
  lxvdsx   splat<2 x i64>(load<i64>(AT))
  lxsiwzx  [poison, zload{bits = 32}<i64>(AT)]<i64>
  stxsdx   store(extract(xs, 1), AT)
  stxsiwx  store(extract(xs<4 x i32>, 2), AT)
  ]],
  { AT = "ptradd(ra, rb)", ALIGNED = "ptradd(ptradd(ra, rb), sub(0, band(ptradd(ra, rb), 15)))" }
)

-- Scalar floats.

for suffix, format in pairs { [""] = "double", s = "float" } do
  add(
    [[
    fadd#    fadd(fra<T>, frb<T>)
    fsub#    fsub(fra<T>, frb<T>)
    fmul#    fmul(fra<T>, frc<T>)
    fdiv#    fdiv(fra<T>, frb<T>)
    fsqrt#   sqrt(frb<T>)
    fmadd#   fma(fra<T>, frc<T>, frb<T>)
    fmsub#   fma(fra<T>, frc<T>, fneg(frb<T>))
    fnmadd#  fneg(fma(fra<T>, frc<T>, frb<T>))
    fnmsub#  fneg(fma(fra<T>, frc<T>, fneg(frb<T>)))
    fcfid#   sitofp<T>(frb)
    fcfidu#  uitofp<T>(frb)
    ]],
    { ["#"] = suffix, T = format }
  )
end
add [[
  fmr            frb
  fneg           fneg(frb<double>)
  fabs           fabs(frb<double>)
  fnabs          fneg(fabs(frb<double>))
  fcpsgn         copysign(frb<double>, fra<double>)
  frsp           fptrunc<float>(frb<double>)
  fctidz         fptosi<i64>(frb<double>)
  fctiduz        fptoui<i64>(frb<double>)
  fctiwz         fptosi<i32>(frb<double>)
  fctiwuz        fptoui<i32>(frb<double>)
  xscvdpspn      splat<2 x float>(fxb<float>)
  xscvspdpn      extract<float>(fxb<2 x float>, 1)
  mask_equal     sext<i64>(foeq(fxa<double>, fxb<double>))
  mask_greater   sext<i64>(fogt(fxa<double>, fxb<double>))
  mask_at_least  sext<i64>(foge(fxa<double>, fxb<double>))
  blend_floats   bor(band(fxa, bnot(fxc)), band(fxb, fxc))
  select_float   select(test, fra, frb)
  zero_float     0
  mtfprd         ra
  mtfprwa        sext<i64>(ra<i32>)
  mtfprwz        zext<i64>(ra<i32>)
  mffprd         frs
  mffprwz        zext<i64>(frs<i32>)
]]
meanings.fcmpu = [[
  local a = fra<double> local b = frb<double>
  => zext<i64>(bitcast<i4>([foeq(a, b), fogt(a, b), folt(a, b), funo(a, b)]<i1>))
]]

-- These serve both formats. So it matters which NaN they give: an operand, made quiet, is still a
-- `float` if it was one.
local quiet = "bitcast<double>(bor(%s, 1 << 51))"
for name, row in pairs {
  frin = { "round", "frb" },
  friz = { "ftrunc", "frb" },
  frip = { "ceil", "frb" },
  frim = { "floor", "frb" },
  xsrdpic = { "rint", "fxb" },
} do
  local text = "local x = %s<double> => select(funo(x, x), %s, %s(x))"
  meanings[name] = text:format(row[2], quiet:format(row[2]), row[1])
end
for name, operation in pairs { xsmindp = "minnum", xsmaxdp = "maxnum" } do
  meanings[name] = ([[
    local a = fxa<double> local b = fxb<double> local r = %s(a, b)
    local a_signals = band(funo(a, a), eq(band(fxa, 1 << 51), 0))
    local b_signals = band(funo(b, b), eq(band(fxb, 1 << 51), 0))
    => select(funo(r, r), %s, r)
  ]]):format(operation, quiet:format "select(band(b_signals, bnot(a_signals)), fxb, fxa)")
end

-- Vectors.

for suffix, bits in pairs { b = 8, h = 16, w = 32, d = 64 } do
  local lanes = 128 // bits
  local words = { ["#"] = suffix, T = ("%d x i%d"):format(lanes, bits), N = lanes, BITS = bits }
  words.HALF, words.HALVES = "i" .. bits // 2, ("%d x i%d"):format(2 * lanes, bits // 2)
  add(
    [[
    vaddu#m   add(vra<T>, vrb<T>)
    vsubu#m   sub(vra<T>, vrb<T>)
    vmulu#m   mul(vra<T>, vrb<T>)
    vmaxu#    umax(vra<T>, vrb<T>)
    vmaxs#    smax(vra<T>, vrb<T>)
    vminu#    umin(vra<T>, vrb<T>)
    vmins#    smin(vra<T>, vrb<T>)
    vrl#      rotl(vra<T>, vrb<T>)
    vsl#      shl(vra<T>, band(vrb<T>, BITS - 1))
    vsr#      lshr(vra<T>, band(vrb<T>, BITS - 1))
    vsra#     ashr(vra<T>, band(vrb<T>, BITS - 1))
    vcmpequ#  eq<T>(vra<T>, vrb<T>)
    vcmpgtu#  ugt<T>(vra<T>, vrb<T>)
    vcmpgts#  sgt<T>(vra<T>, vrb<T>)
    vaddu#s   uadd_sat(vra<T>, vrb<T>)
    vadds#s   sadd_sat(vra<T>, vrb<T>)
    vsubu#s   usub_sat(vra<T>, vrb<T>)
    vsubs#s   ssub_sat(vra<T>, vrb<T>)
    vclz#     ctlz(vrb<T>)
    vpopcnt#  ctpop(vrb<T>)
    vspltis#  sim<T>
    vsplt#    shuffle(vrb<T>, vrb<T>, [N - 1 - uim for i < N])
    vmrgl#    shuffle(vrb<T>, vra<T>, [i // 2 + i % 2 * N for i < N])
    vmrgh#    shuffle(vrb<T>, vra<T>, [(i + N) // 2 + i % 2 * N for i < N])
    vpku#um   concat<HALVES>(trunc<HALF>(vrb<T>), trunc<HALF>(vra<T>))
    vmladdu#m add(mul(vra<T>, vrb<T>), vrc<T>)
    ]],
    words
  )
end

for suffix, words in pairs {
  sp = { T = "4 x float", I = "4 x i32", S = "w" },
  dp = { T = "2 x double", I = "2 x i64", S = "d" },
} do
  words["#"] = suffix
  add(
    ([[
    xvadd#     fadd(xa<T>, xb<T>)
    xvsub#     fsub(xa<T>, xb<T>)
    xvmul#     fmul(xa<T>, xb<T>)
    xvdiv#     fdiv(xa<T>, xb<T>)
    xvmax#     maxnum(xa<T>, xb<T>)
    xvmin#     minnum(xa<T>, xb<T>)
    xvcpsgn#   copysign(xb<T>, xa<T>)
    xvcmpeq#   foeq<I>(xa<T>, xb<T>)
    xvcmpgt#   fogt<I>(xa<T>, xb<T>)
    xvcmpge#   foge<I>(xa<T>, xb<T>)
    xvmadda#   fma(xa<T>, xb<T>, xt<T>)
    xvsqrt#    sqrt(xb<T>)
    xvabs#     fabs(xb<T>)
    xvneg#     fneg(xb<T>)
    xvr#i      round(xb<T>)
    xvr#iz     ftrunc(xb<T>)
    xvr#ip     ceil(xb<T>)
    xvr#im     floor(xb<T>)
    xvr#ic     rint(xb<T>)
    xvcv#uxSs  fptoui<I>(xb<T>)
    xvcv#sxSs  fptosi<I>(xb<T>)
    xvcvuxS#   uitofp<T>(xb<I>)
    xvcvsxS#   sitofp<T>(xb<I>)
    ]]):gsub("S", words),
    words
  )
end

add [[
  vmuloub           mul(band(vra<8 x i16>, 255), band(vrb<8 x i16>, 255))
  vmuleub           mul(lshr(vra<8 x i16>, 8), lshr(vrb<8 x i16>, 8))
  vmulouw           mul(zext<i64>(trunc<i32>(vra)), zext<i64>(trunc<i32>(vrb)))
  xxland            band(xa, xb)
  xxlandc           band(xa, bnot(xb))
  xxlor             bor(xa, xb)
  xxlxor            bxor(xa, xb)
  xxlnor            bnot(bor(xa, xb))
  xxlorc            bor(xa, bnot(xb))
  xxlnand           bnot(band(xa, xb))
  xxleqv            bnot(bxor(xa, xb))
  xxsel             bor(band(xa, bnot(xc)), band(xb, xc))
  vperm             shuffle<16 x i8>(vrb<16 x i8>, vra<16 x i8>, zext<i32>(trunc<i5>(bnot(vrc<16 x i8>))))
  vsldoi            shuffle(vrb<16 x i8>, vra<16 x i8>, [i + 16 - shb for i < 16])
  vmrgew            shuffle(vrb<4 x i32>, vra<4 x i32>, [1, 5, 3, 7])
  vmrgow            shuffle(vrb<4 x i32>, vra<4 x i32>, [0, 4, 2, 6])
  xxpermdi          shuffle(xb, xa, [1 - dm % 2, 3 - dm // 2])
  xxspltib          imm<16 x i8>
  mtvsrd            [poison, ra]<i64>
  mfvsrd            extract(xs, 1)
  join_doubles      shuffle([poison, fxb]<i64>, [poison, fxa]<i64>, [1 - dm % 2, 3 - dm // 2])
  pick_double       extract(xa, 1 - dm // 2)
  float_to_element  [poison, poison, fxb<float>, fxb<float>]<float>
  element_to_float  extract<float>(xb<4 x float>, 3)
]]
meanings.vbpermq = [[
  local picked = shuffle<16 x i1>(vra<128 x i1>, 0<128 x i1>, zext<i32>(bxor(vrb<16 x i8>, 127)))
  => [0, zext<i64>(bitcast<i16>(picked))]<i64>
]]

return meanings
