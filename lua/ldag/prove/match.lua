-- Makes the graph that a pattern matches. A node starts as an input, of which only the type is known,
-- and becomes whatever the pattern asks for.
local Case = require "ldag.prove.case"
local expressions = require "ldag.prove.expressions"
local facts = require "ldag.prove.facts"
local floats = require "ldag.prove.floats"
local instructions = require "ldag.prove.instructions"
local intrinsics = require "ldag.prove.intrinsics"
local number = require "ldag.prove.number"
local shapes = require "ldag.prove.shapes"
local survey = require "ldag.prove.survey"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

local resolve, evaluate = Case.resolve, expressions.evaluate

local match = {}

---@type table<string, fun(case: ldag.prove.Case, pattern: ldag.rules.Pattern, node: ldag.prove.Node)>
local matchers = {}

---@param case ldag.prove.Case
---@param pattern ldag.rules.Pattern
---@param node ldag.prove.Node
function match.pattern(case, pattern, node)
  matchers[pattern.kind](case, pattern, resolve(node))
end

---@param case ldag.prove.Case
---@param variable ldag.rules.Variable
---@param value any
local function assign(case, variable, value)
  case.values[variable] = value
  if variable.sort == "value" and variable.visible then value.name = value.name or variable.name end
end

---@param case ldag.prove.Case
---@param guard ldag.prove.EarlyGuard
---@return boolean
local function is_ready(case, guard)
  for _, variable in ipairs(guard) do
    local node = case.values[variable]
    if not node or not node.type then return false end
    if node.op == "input" and (guard.sized[variable] or node.is_previous) then return false end
  end
  return true
end

---Gives up the case if a guard on types will.
---@param case ldag.prove.Case
---@param guards? ldag.prove.EarlyGuard[] of a node that has just got a name or an opcode
local function look_ahead(case, guards)
  if not guards then return end
  for _, guard in ipairs(guards) do
    if not case.unknowns[guard] and is_ready(case, guard) then
      case.unknowns[guard] = evaluate(case, guard.condition) ~= term.FALSE or Case.fail()
    end
  end
end

---@param case ldag.prove.Case
---@param clauses ldag.Clause[]
function match.clauses(case, clauses)
  for _, clause in ipairs(clauses) do
    if clause.kind == "when" then
      expressions.assume(case, clause.condition)
    elseif clause.kind == "let" then
      assign(case, clause.variable, evaluate(case, clause.value))
    else
      match.pattern(case, clause.pattern, evaluate(case, clause.value))
    end
  end
end

function matchers.any(case, _, node)
  shapes.type_of(case, node)
end

function matchers.constant(case, _, node)
  case:require(types.is_integer(shapes.type_of(case, node)))
  shapes.constant(case, node)
end

function matchers.integer(case, pattern, node)
  local word, wanted = shapes.type_of(case, node), evaluate(case, pattern.value)
  case:require(types.is_integer(word) or types.is_pointer(word))
  case:require(number.fits(wanted, number.literal(types.bits(word))))
  local lane = number.at(wanted, types.bits(word))
  case:require(term.equal(shapes.constant(case, node, lane), lane))
end

function matchers.float(case, pattern, node)
  local word = shapes.type_of(case, node)
  case:require(types.is_float(word))
  local bits = floats.encode(pattern.value.value, types.bits(word)) or Case.fail()
  local lane = term.constant(bits, types.bits(word))
  case:require(term.equal(shapes.constant(case, node, lane), lane))
end

---@param list ldag.Opcode[]
---@param name string
---@return ldag.Opcode?
local function find(list, name)
  for _, opcode in ipairs(list) do
    if opcode.name == name then return opcode end
  end
  return nil
end

function matchers.leaf(case, pattern, node)
  if find(pattern.opcodes, "const_vector") then
    shapes.type_of(case, node)
    case:require(facts.is_constant(case, node))
  elseif node.op == "input" then
    shapes.become(case, node, case:choose(pattern.opcodes), 0)
  else
    case:require(find(pattern.opcodes, node.op) ~= nil)
  end
end

---Makes an input the operation that the pattern names.
---@param case ldag.prove.Case
---@param pattern ldag.rules.Pattern
---@param node ldag.prove.Node
local function create(case, pattern, node)
  local model = pattern.opcode_of and resolve(case.values[pattern.opcode_of])
  local opcode = model and (find(pattern.opcodes, model.op) or Case.fail())
    or case:choose(pattern.opcodes)
  if case.intrinsics[pattern] then
    intrinsics.become(case, node, opcode, case.intrinsics[pattern])
    return case:require(
      #node == #pattern.operands or pattern.open and #node > #pattern.operands or false
    )
  end
  survey.require_model(opcode)
  if opcode["instruction"] then return instructions.become(case, node, opcode) end
  local count = opcode.operands >= 0 and opcode.operands or #pattern.operands
  if opcode.operands < 0 and pattern.open then
    -- One more operand stands for all the other ways into a phi.
    count = opcode.name == "phi" and count + 1
      or opcode.typing == "lanes" and math.max(count, types.lanes(shapes.type_of(case, node)))
      or case:choose { math.max(count, 1), count + 1, count + 2 }
  end
  shapes.become(case, node, opcode, count)
end

---Only the operand that a phi takes matters, so the alternatives of the others need not multiply.
---@param case ldag.prove.Case
---@param phi ldag.prove.Node
---@return integer
local function choose_edge(case, phi)
  local edges = {}
  for index = 1, #phi do
    edges[index] = index
  end
  local taken = case:choose(edges)
  phi.selector = term.constant(taken - 1, phi.selector.bits)
  return taken
end

function matchers.operation(case, pattern, node)
  local order, taken = { 1, 2 }, nil
  if node.op == "input" then
    create(case, pattern, node)
    look_ahead(case, node.early_guards)
    taken = node.selector and case.separate_phis[pattern] and choose_edge(case, node)
  else
    local opcode = find(pattern.opcodes, node.op) or Case.fail()
    case:require(not pattern.opcode_of or resolve(case.values[pattern.opcode_of]).op == node.op)
    case:require(#node == #pattern.operands or pattern.open and #node > #pattern.operands or false)
    if opcode.commutative then order = case:choose { order, { 2, 1 } } end
  end
  for _, flag in ipairs(pattern.flags) do
    case:require(facts.flag(case, node, flag))
    node.flags[flag] = term.TRUE
  end
  if pattern.node then assign(case, pattern.node, node) end
  match.clauses(case, pattern.clauses)
  for index, operand in ipairs(pattern.operands) do
    if not taken or index == taken then
      match.pattern(case, operand, node[order[index] or index])
    end
  end
end

function matchers.either(case, pattern, node)
  match.pattern(case, case:choose(pattern.alternatives), node)
end

---@param node ldag.prove.Node
---@param part ldag.prove.Node
---@return boolean
local function contains(node, part)
  node = resolve(node)
  for _, operand in ipairs(node) do
    if contains(operand, part) then return true end
  end
  return node == part
end

---@param case ldag.prove.Case
---@param first ldag.prove.Node
---@param second ldag.prove.Node
local function identify(case, first, second)
  if first == second then return end
  case:require(
    first.type == second.type and not contains(first, second) and not contains(second, first)
  )
  if second.op == "input" and not second.uses then
    second.forward = first
  elseif first.op == "input" and not first.uses then
    first.forward = second
  else
    case:require(facts.are_one_node(case, first, second))
  end
end

function matchers.bind(case, pattern, node)
  local earlier = pattern.repeated and resolve(case.values[pattern.variable])
  -- The engine checks that what a result takes from below a phi has one value throughout.
  local is_steady = pattern.variable.phi and pattern.variable.result_uses
  if not earlier then
    assign(case, pattern.variable, node)
    node.early_guards = case.early_guards[pattern.variable] or node.early_guards
    look_ahead(case, node.early_guards)
  elseif not (pattern.by_value or is_steady or facts.are_of_one_run(earlier, node)) then
    case:require(earlier.type == node.type)
  elseif not pattern.by_value then
    identify(case, earlier, node)
  elseif node.op == "input" and earlier.constant and node.type == earlier.type then
    shapes.constant(case, node, earlier.constant)
  end
  match.pattern(case, pattern.pattern, node)
  if pattern.by_value and earlier.type == node.type then
    -- One constant matches itself, even if it is too large to be read as a number.
    case:require(term.equal(shapes.constant(case, earlier), shapes.constant(case, resolve(node))))
  elseif pattern.by_value then
    case:require(number.equal(facts.unsigned(case, earlier), facts.unsigned(case, resolve(node))))
  end
end

function matchers.typed(case, pattern, node)
  local function check()
    local word, fits = shapes.type_of(case, resolve(node)), false
    for _, expression in ipairs(pattern.types) do
      local wanted = evaluate(case, expression)
      fits = fits or word == wanted or types.lane(word) == wanted
    end
    case:require(fits)
  end
  -- A computed type may speak of what the pattern inside binds.
  local is_known = node.type ~= nil
  for _, expression in ipairs(pattern.types) do
    is_known = is_known and expression.kind == "literal"
  end
  if is_known then check() end
  match.pattern(case, pattern.pattern, node)
  if not is_known then check() end
end

function matchers.one_use(case, pattern, node)
  node.uses = node.uses or number.literal(1)
  case:require(number.equal(node.uses, number.literal(1)))
  match.pattern(case, pattern.pattern, node)
end

function matchers.guarded(case, pattern, node)
  match.pattern(case, pattern.pattern, node)
  match.clauses(case, pattern.clauses)
end

---What follows from the finished graph: a node has at least the uses that are in it, and what is
---found through a phi may not have run.
---@param case ldag.prove.Case
function match.finish(case)
  local counts = {}
  local function mark_conditional(node)
    for _, operand in ipairs(node) do
      resolve(operand).conditional = true
      mark_conditional(resolve(operand))
    end
  end
  for _, node in ipairs(case.nodes) do
    shapes.settle(case, node)
    if node.op == "phi" then mark_conditional(node) end
    for _, operand in ipairs(node) do
      counts[resolve(operand)] = (counts[resolve(operand)] or 0) + 1
    end
  end
  for _, node in ipairs(case.nodes) do
    if node.uses then case:require(number.within(node.uses, counts[node] or 0)) end
  end
end

return match
