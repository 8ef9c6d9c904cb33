-- Small control flow of every shape, endless and irreducible too. `verify` follows each path.
local ldag = require "ldag"
local new_random = require "spec.support.random"
local toolchain = require "spec.support.toolchain"

local statements = {
  "",
  "",
  "store volatile i32 1, ptr %p",
  "store volatile i32 1, ptr %p\nstore volatile i32 2, ptr %p\nstore volatile i32 3, ptr %p",
  "store volatile i32 2, ptr %p\nstore volatile i32 3, ptr %p",
  "call void @seldom()",
  "call void @seldom()\nstore volatile i32 2, ptr %p\nstore volatile i32 3, ptr %p",
  "call void @seldom()\nstore volatile i32 3, ptr %p",
}
local branches = {
  "br i1 %c, label NEXT, label TO",
  "%cN = load volatile i1, ptr %p\nbr i1 %cN, label NEXT, label TO",
  "%cN = load volatile i1, ptr %p\nbr i1 %cN, label TO, label NEXT, !prof !0",
}
local exits = {
  "br label TO",
  "br label TO",
  "br label TO",
  "br label TO",
  "switch i32 %x, label TO [ i32 0, label TO i32 1, label TO i32 2, label TO i32 3, label TO ]",
  "store volatile ptr blockaddress(@NAME, %b1), ptr %p\nindirectbr ptr %p, [label %b1, label TO]",
  "ret void",
  "unreachable",
}

local function shape(random, name)
  local size, ending = random:between(3, 10), nil
  local lines = { ("define void @%s(ptr %%p, i1 %%c, i32 %%x) {\nbr label %%b1"):format(name) }
  for block = 1, size do
    -- The earlier blocks mostly branch, so that most of the later ones are reached. Some end as
    -- the one before them does.
    if not ending or random:chance(60) then
      local exit = random:pick(random:chance(100 * block // size) and exits or branches)
      local words = { N = "N", NAME = name, NEXT = "%b" .. math.min(block + 1, size) }
      ending = random:pick(statements)
        .. "\n"
        .. exit:gsub("%u+", function(word)
          return words[word] or "%b" .. random:between(random:chance(70) and block or 1, size)
        end)
    end
    local text = ending:gsub("N", block)
    table.insert(lines, ("b%d:\n%s\n%s"):format(block, random:pick(statements), text))
  end
  return table.concat(lines, "\n") .. "\n}"
end

describe("control flow of a few blocks", function()
  local random, parts = new_random(1), { "declare void @seldom() cold", "declare void @often()" }
  for number = 1, 2000 do
    local callee = number % 2 == 0 and "@seldom" or "@often"
    table.insert(parts, (shape(random, "f" .. number):gsub("@seldom", callee)))
  end
  table.insert(parts, '!0 = !{!"branch_weights", i32 1, i32 5000}')

  for _, target in ipairs(toolchain.all_target_names) do
    it("keeps its paths through ordering, merging and duplication on " .. target, function()
      local backend = assert(ldag.new { target = target, verify = true })
      local _, problem = assert(backend:parse(table.concat(parts, "\n"), "shapes.ll")):object()
      assert.is_nil(problem)
      for _, pass in ipairs { "order-blocks", "merge-tails", "duplicate-tails" } do
        assert.is_true(backend:statistics().firings[pass] > 10, pass)
      end
    end)
  end
end)
