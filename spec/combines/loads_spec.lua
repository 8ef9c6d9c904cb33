local examples = require "spec.combines.examples"(it, assert)

local example, near_miss, late, ordered =
  examples.example, examples.near_miss, examples.late, examples.ordered

describe("narrowing", function()
  ordered("narrow-trunc-load", "trunc<i16>(load<i64>(p<ptr>))", "load<i16>(OFFSET)", 0, 6)
  near_miss("narrow-trunc-load", "trunc<i16>(load{volatile}<i64>(p<ptr>))")
  ordered(
    "narrow-trunc-lshr-load",
    "trunc<i16>(lshr(load<i64>(p<ptr>), 16))",
    "load<i16>(OFFSET)",
    2,
    4
  )
  near_miss("narrow-trunc-lshr-load", "trunc<i16>(lshr(load<i64>(p<ptr>), 12))")
  example(
    "narrow-trunc-lshr-load",
    "trunc<i16>(lshr(load{align = 8}<i64>(p<ptr>), 16))",
    "load{align = 2}<i16>(ptradd(p, 2))"
  )
  ordered(
    "a field that ends past its load is zero-extended",
    "trunc<i32>(lshr(load<i64>(p<ptr>), 48))",
    "zload{bits = 16}<i32>(OFFSET)",
    6,
    0
  )
  ordered(
    "narrow-trunc-shl-load",
    "trunc<i32>(shl(load<i64>(p<ptr>), 5))",
    "shl(load<i32>(OFFSET), 5)",
    0,
    4
  )
  near_miss("narrow-trunc-shl-load", "trunc<i32>(shl(load<i64>(p<ptr>), 40))", "0<i32>")
  ordered("narrow-lshr-load", "lshr(load<i64>(p<ptr>), 48)", "zload{bits = 16}<i64>(OFFSET)", 6, 0)
  near_miss("narrow-lshr-load", "lshr(sload{bits = 16}<i64>(p<ptr>), 8)")
  ordered("narrow-ashr-load", "ashr(load<i64>(p<ptr>), 48)", "sload{bits = 16}<i64>(OFFSET)", 6, 0)
  near_miss("narrow-ashr-load", "ashr(load<i64>(p<ptr>), 40)")
  ordered("narrow-and-load", "band(load<i64>(p<ptr>), 255)", "zload{bits = 8}<i64>(OFFSET)", 0, 7)
  near_miss("narrow-and-load", "band(load{atomic, ordering = monotonic}<i64>(p<ptr>), 255)")
  ordered(
    "narrow-and-extending-load",
    "band(sload{bits = 16}<i64>(p<ptr>), 255)",
    "zload{bits = 8}<i64>(OFFSET)",
    0,
    1
  )
  near_miss("narrow-and-extending-load", "band(sload{bits = 16}<i64>(p<ptr>), 0xffffffff)")
  ordered(
    "narrow-and-shifted-mask-load",
    "band(load<i64>(p<ptr>), 0xff0000)",
    "shl{nuw, nsw}(zload{bits = 8}<i64>(OFFSET), 16)",
    2,
    5
  )
  near_miss("narrow-and-shifted-mask-load", "band(load<i64>(p<ptr>), 0xff000)")
  ordered(
    "narrow-and-lshr-load",
    "band(lshr(load<i64>(p<ptr>), 16), 255)",
    "zload{bits = 8}<i64>(OFFSET)",
    2,
    5
  )
  near_miss("narrow-and-lshr-load", "store(l:load<i64>(p<ptr>), out<ptr>); band(lshr(l, 16), 255)")
  ordered(
    "narrow-sext-inreg-load",
    "sext_inreg{bits = 16}(load<i64>(p<ptr>))",
    "sload{bits = 16}<i64>(OFFSET)",
    0,
    6
  )
  near_miss("narrow-sext-inreg-load", "sext_inreg{bits = 16}(load{volatile}<i64>(p<ptr>))")
  late(
    "narrow-sext-inreg-load",
    "ppc64le",
    "ashr(shl(load<i64>(p<ptr>), 48), 48)",
    "sload{bits = 16}(_)"
  )
  ordered(
    "narrow-sext-inreg-lshr-load",
    "sext_inreg{bits = 16}(lshr(load<i64>(p<ptr>), 16))",
    "sload{bits = 16}<i64>(OFFSET)",
    2,
    4
  )
  near_miss(
    "narrow-sext-inreg-lshr-load",
    "sext_inreg{bits = 16}(lshr(load<i64>(p<ptr>), 56))",
    "zload{bits = 8}<i64>(ptradd(p, 7))"
  )
  ordered(
    "an extended field of a load is an extending load",
    "sext<i64>(trunc<i16>(lshr(load<i64>(p<ptr>), 32)))",
    "sload{bits = 16}<i64>(OFFSET)",
    4,
    2
  )
  example(
    "narrow-and-tree",
    "band(bxor(load<i64>(p<ptr>), load<i64>(q<ptr>)), 255)",
    "bxor(zload{bits = 8}<i64>(p), zload{bits = 8}<i64>(q))"
  )
  near_miss("narrow-and-tree", "band(add(load<i64>(p<ptr>), load<i64>(q<ptr>)), 255)")
  ordered(
    "a mask that goes into a tree cuts its constants",
    "band(bor(load<i64>(p<ptr>), 0x1203), 255)",
    "bor(zload{bits = 8}<i64>(OFFSET), 3)",
    0,
    7
  )
  example(
    "a mask that goes into a tree stays on one leaf that is no load",
    "band(bor(bxor(load<i64>(p<ptr>), x<i64>), load<i64>(q<ptr>)), 255)",
    "bor(bxor(zload{bits = 8}<i64>(p), band(x, 255)), zload{bits = 8}<i64>(q))"
  )
end)

describe("a mask that decides the kind of extension", function()
  example(
    "a mask that keeps all of a zero-extended load goes",
    "t1:load{volatile}<i8>(p<ptr>); band(zext<i64>(t1), 4095)",
    "t1:zload{volatile, bits = 8}<i64>(p); t1"
  )
  near_miss(
    "a mask that keeps all of a zero-extended load goes",
    "band(sext<i64>(load<i8>(p<ptr>)), 4095)",
    "band(sload{bits = 8}<i64>(p), 4095)"
  )
  example(
    "and-xload-to-zload",
    "store(l:xload{bits = 8}<i64>(p<ptr>), out<ptr>); band(l, 255)",
    "store(l:zload{bits = 8}<i64>(p), out); l"
  )
  example(
    "and-drop-after-extract-load",
    "band(extractelement(zload{bits = 8, volatile}<4 x i32>(p<ptr>), n<i32>), 255)",
    "extractelement(zload{bits = 8, volatile}<4 x i32>(p), n)"
  )
  example(
    "and-drop-after-extract-load",
    "band(extractelement(xload{bits = 8}<4 x i32>(p<ptr>), n<i32>), 255)",
    "extractelement(zload{bits = 8}<4 x i32>(p), n)"
  )
  example(
    "and-xload-clear-top",
    "band(xload{bits = 16}<i64>(p<ptr>), lshr(x<i64>, 48))",
    "band(zload{bits = 16}<i64>(p), lshr(x, 48))"
  )
  example(
    "and-sload-clear-top",
    "band(sext<i64>(load<i16>(p<ptr>)), lshr(x<i64>, 48))",
    "band(zload{bits = 16}<i64>(p), lshr(x, 48))"
  )
  near_miss(
    "and-sload-clear-top",
    "t1:load<i16>(p<ptr>); store(t2:sext<i64>(t1), out<ptr>); band(t2, lshr(x<i64>, 48))",
    "t1:sload{bits = 16}<i64>(p); store(t1, out); band(t1, lshr(x, 48))"
  )
  example(
    "and-masked-load-to-zload",
    "band(masked_xload{bits = 8}<4 x i32>(p<ptr>, m<4 x i1>, rest), 255)",
    "masked_zload{bits = 8}<4 x i32>(p, m, band(rest, 255))"
  )
  example(
    "and-gather-to-zgather",
    "band(xgather{bits = 8}<4 x i32>(p<4 x ptr>, m<4 x i1>, rest), 255)",
    "zgather{bits = 8}<4 x i32>(p, m, band(rest, 255))"
  )
end)

describe("an extension folded into the load", function()
  example("sext-load", "sext<i64>(load<i16>(p<ptr>))", "sload{bits = 16}<i64>(p)")
  it("sext-load, a near miss", function()
    local input = "sext<i64>(load{volatile}<i8>(p<ptr>))"
    assert.emits({ "lbz", "extsb", "blr" }, input, { target = "ppc64le", exact = true })
  end)
  example("zext-load", "zext<i64>(load<i16>(p<ptr>))", "zload{bits = 16}<i64>(p)")
  late(
    "ext-load-shared-trunc",
    "ppc64le",
    "store(l:load<i32>(p<ptr>), out<ptr>); sext<i64>(l)",
    "store{bits = 32}(trunc?(sload{bits = 32}<i64>(_)), _)"
  )
  late(
    "a compare reads the extended form of a shared load",
    "x86-64",
    "select(slt(l:load<i16>(p<ptr>), -300), sext<i64>(l), x<i64>)",
    "select(slt(trunc?(l:sload{bits = 16}<i64>(_)), -300), l, _)"
  )
  late(
    "a compare reads the extended form of a shared load, a near miss",
    "x86-64",
    "select(slt(l:load<i16>(p<ptr>), -300), zext<i64>(l), x<i64>)",
    "select(slt(sext_inreg{bits = 16}(trunc(l:zload(_))), -300), l, _)"
  )
  example(
    "an extension folds into a vector load",
    "sext<4 x i32>(load<4 x i16>(p<ptr>))",
    "sload{bits = 16}<4 x i32>(p)"
  )
  example(
    "an extension folds into a load of several registers",
    "store(zext<i32>(load<16 x i8>(p<ptr>)), q<ptr>)",
    "store(zload{bits = 8}<16 x i32>(p), q)"
  )
  near_miss(
    "an extension folds into a load of several registers",
    "store(zext<i32>(load{volatile}<16 x i8>(p<ptr>)), q<ptr>)"
  )
  example(
    "sext-sload",
    "sext<i64>(ashr(load<i32>(p<ptr>), 16))",
    "sload{bits = 16}<i64>(ptradd(p, 2))"
  )
  near_miss(
    "sext-sload",
    "sext<i64>(lshr(load<i32>(p<ptr>), 16))",
    "zload{bits = 16}<i64>(ptradd(p, 2))"
  )
  example(
    "zext-zload",
    "zext<i64>(lshr(load<i32>(p<ptr>), 16))",
    "zload{bits = 16}<i64>(ptradd(p, 2))"
  )
  near_miss(
    "zext-zload",
    "zext<i64>(ashr(load<i32>(p<ptr>), 16))",
    "zext<i64>(sload{bits = 16}<i32>(ptradd(p, 2)))"
  )
  example("ext-xload", "sext<i64>(xload{bits = 16}<i32>(p<ptr>))", "sload{bits = 16}<i64>(p)")
  example("ext-xload", "zext<i64>(xload{bits = 16}<i32>(p<ptr>))", "zload{bits = 16}<i64>(p)")
  example("aext-load", "aext<i64>(load<i16>(p<ptr>))", "xload{bits = 16}<i64>(p)")
  example("aext-load-vector", "aext<i32>(load<4 x i16>(p<ptr>))", "zload{bits = 16}<4 x i32>(p)")
  example(
    "aext-extending-load",
    "aext<i64>(sload{bits = 16}<i32>(p<ptr>))",
    "sload{bits = 16}<i64>(p)"
  )
  example(
    "ext-masked-load",
    "sext<4 x i32>(masked_load<4 x i16>(p<ptr>, sgt(v<4 x i32>, 0), -2<4 x i16>))",
    "masked_sload{bits = 16}<4 x i32>(p, sgt(v, 0), -2<4 x i32>)"
  )
  example(
    "ext-select-loads",
    "sext<i64>(select(c<i1>, load<i16>(p<ptr>), load<i16>(q<ptr>)))",
    "select(c, sload{bits = 16}<i64>(p), sload{bits = 16}<i64>(q))"
  )
  it("ext-select-loads, a near miss", function()
    local input = "sext<i64>(select(c<i1>, load{volatile}<i8>(p<ptr>), load{volatile}<i8>(q<ptr>)))"
    assert.emits({ "isel", "extsb", "blr" }, input, { target = "ppc64le" })
  end)
  example(
    "sext-logic-load",
    "sext<i64>(bxor(load<i16>(p<ptr>), -256))",
    "bxor(sload{bits = 16}<i64>(p), -256)"
  )
  example(
    "zext-logic-load",
    "zext<i64>(bxor(load<i16>(p<ptr>), -256))",
    "bxor(zload{bits = 16}<i64>(p), 0xff00)"
  )
  near_miss(
    "zext-logic-load",
    "zext<i64>(bxor(sext<i32>(load<i16>(p<ptr>)), 5))",
    "zext<i64>(bxor(sload{bits = 16}<i32>(p), 5))"
  )
  example(
    "zext-logic-lshr-load",
    "zext<i64>(bxor(lshr(load<i8>(p<ptr>), 3), 9))",
    "bxor(lshr(zload{bits = 8}<i64>(p), 3), 9)"
  )
  example(
    "zext-and-shl-load",
    "zext<i64>(band(shl(load<i8>(p<ptr>), 3), 88))",
    "band(shl{nuw, nsw}(zload{bits = 8}<i64>(p), 3), 88)"
  )
  near_miss("zext-and-shl-load", "zext<i64>(bxor(shl(load<i8>(p<ptr>), 3), 89))")
  example(
    "sext-compare-widen-loads",
    "sext<i32>(slt(load<4 x i8>(p<ptr>), load<4 x i8>(q<ptr>)))",
    "sext<i32>(slt(sload{bits = 8}<4 x i32>(p), sload{bits = 8}<4 x i32>(q)))",
    { target = "x86-64" }
  )
  near_miss(
    "sext-compare-widen-loads",
    "sext<i32>(slt(load{volatile}<4 x i8>(p<ptr>), load<4 x i8>(q<ptr>)))"
  )
  example(
    "sext-inreg-xload",
    "store(l:xload{bits = 16}<i64>(p<ptr>), out<ptr>); sext_inreg{bits = 16}(l)",
    "store(l:sload{bits = 16}<i64>(p), out); l"
  )
  example(
    "sext-inreg-zload",
    "sext_inreg{bits = 16}(zload{bits = 16}<i64>(p<ptr>))",
    "sload{bits = 16}<i64>(p)"
  )
  near_miss(
    "sext-inreg-zload",
    "store(l:zload{bits = 16}<i64>(p<ptr>), out<ptr>); sext_inreg{bits = 16}(l)"
  )
  example(
    "sext-inreg-masked-load",
    "sext_inreg{bits = 8}(masked_zload{bits = 8}<4 x i32>(p<ptr>, m<4 x i1>, rest))",
    "masked_sload{bits = 8}<4 x i32>(p, m, sext_inreg{bits = 8}(rest))"
  )
  example(
    "sext-inreg-gather",
    "sext_inreg{bits = 8}(zgather{bits = 8}<4 x i32>(p<4 x ptr>, m<4 x i1>, rest))",
    "sgather{bits = 8}<4 x i32>(p, m, sext_inreg{bits = 8}(rest))"
  )
  example("fpext-load", "fpext<double>(load<float>(p<ptr>))", "fload{bits = 32}<double>(p)")
end)

describe("merging a copy", function()
  example(
    "merge-copy-integer",
    "t1:load<i32>(p<ptr>); t2:load<i32>(ptradd(p, 4)); store(t1, q<ptr>); store(t2, ptradd(q, 4))",
    "t1:load<i64>(p); store(t1, q)"
  )
  near_miss(
    "merge-copy-integer",
    "t1:load<i32>(p<ptr>); store(t1, q<ptr>); t2:load<i32>(ptradd(p, 4)); store(t2, ptradd(q, 4))"
  )
  example(
    "merge-copy-vector",
    "a:load<i64>(p<ptr>); b:load<i64>(ptradd(p, 8)); store(a, q<ptr>); store(b, ptradd(q, 8))",
    "store(load<2 x i64>(p), q)"
  )
  near_miss(
    "merge-copy-vector",
    "a:load<i64>(p<ptr>); b:load<i64>(ptradd(p, 8)); store(a, q<ptr>); store{volatile}(b, ptradd(q, 8))"
  )
  example(
    "two bytes of a copy merge",
    "t1:load<i8>(p<ptr>); t2:load<i8>(ptradd(p, 1)); store(t1, q<ptr>); store(t2, ptradd(q, 1))",
    "t1:load<i16>(p); store(t1, q)"
  )
  near_miss(
    "two bytes of a copy merge",
    "t1:load<i8>(p<ptr>); t2:load<i8>(ptradd(p, 2)); store(t1, q<ptr>); store(t2, ptradd(q, 1))"
  )
  example(
    "merge-copy-swapped",
    "t1:load<i32>(p<ptr>); t2:load<i32>(ptradd(p, 4)); store(t2, q<ptr>); store(t1, ptradd(q, 4))",
    "t1:load<i64>(p); store(rotl(t1, 32), q)"
  )
  example(
    "three pieces of a copy merge as far as a type holds them",
    "t1:load<i16>(p<ptr>); t2:load<i16>(ptradd(p, 2)); t3:load<i16>(ptradd(p, 4)); "
      .. "store(t1, q<ptr>); store(t2, ptradd(q, 2)); store(t3, ptradd(q, 4))",
    "t1:load<i32>(p); t2:load<i16>(ptradd(p, 4)); store(t1, q); store(t2, ptradd(q, 4))"
  )
end)

describe("one lane of a loaded vector", function()
  ordered(
    "extract-load-const-index",
    "extractelement(load<4 x i32>(p<ptr>), 2)",
    "load<i32>(OFFSET)",
    8,
    8
  )
  near_miss("extract-load-const-index", "extractelement(load{volatile}<4 x i32>(p<ptr>), 2)")
  example(
    "extract-load-variable-index",
    "extractelement(load<4 x i32>(p<ptr>), n<i32>)",
    "load<i32>(ptradd(p, mul(zext<i64>(band(freeze(n), 3)), 4)))"
  )
  near_miss(
    "extract-load-variable-index",
    "t1:load<4 x i32>(p<ptr>); store(t1, out<ptr>); extractelement(t1, n<i32>)"
  )
  example(
    "an extended lane of a loaded vector is an extending load",
    "zext<i32>(extractelement(load<16 x i8>(p<ptr>), 15))",
    "zload{bits = 8}<i32>(ptradd(p, 15))"
  )
  ordered(
    "a truncated lane of a loaded vector is a narrower load",
    "trunc<i16>(extractelement(load<2 x i64>(p<ptr>), 1))",
    "load<i16>(OFFSET)",
    8,
    14
  )
  example(
    "extract-bitcast-load",
    "extractelement(bitcast<4 x i32>(load<2 x i64>(p<ptr>)), 3)",
    "load<i32>(ptradd(p, 12))"
  )
  example(
    "extract-shuffle-load",
    "extractelement(shufflevector(v<4 x i32>, load<4 x i32>(p<ptr>), [0, 7, 1, 4]), 1)",
    "load<i32>(ptradd(p, 12))"
  )
end)
