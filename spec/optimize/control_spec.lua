local alone = require "spec.optimize.alone"

describe("propagate-constants", function()
  local propagate = alone "propagate-constants"

  it("finds a constant that goes round a loop, which only a dead branch would spoil", function()
    local result = propagate [[
      define i64 @f(i64 %n) {
      entry: br label %loop
      loop:
        %i = phi i64 [0, %entry], [%next, %latch]
        %mode = phi i64 [1, %entry], [%kept, %latch]
        %is_one = icmp eq i64 %mode, 1
        br i1 %is_one, label %latch, label %change
      change:
        %other = mul i64 %mode, %n
        br label %latch
      latch:
        %kept = phi i64 [%mode, %loop], [%other, %change]
        %next = add i64 %i, 1
        %more = icmp slt i64 %next, %n
        br i1 %more, label %loop, label %done
      done: ret i64 %kept
      }]]
    assert.same({ 0, 1, 1 }, { result:count "mul", result:count "br", result:call(5) })
  end)

  for declaration, loads in pairs {
    ["internal constant"] = 0,
    ["weak_odr constant"] = 0,
    ["weak constant"] = 1,
    ["internal global"] = 1,
    ["externally_initialized constant"] = 1,
  } do
    it(("leaves %d loads of an %s"):format(loads, declaration), function()
      local result = propagate(([[
        @table = %s [2 x i64] [i64 7, i64 8]
        define i64 @f() {
          %%second = getelementptr i64, ptr @table, i64 1
          %%value = load i64, ptr %%second
          ret i64 %%value
        }]]):format(declaration))
      assert.same({ loads, 8 }, { result:count "load", result:call() })
    end)
  end
end)

describe("thread-jumps", function()
  local thread = alone "thread-jumps"
  local text = [[
    declare void @note() %s
    define i64 @f(i64 %%x, i64 %%y) {
    entry:
      %%small = icmp ult i64 %%x, 10
      br i1 %%small, label %%second, label %%join
    second:
      %%odd = trunc i64 %%y to i1
      br label %%join
    join:
      %%both = phi i1 [false, %%entry], [%%odd, %%second]
      %%sum = add i64 %%x, %%y
      %s
      br i1 %%both, label %%yes, label %%no
    yes: ret i64 %%sum
    no:
      %%product = mul i64 %%sum, 3
      ret i64 %%product
    }]]

  it("takes an edge that decides a branch past it, with the values of the block", function()
    local result = thread(text:format("", ""))
    assert.equal(2, result:count "add")
    assert.same({ 4, 12, 63 }, { result:call(3, 1), result:call(2, 2), result:call(20, 1) })
  end)

  it("does not copy a call that must have no copy", function()
    assert.equal(2, thread(text:format("", "call void @note()")):count "call")
    assert.equal(1, thread(text:format("noduplicate", "call void @note()")):count "call")
  end)
end)

describe("make-selects", function()
  local select = alone "merge-blocks make-selects"
  local function diamond(arm, weights)
    return select(([[
      define i64 @f(i64 %%x, ptr %%p) {
      entry:
        %%zero = icmp eq i64 %%x, 0
        br i1 %%zero, label %%join, label %%arm %s
      arm:
        %s
        br label %%join
      join:
        %%result = phi i64 [1, %%entry], [%%value, %%arm]
        ret i64 %%result
      }
      !0 = !{!"branch_weights", i32 1, i32 2000}]]):format(weights or "", arm))
  end

  it("runs a short arm either way", function()
    local result = diamond "%value = sub nuw i64 %x, 1"
    assert.same({ 0, 1, 8 }, { result:count "br", result:call(0, ""), result:call(9, "") })
  end)

  for _, arm in ipairs {
    "%value = udiv i64 9, %x",
    "%value = load i64, ptr %p",
    "store i64 0, ptr %p\n%value = add i64 %x, 1",
  } do
    it("keeps the branch around " .. arm:gsub("\n.*", ""), function()
      assert.equal(1, diamond(arm):count "br")
    end)
  end

  it("keeps a branch that nearly always goes one way", function()
    assert.equal(1, diamond("%value = add i64 %x, 1", ", !prof !0"):count "br")
  end)
end)

-- Adds up `%i` while it is below `%n`, and gives -1 as soon as the check fails.
local function counted(options)
  return ([[
    define i64 @f(i64 %%n, i64 %%other) {
    entry: br label %%test
    test:
      %%i = phi i64 [%s, %%entry], [%%next, %%inside]
      %%sum = phi i64 [0, %%entry], [%%total, %%inside]
      %%more = icmp slt i64 %%i, %s
      br i1 %%more, label %%body, label %%done
    body:
      %%ok = icmp ult i64 %%i, %s
      br i1 %%ok, label %%inside, label %%fail
    inside:
      %%total = add i64 %%sum, %%i
      %%next = add i64 %%i, %s
      br label %%test
    fail: ret i64 -1
    done: ret i64 %%sum
    }]]):format(
    options.start or 0,
    options.limit or "%n",
    options.bound or "%n",
    options.step or 1
  )
end

describe("end-at-traps", function()
  it("lets the code after a check rely on it", function()
    local result = alone "end-at-traps remove-checks" [[
      declare void @llvm.trap()
      define i64 @f(i64 %i) {
        %outside = icmp uge i64 %i, 10
        br i1 %outside, label %fail, label %on
      fail:
        call void @llvm.trap()
        br label %on
      on:
        %inside = icmp ult i64 %i, 20
        br i1 %inside, label %yes, label %no
      yes: ret i64 %i
      no: ret i64 -1
      }]]
    assert.same({ 1, 1, 7 }, { result:count "br", result:count "trap", result:call(7) })
  end)
end)

describe("remove-checks", function()
  local remove = alone "simplify remove-checks"

  it("removes a check that the counter's range decides", function()
    local result = remove(counted {})
    assert.same({ 1, 10 }, { result:count "br", result:call(5, 0) })
  end)

  for name, options in pairs {
    ["that may start below zero"] = { start = "%other" },
    ["against another bound"] = { bound = "%other" },
  } do
    it("keeps that of a counter " .. name, function()
      assert.equal(2, remove(counted(options)):count "br")
    end)
  end

  for flag, branches in pairs { nsw = 1, [""] = 2 } do
    it(
      ("leaves %d of a loop that counts down from `sub %s n, 1`"):format(branches, flag),
      function()
        local text = counted { start = "%last", step = -1 }
          :gsub("entry:", ("%%0 %%%%last = sub %s i64 %%%%n, 1\n"):format(flag))
          :gsub("slt i64 %%i, %%n", "sge i64 %%i, 0")
        local result = remove(text)
        assert.same({ branches, 10 }, { result:count "br", result:call(5, 0) })
      end
    )
  end

  it("keeps that of a counter that may wrap", function()
    local result = remove(counted { step = 1 << 62 })
    assert.same({ 2, -1 }, { result:count "br", result:call(math.maxinteger, 0) })
  end)
end)

describe("rotate-loops", function()
  it("copies the test in front of the loop", function()
    local result = alone "rotate-loops"(counted {})
    assert.same({ 1, 1 }, { result:count("slt", 0), result:count("slt", 1) })
    assert.same({ 0, 10 }, { result:call(0, 0), result:call(5, 0) })
  end)
end)

describe("unroll-loops", function()
  local unroll = alone "unroll-loops"

  it("writes out a short loop, with its other ways out", function()
    local result = unroll(counted { limit = 4 })
    assert.same({ 0, 4 }, { result:count("br", 1), result:count("br", 0) })
    assert.same({ 6, -1 }, { result:call(4, 0), result:call(3, 0) })
  end)

  it("sees the count in the whole pipeline too", function()
    local module = assert(require("ldag").new { optimize = 2 }):parse(counted { limit = 16 })
    assert.not_matches("phi", assert(module:combine()))
  end)

  it("writes out a loop over a table of addresses with offsets", function()
    local entries = {}
    for index = 1, 16 do
      entries[index] = ("ptr getelementptr (i8, ptr @digits, i64 %d)"):format(17 - index)
    end
    local result = unroll(([[
      @digits = global [17 x i8] c"01234567812345678"
      @table = constant [16 x ptr] [%s]
      define i64 @f() {
      entry:
        br label %%loop
      loop:
        %%i = phi i64 [0, %%entry], [%%next, %%loop]
        %%sum = phi i64 [0, %%entry], [%%total, %%loop]
        %%place = getelementptr ptr, ptr @table, i64 %%i
        %%address = load ptr, ptr %%place
        %%digit = load i8, ptr %%address
        %%wide = zext i8 %%digit to i64
        %%total = add i64 %%sum, %%wide
        %%next = add i64 %%i, 1
        %%more = icmp ult i64 %%next, 16
        br i1 %%more, label %%loop, label %%done
      done:
        ret i64 %%total
      }]]):format(table.concat(entries, ", ")))
    assert.same({ 0, 16 * 48 + 72 }, { result:count "br", result:call() })
  end)

  it("leaves a long loop, and one that does not end", function()
    assert.equal(2, unroll(counted { limit = 400 }):count("br", 1))
    assert.equal(2, unroll(counted { limit = 4, step = 0 }):count("br", 1))
  end)
end)

describe("tail calls", function()
  local function factorial(options)
    return ([[
      @kept = global ptr null
      define %s i64 @f(i64 %%n) {
      entry:
        %%slot = alloca i64
        %s
        br label %%test
      test:
        %%stop = icmp eq i64 %%n, 0
        br i1 %%stop, label %%done, label %%more
      more:
        %%less = add i64 %%n, -1
        %%rest = %s call i64 @f(i64 %%less)
        %%product = %s i64 %%n, %%rest
        br label %%done
      done:
        %%result = phi i64 [1, %%test], [%%product, %%more]
        ret i64 %%result
      }]]):format(
      options.linkage or "",
      options.first or "",
      options.tail or "",
      options.op or "mul"
    )
  end
  local loop = alone "remove-tail-recursion"

  it("become a loop, with a running product", function()
    local result = loop(factorial {})
    assert.same({ 0, 720, 1 }, { result:count "call", result:call(6), result:call(0) })
  end)

  for name, options in pairs {
    ["the operation is not associative"] = { op = "sub" },
    ["another definition may be the callee"] = { linkage = "weak" },
    ["the callee may find a local"] = { first = "store ptr %slot, ptr @kept" },
    ["the product would follow a musttail call"] = {
      first = [[
        %large = icmp ugt i64 %n, 20
        br i1 %large, label %leave, label %stay
      leave:
        %other = musttail call i64 inttoptr (i64 64 to ptr)(i64 %n)
        ret i64 %other
      stay:]],
      calls = 2,
    },
  } do
    it("stay where " .. name, function()
      assert.equal(options.calls or 1, loop(factorial(options)):count "call")
    end)
  end

  local function is_marked(body)
    local backend = assert(require("ldag").new { optimize = 2 })
    local module = assert(backend:parse(([[
      declare void @g(ptr)
      declare void @look(ptr captures(none))
      define void @f(ptr %%p) {
        %%slot = alloca i64
        %s
        ret void
      }]]):format(body)))
    return assert(module:combine()):find "%stail call" ~= nil
  end

  it("are marked where the callee cannot reach the frame", function()
    assert.is_true(is_marked "call void @g(ptr %p)")
    assert.is_true(is_marked "call void @look(ptr %slot)\ncall void @g(ptr %p)")
    assert.is_false(is_marked "call void @look(ptr %slot)")
    assert.is_false(is_marked "call void @g(ptr %slot)\ncall void @g(ptr %p)")
    assert.is_false(is_marked "notail call void @g(ptr %p)")
  end)
end)
