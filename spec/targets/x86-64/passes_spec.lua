-- The passes that choose among encodings: each can be switched off, and they are right in any order.
local toolchain = require "spec.support.toolchain"

local ir = [[
  declare void @note(i64)
  define i64 @sum(i64 %a, i64 %b) {
    %sum = add i64 %a, %b
    ret i64 %sum
  }
  define i64 @tested_sum(i64 %a, i64 %b) {
    %sum = add i64 %a, %b
    %is_zero = icmp eq i64 %sum, 0
    br i1 %is_zero, label %zero, label %other
  zero:
    %product = mul i64 %a, %b
    ret i64 %product
  other:
    ret i64 %sum
  }
  define void @count(i64 %n) {
  entry:
    br label %loop
  loop:
    %i = phi i64 [ %n, %entry ], [ %next, %loop ]
    call void @note(i64 %i)
    %next = add i64 %i, -1
    %more = icmp ne i64 %next, 0
    br i1 %more, label %loop, label %done
  done:
    call void @note(i64 0)
    ret void
  }
  define i64 @less(i64 %a, i64 %b) {
    %is_less = icmp slt i64 %a, %b
    %number = zext i1 %is_less to i64
    ret i64 %number
  }
]]
local driver = [[
  #include <stdio.h>
  long sum(long, long), tested_sum(long, long), less(long, long);
  void note(long n) { printf("%ld ", n); }
  int main(void) {
    count(2L), note(sum(3, 4)), note(tested_sum(3, -3)), note(tested_sum(3, 5));
    note(less(-1, 2)), note(less(2, -1));
  }
]]

-- The set of the mnemonics in the code, once it has given the right results.
local function mnemonics(options)
  assert.equal("2 1 0 7 -9 8 1 0 ", toolchain.run_ir("x86-64", ir, driver, options))
  local words = { "compile", toolchain.file(".ll", ir), "--target", "x86-64", "-S", "-o", "-" }
  local found = {}
  for mnemonic in toolchain.output(toolchain.ldag { words, options }):gmatch "\n\t(%l+)" do
    found[mnemonic] = true
  end
  return found
end

local function script(text)
  return { "-s", toolchain.file(".lua", 'target "x86-64"\n' .. text) }
end

describe("x86-64's choices of encoding", function()
  it("are all made by default", function()
    local found = mnemonics {}
    assert.is_true(found.leaq and found.decq and found.xorl)
    assert.is_nil(found.movzbl)
  end)

  it("are each left out with their pass", function()
    local found = mnemonics { "--disable", "x86-lea-and-inc" }
    assert.is_nil(found.leaq or found.decq or found.testq)
    found = mnemonics { "--disable", "x86-lea-and-inc", "--disable", "x86-reuse-flags" }
    assert.is_true(found.testq)
    found = mnemonics { "--disable", "x86-clear-by-xor" }
    assert.is_nil(found.xorl)
    assert.is_true(found.movzbl)
  end)

  it("are none of them made when everything is disabled", function()
    local found = mnemonics { "--disable", "*" }
    assert.is_nil(found.leaq or found.decq or found.xorl)
    assert.is_true(found.testq)
  end)

  it("follow a script's settings", function()
    local found = mnemonics(script [[
      disable "x86-lea-and-inc"
      pass "no-inc" { before = "x86-reuse-flags", builtin = "x86_shorten_sums", with = { lea = 1, inc = 0 } }
    ]])
    assert.is_true(found.leaq)
    assert.is_nil(found.decq)
  end)

  it("keep a sum whose flags are reused, though `lea` is chosen later", function()
    local found = mnemonics(script [[
      disable "x86-lea-and-inc"
      pass "last" { before = "emit", builtin = "x86_shorten_sums", with = { lea = 1, inc = 1 } }
    ]])
    assert.is_true(found.leaq)
    assert.is_nil(found.testq)
  end)
end)
