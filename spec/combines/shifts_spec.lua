local examples = require "spec.combines.examples"(it, assert)

local example, near_miss = examples.example, examples.near_miss

-- `join` makes the result, `%r`.
local function diamond(left, right, join)
  return ([[
define i32 @f(i32 %%x, i32 %%y, i1 %%c) {
  br i1 %%c, label %%left, label %%right
left:
  %s
  br label %%join
right:
  %s
  br label %%join
join:
  %s
  ret i32 %%r
}]]):format(left, right, join)
end

describe("shifts that vanish", function()
  example("a shift of constants folds", "shl<i32>(5, 3)", "40<i32>")
  example("shift-of-poison", "lshr(poison, y<i32>)", "poison<i32>")
  example("shift-of-zero", "shl(0, y<i32>)", "0<i32>")
  example("shift-by-zero", "ashr(x<i32>, 0)", "x")
  example("shift-by-sext-bool", "shl(x<i32>, sext<i32>(c<i1>))", "x")
  near_miss("shift-by-sext-bool", "shl(x<i32>, zext<i32>(c<i1>))")
  example("shift-by-undef", "shl(x<i32>, undef)", "poison<i32>")
  example("shift-oversized", "lshr(x<i32>, 32)", "poison<i32>")
  near_miss("shift-oversized", "lshr(v<4 x i32>, [1, 2, 3, 32])")
  example("shift-amount-known-oversized", "shl(x<i32>, bor(y<i32>, 32))", "poison<i32>")
  example("shift-amount-known-zero", "shl(x<i32>, band(y<i32>, -32))", "x")
  near_miss("shift-amount-known-zero", "shl(x<i24>, band(y<i24>, -16))")
  example(
    "a shift that is the same for both arms of a select is that value",
    "lshr(select<i32>(c<i1>, 12, 13), 1)",
    "6<i32>"
  )
  it("a shift that is the same for each input of a phi is that value", function()
    local input = diamond("", "", "%t = phi i32 [12, %left], [13, %right]\n%r = lshr i32 %t, 1")
    assert.combines(input, "6")
  end)
  example(
    "shl-nsw-sign-conflict",
    "shl{nsw}(bor(band(x<i32>, 0xffff), 0x40000000), 1)",
    "poison<i32>"
  )
  example("shr-by-self", "lshr(x<i32>, x)", "0<i32>")
  near_miss("shr-by-self", "shl(x<i32>, x)")
  example("shift-of-undef", "shl(undef, y<i32>)", "0<i32>")
  example("shift-of-undef-flagged", "lshr{exact}(undef, y<i32>)", "undef<i32>")
  example("shr-exact-odd", "lshr{exact}(bor(x<i32>, 1), y<i32>)", "bor(x, 1)")
  near_miss("shr-exact-odd", "lshr(bor(x<i32>, 1), y<i32>)")
  example("shl-of-exact-shr-same", "shl(ashr{exact}(x<i32>, y<i32>), y)", "x")
  example("shl-nuw-negative-const", "shl{nuw}(-7, y<i32>)", "-7<i32>")
  near_miss("shl-nuw-negative-const", "shl{nsw}(-7, y<i32>)")
  example("shl-nuw-nsw-top", "shl{nuw, nsw}(x<i32>, 31)", "0<i32>")
  near_miss("shl-nuw-nsw-top", "shl{nuw}(x<i32>, 31)")
  example("lshr-of-nuw-shl-same", "lshr(shl{nuw}(x<i32>, y<i32>), y)", "x")
  near_miss("lshr-of-nuw-shl-same", "lshr(shl{nsw}(x<i32>, y<i32>), y)", "band(x, lshr(-1, y))")
  example("lshr-of-or-nuw-shl", "lshr(bor(shl{nuw}(x<i32>, 8), zext<i32>(a<i8>)), 8)", "x")
  example("ashr-of-all-ones", "ashr(-1, y<i32>)", "-1<i32>")
  example("ashr-of-shl-all-ones", "ashr(shl(-1, y<i32>), y)", "-1<i32>")
  example("ashr-of-nsw-shl-same", "ashr(shl{nsw}(x<i32>, y<i32>), y)", "x")
  near_miss(
    "ashr-of-nsw-shl-same",
    "ashr(shl{nuw}(x<i32>, y<i32>), y)",
    "ashr{exact}(shl{nuw}(x, y), y)"
  )
  example("ashr-of-sign-splat", "ashr(sext<i32>(c<i1>), y<i32>)", "sext<i32>(c)")
end)

describe("any shift", function()
  example(
    "shift-of-shuffles",
    "shl(shufflevector(v<4 x i32>, poison, [2, 0, 3, 1]), shufflevector(w<4 x i32>, poison, [2, 0, 3, 1]))",
    "shufflevector(shl(v, w), poison, [2, 0, 3, 1])"
  )
  it("shift-of-two-phis", function()
    local input = diamond(
      "",
      "",
      "%t = phi i32 [3, %left], [%x, %right]\n%u = phi i32 [2, %left], [%y, %right]\n%r = shl i32 %t, %u"
    )
    assert.combines(input, "phi(12, shl(x, y))")
  end)
  example("a shift drops logic on the bits that it loses", "lshr(bor(x<i32>, 15), 4)", "lshr(x, 4)")
  example("shift-amount-sext-to-zext", "shl(x<i32>, sext<i32>(a<i8>))", "shl(x, zext<i32>(a))")
  near_miss("shift-amount-sext-to-zext", "store(t1:sext<i32>(a<i8>), out<ptr>); shl(x<i32>, t1)")
  example("shift-const-by-select", "shl(3, select<i32>(c<i1>, 2, 5))", "select<i32>(c, 12, 96)")
  example("shift-const-by-nuw-add", "shl(5, add{nuw}(y<i32>, 3))", "shl(40, y)")
  near_miss("shift-const-by-nuw-add", "shl(5, add(y<i32>, 3))")
  example("shl-const-by-negative-offset", "shl{nuw}(48, add(y<i32>, -3))", "shl{nuw}(6, y)")
  near_miss("shl-const-by-negative-offset", "shl(48, add(y<i32>, -3))")
  example(
    "lshr-const-by-negative-offset",
    "lshr{exact}(4096, add(y<i32>, -3))",
    "lshr{exact}(0x8000, y)"
  )
  near_miss("lshr-const-by-negative-offset", "lshr(4096, add(y<i32>, -3))")
  example(
    "ashr-const-by-negative-offset",
    "ashr{exact}(-4096, add(y<i32>, -3))",
    "ashr{exact}(0xffff8000, y)"
  )
  near_miss("ashr-const-by-negative-offset", "ashr{exact}(0x90000000, add(y<i32>, -3))")
  example("shift-amount-srem-pow2", "shl(x<i32>, srem(y<i32>, 16))", "shl(x, band(y, 15))")
  near_miss("shift-amount-srem-pow2", "shl(x<i32>, srem(y<i32>, 12))")
  example("shift-amount-or-top", "lshr(x<i32>, bor(y<i32>, 31))", "lshr(x, 31)")
end)

describe("two shifts whose amounts add up to a constant", function()
  example(
    "shift-shift-sum",
    "shl{nuw, nsw}(shl{nuw}(x<i32>, n<i32>), sub(20, n))",
    "shl{nuw}(x, 20)"
  )
  near_miss("shift-shift-sum", "shl(shl(x<i32>, n<i32>), sub(40, n))")
  example(
    "two shifts join through extended amounts",
    "lshr(lshr(x<i32>, zext<i32>(a<i8>)), zext<i32>(sub(20, a)))",
    "lshr(x, 20)"
  )
  near_miss(
    "two shifts join through extended amounts",
    "lshr(lshr(x<i32>, zext<i32>(s<i4>)), zext<i32>(sub(3, s)))"
  )
  example(
    "shl-trunc-shl-sum",
    "shl(trunc<i32>(shl(x<i64>, zext<i64>(n<i32>))), sub(20, n))",
    "trunc<i32>(shl(x, 20))"
  )
  example(
    "shr-trunc-shr-sign-bit",
    "lshr(trunc<i32>(lshr(x<i64>, zext<i64>(n<i32>))), sub(63, n))",
    "trunc<i32>(lshr(x, 63))"
  )
  near_miss(
    "shr-trunc-shr-sign-bit",
    "lshr(trunc<i32>(lshr(x<i64>, zext<i64>(n<i32>))), sub(40, n))"
  )
  example("sign-test-of-two-shr", "eq(lshr(ashr(x<i32>, n<i32>), sub(31, n)), 0)", "sgt(x, -1)")
end)

describe("shift by a constant", function()
  example("shift-const-var-const", "lshr(lshr(1000, y<i32>), 2)", "lshr(250, y)")
  near_miss(
    "shift-const-var-const",
    "shl(lshr(1000, y<i32>), 2)",
    "shl{nuw, nsw}(lshr(1000, y), 2)"
  )
  example("lshr-sdiv-sign", "lshr(sdiv(x<i32>, 7), 31)", "zext<i32>(sle(x, -7))")
  example("ashr-sdiv-sign", "ashr(sdiv(x<i32>, -7), 31)", "sext<i32>(sge(x, 7))")
  near_miss("ashr-sdiv-sign", "ashr(sdiv(x<i32>, 0x80000000), 31)", "0<i32>")
  example("shift-into-select", "ashr(select(c<i1>, 64, y<i32>), 3)", "select(c, 8, ashr(y, 3))")
  it("shift-into-phi", function()
    local input = diamond("", "", "%t = phi i32 [64, %left], [%y, %right]\n%r = ashr i32 %t, 3")
    assert.combines(input, "phi(8, ashr(y, 3))")
  end)
  example("shift-of-logic-const", "ashr(bxor(x<i32>, -4000), 4)", "bxor(ashr(x, 4), -250)")
  near_miss("shift-of-logic-const", "lshr(bxor(x<i32>, -1), 4)")
  example("shl-of-add-const", "shl(add(x<i32>, 5), 3)", "add(shl(x, 3), 40)")
  near_miss("shl-of-add-const", "lshr(add(x<i32>, 40), 4)")
  example(
    "shift-of-select-op-true",
    "shl(select(c<i1>, add(x<i32>, 5), x), 3)",
    "select(c, add(t1:shl(x, 3), 40), t1)"
  )
  example(
    "shift-of-select-op-false",
    "lshr(select(c<i1>, x<i32>, bxor(x, 80)), 3)",
    "select(c, t1:lshr(x, 3), bxor(t1, 10))"
  )
end)

describe("absorbing a logical shift into its operand tree", function()
  example(
    "a shift goes into both sides of logic",
    "lshr(bor(shl(x<i32>, 8), shl(y<i32>, 8)), 8)",
    "band(bor(x, y), 0xffffff)"
  )
  near_miss(
    "a shift goes into both sides of logic",
    "store(t1:bxor(shl(x<i32>, 8), shl(y<i32>, 12)), out<ptr>); lshr(t1, 8)",
    "store(t1:bxor(shl(x, 8), shl(y, 12)), out); lshr{exact}(t1, 8)"
  )
  example(
    "a shift goes into both arms of a select",
    "shl(select(c<i1>, shl(x<i32>, 2), shl(y<i32>, 5)), 3)",
    "select(c, shl(x, 5), shl(y, 8))"
  )
  it("a shift goes into the inputs of a phi", function()
    local input = diamond(
      "%a = shl i32 %x, 2",
      "%b = shl i32 %y, 5",
      "%t = phi i32 [%a, %left], [%b, %right]\n%r = shl i32 %t, 3"
    )
    assert.combines(input, "phi(shl(x, 5), shl(y, 8))")
  end)
  example(
    "a shift in a tree adds to those of its direction",
    "shl(bxor(shl{nuw}(x<i32>, 2), shl{nsw}(y<i32>, 5)), 3)",
    "bxor(shl(x, 5), shl(y, 8))"
  )
  example("absorb-same-direction-overflow", "lshr(lshr(x<i32>, 20), 20)", "0<i32>")
  example(
    "a shift in a tree turns its opposite into a mask",
    "lshr(bxor(shl(x<i32>, 8), 1280), 8)",
    "bxor(band(x, 0xffffff), 5)"
  )
  example(
    "a shift in a tree shortens a longer opposite",
    "lshr(shl(band(x<i32>, 0xf0000ff), 12), 4)",
    "band(shl(x, 8), 0xff00)"
  )
  near_miss(
    "a shift in a tree shortens a longer opposite",
    "lshr(shl(x<i32>, 12), 4)",
    "band(shl(x, 8), 0xfffffff)"
  )
  example("absorb-mul-negative-pow2", "lshr(mul(x<i32>, -16), 4)", "band(sub(0, x), 0xfffffff)")
end)

describe("shift of an operation that contains a like shift", function()
  example(
    "shift-of-shifted-logic",
    "ashr(bxor(ashr(x<i32>, 3), y<i32>), 4)",
    "bxor(ashr(x, 7), ashr(y, 4))"
  )
  near_miss("shift-of-shifted-logic", "ashr(bxor(ashr(x<i32>, 20), y<i32>), 15)")
  example("shl-of-shifted-add", "shl(add(shl(x<i32>, 3), y<i32>), 4)", "add(shl(x, 7), shl(y, 4))")
  near_miss("shl-of-shifted-add", "lshr(add(lshr(x<i32>, 3), y<i32>), 4)")
  example("shl-of-shifted-sub", "shl(sub(y<i32>, shl(x<i32>, 3)), 4)", "sub(shl(y, 4), shl(x, 7))")
end)

describe("a mask that a following shl makes pointless", function()
  example(
    "shl-drop-mask-dec",
    "shl{nuw}(band(x<i32>, add(shl(1, m<i32>), -1)), sub(32, m))",
    "shl(x, sub(32, m))"
  )
  example(
    "shl-drop-mask-inverted",
    "shl(band(x<i32>, bxor(shl(-1, m<i32>), -1)), sub(33, m))",
    "shl(x, sub(33, m))"
  )
  near_miss(
    "shl-drop-mask-inverted",
    "shl(band(x<i32>, bxor(shl(-1, m<i32>), -1)), n<i32>)",
    "shl(band(x, bxor(shl{nsw}(-1, m), -1)), n)"
  )
  example(
    "shl-drop-mask-lshr",
    "shl(band(x<i32>, lshr(-1, m<i32>)), add(m, 2))",
    "shl(x, add(m, 2))"
  )
  example(
    "shl-drop-mask-shl-lshr",
    "store(t1:shl(-1, m<i32>), out<ptr>); shl(band(x<i32>, lshr(t1, m)), add(m, 2))",
    "store(shl{nsw}(-1, m), out); shl(x, add(m, 2))"
  )
  example(
    "shl-drop-zero-extend-pair",
    "store(t1:shl(x<i32>, m<i32>), out<ptr>); shl(lshr(t1, m), add(m, 2))",
    "store(shl(x, m), out); shl(x, add(m, 2))"
  )
  example(
    "shl-drop-sign-extend-pair",
    "shl(ashr(shl(x<i32>, m<i32>), m), add(m, 2))",
    "shl(x, add(m, 2))"
  )
  near_miss(
    "shl-drop-sign-extend-pair",
    "shl(ashr(shl(x<i32>, m<i32>), m), add(m, -2))",
    "shl(ashr{exact}(shl(x, m), m), add(m, -2))"
  )
  example(
    "shl-mask-after-low",
    "shl(band(x<i32>, bxor(shl(-1, m<i32>), -1)), sub(20, m))",
    "band(shl(x, sub(20, m)), 0xfffff)"
  )
  near_miss(
    "shl-mask-after-low",
    "store(t1:band(x<i32>, bxor(shl(-1, m<i32>), -1)), out<ptr>); shl(t1, sub(20, m))",
    "store(t1:band(x, bxor(shl{nsw}(-1, m), -1)), out); shl(t1, sub(20, m))"
  )
  example(
    "shl-mask-after-top",
    "shl(band(x<i32>, lshr(-1, m<i32>)), add(m, -4))",
    "band(shl(x, add(m, -4)), 0xfffffff)"
  )
  example(
    "a shift drops a mask through a trunc",
    "shl(trunc<i32>(band(x<i64>, bxor(shl(-1, zext<i64>(m<i32>)), -1))), sub(32, m))",
    "shl(trunc<i32>(x), sub(32, m))"
  )
end)

describe("a sum in the upper half of a word", function()
  examples.late(
    "shifted-sum-to-sext",
    "x86-64",
    "ashr(add(shl(x<i64>, 28), -8589934592), 32)",
    "sext(add(trunc(lshr(_, 4)), -2))"
  )
end)
