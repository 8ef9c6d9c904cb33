-- On ppc64le an i32 may have anything in the high half of its register.
local disagreement = require "spec.support.disagreement"

-- Each makes the i32 %v: just short of touching the high half, or just touching it.
local sources = {}
for bits = 30, 34 do
  local cut = "; %v = trunc i64 %wide to i32"
  local kept = "; store volatile i64 %wide, ptr @kept"
  table.insert(sources, ("%%wide = lshr i64 %%a, %d"):format(bits) .. cut)
  table.insert(sources, ("%%wide = and i64 %%a, %d"):format((1 << bits) - 1) .. kept .. cut)
end
for _, mask in ipairs { 1, 0x100, 0x7ffffffe, -2, -3, -0x40000001, 0x80000001 - (1 << 32) } do
  local rotation = "%turned = call i32 @llvm.fshl.i32(i32 %x, i32 %x, i32 AMOUNT)"
  for _, amount in ipairs { "7", "%y" } do
    local text = rotation:gsub("AMOUNT", { AMOUNT = amount })
    table.insert(sources, ("%s; %%v = and i32 %%turned, %d"):format(text, mask))
  end
  local insertion = "; %%field = and i32 %%turned, %d; %%rest = and i32 %%clean, %d"
  table.insert(
    sources,
    rotation:gsub("AMOUNT", "7") .. insertion:format(mask, ~mask) .. "; %v = or i32 %field, %rest"
  )
end
for _, constant in ipairs { 0, 1, -1, 32767, -32768, 0x7fff0000, -0x80000000, -0x10000 } do
  table.insert(sources, ("%%v = select i1 %%c, i32 %d, i32 %%clean"):format(constant))
end
table.insert(sources, "%v = add i32 %x, 1")

-- Each makes OUT from IN, and lets a high half through.
local carriers = {
  "OUT = or i32 IN, %other",
  "OUT = xor i32 %other, IN",
  "OUT = and i32 IN, %y",
  "OUT = select i1 %d, i32 IN, i32 %other",
  "OUT = select i1 %d, i32 %other, i32 IN",
  "OUT = select i1 %d, i32 IN, i32 0",
  "OUT = select i1 %d, i32 0, i32 IN",
  "OUT = or i32 IN, 4660",
  "OUT = or i32 IN, 305397760",
  "OUT = xor i32 IN, 4660",
  "OUT = xor i32 IN, 305397760",
  "%not = xor i32 %other, -1; OUT = and i32 IN, %not",
  "%low = and i32 %other, 65280; %high = and i32 IN, -65281; OUT = or i32 %high, %low",
}

local start = [[
  %x = trunc i64 %a to i32; %y = trunc i64 %b to i32; %n = and i32 %y, 7
  %clean = lshr i32 %y, %n; %other = shl i32 %x, %n; %c = icmp slt i64 %a, 0; %d = icmp slt i64 %b, 0
]]

local function carry(carrier, input, output)
  return "; " .. carrier:gsub("%u+", { IN = input, OUT = output })
end

describe("the zero extension of an i32 on ppc64le", function()
  it("has no high half, whatever made the value and however far it was carried", function()
    local bodies, extend = {}, "; %r = zext i32 %last to i64"
    for _, source in ipairs(sources) do
      table.insert(bodies, start .. source .. "; %r = zext i32 %v to i64")
      for _, carrier in ipairs(carriers) do
        table.insert(bodies, start .. source .. carry(carrier, "%v", "%last") .. extend)
        local further = carry(carrier, "%v", "%next") .. "; %last = xor i32 %next, %clean"
        table.insert(bodies, start .. source .. further .. extend)
      end
    end
    local inputs = { { -1, -1 }, { -1, math.maxinteger }, { math.maxinteger, -2 }, { -77, -3 } }
    local prelude = "@kept = global i64 0\ndeclare i32 @llvm.fshl.i32(i32, i32, i32)"
    assert.is_nil(disagreement(bodies, inputs, { targets = { "ppc64le" }, prelude = prelude }))
  end)
end)
