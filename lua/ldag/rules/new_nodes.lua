-- Checks the calls that make a node, such as `shl{nuw}<i32>(x, 3)`: the opcode, the number of
-- operands, and what is in braces. results.lua gives them their types afterwards.
local nodes = require "ldag.rules.nodes"
local opcodes = require "ldag.opcodes"
local scopes = require "ldag.rules.scopes"
local type_rules = require "ldag.type_rules"

local fail = scopes.fail

---Checks an expression, and converts it to a sort if one is given.
---@alias ldag.Checker fun(scope: ldag.Scope, syntax: ldag.Syntax, sort?: string): ldag.Expression

local new_nodes = {}

local MAX_OPERANDS, MAX_FROM = 64, 16

-- These have an attribute, edges or a place that a rule cannot give.
local unmakeable = {}
for name in
  ([[dead const undef poison const_vector global_address frame_slot block_address parameter phi call
    call_result abi_call abi_tail_call abi_return abi_incoming move_register swap_registers
    spill_register reload_register abi_assembly intrinsic intrinsic_effect set_count
    br_count]]):gmatch "%S+"
do
  unmakeable[name] = true
end

---@param opcode ldag.Opcode
---@return boolean
local function has_access(opcode)
  local instruction = opcode["instruction"]
  if not instruction then return opcode.attribute == "access" end
  return (instruction.reads or instruction.writes or instruction.effect)
    and not instruction.terminator
end

---@type table<string, fun(opcode: ldag.Opcode): any>
local takes_option = {
  from = has_access,
  align = has_access,
  ordering = has_access,
  offset = function(opcode)
    return not opcode["instruction"] and scopes.touches_memory(opcode)
  end,
  bits = function(opcode)
    return opcode.attribute == "bits" or has_access(opcode)
  end,
  swap = function(opcode)
    return (opcode["instruction"] or opcode).terminator
  end,
}

---@param check ldag.Checker
---@param node ldag.Expression
---@param syntax ldag.Syntax
local function read_from(check, node, syntax)
  local scope = node.scope
  local items = syntax.kind == "list" and syntax.items or { syntax }
  if #items == 0 or #items > MAX_FROM then
    fail(scope, syntax.at, "'from' takes from 1 to %d accesses", MAX_FROM)
  end
  for index, item in ipairs(items) do
    local old = check(scope, item, "value")
    local possible = not old.opcodes
    for _, opcode in ipairs(old.opcodes or {}) do
      possible = possible or has_access(opcode)
    end
    if not possible then fail(scope, item.at, "'from' needs a load, a store or the like") end
    node.from[index] = old
  end
end

---@param check ldag.Checker
---@param scope ldag.Scope
---@param attribute ldag.Syntax
---@param candidates ldag.Opcode[]|false|nil
---@return { name: string, condition: ldag.Expression }
function new_nodes.read_flag(check, scope, attribute, candidates)
  scopes.check_flag(scope, attribute, candidates)
  local condition = nodes.literal("boolean", attribute.sign ~= "-")
  if attribute.value then condition = check(scope, attribute.value, "boolean") end
  return { name = attribute.name, condition = condition }
end

---@param check ldag.Checker
---@param node ldag.Expression
---@param attribute ldag.Syntax
local function read_attribute(check, node, attribute)
  local scope, name, value = node.scope, attribute.name, attribute.value
  local opcode = node.opcodes[1]
  if not takes_option[name] and name ~= "flags" and not (name == "name" and node.library) then
    table.insert(node.flags, new_nodes.read_flag(check, scope, attribute, node.opcodes))
  elseif name == "swap" and takes_option.swap(opcode) then
    node.options.swap = value and check(scope, value, "boolean") or nodes.TRUE
  elseif not value then
    fail(scope, attribute.at, "'%s' needs a value, as in '%s = ...'", name, name)
  elseif name == "flags" then
    node.inherit = check(scope, value, "value")
  elseif name == "name" then
    node.library = check(scope, value, "string").value
  elseif not takes_option[name](opcode) then
    fail(scope, attribute.at, "'%s' takes no '%s'", opcode.name, name)
  elseif name == "from" then
    read_from(check, node, value)
  else
    node.options[name] = check(scope, value, "number")
  end
end

---An access that does not say what it replaces could cross a store unnoticed. It is taken to
---replace the root, if that is the only access in the pattern.
---@param node ldag.Expression
local function imply_from(node)
  local rule, opcode = node.scope.rule, node.opcodes[1]
  if node.from[1] or node.pooled or not scopes.touches_memory(opcode) then return end
  if rule.matches_inner_access then
    fail(node.scope, node.at, "'%s' needs 'from', to name the access that it replaces", opcode.name)
  end
  if rule.matches_root_access then node.from[1] = nodes.reference(rule.root) end
end

---Opcodes that one rule chooses among must agree in which places share a lane or a lane count.
---@param opcode ldag.Opcode
---@return string
local function family(opcode)
  local rule, models = type_rules.of(opcode), {}
  if not rule then return opcode.typing end
  for place = 0, math.max(opcode.operands, 1) do
    local shape = type_rules.model(rule, place, type_rules.gives_shape)
    models[place + 1] = type_rules.model(rule, place, type_rules.gives_lane) .. "x" .. shape
  end
  return table.concat(models, " ")
end

---@param node ldag.Expression
local function check_opcodes(node)
  local scope, first, count = node.scope, node.opcodes[1], #node.operands
  node.implicit = node.from[1]
    and not first.instruction
    and scopes.touches_memory(first)
    and count + 1 == first.operands
  for _, opcode in ipairs(node.opcodes) do
    if unmakeable[opcode.name] then
      fail(scope, node.at, "a rule cannot make '%s'; a walker may", opcode.name)
    elseif opcode ~= first and family(opcode) ~= family(first) then
      fail(scope, node.at, "'%s' and '%s' are typed differently", first.name, opcode.name)
    elseif opcode.operands >= 0 and opcode.operands ~= count + (node.implicit and 1 or 0) then
      fail(scope, node.at, "'%s' takes %d operands, not %d", opcode.name, opcode.operands, count)
    elseif opcode.attribute == "bits" and not node.options.bits then
      fail(scope, node.at, "'%s' needs '{bits = n}'", opcode.name)
    elseif opcode.instruction and not scope.rule.selects then
      fail(scope, node.at, "only the select and peephole phases can make '%s'", opcode.name)
    end
  end
end

---@param check ldag.Checker
---@param scope ldag.Scope
---@param syntax ldag.Syntax a call
---@param kind string
---@return ldag.Expression
local function begin(check, scope, syntax, kind)
  local node = { kind = kind, sort = "value", planned = true, scope = scope, at = syntax.at }
  node.annotation = syntax.type and check(scope, syntax.type, "type")
  return node
end

---@param check ldag.Checker
---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@param opcode ldag.Expression
---@param is_library? boolean
---@return ldag.Expression
function new_nodes.make(check, scope, syntax, opcode, is_library)
  if not opcode.opcodes then
    fail(scope, syntax.at, "which opcodes this can be is not known from the pattern")
  end
  if #syntax.arguments > MAX_OPERANDS then
    fail(scope, syntax.at, "a new node has at most %d operands", MAX_OPERANDS)
  end
  -- In one piece, since growing a table is most of the cost of making it.
  ---@type ldag.Expression
  local node = {
    kind = "make",
    sort = "value",
    planned = true,
    scope = scope,
    at = syntax.at,
    annotation = syntax.type and check(scope, syntax.type, "type"),
    opcode = opcode,
    opcodes = opcode.opcodes,
    library = is_library,
    operands = {},
    operand_at = {},
    flags = {},
    options = {},
    from = {},
    pooled = opcode.opcodes[1].name == "pool_address",
  }
  for index, argument in ipairs(syntax.arguments) do
    local operand = check(scope, argument)
    -- A mask says how many lanes its shuffle has.
    local is_mask = index == 3 and opcode.opcodes[1].typing == "shuffle"
    if is_mask and argument.kind == "lanes" then
      local count = nodes.literal("number", #operand.operands)
      operand.annotation = nodes.vector_type(count, nodes.named_type "i32")
    end
    node.operands[index], node.operand_at[index] = operand, argument.start or argument.at
    node.pooled = node.pooled or (operand.planned and operand.variable or operand).pooled
  end
  for _, attribute in ipairs(syntax.attributes or {}) do
    read_attribute(check, node, attribute)
  end
  if node.library == true then fail(scope, syntax.at, "'library_call' needs '{name = \"...\"}'") end
  if node.library then return node end
  imply_from(node)
  check_opcodes(node)
  local first = node.from[1]
  local is_root = first
    and (first.variable == scope.rule.root or first.variable and first.variable.is_root)
  if first and not is_root and not node.implicit then scope.rule.moved_access = node end
  return node
end

---`[a, b, c]`, and `[a, b, c]<i8>`.
---@param check ldag.Checker
---@param scope ldag.Scope
---@param syntax ldag.Syntax with the `type` of a lane, if it has one
---@param items ldag.Syntax[]
---@return ldag.Expression
function new_nodes.lanes(check, scope, syntax, items)
  if not items[1] then fail(scope, syntax.at, "a vector needs a lane") end
  local spelled = { at = syntax.at, arguments = items }
  local node = new_nodes.make(check, scope, spelled, nodes.opcode(opcodes.by_name.build_vector))
  local lane = syntax.type and check(scope, syntax.type, "type")
  node.annotation = lane and nodes.vector_type(nodes.literal("number", #items), lane)
  return node
end

---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@param count integer
local function check_plain_call(scope, syntax, count)
  local name = syntax.callee.name
  if syntax.attributes then fail(scope, syntax.at, "'%s' takes no flags", name) end
  if #syntax.arguments ~= count then
    fail(scope, syntax.at, "'%s' takes %d arguments, not %d", name, count, #syntax.arguments)
  end
end

---Calls that make a value, and are not an opcode.
---@type table<string, fun(check: ldag.Checker, scope: ldag.Scope, syntax: ldag.Syntax): ldag.Expression>
new_nodes.special = {}

function new_nodes.special.bnot(check, scope, syntax)
  check_plain_call(scope, syntax, 1)
  local ones = { kind = "number", at = syntax.at, text = "-1" }
  local spelled = { at = syntax.at, type = syntax.type, arguments = { syntax.arguments[1], ones } }
  return new_nodes.make(check, scope, spelled, nodes.opcode(opcodes.by_name.bxor))
end

function new_nodes.special.library_call(check, scope, syntax)
  return new_nodes.make(check, scope, syntax, nodes.opcode(opcodes.by_name.call), true)
end

function new_nodes.special.resize(check, scope, syntax)
  check_plain_call(scope, syntax, 2)
  local node = begin(check, scope, syntax, "resize")
  node.extension = check(scope, syntax.arguments[1], "opcode")
  for _, opcode in ipairs(node.extension.opcodes or { {} }) do
    if opcode.typing ~= "extend" and opcode.typing ~= "float_extend" then
      fail(scope, syntax.arguments[1].at, "'resize' needs zext, sext, aext or fpext")
    end
  end
  node.operand = check(scope, syntax.arguments[2])
  return node
end

function new_nodes.special.float_of_bits(check, scope, syntax)
  check_plain_call(scope, syntax, 1)
  local node = begin(check, scope, syntax, "constant")
  node.name, node.operand = "float_of_bits", check(scope, syntax.arguments[1], "number")
  return node
end

---@param scope ldag.Scope
---@param syntax ldag.Syntax the name `undef` or `poison`
---@return ldag.Expression
function new_nodes.undefined(scope, syntax)
  local node = { kind = "constant", sort = "value", planned = true, scope = scope, at = syntax.at }
  node.name, node.operand = "undefined", nodes.opcode(opcodes.by_name[syntax.name])
  return node
end

---`0<i32>`, `undef<double>` and the like.
---@param check ldag.Checker
---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@return ldag.Expression
function new_nodes.annotated(check, scope, syntax)
  local node, value = begin(check, scope, syntax, "annotated"), check(scope, syntax.value)
  if value.kind == "constant" then
    value.annotation = node.annotation
    return value
  end
  if value.sort == "value" and not value.constant then
    fail(scope, syntax.at, "only a constant or a new node can be given a type")
  end
  node.operand = value
  return node
end

---`o{+exact}`.
---@param check ldag.Checker
---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@return ldag.Expression
function new_nodes.flagged(check, scope, syntax)
  local node = begin(check, scope, syntax, "copy")
  node.operand, node.flags = check(scope, syntax.value, "value"), {}
  for index, attribute in ipairs(syntax.flags) do
    if attribute.sign == "" then
      fail(scope, attribute.at, "write '+%s' or '-%s'", attribute.name, attribute.name)
    end
    node.flags[index] = new_nodes.read_flag(check, scope, attribute, node.operand.opcodes)
  end
  return node
end

return new_nodes
