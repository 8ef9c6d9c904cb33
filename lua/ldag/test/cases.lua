-- A random graph for a rule, in random surroundings.
local guards = require "ldag.test.guards"
local inputs = require "ldag.test.inputs"
local opcodes = require "ldag.opcodes"
local shapes = require "ldag.test.shapes"
local typing = require "ldag.test.typing"
local words = require "ldag.words"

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

local cases = {}

local max_parameters = 20

---@param text string
---@return table<string, true>
local function set_of(text)
  local set = {}
  for _, word in ipairs(words(text)) do
    set[word] = true
  end
  return set
end

local exact_flags =
  { nuw = 20, nsw = 20, exact = 15, disjoint = 15, nneg = 15, zero_poison = 40, volatile = 4 }
local arbitrary = set_of "undef aext xload masked_xload freeze"

-- Where these are all that a graph has, each bit that is arbitrary stays in a place of its own.
local bitwise =
  set_of "band bor bxor shl lshr ashr zext sext aext trunc sext_inreg bswap store ptradd"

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
      term.extra_place, extras = inputs.FIRST_EXTRA + typing.max_bytes * extras, extras + 1
    end
    term.later_store_place = opcode.reads
      and random:chance(10)
      and inputs.POINTER_START + random:between(-2, 6)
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

-- Shrinking may leave an address whose access is gone.
function traits.has_memory(term)
  return shapes.address_index(term)
    or term.extra_place
    or term.is_address and term.op == "parameter"
end

function traits.has_cycles(term)
  return term.next
end

function traits.has_byte_order(term)
  return traits.has_memory(term) or term.op == "bitcast"
end

function traits.is_graph_only(term, opcode)
  return term.op == "vscale" or opcode.typing == "masked_load" or typing.name(term):find "half"
end

function traits.mixes_bits(term, opcode)
  if term.next or term[2] and term[2].is_amount and term[2].op ~= "const" then return true end
  return term[1] and not bitwise[term.op] and not opcode.reads
end

-- These give a NaN as they got it, but for its sign.
local keeps_nans = set_of "parameter const load fneg fabs copysign select phi"

function traits.makes_nans(term)
  return term.lane.kind == "float" and not keeps_nans[term.op]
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
  case.arbitrary_count, case.rounded_widths = 0, {}
  for name, holds in pairs(traits) do
    case[name] = nil
    for _, term in ipairs(case.terms) do
      case[name] = case[name] or holds(term, opcodes.by_name[term.op])
    end
  end
  for _, term in ipairs(case.terms) do
    if arbitrary[term.op] then case.arbitrary_count = case.arbitrary_count + 1 end
    if term.op == "fptrunc" or term.op:find "itofp$" then
      table.insert(case.rounded_widths, term.lane.bits)
    end
    local shown = shown_float(term)
    case.is_tame = case.is_tame or case.make and shown and not shown.flags.nnan
  end
  -- Nothing mixes what the last operation chooses.
  local last, has_other_choices =
    case.terms[#case.terms], case.has_cycles or case.make and case.has_memory
  if last and last.op == "freeze" and not has_other_choices then case.mixes_bits = nil end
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

return cases
