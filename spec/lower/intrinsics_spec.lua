-- Intrinsics that differ from a near relative only in a corner, which LLVM's reference defines.
local toolchain = require "spec.support.toolchain"
local words = require "ldag.words"

local function optimized(ir)
  return toolchain.output(toolchain.ldag({ "opt", "-" }, ir))
end

-- Each gives the operation alone, in a vector's lane, and with `y` known.
local function extremes(type, suffix)
  local texts = {}
  for _, name in ipairs(words "minnum maxnum minimum maximum minimumnum maximumnum") do
    local text = [[
      declare TYPE @llvm.NAME.SUFFIX(TYPE, TYPE)
      declare <2 x TYPE> @llvm.NAME.v2SUFFIX(<2 x TYPE>, <2 x TYPE>)
      define void @NAME(TYPE %x, TYPE %y, ptr %out) {
        %alone = call TYPE @llvm.NAME.SUFFIX(TYPE %x, TYPE %y)
        %xs = insertelement <2 x TYPE> zeroinitializer, TYPE %x, i32 1
        %ys = insertelement <2 x TYPE> zeroinitializer, TYPE %y, i32 1
        %both = call <2 x TYPE> @llvm.NAME.v2SUFFIX(<2 x TYPE> %xs, <2 x TYPE> %ys)
        %lane = extractelement <2 x TYPE> %both, i32 1
        %numbers = call nnan TYPE @llvm.NAME.SUFFIX(TYPE %y, TYPE %x)
        %plus = call TYPE @llvm.NAME.SUFFIX(TYPE %x, TYPE 0.0)
        %minus = call TYPE @llvm.NAME.SUFFIX(TYPE %x, TYPE -0.0)
        %a = insertvalue [5 x TYPE] undef, TYPE %alone, 0
        %b = insertvalue [5 x TYPE] %a, TYPE %lane, 1
        %c = insertvalue [5 x TYPE] %b, TYPE %numbers, 2
        %d = insertvalue [5 x TYPE] %c, TYPE %plus, 3
        %e = insertvalue [5 x TYPE] %d, TYPE %minus, 4
        store [5 x TYPE] %e, ptr %out
        ret void
      }]]
    table.insert(texts, (text:gsub("%u%u+", { NAME = name, TYPE = type, SUFFIX = suffix })))
  end
  return table.concat(texts, "\n")
end

local extremes_driver = [[
  #include <math.h>
  #include <stdio.h>
  typedef void Extreme(real, real, real *);
  Extreme minnum, maxnum, minimum, maximum, minimumnum, maximumnum;
  static int is(real found, int kind, real x, real y) {
    int x_wins = (x == y ? !!signbit(x) : x < y) != kind % 2;
    real right = isnan(x) ? y : isnan(y) || x_wins ? x : y;
    if (isnan(right) || (kind / 2 == 1 && isunordered(x, y))) return isnan(found) != 0;
    return found == right && !signbit(found) == !signbit(right);
  }
  int main(void) {
    Extreme *all[] = {minnum, maxnum, minimum, maximum, minimumnum, maximumnum};
    real values[] = {0.0, -0.0, 3, -5, INFINITY, NAN, SIGNALING}, out[5];
    int right = 0, tried = 0;
    for (int kind = 0; kind < 6; kind++) {
      int count = kind < 2 ? 6 : 7; // For a signaling NaN, minnum may give either answer.
      for (int i = 0; i < count * count; i++, tried++) {
        real x = values[i / count], y = values[i % count];
        all[kind](x, y, out);
        right += is(out[0], kind, x, y) && is(out[1], kind, x, y) && is(out[3], kind, x, 0.0) &&
                 is(out[4], kind, x, -0.0) && (isunordered(x, y) || is(out[2], kind, x, y));
      }
    }
    printf("%d of %d", right, tried);
  }
]]

local sizes = { 0, 1, 16, 128, 129, 143, 256, 257, 4095, 70000, "%size" }

local function inline_blocks()
  local texts, names = {}, {}
  for index, size in ipairs(sizes) do
    local text = [[
      define void @block_INDEX(ptr %to, ptr %from, i64 %size, i8 %byte) {
        call void @llvm.memcpy.inline.p0.p0.i64(ptr %to, ptr %from, i64 SIZE, i1 false)
        call void @llvm.memset.inline.p0.i64(ptr %from, i8 %byte, i64 SIZE, i1 true)
        %rest = getelementptr i8, ptr %from, i64 100000
        call void @llvm.memset.inline.p0.i64(ptr %rest, i8 7, i64 SIZE, i1 false)
        ret void
      }]]
    texts[index] = text:gsub("%u%u+", { INDEX = index, SIZE = size })
    for _, bytes in ipairs(size == "%size" and { 0, 5, 32, 1001 } or { size }) do
      table.insert(names, ("Block block_%d; check(block_%d, %d);"):format(index, index, bytes))
    end
  end
  table.insert(texts, "declare void @llvm.memcpy.inline.p0.p0.i64(ptr, ptr, i64, i1)")
  table.insert(texts, "declare void @llvm.memset.inline.p0.i64(ptr, i8, i64, i1)")
  local driver = [[
    #include <stdio.h>
    typedef void Block(char *, char *, long, int);
    static char to[200000], from[200000];
    static void check(Block *block, int size) {
      int wrong = 0;
      for (int i = 0; i < size + 99; i++) to[i] = 1, from[i] = from[100000 + i] = i % 101;
      block(to + 3, from + 3, size, 9);
      for (int i = 0; i < size + 99; i++) {
        int inside = i >= 3 && i < size + 3;
        wrong += to[i] != (inside ? i % 101 : 1) || from[i] != (inside ? 9 : i % 101) ||
                 from[100000 + i] != (inside ? 7 : i % 101);
      }
      printf("%d", wrong);
    }
    int main(void) {]] .. table.concat(names) .. "}"
  return table.concat(texts, "\n"), driver, #names
end

local corners = [[
  declare i64 @llvm.objectsize.i64.p0(ptr, i1, i1, i1)
  declare <8 x i1> @llvm.get.active.lane.mask.v8i1.i2(i2, i2)
  declare double @llvm.arithmetic.fence.f64(double)
  declare double @llvm.canonicalize.f64(double)
  declare void @llvm.sideeffect()
  define i64 @null_size() {
    %size = call i64 @llvm.objectsize.i64.p0(ptr null, i1 false, i1 false, i1 false)
    ret i64 %size
  }
  define i64 @unknown_size() {
    %size = call i64 @llvm.objectsize.i64.p0(ptr null, i1 false, i1 true, i1 false)
    ret i64 %size
  }
  define zeroext i8 @active(i32 %count) {
    %narrow = trunc i32 %count to i2
    %mask = call <8 x i1> @llvm.get.active.lane.mask.v8i1.i2(i2 0, i2 %narrow)
    %bits = bitcast <8 x i1> %mask to i8
    ret i8 %bits
  }
  define i64 @quiet(i64 %bits) {
    call void @llvm.sideeffect()
    %x = bitcast i64 %bits to double
    %fenced = call double @llvm.arithmetic.fence.f64(double %x)
    %quiet = call double @llvm.canonicalize.f64(double %fenced)
    %result = bitcast double %quiet to i64
    ret i64 %result
  }
]]

for _, target in ipairs(toolchain.target_names) do
  describe("on " .. target, function()
    for _, row in ipairs { { "float", "f32", "nansf" }, { "double", "f64", "nans" } } do
      it(
        "each minimum and maximum of " .. row[1] .. " treats zeros and NaNs its own way",
        function()
          local header = ('#define real %s\n#define SIGNALING __builtin_%s("")\n'):format(
            row[1],
            row[3]
          )
          local printed =
            toolchain.run_ir(target, extremes(row[1], row[2]), header .. extremes_driver)
          assert.equal("268 of 268", printed)
        end
      )
    end

    for _, options in ipairs { {}, { "--disable", "*" } } do
      it(
        "inline copies and fills call nothing, at any size " .. table.concat(options, " "),
        function()
          local ir, driver, count = inline_blocks()
          local object = toolchain.compile(target, ir, options)
          local undefined = toolchain.run { toolchain.tool(target, "nm"), "-u", object }
          assert.not_matches("mem", undefined)
          assert.equal(("0"):rep(count), toolchain.run_ir(target, ir, driver, options))
        end
      )
    end

    it("the size of null, a mask longer than its type and a quieted NaN are right", function()
      local driver = [[
        #include <stdio.h>
        long null_size(void), unknown_size(void), quiet(long);
        unsigned char active(int);
        int main(void) {
          printf("%ld %ld %d %lx", null_size(), unknown_size(), active(3), quiet(0x7ff0000000000001));
        }]]
      -- RISC-V keeps no payload, which LLVM allows.
      local quieted = target == "riscv64" and "7ff8000000000000" or "7ff8000000000001"
      assert.equal("0 -1 7 " .. quieted, toolchain.run_ir(target, corners, driver))
    end)
  end)
end

describe("ldag opt prints back", function()
  it("inline copies and fills", function()
    local printed = optimized((inline_blocks()))
    assert.equal(#sizes, select(2, printed:gsub("call void @llvm.memcpy.inline.p0.p0.i64", "")))
    assert.equal(2 * #sizes, select(2, printed:gsub("call void @llvm.memset.inline.p0.i64", "")))
    assert.is_string(toolchain.llc("x86-64", printed))
  end)

  it("a side effect", function()
    assert.matches("sideeffect", optimized(corners))
  end)
end)
