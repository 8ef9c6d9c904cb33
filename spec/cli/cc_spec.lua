local lfs = require "lfs"
local toolchain = require "spec.support.toolchain"

local ldag = toolchain.build:gsub("^[^/]", lfs.currentdir() .. "/%0") .. "/bin/ldag"

-- A folder with these files. Gives a function that runs `ldag cc` there, and the folder.
local function project(contents)
  local folder = toolchain.temporary()
  assert(lfs.mkdir(folder))
  for name, text in pairs(contents) do
    assert(os.rename(toolchain.file("", text), folder .. "/" .. name))
  end
  return function(words, options, input)
    local environment = { "env", "-C", folder, "LDAG_OPTIONS=" .. (options or "") }
    return toolchain.try({ environment, ldag, "cc", words }, input)
  end,
    folder .. "/"
end

local function succeeds(result)
  assert.same({ 0, "" }, { result.status, result.errors })
  return result.output
end

local function status_of(program)
  return toolchain.execute("x86-64", program).status
end

-- clang's back end would leave its name in the object.
local function assert_own(object)
  assert.not_matches("clang version", toolchain.read(object), 1, true)
end

describe("ldag cc", function()
  it("compiles and links C, C++ and assembly in one command, with a response file", function()
    local cc, folder = project {
      ["main.c"] = "int cxx(void); extern int word; int main(void) { return cxx() + word + N; }",
      ['a "$b\\.cpp'] = 'extern "C" int cxx() { int *volatile p = new int(30); return *p; }',
      ["word.S"] = "#define TEN 10\n.data\n.globl word\nword: .long TEN\n.section .note.GNU-stack",
      ["flags"] = "-DN=2 main.c",
    }
    succeeds(cc { "-g", "-O2", "-Werror", "@flags", 'a "$b\\.cpp', "word.S" })
    assert.equal(42, status_of(folder .. "a.out"))
  end)

  it("writes objects and dependency files, and links a C program without libstdc++", function()
    local cc, folder =
      project { ["a.c"] = '#include "a.h"\nint main() { return A; }', ["a.h"] = "#define A 7" }
    succeeds(cc { "-c", "-MMD", "-flto", "a.c" })
    assert.equal("a.o: a.c a.h\n", toolchain.read(folder .. "a.d"))
    assert_own(folder .. "a.o")
    succeeds(cc { "a.o", "-o", "a" })
    assert.equal(7, status_of(folder .. "a"))
    assert.not_matches("libstdc", toolchain.run { "readelf", "--dynamic", folder .. "a" })
  end)

  it("assembles without a warning, and leaves the colours to the command line", function()
    local cc = project { ["a.s"] = ".data", ["bad.c"] = "int main( {" }
    succeeds(cc { "-Werror", "-c", "a.s" })
    assert.matches("\27[", cc({ "-fdiagnostics-color=always", "bad.c" }).errors, 1, true)
    assert.matches("wibble", cc({ "-fdiagnostics-color=always", "-fwibble", "a.s" }).errors)
    assert.matches("'%-o' is missing", cc({ "-c", "a.s", "-o" }).errors)
  end)

  it("goes on to the next source after an error, and does not link", function()
    local cc, folder = project {
      ["bad.c"] = "int main( {",
      ["refused.c"] = "int f(int __seg_gs *p) { return 1; }",
      ["good.c"] = "int main(void) { return 0; }",
    }
    local result = cc { "-c", "bad.c", "refused.c", "good.c" }
    assert.equal(1, result.status)
    assert.matches("^bad%.c:1.*\nrefused%.c: error", result.errors)
    assert_own(folder .. "good.o")
    assert.matches("^refused%.c: error[^\n]*\n$", cc({ "refused.c", "good.o" }).errors)
    assert.is_nil(lfs.attributes(folder .. "a.out"))
  end)

  it("shows libtool the whole link under -v, and links libstdc++ statically where asked", function()
    local cc, folder =
      project { ["a.cpp"] = "int main() { try { throw 7; } catch (int n) { return n; } }" }
    succeeds(cc { "-c", "a.cpp" })
    assert.matches(
      "crtbeginS%.o %-L/.* a%.o .* %-lstdc%+%+ ",
      cc({ "-shared", "-v", "a.o" }).errors
    )
    succeeds(cc { "-flto", "-static-libstdc++", "a.o" })
    assert.equal(7, status_of(folder .. "a.out"))
    assert.not_matches("libstdc", toolchain.run { "readelf", "--dynamic", folder .. "a.out" })
  end)

  it("compiles its own IR where another build writes the kept file", function()
    local cc, folder = project {
      ["a.c"] = "int main(void) { return 7; }",
      -- A script loads between the front end and the reading of the IR.
      ["other.lua"] = [[os.execute "sed -i 's/ret i32 7/ret i32 8/' kept/ir/*.ll"]],
    }
    succeeds(cc({ "-O1", "a.c" }, "-s other.lua --keep-ir kept/ir"))
    assert.matches("ret i32 8", toolchain.run { "grep", "-r", "ret", folder .. "kept" })
    assert.equal(7, status_of(folder .. "a.out"))
  end)

  it("is one word through a link named ldagcc", function()
    local _, folder = project { ["a.c"] = "int main(void) { return 7; }" }
    assert(lfs.link(ldag, folder .. "ldagcc", true))
    toolchain.run { "env", "-C", folder, "./ldagcc", "a.c" }
    assert.equal(7, status_of(folder .. "a.out"))
  end)

  it("preprocesses, writes assembly and reads standard input", function()
    local cc = project {}
    assert.matches("int a = 3;", succeeds(cc({ "-E", "-DA=3", "-" }, nil, "int a = A;")))
    local listing = succeeds(cc({ "-S", "-x", "c", "-", "-o", "-" }, nil, "void f(void) {}"))
    assert.matches("\nf:\n", listing)
    assert.not_matches("clang", listing)
  end)

  it("answers the questions of build systems, and fails as clang does", function()
    local cc = project { ["bad.c"] = "int main( {" }
    assert.matches("clang version", succeeds(cc { "--version" }))
    assert.matches("^x86_64", succeeds(cc { "-dumpmachine" }))
    for words, message in pairs {
      [{ "bad.c" }] = "bad.c:1",
      [{ "none.c" }] = "none.c",
      [{ "-fwibble", "bad.c" }] = "wibble",
    } do
      local result = cc(words)
      assert.equal(1, result.status)
      assert.matches(message, result.errors, 1, true)
    end
  end)

  it("names the source in a refusal and in a warning, and writes no object", function()
    local cc, folder = project {
      ["a.c"] = "int f(int __seg_gs *p) { return 1; }\n",
      ["b.c"] = '__attribute__((warning("unwise"))) void g(void); void f(void) { g(); }',
    }
    local result = cc { "-c", "a.c" }
    assert.equal(1, result.status)
    assert.matches("^a%.c: error: in @f: [^\n]*not supported", result.errors)
    assert.is_nil(lfs.attributes(folder .. "a.o"))
    assert.matches("^b%.c: warning: in @f: .*unwise\n$", cc({ "-c", "b.c" }).errors)
    assert.matches("^b%.c: error: .*%-femulated%-tls", cc({ "-c", "-femulated-tls", "b.c" }).errors)
    local other_abi = cc({ "-c", "-mabi=elfv1", "b.c" }, "--target ppc64le")
    assert.matches("^b%.c: error: .*elfv1", other_abi.errors)
  end)

  it("gives each function and variable a section where asked", function()
    local cc, folder = project {
      ["a.c"] = [[
        void absent(void), (*unused)(void) = absent;
        void dead(int a) { switch (a) { case 0: absent(); case 1: absent(); case 2: absent();
          case 3: absent(); case 4: absent(); } }
        int used = 5;
        int main(int count, char **words) { return used * 1.5 * count; }
      ]],
    }
    succeeds(cc { "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections", "a.c" })
    assert.equal(7, status_of(folder .. "a.out"))
  end)

  it("takes scripts, a target and a folder for the IR from LDAG_OPTIONS", function()
    local cc, folder = project {
      ["a.c"] = "int main(int count, char **words) { return count * 35; }",
      ["my rule.lua"] = 'rule "wrong" [[ mul(x, 35) => mul(x, 36) ]]',
    }
    succeeds(cc({ "-O1", "a.c" }, "-s 'my rule.lua' --keep-ir kept --target ppc64le"))
    assert.equal(36, toolchain.execute("ppc64le", folder .. "a.out").status)
    local kept = toolchain.run { "find", folder .. "kept", "-name", "*-a.c.ll" }
    assert.matches("mul nsw i32 %%0, 35", toolchain.read((kept:gsub("\n", ""))))
  end)

  it("leaves LLVM's passes out under --own-optimizer, unless the build needs them", function()
    local cc, folder = project { ["a.c"] = "int main(void) { int a = 6; return a * 7; }" }
    succeeds(cc({ "-O2", "a.c" }, "--own-optimizer --keep-ir ."))
    assert.equal(42, status_of(folder .. "a.out"))
    assert.matches(
      "alloca",
      toolchain.run { "find", folder, "-name", "*.ll", "-exec", "cat", "{}", ";" }
    )
    assert.matches(
      "^a%.c: error: %-fsanitize",
      cc({ "-O2", "-fsanitize=address", "a.c" }, "--own-optimizer").errors
    )
  end)

  it("never drops a protection that only LLVM would add", function()
    local cc, folder = project {
      ["a.c"] = [[
        #include <string.h>
        int main(int count, char **words) { char small[2]; return *strcpy(small, *words); }
      ]],
    }
    local fortified = { "-O2", "-D_FORTIFY_SOURCE=2", "a.c" }
    assert.matches("^a%.c: error: _FORTIFY_SOURCE needs", cc(fortified, "--own-optimizer").errors)
    succeeds(cc(fortified))
    assert.matches("buffer overflow", toolchain.execute("x86-64", folder .. "a.out").errors)
    assert.matches(
      "^a%.c: error: the option %-x86%-speculative",
      cc({ "-mllvm", "-x86-speculative-load-hardening", "a.c" }).errors
    )
  end)
end)
