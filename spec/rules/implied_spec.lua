local ldag = require "ldag"
local new_random = require "spec.support.random"

local backend = assert(ldag.new { disable = { "*" }, verify = true })

-- What is implied of each stored condition, in the order of the blocks.
local function answers(module)
  local found = {}
  assert(module:visit("read", function(graph)
    for _, node in ipairs(graph:nodes()) do
      local is_asked = node.op == "store" and node[1].type == "i1"
      if is_asked then found[#found + 1] = tostring(node[1]:implied(node)) end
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
    ["a row and a column"] = {
      "true",
      "f:ult(f:add(f:mul(x, 50), y), 150)",
      "f:ult(x, 3)",
      "f:ult(y, 50)",
    },
    ["nothing of one column more"] = {
      "nil",
      "f:ult(f:add(f:mul(x, 50), y), 150)",
      "f:ult(x, 3)",
      "f:ult(y, 51)",
    },
    ["a difference"] = { "true", "f:ult(f:sub(99, x), 100)", "f:ult(x, 100)" },
    ["a sum that fits"] = { "false", "f:sadd_overflow(x, 1)", "f:slt(x, y)" },
    ["nothing of one that may not"] = { "nil", "f:sadd_overflow(x, 1)", "f:sle(x, y)" },
    ["a remainder"] = { "true", "f:ult(f:urem(x, y), y)" },
    ["a half"] = { "true", "f:ult(f:lshr(x, 1), y)", "f:ult(x, y)" },
    ["the element before"] = { "true", "f:ult(f:add(x, -1), y)", "f:sgt(x, 0)", "f:slt(x, y)" },
    ["the element after"] = {
      "true",
      "f:slt(f:add(x, 1), y)",
      "f:slt(x, f:add(y, -1, { nsw = true }))",
    },
    ["nothing of a bound that may wrap"] = {
      "nil",
      "f:slt(f:add(x, 1), y)",
      "f:slt(x, f:add(y, -1))",
    },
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

  it("bounds a counter by its start and the test at its loop's bottom", function()
    local function answer(start, limit)
      return answers(assert(backend:parse(([[
        define void @f(ptr %%p) {
        entry:
          br label %%loop
        loop:
          %%i = phi i32 [%d, %%entry], [%%next, %%loop]
          %%place = mul i32 %%i, 3
          %%inside = icmp ult i32 %%place, 28
          store i1 %%inside, ptr %%p
          %%next = add i32 %%i, 1
          %%more = icmp ult i32 %%next, %d
          br i1 %%more, label %%loop, label %%done
        done:
          ret void
        }]]):format(start, limit))))[1]
    end
    assert.same({ "true", "nil", "nil" }, { answer(0, 10), answer(0, 11), answer(10, 10) })
  end)

  it("is true for every input of random tests", function()
    local random, decided = new_random(tonumber(os.getenv "LDAG_SEED") or 1), 0
    local compares = { "eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge" }
    local function operand(f, x, y)
      local value = random:chance(50) and x or y
      if random:chance(65) then return value end
      local options = { nuw = random:chance(25), nsw = random:chance(25) }
      if random:chance(55) then return f:add(value, random:between(0, 7), options) end
      local op = random:pick { "band", "add", "sub", "mul", "shl", "lshr", "udiv", "urem" }
      return f[op](f, value, random:chance(50) and operand(f, x, y) or random:between(0, 7))
    end
    local function condition(f, x, y)
      local op, left = random:pick(compares), operand(f, x, y)
      local right = random:chance(50) and operand(f, x, y) or f:const("i3", random:between(0, 7))
      if random:chance(20) then
        local extension = random:pick { "zext", "sext" }
        left, right = f[extension](f, "i5", left), f[extension](f, "i5", right)
      end
      if random:chance(10) then
        op = random:pick { "sadd_overflow", "ssub_overflow", "smul_overflow" }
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

  it("is true in every round of random loops", function()
    local random, decided = new_random(tonumber(os.getenv "LDAG_SEED") or 1), 0
    local words = {
      COMPARE = { "ne", "ult", "ule", "ugt", "slt", "slt", "sle", "sgt", "sge" },
      FLAG = { "", "nsw", "nsw", "nuw" },
      STEP = { "1", "1", "-1", "-1", "2", "-3" },
      OUTER = { "%x", "%x", "%last", "0", "1", "5", "7", "-2" },
      AGAIN = { "%bottom", "%bottom", "%fits", "%fits", "%wraps" },
      INNER = { "%i", "%next" },
      INDEX = { "%i", "%next", "%place", "%place" },
      OPERATION = { "add", "sub", "mul", "shl", "lshr", "udiv", "urem" },
    }
    local template = [[
      declare {i4, i1} @llvm.sadd.with.overflow.i4(i4, i4)
      define void @f(i4 %x, ptr %p) {
      entry:
        %last = add FLAG i4 %x, STEP
        br label %loop
      loop:
        %i = phi i4 [OUTER, %entry], [%next, %latch]
        %round = phi i8 [0, %entry], [%rounds, %latch]
        %rounds = add i8 %round, 1
        %next = add FLAG i4 %i, STEP
        %top = icmp COMPARE i4 INNER, OUTER
        %unfinished = icmp ult i8 %round, 18
        %go = and i1 %unfinished, $top
        br i1 %go, label %latch, label %done
      latch:
        %place = OPERATION i4 INNER, OUTER
        %asked = icmp COMPARE i4 INDEX, OUTER
        store i1 %asked, ptr %p
        %offset = select i1 %asked, i64 1, i64 2
        %seen = getelementptr i8, ptr %p, i64 %offset
        store i8 1, ptr %seen
        %bottom = icmp COMPARE i4 INNER, OUTER
        %checked = call {i4, i1} @llvm.sadd.with.overflow.i4(i4 %i, i4 STEP)
        %wraps = extractvalue {i4, i1} %checked, 1
        %fits = xor i1 %wraps, true
        br i1 AGAIN, label %loop, label %done
      done:
        ret void
      }]]
    for _ = 1, math.tointeger(os.getenv "LDAG_GRAPHS") or 1000 do
      local text = template:gsub("%u+", function(key)
        return random:pick(words[key])
      end)
      local module = assert(backend:parse((text:gsub("$top", random:pick { "%%top", "true" }))))
      local answer = answers(module)[1]
      if answer ~= "nil" then
        decided = decided + 1
        local interpreter <close> = assert(module:interpreter { raw = true, after = "read" })
        for input = 0, 15 do
          local memory = ldag.buffer "\0\0\0"
          local _, undefined = interpreter:call("f", input, memory)
          if not undefined and interpreter:bytes(memory)[answer == "true" and 3 or 2] == 1 then
            error(("%s is wrong for input %d of\n%s"):format(answer, input, module:dump "read"))
          end
        end
      end
    end
    assert.is_true(decided > 100, decided)
  end)
end)
