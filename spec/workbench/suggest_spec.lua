local Search = require "ldag.suggest.search"
local arithmetic = require "ldag.suggest.arithmetic"
local expression = require "ldag.suggest.expression"
local json = require "dkjson"
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"
require "ldag.spec"

local plain = assert(ldag.new { optimize = 0 })

local function harvest(text)
  local by_spelling = {}
  local module = require("ldag.spec").module(text, { disable = "*" })
  for _, entry in ipairs(assert(require "ldag.suggest.harvest"(module))) do
    by_spelling[expression.spell((expression.decode(entry.key)))] = entry
  end
  return by_spelling
end

describe("the search's arithmetic", function()
  it("agrees with the interpreter, on poison too", function()
    local random, ops = require "spec.support.random"(1), {}
    for op in require("ldag.keys").sorted(arithmetic.binary) do
      for _, flag in ipairs { false, "nuw", "nsw", "exact", "disjoint" } do
        ops[#ops + 1] = op ~= "ptradd"
            and (not flag or arithmetic.knows_flag(op, flag))
            and { op, flag or nil }
          or nil
      end
    end
    for _, bits in ipairs { 3, 32, 64 } do
      for _, row in ipairs(ops) do
        local text = ("%s%s(x<i%d>, y)"):format(row[1], row[2] and "{" .. row[2] .. "}" or "", bits)
        local run <close> = require "ldag.spec.expression"(plain, text):interpreter { raw = true }
        local term = { op = row[1], bits = bits, flags = { row[2] } }
        term[1], term[2] = { index = 1, bits = bits }, { index = 2, bits = bits }
        for _ = 1, 60 do
          local x, y = random:integer(bits), random:integer(bits)
          local expected = run:call("f", x, y)
          local message = ("%s of %d and %d"):format(text, x, y)
          assert.equal(
            math.type(expected) and expected,
            arithmetic.evaluate(term, { x, y }),
            message
          )
        end
      end
    end
  end)
end)

describe("the harvest", function()
  it("weighs an expression by its loops", function()
    local found = harvest [[
      define i32 @f(i32 %x, i1 %c) {
      entry:
        %a = xor i32 %x, 77
        br label %loop
      loop:
        %p = phi i32 [%a, %entry], [%b, %loop]
        %b = xor i32 %p, 77
        br i1 %c, label %loop, label %done
      done:
        ret i32 %b
      }]]
    assert.same({ 2, 9 }, { found["bxor(x, 77)"].count, found["bxor(x, 77)"].weight })
  end)
end)

describe("the search", function()
  for old, new in pairs {
    ["add(add(x<i32>, 1000), 234)"] = "add(x, 1234)",
    ["lshr(shl(x<i32>, 9), 9)"] = "band(x, 0x7fffff)",
    ["sub(bor(x<i64>, y), band(x, y))"] = "bxor(x, y)",
    ["ptradd(ptradd(p, 8), 24)"] = "ptradd(x, 32)",
    ["ptradd(ptradd(p, i<i64>), sub(j<i64>, i))"] = "ptradd(x, z)",
    ["eq(add(x<i16>, 5), 300)"] = "eq(x, 295)",
    ["band(bxor(x<i8>, y), bxor(bxor(x, y), -1))"] = "0",
    ["add(select(c<i1>, 64<i32>, 1), zext<i32>(c))"] = "select(x, 65, 1)",
  } do
    it(("finds that %s is %s"):format(old, new), function()
      local largest, most = nil, 0
      for spelling, entry in pairs(harvest(old)) do
        if #spelling > most and not entry.key:find("+", 1, true) then
          largest, most = entry.key, #spelling
        end
      end
      assert.equal(new, expression.spell(Search.new((expression.decode(largest))):candidates()[1]))
    end)
  end
end)

describe("ldag suggest #slow", function()
  local input = toolchain.file(
    ".ll",
    [[
    target triple = "x86_64-unknown-linux-gnu"
    define i32 @f(i32 %x) {
      %a = lshr i32 %x, 3
      %b = lshr i32 %a, 4
      ret i32 %b
    }
    define i64 @g(i64 %x) {
      %a = lshr i64 %x, 20
      %b = lshr i64 %a, 1
      ret i64 %b
    }]]
  )

  it("finds a stock rule again, and goes on past a file that it cannot read", function()
    local result = toolchain.ldag {
      { "suggest", input, input .. ".absent", "--json" },
      { "--disable", "*", "--seconds", "1000" },
    }
    assert.equal(1, result.status)
    assert.matches("absent: No such file", result.errors)
    local found = json.decode(result.output)
    assert.same({ 1, 2, 2 }, { #found.rules, found.rules[1].firings, found.rules[1].cycles })
    local mine = { scripts = { { text = "disable '*'\n" .. found.script } } }
    assert.combines("lshr(lshr(x<i16>, 5), 6)", "lshr(x, 11)", mine)
    assert.refines(found.rules[1].name, { scripts = mine.scripts, graphs = 20, target = "x86-64" })
  end)

  it("suggests nothing that the stock rules do", function()
    local found = assert(assert(ldag.new()):suggest(input, { seconds = 1000 }))
    assert.same({ {}, found.expressions }, { found.rules, found.searched })
    assert.is_true(found.searched > 0)
  end)
end)
