local toolchain = require "spec.support.toolchain"

local target = "x86-64"

local function listing(ir)
  local words = { "compile", toolchain.file(".ll", ir), "--target", target, "-S", "-o", "-" }
  return toolchain.output(toolchain.ldag(words))
end

local function run(source, driver, flags)
  return toolchain.run_ir(target, toolchain.clang(target, source, flags), driver)
end

describe("an x86-64 frame", function()
  local leaf =
    "define i32 @f(i32 %x) ATTRIBUTES {\n%s = alloca [100 x i8]\nstore volatile i32 %x, ptr %s\nret i32 %x\n}"

  it("keeps a leaf's locals in the red zone, unless it may not", function()
    assert.is_not.matches("subq", listing(leaf:gsub("ATTRIBUTES", "")))
    assert.matches("subq\t%$1%d%d, %%rsp", listing(leaf:gsub("ATTRIBUTES", "noredzone")))
  end)

  it("is refused where its offsets would not fit", function()
    local ir = leaf:gsub("ATTRIBUTES", ""):gsub("100", "3000000000")
    local result =
      toolchain.ldag { "compile", toolchain.file(".ll", ir), "--target", target, "-o", "-" }
    assert.matches("the stack frame is past the limit", result.errors)
  end)

  it("holds over-aligned locals, arrays of variable length and stack arguments together", function()
    local source = [[
      typedef struct { _Alignas(64) long word; } Wide;
      long check(void *, void *, long, long, long, long, long, Wide, long);
      long f(int n, long a, long b, long c, long d, long e, long on_stack) {
        _Alignas(128) char fixed[300000];
        long sum = 0;
        for (int i = 1; i <= n; i++) {
          char varying[i * 24];
          __builtin_memset(varying, -1, sizeof varying);
          sum += check(fixed, varying, a, b, c, d, e, (Wide){i}, on_stack);
        }
        return sum;
      }]]
    local driver = [[
      #include <stdio.h>
      typedef struct { _Alignas(64) long word; } Wide;
      long check(char *fixed, char *varying, long a, long b, long c, long d, long e, Wide w, long last) {
        Wide *volatile place = &w;
        if ((long)fixed % 128 || (long)varying % 16 || (long)place % 64 || *varying != -1) return 0;
        return a + b + c + d + e + w.word + last;
      }
      long f(int, long, long, long, long, long, long);
      int main(void) { printf("%ld", f(3, 1, 2, 3, 4, 5, 100)); }]]
    assert.equal("351", run(source, driver))
  end)

  it("can be unwound, with and without a frame pointer", function()
    local source = [[
      int depth(void);
      __attribute__((noinline)) int inner(int n) { volatile char bytes[n]; bytes[0] = 0; return depth() + bytes[0]; }
      int outer(int n) { if (n == 7) return inner(1) * 3; return inner(n) + inner(n + 1) * 100; }]]
    local driver = [[
      #include <execinfo.h>
      #include <stdio.h>
      static int base;
      int depth(void) { void *frames[32]; return backtrace(frames, 32) - base; }
      int outer(int);
      int main(void) { base = depth(); printf("%d", outer(5)); }]]
    assert.equal("202", run(source, driver))
    assert.equal("202", run(source, driver, { "-O2", "-fno-omit-frame-pointer" }))
  end)

  it("is reused by a tail call that permutes stack arguments", function()
    local source = [[
      typedef struct { long x[3]; } Big;
      long f(long n, long a, long b, long c, long d, long e, long x, long y, Big big) {
        if (!n) return x * 100 + y * 10 + big.x[2];
        __attribute__((musttail)) return f(n - 1, b, c, d, e, a, y, x, big);
      }]]
    local driver = [[
      #include <stdio.h>
      typedef struct { long x[3]; } Big;
      long f(long, long, long, long, long, long, long, long, Big);
      int main(void) { printf("%ld", f(1000001, 0, 0, 0, 0, 0, 1, 2, (Big){{0, 0, 3}})); }]]
    assert.equal("213", run(source, driver, "O0"))
  end)
end)

describe("x86-64 code", function()
  it("reaches thread-locals of every model from a shared library", function()
    local source = [[
      #define MODEL(name) __attribute__((tls_model(name)))
      __thread int general = 1;
      static __thread int local MODEL("local-dynamic") = 20;
      __thread int initial MODEL("initial-exec") = 300;
      static __thread int exec MODEL("local-exec") = 4000;
      int step(void) { return general++ + local++ + initial++ + exec++; }]]
    local driver = [[
      #include <pthread.h>
      #include <stdio.h>
      int step(void);
      static void *print(void *unused) { printf("%d ", step()); return unused; }
      int main(void) { pthread_t t; print(0); pthread_create(&t, 0, print, 0); pthread_join(t, 0); print(0); }]]
    local object = toolchain.compile(target, toolchain.clang(target, source, { "-O2", "-fPIC" }))
    for _, code in ipairs { object, toolchain.link(target, { "-shared", "-Wl,-z,text", object }) } do
      local program = toolchain.link(target, { toolchain.file(".c", driver), code })
      assert.equal("4321 4321 4325 ", toolchain.output(toolchain.execute(target, program)))
    end
  end)

  it("is the same when its listing is assembled", function()
    local ir = toolchain.clang(
      target,
      [[
      #include <stdarg.h>
      #include <stdio.h>
      static double table[9];
      __thread int count;
      __attribute__((noinline)) static double sum(int n, ...) {
        va_list list; va_start(list, n); double total = 0.25;
        while (n--) total += va_arg(list, double);
        return total;
      }
      int main(int n, char **words) {
        for (int i = 0; i < n; i++) switch (words[i][0]) {
          case 1: count++; break;
          case 2: table[3] = sum(2, table[i], 1.5); break;
          case 3: puts("three"); break;
          case 4: fputc(i, stderr); break;
          case 5: if (table[3] == table[n]) return puts(words[i]);
        }
        return count;
      }]]
    )
    local code = {}
    for index, input in ipairs { toolchain.compile(target, ir), toolchain.file(".s", listing(ir)) } do
      local program = toolchain.link(target, { input })
      local text = toolchain.run { toolchain.tool(target, "objdump"), "-d", "-j.text", program }
      -- Data may be laid out differently.
      code[index] = text:match "<sum>:.*"
        and text:gsub("^.-:\n", ""):gsub("\t[%x ]*\t(%w+ +[^\n]*%%rip[^\n]*)", "\t%%rip")
    end
    assert.is_string(code[1])
    assert.equal(code[1], code[2])
  end)
end)
