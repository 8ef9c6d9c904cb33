local features = require "spec.llvm.features"
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local function combine(ir, target, scripts)
  local backend = ldag.new { target = target, scripts = scripts }
  return assert(assert(backend:parse(ir, "test.ll")):combine())
end

-- llc verifies what it reads.
local function run_with_llc(target, ir)
  local program = toolchain.link(target, { toolchain.llc(target, ir, "-O1") })
  return toolchain.output(toolchain.execute(target, program))
end

describe("the printer", function()
  for index, feature in ipairs(features) do
    local target = index % 2 == 0 and "ppc64le" or "x86-64"
    it("keeps the meaning of " .. feature.name .. ", and its text reads back", function()
      local ir = toolchain.clang(target, feature.source, { "-O2", feature.flags })
      assert.equal(feature.output, run_with_llc(target, combine(combine(ir, target), target)))
    end)
  end

  it("writes the graph's own operations as ordinary IR", function()
    local script = toolchain.file(
      ".lua",
      [[
      rule "high" "udiv(x<i32>, y) => umulh(x, y)"
      rule "signed-high" "sdiv(x<i32>, y) => smulh(x, y)"
      rule "left" "urem(x<i32>, y) => rotl(x, y)"
      rule "right" "srem(x<i32>, y) => rotr(x, y)"
      ]]
    )
    local lines = {}
    for index, op in ipairs { "udiv", "sdiv", "urem", "srem" } do
      lines[index] = ("%%%s = %s i32 %%x, %%y"):format(op, op)
    end
    local ir = [[
      @format = constant [13 x i8] c"%x %x %x %x\0A\00"
      declare i32 @printf(ptr, ...)
      define void @show(i32 %x, i32 %y) { ]] .. table.concat(lines, "\n") .. [[

        call i32 (ptr, ...) @printf(ptr @format, i32 %udiv, i32 %sdiv, i32 %urem, i32 %srem)
        ret void
      }
      define i32 @main() {
        call void @show(i32 -2147483647, i32 4)
        ret i32 0
      }]]
    local printed = combine(ir, "x86-64", { script })
    assert.equal("2 fffffffe 18 18000000\n", run_with_llc("x86-64", printed))
  end)

  it("quotes names that are not plain", function()
    local printed = combine [[@"a\22b\0A; c" = global i8 1  @"1" = global ptr @"a\22b\0A; c"]]
    assert.matches([[@"1" = global <{ ptr }> <{ ptr @"a\22b\0A; c" }>]], printed, 1, true)
  end)

  it("writes numbers exactly", function()
    for _, constant in ipairs {
      "i128 -170141183460469231731687303715884105728",
      "i200 803469022129495137770981046170581301261101496891396417650687",
      "i64 -9223372036854775808",
      "float 0x7FF4000020000000",
      "float 0x36A0000000000000",
      "double 0x8000000000000000",
      "half 0xH7E01",
      "<2 x i8> <i8 -1, i8 poison>",
    } do
      local type = constant:match "^%b<>" or constant:match "^%w+"
      local printed = combine(("define %s @f() { ret %s }"):format(type, constant))
      assert.matches("ret " .. constant, printed, 1, true)
    end
  end)
end)
