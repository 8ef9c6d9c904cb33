-- Runs the examples of the pages on the Lua API, embedding, the command line and testing rules.
local toolchain = require "spec.support.toolchain"

local function blocks_of(page, language)
  local blocks = {}
  for text in toolchain.read("doc/" .. page):gmatch("```" .. language .. "\n(.-)```") do
    blocks[#blocks + 1] = text
  end
  assert(blocks[1], "no example")
  return blocks
end

describe("the manual", function()
  for _, page in ipairs {
    "lua-api.md",
    "embedding.md",
    "debugging.md",
    "exceptions.md",
    "passes.md",
    "proving.md",
  } do
    for index, text in ipairs(blocks_of(page, "lua")) do
      -- The address sanitizer ends a program whose `operator new` would throw.
      local tag = text:find "bad_alloc" and " #slow" or ""
      it(
        ("prints what example %d of %s says after each arrow" .. tag):format(index, page),
        function()
          local expected = {}
          for line in text:gmatch "%-%-> ([^\n]*\n)" do
            expected[#expected + 1] = line
          end
          local output = toolchain.run { "lua5.4", toolchain.file(".lua", text) }
          assert.equal(table.concat(expected), (output:gsub("\t", " ")))
        end
      )
    end
  end

  it("has a LuaCATS definition for every method of the native objects", function()
    local definitions = toolchain.read "lua/ldag/types/graph.lua"
      .. toolchain.read "lua/ldag/types/embed.lua"
    local registry = debug.getregistry()
    require "ldag"
    for class in ("Node Block Loop Graph Pointer Interpreter"):gmatch "%a+" do
      local index = registry["ldag." .. class:lower()].__index
      local methods = type(index) == "table" and index or select(2, debug.getupvalue(index, 1))
      assert.is_not_nil(next(methods))
      for name, method in pairs(methods) do
        local form = type(method) == "function" and "function " .. class .. ":%s(" or "@field %s"
        assert.matches(form:format(name), definitions, 1, true)
      end
    end
  end)

  it("has C hosts that compile a function, and run one", function()
    local function output_of(source)
      return toolchain.run { require "spec.support.link_with_library"(toolchain.file(".c", source)) }
    end
    local hosts = blocks_of("embedding.md", "c")
    assert.matches("\tli 3, 42\n\tblr", output_of(hosts[1]))
    assert.equal("42\n", output_of(hosts[2]))
  end)

  it("has a spec for a user's rule that passes", function()
    local spec = toolchain.file("_spec.lua", blocks_of("testing-rules.md", "lua")[1])
    local output = toolchain.run { "sh", "-c", 'lua5.4 "$(command -v busted)" "$0"', spec }
    assert.matches("3 successes / 0 failures / 0 errors", output)
  end)

  it("has a program in Sprig that prints what it says", function()
    local program = toolchain.file(".sprig", blocks_of("example/README.md", "sprig")[1])
    assert.equal("3, 5\n", toolchain.run { "lua5.4", "doc/example/sprigc.lua", program })
  end)

  it("has command lines that work", function()
    local source = [[
      int printf(const char *, ...);
      unsigned value = 0x12345678;
      int main(void) { printf("%u %u\n", value >> 8 & 255, value / 10); }]]
    local folder = toolchain.temporary()
    toolchain.run { "mkdir", folder }
    for name, text in pairs {
      ["program.ll"] = toolchain
        .clang("x86-64", source)
        :gsub("\ntarget [^\n]*", "")
        :gsub(' "t[%a-]*"="[^"]*"', ""),
      ["expected"] = "86 30541989\n",
      ["suspect.lua"] = 'rule "suspect" "udiv(x, #c) => lshr(x, log2(c))"',
    } do
      toolchain.run { "cp", toolchain.file("", text), folder .. "/" .. name }
    end
    local script = 'cd "$0"\nEDITOR=true\n' .. table.concat(blocks_of("command-line.md", "sh"))
    local output = toolchain.run { "sh", "-e", "-c", script, folder }
    assert.matches("of rule suspect in @main", output, 1, true)
    assert.matches("<svg", toolchain.read(folder .. "/main.svg"), 1, true)
  end)
end)
