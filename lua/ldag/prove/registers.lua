-- How registers hold values. A value lies in the low bits, and the others may be anything, unless
-- its class says that the type is extended: then a rule may rely on that, and must keep it. No
-- register holds poison: such a lane is some bits. No rule gets to choose any of those.
--
-- A bundle and the flags are registers of 64 bits here.
local Case = require "ldag.prove.case"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

local I64, SINGLE, resolve = types.I64, types.float(32), Case.resolve

local registers = {}

---@class ldag.prove.Classes
---@field by_name table<string, integer> the type of each kind of register
---@field holding table<integer, integer> the same, by a type that it holds
---@field extensions table<integer, string> the opcode that gives the whole register, by a type
---@field singles table<integer, string> by the type of a register

-- By description, since a folder may be read again after a change.
---@type table<ldag.TargetDescription, ldag.prove.Classes>
local by_description = setmetatable({}, {
  __mode = "k",
  __index = function(known, description)
    local by_name = { operand = types.OPERAND, bundle = types.OPERAND, flags = types.FLAGS }
    local classes = { by_name = by_name, holding = {}, singles = {}, extensions = {} }
    for index, class in types.each_class(description) do
      local first = types.parse(class.types[1] or "i64") --[[@as integer]]
      local word = types.register(index - 1)
      if types.total_bits(first) > 64 then
        word = types.vector(types.total_bits(first) // 64, word)
      end
      by_name[class.name], classes.singles[word] = word, class.singles
      for _, name in ipairs(class.types) do
        local extension = class.extended and class.extended[name]
        classes.holding[types.parse(name)] = word
        classes.extensions[types.parse(name)] = extension and extension:sub(1, 1) .. "ext"
      end
    end
    known[description] = classes
    return classes
  end,
})

---@param target string
---@return ldag.prove.Classes
local function classes_of(target)
  return by_description[require("ldag.targets." .. target)]
end

---@param target string
---@param name string? of a register class, or "operand" or "flags"
---@return integer type
function registers.named(target, name)
  return classes_of(target).by_name[name] or types.VOID
end

---@param target string
---@param word integer
---@return integer? type of the register that holds such a value
function registers.holding(target, word)
  return not types.holds_data(word) and word ~= types.VOID and word
    or classes_of(target).holding[word]
end

---@param op string
---@param word integer
---@param ... ldag.prove.Node
---@return ldag.prove.Node
local function wrap(op, word, ...)
  local node = Case.node(op, word, ...)
  node.hardware, node.is_view = true, true
  return node
end

---@param node ldag.prove.Node
---@param word integer of the same size
---@return ldag.prove.Node
local function recast(node, word)
  return node.type == word and node or wrap("bitcast", word, node)
end

---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@return ldag.prove.Node
function registers.frozen(case, node)
  if not types.holds_data(node.type) then return node end
  return case:unknown(node, "frozen", function()
    return wrap("freeze", node.type, node)
  end)
end

local BOX = term.constant(-1 << 32, 64)

---The forms in which a register of 64 bits may keep a `float`. Reading other bits as one gives poison.
---@type table<string, table<"put"|"get", fun(node: ldag.prove.Node): ldag.prove.Node>>
local singles = {
  widened = {
    put = function(single)
      return wrap("widen_single", types.DOUBLE, single)
    end,
    get = function(bits)
      return wrap("narrow_single", SINGLE, bits)
    end,
  },
  boxed = {
    put = function(single)
      return wrap("bor", I64, wrap("zext", I64, recast(single, types.I32)), Case.constant(I64, BOX))
    end,
    get = function(bits)
      local is_boxed = wrap("uge", types.I1, bits, Case.constant(I64, BOX))
      local low = wrap("trunc", types.I32, bits)
      return recast(wrap("select", types.I32, is_boxed, low, wrap("poison", types.I32)), SINGLE)
    end,
  },
}

---What a register is read as, at a type, if it holds a value.
---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@param word integer
---@param register integer its type
---@return ldag.prove.Node
function registers.view(case, node, word, register)
  node = resolve(node)
  if node.op == "as_condition" or node.op == "as_address" then node = resolve(node[1]) end
  local value = registers.frozen(case, node.result or node)
  value.shown = node.result and node or value.shown
  if value.type == word then return value end
  case:is_big_endian()
  local form = singles[classes_of(case.universe.target).singles[register]]
  local whole = case:unknown(value, register, function()
    local held = form and value.type == SINGLE and form.put(value) or value
    local bits = recast(held, types.integer(types.total_bits(held.type)))
    local size = math.max(types.total_bits(register), types.bits(bits.type))
    local extension = not node.result and classes_of(case.universe.target).extensions[value.type]
    return size == types.bits(bits.type) and bits
      or wrap(extension or "aext", types.integer(size), bits)
  end)
  return case:unknown(whole, word, function()
    if form and word == SINGLE then return registers.frozen(case, form.get(whole)) end
    local part, size = types.integer(types.total_bits(word)), types.bits(whole.type)
    local cast = types.bits(part) < size and "trunc" or "aext"
    return recast(part == whole.type and whole or wrap(cast, part, whole), word)
  end)
end

---A selected value passes for the type of the operation that uses it, or else for an address.
---@param case ldag.prove.Case
---@param operand ldag.prove.Node
---@param opcode ldag.Opcode
---@param word integer the operation's type
---@return ldag.prove.Node
function registers.as_operand(case, operand, opcode, word)
  local register = operand.type
  if not types.is_register(register) then
    -- Selection only renames the register, so one lane cannot spoil another.
    local is_renamed = opcode.name == "bitcast" and case:selects() and types.is_vector(register)
    return is_renamed and registers.frozen(case, operand) or operand
  end
  local target = case.universe.target --[[@as string]]
  local is_address = opcode.typing == "load" or opcode.name == "ptradd"
  if not is_address and registers.holding(target, word) == register then
    if classes_of(target).extensions[word] then
      Case.give_up("other selection rules", "an instruction's result is taken to be extended")
    end
    return registers.view(case, operand, word, register)
  end
  return registers.holding(target, I64) == register and registers.view(case, operand, I64, register)
    or operand
end

---What a value comes to for the users of another, if it may stand for that. Those of an instruction
---can rely only on what its meaning gives.
---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@param word integer the type of the other
---@param read? integer at which its users read it, if that is not the same
---@return ldag.prove.Node
function registers.as_result(case, node, word, read)
  local target = case:selects() and case.universe.target
  local register = target and registers.holding(target, word)
  if not target or not register then
    case:require(node.type == word)
    return node
  end
  case:require(register == registers.holding(target, node.type))
  return registers.view(case, node, read or types.as_data(word), register)
end

---@param case ldag.prove.Case
---@param old ldag.prove.Node
---@param new ldag.prove.Node
function registers.replace(case, old, new)
  old.meaning, old.replaced = old.result or old.meaning, true
  local read = old.meaning and resolve(old.meaning).type
  local extension = case:selects()
    and case.universe.target
    and classes_of(case.universe.target).extensions[old.type]
  if extension then
    table.insert(
      case.pairs,
      { old = wrap(extension, I64, old), new = registers.as_result(case, new, old.type, I64) }
    )
    return
  end
  table.insert(case.pairs, { old = old, new = registers.as_result(case, new, old.type, read) })
end

return registers
