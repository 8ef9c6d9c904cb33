-- Checks patterns, and the clauses that follow them. Names are bound from left to right, a node
-- before its operands; the first mention of a name binds it and the others compare with it.
local expressions = require "ldag.rules.expressions"
local functions = require "ldag.rules.functions"
local masks = require "ldag.rules.masks"
local nodes = require "ldag.rules.nodes"
local opcodes = require "ldag.opcodes"
local scopes = require "ldag.rules.scopes"
local terms = require "ldag.rules.terms"

local fail, by_name = scopes.fail, opcodes.by_name

---The node that a pattern is matched against.
---@class ldag.Subject
---@field term ldag.Term
---@field is_root? boolean
---@field is_float? boolean known from outside an alternative, which has a term of its own
---@field phi? ldag.rules.Variable the outermost phi above it
---@field [integer] ldag.rules.Variable those that are bound to it

local patterns = {}

---@type table<string, fun(scope: ldag.Scope, syntax: ldag.Syntax, subject: ldag.Subject): ldag.rules.Pattern>
local checkers = {}

local ANY, NONE = { kind = "any" }, {}
local leaves = {
  undef = { by_name.undef, by_name.poison },
  poison = { by_name.poison },
  const = { by_name.const, by_name.undef, by_name.poison, by_name.const_vector },
}

---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@param subject ldag.Subject
---@return ldag.rules.Pattern
local function check(scope, syntax, subject)
  scopes.grow(scope, syntax.at)
  local pattern = checkers[syntax.kind](scope, syntax, subject)
  local spans = scope.rule.spans
  if spans and syntax.stop and pattern ~= ANY and not spans[pattern] then
    spans[pattern] = { scope = scope, start = syntax.at, stop = syntax.stop }
  end
  return pattern
end
patterns.check = check

---Tells the variables of a node which opcodes it can have; nil for any.
---@param subject ldag.Subject
---@param list? ldag.Opcode[]
local function note_opcodes(subject, list)
  for index = 1, #subject do
    local variable = subject[index]
    local known = variable.opcodes
    if not list or known == nil then
      variable.opcodes = list or false
    elseif known then
      variable.opcodes = table.move(list, 1, #list, #known + 1, { table.unpack(known) })
    end
  end
end

---@param scope ldag.Scope
---@param at integer
---@param name string
local function check_new_name(scope, at, name)
  if leaves[name] or name == "true" or name == "false" then
    fail(scope, at, "'%s' is a constant, and cannot name a capture", name)
  elseif functions.reserved[name] then
    fail(scope, at, "'%s' is a function, and cannot name a capture", name)
  end
end

---Each alternative may reach a variable through another phi, or none. So there it has a variable of
---its own for that phi, which is set wherever it is bound.
---@param scope ldag.Scope
---@param variable ldag.rules.Variable
---@param phi? ldag.rules.Variable
local function note_phi(scope, variable, phi)
  local own = phi
    and scope.rule.branching > 0
    and { name = "phi", sort = "value", owner = variable }
  variable.phi = variable.phi or own or phi
end

---@param scope ldag.Scope
---@param at integer
---@param variable ldag.rules.Variable
---@param subject ldag.Subject
---@param inner fun(): ldag.rules.Pattern
---@return ldag.rules.Pattern
local function bind_variable(scope, at, variable, subject, inner)
  local rule = scope.rule
  local state = rule.bound[variable]
  if state == "partly" then fail(scope, at, "'%s' is not bound on every path", variable.name) end
  if rule.branching == 0 and not (state and variable.constant) then
    scopes.check_clash(scope, at, terms.join(subject.term, variable.term))
  end
  local pattern = { kind = "bind", variable = variable, repeated = state, pattern = ANY }
  if state then
    pattern.pattern = inner()
    return pattern
  end
  scopes.mark_bound(scope, variable)
  note_phi(scope, variable, subject.phi)
  pattern.phi, variable.is_root = subject.phi, subject.is_root and rule.branching == 0
  subject[#subject + 1] = variable
  pattern.pattern = inner()
  subject[#subject] = nil
  return pattern
end

---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@param subject ldag.Subject
---@param inner fun(): ldag.rules.Pattern
---@return ldag.rules.Pattern
local function bind(scope, syntax, subject, inner)
  local is_float = subject.is_float or terms.is_float(subject.term)
  local name, is_constant = syntax.name, syntax.kind == "constant" and not is_float or nil
  if name == "_" then return inner() end
  local variable = scope.names[name]
  if variable and variable.syntax then
    -- `n:` or `#n` on a parameter binds the name that was passed.
    local parameter, argument = variable, variable.syntax
    if argument.kind ~= "name" and argument.kind ~= "constant" then
      fail(parameter.scope, argument.at, "'%s' needs a name here", scope.define.name)
    end
    local renamed = { kind = syntax.kind, at = argument.at, name = argument.name }
    return bind(parameter.scope, renamed, subject, inner)
  end
  if not variable then
    check_new_name(scope, syntax.at, name)
    variable = {
      name = name,
      sort = "value",
      constant = is_constant,
      is_number = syntax.kind == "constant",
      term = terms.new(),
      visible = not scope.caller,
    }
    scope.names[name] = variable
  elseif variable.sort ~= "value" or variable.planned then
    fail(scope, syntax.at, "'%s' is not a node of the graph", name)
  elseif variable.constant ~= is_constant and (is_constant or not scope.rule.bound[variable]) then
    fail(scope, syntax.at, "'%s' is a constant in one place and any value in another", name)
  end
  local pattern = bind_variable(scope, syntax.at, variable, subject, inner)
  pattern.by_value = pattern.repeated and is_constant
  return pattern
end

---A parameter matches its argument where it first occurs, and the same node after that.
---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@param subject ldag.Subject
---@return ldag.rules.Pattern
local function match_parameter(scope, syntax, subject)
  local parameter = scope.names[syntax.name]
  local argument = parameter.syntax
  if argument.kind == "constant" or argument.kind == "name" and argument.name ~= "_" then
    return check(parameter.scope, argument, subject)
  end
  parameter.variable = parameter.variable
    or { name = syntax.name, sort = "value", term = terms.new() }
  local is_repeated = scope.rule.bound[parameter.variable]
  return bind_variable(scope, syntax.at, parameter.variable, subject, function()
    if not is_repeated then return check(parameter.scope, argument, subject) end
    note_opcodes(subject, nil)
    return ANY
  end)
end

function checkers.name(scope, syntax, subject)
  local name = syntax.name
  if leaves[name] then
    note_opcodes(subject, leaves[name])
    return { kind = "leaf", opcodes = leaves[name] }
  elseif name == "true" or name == "false" then
    scopes.check_clash(scope, syntax.at, terms.assign(subject.term, nodes.I1.value))
    note_opcodes(subject, { by_name.const })
    local value = nodes.literal("number", name == "true" and 1 or 0)
    return { kind = "typed", types = { nodes.I1 }, pattern = { kind = "integer", value = value } }
  elseif scope.names[name] and scope.names[name].syntax then
    return match_parameter(scope, syntax, subject)
  end
  return bind(scope, syntax, subject, function()
    note_opcodes(subject, nil)
    return ANY
  end)
end

function checkers.bind(scope, syntax, subject)
  return bind(scope, syntax, subject, function()
    return check(scope, syntax.pattern, subject)
  end)
end

local constant_opcodes, symbol_opcodes = { by_name.const }, { by_name.global_address }

function checkers.constant(scope, syntax, subject)
  local is_float = subject.is_float or terms.is_float(subject.term)
  local kinds = is_float and terms.FLOAT or terms.INTEGER
  scopes.check_clash(scope, syntax.at, terms.narrow(subject.term, kinds))
  return bind(scope, syntax, subject, function()
    note_opcodes(subject, constant_opcodes)
    if not is_float then return { kind = "constant" } end
    terms.narrow((subject[#subject] or subject).term, kinds)
    return { kind = "leaf", opcodes = constant_opcodes }
  end)
end

function checkers.symbol(scope, syntax, subject)
  scopes.check_clash(scope, syntax.at, terms.narrow(subject.term, scope.rule.pointer))
  return bind(scope, syntax, subject, function()
    note_opcodes(subject, symbol_opcodes)
    return { kind = "leaf", opcodes = symbol_opcodes }
  end)
end

function checkers.intrinsic(_, syntax)
  return { kind = "leaf", opcodes = symbol_opcodes, symbol = syntax.name }
end

function checkers.number(scope, syntax, subject)
  local value = nodes.number(scope, syntax)
  local is_float = value.sort == "float"
  local kinds = is_float and terms.FLOAT or terms.INTEGER | terms.POINTER
  scopes.check_clash(scope, syntax.at, terms.narrow(subject.term, kinds))
  note_opcodes(subject, constant_opcodes)
  return { kind = is_float and "float" or "integer", value = value }
end

---A name is bound afterwards only if every alternative binds it.
---@param scope ldag.Scope
---@param subject ldag.Subject
---@param count integer
---@param alternative fun(index: integer): ldag.rules.Pattern
---@return ldag.rules.Pattern
local function check_alternatives(scope, subject, count, alternative)
  local rule, term = scope.rule, subject.term
  local bound, trail, start = rule.bound, rule.trail, #rule.trail
  local alternatives, seen, paths = {}, {}, {}
  local tolerated = rule.tolerates_clash
  subject.is_float = subject.is_float or terms.is_float(term)
  -- An argument may suit only some alternatives of a named pattern; the others never match.
  rule.branching, rule.tolerates_clash = rule.branching + 1, tolerated or scope.caller ~= nil
  for index = 1, count do
    subject.term = terms.new()
    alternatives[index] = alternative(index)
    for position = start + 1, #trail do
      local variable = trail[position]
      if not paths[variable] then seen[#seen + 1] = variable end
      paths[variable] = (paths[variable] or 0) + (bound[variable] == true and 1 or 0)
      bound[variable], trail[position] = nil, nil
    end
  end
  rule.branching, rule.tolerates_clash, subject.term = rule.branching - 1, tolerated, term
  for _, variable in ipairs(seen) do
    trail[#trail + 1] = variable
    bound[variable] = paths[variable] == count or "partly"
  end
  return { kind = "either", alternatives = alternatives }
end

function checkers.either(scope, syntax, subject)
  return check_alternatives(scope, subject, #syntax.alternatives, function(index)
    return check(scope, syntax.alternatives[index], subject)
  end)
end

---@param scope ldag.Scope
---@param list ldag.Syntax[]|false
---@param term ldag.Term
---@param pattern ldag.rules.Pattern
---@return ldag.rules.Pattern
local function with_types(scope, list, term, pattern)
  if not list then return pattern end
  local types = {}
  for index, syntax in ipairs(list) do
    local is_name = syntax.kind == "name"
    types[index] = is_name and nodes.find_type(scope, syntax.name)
      or is_name and not scope.names[syntax.name] and scopes.fail_unknown(
        scope,
        syntax,
        "type",
        nodes.named_types,
        { i1 = 1, i8 = 1, i16 = 1, i32 = 1, i64 = 1 }
      )
      or expressions.check(scope, syntax, "type")
  end
  if #types == 1 and types[1].kind == "literal" then
    scopes.check_clash(scope, list[1].at, terms.assign(term, types[1].value))
  elseif #types == 1 and types[1] == nodes.POINTER then
    scopes.check_clash(scope, list[1].at, terms.narrow(term, scope.rule.pointer))
  end
  return { kind = "typed", types = types, pattern = pattern }
end

function checkers.lanes(scope, syntax)
  return fail(scope, syntax.at, "in a pattern, only the mask of a shuffle can be a list")
end

function checkers.marked(scope, syntax, subject)
  -- What `#c` is depends on its type.
  local only = syntax.types and not syntax.types[2] and syntax.types[1]
  local lane = only
    and syntax.pattern.kind == "constant"
    and nodes.named_types[(only.lane or only).name]
  if lane and lane.kind == "literal" then terms.assign(subject.term, lane.value) end
  local pattern = check(scope, syntax.pattern, subject)
  if syntax.one_use then pattern = { kind = "one_use", pattern = pattern } end
  return with_types(scope, syntax.types, subject.term, pattern)
end

---@param scope ldag.Scope
---@param at integer
---@param name string
---@param value ldag.Expression
---@return ldag.Clause
local function bind_local(scope, at, name, value)
  local variable = scope.names[name]
  if variable and (scope.rule.bound[variable] or variable.sort ~= value.sort) then
    fail(scope, at, "'%s' is already bound", name)
  end
  check_new_name(scope, at, name)
  if value.sort == "string" then fail(scope, at, "a local cannot hold a string") end
  variable = variable or { name = name, sort = value.sort, term = terms.new() }
  for _, fact in ipairs { "constant", "planned", "opcodes", "width", "unsigned", "lane", "pooled" } do
    variable[fact] = value[fact]
  end
  variable.visible = not scope.caller and name ~= "_"
  local phi = value.variable and value.variable.phi
  note_phi(scope, variable, phi)
  if value.planned then
    variable.definition, variable.scope, variable.at = value, scope, at
  end
  if name ~= "_" then scope.names[name] = variable end
  scopes.mark_bound(scope, variable)
  return { kind = "let", variable = variable, value = value, phi = phi }
end

---`{bits = n}` binds `n` if it is new, and otherwise compares.
---@param scope ldag.Scope
---@param attribute ldag.Syntax
---@param node ldag.rules.Variable
---@return ldag.Clause
local function check_attribute(scope, attribute, node)
  local field, value = functions.fields[attribute.name], attribute.value
  if not field then scopes.fail_unknown(scope, attribute, "attribute", functions.fields) end
  local actual = field(nodes.reference(node))
  local value_scope = scope
  while value and value.kind == "name" and (value_scope.names[value.name] or {}).syntax do
    local parameter = value_scope.names[value.name]
    value_scope, value = parameter.scope, parameter.syntax
  end
  local is_name = value and (value.kind == "name" or value.kind == "constant")
  if
    is_name
    and actual.sort == "number"
    and not scope.rule.bound[value_scope.names[value.name]]
  then
    return bind_local(value_scope, value.at, value.name, actual)
  end
  local wanted = value and expressions.check(value_scope, value, actual.sort) or nodes.TRUE
  if not value then nodes.convert(scope, attribute.at, actual, "boolean") end
  return { kind = "when", condition = nodes.compare("==", actual, wanted) }
end

---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@return ldag.Opcode[]
---@return ldag.rules.Variable? opcode_of
local function check_head(scope, syntax)
  local head = syntax.head
  if head.kind == "opcode_of" then
    local node = expressions.check(scope, head.node, "value")
    if not node.opcodes then
      fail(scope, head.at, "'%s' must be bound to an operation", head.node.name)
    end
    return node.opcodes, node.variable
  end
  local list = {}
  for index, word in ipairs(head) do
    list[index] = word.kind == "instruction" and scopes.instruction(scope, word)
      or by_name[word.name]
      or scopes.fail_unknown(scope, word, "opcode", by_name, scope.rule.defines, { bnot = 1 })
  end
  return list, nil
end

---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@param pattern ldag.rules.Pattern
---@param subject ldag.Subject
---@return boolean is_phi
local function check_opcodes(scope, syntax, pattern, subject)
  local count, is_phi = #syntax.operands, false
  for _, opcode in ipairs(pattern.opcodes) do
    local wanted = opcode.operands
    if wanted >= 0 and (count > wanted or count < wanted and not syntax.open) then
      fail(scope, syntax.at, "'%s' takes %d operands, not %d", opcode.name, wanted, count)
    end
    if scopes.touches_memory(opcode) then
      scope.rule[subject.is_root and "matches_root_access" or "matches_inner_access"] = true
    end
    is_phi = is_phi or opcode.name == "phi"
  end
  return is_phi
end

---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@param subject ldag.Subject
---@return ldag.rules.Pattern
local function check_operation(scope, syntax, subject)
  local list, opcode_of = check_head(scope, syntax)
  local pattern = {
    kind = "operation",
    operands = {},
    flags = {},
    open = syntax.open,
    opcodes = list,
    opcode_of = opcode_of,
  }
  note_opcodes(subject, list)
  local is_phi = check_opcodes(scope, syntax, pattern, subject)

  -- A phi, and a node with attributes or a mask, needs a name even if the rule gives it none.
  local mask = not list[2] and list[1].typing == "shuffle" and masks.find(syntax.operands[3])
  local node, clauses = (is_phi or mask) and { name = list[1].name, sort = "value" }, {}
  for _, attribute in ipairs(syntax.attributes or NONE) do
    if attribute.value or attribute.name == "plain" then
      node = node or { name = list[1].name, sort = "value" }
      clauses[#clauses + 1] = check_attribute(scope, attribute, node)
    else
      scopes.check_flag(scope, attribute, list)
      table.insert(pattern.flags, attribute.name)
    end
  end

  local count = syntax.open and math.max(list[1].operands, #syntax.operands) or #syntax.operands
  local operand_terms, clash = terms.relate(list, subject.term, count, scope.rule.pointer)
  scopes.check_clash(scope, syntax.at, clash)
  for index, operand in ipairs(syntax.operands) do
    local below = { term = operand_terms[index], phi = subject.phi or is_phi and node or nil }
    pattern.operands[index] = mask and index == 3 and ANY or check(scope, operand, below)
  end

  local whole = pattern
  if list[1].typing == "store" and pattern.operands[1] then
    pattern.operands[1] = with_types(scope, syntax.types, operand_terms[1], pattern.operands[1])
  else
    whole = with_types(scope, syntax.types, subject.term, pattern)
  end
  scopes.check_clash(scope, syntax.at, terms.check_direction(list, subject.term, operand_terms[1]))
  pattern.node, pattern.clauses = node or nil, clauses
  if not mask then return whole end
  return { kind = "guarded", pattern = whole, clauses = masks.check(scope, mask, node, bind_local) }
end

---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@param subject ldag.Subject
---@param define ldag.rules.Define
---@return ldag.rules.Pattern
local function expand(scope, syntax, subject, define)
  if not define.is_pattern then
    fail(scope, syntax.at, "'%s' is a function, not a pattern", define.name)
  elseif syntax.attributes or syntax.open then
    fail(scope, syntax.at, "the pattern '%s' takes neither flags nor '...'", define.name)
  end
  local inner = scopes.enter(scope, syntax.at, define, syntax.operands)
  local pattern = check(inner, define.syntax.pattern, subject)
  if define.syntax.clauses[1] then
    local clauses = patterns.check_clauses(inner, define.syntax.clauses)
    pattern = { kind = "guarded", pattern = pattern, clauses = clauses }
  end
  return with_types(scope, syntax.types, subject.term, pattern)
end

---@param syntax ldag.Syntax `bnot(x)`
---@return ldag.Syntax `bxor(x, -1)`
local function spell_complement(syntax)
  local spelled = setmetatable({}, { __index = syntax })
  spelled.head = { { kind = "name", at = syntax.at, name = "bxor" } }
  spelled.operands = { syntax.operands[1], { kind = "number", at = syntax.at, text = "-1" } }
  return spelled
end

---@param syntax ldag.Syntax `llvm.name(x)`
---@return ldag.Syntax `(intrinsic | intrinsic_effect){index = 0}(@llvm.name, x)`
local function spell_intrinsic(syntax)
  local spelled, at = setmetatable({}, { __index = syntax }), syntax.at
  spelled.head = {
    { kind = "name", at = at, name = "intrinsic" },
    { kind = "name", at = at, name = "intrinsic_effect" },
  }
  spelled.operands = { syntax.head, table.unpack(syntax.operands) }
  spelled.attributes = syntax.attributes
    or { { at = at, sign = "", name = "index", value = { kind = "number", at = at, text = "0" } } }
  return spelled
end

---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@param subject ldag.Subject
---@return ldag.rules.Pattern
local function check_required(scope, syntax, subject)
  local head = syntax.head
  local name = #head == 1 and head[1].name
  local define = name and scopes.find_define(scope, name)
  if name == "bnot" then
    if #syntax.operands ~= 1 then fail(scope, syntax.at, "'bnot' takes 1 operand") end
    syntax = spell_complement(syntax)
  elseif head.kind == "intrinsic" then
    syntax = spell_intrinsic(syntax)
  end
  local pattern = define and expand(scope, syntax, subject, define)
    or check_operation(scope, syntax, subject)
  return syntax.marks:find "!" and { kind = "one_use", pattern = pattern } or pattern
end

function checkers.operation(scope, syntax, subject)
  if not syntax.marks:find "?" then return check_required(scope, syntax, subject) end
  if not syntax.operands[1] then fail(scope, syntax.at, "'?' needs an operand to fall back on") end
  return check_alternatives(scope, subject, 2, function(index)
    if index == 1 then return check_required(scope, syntax, subject) end
    return with_types(scope, syntax.types, subject.term, check(scope, syntax.operands[1], subject))
  end)
end

---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@return ldag.Clause
local function check_match(scope, syntax)
  local value = expressions.check(scope, syntax.value, "value")
  local variable = value.variable
  local subject = { term = variable and variable.term or terms.new() }
  subject.phi = variable and variable.phi
  return { kind = "match", value = value, pattern = check(scope, syntax.pattern, subject) }
end

---New nodes are left to the rule's `planned` list.
---@param scope ldag.Scope
---@param list ldag.Syntax[]
---@return ldag.Clause[]
function patterns.check_clauses(scope, list)
  local clauses, spans = {}, scope.rule.spans
  for _, syntax in ipairs(list) do
    local clause
    if syntax.kind == "when" then
      local condition = expressions.check(scope, syntax.condition, "boolean")
      clause =
        { kind = "when", condition = expressions.spanned(scope, syntax.condition, condition) }
    elseif syntax.kind == "match" then
      clause = check_match(scope, syntax)
    else
      clause = bind_local(scope, syntax.at, syntax.name, expressions.check(scope, syntax.value))
    end
    if spans and syntax.value then
      spans[clause] = { scope = scope, start = syntax.at, stop = syntax.value.stop }
    end
    local is_planned = clause.variable and clause.variable.planned
    if is_planned and scope.caller then fail(scope, syntax.at, "a pattern cannot make a node") end
    table.insert(is_planned and scope.rule.planned or clauses, clause)
  end
  return clauses
end

return patterns
