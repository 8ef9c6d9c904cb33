-- Each pass of core/placement, by its name.
local ldag = require "ldag"
local maze = require "spec.allocate.maze"

local function assembly(ir, options)
  options = options or {}
  options.target, options.verify = options.target or "x86-64", true
  return assert(assert(assert(ldag.new(options)):parse(ir, "placement.ll")):assembly())
end

local function count(text, pattern)
  return select(2, text:gsub(pattern, ""))
end

local loop = [[
  define i64 @f(ptr %p, i64 %n) {
  entry:
    br label %loop
  loop:
    %i = phi i64 [ 0, %entry ], [ %next, %loop ]
    %next = add i64 %i, 1
    %scaled = mul i64 %i, 81985529216486895
    store volatile i64 %scaled, ptr %p
    store volatile i64 %i, ptr %p
    %more = icmp ult i64 %next, %n
    br i1 %more, label %loop, label %done
  done:
    ret i64 0
  }]]

local giving_up = [[
  declare void @fail(i32, i32, i32) noreturn
  define i32 @f(i32 %a, i32 %b) {
    %first = icmp eq i32 %a, 9
    br i1 %first, label %one, label %on
  one:
    call void @fail(i32 1, i32 70, i32 80)
    unreachable
  on:
    %second = icmp ne i32 %b, 9
    br i1 %second, label %done, label %two
  two:
    call void @fail(i32 1, i32 70, i32 80)
    unreachable
  done:
    ret i32 5
  }]]

local diamond = [[
  define i32 @f(i1 %c, ptr %p) {
    br i1 %c, label %left, label %right
  left:
    store volatile i32 1, ptr %p
    br label %join
  right:
    store volatile i8 2, ptr %p
    br label %join
  join:
    ret i32 5
  }]]

-- What each does to an input, as a test of the listing.
local effects = {
  ["delay-updates"] = {
    loop,
    function(text)
      return not text:find "leaq\t1%("
        and text:find "%(%%rdi%)\n.*%(%%rdi%)\n\t[ia][nd][cd]q" ~= nil
    end,
  },
  ["hoist-constants"] = {
    loop,
    function(text)
      return text:find "movabs.*p2align" ~= nil
    end,
  },
  ["order-blocks"] = {
    loop,
    function(text)
      return count(text, "p2align") == 2
    end,
  },
  ["merge-tails"] = {
    giving_up,
    function(text)
      return count(text, "\tcall") == 1
    end,
  },
  ["duplicate-tails"] = {
    diamond,
    function(text)
      return count(text, "\tret") == 2
    end,
  },
}

for name, effect in pairs(effects) do
  local ir, shows = table.unpack(effect)
  describe(name, function()
    it("happens unless it is disabled or the fuel is spent", function()
      assert.is_true(shows(assembly(ir)), assembly(ir))
      for _, options in ipairs { { disable = name }, { disable = "*" }, { fuel = 0 } } do
        local text = assembly(ir, options)
        assert.is_false(shows(text), text)
      end
    end)
  end)
end

describe("order-blocks", function()
  it("aligns a loop only if it has no other inside", function()
    local nest = [[
      define void @f(ptr %p) {
        br label %outer
      outer:
        store volatile i8 1, ptr %p
        br label %inner
      inner:
        %again = load volatile i1, ptr %p
        br i1 %again, label %inner, label %latch
      latch:
        %more = load volatile i1, ptr %p
        br i1 %more, label %outer, label %done
      done:
        ret void
      }]]
    local after_start = assembly(nest):match "\nf:.*"
    assert.equal(1, count(after_start, "p2align"), after_start)
    assert.matches("movb\t%$1.*p2align", after_start)
  end)
end)

describe("the passes after allocation", function()
  it("keep every path in any order, more than once and with generous limits", function()
    local script = [[
      local limits = {
        order_blocks = {
          least_bias = 0, rare_share = 1, longest_rotation = 99, junction_jumps = 1, aligned_frequency = 0,
        },
        merge_tails = { least_saving = 1, least_hot_saving = 1 },
        duplicate_tails = { longest_copy = 30, longest_dispatch = 30 },
      }
      local order = "duplicate_tails merge_tails order_blocks duplicate_tails order_blocks merge_tails"
      local last = "duplicate-tails"
      for builtin in order:gmatch "%S+" do
        pass(last .. "-again") { builtin = builtin, with = limits[builtin], after = last }
        last = last .. "-again"
      end]]
    local ir = maze(4, 100)
    for _, disable in ipairs { {}, { "order-blocks" } } do
      local text = assembly(ir, { scripts = { { text = script } }, disable = disable })
      assert.are_not.equal(assembly(ir, { disable = disable }), text)
    end
  end)
end)

describe("the cases of an interpreter", function()
  -- Each stores its number, and then `shared` bytes that are the same in all.
  local function interpreter(shared)
    local cases, labels = {}, {}
    for number = 1, 8 do
      labels[number] = ("i8 %d, label %%case%d"):format(number, number)
      cases[number] = ("case%d:\nstore volatile i32 %d, ptr %%p\n%sbr label %%latch"):format(
        number,
        number,
        ("store volatile i8 77, ptr %p\n"):rep(shared)
      )
    end
    return assembly(([[
      define void @f(ptr %%p) {
        br label %%header
      header:
        %%code = load volatile i8, ptr %%p
        switch i8 %%code, label %%done [%s]
      %s
      latch:
        %%left = load volatile i16, ptr %%p
        %%more = icmp ne i16 %%left, 99
        br i1 %%more, label %%header, label %%done
      done:
        ret void
      }]]):format(table.concat(labels, " "), table.concat(cases, "\n")))
  end

  it("jump to one test above the header, but for the last, which gets a copy", function()
    local text = interpreter(0)
    assert.equal(2, count(text, "%$99"), text)
    assert.matches("%$99.*jmpq", text)
  end)

  it("take one more jump to share a long end, but not a short one", function()
    assert.equal(5, count(interpreter(5), "%$77"))
    assert.equal(8 * 4, count(interpreter(4), "%$77"))
  end)
end)

describe("a loop that has no test on every trip", function()
  it("keeps its header on top, though a rare block of it lies last", function()
    local text = assembly [[
      declare i1 @test()
      declare void @work()
      define void @f(i1 %enters) {
        br i1 %enters, label %header, label %done
      header:
        %usual = call i1 @test()
        br i1 %usual, label %body, label %rare, !prof !0
      body:
        call void @work()
        br label %header
      rare:
        %again = call i1 @test()
        br i1 %again, label %header, label %done
      done:
        ret void
      }
      !0 = !{!"branch_weights", i32 100000, i32 1}]]
    assert.matches("test@PLT.*work@PLT.*test@PLT", text)
  end)
end)

describe("x86-64's flags", function()
  it("serve the block that only their own leads to", function()
    local ir = [[
      declare void @below()
      declare void @equal()
      define void @f(i64 %a, i64 %b) {
        %less = icmp slt i64 %a, %b
        br i1 %less, label %low, label %on
      on:
        %same = icmp eq i64 %a, %b
        br i1 %same, label %level, label %done
      low:
        call void @below()
        ret void
      level:
        call void @equal()
        ret void
      done:
        ret void
      }]]
    assert.equal(1, count(assembly(ir, { disable = { "merge-tails", "duplicate-tails" } }), "cmpq"))
  end)
end)
