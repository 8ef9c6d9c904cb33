-- The second step toward a random graph: types. Terms whose lanes must be equal share a `lane`, and
-- those whose lane counts must be equal share a `shape`. What no demand fixes is drawn at random, and
-- may be drawn again while guards are being satisfied.
local opcodes = require "ldag.opcodes"
local shapes = require "ldag.test.shapes"
local type_rules = require "ldag.type_rules"

local give_up = shapes.give_up

local typing = {}

---@param class table
local function find(class)
  while class.parent do
    class = class.parent
  end
  return class
end

---@param class table
---@param facts table
local function demand(class, facts)
  class = find(class)
  for key, value in pairs(facts) do
    if class[key] ~= nil and class[key] ~= value then give_up() end
    class[key] = value
  end
end

local function join(first, second)
  first, second = find(first), find(second)
  if first == second then return end
  demand(first, second)
  second.parent = first
end

local integer, float, pointer =
  { kind = "integer" }, { kind = "float" }, { kind = "pointer", fixed = 64 }
local scalar, vector = { is_vector = false, fixed = 0 }, { is_vector = true }

local function demand_type(term, lane, shape)
  demand(term.lane, lane)
  if shape then demand(term.shape, shape) end
end

local sums = { ptradd = true, add = true, bor = true }

---@param term ldag.test.Term
local function keep_small(term)
  term.is_near = true
  for _, operand in ipairs(term) do
    keep_small(operand)
  end
end

---An address is a base and offsets. The caller moves the base back by any constant ones.
---@param term ldag.test.Term
---@param offsets ldag.test.Term[]
local function make_address(term, offsets)
  if term.is_address then return end
  term.is_address, term.demand, term.is_integer = true, nil, nil
  if term.op == "parameter" then
    term.offsets = offsets
  elseif sums[term.op] then
    if term[1].op == "const" or term[2].op == "global_address" or term[2].op == "frame_slot" then
      term[1], term[2] = term[2], term[1]
    end
    term.op, term.flags = "ptradd", {}
    if term[2].op == "const" and not term[2].is_near then
      offsets[#offsets + 1] = term[2]
    else
      keep_small(term[2])
    end
    make_address(term[1], offsets)
  elseif term.op == "global_address" or term.op == "frame_slot" then
    for _, offset in ipairs(offsets) do
      offset.is_near = true
    end
  else
    give_up()
  end
end

local fixed_lanes = { ptr = pointer, void = { kind = "void" } }

---@param form table
local function lane_of(form)
  local name = form.fixed or form.lane == "Truth" and "i1"
  if name then
    return fixed_lanes[name] or { kind = "integer", fixed = tonumber(name:sub(2)) or give_up() }
  end
  if not form.kinds or form.kinds.integer and form.kinds.float then return {} end
  return form.kinds.float and float or integer
end

---@param term ldag.test.Term
local function size_of(term)
  return { bits = term.lane.bits, lanes = math.max(term.shape.count, 1) }
end

---Applies the type rule of the term's opcode. Returns a test of what equality cannot say.
---@param term ldag.test.Term
---@param random ldag.test.Random
local function apply_rule(term, random)
  local rule = assert(type_rules.of(opcodes.by_name[term.op]) or give_up())
  local lanes, counts = {}, {}
  for place = 0, #term do
    local form, subject = type_rules.form(rule, place), term[place] or term
    demand(subject.lane, lane_of(form))
    if form.lane then
      lanes[form.lane] = lanes[form.lane] or subject.lane
      join(lanes[form.lane], subject.lane)
    end
    -- The addresses of a gather are made from one.
    local is_scalar = form.or_scalar and not subject[1] and random:chance(30)
    if not form.shape or form.fixed == "ptr" or is_scalar then
      demand(subject.shape, scalar)
    else
      counts[form.shape] = counts[form.shape] or subject.shape
      join(counts[form.shape], subject.shape)
      if form.vector then demand(subject.shape, vector) end
    end
  end
  local may_stay = not opcodes.by_name[term.op].cast or term.op == "bitcast" or random:chance(4)
  return rule.relation
    and function()
      return type_rules.relates(rule, size_of(term), size_of(term[1]), #term)
        and (may_stay or term.lane.bits ~= term[1].lane.bits)
    end
end

-- By typing: what makes a graph worth running, and possible to run. Each may return a test.
local tastes = {}

local shifts = {
  shl = 2,
  lshr = 2,
  ashr = 2,
  ushl_sat = 2,
  sshl_sat = 2,
  rotl = 2,
  rotr = 2,
  fshl = 3,
  fshr = 3,
}

---@param term ldag.test.Term
local function mark_amount(term)
  term.is_amount = true
  if term.op == "zext" then mark_amount(term[1]) end
end

function tastes.integer(term)
  if shifts[term.op] then mark_amount(term[shifts[term.op]]) end
  if term.op ~= "vscale" then return end
  demand(term.shape, scalar)
  term[1].op = "const"
end

function tastes.ptradd(term)
  demand(term[2].shape, scalar)
end

local function fills_bytes(term, value)
  return function()
    local bits, width = typing.attribute_bits(term), value.lane.bits
    return bits % 8 == 0
      and (bits < width or not term.op:find "[zsxf]load" and not term.op:find "^.gather")
  end
end

function tastes.load(term)
  if term.op ~= "load" then demand_type(term, term.op == "fload" and float or integer) end
  return fills_bytes(term, term)
end

function tastes.store(term)
  return fills_bytes(term, term[1])
end

function tastes.atomic(term)
  demand_type(term, integer, scalar)
  return function()
    local bits = term.lane.bits
    return bits >= 8 and bits <= 64 and bits & bits - 1 == 0
  end
end

function tastes.masked_load(term)
  demand_type(term, integer)
  return fills_bytes(term, term)
end

local function relate_index(index, whole)
  index.indexes = whole
  return function()
    return index.lane.bits >= 8 and index.lane.bits <= 64
  end
end

function tastes.extract(term)
  return relate_index(term[2], term[1])
end

function tastes.insert(term)
  return relate_index(term[3], term)
end

function tastes.shuffle(term, random)
  if random:chance(80) then join(term.shape, term[1].shape) end
  term[3].op, term[3].picks_from = "const", term[1]
end

function tastes.lanes(term)
  if term.op == "build_vector" then demand(term.shape, { fixed = #term }) end
end

function tastes.leaf(term)
  if term.is_integer then demand_type(term, integer) end
  if term.is_float then demand_type(term, float) end
end

function tastes.address(term)
  if not term.is_address then give_up() end
end

function tastes.other(term)
  if term.op ~= "fence" and term.op ~= "barrier" then give_up() end
end

local kinds = { "integer", "float" }

---@param term ldag.test.Term
local function apply_demand(term)
  local type_word = term.demand
  local kind, count = kinds[type_word >> 28], type_word >> 14 & 0x3fff
  if not kind then return end
  demand_type(term, { kind = kind, fixed = type_word & 0x3fff })
  if count > 0 then demand(term.shape, { is_vector = true, fixed = count }) end
end

local common_widths, odd_widths =
  { 8, 16, 32, 32, 32, 64, 64, 64 }, { 1, 1, 2, 3, 5, 13, 24, 33, 48, 63, 128 }

function typing.draw_lane(case, lane)
  local random = case.random
  lane.kind = lane.wanted_kind or random:chance(80) and "integer" or "float"
  local widths = lane.kind == "float" and { 32, 64 }
    or random:chance(case.odd_percent) and odd_widths
    or common_widths
  lane.bits = lane.fixed or random:pick(widths)
end

function typing.draw_shape(case, shape)
  local random = case.random
  local is_vector = shape.is_vector or shape.is_vector == nil and random:chance(case.vector_percent)
  local filling = 128 // math.max(random:pick(shape.lanes).bits, 8)
  shape.count = shape.fixed
    or not is_vector and 0
    or random:chance(case.odd_percent) and random:pick { 1, 2, 3, 4, 8 }
    or filling
end

---@param case ldag.test.Case
---@param term ldag.test.Term
function typing.redraw(case, term)
  typing.draw_lane(case, term.lane)
  typing.draw_shape(case, term.shape)
end

local narrower = { fload = true }
for _, form in ipairs { "%sload", "masked_%sload", "%sgather" } do
  narrower[form:format "z"], narrower[form:format "s"], narrower[form:format "x"] = true, true, true
end

---Of an access, or of an operation such as `sext_inreg`.
---@param term ldag.test.Term
---@return integer
function typing.attribute_bits(term)
  local opcode = opcodes.by_name[term.op]
  local value = term.op == "store" and term[1] or term
  local width = value.lane.bits
  local truncates = value ~= term
    and term.may_truncate
    and value.lane.kind == "integer"
    and value.shape.count == 0
  if not (truncates or narrower[term.op] or opcode.attribute == "bits") then return width end
  return math.min(term.op == "fload" and 32 or term.bits, width)
end

---@param term ldag.test.Term
---@param lane_name? string
---@return string
function typing.name(term, lane_name)
  local lane, count = term.lane, term.shape.count
  lane_name = lane_name
    or lane.kind == "integer" and "i" .. lane.bits
    or lane.kind == "float" and (lane.bits == 32 and "float" or lane.bits == 64 and "double" or "half")
    or lane.kind == "pointer" and "ptr"
    or "void"
  return count > 0 and lane.kind ~= "void" and ("<%d x %s>"):format(count, lane_name) or lane_name
end

---The bits of a lane when it is passed to a program in memory.
---@param term ldag.test.Term
---@return integer
function typing.stored_bits(term)
  local bits = 8
  while bits < term.lane.bits do
    bits = bits * 2
  end
  return bits
end

typing.max_bytes = 32

---Gives the case its `terms`, each a first type, and `tests` as { term, holds }.
---@param case ldag.test.Case
function typing.assign(case)
  local terms = shapes.terms_of(case)
  case.terms, case.tests = terms, {}
  for _, term in ipairs(terms) do
    term.lane, term.shape = {}, {}
    if shapes.address_index(term) then make_address(term[shapes.address_index(term)], {}) end
  end
  for _, term in ipairs(terms) do
    if term[1] and opcodes.by_name[term.op].operands == 0 then give_up() end
    if term.op == "ptradd" and not term.is_address then term.op = "add" end
    for _, apply in ipairs { apply_rule, tastes[opcodes.by_name[term.op].typing] } do
      local holds = apply(term, case.random)
      if holds then table.insert(case.tests, { term = term, holds = holds }) end
    end
    if term.next then
      join(term.lane, term.next.lane)
      join(term.shape, term.next.shape)
    end
    if term.is_address then demand_type(term, pointer, scalar) end
    if term.demand then apply_demand(term) end
    if term.is_pooled then demand(term.shape, vector) end
  end
  for _, term in ipairs(terms) do
    local lane, shape = find(term.lane), find(term.shape)
    term.lane, term.shape, shape.lanes = lane, shape, shape.lanes or {}
    if lane.kind == "pointer" and not term.is_address then give_up() end
    if
      lane.kind == "void"
      and term ~= case.root
      and term.op ~= "store"
      and not term.leaves_unless
    then
      give_up()
    end
    if not lane.bits then
      lane.wanted_kind = lane.kind
      typing.draw_lane(case, lane)
    end
    table.insert(shape.lanes, lane)
  end
  for _, term in ipairs(terms) do
    if term.equals and not term.equals.lane then give_up() end
    for _, operand in ipairs(term) do
      if operand.lane.kind == "void" then give_up() end
    end
    if not term.shape.count then typing.draw_shape(case, term.shape) end
    term.bits = case.random:pick { 8, 8, 16, 16, 32, 32, 24, case.random:between(1, 40) }
    table.insert(case.tests, {
      term = term,
      holds = function()
        return typing.stored_bits(term) * term.shape.count <= 8 * typing.max_bytes
      end,
    })
  end
end

return typing
