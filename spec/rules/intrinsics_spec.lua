-- Intrinsics of which only rules know the meaning.
local toolchain = require "spec.support.toolchain"

local TRIPLE = 'target triple = "x86_64-unknown-linux-gnu"\n'
local DECLARATIONS = [[
declare i32 @llvm.x86.sse42.crc32.32.8(i32, i8) nounwind readnone
declare i64 @llvm.x86.rdtsc() nounwind
declare void @llvm.x86.sse2.pause() nounwind
declare { i8, i64 } @llvm.x86.addcarry.64(i8, i64, i64) #1
attributes #0 = { "target-features"="+sse4.2" }
attributes #1 = { nounwind memory(none) }
]]

local function file(text)
  return toolchain.file(".ll", TRIPLE .. text .. DECLARATIONS)
end

local function optimised(text, options)
  return toolchain.output(toolchain.ldag { "opt", "-O2", file(text), options or {} })
end

local function count(text, name)
  return select(2, text:gsub("call [^\n]*" .. name, ""))
end

local function refusal(text)
  local result = toolchain.ldag { "compile", file(text), "-o", toolchain.temporary ".o" }
  assert.equal(1, result.status)
  return result.errors
end

describe("an intrinsic", function()
  local checksums = [[
    define i32 @f(ptr %p, i32 %a, i8 %b) #0 {
      store i32 7, ptr %p
      %x = call i32 @llvm.x86.sse42.crc32.32.8(i32 %a, i8 %b)
      %unused = call i32 @llvm.x86.sse42.crc32.32.8(i32 %x, i8 1)
      %seven = load i32, ptr %p
      %y = call i32 @llvm.x86.sse42.crc32.32.8(i32 %a, i8 %b)
      %z = mul i32 %x, %seven
      %r = xor i32 %z, %y
      ret i32 %r
    }
  ]]

  it("that touches no memory is shared, dropped, and no barrier", function()
    local text = optimised(checksums)
    assert.equal(1, count(text, "crc32"))
    assert.not_matches("load", text)
    local listing = toolchain.output(toolchain.ldag { "compile", "-S", file(checksums), "-o", "-" })
    assert.matches("crc32b", listing)
    assert.not_matches("push", listing)
  end)

  it("of any other kind stays, and orders memory", function()
    local text = optimised [[
      define i32 @f(ptr %p) {
        %first = load i32, ptr %p
        %t = call i64 @llvm.x86.rdtsc()
        %u = call i64 @llvm.x86.rdtsc()
        call void @llvm.x86.sse2.pause()
        %second = load i32, ptr %p
        %r = sub i32 %first, %second
        ret i32 %r
      }
    ]]
    assert.same({ 2, 1 }, { count(text, "rdtsc"), count(text, "pause") })
    assert.equal(2, select(2, text:gsub("= load", "")))
  end)

  it("with two results is printed so that llc and ldag compute the same", function()
    local text = optimised [[
      define i64 @f(i8 %c, i64 %a, i64 %b) {
        %r = call { i8, i64 } @llvm.x86.addcarry.64(i8 %c, i64 %a, i64 %b)
        %carry = extractvalue { i8, i64 } %r, 0
        %sum = extractvalue { i8, i64 } %r, 1
        %wide = zext i8 %carry to i64
        %high = mul i64 %wide, 100
        %both = add i64 %high, %sum
        ret i64 %both
      }
    ]]
    local driver =
      'long f(char, long, long); int main() { printf("%ld %ld", f(2, -1, 5), f(0, 1, 2)); }'
    local program =
      toolchain.link("x86-64", { toolchain.llc("x86-64", text), toolchain.file(".c", driver) })
    assert.equal("105 3", toolchain.execute("x86-64", program).output)
    assert.equal("105 3", toolchain.run_ir("x86-64", text, driver))
  end)

  it("is matched by name in any phase, and below other operations", function()
    local script = [==[
      rule "seven-times" [[ mul(llvm.x86.sse42.crc32.32.8(a, _), 7) => a ]]
      rule "other-name" [[ llvm.x86.sse42.crc32.32(_, _) => 0 ]]
    ]==]
    local text = optimised(checksums, { "-s", toolchain.file(".lua", script) })
    assert.equal(1, count(text, "crc32"))
    assert.not_matches("mul", text)
  end)

  it("is refused by name where no rule selects it, or the processor lacks it", function()
    local message = ":2:12: in @f: the intrinsic @llvm%.x86%.sse42%.crc32%.32%.8 is not supported"
    assert.matches(message, refusal((checksums:gsub("#0", ""):gsub("^ +", ""))))
    assert.matches(
      "in @f: the intrinsic @llvm%.x86%.wide has the type '<8 x i32>'",
      refusal [[
        declare <8 x i32> @llvm.x86.wide()
        define void @f() { call <8 x i32> @llvm.x86.wide()
          ret void }
      ]]
    )
    assert.matches(
      "an effect and several results",
      refusal [[
        declare { i64, i32 } @llvm.x86.rdrand.64()
        define void @f() { call { i64, i32 } @llvm.x86.rdrand.64()
          ret void }
      ]]
    )
    assert.matches(
      "wrong types or arguments",
      refusal "define void @f() { call i32 @llvm.x86.rdtsc()\n ret void }\n"
    )
  end)

  it("is added by a script", function()
    local source = [[
      #include <immintrin.h>
      long halves(float x) { return _mm_cvtsi128_si64(_mm_cvtps_ph(_mm_set_ps(0, 0.5, -2, x), 3)); }
    ]]
    local ir = toolchain.clang("x86-64", source, { "-O2", "-mf16c" })
    local driver = 'long halves(float); int main() { printf("%lx", halves(1.0009f)); }'
    local options = { "-s", "doc/example/intrinsic.lua" }
    assert.equal("3800c0003c00", toolchain.run_ir("x86-64", ir, driver, options, "x86-64-v3"))
    assert.error_matches(function()
      toolchain.compile("x86-64", ir)
    end, "vcvtps2ph%.128 is not supported")
  end)
end)
