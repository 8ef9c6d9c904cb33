-- Which mutants are tried. A mutant is known by its text alone, so an edit elsewhere in the sources
-- changes neither its place in the order nor its entry in harmless.txt.
local operators = require "spec.mutate.operators"
local random = require "spec.support.random"
local toolchain = require "spec.support.toolchain"

local sample = {}

-- The files that match a list of the shell's globs.
function sample.expand(globs)
  local paths = {}
  local listing = toolchain.run { "sh", "-c", "ls -d " .. table.concat(globs, " ") }
  for path in listing:gmatch "[^\n]+" do
    table.insert(paths, path)
  end
  return paths
end

function sample.key(mutant)
  return ("@ %s\n- %s\n+ %s"):format(mutant.within, mutant.before, mutant.after)
end

-- The set of the keys in the text.
function sample.read_harmless(text)
  local keys = {}
  for key in text:gmatch "\n(@ [^\n]*\n%- [^\n]*\n%+ [^\n]*)" do
    keys[key] = true
  end
  return keys
end

local function rank_of(mutant, seed)
  local rank = seed
  for character in sample.key(mutant):gmatch "." do
    rank = random(rank ~ character:byte()):bits()
  end
  return rank
end

local function has_any(text, patterns)
  for _, pattern in ipairs(patterns or { "" }) do
    if text:find(pattern) then return true end
  end
  return false
end

-- Every mutant of the area, in an order that the seed picks.
function sample.shuffled(area, seed)
  local mutants = {}
  for _, part in ipairs(area.sources) do
    for _, file in ipairs(sample.expand(part)) do
      local source = toolchain.read(file)
      local is_wanted = has_any(source, part.files_with)
      for _, mutant in ipairs(is_wanted and operators.mutants(source, file:match "%a+$") or {}) do
        if has_any(mutant.before, part.lines_with) then
          mutant.file, mutant.rank, mutant.serial = file, rank_of(mutant, seed), #mutants
          table.insert(mutants, mutant)
        end
      end
    end
  end
  table.sort(mutants, function(one, other)
    if one.rank ~= other.rank then return one.rank < other.rank end
    return one.serial < other.serial
  end)
  return mutants
end

return sample
