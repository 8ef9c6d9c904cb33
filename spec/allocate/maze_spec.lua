-- `toolchain.compile` runs the checker, so each allocation is proved as well as run.
local ldag = require "ldag"
local maze = require "spec.allocate.maze"
local toolchain = require "spec.support.toolchain"

local first_seed, last_seed = (os.getenv "LDAG_SEEDS" or "1-2"):match "(%d+)-(%d+)"
local count, inputs = 250, { 1, 77, 123456789 }

local calls = {}
for number = 1, count do
  for _, input in ipairs(inputs) do
    table.insert(calls, ("{maze_%d, %d}"):format(number, input))
  end
end
local driver = ([[
  #include <stdio.h>
  long %s;
  struct { long (*function)(long), input; } calls[] = {%s, {0}};
  int main(void) {
    for (int i = 0; calls[i].function; i++) printf("%%ld\n", calls[i].function(calls[i].input));
  }
]]):format(table.concat(calls, ","):gsub("{(%S+), %d+}", "%1(long)"), table.concat(calls, ","))

describe("a maze of small blocks", function()
  for seed = tonumber(first_seed), tonumber(last_seed) do
    it("computes what the interpreter does, with seed " .. seed, function()
      local ir, expected = maze(seed, count), {}
      local run = assert(ldag.new():parse(ir, "maze.ll")):interpreter()
      for number = 1, count do
        for _, input in ipairs(inputs) do
          table.insert(expected, assert(run:call("maze_" .. number, input)) .. "\n")
        end
      end
      for _, target in ipairs(toolchain.all_target_names) do
        assert.are.equal(table.concat(expected), toolchain.run_ir(target, ir, driver), target)
      end
    end)
  end
end)
