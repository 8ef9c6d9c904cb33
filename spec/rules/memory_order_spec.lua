-- The engine keeps the order of memory whatever a rule says. So these rules have no guards, and
-- each case says whether the engine lets the rule fire.
local ldag = require "ldag"

local template = [[
  @one = global i32 0
  @other = global i32 0
  @same = alias i32, ptr @one
  declare void @anything()
  declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
  define i32 @f(ptr %p, ptr %q, i32 %x, i1 %c) {
    %p.less1 = getelementptr i8, ptr %p, i64 -1
    %p.1 = getelementptr i8, ptr %p, i64 1
    %p.2 = getelementptr i8, ptr %p, i64 2
    %p.3 = getelementptr i8, ptr %p, i64 3
    %p.4 = getelementptr i8, ptr %p, i64 4
    %p.8 = getelementptr i8, ptr %p, i64 8
    BODY
  }]]

-- Gives a function of a body for @f, which tells whether "reckless" fired, and the IR that is left.
local function with_script(script)
  script = 'disable "*"\n' .. script
  local fired
  local function note(line)
    fired = fired or line:find "reckless" ~= nil
  end
  local backend = assert(
    ldag.new { target = "x86-64", verify = true, trace = note, scripts = { { text = script } } }
  )
  return function(body)
    local ir = template:gsub("BODY", { BODY = body:gsub("; ", "\n") })
    fired = false
    local result = assert(assert(backend:parse(ir, "order.ll")):combine())
    return fired, result
  end
end

local function with_rule(text)
  return with_script(('rule "reckless" %q'):format(text))
end

local apart = ("store i8 0, ptr %p.8; "):rep(200)

-- What stands between an access to four bytes at %p and its new place, and what may pass it: a
-- plain load (l), a plain store (s) or a volatile load (v).
local obstacles = {
  { "lsv", "%y = mul i32 %x, %x; %z = add i32 %y, %x" },
  { "l", "%z = load i32, ptr %p" },
  { "l", "%z = load i32, ptr %p.3" },
  { "l", "%z = load i32, ptr %q" },
  { "ls", "%z = load i32, ptr %p.4" },
  { "l", "store i8 0, ptr %p.less1" },
  { "l", "store i8 0, ptr %p.4" },
  { "", "store i16 0, ptr %p.less1" },
  { "", "store i8 0, ptr %p" },
  { "", "store i8 0, ptr %p.3" },
  { "", "store i8 0, ptr %q" },
  { "", "store i8 0, ptr %p.4; store i8 0, ptr %p.2; store i8 0, ptr %p.8" },
  { "", "store atomic i32 0, ptr %p.8 release, align 4" },
  { "", "%z = load atomic i32, ptr %p.8 acquire, align 4" },
  { "", "%z = atomicrmw add ptr %p.8, i32 1 seq_cst" },
  { "", "store volatile i8 0, ptr %p.8" },
  { "", "fence seq_cst" },
  { "", "call void @anything()" },
  { "", "call void @llvm.memset.p0.i64(ptr %p.2, i8 0, i64 1, i1 false)" },
  { "", apart .. "store i8 0, ptr %p" },
  { "", "br i1 %c, label %side, label %join; side:; store i8 0, ptr %p; br label %join; join:" },
}

local function passes(letter, text, before, after)
  local fires = with_rule(text)
  for _, obstacle in ipairs(obstacles) do
    local body = ("%s; %s; %s"):format(before, obstacle[2], after)
    if not body:find "%%z =" then body = "%z = add i32 %x, 1; " .. body end
    assert.equal(obstacle[1]:find(letter) ~= nil, (fires(body)), obstacle[2]:sub(-90))
  end
end

describe("an access moves past nothing that could tell:", function()
  local sink = "bxor(l:load(p), 77) => sub(7, load{from = l}(p))"
  local use = "%r = xor i32 %l, 77; %s = add i32 %r, %z; ret i32 %s"

  it("a load that sinks to its user", function()
    passes("l", sink, "%l = load i32, ptr %p", use)
  end)

  it("a load of a slot or a variable", function()
    local fires = with_rule(sink)
    local slots = "%a = alloca i32; %b = alloca i32; store ptr %a, ptr %p; store ptr %b, ptr %q; "
    for _, case in ipairs {
      { true, "%a", "store i32 0, ptr %b" },
      { true, "%a", "call void @llvm.lifetime.end.p0(ptr %b)" },
      { false, "%a", "call void @llvm.lifetime.end.p0(ptr %a)" },
      { true, "@one", "store i32 0, ptr @other" },
      { false, "@one", "store i32 0, ptr @same" },
    } do
      local body = ("%%l = load i32, ptr %s; %s; "):format(case[2], case[3])
      assert.equal(case[1], (fires(slots .. body .. "%r = xor i32 %l, 77; ret i32 %r")), case[3])
    end
  end)

  it("a load that stands before a store that was rewritten", function()
    local fires = with_script(
      ('rule "reckless" %q; rule "other" %q'):format(
        sink,
        "s:store(5<i8>, p) => store{from = s}(6<i8>, p)"
      )
    )
    for count = 1, 8 do
      local stores = "store i8 5, ptr %p.8; " .. ("store i8 0, ptr %p; "):rep(count)
      local fired, ir =
        fires("%l = load i32, ptr %p; " .. stores .. "%r = xor i32 %l, 77; ret i32 %r")
      assert.same({ false, true }, { fired, ir:find "store i8 6" ~= nil })
    end
  end)

  it("a volatile load", function()
    passes("v", sink, "%l = load volatile i32, ptr %p", use)
  end)

  it("a load that joins a later one", function()
    local join =
      "sub(a:load<i32>(_), b:load<i32>(_)) => load{from = {a, b}, offset = 2, bits = 32}<i32>()"
    local second = "%b = load i32, ptr %p.4; store i32 0, ptr %q; %r = sub i32 %l, %b"
    passes("l", join, "%l = load i32, ptr %p", second .. "; %s = add i32 %r, %z; ret i32 %s")
  end)

  it("a store that joins a later one", function()
    local join = [[
      second:store(5<i32>, q) local first:store(1<i32>, p) = previous_store(second)
      => store{from = {first, second}, bits = 32}(6<i32>, p)]]
    passes("s", join, "store i32 1, ptr %p", "store i32 5, ptr %p; ret i32 %z")
  end)
end)

describe("a new access stays within the bytes of the old ones:", function()
  -- The rule reads its offset and size from the constant `k`, which is KEY in the body.
  local function sweep(pattern, result, body, bytes)
    local fires = with_rule(pattern .. " local at = k // 100 - 2 local n = k % 100 => " .. result)
    for _, size in ipairs { 1, 2, 4 } do
      for offset = -2, 8 do
        local fired, ir = fires((body:gsub("KEY", 100 * (offset + 2) + 8 * size)))
        local is_inside = offset >= 0 and bytes:sub(offset + 1, offset + size) == ("x"):rep(size)
        assert.equal(is_inside, fired, ("%d bytes at %d"):format(size, offset))
        if fired then
          local alignment = offset % 4 == 0 and 4 or offset % 2 == 0 and 2 or 1
          assert.matches(("i%d[^\n]*, align %d"):format(8 * size, alignment), ir)
        end
      end
    end
  end
  local marked = "; %r = xor i32 %v, KEY; ret i32 %r"

  it("one load", function()
    local result = "zload{from = l, offset = at, bits = n}()"
    sweep("bxor(l:load(_), #k)", result, "%v = load i32, ptr %p" .. marked, "xxxx")
    local odd = "%l = load i17, ptr %p, align 4; %v = zext i17 %l to i32"
    sweep("bxor(zext(l:load(_)), #k)", result, odd .. marked, "xxx")
  end)

  for _, case in ipairs { { "%p.1", "xxx" }, { "%p.2", "xxxx" }, { "%p.3", "xx.xx" } } do
    it("two loads, the second at " .. case[1], function()
      local loads = "%a = load i16, ptr %p, align 4; %b = load i16, ptr " .. case[1]
      sweep(
        "bxor(zext(sub(a:load(_), b:load(_))), #k)",
        "zload{from = {a, b}, offset = at, bits = n}()",
        loads .. "; %d = sub i16 %a, %b; %v = zext i16 %d to i32" .. marked,
        case[2]
      )
    end)
  end

  it("a load whose type is wider than the old one's", function()
    for _, type in ipairs { "", "<i32>" } do
      local fires = with_rule(("zext(l:load(_)) => load{from = l}%s()"):format(type))
      assert.is_false((fires "%l = load i16, ptr %p; %r = zext i16 %l to i32; ret i32 %r"))
    end
  end)

  it("a masked load, which keeps its other operands behind the address", function()
    local fires = with_rule "l:masked_load(_, mask, 5) => masked_load{from = l}(mask, 6)"
    local _, ir = fires(
      "%t = trunc i32 %x to i4; %m = bitcast i4 %t to <4 x i1>; "
        .. "%v = call <4 x i8> @llvm.masked.load.v4i8.p0(ptr %p, <4 x i1> %m, <4 x i8> splat (i8 5)); "
        .. "%r = bitcast <4 x i8> %v to i32; ret i32 %r"
    )
    assert.matches("masked.load[^\n]*%%a0[^\n]*<4 x i1> %%v%d+, <4 x i8> [^\n]*i8 6", ir)
  end)

  it("a load of one bit", function()
    local fires = with_rule "zext(l:load<i1>(p)) => select(load{from = l}<i1>(p), 5, 6)"
    assert.is_true((fires "%l = load i1, ptr %p; %r = zext i1 %l to i32; ret i32 %r"))
  end)

  it("two loads that are an unknown distance apart", function()
    local loads = "%a = load i16, ptr %p, align 4; %b = load i16, ptr %q"
    sweep(
      "bxor(zext(sub(a:load(_), b:load(_))), #k)",
      "zload{from = {a, b}, offset = at, bits = n}()",
      loads .. "; %d = sub i16 %a, %b; %v = zext i16 %d to i32" .. marked,
      "xx"
    )
  end)

  it("a store, which may not write what was only read", function()
    local body = "%l = load i64, ptr %p; %w = xor i64 %l, KEY; %v = trunc i64 %w to i16"
    sweep(
      "s:store(trunc(bxor(l:load(_), #k)), _)",
      "store{from = {s, l}, offset = at, bits = n}(0<int(n)>)",
      body .. "; store i16 %v, ptr %p, align 4; ret i32 0",
      "xx"
    )
  end)
end)

describe("a volatile or atomic access", function()
  local results = {
    ["sub(7, load{from = l}(p))"] = true,
    ["zload{from = l, bits = 16}()"] = false,
    ["sub(load{from = l}(p), load{from = l}(ptradd(p, 4)))"] = false,
    ["sub(l, load{from = l}(p))"] = false,
  }
  for kind, load in pairs {
    volatile = "load volatile i32, ptr %p, align 4",
    atomic = "load atomic i32, ptr %p acquire, align 4",
  } do
    local body = ("%%l = %s; %%r = xor i32 %%l, 77; "):format(load)

    it(("happens once, whole and still %s"):format(kind), function()
      for result, is_allowed in pairs(results) do
        local fired, ir = with_rule("bxor(l:load(p), 77) => " .. result)(body .. "ret i32 %r")
        assert.equal(is_allowed, fired, result)
        assert.equal(1, select(2, ir:gsub("= load", "")), ir)
        assert.matches(load:gsub("%%p", "%%a0"), ir, 1, true)
      end
    end)

    it(("stays where another user needs it, if it is %s"):format(kind), function()
      local fires = with_rule "bxor(l:load(p), 77) => sub(7, load{from = l}(p))"
      assert.is_false((fires(body .. "%s = add i32 %r, %l; ret i32 %s")))
      assert.is_false((fires(body .. "store i32 %l, ptr %q; ret i32 %r")))
    end)

    it(("happens once however deep in the pattern it is, if it is %s"):format(kind), function()
      local pattern, chain = "l:load(p)", ("%%v0 = %s; "):format(load)
      for depth = 1, 10 do
        pattern = ("sub(%s, _)"):format(pattern)
        chain = chain .. ("%%v%d = sub i32 %%v%d, %%x; "):format(depth, depth - 1)
        local fires = with_rule(("bxor(%s, 77) => mul(load{from = l}(p), 7)"):format(pattern))
        local _, ir = fires(chain .. ("%%r = xor i32 %%v%d, 77; ret i32 %%r"):format(depth))
        assert.equal(1, select(2, ir:gsub("= load", "")), ir)
      end
    end)

    it(("is neither dropped nor merged, if it is %s"):format(kind), function()
      assert.is_false((with_rule "load(_) => 5"(body .. "ret i32 %r")))
      local fires = with_rule "sub(a:load(_), b:load(_)) => load{from = {a, b}, bits = 32}()"
      for _, order in ipairs { "%l, %m", "%m, %l" } do
        local pair = "%%l = %s; %%m = load i32, ptr %%p; %%r = sub i32 %s; ret i32 %%r"
        assert.is_false((fires(pair:format(load, order))))
      end
    end)
  end
end)

describe("a result that repeats the pattern", function()
  it("is no firing, though its operand is in another block", function()
    local fires = with_rule "sub(mul(a, b), c) => sub(mul(a, b), c)"
    local body = "%m = mul i32 %x, %x; br i1 %c, label %on, label %off; off:; ret i32 0; on:"
    assert.is_false((fires(body .. "; %r = sub i32 %m, %x; ret i32 %r")))
  end)
end)

describe("a call with several results", function()
  it("gives way to another effect only if none is in use", function()
    local fires = with_rule "call(_, p) => store(7<i8>, p)"
    local call = "%both = call { i32, i32 } %q(ptr %p); "
    assert.is_true((fires "call void %q(ptr %p); ret i32 0"))
    assert.is_false((fires(call .. "%r = extractvalue { i32, i32 } %both, 1; ret i32 %r")))
  end)
end)

describe("a walker", function()
  local body = "%l = load i32, ptr %p; %r = xor i32 %l, 77; ret i32 %r"
  local function with_walker(phase, statements)
    local script = 'phase %q; walker "reckless" { on = %q, run = function(graph, m) %s end }'
    return with_script(script:format(phase, "bxor(l:load(p), 77)", statements))
  end

  it("may replace a load in the build phase", function()
    local _, ir = with_walker("build", "return graph:zload('i32', { from = m.l, bits = 8 })")(body)
    assert.matches("load i8", ir)
  end)

  it("leaves nothing behind of what it made and did not use", function()
    local statements = [[
      graph:phi(m.l.block, "i32")
      graph:zload("i32", { from = m.l, bits = 8 })
      return graph:mul(m.l, 7)]]
    local split = "br i1 %c, label %on, label %off; off:; ret i32 0; on:; "
    local fired, ir = with_walker("early", statements)(split .. body)
    assert.is_true(fired)
    assert.is_nil(ir:find "phi" or ir:find "load i8", ir)
  end)
end)
