-- A random graph for a rule, in random surroundings, and inputs to call it with.
--
-- Every pointer leads into one block of memory. Its first part is what the pattern's accesses reach;
-- the rest receives the values that have a second use.
local guards = require "ldag.test.guards"
local opcodes = require "ldag.opcodes"
local shapes = require "ldag.test.shapes"
local typing = require "ldag.test.typing"

---@class ldag.test.Case
---@field root ldag.test.Term
---@field statements ldag.test.Term[] that run before the root
---@field terms ldag.test.Term[] operands first
---@field parameters ldag.test.Term[]
---@field result? ldag.test.Term
---@field random ldag.test.Random
---@field rule ldag.test.Subject
---@field owner any under which its faults and counts are kept
---@field make? fun(backend: ldag.Backend): ldag.Module for a function that is given, and its `name`
---@field known_input? table lanes by parameter, to be tried first
---@field [string] any its traits, and its surroundings

---@class ldag.test.Input
---@field [integer] integer[] the bits of each lane of an argument; for a pointer, its offset
---@field fork integer the condition of any diamond
---@field poisoned? integer the argument that is poison
---@field memory? string

local cases = {}

local memory_size, pointer_start, first_extra, max_parameters = 256, 48, 160, 20

local exact_flags =
  { nuw = 20, nsw = 20, exact = 15, disjoint = 15, nneg = 15, zero_poison = 40, volatile = 4 }
local arbitrary = { undef = true, aext = true, xload = true, masked_xload = true, freeze = true }

-- Where these are all that a graph has, each bit that is arbitrary stays in a place of its own.
local bitwise = {}
for name in
  ("band bor bxor shl lshr ashr zext sext aext trunc sext_inreg bswap store ptradd"):gmatch "%S+"
do
  bitwise[name] = true
end

---@param random ldag.test.Random
---@param terms ldag.test.Term[]
local function draw_flags(random, terms)
  for _, term in ipairs(terms) do
    for _, flag in ipairs(opcodes.by_name[term.op].flags) do
      local percent = not term.op:find "^f" and exact_flags[flag]
      if percent and random:chance(percent) then term.flags[flag] = true end
    end
  end
end

---Second uses, stores that may be in the way, and edges between blocks.
---@param case ldag.test.Case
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
    term.later_store_place = opcode.reads
      and random:chance(10)
      and pointer_start + random:between(-2, 6)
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
  case.loops = (case.loops or random:chance(4)) and case.root.op ~= "br"
  case.loads_first, case.alignment = random:chance(70), random:pick { 1, 1, 16 }
end

---The float whose bits a term shows, if there is one.
---@param term ldag.test.Term
local function shown_float(term)
  local shows_first = term.op == "bitcast" or term.op == "store"
  local shown = term.op == "copysign" and term[2] or shows_first and term[1]
  return shown and shown.lane.kind == "float" and shown or nil
end

---The bits of a NaN that an operation makes are not defined, so where they would show it is poison.
---@param term ldag.test.Term
local function rule_out_nan(term)
  for _, flag in ipairs(opcodes.by_name[term.op].flags) do
    if flag == "nnan" then term.flags.nnan = true end
  end
end

---The ABI extends a narrow argument, so it arrives in a word whose other bits are anything.
---@param term ldag.test.Term
local function carrier_of(term)
  if term.lane.kind ~= "integer" or term.lane.bits >= 64 or term.shape.count > 0 then
    return term
  end
  return { carries = term, lane = { kind = "integer", bits = 64 }, shape = term.shape }
end

-- A case has each of these if one of its terms does.
local traits = {}

function traits.has_memory(term)
  return shapes.address_index(term) or term.extra_place
end

function traits.has_byte_order(term)
  return traits.has_memory(term) or term.op == "bitcast"
end

function traits.is_graph_only(term, opcode)
  return term.op == "vscale" or opcode.typing == "masked_load" or typing.name(term):find "half"
end

function traits.mixes_bits(term, opcode)
  if term[2] and term[2].is_amount and term[2].op ~= "const" then return true end
  return term[1] and not bitwise[term.op] and not opcode.reads
end

function traits.rounds_freely(term)
  return term.op == "fmuladd" or term.flags.arcp or term.flags.reassoc or term.flags.contract
end

function traits.ignores_zero_sign(term)
  return term.flags.nsz or term.op:find "num$"
end

-- QEMU 7 lets a lane that is not a number spoil the others in `xvcvspsxws` and its like.
function traits.converts_lanes(term, opcode)
  return opcode.typing == "from_float" and term.shape.count > 0
end

---@param term ldag.test.Term
local function can_be_atomic(term)
  local value = term.op == "store" and term[1] or term
  local bits = value.lane.bits
  return value.shape.count == 0 and bits <= 64 and bits & bits - 1 == 0
end

---@param case ldag.test.Case
function cases.find_traits(case)
  case.arbitrary_count = 0
  for name, holds in pairs(traits) do
    case[name] = nil
    for _, term in ipairs(case.terms) do
      case[name] = case[name] or holds(term, opcodes.by_name[term.op])
    end
  end
  for _, term in ipairs(case.terms) do
    if arbitrary[term.op] then case.arbitrary_count = case.arbitrary_count + 1 end
    local shown = shown_float(term)
    case.is_tame = case.is_tame or case.make and shown and not shown.flags.nnan
  end
end

---@param case ldag.test.Case
local function summarize(case)
  local parameters = {}
  for _, term in ipairs(case.terms) do
    local opcode = opcodes.by_name[term.op]
    if term.op == "parameter" then
      parameters[#parameters + 1] = case.is_dirty and carrier_of(term) or term
    end
    if term.op == "const" and not term.picks_from then guards.value_of(case.random, term) end
    if term.picks_from then term.lanes = guards.picks_of(case.random, term) end
    local is_ordered = term.ordering or term.flags.atomic
    if is_ordered and opcode.typing ~= "other" and not can_be_atomic(term) then shapes.give_up() end
    if is_ordered or opcode.typing == "atomic" then case.alignment = 16 end
    if shown_float(term) then rule_out_nan(shown_float(term)) end
  end
  if #parameters > max_parameters then shapes.give_up() end
  case.parameters = parameters
  cases.find_traits(case)
  local result = not case.drops_result and case.root.lane.kind ~= "void" and case.root
  case.result = case.root.op == "br"
      and { lane = { kind = "integer", bits = 32 }, shape = { count = 0 } }
    or result
    or nil
end

---After terms have been changed or cut out.
---@param case ldag.test.Case
function cases.revise(case)
  case.terms = shapes.terms_of(case)
  summarize(case)
end

---@param random ldag.test.Random
---@param rule ldag.test.Subject
---@param tree ldag.RuleTree
---@param library ldag.test.Hunt
---@param with_context boolean
local function try_case(random, rule, tree, library, with_context)
  local case = shapes.new_case(random, tree, library, with_context)
  case.random, case.rule, case.owner = random, rule, rule.name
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
  case.is_dirty = random:chance(50)
  summarize(case)
  return case
end

---Gives nil if several tries lead nowhere.
---@param random ldag.test.Random
---@param rule ldag.test.Subject
---@param tree ldag.RuleTree
---@param library ldag.test.Hunt
---@param with_context boolean
---@return ldag.test.Case?
function cases.new(random, rule, tree, library, with_context)
  for _ = 1, 8 do
    local made, case = xpcall(try_case, function(problem)
      return problem == shapes.dead_end and problem or debug.traceback(problem)
    end, random, rule, tree, library, with_context)
    if made then return case end
    if case ~= shapes.dead_end then error(("%s: %s"):format(rule.name, case), 0) end
  end
end

local float_formats = { [32] = { "f", "I4" }, [64] = { "d", "i8" } }

---@param random ldag.test.Random
---@param term ldag.test.Term
---@param constants integer[]
---@param is_gentle boolean
---@param is_tame boolean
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

---@param case ldag.test.Case
---@param input ldag.test.Input
local function take_known_input(case, input)
  local known = assert(case.known_input)
  input.poisoned, input.fork = nil, known.fork or input.fork
  input.memory = input.memory and (known.memory or input.memory)
  for index, term in ipairs(case.parameters) do
    local own = term.carries or term
    for lane, bits in ipairs(known[own] or {}) do
      local mask = term.is_address and -1 or -1 >> math.max(64 - term.lane.bits, 0)
      input[index][lane] = input[index][lane] and bits & mask
    end
    if known.poisoned == own then input.poisoned = index end
  end
end

---In the first turns an argument is poison, or else the input is the one that is known.
---@param case ldag.test.Case
---@param turn integer
---@return ldag.test.Input
function cases.draw_input(case, turn)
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
      lanes[lane] = draw_lane(
        random,
        term.carries or term,
        constants,
        is_gentle,
        case.converts_lanes or case.is_tame
      )
    end
    input[index] = lanes
    table.insert(constants, term.lane.kind == "integer" and lanes[1] or 0)
    if term.carries then lanes[1] = lanes[1] | random:bits() << term.carries.lane.bits end
  end
  input.fork = random:between(0, 1)
  local known_turns = case.known_input and (case.has_memory and 4 or 1) or 0
  if turn <= known_turns + 2 and case.parameters[1] then
    input.poisoned = random:between(1, #case.parameters)
  end
  if case.has_memory then
    local words = {}
    for index = 1, 4 do
      words[index] = string.pack("i8", random:chance(70) and random:bits() or random:integer(64))
    end
    input.memory = table.concat(words, "", 1, random:between(1, 4)):rep(32):sub(2, first_extra)
    input.memory = input.memory .. ("\0"):rep(memory_size - #input.memory)
  end
  if turn <= known_turns then take_known_input(case, input) end
  return input
end

return cases
