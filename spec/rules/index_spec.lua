-- Rules are found through an automaton, and `ldag.pattern` runs the whole of a pattern's code.
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local patterns = {
  "band(x, 15)",
  "add(x, -1)",
  "add{nsw}(x<i32>, #c) when c == 1",
  "add(x, #c) when signed(c) == -2",
  "(add | sub | bor)(shl!(a, #s), b) when not is_constant(b)",
  "n:(add | bor)(a, b) when op(n) ~= bor or n.disjoint",
  "add(add(add(a, b), c), d) | add(zext?(a), shl(b, c) | mul(b, c))",
  "ptradd(p, mul(zext?(i), #size))",
  "l:load(ptradd(p, #d)) when l.bits == 8 and l.plain",
  "l:load(p) when l.bits > 8 and is_integer(l) and not is_vector(l)",
  "s:store(trunc!<i8 | i16>(x), p) when width(x) >= 32",
  "store(add(load(p), x), p)",
  "(eq | ne)(band(x, #m), 0) when is_pow2(m)",
  "select(ult(a, b), a, b) | select(_, a, b) when a ~= b",
  "phi(#a, b) | phi(b, #a, ...)",
}

local script = [[
  disable "*"
  local ldag, probe = require "ldag", package.loaded.index_probe
  local woken, plain = {}, {}
  local function text_of(captures)
    local names = {}
    for name, value in pairs(captures or {}) do
      names[#names + 1] = ("%s = %s"):format(name, value)
    end
    table.sort(names)
    return captures and table.concat(names, "; ")
  end
  for index, text in ipairs(probe.patterns) do
    plain[index] = ldag.pattern(text)
    walker("pattern-" .. index) {
      on = text,
      run = function(_, captures)
        woken[index] = text_of(captures)
      end,
    }
  end
  walker "last" {
    on = "root:(band | bor | add | sub | ptradd | load | store | eq | ne | select | phi)(...)",
    run = function(_, m)
      for index, pattern in ipairs(plain) do
        probe.compare(index, text_of(pattern:match(m.root)), woken[index])
      end
      woken = {}
    end,
  }
]]

describe("the index of rules", function()
  it("wakes a rule just where its pattern matches, with the same captures", function()
    local matches, differences = {}, {}
    package.loaded.index_probe = {
      patterns = patterns,
      compare = function(index, expected, found)
        matches[index] = matches[index] or expected
        if expected ~= found then
          table.insert(differences, { patterns[index], expected, found })
        end
      end,
    }
    finally(function()
      package.loaded.index_probe = nil
    end)
    local backend = assert(ldag.new { scripts = { { text = script } } })
    local ir = toolchain.clang_file("x86-64", "spec/programs/real/sprintf.c", "scalar")
    assert(assert(backend:parse(ir)):combine())
    assert.same({}, differences)
    local idle = {}
    for index, text in ipairs(patterns) do
      if not matches[index] then table.insert(idle, text) end
    end
    assert.same({}, idle)
  end)
end)
