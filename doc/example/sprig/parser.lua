-- Sprig's grammar. Every node of the tree has a `tag` and the `position` at which it starts.

local lpeg = require "lpeg"
local C, Cc, Cg, Cp, Ct = lpeg.C, lpeg.Cc, lpeg.Cg, lpeg.Cp, lpeg.Ct
local P, R, S, V = lpeg.P, lpeg.R, lpeg.S, lpeg.V

---@class sprig.Node
---@field tag string
---@field position integer
---@field [integer] any

-- A mistake is reported where the last token that was understood ends.
local progress = lpeg.Cmt(lpeg.Carg(1), function(_, position, state)
  state.farthest = math.max(state.farthest, position)
  return true
end)
local space = (S " \t\r\n" + "#" * (1 - P "\n") ^ 0) ^ 0 * progress
local letter, digits = R("az", "AZ") + "_", R "09" ^ 1
local boundary = -(letter + digits)

local reserved = P(false)
for word in
  ("and else extern false fn for if in not or ref return struct true var while"):gmatch "%a+"
do
  reserved = reserved + word * boundary
end

---@param text string
---@return any
local function token(text)
  return P(text) * (text:find "^%a" and boundary or true) * space
end

---@param tag string
---@param pattern any
---@return any
local function node(tag, pattern)
  return Ct(Cg(Cc(tag), "tag") * Cg(Cp(), "position") * pattern)
end

---@param item any
---@return any
local function list(item)
  return Ct((item * (token "," * item) ^ 0 * token "," ^ -1) ^ -1)
end

---@param pattern any
---@return any
local function optional(pattern)
  return pattern + Cc(false)
end

---Each suffix takes what is to its left as its first child.
---@param first any
---@param suffix any
---@return any
local function chain(first, suffix)
  return lpeg.Cf(first * suffix ^ 0, function(left, right)
    table.insert(right, 1, left)
    return right
  end)
end

---@param operand any
---@param operators any
---@return any
local function binary(operand, operators)
  return chain(operand, node("binary", C(operators) * space * operand))
end

local name = -reserved * C(letter * (letter + digits) ^ 0) * space
local exponent = S "eE" * S "+-" ^ -1 * digits
local number = C(digits * ("." * digits) ^ -1 * exponent ^ -1) / tonumber * space
local text = '"' * lpeg.Cs((P "\\n" / "\n" + (1 - S '"\n')) ^ 0) * token '"'
local expression, type_, block = V "expression", V "type", V "block"
local typed_name = Ct(name * token ":" * optional(token "ref" * Cc(true)) * type_)
local header = token "fn"
  * name
  * token "("
  * list(typed_name)
  * token ")"
  * optional(token ":" * type_)

local rules = {
  program = space * Ct(V "declaration" ^ 0) * -1,
  entry = space
    * (Ct(node("show", expression)) * -1 + Ct((V "declaration" + V "statement") ^ 0) * -1),
  declaration = node("struct", token "struct" * name * token "{" * list(typed_name) * token "}")
    + node("global", token "var" * name * token ":" * type_)
    + node("extern", token "extern" * header)
    + node("fn", header * block),
  type = node("array", token "[" * number * token "]" * type_) + node("named", name),
  block = token "{" * Ct(V "statement" ^ 0) * token "}",
  statement = node("var", token "var" * name * token "=" * expression)
    + node("ref", token "ref" * name * token "=" * expression)
    + node("while", token "while" * expression * block)
    + node("for", token "for" * name * token "in" * expression * token ".." * expression * block)
    + node("return", token "return" * optional(expression))
    + node("assign", V "suffixed" * C(S "+-*/" ^ -1) * token "=" * expression)
    + node("evaluate", V "call")
    + V "if",
  ["if"] = node(
    "if",
    token "if" * expression * block * optional(token "else" * (block + Ct(V "if")))
  ),
  expression = binary(binary(V "comparison", "and" * boundary), "or" * boundary),
  comparison = binary(binary(binary(V "unary", S "*/%"), S "+-"), S "<>=!" * "=" + S "<>"),
  unary = node("unary", C("-" + "not" * boundary) * space * V "unary") + V "suffixed",
  suffixed = chain(
    V "primary",
    node("field", token "." * name) + node("index", token "[" * expression * token "]")
  ),
  call = node("call", name * token "(" * list(expression) * token ")"),
  primary = node("literal", number + text + token "true" * Cc(true) + token "false" * Cc(false))
    + V "call"
    + node("name", name)
    + token "(" * expression * token ")",
}

local grammars = {}
for _, start in ipairs { "program", "entry" } do
  rules[1] = start
  grammars[start] = P(rules)
end

---@param source string
---@param start "program"|"entry" an entry of the REPL may have statements, or be an expression
---@return sprig.Node[]? nodes
---@return integer position of the mistake, if there is one
return function(source, start)
  local state = { farthest = 1 }
  local nodes = grammars[start]:match(source, 1, state)
  return nodes, state.farthest
end
