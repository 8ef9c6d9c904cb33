-- The first step toward a random graph: untyped terms in the shape of a rule's pattern, with random
-- operations around and below them.
--
-- A term has an `op` and its operands. It starts as a "parameter", and grows in place into whatever
-- the patterns that speak of it want. A case has a `root`, the `statements` that run before it, and
-- the `guards` that should hold, each with the terms that its variables stand for.
local cycles = require "ldag.test.cycles"
local long_floats = require("ldag.type_rules").long_floats
local opcodes = require "ldag.opcodes"

local LANES_MASK = 0x3fff << 14

---@class ldag.test.Term
---@field op string
---@field flags table<string, true>
---@field lane table its `kind` and `bits`, once it is typed
---@field shape table its `count` of lanes, which is 0 for a scalar
---@field [integer] ldag.test.Term
---@field [string] any what patterns, guards and surroundings want of it

---The terms, or the expressions, that a rule's variables stand for.
---@alias ldag.test.Names table<table, table>

local shapes = {}

-- Thrown where the choices made so far cannot become a graph.
shapes.dead_end = {}

---@return any never
local function give_up()
  error(shapes.dead_end)
end
shapes.give_up = give_up

local function new_term(op, ...)
  return { op = op or "parameter", flags = {}, ... }
end
shapes.new_term = new_term

local function become(term, op, ...)
  term.op = op
  table.move({ ... }, 1, select("#", ...), 1, term)
  return term
end

local Grower = {}
Grower.__index = Grower

local growers = {}

---Returns the term, or the earlier one that a repeated name stands for.
---@param pattern table
---@param term ldag.test.Term
---@param names ldag.test.Names
function Grower:grow(pattern, term, names)
  return growers[pattern.kind](self, pattern, term, names) or term
end

function growers.any() end

function growers.constant(_, _, term)
  term.op, term.is_integer = "const", true
end

function growers.integer(_, pattern, term)
  term.op, term.is_integer, term.literal = "const", true, pattern.value.value
end

function growers.float(_, pattern, term)
  term.op, term.is_float, term.literal = "const", true, pattern.value.value
end

function growers.leaf(self, pattern, term)
  term.op = pattern.opcodes[self.random:chance(80) and 1 or #pattern.opcodes].name
  if term.op == "const_vector" then term.op = "const" end
  term.may_have_lanes = true
end

function growers.either(self, pattern, term, names)
  return self:grow(self.random:pick(pattern.alternatives), term, names)
end

function growers.bind(self, pattern, term, names)
  local earlier = pattern.repeated and names[pattern.variable]
  if earlier and not earlier.op then return self:grow(pattern.pattern, term, names) end
  if earlier and not pattern.by_value then return self:grow(pattern.pattern, earlier, names) end
  term.equals = earlier or nil
  names[pattern.variable] = earlier or term
  local grown = self:grow(pattern.pattern, term, names)
  names[pattern.variable] = earlier or grown
  return grown
end

function growers.typed(self, pattern, term, names)
  term = self:grow(pattern.pattern, term, names)
  local wanted = self.random:pick(pattern.types)
  if wanted.kind == "literal" then term.demand = wanted.value end
  -- The interpreter does not compute with these.
  for _, word in pairs(long_floats) do
    if term.demand and term.demand & ~LANES_MASK == word then error(shapes.dead_end) end
  end
  return term
end

function growers.one_use(self, pattern, term, names)
  term = self:grow(pattern.pattern, term, names)
  term.one_use = true
  return term
end

function growers.guarded(self, pattern, term, names)
  term = self:grow(pattern.pattern, term, names)
  self:add_clauses(pattern.clauses, names)
  return term
end

-- No graph starts with a selected instruction. It stands for the pattern of a rule that selects it.
function Grower:grow_selected(pattern, opcode, term, names)
  local producer = self.random:pick(self.library:producers_of(opcode) or give_up())
  local own_names, made = {}, producer.replacements[1].value
  term = self:grow_rule(producer, term, own_names)
  for index, wanted in ipairs(pattern.operands) do
    local given = made.operands[index]
    local operand = given.kind == "variable" and own_names[given.variable]
    if wanted.kind == "integer" and given.kind == "constant" then
      local equal =
        { kind = "compare", operator = "==", left = given.operand, right = wanted.value }
      table.insert(self.guards, { condition = equal, names = own_names })
    elseif operand and operand.op == "parameter" then
      self:grow(wanted, operand, names)
    end
  end
  return term
end

function growers.operation(self, pattern, term, names)
  local model = pattern.opcode_of and names[pattern.opcode_of]
  local opcode = model and opcodes.by_name[model.op] or self.random:pick(pattern.opcodes)
  if opcode.name == "pool_address" then
    term.is_pooled = true
    return self:grow(pattern.operands[1], term, names)
  end
  local first = pattern.operands[1]
  if opcode.instruction and first and first.opcodes and first.opcodes[1].name == "pool_address" then
    return self:grow(first, term, names)
  end
  if opcode.instruction then return self:grow_selected(pattern, opcode, term, names) end
  if term.op ~= "parameter" and term.op ~= opcode.name then give_up() end
  term.op = opcode.name
  for _, flag in ipairs(pattern.flags) do
    term.flags[flag] = true
  end
  local open_count = pattern.open and self.random:pick { 2, 4, 4, 8, 16 } or 0
  local count = math.max(opcode.operands < 0 and open_count or opcode.operands, #pattern.operands)
  for index = 1, count do
    term[index] = term[index] or new_term()
    if pattern.operands[index] then
      term[index] = self:grow(pattern.operands[index], term[index], names)
    end
  end
  if pattern.node then names[pattern.node] = term end
  self:add_clauses(pattern.clauses, names)
end

---@param term ldag.test.Term
---@return integer?
function shapes.address_index(term)
  local opcode = opcodes.by_name[term.op]
  if term.op == "store" then return 2 end
  return opcode.attribute == "access" and opcode.typing ~= "other" and 1 or nil
end

local asks_for_store = { previous_store = true, reaching_store = true }

---The term that an expression of a guard stands for, if that is plain to see.
---@param expression table
---@param names ldag.test.Names
function shapes.term_of(expression, names)
  local bound = expression.kind == "variable" and names[expression.variable]
  if bound then return bound.op and bound or shapes.term_of(bound, names) end
  local later = asks_for_store[expression.name] and shapes.term_of(expression.arguments[1], names)
  return later and later.previous_store or nil
end

-- Two addresses get a known distance by becoming offsets from one base.
local function tie(first, second)
  local base
  local function is_offset(term)
    return term.op == "ptradd" and term[2].op == "const"
  end
  local addresses = {}
  for index, term in ipairs { first, second } do
    addresses[index] = term[shapes.address_index(term)] or term
    base = base or is_offset(addresses[index]) and addresses[index][1]
  end
  base = base or new_term()
  for _, address in ipairs(addresses) do
    if address.op == "parameter" then become(address, "ptradd", base, new_term "const") end
    if is_offset(address) then address[2].is_near = true end
  end
end

---A term that equals a matched or a planned value, for a branch to test before the root exists.
---@param expression table
---@param names ldag.test.Names
local function copy_of(expression, names)
  local made = expression.kind == "variable" and expression.variable.definition or expression
  if made.kind == "constant" then
    local constant = new_term "const"
    constant.literal = made.name == "constant" and made.operand.value or nil
    return shapes.term_of(made.operand, names) or constant
  end
  if made.kind ~= "make" then return shapes.term_of(made, names) or give_up() end
  local term = new_term(made.opcodes[1].name)
  for index, operand in ipairs(made.operands) do
    term[index] = copy_of(operand, names)
  end
  return term
end

---Makes a leaf the term that it is compared with, most of the time.
---@param comparison table
---@param names ldag.test.Names
function Grower:identify(comparison, names)
  for _, side in ipairs {
    { comparison.left, comparison.right },
    { comparison.right, comparison.left },
  } do
    local leaf, other = shapes.term_of(side[1], names), shapes.term_of(side[2], names)
    local is_free = leaf and leaf.op == "parameter" and side[1].variable and not leaf.same_as
    if is_free and other and other ~= leaf and not other.same_as and self.random:chance(60) then
      leaf.same_as, names[side[1].variable] = other, other
    end
  end
end

---Gives the terms what an expression asks about: a branch or a store before them, or a common base.
---@param expression table
---@param names ldag.test.Names
function Grower:prepare(expression, names)
  for _, part in ipairs(expression.arguments or {}) do
    self:prepare(part, names)
  end
  for _, key in ipairs { "left", "right", "operand", "condition", "if_true", "if_false" } do
    if expression[key] then self:prepare(expression[key], names) end
  end
  if expression.name == "implied" then
    local condition = copy_of(expression.arguments[1], names)
    if condition[1] then condition = new_term(condition.op, table.unpack(condition)) end
    local branch = new_term("br", condition)
    branch.leaves_unless = true
    table.insert(self.statements, 1, branch)
  end
  if expression.operator == "==" and expression.left.sort == "value" then
    self:identify(expression, names)
  end
  if not asks_for_store[expression.name] and expression.name ~= "distance" then return end
  local first = shapes.term_of(expression.arguments[1], names)
  local second = expression.arguments[2] and shapes.term_of(expression.arguments[2], names)
  if first and second then
    tie(first, second)
  elseif first and asks_for_store[expression.name] and not first.previous_store then
    first.previous_store = new_term("store", new_term(), new_term())
    table.insert(self.statements, 1, first.previous_store)
  end
end

-- `simplify(add(s, t))` is a constant k where s is k - t, and likewise for a difference.
local function make_simplify(made, names)
  local op = made.kind == "make" and made.opcodes[1].name
  if op ~= "add" and op ~= "sub" then return end
  local left, right =
    shapes.term_of(made.operands[1], names), shapes.term_of(made.operands[2], names)
  if not (left and right and left.op == "parameter" and left ~= right) then return end
  local constant = new_term "const"
  constant.is_integer, constant.is_amount = true, op == "add"
  become(left, op == "add" and "sub" or "add", constant, right)
  if op == "sub" then
    left[1], left[2] = right, constant
  end
  return constant
end

---@param clauses table[]
---@param names ldag.test.Names
function Grower:add_clauses(clauses, names)
  for _, clause in ipairs(clauses) do
    local expression = clause.condition or clause.value
    self:prepare(expression, names)
    if clause.kind == "when" then
      table.insert(self.guards, { condition = expression, names = names })
    elseif clause.kind == "let" then
      names[clause.variable] = expression
    else
      local term = shapes.term_of(expression, names)
      if expression.kind == "simplify" then term = make_simplify(expression.operand, names) end
      if term then self:grow(clause.pattern, term, names) end
    end
  end
end

---@param tree ldag.RuleTree
---@param term ldag.test.Term
---@param names ldag.test.Names
function Grower:grow_rule(tree, term, names)
  names[tree.root] = term
  term = self:grow(tree.pattern, term, names)
  names[tree.root] = term
  self:add_clauses(tree.clauses, names)
  return term
end

---Operands come before their users.
---@param case ldag.test.Case
---@return ldag.test.Term[]
function shapes.terms_of(case)
  local list, state = {}, {}
  local function visit(term)
    if state[term] == "open" then give_up() end
    if state[term] then return end
    state[term] = "open"
    for _, operand in ipairs(term) do
      visit(operand)
    end
    state[term], list[#list + 1] = "done", term
  end
  for _, statement in ipairs(case.statements) do
    visit(statement)
  end
  visit(case.root)
  for _, term in ipairs(list) do
    if term.next then
      if cycles.varies(term[1]) then give_up() end
      visit(term.next)
    end
  end
  return list
end

local boolean_type = 1 << 28 | 1

local integer_context = {}
for name in
  ([[add sub mul band band bor bxor shl lshr ashr zext zext sext trunc select load zload sload
  udiv srem umin smax abs ctpop bswap rotl sext_inreg eq ult slt phi freeze]]):gmatch "%S+"
do
  table.insert(integer_context, opcodes.by_name[name])
end

-- Makes a leaf a random operation.
function Grower:grow_randomly(term, leaves, opcode)
  opcode = opcode or self.random:pick(integer_context)
  term.op = opcode.name
  for index = 1, opcode.operands < 0 and 2 or opcode.operands do
    local is_shared = self.random:chance(15) and not opcode.reads
    local shared = is_shared and self.random:pick(leaves)
    term[index] = shared and shared.op == "parameter" and shared
      or new_term(index > 1 and self.random:chance(60) and "const" or nil)
  end
  if opcode.typing == "extend" and self.random:chance(50) then term[1].demand = boolean_type end
end

---@param case ldag.test.Case
local function leaves_of(case)
  local leaves, addresses = {}, {}
  local terms = shapes.terms_of(case)
  for index = #terms, 1, -1 do
    local term = terms[index]
    for place, operand in ipairs(term) do
      local is_fixed = place == shapes.address_index(term)
        or place == 3 and term.op == "shufflevector"
      addresses[operand] = addresses[operand] or is_fixed or addresses[term] and place == 1
    end
    if term.op == "parameter" and not addresses[term] then leaves[#leaves + 1] = term end
  end
  return leaves
end

---Puts random operations, or the patterns of other rules, below and above the root.
---@param case ldag.test.Case
---@param others ldag.test.Subject[]
function Grower:add_context(case, others)
  local random, leaves = self.random, leaves_of(case)
  -- Walkers look for trees whose leaves are all alike, or constants.
  local everywhere = random:chance(40)
    and opcodes.by_name[random:pick { "zext", "zext", "sext", "trunc", "load", "shl", "lshr" }]
  local first, constant_percent = nil, random:pick { 0, 0, 10, 60 }
  for _, leaf in ipairs(leaves) do
    if leaf.op == "parameter" and random:chance(constant_percent) then
      leaf.op = "const"
    elseif leaf.op == "parameter" and everywhere then
      self:grow_randomly(leaf, leaves, everywhere)
      first = first or leaf
      leaf[1].demand, leaf[1].one_use = first[1].demand, true
    elseif leaf.op == "parameter" and random:chance(25) then
      self:grow_rule(random:pick(others).tree, leaf, {})
    elseif leaf.op == "parameter" and random:chance(45) then
      self:grow_randomly(leaf, leaves)
    end
  end
  if random:chance(50) then return end
  local above = { root = new_term(), statements = {} }
  if random:chance(50) then
    above.root = self:grow_rule(random:pick(others).tree, above.root, {})
  else
    self:grow_randomly(above.root, { new_term() })
  end
  local places = leaves_of(above)
  local place = places[1] and random:pick(places)
  for _, term in ipairs(shapes.terms_of(above)) do
    for index, operand in ipairs(term) do
      if operand == place then
        term[index], case.root, place = case.root, above.root, nil
      end
    end
  end
end

local objects = { global_address = true, frame_slot = true }

---@param term ldag.test.Term
local function is_address(term)
  if objects[term.op] then return true end
  return #term == 2
    and (objects[term[1].op] or objects[term[2].op])
    and not shapes.address_index(term)
end

---What is no value by itself gets a user.
---@param root ldag.test.Term
function Grower:complete(root)
  local random = self.random
  if root.op == "as_condition" then
    return random:chance(60) and new_term("br", root[1])
      or new_term("select", root[1], new_term(), new_term())
  end
  if root.op == "as_address" or root.op == "ptradd" and random:chance(50) or is_address(root) then
    local address = root.op == "as_address" and root[1] or root
    address.escapes = address == root
    return random:chance(70) and new_term("load", address) or new_term("store", new_term(), address)
  end
  local is_truth = opcodes.by_name[root.op].inverse or opcodes.by_name[root.op].typing == "overflow"
  local user = is_truth
    and random:chance(60)
    and random:pick { "phi", "phi", "bxor", "sext", "select" }
  if user == "select" then return new_term(user, root, new_term(), new_term()) end
  return user and new_term(user, root, user ~= "sext" and new_term() or nil) or root
end

-- stylua: ignore
local kin = { urem = "udiv", udiv = "urem", srem = "sdiv", sdiv = "srem", mul = "umulh", sub = "ult",
  add = "uadd_overflow", uadd_overflow = "add", ssub_overflow = "sub", band = "bor", shl = "lshr" }

---A related operation on the operands of one term, whose value is kept too.
---@param case ldag.test.Case
function Grower:add_sibling(case)
  local terms = shapes.terms_of(case)
  local term = self.random:chance(50) and case.root or self.random:pick(terms)
  local op = kin[term.op] or opcodes.by_name[term.op].inverse
  if not op then return end
  table.insert(case.statements, new_term(op, term[1], term[2]))
  case.statements[#case.statements].is_kept = true
end

---Stores before the root: to an address that the graph has, or to any.
---@param case ldag.test.Case
function Grower:add_stores(case)
  local addresses = {}
  for _, term in ipairs(shapes.terms_of(case)) do
    addresses[#addresses + 1] = term[shapes.address_index(term)]
  end
  for _ = 1, addresses[1] and self.random:between(0, 3) or 0 do
    local address = self.random:chance(60) and self.random:pick(addresses) or new_term()
    table.insert(case.statements, new_term("store", new_term(), address))
  end
end

---`library` has the `combines`, for context, and knows the `producers_of` an instruction.
---@param random ldag.test.Random
---@param tree ldag.RuleTree
---@param library ldag.test.Hunt
---@param with_context boolean
function shapes.new_case(random, tree, library, with_context)
  local case = { statements = {}, guards = {} }
  local grower = setmetatable({ random = random, library = library }, Grower)
  grower.statements, grower.guards = case.statements, case.guards
  case.root = grower:complete(grower:grow_rule(tree, new_term(), {}))
  cycles.cut(case)
  cycles.add(case, random, new_term)
  if tree["follows_stores"] then grower:add_stores(case) end
  for _ = 1, with_context and random:pick { 1, 1, 1, 2, 3 } or 0 do
    grower:add_context(case, library.combines)
    cycles.cut(case)
  end
  if with_context and random:chance(25) then grower:add_sibling(case) end
  return case
end

return shapes
