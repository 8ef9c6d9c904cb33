-- From a rule's typed tree to its bytecode (see core/match/bytecode.h): the pattern from the root
-- down, then the clauses, then the result. Alternatives and operand orders become choices, so the
-- code is as long as the tree, however many ways there are to match it.
local Assembler = require "ldag.rules.assembler"
local compile_expression = require "ldag.rules.compile_expression"
local scopes = require "ldag.rules.scopes"

local operand, require_condition = compile_expression.operand, compile_expression.require_condition

-- Each open choice may double the work of a match.
local MAX_CHOICES, MAX_OPEN_CHOICES = 64, 24

---@type table<string, fun(code: ldag.Assembler, pattern: ldag.rules.Pattern, node: integer)>
local compilers = {}

---@param code ldag.Assembler
---@param variables ldag.rules.Variable[]
local function emit_captures(code, variables)
  code:word(#variables)
  for _, variable in ipairs(variables) do
    code:word(code.registers[variable])
    code:word(variable.sort == "value" and 1 or 0)
    code:text(variable.name)
  end
end

---@param scope ldag.Scope
---@param start integer
---@param stop integer
---@return string text on one line
local function quote(scope, start, stop)
  local text = scope.source.text:sub(start, stop - 1):gsub("%-%-[^\n]*", "")
  return text:gsub("%s+", " "):match "^ ?(.-) ?$"
end

---@param scope ldag.Scope inside a define
---@return string call such as `narrowable(l, start = s, n)`
local function describe_call(scope)
  local parts = {}
  for index, name in ipairs(scope.define.parameters) do
    local syntax = scope.names[name].syntax
    local given = syntax.stop and quote(scope.caller, syntax.start or syntax.at, syntax.stop)
      or name
    parts[index] = given == name and name or ("%s = %s"):format(name, given)
  end
  return ("%s(%s)"):format(scope.define.name, table.concat(parts, ", "))
end

---When explaining: marks what comes next as a part of the text that can be blamed. The node that a
---pattern is tried on is reported as a capture without a name.
---@param code ldag.Assembler
---@param part table
---@param what string
---@param node? integer
local function emit_site(code, part, what, node)
  local span = code.spans[part]
  if not span or not span.stop then return end
  local site = { kind = what, text = quote(span.scope, span.start, span.stop) }
  site.within = span.scope.define and describe_call(span.scope)
  table.insert(code.sites, site)
  code:emit("site", #code.sites)
  local variables = { table.unpack(code.visible, 1, math.min(#code.visible, 63)) }
  if node then
    local subject = { name = "", sort = "value" }
    variables[#variables + 1], code.registers[subject] = subject, node
  end
  emit_captures(code, variables)
end

---@param code ldag.Assembler
---@param pattern ldag.rules.Pattern
---@param node integer
local function compile_pattern(code, pattern, node)
  if
    code.spans
    and not (pattern.kind == "bind" and not pattern.repeated and pattern.pattern.kind == "any")
  then
    emit_site(code, pattern, "pattern", node)
  end
  compilers[pattern.kind](code, pattern, node)
end

---@param code ldag.Assembler
---@param variable ldag.rules.Variable
---@param word integer
---@param phi? ldag.rules.Variable the one through which it is reached here
local function assign(code, variable, word, phi)
  if variable.phi and variable.phi.owner == variable then
    assign(code, variable.phi, phi and code.registers[phi] or code:number(0))
  end
  if code.branching > 0 then
    code.registers[variable] = code.registers[variable] or code:lasting()
    code:emit("move", code.registers[variable], word)
  else
    code.registers[variable] = word
  end
  local is_shown = variable.sort == "value" or variable.sort == "number"
  if code.spans and variable.visible and is_shown then table.insert(code.visible, variable) end
end

---@param code ldag.Assembler
---@param condition ldag.Expression
local function compile_guard(code, condition)
  if condition.kind == "and" then
    compile_guard(code, condition.left)
    compile_guard(code, condition.right)
    return
  end
  if code.spans then emit_site(code, condition, "guard") end
  require_condition(code, condition, true, nil)
end

---@param code ldag.Assembler
---@param clauses ldag.Clause[]
local function compile_clauses(code, clauses)
  for _, clause in ipairs(clauses) do
    if code.spans then emit_site(code, clause, "local") end
    if clause.kind == "when" then
      compile_guard(code, clause.condition)
    elseif clause.kind == "let" then
      assign(code, clause.variable, operand(code, clause.value), clause.phi)
    else
      compile_pattern(code, clause.pattern, operand(code, clause.value))
    end
  end
end

---@param code ldag.Assembler
---@param is_open boolean both ways may well go on matching
local function count_choice(code, is_open)
  code.choices, code.open_choices = code.choices + 1, code.open_choices + (is_open and 1 or 0)
  if code.choices > MAX_CHOICES or code.open_choices > MAX_OPEN_CHOICES then
    code:fail_too_large "it has too many alternatives and commutative operations"
  end
end

function compilers.any() end

function compilers.constant(code, _, node)
  code:emit("is_integer", node)
end

local function literal(code, pattern, node)
  local top = code.top
  code:emit(
    pattern.kind == "float" and "is_float" or "is_number",
    node,
    operand(code, pattern.value)
  )
  code.top = top
end
compilers.integer, compilers.float = literal, literal

function compilers.leaf(code, pattern, node)
  local list = pattern.opcodes
  if not list[2] then
    code:emit("is_opcode", node, list[1].code)
    if not pattern.symbol then return end
    code:emit("has_name", node)
    code:text(pattern.symbol)
    return
  end
  code:emit("is_any_opcode", node, #list)
  for _, opcode in ipairs(list) do
    code:word(opcode.code)
  end
end

---@param pattern ldag.rules.Pattern
---@return boolean
local function is_constant(pattern)
  while pattern.pattern do
    pattern = pattern.pattern
  end
  return pattern.kind == "constant" or pattern.kind == "integer" or pattern.kind == "float"
end

---@param code ldag.Assembler
---@param pattern ldag.rules.Pattern
---@param node integer
local function compile_head(code, pattern, node)
  compilers.leaf(code, pattern, node)
  if pattern.opcode_of then
    local own, other = code:temporary(), code:temporary()
    code:emit("opcode", own, node, 0)
    code:emit("opcode", other, code.registers[pattern.opcode_of], 0)
    code:emit("unless_equal", own, other, 0)
    code.top = own
  end
  local mask = 0
  for _, flag in ipairs(pattern.flags) do
    mask = mask | scopes.flag_masks[flag]
  end
  if mask ~= 0 then code:emit("has_flags", node, mask) end
  if pattern.node then assign(code, pattern.node, node) end
  compile_clauses(code, pattern.clauses)
end

---@param code ldag.Assembler
---@param node integer
local function exclude_long_float(code, node)
  code:emit("has_fact", node, code.codes.is_long_float, 0, 0)
  code:word(0)
end

function compilers.operation(code, pattern, node)
  compile_head(code, pattern, node)
  local operands, commutes, is_variadic = pattern.operands, false, false
  for _, opcode in ipairs(pattern.opcodes) do
    commutes, is_variadic = commutes or opcode.commutative, is_variadic or opcode.operands < 0
  end
  if is_variadic and not pattern.open then code:emit("has_operands", node, #operands) end
  local in_result, in_operand = compile_expression.floats_to_check(code, pattern.opcodes)
  if in_result then exclude_long_float(code, node) end
  local first = 1
  if
    commutes
    and operands[1]
    and (operands[1].kind ~= "any" or (operands[2] or operands[1]).kind ~= "any")
  then
    local left, right = code:temporary(), code:temporary()
    count_choice(code, not is_constant(operands[1]) and not is_constant(operands[2] or operands[1]))
    code:emit("pair", left, node)
    if in_operand then exclude_long_float(code, left) end
    compile_pattern(code, operands[1], left)
    if operands[2] then compile_pattern(code, operands[2], right) end
    first = 3
  end
  for index = first, #operands do
    local is_checked = in_operand and index == 1
    if operands[index].kind ~= "any" or is_variadic or is_checked then
      local register = code:temporary()
      code:emit("operand", register, node, index - 1)
      if is_checked then exclude_long_float(code, register) end
      compile_pattern(code, operands[index], register)
    end
  end
end

function compilers.either(code, pattern, node)
  local done, count = {}, #pattern.alternatives
  count_choice(code, true)
  -- One alternative is over before the next begins, so they share their registers.
  local before = { top = code.top, choices = code.choices, open_choices = code.open_choices }
  local after, visible = {}, code.visible and #code.visible
  code.branching = code.branching + 1
  for index, alternative in ipairs(pattern.alternatives) do
    local next_one = {}
    if index < count then
      code:emit("choice", 0)
      code:refer(next_one)
    end
    compile_pattern(code, alternative, node)
    if index < count then
      code:emit("jump", 0)
      code:refer(done)
    end
    code:place(next_one)
    for key, value in pairs(before) do
      after[key], code[key] = math.max(after[key] or 0, code[key]), value
    end
    for position = visible and #code.visible or 0, (visible or 0) + 1, -1 do
      if index < count or not code.is_captured[code.visible[position]] then
        table.remove(code.visible, position)
      end
    end
  end
  code.branching = code.branching - 1
  code.top, code.choices, code.open_choices = after.top, after.choices, after.open_choices
  code:place(done)
end

function compilers.bind(code, pattern, node)
  if not pattern.repeated then assign(code, pattern.variable, node, pattern.phi) end
  if pattern.repeated and not pattern.by_value then
    code:emit("unless_equal", code.registers[pattern.variable], node, 0)
  end
  compile_pattern(code, pattern.pattern, node)
  if pattern.by_value then code:emit("same_number", code.registers[pattern.variable], node) end
end

---@param code ldag.Assembler
---@param types ldag.Expression[]
---@param node integer
local function compile_types(code, types, node)
  local top, done = code.top, {}
  for index, type_ in ipairs(types) do
    local wanted = operand(code, type_)
    if index == #types then
      code:emit("has_type", node, wanted)
    else
      local actual = code:temporary()
      code:emit("type", actual, node)
      if type_.lane then code:emit("lane_type", actual, actual, 0) end
      code:emit("unless_different", actual, wanted, 0)
      code:refer(done)
    end
    code.top = top
  end
  code:place(done)
end

function compilers.typed(code, pattern, node)
  -- A computed type may speak of what the pattern inside binds.
  local is_fixed = true
  for _, type_ in ipairs(pattern.types) do
    is_fixed = is_fixed and type_.kind == "literal"
  end
  if is_fixed then
    code:emit("has_fixed_type", node, #pattern.types)
    for _, type_ in ipairs(pattern.types) do
      code:two_words(type_.value)
    end
  end
  compile_pattern(code, pattern.pattern, node)
  if not is_fixed then compile_types(code, pattern.types, node) end
end

function compilers.one_use(code, pattern, node)
  code:emit("has_one_use", node)
  compile_pattern(code, pattern.pattern, node)
end

function compilers.guarded(code, pattern, node)
  compile_pattern(code, pattern.pattern, node)
  compile_clauses(code, pattern.clauses)
end

---@param code ldag.Assembler
---@param tree ldag.RuleTree
local function compile_results(code, tree)
  if code.spans then emit_site(code, tree, "result") end
  if tree.inlines then return code:emit "inline" end
  for _, clause in ipairs(tree.planned) do
    code.registers[clause.variable] = operand(code, clause.value)
  end
  local values = {}
  for index, replacement in ipairs(tree.replacements) do
    local value = replacement.value
    values[index] = value and compile_expression.used(code, value) or code:number(0)
  end
  for index = 2, #values do
    local old = { kind = "variable", variable = tree.replacements[index].old }
    code:emit("replace", compile_expression.matched(code, old), values[index])
  end
  code:emit("commit", values[1])
end

---@param tree ldag.RuleTree
---@param spans? table from the checker, to compile for explaining
---@return string code
---@return ldag.Site[]? sites
return function(tree, spans)
  local code = Assembler.new(tree.source)
  code.registers[tree.root], code.names_long_float = 0, tree.names_long_float
  for _, input in ipairs(tree.inputs) do
    code.registers[input] = code:temporary()
  end
  if spans then
    code.spans, code.sites, code.visible, code.is_captured = spans, {}, {}, {}
    for _, variable in ipairs(tree.captures) do
      code.is_captured[variable] = true
    end
  end
  compile_pattern(code, tree.pattern, 0)
  compile_clauses(code, tree.clauses)
  if tree.replacements[1] then
    compile_results(code, tree)
  else
    code:emit "yield"
    emit_captures(code, tree.captures)
  end
  return code:finish(), code.sites
end
