-- Checks Sprig's types and builds its code, in one walk over the tree.
--
-- An expression gives an item: a type, and a `value`, a `variable` or an `address`. Structs and arrays
-- always have an address; a scalar has one if it lies in one of those, or is global.

local ldag = require "ldag"

---@class sprig.Type
---@field name string
---@field layout any what the builder calls it
---@field fields? table<string|integer, any> the type of each field by name, and their names in order
---@field element? sprig.Type

---@class sprig.Item
---@field type sprig.Type
---@field value? any
---@field variable? any
---@field address? any
---@field is_global? boolean its address is found by its name, in each module that uses it

---What has been declared.
---@class sprig.Names
---@field types table<string, sprig.Type>
---@field functions table<string, table>
---@field scope table<string, sprig.Item>

---@class sprig.Compiler: sprig.Names
---@field module ldag.Module
---@field where fun(position: integer): string, integer, integer the file, the line and the column
---@field is_entry boolean of the REPL, so that later modules must see its globals
---@field f ldag.Graph the function that is being built
---@field result? sprig.Type what it returns
local Compiler = {}
Compiler.__index = Compiler

local int, float = { name = "int", layout = "i64" }, { name = "float", layout = "double" }
local bool, text = { name = "bool", layout = "i1" }, { name = "string", layout = "ptr" }

---@param node sprig.Node
---@param format string
---@param ... any
---@return any never
local function refuse(node, format, ...)
  error({ position = node.position, message = format:format(...) }, 0)
end

---@param type_ sprig.Type
---@return boolean
local function is_aggregate(type_)
  return type(type_.layout) ~= "string"
end

---@param node sprig.Node
---@return sprig.Type
function Compiler:type(node)
  if node.tag == "named" then
    return self.types[node[1]] or refuse(node, "unknown type %s", node[1])
  end
  local count, element = node[1], self:type(node[2])
  if math.type(count) ~= "integer" or count < 1 then refuse(node, "an array needs elements") end
  local name = ("[%d]%s"):format(count, element.name)
  self.types[name] = self.types[name]
    or { name = name, layout = ldag.array(element.layout, count), element = element }
  return self.types[name]
end

---@param item sprig.Item
---@return any value for an aggregate, its address
function Compiler:read(item)
  if item.variable then return self.f:get(item.variable) end
  if is_aggregate(item.type) then return item.address end
  return item.value or self.f:load(item.type.layout, item.address)
end

---@param place sprig.Item
---@param value any
function Compiler:write(place, value)
  if place.variable then
    self.f:set(place.variable, value)
  elseif is_aggregate(place.type) then
    self.f:memmove(place.address, value, place.type.layout.size)
  else
    self.f:store(value, place.address)
  end
end

---A new local that starts as a copy of the value.
---@param type_ sprig.Type
---@param value any
---@return sprig.Item
function Compiler:new_local(type_, value)
  if not is_aggregate(type_) then return { type = type_, variable = self.f:var(value) } end
  local place = { type = type_, address = self.f:slot(type_.layout) }
  self:write(place, value)
  return place
end

---What is built next comes from this part of the source.
---@param node sprig.Node
function Compiler:locate(node)
  self.f:location(self.where(node.position))
end

---Names a local, to the program and to a debugger. One that lies elsewhere shows as a pointer.
---@param name string
---@param item sprig.Item
---@param parameter? boolean
function Compiler:name(name, item, parameter)
  local f, layout = self.f, item.type.layout
  self.scope[name] = item
  if item.variable or item.value then
    f:declare(name, item.variable or f:var(item.value), nil, { parameter = parameter })
  elseif item.address.op == "frame_slot" then
    f:declare(name, item.address, layout, { parameter = parameter })
  else
    f:declare(name, f:var(item.address), nil, { parameter = parameter, points_to = layout })
  end
end

---@type table<string, fun(compiler: sprig.Compiler, node: sprig.Node): sprig.Item?>
local expressions = {}

---@param node sprig.Node
---@param wanted? sprig.Type
---@return sprig.Item
function Compiler:item(node, wanted)
  local item = expressions[node.tag](self, node) or refuse(node, "this gives no value")
  if wanted and item.type ~= wanted then
    refuse(node, "%s is expected, not %s", wanted.name, item.type.name)
  end
  return item
end

---@param node sprig.Node
---@param wanted sprig.Type
---@return any
function Compiler:value(node, wanted)
  return self:read(self:item(node, wanted))
end

function expressions.literal(compiler, node)
  local literal = node[1]
  if type(literal) == "string" then
    return { type = text, value = compiler.module:string(literal) }
  end
  local type_ = ({ integer = int, float = float })[math.type(literal)] or bool
  return { type = type_, value = compiler.f:const(type_.layout, literal) }
end

function expressions.name(compiler, node)
  local item = compiler.scope[node[1]] or refuse(node, "unknown name %s", node[1])
  return item.is_global and { type = item.type, address = compiler.module:external(node[1]) }
    or item
end

function expressions.field(compiler, node)
  local struct, name = compiler:item(node[1]), node[2]
  local type_ = struct.type.fields and struct.type.fields[name]
  if not type_ then refuse(node, "%s has no field %s", struct.type.name, name) end
  return { type = type_, address = compiler.f:field(struct.type.layout, struct.address, name) }
end

function expressions.index(compiler, node)
  local array = compiler:item(node[1])
  local element = array.type.element or refuse(node, "%s is no array", array.type.name)
  local address = compiler.f:element(element.layout, array.address, compiler:value(node[2], int))
  return { type = element, address = address }
end

function expressions.unary(compiler, node)
  if node[1] == "not" then
    return { type = bool, value = compiler.f:bxor(compiler:value(node[2], bool), true) }
  end
  local item = compiler:item(node[2])
  if item.type == float then
    return { type = float, value = compiler.f:fneg(compiler:read(item)) }
  end
  if item.type ~= int then refuse(node, "%s has no -", item.type.name) end
  return { type = int, value = compiler.f:sub(0, compiler:read(item)) }
end

-- stylua: ignore
local opcodes = {
  [int] = { ["+"] = "add", ["-"] = "sub", ["*"] = "mul", ["/"] = "sdiv", ["%"] = "srem",
    ["=="] = "eq", ["!="] = "ne", ["<"] = "slt", ["<="] = "sle", [">"] = "sgt", [">="] = "sge" },
  [float] = { ["+"] = "fadd", ["-"] = "fsub", ["*"] = "fmul", ["/"] = "fdiv",
    ["=="] = "oeq", ["!="] = "une", ["<"] = "olt", ["<="] = "ole", [">"] = "ogt", [">="] = "oge" },
}

---@param node sprig.Node
---@param left sprig.Item
---@param operator string
---@param right sprig.Node
---@return sprig.Item
function Compiler:operate(node, left, operator, right)
  local opcode = opcodes[left.type] and opcodes[left.type][operator]
  if not opcode then refuse(node, "%s has no %s", left.type.name, operator) end
  local f, x = self.f, self:read(left)
  local y = self:value(right, left.type)
  local value = f[opcode](f, x, y)
  -- A remainder has the sign of its divisor, as in Lua. combines.lua makes the common case cheap.
  if operator == "%" then value = f:srem(f:add(value, y), y) end
  return { type = value.type == "i1" and bool or left.type, value = value }
end

---Goes to `yes` or `no`. The right side of `and` and `or` runs only if it matters.
---@param node sprig.Node
---@param yes any
---@param no any
function Compiler:branch(node, yes, no)
  local operator = node.tag == "binary" and node[2]
  if operator ~= "and" and operator ~= "or" then
    return self.f:br(self:value(node, bool), yes, no)
  end
  local second = self.f:block()
  self:branch(node[1], operator == "and" and second or yes, operator == "or" and second or no)
  self.f:enter(second)
  self:branch(node[3], yes, no)
end

function expressions.binary(compiler, node)
  if not node[2]:find "%a" then
    return compiler:operate(node, compiler:item(node[1]), node[2], node[3])
  end
  local f = compiler.f
  local truth, yes, done = f:var(false), f:block(), f:block()
  compiler:branch(node, yes, done)
  f:enter(yes)
  f:set(truth, true)
  f:br(done)
  f:enter(done)
  return { type = bool, value = f:get(truth) }
end

local built_in = {
  sqrt = { opcode = "sqrt", from = float, to = float },
  float = { opcode = "sitofp", from = int, to = float },
  int = { opcode = "fptosi_sat", from = float, to = int },
}

---@param ... any
function Compiler:printf(...)
  self.f:call(self.module:external("printf", "i32", { "ptr", "..." }), ...)
end

---`print(format, ...)` is C's `printf`, with `%ld` for an int.
---@param node sprig.Node
function Compiler:print(node)
  local values = { self:value(node[2][1] or refuse(node, "print needs a format"), text) }
  for index = 2, #node[2] do
    local item = self:item(node[2][index])
    if is_aggregate(item.type) then
      refuse(node[2][index], "%s cannot be printed", item.type.name)
    end
    values[index] = self:read(item)
  end
  self:printf(table.unpack(values))
end

---A struct's name makes one, from a value for each field.
---@param node sprig.Node
---@param struct sprig.Type
---@return sprig.Item
function Compiler:construct(node, struct)
  local address = self.f:slot(struct.layout)
  for index, name in ipairs(struct.fields) do
    local field =
      { type = struct.fields[name], address = self.f:field(struct.layout, address, name) }
    self:write(field, self:value(node[2][index], field.type))
  end
  return { type = struct, address = address }
end

function expressions.call(compiler, node)
  local f, name, arguments = compiler.f, node[1], node[2]
  if name == "print" then return compiler:print(node) end
  local callee, struct, operation = compiler.functions[name], compiler.types[name], built_in[name]
  local wanted = callee and callee.parameters
    or operation and { operation }
    or struct and struct.fields
  if not wanted then refuse(node, "unknown function %s", name) end
  if #arguments ~= #wanted then refuse(node, "%s takes %d arguments", name, #wanted) end
  if not callee and not operation then return compiler:construct(node, struct) end
  if not callee then
    local value = compiler:value(arguments[1], operation.from)
    return { type = operation.to, value = f[operation.opcode](f, operation.to.layout, value) }
  end

  local values = {}
  for index, parameter in ipairs(callee.parameters) do
    values[index] = compiler:value(arguments[index], parameter.type)
  end
  local symbol = compiler.module:external(name, callee.result_layout, callee.layouts)
  local value = f:call(symbol, table.unpack(values))
  return value
    and { type = callee.result, [is_aggregate(callee.result) and "address" or "value"] = value }
end

---@type table<string, fun(compiler: sprig.Compiler, node: sprig.Node)>
local statements = {}

---@param body sprig.Node[]
---@param name? string of a local that the block begins with
---@param item? sprig.Item
function Compiler:block(body, name, item)
  local outer = self.scope
  self.scope = setmetatable({}, { __index = outer })
  self.f:begin_scope()
  if name and item then self:name(name, item) end
  for _, node in ipairs(body) do
    self:statement(node)
  end
  self.f:end_scope()
  self.scope = outer
end

---@param node sprig.Node
function Compiler:statement(node)
  if self.f:ended() then refuse(node, "this is never reached") end
  self:locate(node)
  statements[node.tag](self, node)
end

function statements.var(compiler, node)
  local item = compiler:item(node[2])
  compiler:name(node[1], compiler:new_local(item.type, compiler:read(item)))
end

function statements.ref(compiler, node)
  compiler:name(node[1], compiler:item(node[2]))
end

function statements.assign(compiler, node)
  local place = compiler:item(node[1])
  if place.value then refuse(node, "this cannot be assigned to") end
  local source = node[2] == "" and compiler:item(node[3], place.type)
    or compiler:operate(node, place, node[2], node[3])
  compiler:write(place, compiler:read(source))
end

function statements.evaluate(compiler, node)
  expressions.call(compiler, node[1])
end

statements["return"] = function(compiler, node)
  if (node[1] and true or false) ~= (compiler.result ~= nil) then
    refuse(node, "this does not fit the function's result")
  end
  compiler.f:ret(node[1] and compiler:value(node[1], compiler.result) or nil)
end

statements["if"] = function(compiler, node)
  local f = compiler.f
  local arms, done = { f:block(), f:block() }, nil
  compiler:branch(node[1], arms[1], arms[2])
  for index, arm in ipairs(arms) do
    f:enter(arm)
    compiler:block(node[index + 1] or {})
    if not f:ended() then
      done = done or f:block()
      f:br(done)
    end
  end
  if done then f:enter(done) end
end

---The test is made once before the loop and again at its end, which saves a jump each time round.
---@param node sprig.Node
---@param test fun(yes: any, no: any)
---@param body fun()
function Compiler:loop(node, test, body)
  local top, done = self.f:block(), self.f:block()
  test(top, done)
  self.f:enter(top)
  body()
  self:locate(node)
  if not self.f:ended() then test(top, done) end
  self.f:enter(done)
end

statements["while"] = function(compiler, node)
  compiler:loop(node, function(yes, no)
    compiler:branch(node[1], yes, no)
  end, function()
    compiler:block(node[2])
  end)
end

statements["for"] = function(compiler, node)
  local f = compiler.f
  local counter, limit = f:var(compiler:value(node[2], int)), compiler:value(node[3], int)
  compiler:loop(node, function(yes, no)
    f:br(f:slt(f:get(counter), limit), yes, no)
  end, function()
    compiler:block(node[4], node[1], { type = int, value = f:get(counter) })
    compiler:locate(node)
    if not f:ended() then f:set(counter, f:add(f:get(counter), 1, { nsw = true })) end
  end)
end

---@type table<string, fun(compiler: sprig.Compiler, node: sprig.Node)>
local declarations = {}

function declarations.struct(compiler, node)
  local fields, layouts = {}, {}
  for index, field in ipairs(node[2]) do
    local name, type_ = field[1], compiler:type(field[3])
    if fields[name] or field[2] then refuse(node, "field %s is repeated, or a ref", name) end
    fields[index], fields[name], layouts[index] = name, type_, { name, type_.layout }
  end
  if #fields == 0 then refuse(node, "a struct needs fields") end
  compiler.types[node[1]] = { name = node[1], layout = ldag.struct(layouts), fields = fields }
end

---@param name string
---@param type_ sprig.Type
---@return sprig.Item
function Compiler:new_global(name, type_)
  local options = { internal = not self.is_entry }
  self.scope[name] = { type = type_, is_global = true }
  return { type = type_, address = self.module:data(name, ldag.array(type_.layout, 1), options) }
end

function declarations.global(compiler, node)
  compiler:new_global(node[1], compiler:type(node[2]))
end

-- The builder passes a struct by value as C does, so Sprig and C can call each other.
function declarations.extern(compiler, node)
  local callee =
    { parameters = {}, layouts = {}, result = node[3] and compiler:type(node[3]) or nil }
  for index, parameter in ipairs(node[2]) do
    local type_, by_reference = compiler:type(parameter[3]), parameter[2]
    if by_reference and not is_aggregate(type_) or type_.element and not by_reference then
      refuse(
        node,
        "%s: an array is passed by ref, a scalar never, and a struct either way",
        parameter[1]
      )
    end
    callee.parameters[index] = { name = parameter[1], type = type_ }
    callee.layouts[index] = by_reference and "ptr" or type_.layout
  end
  if callee.result and callee.result.element then refuse(node, "an array cannot be returned") end
  callee.result_layout = callee.result and callee.result.layout
  compiler.functions[node[1]] = callee
end
declarations.fn = declarations.extern

---@param node sprig.Node
function Compiler:define(node)
  local callee, globals = self.functions[node[1]], self.scope
  local made = { self.module:func(node[1], callee.result_layout, callee.layouts) }
  self.f, self.result, self.scope = made[1], callee.result, setmetatable({}, { __index = globals })
  self:locate(node)
  for index, parameter in ipairs(callee.parameters) do
    local type_, value = parameter.type, made[index + 1]
    local item = is_aggregate(type_) and { type = type_, address = value }
    self:name(parameter.name, item or self:new_local(type_, value), true)
  end
  for _, statement in ipairs(node[4]) do
    self:statement(statement)
  end
  self.scope = globals
  if self.f:ended() then return end
  if self.result then refuse(node, "%s may end without a result", node[1]) end
  self.f:ret()
end

---@param node sprig.Node
function Compiler:require_new_name(node)
  local name = node[1]
  if self.types[name] or self.functions[name] or self.scope[name] or name == "printf" then
    refuse(node, "%s is declared already", name)
  end
end

---Declares and defines what the nodes do, and gives the others. A function of an earlier entry may be
---defined again.
---@param nodes sprig.Node[]
---@return sprig.Node[] statements
function Compiler:declare(nodes)
  local others = {}
  for _, node in ipairs(nodes) do
    if declarations[node.tag] then
      local earlier = node.tag == "fn"
        and not rawget(self.functions, node[1])
        and self.functions[node[1]]
      if not earlier then self:require_new_name(node) end
      declarations[node.tag](self, node)
    else
      others[#others + 1] = node
    end
  end
  for _, node in ipairs(nodes) do
    if node.tag == "fn" then self:define(node) end
  end
  return others
end

---@param node sprig.Node
---@return sprig.Item? nil for a call that gives nothing
function Compiler:evaluate(node)
  return expressions[node.tag](self, node)
end

---Its methods raise `{ position, message }` for a mistake in the program.
---@param module ldag.Module
---@param where fun(position: integer): string, integer, integer
---@param earlier? sprig.Names what the REPL's earlier entries have declared, which stays as it is
---@return sprig.Compiler
return function(module, where, earlier)
  local self = { module = module, where = where, is_entry = earlier ~= nil }
  for _, kind in ipairs { "types", "functions", "scope" } do
    self[kind] = setmetatable({}, { __index = earlier and earlier[kind] })
  end
  for _, type_ in ipairs { int, float, bool, text } do
    self.types[type_.name] = type_
  end
  return setmetatable(self, Compiler)
end
