-- Random programs as a naive front end writes them: every variable in a slot, with loops, calls,
-- structs that are copied and punned, and pointers that may or may not alias. They have no
-- undefined behaviour, always end, and never let an address reach a result. But they are full of
-- what would be undefined a little further on: a load behind a test for null, a division behind a
-- test for zero, a sum that is poison where it is not used.
--
-- `@f(i64, i64, ptr, ptr, ptr noalias)` takes buffers of `SIZE` bytes, of which the first two may
-- be one. It calls `@observe(i64)`, and changes the variables in `GLOBALS`.
local SIZE, GLOBALS = 32, { "first", "second", "records" }

local Program = {}
Program.__index = Program

-- Adds lines, in which `%.name` is a fresh name and `$1` the first argument. Gives the name `%.`.
function Program:emit(text, ...)
  local arguments = { ... }
  self.count = self.count + 1
  local prefix = "t" .. self.count
  text = text:gsub("%%%.", "%%" .. prefix):gsub("^%s*%.", prefix):gsub("\n%s*%.", "\n" .. prefix)
  self.lines[#self.lines + 1] = text:gsub("%$(%d)", function(index)
    return tostring(arguments[tonumber(index)])
  end)
  return "%" .. prefix
end

function Program:label()
  self.count = self.count + 1
  return "b" .. self.count
end

function Program:variable()
  return "%v" .. self.random:between(1, 4)
end

function Program:value(depth)
  local random = self.random
  local kind = random:between(1, depth == 0 and 4 or 10)
  if kind == 1 then return random:pick { 0, 1, 2, 3, 8, -1, 255, 1 << 40 } end
  if kind == 2 then return random:pick { "%x", "%y" } end
  if kind <= 4 then return self:emit("%. = load i64, ptr $1", self:variable()) end
  if kind <= 6 then return self:load(self:address(random:pick { 1, 2, 4, 8, 8, 8, 16 })) end
  local left, right = self:value(depth - 1), self:value(depth - 1)
  if kind == 7 then
    return self:emit(
      [[%.pair = call { i64, i1 } @llvm.uadd.with.overflow.i64(i64 $1, i64 $2)
      %.wraps = extractvalue { i64, i1 } %.pair, 1
      %.sum = add nuw i64 $1, $2
      %. = select i1 %.wraps, i64 7, i64 %.sum]],
      left,
      right
    )
  end
  return self:emit(
    "%. = $1 i64 $2, $3",
    random:pick { "add", "add", "sub", "mul", "xor" },
    left,
    right
  )
end

function Program:condition()
  local random = self.random
  if random:chance(50) then
    local bits = self:emit("%. = and i64 $1, $2", self:value(1), random:pick { 1, 2, 3 })
    return self:emit("%. = icmp $1 i64 $2, 0", random:pick { "eq", "ne" }, bits)
  end
  local predicate = random:pick { "ult", "ugt", "slt", "sge", "eq", "ne" }
  return self:emit("%. = icmp $1 i64 $2, $3", predicate, self:value(0), self:value(0))
end

-- The start of `SIZE` bytes. A program favours a few objects, so that its accesses meet.
function Program:object(may_be_constant)
  if may_be_constant and self.random:chance(8) then return "@table" end
  local object = self.random:pick(self.objects)
  if not object:find "^%%pointer" then return object end
  return self:emit("%. = load ptr, ptr $1", object)
end

-- The address of `size` bytes, that size, and their alignment.
function Program:address(size, writes)
  local random, object = self.random, self:object(not writes)
  local step = random:chance(90) and math.min(size & -size, 8) or 1
  local room = SIZE - size
  if room >= 8 and random:chance(self.indexing) then
    local index = self:emit("%. = and i64 $1, 8", self:value(0))
    object, room = self:emit("%. = getelementptr i8, ptr $1, i64 $2", object, index), room - 8
  end
  local offset = random:between(0, (random:chance(60) and math.min(room, 8) or room) // step) * step
  return self:emit("%. = getelementptr i8, ptr $1, i64 $2", object, offset), size, step
end

local types_of_size = {
  [1] = { "i8" },
  [2] = { "i16", "<2 x i8>" },
  [4] = { "i32", "i32", "float", "<2 x i16>" },
  [8] = { "i64", "i64", "i64", "double", "<2 x float>", "<2 x i32>" },
  [16] = { "i128", "<4 x i32>", "<2 x double>" },
}

function Program:qualifier()
  return self.random:chance(3) and "volatile" or ""
end

function Program:load(address, size, alignment)
  local type = self.random:pick(types_of_size[size])
  local value =
    self:emit("%. = load $1 $2, ptr $3, align $4", self:qualifier(), type, address, alignment)
  value = self:emit("%. = bitcast $1 $2 to i$3", type, value, 8 * size)
  if size == 8 then return value end
  if size < 8 then
    return self:emit("%. = $1 i$2 $3 to i64", self.random:pick { "zext", "sext" }, 8 * size, value)
  end
  local shift = self.random:pick { 0, 32, 64 }
  return self:emit("%.high = lshr i128 $1, $2\n%. = trunc i128 %.high to i64", value, shift)
end

function Program:store(value, address, size, alignment)
  if size == 16 then
    value = self:emit("%.wide = sext i64 $1 to i128\n%. = mul i128 %.wide, -1234567890123", value)
  elseif size < 8 then
    value = self:emit("%. = trunc i64 $1 to i$2", value, 8 * size)
  end
  local type = self.random:pick(types_of_size[size])
  value = self:emit("%. = bitcast i$1 $2 to $3", 8 * size, value, type)
  self:emit("store $1 $2 $3, ptr $4, align $5", self:qualifier(), type, value, address, alignment)
end

function Program:accumulate(value)
  self:emit(
    [[%.old = load i64, ptr $1
    %.scaled = mul i64 %.old, 31
    %. = add i64 %.scaled, $2
    store i64 %., ptr $1]],
    self:variable(),
    value
  )
end

function Program:when(condition, body, otherwise)
  local yes, no, done = self:label(), self:label(), self:label()
  self:emit("br i1 $1, label %$2, label %$3\n$2:", condition, yes, otherwise and no or done)
  body()
  if otherwise then
    self:emit("br label %$1\n$2:", done, no)
    otherwise()
  end
  self:emit("br label %$1\n$1:", done)
end

-- Statements, each with how often it is picked.
local statements, compound = {}, {}
local function statement(list, weight, write)
  for _ = 1, weight do
    list[#list + 1] = write
  end
end

statement(statements, 5, function(self)
  self:accumulate(self:value(2))
end)

statement(statements, 2, function(self)
  self:emit("store i64 $1, ptr $2", self:value(2), self:variable())
end)

statement(statements, 7, function(self)
  self:store(self:value(1), self:address(self.random:pick { 1, 2, 4, 4, 8, 8, 8, 16 }, true))
end)

statement(statements, 3, function(self)
  local address, size, alignment = self:address(self.random:pick { 4, 8 }, true)
  local old = self:load(address, size, alignment)
  self:store(self:emit("%. = add i64 $1, $2", old, self:value(0)), address, size, alignment)
end)

statement(statements, 3, function(self)
  local size = self.random:pick { 3, 8, 12, 16, SIZE, SIZE }
  local to, from = self:address(size, true), self:address(size)
  local name = size == SIZE and "memcpy" or "memmove"
  self:emit("call void @llvm.$1.p0.p0.i64(ptr $2, ptr $3, i64 $4, i1 false)", name, to, from, size)
end)

statement(statements, 1, function(self)
  local size = self.random:pick { 5, 8, 16, SIZE }
  local byte = self:emit("%. = trunc i64 $1 to i8", self:value(0))
  local length = self.random:chance(80) and size or self:emit("%. = and i64 $1, 5", self:value(0))
  self:emit(
    "call void @llvm.memset.p0.i64(ptr $1, i8 $2, i64 $3, i1 false)",
    self:address(size, true),
    byte,
    length
  )
end)

statement(statements, 1, function(self)
  self:emit("call void @observe(i64 $1)", self:value(1))
end)

statement(statements, 1, function(self)
  local object = self:object()
  self:accumulate(
    self.random:chance(50) and self:emit("%. = atomicrmw add ptr $1, i64 3 seq_cst", object)
      or self:emit("%. = load atomic i64, ptr $1 acquire, align 8", object)
  )
end)

-- A pointer variable takes another object, by one of the ways that a pointer can travel.
statement(statements, 2, function(self)
  local object, kind = self:object(), self.random:between(1, 6)
  if kind == 1 then
    object = self:emit("%. = select i1 $1, ptr $2, ptr $3", self:condition(), object, self:object())
  elseif kind == 2 then
    object = self:emit("%.bits = ptrtoint ptr $1 to i64\n%. = inttoptr i64 %.bits to ptr", object)
  elseif kind == 3 then
    object = self:emit("%. = call ptr @pass_on(ptr $1)", object)
  elseif kind == 4 then
    object = self:emit(
      [[%.field = getelementptr i8, ptr %holder, i64 8
      store ptr $1, ptr %.field
      call void @llvm.memcpy.p0.p0.i64(ptr %other_holder, ptr %holder, i64 16, i1 false)
      %.copy = getelementptr i8, ptr %other_holder, i64 8
      %. = load ptr, ptr %.copy]],
      object
    )
  end
  self:emit("store ptr $1, ptr %pointer$2", object, self.random:between(1, 2))
end)

local calls = {
  "call i64 @peek(ptr $1, i64 $2)",
  "call i64 @poke(ptr $1, i64 $2)",
  "call i64 @keep(ptr $1, i64 $2)",
  "call i64 @poke_kept(i64 $2)",
  "call i64 @square(i64 $2)",
  "call i64 @by_value(ptr byval([32 x i8]) align 8 $1, i64 $2)",
  "call i64 @count_down(i64 3, i64 $2)",
}

statement(statements, 3, function(self)
  self:accumulate(self:emit("%. = " .. self.random:pick(calls), self:object(), self:value(0)))
end)

statement(statements, 1, function(self)
  self:emit(
    [[call void @make(ptr sret([32 x i8]) %result, i64 $1)
    call void @llvm.memcpy.p0.p0.i64(ptr $2, ptr %result, i64 32, i1 false)]],
    self:value(0),
    self:object()
  )
end)

statement(statements, 1, function(self)
  local divisor = self.random:pick { "%x", "%y", self:value(0) }
  self:when(self:emit("%. = icmp sgt i64 $1, 0", divisor), function()
    local op = self.random:pick { "udiv", "srem" }
    self:accumulate(self:emit("%. = $1 i64 $2, $3", op, self:value(0), divisor))
  end)
end)

statement(statements, 1, function(self)
  self:when(self:emit "%. = icmp ne ptr %perhaps, null", function()
    self:accumulate(self:load("%perhaps", 8, 8))
  end)
end)

-- Past the end of the object, unless the index is small.
statement(statements, 1, function(self)
  local object = self:object(true)
  self:when(self:emit "%. = icmp ult i64 %y, 4", function()
    self:accumulate(self:load(self:emit("%. = getelementptr i64, ptr $1, i64 %y", object), 8, 8))
  end)
end)

-- The fields of `{ long, double, { long, long } }`, each with the tags that may be used for it.
local TAGS =
  { [0] = { 10, 14, 17 }, [8] = { 11, 15, 17 }, [16] = { 12, 14, 16 }, [24] = { 13, 14, 18 } }

statement(statements, 4, function(self)
  local random, offset = self.random, self.random:pick { 0, 8, 16, 24 }
  local base = random:pick { "%typed", "%other_typed" }
  local field = self:emit("%. = getelementptr i8, ptr $1, i64 $2", base, offset)
  local tag = random:pick(TAGS[offset])
  if random:chance(50) then
    self:emit("store i64 $1, ptr $2, align 8, !tbaa !$3", self:value(0), field, tag)
  else
    self:accumulate(self:emit("%. = load i64, ptr $1, align 8, !tbaa !$2", field, tag))
  end
end)

-- A store and a load of the same bytes, with anything between them.
statement(compound, 3, function(self, depth)
  local address, size, alignment = self:address(self.random:pick { 4, 8, 8 }, true)
  self:store(self:value(1), address, size, alignment)
  self:block(self.random:between(0, depth))
  self:accumulate(self:load(address, size, alignment))
end)

function Program:block(depth)
  for _ = 1, self.random:between(1, depth + 3) do
    local is_compound = depth > 0 and self.random:chance(35)
    self.random:pick(is_compound and compound or statements)(self, depth - 1)
  end
end

function Program:body(depth)
  return function()
    self:block(depth)
  end
end

statement(compound, 4, function(self, depth)
  self:when(self:condition(), self:body(depth), self.random:chance(50) and self:body(depth))
end)

-- It tests at the top or at the bottom, and may also be entered in the middle.
statement(compound, 6, function(self, depth)
  local random = self.random
  local counter, test, top, middle, done =
    "%counter" .. depth, self:label(), self:label(), self:label(), self:label()
  local limit = random:chance(50) and random:between(0, 4)
    or self:emit("%. = and i64 $1, 3", self:value(0))
  self:emit("store i64 0, ptr $1", counter)
  local entry = random:pick { test, top }
  if random:chance(10) then
    self:emit(
      "br i1 $1, label %$2, label %$3",
      self:condition(),
      entry,
      random:pick { middle, done }
    )
  else
    self:emit("br label %$1", entry)
  end
  self:emit(
    [[$1:
    %.round = load i64, ptr $2
    %. = icmp slt i64 %.round, $3
    br i1 %., label %$4, label %$5
    $4:]],
    test,
    counter,
    limit,
    top,
    done
  )
  if random:chance(50) then self:accumulate(self:emit("%. = load i64, ptr $1", counter)) end
  self:block(depth)
  if random:chance(25) then
    self:emit("br i1 $1, label %$2, label %$3\n$3:", self:condition(), done, middle)
    self:block(0)
  else
    self:emit("br label %$1\n$1:", middle)
  end
  self:emit(
    [[%.round = load i64, ptr $1
    %. = add nsw i64 %.round, 1
    store i64 %., ptr $1
    br label %$2
    $3:]],
    counter,
    test,
    done
  )
end)

statement(compound, 1, function(self, depth)
  local one, two, done = self:label(), self:label(), self:label()
  local key = self:emit("%. = and i64 $1, 3", self:value(0))
  local cases = "[i64 0, label %$3 i64 1, label %$4 i64 2, label %$3]"
  self:emit("switch i64 $1, label %$2 " .. cases .. "\n$3:", key, done, one, two)
  self:block(depth)
  self:emit("br label %$1\n$2:", self.random:pick { two, done }, two)
  self:block(depth)
  self:emit("br label %$1\n$1:", done)
end)

-- An `int` index that may start below zero, with an offset that brings it into the object.
statement(compound, 2, function(self, depth)
  local random, top, latch, done = self.random, self:label(), self:label(), self:label()
  local object, entry = self:object(true), self:label()
  local low = self:emit("%.low = trunc i64 $1 to i32\n%. = and i32 %.low, 3", self:value(0))
  local step, op = random:pick { 1, 2 }, random:pick { "add", "sub" }
  local start = op == "add" and self:emit("%. = sub i32 0, $1", low) or low
  local index = self:emit(
    [[br label %$1
    $1: br label %$2
    $2:
    %.i = phi i32 [$3, %$1], [%$4.next, %$4]
    %.sum = $5 nsw i32 %.i, $6
    %. = $7 i32 %.sum to i64]],
    entry,
    top,
    start,
    latch,
    op,
    low,
    random:pick { "sext", "zext nneg" }
  )
  local element = random:pick { "i8", "i32" }
  local address = self:emit("%. = getelementptr $1, ptr $2, i64 $3", element, object, index)
  self:accumulate(self:load(address, 1, 1))
  self:block(depth)
  self:emit(
    [[br label %$1
    $1:
    %$1.next = add nsw i32 $2i, $3
    %.wide = sext i32 %$1.next to i64
    %. = icmp ne i64 %.wide, 3
    %.less = icmp slt i32 %$1.next, 4
    %.more = and i1 %., %.less
    store i64 %.wide, ptr %v4
    br i1 %.more, label %$4, label %$5
    $5:]],
    latch,
    index,
    step,
    top,
    done
  )
end)

statement(compound, 1, function(self)
  self:emit("br i1 $1, label %exit, label %.\n.:", self:condition())
end)

-- A struct that lives only for these statements. No pointer to it is kept.
statement(compound, 2, function(self, depth)
  local slot = "%scoped" .. depth
  self:emit("call void @llvm.lifetime.start.p0(ptr $1)", slot)
  self:emit(
    "call void @llvm.memcpy.p0.p0.i64(ptr $1, ptr $2, i64 32, i1 false)",
    slot,
    self:object(true)
  )
  local field =
    self:emit("%. = getelementptr i8, ptr $1, i64 $2", slot, self.random:pick { 0, 8, 24 })
  self:store(self:value(1), field, self.random:pick { 4, 8 }, 4)
  self:block(depth)
  self:accumulate(self:load(field, self.random:pick { 2, 8 }, 2))
  if self.random:chance(30) then self:accumulate(self:emit("%. = " .. calls[2], slot, 1)) end
  self:emit(
    "call void @llvm.memcpy.p0.p0.i64(ptr $1, ptr $2, i64 32, i1 false)",
    self:object(),
    slot
  )
  self:emit("call void @llvm.lifetime.end.p0(ptr $1)", slot)
end)

local LIBRARY = [[
@first = global [4 x i64] [i64 1, i64 2, i64 3, i64 4], align 8
@second = global [4 x i64] zeroinitializer, align 8
@table = constant [4 x i64] [i64 -81985529216486896, i64 77, i64 1234567890123, i64 0], align 8
@heap = internal global [4 x i64] [i64 9, i64 8, i64 7, i64 6], align 8
@kept = internal global ptr null
@records = global [8 x i64] zeroinitializer, align 8
!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"long", !1, i64 0}
!3 = !{!"double", !1, i64 0}
!4 = !{!"", !2, i64 0, !2, i64 8}
!5 = !{!"", !2, i64 0, !3, i64 8, !4, i64 16}
!10 = !{!5, !2, i64 0}
!11 = !{!5, !3, i64 8}
!12 = !{!5, !2, i64 16}
!13 = !{!5, !2, i64 24}
!14 = !{!2, !2, i64 0}
!15 = !{!3, !3, i64 0}
!16 = !{!4, !2, i64 0}
!17 = !{!1, !1, i64 0}
!18 = !{!4, !2, i64 8}
declare void @observe(i64)
define internal noalias ptr @allocate() noinline { ret ptr @heap }
define internal ptr @pass_on(ptr %p) memory(none) nounwind willreturn { ret ptr %p }
define internal i64 @square(i64 %n) memory(none) nounwind willreturn {
  %square = mul i64 %n, %n
  ret i64 %square
}
define internal i64 @peek(ptr captures(none) %p, i64 %n) memory(argmem: read) nounwind willreturn {
  %field = getelementptr i8, ptr %p, i64 8
  %value = load i64, ptr %field
  %sum = add i64 %value, %n
  ret i64 %sum
}
define internal i64 @poke(ptr captures(none) %p, i64 %n) memory(argmem: readwrite) {
  %old = load i64, ptr %p
  store i64 %n, ptr %p
  ret i64 %old
}
define internal i64 @keep(ptr %p, i64 %n) {
  store ptr %p, ptr @kept
  ret i64 %n
}
define i64 @poke_kept(i64 %n) {
  %p = load ptr, ptr @kept
  %old = call i64 @poke(ptr %p, i64 %n)
  ret i64 %old
}
define internal i64 @by_value(ptr byval([32 x i8]) align 8 %p, i64 %n) {
  %last = getelementptr i8, ptr %p, i64 24
  %high = load i64, ptr %last
  %old = call i64 @poke(ptr %p, i64 %n)
  store i64 %old, ptr %last
  %sum = add i64 %old, %high
  ret i64 %sum
}
define internal void @make(ptr noalias sret([32 x i8]) %p, i64 %n) {
  %local = alloca [32 x i8], align 8
  call void @llvm.memset.p0.i64(ptr %local, i8 5, i64 32, i1 false)
  %field = getelementptr i8, ptr %local, i64 8
  store i64 %n, ptr %field
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %local, i64 32, i1 false)
  ret void
}
define internal i64 @count_down(i64 %n, i64 %sum) {
  %done = icmp eq i64 %n, 0
  br i1 %done, label %stop, label %more
stop:
  ret i64 %sum
more:
  %less = sub i64 %n, 1
  %next = mul i64 %sum, 3
  %rest = call i64 @count_down(i64 %less, i64 %next)
  ret i64 %rest
}
]]

local DEPTH = 3

local function begin(self)
  self:emit "define i64 @f(i64 %x, i64 %y, ptr %p, ptr %q, ptr noalias %r) {"
  for depth = 0, DEPTH do
    self:emit("%counter$1 = alloca i64\n%scoped$1 = alloca [32 x i8], align 8", depth)
  end
  for index = 1, 4 do
    self:emit(
      "%v$1 = alloca i64\nstore i64 $2, ptr %v$1",
      index,
      self.random:pick { "%x", "%y", index }
    )
    self:emit(
      [[%s$1 = alloca [32 x i8], align 8
      call void @llvm.memcpy.p0.p0.i64(ptr %s$1, ptr $2, i64 32, i1 false)]],
      index,
      self.random:pick { "@table", "%p", "@first" }
    )
  end
  self:emit [[
    %result = alloca [32 x i8], align 8
    %holder = alloca { i64, ptr }
    %other_holder = alloca { i64, ptr }
    %pointer1 = alloca ptr
    %pointer2 = alloca ptr
    store ptr %p, ptr %pointer1
    store ptr @second, ptr %pointer2
    store ptr @first, ptr @kept
    %fresh = call ptr @allocate()
    %is_odd = trunc i64 %x to i1
    %index = and i64 %y, 1
    %typed = getelementptr [4 x i64], ptr @records, i64 %index
    %other_typed = select i1 %is_odd, ptr @records, ptr %typed
    %perhaps = select i1 %is_odd, ptr %q, ptr null]]
end

local function finish(self)
  self:emit "br label %exit\nexit:"
  for _ = 1, 3 do
    self:accumulate(self:load(self:address(8)))
  end
  local sum = 0
  for index = 1, 4 do
    sum = self:emit("%.part = load i64, ptr %v$1\n%. = xor i64 %.part, $2", index, sum)
  end
  self:emit("ret i64 $1\n}", sum)
end

local OBJECTS = {
  "%s1",
  "%s2",
  "%s3",
  "%s4",
  "%p",
  "%q",
  "%r",
  "%fresh",
  "@first",
  "@second",
  "%pointer1",
  "%pointer2",
}

-- The text of a module.
local function generate(random)
  local self =
    setmetatable({ random = random, lines = { LIBRARY }, count = 0, objects = {} }, Program)
  self.indexing = random:pick { 0, 0, 5, 30 }
  for index = 1, random:between(2, 7) do
    self.objects[index] = random:pick(OBJECTS)
  end
  begin(self)
  self:block(DEPTH)
  finish(self)
  return table.concat(self.lines, "\n")
end

return { generate = generate, SIZE = SIZE, GLOBALS = GLOBALS }
