local disagreement = require "spec.support.disagreement"
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local function refusal(target, ir)
  local words = { "compile", toolchain.file(".ll", ir), "--target", target }
  local result = toolchain.ldag { words, "-o", toolchain.temporary() }
  assert.are_not.equal(0, result.status)
  return result.errors
end

for _, target in ipairs(toolchain.all_target_names) do
  describe("memory on " .. target, function()
    it("keeps what a local was given between setjmp and longjmp", function()
      local source = [[
        #include <setjmp.h>
        int main(void) {
          jmp_buf place;
          int step = 1;
          if (setjmp(place)) return printf("%d", step), 0;
          step = 2;
          longjmp(place, 1);
        }]]
      local ir = toolchain.clang(target, source, { "-O0", "-include", "stdio.h" })
      assert.equal("2", toolchain.run_ir(target, ir))
    end)

    it("is copied, moved and set exactly, at every small size", function()
      local functions, checks = {}, {}
      for size = 0, 140 do
        functions[#functions + 1] = (
          ([[
          void copy_N(char *to, char *from) { __builtin_memcpy(to, from, N); }
          void move_N(char *to, char *from) { __builtin_memmove(to, from, N); }
          void set_N(char *to, char *from) { __builtin_memset(to, *from, N); }
          void fill_N(char *to, char *from) { __builtin_memset(to, 0xa5, N); }
        ]]):gsub("N", size)
        )
        checks[#checks + 1] = (
          ([[
          void copy_N(), move_N(), set_N(), fill_N();
          check(copy_N, N, 200, 0); check(move_N, N, 17, 0); check(move_N, N, 23, 0);
          check(set_N, N, 200, 1); check(fill_N, N, 200, 2);
        ]]):gsub("N", size)
        )
      end
      local driver = [[
        #include <stdio.h>
        #include <string.h>
        static int passed;
        static void check(void (*function)(char *, char *), int size, int from, int kind) {
          char actual[400], expected[400];
          for (int i = 0; i < 400; i++) actual[i] = expected[i] = i * 7 + 130;
          function(actual + 19, actual + from);
          if (kind == 0) memmove(expected + 19, expected + from, size);
          else memset(expected + 19, kind == 1 ? expected[from] : 0xa5, size);
          passed += memcmp(actual, expected, 400) == 0;
        }
        int main(void) {]] .. table.concat(checks) .. [[printf("%d", passed); }]]
      local ir = toolchain.clang(target, table.concat(functions))
      assert.are.equal(tostring(141 * 5), toolchain.run_ir(target, ir, driver))
    end)

    it("is not touched beyond an odd-sized value at the end of a page", function()
      local functions, checks = {}, {}
      for index, row in ipairs {
        { "i24", 3 },
        { "i40", 5 },
        { "i52", 7 },
        { "i72", 9 },
        { "i120", 15 },
        { "<3 x i8>", 3 },
        { "<7 x i16>", 14 },
        { "<3 x i32>", 12 },
        { "<19 x i8>", 19 },
        { "<3 x i24>", 9 },
        { "<11 x i3>", 5 },
      } do
        functions[index] = (
          ([[
          define void @double_N(ptr %p) {
            %old = load T, ptr %p, align 1
            %new = add T %old, %old
            store T %new, ptr %p, align 1
            ret void
          }
        ]]):gsub("[NT]", { N = index, T = row[1] })
        )
        checks[index] = ("void double_%d(); end[-%d] = 1; double_%d(end - %d);"):format(
          index,
          row[2],
          index,
          row[2]
        ) .. ('printf("%%d", end[-%d]); memset(end - 32, 0, 32);'):format(row[2])
      end
      local driver = [[
        #include <stdio.h>
        #include <string.h>
        #include <sys/mman.h>
        int main(void) {
          char *end = mmap(0, 2 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
          end += 1 << 16;
          if (mprotect(end, 1 << 16, PROT_NONE)) return 1;
      ]] .. table.concat(checks) .. "}"
      assert.are.equal(
        ("2"):rep(#checks),
        toolchain.run_ir(target, table.concat(functions), driver)
      )
    end)

    it("gives an i1 the lowest bit of its byte, as the interpreter does", function()
      local ir = [[
        define i32 @f(ptr %p) {
          %bit = load i1, ptr %p
          %result = select i1 %bit, i32 7, i32 4
          ret i32 %result
        }]]
      local driver = [[
        #include <stdio.h>
        int f(const char *);
        int main(void) { printf("%d%d%d%d", f("\0"), f("\1"), f("\6"), f("\377")); }]]
      assert.equal("4747", toolchain.run_ir(target, ir, driver))
    end)

    it("holds over-aligned locals, fixed and dynamic", function()
      local ir = toolchain.clang(
        target,
        [[
        void show(void *, int);
        void locals(int size) {
          _Alignas(256) char first[10];
          _Alignas(4096) char second[5000];
          show(first, 256);
          show(second, 4096);
          show(__builtin_alloca_with_align(size, 8 * 512), 512);
        }
      ]]
      )
      assert.are.equal(
        "0 0 0 ",
        toolchain.run_ir(
          target,
          ir,
          [[
        #include <stdio.h>
        void show(void *address, int alignment) { printf("%ld ", (long)address % alignment); }
        int main(void) { void locals(int); locals(33); }
      ]]
        )
      )
    end)

    it("is guarded by a canary above the locals", function()
      local ir = toolchain.clang(
        target,
        [[
        void fill(char *, int);
        int guarded(int size) {
          char buffer[32];
          fill(buffer, size);
          if (size == 1) return 7;
          return buffer[3];
        }
      ]],
        "O3g"
      )
      assert.are.equal(
        "7 120 smashed",
        toolchain.run_ir(
          target,
          ir,
          [[
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        int guarded(int);
        void fill(char *buffer, int size) { memset(buffer, 'x', size); }
        void __stack_chk_fail(void) { printf("smashed"); exit(0); }
        int main(void) {
          printf("%d ", guarded(1));
          printf("%d ", guarded(32));
          guarded(48);
        }
      ]]
        )
      )
    end)

    it("is exchanged atomically as a float or a byte", function()
      local ir = [[
        define float @exchange(ptr %p, float %new) {
          %old = atomicrmw xchg ptr %p, float %new seq_cst
          %now = load atomic float, ptr %p acquire, align 4
          %sum = fadd float %old, %now
          store atomic float %sum, ptr %p release, align 4
          ret float %old
        }
        define signext i8 @least(ptr %p, i8 signext %new) {
          %old = atomicrmw min ptr %p, i8 %new seq_cst
          ret i8 %old
        }
      ]]
      assert.are.equal(
        "1.5 3.5 5 -3 9",
        toolchain.run_ir(
          target,
          ir,
          [[
        #include <stdio.h>
        float exchange(float *, float);
        signed char least(signed char *, signed char);
        int main(void) {
          float real = 1.5, old = exchange(&real, 2);
          signed char bytes[] = {5, 9}, previous = least(bytes, -3);
          printf("%g %g %d %d %d", old, real, previous, bytes[0], bytes[1]);
        }
      ]]
        )
      )
    end)

    it("refuses an atomic access that no instruction can make", function()
      local load =
        "define %s @f(ptr %%p) {\n%%v = load atomic %s, ptr %%p acquire, align %d\nret %s %%v\n}"
      assert.matches(
        ":2:1: .*atomic.*i256",
        refusal(target, load:format("i256", "i256", 32, "i256"))
      )
      assert.matches(
        ":2:1: .*natural alignment",
        refusal(target, load:format("i64", "i64", 2, "i64"))
      )
    end)
  end)
end

describe("a short copy of a constant", function()
  local prelude = [[
    declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
    @text = internal constant [8 x i8] c"\81bcd\F5fg\00"
    @pointer = internal constant ptr @text
    @changing = internal global [8 x i8] c"ABCDEFGH", align 8]]
  local function copy(from, offset, size, is_volatile)
    local lines = {
      "%%to = alloca i64; store i64 %%a, ptr %%to; store i64 %%b, ptr @changing",
      "%%from = getelementptr i8, ptr %s, i64 %d",
      "call void @llvm.memcpy.p0.p0.i64(ptr %%to, ptr %%from, i64 %d, i1 %s)",
      "%%r = load volatile i64, ptr %%to",
    }
    return table.concat(lines, "; "):format(from, offset, size, is_volatile or false)
  end
  local function reads(body)
    local ir = ("%s\ndefine i64 @f(i64 %%a, i64 %%b) {; %s; ret i64 %%r; }"):format(prelude, body)
    local module = assert(ldag.new { target = "x86-64" }:parse((ir:gsub("; ", "\n"))))
    return assert(module:assembly()):find "\tmov%a+\t%a+[+%d]*%(%%rip%)" ~= nil
  end

  it("reads nothing, unless the copy is volatile or the bytes are not known", function()
    assert.is_false(reads(copy("@text", 1, 7)))
    assert.is_true(reads(copy("@text", 1, 7, true)))
    assert.is_true(reads(copy("@pointer", 1, 7)))
  end)

  it("gives its bytes", function()
    local bodies = { copy("@text", 0, 3), copy("@text", 1, 7), copy("@changing", 2, 5) }
    local options = { prelude = prelude, targets = toolchain.all_target_names }
    assert.is_nil(disagreement(bodies, { { -1, 0x0123456789abcdef } }, options))
  end)
end)
