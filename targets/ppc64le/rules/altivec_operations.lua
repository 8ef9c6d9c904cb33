-- Vector constants, accesses, and operations that work lane by lane.
--
-- By their names these files load first, so the far commoner scalars never try their rules. A scalar
-- rule never takes a vector, since its instructions want another class of register.
target "ppc64le"
phase "select"

---@param name string
---@param text string
local function pick(name, text)
  rule("ppc64le-vector-" .. name)(text)
end

local letters = { { "i8", "b" }, { "i16", "h" }, { "i32", "w" }, { "i64", "d" } }

-- A constant is its 16 bytes, whatever its lanes. scripts/ppc_splat.lua saves more of them a load.

-- Whether the 64 bits `k` are their low `n` bits over and over.
define "repeats(k, n)" [[ k == k % (1 << n) * (low(64) // low(n)) ]]
define.pattern "vector_of(k)" [[ c:const when is_vector(c) local #k = fold(bitcast<2 x i64>(c)) ]]

for _, row in ipairs { { 8, "b" }, { 16, "h" }, { 32, "w" } } do
  local bits, letter = table.unpack(row)
  local pattern = "vector_of(#k) when repeats(k, N) local v = signed(bits(k, N)) "
  for _, form in ipairs {
    { "splat", "=> $vspltisS(v)" },
    { "double", "when v % 2 == 0 local t = $vspltisS(v // 2) => $vadduSm(t, t)" },
    { "above", "when v > 0 => $vsubuSm($vspltisS(v - 16), $vspltisS(-16))" },
    { "below", "when v < 0 => $vadduSm($vspltisS(v + 16), $vspltisS(-16))" },
  } do
    if bits == 8 and form[1] == "double" then
      pick("any-byte", [[ vector_of(#k) when cpu("pwr9") and repeats(k, 8) => $xxspltib(k % 256) ]])
    end
    local text = (pattern .. form[2]):gsub("[NS]", { N = bits, S = letter })
    pick(("constant-%s-i%d"):format(form[1], bits), text)
  end
end
pick("constant", "c:const when is_vector(c) => $lvx_pool(pool_address(fold(bitcast<2 x i64>(c))))")

-- Before POWER9, an access that may be unaligned has the two halves exchanged.
for _, mode in ipairs {
  { "indexed", "ptradd(p, i)", "p, i" },
  { "plain", "p", "undef, p" },
} do
  for _, form in ipairs {
    { "lvx", "a:load(FROM) when is_vector(a) and a.align >= 16 => $lvx{from = a}(AT)" },
    { "lxvx", [[ a:load(FROM) when is_vector(a) and cpu("pwr9") => $lxvx{from = a}(AT) ]] },
    {
      "lxvd2x",
      "a:load(FROM) when is_vector(a) local t = $lxvd2x{from = a}(AT) => $xxpermdi(t, t, 2)",
    },
    { "stvx", "a:store(x, FROM) when is_vector(x) and a.align >= 16 => $stvx{from = a}(x, AT)" },
    {
      "stxvx",
      [[ a:store(x, FROM) when is_vector(x) and cpu("pwr9") => $stxvx{from = a}(x, AT) ]],
    },
    -- Exchanging the halves of a splat changes nothing.
    { "stxvd2x-splat", "a:store(x:(vector_of(#k) | splat(_)), FROM) => $stxvd2x{from = a}(x, AT)" },
    {
      "stxvd2x",
      "a:store(x, FROM) when is_vector(x) => $stxvd2x{from = a}($xxpermdi(x, x, 2), AT)",
    },
    {
      "lxvdsx",
      "(splat | scalar_to_vector)<i64 | double>(a:load!(FROM)) when a.plain => $lxvdsx{from = a}(AT)",
    },
    {
      "lxsiwzx",
      [[ scalar_to_vector<i32 | float>(a:load!(FROM)) when a.plain
         local t = $lxsiwzx{from = a}(AT) => $xxpermdi(t, t, 2) ]],
    },
    {
      "splat-lxsiwzx",
      "splat<i32 | float>(a:load!(FROM)) when a.plain => $vspltw($lxsiwzx{from = a}(AT), 1)",
    },
  } do
    pick(form[1] .. "-" .. mode[1], (form[2]:gsub("%u+", { FROM = mode[2], AT = mode[3] })))
  end
end

-- Logic.

pick("nand", "bnot(band!(x, y)) => $xxlnand(x, y)")
pick("nor", "bnot(bor!(x, y)) => $xxlnor(x, y)")
pick("eqv", "bnot(bxor!(x, y)) => $xxleqv(x, y)")
pick("not", "bnot(x) => $xxlnor(x, x)")
pick("andc", "band(x, bnot(y)) => $xxlandc(x, y)")
pick("orc", "bor(x, bnot(y)) => $xxlorc(x, y)")
pick("and", "band(x, y) => $xxland(x, y)")
pick("or", "bor(x, y) => $xxlor(x, y)")
pick("xor", "bxor(x, y) => $xxlxor(x, y)")
pick("select-not", "select(bnot(mask), x, y) => $xxsel(x, y, mask)")
pick("select", "select(mask, x, y) => $xxsel(y, x, mask)")
pick("bitcast", "n:bitcast(x) when is_vector(n) => x")

-- Integers.

pick("multiply-add-i16", "add<i16>(mul!(x, y), z) => $vmladduhm(x, y, z)")

-- A shift reads only the low bits of each lane's amount, so a splat of bytes serves every size.
define "byte_amount(n, size)" [[ signed(bits(n, log2(size))) ]]

for _, size in ipairs(letters) do
  local type, letter = table.unpack(size)
  for _, row in ipairs { { "shl", "vsl" }, { "lshr", "vsr" }, { "ashr", "vsra" }, { "rotl", "vrl" } } do
    local op, name = row[1], row[2] .. letter
    local shift = ("%s<%s>(x, %%s) when is_vector(x) => $%s(x, %%s)"):format(op, type, name)
    pick(name .. "-constant", shift:format("#n", "splat<16 x i8>(byte_amount(n, width(x))<i8>)"))
    pick(name, shift:format("n", "n"))
  end
  pick(
    "abs-" .. type,
    ("abs<%s>(x) => $vmaxs%s(x, $vsubu%sm(0<type(x)>, x))"):format(type, letter, letter)
  )
  for _, row in ipairs {
    { "add", "vaddu_m" },
    { "sub", "vsubu_m" },
    { "umax", "vmaxu_" },
    { "smax", "vmaxs_" },
    { "umin", "vminu_" },
    { "smin", "vmins_" },
    { "eq", "vcmpequ_" },
    { "ugt", "vcmpgtu_" },
    { "sgt", "vcmpgts_" },
    { "ctlz", "vclz_", operands = "x" },
    { "ctpop", "vpopcnt_", operands = "x" },
    { "uadd_sat", "vaddu_s", narrow = true },
    { "sadd_sat", "vadds_s", narrow = true },
    { "usub_sat", "vsubu_s", narrow = true },
    { "ssub_sat", "vsubs_s", narrow = true },
  } do
    local name, operands = row[2]:gsub("_", letter), row.operands or "x, y"
    if not (row.narrow and type == "i64") then
      pick(name, ("%s<%s>(%s) => $%s(%s)"):format(row[1], type, operands, name, operands))
    end
  end
end

pick("vmuluwm", "mul<i32>(x, y) => $vmuluwm(x, y)")
pick("multiply-i16", "mul<i16>(x, y) => $vmladduhm(x, y, $vspltisb(0))")
-- The low byte of each product of the even lanes, and of the odd ones.
pick(
  "multiply-i8",
  [[
  mul<i8>(x, y) local even = $vmuloub(x, y) local odd = $vmuleub(x, y)
  => $vpkuhum($vmrghh(odd, even), $vmrglh(odd, even))
]]
)
-- `vmulouw` multiplies the low words of each doubleword.
define.pattern "low_word(x)" [[ band(x, 0xffffffff) | x ]]
pick(
  "multiply-words",
  [[
  mul<i64>(a:low_word(x), b:low_word(y)) when largest(a) >> 32 == 0 and largest(b) >> 32 == 0
  => $vmulouw(x, y)
]]
)
-- (a << 32 | b) * (c << 32 | d)  =  (a * d + b * c) << 32  +  b * d
pick(
  "multiply-i64",
  [[
  mul<i64>(x, y) when is_vector(x)
  local by = splat<16 x i8>((-32)<i8>)
  local cross = $vmuluwm(x, $vrld(y, by))
  => $vaddudm($vsld($vadduwm(cross, $vrld(cross, by)), by), $vmulouw(x, y))
]]
)

-- Floats.

for _, size in ipairs { { "float", "sp", "i32", "w" }, { "double", "dp", "i64", "d" } } do
  local words = { T = size[1], P = size[2], I = size[3], S = size[4] }
  for _, row in ipairs {
    { "fadd", "fadd<T>(x, y) => $xvaddP(x, y)" },
    { "fsub", "fsub<T>(x, y) => $xvsubP(x, y)" },
    { "fmul", "fmul<T>(x, y) => $xvmulP(x, y)" },
    { "fdiv", "fdiv<T>(x, y) => $xvdivP(x, y)" },
    { "fma", "fma<T>(x, y, z) => $xvmaddaP(z, x, y)" },
    { "maxnum", "maxnum<T>(x, y) => $xvmaxP(x, y)" },
    { "minnum", "minnum<T>(x, y) => $xvminP(x, y)" },
    { "copysign", "copysign<T>(x, sign) => $xvcpsgnP(sign, x)" },
    { "sqrt", "sqrt<T>(x) => $xvsqrtP(x)" },
    { "fabs", "fabs<T>(x) => $xvabsP(x)" },
    { "fneg", "fneg<T>(x) => $xvnegP(x)" },
    { "round", "round<T>(x) => $xvrPi(x)" },
    { "ftrunc", "ftrunc<T>(x) => $xvrPiz(x)" },
    { "ceil", "ceil<T>(x) => $xvrPip(x)" },
    { "floor", "floor<T>(x) => $xvrPim(x)" },
    { "rint", "(rint | nearbyint)<T>(x) => $xvrPic(x)" },
    { "foeq", "foeq(x<T>, y) => $xvcmpeqP(x, y)" },
    { "fogt", "fogt(x<T>, y) => $xvcmpgtP(x, y)" },
    { "foge", "foge(x<T>, y) => $xvcmpgeP(x, y)" },
    { "fone", "fone(x<T>, y) => $xxlor($xvcmpgtP(x, y), $xvcmpgtP(y, x))" },
    { "ford", "ford(x<T>, y) => $xxland($xvcmpeqP(x, x), $xvcmpeqP(y, y))" },
    { "sitofp", "sitofp<T>(x<I>) => $xvcvsxSP(x)" },
    { "uitofp", "uitofp<T>(x<I>) => $xvcvuxSP(x)" },
    { "fptosi", "fptosi<I>(x<T>) => $xvcvPsxSs(x)" },
    { "fptoui", "fptoui<I>(x<T>) => $xvcvPuxSs(x)" },
  } do
    pick(row[1] .. "-" .. size[1], (row[2]:gsub("%u", words)))
  end
end
