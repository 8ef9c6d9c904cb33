-- Signatures, calls and returns. A struct is always handled by its address; where one is passed or
-- returned by value, the target's structs.lua says which scalars carry it, as a C compiler would.

local core = require "ldag.core"
local misuse = require "ldag.builder.misuse"
local symbols = require "ldag.builder.symbols"
local types = require "ldag.builder.types"

---The types of scalars that cover a struct's bytes one after the other, unless they have `offsets`.
---@class ldag.Pieces
---@field [integer] string
---@field offsets? integer[]

---How a struct travels.
---@class ldag.Passage
---@field pieces? ldag.Pieces nil for memory
---@field is_array? boolean whether the convention must know that the pieces are one array

---@class ldag.StructRules
---By argument, and at 0 for the result.
---@field classify fun(result: ldag.Layout?, arguments: ldag.Layout[], fixed: integer): table<integer, ldag.Passage>
---@field list_bytes string a `va_list` whose arguments are all in memory
---@field words_are_signed? boolean an unsigned i32 too is extended by its sign
---@field is_unextended? boolean the bits above a narrow integer may be anything
---@field list_area integer where it holds their address
---The address of what `va_arg` takes.
---@field next_argument fun(f: ldag.Graph, list: ldag.Node, layout: ldag.Layout): ldag.Node

---@class ldag.Signature
---@field id integer
---@field result? ldag.Layout
---@field results? ldag.Layout[] in its place, where there are several
---@field returns string its result, for messages
---@field shape string equal for those that are called in the same way
---@field arguments ldag.Layout[]
---@field fixed? integer how many arguments come before the `...`, if there is one
---@field passages table<integer, ldag.Passage>
---@field result_parts string[]
---@field read? { arguments: table[], results: table[] } its parts, if it came from IR

---@alias ldag.Results ldag.TypeSpelling|ldag.TypeSpelling[]|nil
---The last may be "...".
---@alias ldag.Parameters (ldag.TypeSpelling|{ [1]: "ptr", noalias: boolean })[]

local calls = {}

---The operand as a node, for a place that takes only one type.
---@param f ldag.Graph
---@param operand any
---@param wanted string
---@param place string with a `%s` or `%d` for each further argument
---@param ... any
---@return ldag.Node
local function typed_value(f, operand, wanted, place, ...)
  local value = core.graph_value(f, operand, wanted)
  if value.type ~= wanted then
    misuse.raise("type clash: %s takes %s, not %s", place:format(...), wanted, value.type)
  end
  return value
end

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

---@param module ldag.Module
---@param parts table[]
---@param layout ldag.Layout
---@param passage ldag.Passage?
---@param role "by_value"|"struct_return" of a pointer to a struct in memory
local function add_parts(module, parts, layout, passage, role)
  if not passage then
    local rules = calls.rules_of(module)
    local narrow = layout.kind == "integer" and not layout.lanes and layout.bits < 64
    local unsigned = narrow and (layout.unsigned or layout.bits == 1)
    local is_extended = narrow and not rules.is_unextended
    local by_zeros = is_extended and unsigned and not (layout.bits == 32 and rules.words_are_signed)
    parts[#parts + 1] = {
      type = layout.name,
      sign_extend = is_extended and not by_zeros,
      zero_extend = by_zeros,
      is_unsigned = narrow and layout.unsigned and not by_zeros,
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

---@param layouts ldag.Layout[]
---@param field "name"|"key"
---@return string
local function spelling_of(layouts, field)
  local words = {}
  for index, layout in ipairs(layouts) do
    words[index] = layout.unsigned and layout.key or layout[field]
  end
  return table.concat(words, ", ")
end

---@param module ldag.Module
---@param outcome { result?: ldag.Layout, results?: ldag.Layout[] }
---@param arguments ldag.Layout[]
---@param fixed integer?
---@param unaliased? integer[] the positions of those that are `noalias`
---@return ldag.Signature
function calls.make_signature(module, outcome, arguments, fixed, unaliased)
  local result, results = outcome.result, outcome.results
  local function spell(field)
    local returns = (result or results) and spelling_of(results or { result }, field) or "nothing"
    return ("%s (%s) %s"):format(returns, spelling_of(arguments, field), fixed), returns
  end
  local key = spell "key" .. " " .. table.concat(unaliased or {}, " ")
  local known = rawget(module, "signatures") or {}
  module.signatures = known
  if known[key] then return known[key] end

  local passages = calls.rules_of(module).classify(result, arguments, fixed or #arguments)
  local parts, returns_in_memory = {}, passages[0] and not passages[0].pieces
  if result and returns_in_memory then
    add_parts(module, parts, result, passages[0], "struct_return")
  end
  local fixed_parts, last_parts = #parts, {}
  for index, argument in ipairs(arguments) do
    add_parts(module, parts, argument, passages[index], "by_value")
    if fixed and index <= fixed then fixed_parts = #parts end
    last_parts[index] = #parts
  end
  for _, index in ipairs(unaliased or {}) do
    parts[last_parts[index]].no_alias = true
  end
  local argument_count = #parts
  if result and not returns_in_memory then
    add_parts(module, parts, result, passages[0], "by_value")
  end
  for _, layout in ipairs(results or {}) do
    parts[#parts + 1] = { type = layout.name, zero_extend = layout.unsigned and layout.bits < 64 }
  end

  local names, shape, returns = {}, spell "name"
  for index, part in ipairs(parts) do
    names[index] = part.type
  end
  known[key] = {
    id = module.native:build_signature(parts, argument_count, fixed and fixed_parts),
    result = result,
    results = results,
    returns = returns,
    shape = shape,
    arguments = arguments,
    fixed = fixed,
    passages = passages,
    result_parts = table.move(names, argument_count + 1, #names, 1, {}),
  }
  return known[key]
end

---@param value any
---@return boolean
local function is_plain_table(value)
  return type(value) == "table" and not getmetatable(value)
end

---@param result any
---@return { result?: ldag.Layout, results?: ldag.Layout[] }
local function check_outcome(result)
  if not is_plain_table(result) then
    return { result = result ~= nil and result ~= "void" and passable(result) or nil }
  end
  misuse.check_list(result, "results")
  local results = {}
  for index, spelling in ipairs(result) do
    results[index] = types.check_value(spelling)
  end
  return #results > 1 and { results = results } or { result = results[1] }
end

---@param module ldag.Module
---@param result any a type, a list of them, "void" or nil
---@param parameters any a list of types, of which the last may be "..."
---@return ldag.Signature
function calls.signature(module, result, parameters)
  parameters = parameters or {}
  if type(parameters) ~= "table" or getmetatable(parameters) then
    misuse.raise("the parameters are a list of types, not %s", misuse.describe(parameters))
  end
  misuse.check_list(parameters, "parameters")
  local arguments, unaliased, variadic = {}, {}, parameters[#parameters] == "..."
  for index = 1, #parameters - (variadic and 1 or 0) do
    local spelling = parameters[index]
    if is_plain_table(spelling) then
      if spelling[1] ~= "ptr" then misuse.raise 'a parameter with options is { "ptr", ... }' end
      local options = {}
      for key, value in pairs(spelling) do
        if key ~= 1 then options[key] = value end
      end
      if misuse.check_options(options, { noalias = "boolean" }).noalias then
        unaliased[#unaliased + 1] = index
      end
      spelling = spelling[1]
    end
    arguments[index] = passable(spelling)
  end
  local fixed = variadic and #arguments or nil
  return calls.make_signature(module, check_outcome(result), arguments, fixed, unaliased)
end

---A signature of the IR has only parts: each is an argument, or a result, of its own.
---@param module ldag.Module
---@param id integer
---@return ldag.Signature
local function read_signature(module, id)
  module.signatures = rawget(module, "signatures") or {}
  if module.signatures[id] then return module.signatures[id] end
  local arguments, results, is_variadic = module.native:parts(id)
  local signature = { id = id, arguments = {}, passages = {}, result_parts = {} }
  signature.read, signature.fixed =
    { arguments = arguments, results = results }, is_variadic and #arguments or nil
  for index, part in ipairs(arguments) do
    signature.arguments[index] = types.check(part.type)
  end
  for index, part in ipairs(results) do
    signature.result_parts[index] = part.type
  end
  module.signatures[id] = signature
  return signature
end

---The signature of one call of a variadic function.
---@param module ldag.Module
---@param signature ldag.Signature
---@param arguments ldag.Layout[] those after the `...` too
---@return ldag.Signature
local function extend(module, signature, arguments)
  local read, fixed = signature.read, signature.fixed --[[@as integer]]
  if not read then return calls.make_signature(module, signature, arguments, fixed) end
  local parts = table.move(read.arguments, 1, fixed, 1, {})
  for index = fixed + 1, #arguments do
    add_parts(module, parts, arguments[index], nil, "by_value")
  end
  table.move(read.results, 1, #read.results, #parts + 1, parts)
  for index, part in ipairs(parts) do
    if part.is_whole == false or (arguments[index] or {}).kind == "struct" then
      misuse.raise "this variadic call has a struct, so declare its function with module:external"
    end
  end
  return read_signature(module, module.native:build_signature(parts, #arguments, fixed))
end

---@param pieces ldag.Pieces
---@param index integer
---@return integer
function calls.offset_of_piece(pieces, index)
  return pieces.offsets and pieces.offsets[index] or (index - 1) * types.check(pieces[1]).size
end

---@param pieces ldag.Pieces
---@return integer
local function size_of_pieces(pieces)
  return calls.offset_of_piece(pieces, #pieces) + types.check(pieces[#pieces]).size
end

---Adds the pieces of the struct at `address` to `values`, and reads nothing past its end.
---@param f ldag.Graph
---@param values ldag.Node[]
---@param layout ldag.Layout
---@param pieces ldag.Pieces
---@param address ldag.Node
local function take_apart(f, values, layout, pieces, address)
  if size_of_pieces(pieces) > layout.size then
    local padded = f:slot(size_of_pieces(pieces))
    f:memcpy(padded, address, layout.size, { align = layout.align })
    address = padded
  end
  for index, piece in ipairs(pieces) do
    local offset = calls.offset_of_piece(pieces, index)
    local aligned = offset | types.check(piece).size | layout.align
    values[#values + 1] = f:load(piece, f:ptradd(address, offset), { align = aligned & -aligned })
  end
end

---@param f ldag.Graph
---@param pieces ldag.Pieces
---@param values ldag.Node[] the first ones are removed, and stored
---@return ldag.Node address
local function put_together(f, pieces, values)
  local address = f:slot(types.align_up(size_of_pieces(pieces), 8), 8)
  for index, piece in ipairs(pieces) do
    local offset = calls.offset_of_piece(pieces, index)
    local aligned = offset | types.check(piece).size
    f:store(table.remove(values, 1), f:ptradd(address, offset), { align = aligned & -aligned })
  end
  return address
end

---Gives a new function its parameters.
---@param f ldag.Graph
---@return ldag.Node[]
function calls.receive(f)
  local signature, parts, values = assert(f.signature), f:parameters(), {}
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
---@param f ldag.Graph
---@param operand any
---@return ldag.Layout
---@return any operand
local function promote(f, operand)
  if type(operand) == "string" then return types.check "ptr", operand end
  if is_plain_table(operand) then return passable(operand[1]), operand[2] end
  local value = core.graph_value(f, operand)
  local layout = types.check(value.type)
  if layout.name == "float" or layout.name == "half" then
    value = f:fpext("double", value)
  elseif layout.kind == "integer" and not layout.lanes and layout.bits < 32 then
    value = layout.bits == 1 and f:zext("i32", value) or f:sext("i32", value)
  end
  return types.check(value.type), value
end

---@param f ldag.Graph
---@return ldag.Signature
local function own_signature(f)
  local id = core.graph_signature(f)
  return f.is_built and f.signature or read_signature(f.module, id)
end

---@param f ldag.Graph
---@param name string for messages
---@param signature ldag.Signature that has an argument for each operand
---@param callee ldag.Node
---@param operands table
---@param jump? "allowed"|"required" it returns what the callee does, and may or must become a jump
---@return ldag.Node? ...
function calls.call_values(f, name, signature, callee, operands, jump)
  local returned = signature.passages[0]
  local result_address = returned
      and not returned.pieces
      and (jump and f.result_address or f:slot(signature.result))
    or nil
  local values = { callee, result_address }
  for index, layout in ipairs(signature.arguments) do
    local passage, operand = signature.passages[index], operands[index]
    if type(operand) == "string" and layout.name == "ptr" then
      operand = f.module:string(operand)
    end
    local wanted = passage and "ptr" or layout.name
    local value = typed_value(f, operand, wanted, "argument %d of %s", index, name)
    if passage and passage.pieces then
      take_apart(f, values, layout, passage.pieces, value)
    else
      values[#values + 1] = value
    end
  end

  local results = { core.graph_call(f, signature.id, values, jump) }
  if jump then return core.graph_return(f, results) end
  if not returned then return table.unpack(results) end
  return result_address or put_together(f, returned.pieces --[[@as ldag.Pieces]], results)
end

---@param f ldag.Graph
---@param symbol ldag.Symbol? nil for a call through a pointer
---@param signature ldag.Signature
---@param callee ldag.Node
---@param operands table as from `table.pack`
---@param is_tail boolean
---@return ldag.Node? ...
local function call(f, symbol, signature, callee, operands, is_tail)
  local name = symbol and "@" .. symbol.name or "the callee"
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
    signature = extend(f.module, signature, arguments)
  end
  if is_tail then
    require("ldag.builder.tail_calls").check(f, own_signature(f), name, signature, symbol, operands)
  end
  return calls.call_values(f, name, signature, callee, operands, is_tail and "required" or nil)
end

---@param f any
local function check_self(f)
  if getmetatable(f) ~= "ldag.graph" then misuse.raise "call a graph's methods with a colon" end
  if f.late then misuse.raise "calls can only be made before `legalize`" end
end

---@param f ldag.Graph
---@param callee any
---@param operands table
---@param is_tail boolean
---@return ldag.Node ...
local function call_symbol(f, callee, operands, is_tail)
  check_self(f)
  local name = getmetatable(callee) == "ldag.node" and callee.symbol
  local symbol = name and symbols.symbol(f.module, name) or symbols.of(callee)
  if not symbol or not (symbol.signature or symbol.signature_id) then
    return misuse.raise("call takes a function or an external, not %s", misuse.describe(callee))
  end
  local address = core.graph_value(f, symbol)
  local signature = symbol.signature or read_signature(f.module, symbol.signature_id)
  return call(f, symbol, signature, address, operands, is_tail)
end

---@param f ldag.Graph
---@param result any
---@param parameters any
---@param address any
---@param operands table
---@param is_tail boolean
---@return ldag.Node ...
local function call_address(f, result, parameters, address, operands, is_tail)
  check_self(f)
  local signature = calls.signature(f.module, result, parameters)
  return call(f, nil, signature, typed_value(f, address, "ptr", "call_indirect"), operands, is_tail)
end

---Calls a function or an external. A Lua string is passed as a C string. A struct that is returned is
---in a stack slot of this call's own.
---@param f ldag.Graph
---@param callee ldag.Symbol|ldag.Graph|ldag.Node a symbol, or its address
---@param ... ldag.Operand|string
---@return ldag.Node ...
function calls.call(f, callee, ...)
  return call_symbol(f, callee, table.pack(...), false)
end

---@param f ldag.Graph
---@param result ldag.Results
---@param parameters ldag.Parameters
---@param address ldag.Operand
---@param ... ldag.Operand|string
---@return ldag.Node ...
function calls.call_indirect(f, result, parameters, address, ...)
  return call_address(f, result, parameters, address, table.pack(...), false)
end

---Ends the block with a call that takes the place of this function, and so uses no more stack.
---@param f ldag.Graph
---@param callee ldag.Symbol|ldag.Graph|ldag.Node
---@param ... ldag.Operand|string
function calls.tail_call(f, callee, ...)
  call_symbol(f, callee, table.pack(...), true)
end

---@param f ldag.Graph
---@param result ldag.Results
---@param parameters ldag.Parameters
---@param address ldag.Operand
---@param ... ldag.Operand|string
function calls.tail_call_indirect(f, result, parameters, address, ...)
  call_address(f, result, parameters, address, table.pack(...), true)
end

---@param f ldag.Graph
---@param ... ldag.Operand nothing, the result, the address of a struct, or else each of the results
function calls.ret(f, ...)
  local own = own_signature(f)
  local layout, passage, values = own.result, own.passages[0], table.pack(...)
  local wanted = passage and { "ptr" } or own.result_parts
  if values.n > math.max(#wanted, 1) or #{ ... } ~= #wanted then
    local name = layout and layout.name or table.concat(wanted, ", ")
    misuse.raise("type clash: @%s returns %s", f.name, name == "" and "nothing" or name)
  end
  for index, type_name in ipairs(wanted) do
    values[index] = typed_value(f, values[index], type_name, "the result of @%s", f.name)
  end
  values.n = nil
  if layout and passage and passage.pieces then
    take_apart(f, values, layout, passage.pieces, table.remove(values))
  elseif layout and passage then
    f:memmove(f.result_address, table.remove(values), layout.size, { align = layout.align })
  end
  core.graph_return(f, values)
end

---The address of a new `va_list` of the arguments after the `...`.
---@param f ldag.Graph
---@return ldag.Node
function calls.va_start(f)
  check_self(f)
  local list = f:slot(#calls.rules_of(f.module).list_bytes, 8)
  core.graph_va_start(f, list)
  return list
end

local promoted = { i32 = true, i64 = true, ptr = true, double = true }

---The list's next argument; for a struct, the address of a copy.
---@param f ldag.Graph
---@param spelling ldag.TypeSpelling
---@param list ldag.Operand
---@return ldag.Node
function calls.va_arg(f, spelling, list)
  check_self(f)
  local layout, address = passable(spelling), typed_value(f, list, "ptr", "va_arg")
  if layout.kind ~= "struct" and not promoted[layout.name] then
    misuse.raise("va_arg takes i32, i64, ptr, double or a struct, not %s", layout.name)
  end
  local place = calls.rules_of(f.module).next_argument(f, address, layout)
  if layout.kind ~= "struct" then return f:load(layout, place) end
  local copy = f:slot(layout)
  f:memcpy(copy, place, layout.size, { align = layout.align })
  return copy
end

return calls
