-- The cases of sweep.lua run natively on each target and must agree with the interpreter. The suite
-- takes a seeded sample, and `make sweep` takes all.
local ldag = require "ldag"
local new_random = require "spec.support.random"
local sweep = require "spec.lower.sweep"
local toolchain = require "spec.support.toolchain"

local CASES_PER_MODULE, SAMPLE_SIZE = 2000, 600

local function interpreted(ir, cases)
  local run <close> = assert(ldag.new():parse(ir, "sweep.ll")):interpreter()
  local digests = {}
  for number, case in ipairs(cases) do
    for round = 0, sweep.rounds - 1 do
      local digest, problem = run:call("case_" .. number, round)
      assert(math.type(digest), ("%s: %s"):format(case.title, problem or digest))
      table.insert(digests, tostring(digest))
    end
  end
  return digests
end

local function check(cases, seed, machines)
  local ir, wrong = sweep.module(cases, seed), {}
  local expected = interpreted(ir, cases)
  for _, machine in ipairs(machines) do
    local target, cpu = table.unpack(machine)
    for _, options in ipairs { {}, { "--disable", "*" } } do
      local lines = toolchain.run_ir(target, ir, sweep.driver, options, cpu):gmatch "[^\n]+"
      local last
      for index, digest in ipairs(expected) do
        local case = cases[(index - 1) // sweep.rounds + 1]
        if lines() ~= digest and case ~= last then
          table.insert(
            wrong,
            ("%s %s: %s"):format(cpu or target, table.concat(options, " "), case.title)
          )
          last = case
        end
      end
    end
  end
  assert.equal("", table.concat(wrong, "\n"))
end

local machines = {}
for index, target in ipairs(toolchain.all_target_names) do
  machines[index] = { target }
end
local processors =
  { { "x86-64", "x86-64-v2" }, { "x86-64", "sandybridge" }, { "x86-64", "x86-64-v3" } }
table.move(processors, 1, #processors, #machines + 1, machines)

describe("vector operations, each followed by a user,", function()
  local all = sweep.cases()
  local whole_seed = os.getenv "LDAG_SWEEP_SEED"

  it("keep their meaning where doubles become narrow lanes", function()
    local cases = {}
    for _, case in ipairs(all) do
      if case.title:find "^fpto.i to i[813][^ ]? of <[248] x double>, then add" then
        table.insert(cases, case)
      end
    end
    assert.is_true(#cases >= 18)
    check(cases, 1, machines)
  end)

  it("keep their meaning in a sample", function()
    local random, cases = new_random(1), {}
    for index = 1, SAMPLE_SIZE do
      cases[index] = random:pick(all)
    end
    check(cases, 1, machines)
  end)

  for first = 1, whole_seed and #all or 0, CASES_PER_MODULE do
    it("keep their meaning from " .. all[first].title, function()
      local cases = table.move(all, first, first + CASES_PER_MODULE - 1, 1, {})
      check(cases, tonumber(whole_seed) + first, machines)
    end)
  end
end)
