-- Each pass of `-O2` keeps what random programs do, as the interpreter sees it. `make fuzz-specs
-- FUZZ_SPECS=spec/optimize` hunts for longer.
local flow = require "spec.optimize.flow"
local ldag = require "ldag"
local new_random = require "spec.support.random"
local program = require "spec.optimize.program"

local FIRST_SEED = tonumber(os.getenv "LDAG_FUZZ_SEED") or 1
local SECONDS = tonumber(os.getenv "LDAG_FUZZ_SECONDS")
local PROGRAMS = 200

local ARGUMENTS = { { 0, 0 }, { 1, 3 }, { 7, -2 }, { -6, 1000003 }, { math.mininteger + 2, 1 } }

local function buffer(fill)
  local bytes = {}
  for index = 1, program.SIZE do
    bytes[index] = string.char((fill * index + 3) % 256)
  end
  return ldag.buffer(table.concat(bytes))
end

-- All that can be seen of a few calls, as lines of text.
local function behaviour(module, pass, generator)
  local lines = {}
  local function note(...)
    lines[#lines + 1] = table.concat({ ... }, " ")
  end
  local interpreter <close> =
    assert(module:interpreter { after = pass, symbols = { observe = note } })
  local function note_bytes(memory)
    local bytes = interpreter:bytes(memory)
    for index, byte in ipairs(bytes) do
      bytes[index] = tostring(byte)
    end
    note(table.unpack(bytes))
  end
  for index, pair in ipairs(ARGUMENTS) do
    local p, r = buffer(7), buffer(11)
    local q = index % 2 == 0 and p or buffer(29)
    local result, message = interpreter:call("f", pair[1], pair[2], p, q, r)
    if not result then return { message } end
    note("result", tostring(result))
    for _, memory in ipairs { p, q, r, table.unpack((generator or program).GLOBALS) } do
      note_bytes(memory)
    end
  end
  return lines
end

local passes = {}
for _, pass in ipairs(assert(ldag.new()):passes()) do
  if pass.level == 2 and pass.form == "generic" then passes[#passes + 1] = pass.name end
end

-- A pass that follows all the others sees only tidy code, so most back ends leave some out.
local function new_backends(random)
  local backends = {}
  for index = 1, 8 do
    local disable = {}
    for _, name in ipairs(passes) do
      if index > 2 and random:chance(35) then disable[#disable + 1] = name end
    end
    local options = { optimize = 2, verify = true, disable = disable, big_endian = index % 4 == 0 }
    backends[index] = { backend = assert(ldag.new(options)), disabled = table.concat(disable, " ") }
  end
  return backends
end

local function check(seed, subject, generator)
  local module = assert(subject.backend:parse(generator.generate(new_random(seed)), "random.ll"))
  local expected = behaviour(module, "read", generator)
  assert.is_true(#expected > 1, ("seed %d: %s"):format(seed, expected[1]))
  local last = behaviour(module, passes[#passes], generator)
  if table.concat(last, "\n") == table.concat(expected, "\n") and seed % 16 ~= 0 then return end
  for _, pass in ipairs(passes) do
    local place = ("seed %d, after %s, without {%s}"):format(seed, pass, subject.disabled)
    assert.same(expected, behaviour(module, pass, generator), place)
  end
end

describe("the optimiser", function()
  it("keeps what random programs do, after each of its passes", function()
    local backends, deadline = new_backends(new_random(FIRST_SEED)), os.time() + (SECONDS or 0)
    local seed = FIRST_SEED
    while seed < FIRST_SEED + PROGRAMS or os.time() < deadline do
      check(seed, backends[seed // 16 % #backends + 1], program)
      check(seed, backends[seed // 16 % #backends + 1], flow)
      seed = seed + 1
    end
    local fired = {}
    for _, subject in ipairs(backends) do
      for name in pairs(subject.backend:statistics().firings) do
        fired[name] = true
      end
    end
    for _, pass in ipairs(backends[1].backend:passes()) do
      local must_fire = pass.level == 2 and pass.kind == "builtin" and pass.scope == "function"
      assert.is_true(fired[pass.name] or not must_fire, pass.name .. " never changed a program")
    end
    -- The random graphs that try the other rules have no calls and no counters.
    for _, rule in ipairs(backends[1].backend:rules()) do
      local must_fire = rule.phases[1] == "inline" or rule.phases[1] == "widen-counters"
      assert.is_true(fired[rule.name] or not must_fire, rule.name .. " never changed a program")
    end
  end)

  -- The stock rules around it add and remove accesses, which the analyses have to follow.
  it("lets a rule forward stores across blocks", function()
    local text = [=[rule "forward" [[
      l:load(p) local s:store(v, q) = reaching_store(l)
      when distance(p, q) == 0 and s.bits == width(v) and lanes(v) * width(v) == lanes(l) * width(l)
      => bitcast(v)
    ]]]=]
    local backend =
      assert(ldag.new { verify = true, scripts = { { text = text, name = "f.lua" } } })
    for seed = FIRST_SEED, FIRST_SEED + PROGRAMS // 2 do
      local module = assert(backend:parse(program.generate(new_random(seed)), "random.ll"))
      assert.same(behaviour(module, "read"), behaviour(module, "early"), "seed " .. seed)
    end
    local count = backend:statistics().firings.forward
    assert.is_true(count > 10, count .. " firings")
  end)
end)
