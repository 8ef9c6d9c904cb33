-- Random programs run natively on each target and must agree with the interpreter.
local generator = require "spec.lower.generator"
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local function interpreted(ir, count)
  local run, lines = assert(ldag.new():parse(ir, "random.ll")):interpreter(), {}
  for number = 1, count do
    for round = 0, generator.rounds - 1 do
      lines[#lines + 1] = ("%d %d %d\n"):format(
        number,
        round,
        assert(run:call("case_" .. number, round))
      )
    end
  end
  return table.concat(lines)
end

-- A shape for each width, paired with the next one, at each lane count.
local function shapes(widths, lane_counts, steps)
  local list = {}
  for _, lanes in ipairs(lane_counts) do
    for index, width in ipairs(widths) do
      local pair = { width, width, widths[index % #widths + 1] }
      list[#list + 1] = { widths = pair, lanes = lanes, steps = steps }
    end
  end
  return list
end

local families = {
  { "legal scalars", shapes({ 32, 64 }, { false }, 250) },
  { "narrow integers", shapes({ 1, 2, 3, 7, 8, 16, 17, 24, 31, 33, 40, 56, 63 }, { false }, 80) },
  { "wide integers", shapes({ 65, 96, 127, 128, 129, 192, 200, 256 }, { false }, 50) },
  { "the widest integers", shapes({ 1000, 4000 }, { false }, 6) },
  { "vectors that fit registers", shapes({ 8, 16, 32, 64 }, { 2, 3, 4, 8, 13, 16 }, 20) },
  { "vectors of odd lanes", shapes({ 1, 5, 24, 65, 128 }, { 1, 3, 4 }, 15) },
}

local first_seed, last_seed = (os.getenv "LDAG_SEEDS" or "1-1"):match "(%d+)-(%d+)"

local function check(seed, list)
  local ir = generator.module(seed, list)
  local expected = interpreted(ir, #list)
  for _, target in ipairs(toolchain.target_names) do
    local driver = toolchain.file(".c", generator.driver(#list))
    for _, options in ipairs { {}, { "--disable", "*" } } do
      local program = toolchain.link(target, { toolchain.compile(target, ir, options), driver })
      local lines = toolchain.output(toolchain.execute(target, program)):gmatch "[^\n]+"
      for line in expected:gmatch "[^\n]+" do
        assert.are.equal(line, lines(), target .. " " .. table.concat(options, " "))
      end
    end
  end
end

describe("lowered operations", function()
  for round = tonumber(first_seed), tonumber(last_seed) do
    for number, family in ipairs(families) do
      local seed = #families * round + number
      it(("keep their meaning on %s, with seed %d"):format(family[1], seed), function()
        check(seed, family[2])
      end)
    end
  end
end)
