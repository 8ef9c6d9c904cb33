local ldag = require "ldag"

local function optimized(text, options)
  options = options or {}
  options.optimize, options.verify = options.optimize or 2, true
  local module = assert(assert(ldag.new(options)):parse(text, "inline.ll"))
  return assert(module:combine()), module
end

local function calls(text, name)
  return select(2, text:gsub("call [^\n]*@" .. name .. "%(", ""))
end

local function pair(options)
  return ([[
    declare i32 @setjmp(ptr) returns_twice
    define %s i64 @g(i64 %%x %s) %s {
      %s
      %%y = mul i64 %%x, 3
      ret i64 %%y
    }
    define i64 @f(i64 %%x) {
      %%y = call i64 %s @g(i64 %%x) %s
      ret i64 %%y
    }
    %s]]):format(
    options.linkage or "",
    options.variadic and ", ..." or "",
    options.callee or "",
    options.body or "",
    options.variadic and "(i64, ...)" or "",
    options.call or "",
    options.rest or ""
  )
end

local INTERPOSITION = '!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"SemanticInterposition", i32 1}'
local LONG = ("store volatile i64 %x, ptr null\n"):rep(500)

describe("inlining", function()
  for name, options in pairs {
    ["a small function"] = {},
    ["one of which every definition means the same"] = { linkage = "linkonce_odr" },
    ["a copy of one that is defined elsewhere"] = { linkage = "available_externally" },
    ["one that cannot be interposed"] = { linkage = "dso_local", rest = INTERPOSITION },
    ["a long one that is marked alwaysinline"] = { body = LONG, callee = "alwaysinline" },
    ["a long one at a call that is so marked"] = { body = LONG, call = "alwaysinline" },
    ["a long one at its only call"] = { body = LONG, linkage = "internal" },
  } do
    it("takes " .. name, function()
      assert.equal(0, calls(optimized(pair(options)), "g"))
    end)
  end

  for name, options in pairs {
    ["a long function"] = { body = LONG },
    ["one that is marked noinline"] = { callee = "noinline" },
    ["a call that is so marked"] = { call = "noinline" },
    ["a weak one"] = { linkage = "weak" },
    ["one that may be interposed"] = { rest = INTERPOSITION },
    ["a variadic one"] = { variadic = true },
    ["one that calls setjmp"] = { body = "call i32 @setjmp(ptr null)", callee = "alwaysinline" },
  } do
    it("leaves " .. name, function()
      assert.equal(1, calls(optimized(pair(options)), "g"))
    end)
  end

  it("judges a callee as it is once simplified, wherever it is defined", function()
    local text = optimized([[
      define i64 @f(i64 %x) {
        %y = call i64 @g(i64 %x)
        ret i64 %y
      }
      define i64 @g(i64 %x) {
        %debugging = call i1 @h()
        br i1 %debugging, label %long, label %done
      long: ]] .. LONG .. [[
        br label %done
      done: ret i64 %x
      }
      define internal i1 @h() { ret i1 false }]])
    assert.not_matches("call", text)
  end)

  it("takes a call through a pointer that became constant", function()
    local text, module = optimized [[
      @methods = internal constant [2 x ptr] [ptr null, ptr @twice]
      define i64 @f(i64 %x) {
        %y = call i64 @apply(ptr @methods, i64 %x)
        ret i64 %y
      }
      define internal i64 @apply(ptr %table, i64 %x) {
        %place = getelementptr ptr, ptr %table, i64 1
        %method = load ptr, ptr %place
        %y = call i64 %method(i64 %x)
        ret i64 %y
      }
      define internal i64 @twice(i64 %x) {
        %y = shl i64 %x, 1
        ret i64 %y
      }]]
    assert.not_matches("call", text)
    assert.not_matches("@methods", text)
    assert.equal(42, module:interpret("f", 21))
  end)

  it("frees what a callee allocates on the stack at each return", function()
    local _, module = optimized [[
      define internal i64 @g(i64 %n) alwaysinline {
        %room = alloca i8, i64 %n
        store volatile i8 1, ptr %room
        ret i64 1
      }
      define i64 @f(i64 %n) {
      entry: br label %loop
      loop:
        %i = phi i64 [0, %entry], [%next, %loop]
        %one = call i64 @g(i64 %n)
        %next = add i64 %i, %one
        %more = icmp ult i64 %next, 100000
        br i1 %more, label %loop, label %done
      done: ret i64 %next
      }]]
    local code <close> = assert(module:jit())
    assert.equal(100000, code.f(4000))
  end)

  describe("of a callee with requests", function()
    local function inlined(caller, callee)
      return (
        optimized(([[
        define internal void @g(i1 %%c) %s {
        entry:
          br label %%loop
        loop:
          br i1 %%c, label %%loop, label %%done
        done:
          ret void
        }
        define void @f(i1 %%c) %s {
          call void @g(i1 %%c)
          ret void
        }]]):format(callee, caller))
      )
    end

    it("prints the caller with what it has gained and lost", function()
      local text = inlined(
        'mustprogress ssp "note"="a ssp b"',
        'sspstrong noredzone null_pointer_is_valid "probe-stack"="inline-asm"'
      )
      assert.equal(
        '"note"="a ssp b" noredzone null_pointer_is_valid sspstrong '
          .. '"stack-protector-buffer-size"="8" "probe-stack"="inline-asm" "stack-probe-size"="4096"',
        text:match "#0 = { (.-) }"
      )
      assert.matches("{ mustprogress }", inlined("mustprogress", "mustprogress"))
      assert.not_matches("mustprogress", inlined("mustprogress", ""))
    end)

    it("gives no stack protector to a caller that has none", function()
      assert.same({ 1, 0 }, { calls(inlined("", "ssp"), "g"), calls(inlined("ssp", "ssp"), "g") })
    end)
  end)

  it("is bounded, even where each function must have two copies of the last", function()
    local lines = { "define void @g0() alwaysinline { store volatile i8 0, ptr null ret void }" }
    for index = 1, 40 do
      local call = ("call void @g%d()\n"):format(index - 1)
      lines[#lines + 1] = ("define void @g%d() alwaysinline {\n%sret void }"):format(
        index,
        call:rep(2)
      )
    end
    local text = optimized(table.concat(lines, "\n"))
    for body in text:gmatch "%b{}" do
      assert.is_true(select(2, body:gsub("store", "")) <= 20000)
    end
    assert.is_true(calls(text, "g%d+") > 0)
  end)

  it("is declared at a line of its own, as each pass is", function()
    local lines = {}
    for _, pass in ipairs(assert(ldag.new()):passes()) do
      lines[pass.name] = pass.line
    end
    assert.is_true(lines.inline < lines["inline-again"])
  end)

  it("is a rule, which a script can override or write at any level", function()
    local never = [=[override "inline-tiny" [[ c:call(@f, ...) when size(f) > 9999 => inline(c) ]]
      disable "inline-small"]=]
    assert.equal(1, calls(optimized(pair {}, { scripts = { { text = never } } }), "g"))
    local mine =
      [=[rule "mine" [[ c:call(@f, ...) when size(f) <= 30 + 60 * loop_depth(c) => inline(c) ]]]=]
    assert.equal(0, calls(optimized(pair {}, { optimize = 1, scripts = { { text = mine } } }), "g"))
  end)

  it("leaves a callee that wants a stack protector, once those have been placed", function()
    local script = [=[pass "later" { after = "protect-stack" }
      phase "later" rule "mine" [[ c:call(@f, ...) => inline(c) ]]]=]
    for attribute, count in pairs { nounwind = 1, sspreq = 0 } do
      local backend = assert(ldag.new { scripts = { { text = script } } })
      local text = pair { callee = attribute }:gsub("@f%b()", "%0 " .. attribute)
      assert(assert(backend:parse(text)):object())
      assert.equal(count, backend:statistics().firings.mine or 0)
    end
  end)

  for text, message in pairs {
    ['rule "r" [[ add(c:call(_), _) => inline(c) ]]'] = "takes the root",
    ['phase "late" rule "r" [[ c:call(_) => inline(c) ]]'] = "before types are made legal",
  } do
    it("is refused in " .. text, function()
      assert.matches(message, select(2, ldag.new { scripts = { { text = text } } }))
    end)
  end
end)

describe("unused symbols", function()
  local text = optimized [[
    $group = comdat any
    @llvm.used = appending global [1 x ptr] [ptr @retained], section "llvm.metadata"
    @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }]
      [{ i32, ptr, ptr } { i32 1, ptr @constructor, ptr null }]
    @retained = internal global i8 0
    @gone_table = internal constant ptr @gone_cycle
    @table = global ptr @in_table
    @member = linkonce_odr global i8 0, comdat($group)
    @other_member = linkonce_odr global i8 0, comdat($group)
    @alias = alias void (), ptr @aliased
    define internal ptr @gone_cycle() { ret ptr @gone_table }
    define linkonce_odr void @gone_once() { ret void }
    define weak_odr void @weak() { ret void }
    define internal ptr @in_table() { ret ptr @member }
    define internal void @constructor() { ret void }
    define internal void @aliased() { ret void }]]

  it("go, with all that only they refer to", function()
    assert.not_matches("gone", text)
  end)

  it("stay if anything else may want them", function()
    for name in ("retained in_table other_member weak constructor aliased"):gmatch "%S+" do
      assert.is_truthy(text:find("\n@" .. name .. " =") or text:find("define[^\n]*@" .. name), name)
    end
  end)
end)
