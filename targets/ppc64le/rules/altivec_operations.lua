-- Vector constants, accesses, and operations that work lane by lane.
--
-- By their names these files load first, so the far commoner scalars never try their rules. A scalar
-- rule never takes a vector, since its instructions want another class of register.
target "ppc64le"
phase "select"

local sizes = [[
  T    BITS  S
  i8   8     b
  i16  16    h
  i32  32    w
  i64  64    d
]]

-- A constant is its 16 bytes, whatever its lanes. scripts/ppc_splat.lua saves more of them a load.

-- Whether the 64 bits `k` are their low `n` bits over and over.
define "repeats(k, n)" [[ k == k % (1 << n) * (low(64) // low(n)) ]]
define.pattern "vector_of(k)" [[ c:const when is_vector(c) local #k = fold(bitcast<2 x i64>(c)) ]]

for row in
  each(sizes, { SPLAT = "vector_of(#k) when repeats(k, BITS) local v = signed(bits(k, BITS))" })
do
  if row.BITS == 64 then break end
  rule "ppc64le-vector-constant-splat-[T]" [[ SPLAT => $vspltis[S](v) ]]
  if row.BITS == 8 then
    rule "ppc64le-vector-any-byte" [[
      vector_of(#k) when cpu("pwr9") and repeats(k, 8) => $xxspltib(k % 256)
    ]]
  end
  rule "ppc64le-vector-constant-double-[T]" [[
    SPLAT when v % 2 == 0 local t = $vspltis[S](v // 2) => $vaddu[S]m(t, t)
  ]]
  rule "ppc64le-vector-constant-above-[T]" [[
    SPLAT when v > 0 => $vsubu[S]m($vspltis[S](v - 16), $vspltis[S](-16))
  ]]
  rule "ppc64le-vector-constant-below-[T]" [[
    SPLAT when v < 0 => $vaddu[S]m($vspltis[S](v + 16), $vspltis[S](-16))
  ]]
end
rule "ppc64le-vector-constant" [[
  c:const when is_vector(c) => $lvx_pool(pool_address(fold(bitcast<2 x i64>(c))))
]]

define "stores_vector(a, x)" [[ is_vector(x) and a.bits == width(x) ]]

-- Before POWER9, an access that may be unaligned has the two halves exchanged.
for _ in
  each [[
  MODE     FROM                        AT
  slot     p:ptradd(frame_slot(), #_)  undef, p
  indexed  ptradd(p, i)                p, i
  plain    p                           undef, p
]]
do
  rule "ppc64le-vector-lvx-[MODE]" [[
    a:load(FROM) when is_vector(a) and a.align >= 16 => $lvx{from = a}(AT)
  ]]
  rule "ppc64le-vector-lxvx-[MODE]" [[
    a:load(FROM) when is_vector(a) and cpu("pwr9") => $lxvx{from = a}(AT)
  ]]
  rule "ppc64le-vector-lxvd2x-[MODE]" [[
    a:load(FROM) when is_vector(a) local t = $lxvd2x{from = a}(AT) => $xxpermdi(t, t, 2)
  ]]
  rule "ppc64le-vector-stvx-[MODE]" [[
    a:store(x, FROM) when stores_vector(a, x) and a.align >= 16 => $stvx{from = a}(x, AT)
  ]]
  rule "ppc64le-vector-stxvx-[MODE]" [[
    a:store(x, FROM) when stores_vector(a, x) and cpu("pwr9") => $stxvx{from = a}(x, AT)
  ]]
  -- Exchanging the halves of a splat changes nothing.
  rule "ppc64le-vector-stxvd2x-splat-[MODE]" [[
    a:store(x:(vector_of(#k) | splat(_)), FROM) when stores_vector(a, x)
    => $stxvd2x{from = a}(x, AT)
  ]]
  rule "ppc64le-vector-stxvd2x-[MODE]" [[
    a:store(x, FROM) when stores_vector(a, x) => $stxvd2x{from = a}($xxpermdi(x, x, 2), AT)
  ]]
  rule "ppc64le-vector-lxvdsx-[MODE]" [[
    (splat | scalar_to_vector)<i64 | double>(a:load!(FROM)) when a.plain => $lxvdsx{from = a}(AT)
  ]]
  rule "ppc64le-vector-lxsiwzx-[MODE]" [[
    scalar_to_vector<i32 | float>(a:load!(FROM)) when a.plain
    local t = $lxsiwzx{from = a}(AT) => $xxpermdi(t, t, 2)
  ]]
  rule "ppc64le-vector-splat-lxsiwzx-[MODE]" [[
    splat<i32 | float>(a:load!(FROM)) when a.plain => $vspltw($lxsiwzx{from = a}(AT), 1)
  ]]
end

-- Logic.

rule "ppc64le-vector-nand" [[ bnot(band!(x, y)) => $xxlnand(x, y) ]]
rule "ppc64le-vector-nor" [[ bnot(bor!(x, y)) => $xxlnor(x, y) ]]
rule "ppc64le-vector-eqv" [[ bnot(bxor!(x, y)) => $xxleqv(x, y) ]]
rule "ppc64le-vector-not" [[ bnot(x) => $xxlnor(x, x) ]]
rule "ppc64le-vector-andc" [[ band(x, bnot(y)) => $xxlandc(x, y) ]]
rule "ppc64le-vector-orc" [[ bor(x, bnot(y)) => $xxlorc(x, y) ]]
rule "ppc64le-vector-and" [[ band(x, y) => $xxland(x, y) ]]
rule "ppc64le-vector-or" [[ bor(x, y) => $xxlor(x, y) ]]
rule "ppc64le-vector-xor" [[ bxor(x, y) => $xxlxor(x, y) ]]
rule "ppc64le-vector-select-not" [[ select(bnot(mask), x, y) => $xxsel(x, y, mask) ]]
rule "ppc64le-vector-select" [[ select(mask, x, y) => $xxsel(y, x, mask) ]]
rule "ppc64le-vector-bitcast" [[ n:bitcast(x) when is_vector(n) => x ]]

-- Integers.

rule "ppc64le-vector-multiply-add-i16" [[ add<i16>(mul!(x, y), z) => $vmladduhm(x, y, z) ]]

-- A shift reads only the low bits of each lane's amount, so a splat of bytes serves every size.
define "byte_amount(n, size)" [[ signed(bits(n, log2(size))) ]]

local shifts = [[
  OP    NAME
  shl   vsl[S]
  lshr  vsr[S]
  ashr  vsra[S]
  rotl  vrl[S]
]]
local operations = [[
  OP        NAME        OPERANDS  WIDEST
  add       vaddu[S]m   x, y      64
  sub       vsubu[S]m   x, y      64
  umax      vmaxu[S]    x, y      64
  smax      vmaxs[S]    x, y      64
  umin      vminu[S]    x, y      64
  smin      vmins[S]    x, y      64
  eq        vcmpequ[S]  x, y      64
  ugt       vcmpgtu[S]  x, y      64
  sgt       vcmpgts[S]  x, y      64
  ctlz      vclz[S]     x         64
  ctpop     vpopcnt[S]  x         64
  uadd_sat  vaddu[S]s   x, y      32
  sadd_sat  vadds[S]s   x, y      32
  usub_sat  vsubu[S]s   x, y      32
  ssub_sat  vsubs[S]s   x, y      32
]]
for _ in each(sizes) do
  for _ in each(shifts) do
    rule "ppc64le-vector-[NAME]-constant" [[
      OP<T>(x, #n) when is_vector(x) => $[NAME](x, splat<16 x i8>(byte_amount(n, width(x))<i8>))
    ]]
    rule "ppc64le-vector-[NAME]" [[ OP<T>(x, n) when is_vector(x) => $[NAME](x, n) ]]
  end
  rule "ppc64le-vector-abs-[T]" [[ abs<T>(x) => $vmaxs[S](x, $vsubu[S]m(0<type(x)>, x)) ]]
  for row in each(operations) do
    if row.BITS <= row.WIDEST then
      rule "ppc64le-vector-[NAME]" [[ OP<T>(OPERANDS) => $[NAME](OPERANDS) ]]
    end
  end
end

rule "ppc64le-vector-vmuluwm" [[ mul<i32>(x, y) => $vmuluwm(x, y) ]]
rule "ppc64le-vector-multiply-i16" [[ mul<i16>(x, y) => $vmladduhm(x, y, $vspltisb(0)) ]]
-- The low byte of each product of the even lanes, and of the odd ones.
rule "ppc64le-vector-multiply-i8" [[
  mul<i8>(x, y) local even = $vmuloub(x, y) local odd = $vmuleub(x, y)
  => $vpkuhum($vmrghh(odd, even), $vmrglh(odd, even))
]]
-- `vmulouw` multiplies the low words of each doubleword.
define.pattern "low_word(x)" [[ band(x, 0xffffffff) | x ]]
rule "ppc64le-vector-multiply-words" [[
  mul<i64>(a:low_word(x), b:low_word(y)) when largest(a) >> 32 == 0 and largest(b) >> 32 == 0
  => $vmulouw(x, y)
]]
-- (a << 32 | b) * (c << 32 | d)  =  (a * d + b * c) << 32  +  b * d
rule "ppc64le-vector-multiply-i64" [[
  mul<i64>(x, y) when is_vector(x)
  local by = splat<16 x i8>((-32)<i8>)
  local cross = $vmuluwm(x, $vrld(y, by))
  => $vaddudm($vsld($vadduwm(cross, $vrld(cross, by)), by), $vmulouw(x, y))
]]

-- Floats.

for _ in
  each [[
  T       P   I    S
  float   sp  i32  w
  double  dp  i64  d
]]
do
  rule "ppc64le-vector-fadd-[T]" [[ fadd<T>(x, y) => $xvadd[P](x, y) ]]
  rule "ppc64le-vector-fsub-[T]" [[ fsub<T>(x, y) => $xvsub[P](x, y) ]]
  rule "ppc64le-vector-fmul-[T]" [[ fmul<T>(x, y) => $xvmul[P](x, y) ]]
  rule "ppc64le-vector-fdiv-[T]" [[ fdiv<T>(x, y) => $xvdiv[P](x, y) ]]
  rule "ppc64le-vector-fma-[T]" [[ fma<T>(x, y, z) => $xvmadda[P](z, x, y) ]]
  rule "ppc64le-vector-maxnum-[T]" [[ maxnum<T>(x, y) => $xvmax[P](x, y) ]]
  rule "ppc64le-vector-minnum-[T]" [[ minnum<T>(x, y) => $xvmin[P](x, y) ]]
  rule "ppc64le-vector-copysign-[T]" [[ copysign<T>(x, sign) => $xvcpsgn[P](sign, x) ]]
  rule "ppc64le-vector-sqrt-[T]" [[ sqrt<T>(x) => $xvsqrt[P](x) ]]
  rule "ppc64le-vector-fabs-[T]" [[ fabs<T>(x) => $xvabs[P](x) ]]
  rule "ppc64le-vector-fneg-[T]" [[ fneg<T>(x) => $xvneg[P](x) ]]
  rule "ppc64le-vector-round-[T]" [[ round<T>(x) => $xvr[P]i(x) ]]
  rule "ppc64le-vector-ftrunc-[T]" [[ ftrunc<T>(x) => $xvr[P]iz(x) ]]
  rule "ppc64le-vector-ceil-[T]" [[ ceil<T>(x) => $xvr[P]ip(x) ]]
  rule "ppc64le-vector-floor-[T]" [[ floor<T>(x) => $xvr[P]im(x) ]]
  rule "ppc64le-vector-rint-[T]" [[ (rint | nearbyint)<T>(x) => $xvr[P]ic(x) ]]
  rule "ppc64le-vector-foeq-[T]" [[ foeq(x<T>, y) => $xvcmpeq[P](x, y) ]]
  rule "ppc64le-vector-fogt-[T]" [[ fogt(x<T>, y) => $xvcmpgt[P](x, y) ]]
  rule "ppc64le-vector-foge-[T]" [[ foge(x<T>, y) => $xvcmpge[P](x, y) ]]
  rule "ppc64le-vector-fone-[T]" [[ fone(x<T>, y) => $xxlor($xvcmpgt[P](x, y), $xvcmpgt[P](y, x)) ]]
  rule "ppc64le-vector-ford-[T]" [[ ford(x<T>, y) => $xxland($xvcmpeq[P](x, x), $xvcmpeq[P](y, y)) ]]
  rule "ppc64le-vector-sitofp-[T]" [[ sitofp<T>(x<I>) => $xvcvsx[S][P](x) ]]
  rule "ppc64le-vector-uitofp-[T]" [[ uitofp<T>(x<I>) => $xvcvux[S][P](x) ]]
  rule "ppc64le-vector-fptosi-[T]" [[ fptosi<I>(x<T>) => $xvcv[P]sx[S]s(x) ]]
  rule "ppc64le-vector-fptoui-[T]" [[ fptoui<I>(x<T>) => $xvcv[P]ux[S]s(x) ]]
end
