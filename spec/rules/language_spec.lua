require "ldag.spec"
local ldag = require "ldag"

-- Options under which `text` is the only rule.
local function only(text, prelude)
  local script = ('disable "*"\n%s\nrule "mine" [==[%s]==]'):format(prelude or "", text)
  return { scripts = { { text = script } }, exact = true, target = "ppc64le" }
end

-- Each case is an input and what it becomes; with no result, it stays.
local function rule(title, text, cases, prelude)
  it(title, function()
    for _, case in ipairs(cases) do
      assert.combines(case[1], case[2] or case[1], only(text, prelude))
    end
  end)
end

describe("a pattern", function()
  rule("takes a repeated name for the same value", "sub(x, x) => 0", {
    { "sub(a<i32>, a)", "0<i32>" },
    { "sub(a<i32>, b)" },
  })
  rule(
    "takes a repeated constant for an equal number at any width",
    "shl(zext(lshr(x, #c)), #c) => 0",
    {
      { "shl(zext<i64>(lshr(a<i8>, 3)), 3)", "0<i64>" },
      { "shl(zext<i64>(lshr(a<i8>, 3)), 4)" },
    }
  )
  rule("matches a splat, unless a lane is undefined", "add(x, #c) => sub(x, c)", {
    { "add(v<4 x i8>, 3)", "sub(v, 3)" },
    { "add(v<4 x i8>, [3, 3, undef, 3])" },
    { "add(v<4 x i8>, [3, 3, 4, 3])" },
  })
  rule("never matches a literal that does not fit", "add(x, 257) => x", {
    { "add(a<i16>, 257)", "a" },
    { "add(a<i8>, 1)" },
  })
  rule("matches floats by their bits", "fadd(x, -0.0) => x", {
    { "fadd(a<float>, -0.0)", "a" },
    { "fadd(a<float>, 0.0)" },
  })
  rule("matches poison as undef", "add(_, undef) => 7", { { "add(a<i8>, poison)", "7<i8>" } })
  rule("does not match undef as poison", "add(_, poison) => 7", { { "add(a<i8>, undef)" } })
  rule("tries both orders of a commutative operation", "mul(sub(x, _), y) => add(x, y)", {
    { "mul(c<i8>, sub(a, b))", "add(a, c)" },
  })
  rule("counts uses", "sub(mul!(x, _), _) => x", {
    { "sub(mul(a<i8>, b), c)", "a" },
    { "store(m:mul(a<i8>, b), p<ptr>); sub(m, c)" },
  })
  rule("wants at least its flags", "add{nuw}(x, _) => x", {
    { "sub(add{nuw, nsw}(a<i8>, 1), b)", "sub(a, b)" },
    { "add{nsw}(a<i8>, 1)" },
  })
  rule("speaks of one lane in a type", "sub<i32>(x, _) => x", {
    { "sub(v<2 x i32>, w)", "v" },
    { "sub(a<i64>, b)" },
  })
  rule("follows the opcode of a bound node", "n:(lshr | ashr)(op(n)(x, _), _) => x", {
    { "ashr(ashr(a<i8>, b), c)", "a" },
    { "ashr(lshr(a<i8>, b), c)" },
  })
  rule("falls back on the operand of an optional operation", "sub(n:zext?(x<i32>), _) => n", {
    { "sub(zext<i32>(a<i32>), b)", "zext<i32>(a)" },
    { "sub(a<i32>, b)", "a" },
  })
  rule("can be named", "sub(doubled(x), x) => x", {
    { "sub(shl(a<i8>, 1), a)", "a" },
    { "sub(add(a<i8>, a), a)", "a" },
    { "sub(add(a<i8>, b), a)" },
  }, 'define.pattern "doubled(v)" "shl(v, 1) | add(v, v)"')
  rule("does not give undef to a capture that is used twice", "mul(x, 2) => add(x, x)", {
    { "mul(a<i8>, 2)", "add(a, a)" },
  })
end)

describe("an opcode's name", function()
  rule("can name a capture, and still make a node", "mul(add, #shl) => add(add, shl)", {
    { "mul(a<i8>, 3)", "add(a, 3)" },
  })
  rule("can name another opcode", "n:sub(x, y) local add = op(n) => add(x, 1)", {
    { "sub(a<i8>, b)", "sub(a, 1)" },
  })
  rule("can name a define", "mul(x, #c) => add(x, abs(signed(c)))", {
    { "mul(a<i8>, -3)", "add(a, 3)" },
  }, 'define "abs(n)" "n < 0 and -n or n"')
  rule("can name a pattern, which may use the opcode", "sub(rotl(x), _) => x", {
    { "sub(rotl(a<i8>, 1), b)", "a" },
    { "sub(rotl(a<i8>, 2), b)" },
  }, 'define.pattern "rotl(v)" "rotl(v, 1)"')
end)

describe("a guard", function()
  local function holds(title, condition, constant, expected)
    rule(title, ("add(x, #c) when %s => x"):format(condition), {
      { ("add(a<i8>, %s)"):format(constant), expected and "a" or nil },
    })
  end
  holds("reads a constant as unsigned", "c == 255 and signed(c) == -1", -1, true)
  holds("keeps a width through '~'", "~c == 0xf0 and leading_zeros(c & 3) == 6", 15, true)
  holds("is exact beyond 64 bits", "(c << 100) // (1 << 99) == 6", 3, true)
  holds("rounds a quotient down", "-c // 2 == -2 and -c % 2 == 1", 3, true)
  holds("wraps with 'bits'", "bits(c - 4, 4) == 15", 3, true)
  holds("fails on overflow", "c << 127 > 0 or true", 3, false)
  holds("fails on division by zero", "1 // (c - 3) == 0 or true", 3, false)
  holds("fails on a negative shift", "1 << (2 - c) == 0 or true", 3, false)
  holds("fails on the logarithm of zero", "log2(c - 3) == 0 or true", 3, false)
  holds("evaluates only what it needs", "c == 3 or 1 // (c - 3) == 0", 3, true)
  holds("takes a flag that the opcode lacks for false", "not x.exact", 3, true)

  rule("backtracks into the operands", "add(x, y) when known_zero(y) & 1 == 1 => x", {
    { "add(shl(a<i8>, 1), b)", "b" },
    { "add(b<i8>, shl(a, 1))", "b" },
  })
  rule("simplifies without building", "sub(s, t) local #k = simplify(add(s, t)) => k", {
    { "sub(n<i8>, sub(20, n))", "20<i8>" },
    { "sub(n<i8>, sub(20, m))" },
  })
end)

describe("a float in a guard", function()
  rule("compares by its value", "fmul(x, #c) when c > 1.5 and c <= 3 or c == 0.0 => x", {
    { "fmul(a<float>, 3.0)", "a" },
    { "fmul(a<2 x double>, 1.75)", "a" },
    { "fmul(a<float>, -0.0)", "a" },
    { "fmul(a<float>, 1.5)" },
  })
  rule("is in no order if it is not a number", "fmul(x, #c) when not (c < 0 or c >= 0) => x", {
    { "fmul(a<float>, fdiv(0.0<float>, 0.0))", "a" },
    { "fmul(a<float>, 1.5)" },
  })
  rule("never rounds", "fdiv(x, #c) => fmul(x, 1 / c)", {
    { "fdiv(a<float>, -8.0)", "fmul(a, -0.125)" },
    { "fdiv(a<double>, 3.0)" },
    { "fdiv(a<double>, 0.0)" },
  })
  rule("must fit its place", "fsub(fsub(x, #a), #b) local sum = a + b => fadd(x, -sum)", {
    { "fsub(fsub(a<double>, 16777216.0), 1.0)", "fadd(a, -16777217.0)" },
    { "fsub(fsub(a<float>, 16777216.0), 1.0)" },
    { "fsub(fsub(a<double>, 9007199254740992.0), 1.0)" },
  })
  rule("can be whole", "foeq(sitofp(x<i8>), #c) => eq(x, to_integer(c))", {
    { "foeq(sitofp<float>(a<i8>), -5.0)", "eq(a, -5)" },
    { "foeq(sitofp<float>(a<i8>), 5.5)" },
  })
  rule(
    "is found through an alternative, and by a type",
    "fadd(x, #c | fneg(#c)) | bitcast(x:select(_, #c<float>, _)) when c == 2 => x",
    {
      { "fadd(a<float>, 2.0)", "a" },
      { "fadd(a<float>, 4.0)" },
    }
  )
  rule("is never what '#c' matches elsewhere", "select(_, #c, x) => x", {
    { "select(c<i1>, 2.0, a<float>)" },
  })
end)

describe("the mask of a shuffle", function()
  local swap = "shufflevector(x, _, [1, 0, _, k]) => shufflevector(x, x, [k, 0, 0, 0])"
  rule("matches lanes, and binds one", swap, {
    { "shufflevector(a<4 x i32>, b, [1, 0, 7, 2])", "shufflevector(a, a, [2, 0, 0, 0])" },
    { "shufflevector(a<4 x i32>, b, [1, poison, 7, 2])", "shufflevector(a, a, [2, 0, 0, 0])" },
    { "shufflevector(a<4 x i32>, b, [1, 0, 7, poison])" },
    { "shufflevector(a<4 x i32>, b, [1, 1, 7, 2])" },
    { "shufflevector(a<4 x i32>, b, [1, 0, 7, 2, 2])" },
    { "shufflevector(a<4 x i32>, undef, [1, 4, 3, 2])" },
  })
  rule("can be seen at another width", "shufflevector(x, y, [i + 2 for i < 2]<i64>) => y", {
    { "shufflevector(a<4 x i32>, b, [4, 5, 6, 7])", "b" },
    { "shufflevector(a<2 x i64>, b, [2, 3])", "b" },
    { "shufflevector(a<4 x i32>, b, [5, 4, 6, 7])" },
    { "shufflevector(a<8 x i32>, b, [4, 5, 6, 7, 0, 0, 0, 0])" },
  })
  it("prints a lane that is out of range as poison", function()
    local options =
      { scripts = only("add(x, y) => shufflevector(x, y, [0, -1, poison, 8])").scripts }
    local module = require("ldag.spec").module("add(a<4 x i8>, b)", options)
    assert.matches("<i32 0, i32 poison, i32 poison, i32 poison>", module:combine(), 1, true)
  end)
  rule("is a vector like any other in a result", "mul(x, #c) => add(x, [c * i for i < 3, 9])", {
    { "mul(a<4 x i8>, 2)", "add(a, [0, 2, 4, 9])" },
    { "mul(a<2 x i8>, 2)" },
  })
  rule(
    "can be tested lane by lane",
    "s:shufflevector(x, _, _) when all(source_lane(s, 8, i) < 2 for i < 2) => x",
    {
      { "shufflevector(a<2 x i8>, b, [1, 0])", "a" },
      { "shufflevector(a<2 x i8>, b, [1, 2])" },
    }
  )
end)

describe("a result", function()
  rule("cuts no number silently", "mul(x, #c) => add(x, c * 2)", {
    { "mul(a<i8>, 100)", "add(a, 200)" },
    { "mul(a<i8>, 200)" },
  })
  rule("has only the flags that it states", "n:add(x, y) => sub{nsw = n.nuw}(x, y)", {
    { "add{nuw}(a<i8>, b)", "sub{nsw}(a, b)" },
    { "add{nsw}(a<i8>, b)", "sub(a, b)" },
  })
  rule(
    "can add a flag in place",
    "n:lshr(_, _) => n{+exact}",
    { { "lshr(a<i8>, b)", "lshr{exact}(a, b)" } }
  )
  rule("is no match where it is ill-typed", "n:zext(trunc(x)) => x", {
    { "zext<i32>(trunc<i8>(a<i32>))", "a" },
    { "zext<i32>(trunc<i8>(a<i64>))" },
  })
  rule("resizes either way", "zext(trunc(x)) => resize(sext, x)", {
    { "zext<i32>(trunc<i8>(a<i64>))", "trunc<i32>(a)" },
    { "zext<i32>(trunc<i8>(a<i16>))", "sext<i32>(a)" },
  })
  rule("keeps the lane count in 'int'", "bswap(x) => sext(trunc<int(width(x) // 2)>(x))", {
    { "bswap(v<2 x i32>)", "sext<i32>(trunc<i16>(v))" },
  })
  rule(
    "can replace another node for all its users",
    "sub(m:mul(x, y), _) local s = add(x, y) => s, m => s",
    {
      { "store(m:mul(a<i8>, b), p<ptr>); sub(m, c)", "store(s:add(a, b), p); s" },
    }
  )

  it("is no firing where it equals the root", function()
    assert.is_not.fires("mine", "add(a<i8>, 1)", only "add(x, #c) => add(x, c)")
  end)

  it("is no match where the late phase cannot select it", function()
    local options = only("sub(x, y) => urem(x, y)", 'phase "late"')
    assert.is_not.fires("mine", "sub(a<i64>, b)", options)
    options.target = "x86-64"
    assert.fires("mine", "sub(a<i64>, b)", options)
  end)
end)

describe("the engine", function()
  local byte = "trunc(lshr(l:load(_), #s)) => load{from = l, offset = s // 8, bits = 8}()"
  rule("keeps a load where the old one was", byte, {
    {
      "l:load<i32>(p<ptr>); store(0<i32>, q<ptr>); trunc<i8>(lshr(l, 8))",
      "l:load<i8>(ptradd(p, 1)); store(0<i32>, q); l",
    },
  })
  rule(
    "refuses to leave the old bytes",
    byte,
    { { "trunc<i8>(lshr(zload{bits = 16}<i32>(p<ptr>), 16))" } }
  )
  rule(
    "refuses to resize a volatile load",
    byte,
    { { "trunc<i8>(lshr(load{volatile}<i32>(p<ptr>), 8))" } }
  )
  rule("refuses to duplicate a volatile load", "zext(l:load(_)) => zload{from = l}()", {
    { "zext<i32>(load{volatile}<i8>(p<ptr>))", "zload{volatile, bits = 8}<i32>(p)" },
    { "store(l:load{volatile}<i8>(p<ptr>), q<ptr>); zext<i32>(l)" },
  })
  rule("refuses to drop a volatile store", "store(undef, _) => nothing", {
    { "store(undef<i8>, p<ptr>); a<i8>", "a" },
    { "store{volatile}(undef<i8>, p<ptr>); a<i8>" },
  })
end)

describe("the manual's examples", function()
  local scripts = {}
  for text in assert(io.open "doc/rule-language.md"):read("a"):gmatch "```lua\n(.-)```" do
    scripts[#scripts + 1] = { text = text }
  end
  local options = { scripts = scripts, target = "ppc64le" }

  it("all have a case below", function()
    local names = {}
    for _, found in ipairs(assert(ldag.new(options)):rules()) do
      if not found.stock then names[#names + 1] = found.name end
    end
    table.sort(names)
    assert.same({
      "average-bytes",
      "cancel-in-xor-chain",
      "divide-by-multiplying",
      "divide-checked",
      "double-by-adding",
      "forward-store",
      "known-by-branch",
      "load-top-byte",
      "reverse-twice",
      "sub-of-own-maximum",
      "sub-of-own-minimum",
      "xor-of-or-const",
    }, names)
  end)

  it("fire", function()
    assert.combines("bxor(bor(x<i8>, 5), 5)", "band(x, -6)", options)
    assert.combines("fdiv(x<float>, 4.0)", "fmul(x, 0.25)", options)
    assert.combines("sub(x<i8>, umin(x, y))", "usub_sat(x, y)", options)
    assert.fires("forward-store", "store(x<i8>, p<ptr>); load<i8>(p)", options)
    local reversed = "shufflevector(%s, poison, [3, 2, 1, 0])"
    assert.fires("reverse-twice", reversed:format(reversed:format "v<4 x i32>"), options)
    local checked = [[
      define i32 @f(i32 %x) {
        %inside = icmp ult i32 %x, 10
        br i1 %inside, label %on, label %out
      on:
        %again = icmp ult i32 %x, 20
        %divisor = add i32 %x, 1
        %quotient = sdiv i32 %x, %divisor
        %result = select i1 %again, i32 %quotient, i32 7
        ret i32 %result
      out:
        ret i32 0
      }]]
    local average = [[
      target triple = "x86_64-unknown-linux-gnu"
      declare <16 x i8> @llvm.x86.sse2.pavg.b(<16 x i8>, <16 x i8>)
      define <16 x i8> @f(<16 x i8> %x, <16 x i8> %y) {
        %z = call <16 x i8> @llvm.x86.sse2.pavg.b(<16 x i8> %x, <16 x i8> %y)
        ret <16 x i8> %z
      }]]
    assert.fires("average-bytes", average, { scripts = scripts, target = "x86-64" })
    assert.fires("known-by-branch", checked, options)
    assert.fires("divide-checked", checked, options)
    assert.fires("load-top-byte", "lshr(load<i32>(p<ptr>), 24)", options)
    assert.emits({ "add", "blr" }, "shl(x<i64>, 1)", options)
    assert.combines("bxor(bxor(bxor(bxor(a<i8>, b), c), d), a)", "bxor(bxor(b, c), d)", options)
  end)
end)
