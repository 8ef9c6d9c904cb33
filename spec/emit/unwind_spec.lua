local toolchain = require "spec.support.toolchain"

-- Frames of each shape. All of them overwrite registers that their callers want back.
local frames = [[
  #define APART __attribute__((noinline))
  extern volatile long seed;
  void bottom(void), use(void *);
  #define PRESSURE(call) \
    long a = seed, b = seed, c = seed, d = seed, e = seed, f = seed; double x = seed, y = seed; \
    call; \
    seed = a; seed = b; seed = c; seed = d; seed = e; seed = f; seed = x; seed = y;
  APART void early_return(int n) { if (n == 7) return; PRESSURE(if (seed == 99) return; bottom()) }
  APART void large(int n) { char room[70000]; use(room); PRESSURE(early_return(n)) }
  APART void dynamic(int n) { char room[n]; use(room); PRESSURE(large(n)) }
  APART void aligned(int n) { _Alignas(128) char room[9]; use(room); PRESSURE(dynamic(n)) }
  APART void variadic(int n, ...) {
    __builtin_va_list list;
    __builtin_va_start(list, n);
    PRESSURE(aligned(__builtin_va_arg(list, int)))
  }
  APART void small(int n) { variadic(0, n); seed = 0; }
  _Noreturn void stop(int);
  APART void checked(int n) { if (n == 20) stop(n); }
  APART void checked_saving(int n) {
    PRESSURE(if (n == 20) { _Noreturn void pass_on(int); pass_on(n); } seed = seed; seed = seed)
  }
]]

-- `pthread_exit` unwinds to the clean-up in `top`, which reads values from callee-saved registers.
local driver = [[
  #include <pthread.h>
  #include <stdio.h>
  #include <unwind.h>
  volatile long seed = 1;
  void early_return(), large(), dynamic(), aligned(), variadic(), small(int), checked(), checked_saving();
  void use(void *room) {}
  #define IF_ALIGNED(call) if ((unsigned long)__builtin_dwarf_cfa() % 16 == 0) call; seed = 0;
  void stop(int n) { IF_ALIGNED(small(n)) }
  void pass_on(int n) { IF_ALIGNED(checked(n)) }
  static _Unwind_Reason_Code name_frame(struct _Unwind_Context *context, void *unused) {
    void *start = (void *)_Unwind_GetRegionStart(context);
    #define NAME(function) if (start == function) printf(#function " ");
    NAME(early_return) NAME(large) NAME(dynamic) NAME(aligned) NAME(variadic) NAME(small)
    NAME(checked) NAME(checked_saving)
    return _URC_NO_REASON;
  }
  void bottom(void) { _Unwind_Backtrace(name_frame, 0); pthread_exit(0); }
  struct kept { long a, b, c, d, e; double x; };
  static inline void show(struct kept *k) { printf("%ld %ld %ld %ld %ld %g", k->a, k->b, k->c, k->d, k->e, k->x); }
  static void *top(void *unused) {
    __attribute__((cleanup(show))) struct kept k = {seed + 10, seed + 20, seed + 30, seed + 40, seed + 50, seed + 0.5};
    checked_saving(20);
    return 0;
  }
  int main(void) { pthread_t thread; pthread_create(&thread, 0, top, 0); pthread_join(thread, 0); }
]]

describe("unwinding", function()
  for _, target in ipairs(toolchain.all_target_names) do
    it("finds every frame and restores the saved registers on " .. target, function()
      local host = toolchain.temporary ".o"
      local gcc = toolchain.tool(target, "gcc")
      toolchain.run {
        gcc,
        "-w",
        "-O2",
        "-fexceptions",
        "-c",
        toolchain.file(".c", driver),
        "-o",
        host,
      }
      for _, flag in ipairs {
        "-fomit-frame-pointer",
        "-fno-omit-frame-pointer",
        "-fstack-clash-protection",
      } do
        local ir = toolchain.clang(target, frames, { "-O2", flag })
        local words = { "compile", toolchain.file(".ll", ir), "--target", target, "-S", "-o", "-" }
        local listing = toolchain.file(".s", toolchain.output(toolchain.ldag(words)))
        for _, input in ipairs { toolchain.compile(target, ir), listing } do
          assert.are.equal(
            "early_return large dynamic aligned variadic small checked checked_saving 11 21 31 41 51 1.5",
            toolchain.output(toolchain.execute(target, toolchain.link(target, { input, host })))
          )
        end
      end
    end)
  end
end)
