local spec = require "ldag.spec"
local support = require "spec.targets.ppc64le.support"

local types = { x = "i32", y = "i32", z = "i32", n = "i32", c = "i1", p = "ptr" }

-- `zext` of the expression, whose parameters have the types above.
local function extended(expression)
  local typed = expression:gsub("%f[%w]%l%f[%W]", function(name)
    return types[name] and ("%s<%s>"):format(name, types[name])
  end)
  return ("zext<i64>(%s)"):format(typed)
end

local function emits(listing, input, disable)
  local wanted = {}
  for mnemonic in (listing .. " blr"):gmatch "%S+" do
    wanted[#wanted + 1] = mnemonic
  end
  assert.emits(wanted, input, { target = "ppc64le", exact = true, disable = disable })
end

-- `rule` removes the extension, which otherwise follows the same instructions.
local function example(id, expression, listing, rule)
  it(id, function()
    local input = extended(expression)
    emits(listing, input)
    assert.fires(rule or id, input, { target = "ppc64le" })
    emits(listing .. " rldicl", input, "ppc-zext-*")
  end)
end

local function near_miss(id, expression, listing)
  it(id .. ", a near miss", function()
    emits(listing .. " rldicl", extended(expression))
    assert.is_not.fires("ppc-zext-*", extended(expression), { target = "ppc64le" })
  end)
end

describe("removing a zero extension", function()
  example("ppc-zext-remove", "lshr(x, y)", "srw", "ppc-zext-srw")
  example(
    "a clean instruction may have inputs that are not",
    "shl(add(x, y), z)",
    "add slw",
    "ppc-zext-slw"
  )

  it(
    "ppc-zext-remove, a near miss: one class of register lets the value have other users",
    function()
      emits("srw stw", "t:lshr(x<i32>, y); store(t, p<ptr>); zext<i64>(t)")
    end
  )

  it("leaves a rotation or a shorter mask", function()
    emits("srw rldicl", "band(" .. extended "lshr(x, y)" .. ", 0x7fffffff)", "ext-*")
  end)
end)

describe("instructions that are clean by themselves", function()
  example("ppc-zext-rlwinm", "rotl(x, 7)", "rlwinm")
  near_miss("ppc-zext-rlwinm", "band(rotl(x, 8), -65281)", "rlwinm")
  example("ppc-zext-rlwnm", "rotl(x, y)", "rlwnm")
  example("ppc-zext-slw", "shl(x, y)", "slw")
  near_miss("ppc-zext-slw", "add(x, y)", "add")
  example("ppc-zext-srw", "lshr(x, y)", "srw")
  near_miss("ppc-zext-srw", "ashr(x, y)", "sraw")
  example("ppc-zext-li", "select(c, lshr(x, y), 1234)", "srw andi. li isel", "ppc-zext-select")
  near_miss("ppc-zext-li", "select(c, lshr(x, y), -1234)", "srw andi. li isel")
  example(
    "ppc-zext-lis",
    "select(c, lshr(x, y), 0x12340000)",
    "srw andi. lis isel",
    "ppc-zext-select"
  )
  near_miss("ppc-zext-lis", "select(c, lshr(x, y), 0x90000000)", "srw andi. lis isel")
  example(
    "ppc-zext-lhbrx",
    "bor(zext(bswap(load<i16>(p))), lshr(x, y))",
    "lhbrx srw or",
    "ppc-zext-or"
  )
  example("ppc-zext-lwbrx", "bswap(load<i32>(p))", "lwbrx")
  example("ppc-zext-cntlzw", "ctlz(x)", "cntlzw")
  near_miss("ppc-zext-cntlzw", "ctpop(x)", "popcntw")

  it("ppc-zext-cnttzw", function()
    local ir = [[
      define i64 @f(i32 %x) "target-cpu"="CPU" {
        %count = call i32 @llvm.cttz.i32(i32 %x, i1 false)
        %wide = zext i32 %count to i64
        ret i64 %wide
      }
      declare i32 @llvm.cttz.i32(i32, i1)
    ]]
    emits("cnttzw", (ir:gsub("CPU", "pwr9")))
    assert.fires("ppc-zext-cnttzw", ir:gsub("CPU", "pwr10"), { target = "ppc64le" })
    assert.is_not.emits({ "cnttzw" }, ir:gsub("CPU", "pwr8"), { target = "ppc64le" })
  end)
end)

describe("instructions that pass cleanness on", function()
  local field = "band(shl(z, 8), 65280)"
  example("ppc-zext-rlwimi", ("bor(band(lshr(x, y), -65281), %s)"):format(field), "srw rlwimi")
  near_miss("ppc-zext-rlwimi", ("bor(band(x, -65281), %s)"):format(field), "rlwimi")
  near_miss(
    "ppc-zext-rlwimi",
    "bor(band(lshr(x, y), 65280), band(rotl(z, 8), -65281))",
    "srw rlwimi"
  )
  example("ppc-zext-or", "bor(lshr(x, y), shl(z, n))", "srw slw or")
  near_miss("ppc-zext-or", "bor(lshr(x, y), z)", "srw or")
  example("ppc-zext-select", "select(c, lshr(x, y), shl(z, n))", "srw slw andi. isel")
  near_miss("ppc-zext-select", "select(c, lshr(x, y), z)", "srw andi. isel")
  example("ppc-zext-ori", "bor(lshr(x, y), 0x9234)", "srw ori")
  near_miss("ppc-zext-ori", "bor(x, 4660)", "ori")
  example("ppc-zext-oris", "bor(lshr(x, y), 0x92340000)", "srw oris")
  example("ppc-zext-and", "band(z, lshr(x, y))", "srw and")
  example("ppc-zext-and", "band(lshr(x, y), z)", "srw and")
  near_miss("ppc-zext-and", "band(x, z)", "and")
  example("ppc-zext-andi", "bor(band(x, 4661), lshr(y, z))", "andi. srw or", "ppc-zext-or")
  example("ppc-zext-andis", "bor(band(x, 0x92350000), lshr(y, z))", "andis. srw or", "ppc-zext-or")
  example("ppc-zext-xor", "bxor(lshr(x, y), shl(z, n))", "srw slw xor")
  near_miss("ppc-zext-xor", "bnot(lshr(x, y))", "srw nor")

  local function loop(step)
    return ([[
      define i64 @f(i32 %x, i32 %y, ptr %p) {
      entry:
        %first = lshr i32 %x, %y
        br label %loop
      loop:
        %value = phi i32 [ %first, %entry ], [ %next, %loop ]
        %more = load volatile i32, ptr %p
        %next = STEP i32 %value, %more
        %done = icmp eq i32 %more, 0
        br i1 %done, label %exit, label %loop
      exit:
        %wide = zext i32 %value to i64
        ret i64 %wide
      }
    ]]):gsub("STEP", step),
      { target = "ppc64le" }
  end

  example("ppc-zext-remove", "bor(bor(lshr(x, y), 5), band(z, shl(x, n)))", "srw ori slw and or")

  it("follows a loop of phis", function()
    assert.fires("ppc-zext-remove", loop "xor")
    assert.is_not.fires("ppc-zext-*", loop "add")
  end)

  it("follows a deep cluster whose values are shared", function()
    local lines = { "define i64 @f(i32 %x, i32 %y, i1 %c) {", "%v0 = lshr i32 %x, %y" }
    for index = 1, 3000 do
      local text =
        "%a@ = and i32 %vOLD, %x\n%b@ = xor i32 %vOLD, @\n%v@ = select i1 %c, i32 %a@, i32 %b@"
      lines[#lines + 1] = text:gsub("@", index):gsub("OLD", index - 1)
    end
    lines[#lines + 1] = "%r = zext i32 %v3000 to i64\nret i64 %r\n}"
    local module = spec.module(table.concat(lines, "\n"), { target = "ppc64le", verify = false })
    assert.is_nil(module:assembly():find "rldicl %d+, %d+, 0, 32")
  end)
end)

it("an extension of random logic is right when the inputs have a high half", function()
  math.randomseed(32)
  -- stylua: ignore
  local forms = {
    "or i32 A, B", "and i32 A, B", "xor i32 A, B", "or i32 A, 39000", "or i32 A, -1879048192",
    "xor i32 A, -1", "and i32 A, -65281", "and i32 A, 4661", "lshr i32 A, %n", "shl i32 A, %n",
    "ashr i32 A, %n", "lshr i32 A, 9", "add i32 A, B", "select i1 %t, i32 A, i32 B",
    "select i1 %t, i32 A, i32 -5", "select i1 %t, i32 A, i32 0", "call i32 @llvm.bswap(i32 A)",
    "call i32 @llvm.fshl(i32 A, i32 A, i32 %b)", "call i32 @llvm.ctpop(i32 A)",
  }
  local cases = {}
  for index = 1, 400 do
    local case = { "i32", "i64", "%n = and i32 %c, 31", "%t = icmp slt i32 %a, %b" }
    local values = { "%a", "%b" }
    for step = 1, 5 do
      local operands = { A = values[#values - math.random(0, 1)], B = values[math.random(#values)] }
      values[step + 2] = "%v" .. step
      case[#case + 1] = ("%%v%d = %s"):format(step, forms[math.random(#forms)]:gsub("%u", operands))
    end
    case[#case + 1] = ("%%r = %s i32 %%v5 to i64"):format(index % 4 == 0 and "sext" or "zext")
    cases[index] = case
  end
  assert.same(
    {},
    support.disagreements(cases, { 0, -1, 0x5a5a5a5a00000001, 0x0123456789abcdef, 1 << 31 })
  )
end)
