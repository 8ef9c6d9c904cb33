local ldag = require "ldag"
local spec = require "ldag.spec"

local bare = { disable = "*", exact = true }

describe("the node constructor", function()
  it("folds constants of any width", function()
    assert.combines("add(1<i1>, 1)", "0<i1>", bare)
    assert.combines("mul(7<i5>, 7)", "17<i5>", bare)
    assert.combines("ashr(shl(1<i65>, 64), 63)", "-2<i65>", bare)
    assert.combines("trunc<i64>(lshr(mul(-1<i128>, -3), 1))", "1<i64>", bare)
    assert.combines("trunc<i64>(udiv(shl(3<i200>, 150), shl(1<i200>, 149)))", "6<i64>", bare)
    assert.combines("sub([1, 2, 3]<3 x i8>, 2)", "[-1, 0, 1]<3 x i8>", bare)
  end)

  it("leaves a division by zero, and a conversion out of range", function()
    assert.combines("udiv(1<i32>, 0)", "udiv(1, 0) | poison", { disable = "*" })
    assert.combines("fptosi<i8>(300.0<double>)", "fptosi(300.0) | poison", { disable = "*" })
  end)

  it("puts a lone constant on the right", function()
    assert.combines("add(1, x<i8>)", "add(x, 1)", bare)
    assert.combines("ult(1, x<i8>)", "ugt(x, 1)", bare)
  end)

  it("shares loads only within one state of memory", function()
    assert.combines("sub(load<i8>(p<ptr>), load<i8>(p))", "sub(l:load<i8>(p), l)", bare)
    local parted = "a:load<i8>(p<ptr>); store(0<i8>, q<ptr>); sub(a, load<i8>(p))"
    assert.combines(parted, parted, bare)
    local volatile = "sub(load{volatile}<i8>(p<ptr>), load{volatile}<i8>(p))"
    assert.combines(volatile, volatile, bare)
  end)

  it("shares nodes within a block only", function()
    local ir = [[
define i32 @f(i32 %x) {
  %a = mul i32 %x, %x
  br label %next
next:
  %b = mul i32 %x, %x
  %r = udiv i32 %a, %b
  ret i32 %r
}]]
    assert.combines(ir, "udiv(a:mul(x, x), b:mul(x, x)) when a ~= b", { disable = "*" })
  end)
end)

describe("a type rule", function()
  for _, input in ipairs {
    "zext<i8>(x<i16>)",
    "sext<i32>(x<float>)",
    "aext<2 x i32>(x<4 x i8>)",
    "trunc<i16>(x<i8>)",
    "fpext<float>(x<double>)",
    "bitcast<i32>(x<double>)",
    "abs(x<float>)",
    "bswap(x<i24>)",
    "freeze<i8>(x<i16>)",
    "scalar_to_vector<4 x i32>(x<i8>)",
  } do
    it("refuses " .. input, function()
      assert.error_matches(function()
        spec.module(input)
      end, input:match "^[%w_]+")
    end)
  end

  it("is reported to the walker that breaks it", function()
    local text =
      'walker "w" { on = "add(x, _)", run = function(g, m) return g:zext(m.x, "i4") end }'
    local module = spec.module("add(x<i8>, y)", { scripts = { { text = text, name = "w.lua" } } })
    assert.matches("^w%.lua:1:.*zext", select(2, module:combine()))
  end)
end)

describe("known bits and sign bits", function()
  -- Of i4 values, whose masks leave some bits known, so that every input can be tried.
  local operands = { "x", "band(x, 5)", "bor(x, 9)", "lshr(x, 2)", "ashr(x, 2)", "shl(x, 1)", "3" }
  local forms = { "abs(@)", "ctpop(@)", "ctlz(@)", "cttz(@)", "sext_inreg{bits = 2}(@)" }
  for op in
    (
      "add add{nsw} sub sub{nsw} mul udiv urem srem shl lshr ashr "
      .. "band bor bxor umin umax smin smax umulh usub_sat"
    ):gmatch "%S+"
  do
    forms[#forms + 1] = op .. "(@, @)"
  end

  local function check(input)
    local module, zero, one, sign_bits = spec.module("x<i4>; y<i4>; " .. input)
    assert(module:visit("promote", function(graph)
      local value = graph:blocks()[1].terminator[1]
      zero, one, sign_bits = value:known_zero(), value:known_one(), value:sign_bits()
    end))
    local interpreter <close> = assert(module:interpreter())
    for both = 0, 255 do
      local value = interpreter:call("f", both & 15, both >> 4)
      if math.type(value) == "integer" then
        local top = (value & 15) >> (4 - sign_bits)
        if value & zero ~= 0 or value & one ~= one or top ~= 0 and top ~= (1 << sign_bits) - 1 then
          error(("%s gives %d at %d"):format(input, value, both))
        end
      end
    end
    return zero | one ~= 0 or sign_bits > 1
  end

  for _, form in ipairs(forms) do
    it("hold for every input of " .. form, function()
      local informed = false
      for _, left in ipairs(operands) do
        for index = 1, form:find "@.*@" and #operands or 1 do
          local input = form
            :gsub("@", left == "3" and "3<i4>" or left, 1)
            :gsub("@", (operands[index]:gsub("x", "y")))
          informed = check(input) or informed
        end
      end
      assert.is_true(informed)
    end)
  end
end)

describe("alloca promotion", function()
  local function program(extra)
    return ([[
declare void @use(ptr)
define i32 @f(i32 %%n) {
  %%sum = alloca i32
  store i32 0, ptr %%sum
  %s
  br label %%loop
loop:
  %%old = load i32, ptr %%sum
  %%new = add i32 %%old, 3
  store i32 %%new, ptr %%sum
  %%more = icmp ult i32 %%new, %%n
  br i1 %%more, label %%loop, label %%done
done:
  %%r = load i32, ptr %%sum
  ret i32 %%r
}]]):format(extra)
  end

  it("turns a slot into phis", function()
    assert.combines(program "", "add(phi(0, add(_, 3)), 3)", { disable = "*" })
    local interpreter <close> = assert(spec.module(program ""):interpreter { after = "promote" })
    assert.equal(12, interpreter:call("f", 10))
  end)

  for title, extra in pairs {
    ["whose address escapes"] = "call void @use(ptr %sum)",
    ["with a volatile access"] = "store volatile i32 0, ptr %sum",
  } do
    it("leaves a slot " .. title, function()
      assert.matches("alloca", assert(assert(ldag.new():parse(program(extra))):combine()))
    end)
  end
end)
