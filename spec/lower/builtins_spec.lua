-- What the compiler's builtins and the rarer accesses become, on every target.
local toolchain = require "spec.support.toolchain"

local function output_of(target, objects, cpu)
  local program = toolchain.link(target, { objects, "-pthread" })
  return toolchain.output(toolchain.execute(target, program, nil, nil, cpu))
end

local function run(target, source, flags, options)
  local ir = toolchain.clang(target, source, flags)
  return output_of(target, toolchain.compile(target, ir, options))
end

local WIDE_ATOMICS = [[
#include <pthread.h>
#include <stdio.h>
typedef unsigned __int128 u128;
#define WIDE(high, low) ((u128)(high) << 64 | (low))
static u128 x = WIDE(1, 2), counter;
static __int128 s = -5;
static void show(u128 v) { printf("%lx:%lx ", (unsigned long)(v >> 64), (unsigned long)v); }
static void *count(void *torn) {
  for (int i = 0; i < 5000; i++) {
    __atomic_fetch_add(&counter, WIDE(1, 1), __ATOMIC_RELAXED);
    u128 seen = __atomic_load_n(&counter, __ATOMIC_ACQUIRE);
    *(int *)torn += seen >> 64 != (unsigned long)seen;
  }
  return 0;
}
int main(void) {
  show(__atomic_load_n(&x, __ATOMIC_SEQ_CST));
  __atomic_store_n(&x, WIDE(3, -1ul), __ATOMIC_RELEASE);
  show(__atomic_fetch_add(&x, 1, __ATOMIC_SEQ_CST));
  show(__atomic_fetch_sub(&x, WIDE(1, 2), __ATOMIC_ACQ_REL));
  show(__atomic_fetch_xor(&x, WIDE(5, 1), __ATOMIC_RELAXED));
  show(__atomic_fetch_nand(&x, WIDE(6, 15), __ATOMIC_RELAXED));
  show(__atomic_exchange_n(&x, WIDE(7, 8), __ATOMIC_SEQ_CST));
  u128 guesses[] = {WIDE(7, 9), WIDE(6, 8), WIDE(7, 8)};
  for (int i = 0; i < 3; i++) {
    printf("%d ", __atomic_compare_exchange_n(&x, guesses + i, WIDE(10, 11), 0, 5, 5));
    show(guesses[i]);
  }
  show(__atomic_fetch_min(&x, WIDE(9, 99), __ATOMIC_RELAXED));
  show(x);
  __atomic_fetch_max(&s, 3, __ATOMIC_RELAXED);
  show(s);
  pthread_t other;
  int torn[2] = {0};
  pthread_create(&other, 0, count, torn);
#ifdef __powerpc__
  pthread_join(other, 0), count(torn + 1);
#else
  count(torn + 1), pthread_join(other, 0);
#endif
  show(counter);
  printf("%d", torn[0] + torn[1]);
}
]]
local WIDE_RESULTS = "1:2 3:ffffffffffffffff 4:0 2:fffffffffffffffe 7:ffffffffffffffff "
  .. "fffffffffffffff9:fffffffffffffff0 0 7:8 0 7:8 1 7:8 a:b 9:63 0:3 2710:2710 0"

local FRAMES = [[
#include <pthread.h>
#include <stdio.h>
#define KEPT __attribute__((noinline, disable_tail_calls)) static
static void *frames[3], *returns[3];
static __thread int own;
static volatile long numbers[12] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
#define NOTE(n) frames[n] = __builtin_frame_address(0), returns[n] = __builtin_return_address(0)
#define SAME(n) (frames[n] == __builtin_frame_address(n)) + (returns[n] == __builtin_return_address(n))
KEPT int leaf(void) { return SAME(1) + SAME(2); }
KEPT int inner(void) { NOTE(1); return leaf(); }
KEPT int outer(void) { NOTE(2); return inner(); }
KEPT void *distance(void *unused) { return (void *)((char *)&own - (char *)__builtin_thread_pointer()); }
KEPT long saving(void) {
  long a = numbers[0], b = numbers[1];
  __builtin_unwind_init();
  return a + b;
}
int main(void) {
  pthread_t other;
  void *there;
  pthread_create(&other, 0, distance, 0), pthread_join(other, &there);
  unsigned long long start = __builtin_readcyclecounter();
  for (int i = 0; i < 100000000 && __builtin_readcyclecounter() == start; i++) {}
  printf("%d %d %ld %d", outer(), there == distance(0), saving(), __builtin_readcyclecounter() > start);
}
]]

local JUMPS = [[
#include <stdio.h>
#include <string.h>
static void *buffer[5];
static volatile long numbers[8] = {1, 2, 3, 4, 5, 6, 7, 8};
static volatile double reals[2] = {0.5, 0.25};
__attribute__((noinline)) static void leave(int depth) {
  long a = numbers[7], b = numbers[6], c = numbers[5], d = numbers[4];
  double e = reals[1];
  if (depth) leave(depth - 1); else if (numbers[0]) __builtin_longjmp(buffer, 1);
  printf("%ld %ld %ld %ld %f", a, b, c, d, e);
}
__attribute__((noinline)) static long jumping(int bytes) {
  long a = numbers[0] * 1000, b = numbers[1] * 100;
  double c = reals[0];
  char *before = __builtin_alloca(bytes);
  strcpy(before, "7");
  if (__builtin_setjmp(buffer)) return a + b + (long)(c * 20) + (before[0] - '0');
  memset(__builtin_alloca(bytes), 1, bytes);
  leave(3);
  return -1;
}
int main(void) {
  long a = numbers[2], b = numbers[3];
  double c = reals[0];
  long inner = jumping(numbers[7] * 9);
  printf("%ld %ld %ld %.1f", inner, a, b, c);
}
]]

local MASKED = [[
declare <4 x i32> @llvm.masked.load.v4i32.p0(ptr, i32, <4 x i1>, <4 x i32>)
declare <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr>, i32, <4 x i1>, <4 x i32>)
declare void @llvm.masked.store.v4i32.p0(<4 x i32>, ptr, i32, <4 x i1>)
declare void @llvm.masked.scatter.v4i32.v4p0(<4 x i32>, <4 x ptr>, i32, <4 x i1>)
declare <4 x i32> @llvm.masked.expandload.v4i32(ptr, <4 x i1>, <4 x i32>)
declare void @llvm.masked.compressstore.v4i32(<4 x i32>, ptr, <4 x i1>)
define void @f(ptr %edge, ptr %out, i8 %bits) {
  %low = trunc i8 %bits to i4
  %mask = bitcast i4 %low to <4 x i1>
  %each = getelementptr i32, ptr %edge, <4 x i64> <i64 2, i64 9, i64 0, i64 9>
  %first = getelementptr i32, ptr %out, i64 4
  %second = getelementptr i32, ptr %out, i64 8
  %a = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr %edge, i32 4, <4 x i1> %mask, <4 x i32> splat (i32 7))
  %b = call <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr> %each, i32 4, <4 x i1> %mask, <4 x i32> splat (i32 8))
  %c = call <4 x i32> @llvm.masked.expandload.v4i32(ptr %edge, <4 x i1> %mask, <4 x i32> splat (i32 9))
  store <4 x i32> %a, ptr %out, align 4
  store <4 x i32> %b, ptr %first, align 4
  store <4 x i32> %c, ptr %second, align 4
  call void @llvm.masked.store.v4i32.p0(<4 x i32> <i32 10, i32 11, i32 12, i32 13>, ptr %edge, i32 4, <4 x i1> %mask)
  call void @llvm.masked.compressstore.v4i32(<4 x i32> <i32 20, i32 21, i32 22, i32 23>, ptr %edge, <4 x i1> %mask)
  %last = load i32, ptr %edge
  %d = insertelement <4 x i32> splat (i32 30), i32 %last, i64 0
  call void @llvm.masked.scatter.v4i32.v4p0(<4 x i32> %d, <4 x ptr> %each, i32 4, <4 x i1> %mask)
  ret void
}
]]
local AT_EDGE = [[
#include <stdio.h>
#include <sys/mman.h>
int main(void) {
  char *pages = mmap(0, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + (1 << 16), 1 << 16, PROT_NONE);
  int *edge = (int *)(pages + (1 << 16)) - 3, out[12];
  edge[0] = 1, edge[1] = 2, edge[2] = 3;
  f(edge, out, 5);
  for (int i = 0; i < 15; i++) printf("%d ", i < 12 ? out[i] : edge[i - 12]);
}
]]

for _, target in ipairs(toolchain.all_target_names) do
  describe("on " .. target, function()
    it("frames are walked, and the thread pointer and the cycle counter read", function()
      local signing = target == "aarch64" and "-mbranch-protection=pac-ret" or nil
      assert.equal("4 1 3 1", run(target, FRAMES, { "-O2", "-fno-omit-frame-pointer", signing }))
    end)

    it("masked accesses leave the other lanes alone", function()
      assert.equal("1 7 3 7 3 8 1 8 1 9 2 9 30 22 20 ", toolchain.run_ir(target, MASKED, AT_EDGE))
    end)

    -- clang has these builtins for no other target.
    if target ~= "x86-64" and target ~= "ppc64le" then return end
    it("__builtin_longjmp comes back with every value", function()
      local hardened = { "-O2", target == "x86-64" and "-fcf-protection" or "-fPIC" }
      assert.equal("1217 3 4 0.5", run(target, JUMPS, hardened))
      assert.equal("1217 3 4 0.5", run(target, JUMPS, "naive", { "-O2" }))
    end)
  end)
end

describe("atomic accesses of 16 bytes are whole", function()
  for _, row in ipairs {
    { "x86-64", "-march=x86-64", "-latomic" },
    { "x86-64", "-mcx16" },
    { "x86-64", "-march=x86-64-v3" },
    { "aarch64", "-march=armv8-a" },
    { "riscv64", "-march=rv64gc", "-latomic" },
  } do
    local target, flag, library = table.unpack(row)
    it(("on %s with %s"):format(target, flag), function()
      local object =
        toolchain.compile(target, toolchain.clang(target, WIDE_ATOMICS, { "-O2", flag }))
      assert.equal(WIDE_RESULTS, output_of(target, { object, library }, "x86-64-v3"))
    end)
  end

  -- In QEMU 7.2 `stqcx.` never succeeds, whoever compiled it.
  it("on ppc64le, where a plain store stands in for the conditional one", function()
    local ir = toolchain.file(".ll", toolchain.clang("ppc64le", WIDE_ATOMICS, "O2"))
    local listing = toolchain.output(toolchain.ldag { "compile", "-S", "--verify", ir, "-o", "-" })
    local plain, count = listing:gsub("stqcx%. 10, 0, 12", "stq 10, 0(12); cmpd 12, 12")
    assert.is_true(count > 0)
    assert.equal(WIDE_RESULTS, output_of("ppc64le", toolchain.file(".s", plain)))
  end)
end)

describe("the intrinsics of aarch64", function()
  it("compute both checksums, and hint", function()
    local source = [[
      #include <arm_acle.h>
      #include <stdio.h>
      volatile unsigned long data = 0x3837363534333231;
      int main(void) {
        __yield(), __dmb(11), __dsb(15), __isb(15);
        unsigned long x = data;
        printf("%x %x ", ~__crc32b(__crc32d(-1, x), '9'), ~__crc32cb(__crc32cd(-1, x), '9'));
        printf("%x ", ~__crc32b(__crc32h(__crc32h(__crc32w(-1, x), x >> 32), x >> 48), '9'));
        printf("%x", ~__crc32cb(__crc32ch(__crc32ch(__crc32cw(-1, x), x >> 32), x >> 48), '9'));
      }
    ]]
    local output = run("aarch64", source, { "-O2", "-march=armv8-a+crc" })
    assert.equal("cbf43926 e3069283 cbf43926 e3069283", output)
  end)
end)

describe("the pause of riscv64", function()
  it("is the same hint in an object and in a listing", function()
    local source = "int main(void) { __builtin_riscv_pause(); }"
    local ir = toolchain.clang("riscv64", source, { "-O2", "-march=rv64gc_zihintpause" })
    local listing = toolchain.output(toolchain.ldag({ "compile", "-S", "-", "-o", "-" }, ir))
    for _, input in ipairs { toolchain.compile("riscv64", ir), toolchain.file(".s", listing) } do
      local program = toolchain.link("riscv64", { input })
      assert.truthy(toolchain.read(program):find(("<I4"):pack(0x0100000f), 1, true))
      assert.equal(0, toolchain.execute("riscv64", program).status)
    end
  end)
end)
