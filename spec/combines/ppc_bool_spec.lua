local examples = require "spec.combines.examples"(it, assert)
local support = require "spec.targets.ppc64le.support"

-- These spare the result the tidying of other rules, and so show what the family itself makes.
local others = {}
for _, rule in ipairs(require("ldag").new({ target = "ppc64le" }):rules()) do
  if rule.phases[1] == "early" and not rule.name:find "^ppc%-bool%-" then
    table.insert(others, rule.name)
  end
end
local alone = { disable = others }

local function example(id, input, result)
  examples.example(id, input, result, alone)
end

local function near_miss(id, input)
  examples.near_miss(id, input, nil, alone)
end

local a, b, c = "zext<i32>(a<i1>)", "zext<i32>(b<i1>)", "zext<i32>(c<i1>)"
local signed_a, signed_b = "sext<i32>(a<i1>)", "sext<i32>(b<i1>)"
local x, y, z = "trunc<i1>(x<i64>)", "trunc<i1>(y<i64>)", "trunc<i1>(z<i64>)"

-- Fills in `A`, `B` and `C` for extended bits, `SA` and `SB` for sign-extended ones, and `X`, `Y` and
-- `Z` for truncated integers.
local function with(text)
  return (
    text:gsub("%u+", { A = a, B = b, C = c, SA = signed_a, SB = signed_b, X = x, Y = y, Z = z })
  )
end

describe("wide logic on booleans", function()
  example("ppc-bool-trunc-logic", with "trunc<i1>(bxor(A, SB))", "bxor(a, b)")
  near_miss("ppc-bool-trunc-logic", with "trunc<i1>(bxor(A, n<i32>))")
  example(
    "a constant gives its lowest bit",
    with "trunc<i1>(bxor(bor(A, 6), B))",
    "bxor(bor(a, false), b)"
  )
  example(
    "a select is narrowed with its arms",
    with "trunc<i1>(select(k<i1>, A, B))",
    "select(k, a, b)"
  )
  example(
    "the compare that steers a narrowed select stays",
    with "trunc<i1>(select(slt(m<i32>, n), A, B))",
    "select(slt(m, n), a, b)"
  )
  example(
    "a cast inside the logic goes",
    with "trunc<i1>(bxor(zext<i64>(bor(A, B)), zext<i64>(c<i1>)))",
    "bxor(bor(a, b), c)"
  )
  example(
    "a value with two users inside is narrowed once",
    with "trunc<i1>(bxor(band(t:bxor(A, B), C), bor(t, zext<i32>(d<i1>))))",
    "bxor(band(t:bxor(a, b), c), bor(t, d))"
  )
  near_miss(
    "a value with two users inside is narrowed once",
    with "store(t:bxor(A, B), p<ptr>); trunc<i1>(t)"
  )
  example("ppc-bool-compare-equal", with "ne(bor(A, B), C)", "bxor(bor(a, b), c)")
  example("ppc-bool-compare-equal", with "eq(A, B)", "bxor(bxor(a, true), b)")
  near_miss("ppc-bool-compare-equal", with "eq(SA, B)")
  example("ppc-bool-compare-unsigned", with "ult(A, B)", "band(bxor(a, true), b)")
  near_miss("ppc-bool-compare-unsigned", with "ult(bor(A, 2), B)")
  example("ppc-bool-compare-signed", with "slt(SA, SB)", "band(a, bxor(b, true))")
  near_miss("ppc-bool-compare-signed", with "slt(A, B)")
  example(
    "a compare of booleans that steers a select becomes logic",
    with "select(uge(A, B), m<i64>, n)",
    "select(bor(a, bxor(b, true)), m, n)"
  )

  for compare, pattern in pairs {
    ult = "lshr(sub(_, _), 63)",
    ugt = "lshr(sub(_, _), 63)",
    uge = "bxor(lshr(sub(_, _), 63), 1)",
    ule = "bxor(lshr(sub(_, _), 63), 1)",
  } do
    local input = ("zext<i64>(%s(m<i32>, n))"):format(compare)
    examples.late("ppc-bool-compare-by-subtract, " .. compare, "ppc64le", input, pattern)
  end
  examples.late(
    "ppc-bool-compare-by-subtract, a near miss",
    "ppc64le",
    "zext<i64>(ult(m<i64>, n))",
    "zext(ult(_, _))"
  )
end)

describe("narrow logic on truncated values", function()
  example("ppc-bool-aext-logic", with "aext<i64>(bxor(X, Y))", "bxor(x, y)")
  example(
    "zero-extended leaves need no mask after",
    "zext<i64>(bxor(trunc<i1>(lshr(x<i64>, 63)), trunc<i1>(lshr(y<i64>, 63))))",
    "bxor(lshr(x, 63), lshr(y, 63))"
  )
  example(
    "a leaf that is not zero-extended needs a mask after",
    with "zext<i64>(bor(trunc<i1>(lshr(x<i64>, 63)), Y))",
    "band(bor(lshr(x, 63), y), 1)"
  )
  near_miss(
    "a leaf that is not zero-extended needs a mask after",
    with "zext<i64>(bor(X, eq(y<i64>, z)))"
  )
  example(
    "sign-extended leaves need no extension after",
    "sext<i64>(bxor(trunc<i1>(ashr(x<i64>, 63)), trunc<i1>(ashr(y<i64>, 63))))",
    "bxor(ashr(x, 63), ashr(y, 63))"
  )
  example(
    "other leaves need a pair of shifts after",
    with "sext<i64>(bxor(trunc<i1>(lshr(x<i64>, 63)), Y))",
    "ashr(shl(bxor(lshr(x, 63), y), 63), 63)"
  )
  local words = "trunc<i32>(ashr(x<i64>, 32)), trunc<i32>(ashr(y<i64>, 40))"
  example(
    "logic on words is widened too",
    ("sext<i64>(bxor(%s))"):format(words),
    "bxor(ashr(x, 32), ashr(y, 40))"
  )
  near_miss("logic on words is widened too", ("sext<i64>(add(%s))"):format(words))
  example(
    "a constant is extended as the root is",
    "zext<i64>(bxor(trunc<i32>(lshr(x<i64>, 32)), -256))",
    "bxor(lshr(x, 32), 0xffffff00)"
  )
  example(
    "a constant is extended as the root is",
    "sext<i64>(bxor(trunc<i1>(ashr(x<i64>, 63)), true))",
    "bxor(ashr(x, 63), -1)"
  )
  example(
    "a leaf of another width is resized",
    with "zext<i64>(band(trunc<i1>(n<i32>), Y))",
    "band(band(aext<i64>(n), y), 1)"
  )
  example(
    "a leaf of another width is resized",
    "sext<i32>(bor(trunc<i1>(ashr(n<i16>, 15)), trunc<i1>(ashr(y<i64>, 63))))",
    "bor(sext<i32>(ashr(n, 15)), trunc<i32>(ashr(y, 63)))"
  )
  example(
    "a select is widened with its arms",
    ("sext<i64>(select(k<i1>, %s))"):format(words),
    "select(k, ashr(x, 32), ashr(y, 40))"
  )
  example(
    "a widened value that also steers a select is narrowed for it",
    with "zext<i64>(select(t:X, bxor(t, Y), Z))",
    "band(select(trunc<i1>(x), bxor(x, y), z), 1)"
  )
  example(
    "a widened value that also steers a select is narrowed for it",
    ("sext<i64>(select(slt(t:bxor(%s), n<i32>), t, 7))"):format(words),
    "t:bxor(ashr(x, 32), ashr(y, 40)); select(slt(trunc<i32>(t), n), t, 7)"
  )
  example(
    "a value with two users inside is widened once",
    with "zext<i64>(bxor(band(t:bxor(X, Y), Z), bor(t, trunc<i1>(n<i64>))))",
    "band(bxor(band(t:bxor(x, y), z), bor(t, n)), 1)"
  )
  near_miss(
    "a value with two users inside is widened once",
    with "store(select(t:bxor(X, Y), z<i64>, n), p<ptr>); zext<i64>(t)"
  )
end)

describe("the family", function()
  it("saves the moves to and from condition bits, unless it is disabled", function()
    local input = with "zext<i64>(band(bxor(X, Y), Z))"
    assert.emits({ "xor", "and", "rldicl", "blr" }, input, { target = "ppc64le", exact = true })
    assert.emits({ "crxor", "...", "crand" }, input, { target = "ppc64le", disable = "ppc-bool-*" })

    input =
      with "select(trunc<i1>(bxor(zext<i32>(slt(m<i64>, n)), sext<i32>(eq(n, k<i64>)))), m, n)"
    assert.emits(
      { "cmpd", "cmpd", "crxor", "isel", "blr" },
      input,
      { target = "ppc64le", exact = true }
    )
    assert.is_not.emits({ "crxor" }, input, { target = "ppc64le", disable = "ppc-bool-*" })
  end)

  it("does not walk a long shared chain again from each of its many roots", function()
    local lines = { "define void @f(ptr %p, i64 %x) {", "%v0 = trunc i64 %x to i1" }
    local step = [[
      %w@ = load volatile i64, ptr %p
      %t@ = trunc i64 %w@ to i1
      %v@ = xor i1 %vOLD, %t@
      %n@ = and i1 %v@, %v0
      %z@ = zext i1 %n@ to i64
      store volatile i64 %z@, ptr %p]]
    for index = 1, 2000 do
      lines[#lines + 1] = step:gsub("@", index):gsub("OLD", index - 1)
    end
    local module = require("ldag.spec").module(
      table.concat(lines, "\n") .. "\nret void\n}",
      { target = "ppc64le" }
    )
    local thousands = 0
    debug.sethook(function()
      thousands = thousands + 1
    end, "", 1000)
    local text = module:combine()
    debug.sethook()
    assert.is_string(text)
    assert.is_true(thousands > 0 and thousands < 4000, thousands .. " thousand Lua instructions")
  end)

  it("agrees with llc on random clusters", function()
    math.randomseed(26)
    local function any(list)
      return list[math.random(#list)]
    end
    local compares = { "eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge" }
    local cases = {}
    for index = 1, 400 do
      local widens, case, count = index % 2 == 0, { "i64", "i64", "%k = icmp ult i64 %a, %c" }, 0
      local type = widens and any { "i1", "i32" } or any { "i32", "i64" }
      local extension = any { "zext", "sext" }
      local function add(text, ...)
        count = count + 1
        table.insert(case, ("%%v%d = %s"):format(count, text:format(...)))
        return "%v" .. count
      end
      local function cluster(depth)
        local input, kind = any { "%a", "%b", "%c" }, math.random(8) > 1 and extension or "zext"
        if depth > 0 then
          local left, right = cluster(depth - 1), cluster(math.random(0, depth - 1))
          if math.random(5) == 1 then right = type == "i1" and "true" or any { 1, 6, -1 } end
          if math.random(4) > 1 then
            return add("%s %s %s, %s", any { "and", "or", "xor" }, type, left, right)
          end
          local steering = type == "i1" and left
            or widens and math.random(2) == 1 and add(
              "icmp %s %s %s, %s",
              any(compares),
              type,
              left,
              right
            )
            or "%k"
          return add("select i1 %s, %s %s, %s %s", steering, type, right, type, left)
        elseif widens then
          local shift = kind == "zext" and "lshr" or "ashr"
          return add(
            "trunc i64 %s to %s",
            add("%s i64 %s, %d", shift, input, any { 0, 32, 63, 63 }),
            type
          )
        end
        return add("%s i1 %s to %s", kind, add("icmp %s i64 %s, %%b", any(compares), input), type)
      end
      local top = cluster(math.random(2))
      if not widens then
        top = index % 6 == 1 and add("trunc %s %s to i1", type, top)
          or add("icmp %s %s %s, %s", any(compares), type, top, cluster(math.random(0, 1)))
      end
      table.insert(case, ("%%r = %s %s %s to i64"):format(extension, widens and type or "i1", top))
      cases[index] = case
    end
    assert.same({}, support.disagreements(cases, { 0, 1, -1, 0x5a5a5a5a80000001, math.mininteger }))
  end)
end)

describe("vector constants from a splat", function()
  local function constant(type, value)
    return ("define %s @f() {\nret %s splat (%s %d)\n}"):format(
      type,
      type,
      type:match "i%d+",
      value
    )
  end
  local load = { "addis", "addi", "lvx", "blr" }

  local function splat(id, type, value, first, second)
    it(("%s, %s"):format(id, type), function()
      local ir = constant(type, value)
      assert.emits({ first, second, "blr" }, ir, { target = "ppc64le", exact = true })
      assert.emits(load, ir, { target = "ppc64le", disable = "ppc-splat-*" })
    end)
  end

  splat("ppc-splat-shl-self", "<4 x i32>", 160, "vspltisw 2, 5", "vslw 2, 2, 2")
  splat("ppc-splat-shl-self", "<2 x i64>", 0x00a000a000a000a0, "vspltish 2, 5", "vslh 2, 2, 2")
  splat("ppc-splat-lshr-self", "<4 x i32>", 65535, "vspltisw 2, -16", "vsrw 2, 2, 2")
  splat("ppc-splat-lshr-self", "<16 x i8>", 60, "vspltisb 2, -14", "vsrb 2, 2, 2")
  splat("ppc-splat-rotate-self", "<4 x i32>", -1073741825, "vspltisw 2, -2", "vrlw 2, 2, 2")
  splat("ppc-splat-rotate-bytes", "<4 x i32>", 327680, "vspltisw 2, 5", "vsldoi 2, 2, 2, 2")
  splat("ppc-splat-rotate-bytes", "<8 x i16>", -1281, "vspltish 2, -6", "vsldoi 2, 2, 2, 1")

  it("ppc-splat-shl-self, a near miss", function()
    assert.emits(load, constant("<4 x i32>", 161), { target = "ppc64le" })
  end)
end)
