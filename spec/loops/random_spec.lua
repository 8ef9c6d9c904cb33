-- The passes and combines for loops, words and long arithmetic, against the interpreter.
-- LDAG_SEEDS=FIRST-LAST hunts further.
local disagreement = require "spec.support.disagreement"
local generator = require "spec.loops.generator"
local toolchain = require "spec.support.toolchain"

local first_seed, last_seed = (os.getenv "LDAG_SEEDS" or "1-1"):match "(%d+)-(%d+)"
local BODIES = 120

local inputs = {
  { 0, 0 },
  { -1, -1 },
  { 0x0123456789abcdef, 0x5a5a5a5a5a5a5a55 },
  { 0x7fffffffffffffe9, 0x8000800080008132 },
}

for _, kind in ipairs { "loops", "words", "arithmetic" } do
  describe("random " .. kind, function()
    for seed = tonumber(first_seed), tonumber(last_seed) do
      it("give what the interpreter does, with seed " .. seed, function()
        local bodies = {}
        for index = 1, BODIES do
          bodies[index] = generator[kind](seed * BODIES + index)
        end
        local options = { prelude = generator.prelude, targets = toolchain.all_target_names }
        assert.is_nil(disagreement(bodies, inputs, options))
      end)
    end
  end)
end
