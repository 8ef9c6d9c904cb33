-- Seeded random functions over a few integer widths and one lane count. Each takes a round number,
-- reads its inputs from tables of awkward values, and feeds every value that it computes to
-- `@digest`. No value is ever poison, so any correct compiler gives the same digests.
local generator = { rounds = 6 }

local Builder = {}
Builder.__index = Builder

local function pick(list)
  return list[math.random(#list)]
end

-- Bits from the most significant down, as an unsigned literal.
local function integer_literal(width)
  if width == 1 then return pick { "true", "false" } end
  local place, noise = math.random(width), math.random(0, 1)
  local bit_at = pick {
    function()
      return math.random(0, 1)
    end,
    function()
      return math.random(0, 1)
    end,
    function()
      return noise
    end,
    function(index)
      return index == 1 and 1 - noise or noise
    end,
    function(index)
      return index == place and 1 - noise or noise
    end,
    function(index)
      return index < place and noise or 1 - noise
    end,
    function(index)
      return index < place and noise or math.random(0, 1)
    end,
    function(index)
      return index < width - 3 and noise or math.random(0, 1)
    end,
  }
  local groups = { 0 } -- of nine decimal digits, the least significant first
  for index = 1, width do
    local carry = bit_at(index)
    for place_value, group in ipairs(groups) do
      groups[place_value], carry =
        (2 * group + carry) % 1000000000, (2 * group + carry) // 1000000000
    end
    if carry > 0 then table.insert(groups, carry) end
  end
  local text = tostring(table.remove(groups))
  while #groups > 0 do
    text = text .. ("%09d"):format(table.remove(groups))
  end
  return text
end

local function float_literal(name)
  local size = pick {
    0.0,
    0.5,
    1.5,
    2.5,
    math.huge,
    2.0 ^ pick { 7, 8, 15, 16, 31, 32, 63, 64, 127 },
    math.random() * 300,
    math.random() * 2.0 ^ math.random(70),
    math.random() * 2.0 ^ math.random(name == "float" and 126 or 400),
  }
  local value = size * pick { 1, -1 }
  if math.random(16) == 1 then return "0x7FF8000000000000" end
  if name == "float" then value = string.unpack("f", string.pack("f", value)) end
  return ("0x%016X"):format(string.unpack("i8", string.pack("d", value)))
end

-- A lane type is a width, "float" or "double"; `lanes` is false for a scalar.
local function type_name(lane, lanes)
  local name = math.type(lane) and "i" .. lane or lane
  return lanes and ("<%d x %s>"):format(lanes, name) or name
end

local function bits_of(lane)
  return ({ float = 32, double = 64 })[lane] or lane
end

function Builder:type(lane)
  return type_name(lane, self.lanes)
end

function Builder:suffix(lane)
  return (self.lanes and "v" .. self.lanes or "")
    .. (math.type(lane) and "i" or "f")
    .. bits_of(lane)
end

-- A constant whose lanes come from `make`.
function Builder:literal(lane, make)
  if not self.lanes then return make() end
  local lanes, same = {}, math.random(2) == 1 and make()
  for index = 1, self.lanes do
    lanes[index] = type_name(lane) .. " " .. (same or make())
  end
  return "<" .. table.concat(lanes, ", ") .. ">"
end

function Builder:splat(lane, value)
  return self:literal(lane, function()
    return value
  end)
end

function Builder:constant(lane)
  return self:literal(lane, function()
    return math.type(lane) and integer_literal(lane) or float_literal(lane)
  end)
end

function Builder:name(prefix)
  self.count = self.count + 1
  return prefix .. self.count
end

function Builder:line(format, ...)
  table.insert(self.lines, "  " .. format:format(...))
end

function Builder:emit(format, ...)
  local name = self:name "%v"
  self:line("%s = " .. format, name, ...)
  return name
end

function Builder:enter(label)
  table.insert(self.lines, label .. ":")
  self.label = label
end

function Builder:binary(op, lane, left, right)
  return self:emit("%s %s %s, %s", op, self:type(lane), left, right)
end

function Builder:select(condition, lane, if_true, if_false)
  local name = self:type(lane)
  return self:emit(
    "select %s %s, %s %s, %s %s",
    self:type(1),
    condition,
    name,
    if_true,
    name,
    if_false
  )
end

function Builder:cast(op, from, value, to)
  return self:emit("%s %s %s to %s", op, self:type(from), value, self:type(to))
end

function Builder:resize(from, value, to, extension)
  if from == to then return value end
  return self:cast(from > to and "trunc" or extension or pick { "zext", "sext" }, from, value, to)
end

-- `arguments` alternates types and values.
function Builder:call(result, name, arguments)
  local types, typed = {}, {}
  for index = 1, #arguments, 2 do
    table.insert(types, arguments[index])
    table.insert(typed, arguments[index] .. " " .. arguments[index + 1])
  end
  self.globals[name] = ("declare %s @%s(%s)"):format(result, name, table.concat(types, ", "))
  return self:emit("call %s @%s(%s)", result, name, table.concat(typed, ", "))
end

function Builder:intrinsic(name, lane, values, flag)
  local arguments = {}
  for _, value in ipairs(values) do
    table.move({ self:type(lane), value }, 1, 2, #arguments + 1, arguments)
  end
  if flag then table.move({ "i1", flag }, 1, 2, #arguments + 1, arguments) end
  return self:call(self:type(lane), ("llvm.%s.%s"):format(name, self:suffix(lane)), arguments)
end

function Builder:input(lane)
  local name, values = self:name(self.function_name .. ".input"), {}
  for round = 1, generator.rounds do
    values[round] = self:type(lane) .. " " .. self:constant(lane)
  end
  self.globals[name] = ("@%s = global [%d x %s] [%s]"):format(
    name,
    #values,
    self:type(lane),
    table.concat(values, ", ")
  )
  local address = self:emit("getelementptr %s, ptr @%s, i64 %%round", self:type(lane), name)
  return self:emit("load %s, ptr %s, align 1", self:type(lane), address)
end

function Builder:value(lane)
  local known = self.values[lane]
  return known and math.random(4) > 1 and pick(known) or self:input(lane)
end

function Builder:operand(lane)
  return math.random(4) == 1 and self:constant(lane) or self:value(lane)
end

-- A scalar below `limit`.
function Builder:index(limit)
  local mixed = self:emit("mul i64 %%round, %d", math.random(1 << 30))
  return self:emit("urem i64 %s, %d", self:emit("add i64 %s, %d", mixed, math.random(999)), limit)
end

-- Digests the value, and keeps it for later steps. NaNs differ among processors.
function Builder:result(lane, value)
  if not math.type(lane) then
    local is_nan = self:binary("fcmp uno", lane, value, value)
    value = self:select(is_nan, lane, self:splat(lane, "3.0"), value)
  end
  self.values[lane] = self.values[lane] or {}
  table.insert(self.values[lane], value)
  if math.type(lane) and lane % 8 ~= 0 then
    local whole = lane + 8 - lane % 8
    lane, value = whole, self:resize(lane, value, whole)
  end
  self:line("store %s %s, ptr @output, align 1", self:type(lane), value)
  self:line("call void @digest(i64 %d)", bits_of(lane) * (self.lanes or 1) // 8)
end

local steps, vector_steps = {}, {}

function steps.binary(b, w)
  b:result(
    w,
    b:binary(pick { "add", "sub", "mul", "and", "or", "xor" }, w, b:value(w), b:operand(w))
  )
end

function steps.without_wrap(b, w)
  if w < 2 then return end
  local shift, op =
    table.unpack(pick { { "lshr", "add nuw" }, { "ashr", "add nsw" }, { "ashr", "sub nsw" } })
  local left = b:binary(shift, w, b:value(w), b:splat(w, "1"))
  b:result(w, b:binary(op, w, left, b:binary(shift, w, b:value(w), b:splat(w, "1"))))
end

function steps.shift(b, w)
  local amount = b:literal(w, function()
    return tostring(math.random(0, w - 1))
  end)
  if math.random(2) == 1 then
    amount = b:resize(16, b:binary("urem", 16, b:value(16), b:splat(16, w)), w, "zext")
  end
  local op = pick { "shl", "lshr", "ashr", "shl", "lshr", "ashr", "ushl.sat", "sshl.sat" }
  local value = b:value(w)
  b:result(
    w,
    op:find "sat" and b:intrinsic(op, w, { value, amount }) or b:binary(op, w, value, amount)
  )
end

function steps.divide(b, w)
  if w < 2 then return end
  local divisor, one = b:operand(w), b:splat(w, "1")
  local is_risky = b:binary("icmp ule", w, b:binary("add", w, divisor, one), one)
  divisor = b:select(is_risky, w, one, divisor)
  b:result(w, b:binary(pick { "udiv", "sdiv", "urem", "srem" }, w, b:value(w), divisor))
end

function steps.pairwise(b, w)
  local op = pick { "smin", "smax", "umin", "umax", "uadd.sat", "sadd.sat", "usub.sat", "ssub.sat" }
  b:result(w, b:intrinsic(op, w, { b:value(w), b:operand(w) }))
end

function steps.funnel(b, w)
  local high = b:value(w)
  b:result(
    w,
    b:intrinsic(pick { "fshl", "fshr" }, w, { high, pick { high, b:value(w) }, b:operand(w) })
  )
end

function steps.count(b, w)
  local op = pick { "abs", "ctlz", "cttz", "ctpop", "bitreverse", w % 16 == 0 and "bswap" or nil }
  local has_flag = op == "abs" or op == "ctlz" or op == "cttz"
  b:result(w, b:intrinsic(op, w, { b:value(w) }, has_flag and "false"))
end

function steps.overflow(b, w)
  local op = pick { "uadd", "sadd", "usub", "ssub", "umul", "smul" }
  local pair, name = ("{ %s, %s }"):format(b:type(w), b:type(1)), b:type(w)
  local intrinsic = ("llvm.%s.with.overflow.%s"):format(op, b:suffix(w))
  local both = b:call(pair, intrinsic, { name, b:value(w), name, b:operand(w) })
  b:result(w, b:emit("extractvalue %s %s, 0", pair, both))
  b:result(1, b:emit("extractvalue %s %s, 1", pair, both))
end

function steps.compare(b, w)
  local predicate = pick { "eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge" }
  b:result(1, b:binary("icmp " .. predicate, w, b:value(w), b:operand(w)))
end

function steps.select(b, w)
  local lane = pick { w, w, w, 1, "float", "double" }
  if math.random(4) > 1 then
    return b:result(lane, b:select(b:value(1), lane, b:operand(lane), b:operand(lane)))
  end
  local name, condition = b:type(lane), b:emit("trunc i64 %s to i1", b:index(2))
  b:result(
    lane,
    b:emit("select i1 %s, %s %s, %s %s", condition, name, b:value(lane), name, b:operand(lane))
  )
end

function steps.logic(b)
  b:result(1, b:binary(pick { "and", "or", "xor" }, 1, b:value(1), b:value(1)))
end

function steps.resize(b, w)
  local from = pick { 1, 64, pick(b.widths), pick(b.widths) }
  b:result(w, b:resize(from, b:value(from), w))
end

function steps.round_trip(b, w)
  local extension, flag = table.unpack(pick { { "zext", "nuw" }, { "sext", "nsw" } })
  local wide = w + pick { 1, 7, 32, 70 }
  b:result(w, b:cast("trunc " .. flag, wide, b:resize(w, b:value(w), wide, extension), w))
end

function steps.freeze(b, w)
  b:result(w, b:emit("freeze %s %s", b:type(w), b:value(w)))
end

function steps.memory(b, w)
  local volatile = pick { "", "", "volatile " }
  b:line("store %s%s %s, ptr @spare, align 1", volatile, b:type(w), b:value(w))
  b:line "call void @digest(i64 0)"
  b:result(w, b:emit("load %s%s, ptr @spare, align 1", volatile, b:type(w)))
end

function steps.loop(b, w)
  local lane = pick { w, w, 1 }
  local first, other = b:operand(lane), b:value(lane)
  local before, body, after = b.label, b:name "loop", b:name "after"
  local next_value, next_turn = b:name "%next", b:name "%turn"
  b:line("br label %%%s", body)
  b:enter(body)
  local value =
    b:emit("phi %s [ %s, %%%s ], [ %s, %%%s ]", b:type(lane), first, before, next_value, body)
  local turn = b:emit("phi i64 [ 0, %%%s ], [ %s, %%%s ]", before, next_turn, body)
  local is_less = b:binary("icmp " .. pick { "ult", "slt", "eq" }, lane, value, other)
  b:result(1, is_less)
  b:line("%s = %s %s %s, %s", next_value, pick { "add", "sub", "xor" }, b:type(lane), value, other)
  b:line("%s = add i64 %s, 1", next_turn, turn)
  b:line("br i1 %s, label %%%s, label %%%s", b:emit("icmp ult i64 %s, %%round", turn), body, after)
  b:enter(after)
  b:result(lane, pick { value, next_value })
end

function steps.call(b, w)
  local lane, name = pick { w, w, 1, "float" }, b:name(b.function_name .. ".callee")
  local extension = not b.lanes and math.type(lane) and pick { "", "signext", "zeroext" } or ""
  local parameters, arguments = {}, {}
  for index = 1, math.random(4) do
    parameters[index] = ("%s %s %%p%d"):format(b:type(lane), extension, index)
    arguments[index] = ("%s %s %s"):format(b:type(lane), extension, b:operand(lane))
  end
  local result = extension .. " " .. b:type(lane)
  b.globals[name] = ("define %s @%s(%s) {\n  %%r = %s %s %%p1, %%p%d\n  ret %s %%r\n}"):format(
    result,
    name,
    table.concat(parameters, ", "),
    math.type(lane) and "add" or "fadd",
    b:type(lane),
    #parameters,
    b:type(lane)
  )
  b:result(lane, b:emit("call %s @%s(%s)", result, name, table.concat(arguments, ", ")))
end

function steps.to_float(b, w)
  local real = pick { "float", "double" }
  b:result(real, b:cast(pick { "sitofp", "uitofp" }, w, b:value(w), real))
end

function steps.from_float(b, w)
  local real, op = pick { "float", "double" }, pick { "fptosi", "fptoui" }
  local name = ("llvm.%s.sat.%s.%s"):format(op, b:suffix(w), b:suffix(real))
  b:result(w, b:call(b:type(w), name, { b:type(real), b:value(real) }))
  if w < 2 then return end
  local small =
    b:binary(op == "fptosi" and "ashr" or "lshr", w, b:value(w), b:splat(w, math.max(1, w - 100)))
  b:result(w, b:cast(op, real, b:cast(op == "fptosi" and "sitofp" or "uitofp", w, small, real), w))
end

function steps.real(b)
  local real = pick { "float", "double" }
  local x, y = b:value(real), b:operand(real)
  pick {
    function()
      b:result(real, b:binary(pick { "fadd", "fsub", "fmul", "fdiv", "frem" }, real, x, y))
    end,
    function()
      b:result(real, b:emit("fneg %s %s", b:type(real), x))
    end,
    function()
      local op =
        pick { "fabs", "sqrt", "floor", "ceil", "trunc", "round", "roundeven", "rint", "nearbyint" }
      b:result(real, b:intrinsic(op, real, { x }))
    end,
    function()
      b:result(real, b:intrinsic(pick { "copysign", "minimum", "maximum" }, real, { x, y }))
    end,
    function() -- Which zero these give is open.
      local extreme = b:intrinsic(pick { "minnum", "maxnum" }, real, { x, y })
      b:result(real, b:binary("fadd", real, extreme, b:splat(real, "0.0")))
    end,
    function()
      b:result(real, b:intrinsic("fma", real, { x, y, b:value(real) }))
    end,
    function()
      local predicate = pick { "o", "u" } .. pick { "eq", "ne", "lt", "le", "gt", "ge" }
      b:result(1, b:binary("fcmp " .. predicate, real, x, y))
    end,
    function()
      local other = real == "float" and "double" or "float"
      b:result(other, b:cast(real == "float" and "fpext" or "fptrunc", real, x, other))
    end,
  }()
end

local function any_lane(w)
  return pick { w, w, w, 1, "float", "double" }
end

local function lane_number(b)
  return math.random(3) == 1 and b:index(b.lanes) or math.random(0, b.lanes - 1)
end

function vector_steps.move_lane(b, w)
  local lane = any_lane(w)
  local name = b:type(lane)
  local scalar = b:emit("extractelement %s %s, i64 %s", name, b:value(lane), lane_number(b))
  b:result(
    lane,
    b:emit(
      "insertelement %s %s, %s %s, i64 %s",
      name,
      b:operand(lane),
      type_name(lane),
      scalar,
      lane_number(b)
    )
  )
end

local function shuffle(b, lane, from, to, first, second)
  local mask, start, stride = {}, math.random(0, 2 * from - 1), pick { 0, 1, 2, -1, false }
  for index = 1, to do
    mask[index] = "i32 " .. (stride and start + index * stride or math.random(9999)) % (2 * from)
  end
  local name = type_name(lane, from)
  return b:emit(
    "shufflevector %s %s, %s %s, <%d x i32> <%s>",
    name,
    first,
    name,
    second,
    to,
    table.concat(mask, ", ")
  )
end

function vector_steps.shuffle(b, w)
  local lane, size = any_lane(w), pick { b.lanes, b.lanes, math.random(2 * b.lanes) }
  local middle = shuffle(b, lane, b.lanes, size, b:value(lane), b:operand(lane))
  b:result(lane, size == b.lanes and middle or shuffle(b, lane, size, b.lanes, middle, middle))
end

function vector_steps.reduce(b, w)
  local lane = pick { w, w, 1 }
  local op = pick { "add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax" }
  local name = ("llvm.vector.reduce.%s.%s"):format(op, b:suffix(lane))
  local scalar = b:call(type_name(lane), name, { b:type(lane), b:value(lane) })
  local single =
    b:emit("insertelement %s poison, %s %s, i64 0", b:type(lane), type_name(lane), scalar)
  b:result(
    lane,
    b:emit(
      "shufflevector %s %s, %s poison, <%d x i32> zeroinitializer",
      b:type(lane),
      single,
      b:type(lane),
      b.lanes
    )
  )
end

-- The sum in between keeps the two casts from cancelling.
function vector_steps.bitcast(b, w)
  local lane = pick { w, w, 1, "float" }
  local total = bits_of(lane) * b.lanes
  local unit = pick { total, 1, 8, 16, 32, 64, b.lanes }
  if total % unit ~= 0 or total // unit > 64 or unit > 4096 then return end
  local other = type_name(unit, unit < total and total // unit)
  local cast = b:emit("bitcast %s %s to %s", b:type(lane), b:value(lane), other)
  local changed = b:emit(
    "add %s %s, %s",
    other,
    cast,
    b:emit("bitcast %s %s to %s", b:type(lane), b:value(lane), other)
  )
  b:result(lane, b:emit("bitcast %s %s to %s", other, changed, b:type(lane)))
end

function vector_steps.pointers(b)
  local pointers = b:type "ptr"
  local bases = b:emit("inttoptr %s %s to %s", b:type(64), b:value(64), pointers)
  local moved = b:emit("getelementptr i16, %s %s, %s %s", pointers, bases, b:type(32), b:value(32))
  b:result(1, b:emit("icmp ult %s %s, %s", pointers, moved, bases))
  b:result(64, b:emit("ptrtoint %s %s to %s", pointers, moved, b:type(64)))
end

function vector_steps.masked_load(b, w)
  if w % 8 ~= 0 then return end
  b:line("store %s %s, ptr @spare, align 1", b:type(w), b:value(w))
  local arguments = { "ptr", "@spare", b:type(1), b:value(1), b:type(w), b:operand(w) }
  b:result(w, b:call(b:type(w), ("llvm.masked.load.%s.p0"):format(b:suffix(w)), arguments))
end

local function sorted_values(map)
  local keys, values = {}, {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  for index, key in ipairs(keys) do
    values[index] = map[key]
  end
  return values
end

-- The bytes after a value are digested too, and then reset, which shows a store that overruns.
local support = [[
@output = global [8192 x i8] zeroinitializer
@spare = global [8192 x i8] zeroinitializer
@hash = global i64 0
define void @digest(i64 %size) {
entry:
  %end = add i64 %size, 16
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %address = getelementptr i8, ptr @output, i64 %index
  %byte = load i8, ptr %address
  store i8 90, ptr %address
  %wide = zext i8 %byte to i64
  %old = load i64, ptr @hash
  %mixed = xor i64 %old, %wide
  %new = mul i64 %mixed, 1099511628211
  store i64 %new, ptr @hash
  %next = add i64 %index, 1
  %more = icmp ult i64 %next, %end
  br i1 %more, label %loop, label %done
done:
  ret void
}
]]

-- Each shape is { widths = { ... }, lanes = count or nil, steps = count }. Function n is `@case_n`.
function generator.module(seed, shapes)
  math.randomseed(seed)
  local scalar_choices = sorted_values(steps)
  local vector_choices = sorted_values(steps)
  for _ = 1, 2 do
    local extra = sorted_values(vector_steps)
    table.move(extra, 1, #extra, #vector_choices + 1, vector_choices)
  end
  local globals, functions = {}, {}
  for number, shape in ipairs(shapes) do
    local b = setmetatable({ lines = {}, values = {}, count = 0, globals = globals }, Builder)
    b.function_name, b.lanes, b.widths = "case_" .. number, shape.lanes, shape.widths
    b:enter "entry"
    b:line "call void @digest(i64 1024)"
    b:line "store i64 0, ptr @hash"
    for _ = 1, shape.steps do
      pick(shape.lanes and vector_choices or scalar_choices)(b, pick(shape.widths))
    end
    b:line("ret i64 %s", b:emit "load i64, ptr @hash")
    functions[number] = ("define i64 @%s(i64 %%round) {\n%s\n}"):format(
      b.function_name,
      table.concat(b.lines, "\n")
    )
  end
  return ("%s%s\n%s\n"):format(
    support,
    table.concat(sorted_values(globals), "\n"),
    table.concat(functions, "\n")
  )
end

-- A C program that prints a line for each case and round.
function generator.driver(count)
  local lines = { "#include <stdio.h>", "int main(void) {" }
  for number = 1, count do
    lines[#lines + 1] = ([[
      long case_%d(long);
      for (int round = 0; round < %d; round++) printf("%d %%d %%ld\n", round, case_%d(round));
    ]]):format(number, generator.rounds, number, number)
  end
  return table.concat(lines, "\n") .. "}\n"
end

return generator
