local examples = require "spec.combines.examples"(it, assert)

local example, near_miss, late = examples.example, examples.near_miss, examples.late

describe("and", function()
  example("and-self", "band(x<i32>, x)", "x")
  example(
    "an and of constants folds, and moves to the right",
    "band(band<i32>(12, 10), x<i32>)",
    "band(x, 8)"
  )
  example("and-zero", "band(x<i32>, undef)", "0<i32>")
  example("and-all-ones", "band(v<4 x i32>, -1)", "v")
  example("and-known-zero", "band(shl(x<i32>, 8), 255)", "0<i32>")
  example(
    "and-into-select",
    "band(select<i32>(c<i1>, 291, 0x4567), 255)",
    "select<i32>(c, 35, 103)"
  )
  example("and-reassociate", "band(band(x<i32>, 4080), 1020)", "band(x, 1008)")
  example("and-lanes-to-shuffle", "band(v<2 x i64>, [-1, 0])", "shufflevector(v, 0, [0, 3])")
  example(
    "and-of-two-carries",
    "band(uadd_overflow(a<i64>, b), uadd_overflow(add(a, b), zext<i64>(c<i1>)))",
    "false<i1>"
  )
  example(
    "and-of-two-carries",
    "band(usub_overflow(a<i64>, b), usub_overflow(sub(a, b), zext<i64>(c<i1>)))",
    "false<i1>"
  )
  example("and-or-superset", "band(bor(x<i32>, 255), 60)", "60<i32>")
  example("and-aext-to-zext", "band(aext<i32>(a<i8>), 255)", "zext<i32>(a)")
  example("and-sext-to-zext", "band(sext<i32>(h<i16>), 0xffff)", "zext<i32>(h)")
  example("and-compares-merge-operands", "band(eq(x<i32>, 0), eq(y<i32>, 0))", "eq(bor(x, y), 0)")
  example(
    "logical-and-compares-merge-operands",
    "select(eq(x<i32>, 0), eq(y<i32>, 0), false)",
    "eq(bor(x, freeze(y)), 0)"
  )
  example(
    "logical-or-compares-merge-operands",
    "select(sgt(x<i32>, -1), true, sgt(y<i32>, -1))",
    "sgt(band(x, freeze(y)), -1)"
  )
  example(
    "scale-exact-quotient",
    "mul(band(add(lshr{exact}(x<i64>, 4), 0xffffffff), 0xffffffff), 16)",
    "band(add(x, 0xffffffff0), 0xffffffff0)"
  )
  example(
    "and-compares-two-holes",
    "band(ne(x<i32>, 40), ne(x, 44))",
    "ne(band(add(x, -40), -5), 0)"
  )
  late(
    "and-compares-equalities",
    "x86-64",
    "zext<i32>(band(eq(x<i32>, y), eq(z<i32>, n)))",
    "zext(eq(bor(bxor(_, _), bxor(_, _)), 0))"
  )
  example("and-compares-same-operands", "band(sle(x<i32>, y<i32>), ne(x, y))", "slt(x, y)")
  late(
    "and-add-cheaper-immediate",
    "ppc64le",
    "band(add(x<i64>, 0xffffffff), lshr(y<i64>, 32))",
    "band(add(_, -1), lshr(_, 32))"
  )
  late(
    "and-field-in-low-half",
    "x86-64",
    "band(lshr(x<i64>, 5), 63)",
    "zext(band(lshr(trunc<i32>(_), 5), 63))"
  )
  example(
    "and-hoist-common-operation",
    "band(lshr(x<i32>, n<i32>), lshr(y<i32>, n))",
    "lshr(band(x, y), n)"
  )
  example("and-neg-bool", "band(sub(0, zext<i32>(ult(x<i32>, y<i32>))), 1)", "zext<i32>(ult(x, y))")
  example("and-demanded-bits", "band(sext<i32>(trunc<i16>(x<i32>)), 113)", "band(x, 113)")
  late(
    "and-swap-low-half",
    "x86-64",
    "band(bor(band(lshr(x<i32>, 8), 255), shl(x, 8)), 0xffff)",
    "lshr(bswap(_), 16)"
  )
  late(
    "and-swap-low-half, a near miss",
    "x86-64",
    "band(bor(lshr(x<i32>, 8), shl(x, 8)), 0xffff)",
    "band(bor(lshr(v, 8), shl(v, 8)), 0xffff)"
  )
  late("and-mask-to-shift-pair", "x86-64", "band(x<i32>, shl(-1, y))", "shl(lshr(_, n), n)")
  late("and-mask-to-shift-pair", "x86-64", "band(x<i32>, lshr(-1, y))", "lshr(shl(_, n), n)")
  late(
    "and-inverted-bit-test",
    "x86-64",
    "band(bnot(lshr(x<i32>, 9)), 1)",
    "zext(eq(band(_, 512), 0))"
  )
end)

describe("sext, zext and aext", function()
  example(
    "ext-select-consts",
    "sext<i64>(select<i16>(c<i1>, -300, 700))",
    "select<i64>(c, -300, 700)"
  )
  example("ext-of-aext", "sext<i64>(aext<i16>(a<i8>))", "sext<i64>(a)")
  example("ext-of-aext", "zext<i64>(aext<i16>(a<i8>))", "zext<i64>(a)")
  example(
    "sext-trunc-sign-bits",
    "store(s:ashr(x<i64>, 48), out<ptr>); sext<i64>(trunc<i16>(s))",
    "store(s:ashr(x, 48), out); s"
  )
  near_miss("sext-trunc-sign-bits", "store(s:ashr(x<i64>, 47), out<ptr>); sext<i64>(trunc<i16>(s))")
  late(
    "sext-trunc-to-inreg",
    "ppc64le",
    "sext<i64>(trunc<i32>(x<i64>))",
    "sext_inreg{bits = 32}<i64>(_)"
  )
  example("sext-to-zext", "sext<i64>(lshr(x<i32>, 1))", "zext{nneg}<i64>(lshr(x, 1))")
  example("sext-neg-zext", "sext<i64>(sub(0, zext<i32>(a<i8>)))", "sub(0, zext<i64>(a))")
  example("sext-dec-zext", "sext<i64>(add(zext<i32>(a<i8>), -1))", "add(zext<i64>(a), -1)")
  late(
    "sext-inverted-bool",
    "x86-64",
    "store(c:slt(x<i32>, y), out<ptr>); sext<i32>(bnot(c))",
    "add(zext(slt(_, _)), -1)"
  )
  late("ext-sign-test", "x86-64", "sext<i32>(sgt(x<i32>, -1))", "ashr(bnot(_), 31)")
  late("ext-sign-test", "x86-64", "zext<i32>(sgt(x<i32>, -1))", "lshr(bnot(_), 31)")
  late(
    "an extended vector compare is a compare with wide lanes",
    "x86-64",
    "sext<i32>(sgt(v<4 x i32>, w))",
    "sgt<4 x i32>(_, _)"
  )
  it("a vector compare keeps its operands' width when it is extended further", function()
    assert.emits({ "pcmpgtd" }, "sext<i64>(sgt(v<4 x i32>, w))", { target = "x86-64" })
  end)
  late("an extended sign test is a shift", "x86-64", "sext<i32>(slt(x<i32>, 0))", "ashr(_, 31)")
  example(
    "cast-vector-select",
    "sext<i32>(select(sgt(v<4 x i32>, w), u<4 x i16>, -2))",
    "select(sgt(v, w), sext<i32>(u), -2)"
  )
  example(
    "zext-trunc-known-zero",
    "zext<i64>(trunc<i8>(lshr(x<i32>, 24)))",
    "zext<i64>(lshr(x, 24))"
  )
  example("zext-nonzero-bool", "zext<i64>(ne(lshr(x<i32>, 31), 0))", "zext<i64>(lshr(x, 31))")
  example("zext-trunc-to-and", "zext<i64>(trunc<i8>(x<i64>))", "band(x, 255)")
  example("ext-and-trunc", "zext<i64>(band(trunc<i16>(x<i64>), -16))", "band(x, 0xfff0)")
  late(
    "zext-shift-zext",
    "ppc64le",
    "zext<i64>(shl(zext<i32>(a<i8>), 3))",
    "shl<i64>(band(_, 255), 3) | zext(shl{nuw}(band(_, 255), 3))"
  )
  near_miss("zext-shift-zext", "zext<i64>(shl(zext<i16>(a<i8>), 11))")
  example("ext-ctpop-widen", "zext<i64>(ctpop(h<i16>))", "ctpop(zext<i64>(h))")
  example("aext-trunc-resize", "aext<i32>(trunc<i16>(x<i64>))", "trunc<i32>(x)")
  example("aext-trunc-resize", "aext<i64>(trunc<i16>(x<i32>))", "aext<i64>(x)")
end)

describe("sext_inreg", function()
  example(
    "sext_inreg of a constant or of undef is a constant",
    "sext_inreg{bits = 8}(0x1f0<i32>)",
    "-16<i32>"
  )
  example(
    "sext_inreg of a constant or of undef is a constant",
    "sext_inreg{bits = 8}(undef<i32>)",
    "0<i32>"
  )
  example("sext-inreg-redundant", "sext_inreg{bits = 16}(sext<i64>(a<i8>))", "sext<i64>(a)")
  example(
    "sext-inreg-nested",
    "sext_inreg{bits = 8}(sext_inreg{bits = 16}(x<i64>))",
    "sext_inreg{bits = 8}(x)"
  )
  example("sext-inreg-of-ext", "sext_inreg{bits = 16}(zext<i64>(h<i16>))", "sext<i64>(h)")
  near_miss("sext-inreg-of-ext", "sext_inreg{bits = 16}(zext<i64>(a<i8>))", "zext<i64>(a)")
  example(
    "sext_inreg of extended lanes is their sign extension",
    "sext_inreg{bits = 16}(zext<i32>(shufflevector(v<8 x i16>, poison, [0, 1, 2, 3])))",
    "sext<i32>(shufflevector(v, poison, [0, 1, 2, 3]))"
  )
  example(
    "sext-inreg-known-positive",
    "sext_inreg{bits = 16}(band(x<i64>, 0xff7fff))",
    "band(x, 0x7fff)"
  )
  example(
    "sext-inreg-demanded-bits",
    "sext_inreg{bits = 16}(bor(x<i64>, 0x70000))",
    "sext_inreg{bits = 16}(x)"
  )
  example("sext-inreg-lshr-to-ashr", "sext_inreg{bits = 16}(lshr(x<i64>, 48))", "ashr(x, 48)")
  near_miss("sext-inreg-lshr-to-ashr", "sext_inreg{bits = 16}(lshr(x<i64>, 47))")
  late(
    "sext-inreg-swap-low-half",
    "x86-64",
    "sext<i32>(trunc<i16>(bor(band(lshr(x<i32>, 8), 255), shl(x, 8))))",
    "ashr(bswap(_), 16)"
  )
end)

describe("fpext", function()
  example(
    "fpext-half-conversion",
    "fpext<double>(fpext<float>(load<half>(p<ptr>)))",
    "fpext<double>(load<half>(p))"
  )
  example("fpext-exact-fptrunc", "fpext<double>(fptrunc{exact}<float>(x<double>))", "x")
  near_miss("fpext-exact-fptrunc", "fpext<double>(fptrunc<float>(x<double>))")
end)
