local ldag = require "ldag"
local new_random = require "spec.support.random"

local backend = assert(ldag.new { disable = { "*" }, verify = true })

-- What is implied of each stored condition, in the order of the blocks.
local function answers(module)
  local found = {}
  assert(module:visit("read", function(graph)
    for _, node in ipairs(graph:nodes()) do
      if node.op == "store" then found[#found + 1] = tostring(node[1]:implied(node)) end
    end
  end))
  return found
end

-- A function of `x` and `y` that stores `ask` under branches on each of the `tests`.
local function guarded(type_name, tests, ask)
  local module = backend:module "implied"
  local f, x, y, p = module:func("f", nil, { type_name, type_name, "ptr" })
  local out = f:block()
  for _, test in ipairs(tests) do
    local on = f:block()
    local condition, is_negated = test(f, x, y)
    f:br(condition, is_negated and out or on, is_negated and on or out)
    f:enter(on)
  end
  f:store(ask(f, x, y), p)
  f:br(out)
  f:enter(out)
  f:ret()
  return module
end

local function written(text)
  return assert(load("local f, x, y = ...; return " .. text))
end

describe("what branches imply", function()
  for title, case in pairs {
    ["the same compare"] = { "true", "f:ult(x, y)", "f:ult(x, y)" },
    ["the other edge"] = { "false", "f:ult(x, y)", "f:ult(x, y), true" },
    ["exchanged operands"] = { "true", "f:ne(y, x)", "f:sgt(x, y)" },
    ["nothing of the other order"] = { "nil", "f:slt(x, y)", "f:ult(x, y)" },
    ["a wider range"] = { "true", "f:slt(x, 20)", "f:ult(x, 10)" },
    ["nothing of a narrower one"] = { "nil", "f:ult(x, 9)", "f:ult(x, 10)" },
    ["both ends as one"] = { "true", "f:ult(x, y)", "f:sge(x, 0)", "f:slt(x, y)" },
    ["a bound of the bound"] = { "true", "f:ult(x, 99)", "f:ult(y, 100)", "f:ult(x, y)" },
    ["both sides of an `and`"] = { "false", "f:eq(x, 0)", "f:band(f:ugt(x, 3), f:eq(y, 1))" },
    ["neither side of an `or`"] = { "true", "f:ne(y, 1)", "f:bor(f:ugt(x, 3), f:eq(y, 1)), true" },
    ["a range test"] = { "true", "f:sge(x, 48)", "f:ult(f:add(x, -48), 10)" },
    ["a sum"] = { "true", "f:ult(f:add(x, 1), 11)", "f:ult(x, 10)" },
    ["extensions"] = { "true", 'f:slt(f:zext("i64", x), f:zext("i64", y))', "f:ult(x, y)" },
    ["nothing of undef"] = { "nil", 'f:ult(x, f:undef "i32")', 'f:ult(x, f:undef "i32")' },
  } do
    it("takes in " .. title, function()
      local tests = {}
      for index = 3, #case do
        tests[index - 2] = written(case[index])
      end
      assert.same({ case[1] }, answers(guarded("i32", tests, written(case[2]))))
    end)
  end

  it("holds only where every path takes the edge", function()
    local module = assert(backend:parse [[
      define void @f(i32 %x, i1 %more, ptr %p) {
        %small = icmp ult i32 %x, 10
        %two = icmp eq i32 %x, 2
        br i1 %small, label %loop, label %join
      loop:
        store i1 %small, ptr %p
        br i1 %more, label %loop, label %join
      join:
        store i1 %small, ptr %p
        switch i32 %x, label %other [i32 2, label %one  i32 3, label %both  i32 30, label %both]
      one:
        store i1 %small, ptr %p
        ret void
      both:
        store i1 %small, ptr %p
        ret void
      other:
        store i1 %two, ptr %p
        ret void
      }]])
    local found = answers(module)
    table.sort(found)
    assert.same({ "false", "nil", "nil", "true", "true" }, found)
  end)

  it("is true for every input of random tests", function()
    local random, decided = new_random(tonumber(os.getenv "LDAG_SEED") or 1), 0
    local compares = { "eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge" }
    local function operand(f, x, y)
      local value = random:chance(50) and x or y
      if random:chance(75) then return value end
      local options = { nuw = random:chance(25), nsw = random:chance(25) }
      if random:chance(75) then return f:add(value, random:between(0, 7), options) end
      return f:band(value, random:between(0, 7))
    end
    local function condition(f, x, y)
      local op, left = random:pick(compares), operand(f, x, y)
      local right = random:chance(50) and operand(f, x, y) or f:const("i3", random:between(0, 7))
      if random:chance(20) then
        local extension = random:pick { "zext", "sext" }
        left, right = f[extension](f, "i5", left), f[extension](f, "i5", right)
      end
      local compare, form = f[op](f, left, right), random:between(1, 25)
      compare = form <= 3 and f[random:pick { "band", "bor" }](f, compare, (condition(f, x, y)))
        or form == 4 and f:bxor(compare, true)
        or form == 5 and f:select(compare, (condition(f, x, y)), random:chance(50))
        or form == 6 and f:select(compare, random:chance(50), (condition(f, x, y)))
        or compare
      return compare, random:chance(30)
    end
    local function asked(...)
      return (condition(...))
    end
    for _ = 1, math.tointeger(os.getenv "LDAG_GRAPHS") or 1000 do
      local tests = { table.unpack({ condition, condition, condition }, 1, random:between(1, 3)) }
      local module = guarded("i3", tests, asked)
      local answer = answers(module)[1]
      if answer ~= "nil" then
        decided = decided + 1
        local interpreter <close> = assert(module:interpreter { raw = true, after = "read" })
        for input = 0, 63 do
          local memory = ldag.buffer "\7"
          local _, undefined = interpreter:call("f", input & 7, input >> 3, memory)
          local byte = not undefined and interpreter:bytes(memory)[1]
          if byte == (answer == "true" and 0 or 1) then
            error(("%s is wrong for input %d of\n%s"):format(answer, input, module:dump "read"))
          end
        end
      end
    end
    assert.is_true(decided > 200, decided)
  end)
end)
