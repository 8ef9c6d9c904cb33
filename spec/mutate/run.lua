-- Usage: lua spec/mutate/run.lua BUILD SEED COUNT [AREA...]
--
-- Plants COUNT faults in each area, one at a time, in a copy of the project, and runs the area's
-- specs until one fails. Prints each survivor in the form of harmless.txt, and fails if there is any.
local areas = require "spec.mutate.areas"
local lfs = require "lfs"
local sample = require "spec.mutate.sample"
local scratch = require "spec.mutate.scratch"
local toolchain = require "spec.support.toolchain"

local build, seed, count = arg[1], math.tointeger(arg[2]), math.tointeger(arg[3])
assert(seed and count, "the seed and the count must be integers")
local chosen = {}
for index = 4, #arg do
  table.insert(chosen, areas[arg[index]] or error("there is no area " .. arg[index], 0))
end

io.stdout:setvbuf "line"
-- From here on, the checkout is neither read nor written.
local copy = scratch.copy(build)
assert(lfs.chdir(copy))
local harmless = sample.read_harmless(toolchain.read "spec/mutate/harmless.txt")

local seconds_of = {}

-- Times the specs, which must pass as they are.
local function specs_of(area)
  local specs = {}
  for _, path in ipairs(sample.expand(area.specs)) do
    if not seconds_of[path] then
      local passed, seconds, report = scratch.run_spec(path, 600)
      if not passed then error(path .. " fails without a fault:\n" .. report, 0) end
      seconds_of[path] = seconds
    end
    table.insert(specs, { path = path, seconds = seconds_of[path], caught = {}, total = 0 })
  end
  return specs
end

-- The first spec that fails. Those that have caught most for their time, above all in this file,
-- are tried first.
local function find_catcher(specs, file)
  local function promise(spec)
    return (1 + spec.total + 4 * (spec.caught[file] or 0)) / (spec.seconds + 0.3)
  end
  table.sort(specs, function(one, other)
    return promise(one) > promise(other)
  end)
  for _, spec in ipairs(specs) do
    if not scratch.run_spec(spec.path, math.ceil(2 * spec.seconds) + 2) then
      spec.caught[file], spec.total = (spec.caught[file] or 0) + 1, spec.total + 1
      return spec.path
    end
  end
end

-- Returns "caught", "harmless" or "survived"; nothing for a mutant that does not build.
local function judge(mutant, specs)
  if harmless[sample.key(mutant)] then return "harmless" end
  if not scratch.plant(mutant) then return nil end
  local catcher = find_catcher(specs, mutant.file)
  print(("%s:%d: %s"):format(mutant.file, mutant.number, catcher or "SURVIVED"))
  if catcher then return "caught" end
  print(sample.key(mutant))
  return "survived"
end

local survivors = 0
for _, area in ipairs(#chosen > 0 and chosen or areas) do
  local specs, tally, judged = specs_of(area), { caught = 0, harmless = 0, survived = 0 }, 0
  local mutants = sample.shuffled(area, seed)
  for _, mutant in ipairs(mutants) do
    if judged == count then break end
    local verdict = judge(mutant, specs)
    if verdict then
      tally[verdict], judged = tally[verdict] + 1, judged + 1
    end
  end
  scratch.restore()
  survivors = survivors + tally.survived
  local line = "%s: of %d mutants out of %d, %d caught, %d known to be harmless, %d survived"
  print(line:format(area.name, judged, #mutants, tally.caught, tally.harmless, tally.survived))
end
os.exit(survivors == 0, true)
