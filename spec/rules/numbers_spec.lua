-- Guards have two evaluators, which check each other: the engine's, on numbers, and the prover's, on
-- formulas. A proof is worth nothing where they differ.
local Assembler = require "ldag.rules.assembler"
local core = require "ldag.core"
local new_random = require "spec.support.random"
local number = require "ldag.prove.number"
local solver = require "ldag.prove.solver"
local term = require "ldag.prove.term"

local SAMPLES = math.tointeger(os.getenv "LDAG_GRAPHS") or 200

-- A number as the engine takes it, and as the prover has it: a literal, or an unknown of some width
-- that `values` gives the same value.
local function draw(random, values, is_count)
  local bits = is_count and random:pick { 3, 8 } or random:pick { 1, 5, 8, 32, 64, 64, 127 }
  local is_signed = random:chance(is_count and 10 or 50)
  local low, high = random:integer(math.min(bits, 64)), bits > 64 and random:integer(63) or 0
  if is_count and bits == 8 then
    low = random:pick { 31, 32, 63, 64, 65, 126, 127, 128, 129, low }
  end
  if bits < 64 then low = low & (1 << bits) - 1 end
  high = high & math.maxinteger
  local constant = term.resize(term.concat(term.constant(high, 64), term.constant(low, 64)), bits)
  if is_signed and (bits > 64 and high >> 62 or low >> bits - 1) & 1 == 1 then
    low, high = bits < 64 and low | -1 << bits or low, bits > 64 and high | 1 << 63 or -1
  end
  if random:chance(30) then
    return high == (low < 0 and -1 or 0) and number.literal(low) or number.wide_literal(high, low),
      low,
      high
  end
  values.count = values.count + 1
  local unknown = term.variable(values.count, bits)
  values[unknown] = constant
  return number.of(unknown, is_signed), low, high
end

local counts = {}
for name in
  ("shift_left shift_right trailing_zeros leading_zeros complement signed bits fits_signed fits_unsigned"):gmatch "%S+"
do
  counts[name] = true
end

describe("the engine and the prover agree on", function()
  local pool
  setup(function()
    pool = assert(solver.start(1))
  end)
  teardown(function()
    local _ <close> = pool
  end)

  for name, operation in require("ldag.keys").sorted(number.operations) do
    it(name, function()
      local random, answered = new_random(math.tointeger(os.getenv "LDAG_SEED") or 1), 0
      for _ = 1, SAMPLES do
        local values = { count = 0 }
        local x, x_low, x_high = draw(random, values, name == "low")
        local y, y_low, y_high = draw(random, values, counts[name])
        local low, high = core.rules_compute(Assembler.codes[name], x_low, x_high, y_low, y_high)
        local result, is_defined = operation(x, y)
        local agrees = term.equal(is_defined or term.TRUE, term.truth(low ~= nil))
        if low then
          local is_same = result.term and number.equal(result, number.wide_literal(high, low))
            or term.equal(result, term.truth(low == 1))
          agrees, answered = term.all(agrees, is_same), answered + 1
        end
        local differs = term.substitute(term.no(agrees), values)
        local verdict = differs == term.FALSE and "unsat"
          or pool.processes[1]:check { formula = differs, seconds = 20 }
        assert.equal(
          "unsat",
          verdict,
          ("0x%x_%016x, 0x%x_%016x"):format(x_high, x_low, y_high, y_low)
        )
      end
      assert.is_true(answered > SAMPLES // 8)
    end)
  end
end)
