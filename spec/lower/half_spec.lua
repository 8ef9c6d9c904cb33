local toolchain = require "spec.support.toolchain"

local narrowing = [[
  define void @narrow_float(float %x, ptr %out) {
    %one = fptrunc float %x to half
    store half %one, ptr %out
    %first = insertelement <4 x float> zeroinitializer, float %x, i32 2
    %four = fptrunc <4 x float> %first to <4 x half>
    %rest = getelementptr half, ptr %out, i64 1
    store <4 x half> %four, ptr %rest, align 2
    ret void
  }
  define void @narrow_double(double %x, ptr %out) {
    %one = call i16 @llvm.convert.to.fp16.f64(double %x)
    store i16 %one, ptr %out
    %first = insertelement <4 x double> zeroinitializer, double %x, i32 2
    %four = fptrunc <4 x double> %first to <4 x half>
    %rest = getelementptr half, ptr %out, i64 1
    store <4 x half> %four, ptr %rest, align 2
    ret void
  }
  declare i16 @llvm.convert.to.fp16.f64(double)
]]

-- Each half, the tie above it, and the nearest numbers on both sides of that tie. Through a float,
-- those of a double would become the tie.
local ties = [[
  #include <math.h>
  #include <stdio.h>
  void narrow_float(float, unsigned short *), narrow_double(double, unsigned short *);
  static int wrong;
  static double value(int bits) {
    return bits >> 10 ? ldexp(1024 + (bits & 1023), (bits >> 10) - 25) : ldexp(bits, -24);
  }
  static void check(float single, double wide, int bits) {
    for (int sign = 0; sign < 2; sign++) {
      unsigned short out[5], expected = bits | sign << 15;
      narrow_float(sign ? -single : single, out);
      wrong += out[0] != expected || out[3] != expected || out[1];
      narrow_double(sign ? -wide : wide, out);
      wrong += out[0] != expected || out[3] != expected || out[1];
    }
  }
  int main(void) {
    for (int bits = 0; bits < 0x7c00; bits++) {
      double tie = (value(bits) + value(bits + 1)) / 2;
      check(value(bits), value(bits), bits);
      check(tie, tie, bits + bits % 2);
      check(nextafterf(tie, 0), nextafter(tie, 0), bits);
      check(nextafterf(tie, INFINITY), nextafter(tie, INFINITY), bits + 1);
    }
    check(1e-44f, 1e-320, 0);
    check(3e38f, 1e308, 0x7c00);
    check(INFINITY, INFINITY, 0x7c00);
    check(NAN, NAN, 0x7e00);
    check(__builtin_nansf("1"), __builtin_nans("1"), 0x7e00);
    printf("%d wrong", wrong);
  }
]]

-- The optimiser turns much of this into arithmetic on halves, and the loop into vectors of them.
local storage = [[
  int printf(const char *, ...);
  __fp16 a[16], b[16];
  volatile double step = 0.3;
  __attribute__((noinline)) void scale(void) { for (int i = 0; i < 16; i++) b[i] = a[i] * a[i]; }
  int main(void) {
    for (volatile int i = 0; i < 16; i++) a[i] = i * step;
    scale();
    a[0] = -b[15];
    a[1] = a[2] / b[3];
    a[2] = (int)(step * 10000);
    printf("%g %g %g %d %d", (double)a[0], (float)a[1], (double)a[2], (int)b[10], a[3] > b[3]);
  }
]]

for _, target in ipairs(toolchain.target_names) do
  describe("a half on " .. target, function()
    it("is widened exactly, alone and in a vector", function()
      local ir = [[
        define double @widen(ptr %p, ptr %floats) {
          %four = load <4 x half>, ptr %p, align 2
          %wide = fpext <4 x half> %four to <4 x float>
          store <4 x float> %wide, ptr %floats, align 4
          %one = load half, ptr %p
          %result = fpext half %one to double
          ret double %result
        }
      ]]
      local driver = [[
        #include <math.h>
        #include <stdio.h>
        double widen(unsigned short *, float *);
        static int is_half(double value, int bits) {
          int exponent = bits >> 10 & 31, fraction = bits & 1023;
          if (exponent == 31 && fraction) return isnan(value) != 0;
          if (!signbit(value) != !(bits >> 15)) return 0;
          if (exponent == 31) return isinf(value) != 0;
          return fabs(value) == (exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24));
        }
        int main(void) {
          int right = 0;
          for (int bits = 0; bits < 65536; bits++) {
            unsigned short halves[] = {bits, 0, 0, ~bits};
            float floats[4];
            right += is_half(widen(halves, floats), bits) && is_half(floats[3], halves[3]);
          }
          printf("%d", right);
        }
      ]]
      assert.are.equal("65536", toolchain.run_ir(target, ir, driver))
    end)

    it("is moved as its bits", function()
      local ir = [[
        define void @choose(ptr %p, i1 zeroext %keep) {
          %old = load half, ptr %p
          %new = select i1 %keep, half %old, half 1.0
          store half %new, ptr %p
          ret void
        }
      ]]
      assert.are.equal(
        "1234 3c00",
        toolchain.run_ir(
          target,
          ir,
          [[
        #include <stdio.h>
        void choose(short *, _Bool);
        int main(void) {
          short kept = 0x1234, changed = 0x1234;
          choose(&kept, 1);
          choose(&changed, 0);
          printf("%x %x", kept, changed);
        }
      ]]
        )
      )
    end)

    it("is rounded once, to the nearest and to even, from a float or a double", function()
      assert.equal("0 wrong", toolchain.run_ir(target, narrowing, ties))
    end)

    for _, compiler in ipairs(toolchain.compilers) do
      for _, flavour in ipairs { "O0", "O2" } do
        it(("stores __fp16 for %s at %s"):format(compiler, flavour), function()
          local ir = toolchain.clang(target, storage, flavour, compiler)
          assert.equal("-20.25 0.740723 3000 9 1", toolchain.run_ir(target, ir))
        end)
      end
    end
  end)
end
