-- ldag's own tools name the source line of what they show.
local toolchain = require "spec.support.toolchain"

local source = toolchain.file(
  ".c",
  [[
#line 20 "shifts.c"
unsigned f(unsigned x, unsigned y) {
  unsigned quotient = x / 16;
  return quotient / y;
}]]
)
local ir = toolchain.file(".ll", toolchain.clang_file("x86-64", source, { "-O0", "-g" }))
local script = toolchain.file(
  ".lua",
  [=[
  rule "mine" [[ udiv(x, #c) when c == 16 => lshr(x, 4) ]]
  pass "where" {
    after = "promote",
    run = function(graph)
      for node in graph:nodes() do
        if node.op == "udiv" then print(node:location()) end
      end
    end,
  }]=]
)

describe("the source line", function()
  it("ends a line of the trace", function()
    local result = toolchain.ldag { "opt", ir, "-s", script, "--trace" }
    assert.matches("udiv[^\n]* => [^\n]* %[shifts%.c:21:25%]\n", result.errors)
  end)

  it("follows a near miss", function()
    local output = toolchain.output(toolchain.ldag { "explain", "mine", ir, "-s", script })
    assert.matches("udiv[^\n]* %[shifts%.c:22:19%]\n", output)
  end)

  it("follows a match", function()
    local output = toolchain.output(toolchain.ldag { "grep", "udiv(_, #c)", ir })
    assert.matches("@f: udiv[^\n]* %[shifts%.c:21:25%]\n", output)
  end)

  it("tells where a comparison first differs", function()
    local change =
      toolchain.file(".lua", 'rule "wrong" [[ udiv(x, y) when not is_constant(y) => mul(x, y) ]]')
    local output = toolchain.output(toolchain.ldag { "compare", ir, "-s", change, "--diff" })
    assert.matches("\n@f %[shifts%.c:2[12]%] ", output)
    assert.not_matches(".LD", output, 1, true)
  end)

  it("is known to a pass", function()
    local result = toolchain.ldag { "compile", ir, "-s", script, "-o", toolchain.temporary ".o" }
    assert.equal("shifts.c\t21\t25\nshifts.c\t22\t19\n", toolchain.output(result))
  end)

  it("passes from a rule's root to its result, and is kept by opt", function()
    local combined = toolchain.output(toolchain.ldag { "opt", ir, "-s", script })
    local number = combined:match "lshr [^\n]*, !dbg (!%d+)"
    assert.matches(number .. " = !DILocation(line: 21, column: 25", combined, 1, true)
  end)
end)
