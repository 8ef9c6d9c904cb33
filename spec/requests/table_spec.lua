local ldag = require "ldag"
local requests = require "spec.requests.table"
local sweep = require "spec.requests.sweep"
local toolchain = require "spec.support.toolchain"

local uses = {
  word = "attributes #0 = { %s }",
  string = 'attributes #0 = { "%s"="1" }',
  attachment = "define void @f() !%s !{} { ret void }",
  named_metadata = "!%s = !{}",
  module_flag = '!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"%s", i32 1}',
}

-- The message if it is refused, and the warnings.
local function read(ir)
  local warnings = {}
  local backend = ldag.new {
    warn = function(line)
      table.insert(warnings, line)
    end,
  }
  return select(2, backend:parse(ir, "in.ll")), warnings
end

describe("the table of requests", function()
  it("is what the manual says", function()
    assert.equal(require "spec.requests.manual", toolchain.read "doc/requests.md")
  end)

  it("has one row for each name", function()
    for _, row in ipairs(requests.rows) do
      for _, name in ipairs(row.names) do
        assert(requests.find(row.kind, name) == row, name)
      end
    end
  end)

  it("gives each refusal a place, the name and the reason", function()
    for _, row in ipairs(requests.rows) do
      for _, name in ipairs(row.fate == "refused" and row.names or {}) do
        name = name:gsub("%*", "-more")
        local message = read(uses[row.kind]:format(name))
        assert.matches("^in%.ll:%d+:%d+: ", message)
        assert.matches(name, message, 1, true)
        assert.matches(row.note, message, 1, true)
      end
    end
  end)

  it("lets a request pass that is switched off", function()
    assert.is_nil(
      (read 'attributes #0 = { "use-soft-float"="false" "zero-call-used-regs"="skip" }')
    )
    assert.is_nil((read(uses.module_flag:format("kcfi"):gsub("1}", "0}"))))
  end)

  it("lacks a string or a module flag with one warning", function()
    for _, kind in ipairs { "string", "module_flag" } do
      local ir = uses[kind]:format "novel"
      local message, warnings = read(ir .. "\n" .. ir)
      assert.is_nil(message)
      assert.equal(1, #warnings)
      assert.matches('^in%.ll:%d+:%d+: warning: .*"novel" is unknown', warnings[1])
    end
  end)

  it("refuses a table of addresses on an instruction", function()
    local ir =
      "define void @f(ptr %p) {\n  store i32 1, ptr %p, align 4, !pcsections !0\n  ret void\n}"
    assert.matches("^in%.ll:2:33: .*pcsections", (read(ir .. ("\n"):rep(300))))
  end)
end)

describe("an option of clang #slow", function()
  for target, verdicts in pairs {
    ["x86-64"] = {
      refused = "-mretpoline -mharden-sls=all -mlvi-hardening -mseses -mno-sse2 -fsanitize=kcfi",
      changed = "-fsanitize=function -fno-optimize-sibling-calls -fcf-protection=return",
      harmless = "-fno-plt",
    },
    ppc64le = { refused = "-mrop-protect -mno-isel -mlongcall", changed = "-mcpu=pwr9" },
  } do
    it("is honoured, refused or harmless on " .. target, function()
      local judge = sweep.judge("clang-22", target)
      for verdict, options in pairs(verdicts) do
        for option in options:gmatch "%S+" do
          assert.equal(verdict, (judge(option)), option)
        end
      end
    end)
  end
end)
