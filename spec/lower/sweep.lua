-- Every vector operation and cast, at each lane type and lane count, followed by each of a list of
-- users. A case is one function, which gives a digest of its result in a round. No value is ever
-- poison, and NaNs are digested alike, so any correct compiler gives the same digests.
local new_random = require "spec.support.random"
local words = require "ldag.words"

local sweep = { rounds = 3 }

local INTEGERS, FLOATS = words "i1 i8 i16 i24 i32 i64 i128", words "half float double"
local LANE_COUNTS = { 1, 2, 3, 4, 5, 7, 8, 16, 32 }
local TABLE_SIZE = 72

local function bits_of(lane)
  return ({ half = 16, float = 32, double = 64 })[lane] or tonumber(lane:sub(2))
end

local function is_float(lane)
  return lane:sub(1, 1) ~= "i"
end

local function float_literal(lane, value)
  if value ~= value then return lane == "half" and "0xH7E00" or "0x7FF8000000000000" end
  if lane == "half" and math.abs(value) > 65504 then value = value * math.huge end
  if lane ~= "double" then value = string.unpack("f", string.pack("f", value)) end
  local bits = string.unpack("i8", string.pack("d", value))
  if lane == "half" then bits = math.abs(value) < 2 ^ -14 and bits & 1 << 63 or bits & -1 << 42 end
  return ("0x%016X"):format(bits)
end

-- A literal of a kind: "any", "amount", "divisor", "small", or the range of `fptosi i8` and its like.
local function literal(random, lane, kind)
  local width = bits_of(lane)
  if is_float(lane) then
    if kind == "any" then return float_literal(lane, random:float()) end
    if kind == "small" then return float_literal(lane, random:between(-30, 30) + 0.0) end
    local sign, range = kind:match "^fpto(.)i i(%d+)"
    local length = math.min(range - (sign == "s" and 1 or 0), lane == "half" and 15 or 100)
    local size = random:between(0, 999) / 1000 * 2 ^ random:pick { length, math.min(length, 7) }
    return float_literal(lane, sign == "s" and random:chance(50) and -size or size)
  end
  local value = kind == "amount" and random:between(0, width - 1) or random:integer(width)
  if kind == "divisor" and (value == 0 or value == -1 >> 64 - math.min(width, 64)) then
    value = 3
  end
  return width == 1 and tostring(value & 1 == 1) or tostring(value)
end

local Case = {}
Case.__index = Case

function Case:type(lane, count)
  return ("<%d x %s>"):format(count or self.count, lane)
end

function Case:emit(format, ...)
  local name = "%v" .. #self.lines
  table.insert(self.lines, ("  %s = " .. format):format(name, ...))
  return name
end

local function list(lane, count, item)
  local items = {}
  for index = 1, count do
    items[index] = lane .. " " .. item(index - 1)
  end
  return table.concat(items, ", ")
end

function Case:shuffle(lane, first, second, count, source)
  local type, mask = self:type(lane), list("i32", count, source)
  return self:emit(
    "shufflevector %s %s, %s %s, <%d x i32> <%s>",
    type,
    first,
    type,
    second,
    count,
    mask
  )
end

-- A value that is not known: a load, one scalar in every lane, or a scalar for each.
function Case:input(lane, kind, form)
  local random, type = self.random, self:type(lane)
  local name = ('@"%s %s"'):format(lane, kind or "any")
  -- A vector has no padding between its lanes, as an array of i1 or i24 would.
  local stored = (lane == "i1" or lane == "i24") and "i32" or lane
  self.module:declare(name, function()
    local items = list(stored, TABLE_SIZE, function()
      local text = literal(random, lane, kind or "any")
      return ({ ["true"] = "1", ["false"] = "0" })[text] or text
    end)
    return ("%s = global [%d x %s] [%s]"):format(name, TABLE_SIZE, stored, items)
  end)
  local function load(count)
    local start = self:emit("getelementptr %s, ptr %s, i64 %d", stored, name, random:between(0, 15))
    local address = self:emit("getelementptr [11 x %s], ptr %s, i64 %%round", stored, start)
    local from, to = count and self:type(stored) or stored, count and type or lane
    local value = self:emit("load %s, ptr %s, align 1", from, address)
    return from == to and value or self:emit("trunc %s %s to %s", from, value, to)
  end
  form = form or random:chance(80) and "load" or "lanes"
  if form == "load" then return load(self.count) end
  local value, scalar = "poison", nil
  for index = 0, self.count - 1 do
    scalar = form == "splat" and scalar or load()
    value = self:emit("insertelement %s %s, %s %s, i32 %d", type, value, lane, scalar, index)
  end
  return value
end

-- The same, or a constant.
function Case:operand(lane, kind)
  local form = self.random:pick(words "load load lanes splat constant same")
  if form ~= "constant" and form ~= "same" then return self:input(lane, kind, form) end
  local same = form == "same" and literal(self.random, lane, kind or "any")
  return "<"
    .. list(lane, self.count, function()
      return same or literal(self.random, lane, kind or "any")
    end)
    .. ">"
end

function Case:binary(op, lane, left, right)
  return self:emit("%s %s %s, %s", op, self:type(lane), left, right)
end

function Case:cast(op, from, value, to)
  return self:emit("%s %s %s to %s", op, self:type(from), value, self:type(to))
end

function Case:select(condition, lane, if_true, if_false)
  local type = self:type(lane)
  return self:emit(
    "select %s %s, %s %s, %s %s",
    self:type "i1",
    condition,
    type,
    if_true,
    type,
    if_false
  )
end

function Case:call(result, name, lane, values, flag)
  local types, arguments = {}, {}
  for index, value in ipairs(values) do
    types[index], arguments[index] = self:type(lane), self:type(lane) .. " " .. value
  end
  if flag then
    types[#values + 1], arguments[#values + 1] = "i1", "i1 false"
  end
  name = ("@llvm.%s.v%d%s%d"):format(name, self.count, is_float(lane) and "f" or "i", bits_of(lane))
  self.module:declare(name, function()
    return ("declare %s %s(%s)"):format(result, name, table.concat(types, ", "))
  end)
  return self:emit("call %s %s(%s)", result, name, table.concat(arguments, ", "))
end

function Case:saturate(op, from, value, to)
  local name = ("%s.sat.v%d%s"):format(op, self.count, to)
  return self:call(self:type(to), name, from, { value })
end

-- Each operation makes a value, and gives it with its lane type.
local operations = {}

local function operation(names, lanes, make)
  for _, name in ipairs(words(names)) do
    for _, lane in ipairs(lanes) do
      table.insert(operations, { name = name, lane = lane, make = make })
    end
  end
end

local function instruction(kind)
  return function(case, name, lane)
    return case:binary(name, lane, case:input(lane), case:operand(lane, kind)), lane
  end
end

local function intrinsic(count, kind, flag)
  return function(case, name, lane)
    local values = { case:input(lane, kind == "small" and kind or nil) }
    for index = 2, count do
      values[index] = case:operand(lane, kind)
    end
    return case:call(case:type(lane), name, lane, values, flag), lane
  end
end

local function comparison(prefix)
  return function(case, name, lane)
    return case:binary(prefix .. name, lane, case:input(lane), case:operand(lane)), "i1"
  end
end

local several_bits = table.move(INTEGERS, 2, #INTEGERS, 1, {})
local all_lanes = table.move(FLOATS, 1, #FLOATS, #INTEGERS + 1, { table.unpack(INTEGERS) })

operation("add sub mul and or xor", INTEGERS, instruction())
operation("shl lshr ashr", INTEGERS, instruction "amount")
operation("udiv sdiv urem srem", several_bits, instruction "divisor")
operation("smin smax umin umax uadd.sat sadd.sat usub.sat ssub.sat", INTEGERS, intrinsic(2))
operation("ushl.sat sshl.sat", INTEGERS, intrinsic(2, "amount"))
operation("fshl fshr", INTEGERS, intrinsic(3))
operation("abs ctlz cttz", INTEGERS, intrinsic(1, nil, true))
operation("ctpop bitreverse", INTEGERS, intrinsic(1))
operation("bswap", words "i16 i32 i64 i128", intrinsic(1))
operation("eq ne ult ule ugt uge slt sle sgt sge", INTEGERS, comparison "icmp ")
operation("rotl rotr", INTEGERS, function(case, name, lane)
  local value = case:input(lane)
  local values = { value, value, case:operand(lane) }
  return case:call(case:type(lane), "fsh" .. name:sub(-1), lane, values), lane
end)
operation("uadd sadd usub ssub umul smul", INTEGERS, function(case, name, lane)
  local pair = ("{ %s, %s }"):format(case:type(lane), case:type "i1")
  local both =
    case:call(pair, name .. ".with.overflow", lane, { case:input(lane), case:operand(lane) })
  return case:emit("extractvalue %s %s, 1", pair, both), "i1"
end)

operation("fadd fsub fmul fdiv frem", FLOATS, instruction())
operation(
  "fabs sqrt floor ceil trunc round roundeven rint nearbyint canonicalize",
  FLOATS,
  intrinsic(1)
)
operation("minnum maxnum minimum maximum copysign", FLOATS, intrinsic(2))
operation("fma", FLOATS, intrinsic(3))
operation("fmuladd", FLOATS, intrinsic(3, "small"))
operation("oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno", FLOATS, comparison "fcmp ")
operation("fneg", FLOATS, function(case, _, lane)
  return case:emit("fneg %s %s", case:type(lane), case:input(lane)), lane
end)

operation("select", all_lanes, function(case, _, lane)
  local tested = case.random:pick(INTEGERS)
  local condition = case:binary("icmp slt", tested, case:input(tested), case:operand(tested))
  return case:select(condition, lane, case:operand(lane), case:operand(lane)), lane
end)

local function shuffled(case, lane, value)
  local random = case.random
  local start, stride = random:between(0, 2 * case.count), random:pick { 0, 1, 2, -1, false }
  return case:shuffle(lane, value, case:operand(lane), case.count, function(index)
    return (stride and start + index * stride or random:between(0, 99)) % (2 * case.count)
  end)
end

operation("shufflevector", all_lanes, function(case, _, lane)
  return shuffled(case, lane, case:input(lane)), lane
end)
operation("insertelement", all_lanes, function(case, _, lane)
  local type, random = case:type(lane), case.random
  local function index()
    local is_known = random:chance(70)
    return is_known and random:between(0, case.count - 1)
      or case:emit("urem i64 %%round, %d", case.count)
  end
  local scalar = case:emit("extractelement %s %s, i64 %s", type, case:input(lane), index())
  return case:emit(
    "insertelement %s %s, %s %s, i64 %s",
    type,
    case:operand(lane),
    lane,
    scalar,
    index()
  ),
    lane
end)

local function casts_between(from, to)
  local widens = bits_of(from) < bits_of(to)
  if is_float(from) and is_float(to) then return widens and "fpext" or "fptrunc" end
  if is_float(from) then return "fptosi fptoui fptosi.sat fptoui.sat" end
  return is_float(to) and "sitofp uitofp" or widens and "zext sext" or "trunc"
end

for _, from in ipairs(all_lanes) do
  for _, to in ipairs(all_lanes) do
    for _, op in ipairs(from ~= to and words(casts_between(from, to)) or {}) do
      local function make(case)
        if op:find "sat" then return case:saturate(op:sub(1, 6), from, case:input(from), to), to end
        return case:cast(op, from, case:input(from, op:find "^fpto" and op .. " " .. to), to), to
      end
      table.insert(operations, { name = op .. " to " .. to, lane = from, make = make })
    end
  end
end

-- Each user gives what is to be digested: a value, its lane type and, if that changes, its lane
-- count, which is 0 for a scalar.
local users = {}

function users.store(_, value, lane)
  return value, lane
end

function users.add(case, value, lane)
  return case:binary(is_float(lane) and "fadd" or "add", lane, value, case:input(lane)), lane
end

function users.shuffle(case, value, lane)
  return shuffled(case, lane, value), lane
end

function users.lengthen(case, value, lane)
  return case:shuffle(lane, value, case:input(lane), 2 * case.count, tostring), lane, 2 * case.count
end

function users.extract(case, value, lane)
  local index = case.random:between(0, case.count - 1)
  return case:emit("extractelement %s %s, i32 %d", case:type(lane), value, index), lane, 0
end

function users.choose(case, value, lane)
  local chosen = case.random:pick(all_lanes)
  local test = is_float(lane) and "fcmp olt" or "icmp sgt"
  if lane ~= "i1" then value = case:binary(test, lane, value, case:operand(lane)) end
  return case:select(value, chosen, case:operand(chosen), case:operand(chosen)), chosen
end

local function converted(case, value, lane, to)
  if to == lane then return value, lane end
  local op = case.random:pick(words(casts_between(lane, to)))
  if op:find "^fpto" then return case:saturate(op:sub(1, 6), lane, value, to), to end
  return case:cast(op, lane, value, to), to
end

function users.to_integer(case, value, lane)
  return users.add(case, converted(case, value, lane, case.random:pick(INTEGERS)))
end

function users.to_float(case, value, lane)
  return users.add(case, converted(case, value, lane, case.random:pick(FLOATS)))
end

function users.reduce(case, value, lane)
  local names = is_float(lane) and "fmin fmax fminimum fmaximum"
    or "add mul and or xor smin smax umin umax"
  return case:call(lane, "vector.reduce." .. case.random:pick(words(names)), lane, { value }),
    lane,
    0
end

function users.bitcast(case, value, lane)
  if is_float(lane) then
    value = case:select(case:binary("fcmp uno", lane, value, value), lane, "zeroinitializer", value)
  end
  local total, unit = bits_of(lane) * case.count, case.random:pick { 8, 16, 32, 64 }
  if total % unit ~= 0 then unit = total end
  local type = case:type("i" .. unit, total // unit)
  local cast = case:emit("bitcast %s %s to %s", case:type(lane), value, type)
  return case:emit("add %s %s, %s", type, cast, cast), "i" .. unit, total // unit
end

local digest = [[
define i64 @digest.LANE(i64 %count) {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %hash = phi i64 [ 0, %entry ], [ %folded, %loop ]
  %address = getelementptr LANE, ptr @output, i64 %index
  %lane = load LANE, ptr %address
  store LANE zeroinitializer, ptr %address
  WORD
  %mixed = xor i64 %hash, %word
  %product = mul i64 %mixed, 1099511628211
  %high = lshr i64 %product, 29
  %folded = xor i64 %product, %high
  %next = add i64 %index, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret i64 %folded
}]]

local word_of_float = [[
%nan = fcmp uno LANE %lane, %lane
  %number = select i1 %nan, LANE 3.0, LANE %lane
  %bits = bitcast LANE %number to <1 x iBITS>
  %first = extractelement <1 x iBITS> %bits, i32 0
  %wide = zext iBITS %first to i65
  %word = trunc i65 %wide to i64]]

function Case:finish(value, lane, count)
  count = count or self.count
  local function type_of(name)
    return count == 0 and name or self:type(name, count)
  end
  if bits_of(lane) % 8 ~= 0 then
    local whole = "i" .. bits_of(lane) + 8 - bits_of(lane) % 8
    value, lane = self:emit("sext %s %s to %s", type_of(lane), value, type_of(whole)), whole
  end
  table.insert(self.lines, ("  store %s %s, ptr @output"):format(type_of(lane), value))
  local unit = is_float(lane) and lane or "i64"
  self.module:declare("@digest." .. unit, function()
    local text =
      digest:gsub("WORD", { WORD = is_float(unit) and word_of_float or "%word = freeze i64 %lane" })
    return (text:gsub("%u%u%u%u", { LANE = unit, BITS = bits_of(unit) }))
  end)
  -- One unit more shows a store that overruns.
  local units = bits_of(lane) * math.max(count, 1) // bits_of(unit) + 1
  table.insert(self.lines, "  ret i64 " .. self:emit("call i64 @digest.%s(i64 %d)", unit, units))
end

-- All cases, each { operation, count, user, title }.
function sweep.cases()
  local names, cases = {}, {}
  for name in pairs(users) do
    table.insert(names, name)
  end
  table.sort(names)
  for _, each in ipairs(operations) do
    for _, count in ipairs(LANE_COUNTS) do
      for _, user in ipairs(names) do
        local title = ("%s of <%d x %s>, then %s"):format(each.name, count, each.lane, user)
        table.insert(cases, { operation = each, count = count, user = user, title = title })
      end
    end
  end
  return cases
end

-- Case n of the list is `@case_n`, and `@cases` lists them all, up to a null pointer.
function sweep.module(cases, seed)
  local random, texts, declared = new_random(seed), {}, {}
  local module = {}
  function module.declare(_, name, make)
    if not declared[name] then table.insert(texts, (make())) end
    declared[name] = true
  end
  local pointers = {}
  for number, each in ipairs(cases) do
    local case =
      setmetatable({ module = module, random = random, count = each.count, lines = {} }, Case)
    local made = each.operation
    case:finish(users[each.user](case, made.make(case, made.name, made.lane)))
    local body = table.concat(case.lines, "\n")
    table.insert(texts, ("define i64 @case_%d(i64 %%round) {\n%s\n}"):format(number, body))
    pointers[number] = ("ptr @case_%d, "):format(number)
  end
  table.insert(texts, "@output = global [2048 x i8] zeroinitializer, align 1024")
  table.insert(
    texts,
    ("@cases = global [%d x ptr] [%sptr null]\n"):format(#cases + 1, table.concat(pointers))
  )
  return table.concat(texts, "\n")
end

-- A C program that prints a line for each case and round.
sweep.driver = ([[
  #include <stdio.h>
  extern long (*cases[])(long);
  int main(void) {
    for (int index = 0; cases[index]; index++)
      for (int round = 0; round < ROUNDS; round++) printf("%ld\n", cases[index](round));
  }
]]):gsub("ROUNDS", sweep.rounds)

return sweep
