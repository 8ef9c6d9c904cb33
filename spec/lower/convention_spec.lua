local toolchain = require "spec.support.toolchain"

for _, target in ipairs(toolchain.all_target_names) do
  describe("calls on " .. target, function()
    it("exchange narrow, wide and vector values with gcc's code", function()
      local declarations = [[
        typedef __int128 wide;
        typedef int four __attribute__((vector_size(16)));
        typedef struct { float x, y; } point;
        #define PARAMETERS _Bool a, signed char b, wide c, unsigned short d, wide e, long f, wide g, \
                           four h, point i
        #define BODY return a + 3 * b + 5 * c + 7 * d + (e >> 3) + f + (g << 2) + h[2] + (int)i.y;
        #define ARGUMENTS 1, -100, (wide)-5 << 70, 65000, (wide)9 << 90, -2, (wide)1 << 63, \
                          (four){1, 2, 3, 4}, (point){5, 6}
        wide ours(PARAMETERS), theirs(PARAMETERS), call_theirs(void);
      ]]
      local ir = toolchain.clang(target, declarations .. [[
        wide ours(PARAMETERS) { BODY }
        wide call_theirs(void) { return theirs(ARGUMENTS) + 1; }
      ]])
      assert.are.equal(
        "1 1",
        toolchain.run_ir(target, ir, declarations .. [[
        #include <stdio.h>
        wide theirs(PARAMETERS) { BODY }
        int main(void) {
          wide expected = theirs(ARGUMENTS);
          printf("%d %d", ours(ARGUMENTS) == expected, call_theirs() == expected + 1);
        }
      ]])
      )
    end)

    it("return more results than there are registers", function()
      local ir = [[
        %many = type { [12 x i64], i8, double, i512 }
        define %many @make(i64 %x) {
          %wide = zext i64 %x to i512
          %high = shl i512 %wide, 400
          %a = insertvalue %many zeroinitializer, i64 %x, 0, 11
          %b = insertvalue %many %a, i8 -2, 1
          %c = insertvalue %many %b, i512 %high, 3
          ret %many %c
        }
        define %many @forward(i64 %x) {
          %all = tail call %many @make(i64 %x)
          ret %many %all
        }
        define i64 @total(i64 %x) {
          %all = call %many @forward(i64 %x)
          %a = extractvalue %many %all, 0, 11
          %b = extractvalue %many %all, 1
          %c = extractvalue %many %all, 3
          %signed = sext i8 %b to i64
          %shifted = lshr i512 %c, 398
          %low = trunc i512 %shifted to i64
          %sum = add i64 %a, %signed
          %total = add i64 %sum, %low
          ret i64 %total
        }
      ]]
      local driver =
        '#include <stdio.h>\nlong total(long); int main(void) { printf("%ld", total(10)); }'
      assert.are.equal("48", toolchain.run_ir(target, ir, driver))
    end)

    it("take no stack in tail position, whatever the result type and the rules", function()
      local functions, calls = {}, {}
      for index, result in ipairs { "i1", "signext i8", "zeroext i32", "i64", "i128" } do
        local fields = { N = index, R = result, T = result:match "%S+$" }
        functions[index] = (
          ([[
          define internal R @must_N(i64 %n) {
            %done = icmp eq i64 %n, 0
            br i1 %done, label %stop, label %again
          again:
            %m = add i64 %n, -1
            %r = musttail call R @may_N(i64 %m)
            ret T %r
          stop:
            ret T 1
          }
          define dso_local R @may_N(i64 %n) {
          entry:
            %done = icmp slt i64 %n, 0
            br i1 %done, label %join, label %again
          again:
            %r = tail call R @must_N(i64 %n)
            br label %join
          join:
            %result = phi T [ 0, %entry ], [ %r, %again ]
            ret T %result
          }
        ]]):gsub("[NRT]", fields)
        )
        calls[index] = ('long may_%d(long); printf("%%ld", may_%d(3000000) & 1);'):format(
          index,
          index
        )
      end
      local driver = "#include <stdio.h>\nint main(void) {" .. table.concat(calls) .. "}"
      for _, options in ipairs { {}, { "--disable", "*" } } do
        assert.are.equal(
          "11111",
          toolchain.run_ir(target, table.concat(functions), driver, options)
        )
      end
    end)

    it("are refused where 'musttail' cannot be kept", function()
      local ir = [[
        declare [20 x i64] @callee()
        define [20 x i64] @caller() {
          %all = musttail call [20 x i64] @callee()
          ret [20 x i64] %all
        }
      ]]
      local words = { "compile", toolchain.file(".ll", ir), "--target", target }
      local result = toolchain.ldag { words, "-o", toolchain.temporary() }
      assert.are_not.equal(0, result.status)
      assert.matches(":2:%d+: .*musttail", result.errors)
    end)
  end)
end
