-- Scalar floating point. A register holds a float in the format of a double, so `fpext` is free,
-- and only the operations that round have a form for each type.
target "ppc64le"
phase "select"

---@param name string
---@param text string
local function pick(name, text)
  rule("ppc64le-" .. name)(text)
end

for _, row in ipairs { { "float", "s" }, { "double", "" } } do
  local type, suffix = table.unpack(row)
  for _, form in ipairs {
    { "zero", "c:const<T> when float_bits(c) == 0 => $zero_float()" },
    { "fadd", "fadd<T>(x, y) => $faddS(x, y)" },
    { "fsub", "fsub<T>(x, y) => $fsubS(x, y)" },
    { "fmul", "fmul<T>(x, y) => $fmulS(x, y)" },
    { "fdiv", "fdiv<T>(x, y) => $fdivS(x, y)" },
    { "fsqrt", "sqrt<T>(x) => $fsqrtS(x)" },
    -- The negating forms negate the rounded sum, which `fma(-x, y, z)` does not do to a zero.
    { "fnmsub", "fneg<T>(fma!(x, y, fneg(z))) => $fnmsubS(x, y, z)" },
    { "fnmadd", "fneg<T>(fma!(x, y, z)) => $fnmaddS(x, y, z)" },
    { "fmsub", "fma<T>(x, y, fneg(z)) => $fmsubS(x, y, z)" },
    { "fmadd", "fma<T>(x, y, z) => $fmaddS(x, y, z)" },
    { "signed-word", "sitofp<T>(x<i32>) => $fcfidS($mtfprwa(x))" },
    { "unsigned-word", "uitofp<T>(x<i32>) => $fcfiduS($mtfprwz(x))" },
    { "signed-again", "sitofp<T>(fptosi<i64>(x)) => $fcfidS($fctidz(x))" },
    { "signed", "sitofp<T>(x<i64>) => $fcfidS($mtfprd(x))" },
    { "unsigned", "uitofp<T>(x<i64>) => $fcfiduS($mtfprd(x))" },
  } do
    pick(form[1] .. "-" .. type, (form[2]:gsub("[TS]", { T = type, S = suffix })))
  end
end
pick("constant-float", "c:const<float> => $lfs_pool(pool_address(c))")
pick("constant-double", "c:const<double> => $lfd_pool(pool_address(c))")

pick("fnabs", "fneg(fabs(x)) => $fnabs(x)")
for _, row in ipairs {
  { "fneg", "fneg" },
  { "fabs", "fabs" },
  { "ftrunc", "friz" },
  { "floor", "frim" },
  { "ceil", "frip" },
  { "round", "frin" },
  { "rint", "xsrdpic" },
  { "nearbyint", "xsrdpic" },
} do
  pick(row[1], ("%s(x) => $%s(x)"):format(row[1], row[2]))
end
pick("copysign", "copysign(x, sign) => $fcpsgn(sign, x)")
pick("minnum", "minnum(x, y) => $xsmindp(x, y)")
pick("maxnum", "maxnum(x, y) => $xsmaxdp(x, y)")

pick("fpext", "fpext<double>(x<float>) when not is_vector(x) => x")
pick("fptrunc", "fptrunc<float>(x) => $frsp(x)")
pick("fptosi-i32", "fptosi<i32>(x) => $mffprwz($fctiwz(x))")
pick("fptoui-i32", "fptoui<i32>(x) => $mffprwz($fctiwuz(x))")
pick("fptosi-i64", "fptosi<i64>(x) => $mffprd($fctidz(x))")
pick("fptoui-i64", "fptoui<i64>(x) => $mffprd($fctiduz(x))")

pick("bits-of-double", "bitcast<i64>(x<double>) => $mffprd(x)")
pick("double-of-bits", "bitcast<double>(x<i64>) => $mtfprd(x)")
-- The conversions that keep a signalling NaN have the single format in the top word.
pick("bits-of-float", "bitcast<i32>(x<float>) => $mffprwz($xscvdpspn(x))")
pick("float-of-bits", "bitcast<float>(x<i32>) => $xscvspdpn($mtfprd($rldicr(x, 32, 31)))")
