-- Stack probes, marks for indirect branches, the guard's place, stack alignment and code models.
local toolchain = require "spec.support.toolchain"

local function listing_of(target, ir)
  local words = { "compile", toolchain.file(".ll", ir), "--target", target, "-S", "-o", "-" }
  return toolchain.ldag(words)
end

-- What the program prints, which must be the same from the object and from the listing.
local function run(target, ir, driver, flags)
  local listing = toolchain.file(".s", toolchain.output(listing_of(target, ir)))
  local outputs = {}
  for index, input in ipairs { toolchain.compile(target, ir), listing } do
    local program = toolchain.link(target, { input, toolchain.file(".c", driver), flags or {} })
    outputs[index] = toolchain.output(toolchain.execute(target, program))
  end
  assert.equal(outputs[1], outputs[2])
  return outputs[1]
end

local function with_flags(ir, flags)
  local names, lines = {}, {}
  for index, flag in ipairs(flags) do
    names[index], lines[index] = "!" .. index, ("!%d = !{i32 1, %s}\n"):format(index, flag)
  end
  return ("%s\n!llvm.module.flags = !{%s}\n"):format(ir, table.concat(names, ", "))
    .. table.concat(lines)
end

local growing = [[
  void use(volatile char *);
  typedef struct { _Alignas(16384) char bytes[8]; } wide;
  void take(wide);
  #define FIXED(name, size) void name(long n) { volatile char b[size]; b[0] = 1; use(b); }
  FIXED(one_page, 4096) FIXED(three_pages, 13000) FIXED(many_pages, 70000)
  void leaf(long n) { volatile char b[4200]; b[n & 1] = 1; }
  void dynamic(long n) { volatile char b[n]; b[0] = 1; use(b); }
  void both(long n) { volatile char a[4000], b[n & 4000]; b[0] = 1; use(b), use(a); }
  void *volatile piece;
  void pieces(long n) { for (; n > 0; n -= 3000) piece = __builtin_alloca(3000); use(0); }
  void aligned(long n) { _Alignas(32768) volatile char b[8]; b[0] = 1; use(b); }
  void argument(long n) { wide w = {0}; take(w); use(0); }
]]

-- Each function runs with less and less stack. It must return, or fault in the one guard page with
-- a frame that can be unwound; and the memory beyond that page must stay as it was.
local guarded = [[
  #include <pthread.h>
  #include <setjmp.h>
  #include <signal.h>
  #include <stdio.h>
  #include <sys/mman.h>
  #include <unwind.h>
  enum { PAGE = 4096, BEYOND = 1 << 17, STACK = 1 << 20 };
  void one_page(), three_pages(), many_pages(), leaf(), dynamic(), both(), pieces(), aligned(),
    argument();
  char *area, *guard;
  int faults, returns, strays, lost;
  sigjmp_buf back;
  void use(volatile char *bytes) {}
  void take() {}
  void descend(void (*function)(long), long left) {
    char *low = __builtin_alloca((char *)__builtin_frame_address(0) - guard - PAGE - left);
    use(low);
    function(50000);
    returns++;
  }
  _Unwind_Reason_Code find(struct _Unwind_Context *context, void *found) {
    *(int *)found |= (void *)_Unwind_GetRegionStart(context) == descend;
    return _URC_NO_REASON;
  }
  void caught(int number, siginfo_t *info, void *context) {
    int found = 0;
    _Unwind_Backtrace(find, &found);
    lost += !found;
    faults++;
    strays += (char *)info->si_addr < guard || (char *)info->si_addr >= guard + PAGE;
    siglongjmp(back, 1);
  }
  void *work(void *unused) {
    static char other[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = other, .ss_size = sizeof other}, 0);
    void (*functions[])(long) =
      {one_page, three_pages, many_pages, leaf, dynamic, both, pieces, aligned, argument};
    for (int i = 0; i < 9; i++) {
      faults = returns = strays = 0;
      for (long left = 100000; left > 600; left -= left > 9000 ? 3344 : 112)
        if (!sigsetjmp(back, 1)) descend(functions[i], left);
      printf("%d", faults && returns && !strays);
    }
    printf(" %d", lost);
  }
  int main(void) {
    area = mmap(0, BEYOND + PAGE + STACK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    guard = area + BEYOND;
    mprotect(guard + PAGE, STACK, PROT_READ | PROT_WRITE);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = caught,
                                           .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, guard + PAGE, STACK);
    pthread_t thread;
    pthread_create(&thread, &attributes, work, 0);
    pthread_join(thread, 0);
  }
]]

-- `smash` changes the guard while a protected function runs, and the handler reports it.
local protected = [[
  declare void @smash(ptr)
  define void @protected() sspreq {
    %b = alloca [8 x i8]
    call void @smash(ptr %b)
    ret void
  }
]]
local function smashing(declarations, setup, guard)
  return ([[
    #include <stdio.h>
    #include <stdlib.h>
    #include <unistd.h>
    %s
    int round_number;
    void protected(void);
    void __stack_chk_fail(void) { printf("caught in round %%d", round_number); exit(0); }
    void smash(char *unused) { %s ^= round_number; }
    int main(void) { %s; protected(); round_number = 1; protected(); }
  ]]):format(declarations, guard, setup)
end

for _, target in ipairs(toolchain.all_target_names) do
  describe("on " .. target, function()
    for _, pointer in ipairs { "-fomit-frame-pointer", "-fno-omit-frame-pointer" } do
      it("a probed stack never steps over the guard page with " .. pointer, function()
        local ir = toolchain.clang(target, growing, { "-O1", "-fstack-clash-protection", pointer })
        local safe, lost = run(target, ir, guarded):match "(%d+) (%d+)"
        assert.equal("111111111", safe)
        -- Under QEMU, the unwinder cannot leave a signal handler.
        if target == "x86-64" then assert.equal("0", lost) end
      end)
    end

    it("a scalar gets a canary if an access at a fixed offset leaves it", function()
      local ir = [[
        define void @f() sspstrong {
          %%local = alloca i64
          %%place = getelementptr i8, ptr %%local, i64 %d
          store volatile i32 1, ptr %%place, align 1
          ret void
        }]]
      for offset, is_checked in pairs { [-1] = true, [0] = false, [4] = false, [5] = true } do
        local listing = toolchain.output(listing_of(target, ir:format(offset)))
        assert.equal(is_checked, listing:find "__stack_chk_fail" ~= nil, offset)
      end
    end)

    it("the guard may be a variable", function()
      local global = '!"stack-protector-guard", !"global"'
      local driver = smashing("long __stack_chk_guard = 42;", "", "__stack_chk_guard")
      assert.equal("caught in round 1", run(target, with_flags(protected, { global }), driver))
      local named = with_flags(protected, { global, '!"stack-protector-guard-symbol", !"mine"' })
      assert.equal("caught in round 1", run(target, named, smashing("long mine;", "", "mine")))
    end)

    -- The only thread-local variable, by each ABI's layout.
    local start = ({ ["x86-64"] = -8 * 18000, ppc64le = -0x7000, riscv64 = 0 })[target]
    if start then
      it("the guard may be at any offset from the thread pointer", function()
        local flag = '!"stack-protector-guard-offset", i32 ' .. start + 8 * 9000
        local driver = smashing("__thread long words[18000];", "", "words[9000]")
        assert.equal("caught in round 1", run(target, with_flags(protected, { flag }), driver))
      end)
    else
      it("a guard at an offset from the thread pointer is refused", function()
        local ir = with_flags(protected, { '!"stack-protector-guard-offset", i32 8' })
        assert.matches("guard at 'the thread pointer' is not", listing_of(target, ir).errors)
      end)
    end

    it("a place for the guard that does not exist is refused", function()
      for _, flag in ipairs { 'guard", !"sysreg"', 'guard-reg", !"sp_el0"' } do
        local result = listing_of(target, with_flags(protected, { '!"stack-protector-' .. flag }))
        assert.matches("guard .. 's.*' is not supported", result.errors)
      end
    end)

    it("the large code model reaches variables and functions anywhere", function()
      local source = [[
        char first[0x90000000], second[0x10000000];
        static long after[4];
        extern int theirs;
        __thread int own = 3;
        int distant(int);
        static __attribute__((noinline)) int pick(int n) {
          switch (n) { case 0: return distant(1); case 1: return own; case 2: return after[1] * 1.5;
                       case 3: return second[1]; case 4: return first[sizeof first - 1]; }
          return theirs;
        }
        int total(int one) {
          first[sizeof first - one] = 1, second[one] = 2, after[one] = 4, theirs += one;
          int sum = 0;
          for (int n = 0; n < 6 * one; n++) sum = 10 * sum + pick(n);
          return sum;
        }
      ]]
      local driver = [[
        #include <stdio.h>
        int theirs = 6, total(int);
        int distant(int n) { return n + 8; }
        int main(void) { printf("%d", total(1)); }
      ]]
      -- clang has this model for position-independent code on two targets only.
      local independent = (target == "x86-64" or target == "ppc64le") and { "-fPIC", "-pie" } or nil
      for _, position in ipairs { { "-fno-pic", "-no-pie" }, independent } do
        local ir = toolchain.clang(target, source, { "-O1", "-mcmodel=large", position[1] })
        local inputs = { toolchain.file(".c", driver), toolchain.compile(target, ir), position[2] }
        local result = toolchain.execute(target, toolchain.link(target, inputs), nil, 8000000)
        assert.equal("936217", toolchain.output(result))
      end
    end)

    it("far static variables and functions are told apart, also from a shared library", function()
      local ir = with_flags(
        [[
        @first = internal global i32 1
        @second = internal global i32 2
        @third = internal constant i32 3
        define internal i32 @four() { ret i32 4 }
        define internal i32 @five() { ret i32 5 }
        declare void @show(ptr, ptr, ptr, ptr, ptr)
        define void @f() {
          call void @show(ptr @first, ptr @second, ptr @third, ptr @four, ptr @five)
          ret void
        }]],
        { '!"Code Model", i32 4' }
      )
      local driver = [[
        #include <stdio.h>
        void f(void);
        void show(int *a, int *b, int *c, int d(void), int e(void)) {
          printf("%d%d%d%d%d", *a, *b, *c, d(), e());
        }
        int main(void) { f(); }]]
      assert.equal("12345", run(target, ir, driver))
      local library = toolchain.link(target, { "-shared", toolchain.compile(target, ir) })
      local program = toolchain.link(target, { toolchain.file(".c", driver), library })
      assert.equal("12345", toolchain.output(toolchain.execute(target, program)))
    end)

    it("far strings and other private constants are told apart", function()
      local source = [[
        int puts(const char *);
        void greet(int n) { puts("first"), puts("second" + n), puts((char[]){ "third" }); }
      ]]
      local medium = target ~= "aarch64" and "-mcmodel=medium" or nil
      local position = (target == "riscv64" or target == "aarch64") and "-fno-pic" or nil
      for _, model in ipairs { "-mcmodel=large", medium } do
        local ir = toolchain.clang(target, source, { "-O0", model, position })
        ir = ir:gsub('("Large Data Threshold", i64) %d+', "%1 1")
        assert.equal("first\ncond\nthird\n", run(target, ir, "int main(void) { greet(2); }"))
      end
    end)
  end)
end

describe("on x86-64", function()
  local target = "x86-64"

  it("the guard may be in the other segment, by offset or by symbol", function()
    local gs = '!"stack-protector-guard-reg", !"gs"'
    local declarations = "#include <sys/syscall.h>\nlong words[8], mine[2];"
    local setup = "syscall(SYS_arch_prctl, 0x1001, %s)"
    for _, case in ipairs {
      { { gs, '!"stack-protector-guard-offset", i32 16' }, "words", "words[2]" },
      { { '!"Code Model", i32 2' }, "words", "words[5]" },
      { { gs, '!"stack-protector-guard-symbol", !"mine"' }, "8", "mine[1]" },
    } do
      local driver = smashing(declarations, setup:format(case[2]), case[3])
      assert.equal("caught in round 1", run(target, with_flags(protected, case[1]), driver))
    end
  end)

  it("each place that an indirect branch may reach is marked", function()
    local source = [[
      #include <setjmp.h>
      jmp_buf buffer;
      void *return_address(void), *again(void) __attribute__((returns_twice));
      static int plain(void) { return 1; }
      int (*entry)(void) = plain;
      __attribute__((nocf_check)) int unmarked(void) { return 2; }
      void *label(int n) {
        static void *const labels[] = {&&empty, &&other};
        goto *labels[n];
        other: return labels[0];
        empty: return labels[1];
      }
      void *volatile kept;
      void twice(void) { kept = again(); }
      void once(void) { kept = return_address(); }
    ]]
    local driver = [[
      #include <stdio.h>
      #include <string.h>
      extern void *entry, *kept;
      void unmarked(), twice(), once(), *label(int);
      void *return_address(void) { return __builtin_return_address(0); }
      void *again(void) { return __builtin_return_address(0); }
      void show(void *code) { printf("%d", !memcmp(code, "\xf3\x0f\x1e\xfa", 4)); }
      int main(void) {
        show(entry), show(label), show(label(0)), show(label(1)), twice(), show(kept);
        once(), show(kept), show(unmarked);
      }
    ]]
    for protection, marks in pairs { full = "1111100", ["return"] = "0000000" } do
      local ir = toolchain.clang(target, source, { "-O1", "-fcf-protection=" .. protection })
      assert.equal(marks, run(target, ir, driver))
    end
  end)

  it("jump tables and nocf_check calls are not tracked, and other branches are", function()
    local source = [[
      int through(int n, int (*a)(int), int (*b)(int)) {
        switch (n) { case 0: return a(1) + 1; case 1: return b(2) * 3; case 2: return a(3);
                     case 3: return b(4); case 4: return n / b(5); }
        return 0;
      }
    ]]
    local driver = [[
      #include <stdio.h>
      int same(int n) { return n; }
      int main(void) { for (int n = 0; n < 5; n++) printf("%d", through(n, same, same)); }
    ]]
    local ir = toolchain.clang(target, source, { "-O1", "-fcf-protection=branch" })
    ir = ir:gsub("(call i32 %%1%b())", "%1 nocf_check")
    assert.equal("26340", run(target, ir, driver))
    local code = toolchain.run { "objdump", "-d", toolchain.compile(target, ir) }
    local counts = {}
    for branch in code:gmatch "\t([%a ]-) +%*%%r" do
      counts[branch] = (counts[branch] or 0) + 1
    end
    assert.same({ ["notrack jmp"] = 2, ["notrack call"] = 1, call = 2, jmp = 1 }, counts)
  end)

  it("the medium code model reaches large variables, here and elsewhere", function()
    local source = [[
      char first[0x90000000];
      static char second[70000];
      extern char theirs[];
      int small;
      int total(int one) {
        first[sizeof first - one] = 1, second[one] = 2, theirs[one] = 3, small += 4 * one;
        return first[sizeof first - 1] + 10 * second[1] + 100 * theirs[1] + 1000 * small;
      }
    ]]
    local driver = [[
      #include <stdio.h>
      char theirs[0x10000000];
      int main(void) { printf("%d", total(1)); }
    ]]
    local ir = toolchain.clang(target, source, { "-O1", "-mcmodel=medium", "-fno-pic" })
    local inputs = { toolchain.compile(target, ir), toolchain.file(".c", driver) }
    local program = toolchain.link(target, { inputs, "-mcmodel=medium", "-no-pie" })
    assert.equal("4321", toolchain.output(toolchain.execute(target, program, nil, 8000000)))
  end)

  it("a larger stack alignment holds at every call, and a smaller one is refused", function()
    local source = [[
      void note(long, ...);
      void fixed(void) { note(0); note(0, 1, 2, 3, 4, 5, 6, 7); __asm__ volatile(""); }
      void dynamic(int n) { char b[n]; note(0, b); }
    ]]
    local driver = [[
      #include <stdio.h>
      void note(long unused, ...) { printf("%ld", ((long)__builtin_frame_address(0) + 16) % 256); }
      int main(void) { for (int n = 1; n < 40; n += 16) alloca(n), fixed(), dynamic(n); }
    ]]
    local ir = toolchain.clang(target, source, { "-O1", "-mstack-alignment=256" })
    assert.equal("000000000", run(target, ir, driver))
    ir = toolchain.clang(target, source, { "-O1", "-mstack-alignment=8" })
    assert.matches("stack alignment of 8 bytes", listing_of(target, ir).errors)
  end)
end)
