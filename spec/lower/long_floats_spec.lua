local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

-- Each format of a target, with its type in C and how intrinsics name it.
local LONG, QUAD = "long double", "_Float128"
local formats = {
  aarch64 = { { "fp128", LONG, "f128" } },
  riscv64 = { { "fp128", LONG, "f128" } },
  ppc64le = { { "ppc_fp128", LONG, "ppcf128" }, { "fp128", QUAD, "f128" } },
  ["x86-64"] = { { "x86_fp80", LONG, "f80" }, { "fp128", QUAD, "f128" } },
}

-- The result's type, the operands' type, an instruction, and the same in C. `T` is the format, and
-- `F(name)` the library's function for it. After `if` come the operands for which it is defined.
local function operations(format)
  local rows = {}
  local function add(...)
    rows[#rows + 1] = { ... }
  end
  local function intrinsic(name, count, expected, result)
    local arguments = table.concat({ "T %x", "T %y", "T %z" }, ", ", 1, count)
    add(
      result or "T",
      "T",
      ("call %s @llvm.%s.S(%s)"):format(result or "T", name, arguments),
      expected
    )
  end
  for name, operator in ("add + sub - mul * div /"):gmatch "(%a+) (%S)" do
    add("T", "T", ("f%s T %%x, %%y"):format(name), ("x %s y"):format(operator))
  end
  add("T", "T", "frem T %x, %y", "F(fmod)(x, y)")
  add("T", "T", "fneg T %x", "-x")
  for name, operator in ("eq == lt < le <= gt > ge >= ne !="):gmatch "(%a+) (%S+)" do
    add(
      "i1",
      "T",
      ("fcmp o%s T %%x, %%y"):format(name),
      ("x == x && y == y && x %s y"):format(operator)
    )
    add(
      "i1",
      "T",
      ("fcmp u%s T %%x, %%y"):format(name),
      ("x != x || y != y || x %s y"):format(operator)
    )
  end
  add("i1", "T", "fcmp ord T %x, %y", "x == x && y == y")
  add("i1", "T", "fcmp uno T %x, %y", "x != x || y != y")
  add("T", "T", "fcmp olt T %x, %y\n%q = select i1 %r, T %z, T %x", "x < y ? z : x")
  for name in ("fabs sqrt floor ceil trunc round roundeven rint nearbyint sin log"):gmatch "%a+" do
    intrinsic(name, 1, ("F(%s)(x)"):format(name))
  end
  intrinsic("copysign", 2, "F(copysign)(x, y)")
  intrinsic("pow", 2, "F(pow)(x, y)")
  intrinsic("fma", 3, "F(fma)(x, y, z)")
  intrinsic("fmuladd", 3, "sum(x * y, z)")
  for name, wins in pairs {
    min = "x < y || (x == y && signbit(x))",
    max = "x > y || (x == y && !signbit(x))",
  } do
    intrinsic(name .. "num", 2, ("%s || y != y ? x : y"):format(wins))
    intrinsic(name .. "imum", 2, ("%s || x != x ? x : y"):format(wins))
  end
  add("T", "T", "call T @llvm.powi.S.i32(T %x, i32 2)", "x * x if x != 0 && isfinite(x * x)")
  add("T", "T", "call T @llvm.ldexp.S.i32(T %x, i32 -3)", "F(ldexp)(x, -3)")
  add(
    "T",
    "T",
    "call {T, T} @llvm.modf.S(T %x)\n%q = extractvalue {T, T} %r, 1",
    "(F(modf)(x, &z), z)"
  )
  add("i64", "T", "call i64 @llvm.lround.i64.S(T %x)", "F(lround)(x) if F(fabs)(x) < 1e18")
  for mask, test in pairs {
    [3] = "x != x",
    [4] = "x == -INFINITY",
    [0x60] = "x == 0",
    [0x1f8] = "isfinite(x)",
    [0x180] = "isfinite(x) && x > 0",
    [0x90] = "fpclassify(x) == FP_SUBNORMAL"
      .. (format == "ppc_fp128" and " if F(fabs)(x) > 1" or ""),
  } do
    add("i1", "T", ("call i1 @llvm.is.fpclass.S(T %%x, i32 %d)"):format(mask), test)
  end
  for narrow in ("float double"):gmatch "%a+" do
    add(narrow, "T", "fptrunc T %x to " .. narrow, "x")
    add("T", narrow, ("fpext %s %%x to T"):format(narrow), "x")
  end
  add(
    "float",
    "T",
    "fptrunc T %x to half\n%h = fpext half %r to T\n%q = fptrunc T %h to float",
    "as_half(x)"
  )
  if format == "x86_fp80" then
    add(
      "T",
      "T",
      "fpext T %x to fp128\n%m = fmul fp128 %r, %r\n%q = fptrunc fp128 %m to T",
      "(_Float128)x * x"
    )
  end
  for _, bits in ipairs { 8, 32, 64, 128 } do
    local type = "i" .. bits
    for sign, c in pairs { s = type, u = "u" .. bits } do
      local lowest = sign == "s" and ("(u%d)1 << %d"):format(bits, bits - 1) or "0"
      local range = ("F(ldexp)(1, %d)"):format(sign == "s" and bits - 1 or bits)
      local least, most = ("(%s)(%s)"):format(c, lowest), ("(%s)~(%s)"):format(c, lowest)
      add("T", type, ("%sitofp %s %%x to T"):format(sign, type), ("(%s)x"):format(c))
      add(
        type,
        "T",
        ("fpto%si T %%x to %s"):format(sign, type),
        ("(%s)x if x >= %s && x < %s"):format(c, least, range)
      )
      add(
        type,
        "T",
        ("call %s @llvm.fpto%si.sat.%s.S(T %%x)"):format(type, sign, type),
        ("x != x ? 0 : x <= %s ? %s : x >= %s ? %s : (%s)x"):format(least, least, range, most, c)
      )
    end
  end
  add(
    "T",
    "i128",
    "sext i128 %x to i300\n%s = shl i300 %r, 151\n%q = sitofp i300 %s to T",
    "F(ldexp)(x, 151)"
  )
  add("T", "i128", "zext i128 %x to i129\n%q = uitofp i129 %r to T", "(u128)x")
  add("i128", "T", "fptosi T %x to i200\n%q = trunc i200 %r to i128", "x if F(fabs)(x) < 0x1p127")
  add(
    "i128",
    "T",
    "fptoui T %x to i260\n%s = lshr i260 %r, 132\n%q = trunc i260 %s to i128",
    "(u128)F(ldexp)(x, -132) if x >= 0 && x < 0x1p260"
  )
  add(
    "T",
    "T",
    [[insertelement <2 x T> zeroinitializer, T %x, i32 1
    %m = alloca <2 x T>
    store volatile <2 x T> %r, ptr %m
    %v = load volatile <2 x T>, ptr %m
    %s = fmul <2 x T> %v, %r
    %c = fcmp ogt <2 x T> %s, %r
    %l = select <2 x i1> %c, <2 x T> %s, <2 x T> %r
    %q = extractelement <2 x T> %l, i32 1]],
    "x * x > x ? x * x : x"
  )
  local pieces = ("<%d x i16>"):format(format == "x86_fp80" and 5 or 8)
  local recast = "bitcast T %x to V\n%s = add V %r, %r\n%d = sub V %s, %r\n%q = bitcast V %d to T"
  add("T", "T", recast:gsub("V", pieces), "x")
  return rows
end

local PRELUDE = [[
  #define _GNU_SOURCE
  #include <math.h>
  #include <stdio.h>
  #include <string.h>
  typedef _Bool i1; typedef signed char i8; typedef int i32; typedef long i64; typedef __int128 i128;
  typedef unsigned char u8; typedef unsigned u32; typedef unsigned long u64;
  typedef unsigned __int128 u128;
  #define SAME(a, b) ((a) == (b) ? !signbit((T)(a)) == !signbit((T)(b)) : (a) != (a) && (b) != (b))
  enum { COUNT = 40 };
  static T floats[COUNT];
  static i128 integers[COUNT];
  static float as_half(T x) {
    if (!isfinite(x) || x == 0) return x;
    int last = F(ilogb)(x) < -14 ? -24 : F(ilogb)(x) - 10;
    float rounded = F(ldexp)(F(rint)(F(ldexp)(x, -last)), last);
    return fabsf(rounded) > 65504 ? copysignf(INFINITY, rounded) : copysignf(rounded, x);
  }
  static T sum(T x, T y) { return x + y; }
  static void fill(void) {
    volatile T one = 1, tiny = F(ldexp)(one, -60);
    T some[] = {0, 1, one / 3, 2.5, 1 + tiny, 1 - tiny, 1 + 0x1p-11 + tiny, 127.5, 65520 - 65536 * tiny,
                0x1p31, (T)0x1p63 - one, (T)0x1p64 - one, 1e30 / (3 * one), 0x1p127, 1e70 / (7 * one),
                0x1p-25 + tiny, F(nextafter)(0, 1), 1e300, INFINITY, NAN};
    for (int i = 0; i < COUNT; i++) {
      floats[i] = i % 2 ? -some[i / 2] : some[i / 2];
      integers[i] = (i128)((u128)0x9e3779b97f4a7c15 * 0xd1342543de82ef95 * i * i) >> i * 3;
    }
    integers[1] = -1;
    integers[2] = (u128)1 << 127;
    integers[3] = (u128)1 << 63;
  }
]]

local function program(format)
  local name, c_type, suffix = table.unpack(format)
  local ir, calls = {}, {}
  for index, row in ipairs(operations(name)) do
    local result, operand, code, expected = table.unpack(row)
    ir[index] = ("define %s @f%d(%s %%x, %s %%y, %s %%z) {\n%%r = %s\nret %s %s\n}"):format(
      result == "i1" and "zeroext i1" or result:find "^i[83]" and "signext " .. result or result,
      index,
      operand,
      operand,
      operand,
      code,
      result,
      code:find "%%q" and "%q" or "%r"
    )
    local value, defined = expected:match "^(.-) if (.*)$"
    calls[index] = ([[{
      R f#(O, O, O);
      for (int i = 0; i < COUNT * STEPS; i++) {
        O x = FROM[i % COUNT], y = FROM[i / COUNT], z = FROM[i * 7 % 37];
        if (!(DEFINED)) continue;
        R ours = f#(x, y, z), theirs = VALUE;
        tried++;
        if (!SAME(ours, theirs)) { printf("%s at %d\n", CODE, i); break; }
      }
    }]]):gsub("#", index):gsub("%f[%w]%u+%f[%W]", {
      R = result,
      O = operand,
      STEPS = code:find "%%y" and "COUNT" or "1",
      FROM = operand:find "^i" and "integers" or "floats",
      DEFINED = defined or "1",
      VALUE = value or expected,
      CODE = '"' .. code:match "[^\n]*" .. '"',
    })
  end
  local driver = ([[
    #define T %s
    #define F(name) name##%s
    %s
    int main(void) { fill(); int tried = 0; %s printf("%%d", tried > 30000); }
  ]]):format(c_type, c_type == LONG and "l" or "f128", PRELUDE, table.concat(calls, "\n"))
  return table.concat(ir, "\n"):gsub("%f[%w][TS]%f[%W]", { T = name, S = suffix }), driver
end

for _, target in ipairs(toolchain.all_target_names) do
  for _, format in ipairs(formats[target]) do
    it(("%s on %s computes as gcc's code does #slow"):format(format[1], target), function()
      local ir, driver = program(format)
      local object = toolchain.temporary ".o"
      toolchain.run {
        { toolchain.tool(target, "gcc"), "-w", "-ffp-contract=off", "-c" },
        { toolchain.file(".c", driver), "-o", object },
      }
      for _, options in ipairs { { "--disable", "*" }, { "-O2" } } do
        local linked = toolchain.link(target, { object, toolchain.compile(target, ir, options) })
        assert.are.equal("1", toolchain.output(toolchain.execute(target, linked)))
      end
    end)
  end
end

it("the operations above need every rule for long floats", function()
  local silent = {}
  for target, list in pairs(formats) do
    local backend = assert(ldag.new { target = target })
    for _, format in ipairs(list) do
      assert(assert(backend:parse((program(format)), "long.ll")):object())
    end
    for _, rule in ipairs(backend:rules "lower-long-*") do
      silent[rule.name] = silent[rule.name] ~= false and rule.firings == 0
    end
  end
  assert.is_false(silent["lower-long-fneg"])
  for name, is_silent in pairs(silent) do
    assert.is_false(is_silent, name)
  end
end)
