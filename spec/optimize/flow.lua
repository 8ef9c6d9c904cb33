-- Random programs that are mostly control flow: functions of any shape, irreducible ones too, which
-- test, count and call each other. Their variables are bytes, so that counters wrap and the ends of
-- ranges are met. Each edge that leads back uses fuel, so they end.
--
-- `@f` is called as that of program.lua is.
local Flow = {}
Flow.__index = Flow

local PREDICATES = { "eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge" }
local CONSTANTS = { 0, 0, 0, 1, 1, 2, 3, 4, 5, 7, -1, -2, 125, 126, 127, -128, -127 }

-- Adds a line, in which `%%` is a fresh name. Gives that name.
function Flow:emit(text, ...)
  self.count = self.count + 1
  local name = "%t" .. self.count
  self.lines[#self.lines + 1] = text:format(...):gsub("%% =", "%" .. name .. " =")
  return name
end

function Flow:label()
  self.count = self.count + 1
  return "b" .. self.count
end

function Flow:variable()
  return "%v" .. self.random:between(1, self.variables)
end

function Flow:load(variable)
  return self:emit("%% = load i8, ptr %s", variable or self:variable())
end

function Flow:set(value, variable)
  self:emit("store i8 %s, ptr %s", value, variable or self:variable())
end

function Flow:operand()
  local random = self.random
  if random:chance(35) then return random:pick(CONSTANTS) end
  return random:chance(25) and random:pick { "%a", "%b" } or self:load()
end

function Flow:condition()
  local random = self.random
  local left, right = self:load(), self:operand()
  local predicate = random:pick(PREDICATES)
  if random:chance(20) then
    local extension = random:pick { "sext", "zext" }
    left = self:emit("%% = %s i8 %s to i32", extension, left)
    right = self:emit("%% = %s i8 %s to i32", random:chance(80) and extension or "sext", right)
    return self:emit("%% = icmp %s i32 %s, %s", predicate, left, right)
  end
  local test = self:emit("%% = icmp %s i8 %s, %s", predicate, left, right)
  if random:chance(85) then return test end
  return self:emit("%% = %s i1 %s, %s", random:pick { "and", "or", "xor" }, test, self:condition())
end

function Flow:observe(value)
  self:emit("call void @observe(i64 %s)", self:emit("%% = sext i8 %s to i64", value))
end

-- A function that was written earlier, or else one that the caller handed over.
function Flow:callee()
  local index = self.random:between(0, self.index - 1)
  return index == 0 and "%callback" or "@g" .. index
end

function Flow:call()
  local callee = self:callee()
  local callback = self.random:pick { "@leaf", "@other_leaf", "%callback" }
  local text = "%% = call i8 %s(i8 %s, i8 %s, ptr %s)"
  return self:emit(text, callee, self:operand(), self:operand(), callback)
end

-- A counted loop that tests at its top or its bottom, and checks its counter as it goes.
function Flow:loop(depth)
  local random, counter = self.random, "%counter" .. depth
  local test, body, inside, bad, done =
    self:label(), self:label(), self:label(), self:label(), self:label()
  local step = random:pick { 1, 1, 1, 2, -1, 3 }
  local start = random:pick(CONSTANTS)
  local bound = random:chance(50) and (start + step * random:between(0, 5) + 128) % 256 - 128
    or self:operand()
  self:set(random:chance(80) and start or self:operand(), counter)
  self:emit("br label %%%s\n%s:", random:chance(70) and test or body, test)
  local usual = step > 0 and random:pick { "slt", "ult", "ne" } or random:pick { "sgt", "sge" }
  local predicate = random:chance(80) and usual or random:pick(PREDICATES)
  local more = self:emit("%% = icmp %s i8 %s, %s", predicate, self:load(counter), bound)
  self:emit("br i1 %s, label %%%s, label %%%s\n%s:", more, body, done, body)
  local limit = random:pick { bound, bound, start, self:operand() }
  local text = "%% = icmp %s i8 %s, %s"
  local is_inside = self:emit(text, random:pick(PREDICATES), self:load(counter), limit)
  self:emit("br i1 %s, label %%%s, label %%%s\n%s:", is_inside, inside, bad, bad)
  self:observe(self:load(counter))
  self:emit("br label %%%s\n%s:", random:pick { inside, done }, inside)
  self:set(self:emit("%% = add i8 %s, %s", self:load(), self:load(counter)))
  self:statements(depth - 1)
  self:set(self:emit("%% = add i8 %s, %s", self:load(counter), step), counter)
  self:go_back(test)
  self:emit("%s:", done)
end

function Flow:statements(depth)
  local random = self.random
  for _ = 1, random:between(0, 2) do
    local kind = random:between(1, 12)
    if kind <= 4 then
      self:set(self:operand())
    elseif kind <= 7 then
      local op = random:pick { "add", "add", "sub", "mul", "and", "or", "xor" }
      self:set(self:emit("%% = %s i8 %s, %s", op, self:load(), self:operand()))
    elseif kind == 8 then
      self:observe(self:load())
    elseif kind == 9 then
      self:set(self:call())
    elseif kind == 10 then
      local index = self:emit("%% = and i8 %s, 3", self:load())
      self:set(self:load(self:emit("%% = getelementptr i8, ptr @table, i8 %s", index)))
    elseif kind == 11 then
      self:set(self:emit("%% = zext i1 %s to i8", self:condition()))
    elseif depth > 0 then
      self:loop(depth)
    end
  end
end

function Flow:go_back(label)
  local fuel = self:emit("%% = add i8 %s, -1", self:load "%fuel")
  self:set(fuel, "%fuel")
  self:emit("br i1 %s, label %%%s, label %%exit", self:emit("%% = icmp sgt i8 %s, 0", fuel), label)
end

function Flow:finish_block(index, count, back_edges)
  local random = self.random
  local function target()
    if random:chance(12) then
      back_edges[#back_edges + 1] = { self:label(), "block" .. random:between(1, index) }
      return back_edges[#back_edges][1]
    end
    local later = index + random:pick { 1, 1, 1, 2, 2, 3, 5 }
    return later > count and "exit" or "block" .. later
  end
  local kind = random:between(1, 10)
  if kind <= 3 then
    self:emit("br label %%%s", target())
  elseif kind <= 9 then
    self:emit("br i1 %s, label %%%s, label %%%s", self:condition(), target(), target())
  else
    local cases = {}
    for value = 0, random:between(0, 3) do
      cases[#cases + 1] = ("i8 %d, label %%%s"):format(value, target())
    end
    self:emit("switch i8 %s, label %%%s [%s]", self:load(), target(), table.concat(cases, " "))
  end
end

-- It may end by calling itself with less in the low bits of `%a`.
function Flow:finish_function(name)
  local random = self.random
  self:emit "exit:"
  if random:chance(30) then
    local low = self:emit "%% = and i8 %%a, 3"
    self:emit(
      "br i1 %s, label %%out, label %%again\nagain:",
      self:emit("%% = icmp eq i8 %s, 0", low)
    )
    local less, other = self:emit "%% = add i8 %%a, -1", self:load()
    local result = self:emit("%% = call i8 %s(i8 %s, i8 %s, ptr %%callback)", name, less, other)
    if random:chance(70) then
      local op = random:pick { "add", "mul", "and", "or", "xor", "sub" }
      result = self:emit("%% = %s i8 %s, %s", op, self:operand(), result)
    end
    self:set(result, "%v1")
    self:emit("%s\nout:", random:chance(50) and "br label %out" or "ret i8 " .. result)
  end
  self:emit("ret i8 %s\n}", self:load "%v1")
end

function Flow:write_function()
  local random, name = self.random, "@g" .. self.index
  self.variables = random:between(1, 3)
  local hint = random:pick { "", "", "", "alwaysinline", "noinline" }
  local linkage = random:pick { "internal", "internal", "" }
  self:emit("define %s i8 %s(i8 %%a, i8 %%b, ptr %%callback) %s {", linkage, name, hint)
  for _, slot in ipairs { "%v1", "%v2", "%v3", "%fuel", "%counter1", "%counter2" } do
    self:emit("%s = alloca i8", slot)
    self:set(slot == "%fuel" and 9 or random:pick { "%a", "%b", 0, 1 }, slot)
  end
  self:emit "br label %%block1"
  local count, back_edges = random:between(1, 9), {}
  for index = 1, count do
    self:emit("block%d:", index)
    self:statements(2)
    self:finish_block(index, count, back_edges)
  end
  for _, edge in ipairs(back_edges) do
    self:emit("%s:", edge[1])
    self:go_back(edge[2])
  end
  self:finish_function(name)
end

local LIBRARY = [[
@table = internal constant [4 x i8] c"\01\00\7F\03"
declare void @observe(i64)
define internal i8 @leaf(i8 %a, i8 %b, ptr %callback) {
  %less = icmp slt i8 %a, %b
  %result = zext i1 %less to i8
  ret i8 %result
}
define internal i8 @other_leaf(i8 %a, i8 %b, ptr %callback) {
  %result = sub i8 %a, %b
  ret i8 %result
}]]

local MAIN = [[
define i64 @f(i64 %%x, i64 %%y, ptr %%p, ptr %%q, ptr noalias %%r) {
  %%a = trunc i64 %%x to i8
  %%b = trunc i64 %%y to i8
  %%first = call i8 @g%d(i8 %%a, i8 %%b, ptr @leaf)
  %%second = call i8 @g%d(i8 %s, i8 %%first, ptr @other_leaf)
  store i8 %%first, ptr %%r
  %%result = zext i8 %%second to i64
  ret i64 %%result
}]]

local function generate(random)
  local self = setmetatable({ random = random, lines = { LIBRARY }, count = 0 }, Flow)
  local count = random:between(1, 3)
  for index = 1, count do
    self.index = index
    self:write_function()
  end
  self:emit(MAIN, count, random:between(1, count), random:pick { "%b", random:pick(CONSTANTS) })
  return table.concat(self.lines, "\n")
end

return { generate = generate, GLOBALS = {} }
