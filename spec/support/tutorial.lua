-- Runs the commands of a page of doc/ in one shell, with the ldag that is on the paths. A block without
-- a language is what the block before it prints, where `...` stands for anything.
local toolchain = require "spec.support.toolchain"

local function pattern_of(output)
  local pattern = output:gsub("%p", "%%%0"):gsub("%s*%%%.%%%.%%%.%s*", ".*"):gsub("%s+", "%%s+")
  return "^" .. pattern .. "$"
end

-- Gives how many blocks have printed what the page says, and raises an error at any other.
return function(page)
  local commands, outputs = {}, {}
  for language, text in toolchain.read("doc/" .. page):gmatch "```(%a*)\n(.-)```" do
    if language == "sh" then
      commands[#commands + 1] = text .. "echo '<end>'\n"
    else
      outputs[#commands] = text
    end
  end
  -- The folder is to be removed with the others.
  local folder = toolchain.temporary()
  local script = 'make() { :; }\nmkdir "$0"\nexport TMPDIR="$0" XDG_CACHE_HOME="$0"\n'
    .. table.concat(commands)
  local result, index = toolchain.try { "sh", "-c", script, folder }, 0
  assert(result.errors == "", result.errors)
  for output in result.output:gmatch "(.-)<end>\n" do
    index = index + 1
    local expected = outputs[index] or ""
    assert(
      output:find(pattern_of(expected)),
      ("%s says\n%sand not\n%s"):format(page, expected, output)
    )
  end
  assert(index == #commands, page .. " has stopped early")
  return index
end
