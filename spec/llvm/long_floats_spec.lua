-- Long floats in everything but code generation, which spec/lower has.
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local function printed(ir, options)
  return toolchain.output(toolchain.ldag { "opt", toolchain.file(".ll", ir), options or {} })
end

local function returning(index, type, literal)
  return ("define %s @f%d() { ret %s %s }\n"):format(type, index, type, literal)
end

describe("a constant of a long float", function()
  it("is read in each spelling, and printed as LLVM 22 writes it", function()
    local cases = {
      { "x86_fp80", "0xK3FFBCCCCCCCCCCCCCCCD", "f0x3FFBCCCCCCCCCCCCCCCD", "1.000000e-01" },
      { "x86_fp80", "0xKFFFF8000000000000000", "-inf" },
      { "x86_fp80", "0xK7FFFC000000000000005", "+nan(0x5)" },
      { "x86_fp80", "0xK80000000000000000000", "-0.000000e+00", "-1.0e-99999" },
      {
        "fp128",
        "0xL999999999999999A3FFB999999999999",
        "f0x3FFB999999999999999999999999999A",
        "0.1",
      },
      { "fp128", "0xL00000000000000007FFF000000000001", "+snan(0x10000000000000000)" },
      { "fp128", "0xL0000000000000000FFFF800000000000", "-qnan" },
      {
        "ppc_fp128",
        "0xM3FB999999999999ABC5999999999999A",
        "f0xBC5999999999999A3FB999999999999A",
        "0.1",
      },
      { "ppc_fp128", "0xMBFF80000000000000000000000000000", "-1.500000e+00" },
      { "ppc_fp128", "0xM7FF00000000000000000000000000000", "+inf" },
    }
    local ir, expected = {}, {}
    for _, case in ipairs(cases) do
      for index = 2, #case do
        ir[#ir + 1], expected[#ir + 1] = returning(#ir, case[1], case[index]), case[2]
      end
    end
    local found = {}
    for literal in printed(table.concat(ir)):gmatch "ret %S+ (%S+)" do
      found[#found + 1] = literal
    end
    assert.same(expected, found)
  end)

  it("in decimal is rounded as the C library rounds it", function()
    local random = require "spec.support.random"(3)
    local texts = {
      "1.18973149535723176502e+4932",
      "3.3621031431120935062e-4932",
      "1.9e-4951",
      "1.8e-4951",
      "6.5e-4966",
      "18446744073709551617.0",
      "18446744073709551619.0",
      "18446744073709551617." .. ("0"):rep(1400) .. "1",
      "0.99999999999999999999999999999999999999",
    }
    for index = #texts + 1, 200 do
      local exponent = index % 2 == 0 and random:between(-4970, 4930) or random:between(-30, 30)
      texts[index] = ("-%d.%de%d"):format(
        random:between(0, 9),
        random:bits() >> index % 60 + 1,
        exponent
      )
    end
    local function list(format)
      return format:rep(#texts, ", "):format(table.unpack(texts))
    end
    local ir = ("@longs = global [200 x x86_fp80] [%s]\n@quads = global [200 x fp128] [%s]"):format(
      list "x86_fp80 %s",
      list "fp128 %s"
    )
    local driver = [[
      #define _GNU_SOURCE
      #include <stdio.h>
      #include <stdlib.h>
      #include <string.h>
      extern long double longs[]; extern _Float128 quads[];
      int main(void) {
        const char *texts[] = {]] .. list '"%s"' .. [[};
        int same = 0;
        for (int i = 0; i < 200; i++)
          same += !memcmp(&longs[i], &(long double){strtold(texts[i], 0)}, 10) &&
                  !memcmp(&quads[i], &(_Float128){strtof128(texts[i], 0)}, 16);
        printf("%d", same);
      }
    ]]
    assert.equal("200", toolchain.run_ir("x86-64", ir, driver))
  end)

  it("is refused if it is too large, too short or of another format", function()
    for _, constant in ipairs {
      "x86_fp80 1.2e4932",
      "ppc_fp128 1.8e308",
      "fp128 0xL1",
      "fp128 0xK3FFF8000000000000000",
    } do
      local _, message = assert(ldag.new()):parse("@g = global " .. constant, "in.ll")
      assert.matches("in.ll:1:%d+: .* is not a constant of type", message)
    end
  end)
end)

describe("arithmetic on a long float", function()
  local ir = [[
    define T @negated(T %x) { %n = fneg T %x  ret T %n }
    define T @flipped(T %x) {
      %b = bitcast T %x to I  %f = xor I %b, 1  %r = bitcast I %f to T  ret T %r
    }
    define T @constant() { %r = sitofp i32 3 to T  ret T %r }
  ]]
  local function after(rules, type, integer)
    return printed(
      ir:gsub("[TI]", { T = type, I = integer }),
      { "-s", toolchain.file(".lua", rules) }
    )
  end
  local rules = [=[
    rule "matches" [[ fneg%s(x) => x ]]
    rule "makes" [[ n:bitcast%s(bxor(bitcast(x), 1)) when type(n) == type(x) => fabs(x) ]]
  ]=]

  it("is neither matched nor made by a rule that names no such type, and is not folded", function()
    local unnamed = rules:format("", "")
    assert.is_nil(
      after(unnamed, "double", "i64"):find "fneg" or after(unnamed, "double", "i64"):find "xor"
    )
    for type, integer in pairs { x86_fp80 = "i80", fp128 = "i128", ppc_fp128 = "i128" } do
      assert.matches("fneg.*xor.*sitofp", after(unnamed, type, integer))
    end
  end)

  it("is matched and made by a rule that names its type, which is then not proved", function()
    local named = rules:format("<ppc_fp128>", "<ppc_fp128>")
    local output = after(named, "ppc_fp128", "i128")
    assert.matches("llvm.fabs.ppcf128", output)
    assert.is_nil(output:find "fneg")
    assert.matches("fneg.*xor", after(named, "fp128", "i128"))
    local verdict = assert(assert(ldag.new { scripts = { { text = named } } }):prove "matches")[1]
    assert.same({ "unknown", "floats" }, { verdict.status, verdict.left_out })
  end)

  it("is counted apart by --validate, which proves the firings around it", function()
    local file = toolchain.file(
      ".ll",
      [[
      define i64 @f(x86_fp80 %x, fp128 %y, ptr %p) {
        %sum = fadd x86_fp80 %x, 0xK3FFF8000000000000000
        store x86_fp80 %sum, ptr %p
        %low = load i64, ptr %p
        %less = fcmp olt fp128 %y, 0xL00000000000000003FFF000000000000
        %bits = bitcast fp128 %y to i128
        %word = trunc i128 %bits to i64
        %twice = mul i64 %word, 2
        %r = select i1 %less, i64 %twice, i64 %low
        ret i64 %r
      }
    ]]
    )
    local result = toolchain.ldag {
      "compile",
      "-O2",
      "--validate",
      "--target",
      "x86-64",
      file,
      "-o",
      toolchain.temporary(),
    }
    assert.equal(0, result.status, result.errors)
    assert.matches("floats [1-9]", result.errors)
  end)

  it("leaves a rule untested by random graphs", function()
    local backend = assert(ldag.new { scripts = { { text = rules:format("<fp128>", "") } } })
    assert.equal("untested", assert(backend:test "matches")[1].status)
  end)

  it("runs in the JIT", function()
    local module = assert(assert(ldag.new()):parse [[
      define double @lost(double %x) {
        %long = fpext double %x to x86_fp80
        %sum = fadd x86_fp80 %long, 0xK3FFF8000000000000000
        %quad = fpext x86_fp80 %sum to fp128
        %rest = fsub fp128 %quad, 0xL00000000000000003FFF000000000000
        %r = fptrunc fp128 %rest to double
        ret double %r
      }
    ]])
    assert.equal(0x1p-62, assert(module:jit()).lost(0x1p-62 + 0x1p-70))
  end)

  it("is refused on a target that lacks the format", function()
    local file = toolchain.file(
      ".ll",
      [[
      define void @f(ptr %p) {
        %x = load x86_fp80, ptr %p  %y = fadd x86_fp80 %x, %x  store x86_fp80 %y, ptr %p  ret void
      }
    ]]
    )
    local result =
      toolchain.ldag { "compile", file, "--target", "aarch64", "-o", toolchain.temporary() }
    assert.matches("expands 'fadd' at the type 'x86_fp80'", result.errors)
  end)
end)
