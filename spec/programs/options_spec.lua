-- The real programs as people's builds compile them. Each option gets one program and one target
-- per compiler; LDAG_THOROUGH=1 gives it all of them.
local real = require "spec.programs.real"
local toolchain = require "spec.support.toolchain"

local options = {
  { "-O1", "-g" },
  { "-Oz" },
  { "-O2", "-ffast-math", programs = real.integer },
  { "-Os", "-fPIC" },
  { "-O0", "-fcommon" },
  { "-O1", "-fvisibility=hidden" },
  { "-O1", "-ffunction-sections", "-fdata-sections" },
  { "-O2", "-fno-omit-frame-pointer" },
  { "-O1", "-fno-discard-value-names" },
  { "-O1", "-mcmodel=large", "-fstack-protector-all", "-fstack-clash-protection" },
}
local all = { "javascript", table.unpack(real.small) }

-- clang has a large code model for position-independent code on two targets only.
local function allowed(flags, target)
  local kept = {}
  for _, flag in ipairs(flags) do
    local lacks = flag == "-mcmodel=large" and target ~= "x86-64" and target ~= "ppc64le"
    kept[#kept + 1] = not lacks and flag or nil
  end
  return kept
end

describe("#slow a real program", function()
  local turn = 0
  for _, flags in ipairs(options) do
    for _, compiler in ipairs(toolchain.compilers) do
      turn = turn + 1
      local sample = flags.programs or real.small
      local names = real.thorough and (flags.programs or all) or { sample[turn % #sample + 1] }
      local targets = toolchain.target_names
      for _, target in ipairs(real.thorough and targets or { targets[turn // 2 % #targets + 1] }) do
        for _, name in ipairs(names) do
          local title = "runs right: %s on %s from %s %s"
          it(title:format(name, target, compiler, table.concat(flags, " ")), function()
            local ir = real.ir(name, target, allowed(flags, target), compiler)
            assert.equal(real.expected(name), toolchain.run_ir(target, ir))
          end)
        end
      end
    end
  end
end)

describe("float code under -ffast-math", function()
  local source = [[
    #include <math.h>
    #include <stdio.h>
    volatile int count = 1000;
    int main(void) {
      static float samples[1000];
      double series = 0, area = 0;
      float largest = 0, energy = 0;
      int n = count;
      for (int i = 1; i <= n; i++) series += 1.0 / ((double)i * i);
      for (int i = 0; i < n; i++) area += sqrt(1 - pow((i + 0.5) / n, 2)) / n;
      for (int i = 0; i < n; i++) samples[i] = sinf(i * 6.2831853f / n) * 3;
      for (int i = 0; i < n; i++) largest = fmaxf(largest, fabsf(samples[i]));
      for (int i = 0; i < n; i++) energy += samples[i] * samples[i] / n;
      printf("%.9f %.9f %.9f %.9f", sqrt(6 * (series + 1.0 / n)), 4 * area, largest, energy);
    }]]
  for _, target in ipairs(toolchain.target_names) do
    for _, compiler in ipairs(toolchain.compilers) do
      it(("stays near the exact values on %s from %s"):format(target, compiler), function()
        local ir = toolchain.clang(target, source, { "-O2", "-ffast-math" }, compiler)
        local printed = toolchain.run_ir(target, ir):gmatch "%S+"
        for _, exact in ipairs { math.pi, math.pi, 3, 4.5 } do
          assert.near(exact, tonumber(printed()), 1e-4)
        end
      end)
    end
  end
end)
