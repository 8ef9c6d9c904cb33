local alone = require "spec.optimize.alone"
local ldag = require "ldag"

local split = alone "split-slots"

local function accesses(result)
  local count = 0
  for op in ("load store memcpy memmove memset lifetime_start lifetime_end"):gmatch "%S+" do
    count = count + result:count(op)
  end
  return count
end

describe("split-slots", function()
  it("makes values of fields, through copies and lifetime markers", function()
    local result = split [[
      define i32 @f(i32 %x) {
        %a = alloca { i32, i32, i64 }
        %b = alloca { i32, i32, i64 }
        call void @llvm.lifetime.start.p0(ptr %a)
        call void @llvm.memset.p0.i64(ptr %a, i8 1, i64 16, i1 false)
        store i32 %x, ptr %a
        call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
        call void @llvm.lifetime.end.p0(ptr %a)
        %second = getelementptr i8, ptr %b, i64 4
        %u = load i32, ptr %b
        %v = load i32, ptr %second
        %sum = add i32 %u, %v
        ret i32 %sum
      }]]
    assert.same({ 0, 0x01010106 }, { accesses(result), result:call(5) })
  end)

  for order, expected in pairs { little = 0x11223344, big = 0x55667788 } do
    it(("takes apart what the ABI packed, in %s-endian order"):format(order), function()
      local result = alone("split-slots", { big_endian = order == "big" }) [[
        define i32 @f(i64 %packed) {
          %pair = alloca { i32, i32 }, align 8
          store i64 %packed, ptr %pair
          %field = getelementptr i8, ptr %pair, i64 4
          %second = load i32, ptr %field
          ret i32 %second
        }]]
      assert.same({ 0, expected }, { accesses(result), result:call(0x1122334455667788) })
    end)
  end

  it("keeps poison in one lane from the other", function()
    local result = split [[
      define float @f(float %x) {
        %pair = alloca { float, float }, align 8
        %copy = alloca i64
        %half = insertelement <2 x float> poison, float %x, i64 0
        store <2 x float> %half, ptr %pair
        call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %pair, i64 8, i1 false)
        %first = load float, ptr %copy
        ret float %first
      }]]
    assert.same({ 0, 1.5 }, { accesses(result), result:call(1.5) })
  end)

  it("keeps a double whole where a union changes half of it", function()
    local result = split [[
      define double @f(double %x, i1 %again) {
        %union = alloca double
        store double %x, ptr %union
        %high = getelementptr i8, ptr %union, i64 4
        br label %loop
      loop:
        store i32 1073741824, ptr %high
        %y = load double, ptr %union
        br i1 %again, label %loop, label %done
      done:
        ret double %y
      }]]
    assert.same({ 0, 1, 2.0 }, { accesses(result), result:count "phi", result:call(1.0, 0) })
  end)

  it("frees a slot whose address lay in another", function()
    local result = split [[
      define i64 @f(i64 %x) {
        %cell = alloca i64
        %slice = alloca { i64, ptr }
        store i64 %x, ptr %cell
        %data = getelementptr i8, ptr %slice, i64 8
        store ptr %cell, ptr %data
        %p = load ptr, ptr %data
        %y = load i64, ptr %p
        ret i64 %y
      }]]
    assert.same({ 0, 9 }, { accesses(result), result:call(9) })
  end)

  it("builds a byval argument for its call, and stores a result straight through sret", function()
    local result = split [[
      define i64 @second(ptr byval([2 x i64]) align 8 %p) {
        %field = getelementptr i8, ptr %p, i64 8
        %value = load i64, ptr %field
        ret i64 %value
      }
      define i64 @f(ptr sret([2 x i64]) %out, i64 %x) {
        %pair = alloca [2 x i64]
        %field = getelementptr i8, ptr %pair, i64 8
        store i64 1, ptr %pair
        store i64 %x, ptr %field
        %y = call i64 @second(ptr byval([2 x i64]) align 8 %pair)
        call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %pair, i64 16, i1 false)
        ret i64 %y
      }]]
    assert.same({ 0, 0, 4 }, { result:count "load", result:count "memcpy", result:count "store" })
    assert.equal(7, result:call(("."):rep(16), 7))
  end)

  for reason, use in pairs {
    ["is indexed"] = "%at = getelementptr i32, ptr %a, i64 %i\nstore i32 2, ptr %at",
    ["is given to a call"] = "call void @take(ptr %a)",
    ["is volatile"] = "store volatile i32 2, ptr %a",
    ["is accessed past its end"] = "%at = getelementptr i8, ptr %a, i64 6\nstore i32 2, ptr %at",
    ["is filled to an unknown length"] = "call void @llvm.memset.p0.i64(ptr %a, i8 0, i64 %i, i1 0)",
    ["may be seen again after a setjmp"] = "call i32 @setjmp(ptr null)",
  } do
    it("leaves a slot that " .. reason, function()
      local result = split(([[
        declare void @take(ptr)
        declare i32 @setjmp(ptr) returns_twice
        define i32 @f(i64 %%i) {
          %%a = alloca [2 x i32]
          store i64 1, ptr %%a
          %s
          %%x = load i32, ptr %%a
          ret i32 %%x
        }]]):format(use))
      assert.equal(1, result:count "load")
    end)
  end

  it("leaves a long run of bytes to a block copy", function()
    local result = split [[
      define void @f(ptr %p, ptr %q) {
        %a = alloca [200 x i8]
        call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %p, i64 200, i1 false)
        call void @llvm.memcpy.p0.p0.i64(ptr %q, ptr %a, i64 200, i1 false)
        ret void
      }]]
    assert.equal(2, result:count "memcpy")
  end)

  it("splits one slot for each unit of fuel", function()
    local text = [[
      define i32 @f(i64 %x) {
        %a = alloca i64
        %b = alloca i64
        store i64 %x, ptr %a
        store i64 %x, ptr %b
        %u = load i32, ptr %a
        %v = load i32, ptr %b
        %sum = add i32 %u, %v
        ret i32 %sum
      }]]
    for fuel = 0, 2 do
      assert.equal(2 - fuel, alone("split-slots", { fuel = fuel })(text):count "load")
    end
    assert.equal(2, select(2, assert(ldag.new():parse(text)):dump("promote"):gsub("load", "")))
  end)
end)
