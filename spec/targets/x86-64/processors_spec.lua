-- Code beyond the baseline: which function gets it, what it looks like, and how it meets gcc's.
-- lower/sweep_spec.lua runs every vector operation on these processors.
local ldag = require "ldag"
local new_random = require "ldag.test.random"
local toolchain = require "spec.support.toolchain"
require "ldag.spec"

local TARGET, V3 = "x86-64", "x86-64-v3"

local function listing(ir, options)
  options = options or {}
  options.target, options.verify = TARGET, true
  local module, problem = assert(ldag.new(options)):parse(ir, "in.ll")
  if not module then return nil, problem end
  return module:assembly()
end

local function counts_bits(attributes, cpu)
  local ir = [[
    declare i64 @llvm.ctpop.i64(i64)
    define i64 @f(i64 %%x) %s {
      %%r = call i64 @llvm.ctpop.i64(i64 %%x)
      ret i64 %%r
    }]]
  return assert(listing(ir:format(attributes), { cpu = cpu })):find "popcnt" ~= nil
end

local function built_count(options)
  local module = assert(ldag.new(options)):module()
  local f, x = module:func("count", "i64", { "i64" })
  f:ret(f:ctpop(x))
  return module, f
end

describe("a function's processor", function()
  for title, case in pairs {
    ["is the baseline unless asked"] = { false, "" },
    ["follows target-cpu"] = { true, '"target-cpu"="nehalem"' },
    ["is the baseline if its name is unknown"] = { false, '"target-cpu"="next-year"' },
    ["gains a feature"] = { true, '"target-features"="+sse2,+popcnt"' },
    ["loses a feature"] = { false, '"target-cpu"="znver3" "target-features"="-popcnt"' },
    ["takes the last word on a feature"] = { true, '"target-features"="-popcnt,+popcnt"' },
    ["follows the option"] = { true, "", "x86-64-v2" },
    ["takes the option for target-cpu"] = { true, '"target-cpu"="x86-64"', V3 },
    ["keeps its features under the option"] = { false, '"target-features"="-popcnt"', V3 },
  } do
    it(title, function()
      assert.equal(case[1], counts_bits(case[2], case[3]))
    end)
  end

  it("loses what implies a feature with it, and gains what that implies", function()
    local ir = [[
      define <4 x i32> @f(<4 x i32> %%x) "target-cpu"="%s" "target-features"="%s" {
        %%r = mul <4 x i32> %%x, %%x
        ret <4 x i32> %%r
      }]]
    assert.matches("\tvpmulld", listing(ir:format("x86-64", "+avx2")))
    assert.matches("\tpmuludq", listing(ir:format(V3, "-sse4.1")))
  end)

  it("is the host's in the JIT, but not in an object of the same module", function()
    local seen = {}
    local script = 'pass "see" { after = "promote", run = function(graph) _G.seen(graph) end }'
    _G.seen = function(graph)
      table.insert(seen, graph:cpu "native" and graph:feature "sse3")
    end
    finally(function()
      _G.seen = nil
    end)
    local module = built_count { scripts = { { text = script } } }
    local code <close> = assert(module:jit())
    assert.equal(3, code.count(0x10101))
    assert.is_nil(assert(module:assembly()):find "popcnt")
    assert.same({ true, false }, seen)
  end)

  it("is asked of the host only when that is wanted #slow", function()
    local file = toolchain.file(".ll", "define void @f() { ret void }")
    local function asks(cpu)
      local command = { toolchain.build .. "/bin/ldag", "compile", file, "-S", "-o", "-" }
      local program = { os.getenv "LUA" or "lua5.4", command, "--cpu", cpu }
      local output = require("spec.debug.support").gdb({ "break x86_read_host", "run" }, program)
      return output:find "Breakpoint 1, " ~= nil
    end
    assert.same({ false, true }, { asks(V3), asks "native" })
  end)

  it("must be known if the option names it", function()
    assert.same(
      { nil, "x86-64 has no processor 'pwr9'" },
      { ldag.new { target = TARGET, cpu = "pwr9" } }
    )
    local backend = assert(ldag.new { cpu = "pwr9" })
    local ir = 'target triple = "x86_64-linux-gnu"\ndefine void @f() { ret void }'
    assert.matches("x86%-64 has no processor 'pwr9'", select(2, backend:parse(ir)))
  end)

  it("gets no instruction that it lacks from a user's rule", function()
    local script =
      { text = 'target "x86-64" phase "select" rule "r" [[ ctpop<i64>(x) => $popcntq(x) ]]' }
    local ir = "define i64 @f(i64 %x) {\n%r = call i64 @llvm.ctpop.i64(i64 %x)\nret i64 %r }"
    ir = ir .. "\ndeclare i64 @llvm.ctpop.i64(i64)"
    assert.is_nil(assert(listing(ir, { scripts = { script } })):find "popcnt")
  end)
end)

describe("a vector that cannot be passed as other code expects", function()
  it("is refused where AVX-512 has a register for it", function()
    local ir = [[
      define void @f(ptr %g) "target-features"="+avx512f" {
        call void %g(<16 x float> zeroinitializer)
        ret void
      }]]
    assert.matches("in @f: passing '<16 x float>' is not supported", select(2, listing(ir)))
  end)

  it("is refused between functions of which one lacks AVX", function()
    local ir = [[
      define void @old(<8 x float> %x) { ret void }
      define void @f() "target-features"="+avx" {
        call void @old(<8 x float> zeroinitializer)
        ret void
      }]]
    assert.matches("@old is for a processor that passes '<8 x float>'", select(2, listing(ir)))
  end)
end)

describe("code for x86-64-v3", function()
  for expression, expected in pairs {
    ["ctlz(x<i32>)"] = "lzcntl",
    ["band(bnot(x<i64>), y)"] = "andnq",
    ["band(x<i64>, add(shl(1, n), -1))"] = "bzhiq",
    ["shl(x<i64>, n)"] = "shlxq",
    ["bswap(load<i32>(p))"] = "movbel",
    ["floor(x<double>)"] = "vroundsd",
    ["fmuladd(x<float>, y, fneg(z))"] = "vfmsub231ss",
    ["mul(v<8 x i32>, load<8 x i32>(p))"] = "vpmulld (%rdi), %ymm0, %ymm0",
    ["sext<8 x i32>(load<8 x i8>(p))"] = "vpmovsxbd (%rdi), %ymm0",
    ["fpext<4 x double>(v<4 x float>)"] = "vcvtps2pd %xmm0, %ymm0",
    ["splat<8 x float>(load<float>(p))"] = "vpbroadcastd (%rdi), %ymm0",
    ["trunc<16 x i16>(v<16 x i32>)"] = "vpackusdw; vpermq",
    ["bitcast<i32>(eq(v<32 x i8>, w))"] = "vpcmpeqb; vpmovmskb; vzeroupper",
  } do
    it("has " .. expected, function()
      local instructions = {}
      for instruction in expected:gmatch " *([^;]+)" do
        instructions[#instructions + 1] = instruction
      end
      assert.emits(instructions, expression, { target = TARGET, cpu = V3 })
    end)
  end

  it("clears the upper halves before just the calls that need it", function()
    local ir = [[
      declare void @plain()
      declare void @wide(<8 x float>)
      define void @f(ptr %p) {
        call void @plain()
        %v = load <8 x float>, ptr %p
        call void @wide(<8 x float> %v)
        call void @plain()
        call void @plain()
        ret void
      }]]
    local steps = {}
    for line in assert(listing(ir, { cpu = V3 })):gmatch "[^\n]+" do
      steps[#steps + 1] = line:match "vzeroupper" or line:match "callq%s+(%a+)"
    end
    assert.same({ "plain", "wide", "vzeroupper", "plain", "plain" }, steps)
  end)
end)

-- Each function prints the bytes of its arguments, and returns the first. Values are scalars and
-- vectors of either size, more of them than there are registers; the last may be variadic.
local function random_program(random)
  local types = { "int", "long", "double", "float", "f4", "f8", "d4", "i8", "c32", "boxed" }
  local head = {
    [[
    #include <stdarg.h>
    typedef float f4 __attribute__((vector_size(16)));
    typedef float f8 __attribute__((vector_size(32)));
    typedef double d4 __attribute__((vector_size(32)));
    typedef int i8 __attribute__((vector_size(32)));
    typedef char c32 __attribute__((vector_size(32)));
    typedef struct { f8 v; } boxed;
    void show(const void *, int), fill(void *, int);]],
  }
  local callees, calls = {}, {}
  for number = 1, 40 do
    local count = random:between(1, 16)
    local named = random:chance(30) and random:between(1, count) or count
    local parameters, shows, locals, names = {}, {}, {}, {}
    for index = 1, count do
      -- For a variadic function, clang expects even a named vector of 256 bits on the stack.
      local pool = named == count and types or index <= named and { "long", "double", "f4" }
      local type, name = random:pick(pool or { "long", "double", "f4", "f8", "d4" }), "a" .. index
      parameters[#parameters + 1] = index <= named and type .. " " .. name or nil
      shows[index] = ("%s b%d = %s; show(&b%d, sizeof b%d);"):format(
        type,
        index,
        index <= named and name or ("va_arg(list, %s)"):format(type),
        index,
        index
      )
      locals[index], names[index] =
        ("%s %s; fill(&%s, sizeof %s);"):format(type, name, name, name), name
    end
    local result = parameters[1]:match "%S+"
    local header = ("%s call%d(%s%s)"):format(
      result,
      number,
      table.concat(parameters, ", "),
      named < count and ", ..." or ""
    )
    table.insert(head, header .. ";")
    local start = named < count and ("va_list list; va_start(list, a%d);"):format(named) or ""
    callees[number] = ("%s { %s %s return a1; }"):format(header, start, table.concat(shows, " "))
    calls[number] = ("{ %s %s r = call%d(%s); show(&r, sizeof r); }"):format(
      table.concat(locals, " "),
      result,
      number,
      table.concat(names, ", ")
    )
  end
  local common = table.concat(head, "\n")
  return common .. table.concat(callees, "\n"),
    common .. "void run(void) {" .. table.concat(calls, "\n") .. "}"
end

describe("the convention with AVX", function()
  it("agrees with gcc's in both directions #slow", function()
    local callees, caller = random_program(new_random(tonumber(os.getenv "LDAG_SEED") or 1))
    local main = toolchain.file(
      ".c",
      [[
      #include <stdio.h>
      void show(const unsigned char *p, int n) { while (n--) printf("%02x", *p++); puts(""); }
      void fill(unsigned char *p, int n) { static unsigned k; while (n--) *p++ = (k += 37) % 101; }
      int main(void) { run(); }]]
    )
    local function by_gcc(source)
      local object = toolchain.temporary ".o"
      toolchain.run {
        toolchain.tool(TARGET, "gcc"),
        "-c",
        "-march=" .. V3,
        toolchain.file(".c", source),
        "-o",
        object,
      }
      return object
    end
    local function by_ldag(source)
      return toolchain.compile(TARGET, toolchain.clang(TARGET, source, { "-O2", "-march=" .. V3 }))
    end
    local function output(...)
      local program = toolchain.link(TARGET, { main, ... })
      return toolchain.output(toolchain.execute(TARGET, program, nil, nil, V3))
    end
    local theirs, their_caller = by_gcc(callees), by_gcc(caller)
    local expected = output(theirs, their_caller)
    assert.is_true(#expected > 10000)
    assert.equal(expected, output(by_ldag(callees), their_caller))
    assert.equal(expected, output(theirs, by_ldag(caller)))
  end)
end)

describe("scalar operations of x86-64-v3", function()
  it("give what the baseline's code gives", function()
    local ir = toolchain.clang(
      TARGET,
      [[
      #include <math.h>
      #include <stdio.h>
      #include <string.h>
      #define FOR(T, BITS, S) \
        __attribute__((noinline)) void bits##BITS(T x, T y, T *p) { \
          unsigned n = y % BITS; \
          T r[] = {__builtin_popcount##S(x), x ? __builtin_clz##S(x) : BITS, x ? __builtin_ctz##S(x) : BITS, \
                   ~x & y, x & (x - 1), y & -y, x ^ (x - 1), x & (((T)1 << n) - 1), x << n, x >> n, \
                   x << 5 | x >> (BITS - 5), x / 7, __builtin_bswap##BITS(p[0])}; \
          p[1] = __builtin_bswap##BITS(y); \
          for (int i = 0; i < 13; i++) printf("%lx ", (long)r[i]); \
        }
      FOR(unsigned, 32, ) FOR(unsigned long, 64, l)
      #define REAL(T, S) \
        __attribute__((noinline)) void real##S(T x, T y, T *p) { \
          printf("%a %a %a ", floor##S(x), ceil##S(x), trunc##S(x)); \
          printf("%a %a %a ", round##S(x), rint##S(x), nearbyint##S(x)); \
          printf("%a %a %a %a\n", fma##S(x, y, *p), fma##S(-x, *p, y), fma##S(x, x, -y), fma##S(-y, y, -x)); \
        }
      REAL(float, f) REAL(double, )
      int main(void) {
        volatile double edges[] = {0.49999999999999994, 0.49999997f, -0.5, 2.5, 8388609, 4503599627370497.0, -0.0};
        for (unsigned long i = 0, x = 0; i < 200; i++, x = (x * 6364136223846793005 + 1) >> i % 5 << i % 3) {
          unsigned long p[2] = {x * 3};
          bits64(x, x * x + i, p), bits32(x, x * x + i, (unsigned *)p), printf("%lx %lx ", p[0], p[1]);
          double v = i < 7 ? edges[i] : (long)x / 0x1p55, d = 0.3;
          float f = 0.3f;
          real(v, i * 0.7, &d), realf(v, i * 0.7, &f);
        }
      }]],
      { "-O2", "-fno-vectorize", "-fno-slp-vectorize", "-fno-math-errno" }
    )
    assert.equal(toolchain.run_ir(TARGET, ir), toolchain.run_ir(TARGET, ir, nil, nil, V3))
  end)
end)

describe("more vectors of 256 bits than there are registers", function()
  for _, count in ipairs { 16, 21 } do
    it(("keep their upper halves where %d change places, across calls"):format(count), function()
      local starts, moves, sums = {}, {}, {}
      for index = 0, count - 1 do
        starts[#starts + 1] = ("V v%d = p[%d];"):format(index, index)
        moves[#moves + 1] = index < count - 1 and ("v%d = v%d;"):format(index, index + 1) or nil
        sums[#sums + 1] = ("p[%d] = v%d;"):format(index, index)
      end
      local source = ([[
        typedef unsigned V __attribute__((vector_size(32), aligned(4)));
        __attribute__((noinline)) void turn(V *p, int n, int calls) {
          %s
          #pragma nounroll
          while (n--) { V t = v0; %s v%d = t; if (calls) putchar('.'); }
          %s
        }
        int main(void) {
          unsigned data[8 * 21];
          for (int i = 0; i < 8 * 21; i++) data[i] = i * i;
          for (volatile int i = 0; i < 2; i++) turn((V *)data, 5 + i, i);
          for (int i = 0; i < 8 * 21; i++) printf("%%u ", data[i]);
        }]]):format(table.concat(starts), table.concat(moves), count - 1, table.concat(sums))
      local ir = toolchain.clang(TARGET, "#include <stdio.h>\n" .. source, "O2")
      assert.matches("vmovups\t%%ymm%d+, %d*%(%%rsp%)", assert(listing(ir, { cpu = V3 })))
      assert.equal(toolchain.run_ir(TARGET, ir), toolchain.run_ir(TARGET, ir, nil, nil, V3))
    end)
  end
end)
