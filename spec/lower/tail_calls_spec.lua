-- Pairs of functions call each other two million times, which a stack of 8 MB holds only if every
-- call is a jump.
local toolchain = require "spec.support.toolchain"

local header = [[
  #include <stdio.h>
  typedef struct { long a, b; } pair;
  typedef struct { double a; long b; } mixed;
  typedef struct { float a, b, c; } floats;
  typedef struct { long a[5]; } big;
  typedef int four __attribute__((vector_size(16)));
  typedef long two __attribute__((vector_size(16)));
  typedef short half __attribute__((vector_size(8)));
  volatile long sink, rounds = 2000000;
  #define APART __attribute__((noinline, visibility("hidden")))
  #define PAIR(name, first, second, last, there, back, answer)                                  \
    APART first name(long n);                                                                   \
    APART second name##_back(long n) { sink = n; return back(name(n - 1)); }                    \
    APART first name(long n) { if (n) return there(name##_back(n)); sink = 0; return last; }    \
    void show_##name(void) { first r = name(rounds); printf("%ld ", (long)(answer)); }
  #define SAME(name, type, last, answer) PAIR(name, type, type, last, , , answer)
]]

-- Each gives 7.
local shapes = {
  { "two_words", "SAME(two_words, pair, ((pair){3 + sink, 4 + sink}), r.a + r.b)" },
  { "two_kinds", "SAME(two_kinds, mixed, ((mixed){3 + sink, 4 + sink}), r.a + r.b)" },
  {
    "three_floats",
    "SAME(three_floats, floats, ((floats){1 + sink, 2, 4 + sink}), r.a + r.b + r.c)",
  },
  { "in_memory", "SAME(in_memory, big, ((big){{3, 0, 0, 0, 4}}), r.a[0] + r.a[4])" },
  { "wide", "SAME(wide, __int128, (__int128)(7 + sink) << 64, r >> 64)" },
  { "narrow", "SAME(narrow, signed char, sink - 7, -r)" },
  { "short_vector", "SAME(short_vector, half, ((half){1, 2, 7 + sink, 4}), r[2])" },
  { "lanes", "PAIR(lanes, four, two, ((four){1, 2, 7 + sink, 4}), (four), (two), r[2])" },
  { "pointer", "PAIR(pointer, long, void *, 7 + sink, (long), (void *), r)" },
  {
    "by_value",
    [[APART long by_value(big b, long n);
      APART long by_value_back(big b, long n) { sink = n; return by_value(b, n - 1); }
      APART long by_value(big b, long n) { return n ? by_value_back(b, n) : b.a[4 + sink - 1]; }
      void show_by_value(void) { printf("%ld ", by_value((big){{1, 2, 3, 4, 7}}, rounds)); }]],
  },
  {
    "given_back",
    [[APART long *given_back(long *p, long n);
      APART long *given_again(long *p, long n) { sink = n; given_back(p, n - 1); return p; }
      APART long *given_back(long *p, long n) { if (n) given_again(p, n); return p; }
      void show_given_back(void) { static long x = 7; printf("%ld ", *given_back(&x, rounds)); }]],
  },
  {
    "after_a_local",
    [[APART void peek(char *p) { sink = p[1]; }
      APART long after_a_local(long n);
      APART long local_back(long n) { sink = n; return after_a_local(n - 1); }
      APART long after_a_local(long n) {
        { char b[40] = {0}; b[n & 31] = 1; peek(b); }
        return n ? local_back(n) : 7 + sink;
      }
      void show_after_a_local(void) { printf("%ld ", after_a_local(rounds)); }]],
  },
}

-- There clang itself has work to do after these calls: it owns a copy, or clears padding.
local with_work_left = { by_value = true, three_floats = true }
local no_tail_call = { aarch64 = with_work_left, riscv64 = with_work_left }

-- Shapes that C does not give. The first two must be jumps; the others need their casts.
local ir = [[
  define internal { i64, i64 } @both(i64 %n, ptr %p) {
    %first = tail call i64 @first(i64 %n, ptr %p)
    %pair = insertvalue { i64, i64 } poison, i64 %first, 0
    ret { i64, i64 } %pair
  }
  define dso_local i64 @first(i64 %n, ptr %p) {
  entry:
    %is_last = icmp eq i64 %n, 0
    br i1 %is_last, label %done, label %more
  more:
    %less = sub i64 %n, 1
    %pair = tail call { i64, i64 } @both(i64 %less, ptr %p)
    br label %between
  between:
    %same = phi { i64, i64 } [ %pair, %more ]
    %part = extractvalue { i64, i64 } %same, 0
    br label %done
  done:
    %result = phi i64 [ 7, %entry ], [ %part, %between ]
    ret i64 %result
  }
  define internal { i64, i64 } @make(i64 %x) {
    %pair = insertvalue { i64, i64 } { i64 0, i64 2 }, i64 %x, 0
    ret { i64, i64 } %pair
  }
  define i64 @second(i64 %x) {
    %pair = tail call { i64, i64 } @make(i64 %x)
    %part = extractvalue { i64, i64 } %pair, 1
    ret i64 %part
  }
  define signext i32 @low(i64 %x) {
    %pair = tail call { i64, i64 } @make(i64 %x)
    %part = extractvalue { i64, i64 } %pair, 0
    %low = trunc i64 %part to i8
    %wide = sext i8 %low to i32
    ret i32 %wide
  }
  define double @bits(i64 %x) {
    %pair = tail call { i64, i64 } @make(i64 %x)
    %part = extractvalue { i64, i64 } %pair, 0
    %real = bitcast i64 %part to double
    ret double %real
  }
]]

for _, target in ipairs(toolchain.all_target_names) do
  describe("tail calls on " .. target, function()
    for _, protector in ipairs { "-fno-stack-protector", "-fstack-protector-all" } do
      it("are jumps for every kind of result with " .. protector, function()
        local source, calls = { header }, {}
        for index, shape in ipairs(shapes) do
          if not (no_tail_call[target] or {})[shape[1]] then
            source[index + 1], calls[#calls + 1] = shape[2], "show_" .. shape[1] .. "();"
          else
            source[index + 1] = ""
          end
        end
        table.insert(source, "int main(void) {" .. table.concat(calls) .. "}")
        local program = toolchain.clang(target, table.concat(source, "\n"), { "-O2", protector })
        assert.equal(("7 "):rep(#calls), toolchain.run_ir(target, program))
      end)
    end

    it("are jumps if the results are in the right registers, and only then", function()
      local driver = [[
        #include <stdio.h>
        long first(long, void *), second(long);
        int low(long);
        double bits(long);
        int main(void) {
          printf("%ld %ld %d %g", first(2000000, 0), second(1), low(0x1ff), bits(1L << 62));
        }
      ]]
      assert.equal("7 2 -1 2", toolchain.run_ir(target, ir, driver))
    end)
  end)
end
