-- An assertion's input in the notation of rules, as a module. Unlike a pattern it is concrete: a name
-- is a parameter, and every type must follow from those that are stated.

local lpeg = require "lpeg"
local opcodes = require "ldag.opcodes"
local type_rules = require "ldag.type_rules"
local types = require "ldag.builder.types"

---A parameter has only a `name`, a constant has a `value`, and an operation has an `op`.
---@class ldag.spec.Term
---@field name? string
---@field op? string
---@field value? any
---@field lane? string what a cast gives, until its lane count is known
---@field type? string
---@field options? table
---@field [integer] ldag.spec.Term

local P, R, S, V, C, Cc, Cg, Ct = lpeg.P, lpeg.R, lpeg.S, lpeg.V, lpeg.C, lpeg.Cc, lpeg.Cg, lpeg.Ct

local grammar, furthest
do
  local space = lpeg.Cmt(S " \t\r\n" ^ 0, function(_, position)
    furthest = math.max(furthest, position)
    return true
  end)
  local letter, digit = R("az", "AZ") + "_", R "09"
  local word = C(letter * (letter + digit) ^ 0) * space
  local numeral = P "-" ^ -1 * digit * (S "eE" * S "+-" + letter + digit + ".") ^ 0
  local number = numeral
    / function(text)
      local is_wide = text:find "^0x%x+$" and #text > 18
      return is_wide and text or tonumber(text) or error("malformed number " .. text, 0)
    end
    * space

  local function token(text)
    return P(text) * space
  end
  local function keyword(text, value)
    return P(text) * -(letter + digit) * space * Cc(value)
  end
  local function list(item, separator)
    return item * (token(separator) * item) ^ 0
  end

  local scalar = number
    + keyword("true", true)
    + keyword("false", false)
    + keyword("undef", "undef")
    + keyword("poison", "poison")
  local spelling = C((1 - P ">") ^ 1)
    / function(text)
      return types.check_value(text:find " x " and "<" .. text .. ">" or text).name
    end
  local stated = (token "<" * Cg(spelling, "type") * token ">") ^ -1
  local option = Cg(word * (token "=" * (scalar + word) + Cc(true)))
  local options = token "{" * lpeg.Cf(Ct "" * list(option, ","), rawset) * token "}"
  grammar = P {
    space * Ct(list(V "term", ";")) * -1,
    term = Ct(V "constant" + V "operation" + Cg(word, "name") * stated),
    constant = Cg(scalar + token "[" * Ct(list(scalar, ",")) * token "]", "value") * stated,
    operation = (Cg(word, "name") * token ":") ^ -1
      * Cg(word, "op")
      * Cg(options, "options") ^ -1
      * stated
      * token "("
      * list(V "term", ",") ^ -1
      * token ")",
  }
end

---@param message string
---@param ... any
local function refuse(message, ...)
  error("in the input: " .. message:format(...), 0)
end

---Makes each name one term, and lists the terms with operands before their users.
---@param statements ldag.spec.Term[]
---@return ldag.spec.Term[] terms, ldag.spec.Term[] parameters
local function resolve(statements)
  local named, terms, parameters = {}, {}, {}
  local function visit(term)
    local earlier = named[term.name]
    if earlier and (term.op or term.type and (earlier.type or term.type) ~= term.type) then
      refuse("'%s' is defined twice", term.name)
    elseif earlier then
      earlier.type = earlier.type or term.type
      return earlier
    end
    for index, operand in ipairs(term) do
      term[index] = visit(operand)
    end
    if term.op == "bnot" then
      term.op, term[#term + 1] = "bxor", visit { value = -1 }
    end
    local opcode = opcodes.by_name[term.op]
    if term.op and not opcode then refuse("unknown opcode '%s'", term.op) end
    if opcode and opcode.operands >= 0 and opcode.operands ~= #term then
      refuse("%s takes %d operands, not %d", term.op, opcode.operands, #term)
    end
    if term.name then named[term.name] = term end
    if term.name and not term.op then parameters[#parameters + 1] = term end
    terms[#terms + 1] = term
    return term
  end
  for index, statement in ipairs(statements) do
    statements[index] = visit(statement)
  end
  return terms, parameters
end

---@param type_name? string
---@param count? integer
---@return string? type a lane of the type, or a vector of `count` of them
local function reshape(type_name, count)
  local lane = type_name and types.find(type_name).lane.name
  return lane and count and ("<%d x %s>"):format(count, lane) or lane
end

---@param type_name? string
---@return integer?
local function lanes_of(type_name)
  return type_name and types.check(type_name).lanes
end

---@param lane string
---@param shape? string
---@return string?
local function compose(lane, shape)
  return reshape(lane, lanes_of(shape))
end

---Where the type rule leaves a choice: a list has its own length, a lane index is an i32, a mask is
---as long as the sources, and anything else is a scalar.
---@param term ldag.spec.Term
---@param rule ldag.TypeRule
---@param place integer
---@return string?
local function guess(term, rule, place)
  local form, source = type_rules.form(rule, place), term[1] and term[1].type
  if place == 0 then
    return rule.relation == "joins" and reshape(source, (lanes_of(source) or 1) * #term) or nil
  end
  local lane, value = form.fixed or form.usual, term[place].value
  if term[place].op then return nil end
  if type(value) == "table" then return reshape(lane, #value) end
  if form.vector then return source and lanes_of(source) and reshape(lane, lanes_of(source)) end
  return form.usual and not form.shape and "i32" or lane
end

---Gives a type to those of a term and its operands that lack one.
---@param term ldag.spec.Term
---@param guesses boolean
---@return boolean changed
local function apply_rule(term, guesses)
  local opcode, changed = opcodes.by_name[term.op], false
  local rule = opcode and type_rules.of(opcode)
  if not rule then return false end
  if term.lane and term[1].type then
    term.type, term.lane, changed = compose(term.lane, term[1].type), nil, true
  end
  local function known(place)
    return (term[place] or term).type
  end
  for place = 0, #term do
    local subject = term[place] or term
    if not subject.type and not subject.lane then
      subject.type = guesses and guess(term, rule, place)
        or type_rules.infer(rule, place, #term, known, compose, guesses)
      changed = changed or subject.type ~= nil
    end
  end
  return changed
end

---@param terms ldag.spec.Term[]
local function infer_types(terms)
  -- As in rules, the type of a cast speaks of one lane.
  for _, term in ipairs(terms) do
    if
      term.op
      and term.op ~= "bitcast"
      and opcodes.by_name[term.op].cast
      and not lanes_of(term.type)
    then
      term.type, term.lane = nil, term.type
    end
  end
  local guesses = false
  repeat
    local changed = false
    for _, term in ipairs(terms) do
      changed = apply_rule(term, guesses and not changed) or changed
    end
    local is_stuck = guesses and not changed
    guesses = not changed
  until is_stuck
  for _, term in ipairs(terms) do
    local what = term.op or term.name or term.value
    if not term.type then refuse("the type of %s must be stated, as in x<i32>", what) end
  end
end

---@param f ldag.Graph
---@param term ldag.spec.Term
---@param values table<ldag.spec.Term, ldag.Node>
---@return ldag.Node?
local function build(f, term, values)
  if term.value == "undef" or term.value == "poison" then return f[term.value](f, term.type) end
  if not term.op then return f:const(term.type, term.value) end
  ---@type any[]
  local arguments = { term.type ~= "void" and term.type or nil }
  for _, operand in ipairs(term) do
    arguments[#arguments + 1] = values[operand]
  end
  arguments[#arguments + 1] = term.options
  return f[term.op](f, table.unpack(arguments))
end

---@param backend ldag.Backend
---@param text string
---@return ldag.Module module, table<string, integer> parameter_indexes
return function(backend, text)
  furthest = 1
  local statements = grammar:match(text)
  if not statements then refuse("syntax error at '%s'", text:sub(furthest, furthest + 30)) end
  local terms, parameters = resolve(statements)
  infer_types(terms)

  local parameter_types, indexes, values = {}, {}, {}
  for index, parameter in ipairs(parameters) do
    parameter_types[index], indexes[parameter.name] = parameter.type, index - 1
  end
  local module, last = backend:module "input", statements[#statements]
  local arguments = { module:func("f", last.type, parameter_types) }
  local f = table.remove(arguments, 1)
  for _, term in ipairs(terms) do
    local index = not term.op and indexes[term.name]
    values[term] = index and arguments[index + 1] or build(f, term, values)
  end
  f:ret(values[last])
  return module, indexes
end
