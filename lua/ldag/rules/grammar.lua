-- The syntax of rules, as an LPeg grammar that gives plain trees. Each node has a `kind`, and `at`,
-- its offset in the text. Names are resolved later, by the checker.
--
-- Once a construct has begun, whatever it needs next is `expected`: the parse stops there with a
-- message, and does not back up to fail somewhere less helpful.
local lpeg = require "lpeg"
local mistake = require "ldag.rules.mistake"

local P, R, S, V = lpeg.P, lpeg.R, lpeg.S, lpeg.V
local C, Cc, Cg, Cmt, Cp, Ct = lpeg.C, lpeg.Cc, lpeg.Cg, lpeg.Cmt, lpeg.Cp, lpeg.Ct

---@alias ldag.Syntax table

local MAX_TEXT_BYTES = 64 * 1024

local space = (S " \t\r\n" + "--" * (1 - P "\n") ^ 0) ^ 0
local letter, digit = R("az", "AZ") + "_", R "09"
local alphanumeric = letter + digit
local reserved = (P "when" + "local" + "and" + "or" + "not") * -alphanumeric
local name = C(letter * alphanumeric ^ 0 - reserved) * space
local instruction = C("$" * alphanumeric * (alphanumeric + ".") ^ 0) * space
local intrinsic = C("llvm" * ("." * alphanumeric ^ 1) ^ 1) * space
local exponent = S "eE" * S "+-" ^ -1 * digit ^ 1
local numeral = "0" * S "xX" * R("09", "af", "AF") ^ 1
  + digit ^ 1 * ("." * digit ^ 0) ^ -1 * exponent ^ -1
local at, nothing = Cp(), Cc(false)

local function token(text)
  return text * space
end

local function keyword(text)
  return text * -alphanumeric * space
end

---@param message string
local function stop(message)
  return Cmt(P(true), function(text, position)
    local found = text:match("^[%w_$]+", position) or text:match("^[^%s%w]", position)
    local where = found and ("'%s'"):format(found) or "the end"
    if not found then position = #text:match "^(.-)%s*$" + 1 end
    error({ at = position, message = (message:gsub("FOUND", { FOUND = where })) }, 0)
  end) * false
end

---@param pattern any
---@param what string
local function expected(pattern, what)
  return pattern + stop(("syntax error: expected %s, found FOUND"):format(what))
end

local function closing(text)
  return expected(token(text), ("'%s'"):format(text))
end

local function list_of(item, what)
  return Ct((item * (token "," * expected(item, what)) ^ 0) ^ -1)
end

---A capture function that makes a node of these fields, after its offset.
---@param kind string
---@param first string
---@param second? string
local function node(kind, first, second)
  if not second then
    return function(offset, one)
      return { kind = kind, at = offset, [first] = one }
    end
  end
  return function(offset, one, other)
    return { kind = kind, at = offset, [first] = one, [second] = other }
  end
end

-- As in Lua. All of them associate to the left.
-- stylua: ignore
local precedence = {
  ["or"] = 1, ["and"] = 2,
  ["<"] = 3, [">"] = 3, ["<="] = 3, [">="] = 3, ["~="] = 3, ["=="] = 3,
  ["|"] = 4, ["~"] = 5, ["&"] = 6, ["<<"] = 7, [">>"] = 7,
  ["+"] = 8, ["-"] = 8, ["*"] = 9, ["/"] = 9, ["//"] = 9, ["%"] = 9,
}

---`items` repeats an operand, its end, and the operator that follows. `at` of a binary node is its
---operator; `start` and `stop` span it.
---@param items any[]
---@param index integer
---@param least integer
---@return ldag.Syntax tree
---@return integer index of the last operand taken
local function climb(items, index, least)
  local left = items[index]
  local start = left.start or left.at
  while (precedence[items[index + 2]] or 0) >= least do
    local operator, offset = items[index + 2], items[index + 1]
    local right
    right, index = climb(items, index + 3, precedence[operator] + 1)
    left = {
      kind = "binary",
      at = offset,
      operator = operator,
      left = left,
      right = right,
      start = start,
      stop = items[index + 1],
    }
  end
  return left, index
end

local function operation(first, first_stop, ...)
  first.stop = first_stop
  if not ... then return first end
  return (climb({ first, first_stop, ... }, 1, 1))
end

local function suffixed(base, field, attributes, annotation, arguments)
  if field then base = { kind = "field", at = base.at, object = base, name = field } end
  if arguments then
    return {
      kind = "call",
      at = base.at,
      callee = base,
      attributes = attributes,
      type = annotation,
      arguments = arguments,
    }
  end
  if attributes then base = { kind = "flagged", at = base.at, value = base, flags = attributes } end
  if annotation then base = { kind = "typed", at = base.at, value = base, type = annotation } end
  return base
end

---`op(n)(x, y)` has two rounds of suffixes.
local function twice_suffixed(base, field, attributes, annotation, arguments, ...)
  if field == nil then return base end
  return suffixed(suffixed(base, field, attributes, annotation, arguments), ...)
end

local function attribute(offset, sign, key, value)
  return { at = offset, sign = sign, name = key, value = value }
end

local function pattern_operation(offset, head, marks, attributes, types, operands, open, stop_at)
  return {
    kind = "operation",
    at = offset,
    stop = stop_at,
    head = head,
    marks = marks,
    attributes = attributes,
    types = types,
    operands = operands,
    open = open,
  }
end

local function pattern_leaf(leaf, one_use, types, stop_at)
  leaf.stop = stop_at
  if one_use == "" and not types then return leaf end
  local marked = { kind = "marked", at = leaf.at, stop = stop_at, pattern = leaf }
  marked.one_use, marked.types = one_use ~= "", types
  return marked
end

local function repetition(item, counter, count)
  if not counter then return item end
  return { kind = "repetition", at = item.at, item = item, counter = counter, count = count }
end

local function either(first, ...)
  if not ... then return first end
  return { kind = "either", at = first.at, alternatives = { first, ... } }
end

local word = at * name / node("name", "name")
-- LLVM's `and(x, y)` is read as a call, so that the checker can suggest `band`.
local operator_name = at * C(P "and" + "or" + "not") * #S "(!?{<|)" / node("name", "name")
local opcode = word + at * instruction / node("instruction", "name") + operator_name
local number = at * C(numeral) * -alphanumeric * space / node("number", "text")
local text = at * ('"' * C((1 - S '"\n') ^ 0) * '"' + "'" * C((1 - S "'\n") ^ 0) * "'") * space
local binary = C(P "<<" + ">>" + "<=" + ">=" + "==" + "~=" + "//" + S "<>|~&+-*/%") * space
  + C(P "and" + "or") * -alphanumeric * space
  + #P "^" * stop "'^' is not exact: write a power of two as '1 << n'"
  + #P "!=" * stop "syntax error: 'not equal' is written '~='"
local expression = expected(V "expression", "an expression")
local pattern = expected(V "pattern", "a pattern")
local items = list_of(V "item", "an expression")
local arguments = token "(" * items * closing ")"
local suffixes = (token "." * expected(name, "a name") + nothing)
  * (V "attributes" + nothing)
  * (V "annotation" + nothing)
  * (arguments + nothing)

local rules = {
  expression = V "unary"
    * at
    * (binary * expected(V "unary", "an expression") * at) ^ 0
    / operation,
  unary = at
      * (C(S "-~") * space + C "not" * -alphanumeric * space)
      * expected(V "unary", "an expression")
      / node("unary", "operator", "operand")
    + V "primary" * (#S ".{<(" * suffixes * (#S "{<(" * suffixes) ^ -1) ^ -1 / twice_suffixed,
  primary = opcode
    + number
    + text / node("string", "text")
    + token "(" * expression * closing ")"
    + V "lanes",
  item = V "expression"
    * (keyword "for" * expected(name, "a name") * closing "<" * expression) ^ -1
    / repetition,
  lanes = at * token "[" * items * closing "]" / node("lanes", "items"),
  -- `a < b > c` is never well typed, so nothing is lost by reading it as an annotation.
  annotation = token "<" * V "type" * ">" * -P ">" * space,
  type = at * number * keyword "x" * word / node("vector", "lanes", "lane")
    + word * nothing * nothing * nothing * (arguments + nothing) / suffixed,
  attributes = token "{" * list_of(V "attribute", "a flag or an attribute") * closing "}",
  attribute = at
    * C(S "+-" ^ -1)
    * name
    * (token "=" * (V "accesses" + token "#" ^ -1 * expression)) ^ -1
    / attribute,
  accesses = at * token "{" * list_of(V "expression", "an access") * closing "}" / node(
    "list",
    "items"
  ),

  pattern = V "unit" * (token "|" * expected(V "unit", "a pattern")) ^ 0 / either,
  unit = at * name * token ":" * expected(V "unit", "a pattern") / node("bind", "name", "pattern")
    + V "pattern_operation"
    + V "leaf" * C(P "!" ^ -1) * space * (V "types" + nothing) * at / pattern_leaf,
  pattern_operation = at
    * V "head"
    * C(P "!?" + "?!" + S "!?" + true)
    * space
    * (V "attributes" + nothing)
    * (V "types" + nothing)
    * token "("
    * Ct((V "pattern" * (token "," * -P "..." * pattern) ^ 0) ^ -1)
    * (token "," ^ -1 * token "..." * Cc(true) + nothing)
    * closing ")"
    * at
    / pattern_operation,
  head = at * keyword "op" * token "(" * word * token ")" / node("opcode_of", "node")
    + at * intrinsic / node("intrinsic", "name")
    + Ct(opcode + token "(" * opcode * (token "|" * opcode) ^ 0 * token ")"),
  types = token "<" * Ct(
    expected(V "type", "a type") * (token "|" * expected(V "type", "a type")) ^ 0
  ) * closing ">",
  leaf = word
    + V "lanes"
    + at * "#" * expected(name, "a name") / node("constant", "name")
    + at * "@" * expected(name, "a name") / node("symbol", "name")
    + at * C(P "-" ^ -1 * numeral) * -alphanumeric * space / node("number", "text")
    + token "(" * pattern * closing ")",

  clauses = Ct((V "when" + V "local") ^ 0),
  when = at * keyword "when" * expression / node("when", "condition"),
  ["local"] = keyword "local" * (at * name * token "=" * expression / node(
    "local",
    "name",
    "value"
  ) + at * pattern * closing "=" * expression / node("match", "pattern", "value")),
  replacement = at * word * closing "=>" * expression / node("replacement", "old", "value"),
}

local matching = Cg(pattern, "pattern") * Cg(V "clauses", "clauses")
local starts = {
  rule = Ct(
    matching
      * expected(token "=>", "'when', 'local' or '=>'")
      * Cg(expression, "result")
      * Cg(Ct((token "," * expected(V "replacement", "a name")) ^ 0), "others")
  ),
  pattern = Ct(matching),
  expression = Ct(Cg(V "clauses", "clauses") * token "=>" ^ -1 * Cg(expression, "result")),
}

---@type table<string, any>
local parsers = {}

---@param start string
local function make_parser(start)
  local whole = { space * starts[start] * expected(P(-1), "the end") }
  for key, value in pairs(rules) do
    whole[key] = value
  end
  parsers[start] = P(whole)
  return parsers[start]
end

local grammar = {}

---@param source ldag.Source
---@param start "rule"|"pattern"|"expression"
---@return ldag.Syntax
function grammar.parse(source, start)
  if #source.text > MAX_TEXT_BYTES then
    mistake.raise(source, 1, "the text is longer than %d bytes", MAX_TEXT_BYTES)
  end
  local parsed, tree = pcall(lpeg.match, parsers[start] or make_parser(start), source.text)
  if parsed then
    return tree --[[@as ldag.Syntax]]
  end
  if type(tree) == "table" then mistake.raise(source, tree.at, "%s", tree.message) end
  if tostring(tree):find "memory" then error(tree, 0) end
  -- All that is left is LPeg's own limits on depth.
  return mistake.raise(source, 1, "the text is nested too deeply")
end

local header = space * name * (token "(" * list_of(name, "a name") * token ")" + Ct(true)) * -1

---Reads `name(a, b)`.
---@param source ldag.Source
---@return string name
---@return string[] parameters
function grammar.parse_header(source)
  local parsed, defined, parameters = pcall(lpeg.match, header, source.text)
  if not parsed or not defined then
    mistake.raise(source, 1, "syntax error: expected a name and parameters, like 'half(n)'")
  end
  return defined, --[[@as string]]
    parameters --[[@as string[] ]]
end

return grammar
