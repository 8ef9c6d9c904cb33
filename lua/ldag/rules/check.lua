-- From a rule's text to its typed tree (see tree.lua), or to a mistake.
local expressions = require "ldag.rules.expressions"
local functions = require "ldag.rules.functions"
local grammar = require "ldag.rules.grammar"
local keys = require "ldag.keys"
local new_nodes = require "ldag.rules.new_nodes"
local nodes = require "ldag.rules.nodes"
local opcodes = require "ldag.opcodes"
local patterns = require "ldag.rules.patterns"
local results = require "ldag.rules.results"
local scopes = require "ldag.rules.scopes"
local terms = require "ldag.rules.terms"

---@class ldag.Definition a rule or a walker, as its script declared it
---@field name string
---@field kind "rule"|"walker"
---@field source ldag.Source a rule's text, or a walker's pattern
---@field phases string[]
---@field target? string
---@field serial integer how many defines it sees
---@field run? function
---@field [string] any

local check = {}

local MAX_CAPTURES, MAX_REPLACEMENTS = 64, 8

---@param definition ldag.Definition
---@param defines table<string, ldag.rules.Define>
---@return ldag.Scope
local function new_scope(definition, defines)
  local selects, only_early = true, true
  for _, phase in ipairs(definition.phases) do
    selects = selects and (phase == "select" or phase == "peephole")
    only_early = only_early and phase == "early"
  end
  local root = { name = "root", sort = "value", term = terms.new() }
  local rule = {
    defines = defines,
    target = definition.target,
    description = definition.description,
    selects = selects,
    only_early = only_early,
    pointer = only_early and terms.POINTER or terms.POINTER | terms.INTEGER,
    root = root,
    root_type = nodes.type_of(nodes.reference(root)),
    bound = {},
    trail = {},
    planned = {},
    size = 0,
    depth = 0,
    branching = 0,
  }
  return { rule = rule, source = definition.source, serial = definition.serial, names = {} }
end

---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@param old ldag.rules.Variable
---@return table
local function check_replacement(scope, syntax, old)
  if syntax.kind == "name" and syntax.name == "nothing" and not scope.names.nothing then
    return { old = old }
  end
  -- Once instructions are selected, only the register class has to agree.
  local term = scope.rule.selects and terms.new() or old.term
  local expected = nodes.type_of(nodes.reference(old))
  local value = expressions.check(scope, syntax)
  return {
    old = old,
    value = results.settle(scope, syntax.start or syntax.at, value, expected, term),
  }
end

---Whether the result is `inline(c)`.
---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@return boolean
local function check_inlining(scope, syntax)
  local result = syntax.result
  local name = result.kind == "call" and result.callee.name
  if name ~= "inline" or scope.names.inline or scopes.find_define(scope, name) then return false end
  local call = #result.arguments == 1 and expressions.check(scope, result.arguments[1], "value")
  local root = syntax.pattern
  if
    not call
    or root.kind ~= "bind"
    or result.arguments[1].name ~= root.name
    or syntax.others[1]
  then
    scopes.fail(scope, result.at, "'inline' takes the root, and is the whole result")
  end
  if not scope.rule.only_early then
    scopes.fail(scope, result.at, "'inline' is for the phases before types are made legal")
  end
  return true
end

---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@param tree ldag.RuleTree
local function check_results(scope, syntax, tree)
  local replacements = tree.replacements
  if check_inlining(scope, syntax) then
    tree.inlines, replacements[1] = true, { old = tree.root }
    return
  end
  replacements[1] = check_replacement(scope, syntax.result, tree.root)
  for index, other in ipairs(syntax.others) do
    local old = expressions.check(scope, other.old, "value")
    if index > MAX_REPLACEMENTS then
      scopes.fail(scope, other.at, "a rule replaces at most %d other nodes", MAX_REPLACEMENTS)
    elseif scope.rule.asks_branches then
      scopes.fail(scope, other.at, "'implied' speaks of the root, so no other node can be replaced")
    elseif not old.variable or old.constant then
      scopes.fail(scope, other.at, "only a matched operation can be replaced")
    end
    replacements[index + 1] = check_replacement(scope, other.value, old.variable)
  end
  -- A later local may be what gives an earlier one its type.
  for index = #tree.planned, 1, -1 do
    local variable = tree.planned[index].variable --[[@as ldag.rules.Variable]]
    if not variable.settled then
      results.settle(scope, variable.at, nodes.reference(variable), nil, terms.new())
    end
  end
  for _, clause in ipairs(tree.planned) do
    clause.value = clause.variable.definition
  end
end

---The arguments of a define that a walker calls are `argument1` and so on.
---@param scope ldag.Scope
---@param kinds string[]
---@return ldag.rules.Variable[]
local function bind_inputs(scope, kinds)
  local inputs = {}
  for index, kind in ipairs(kinds) do
    local is_constant = kind == "constant" or kind == "float_constant"
    inputs[index] = {
      name = "argument" .. index,
      sort = is_constant and "value" or kind,
      constant = kind == "constant" or nil,
      opcodes = is_constant and { opcodes.by_name.const },
      term = terms.new(kind == "float_constant" and terms.FLOAT or nil),
    }
    scope.names[inputs[index].name] = inputs[index]
    scopes.mark_bound(scope, inputs[index])
  end
  return inputs
end

---@param definition ldag.Definition
---@param defines table<string, ldag.rules.Define>
---@param spans? table gets the place in the text of each pattern, condition and clause
---@return ldag.RuleTree
function check.rule(definition, defines, spans)
  local source, is_rule = definition.source, definition.kind == "rule"
  local syntax = grammar.parse(source, is_rule and "rule" or "pattern")
  local scope = new_scope(definition, defines)
  local rule = scope.rule
  rule.spans = spans
  local tree =
    { root = rule.root, source = source, planned = rule.planned, replacements = {}, captures = {} }
  tree.inputs = bind_inputs(scope, definition.inputs or {})
  tree.pattern =
    patterns.check(scope, syntax.pattern, { rule.root, term = rule.root.term, is_root = true })
  tree.clauses = patterns.check_clauses(scope, syntax.clauses)
  for _, variable in ipairs(rule.trail) do
    local is_passed = variable.sort == "value" and not variable.planned or variable.sort == "number"
    if variable.visible and is_passed and rule.bound[variable] == true then
      table.insert(tree.captures, variable)
    end
  end
  if is_rule then
    check_results(scope, syntax, tree)
    local moved = rule.asks_branches and rule.moved_access
    if moved then
      scopes.fail(
        moved.scope,
        moved.at,
        "'implied' speaks of the root, and this access would go elsewhere with a new address"
      )
    end
    if spans then
      local result = syntax.result
      spans[tree] = { scope = scope, start = result.start or result.at, stop = #source.text + 1 }
    end
  elseif #tree.captures > MAX_CAPTURES then
    scopes.fail(scope, 1, "a pattern binds at most %d names", MAX_CAPTURES)
  elseif tree.planned[1] then
    scopes.fail(scope, tree.planned[1].variable.at, "a pattern cannot make a node")
  end
  tree.names_long_float = rule.names_long_float
  return tree
end

---Opcodes give way, so that adding one breaks no script.
---@param name string
---@return boolean
function check.is_reserved(name)
  return functions.reserved[name] or name == "undef" or name == "poison"
end

---Finds calls of what does not exist.
---@param scope ldag.Scope
---@param syntax table
---@param names table<string, any> parameters and locals
local function check_callees(scope, syntax, names)
  if syntax.kind == "local" then names[syntax.name] = true end
  local callees = syntax.kind == "call" and { syntax.callee } or syntax.head or {}
  for _, callee in ipairs(callees) do
    local name = callee.kind == "name" and callee.name
    local is_known = not name
      or names[name]
      or opcodes.by_name[name]
      or functions.by_name[name]
      or new_nodes.special[name]
      or scopes.find_define(scope, name)
    if not is_known then
      local known = { opcodes.by_name, functions.by_name, new_nodes.special, scope.rule.defines }
      scopes.fail_unknown(scope, callee, "opcode or function", table.unpack(known))
    end
  end
  if syntax.clauses then check_callees(scope, syntax.clauses, names) end
  for key, part in keys.sorted(syntax) do
    if type(part) == "table" and key ~= "clauses" then check_callees(scope, part, names) end
  end
end

---The sorts of a define depend on its arguments, so the rest is checked where it is used.
---@param define ldag.rules.Define
---@param defines table<string, ldag.rules.Define>
function check.define(define, defines)
  define.syntax = grammar.parse(define.source, define.is_pattern and "pattern" or "expression")
  local definition = { phases = {}, source = define.source, serial = define.serial - 1 }
  local names = {}
  for _, parameter in ipairs(define.parameters) do
    names[parameter] = true
  end
  check_callees(new_scope(definition --[[@as ldag.Definition]], defines), define.syntax, names)
end

return check
