local catalogue = require "spec.combines.catalogue"(it, assert)

local row, twin = catalogue.row, catalogue.twin

describe("constants", function()
  row("fold-const-resize", "zext<i32>(sext<i16>(-3<i8>))", "0xfffd<i32>")
  row("fold-const-bits", "ctlz(bswap<i16>(768))", "14<i16>")
  row(
    "fold-const-int-to-fp",
    "bitcast<i32>(uitofp<float>(0x1000001000000001<i64>))",
    "0x5d800001<i32>"
  )
  row("fold-const-fp-to-int", "fptosi<i32>(-7.75<double>)", "-7<i32>")
  row(
    "fold-const-fp",
    "bitcast<i64>(fneg(floor(fpext<double>(2.5<float>))))",
    "0xc000000000000000<i64>"
  )
  row("fold-const-bitcast", "bitcast<i32>(1.0<float>)", "0x3f800000<i32>")
end)

describe("nothing to do", function()
  row(
    "fold-same-type-cast",
    "sext<i32>(trunc<i32>(aext<i32>(zext<i32>(bitcast<i32>(x<i32>)))))",
    "x"
  )
  row("fold-single-operand-join", "concat(v<4 x i32>)", "v")
  row("fold-single-lane-vector", "build_vector(extractelement(v<1 x i32>, 0))", "v")
  row("fold-freeze-defined", "freeze(add(f:freeze(x<i32>), 2))", "add(freeze(x), 2)")
  twin("fold-freeze-defined", "freeze(add{nsw}(freeze(x<i32>), 2))")
  row(
    "fold-share-node",
    "store(zext{nneg}<i32>(h<i16>), out<ptr>); zext<i32>(h)",
    "store(t1:zext<i32>(h), out); t1"
  )
end)

describe("extensions and truncations", function()
  row("fold-sext-sext", "sext<i64>(sext<i16>(a<i8>))", "sext<i64>(a)")
  row("fold-sext-zext", "sext<i64>(zext<i16>(a<i8>))", "zext<i64>(a)")
  row("fold-zext-zext", "zext{nneg}<i64>(zext<i16>(a<i8>))", "zext<i64>(a)")
  twin("fold-zext-zext", "zext<i64>(sext<i16>(a<i8>))")
  row("fold-zext-trunc", "zext<i32>(trunc<i8>(lshr(x<i32>, 24)))", "lshr(x, 24)")
  twin("fold-zext-trunc", "zext<i32>(trunc<i8>(lshr(x<i32>, 23)))", "band(lshr(x, 23), 255)")
  row("fold-aext-zext", "aext<i64>(zext{nneg}<i16>(a<i8>))", "zext{nneg}<i64>(a)")
  row("fold-aext-sext", "aext<i64>(sext<i16>(a<i8>))", "sext<i64>(a)")
  row("fold-aext-aext", "aext<i64>(aext<i16>(a<i8>))", "aext<i64>(a)")
  row("fold-aext-trunc", "aext<i64>(trunc<i16>(x<i64>))", "x")
  twin("fold-aext-trunc", "sext<i64>(trunc<i16>(x<i64>))")
  row("fold-trunc-trunc", "trunc<i8>(trunc<i32>(x<i64>))", "trunc<i8>(x)")
  row("fold-trunc-ext-wider", "trunc<i32>(sext<i64>(a<i8>))", "sext<i32>(a)")
  row("fold-trunc-ext-narrower", "trunc<i16>(sext<i64>(x<i32>))", "trunc<i16>(x)")
  row("fold-trunc-ext-same", "trunc<i32>(sext<i64>(x<i32>))", "x")
  row("fold-trunc-vscale", "trunc<i32>(vscale(x<i64>))", "vscale(trunc<i32>(x))")
end)

describe("undef operands", function()
  row("fold-sext-undef", "sext<i32>(undef<i8>)", "0<i32>")
  row("fold-zext-undef", "zext<i32>(undef<i8>)", "0<i32>")
  row("fold-aext-undef", "aext<i32>(undef<i8>)", "undef<i32>")
  row("fold-trunc-undef", "trunc<i32>(undef<i64>)", "undef<i32>")
  row("fold-abs-undef", "abs<i32>(undef)", "0<i32>")
  row("fold-bswap-undef", "bswap<i32>(undef)", "undef<i32>")
  row("fold-bitreverse-undef", "bitreverse<i32>(undef)", "undef<i32>")
  row("fold-bitcast-undef", "bitcast<i32>(undef<float>)", "undef<i32>")
  row("fold-scalar-to-vector-undef", "scalar_to_vector<4 x i32>(undef)", "undef<4 x i32>")
  row("fold-fneg-undef", "fneg<double>(undef)", "undef<double>")
  row("fold-fpext-undef", "fpext<double>(undef<float>)", "0.0<double>")
  row("fold-fp-to-int-undef", "fptosi<i32>(undef<double>)", "undef<i32>")
  row("fold-int-to-fp-undef", "sitofp<double>(undef<i32>)", "0.0<double>")
end)

describe("pairs that cancel", function()
  row("fold-bswap-bswap", "bswap(bswap(x<i32>))", "x")
  twin("fold-bswap-bswap", "bswap(bitreverse(x<i32>))")
  row("fold-bitcast-bitcast", "bitcast<i64>(bitcast<double>(x<i64>))", "x")
  row(
    "fold-scalar-to-vector-extract",
    "insertelement(poison<4 x i32>, extractelement(v<4 x i32>, 0), 0)",
    "v"
  )
  twin(
    "fold-scalar-to-vector-extract",
    "insertelement(poison<4 x i32>, extractelement(v<4 x i32>, 1), 0)",
    "shufflevector(v, poison, 1)"
  )
  row("fold-fneg-fneg", "fneg(fneg(x<double>))", "x")
  twin("fold-fneg-fneg", "fneg(fsub(0.0, x<double>))")
  row("fold-fabs-fneg", "fabs(fneg(x<double>))", "fabs(x)")
  twin("fold-fabs-fneg", "fneg(fabs(x<double>))")
end)

describe("one-bit lanes", function()
  row("fold-ctpop-bool", "ctpop(c<i1>)", "c")
  row("fold-count-zeros-bool", "ctlz(c<i1>)", "bxor(c, true)")
  row("fold-reduce-add-bool", "reduce_add(mask<4 x i1>)", "reduce_xor(mask)")
  row("fold-reduce-to-or-bool", "reduce_smin(mask<4 x i1>)", "reduce_or(mask)")
  row("fold-reduce-to-and-bool", "reduce_smax(mask<4 x i1>)", "reduce_and(mask)")
end)
