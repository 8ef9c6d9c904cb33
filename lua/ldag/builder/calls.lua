-- Signatures, calls and returns. A struct is always handled by its address; where one is passed or
-- returned by value, the target's structs.lua says which scalars carry it, as a C compiler would.

local func = require "ldag.builder.func"
local misuse = require "ldag.builder.misuse"
local types = require "ldag.builder.types"

---How a struct travels: in memory, or as scalars that cover its bytes one after the other.
---@class ldag.Passage
---@field pieces? string[] nil for memory
---@field is_array? boolean whether the convention must know that the pieces are one array

---@class ldag.StructRules
---By argument, and at 0 for the result.
---@field classify fun(result: ldag.Layout?, arguments: ldag.Layout[], fixed: integer): table<integer, ldag.Passage>
---@field list_bytes string a `va_list` whose arguments are all in memory
---@field list_area integer where it holds their address
---The address of what `va_arg` takes.
---@field next_argument fun(f: ldag.Function, list: ldag.Value, layout: ldag.Layout): ldag.Value

---@class ldag.Signature
---@field id integer
---@field key string equal for equal signatures
---@field result? ldag.Layout
---@field arguments ldag.Layout[]
---@field fixed? integer how many arguments come before the `...`, if there is one
---@field passages table<integer, ldag.Passage>
---@field argument_parts string[]
---@field result_parts string[]

local calls = {}
---@class ldag.Function
local Function = func.Function

---@param module ldag.Module
---@return ldag.StructRules
function calls.rules_of(module)
  return (require(("ldag.targets.%s.structs"):format(module.target)))
end

---@param layout ldag.Layout
local function check_by_value(layout)
  if layout.kind == "struct" then
    for _, field in ipairs(layout.fields) do
      check_by_value(field)
    end
  elseif layout.kind == "array" then
    check_by_value(layout.element)
  elseif layout.lanes or layout.size > 8 or layout.name == "half" then
    misuse.raise("a struct that holds %s cannot be passed by value", layout.name)
  end
end

---@param spelling any
---@return ldag.Layout
local function passable(spelling)
  local layout = types.check(spelling)
  if layout.kind == "array" then
    misuse.raise "an array is passed by its address, or in a struct"
  end
  if layout.kind == "struct" then check_by_value(layout) end
  return layout
end

---@param parts table[]
---@param layout ldag.Layout
---@param passage ldag.Passage?
---@param role "by_value"|"struct_return" of a pointer to a struct in memory
local function add_parts(parts, layout, passage, role)
  if not passage then
    local narrow = layout.kind == "integer" and not layout.lanes and layout.bits < 64
    local unsigned = layout.unsigned or layout.bits == 1
    parts[#parts + 1] = {
      type = layout.name,
      sign_extend = narrow and not unsigned,
      zero_extend = narrow and unsigned,
    }
  elseif passage.pieces then
    for index, piece in ipairs(passage.pieces) do
      local length = index == 1 and passage.is_array and #passage.pieces
      parts[#parts + 1] = { type = piece, array_length = length }
    end
  else
    local log2 = role == "by_value" and 3 or types.alignment_log2(layout.align)
    parts[#parts + 1] = { type = "ptr", [role] = true, size = layout.size, alignment_log2 = log2 }
  end
end

---@param layout ldag.Layout?
---@return string
local function spelling_of(layout)
  return layout and layout.name .. (layout.unsigned and " unsigned" or "") or "void"
end

---@param module ldag.Module
---@param result ldag.Layout?
---@param arguments ldag.Layout[]
---@param fixed integer?
---@return ldag.Signature
local function make_signature(module, result, arguments, fixed)
  local words = { spelling_of(result), tostring(fixed) }
  for index, argument in ipairs(arguments) do
    words[index + 2] = spelling_of(argument)
  end
  local key, known = table.concat(words, ";"), rawget(module, "signatures") or {}
  module.signatures = known
  if known[key] then return known[key] end

  local passages = calls.rules_of(module).classify(result, arguments, fixed or #arguments)
  local parts, returns_in_memory = {}, passages[0] and not passages[0].pieces
  if result and returns_in_memory then add_parts(parts, result, passages[0], "struct_return") end
  local fixed_parts = #parts
  for index, argument in ipairs(arguments) do
    add_parts(parts, argument, passages[index], "by_value")
    if fixed and index <= fixed then fixed_parts = #parts end
  end
  local argument_count = #parts
  if result and not returns_in_memory then add_parts(parts, result, passages[0], "by_value") end

  local names = {}
  for index, part in ipairs(parts) do
    names[index] = part.type
  end
  known[key] = {
    id = module.native:build_signature(parts, argument_count, fixed and fixed_parts),
    key = key,
    result = result,
    arguments = arguments,
    fixed = fixed,
    passages = passages,
    argument_parts = table.move(names, 1, argument_count, 1, {}),
    result_parts = table.move(names, argument_count + 1, #names, 1, {}),
  }
  return known[key]
end

---@param module ldag.Module
---@param result any a type, "void" or nil
---@param parameters any a list of types, of which the last may be "..."
---@return ldag.Signature
function calls.signature(module, result, parameters)
  parameters = parameters or {}
  if type(parameters) ~= "table" or getmetatable(parameters) then
    misuse.raise("the parameters are a list of types, not %s", misuse.describe(parameters))
  end
  misuse.check_list(parameters, "parameters")
  local arguments, variadic = {}, parameters[#parameters] == "..."
  for index = 1, #parameters - (variadic and 1 or 0) do
    arguments[index] = passable(parameters[index])
  end
  local layout = result ~= nil and result ~= "void" and passable(result) or nil
  return make_signature(module, layout, arguments, variadic and #arguments or nil)
end

---@param pieces string[]
---@return integer
local function size_of_pieces(pieces)
  return #pieces * types.check(pieces[1]).size
end

---Adds the pieces of the struct at `address` to `values`, and reads nothing past its end.
---@param f ldag.Function
---@param values ldag.Value[]
---@param layout ldag.Layout
---@param pieces string[]
---@param address ldag.Value
local function take_apart(f, values, layout, pieces, address)
  if size_of_pieces(pieces) > layout.size then
    local padded = f:slot(size_of_pieces(pieces))
    f:memcpy(padded, address, layout.size, { align = layout.align })
    address = padded
  end
  for index, piece in ipairs(pieces) do
    local size = types.check(piece).size
    local options = { align = math.min(size, layout.align) }
    values[#values + 1] = f:load(piece, f:ptradd(address, (index - 1) * size), options)
  end
end

---@param f ldag.Function
---@param pieces string[]
---@param values ldag.Value[] the first ones are removed, and stored
---@return ldag.Value address
local function put_together(f, pieces, values)
  local address = f:slot(size_of_pieces(pieces), 8)
  for index, piece in ipairs(pieces) do
    f:store(table.remove(values, 1), f:ptradd(address, (index - 1) * types.check(piece).size))
  end
  return address
end

---Gives a new function its parameters.
---@param f ldag.Function
---@return ldag.Value[]
function calls.receive(f)
  local signature, parts, values = assert(f.signature), {}, {}
  for index, part in ipairs(signature.argument_parts) do
    parts[index] = func.emit(f, "parameter", part, {}, { attribute = index - 1 })
  end
  if signature.passages[0] and not signature.passages[0].pieces then
    f.result_address = table.remove(parts, 1)
  end
  for index in ipairs(signature.arguments) do
    local pieces = signature.passages[index] and signature.passages[index].pieces
    values[index] = pieces and put_together(f, pieces, parts) or table.remove(parts, 1)
  end
  return values
end

---An argument after the `...`, as C promotes it. A struct is written `{ struct, address }`.
---@param f ldag.Function
---@param operand any
---@return ldag.Layout
---@return any operand
local function promote(f, operand)
  if type(operand) == "string" then return types.check "ptr", operand end
  if type(operand) == "table" and not getmetatable(operand) then
    return passable(operand[1]), operand[2]
  end
  local value = func.value(f, operand)
  local layout = types.check(value.type)
  if layout.name == "float" or layout.name == "half" then
    value = f:fpext("double", value)
  elseif layout.kind == "integer" and not layout.lanes and layout.bits < 32 then
    value = layout.bits == 1 and f:zext("i32", value) or f:sext("i32", value)
  end
  return types.check(value.type), value
end

---@param f ldag.Function
---@param name string for messages
---@param signature ldag.Signature
---@param callee ldag.Value
---@param operands table as from `table.pack`
---@return ldag.Value?
local function call(f, name, signature, callee, operands)
  local count = #signature.arguments
  if operands.n < count or operands.n > count and not signature.fixed then
    misuse.raise(
      "%s takes %d argument%s, got %d",
      name,
      count,
      count == 1 and "" or "s",
      operands.n
    )
  end
  if operands.n > count then
    local arguments = table.move(signature.arguments, 1, count, 1, {})
    for index = count + 1, operands.n do
      arguments[index], operands[index] = promote(f, operands[index])
    end
    signature = make_signature(f.module, signature.result, arguments, count)
  end

  local returned = signature.passages[0]
  local result_address = returned and not returned.pieces and f:slot(signature.result) or nil
  local values = { callee, result_address }
  for index, layout in ipairs(signature.arguments) do
    local passage, operand = signature.passages[index], operands[index]
    if type(operand) == "string" and layout.name == "ptr" then
      operand = f.module:string(operand)
    end
    local place = ("argument %d of %s"):format(index, name)
    local value = func.typed_value(f, operand, passage and "ptr" or layout.name, place)
    if passage and passage.pieces then
      take_apart(f, values, layout, passage.pieces, value)
    else
      values[#values + 1] = value
    end
  end

  local parts = signature.result_parts
  local own_type = #parts == 1 and parts[1] or "void"
  local made = func.emit(f, "call", own_type, values, { attribute = signature.id })
  if #parts == 0 then return result_address end
  local results = { made }
  for index = 1, #parts > 1 and #parts or 0 do
    results[index] = func.emit(f, "call_result", parts[index], { made }, { attribute = index - 1 })
  end
  return returned and put_together(f, parts, results) or made
end

---Calls a function or an external. A Lua string is passed as a C string. A struct that is returned is
---in a stack slot of this call's own.
---@param callee ldag.Symbol
---@param ... ldag.Operand|string
---@return ldag.Value?
function Function:call(callee, ...)
  func.check_self(self)
  if not func.is_symbol(callee) or not callee.signature then
    misuse.raise("call takes a function or an external, not %s", misuse.describe(callee))
  end
  return call(self, "@" .. callee.name, callee.signature, func.value(self, callee), table.pack(...))
end

---@param result ldag.TypeSpelling?
---@param parameters ldag.TypeSpelling[]
---@param address ldag.Operand
---@param ... ldag.Operand|string
---@return ldag.Value?
function Function:call_indirect(result, parameters, address, ...)
  func.check_self(self)
  local signature = calls.signature(self.module, result, parameters)
  local callee = func.typed_value(self, address, "ptr", "call_indirect")
  return call(self, "the callee", signature, callee, table.pack(...))
end

---@param ... ldag.Operand nothing, the result, or the address of a struct
function Function:ret(...)
  func.check_self(self)
  local layout, passage = self.signature.result, self.signature.passages[0]
  if select("#", ...) > 1 or (... == nil) ~= (layout == nil) then
    misuse.raise("type clash: @%s returns %s", self.name, layout and layout.name or "nothing")
  end
  local place = "the result of @" .. self.name
  local values = { layout and func.typed_value(self, ..., passage and "ptr" or layout.name, place) }
  if layout and passage and passage.pieces then
    take_apart(self, values, layout, passage.pieces, table.remove(values))
  elseif layout and passage then
    self:memmove(self.result_address, table.remove(values), layout.size, { align = layout.align })
  end
  func.emit(self, "ret", "void", values)
end

---The address of a new `va_list` of the arguments after the `...`.
---@return ldag.Value
function Function:va_start()
  func.check_self(self)
  if not self.signature.fixed then misuse.raise("@%s is not variadic", self.name) end
  local list = self:slot(#calls.rules_of(self.module).list_bytes, 8)
  func.emit(self, "va_start", "void", { list })
  return list
end

local promoted = { i32 = true, i64 = true, ptr = true, double = true }

---The list's next argument; for a struct, the address of a copy.
---@param spelling ldag.TypeSpelling
---@param list ldag.Operand
---@return ldag.Value
function Function:va_arg(spelling, list)
  func.check_self(self)
  local layout, address = passable(spelling), func.typed_value(self, list, "ptr", "va_arg")
  if layout.kind ~= "struct" and not promoted[layout.name] then
    misuse.raise("va_arg takes i32, i64, ptr, double or a struct, not %s", layout.name)
  end
  local place = calls.rules_of(self.module).next_argument(self, address, layout)
  if layout.kind ~= "struct" then return self:load(layout, place) end
  local copy = self:slot(layout)
  self:memcpy(copy, place, layout.size, { align = layout.align })
  return copy
end

return calls
