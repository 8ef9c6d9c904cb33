-- An assertion's input in the notation of rules, as a module. Unlike a pattern it is concrete: a name
-- is a parameter, and every type must follow from those that are stated.

local lpeg = require "lpeg"
local opcodes = require "ldag.opcodes"
local types = require "ldag.builder.types"

---A parameter has only a `name`, a constant has a `value`, and an operation has an `op`.
---@class ldag.spec.Term
---@field name? string
---@field op? string
---@field value? any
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
  local lane = type_name and types.check(type_name).lane.name
  return lane and count and ("<%d x %s>"):format(count, lane) or lane
end

---@param shape? string
---@param lane string
---@return string?
local function with_lane(shape, lane)
  return shape and types.with_lane(shape, lane)
end

---@param type_name? string
---@return integer?
local function lanes_of(type_name)
  return type_name and types.check(type_name).lanes
end

---Each tells `give` what it can of the types of a term and its operands, and `same` which are equal.
---@type table<string, fun(term: ldag.spec.Term, give: function, same: function)>
local typings = {}

function typings.same(term, _, same)
  same(term, table.unpack(term))
end
typings.integer, typings.float = typings.same, typings.same

function typings.compare(term, give, same)
  same(term[1], term[2])
  give(term, with_lane(term[1].type, "i1"))
end
typings.float_compare, typings.overflow = typings.compare, typings.compare

function typings.select(term, give, same)
  same(term, term[2], term[3])
  if not term[1].op then
    give(term[1], reshape("i1", type(term[1].value) == "table" and #term[1].value or nil))
  end
end

function typings.ptradd(term, give, same)
  give(term[1], not term[1].op and "ptr" or nil)
  same(term, term[1])
  give(term[2], with_lane(term.type, "i64"))
end

function typings.load(term, give)
  give(term[1], "ptr")
end

function typings.store(term, give)
  give(term[2], "ptr")
  give(term, "void")
end

function typings.atomic(term, give, same)
  give(term[1], "ptr")
  same(term, table.unpack(term, 2))
end

function typings.masked_load(term, give, same)
  same(term, term[3])
  give(term[1], term.op:find "gather" and with_lane(term.type, "ptr") or term.type and "ptr")
  give(term[2], with_lane(term.type, "i1"))
end

function typings.extract(term, give)
  give(term, reshape(term[1].type))
  if term[2] then give(term[2], "i32") end
end
typings.reduce = typings.extract

function typings.insert(term, give, same)
  same(term, term[1])
  give(term[2], reshape(term.type))
  give(term[3], "i32")
end

function typings.shuffle(term, give, same)
  same(term[1], term[2])
  local mask = term[3].value
  local count = type(mask) == "table" and #mask
    or lanes_of(term[3].type or term.type or term[1].type)
  give(term[3], count and reshape("i32", count))
  give(term, reshape(term[1].type, count))
end

function typings.lanes(term, give, same)
  same(table.unpack(term))
  give(term[1], reshape(term.type))
  if term.op == "build_vector" then give(term, reshape(term[1].type, #term)) end
end

function typings.concat(term, give, same)
  same(table.unpack(term))
  give(term, term[1].type and reshape(term[1].type, (lanes_of(term[1].type) or 1) * #term))
end

function typings.other(term, give)
  give(term, "void")
  for index, operand in ipairs(term) do
    give(operand, index == 3 and "i64" or index == 2 and term.op == "memset" and "i8" or "ptr")
  end
end

---As in rules, the type of a cast speaks of one lane.
---@param term ldag.spec.Term
local function cast(term)
  if term.type and not lanes_of(term.type) and term.op ~= "bitcast" then
    term.type = with_lane(term[1].type, term.type) or term.type
  end
end

---@param terms ldag.spec.Term[]
local function infer_types(terms)
  local changed = true
  local function give(term, type_name)
    if type_name and not term.type then
      term.type, changed = type_name, true
    end
  end
  local function same(...)
    for _, source in ipairs { ... } do
      for _, term in ipairs { ... } do
        give(term, source.type)
      end
    end
  end
  while changed do
    changed = false
    for _, term in ipairs(terms) do
      if term[1] or term.op and opcodes.by_name[term.op].typing == "other" then
        (typings[opcodes.by_name[term.op].typing] or cast)(term, give, same)
      end
    end
  end
  for _, term in ipairs(terms) do
    local what = term.op or term.name or term.value
    if not term.type then refuse("the type of %s must be stated, as in x<i32>", what) end
  end
end

---@param f ldag.Function
---@param term ldag.spec.Term
---@param values table<ldag.spec.Term, ldag.Value>
---@return ldag.Value?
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
