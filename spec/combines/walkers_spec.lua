-- No proof covers a walker, so each runs here on the shapes at and beside the edges of what it takes.
require "ldag.spec"
local disagreement = require "spec.support.disagreement"

local inputs = {
  { 0, 1 },
  { -1, -1 },
  { 1, -2 },
  { -2, 7 },
  { 0x0123456789abcdef, 0x5a5a5a5a5a5a5a55 },
  { 0x8000800080008081, 0x7fff7fff7fff7f7f },
  { 1000003, 258 },
}

-- Every text that comes of putting one of its words in the place of each upper-case key. The
-- choices are a list of { key, words... }, and a word may hold a later key.
local function variants(text, choices)
  local texts = { text }
  for _, choice in ipairs(choices) do
    local longer = {}
    for _, partial in ipairs(texts) do
      for index = 2, #choice do
        table.insert(longer, (partial:gsub("%u+", { [choice[1]] = choice[index] })))
      end
    end
    texts = longer
  end
  return texts
end

local function agree(text, choices, options)
  options = options or { targets = { "x86-64" } }
  options.prelude = "@kept = global [4 x i64] zeroinitializer"
  assert.is_nil(disagreement(variants(text, choices), inputs, options))
end

local narrow = "%x = trunc i64 %a to i8; %y = trunc i64 %b to i8; %c = icmp slt i64 %a, %b; "

describe("a shift of a tree", function()
  it("keeps its value for each pair of amounts", function()
    agree(narrow .. [[%k = and i8 %x, MASK; %leaf = INNER i8 %k, FIRST; %top = TREE
      %s = OUTER i8 %top, SECOND; %r = zext i8 %s to i64]], {
      { "TREE", "xor i8 %leaf, 90", "select i1 %c, i8 %leaf, i8 -91" },
      { "MASK", -1, 15, -16, -13, -49 },
      { "INNER", "shl", "lshr" },
      { "OUTER", "shl", "lshr" },
      { "FIRST", 1, 2, 4, 6 },
      { "SECOND", 1, 2, 3, 4, 7 },
    })
  end)

  it("keeps its value where neither arm of a choice is constant", function()
    agree(
      narrow
        .. [[%leaf = LEAF; %other = OUTER i8 %y, 1
      %top = select i1 %c, i8 %leaf, i8 %other; %s = OUTER i8 %top, 3; %r = zext i8 %s to i64]],
      {
        { "LEAF", "shl i8 %x, FIRST", "lshr i8 %x, FIRST", "mul i8 %x, -8" },
        { "OUTER", "shl", "lshr" },
        { "FIRST", 2, 3, 4, 5, 6 },
      }
    )
  end)

  it("keeps its value over a product", function()
    agree(narrow .. [[%leaf = mul i8 %x, FACTOR; %top = or i8 %leaf, 66
      %s = OUTER i8 %top, AMOUNT; %r = zext i8 %s to i64]], {
      { "FACTOR", -2, -3, -4, -8, -128, 6 },
      { "OUTER", "shl", "lshr" },
      { "AMOUNT", 1, 2, 3, 7 },
    })
  end)

  it("stays above a tree whose deeper part has another user", function()
    local tree = "bxor(bor(band(n:bxor(shl(x<i32>, 3), 77), 4088), shl(y<i32>, 3)), shl(z<i32>, 3))"
    local shared = "store(n:bxor(shl(x<i32>, 3), 77), p<ptr>); lshr(%s, 3)"
    assert.fires("absorb-shift", ("lshr(%s, 3)"):format(tree))
    assert.is_not.fires("absorb-shift", shared:format((tree:gsub("n:bxor%b()", "n"))))
  end)
end)

describe("a shift of a phi", function()
  local diamond = [[%c = icmp slt i64 %a, %b; %n = and i64 %b, 15; br i1 %c, label %yes, label %no
    yes:; store volatile i64 0, ptr @kept; br label %join; no:; br label %join
    join:; %p = phi i64 [ -77, %yes ], [ VALUE, %no ]; %q = phi i64 [ 3, %yes ], [ COUNT, %no ]
    %r = SHIFT i64 %p, AMOUNT]]

  it("keeps its value", function()
    agree(diamond, {
      { "SHIFT", "shl", "lshr", "ashr" },
      { "VALUE", "%a", -5 },
      { "COUNT", "%n", 9 },
      { "AMOUNT", "%q", 5 },
    })
  end)

  it("moves into the one input that is not constant", function()
    local text = "@kept = global i64 0\ndefine i64 @f(i64 %a, i64 %b) {\n"
      .. diamond:gsub("; ", "\n")
      .. "\nret i64 %r\n}"
    for amount, rule in pairs { ["5"] = "shift-into-phi", ["%q"] = "shift-of-two-phis" } do
      local shifts = { "SHIFT", "shl", "lshr", "ashr" }
      local choices = { shifts, { "VALUE", "%a" }, { "COUNT", "%n" }, { "AMOUNT", amount } }
      for _, ir in ipairs(variants(text, choices)) do
        assert.fires(rule, ir)
      end
    end
  end)
end)

describe("a remainder", function()
  it("and another operation on its operands keep their values", function()
    agree(
      [[%x = add i64 %a, 12345; %z = xor i64 %a, 99; %y = or i64 %b, 3
      ORDER; %t = mul i64 %other, 1000003; %u = xor i64 %t, %rest; %v = mul i64 %x, %y
      %r = add i64 %u, %v]],
      {
        {
          "ORDER",
          "%rest = REMAINDER i64 %x, %y; %other = OTHER i64 OPERANDS",
          "%other = OTHER i64 OPERANDS; %rest = REMAINDER i64 %x, %y",
        },
        { "REMAINDER", "urem", "srem" },
        { "OTHER", "udiv", "sdiv", "sub" },
        { "OPERANDS", "%x, %y", "%z, %y", "%y, %x" },
      }
    )
  end)

  it("shares the division of its own quotient", function()
    for _, sign in ipairs { "u", "s" } do
      local input = ("bxor(%srem(x<i32>, y), %sdiv(x, y))"):format(sign, sign)
      assert.fires("share-division", input, { after = "late", target = "x86-64" })
    end
  end)
end)

describe("a mask of a tree of logic over loads", function()
  it("keeps its value", function()
    agree(
      [[store volatile i64 %a, ptr @kept; %l = load i32, ptr @kept; %y = trunc i64 %b to i32
      %leaf = LEAF; %top = LOGIC i32 %l, %leaf; %m = and i32 %top, MASK; %r = zext i32 %m to i64]],
      {
        {
          "LEAF",
          "lshr i32 %y, AMOUNT",
          "shl i32 %y, AMOUNT",
          "and i32 %y, -2147483393",
          "add i32 %y, 1",
        },
        { "AMOUNT", 15, 16, 23, 24 },
        { "LOGIC", "and", "or", "xor" },
        { "MASK", 255, 65535 },
      }
    )
  end)

  it("needs no mask for a leaf that has no high bits", function()
    local input = "band(bxor(bor(load<i32>(p<ptr>), lshr(x<i32>, 24)), add(y<i32>, 1)), 255)"
    assert.fires("narrow-and-tree", input)
  end)
end)

describe("logic on conditions for ppc64le", function()
  it("keeps its value at every width that it passes through", function()
    agree(
      [[%c = icmp slt i64 %a, %b; %d = icmp ugt i64 %a, 5; %e = icmp ne i64 %b, -1
      %f = FIRST i1 %c to TYPE; %g = SECOND i1 %d to TYPE; %h = LOGIC TYPE %f, %g
      %i = xor TYPE %h, CONSTANT; %w = RESIZE; %j = zext i1 %e to i32; %top = xor i32 %w, %j
      %bit = trunc i32 %top to i1; %r = select i1 %bit, i64 %a, i64 77]],
      {
        { "FIRST", "zext", "sext" },
        { "SECOND", "zext", "sext" },
        { "LOGIC", "and", "or" },
        { "CONSTANT", 1, 2, -1, "18446744073709551617" },
        { "RESIZE", "trunc TYPE %i to i32" },
        { "TYPE", "i128" },
      },
      { targets = { "ppc64le" } }
    )
  end)
end)

describe("a phi of fields", function()
  local text = [[
    %local = alloca [4 x i64]; store i64 77, ptr %local
    %own = getelementptr i8, ptr %local, i64 8; store i64 5, ptr %own
    %far = getelementptr i8, ptr @kept, i64 OFFSET
    %c = icmp slt i64 %a, %b; br i1 %c, label %left, label %right
    left:; store i64 %a, ptr %far; br label %join
    right:; store i64 %b, ptr %own; br label %join
    join:; %base = phi ptr BASES; %field = phi ptr [%far, %left], [%own, %right]
    %x = load i64, ptr %base; %y = load i64, ptr %field; %r = sub i64 %x, %y]]
  local same, exchanged = "[@kept, %left], [%local, %right]", "[%local, %left], [@kept, %right]"

  it("keeps its value beside other phis", function()
    agree(text, { { "OFFSET", "8", "16" }, { "BASES", same, exchanged } })
  end)

  it("becomes an offset from the phi of their bases", function()
    local body = variants(text, { { "OFFSET", "8" }, { "BASES", same } })[1]:gsub("; ", "\n")
    local head = "@kept = global [4 x i64] zeroinitializer\ndefine i64 @f(i64 %a, i64 %b) {\n"
    assert.fires("share-base-phi", head .. body .. "\nret i64 %r\n}")
  end)
end)
