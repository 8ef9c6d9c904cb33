local intrinsics = require "ldag.prove.intrinsics"
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"
local types = require "ldag.prove.types"

local function verdict_of(phase, text)
  local script = { text = ("target 'x86-64' phase %q rule 'tried' %q"):format(phase, text) }
  return assert(assert(ldag.new { scripts = { script } }):prove("tried", { widths = { 8 } }))[1]
end

describe("the prover tells a right rule for an intrinsic from its wrong twin", function()
  for title, case in pairs {
    ["the order of operands"] = {
      "select",
      "llvm.x86.sse.min.ps(x, y) => $minps(x, y)",
      "llvm.x86.sse.min.ps(x, y) => $minps(y, x)",
    },
    ["a count that passes the width"] = {
      "select",
      "llvm.x86.sse2.pslli.w(x, #n) => $psllw_immediate(x, min(n, 255))",
      "llvm.x86.sse2.pslli.w(x, #n) => $psllw_immediate(x, n % 256)",
    },
    ["a compare with NaN"] = {
      "lower",
      "llvm.x86.sse.comineq.ss(x, y) => zext<i32>(fune(extract(x, 0<i32>), extract(y, 0<i32>)))",
      "llvm.x86.sse.comineq.ss(x, y) => zext<i32>(fone(extract(x, 0<i32>), extract(y, 0<i32>)))",
    },
    ["which of two results it is"] = {
      "lower",
      "llvm.x86.addcarry.32{index = 1}(0, x, y) => add(x, y)",
      "llvm.x86.addcarry.32(0, x, y) => add(x, y)",
    },
    ["one below the root, with a type of its own"] = {
      "early",
      "sub(a:llvm.x86.sse2.packsswb.128(x, y), llvm.x86.sse2.packsswb.128(x, y)) => 0",
      "sub(a:llvm.x86.sse2.packsswb.128(x, y), llvm.x86.sse2.packsswb.128(y, x)) => 0",
    },
  } do
    it("by " .. title, function()
      local right, wrong = verdict_of(case[1], case[2]), verdict_of(case[1], case[3])
      assert.equal("proved", right.status, right.text)
      assert.equal("refuted", wrong.status, wrong.text)
      assert.matches("before: .*llvm%.x86", wrong.text)
    end)
  end

  it("and proves nothing of one without a meaning", function()
    assert.equal("intrinsics", verdict_of("early", "llvm.x86.aesni.aesimc(x) => x").left_out)
  end)
end)

it("each intrinsic's meaning has the types that LLVM gives it", function()
  local lines = {}
  for name in pairs(require "ldag.targets.x86-64.intrinsic_meanings") do
    local intrinsic, names = assert(intrinsics.find("x86-64", name)), {}
    for index, word in ipairs(intrinsic.types) do
      names[index] = types.name(word)
    end
    local count = #intrinsic.operands
    local result = (intrinsic[2] and "{ %s }" or "%s"):format(table.concat(names, ", ", count + 1))
    local operands = table.concat(names, " poison, ", 1, count)
    table.insert(lines, ("call %s @%s(%s poison)"):format(result, name, operands))
  end
  local text = ("define void @f() {\n%s\nret void\n}"):format(table.concat(lines, "\n"))
  assert.is_true(#lines > 100)
  toolchain.run({ "llvm-as-22", "-o", "/dev/null" }, text)
end)
