-- The builder's methods on a module: functions, externals and data.

local calls = require "ldag.builder.calls"
local misuse = require "ldag.builder.misuse"
local symbols = require "ldag.builder.symbols"
local types = require "ldag.builder.types"

local builder = {
  symbol = symbols.symbol,
  symbols = symbols.symbols,
  functions = symbols.functions,
  body = symbols.body,
}

---@class ldag.Module
---@field signatures? table<string, ldag.Signature> those that the builder made, by key
---@field declared? table<string, ldag.Signature> the signature of each function that it named
---@field parent? ldag.Module of a fork
---@field strings? table<string, ldag.Symbol>

---@param module ldag.Module
---@param name any
---@param properties table for `build_symbol` of bindings/builder.c
---@param bytes? string
---@param addresses? integer[]
---@return ldag.Symbol
local function add_symbol(module, name, properties, bytes, addresses)
  if type(name) ~= "string" or name == "" or name:find "%z" then
    misuse.raise("%s cannot be the name of a symbol", misuse.describe(name))
  end
  local id, complaint = module.native:build_symbol(name, bytes or "", addresses or {}, properties)
  if not id then misuse.raise("@%s %s", name, complaint) end
  return symbols.new(module, name, id)
end

---@param module ldag.Module
---@param name any
---@param signature ldag.Signature
---@param properties table
---@return ldag.Symbol
local function add_function(module, name, signature, properties)
  module.declared = rawget(module, "declared") or {}
  if module.declared[name] and module.declared[name].shape ~= signature.shape then
    misuse.raise("@%s has another signature already", name)
  end
  properties.signature = signature.id
  -- A struct in memory is written by the callee, whether it is its result or its own copy.
  for _, passage in pairs(signature.passages) do
    properties.writes_arguments = properties.writes_arguments or not passage.pieces
  end
  local symbol = add_symbol(module, name, properties)
  if properties.defined or not module.declared[name] then module.declared[name] = signature end
  symbol.signature = signature
  return symbol
end

---@param ... table<string, string>
---@return table<string, string>
local function joined(...)
  local all = {}
  for _, some in ipairs { ... } do
    for key, value in pairs(some) do
      all[key] = value
    end
  end
  return all
end

local of_symbols = { weak = "boolean", visibility = "string" }
local of_definitions = { internal = "boolean", section = "string" }
local of_callees = { cold = "boolean", noreturn = "boolean", pure = "boolean" }
local of_bodies = { inline = "boolean", noinline = "boolean", cpu = "string" }
local of_data = { constant = "boolean", align = "integer" }
local external_variable_options = joined(of_symbols, { thread_local = "boolean" })
local external_function_options = joined(of_symbols, of_callees)
local function_options = joined(external_function_options, of_definitions, of_bodies)
local data_options = joined(external_variable_options, of_definitions, of_data)

local visibilities = { default = true, hidden = true, protected = true }
-- stylua: ignore
local opposites = {
  { "inline", "noinline" }, { "inline", "weak" }, { "pure", "noreturn" },
  { "internal", "weak" }, { "internal", "visibility" },
}

---@param options any
---@param known table<string, string>
---@param defined? boolean
---@return table properties
local function properties_of(options, known, defined)
  ---@type table<string, any>
  local properties = joined(misuse.check_options(options, known))
  properties.defined = defined
  if options == nil then return properties end
  for _, pair in ipairs(opposites) do
    if properties[pair[1]] and properties[pair[2]] then
      misuse.raise("the options '%s' and '%s' exclude each other", pair[1], pair[2])
    end
  end
  if properties.visibility and not visibilities[properties.visibility] then
    misuse.raise("a visibility is default, hidden or protected, not %q", properties.visibility)
  end
  if properties.section and not properties.section:find "^[^%z]+$" then
    misuse.raise("%q cannot be the name of a section", properties.section)
  end
  return properties
end

---Defines a function, and returns it and its parameters. Its first block is the current one.
---@param module ldag.Module
---@param name string
---@param result? ldag.Results
---@param parameters? ldag.Parameters
---@param options? ldag.FunctionOptions
---@return ldag.Graph
---@return ldag.Node ...
function builder.func(module, name, result, parameters, options)
  local properties = properties_of(options, function_options, true)
  if properties.cpu and not module.backend.native:has_processor(module.target, properties.cpu) then
    misuse.raise("%s has no processor %s", module.target, misuse.describe(properties.cpu))
  end
  local symbol = add_function(module, name, calls.signature(module, result, parameters), properties)
  local f = module.native:build_graph(symbol.id, { module = module, signature = symbol.signature })
  return f, table.unpack(calls.receive(f))
end

---Declares a function that is defined elsewhere, or later; with only a name, a variable.
---@param module ldag.Module
---@param name string
---@param result? ldag.Results
---@param parameters? ldag.Parameters
---@param options? ldag.ExternalOptions
---@return ldag.Symbol
function builder.external(module, name, result, parameters, options, ...)
  misuse.check_surplus(...)
  if result == nil and parameters == nil then
    return add_symbol(module, name, properties_of(options, external_variable_options))
  end
  local properties = properties_of(options, external_function_options)
  return add_function(module, name, calls.signature(module, result, parameters), properties)
end

local float_formats = { float = "f", double = "d" }

---@param layout ldag.Layout
---@param item any
---@param order string
---@return string
local function encode(layout, item, order)
  local float = float_formats[layout.name]
  if float and type(item) == "number" then return string.pack(order .. float, item) end
  local is_word = layout.kind ~= "float" and not layout.lanes and layout.size <= 16
  local integer = is_word and type(item) == "number" and math.tointeger(item)
  if
    integer
    and (layout.bits >= 64 or integer >> layout.bits == 0 or ~integer >> layout.bits - 1 == 0)
  then
    local mask = layout.bits < 64 and (1 << layout.bits) - 1 or -1
    return string.pack(order .. (layout.bits < 64 and "I" or "i") .. layout.size, integer & mask)
  end
  return misuse.raise(
    "type clash: %s cannot be data of type %s",
    misuse.describe(item),
    layout.name
  )
end

---Lays out a list such as `{ "i32", 1, 2, "double", 0.5, symbol }` like the fields of a struct.
---@param module ldag.Module
---@param items any[]
---@return string bytes
---@return integer[] addresses
local function encode_list(module, items)
  misuse.check_list(items, "data")
  local order = module.native:is_big_endian() and ">" or "<"
  local chunks, addresses, size, layout = {}, {}, 0, types.check "i64"
  for _, item in ipairs(items) do
    if type(item) == "string" then
      layout = types.check_value(item)
    else
      local symbol = symbols.of(item)
      local bytes = symbol and ("\0"):rep(8) or encode(layout, item, order)
      local offset = types.align_up(size, #bytes)
      chunks[#chunks + 1], size = ("\0"):rep(offset - size) .. bytes, offset + #bytes
      if symbol and symbol.module ~= module and symbol.module ~= rawget(module, "parent") then
        misuse.raise("@%s is of another module", item.name)
      end
      if symbol then table.move({ offset, symbol.id }, 1, 2, #addresses + 1, addresses) end
    end
  end
  return table.concat(chunks), addresses
end

---Defines a variable.
---@param module ldag.Module
---@param name string
---@param contents string|integer|ldag.Layout|table its bytes; a size or a layout, for zeros; or a list
---@param options? ldag.DataOptions
---@return ldag.Symbol
function builder.data(module, name, contents, options)
  local properties = properties_of(options, data_options, true)
  local bytes, addresses = "", nil
  if type(contents) == "string" then
    bytes, properties.size = contents, #contents + 1
  elseif type(contents) == "table" and not getmetatable(contents) then
    bytes, addresses = encode_list(module, contents)
    properties.size = #bytes
  elseif math.type(contents) == "integer" then
    properties.size = types.array("i8", contents).size
  else
    properties.size = types.check(contents).size
  end
  local natural = math.min(types.size_of_bits(8 * properties.size), 16)
  properties.alignment_log2 = types.alignment_log2(properties.align or natural)
  return add_symbol(module, name, properties, bytes, addresses)
end

---A constant C string. Equal ones are one symbol.
---@param module ldag.Module
---@param text string
---@return ldag.Symbol
function builder.string(module, text, ...)
  misuse.check_surplus(...)
  if type(text) ~= "string" then misuse.raise("%s is not a string", misuse.describe(text)) end
  module.strings = rawget(module, "strings") or {}
  if not module.strings[text] then
    local properties = { defined = true, private = true, constant = true, size = #text + 1 }
    local number = module.native:find()
    repeat
      number = number + 1
    until not module.native:find("ldag.string." .. number)
    module.strings[text] = add_symbol(module, "ldag.string." .. number, properties, text)
  end
  return module.strings[text]
end

return builder
