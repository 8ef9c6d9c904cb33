-- A random graph for a rule, as a function of the builder's, and inputs to call it with.
--
-- Every pointer leads into one block of memory. Its first part is what the pattern's accesses reach;
-- the rest receives the values that have a second use.
local guards = require "spec.property.guards"
local opcodes = require "ldag.opcodes"
local shapes = require "spec.property.shapes"
local typing = require "spec.property.typing"

local cases = { memory_size = 256 }

local object_size, pointer_start, first_extra, max_parameters = 128, 48, 160, 20

local exact_flags =
  { nuw = 20, nsw = 20, exact = 15, disjoint = 15, nneg = 15, zero_poison = 40, volatile = 4 }
local graph_only = { vscale = true }
local arbitrary = { undef = true, aext = true, xload = true, masked_xload = true, freeze = true }

-- Where these are all that a graph has, each bit that is arbitrary stays in a place of its own.
local bitwise = {}
for name in
  ("band bor bxor shl lshr ashr zext sext aext trunc sext_inreg bswap store ptradd"):gmatch "%S+"
do
  bitwise[name] = true
end

local function draw_flags(random, terms)
  for _, term in ipairs(terms) do
    for _, flag in ipairs(opcodes.by_name[term.op].flags) do
      local percent = not term.op:find "^f" and exact_flags[flag]
      if percent and random:chance(percent) then term.flags[flag] = true end
    end
  end
end

-- Second uses, stores that may be in the way, and edges between blocks.
local function draw_surroundings(case)
  local random, extras = case.random, 0
  for _, term in ipairs(case.terms) do
    local opcode = opcodes.by_name[term.op]
    local has_value = term[1] and term.lane.kind == "integer" and term ~= case.root
    if
      has_value
      and extras < 3
      and random:chance(term.is_kept and 100 or term.one_use and 4 or 15)
    then
      term.extra_place, extras = first_extra + typing.max_bytes * extras, extras + 1
    end
    term.is_followed_by_store = opcode.reads and random:chance(10) and random:between(-2, 6)
    term.starts_block = term[1] and random:chance(4)
    if
      term.op == "const"
      and term.shape.count > 1
      and term.may_have_lanes
      and random:chance(50)
    then
      local is_mask, ones = term.lane.kind == "integer" and random:chance(30), random:between(0, 1)
      term.lanes = {}
      for lane = 1, term.shape.count do
        local half = (lane - 1) * 2 // term.shape.count
        term.lanes[lane] = is_mask and (half == ones and -1 or 0) or guards.draw(random, term)
      end
    end
  end
  case.drops_result = opcodes.by_name[case.root.op].typing == "atomic" and random:chance(40)
  case.asks_cpu = case.asks_cpu or random:chance(15)
  case.loads_first, case.alignment = random:chance(70), random:pick { 1, 1, 16 }
end

-- The bits of a NaN that an operation makes are not defined, so where they would show it is poison.
local function rule_out_nan(term)
  for _, flag in ipairs(opcodes.by_name[term.op].flags) do
    if flag == "nnan" then term.flags.nnan = true end
  end
end

-- The ABI extends a narrow argument, so it arrives in a word whose other bits are anything.
local function carrier_of(term)
  if term.lane.kind ~= "integer" or term.lane.bits >= 64 or term.shape.count > 0 then
    return term
  end
  return { carries = term, lane = { kind = "integer", bits = 64 }, shape = term.shape }
end

local function summarize(case)
  local parameters, arbitrary_count, is_dirty = {}, 0, case.random:chance(50)
  for _, term in ipairs(case.terms) do
    local opcode = opcodes.by_name[term.op]
    if term.op == "parameter" then
      parameters[#parameters + 1] = is_dirty and carrier_of(term) or term
    end
    if term.op == "const" and not term.picks_from then guards.value_of(case.random, term) end
    if term.picks_from then term.lanes = guards.picks_of(case.random, term) end
    if arbitrary[term.op] then arbitrary_count = arbitrary_count + 1 end
    if opcode.typing == "atomic" or term.ordering or term.flags.atomic then case.alignment = 16 end
    local value = term.op == "store" and term[1] or term
    if
      term.ordering
      and (
        value.shape.count > 0
        or value.lane.bits > 64
        or value.lane.bits & value.lane.bits - 1 ~= 0
      )
    then
      shapes.give_up()
    end
    case.mixes_bits = case.mixes_bits
      or term[1] and not bitwise[term.op] and not opcode.reads
      or term[2] and term[2].is_amount and term[2].op ~= "const"
    -- QEMU 7 lets a lane that is not a number spoil the others in `xvcvspsxws` and its like.
    case.converts_lanes = case.converts_lanes
      or opcode.typing == "from_float" and term.shape.count > 0
    case.has_memory = case.has_memory or shapes.address_index(term) or term.extra_place
    case.has_byte_order = case.has_byte_order or case.has_memory or term.op == "bitcast"
    case.is_graph_only = case.is_graph_only
      or graph_only[term.op]
      or opcode.typing == "masked_load"
      or typing.name(term):find "half"
    case.rounds_freely = case.rounds_freely
      or term.op == "fmuladd"
      or term.flags.arcp
      or term.flags.reassoc
      or term.flags.contract
    case.ignores_zero_sign = case.ignores_zero_sign or term.flags.nsz or term.op:find "num$"
    local shown = term.op == "copysign" and term[2]
      or (term.op == "bitcast" or term.op == "store") and term[1]
    if shown and shown.lane.kind == "float" then rule_out_nan(shown) end
  end
  if #parameters > max_parameters then shapes.give_up() end
  case.parameters, case.arbitrary_count = parameters, arbitrary_count
  local result = not case.drops_result and case.root.lane.kind ~= "void" and case.root
  case.result = case.root.op == "br"
      and { lane = { kind = "integer", bits = 32 }, shape = { count = 0 } }
    or result
    or nil
end

local function try_case(random, rule, library, with_context)
  local case = shapes.new_case(random, rule.tree, library, with_context)
  case.random, case.rule = random, rule
  case.odd_percent, case.vector_percent = rule.is_late and 4 or 30, random:chance(25) and 90 or 3
  typing.assign(case)
  draw_flags(random, case.terms)
  for _, term in ipairs(case.terms) do
    term.literals = term.op == "const" and rule.literals[1] and rule.literals
    if term.op == "global_address" then
      term.dso_local, term.thread_model = random:chance(60), random:pick { 0, 0, 0, 1 }
    end
  end
  -- Near misses are worth running too: the rule must leave them right.
  if not guards.satisfy(case, random:chance(8) and 0 or 40) and random:chance(70) then
    shapes.give_up()
  end
  draw_surroundings(case)
  summarize(case)
  return case
end

-- Gives nil if several tries lead nowhere.
function cases.new(random, rule, library, with_context)
  for _ = 1, 8 do
    local made, case = xpcall(try_case, function(problem)
      return problem == shapes.dead_end and problem or debug.traceback(problem)
    end, random, rule, library, with_context)
    if made then return case end
    if case ~= shapes.dead_end then error(("%s: %s"):format(rule.name, case), 0) end
  end
end

local Builder = {}
Builder.__index = Builder

function Builder:parameter(term)
  local f, value, width = self.f, self.arguments[term], term.lane.bits
  local mask = width < 64 and (1 << width) - 1 or -1
  if term.lane.kind ~= "integer" then return value end
  if term.sign_bits then value = f:ashr(value, math.max(0, math.min(term.sign_bits, width) - 1)) end
  if term.known_one then value = f:bor(value, term.known_one & mask) end
  if term.known_zero then value = f:band(value, ~term.known_zero & mask) end
  return term.well_defined and f:freeze(value) or value
end

-- A variable or a slot starts as a copy of the memory, and is copied back at the end.
function Builder:object(term)
  local f = self.f
  local options =
    { internal = term.dso_local ~= false, thread_local = (term.thread_model or 0) ~= 0, align = 16 }
  local address = term.op == "frame_slot" and f:slot(object_size)
    or f.module:data(("%s.%d"):format(f.name, #self.objects), object_size, options)
  f:memcpy(address, self.memory, object_size, { volatile = true })
  table.insert(self.objects, address)
  return address
end

-- Two ways to one block. `fill(1)` and `fill(2)` build what is on each.
function Builder:diamond(fill)
  local f = self.f
  local arms, join = { f:block(), f:block() }, f:block()
  f:br(self.fork, arms[1], arms[2])
  for index, arm in ipairs(arms) do
    f:enter(arm)
    fill(index)
    f:br(join)
  end
  f:enter(join)
end

local function has_phi_below(term)
  for _, operand in ipairs(term) do
    if operand.op == "phi" or has_phi_below(operand) then return true end
  end
  return false
end

-- As many phis as can be share one block.
function Builder:phi(wanted)
  local f, group = self.f, {}
  for _, term in ipairs(self.case.terms) do
    if
      term.op == "phi"
      and not self.values[term]
      and (term == wanted or not has_phi_below(term))
    then
      group[#group + 1] = { term = term, self:value(term[1]), self:value(term[#term]) }
      group[#group].variable = f:var(group[#group][1])
    end
  end
  self:diamond(function(arm)
    for _, member in ipairs(group) do
      f:set(member.variable, member[arm])
    end
  end)
  for _, member in ipairs(group) do
    self.values[member.term] = f:get(member.variable)
  end
  return self.values[wanted]
end

local orderings = { "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst" }

function Builder:options(term)
  local opcode, options = opcodes.by_name[term.op], {}
  for flag in pairs(term.flags) do
    options[flag] = true
  end
  if opcode.attribute and opcode.typing ~= "other" then
    options.bits = typing.attribute_bits(term)
  end
  if shapes.address_index(term) then
    local bytes = options.bits
      * math.max((term.op == "store" and term[1] or term).shape.count, 1)
      // 8
    options.align = math.min(self.case.alignment, bytes & -bytes)
  end
  options.ordering = orderings[term.ordering]
  return options
end

function Builder:operation(term)
  local f, operands = self.f, {}
  for index, operand in ipairs(term) do
    operands[index] = self:value(operand)
  end
  if term.op:find "gather" then
    local steps = {}
    for lane = 1, term.shape.count do
      steps[lane] = lane * 3 % 4 * 16
    end
    operands[1] = f:ptradd(f:splat(typing.name(term, "ptr"), operands[1]), steps)
  end
  if term.starts_block then
    self:diamond(function(arm)
      if arm == 1 then f:barrier() end
    end)
  end
  operands[#operands + 1] = self:options(term)
  if term.lane.kind ~= "void" then table.insert(operands, 1, typing.name(term)) end
  return f[term.op](f, table.unpack(operands))
end

-- Lanes of whole bytes, which have one form in memory.
function cases.widen(f, term, value)
  if term.lane.kind ~= "integer" or typing.stored_bits(term) == term.lane.bits then return value end
  return f:zext(typing.name(term, "i" .. typing.stored_bits(term)), value)
end

function Builder:value(term)
  if self.values[term] then return self.values[term] end
  local f, op = self.f, term.op
  local value = op == "parameter" and self:parameter(term)
    or op == "const" and f:const(typing.name(term), term.lanes or guards.value_of(nil, term))
    or (op == "undef" or op == "poison") and f:const(typing.name(term), op)
    or (op == "global_address" or op == "frame_slot") and self:object(term)
    or op == "phi" and self:phi(term)
    or self:operation(term)
  if term.escapes then
    local slot = f:slot "ptr"
    f:store(value, slot, { volatile = true })
    value = f:load("ptr", slot, { volatile = true })
  end
  if term.extra_place then
    f:store(cases.widen(f, term, value), f:ptradd(self.memory, term.extra_place))
  end
  if term.is_followed_by_store then
    f:store("i8", 0x5a, f:ptradd(self.memory, pointer_start + term.is_followed_by_store))
  end
  self.values[term] = value
  return value
end

function Builder:finish(result)
  for _, address in ipairs(self.objects) do
    self.f:memcpy(self.memory, address, object_size, { volatile = true })
  end
  self.f:ret(result)
end

-- The function takes the case's parameters, then the memory, then the condition of any diamond.
function cases.build(case, module, name)
  local types, root = {}, case.root
  for index, term in ipairs(case.parameters) do
    types[index] = typing.name(term)
  end
  table.move({ "ptr", "i1" }, 1, 2, #types + 1, types)
  local levels = require("ldag.targets." .. module.target).cpu_levels
  local options = { cpu = case.asks_cpu and levels[#levels].names[1] or nil }
  local made = { module:func(name, case.result and typing.name(case.result), types, options) }
  local f = made[1]
  local self = { f = f, case = case, memory = made[#made - 1], fork = made[#made] }
  self.arguments, self.values, self.objects = {}, {}, {}
  setmetatable(self, Builder)
  for index, term in ipairs(case.parameters) do
    local value = made[index + 1]
    self.arguments[term.carries or term] = term.carries
        and f:trunc(typing.name(term.carries), value)
      or value
  end
  for _, term in ipairs(case.terms) do
    local is_object = term.op == "global_address" or term.op == "frame_slot"
    if
      is_object or case.loads_first and case.statements[1] and term.op ~= "store" and term ~= root
    then
      self:value(term)
    end
  end
  for _, statement in ipairs(case.statements) do
    self:value(statement)
  end
  if root.op ~= "br" then
    local value = self:value(root)
    self:finish(case.result and value)
    return f
  end
  local arms = { f:block(), f:block() }
  f:br(self:value(root[1]), arms[1], arms[2])
  for index, arm in ipairs(arms) do
    f:enter(arm)
    if index == 1 then f:barrier() end
    self:finish(index)
  end
  return f
end

local float_formats = { [32] = { "f", "I4" }, [64] = { "d", "i8" } }

local function draw_lane(random, term, constants, is_gentle, is_tame)
  local width = term.lane.bits
  if term.lane.kind == "float" then
    local formats = float_formats[width]
    if not formats then return random:integer(15) % 0x7c00 end
    local value = is_tame and random:between(0, 1000) / 8 or random:float()
    return (formats[2]:unpack(formats[1]:pack(value == value and value or math.abs(value))))
  end
  local is_free = not (term.is_near or term.is_amount or term.indexes)
  local value = is_free and is_gentle and random:between(0, 3) << random:pick { 0, 0, width // 2 }
    or is_free and constants[1] and random:chance(30) and random:pick(constants) + random:between(
      -1,
      1
    )
    or guards.draw(random, term)
  return width < 64 and value & (1 << width) - 1 or value
end

-- The bits of each lane of each argument; for a pointer, its offset in the memory.
function cases.draw_input(case)
  local random, input, constants = case.random, {}, {}
  for _, term in ipairs(case.terms) do
    if term.op == "const" and math.type(term.value) == "integer" then
      table.insert(constants, term.value)
    end
  end
  local is_gentle = random:chance(25)
  for index, term in ipairs(case.parameters) do
    local lanes = {}
    if term.is_address then
      lanes[1] = pointer_start
        + random:pick { 0, 0, 1, 2, 16 } * (case.alignment > 1 and 16 or 1) % 48
      for _, offset in ipairs(term.offsets) do
        lanes[1] = lanes[1] - guards.value_of(nil, offset)
      end
    end
    for lane = #lanes + 1, math.max(term.shape.count, 1) do
      lanes[lane] =
        draw_lane(random, term.carries or term, constants, is_gentle, case.converts_lanes)
    end
    input[index] = lanes
    table.insert(constants, term.lane.kind == "integer" and lanes[1] or 0)
    if term.carries then lanes[1] = lanes[1] | random:bits() << term.carries.lane.bits end
  end
  input.fork = random:between(0, 1)
  if not case.has_memory then return input end
  local words = {}
  for index = 1, 4 do
    words[index] = string.pack("i8", random:chance(70) and random:bits() or random:integer(64))
  end
  input.memory = table.concat(words, "", 1, random:between(1, 4)):rep(32):sub(2, first_extra)
  input.memory = input.memory .. ("\0"):rep(cases.memory_size - #input.memory)
  return input
end

return cases
