local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local sample = toolchain.read "spec/llvm/instructions.ll"

local function combine(ir, target)
  return assert(assert(ldag.new({ target = target }):parse(ir, "test.ll")):combine())
end

describe("the reader", function()
  for _, target in ipairs(toolchain.target_names) do
    it("gives rare instructions and intrinsics their meaning on " .. target, function()
      assert.equal("ok\n", toolchain.run_ir(target, sample))
    end)
  end

  it("expands them to what LLVM agrees with", function()
    local program = toolchain.link("x86-64", { toolchain.llc("x86-64", combine(sample, "x86-64")) })
    assert.equal("ok\n", toolchain.output(toolchain.execute("x86-64", program)))
  end)

  it("tests every set of float classes as llvm.is.fpclass does", function()
    local lines = { "define void @classify(float %x, ptr %out) {" }
    for mask = 0, 1023 do
      lines[#lines + 1] = ([[
        %t# = call i1 @llvm.is.fpclass.f32(float %x, i32 #)
        %p# = getelementptr i8, ptr %out, i64 #
        %z# = zext i1 %t# to i8
        store i8 %z#, ptr %p#]]):gsub("#", mask)
    end
    local driver = [[
      void classify(float, char *);
      int main(void) {
        static const unsigned edges[10][2] = {
          {0x7f800001, 0xffbfffff}, {0x7fc00000, 0xffffffff}, {0xff800000, 0xff800000},
          {0x80800000, 0xff7fffff}, {0x80000001, 0x807fffff}, {0x80000000, 0x80000000}, {0, 0},
          {1, 0x007fffff}, {0x00800000, 0x7f7fffff}, {0x7f800000, 0x7f800000}};
        int right = 0;
        for (int index = 0; index < 20; index++) {
          char out[1024];
          classify((union { unsigned u; float f; }){edges[index / 2][index % 2]}.f, out);
          for (int mask = 0; mask < 1024; mask++) right += out[mask] == (mask >> index / 2 & 1);
        }
        printf("%d", right);
      }]]
    local ir = table.concat(lines, "\n") .. "\nret void }"
    assert.equal("20480", toolchain.run_ir("x86-64", ir, driver))
  end)

  for name, variant in pairs {
    ["CRLF line ends"] = sample:gsub("\n", "\r\n"),
    ["a byte order mark"] = "\xef\xbb\xbf" .. sample,
    ["tabs"] = sample:gsub("\n  ", "\n\t"):gsub(" = ", "\t=\t"),
    ["blanks at the ends of lines"] = sample:gsub("\n", " \t\n"),
    ["block comments"] = "/* C\n** style */" .. sample:gsub(" = ", " /* ; ( */ = /**/"),
    ["no final newline"] = sample:sub(1, -2),
    ["no spaces after commas"] = sample:gsub(", ([^n])", ",%1"),
  } do
    it("gives the same result for a file with " .. name, function()
      assert.equal(combine(sample), combine(variant))
    end)
  end

  -- Only lines that end as LLVM prints them are read without tokens.
  for _, flag in ipairs { "-g", "-fno-discard-value-names" } do
    it("reads clang's own spacing like any other, with " .. flag, function()
      local ir = toolchain.clang_file("x86-64", "spec/programs/real/qoi.c", { "-O2", flag })
      assert.equal(combine((ir:gsub("\n", " \n"))), combine(ir))
    end)
  end

  for spelling, bits in pairs {
    ["float 0x3FB99999A0000000"] = 0x3dcccccd,
    ["float 0x7FF00000E0000000"] = 0x7f800007,
    ["half 0xH3E00"] = 0x3e00,
    ["double +1.5"] = 0x3ff8000000000000,
    ["float 1.000000e-01"] = 0x3dcccccd,
    ["float 7.038531e-26"] = 0x15ae43fd,
    ["float 1.401300e-45"] = 1,
    ["half 9.997550e-02"] = 0x2e66,
    ["float f0x3EAAAAAB"] = 0x3eaaaaab,
    ["double f0x3FD5555555555555"] = 0x3fd5555555555555,
    ["float +inf"] = 0x7f800000,
    ["half -inf"] = 0xfc00,
    ["double -qnan"] = 0xfff8000000000000,
    ["float -nan(0x5)"] = 0xffc00005,
    ["float +snan(0x7)"] = 0x7f800007,
  } do
    it("reads the constant " .. spelling, function()
      local width = ({ half = 16, float = 32, double = 64 })[spelling:match "%l+"]
      local ir = "define i64 @f() { %%b = bitcast %s to i%d %%w = %s i%d %%b to i64 ret i64 %%w }"
      ir = ir:format(spelling, width, width == 64 and "bitcast" or "zext", width)
      assert.equal(bits, assert(ldag.new():parse(ir, "test.ll")):interpret "f")
    end)
  end

  it("takes fast-math flags beside a promise", function()
    local ir = "define double @f(i32 %x) { %y = uitofp fast nneg i32 %x to double ret double %y }"
    assert.matches("uitofp nneg i32", combine(ir))
  end)

  it("passes over the summary of -flto", function()
    local ir = toolchain.clang("x86-64", "int f(void) { return 7; }", { "-O1", "-flto=thin" })
    assert.matches("\n^1 = ", ir, 1, true)
    assert.matches("ret i32 7", combine(ir))
  end)

  it("reads an empty file as an empty module", function()
    assert.is_nil(combine("; nothing"):find "@")
  end)

  it("takes the target from the triple, unless one was chosen", function()
    local ir = 'target triple = "powerpc64le-unknown-linux-gnu"'
    assert.matches("powerpc64le", combine(ir))
    assert.matches("x86_64", combine(ir, "x86-64"))
  end)

  it("aligns i128 as the data layout says", function()
    local variable = "@pair = global { i8, i128 } zeroinitializer"
    assert.matches("[32 x i8]", combine(variable), 1, true)
    assert.matches("[24 x i8]", combine('target datalayout = "e-i64:64"' .. variable), 1, true)
  end)

  it("orders an initialiser's bytes as the data layout says", function()
    local ir = 'target datalayout = "E" @pair = global <2 x i16> <i16 258, i16 772>'
    assert.matches([[c"\01\02\03\04"]], combine(ir), 1, true)
  end)

  it("leaves an available_externally function to its real definition", function()
    assert.matches(
      "declare void @f()",
      combine "define available_externally void @f() { ret void }"
    )
  end)

  it("guards the frames that each level of stack protection asks for", function()
    local frames = {
      "%p = alloca i32 store i32 1, ptr %p",
      "%p = alloca i32 call void @use(ptr %p)",
      "%p = alloca { i32, [8 x i8] } call void @use(ptr %p)",
    }
    for level, first_guarded in pairs { sspreq = 1, sspstrong = 2, ssp = 3, nounwind = 4 } do
      for index, frame in ipairs(frames) do
        local ir =
          "declare void @use(ptr) define void @f() #0 { %s ret void } attributes #0 = { %s }"
        local path = toolchain.file(".ll", combine(ir:format(frame, level)))
        local listing = toolchain.output(toolchain.ldag { "compile", "-S", path, "-o", "-" })
        local is_guarded = listing:find "__stack_chk_fail" ~= nil
        assert.equal(index >= first_guarded, is_guarded, level .. ": " .. frame)
      end
    end
  end)
end)
