local lfs = require "lfs"
local toolchain = require "spec.support.toolchain"

local ldag, output = toolchain.ldag, toolchain.output

local ir = [[
target triple = "powerpc64le-unknown-linux-gnu"
define i64 @f(i64 %x, i64 %y) {
  %a = xor i64 %x, %y
  %b = or i64 %a, %y
  %c = xor i64 %b, %x
  %d = or i64 %c, %x
  ret i64 %d
}
]]
local input = toolchain.file(".ll", ir)
local script =
  toolchain.file(".lua", 'disable "*"; rule "or-of-xor" "bor(bxor(x, y), y) => bor(x, y)"')
local broken = toolchain.file(".ll", "define i32 @f() {\n  ret i64 0\n}\n")

local function refused(words, message, text)
  local result = ldag(words, text)
  assert.equal(1, result.status)
  assert.matches(message, result.errors, 1, true)
  assert.not_matches("traceback", result.errors)
  assert.equal("", result.output)
end

local function in_shell(line, ...)
  return toolchain.try { "sh", "-c", line, toolchain.build .. "/bin/ldag", ... }
end

describe("ldag", function()
  it("names its commands and its version", function()
    local help = output(ldag { "--help" })
    for command in ("compile opt run rules grep explain compare bisect view"):gmatch "%S+" do
      assert.matches("\n   " .. command .. " ", help)
      assert.matches("--target", output(ldag { command, "--help" }), 1, true)
    end
    assert.equal(("ldag %s\n"):format(require("ldag").version), output(ldag { "--version" }))
  end)

  it("refuses wrong usage", function()
    refused({}, "a command is required")
    refused({ "compil" }, "Did you mean 'compile'?")
    refused({ "opt", input, "--fuel", "many" }, "'many' is not a whole number")
    refused(
      { "opt", input, "--target", "vax" },
      "unknown target 'vax'; the targets are aarch64, ppc64le"
    )
    refused({ "opt", input, "--disable", "no-such-rule" }, "unknown rule 'no-such-rule'")
  end)

  it("finds its package through a link, without Lua's paths", function()
    local line =
      'ln -s "$(realpath "$0")" "$1" && env -u LUA_PATH_5_4 -u LUA_CPATH_5_4 "$1" opt "$2"'
    assert.matches("define i64 @f", output(in_shell(line, toolchain.temporary(), input)))
  end)
end)

describe("ldag compile", function()
  it("takes the target from the option, else from the triple", function()
    assert.matches("\tblr", output(ldag { "compile", input, "-S", "-o", "-" }))
    assert.matches(
      "\tret",
      output(ldag { "compile", input, "-S", "-o", "-", "--target", "x86-64" })
    )
  end)

  it("writes the same bytes to a file, to a pipe and from a pipe", function()
    local path = toolchain.temporary ".o"
    output(ldag { "compile", input, "-o", path })
    assert.matches("^\127ELF", toolchain.read(path))
    assert.equal(toolchain.read(path), output(ldag { "compile", input, "-o", "/dev/stdout" }))
    assert.matches("^\127ELF", output(ldag({ "compile", "-", "-o", "-" }, ir)))
  end)

  it("names the output after the input", function()
    local line = 'set -- "$(realpath "$0")" "$@"; mkdir "$2"; cd "$2"; "$1" compile -S "$3"; ls -A'
    local listed = output(in_shell(line, toolchain.temporary(), input))
    assert.equal(input:match "([^/]*)%.ll$" .. ".s\n", listed)
  end)

  it("locates bad input, and leaves the old output as it was", function()
    local path = toolchain.file(".o", "old")
    refused({ "compile", broken, "-o", path }, broken .. ":2:")
    refused({ "compile", "-", "-o", path }, "<stdin>:1:1: ", "nonsense")
    refused({ "compile", input .. ".absent", "-o", path }, ".absent: No such file")
    refused({ "compile", "spec", "-o", path }, "spec: Is a directory")
    local mistaken = toolchain.file(".lua", '\nrule "r" "ad(x, y) => x"')
    refused({ "compile", input, "-s", mistaken, "-o", path }, mistaken .. ":2:11: ")
    assert.equal("old", toolchain.read(path))
  end)

  it("reports a write that fails, and leaves nothing behind", function()
    refused({ "compile", input, "-o", "/dev/full" }, "/dev/full: No space left on device")
    refused({ "compile", input, "-o", input .. ".absent/a.o" }, "a.o: No such file")
    assert.matches("<stdout>: No space", in_shell('"$0" opt "$1" >/dev/full', input).errors)

    local line = 'mkdir "$1"; echo old >"$1/a.o"; (trap "" XFSZ; ulimit -f 0;'
      .. '"$0" compile "$2" -o "$1/a.o") 2>&1 | cat; ls -A "$1"; cat "$1/a.o"'
    assert.matches(
      "a.o: File too large\na.o\nold\n$",
      output(in_shell(line, toolchain.temporary(), input))
    )
  end)

  it("writes through a link, and does not replace a device", function()
    local real, link = toolchain.file(".o", "old"), toolchain.temporary ".o"
    assert(lfs.link(real, link, true))
    output(ldag { "compile", input, "-o", link })
    assert.equal("link", lfs.symlinkattributes(link, "mode"))
    assert.matches("^\127ELF", toolchain.read(real))
    output(ldag { "compile", input, "-o", "/dev/null" })
    assert.equal("char device", lfs.attributes("/dev/null", "mode"))
  end)
end)

describe("the common options", function()
  it("trace each firing, up to the fuel", function()
    local lines = ldag({ "opt", input, "-s", script, "--trace" }).errors
    assert.matches("^#1 @f or%-of%-xor: bor.* => bor.*\n#2 @f or%-of%-xor: [^\n]*\n$", lines)
    local limited = ldag { "opt", input, "-s", script, "--trace", "--fuel", "1" }
    assert.matches("^#1 [^\n]*\n$", limited.errors)
    assert.equal(1, select(2, limited.output:gsub("xor", "")))
  end)

  it("show that a declarative rule runs no Lua", function()
    local report = ldag({ "compile", input, "-s", script, "--stats", "-o", "/dev/null" }).errors
    assert.matches("\nselect +[%d.]+ ms", report)
    assert.matches("\nin Lua +0.000 ms +0.0%%  0 walker calls", report)
    assert.matches("\n +2  or%-of%-xor\n", report)
  end)

  it("dump the graph after a step", function()
    local dumps = ldag({ "opt", input, "--dump", "read", "--dump", "select" }).errors
    assert.matches("^; after read\n@f:\n.*bxor<i64>.*; after select\n.*%$or", dumps)
    refused({ "opt", input, "--dump", "read", "--function", "g" }, "no function @g")
  end)

  it("warn of a cycle, and still give the code", function()
    local cycle = toolchain.file(
      ".lua",
      [[
      rule "there" "bor(x, y) => bnot(band(bnot(x), bnot(y)))"
      rule "back" "bnot(band(bnot(x), bnot(y))) => bor(x, y)"]]
    )
    local object = toolchain.temporary ".o"
    local result =
      ldag { "compile", input, "--disable", "[!tb]*", "-s", cycle, "--verify", "-o", object }
    assert.equal(0, result.status)
    assert.matches("warning: in @f: .*there", result.errors)
    assert.matches("warning: in @f: .*back", result.errors)
    local driver = toolchain.file(".c", "long f(long, long); int main(void) { return f(12, 10); }")
    local program = toolchain.link("ppc64le", { object, driver })
    assert.equal(14, toolchain.execute("ppc64le", program).status)
  end)
end)

describe("ldag rules", function()
  it("lists a line per rule, its name first", function()
    local listed = output(ldag { "rules", "or-of-xor", "-s", script })
    assert.matches("^or%-of%-xor +rule +early +any +[^\n]*%.lua:1\n$", listed)
    assert.matches("^or%-of%-xor ", output(ldag { "rules", "-s", script }))
    assert.matches(
      "(disabled)",
      output(ldag { "rules", "or-of-xor", "-s", script, "--disable", "or-of-xor" }),
      1,
      true
    )
    refused({ "rules", "or-of-xr", "-s", script }, "or-of-xor")
  end)

  it("shows every stock walker, and a family of rules, as overrides that load", function()
    local backend, texts = assert(require("ldag").new()), {}
    for _, rule in ipairs(backend:rules()) do
      if rule.kind == "walker" or rule.name:find "^narrow" then
        texts[#texts + 1] = { text = assert(backend:show(rule.name)), name = rule.name }
      end
    end
    local changed = assert(require("ldag").new { scripts = texts })
    local tree = [[
      define i32 @f(ptr %p, i32 %x) {
        %l = load i32, ptr %p
        %o = or i32 %l, %x
        %a = and i32 %o, 255
        ret i32 %a
      }]]
    assert.equal(assert(backend:parse(tree)):combine(), assert(changed:parse(tree)):combine())
    local walker = changed:rules("narrow-and-tree")[1]
    assert.same({ false, 1 }, { walker.stock, walker.firings })
  end)

  it("shows a rule as an override that changes nothing", function()
    local override =
      toolchain.file(".lua", output(ldag { "rules", "or-of-xor", "--show", "-s", script }))
    assert.equal(
      output(ldag { "opt", input, "-s", script }),
      output(ldag { "opt", input, "-s", script, "-s", override })
    )
  end)
end)

describe("ldag run", function()
  local host = require("ldag").host
  local program = toolchain.file(
    ".ll",
    toolchain.clang(
      host,
      [[
    #include <stdio.h>
    int main(int count, char **words) {
      for (int i = 1; i < count; i++) printf("%s|", words[i]);
      return count;
    }]]
    )
  )

  it("passes arguments, and gives the program's output and status", function()
    local result = ldag { "run", "--verify", program, "a b", "--", "-x" }
    assert.same({ 3, "a b|-x|" }, { result.status, result.output })
  end)

  it("names a missing main, and a missing symbol", function()
    refused({ "run", "-" }, "main", "define void @f() {\n ret void\n}")
    local text =
      "declare i32 @absent()\ndefine i32 @main() {\n %r = call i32 @absent()\n ret i32 %r\n}"
    refused({ "run", "-" }, "absent", text)
  end)
end)
