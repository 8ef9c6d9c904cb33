-- What the mutation specs share. They run a short round from a fixed seed; `make fuzz` sets
-- LDAG_FUZZ_SECONDS and LDAG_FUZZ_SEED for a long one.
local mutate = {}

function mutate.pick(list)
  return list[math.random(#list)]
end

local function matches_of(text, pattern)
  local found = {}
  for first, after in text:gmatch("()" .. pattern .. "()") do
    found[#found + 1] = { first = first, after = after, text = text:sub(first, after - 1) }
  end
  return found
end

-- A mutation that puts one of `choices` in the place of a match of the pattern. Without choices it
-- takes another match, from a second text if it is given one.
function mutate.exchange(pattern, choices)
  return function(text, donor)
    local found = matches_of(text, pattern)
    local offered = donor and matches_of(donor, pattern) or found
    if #found == 0 or #offered == 0 then return text end
    local place = mutate.pick(found)
    local replacement = choices and mutate.pick(choices) or mutate.pick(offered).text
    return text:sub(1, place.first - 1) .. replacement .. text:sub(place.after)
  end
end

function mutate.cut(text)
  return text:sub(1, math.random(0, #text))
end

-- Calls `trial` `count` times or, in a long round, for its `share` of the time. Returns the part of
-- the calls that gave true.
function mutate.rounds(count, share, trial)
  local seconds = tonumber(os.getenv "LDAG_FUZZ_SECONDS")
  local stop, done, accepted = seconds and os.time() + seconds * share, 0, 0
  math.randomseed(tonumber(os.getenv "LDAG_FUZZ_SEED") or 1)
  while stop and os.time() < stop or not stop and done < count do
    done, accepted = done + 1, accepted + (trial() and 1 or 0)
  end
  if stop then print(("%d mutants, %d accepted"):format(done, accepted)) end
  return accepted / done
end

return mutate
