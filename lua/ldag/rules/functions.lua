-- The functions and fields of guards. Each becomes calls of the machine's instructions.
local mistake = require "ldag.rules.mistake"
local nodes = require "ldag.rules.nodes"
local opcodes = require "ldag.opcodes"
local results = require "ldag.rules.results"
local scopes = require "ldag.rules.scopes"

local call, literal, compare = nodes.call, nodes.literal, nodes.compare

---@class ldag.rules.Function
---@field parameters string[] sorts; "any" is left as it is, and "typed" is a type or what has one
---@field optional? integer how many of the last may be left out
---@field repeats? boolean the last may come any number of times
---@field make fun(scope: ldag.Scope, at: integer, ...: ldag.Expression): ldag.Expression

local functions = {
  ---@type table<string, ldag.rules.Function>
  by_name = {},
  ---No capture may have these names. The other functions give way, so that adding one breaks nobody.
  ---@type table<string, true>
  reserved = {},
}

for name in
  ([[width lanes low is_pow2 log2 popcount trailing_zeros leading_zeros min max fits_signed
    fits_unsigned signed bits known_zero known_one sign_bits uses well_defined type simplify legal
    free big_endian early late resize fold int op bnot]]):gmatch "%S+"
do
  functions.reserved[name] = true
end

---@param signature string such as "number number?" or "boolean..."
---@param names string
---@param make fun(scope: ldag.Scope, at: integer, ...: ldag.Expression): ldag.Expression
local function declare(names, signature, make)
  local parameters, optional = {}, 0
  for sort, mark in signature:gmatch "(%a+)(%??)" do
    parameters[#parameters + 1] = sort
    optional = optional + #mark
  end
  local repeats = signature:sub(-3) == "..."
  functions.by_name[names] =
    { parameters = parameters, optional = optional, repeats = repeats, make = make }
end

---Functions that are one instruction of the same name.
---@param names string
---@param signature string
---@param sort ldag.Sort
local function primitive(names, signature, sort)
  for name in names:gmatch "%S+" do
    declare(name, signature, function(_, _, ...)
      return call(name, sort, ...)
    end)
  end
end

primitive("low log2 popcount", "number", "number")
primitive("to_integer", "float", "number")
primitive("is_pow2", "number", "boolean")
primitive("fits_signed fits_unsigned", "number number", "boolean")
primitive("sign_bits uses float_bits operand_count loop_depth", "value", "number")
primitive("size frame_size saving nesting references", "value", "number")
primitive("well_defined is_constant", "value", "boolean")
primitive("same_block may_alias", "value value", "boolean")
primitive("distance", "value value", "number")
primitive("previous_store reaching_store", "value", "value")
primitive("escapes", "value", "boolean")
primitive("width lanes", "typed", "number")
primitive("is_vector", "typed", "boolean")
primitive("source_lane", "value number number", "number")

for _, name in ipairs { "min", "max" } do
  declare(name, "number number...", function(_, _, first, ...)
    for _, other in ipairs { ... } do
      first = call(name, "number", first, other)
    end
    return first
  end)
end

declare("all", "boolean...", function(_, _, first, ...)
  for _, other in ipairs { ... } do
    first = { kind = "and", sort = "boolean", left = first, right = other }
  end
  return first
end)

---@param number ldag.Expression
---@param width ldag.Expression
---@return ldag.Expression
local function with_width(number, width)
  number.width, number.unsigned = width, true
  return number
end

---@param scope ldag.Scope
---@param at integer
---@param what string
---@param number ldag.Expression
---@return ldag.Expression
function functions.require_width(scope, at, what, number)
  return number.width
    or scopes.fail(scope, at, "%s of a number without a width; give it one with bits(e, n)", what)
end

declare("bits", "number number", function(_, _, number, width)
  return with_width(call("bits", "number", number, width), width)
end)

declare("signed", "number", function(scope, at, number)
  if number.name == "unsigned_value" then
    return call("signed_value", "number", number.arguments[1])
  end
  return call("signed", "number", number, functions.require_width(scope, at, "'signed'", number))
end)

declare("trailing_zeros", "number", function(_, _, number)
  return call("trailing_zeros", "number", number, number.width or nodes.ZERO)
end)

declare("leading_zeros", "number", function(scope, at, number)
  local width = functions.require_width(scope, at, "'leading_zeros'", number)
  return call("leading_zeros", "number", number, width)
end)

for _, name in ipairs { "known_zero", "known_one" } do
  declare(name, "value", function(_, _, value)
    return with_width(call(name, "number", value), nodes.width_of(value))
  end)
end

declare("lane", "value number", function(_, _, vector, index)
  local lane = call("lane", "value", vector, index)
  lane.constant = true
  return lane
end)

declare("is_library", "value string", function(scope, at, callee, name)
  if not name.value:find "^[%w_]+$" or #name.value > 8 then
    scopes.fail(scope, at, "'is_library' takes a name of 1 to 8 letters")
  end
  local packed = string.unpack("<I" .. #name.value, name.value)
  return compare("==", call("library_name", "number", callee), literal("number", packed))
end)

-- Types.

declare("type", "typed", function(_, _, type_)
  return type_
end)

for name, kind in pairs { is_integer = 1, is_float = 2, is_pointer = 3 } do
  declare(name, "typed", function(_, _, type_)
    return compare("==", call("kind", "number", type_), literal("number", kind))
  end)
end

---@param bits ldag.Expression
---@return ldag.Expression
local function integer_type(bits)
  local type_ = call("integer_type", "type", bits)
  type_.lane = true
  return type_
end

declare("int", "number", function(_, _, bits)
  return integer_type(bits)
end)

declare("scalar", "typed", function(_, _, type_)
  return call("lane_type", "type", type_)
end)

declare("vector", "number typed", function(_, _, lanes, lane)
  return nodes.vector_type(lanes, lane)
end)

-- Opcodes.

declare("op", "value", function(_, _, node)
  local opcode = call("opcode", "opcode", node)
  opcode.opcodes = node.opcodes
  return opcode
end)

for _, name in ipairs { "swapped", "inverse" } do
  declare(name, "any", function(scope, at, of)
    if of.sort ~= "opcode" then
      of = functions.by_name.op.make(scope, at, nodes.convert(scope, at, of, "value"))
    end
    local other = call(name, "opcode", of)
    for index, opcode in ipairs(of.opcodes or {}) do
      if not opcode[name] then scopes.fail(scope, at, "'%s' is not a compare", opcode.name) end
      other.opcodes = other.opcodes or {}
      other.opcodes[index] = opcodes.by_name[opcode[name]]
    end
    return other
  end)
end

-- The target.

---A number stands for the integer of that many bits.
---@param scope ldag.Scope
---@param at integer
---@param expression ldag.Expression
---@return ldag.Expression
local function type_argument(scope, at, expression)
  if expression.sort == "number" then return integer_type(expression) end
  return results.type_of(scope, at, expression)
end

declare("legal", "any any? any?", function(scope, at, subject, main, second)
  if subject.sort == "value" and not main then
    return call("is_legal", "boolean", nodes.convert(scope, at, subject, "value"))
  end
  local opcode = nodes.convert(scope, at, subject, "opcode")
  if not main then scopes.fail(scope, at, "'legal' needs a type after the opcode") end
  main = nodes.whole_type(type_argument(scope, at, main), scope.rule.root_type)
  second = second and type_argument(scope, at, second) or nodes.VOID
  local first = opcode.opcodes and opcode.opcodes[1]
  if first and first.attribute then
    second = call("lane_type", "type", second)
  else
    second = nodes.whole_type(second, main)
  end
  return call("legal", "boolean", opcode, main, second)
end)

declare("free", "opcode any any", function(scope, at, opcode, from, to)
  from, to = type_argument(scope, at, from), type_argument(scope, at, to)
  local shape = not from.lane and from or not to.lane and to or scope.rule.root_type
  return call("free", "boolean", opcode, nodes.whole_type(from, shape), nodes.whole_type(to, shape))
end)

for function_name, field in pairs { cpu = "processors", feature = "implied" } do
  declare(function_name, "string", function(scope, at, name)
    if not scope.rule.target then scopes.fail(scope, at, "'%s' needs a target", function_name) end
    local known = require("ldag.generate.features").of(scopes.target(scope))[field]
    if not known[name.value] then
      local hint = mistake.suggest(name.value, known)
      scopes.fail(scope, at, "unknown %s '%s'%s", function_name, name.value, hint)
    end
    return call("has_features", "boolean", literal("number", known[name.value]))
  end)
end

-- Values.

for _, name in ipairs { "simplify", "fold" } do
  declare(name, "any", function(scope, at, value)
    local operand = results.settle_in_guard(scope, at, value)
    return { kind = name, sort = "value", operand = operand, constant = name == "fold" or nil }
  end)
end

declare("implied", "any", function(scope, at, condition)
  if condition.sort ~= "value" then nodes.convert(scope, at, condition, "value") end
  scope.rule.asks_branches = true
  return call("implied", "boolean", results.settle_in_guard(scope, at, condition))
end)

---Names that need no call.
---@type table<string, ldag.Expression>
functions.constants = {
  ["true"] = nodes.TRUE,
  ["false"] = literal("boolean", false),
  big_endian = call("big_endian_target", "boolean"),
  late = call("is_late", "boolean"),
  early = { kind = "not", sort = "boolean", operand = call("is_late", "boolean") },
  optimize_size = call("optimize_size", "boolean"),
  jit_entry = call("is_jit_entry", "boolean"),
  growth = call("growth", "number"),
}

-- Fields of a node.

---@type table<string, fun(node: ldag.Expression): ldag.Expression>
functions.fields = {}

for field, meaning in pairs {
  bits = "attribute_bits number",
  align = "alignment number",
  ordering = "ordering number",
  index = "index number",
  thread_model = "thread_model number",
  dso_local = "dso_local boolean",
  is_function = "is_function boolean",
  defined = "is_defined boolean",
  weak = "is_weak boolean",
  internal = "is_discardable boolean",
  recursive = "is_recursive boolean",
  cold = "is_cold boolean",
  always_inline = "must_inline boolean",
  inline_hint = "inline_hint boolean",
} do
  local name, sort = meaning:match "(%S+) (%S+)"
  functions.fields[field] = function(node)
    return call(name, sort, node)
  end
end

for flag, mask in pairs(scopes.flag_masks) do
  functions.fields[flag] = function(node)
    return compare("~=", call("flags", "number", node, literal("number", mask)), nodes.ZERO)
  end
end

function functions.fields.plain(node)
  local ordered = literal("number", scopes.flag_masks.volatile | scopes.flag_masks.atomic)
  return compare("==", call("flags", "number", node, ordered), nodes.ZERO)
end

return functions
