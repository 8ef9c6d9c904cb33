-- What only aarch64 has: joined accesses, logical immediates, short branches, short vectors, and
-- branch protection.
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local function listing(ir)
  return assert(assert(assert(ldag.new { target = "aarch64" }):parse(ir)):assembly())
end

local function run(ir, driver)
  return toolchain.run_ir("aarch64", ir, driver)
end

describe("accesses on aarch64", function()
  local sum = [[
    define i64 @f(ptr %p) {
      %q = getelementptr i8, ptr %p, i64 8
      %a = load KIND i64, ptr %q
      %b = load KIND i64, ptr %p
      %r = sub i64 %a, %b
      ret i64 %r
    }]]

  it("are joined with their neighbours", function()
    assert.matches("ldp ", listing((sum:gsub("KIND", ""))))
    local driver = 'long f(long *); int main() { printf("%ld", f((long[]){3, 10})); }'
    assert.equal("7", run(sum:gsub("KIND", ""), "#include <stdio.h>\n" .. driver))
  end)

  it("stay apart if they are volatile", function()
    assert.not_matches("ldp ", listing((sum:gsub("KIND", "volatile"))))
  end)
end)

describe("a constant on aarch64", function()
  it("is right as a logical immediate of every shape, and beside one", function()
    local values = {}
    for log2 = 1, 6 do
      local size = 1 << log2
      for ones = 1, size - 1, size // 8 + 1 do
        local value = 0
        for place = 0, 63, size do
          value = value | (1 << ones) - 1 << place
        end
        local turn = ones * 7 % 64
        value = value << turn | value >> 64 - turn
        table.move({ value, value ~ 1 << 40, value & 0xffffffff }, 1, 3, #values + 1, values)
      end
    end
    local body, expected = {}, {}
    for index, value in ipairs(values) do
      body[index] = ([[
        %aN = xor i64 %x, WIDE
        %bN = xor i32 %y, WORD
        call void @show(i64 WIDE, i64 %aN, i32 WORD, i32 %bN)
      ]]):gsub("%u+", { N = index, WIDE = value, WORD = value & 0xffffffff })
      expected[index] = ("%x %x %x %x\n"):format(
        value,
        ~value,
        value & 0xffffffff,
        ~value & 0xffffffff
      )
    end
    local ir = "declare void @show(i64, i64, i32, i32)\ndefine void @f(i64 %x, i32 %y) {\n"
    local driver = [[#include <stdio.h>
      void f(long, int);
      void show(long a, long b, int c, int d) { printf("%lx %lx %x %x\n", a, b, c, d); }
      int main() { f(-1, -1); }]]
    assert.equal(table.concat(expected), run(ir .. table.concat(body) .. "ret void\n}", driver))
  end)
end)

describe("a vector on aarch64", function()
  it("is extended rightly from each width of lane to each wider one", function()
    local functions, checks = {}, {}
    for _, shape in ipairs { "8 16", "8 32", "8 64", "16 32", "16 64", "32 64" } do
      for _, lanes in ipairs { 2, 4, 8, 16 } do
        for operation, kind in pairs { sext = "int", zext = "uint" } do
          local from, to = shape:match "(%d+) (%d+)"
          local words = { OP = operation, KIND = kind, N = lanes, FROM = from, TO = to }
          functions[#functions + 1] = ([[
            define void @OP_N_FROM_TO(ptr %p, ptr %q) {
              %x = load <N x iFROM>, ptr %p, align 1
              %y = OP <N x iFROM> %x to <N x iTO>
              store <N x iTO> %y, ptr %q, align 1
              ret void
            }
          ]]):gsub("%u+", words)
          checks[#checks + 1] = ([[{
            void OP_N_FROM_TO(void *, void *);
            KINDFROM_t x[N]; KINDTO_t y[N];
            for (int i = 0; i < N; i++) x[i] = 0x9e3779b9 * (i + 1);
            OP_N_FROM_TO(x, y);
            for (int i = 0; i < N; i++) if (x[i] != y[i]) printf("OP_N_FROM_TO ");
          }]]):gsub("KIND", kind):gsub("%u+", words)
        end
      end
    end
    local driver = '#include <stdint.h>\n#include <stdio.h>\nint main() { %s printf("done"); }'
    assert.equal("done", run(table.concat(functions), driver:format(table.concat(checks))))
  end)
end)

describe("a processor of aarch64", function()
  it("may be named, and gets the same code", function()
    local ir = "define i64 @f(ptr %p) {\n%x = atomicrmw add ptr %p, i64 1 seq_cst\nret i64 %x }"
    local backend = assert(ldag.new { target = "aarch64", cpu = "neoverse-n1" })
    assert.equal(listing(ir), assert(backend:parse(ir)):assembly())
  end)

  it("is not asked for what ldag cannot give", function()
    for _, case in ipairs {
      { "void g(void) __arm_streaming; void f(void) { g(); }", "Arm's matrix extension" },
      { '__arm_new("za") void f(void) {}', "Arm's matrix extension" },
      { "__attribute__((aarch64_vector_pcs)) void f(void) {}", "convention aarch64_vector_pcs" },
      { "void f(void) {}", "+execute-only is not supported", "-mexecute-only" },
    } do
      local ir = toolchain.clang("aarch64", case[1], { "-O1", "-march=armv9-a+sme", case[3] })
      assert.matches(case[2], select(2, assert(ldag.new()):parse(ir)), 1, true)
    end
  end)
end)

describe("a branch on aarch64", function()
  it("reaches past the 32 KB of a bit test", function()
    local ir = [[
      define i32 @f(i32 %x, ptr %p) {
      entry:
        br label %loop
      loop:
        %n = phi i32 [0, %entry], [%m, %loop]
        ]] .. ("store volatile i32 %n, ptr %p\n"):rep(9000) .. [[
        %m = add i32 %n, %x
        %bit = and i32 %m, 16
        %again = icmp eq i32 %bit, 0
        br i1 %again, label %loop, label %done
      done:
        ret i32 %m
      }]]
    assert.matches("tbnz [^\n]*%.%+8\n\tb ", listing(ir))
    local driver =
      '#include <stdio.h>\nint f(int, int *), n; int main() { printf("%d", f(3, &n)); }'
    assert.equal("18", run(ir, driver))
  end)
end)

describe("calls between ldag and gcc on aarch64", function()
  it("agree on booleans, short vectors and aligned aggregates", function()
    local source = [[
      typedef int Short __attribute__((vector_size(8)));
      typedef long Lone __attribute__((vector_size(8)));
      typedef struct { Short a, b; } Two;
      typedef struct { _Alignas(16) double a; double b; } Aligned;
      #define ALL Lone l, Two t, Two u, Two v, Two w, Short s, float x, Short z, Aligned g, _Bool k
      long THEIRS(ALL);
      long OURS(ALL) { return l[0] + t.b[1] * 10 + w.a[0] * 100 + w.b[1] * 1000 + s[1] * 10000
                              + (long)x * 100000 + z[0] * 1000000 + g.b * 10000000 + k * 100000000; }
      long CALLER(int n) {
        Two t = {{1, 2}, {3, 4}};
        return THEIRS((Lone){5}, t, t, t, t, (Short){6, 7}, 2, (Short){8, 9}, (Aligned){1, 3}, n & 1);
      }
    ]]
    local ours = "#define OURS a\n#define THEIRS b\n#define CALLER c\n"
    local theirs = "#define OURS b\n#define THEIRS a\n#define CALLER d\n#include <stdio.h>\n"
    local main = 'long c(int); int main() { printf("%ld %ld", c(7), d(7)); }'

    assert.equal(
      "138274145 138274145",
      run(toolchain.clang("aarch64", ours .. source, "O2", "clang-22"), theirs .. source .. main)
    )
  end)
end)

describe("branch protection on aarch64", function()
  -- With no C library, all of the program is marked, and so QEMU checks each indirect branch.
  local source = [[
    volatile int seed = 3, sink;
    static int twice(int x) { return 2 * x; }
    int (*volatile pointer)(int) = twice;
    __attribute__((noinline)) int through(int x) { return pointer(x); }
    __attribute__((noinline)) int choose(int x) {
      switch (x) {
      case 0: sink = 9; return through(1);
      case 1: sink = 2; sink = 4; return 7;
      case 2: return through(sink) + 5;
      case 3: return through(10) + pointer(5);
      case 4: sink = 8; return sink;
      case 5: return sink * sink;
      }
      return 0;
    }
    __attribute__((noinline)) int jump(int x) {
      static void *const labels[] = {&&even, &&odd};
      goto *labels[x & 1];
      even: return through(0);
      odd: return choose(x) + 12;
    }
    int entry(void) { return jump(seed); }
  ]]
  local start = [[
    .globl _start
    _start: bti c; bl entry; mov x8, #93; svc #0
    .section .note.gnu.property, "a"
    .p2align 3
    .word 4, 16, 5; .asciz "GNU"; .word 0xc0000000, 4, 3, 0
  ]]
  local function protected(how)
    return toolchain.clang("aarch64", source, { "-O2", "-mbranch-protection=" .. how }, "clang-22")
  end

  it("marks every target, signs return addresses, and tells the linker", function()
    local ir = protected "standard"
    local inputs = { toolchain.compile("aarch64", ir), toolchain.file(".s", start) }
    local program = toolchain.link("aarch64", { inputs, "-nostdlib", "-static" })
    assert.matches(
      "BTI, PAC",
      toolchain.run { toolchain.tool("aarch64", "readelf"), "-n", program }
    )
    assert.equal(42, toolchain.execute("aarch64", program).status)
    assert.matches("\nchoose:.-paciasp\n\t.cfi_negate_ra_state.-ldrsw", listing(ir))
  end)

  it("signs in a function that calls nothing only if asked", function()
    local function signs(how)
      return listing(protected(how)):match("\ntwice:.-\tret"):find "paciasp" ~= nil
    end
    assert.same({ false, true }, { signs "pac-ret", signs "pac-ret+leaf" })
  end)

  it("refuses the B key, and is refused on other targets", function()
    local _, problem = assert(ldag.new { target = "aarch64" }):parse(protected "pac-ret+b-key")
    assert.matches("b_key.* is not supported", problem)
    local ir = 'define void @f() "branch-target-enforcement" {\n  ret void\n}'
    _, problem = assert(ldag.new { target = "x86-64" }):parse(ir)
    assert.matches("is not supported on x86%-64", problem)
  end)
end)
