-- Uses of a target's instructions, made from its table alone. Each is a function and a selection rule
-- that puts one instruction there, with whatever others it takes to give it operands and to bring its
-- result into a register.
local Case = require "ldag.prove.case"
local instructions = require "ldag.prove.instructions"
local meaning_of = require "ldag.prove.meaning"
local scopes = require "ldag.rules.scopes"
local types = require "ldag.prove.types"

local uses = { SLOT_BYTES = 32, SLOTS = 16 }

-- Lowering takes such a vector apart before it moves a lane.
local PAIR = "<4 x i64>"

-- The values of an immediate that the encoder takes only under a branch.
local most_as_value = { ["x86-64"] = { condition = 15 } }

local Maker = {}
Maker.__index = Maker

local function pick(list)
  return list[math.random(#list)]
end

local function is_access(instruction)
  return instruction.reads or instruction.writes
end

local function kind_of(operand)
  return operand.class or operand.kind == "bundle" and "operand" or operand.kind
end

-- The type at which a meaning first reads an operand.
function Maker:reading(instruction, index)
  for _, reading in ipairs(meaning_of(self.target, instruction).readings) do
    if reading.operand == index then return reading.type end
  end
end

-- Bundles are told apart by whether they are conditions.
function Maker:suits(producer, consumer, index)
  if producer.result ~= kind_of(consumer.operands[index]) then return false end
  if producer.result ~= "operand" then return true end
  if not self.bundles[producer] then
    local case = Case.new({ phases = { select = true }, target = self.target })
    local node = case:input()
    Case.attempt(
      instructions.become,
      case,
      node,
      scopes.instructions(self.target)["$" .. producer.name]
    )
    self.bundles[producer] = node.result.type
  end
  return (self.bundles[producer] == types.I1) == (self:reading(consumer, index) == types.I1)
end

function Maker:takes_only_data(instruction)
  for _, operand in ipairs(instruction.operands) do
    if not (self.data[operand.class] or operand.kind == "immediate") then return false end
  end
  return true
end

function Maker:producer(consumer, index, depth)
  local found = {}
  for _, other in ipairs(self.modelled) do
    local is_shallow = depth < 2 or other.result == "operand" or self:takes_only_data(other)
    local is_fit = is_shallow
      and not (is_access(other) or other.needs)
      and self:suits(other, consumer, index)
    found[#found + 1] = is_fit and other or nil
  end
  return pick(found)
end

-- The reader with the fewest operands hides the least. An access reads only what nothing else can.
function Maker:consumer(producer)
  local best, place, least = nil, nil, math.huge
  for _, other in ipairs(self.modelled) do
    local cost = #other.operands + (is_access(other) and 10 or 0)
    cost = cost + (self.data[other.result] and 0 or other.result == "operand" and 20 or math.huge)
    for index in ipairs(other.operands) do
      if cost < least and not other.needs and self:suits(producer, other, index) then
        best, place, least = other, index, cost
      end
    end
  end
  return best, place
end

-- The variants of a use share out the range of an instruction's first immediate.
function Maker:immediate(use, instruction, operand, is_first)
  local least, most = operand.minimum or math.mininteger, operand.maximum or math.maxinteger
  most = not use.branches and (most_as_value[self.target] or {})[instruction.name] or most
  for _, other in ipairs(instruction.operands) do
    if other.kind == "symbol" then return 32 end
  end
  local value = ({ least, most, math.max(least, math.min(most, math.random(-40, 70))) })[math.random(
    5
  )] or math.random(least, most)
  if is_first and most - 32 < least then
    local share = (most - least) // use.count + 1
    value = least + ((use.variant - 1) * share + math.random(share) - 1) % (most - least + 1)
  end
  return value // (operand.multiple or 1) * (operand.multiple or 1)
end

function Maker:operand(use, instruction, index, depth)
  local operand, reading = instruction.operands[index], self:reading(instruction, index)
  if operand.kind == "symbol" then
    if not reading then return "g" end
    local words = {}
    for word = 1, math.max(types.total_bits(reading) // 64, 2) do
      words[word] = self.random_word(true)
    end
    return ("pool_address([%s]<i64>)"):format(table.concat(words, ", "))
  elseif not self.data[operand.class] then
    return self:call(use, self:producer(instruction, index, depth), depth + 1)
  end
  local word = self.data[operand.class]
  table.insert(use.inputs, word == "double" and reading == types.float(32) and "float" or word)
  return "v" .. #use.inputs
end

function Maker:call(use, instruction, depth, given)
  local operands, is_first = given or {}, true
  for index, operand in ipairs(instruction.operands) do
    if operand.kind == "immediate" then
      operands[index], is_first = self:immediate(use, instruction, operand, is_first), false
    end
    operands[index] = operands[index] or self:operand(use, instruction, index, depth)
  end
  use.has_floats = use.has_floats
    or instruction.meaning:find "float"
    or instruction.meaning:find "double"
  local is_sized = not self:is_sized_by_use(instruction)
  local size = is_sized and "" or ("{bits = %d}"):format(4 << use.variant)
  return ("$%s%s(%s)"):format(instruction.name, size, table.concat(operands, ", "))
end

function Maker.is_sized_by_use(_, instruction)
  local meaning = instruction.meaning
  return (meaning:find "atomic_" or meaning:find "cmpxchg") and not meaning:find "bits"
end

function Maker:variants(instruction)
  if self:is_sized_by_use(instruction) then return 4 end
  if instruction.result and not self.data[instruction.result] then return 8 end
  for _, operand in ipairs(instruction.operands) do
    if not self.data[operand.class] and not is_access(instruction) then return 3 end
  end
  return 1
end

function Maker:use(subject, variant, count)
  local use = { subject = subject, inputs = { "i64" }, variant = variant, count = count }
  use.branches = subject.terminator
  local text, outer = self:call(use, subject, 0), subject
  while outer.result and not self.data[outer.result] do
    local consumer, index = self:consumer(outer)
    text, outer = self:call(use, consumer, 1, { [index] = text }), consumer
  end
  use.type = self.data[outer.result] or "i64"
  use.text = (outer.result or use.branches) and "=> " .. text or ("local s = %s => v1"):format(text)
  return use
end

-- The rule's pattern is a chain of differences, in which each input shows.
local function spell(use, number)
  local pattern, body = "@g", { "%c0 = ptrtoint ptr @buffer to i64" }
  local function add(format, ...)
    table.insert(body, format:format(...))
  end
  for index, word in ipairs(use.inputs) do
    local value, part = "%v" .. index, ("v%d<%s>"):format(index, word:match "[^<>]+")
    add("%%p%d = getelementptr i8, ptr %%in, i64 %d", index, (index - 1) * uses.SLOT_BYTES)
    add("%s = load %s, ptr %%p%d, align 1", value, word, index)
    if word == "float" then
      add("%sb = bitcast float %s to i32\n%si = zext i32 %sb to i64", value, value, value, value)
      part = ("zext(bitcast<i32>(%s))"):format(part)
    elseif word == "double" then
      add("%si = bitcast double %s to i64", value, value)
      part = ("bitcast(%s)"):format(part)
    elseif word ~= "i64" then
      add("%si = extractelement %s %s, i32 0", value, word, value)
      if word == PAIR then part = ("shufflevector(%s, _, _)"):format(part) end
      part = ("extractelement(%s, _)"):format(part)
    end
    add("%%c%d = sub i64 %s%s, %%c%d", index, value, word == "i64" and "" or "i", index - 1)
    pattern = ("sub<i64>(%s, %s)"):format(part, pattern)
  end
  add("%%r = sub i64 %d, %%c%d", number, #use.inputs)
  pattern = ("sub<i64>(%d, %s)"):format(number, pattern)
  if use.branches then
    add "%%t = trunc i64 %%r to i1\nbr i1 %%t, label %%yes, label %%no"
    add "no: ret void\nyes: store i64 1, ptr %%out"
    pattern = ("br(trunc(%s))"):format(pattern)
  elseif use.type == "i64" then
    add "store i64 %%r, ptr %%out"
  elseif use.type == PAIR then
    add(
      "%%old = load %s, ptr %%in, align 1\n%%first = insertelement %s poison, i64 %%r, i32 0",
      PAIR,
      PAIR
    )
    add("%%all = shufflevector %s %%first, %s poison, <4 x i32> zeroinitializer", PAIR, PAIR)
    add("%%t = add %s %%old, %%all\nstore %s %%t, ptr %%out, align 1", PAIR, PAIR)
    pattern = ("add<4 x i64>(_, splat(%s))"):format(pattern)
  else
    local cast = use.type == "double" and "bitcast i64 %r to double"
      or ("insertelement %s %%old, i64 %%r, i32 1"):format(use.type)
    add("%%old = load %s, ptr %%in, align 1", use.type)
    add("%%t = %s\nstore %s %%t, ptr %%out, align 1", cast, use.type)
    local root = use.type == "double" and "bitcast<%s>(%s)" or "insertelement<%s>(_, %s, _)"
    pattern = root:format(use.type:match "[^<>]+", pattern)
  end
  use.name = "case" .. number
  use.rule = ('rule "%s" [[ %s %s ]]'):format(use.name, pattern, use.text)
  use.ir = ("define void @%s(ptr %%in, ptr %%out) %s {\n%s\nret void\n}"):format(
    use.name,
    ('"target-features"="+%s%s"'):format(
      use.subject.needs or "",
      use.type == PAIR and ",+avx2" or ""
    ),
    table.concat(body, "\n")
  )
end

-- Gives a list of { subject, name, rule, ir, text, inputs, type, has_floats }.
function uses.of(target, random_word)
  local description = require("ldag.targets." .. target)
  local self =
    { target = target, random_word = random_word, modelled = {}, data = {}, bundles = {} }
  setmetatable(self, Maker)
  for _, class in ipairs(description.classes) do
    for _, name in ipairs(class.types) do
      if name == "double" or name:find "i64" then self.data[class.name] = name end
    end
  end
  for _, instruction in ipairs(description.instructions) do
    self.modelled[#self.modelled + 1] = instruction.meaning and instruction or nil
  end
  local list = {}
  for _, instruction in ipairs(self.modelled) do
    -- Those of an extension are many and alike, so only a run with its own seed tries them all.
    local is_tried = not instruction.needs or os.getenv "LDAG_SEED" or math.random(4) == 1
    local count = is_tried and self:variants(instruction) or 0
    for variant = 1, count do
      list[#list + 1] = self:use(instruction, variant, count)
      spell(list[#list], #list)
    end
  end
  return list
end

return uses
