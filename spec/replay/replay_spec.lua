-- doc/installing.md describes the variables that try other IR, or try for longer.
local real = require "spec.programs.real"
local replay = require "spec.replay.replay"
local toolchain = require "spec.support.toolchain"

local trials = math.tointeger(os.getenv "LDAG_TRIALS") or 30

local function agrees(target, ir)
  local differences, compared = replay(target, ir, trials)
  assert.equal("", differences)
  return compared
end

describe("#slow on invented inputs, each function does what llc's does:", function()
  local folder = os.getenv "LDAG_IR"
  if folder then
    for path in toolchain.run({ "find", folder, "-name", "*.ll" }):gmatch "[^\n]+" do
      it(path, function()
        local ir = toolchain.read(path)
        agrees(ir:find 'triple = "powerpc' and "ppc64le" or "x86-64", ir)
      end)
    end
    return
  end
  for index, name in ipairs { "javascript", table.unpack(real.small) } do
    local targets = toolchain.target_names
    for _, target in ipairs(real.thorough and targets or { targets[index % #targets + 1] }) do
      it(("%s on %s"):format(name, target), function()
        assert.is_true(agrees(target, real.ir(name, target, "O2")) > 0)
      end)
    end
  end
end)

describe("the replay finds a wrong rule", function()
  local source = [[
    struct item { struct item *next; int kind; short weight; };
    void report(int);
    int subject(struct item *item) {
      if (!item->next || item->next->kind != 7431) return 0;
      STATEMENT;
      return 1;
    }]]
  for problem, statement in pairs {
    ["makes other calls"] = "report(item->weight ^ 9)",
    ["leaves other memory"] = "item->weight ^= 9",
  } do
    for _, target in ipairs(toolchain.target_names) do
      it(("by which a rare path %s on %s"):format(problem, target), function()
        local ir = toolchain.clang(target, (source:gsub("STATEMENT", statement)))
        local script = toolchain.file(".lua", 'rule "planted" "bxor(x, 9) => bor(x, 9)"')
        assert.equal("", (replay(target, ir, 200)))
        assert.matches("^@subject " .. problem, (replay(target, ir, 200, { "-s", script })))
      end)
    end
  end
end)
