-- Cases of lowering that random programs seldom reach.
require "ldag.spec"
local disagreement = require "spec.support.disagreement"

local inputs =
  { { 0, 0 }, { 1, -1 }, { -1, 2 }, { 0x0123456789abcdef, 0x80 }, { -300, 0x7fff8001 } }

local function agree(bodies, prelude)
  local options = { flags = { {}, { "--disable", "*" } }, prelude = prelude }
  assert.is_nil(disagreement(bodies, inputs, options))
end

describe("lowering", function()
  it("keeps the defined values of a phi that is undefined on one edge", function()
    local bodies = {}
    for _, bits in ipairs { 1, 8, 33, 128, 200 } do
      local body = [[
        %x = WIDEN i64 %a to TYPE; %c = icmp ne i64 %b, 0; br i1 %c, label %set, label %join
        set:; %y = add TYPE %x, 1; br label %join
        join:; %p = phi TYPE [ %y, %set ], [ undef, %0 ]; %q = mul TYPE %p, %x
        %w = BACK TYPE %q to i64; %r = select i1 %c, i64 %w, i64 0]]
      local words = { TYPE = "i" .. bits, WIDEN = "trunc", BACK = "zext" }
      if bits > 64 then
        words.WIDEN, words.BACK = "sext", "trunc"
      end
      table.insert(bodies, (body:gsub("%u+", words)))
    end
    agree(bodies)
  end)

  it("takes a constant pointer for the integer that it equals", function()
    agree {
      "%p = inttoptr i64 %a to ptr; %c = icmp eq ptr %p, null; %r = select i1 %c, i64 %b, i64 0",
      [[%p = inttoptr i64 %a to ptr; %c = icmp eq i64 %b, 2
        %q = select i1 %c, ptr %p, ptr inttoptr (i64 2 to ptr); %r = ptrtoint ptr %q to i64]],
    }
  end)

  it("casts between pointers and integers of other widths", function()
    agree {
      "%x = trunc i64 %a to i32; %p = inttoptr i32 %x to ptr; %r = ptrtoint ptr %p to i64",
      "%p = inttoptr i64 %a to ptr; %x = ptrtoint ptr %p to i32; %r = sext i32 %x to i64",
    }
  end)

  it("extends an undefined argument as its callee relies on", function()
    agree(
      { "%w = call i64 @widen(i8 zeroext undef); %r = lshr i64 %w, 8" },
      "define i64 @widen(i8 zeroext %x) {\n%w = zext i8 %x to i64\nret i64 %w\n}"
    )
  end)

  it("counts the registers of a vector parameter that nothing uses", function()
    agree(
      { "%d = bitcast i64 %a to double; %r = call i64 @last(<8 x i32> zeroinitializer, double %d)" },
      "define i64 @last(<8 x i32> %unused, double %d) {\n%r = bitcast double %d to i64\nret i64 %r\n}"
    )
  end)

  it("makes no promise about the lanes that pad a vector", function()
    local options = { target = "x86-64", after = "legalize" }
    assert.combines("add{nsw}(x<4 x i32>, y)", "n:add(_, _) when n.nsw", options)
    assert.combines("add{nsw}(x<3 x i32>, y)", "n:add(_, _) when not n.nsw", options)
  end)

  it("updates memory atomically by each operation, at each width", function()
    local bodies = {}
    for operation in ("xchg add sub and nand or xor min max umin umax"):gmatch "%S+" do
      for _, type in ipairs { "i8", "i16", "i32" } do
        local body = [[store i64 %a, ptr @cell; %x = trunc i64 %b to TYPE
          %old = atomicrmw OPERATION ptr @cell, TYPE %x seq_cst; %new = load i64, ptr @cell
          %wide = sext TYPE %old to i64; %high = shl i64 %wide, 7; %r = add i64 %new, %high]]
        table.insert(bodies, (body:gsub("%u+", { TYPE = type, OPERATION = operation })))
      end
    end
    agree(bodies, "@cell = global i64 0")
  end)

  it("converts narrow unsigned lanes to floats all at once", function()
    assert.emits({ "cvtdq2ps" }, "uitofp<4 x float>(load<4 x i16>(p<ptr>))", { target = "x86-64" })
    local scalar = { target = "x86-64" }
    assert.is_not.emits({ "addps" }, "uitofp<4 x float>(load<4 x i16>(p<ptr>))", scalar)
  end)
end)
