local examples = require "spec.combines.examples"(it, assert)

local example, near_miss = examples.example, examples.near_miss

describe("sums and addresses", function()
  example("constants gather", "sub(add(sub(10, x<i32>), 5), 1)", "sub(14, x)")
  example("terms cancel", "sub(add(x<i32>, sub(0, y)), x)", "sub(0, y)")
  example(
    "a sum loses its flags when regrouped",
    "add{nsw}(add{nsw}(x<i8>, 100), 100)",
    "add(x, -56)"
  )
  example(
    "offsets gather after the index",
    "ptradd(ptradd(p<ptr>, 8), mul(add(i<i64>, 1), 4))",
    "ptradd(ptradd(p, mul(i, 4)), 12)"
  )
end)

describe("compares", function()
  example("a widened boolean is tested as it is", "eq(zext<i32>(ult(x<i8>, y)), 0)", "uge(x, y)")
  example("a float compare inverts to an unordered one", "bnot(folt(x<float>, y))", "fuge(x, y)")
  example("either of two orders", "bor(ult(x<i8>, y), eq(x, y))", "ule(x, y)")
  near_miss("either of two orders", "bor(ult(x<i8>, y), sgt(x, y))")
  example("either sign", "bor(slt(x<i8>, 0), slt(y<i8>, 0))", "slt(bor(x, y), 0)")
  example("two neighbours", "bor(eq(x<i8>, 7), eq(x, 8))", "ult(add(x, -7), 2)")
  example("a choice of 0 and 1", "select<i32>(eq(x<i8>, y), 0, 1)", "zext<i32>(ne(x, y))")
end)

describe("single lanes", function()
  example(
    "a lane comes back out",
    "extractelement(insertelement(insertelement(v<4 x i8>, x, 1), y, 2), 1)",
    "x"
  )
  example(
    "a lane stays in its register",
    "insertelement(poison<4 x i8>, extractelement(v<4 x i8>, 1), 0)",
    "shufflevector(v, poison, 1)"
  )
  near_miss(
    "a lane stays in its register",
    "insertelement(undef<4 x i8>, extractelement(v<4 x i8>, 1), 0)"
  )
end)

describe("adjacent stores of constants", function()
  local stores =
    "store(1<i8>, p<ptr>); store(2<i8>, ptradd(p, 1)); store(3<i8>, ptradd(p, 2)); store(4<i8>, ptradd(p, 3))"
  example("become one, little-endian", stores, "store(0x04030201<i32>, p)")
  example("become one, big-endian", stores, "store(0x01020304<i32>, p)", { big_endian = true })
  near_miss("become one", "store(1<i8>, p<ptr>); l:load<i8>(q<ptr>); store(2<i8>, ptradd(p, 1)); l")
end)
