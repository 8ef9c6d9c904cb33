local examples = require "spec.combines.examples"(it, assert)

local example, near_miss = examples.example, examples.near_miss

describe("constants", function()
  example("extensions of a constant fold", "zext<i32>(sext<i16>(-3<i8>))", "0xfffd<i32>")
  example("swaps and counts of a constant's bits fold", "ctlz(bswap<i16>(768))", "14<i16>")
  example(
    "an integer constant rounds once to a float",
    "bitcast<i32>(uitofp<float>(0x1000001000000001<i64>))",
    "0x5d800001<i32>"
  )
  example("a float constant converts toward zero", "fptosi<i32>(-7.75<double>)", "-7<i32>")
  example(
    "float operations on a constant fold",
    "bitcast<i64>(fneg(floor(fpext<double>(2.5<float>))))",
    "0xc000000000000000<i64>"
  )
  example("a bitcast of a constant folds", "bitcast<i32>(1.0<float>)", "0x3f800000<i32>")
end)

describe("nothing to do", function()
  example(
    "fold-same-type-cast",
    "sext<i32>(trunc<i32>(aext<i32>(zext<i32>(bitcast<i32>(x<i32>)))))",
    "x"
  )
  example("fold-single-operand-join", "concat(v<4 x i32>)", "v")
  example("fold-single-lane-vector", "build_vector(extractelement(v<1 x i32>, 0))", "v")
  example("fold-freeze-defined", "freeze(add(f:freeze(x<i32>), 2))", "add(freeze(x), 2)")
  near_miss("fold-freeze-defined", "freeze(add{nsw}(freeze(x<i32>), 2))")
  example(
    "equal nodes become one, with the flags that both have",
    "store(zext{nneg}<i32>(h<i16>), out<ptr>); zext<i32>(h)",
    "store(t1:zext<i32>(h), out); t1"
  )
end)

describe("extensions and truncations", function()
  example("fold-sext-sext", "sext<i64>(sext<i16>(a<i8>))", "sext<i64>(a)")
  example("fold-sext-zext", "sext<i64>(zext<i16>(a<i8>))", "zext<i64>(a)")
  example("fold-zext-zext", "zext{nneg}<i64>(zext<i16>(a<i8>))", "zext<i64>(a)")
  near_miss("fold-zext-zext", "zext<i64>(sext<i16>(a<i8>))")
  example("fold-zext-trunc", "zext<i32>(trunc<i8>(lshr(x<i32>, 24)))", "lshr(x, 24)")
  near_miss("fold-zext-trunc", "zext<i32>(trunc<i8>(lshr(x<i32>, 23)))", "band(lshr(x, 23), 255)")
  example("fold-aext-zext", "aext<i64>(zext{nneg}<i16>(a<i8>))", "zext{nneg}<i64>(a)")
  example("fold-aext-sext", "aext<i64>(sext<i16>(a<i8>))", "sext<i64>(a)")
  example("fold-aext-aext", "aext<i64>(aext<i16>(a<i8>))", "aext<i64>(a)")
  example("fold-aext-trunc", "aext<i64>(trunc<i16>(x<i64>))", "x")
  near_miss("fold-aext-trunc", "sext<i64>(trunc<i16>(x<i64>))")
  example("fold-trunc-trunc", "trunc<i8>(trunc<i32>(x<i64>))", "trunc<i8>(x)")
  example("fold-trunc-ext-wider", "trunc<i32>(sext<i64>(a<i8>))", "sext<i32>(a)")
  example("fold-trunc-ext-narrower", "trunc<i16>(sext<i64>(x<i32>))", "trunc<i16>(x)")
  example("fold-trunc-ext-same", "trunc<i32>(sext<i64>(x<i32>))", "x")
  example("fold-trunc-vscale", "trunc<i32>(vscale(x<i64>))", "vscale(trunc<i32>(x))")
end)

describe("undef operands", function()
  example("fold-sext-undef", "sext<i32>(undef<i8>)", "0<i32>")
  example("fold-zext-undef", "zext<i32>(undef<i8>)", "0<i32>")
  example("fold-aext-undef", "aext<i32>(undef<i8>)", "undef<i32>")
  example("fold-trunc-undef", "trunc<i32>(undef<i64>)", "undef<i32>")
  example("fold-abs-undef", "abs<i32>(undef)", "0<i32>")
  example("fold-bswap-undef", "bswap<i32>(undef)", "undef<i32>")
  example("fold-bitreverse-undef", "bitreverse<i32>(undef)", "undef<i32>")
  example("fold-bitcast-undef", "bitcast<i32>(undef<float>)", "undef<i32>")
  example("fold-scalar-to-vector-undef", "scalar_to_vector<4 x i32>(undef)", "undef<4 x i32>")
  example("fold-fneg-undef", "fneg<double>(undef)", "undef<double>")
  example("fold-fpext-undef", "fpext<double>(undef<float>)", "0.0<double>")
  example("fold-fp-to-int-undef", "fptosi<i32>(undef<double>)", "undef<i32>")
  example("fold-int-to-fp-undef", "sitofp<double>(undef<i32>)", "0.0<double>")
end)

describe("pairs that cancel", function()
  example("fold-bswap-bswap", "bswap(bswap(x<i32>))", "x")
  near_miss("fold-bswap-bswap", "bswap(bitreverse(x<i32>))")
  example("fold-bitcast-bitcast", "bitcast<i64>(bitcast<double>(x<i64>))", "x")
  example(
    "fold-scalar-to-vector-extract",
    "insertelement(poison<4 x i32>, extractelement(v<4 x i32>, 0), 0)",
    "v"
  )
  near_miss(
    "fold-scalar-to-vector-extract",
    "insertelement(poison<4 x i32>, extractelement(v<4 x i32>, 1), 0)",
    "shufflevector(v, poison, 1)"
  )
  example("fold-fneg-fneg", "fneg(fneg(x<double>))", "x")
  near_miss("fold-fneg-fneg", "fneg(fsub(0.0, x<double>))")
  example("fold-fabs-fneg", "fabs(fneg(x<double>))", "fabs(x)")
  near_miss("fold-fabs-fneg", "fneg(fabs(x<double>))")
end)

describe("one-bit lanes", function()
  example("fold-ctpop-bool", "ctpop(c<i1>)", "c")
  example("fold-count-zeros-bool", "ctlz(c<i1>)", "bxor(c, true)")
  example("fold-reduce-add-bool", "reduce_add(mask<4 x i1>)", "reduce_xor(mask)")
  example("fold-reduce-to-or-bool", "reduce_smin(mask<4 x i1>)", "reduce_or(mask)")
  example("fold-reduce-to-and-bool", "reduce_smax(mask<4 x i1>)", "reduce_and(mask)")
end)
