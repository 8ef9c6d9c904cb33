-- Ends of blocks that look alike and are not. spec/allocate/maze_spec.lua has random cases.
local toolchain = require "spec.support.toolchain"

local function prints(expected, ir, driver)
  for _, target in ipairs(toolchain.all_target_names) do
    assert.equal(expected, toolchain.run_ir(target, ir, driver), target)
  end
end

describe("the ends of blocks", function()
  it("stay apart where selects differ only in the order of their arms", function()
    local ir = [[
      define i64 @f(i64 %a, i64 %b, i32 %c, i32 %way, ptr %p) {
        switch i32 %way, label %join [ i32 1, label %left i32 2, label %right ]
      left:
        store volatile i32 1, ptr %p
        %left_zero = icmp eq i32 %c, 0
        %left_value = select i1 %left_zero, i64 %b, i64 %a
        br label %join
      right:
        store volatile i32 2, ptr %p
        %right_zero = icmp eq i32 %c, 0
        %right_value = select i1 %right_zero, i64 %a, i64 %b
        br label %join
      join:
        %value = phi i64 [ %a, %0 ], [ %left_value, %left ], [ %right_value, %right ]
        %tens = mul i64 %value, 10
        %both = add i64 %tens, %b
        store volatile i64 %both, ptr %p
        ret i64 %both
      }]]
    local driver = [[
      long f(long, long, int, int, long *), cell;
      int main(void) { for (int i = 0; i < 6; i++) printf("%ld ", f(1, 2, i % 2, i / 2, &cell)); }]]
    prints("12 12 22 12 12 22 ", ir, driver)
  end)

  it("widen a condition in each copy, though only one of them repeats the compare", function()
    local ir = [[
      define i32 @f(i32 %a, i32 %b, i32 %c, ptr %p) {
        %first = icmp ugt i32 %c, 5
        br i1 %first, label %early, label %test
      early:
        store volatile i32 1, ptr %p
        br label %join
      test:
        store volatile i32 3, ptr %p
        %less = icmp slt i32 %a, %b
        br i1 %less, label %other, label %join
      other:
        store volatile i32 2, ptr %p
        ret i32 7
      join:
        %above = icmp sgt i32 %a, %b
        %result = zext i1 %above to i32
        ret i32 %result
      }]]
    -- Unoptimised, `pass` leaves `a` in the register of results.
    local driver = [[
      int f(int, int, int, int *), cell;
      int pass(int a, int b, int c) { return f(a, b, c, &cell); }
      int main(void) { for (int i = 0; i < 4; i++) printf("%d ", pass(-9 + i % 2, -9, i / 2 * 9)); }]]
    prints("0 1 0 1 ", ir, driver)
  end)
end)
