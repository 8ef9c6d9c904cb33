-- The third step toward a random graph: constants, flags and widths under which the rule's guards
-- are likely to hold. It finds a guard that fails and changes something in it, over and over.
--
-- This only steers: what is not understood is taken to hold, and the engine alone decides whether a
-- rule fires. The engine does the arithmetic too. A number is its lower half, and after it the upper.
local Assembler = require "ldag.rules.assembler"
local core = require "ldag.core"
local opcodes = require "ldag.opcodes"
local shapes = require "ldag.test.shapes"
local typing = require "ldag.test.typing"

local guards = {}

-- By instruction on numbers: whether it gives a condition.
local arithmetic = { is_pow2 = true, fits_signed = true, fits_unsigned = true }
for name, code in pairs(Assembler.codes) do
  local is_on_numbers = pcall(core.rules_compute, code, 0, 0, 0, 0)
  if is_on_numbers and not name:find "float" then arithmetic[name] = arithmetic[name] or false end
end

---@param count integer
local function low(count)
  return count >= 64 and -1 or (1 << count) - 1
end

local function signed(value, width)
  local sign = width < 64 and 1 << width - 1 or 0
  return (value & low(width) ~ sign) - sign
end

local function popcount(value)
  local count = 0
  while value ~= 0 do
    value, count = value & value - 1, count + 1
  end
  return count
end

local function bit_length(value)
  local length = 0
  while value ~= 0 do
    value, length = value >> 1, length + 1
  end
  return length
end

---A number that suits the place of a constant or of a parameter.
---@param random ldag.test.Random
---@param term ldag.test.Term
function guards.draw(random, term)
  local width = term.lane.bits
  if term.lane.kind == "float" then return random:float() end
  local value = term.literals and random:chance(25) and random:pick(term.literals)
    or term.is_near and random:pick { 0, 1, 1, 2, 3, 4, 8, 16, -1, -4 }
    or term.indexes and random:chance(90) and random:between(0, term.indexes.shape.count - 1)
    or term.is_amount and random:chance(90) and random:pick {
      random:between(0, width - 1),
      random:between(0, width - 1),
      random:between(0, (width - 1) // 8) * 8,
      random:between(1, 3),
      width - 1,
    }
    or random:integer(width)
  return value & low(width)
end

---A constant is drawn again when its type has changed.
---@param random? ldag.test.Random
---@param term ldag.test.Term
function guards.value_of(random, term)
  local origin = term.equals or term
  local type_key = origin.lane.kind == "float" and -1 or origin.lane.bits
  if origin.drawn_for ~= type_key then
    origin.value, origin.drawn_for = origin.literal or guards.draw(random, origin), type_key
  end
  return term.lane.kind == "float" and origin.value or origin.value & low(term.lane.bits)
end

---The lanes that a shuffle picks: at random, or runs that step as the usual shuffles do.
---@param random ldag.test.Random
---@param mask ldag.test.Term
function guards.picks_of(random, mask)
  local count, choices = mask.shape.count, 2 * mask.picks_from.shape.count
  if mask.picks and #mask.picks == count and mask.choices == choices then return mask.picks end
  local run, step = random:pick { 1, 1, 2, 4 }, random:pick { 0, 1, 1, 2, -1, "any", "weave" }
  local start = random:pick { 0, count // 2, random:between(0, choices - 1) } // run
  mask.picks, mask.choices = {}, choices
  for lane = 0, count - 1 do
    local group = lane // run
    local source = step == "any" and random:between(0, choices - 1)
      or step == "weave" and start + group // 2 + group % 2 * choices // 2 // run
      or start + group * step
    mask.picks[lane + 1] = (source * run + lane % run) % choices
  end
  return mask.picks
end

local Solver = {}
Solver.__index = Solver

-- The operand that gives `wanted`, from the other operand and its own old value.
-- stylua: ignore
local inverses = {
  add = { function(wanted, other) return wanted - other end, symmetric = true },
  subtract = { function(wanted, b) return wanted + b end, function(wanted, a) return a - wanted end },
  multiply = { function(wanted, other) return other ~= 0 and wanted // other or 0 end, symmetric = true },
  divide = { function(wanted, b) return wanted * b end },
  modulo = { function(wanted, b, old) return b ~= 0 and old - old % b + wanted or old end },
  shift_left = { function(wanted, b) return wanted >> b end,
    function(wanted, a) return bit_length(wanted) - bit_length(a) end },
  shift_right = { function(wanted, b) return wanted << b end },
  ["and"] = { function(wanted, other, old) return old & ~other | wanted end, symmetric = true },
  ["or"] = { function(wanted, other) return wanted & ~other end, symmetric = true },
  xor = { function(wanted, other) return wanted ~ other end, symmetric = true },
  min = { function(wanted) return wanted end, symmetric = true },
  max = { function(wanted) return wanted end, symmetric = true },
  low = { popcount },
  log2 = { function(wanted) return 1 << wanted end },
  popcount = { low },
  trailing_zeros = { function(wanted, _, old) return (old >> popcount(~old & old - 1) | 1) << wanted end },
  leading_zeros = { function(wanted, b) return 1 << b - wanted - 1 end },
  complement = { function(wanted) return ~wanted end },
  signed = { function(wanted) return wanted end },
  bits = { function(wanted) return wanted end },
}

local kind_numbers = { integer = 1, float = 2, pointer = 1, void = 0 }

-- Each reads something off a term or its type, or gives nil. `set` changes it, as far as it can.
local facts = {}

facts.type = {
  get = function(_, term)
    return term
  end,
}

facts.unsigned_value = {
  get = function(self, term)
    return term.op == "const" and term.lane.kind == "integer" and guards.value_of(self.random, term)
      or nil
  end,
  set = function(_, term, wanted)
    local origin = term.equals or term
    origin.value = origin.literal or wanted
  end,
}

facts.signed_value = {
  get = function(self, term)
    local value = facts.unsigned_value.get(self, term)
    return value and signed(value, term.lane.bits)
  end,
  set = facts.unsigned_value.set,
}

facts.width = {
  get = function(_, term)
    return term.lane.bits
  end,
  set = function(_, term, wanted)
    local lane = term.lane
    local is_possible = wanted >= 1 and wanted <= 64 and lane.kind == "integer"
      or wanted == 32
      or wanted == 64
    lane.bits = lane.fixed or is_possible and wanted or lane.bits
  end,
}

facts.lanes = {
  get = function(_, term)
    return math.max(term.shape.count, 1)
  end,
  set = function(_, term, wanted)
    local shape = term.shape
    if wanted < 1 or wanted > 16 then return end
    shape.count = shape.fixed or wanted == 1 and not shape.is_vector and 0 or wanted
  end,
}

facts.is_vector = {
  get = function(_, term)
    return term.shape.count > 0
  end,
  set = function(self, term, wanted)
    facts.lanes.set(self, term, wanted and 128 // math.max(term.lane.bits, 8) or 1)
  end,
}

facts.kind = {
  get = function(_, term)
    return kind_numbers[term.lane.kind]
  end,
}

facts.opcode = {
  get = function(_, term)
    return opcodes.by_name[term.op].code
  end,
}

facts.attribute_bits = {
  get = function(_, term)
    return typing.attribute_bits(term)
  end,
  set = function(self, term, wanted)
    if wanted >= 1 and wanted <= 64 then term.bits = wanted end
    term.may_truncate = self.random:chance(50)
    if typing.attribute_bits(term) ~= wanted then
      facts.width.set(self, term.op == "store" and term[1] or term, wanted)
    end
  end,
}

facts.flags = {
  get = function(_, term, mask)
    local flags = 0
    for index, name in ipairs(opcodes.flags) do
      flags = flags | (term.flags[name] and 1 << index - 1 or 0)
    end
    return flags & mask
  end,
  set = function(_, term, wanted, mask)
    for _, name in ipairs(opcodes.by_name[term.op].flags) do
      for index, known in ipairs(opcodes.flags) do
        if known == name and mask >> index - 1 & 1 == 1 then
          term.flags[name] = wanted ~= 0 or nil
        end
      end
    end
  end,
}

-- These are what the builder is later told.
for name, default in pairs { ordering = 0, thread_model = 0, dso_local = true } do
  facts[name] = {
    get = function(_, term)
      if term[name] == nil then return default end
      return term[name]
    end,
    set = function(_, term, wanted)
      term[name] = wanted
    end,
  }
end

facts.is_constant = {
  get = function(_, term)
    return term.op == "const"
  end,
  set = function(_, term, wanted)
    if wanted and term.op == "parameter" and not term.is_address then term.op = "const" end
  end,
}

-- A parameter can be given any of these, by an operation that is put on top of it.
for name, default in pairs { known_zero = 0, known_one = 0, sign_bits = 1, well_defined = false } do
  facts[name] = {
    get = function(_, term)
      if term.op ~= "parameter" or term.lane.kind ~= "integer" then return nil end
      local value = term[name] or default
      return name:find "^known" and value & low(term.lane.bits) or value
    end,
    set = function(_, term, wanted)
      term[name] = wanted
    end,
  }
end

facts.source_lane = {
  get = function(self, term, bits, lane)
    local picks, width = guards.picks_of(self.random, term[3]), term.lane.bits
    local pick = picks[lane * bits // width + 1]
    return pick and (pick * width + lane * bits % width) // bits
  end,
  set = function(self, term, wanted, bits, lane)
    local picks, width = guards.picks_of(self.random, term[3]), term.lane.bits
    for part = 0, math.max(bits // width, 1) - 1 do
      local place = lane * bits // width + part + 1
      picks[place] = picks[place] and (wanted * bits // width + part) % term[3].choices
    end
  end,
}

---@param term ldag.test.Term
local function offset_of(term)
  local address = term[shapes.address_index(term)] or term
  return address.op == "ptradd" and address[2].op == "const" and address[2] or nil
end

facts.distance = {
  get = function(self, from, to)
    from, to = offset_of(from), offset_of(to)
    return from and to and guards.value_of(self.random, to) - guards.value_of(self.random, from)
  end,
  set = function(self, from, wanted, to)
    offset_of(to).value = guards.value_of(self.random, offset_of(from)) + wanted
  end,
}

---@param expression table
function Solver:compare(expression)
  local left, left_high = self:evaluate(expression.left)
  local right, right_high = self:evaluate(expression.right)
  local operator = expression.operator
  if left == nil or right == nil or type(left) ~= type(right) then return nil end
  if type(left) == "table" and expression.left.sort == "type" then
    left, right = typing.name(left), typing.name(right)
  end
  local are_equal = left == right and left_high == right_high
  if operator == "==" or operator == "~=" then return are_equal == (operator == "==") end
  if are_equal then return #operator == 2 end
  local is_less = left_high < right_high or left_high == right_high and math.ult(left, right)
  return is_less == (operator:sub(1, 1) == "<")
end

local function with_high(value, is_unsigned)
  if math.type(value) ~= "integer" then return value end
  return value, value < 0 and not is_unsigned and -1 or 0
end

-- Where the engine has no answer, 0 gives the search something to go on from.
local function compute(name, values, highs)
  local value, high =
    core.rules_compute(Assembler.codes[name], values[1], highs[1], values[2] or 0, highs[2] or 0)
  if arithmetic[name] then return value == 1 end
  return value or 0, high or 0
end

---@param expression table
function Solver:arguments(expression)
  local values, highs = {}, {}
  for index, argument in ipairs(expression.arguments) do
    values[index], highs[index] = self:evaluate(argument)
    -- A term without a type did not make it into the graph.
    if values[index] == nil or type(values[index]) == "table" and not values[index].lane then
      return nil
    end
  end
  return values, highs
end

---A number, a boolean, a term (which also stands for its type), or nil if that is not known.
---@param expression table
function Solver:evaluate(expression)
  local kind = expression.kind
  if kind == "call" then
    local name = expression.name
    local values, highs
    if arithmetic[name] ~= nil or facts[name] then
      values, highs = self:arguments(expression)
    end
    if name == "has_features" then self.case.asks_cpu = true end
    if name == "loop_depth" then self.case.loops = true end
    if not values or not values[1] then return shapes.term_of(expression, self.names) end
    if arithmetic[name] ~= nil then return compute(name, values, highs) end
    if type(values[1]) ~= "table" then return nil end
    self.mentioned[#self.mentioned + 1] = values[1]
    return with_high(facts[name].get(self, table.unpack(values)), expression.unsigned)
  elseif kind == "literal" then
    if expression.high then return expression.value, expression.high end
    return with_high(expression.value)
  elseif kind == "variable" then
    local bound = self.names[expression.variable]
    if not bound or bound.op then return bound end
    return self:evaluate(bound)
  elseif kind == "compare" then
    return self:compare(expression)
  elseif kind == "not" then
    local operand = self:evaluate(expression.operand)
    if operand == nil then return nil end
    return not operand
  elseif kind == "and" or kind == "or" then
    local decisive, left = kind == "or", self:evaluate(expression.left)
    if left == decisive then return decisive end
    local right = self:evaluate(expression.right)
    if right == decisive or left ~= nil then return right end
  elseif kind == "conditional" then
    return self:evaluate(
      self:evaluate(expression.condition) and expression.if_true or expression.if_false
    )
  end
  return nil
end

local opposites =
  { ["=="] = "~=", ["~="] = "==", ["<"] = ">=", [">="] = "<", [">"] = "<=", ["<="] = ">" }

---@param expression table
local function is_fixed(expression)
  return expression.kind == "literal"
end

-- Mostly lands right on the boundary, where a wrong guard shows.
function Solver:solve_comparison(expression, wanted)
  local random, operator =
    self.random, wanted and expression.operator or opposites[expression.operator]
  local flips = is_fixed(expression.left) or not is_fixed(expression.right) and random:chance(40)
  local subject = flips and expression.right or expression.left
  local other = self:evaluate(flips and expression.left or expression.right)
  if subject.sort == "type" and type(other) == "table" and operator == "==" then
    local term = self:evaluate(subject)
    facts.width.set(self, term, other.lane.bits)
    facts.lanes.set(self, term, facts.lanes.get(self, other))
  elseif subject.sort == "number" then
    local gap = operator == "==" and 0
      or random:pick { 0, 0, random:between(0, 4), random:between(0, 32) }
    if operator == "~=" or #operator == 1 then gap = gap + 1 end
    local rises = operator == "~=" or (operator:sub(1, 1) == ">") ~= flips
    self:solve(subject, rises and other + gap or other - gap)
  end
end

function Solver:solve_call(expression, wanted)
  local random, name, arguments = self.random, expression.name, expression.arguments
  local values = self:arguments(expression)
  if not values then return end
  if facts[name] and facts[name].set then
    facts[name].set(self, values[1], wanted, table.unpack(values, 2))
  elseif name == "is_pow2" and wanted then
    self:solve(arguments[1], 1 << random:pick { random:between(0, 6), random:between(0, 63) })
  elseif name:find "^fits_" and wanted and values[2] > 0 then
    local value = random:integer(values[2])
    self:solve(arguments[1], name == "fits_signed" and signed(value, values[2]) or value)
  elseif inverses[name] then
    local inverse = inverses[name]
    local has_second = (inverse[2] or inverse.symmetric) and not is_fixed(arguments[2])
    local side = has_second and (is_fixed(arguments[1]) or random:chance(50)) and 2 or 1
    self:solve(
      arguments[side],
      (inverse[side] or inverse[1])(wanted, values[3 - side], values[side])
    )
  end
end

-- Changes something so that the expression may come to `wanted`.
function Solver:solve(expression, wanted)
  local kind, current = expression.kind, self:evaluate(expression)
  if current == nil or current == wanted then return end
  if kind == "variable" then
    if not self.names[expression.variable].op then
      self:solve(self.names[expression.variable], wanted)
    end
  elseif kind == "not" then
    self:solve(expression.operand, not wanted)
  elseif kind == "and" or kind == "or" then
    local needs_both = (kind == "and") == wanted
    local takes_left = needs_both or self.random:chance(50)
    if takes_left then self:solve(expression.left, wanted) end
    if needs_both or not takes_left then self:solve(expression.right, wanted) end
  elseif kind == "conditional" then
    self:solve(
      self:evaluate(expression.condition) and expression.if_true or expression.if_false,
      wanted
    )
  elseif kind == "compare" then
    self:solve_comparison(expression, wanted)
  elseif kind == "call" then
    self:solve_call(expression, wanted)
  end
end

---@param case ldag.test.Case
---@param term ldag.test.Term
function Solver:shake(case, term)
  term.drawn_for, term.picks = nil, nil
  if term.op == "const" and self.random:chance(80) then return end
  term.bits, term.may_truncate = self.random:pick { 8, 16, 32 }, self.random:chance(50)
  typing.redraw(case, term)
end

---Mends the first thing that is wrong. Returns whether the types hold, and whether the guards do.
---@param case ldag.test.Case
function Solver:step(case)
  for _, test in ipairs(case.tests) do
    if not test.holds() then
      self:shake(case, self.random:chance(50) and test.term[1] or test.term)
      return false, false
    end
  end
  for _, guard in ipairs(case.guards) do
    self.names, self.mentioned = guard.names, {}
    if self:evaluate(guard.condition) == false then
      if self.gives_up then return true, false end
      if self.mentioned[1] and self.random:chance(25) then
        self:shake(case, self.random:pick(self.mentioned))
      else
        self:solve(guard.condition, true)
      end
      return false, false
    end
  end
  return true, true
end

---The case is well typed afterwards. Returns whether its guards seem to hold as well.
---@param case ldag.test.Case
---@param steps integer
---@return boolean
function guards.satisfy(case, steps)
  local solver = setmetatable({ random = case.random, case = case }, Solver)
  for step = 1, steps + 20 do
    solver.gives_up = step > steps
    local is_typed, holds = solver:step(case)
    if is_typed then return holds end
  end
  return shapes.give_up()
end

return guards
