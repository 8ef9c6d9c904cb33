-- Random bodies for spec/support/disagreement.lua: loops that walk through memory, words that are put
-- together or taken apart, and long arithmetic. All are defined for every input.
local random_source = require "spec.support.random"

local generator = {}

-- Every body starts from the same memory, and its result covers all of that.
generator.prelude = [[
  @memory = global [WORDS x i64] zeroinitializer, align 16
  declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
  define internal void @fill(i64 %seed, i64 %words) noinline {
  entry:
    br label %loop
  loop:
    %i = phi i64 [0, %entry], [%next, %loop]
    %x = phi i64 [%seed, %entry], [%y, %loop]
    %product = mul i64 %x, 6364136223846793005
    %y = add i64 %product, 1442695040888963407
    %p = getelementptr i64, ptr @memory, i64 %i
    store i64 %y, ptr %p
    %next = add i64 %i, 1
    %more = icmp ne i64 %next, %words
    br i1 %more, label %loop, label %done
  done:
    ret void
  }
  define internal i64 @digest(i64 %seed, i64 %words) noinline {
  entry:
    br label %loop
  loop:
    %i = phi i64 [0, %entry], [%next, %loop]
    %x = phi i64 [%seed, %entry], [%y, %loop]
    %p = getelementptr i64, ptr @memory, i64 %i
    %word = load i64, ptr %p
    %product = mul i64 %x, 1099511628211
    %y = add i64 %product, %word
    %next = add i64 %i, 1
    %more = icmp ne i64 %next, %words
    br i1 %more, label %loop, label %done
  done:
    ret i64 %y
  }]]
local LOOP_WORDS, FEW_WORDS, MOST_ROUNDS = 1024, 8, 14
generator.prelude = generator.prelude:gsub("WORDS", LOOP_WORDS)

local Body = {}
Body.__index = Body

local function new_body(seed, words)
  local self = setmetatable({ random = random_source(seed), count = 0, words = words }, Body)
  self:label "entry"
  self:line("call void @fill(i64 %%b, i64 %d)", words)
  return self
end

function Body:line(format, ...)
  self[#self + 1] = format:format(...)
end

function Body:name()
  self.count = self.count + 1
  return "v" .. self.count
end

function Body:label(name)
  self:line("%s:", name)
  self.block = name
end

function Body:value(format, ...)
  local name = "%" .. self:name()
  self:line("%s = %s", name, format:format(...))
  return name
end

function Body:resize(value, from, to, extension)
  if from == to then return value end
  return self:value(
    "%s i%d %s to i%d",
    from > to and "trunc" or extension or "zext",
    from,
    value,
    to
  )
end

function Body:mix(sum, value)
  return self:value("add i64 %s, %s", self:value("mul i64 %s, 31", sum), value)
end

function Body:at(base, offset)
  return self:value("getelementptr i8, ptr %s, i64 %s", base, offset)
end

function Body:finish(sum)
  self:line("%%r = call i64 @digest(i64 %s, i64 %d)", sum, self.words)
  return table.concat(self, "\n")
end

-- A number from `least` on that so many bits of an input give.
function Body:few_bits(least, bits)
  local shifted =
    self:value("lshr i64 %s, %d", self.random:pick { "%a", "%b" }, self.random:between(0, 9))
  return self:value("add i64 %s, %d", self:value("and i64 %s, %d", shifted, (1 << bits) - 1), least)
end

-- Loops.

-- A counter is { type, start, step, size }, where `size` bounds its step. A tame one stays near 0.
function Body:counter(is_tested)
  local random = self.random
  local step = random:pick { 1, 1, 1, 2, 3, 4, 8, 12, 64, 128 } * random:pick { 1, 1, -1 }
  local counter = { type = random:pick { "i64", "i64", "i64", "ptr", "i32" }, step = step }
  counter.size, counter.phi, counter.next = math.abs(step), "%" .. self:name(), "%" .. self:name()
  counter.is_tame = random:chance(70)
  if counter.type == "ptr" then
    counter.start, counter.is_tame = self:at(self.middle, self:few_bits(0, 3)), true
  elseif counter.is_tame then
    counter.start = random:pick { 0, 0, 1, 4, self:few_bits(0, 3) }
  else
    local edge = random:pick { "%a", -20, 0x7ffffff0, 0xfffffff0, math.maxinteger - 20 }
    counter.start = self:value("add i64 %s, %s", edge, self:few_bits(0, 5))
  end
  if counter.type == "i32" then counter.start = self:resize(counter.start, 64, 32) end
  if not is_tested and counter.type ~= "i32" and random:chance(25) then
    counter.step, counter.size = self:few_bits(-3, 3), 4
  end
  counter.flags = counter.is_tame and counter.type ~= "ptr" and random:pick { "", "nsw" } or ""
  if counter.flags ~= "" and tonumber(counter.step) and step > 0 then counter.flags = "nuw nsw" end
  return counter
end

local function stepped(counter, from, step, flags)
  if counter.type == "ptr" then return ("getelementptr i8, ptr %s, i64 %s"):format(from, step) end
  return ("add %s %s %s, %s"):format(flags or "", counter.type, from, step)
end

-- Makes the bound in front of the loop. Gives a function that makes the test, and whether that is
-- sure to end the loop.
function Body:test(counter)
  local random, type = self.random, counter.type
  local distance =
    self:value("mul i64 %s, %d", self:few_bits(random:pick { 1, 5 }, 3), counter.step)
  local order = (random:chance(50) and "s" or "u") .. (counter.step > 0 and "lt" or "gt")
  local predicate = random:pick { "ne", "ne", "ne", order, order, (order:gsub("t$", "e")) }
  local is_exact = random:chance(70)
  if not is_exact then
    distance = self:value("add i64 %s, %s", distance, self:few_bits(random:pick { -2, -30 }, 2))
  end
  distance = self:resize(distance, 64, type == "i32" and 32 or 64)
  local bound = self:value("%s", stepped(counter, counter.start, distance))
  local is_cut = type == "i64" and random:chance(15)
  if is_cut then
    bound, type = self:resize(bound, 64, 32), "i32"
  end
  local function make()
    local tested = random:pick { counter.next, counter.next, counter.phi }
    if is_cut then tested = self:resize(tested, 64, 32) end
    if random:chance(75) then
      return self:value("icmp %s %s %s, %s", predicate, type, tested, bound)
    end
    local swapped = predicate:gsub("[lg]", { l = "g", g = "l" })
    return self:value("icmp %s %s %s, %s", swapped, type, bound, tested)
  end
  local cannot_wrap = counter.is_tame and (type == "ptr" or predicate:find "^s" or counter.step > 0)
  local is_unsigned_miss = not is_exact and type ~= "ptr" and predicate:find "^u"
  return make,
    predicate == "ne" and is_exact or predicate ~= "ne" and cannot_wrap and not is_unsigned_miss
end

-- Gives a function that makes an address which moves with a counter, plus some elements.
function Body:walk(loop)
  local random = self.random
  local counter, other = random:pick(loop.counters), random:pick(loop.counters)
  local base = random:pick { self.middle, self:at(self.middle, self:few_bits(-16, 5)) }
  local scale = random:pick { 1, 2, 4, 8, 12, -4, self:few_bits(-3, 3), -1 }
  if counter.size > 12 then scale = random:pick { 1, -1 } end
  local adds_other = other.type == "i64"
    and other.is_tame
    and other.size <= 12
    and random:chance(20)
  local form = random:between(1, 4)
  return function(elements)
    local value = random:chance(85) and counter.phi
      or counter.is_stepped and counter.next
      or counter.phi
    if counter.lagging and random:chance(50) then value = counter.lagging end
    if counter.type == "ptr" then return self:at(value, elements * 4) end
    if not counter.is_tame then
      value = self:value("sub %s %s, %s", counter.type, value, counter.start)
    end
    if counter.type == "i32" then value = self:resize(value, 32, 64, "sext") end
    value = self:value(form == 1 and "sub i64 %s, %d" or "add i64 %s, %d", value, elements)
    if form == 2 then value = self:value("xor i64 %s, -1", value) end
    local address = self:at(base, self:value("mul i64 %s, %s", value, scale))
    return adds_other and self:at(address, other.phi) or address
  end
end

function Body:accesses(walks, sum, most)
  local random = self.random
  for _ = 1, random:between(0, most) do
    local address = random:pick(walks)(random:pick { 0, 0, 0, 1, 2, 3, -1 })
    local bits = random:pick { 8, 16, 32, 64, 64 }
    if random:chance(8) then
      local pair = self:value("load <2 x i64>, ptr %s, align 1", address)
      sum = self:mix(sum, self:value("extractelement <2 x i64> %s, i32 1", pair))
    elseif random:chance(8) then
      local number =
        self:value("fneg double %s", self:value("load double, ptr %s, align 1", address))
      self:line("store double %s, ptr %s, align 1", number, random:pick(walks)(0))
    elseif random:chance(8) then
      self:line("call void @llvm.prefetch.p0(ptr %s, i32 0, i32 3, i32 1)", address)
    elseif random:chance(35) then
      self:line("store i%d %s, ptr %s, align 1", bits, self:resize(sum, 64, bits), address)
    else
      local loaded = self:value("load i%d, ptr %s, align 1", bits, address)
      sum = self:mix(sum, self:resize(loaded, bits, 64, random:pick { "zext", "sext" }))
    end
  end
  return sum
end

function Body:step(counter)
  if counter.is_stepped then return end
  self:line("%s = %s", counter.next, stepped(counter, counter.phi, counter.step, counter.flags))
  counter.is_stepped = true
end

function Body:loop(first_sum)
  local random, loop, walks = self.random, { counters = {} }, {}
  for index = 1, random:pick { 1, 1, 2, 3 } do
    loop.counters[index] = self:counter(index == 1)
  end
  local make_test, is_sure = self:test(loop.counters[1])
  for index = 1, random:between(1, 4) do
    walks[index] = self:walk(loop)
  end
  local phis = {}
  for _, counter in ipairs(loop.counters) do
    phis[#phis + 1] = { counter.phi, counter.type, counter.start, counter.next }
    if counter.type == "i64" and tonumber(counter.step) and random:chance(15) then
      local start = tonumber(counter.start)
        and counter.start - counter.step + random:pick { 0, 0, 1 }
      counter.lagging = start and "%" .. self:name() or nil
      phis[#phis + 1] = start and { counter.lagging, "i64", start, counter.phi } or nil
    end
  end
  local header, side, latch, exit = self:name(), self:name(), self:name(), self:name()
  local sum, last_sum, round = "%" .. self:name(), "%" .. self:name(), "%" .. self:name()
  local has_guard = not is_sure or random:chance(10)
  phis[#phis + 1] = { sum, "i64", first_sum, last_sum }
  phis[#phis + 1] = { round, "i8", 0, round .. ".next" }
  local entry = self.block
  self:line("br label %%%s", header)
  self:label(header)
  for _, phi in ipairs(phis) do
    self:line("%s = phi %s [%s, %%%s], [%s, %%%s]", phi[1], phi[2], phi[3], entry, phi[4], latch)
  end
  self:line("%s.next = add i8 %s, 1", round, round)
  if random:chance(30) then self:step(random:pick(loop.counters)) end
  local early_sum = self:accesses(walks, sum, 4)
  if has_guard then
    local rest = self:name()
    self:line(
      "br i1 %s, label %%%s, label %%%s",
      self:value("icmp eq i8 %s, %d", round, MOST_ROUNDS),
      exit,
      rest
    )
    self:label(rest)
  end
  local fork = self.block
  local is_odd = random:chance(40) and self:value("trunc i64 %s to i1", early_sum) or "false"
  self:line("br i1 %s, label %%%s, label %%%s", is_odd, side, latch)
  self:label(side)
  local side_sum = self:accesses(walks, early_sum, 2)
  self:line("br label %%%s", latch)
  self:label(latch)
  sum = self:value("phi i64 [%s, %%%s], [%s, %%%s]", early_sum, fork, side_sum, side)
  self:line("%s = add i64 %s, 1", last_sum, self:accesses(walks, sum, 2))
  for _, counter in ipairs(loop.counters) do
    self:step(counter)
  end
  if random:chance(50) then
    self:line("br i1 %s, label %%%s, label %%%s", make_test(), header, exit)
  else
    self:line(
      "br i1 %s, label %%%s, label %%%s",
      self:value("xor i1 %s, true", make_test()),
      exit,
      header
    )
  end
  self:label(exit)
  sum = has_guard
      and self:value("phi i64 [%s, %%%s], [%s, %%%s]", early_sum, header, last_sum, latch)
    or last_sum
  for _, counter in ipairs(loop.counters) do
    local value = has_guard and counter.phi or random:pick { counter.phi, counter.next }
    if random:chance(40) then
      sum = self:mix(
        sum,
        counter.type == "ptr" and self:resize(self:value("load i8, ptr %s", value), 8, 64)
          or self:resize(value, counter.type == "i32" and 32 or 64, 64)
      )
    end
  end
  return sum
end

function generator.loops(seed)
  local body = new_body(seed, LOOP_WORDS)
  body.middle = ("getelementptr (i64, ptr @memory, i64 %d)"):format(LOOP_WORDS // 2)
  local sum = body:loop "%a"
  if body.random:chance(50) then return body:finish(body:loop(sum)) end
  local entry = body.block
  body:line "br label %%outer"
  body:label "outer"
  body:line("%%turn = phi i64 [0, %%%s], [%%turn.next, %%again]", entry)
  body:line("%%carried = phi i64 [%s, %%%s], [%%last, %%again]", sum, entry)
  body:line("%%last = add i64 %s, %%turn", body:loop "%carried")
  body:line "br label %%again\nagain:\n%%turn.next = add i64 %%turn, 1"
  body:line("br i1 %s, label %%outer, label %%end\nend:", body:value "icmp ult i64 %%turn, 1")
  return body:finish "%last"
end

-- Words. Each is nearly a whole one, or has a store in the way.

function Body:pieces()
  local random, pieces = self.random, {}
  local width = random:pick { 16, 32, 32, 64, 64 }
  local bits = random:pick { 8, 8, 8, width // 2, math.max(8, width // 4) }
  local count, is_reversed = width // bits, random:chance(60)
  for index = 0, count - 1 do
    local shift = bits * (is_reversed and count - 1 - index or index)
    if random:chance(4) then shift = 8 * random:between(0, width // 8 - 1) end
    local offset = index * bits // 8 + (random:chance(4) and 1 or 0)
    if random:chance(96) then table.insert(pieces, { shift = shift, offset = offset }) end
  end
  for index = 2, random:chance(40) and #pieces or 0 do
    local other = random:between(1, index)
    pieces[index], pieces[other] = pieces[other], pieces[index]
  end
  return pieces, width, bits
end

function Body:disturb(base, sum)
  if not self.random:chance(5) then return end
  self:line(
    "store i8 %s, ptr %s",
    self:resize(sum, 64, 8),
    self:at(base, self.random:pick { 1, 3, 20, self:few_bits(0, 2) })
  )
end

function Body:gather(base, sum)
  local random = self.random
  local pieces, width, bits = self:pieces()
  local word, is_nested =
    random:chance(85) and "0" or self:resize(sum, 64, width), random:chance(25)
  for _, piece in ipairs(pieces) do
    local loaded = self:value("load i%d, ptr %s, align 1", bits, self:at(base, piece.offset))
    local term = self:resize(loaded, bits, width, random:chance(3) and "sext" or "zext")
    if is_nested then
      word = self:value("shl i%d %s, %d", width, word, random:chance(95) and bits or 4)
    else
      term = self:value("shl i%d %s, %d", width, term, piece.shift)
    end
    word = self:value("or i%d %s, %s", width, word, term)
    self:disturb(base, sum)
    if random:chance(3) then sum = self:mix(sum, self:resize(word, width, 64)) end
  end
  return self:mix(sum, self:resize(word, width, 64))
end

function Body:scatter(base, sum)
  local pieces, width, bits = self:pieces()
  local word = self:resize(sum, 64, self.random:chance(70) and width or 64)
  width = word == sum and 64 or width
  for _, piece in ipairs(pieces) do
    local field = self:resize(self:value("lshr i%d %s, %d", width, word, piece.shift), width, bits)
    self:line("store i%d %s, ptr %s, align 1", bits, field, self:at(base, piece.offset))
    self:disturb(base, sum)
  end
  return sum
end

function Body:replace_field(base, sum)
  local random = self.random
  local width = random:pick { 16, 32, 64 }
  local bits = random:pick { 8, width // 2, width // 2, 7 }
  local start = random:chance(90) and bits * random:between(0, width // bits - 1) or 4
  local mask = (1 << bits) - 1 << start
  local old = self:value("load i%d, ptr %s, align 1", width, base)
  self:disturb(base, sum)
  local function masked(value, by)
    return self:value("and i%d %s, %s", width, value, self:resize(by, 64, width))
  end
  local field =
    masked(self:resize(sum, 64, width), random:pick { mask, mask, mask, 0, mask << 1 | mask })
  self:line(
    "store i%d %s, ptr %s, align 1",
    width,
    self:value("or i%d %s, %s", width, masked(old, ~mask), field),
    base
  )
  return sum
end

function generator.words(seed)
  local body, sum = new_body(seed, FEW_WORDS), "%a"
  for _ = 1, 4 do
    local kind = body.random:pick { body.gather, body.gather, body.scatter, body.replace_field }
    sum = kind(body, body:at("@memory", body:few_bits(0, 4)), sum)
  end
  return body:finish(sum)
end

-- Long arithmetic, in one block with more values than any target has registers.

local pairings = {
  function(body, x, y)
    local width = body.random:pick { 32, 64 }
    local sign = body.random:pick { "u", "s" }
    local divisor = body:value("or i64 %s, 2", body:value("and i64 %s, -4", y))
    x, y = body:resize(x, 64, width), body:resize(divisor, 64, width)
    local ops = body.random:pick { { "div", "rem" }, { "rem", "div" } }
    local first = body:value("%s%s i%d %s, %s", sign, ops[1], width, x, y)
    local second = body:value("%s%s i%d %s, %s", sign, ops[2], width, x, y)
    return body:resize(first, width, 64), body:resize(second, width, 64)
  end,
  function(body, x, y)
    local name = body.random:pick { "uadd", "sadd", "usub", "ssub", "umul" }
    local both = body:value("call {i64, i1} @llvm.%s.with.overflow.i64(i64 %s, i64 %s)", name, x, y)
    local overflows = body:value("extractvalue {i64, i1} %s, 1", both)
    return body:value("extractvalue {i64, i1} %s, 0", both), body:resize(overflows, 1, 64)
  end,
  function(body, x, y)
    local random = body.random
    local result = body:value("%s i64 %s, %s", random:pick { "add", "sub" }, x, y)
    local left, right =
      table.unpack(random:pick { { x, y }, { y, x }, { result, x }, { y, result } })
    local holds =
      body:value("icmp %s i64 %s, %s", random:pick { "ult", "ugt", "slt", "eq" }, left, right)
    return result, body:value("select i1 %s, i64 %s, i64 %s", holds, result, y)
  end,
}

function generator.arithmetic(seed)
  local body, words, wides = new_body(seed, FEW_WORDS), { "%a", "%b" }, {}
  local random = body.random
  local width = random:pick { 128, 128, 128, 192 }
  local function widened(extension)
    return body:resize(random:pick(words), 64, width, extension)
  end
  for _ = 1, random:pick { 8, 25, 50 } do
    local kind, place =
      random:between(1, 10), body:at("@memory", 8 * random:between(0, FEW_WORDS - 1))
    if kind <= 2 then
      words[#words + 1] = body:value("load i64, ptr %s", place)
    elseif kind <= 3 then
      body:line("store i64 %s, ptr %s", random:pick(words), place)
    elseif kind <= 5 then
      local first, second = random:pick(pairings)(body, random:pick(words), random:pick(words))
      table.move({ first, second }, 1, 2, #words + 1, words)
    elseif kind <= 7 or not wides[1] then
      local extension = random:pick { "zext", "zext", "sext" }
      wides[#wides + 1] =
        body:value("mul i%d %s, %s", width, widened(extension), widened(extension))
    else
      local other = random:chance(60) and random:pick(wides) or widened "zext"
      local op = random:pick { "add", "add", "sub" }
      wides[#wides + 1] = body:value("%s i%d %s, %s", op, width, random:pick(wides), other)
    end
  end
  local sum = "%a"
  for _, wide in ipairs(wides) do
    words[#words + 1] =
      body:resize(body:value("lshr i%d %s, %d", width, wide, width - 64), width, 64)
    if random:chance(70) then words[#words + 1] = body:resize(wide, width, 64) end
  end
  for _, word in ipairs(words) do
    sum = body:mix(sum, word)
  end
  return body:finish(sum)
end

for _, name in ipairs { "uadd", "sadd", "usub", "ssub", "umul" } do
  local declaration = "\ndeclare {i64, i1} @llvm.%s.with.overflow.i64(i64, i64)"
  generator.prelude = generator.prelude .. declaration:format(name)
end

return generator
