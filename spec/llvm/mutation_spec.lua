-- Damages real IR in seeded ways. LDAG_MUTANTS=10000 gives a long round.
local features = require "spec.llvm.features"
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local mutant_count = tonumber(os.getenv "LDAG_MUTANTS") or 1500

local function pick(list)
  return list[math.random(#list)]
end

local function matches_of(text, pattern)
  local found = {}
  for first, after in text:gmatch("()" .. pattern .. "()") do
    found[#found + 1] = { first = first, after = after, text = text:sub(first, after - 1) }
  end
  return found
end

local function splice(text, place, replacement)
  return text:sub(1, place.first - 1) .. replacement .. text:sub(place.after)
end

-- Puts one of `choices`, or else another match, in the place of a match of the pattern.
local function exchange(pattern, choices)
  return function(text)
    local found = matches_of(text, pattern)
    if #found == 0 then return text end
    return splice(text, pick(found), choices and pick(choices) or pick(found).text)
  end
end

local numbers = { " 0", " 1", " -1", " 63", " 64", " 4294967296", " -9223372036854775808" }
local mutations = {
  exchange "%%[%w.]+",
  exchange "@[%w._]+",
  exchange "%f[%w]%l+%f[%W]",
  exchange "\n  [^\n]*",
  exchange("\n  [^\n]*", { "" }),
  exchange(" %-?%d+%f[%W]", numbers),
  exchange(" %%[%w.]+", { " undef", " poison", " zeroinitializer" }),
  exchange("%f[%w]i%d+", { "i1", "i7", "i64", "i129", "ptr", "double", "<3 x i8>", "{}", "void" }),
  exchange("%p", { "", ",", '"', "(", ")", "[", "}", "*", "\0", "\xff" }),
  function(text)
    return text:sub(1, math.random(#text))
  end,
  -- Changing a type everywhere mostly gives IR that is valid, and unusual.
  function(text)
    local width = pick { "i1", "i3", "i16", "i48", "i65", "i128", "i256" }
    return (text:gsub(pick { "%f[%w]i32", "%f[%w]i64" }, width))
  end,
}

describe("a mutant of real IR", function()
  for seed, target in ipairs(toolchain.target_names) do
    it("compiles for " .. target .. " or is refused with a location", function()
      local samples = { toolchain.read "spec/llvm/instructions.ll" }
      for index, feature in ipairs(features) do
        local level = (index + seed) % 3 == 0 and "-O0" or "-O2"
        samples[index + 1] = toolchain.clang(target, feature.source, { level, feature.flags })
      end
      local backend, compiled = ldag.new { target = target, verify = true }, 0
      math.randomseed(seed)
      for _ = 1, mutant_count // 2 do
        local mutant = pick(mutations)(pick(samples))
        local module, message = backend:parse(mutant, "mutant.ll")
        if module then message = select(2, module:object()) end
        if not message then
          compiled = compiled + 1
        elseif not message:find "^mutant%.ll:%d+:%d+: " or message:find "graph is broken" then
          error(message .. "\n" .. mutant)
        end
      end
      assert.is_true(compiled > mutant_count // 20, "too few mutants reach the back end")
    end)
  end
end)
