-- A function under construction: its values, blocks, variables and branches. A variable is a stack
-- slot, which the pipeline turns into SSA values. The other files of the builder add its methods.

local core = require "ldag.core"
local misuse = require "ldag.builder.misuse"
local opcodes = require "ldag.opcodes"
local types = require "ldag.builder.types"

---@class ldag.Value
---@field type string
---@field owner ldag.Function
---@field id integer

---@class ldag.Block
---@field owner ldag.Function
---@field id integer
---@field ended? boolean

---@class ldag.Variable
---@field type string
---@field owner ldag.Function
---@field address ldag.Value

---What a module can name. Where a value is wanted, it stands for its address.
---@class ldag.Symbol
---@field name string
---@field module ldag.Module
---@field id integer
---@field signature? ldag.Signature

---A value, a symbol, or a constant: a number, a boolean, or a list of lanes.
---@alias ldag.Operand ldag.Value|ldag.Symbol|number|boolean|table

---@class ldag.Function: ldag.Symbol
---@field current ldag.Block
---@field result_address? ldag.Value where a struct that is returned in memory goes
---@field [string] function a method for each operation
local Function = { __name = "ldag.function" }
Function.__index = Function

local Value, Block = { __name = "ldag.value" }, { __name = "ldag.block" }
local Variable, Symbol = { __name = "ldag.variable" }, { __name = "ldag.symbol" }

local func = { Function = Function, Symbol = Symbol }

local none = {}

---@param self any
function func.check_self(self)
  if getmetatable(self) ~= Function then misuse.raise "call a function's methods with a colon" end
end

---@param self ldag.Function
---@param object any
---@param class table
local function check_own(self, object, class)
  func.check_self(self)
  if getmetatable(object) ~= class then
    misuse.raise("an %s is expected, not %s", class.__name, misuse.describe(object))
  elseif object.owner ~= self then
    misuse.raise("this %s belongs to another function, @%s", class.__name, object.owner.name)
  end
end

---@param object any
---@return boolean
function func.is_symbol(object)
  return getmetatable(object) == Symbol or getmetatable(object) == Function
end

---The type that an operand has by itself; nil for a constant that takes it from its place.
---@param operand any
---@return string?
function func.own_type(operand)
  if getmetatable(operand) == Value then return operand.type end
  return func.is_symbol(operand) and "ptr" or nil
end

---@class ldag.NodeDetails
---@field flags? integer
---@field attribute? integer
---@field successors? ldag.Block[]

---Appends a node to the current block, unless it is one that floats.
---@param self ldag.Function
---@param name string
---@param type_name string
---@param operands ldag.Value[]
---@param details? ldag.NodeDetails
---@return ldag.Value
function func.emit(self, name, type_name, operands, details)
  local opcode, block = opcodes.by_name[name], self.current
  if block.ended and not opcode.floating then
    misuse.raise("%s: the block has already ended with its terminator; enter another one", name)
  end
  details = details or none
  local ids, successors = {}, details.successors and {} or none
  for index, operand in ipairs(operands) do
    ids[index] = operand.id
  end
  for index, successor in ipairs(details.successors or none) do
    check_own(self, successor, Block)
    successors[index] = successor.id
  end
  local flags, attribute = details.flags or 0, details.attribute or 0
  local native = self.module.native
  local id, complaint =
    native:build_node(self.id, block.id, opcode.code, type_name, flags, attribute, ids, successors)
  if not id then
    for index, operand in ipairs(operands) do
      ids[index] = operand.type
    end
    misuse.raise("type clash in %s(%s): %s", name, table.concat(ids, ", "), complaint)
  end
  block.ended = block.ended or opcode.terminator
  return setmetatable({ owner = self, id = id, type = type_name }, Value)
end

---@param self ldag.Function
---@param layout ldag.Layout
---@param literal any
---@return ldag.Value
local function constant(self, layout, literal)
  if literal == "undef" or literal == "poison" then
    return func.emit(self, literal, layout.name, none)
  elseif layout.lanes and type(literal) == "table" and not getmetatable(literal) then
    local lanes = {}
    for index, lane in ipairs(literal) do
      lanes[index] = constant(self, layout.lane, lane)
    end
    return func.emit(self, "const_vector", layout.name, lanes)
  elseif literal == core.poison then
    return func.emit(self, "poison", layout.name, none)
  end
  local id, complaint = self.module.native:build_constant(self.id, layout.name, literal)
  if not id then misuse.raise("type clash in a constant: %s", complaint) end
  return setmetatable({ owner = self, id = id, type = layout.name }, Value)
end

local literal_types = { integer = "i64", float = "double", boolean = "i1" }

---The operand as a value. `hint` is the type that a constant gets; it is not checked otherwise.
---@param self ldag.Function
---@param operand any
---@param hint? string
---@return ldag.Value
function func.value(self, operand, hint)
  local class = getmetatable(operand)
  if class == Value then
    check_own(self, operand, Value)
    return operand
  elseif func.is_symbol(operand) then
    if operand.module ~= self.module then misuse.raise("@%s is of another module", operand.name) end
    return func.emit(self, "global_address", "ptr", none, { attribute = operand.id })
  elseif class == Variable then
    misuse.raise "a variable is not a value: read it with get"
  end
  local natural = literal_types[math.type(operand) or type(operand)]
  if not natural and not (hint and type(operand) == "table" and not class) then
    misuse.raise("a value is expected, not %s", misuse.describe(operand))
  end
  return constant(self, types.check_value(hint or natural), operand)
end

---The same, for a place that takes only one type.
---@param self ldag.Function
---@param operand any
---@param wanted string
---@param place string
---@return ldag.Value
function func.typed_value(self, operand, wanted, place)
  local value = func.value(self, operand, wanted)
  if value.type ~= wanted then
    misuse.raise("type clash: %s takes %s, not %s", place, wanted, value.type)
  end
  return value
end

---@param module ldag.Module
---@param symbol ldag.Symbol
---@return ldag.Function
function func.new(module, symbol)
  local self = { module = module, name = symbol.name, id = symbol.id, signature = symbol.signature }
  self.current = setmetatable({ owner = self, id = 1 }, Block)
  return setmetatable(self, Function)
end

---A constant. A lane, or the whole, may be "undef" or "poison"; a wide integer may be "0x...".
---@param spelling string
---@param literal any
---@return ldag.Value
function Function:const(spelling, literal)
  func.check_self(self)
  if type(spelling) ~= "string" and types.find(literal) then
    return self:const(literal, spelling)
  end
  return constant(self, types.check_value(spelling), literal)
end

---@param spelling string
---@return ldag.Value
function Function:undef(spelling)
  return Function.const(self, spelling, "undef")
end

---@param spelling string
---@return ldag.Value
function Function:poison(spelling)
  return Function.const(self, spelling, "poison")
end

---A new block, which is empty until it is entered.
---@param options? { cold: boolean }
---@return ldag.Block
function Function:block(options)
  func.check_self(self)
  local is_label = type(options) == "string"
  local cold = not is_label and misuse.check_options(options, { cold = "boolean" }).cold
  return setmetatable({ owner = self, id = self.module.native:build_block(self.id, cold) }, Block)
end

---Makes the block the one that operations are added to. Returns the one that was, to come back to.
---@param block ldag.Block
---@return ldag.Block
function Function:enter(block)
  check_own(self, block, Block)
  if block.ended then misuse.raise "this block has already ended with its terminator" end
  local left = self.current
  self.current = block
  return left
end

---Whether the current block has its terminator.
---@return boolean
function Function:ended()
  func.check_self(self)
  return self.current.ended == true
end

---The address of memory that lasts as long as the function runs, wherever this is called.
---@param contents integer|ldag.TypeSpelling a size in bytes, or what it is to hold
---@param alignment? integer
---@return ldag.Value
function Function:slot(contents, alignment, ...)
  misuse.check_surplus(...)
  func.check_self(self)
  local layout = math.type(contents) == "integer" and types.array("i8", contents)
  local natural = layout and math.min(types.size_of_bits(8 * layout.size), 16)
  layout = layout or types.check(contents)
  local log2 = types.alignment_log2(alignment or natural or layout.align)
  local id = self.module.native:build_slot(self.id, layout.size, log2)
  return setmetatable({ owner = self, id = id, type = "ptr" }, Value)
end

---A variable, which has the type of its first value. A type may come first, for a constant.
---@param ... string|ldag.Operand
---@return ldag.Variable
function Function:var(...)
  func.check_self(self)
  local initial, spelling = ...
  if type(initial) == "string" then
    spelling, initial = ...
  end
  local type_name = spelling and types.check_value(spelling).name
  local value = func.value(self, initial, type_name)
  type_name = type_name or value.type
  local variable = { owner = self, type = type_name, address = self:slot(type_name) }
  self:set(setmetatable(variable, Variable), value)
  return variable
end

---@param variable ldag.Variable
---@return ldag.Value
function Function:get(variable, ...)
  misuse.check_surplus(...)
  check_own(self, variable, Variable)
  return self:load(variable.type, variable.address)
end

---@param variable ldag.Variable
---@param operand ldag.Operand
function Function:set(variable, operand, ...)
  misuse.check_surplus(...)
  check_own(self, variable, Variable)
  self:store(func.typed_value(self, operand, variable.type, "the variable"), variable.address)
end

---@param self ldag.Function
---@param name string
---@param operands ldag.Value[]
---@param successors ldag.Block[]
local function branch(self, name, operands, successors)
  for _, successor in ipairs(successors) do
    check_own(self, successor, Block)
    if successor.id == 1 then misuse.raise "nothing may branch to a function's first block" end
  end
  func.emit(self, name, "void", operands, { successors = successors })
end

---`br(block)`, or `br(condition, if_true, if_false)`.
---@param ... ldag.Operand|ldag.Block
function Function:br(...)
  func.check_self(self)
  local first, if_true, if_false = ...
  if select("#", ...) == 1 then return branch(self, "jump", none, { first or false }) end
  if select("#", ...) ~= 3 then misuse.raise "br takes a block, or a condition and two blocks" end
  branch(self, "br", { func.value(self, first, "i1") }, { if_true or false, if_false or false })
end

---@param block ldag.Block
function Function:jump(block)
  Function.br(self, block)
end

---@param operand ldag.Operand
---@param default ldag.Block
---@param cases table<integer, ldag.Block>
function Function:switch(operand, default, cases, ...)
  misuse.check_surplus(...)
  func.check_self(self)
  if type(cases) ~= "table" or getmetatable(cases) then
    misuse.raise "switch takes a value, a default block, and a table from integers to blocks"
  end
  local keys = {}
  for key in pairs(cases) do
    if math.type(key) ~= "integer" then misuse.raise("%s is no case", misuse.describe(key)) end
    keys[#keys + 1] = key
  end
  table.sort(keys)
  local operands, successors, seen = { func.value(self, operand) }, { default or false }, {}
  for index, key in ipairs(keys) do
    local case = func.value(self, key, operands[1].type)
    if seen[case.id] then misuse.raise("cases %d and %d are equal", seen[case.id], key) end
    seen[case.id], operands[index + 1], successors[index + 1] = key, case, cases[key]
  end
  branch(self, "switch", operands, successors)
end

---@param block ldag.Block
---@return ldag.Value
function Function:block_address(block)
  check_own(self, block, Block)
  return func.emit(self, "block_address", "ptr", none, { attribute = block.id })
end

---@param address ldag.Operand
---@param blocks ldag.Block[] every block that the address may be of
function Function:indirectbr(address, blocks, ...)
  misuse.check_surplus(...)
  func.check_self(self)
  if type(blocks) ~= "table" or #blocks == 0 then
    misuse.raise "indirectbr takes a list of blocks"
  end
  misuse.check_list(blocks, "blocks")
  branch(self, "indirectbr", { func.value(self, address, "ptr") }, blocks)
end

---The address of a field, by position or by name.
---@param struct ldag.Layout
---@param address ldag.Operand
---@param key integer|string
---@return ldag.Value
function Function:field(struct, address, key, ...)
  misuse.check_surplus(...)
  local layout = types.check(struct)
  local offset = layout.offsets and layout.offsets[key]
  if not offset then misuse.raise("%s has no field %s", layout.name, misuse.describe(key)) end
  return self:ptradd(address, offset)
end

---The address of element `index`, counted from 0, of an array of `element`.
---@param element ldag.TypeSpelling
---@param address ldag.Operand
---@param index ldag.Operand any integer; it is taken as signed
---@return ldag.Value
function Function:element(element, address, index, ...)
  misuse.check_surplus(...)
  func.check_self(self)
  local size, value = types.check(element).size, func.value(self, index, "i64")
  if value.type ~= "i64" then value = self:sext("i64", value) end
  return self:ptradd(address, self:mul(value, size, { nsw = true }))
end

return func
