-- Which accesses may touch a common byte. No rule's proof covers this.
local ldag = require "ldag"

-- Calls `check(graph, effects)` with the nodes of @f that have an effect, in order.
local function visit_effects(ir, step, check)
  local visits = 0
  local module = assert(ldag.new({ target = "x86-64", disable = "*" }):parse(ir, "overlap.ll"))
  assert(module:visit(step, function(graph)
    if graph.name ~= "f" then return end
    local effects = {}
    for _, node in ipairs(graph:nodes()) do
      if node.effect then table.insert(effects, node) end
    end
    visits = visits + 1
    check(graph, effects)
  end))
  assert.equal(1, visits)
end

describe("accesses at known offsets from one pointer", function()
  local kinds = {
    { 1, "store i1 true, ptr AT" },
    { 1, "store i8 1, ptr AT" },
    { 2, "store i9 1, ptr AT" },
    { 3, "store i24 1, ptr AT" },
    { 4, "store float 1.0, ptr AT" },
    { 8, "store <4 x i16> zeroinitializer, ptr AT" },
    { 2, "load volatile i16, ptr AT" },
    { 3, "load volatile <3 x i8>, ptr AT" },
    { 8, "load volatile ptr, ptr AT" },
    { 4, "atomicrmw add ptr AT, i32 1 monotonic" },
  }

  it("may alias exactly if they share a byte", function()
    local lines, ranges = {}, {}
    for offset = -5, 5 do
      local at = "%at" .. offset + 5
      table.insert(lines, ("%s = getelementptr i8, ptr %%base, i64 %d"):format(at, offset - 3))
      for _, kind in ipairs(kinds) do
        table.insert(lines, (kind[2]:gsub("AT", "%" .. at)))
        table.insert(ranges, { first = offset, last = offset + kind[1] - 1, text = lines[#lines] })
      end
    end
    local ir =
      "define void @f(ptr %%p) {\n%%base = getelementptr i8, ptr %%p, i64 3\n%s\nret void\n}"
    visit_effects(ir:format(table.concat(lines, "\n")), "promote", function(graph, effects)
      for i, one in ipairs(ranges) do
        for j, other in ipairs(ranges) do
          local shares = one.first <= other.last and other.first <= one.last
          if graph:may_alias(effects[i], effects[j]) ~= shares then
            error(("%s and %s: expected %s"):format(one.text, other.text, shares))
          end
          if graph:distance(effects[i], effects[j]) ~= other.first - one.first then
            error(("%s and %s: wrong distance"):format(one.text, other.text))
          end
        end
      end
    end)
  end)
end)

describe("accesses through different pointers", function()
  local ir = [[
    @g = global [64 x i8] zeroinitializer
    @h = internal global [64 x i8] zeroinitializer
    @same = alias i8, ptr @g
    @outside = external global i8
    @beyond = external global i8
    @weak = weak global i8 0
    declare void @publish(ptr, ptr, ptr)
    declare void @anything()
    define void @f(ptr %%p, ptr %%q, i64 %%i, i64 %%j, i1 %%c) {
      %%a = alloca [64 x i8]
      %%b = alloca [64 x i8]
      call void @publish(ptr %%a, ptr %%b, ptr @h)
      %%loaded = load ptr, ptr %%p
      %%either = select i1 %%c, ptr %%a, ptr @g
      %%p.i = getelementptr i8, ptr %%p, i64 %%i
      %%p.j = getelementptr i8, ptr %%p, i64 %%j
      %%p.i.1 = getelementptr i8, ptr %%p.i, i64 1
      %%a.i = getelementptr i8, ptr %%a, i64 %%i
      %%a.9 = getelementptr i8, ptr %%a, i64 9
      %%b.j = getelementptr i8, ptr %%b, i64 %%j
      %%g.i = getelementptr i8, ptr @g, i64 %%i
      %%g.i.j = getelementptr i8, ptr %%g.i, i64 %%j
      %%h.i = getelementptr i8, ptr @h, i64 %%i
      %%h.number = ptrtoint ptr @h to i64
      %%h.first = add i64 %%h.number, %%i
      %%sum = inttoptr i64 %%h.first to ptr
      %%p.h = getelementptr i8, ptr %%p, i64 %%h.number
      %s
      %s
      ret void
    }]]

  local function access(name)
    return name == "a call" and "call void @anything()" or "store volatile i8 1, ptr " .. name
  end

  local function expect(expected, step, pairs_of_names)
    for _, pair in ipairs(pairs_of_names) do
      visit_effects(ir:format(access(pair[1]), access(pair[2])), step, function(graph, effects)
        local one, other = effects[#effects - 2], effects[#effects - 1]
        local answers = { graph:may_alias(one, other), graph:may_alias(other, one) }
        assert.same({ expected, expected }, answers, table.concat(pair, " and "))
      end)
    end
  end

  -- stylua: ignore
  local meeting = {
    { "%p", "%q" }, { "%p", "@g" }, { "%loaded", "%a" }, { "%loaded", "@h" }, { "%p", "%p.i" },
    { "%p.i", "%p.j" }, { "%p.i.1", "%p" }, { "%p.i.1", "%p.j" }, { "%a.i", "%a.9" },
    { "%g.i.j", "@g" }, { "%g.i", "%g.i.j" }, { "%either", "%a" }, { "%either", "%g.i" },
    { "@same", "@g" }, { "@outside", "@beyond" }, { "@outside", "%p" }, { "@weak", "@outside" },
    { "%sum", "@g" }, { "%sum", "@h" }, { "%p.h", "@g" },
  }

  for _, step in ipairs { "promote", "legalize", "select" } do
    it(("may alias if some run makes them meet, after %s"):format(step), function()
      expect(true, step, meeting)
    end)
  end

  it("are no known distance apart once they are selected", function()
    visit_effects(ir:format(access "%p", access "%q"), "select", function(graph, effects)
      assert.is_true(graph:may_alias(effects[#effects - 2], effects[#effects - 1]))
      assert.is_nil(graph:distance(effects[#effects - 2], effects[#effects - 1]))
    end)
  end)

  it("may alias a call that can reach them", function()
    expect(true, "promote", { { "a call", "%a" }, { "a call", "@g" }, { "a call", "%p" } })
  end)

  it("do not alias if they point into two objects", function()
    expect(false, "promote", {
      { "%a", "%b" },
      { "%a.i", "%b.j" },
      { "%a.9", "@g" },
      { "@g", "@h" },
      { "%g.i.j", "%h.i" },
    })
  end)
end)
