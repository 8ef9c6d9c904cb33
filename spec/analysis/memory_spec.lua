-- What rules and walkers are told about objects, aliasing and the stores that reach a load.
local ldag = require "ldag"

local HEAD = [[
@own = global [4 x i64] zeroinitializer
@other = global i64 0
@outside = external global i64
@also_outside = external global i64
@fixed = constant i64 5
@another_name = alias i64, ptr @own
declare void @unknown()
declare void @take(ptr)
declare void @borrow(ptr captures(none))
declare void @look(ptr readonly captures(none)) memory(argmem: readwrite)
declare void @fill(ptr) memory(argmem: write)
declare void @inspect() memory(read)
declare void @copy(ptr byval([4 x i64]))
declare noalias ptr @malloc(i64)
declare i32 @setjmp(ptr) returns_twice
define i64 @f(ptr %p, ptr %q, ptr noalias %only, i64 %i, i1 %c) {
  %a = alloca [4 x i64]
  %b = alloca [4 x i64]
  %new = call ptr @malloc(i64 32)
  %loaded = load ptr, ptr %q
]]

local backend = assert(ldag.new { disable = "*", verify = true })

local function last(graph, op)
  local found
  for node in graph:nodes() do
    if node.op == op then found = node end
  end
  return found
end

-- Whether the store of 42 to `address` reaches a load of it, with the code `between` them.
local function reaches(address, between, before)
  local text = ("%s%s\nstore i64 42, ptr %s\n%s\n%%x = load i64, ptr %s\nret i64 %%x }"):format(
    HEAD,
    before or "",
    address,
    between,
    address
  )
  local answer
  assert(assert(backend:parse(text)):visit("read", function(graph)
    local store = last(graph, "ret")[1]:reaching_store()
    answer = store ~= nil and store[1]:signed() == 42
  end))
  return answer
end

local function store(address)
  return "store i64 1, ptr " .. address
end

local function store_at(base, offset)
  return ("%%at = getelementptr i8, ptr %s, i64 %s\nstore i64 1, ptr %%at"):format(base, offset)
end

local function in_arm(code)
  return ("br i1 %%c, label %%arm, label %%join\narm: %s\nbr label %%join\njoin:"):format(code)
end

local function in_loop(code)
  return ("br label %%loop\nloop: %s\nbr i1 %%c, label %%loop, label %%done\ndone:"):format(code)
end

local ESCAPE = "call void @take(ptr %a)"
local UNKNOWN = "call void @unknown()"

describe("a store reaches a load", function()
  for title, case in pairs {
    ["past a store to the next field"] = { "%p", store_at("%p", 8) },
    ["past a store whose index is bounded"] = {
      "%p",
      "%j = and i64 %i, 24\n%k = or i64 %j, 8\n" .. store_at("%p", "%k"),
    },
    ["at a vast offset"] = { "%far", "", "%far = getelementptr i8, ptr %p, i64 " .. (1 << 60) },
    ["past a store to another slot"] = { "%a", store_at("%b", "%i"), ESCAPE },
    ["past a store to another variable"] = { "@own", store "@other" .. "\n" .. store "@outside" },
    ["in a slot, past a store through a parameter"] = { "%a", store "%p", ESCAPE },
    ["in a private slot, past a store through any pointer"] = { "%a", store "%loaded" },
    ["in new memory, past a store through any pointer"] = { "%new", store "%loaded" },
    ["through noalias, past other stores and calls"] = { "%only", store "%p" .. "\n" .. UNKNOWN },
    ["in a slot that was only borrowed"] = { "%a", UNKNOWN, "call void @borrow(ptr %a)" },
    ["in a slot that is passed by value"] = { "%a", "call void @copy(ptr byval([4 x i64]) %a)" },
    ["past a call that only reads"] = { "%p", "call void @inspect()\ncall void @look(ptr %p)" },
    ["past a call that writes only another object"] = { "%p", "call void @fill(ptr %a)" },
    ["past a copy from it"] = {
      "%p",
      "call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %p, i64 %i, i1 false)",
    },
    ["in a private slot, past a fence"] = { "%a", "fence seq_cst" },
    ["past a volatile store to another object"] = { "%p", "store volatile i64 1, ptr %a" },
    ["past a branch that writes elsewhere"] = { "%p", in_arm(store "%a") },
    ["past a loop that writes elsewhere"] = { "%p", in_loop(store_at("%p", 8)) },
    ["past a pointer that steps through another slot"] = {
      "%a",
      in_loop "%s = phi ptr [%b, %0], [%t, %loop]\n%t = getelementptr i8, ptr %s, i64 8\nstore i64 1, ptr %s",
      ESCAPE,
    },
  } do
    it(title, function()
      assert.is_true(reaches(table.unpack(case)))
    end)
  end
end)

describe("a store is hidden from a load", function()
  for title, case in pairs {
    ["by a store to some of its bytes"] = { "%p", store_at("%p", 7) },
    ["by a store just before them"] = { "%p", store_at("%p", -7) },
    ["by a store with any index"] = { "%a", store_at("%a", "%i") },
    ["by a store whose index may be negative"] = {
      "%p",
      "%j = or i64 %i, 1\n" .. store_at("%p", "%j"),
    },
    ["by a store whose index may be the most negative"] = {
      "%before",
      "%j = or i64 %i, -9223372036854775808\n%k = getelementptr i8, ptr %p, i64 %j\n"
        .. store_at("%k", -1),
      "%before = getelementptr i8, ptr %p, i64 -16",
    },
    ["by a store through another parameter"] = { "%p", store "%q" },
    ["by a store to a variable"] = { "%p", store "@own" },
    ["by a store to an alias of its variable"] = { "@own", store "@another_name" },
    ["by a store to another declaration"] = { "@outside", store "@also_outside" },
    ["by any store, once its address was stored"] = {
      "%a",
      store "%loaded",
      "store ptr %a, ptr %q",
    },
    ["by any store, once its address was exchanged into memory"] = {
      "%a",
      store "%loaded",
      "atomicrmw xchg ptr %q, ptr %a monotonic",
    },
    ["by a pointer that went through an integer"] = {
      "%a",
      "%n = ptrtoint ptr %a to i64\n%back = inttoptr i64 %n to ptr\n" .. store "%back",
    },
    ["by a pointer that went through a select"] = {
      "%a",
      "%either = select i1 %c, ptr %a, ptr %b\n" .. store "%either",
    },
    ["by a pointer that went through a phi"] = {
      "%only",
      in_arm "" .. "%either = phi ptr [%only, %0], [%p, %arm]\n" .. store "%either",
    },
    ["by a pointer that went through a vector"] = {
      "%a",
      "%v = insertelement <2 x ptr> poison, ptr %a, i64 0\n"
        .. "%back = extractelement <2 x ptr> %v, i64 %i\n"
        .. store "%back",
    },
    ["by a call, once it has escaped"] = { "%a", UNKNOWN, ESCAPE },
    ["by a call that borrows it"] = { "%a", "call void @borrow(ptr %a)" },
    ["by a call that writes what may be it"] = { "%p", "call void @fill(ptr %q)" },
    ["by a memset of unknown size"] = {
      "%p",
      "%at = getelementptr i8, ptr %p, i64 -64\n"
        .. "call void @llvm.memset.p0.i64(ptr %at, i8 0, i64 %i, i1 false)",
    },
    ["by a fence"] = { "%p", "fence acquire" },
    ["by an atomic load of something else"] = {
      "@own",
      "load atomic i64, ptr @other acquire, align 8",
    },
    ["by a volatile load of it"] = { "%p", "load volatile i64, ptr %p" },
    ["by the end of its lifetime"] = { "%a", "call void @llvm.lifetime.end.p0(ptr %a)" },
    ["by a call that returns twice"] = { "%a", "call i32 @setjmp(ptr %q)" },
    ["by a store on one path"] = { "%p", in_arm(store "%q") },
    ["by a store in a loop"] = { "%p", in_loop(store "%q") },
  } do
    it(title, function()
      assert.is_false(reaches(table.unpack(case)))
    end)
  end

  it("by what is no plain store, which is never given in its place", function()
    for _, writer in ipairs { "store volatile i64 1, ptr %p", UNKNOWN } do
      local text = ("%s%s\n%%x = load i64, ptr %%p\nret i64 %%x }"):format(HEAD, writer)
      assert(assert(backend:parse(text)):visit("read", function(graph)
        assert.is_nil(last(graph, "ret")[1]:reaching_store())
      end))
    end
  end)

  it("by a store to a slot or to address 0, only if that address is valid", function()
    local text = [[
      define i64 @f(ptr %%p, i1 %%c) %s {
        %%slot = alloca i64
        %%either = select i1 %%c, ptr %%slot, ptr null
        store i64 42, ptr %%p
        store i64 1, ptr %%either
        %%x = load i64, ptr %%p
        ret i64 %%x }]]
    for attribute, value in pairs { [""] = 42, null_pointer_is_valid = 1 } do
      assert(assert(backend:parse(text:format(attribute))):visit("read", function(graph)
        assert.equal(value, last(graph, "ret")[1]:reaching_store()[1]:signed())
      end))
    end
  end)

  it("by a store of the round before", function()
    local module = assert(backend:parse(HEAD .. [[
      store i64 42, ptr %a
      br label %loop
    loop:
      %s = phi ptr [%a, %0], [%t, %loop]
      %x = load i64, ptr %s
      %t = getelementptr i8, ptr %s, i64 8
      store i64 1, ptr %t
      br i1 %c, label %loop, label %done
    done:
      ret i64 %x }]]))
    assert(module:visit("read", function(graph)
      assert.is_nil(last(graph, "ret")[1]:reaching_store())
    end))
  end)
end)

describe("type-based alias information", function()
  local TYPES = [[
!0 = !{!"C"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"long", !1, i64 0}
!3 = !{!"double", !1, i64 0}
!4 = !{!"pair", !2, i64 0, !2, i64 8}
!5 = !{!"outer", !3, i64 0, !4, i64 8}
!6 = !{!"another language"}
!7 = !{!"word", !6, i64 0}
!8 = !{!"long", !1, i64 0}
!9 = !{!"cycle", !9, i64 0}
]]
  local tags = {
    long = "!2, !2, i64 0",
    long_again = "!8, !8, i64 0",
    double = "!3, !3, i64 0",
    char = "!1, !1, i64 0",
    first = "!4, !2, i64 0",
    second = "!4, !2, i64 8",
    outer_first = "!5, !2, i64 8",
    foreign = "!7, !7, i64 0",
    cycle = "!9, !9, i64 0",
    empty = "",
  }

  local function may_alias(one, other, level, address)
    local text = ([[
define i64 @f(ptr %%p, ptr %%q) {
  %%x = load i64, ptr %%p, align 8, !tbaa !20
  store float 1.0, ptr %s, align 8, !nontemporal !22, !tbaa !21
  ret i64 %%x
}
%s!20 = !{%s}
!21 = !{%s}
!22 = !{i32 1}]]):format(address or "%q", TYPES, tags[one], tags[other])
    local answer
    local module = assert(assert(ldag.new { optimize = level or 2 }):parse(text))
    assert(module:visit("read", function(graph)
      answer = last(graph, "store"):may_write(last(graph, "load"))
    end))
    return answer
  end

  for case in ("long/double first/second outer_first/second first/double"):gmatch "%S+" do
    it("parts " .. case, function()
      local one, other = case:match "(.*)/(.*)"
      assert.same({ false, false }, { may_alias(one, other), may_alias(other, one) })
    end)
  end

  local together =
    [[long/char second/char long/second outer_first/first long/long_again long/foreign
    long/cycle long/empty]]
  for case in together:gmatch "%S+" do
    it("does not part " .. case, function()
      local one, other = case:match "(.*)/(.*)"
      assert.same({ true, true }, { may_alias(one, other), may_alias(other, one) })
    end)
  end

  it("gives way to one address, and is not read below -O2", function()
    assert.is_true(may_alias("long", "double", 2, "%p"))
    assert.is_true(may_alias("long", "double", 1))
  end)
end)

describe("the analyses", function()
  it("name objects, and say what a node may do to an access", function()
    local module = assert(backend:parse(HEAD .. [[
      %at = getelementptr i8, ptr %new, i64 %i
      store i64 1, ptr %at
      %five = load i64, ptr @fixed
      call void @look(ptr %new)
      ret i64 %five }]]))
    assert(module:visit("read", function(graph)
      local written, five, call = last(graph, "store"), last(graph, "load"), last(graph, "call")
      assert.equal(call[2], written[2]:object())
      assert.is_false(written[2]:escapes())
      assert.is_true(call[2]:may_write(written))
      assert.is_true(five[1]:escapes())
      assert.same({ true, false }, { call:may_read(written), call:may_write(written) })
      assert.same({ false, false }, { written:may_write(five), written:may_read(five) })
      assert.error_matches(function()
        return written:may_write(call)
      end, "not a load")
    end))
  end)

  -- The walker sends the slot's address to the call. The rule, which comes later, must notice.
  it("see an escape that an edit brings about", function()
    local text = [=[
      rule "private" [[ mul(load(p), _) when not escapes(p) => 7 ]]
      walker "leak" { on = "l:load(at) when not escapes(at)", run = function(graph, m)
        for node in graph:nodes() do
          local is_leak = node.op == "ptradd" and node[1].op == "parameter"
          if is_leak then graph:replace(node, m.at) end
        end
      end }]=]
    local own = assert(ldag.new { verify = true, scripts = { { text = text, name = "w.lua" } } })
    local function is_private(base)
      local module = assert(own:parse(HEAD .. ([[
        %%at = getelementptr i8, ptr %%a, i64 %%i
        %%far = getelementptr i8, ptr %s, i64 %%i
        call void @take(ptr %%far)
        %%x = load i64, ptr %%at
        %%y = mul i64 %%x, %%i
        ret i64 %%y }]]):format(base)))
      return assert(module:combine()):find "ret i64 7" ~= nil
    end
    assert.same({ true, false }, { is_private "@own", is_private "%p" })
  end)

  it("let a call read what a noalias parameter reads, but not what it writes", function()
    local body = "%x = load i64, ptr %only\nstore i64 1, ptr %only\n" .. UNKNOWN
    assert(assert(backend:parse(HEAD .. body .. "\nret i64 %x }")):visit("read", function(graph)
      local call = last(graph, "call")
      assert.is_true(graph:may_alias(last(graph, "load"), call))
      assert.is_false(graph:may_alias(last(graph, "store"), call))
    end))
  end)

  it("do not take two loads for apart because one is noalias", function()
    local text = [=[rule "apart" [[ sub(a:load(_), b:load(_)) when not may_alias(a, b) => 7 ]]]=]
    local own = assert(ldag.new { scripts = { { text = text, name = "apart.lua" } } })
    local function is_apart(first, second)
      local body =
        "%%x = load i64, ptr %s\n%%y = load i64, ptr %s\n%%z = sub i64 %%x, %%y\nret i64 %%z }"
      local module = assert(own:parse(HEAD .. ESCAPE .. "\n" .. body:format(first, second)))
      return assert(module:combine()):find "ret i64 7" ~= nil
    end
    assert.same({ true, false }, { is_apart("%a", "%p"), is_apart("%only", "%p") })
  end)
end)
