-- The instructions that hot loops depend on. select_spec.lua and vector_spec.lua run such code.
require "ldag.spec"

describe("x86-64 code", function()
  local options = { target = "x86-64" }

  for title, case in pairs {
    ["rotates"] = { "roll", "fshl(x<i32>, x, 13)" },
    ["folds a shared offset into each address"] = {
      "movl 4(%rdi,%rdx,4), %eax; addl 4(%rsi,%rdx,4), %eax",
      [[
      define i32 @f(ptr %p, ptr %q, i64 %i) {
        %j = add i64 %i, 1
        %a = getelementptr i32, ptr %p, i64 %j
        %b = getelementptr i32, ptr %q, i64 %j
        %x = load volatile i32, ptr %a
        %y = load i32, ptr %b
        %r = add i32 %x, %y
        ret i32 %r
      }]],
    },
    ["tests one byte of a word in memory"] = {
      "testb $2, 1(%rdi)",
      "select(eq(band(load<i32>(p), 512), 0), x<i64>, y)",
    },
    ["tests the bit that a shift brings down"] = {
      "btl",
      "select(ne(band(lshr(10880<i32>, n), 1), 0), x<i64>, y)",
    },
    ["tests the bit that a shift and a cut leave"] = {
      "btq",
      "select(trunc<i1>(lshr(a<i64>, n)), x<i64>, y)",
    },
    ["folds a load into a long constant"] = {
      "movabsq; xorq (%rdi), %rax",
      "bxor(load<i64>(p), 0x123456789a)",
    },
    ["adds the carry of a compare"] = { "cmpq; adcq", "add(x<i64>, zext(ult(a<i64>, b)))" },
    ["divides once for a quotient and its remainder"] = {
      "divl; ...; imull",
      "add(urem(x<i32>, y), udiv(x, y))",
    },
    ["takes an absolute value with one mask"] = { "andps; retq", "fabs(x<double>)" },
    ["multiplies small vector lanes as words"] = {
      "pmaddwd",
      "mul(zext<4 x i32>(v<4 x i8>), 1000)",
    },
    ["gathers a mask in one step"] = { "pcmpeqb; pmovmskb", "bitcast<i16>(eq(v<16 x i8>, w))" },
    ["keeps a prefetch"] = {
      "prefetcht1 64(%rdi)",
      [[
      declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
      define void @f(ptr %p) {
        %q = getelementptr i8, ptr %p, i64 64
        call void @llvm.prefetch.p0(ptr %q, i32 0, i32 2, i32 1)
        ret void
      }]],
    },
  } do
    it(title, function()
      local instructions = {}
      for instruction in case[1]:gmatch " *([^;]+)" do
        instructions[#instructions + 1] = instruction
      end
      assert.emits(instructions, case[2], options)
    end)
  end

  it("compares once for a three-way branch", function()
    local ir = [[
      declare void @less()
      declare void @greater()
      define void @f(i32 %x, i32 %y) {
        %same = icmp eq i32 %x, %y
        br i1 %same, label %done, label %differ
      differ:
        %below = icmp slt i32 %x, %y
        br i1 %below, label %low, label %high
      low:
        tail call void @less()
        ret void
      high:
        tail call void @greater()
        ret void
      done:
        ret void
      }]]
    assert.emits({ "cmpl" }, ir, options)
    assert.is_not.emits({ "cmpl", "...", "cmpl" }, ir, options)
  end)
end)
