-- Damages the stock rules in seeded ways, loads each as an override, and compiles with those that
-- load. Such a rule may well be wrong; the compiler must survive it.
local ldag = require "ldag"
local mutate = require "spec.fuzz.mutate"
local toolchain = require "spec.support.toolchain"

local exchange, pick = mutate.exchange, mutate.pick

local mutations = {
  exchange "[%a_][%w_]*",
  exchange "[%a_$][%w_.]*%f[(]",
  exchange "[%a_$][%w_.]*%b()",
  exchange "%b()",
  exchange "%b{}",
  exchange "%b<>",
  exchange "=>.*",
  exchange "when [^\n]*",
  exchange("%f[%w]%d+", { "0", "1", "-1", "64", "0.5", "1e400", "0x" .. ("f"):rep(32), "65536" }),
  exchange("%f[%w_]%l%f[^%w_]", { "_", "undef", "poison", "true", "const", "#c", "@g", "1", "x" }),
  exchange("%(", { "!(", "?(", "<i1>(", "<double>(", "<ptr>(", "{nuw}(", "{bits = 0}(", "((" }),
  exchange(
    "[%p]",
    { "", ",", "|", ":", "#", "=>", "(", ")", "{", "<", "//", "~", '"', "\0", "\xff" }
  ),
  exchange(" [%p]+ ", { " + ", " << ", " // ", " % ", " and ", " or ", " == ", " & ", " | " }),
  mutate.cut,
}

-- By script, so that the many rules that one loop makes do not crowd out the others.
local function stock_rules()
  local backend, scripts = ldag.new(), {}
  for _, rule in ipairs(backend:rules()) do
    local shown = rule.kind == "rule" and backend:show(rule.name) or ""
    local head, text, tail = shown:match "^(.-%[=*%[)(.*)(%]=*%]%s*)$"
    if head then
      if not scripts[rule.file] then
        scripts[rule.file] = {}
        table.insert(scripts, scripts[rule.file])
      end
      local parts = { head = head, text = text, tail = " " .. tail, target = rule.target }
      table.insert(scripts[rule.file], parts)
    end
  end
  return scripts
end

describe("a mutant of a stock rule", function()
  it("is refused with a location, or is survived", function()
    local scripts = stock_rules()
    local samples = { toolchain.read "spec/llvm/instructions.ll" }
    for _, name in ipairs { "mask-through-extend", "shift-amount-sum", "store-merge-cut-value" } do
      samples[#samples + 1] = toolchain.read(("spec/programs/faults/%s.ll"):format(name))
    end
    local loaded = mutate.rounds(1500, 1, function()
      local rule = pick(pick(scripts))
      local text = rule.text
      repeat
        text = pick(mutations)(text, math.random(2) == 1 and pick(pick(scripts)).text or nil)
      until math.random(3) > 1
      local script = rule.head .. text .. rule.tail
      local survived, result = xpcall(function()
        local backend, message = ldag.new {
          target = rule.target or pick(toolchain.target_names),
          scripts = { { text = script, name = "mutant.lua" } },
          warn = function() end,
        }
        if not backend then
          return assert(message:find "^mutant%.lua:%d+:%d+: ", message) and false
        end
        for _, sample in ipairs(samples) do
          local module = backend:parse(sample, "sample.ll")
          local problem = module and select(2, module:object()) or ""
          assert(not problem:find "not enough memory", problem)
        end
        return true
      end, debug.traceback)
      if not survived then error(script .. "\n" .. tostring(result)) end
      return result
    end)
    assert.is_true(loaded > 0.05, "too few mutants load")
  end)
end)

describe("a rule that builds its own root again", function()
  it("ends, and leaves the code right", function()
    local script = toolchain.file(".lua", 'rule "same" "add(x, y) => add(x, y)"')
    local ir = toolchain.read "spec/llvm/instructions.ll"
    assert.equal("ok\n", toolchain.run_ir("x86-64", ir, nil, { "-s", script }))
  end)
end)
