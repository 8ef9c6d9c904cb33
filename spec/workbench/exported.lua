-- Checks what `export` prints: llvm-as accepts it, and in the interpreter each @tgt refines its @src
-- on random arguments that meet the assumptions.
local ldag = require "ldag"
local new_random = require "spec.support.random"
local toolchain = require "spec.support.toolchain"

local plain = assert(ldag.new { optimize = 0 })

local function draw(random, spelling, memory)
  local count, lane = spelling:match "<(%d+) x (%w+)>"
  if count then
    local lanes = {}
    for index = 1, tonumber(count) do
      lanes[index] = draw(random, lane, memory)
    end
    return lanes
  end
  local bits = tonumber(spelling:match "^i(%d+)")
    or spelling:find "^half" and 16
    or spelling:find "^float" and 32
  if spelling:find "^ptr" then return memory + 64 + random:between(0, 4) end
  return random:chance(40) and random:between(0, 7) & -1 >> 64 - math.min(bits or 64, 64)
    or random:integer(bits or 64)
end

local function refines(old, new)
  if type(old) ~= "table" then return old == new or old == ldag.poison end
  for index, lane in ipairs(old) do
    if type(new) ~= "table" or not refines(lane, new[index]) then return false end
  end
  return true
end

-- Gives how many calls were compared.
return function(text, turns)
  toolchain.run({ "llvm-as-22", "-o", "/dev/null" }, text)
  local module, is_assumed, compared =
    assert(plain:parse((text:gsub("@llvm.assume", "@assume")))), true, 0
  local function assume(condition)
    is_assumed = is_assumed and (condition == true or condition == 1)
  end
  local interpreter <close> =
    assert(module:interpreter { raw = true, symbols = { assume = assume } })
  for suffix, list in text:gmatch "@src([%w_]*)(%b())" do
    for seed = 1, turns do
      local results, memories = {}, {}
      is_assumed = true
      for side, name in ipairs { "src", "tgt" } do
        local random, arguments = new_random(seed), {}
        local memory =
          ldag.buffer(string.pack("i8i8i8", random:bits(), random:bits(), random:bits()):rep(12))
        for parameter in list:sub(2, -2):gmatch "%s*([^,]+)" do
          table.insert(arguments, draw(random, parameter, memory))
        end
        local result, problem = interpreter:call(name .. suffix, table.unpack(arguments))
        is_assumed = is_assumed and not (problem and side == 1) and interpreter:choices() == 0
        results[side], memories[side] = problem or result, problem or interpreter:bytes(memory)
      end
      if is_assumed and not text:find("ptr @src" .. suffix .. "(", 1, true) then
        local holds = refines(results[1], results[2]) and refines(memories[1], memories[2])
        assert(
          holds,
          ("@tgt%s gives %s for %s in\n%s"):format(suffix, results[2], results[1], text)
        )
        compared = compared + 1
      end
    end
  end
  return compared
end
