-- Input that needs another program: bitcode, `module asm`, and `ifunc`, which needs the loader.
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

-- Under the sanitizers, the command finds its interpreter beside itself.
local function without_programs(words, input)
  local folder = toolchain.run({ "realpath", toolchain.build .. "/bin" }):sub(1, -2)
  return toolchain.try({ "env", "PATH=" .. folder, folder .. "/ldag", words }, input)
end

describe("bitcode", function()
  local text = "define i32 @main() { ret i32 42 }"

  it("of any version is read from a file, a pipe or a string", function()
    for _, assembler in ipairs { "llvm-as", "llvm-as-22" } do
      local bitcode = toolchain.run({ assembler }, text)
      local path = toolchain.file(".bc", bitcode)
      assert.equal(42, toolchain.ldag({ "run", path }).status)
      assert.equal(42, toolchain.ldag({ "run", "-" }, bitcode).status)
      assert.matches("ret i32 42", ldag.new():parse(bitcode):combine())
    end
  end)

  it("that is damaged, or that no llvm-dis can read, gets a message that says so", function()
    local bitcode = toolchain.run({ "llvm-as-22" }, text)
    local _, message = ldag.new():parse(bitcode:sub(1, 40), "in.bc")
    assert.matches("^in%.bc:1:1: llvm%-dis cannot read", message)
    local result = without_programs({ "opt", "-" }, bitcode)
    assert.matches("^<stdin>:1:1: .*bitcode.*no llvm%-dis", result.errors)
  end)
end)

for _, target in ipairs(toolchain.target_names) do
  local function optimized(ir)
    return toolchain.output(toolchain.ldag({ "opt", "-" }, ir))
  end

  describe("module asm on " .. target, function()
    local source = [[
      __asm__(".data\n.globl word\nword: .long 40\n.globl alias\n.set alias, hidden");
      extern int word, alias(void);
      __attribute__((used)) static int hidden(void) { return 2; }
      int main(void) { return word + alias(); }
    ]]

    it("goes through the assembler with the code, and opt keeps it", function()
      local ir = toolchain.clang(target, source)
      for _, object in ipairs { toolchain.compile(target, ir), toolchain.llc(target, optimized(ir)) } do
        assert.equal(42, toolchain.execute(target, toolchain.link(target, { object })).status)
      end
    end)

    it("that is wrong, or that no assembler can read, gets a message that says so", function()
      local words = { "compile", "-", "--target", target }
      local result = toolchain.ldag(words, '\nmodule asm "frob"')
      assert.same({ 1, "" }, { result.status, result.output })
      assert.matches("^<stdin>:2:1: the assembler failed.*frob", result.errors)
      assert.matches(
        "^<stdin>:1:1: .*not installed",
        without_programs(words, 'module asm "nop"').errors
      )
    end)
  end)

  describe("an ifunc on " .. target, function()
    local source = [[
      static int add(int a, int b) { return a + b; }
      static void *pick(void) { return add; }
      int shared(int, int) __attribute__((ifunc("pick")));
      static int own(int, int) __attribute__((ifunc("pick")));
      int (*volatile stored)(int, int) = own;
      int jump(int a) { return own(a, 1); }
      int all(void) {
        int (*volatile taken)(int, int) = shared;
        return shared(1, 2) + own(3, 4) + stored(5, 6) + taken(7, 8) + jump(9);
      }
    ]]
    local main =
      toolchain.file(".c", "int all(), shared(); int main() { return shared(all(), 1); }")

    it("calls what its resolver picks", function()
      for _, compiler in ipairs(toolchain.compilers) do
        local ir = toolchain.clang(target, source, { "-O0" }, compiler)
        local listing = toolchain.output(toolchain.ldag({ "compile", "-", "-S" }, ir))
        local inputs = { toolchain.compile(target, ir), toolchain.file(".s", listing) }
        table.insert(inputs, toolchain.compile(target, optimized(ir)))
        toolchain.run({ "llvm-as-22" }, optimized(ir))
        for _, input in ipairs(inputs) do
          assert.equal(
            47,
            toolchain.execute(target, toolchain.link(target, { input, main })).status
          )
        end
      end
    end)
  end)
end

describe("target_clones", function()
  it("runs one of the clones", function()
    local source = [[
      __attribute__((target_clones("avx2", "default"))) int twice(int a) { return 2 * a; }
      int main(void) { return twice(21); }
    ]]
    local object = toolchain.compile("x86-64", toolchain.clang("x86-64", source))
    assert.equal(42, toolchain.execute("x86-64", toolchain.link("x86-64", { object })).status)
  end)
end)

describe("the JIT refuses", function()
  for what, line in pairs {
    ["module asm"] = 'module asm "nop"',
    ifunc = "@f = ifunc void (), ptr @main",
  } do
    it(what, function()
      local result = toolchain.ldag({ "run", "-" }, "define ptr @main() { ret ptr null }\n" .. line)
      assert.matches("^<stdin>:2:1: .*the JIT does not support " .. what, result.errors)
    end)
  end
end)
