-- Value numbering, merged loads and dead stores.
local alone = require "spec.optimize.alone"

local BYTES = "\1\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0"

local function define(body)
  return [[
    @table = constant [2 x i32] [i32 5, i32 6]
    @names = constant [1 x ptr] [ptr getelementptr (i8, ptr @table, i64 4)]
    @replaceable = weak constant i64 3
    declare void @unknown()
    declare void @spin() memory(none) nounwind
    define i64 @f(i64 %x, i1 %c, ptr %p, ptr %q) {
    entry:]] .. "\n" .. body .. "\n}"
end

describe("number-values", function()
  local number = alone "number-values"

  it("shares a sum with its mirror image, and keeps only the flags of both", function()
    local result = number(define [[
      %y = zext i1 %c to i64
      %a = add nsw i64 %x, %y
      br i1 %c, label %next, label %other
    next:
      %b = add i64 %y, %x
      ret i64 %b
    other:
      ret i64 %a]])
    assert.equal(1, result:count "add")
    assert.equal(math.mininteger, result:call(math.maxinteger, 1, BYTES, BYTES))
  end)

  it("does not share between two arms", function()
    local result = number(define [[
      br i1 %c, label %one, label %other
    one:
      %a = mul i64 %x, %x
      ret i64 %a
    other:
      %b = mul i64 %x, %x
      ret i64 %b]])
    assert.equal(2, result:count "mul")
  end)

  it("forwards part of a store, and a load, across a branch", function()
    local result = number(define [[
      %next = getelementptr i8, ptr %p, i64 8
      %old = load i64, ptr %next
      store i64 %x, ptr %p
      br i1 %c, label %arm, label %join
    arm:
      br label %join
    join:
      %high = getelementptr i8, ptr %p, i64 4
      %half = load i32, ptr %high
      %wide = zext i32 %half to i64
      %next_again = getelementptr i8, ptr %high, i64 4
      %new = load i64, ptr %next_again
      %sum = add i64 %wide, %new
      %total = add i64 %sum, %old
      ret i64 %total]])
    assert.same({ 1, 11 }, { result:count "load", result:call(7 << 32, 1, BYTES, BYTES) })
  end)

  it("reads constant data, but not what the linker may replace", function()
    local result = number(define [[
      %name = load ptr, ptr @names
      %six = load i32, ptr %name
      %wide = zext i32 %six to i64
      %three = load i64, ptr @replaceable
      %sum = add i64 %wide, %three
      ret i64 %sum]])
    assert.same({ 1, 9 }, { result:count "load", result:call(0, 0, BYTES, BYTES) })
  end)

  it("drops a store of what was just loaded, unless memory may have changed", function()
    local function stores(between)
      local body = "%%old = load i64, ptr %%p\n%s\nstore i64 %%old, ptr %%p\nret i64 0"
      return number(define(body:format(between))):count "store"
    end
    assert.same({ 0, 1 }, { stores "", stores "call void @unknown()" })
  end)

  it("leaves volatile and atomic loads", function()
    local result = number(define [[
      store i64 %x, ptr %p
      %a = load volatile i64, ptr %p
      %b = load atomic i64, ptr %p monotonic, align 8
      %sum = add i64 %a, %b
      ret i64 %sum]])
    assert.equal(2, result:count "load")
  end)
end)

describe("memory that changes its type", function()
  local TYPES = [[
    !0 = !{!"root"}
    !1 = !{!"long", !0, i64 0}
    !2 = !{!"double", !0, i64 0}
    !3 = !{!1, !1, i64 0}
    !4 = !{!2, !2, i64 0}
    @cell = global i64 7
    @pointer = global ptr @cell
  ]]

  it("gets back a value that a store of another type has overwritten", function()
    local result = alone "number-values"(TYPES .. define [[
      %same = load ptr, ptr @pointer
      %old = load i64, ptr @cell, align 8, !tbaa !3
      store double 1.0, ptr %same, align 8, !tbaa !4
      store i64 %old, ptr @cell, align 8, !tbaa !3
      %new = load volatile i64, ptr @cell, align 8, !tbaa !3
      ret i64 %new]])
    assert.equal(7, result:call(0, 0, BYTES, BYTES))
  end)

  it("is loaded anew, though a load of the old type has left its branch", function()
    local passes = alone "make-selects number-values-after-loops hoist-invariants"
    local result = passes(TYPES .. define [[
      %same = load ptr, ptr @pointer
      br label %loop
    loop:
      %i = phi i64 [0, %entry], [%next, %join]
      %number = uitofp i64 %i to double
      store double %number, ptr %same, align 8, !tbaa !4
      br i1 %c, label %arm, label %join
    arm:
      %long = load i64, ptr @cell, align 8, !tbaa !3
      br label %join
    join:
      %step = phi i64 [%long, %arm], [1, %loop]
      %double = load double, ptr @cell, align 8, !tbaa !4
      %next = add i64 %i, %step
      %more = icmp ult i64 %next, %x
      br i1 %more, label %loop, label %done
    done:
      %last = fptoui double %double to i64
      ret i64 %last]])
    assert.same({ 1, 4 }, { result:count "select", result:call(5, 0, BYTES, BYTES) })
  end)
end)

describe("merge-loads", function()
  local merge = alone "merge-loads"

  it("makes a phi of what two arms store", function()
    local result = merge(define [[
      br i1 %c, label %one, label %other
    one:
      store i64 %x, ptr %p
      br label %join
    other:
      store i64 5, ptr %p
      br label %join
    join:
      %y = load i64, ptr %p
      ret i64 %y]])
    assert.same({ 0, 5 }, { result:count "load", result:call(3, 0, BYTES, BYTES) })
  end)

  local function counter(guard)
    return merge(define(([[
      br label %%loop
    loop:
      %%i = phi i64 [0, %%entry], [%%next, %%body]
      br %s label %%body
    body:
      %%old = load i64, ptr %%p
      %%new = add i64 %%old, %%i
      store i64 %%new, ptr %%p
      %%next = add i64 %%i, 1
      %%more = icmp ult i64 %%next, %%x
      br i1 %%more, label %%loop, label %%done
    done:
      ret i64 %%i]]):format(guard)))
  end

  it("keeps in a register what one round stores and the next loads", function()
    local result = counter ""
    assert.same({ 0, 1 }, { result:count("load", 1), result:count("load", 0) })
    assert.equal(3, result:call(4, 0, BYTES, BYTES))
  end)

  it("adds no load that the program might not have reached", function()
    assert.equal(0, counter("i1 %c, label %done,"):count("load", 0))
  end)
end)

describe("remove-dead-stores", function()
  local function stores(body)
    local result = alone "remove-dead-stores"(define(body .. "\nret i64 0"))
    return result:count "store" + result:count "memset"
  end

  it("removes what every path overwrites", function()
    local body = [[
      store i32 1, ptr %%p
      br i1 %%c, label %%one, label %%other
    one:
      store i64 2, ptr %%p
      ret i64 0
    other:
      %s]]
    assert.equal(2, stores(body:format "call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 9, i1 0)"))
    assert.equal(3, stores(body:format "store i16 3, ptr %p"))
  end)

  it("removes what a copy overwrites, and no more", function()
    local body = "%%a = alloca i64\nstore i64 1, ptr %%p\n"
      .. "call void @llvm.memcpy.p0.p0.i64(ptr %%p, ptr %%a, i64 %d, i1 false)"
    assert.same({ 0, 1 }, { stores(body:format(8)), stores(body:format(7)) })
  end)

  it("removes what is written to a local that ends unread", function()
    local body = "%a = alloca [8 x i64]\n%at = getelementptr i64, ptr %a, i64 %x\n"
    assert.equal(0, stores(body .. "store i64 1, ptr %at\ncall void @unknown()"))
    assert.equal(1, stores(body .. "store ptr %a, ptr %p\nstore i64 1, ptr %at"))
  end)

  for reason, between in pairs {
    ["a load that may alias"] = "%y = load volatile i64, ptr %q",
    ["a call"] = "call void @unknown()",
    ["a call that may not return"] = "call void @spin()",
    ["a fence"] = "fence release",
    ["a loop that may not end"] = "br label %l\nl: br i1 %c, label %l, label %out\nout:",
  } do
    it("keeps a store before " .. reason, function()
      assert.equal(2, stores("store i64 1, ptr %p\n" .. between .. "\nstore i64 2, ptr %p"))
    end)
  end

  it("keeps a volatile store", function()
    assert.equal(2, stores "store volatile i64 1, ptr %p\nstore i64 2, ptr %p")
  end)
end)
