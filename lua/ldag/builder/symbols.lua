-- What a module can name. Where a value is wanted, a symbol stands for its address.

local misuse = require "ldag.builder.misuse"

---@class ldag.Symbol
---@field name string
---@field module ldag.Module
---@field native ldag.core.Module
---@field id integer
---@field signature? ldag.Signature that with which the builder named it
---@field kind "function"|"variable"|"alias"
---@field defined boolean
---@field internal boolean
---@field weak boolean
---@field visibility "default"|"hidden"|"protected"
---@field constant boolean
---@field thread_local boolean
---@field has_body boolean
---@field size? integer of a variable
---@field signature_id? integer
local Symbol = { __name = "ldag.symbol" }

---The facts are asked for each time, since a symbol may be defined after it was named.
---@param symbol ldag.Symbol
---@param key any
---@return any
function Symbol.__index(symbol, key)
  if key ~= "signature" then return symbol.native:facts(symbol.id)[key] end
end

---@param symbol ldag.Symbol
---@return string
function Symbol.__tostring(symbol)
  return "@" .. symbol.name
end

---@param first any
---@param second any
---@return boolean
function Symbol.__eq(first, second)
  return rawget(first, "native") == rawget(second, "native") and first.id == second.id
end

local symbols = {}

---@param module ldag.Module
---@param name string
---@param id integer
---@return ldag.Symbol
function symbols.new(module, name, id)
  local symbol = { module = module, native = module.native, name = name, id = id }
  symbol.signature = (rawget(module, "declared") or {})[name]
  return setmetatable(symbol, Symbol)
end

---A function of the builder is its symbol too.
---@param value any
---@return ldag.Symbol?
function symbols.of(value)
  if getmetatable(value) == Symbol then return value end
  if getmetatable(value) ~= "ldag.graph" then return nil end
  return symbols.symbol(value.module, value.name)
end

---@param module ldag.Module
---@param name string
---@return ldag.Symbol?
function symbols.symbol(module, name, ...)
  misuse.check_surplus(...)
  if type(name) ~= "string" then misuse.raise("%s is not a name", misuse.describe(name)) end
  local id = module.native:find(name)
  return id and symbols.new(module, name, id)
end

---@param module ldag.Module
---@param wanted? string a fact that they must have
---@return ldag.Symbol[]
local function list(module, wanted)
  local found = {}
  for id = 1, module.native:find() do
    local facts = module.native:facts(id)
    if not wanted or facts[wanted] then found[#found + 1] = symbols.new(module, facts.name, id) end
  end
  return found
end

---@param module ldag.Module
---@return ldag.Symbol[]
function symbols.symbols(module, ...)
  misuse.check_surplus(...)
  return list(module)
end

---Those that have a body.
---@param module ldag.Module
---@return ldag.Symbol[]
function symbols.functions(module, ...)
  misuse.check_surplus(...)
  return list(module, "has_body")
end

---The graph of a function, or nil if it has no body. Only a pass over the module can change it.
---@param module ldag.Module
---@param named string|ldag.Symbol
---@return ldag.Graph?
function symbols.body(module, named, ...)
  local symbol = symbols.symbol(module, (symbols.of(named) or { name = named }).name, ...)
  return symbol and module.native:body(symbol.id) or nil
end

return symbols
