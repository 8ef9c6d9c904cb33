-- Calls of the C library that are expanded in place, and counters that loops share.
require "ldag.spec"
local toolchain = require "spec.support.toolchain"

local function compare(name, size, attributes)
  return ([[
    declare i32 @NAME(ptr, ptr, i64)
    define i32 @f(ptr %p, ptr %q) {
      %r = call i32 @NAME(ptr %p, ptr %q, i64 SIZE) ATTRIBUTES
      ret i32 %r
    }]]):gsub("%u+", { NAME = name, SIZE = size, ATTRIBUTES = attributes or "" }) .. ""
end

local program = [[
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#define SIZES(X) X(1) X(2) X(3) X(4) X(5) X(7) X(8) X(9) X(16) X(17) X(24) X(25) X(32)
#define DEFINE(n) \
  __attribute__((noinline)) int same##n(char *p, char *q) { return !memcmp(p, q, n); } \
  __attribute__((noinline)) int order##n(char *p, char *q) { return memcmp(p, q, n); }
SIZES(DEFINE)
__attribute__((noinline)) double root(double x) { return sqrt(x); }
__attribute__((noinline)) float sum_of_roots(float x) { return sqrtf(x) + sqrtf(x + 5); }
int main(void) {
  int wrong = 0;
  for (int at = 0; at < 34; at++) {
    char p[40] = {0}, q[40] = {0};
    p[at] = (char)0x80, q[at + 1] = 1;
#define CHECK(n) wrong += same##n(p, q) != (at >= n) || (order##n(p, q) > 0) != (at < n) || \
                          (order##n(q, p) < 0) != (at < n);
    SIZES(CHECK)
  }
  errno = 0;
  printf("%d %g %g %g ", wrong, root(6.25), root(-0.0), sum_of_roots(4));
  printf("%d ", errno);
  printf("%d ", isnan(root(-1)) != 0);
  printf("%d\n", errno == EDOM);
}
]]

describe("the C library", function()
  it("is not called to compare a few bytes", function()
    assert.fires("inline-bcmp-*", compare("bcmp", 13))
    assert.fires("inline-memcmp-*", compare("memcmp", 4))
  end)

  it("is called for a long block, another name, or a call that says so", function()
    assert.is_not.fires("inline-*", compare("bcmp", 33))
    assert.is_not.fires("inline-*", compare("bcmp2", 4))
    assert.is_not.fires("inline-*", compare("bcmp", 4, "nobuiltin"))
  end)

  it("is not a function of that name in the module", function()
    local own = compare("bcmp", 4):gsub("declare([^\n]*)", "define%1 { ret i32 7 }")
    assert.is_not.fires("inline-*", own)
  end)

  for _, target in ipairs(toolchain.all_target_names) do
    it("gives its own results, and sets errno, on " .. target, function()
      local object = toolchain.compile(target, toolchain.clang(target, program))
      local result = toolchain.execute(target, toolchain.link(target, { object }))
      assert.equal("0 2.5 -0 5 0 1 1\n", toolchain.output(result))
    end)
  end
end)

describe("a loop's counter", function()
  local function loop(step)
    return ([[
      define void @f(ptr %p, i64 %n) {
      entry:
        br label %loop
      loop:
        %i = phi i64 [0, %entry], [%next, %loop]
        %count = phi i64 [0, %entry], [%counted, %loop]
        store volatile i64 %i, ptr %p
        %next = add nuw nsw i64 %i, STEP
        %counted = add i64 %count, 4
        %done = icmp eq i64 %counted, %n
        br i1 %done, label %exit, label %loop
      exit:
        ret void
      }]]):gsub("STEP", step) .. ""
  end

  it("is the index that takes the same steps, without that one's promises", function()
    assert.combines(loop(4), "br(eq(s:add(i:phi(_, _), 4), n)) when uses(i) == 2 and not s.nsw")
  end)

  it("stays apart from an index that takes other steps", function()
    assert.is_not.fires("share-counter", loop(8))
  end)

  it("does not take on the promises of an index that steps in another block", function()
    local ir = loop(4):gsub("%%counted =", "br label %%end end: %0"):gsub("%%loop%]", "%%end]")
    assert.combines(ir, "br(eq(add(phi(_, s:add(_, 4)), 4), n)) when not s.nuw and not s.nsw")
  end)

  it("stays apart from an index that makes another promise", function()
    local ir = loop(4):gsub("nuw nsw", "nsw"):gsub("add i64", "add nuw i64")
    assert.is_not.fires("share-counter", ir)
  end)
end)
