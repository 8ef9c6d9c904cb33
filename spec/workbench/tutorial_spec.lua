local toolchain = require "spec.support.toolchain"

describe("the workbench's manual #slow", function()
  it("has a tutorial that prints what it says", function()
    assert.equal(6, require "spec.support.tutorial" "finding-rules.md")
  end)

  it("has an example in Lua that prints what it says after each arrow", function()
    local text = toolchain.read("doc/workbench.md"):match "```lua\n(.-)```"
    local expected = text:gsub("[^\n]*\n", function(line)
      return line:match "%-%-> (.*)" or ""
    end)
    assert.equal(
      expected,
      (toolchain.run({ "lua5.4", toolchain.file(".lua", text) }):gsub("\t", " "))
    )
  end)
end)
