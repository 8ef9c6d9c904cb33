-- Runs the commands of doc/tutorial.md in one shell. A block without a language is what the block before
-- it prints, where `...` stands for anything.
local toolchain = require "spec.support.toolchain"

local function pattern_of(output)
  local pattern = output:gsub("%p", "%%%0"):gsub("%s*%%%.%%%.%%%.%s*", ".*"):gsub("%s+", "%%s+")
  return "^" .. pattern .. "$"
end

describe("the tutorial #slow", function()
  it("prints what it says", function()
    local commands, outputs = {}, {}
    for language, text in toolchain.read("doc/tutorial.md"):gmatch "```(%a*)\n(.-)```" do
      if language == "sh" then
        commands[#commands + 1] = text .. "echo '<end>'\n"
      else
        outputs[#commands] = text
      end
    end
    -- The package under test is on the paths already, and the folder is to be removed with the others.
    local folder = toolchain.temporary()
    local script = 'make() { :; }\nmkdir "$0"\nexport TMPDIR="$0" XDG_CACHE_HOME="$0"\n'
      .. table.concat(commands)
    local result, index = toolchain.try { "sh", "-c", script, folder }, 0
    assert.equal("", result.errors)
    for output in result.output:gmatch "(.-)<end>\n" do
      index = index + 1
      assert.matches(pattern_of(outputs[index] or ""), output)
    end
    assert.equal(10, index)
  end)
end)
