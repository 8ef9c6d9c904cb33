-- What the index needs to know of a rule (see core/match/image.h): the opcodes of its root, and a
-- list of keys for each variant, that is for each way through its alternatives and operand orders.
-- Keys only filter, so where there would be too many variants some keys are simply left out.
local opcodes = require "ldag.opcodes"

local OPCODE, LANE_TYPE, UNSIGNED, SIGNED, TYPE = 0, 1, 2, 3, 4
local KEY_BYTES, MAX_VARIANTS, MAX_DEPTH, MAX_OPERAND = 8, 48, 4, 15
local CONST, LANES_FIELD, I64 = opcodes.by_name.const.code, 0x3fff << 14, 1 << 28 | 64

-- A variant is its keys as a string. This is the one that says nothing.
local UNKNOWN = { "" }

---@param path integer
---@param kind integer
---@param value integer
---@return string
local function key(path, kind, value)
  return string.pack("I2I2I2I2", path, kind, value & 0xffff, value >> 16 & 0xffff)
end

---@param first string[]
---@param second string[]
---@return string[]
local function product(first, second)
  if first == UNKNOWN then return second end
  if second == UNKNOWN or #first * #second > MAX_VARIANTS then return first end
  local variants = {}
  for _, prefix in ipairs(first) do
    for _, suffix in ipairs(second) do
      variants[#variants + 1] = prefix .. suffix
    end
  end
  return variants
end

---@param lists string[][]
---@return string[]
local function union(lists)
  local variants, seen = {}, {}
  for _, list in ipairs(lists) do
    for _, variant in ipairs(list) do
      if not seen[variant] then
        variants[#variants + 1], seen[variant] = variant, true
      end
    end
  end
  return (seen[""] or #variants > MAX_VARIANTS) and UNKNOWN or variants
end

---@param path integer
---@param list ldag.Opcode[]
---@return string[]
local function opcode_keys(path, list)
  if path == 0 or #list > MAX_VARIANTS // 4 then return UNKNOWN end
  local variants = {}
  for index, opcode in ipairs(list) do
    variants[index] = key(path, OPCODE, opcode.code)
  end
  return variants
end

---@type table<string, fun(pattern: ldag.rules.Pattern, path: integer, depth: integer, values: table): string[]>
local finders = {}

---@param pattern ldag.rules.Pattern
---@param path integer
---@param depth integer
---@param values table<ldag.rules.Variable, integer[]> what guards say that constants are
---@return string[]
local function find(pattern, path, depth, values)
  return finders[pattern.kind](pattern, path, depth, values)
end

function finders.any()
  return UNKNOWN
end

function finders.constant(_, path)
  return path == 0 and UNKNOWN or { key(path, OPCODE, CONST) }
end
finders.float = finders.constant

function finders.integer(pattern, path)
  local literal = pattern.value
  return { key(path, (literal.high or literal.value) < 0 and SIGNED or UNSIGNED, literal.value) }
end

function finders.leaf(pattern, path)
  return opcode_keys(path, pattern.opcodes)
end

function finders.bind(pattern, path, depth, values)
  local value = not pattern.repeated and values[pattern.variable]
  if value then return { key(path, value[1], value[2]) } end
  return find(pattern.pattern, path, depth, values)
end

function finders.one_use(pattern, path, depth, values)
  return find(pattern.pattern, path, depth, values)
end
finders.guarded = finders.one_use

function finders.typed(pattern, path, depth, values)
  local inner, types = find(pattern.pattern, path, depth, values), {}
  for index, type_ in ipairs(pattern.types) do
    if type_.kind ~= "literal" and type_.name ~= "pointer_type" then return inner end
    local value = type_.value or I64
    types[index] = key(path, value & LANES_FIELD == 0 and LANE_TYPE or TYPE, value)
  end
  return path == 0 and product(types, inner) or product(inner, types)
end

function finders.either(pattern, path, depth, values)
  local lists = {}
  for index, alternative in ipairs(pattern.alternatives) do
    lists[index] = find(alternative, path, depth, values)
  end
  return union(lists)
end

function finders.operation(pattern, path, depth, values)
  local own, operands = opcode_keys(path, pattern.opcodes), pattern.operands
  if depth == MAX_DEPTH or not operands[1] then return own end
  local commutes = false
  for _, opcode in ipairs(pattern.opcodes) do
    commutes = commutes or opcode.commutative
  end
  local shift, orders = 4 * depth, {}
  for order = 1, commutes and 2 or 1 do
    local variants = UNKNOWN
    for index = 1, math.min(math.max(#operands, order), MAX_OPERAND) do
      local operand = operands[order == 2 and index <= 2 and 3 - index or index]
      if operand then
        variants = product(variants, find(operand, path | index << shift, depth + 1, values))
      end
    end
    orders[order] = variants
  end
  return product(own, orders[2] and union(orders) or orders[1])
end

---Finds `c == 5` and `signed(c) == -5` among the conditions that must all hold.
---@param condition ldag.Expression
---@param values table<ldag.rules.Variable, integer[]>
local function find_values(condition, values)
  local left, right = condition.left, condition.right
  if condition.kind == "and" then
    find_values(left, values)
    find_values(right, values)
  elseif condition.operator == "==" then
    if left.kind == "literal" then
      left, right = right, left
    end
    local kind = left.name == "unsigned_value" and UNSIGNED
      or left.name == "signed_value" and SIGNED
    local variable = kind and right.kind == "literal" and left.arguments[1].variable
    if variable then values[variable] = { kind, right.value } end
  end
end

---@param tree ldag.RuleTree
---@return integer[]
local function root_codes(tree)
  local codes, seen = {}, {}
  for _, opcode in ipairs(tree.root.opcodes or opcodes.list) do
    local is_possible = tree.root.opcodes or not (opcode.floating or opcode.effect)
    if is_possible and not seen[opcode] then
      codes[#codes + 1], seen[opcode] = opcode.code, true
    end
  end
  return codes
end

---@param tree ldag.RuleTree
---@param roots_only? boolean so that the rule is tried even where it cannot match
---@return string
return function(tree, roots_only)
  local values = {}
  for _, clause in ipairs(tree.clauses) do
    if clause.kind == "when" then find_values(clause.condition, values) end
  end
  local roots, variants =
    root_codes(tree), roots_only and UNKNOWN or find(tree.pattern, 0, 0, values)
  local parts = { string.pack(("I2"):rep(#roots + 1), #roots, table.unpack(roots)) }
  parts[2] = string.pack("I2", #variants)
  for index, variant in ipairs(variants) do
    parts[index + 2] = string.pack("I2", #variant // KEY_BYTES) .. variant
  end
  return table.concat(parts)
end
