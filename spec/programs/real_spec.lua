local real = require "spec.programs.real"
local toolchain = require "spec.support.toolchain"

local flavours = { "O0", "scalar", "O2", "O3g" }

local function check(name, target, flavour, tag)
  it(("%s runs right on %s from %s IR%s"):format(name, target, flavour, tag), function()
    local ir = real.ir(name, target, flavour)
    assert.equal(real.expected(name), toolchain.run_ir(target, ir))
    assert.equal(real.expected(name), toolchain.run_ir(target, ir, nil, { "--disable", "*" }))
  end)
end

describe("the real program", function()
  for index, name in ipairs(real.small) do
    for turn, target in ipairs(toolchain.target_names) do
      for place, flavour in ipairs(flavours) do
        local is_first = place == (index + turn) % 4 + 1
        if real.thorough or is_first or place == (index + turn + 2) % 4 + 1 then
          check(name, target, flavour, is_first and "" or " #slow")
        end
      end
    end
  end

  -- clang takes as long over Duktape as over all the others.
  for _, target in ipairs(toolchain.target_names) do
    for _, flavour in ipairs(real.thorough and flavours or { "O2" }) do
      check("javascript", target, flavour, " #slow")
    end
  end
end)
