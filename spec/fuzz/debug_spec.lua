-- Damages the debug information of real IR in seeded ways.
local ldag = require "ldag"
local mutate = require "spec.fuzz.mutate"
local toolchain = require "spec.support.toolchain"

local exchange, pick = mutate.exchange, mutate.pick

local mutations = {
  exchange "!%d+",
  exchange ": !%d+",
  exchange(": !%d+", { ": null", ": !{}", ": !99999", ": 1", ": !DIExpression()" }),
  exchange "!DI%a+",
  exchange "DW_TAG_[%l_]+",
  exchange " %a+: ",
  exchange(", %a+: [^,)]*", { "" }),
  exchange(": %d+", { ": 0", ": -1", ": 4294967296", ': ""' }),
  exchange "#dbg_%l+",
  exchange "%(ptr %%%d+, !",
  exchange(", !dbg !%d+", { "" }),
  exchange("%p", { "", ",", '"', "(", ")", "{", "}", "\0" }),
}

describe("a mutant of debug information", function()
  it("compiles, or is refused or dropped with a location", function()
    local samples = {}
    for _, file in ipairs { "spec/debug/sample.c", "spec/debug/sample.cpp" } do
      for _, level in ipairs { "-O0", "-O2" } do
        table.insert(samples, toolchain.clang_file("x86-64", file, { level, "-g" }))
      end
    end
    samples[#samples + 1] = toolchain.clang_file("x86-64", "spec/debug/sample.c", { "-g" }, "clang")
    local function require_location(message)
      assert(message:find "^mutant%.ll:%d+:%d+: ", message)
    end
    local backends = {}
    for level = 0, 2 do
      backends[level + 1] =
        ldag.new { target = "x86-64", optimize = level, warn = require_location }
    end
    local described = mutate.rounds(1500, 0.5, function()
      local mutant = pick(samples)
      repeat
        mutant = pick(mutations)(mutant)
      until math.random(3) > 1
      local module, message = pick(backends):parse(mutant, "mutant.ll")
      if not module then return require_location(message) end
      return assert(module[pick { "object", "assembly", "combine" }](module)):find ".debug_info"
    end)
    assert.is_true(described > 0.1, "too few mutants keep their debug information")
  end)
end)
