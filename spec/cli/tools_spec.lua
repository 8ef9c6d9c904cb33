local real = require "spec.programs.real"
local toolchain = require "spec.support.toolchain"

local ldag, output = toolchain.ldag, toolchain.output

local input = toolchain.file(
  ".ll",
  [[
target triple = "powerpc64le-unknown-linux-gnu"
define i64 @hit(i64 %x, ptr %p) {
  %a = mul i64 %x, 6
  %l = load i64, ptr %p
  store i64 %a, ptr %p
  %b = xor i64 %a, %l
  %c = or i64 %b, %l
  ret i64 %c
}
define i64 @near(i64 %x, i64 %y) {
  %a = mul i64 %x, 10
  %b = mul i64 %a, %y
  ret i64 %b
}
]]
)

local function script(text)
  return { "-s", toolchain.file(".lua", text) }
end

local or_of_xor = script 'rule "or-of-xor" "bor(bxor(x, y), y) => bor(x, y)"'

describe("ldag grep", function()
  it("prints each match with its function, and counts them", function()
    local lines = output(ldag { "grep", "mul(x, #c) when c > 7", input })
    assert.equal(
      input .. ":10: @near: mul<i64>(_, 10)\n1 match in 1 function\n",
      (lines:gsub("%%%d+", "_"))
    )
    assert.matches(
      "6 matches in 4 functions\n$",
      output(ldag { "grep", "mul(_, _)", input, input })
    )
    assert.matches("ll: 3\n", output(ldag { "grep", "--count", "mul(_, _)", input }))
  end)

  it("searches after any step", function()
    local words = { "grep", "bxor(_, _)", input, or_of_xor }
    assert.matches("\n1 match ", output(ldag(words)))
    assert.matches("^0 matches ", output(ldag { words, "--after", "early" }))
    assert.matches("@near: %$mulld", output(ldag { "grep", "$mulld(_, _)", input }))
  end)

  it("locates a mistake in the pattern", function()
    local result = ldag { "grep", "mul(x, ad(y, z))", input }
    assert.equal(1, result.status)
    assert.matches("^pattern:1:8: [^\n]*add[^\n]*\n$", result.errors)
  end)
end)

describe("ldag explain", function()
  it("quotes the guard or the pattern that failed, nearest first", function()
    local mine =
      script 'disable "*"; rule "mine" "mul(x, #c) when c % 2 == 0 and c < 8 => shl(mul(x, c // 2), 1)"'
    local text = output(ldag { "explain", "mine", input, mine, "--function", "near" })
    assert.matches(
      ":10: @near: mul<i64>%(%%%d+, 10%)\n  the guard `c < 8` does not hold\n"
        .. "  with c = 10, x = .*the pattern `#c` does not match",
      text
    )
    assert.matches("mine: 0 firings, 2 misses\n$", text)
    assert.matches("mine: 1 firing, ", output(ldag { "explain", "mine", input, mine }))
  end)

  it("names the define that failed, and the node that a pattern was tried on", function()
    local mine = script [[
      define "small(n)" "n > 0 and n < 8"
      rule "mine" "mul(mul!(x, #c), _) when small(c + 1) => x"
      rule "shared" "bxor(mul!(x, _), _) => x"]]
    local text =
      output(ldag { "explain", "mine", input, mine, "--disable", "mul*", "--limit", "1" })
    assert.matches("the guard `n < 8` of `small(n = c + 1)` does not hold", text, 1, true)
    assert.matches("\n +2  the pattern `mul!%(x, #c%)` does not match\n", text)
    text = output(ldag { "explain", "shared", input, mine })
    assert.matches("`mul!%(x, _%)` does not match [^\n]*, which has 2 uses", text)
  end)

  it("says when a walker gave up, and when a rule was never tried", function()
    local mine = script [[
      walker "lazy" { on = "bor(_, _)", run = function() end }
      target "x86-64"; rule "other" "bor(x, x) => x"]]
    assert.matches("the walker gives up", output(ldag { "explain", "lazy", input, mine }))
    assert.matches("it is for x86%-64", output(ldag { "explain", "other", input, mine }))
    assert.matches("unknown rule 'lazi'.*lazy", ldag({ "explain", "lazi", input, mine }).errors)
  end)
end)

describe("ldag compare", function()
  it("shows the functions and the rules that a script changes", function()
    local text = output(ldag { "compare", or_of_xor, "--disable", "[!o]*", input })
    assert.matches(
      "\n@hit +0 %-> 1 %(%+1%) +%d+ %-> %d+ %(%-1%) +%d+ %-> %d+ %(%-4%) +%d+ %-> %d+ %(%-1%)\ntotal ",
      text
    )
    assert.matches("\nor%-of%-xor +0 %-> 1 ", text)
    assert.not_matches("@near", text)
  end)
end)

describe("ldag bisect", function()
  local driver =
    toolchain.file(".c", "long near(long, long); int main(void) { return near(1, 1) != 10; }")
  local function bisect(rules)
    local test = toolchain.command_line {
      toolchain.tool("ppc64le", "gcc"),
      driver,
      "{}",
      "-o",
      driver .. ".out",
    }
    test = test
      .. " && "
      .. toolchain.command_line { toolchain.targets.ppc64le.emulator, driver .. ".out" }
    return ldag { "bisect", input, script(rules), "--", test }
  end

  it("names the first firing that breaks the program", function()
    local result = bisect [[
      disable "*"
      rule "fine" "bor(bxor(x, y), y) => bor(x, y)"
      rule "planted" "mul(x, #c) when c > 3 => shl(x, log2(c))"]]
    assert.matches("number 3, of rule planted in @near:\n#3 @near planted: mul", output(result))
  end)

  it("names a wrong rule planted in a JavaScript engine, which `run` runs #slow", function()
    local engine = toolchain.file(".ll", real.ir("javascript", "x86-64", "O0"))
    local expected = output(ldag { "run", engine, "1" })
    assert.equal("17711 arj 18991 164 38 166.060230\n", expected)
    local planted = script 'rule "planted" "sle(x<i32>, y) when not is_constant(y) => slt(x, y)"'
    local test = 'gcc {} -lm -o "$0" && (ulimit -v 1000000; "$0" 1) | cmp - "$1"'
    local command = { "sh", "-c", test, toolchain.temporary(), toolchain.file(".out", expected) }
    local verdict = output(ldag { "bisect", engine, planted, "--timeout", "20", "--", command })
    assert.matches("of rule planted in @duk_", verdict)
  end)

  it("says when there is nothing to find", function()
    assert.matches(
      "passes with every firing",
      ldag({ "bisect", input, "--", "test", "-s", "{}" }).errors
    )
    assert.matches("even where no combine fires", ldag({ "bisect", input, "--", "false" }).errors)
  end)
end)

describe("ldag view", function()
  it("marks the order of memory, and what a rule made", function()
    local text = output(ldag { "view", input, "--function", "hit", or_of_xor })
    local load, store = text:match "(n%d+) %[label=[^\n]*load", text:match '(n%d+) %[label="store'
    assert.matches(("%s -> %s [style=dashed"):format(load, store), text, 1, true)
    assert.matches('bor<i64>[^\n]*\\n%[or%-of%-xor%]"', text)
  end)

  it("draws through Graphviz, and keeps an odd name as text", function()
    local picture = toolchain.temporary ".svg"
    local odd = 'define i64 @"a\\22b -> <c>"(i64 %x) {\n  ret i64 %x\n}'
    local result = ldag({ "view", "-", "--after", "select", "-o", picture }, odd)
    assert.same({ 0, "" }, { result.status, result.errors })
    assert.matches("@a&quot;b &#45;&gt; &lt;c&gt; after select", toolchain.read(picture), 1, true)
  end)

  it("refuses to draw what would take Graphviz minutes", function()
    local large = "define void @f(ptr %p) {\n"
      .. ("store volatile i8 0, ptr %p\n"):rep(3000)
      .. "ret void\n}"
    local result = ldag({ "view", "-", "-o", toolchain.temporary ".svg" }, large)
    assert.matches("has 3002 nodes, and at most 3000", result.errors)
  end)

  it("lists the functions when it needs a name", function()
    assert.matches(
      "--function is needed; the module has: hit, near",
      ldag({ "view", input }).errors,
      1,
      true
    )
  end)

  it("says what to install when Graphviz is missing", function()
    local line = 'lua=$(command -v lua5.4); PATH=/absent "$lua" "$@"'
    local command = { toolchain.build .. "/bin/ldag", "view", input, "--function", "hit" }
    local result =
      toolchain.try { "sh", "-c", line, "sh", command, "-o", toolchain.temporary ".svg" }
    assert.matches("needs Graphviz", result.errors)
  end)
end)
