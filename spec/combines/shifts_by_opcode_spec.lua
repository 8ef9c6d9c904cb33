local examples = require "spec.combines.examples"(it, assert)

local example, near_miss = examples.example, examples.near_miss

describe("shl", function()
  example(
    "shl-of-zext-narrow",
    "shl(zext<i32>(band(h<i16>, 255)), 4)",
    "zext<i32>(band(shl(h, 4), 4080))"
  )
  near_miss("shl-of-zext-narrow", "shl(zext<i32>(h<i16>), 4)", "shl{nuw, nsw}(zext<i32>(h), 4)")
  example("shl-of-shr-same", "shl(ashr(x<i32>, 5), 5)", "band(x, -32)")
  example("shl-of-exact-shr-less", "shl{nsw}(lshr{exact}(x<i32>, 2), 5)", "shl{nuw, nsw}(x, 3)")
  example("shl-of-exact-shr-more", "shl(ashr{exact}(x<i32>, 5), 2)", "ashr{exact}(x, 3)")
  example("shl-of-shr-less", "shl(lshr(x<i32>, 2), 5)", "band(shl(x, 3), -32)")
  near_miss("shl-of-shr-less", "store(t1:lshr(x<i32>, 2), out<ptr>); shl(t1, 5)")
  example("shl-of-shr-more", "shl(ashr(x<i32>, 5), 2)", "band(ashr(x, 3), -4)")
  example(
    "shl-of-trunc-shr-more",
    "shl(trunc<i32>(lshr(x<i64>, 9)), 2)",
    "band(trunc<i32>(lshr(x, 7)), -4)"
  )
  example(
    "shl-of-trunc-shr-less",
    "shl(trunc<i32>(lshr(x<i64>, 2)), 9)",
    "band(trunc<i32>(shl(x, 7)), -512)"
  )
  example(
    "shl-of-shl",
    "store(t1:shl(x<i32>, 3), out<ptr>); shl(t1, 4)",
    "store(shl(x, 3), out); shl(x, 7)"
  )
  example("shl-of-op-shr", "shl(add(lshr(x<i32>, 4), y<i32>), 4)", "band(add(x, shl(y, 4)), -16)")
  near_miss("shl-of-op-shr", "shl(sub(y<i32>, lshr(x<i32>, 4)), 4)")
  example(
    "shl-of-op-masked-shr",
    "shl(add(band(lshr(x<i32>, 4), 63), y<i32>), 4)",
    "add(band(x, 1008), shl(y, 4))"
  )
  example("shl-of-const-minus", "shl(sub(9, x<i32>), 3)", "sub(72, shl(x, 3))")
  example("shl-of-shr-same-variable", "shl(ashr(x<i32>, y<i32>), y)", "band(x, shl{nsw}(-1, y))")
  near_miss("shl-of-shr-same-variable", "store(t1:ashr(x<i32>, y<i32>), out<ptr>); shl(t1, y)")
  example("shl-of-mul-const", "shl(mul(x<i32>, 11), 3)", "mul(x, 88)")
  example("shl-of-zext-bool", "shl(zext<i32>(c<i1>), 6)", "select<i32>(c, 64, 0)")
  example("shl-one-by-top-minus", "shl(1, sub(31, y<i32>))", "lshr{exact}(0x80000000, y)")
  near_miss("shl-one-by-top-minus", "shl(1, sub(30, y<i32>))", "shl{nuw}(1, sub(30, y))")
  example("shl-one-by-cttz", "shl(1, cttz(x<i32>))", "band(x, sub(0, x))")
end)

describe("lshr", function()
  example("lshr-not-sign", "lshr(bxor(x<i32>, -1), 31)", "zext<i32>(sgt(x, -1))")
  example("lshr-count-zeros-top", "lshr(ctlz(x<i32>), 5)", "zext<i32>(eq(x, 0))")
  near_miss("lshr-count-zeros-top", "lshr(ctlz(x<i24>), 4)")
  example("lshr-ctpop-top", "lshr(ctpop(x<i32>), 5)", "zext<i32>(eq(x, -1))")
  example("lshr-of-nuw-shl-less", "lshr{exact}(shl{nuw}(x<i32>, 2), 5)", "lshr{exact}(x, 3)")
  example("lshr-of-shl-less", "lshr(shl(x<i32>, 2), 5)", "band(lshr(x, 3), 0x7ffffff)")
  near_miss("lshr-of-shl-less", "store(t1:shl(x<i32>, 2), out<ptr>); lshr(t1, 5)")
  example("lshr-of-nuw-shl-more", "lshr(shl{nuw}(x<i32>, 5), 2)", "shl{nuw, nsw}(x, 3)")
  example("lshr-of-shl-more", "lshr(shl(x<i32>, 5), 2)", "band(shl(x, 3), 0x3fffffff)")
  example(
    "lshr-of-shl-same",
    "store(t1:shl(x<i32>, 5), out<ptr>); lshr(t1, 5)",
    "store(shl(x, 5), out); band(x, 0x7ffffff)"
  )
  example(
    "lshr-of-add-shl",
    "lshr(add(shl(x<i32>, 4), y<i32>), 4)",
    "band(add(x, lshr(y, 4)), 0xfffffff)"
  )
  example("lshr-of-zext-narrow", "lshr(zext<i32>(h<i16>), 3)", "zext{nneg}<i32>(lshr(h, 3))")
  near_miss("lshr-of-zext-narrow", "lshr(zext<i32>(h<i16>), 16)", "0<i32>")
  example("lshr-of-sext-bool", "lshr(sext<i32>(c<i1>), 20)", "select<i32>(c, 4095, 0)")
  example("lshr-of-sext-sign", "lshr(sext<i32>(h<i16>), 31)", "zext<i32>(lshr(h, 15))")
  example("lshr-of-sext-top", "lshr(sext<i32>(a<i8>), 24)", "zext<i32>(ashr(a, 7))")
  near_miss("lshr-of-sext-top", "lshr(sext<i32>(a<i8>), 20)")
  example("lshr-or-neg-sign", "lshr(bor(x<i32>, sub(0, x)), 31)", "zext<i32>(ne(x, 0))")
  example("lshr-nsw-sub-sign", "lshr(sub{nsw}(x<i32>, y<i32>), 31)", "zext<i32>(slt(x, y))")
  near_miss("lshr-nsw-sub-sign", "lshr(sub(x<i32>, y<i32>), 31)")
  example("lshr-srem-two-sign", "lshr(srem(x<i32>, 2), 31)", "band(lshr(x, 31), x)")
  near_miss("lshr-srem-two-sign", "lshr(srem(x<i32>, 4), 31)")
  example(
    "lshr-of-lshr",
    "store(t1:lshr(x<i32>, 3), out<ptr>); lshr(t1, 4)",
    "store(lshr(x, 3), out); lshr(x, 7)"
  )
  example(
    "lshr-of-trunc-lshr",
    "lshr(trunc<i32>(lshr(x<i64>, 8)), 4)",
    "band(trunc<i32>(lshr(x, 12)), 0xfffffff)"
  )
  example("lshr-mul-duplicate-halves", "lshr(mul{nuw}(x<i32>, 0x10001), 16)", "x")
  near_miss("lshr-mul-duplicate-halves", "lshr(mul(x<i32>, 0x10001), 16)")
  example("lshr-mul-divisible", "lshr(mul{nuw}(x<i32>, 40), 3)", "mul{nuw, nsw}(x, 5)")
  near_miss("lshr-mul-divisible", "lshr(mul(x<i32>, 40), 3)", "lshr{exact}(mul(x, 40), 3)")
  example(
    "lshr-bswap-zext-far",
    "lshr(bswap(zext<i32>(h<i16>)), 19)",
    "zext<i32>(lshr(bswap(h), 3))"
  )
  near_miss("lshr-bswap-zext-far", "lshr(bswap(zext<i64>(x<i24>)), 43)")
  example(
    "lshr-bswap-zext-near",
    "lshr(bswap(zext<i64>(h<i16>)), 40)",
    "shl{nuw, nsw}(zext<i64>(bswap(h)), 8)"
  )
  example(
    "lshr-add-bools",
    "lshr(add(zext<i32>(c<i1>), zext<i32>(d<i1>)), 1)",
    "zext<i32>(band(c, d))"
  )
  example("lshr-of-shl-same-variable", "lshr(shl(x<i32>, y<i32>), y)", "band(x, lshr(-1, y))")
  near_miss(
    "lshr-of-shl-same-variable",
    "ashr(shl(x<i32>, y<i32>), y)",
    "ashr{exact}(shl(x, y), y)"
  )
  example(
    "lshr-add-carry",
    "lshr(add(zext<i64>(x<i32>), zext<i64>(y<i32>)), 32)",
    "zext<i64>(ult(add(x, y), x))"
  )
  near_miss("lshr-add-carry", "lshr(add(zext<i64>(x<i32>), zext<i64>(y<i32>)), 31)")
  example(
    "lshr-add-carry-shared",
    "store(trunc<i32>(t1:add(zext<i64>(x<i32>), zext<i64>(y<i32>))), out<ptr>); lshr(t1, 32)",
    "store(t1:add(x, y), out); zext<i64>(ult(t1, x))"
  )
  near_miss(
    "lshr-add-carry-shared",
    "store(t1:add(zext<i64>(x<i32>), zext<i64>(y<i32>)), out<ptr>); lshr(t1, 32)"
  )
end)

describe("ashr", function()
  example("ashr-shl-zext", "ashr(shl(zext<i32>(a<i8>), 24), 24)", "sext<i32>(a)")
  near_miss(
    "ashr-shl-zext",
    "ashr(shl(zext<i32>(a<i8>), 25), 25)",
    "ashr{exact}(shl(zext<i32>(a), 25), 25)"
  )
  example("ashr-of-nsw-shl-less", "ashr(shl{nsw}(x<i32>, 2), 5)", "ashr(x, 3)")
  near_miss("ashr-of-nsw-shl-less", "ashr(shl(x<i32>, 2), 5)")
  example("ashr-of-nsw-shl-more", "ashr(shl{nsw}(x<i32>, 5), 2)", "shl{nsw}(x, 3)")
  example("ashr-of-ashr", "ashr(ashr(x<i32>, 20), 20)", "ashr(x, 31)")
  example("ashr-of-sext-narrow", "ashr(sext<i32>(a<i8>), 12)", "sext<i32>(ashr(a, 7))")
  example("ashr-or-neg-sign", "ashr(bor(sub(0, x<i32>), x), 31)", "sext<i32>(ne(x, 0))")
  example("ashr-nsw-sub-sign", "ashr(sub{nsw}(x<i32>, y<i32>), 31)", "sext<i32>(slt(x, y))")
  near_miss("ashr-nsw-sub-sign", "ashr(sub{nuw}(x<i32>, y<i32>), 31)")
  example("ashr-splat-low-bit", "ashr(shl(x<i32>, 31), 31)", "sub{nsw}(0, band(x, 1))")
  example(
    "ashr-top-field-signed",
    "ashr(shl(trunc<i32>(ashr(x<i64>, zext<i64>(sub(64, n<i32>)))), t1:sub(32, n)), t1)",
    "trunc<i32>(ashr(x, zext<i64>(sub(64, n))))"
  )
  example(
    "ashr-top-field-unsigned",
    "ashr(shl(trunc<i32>(lshr(x<i64>, zext<i64>(sub(64, n<i32>)))), t1:sub(32, n)), t1)",
    "trunc<i32>(ashr(x, zext<i64>(sub(64, n))))"
  )
  near_miss(
    "ashr-top-field-unsigned",
    "ashr(shl(trunc<i32>(lshr(x<i64>, zext<i64>(sub(60, n<i32>)))), t1:sub(32, n)), t1)",
    "ashr{exact}(shl(trunc<i32>(lshr(x, zext<i64>(sub(60, n)))), t1:sub(32, n)), t1)"
  )
  example("ashr-to-lshr", "ashr(band(x<i32>, 0x7fffffff), y<i32>)", "lshr(band(x, 0x7fffffff), y)")
  example("ashr-of-complement", "ashr{exact}(bxor(x<i32>, -1), y<i32>)", "bxor(ashr(x, y), -1)")
  near_miss("ashr-of-complement", "lshr(bxor(x<i32>, -1), y<i32>)")
end)

describe("inferring flags", function()
  example(
    "shl-infer-nuw",
    "shl(lshr(x<i32>, 7), band(y<i32>, 7))",
    "shl{nuw}(lshr(x, 7), band(y, 7))"
  )
  near_miss("shl-infer-nuw", "shl(lshr(x<i32>, 6), band(y<i32>, 7))")
  example(
    "shl-infer-nsw",
    "shl(ashr(x<i32>, 7), band(y<i32>, 7))",
    "shl{nsw}(ashr(x, 7), band(y, 7))"
  )
  near_miss("shl-infer-nsw", "shl(ashr(x<i32>, 6), band(y<i32>, 7))")
  example(
    "shr-infer-exact",
    "lshr(shl(x<i32>, 7), band(y<i32>, 7))",
    "lshr{exact}(shl(x, 7), band(y, 7))"
  )
  near_miss("shr-infer-exact", "lshr(shl(x<i32>, 6), band(y<i32>, 7))")
  example("shr-of-shl-infer-exact", "ashr(shl(x<i32>, y<i32>), y)", "ashr{exact}(shl(x, y), y)")
end)
