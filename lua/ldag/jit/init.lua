-- The Lua side of the JIT: it tells the C module which structs the signatures pass.

local core = require "ldag.core"
local misuse = require "ldag.builder.misuse"

local jit = {}

---@param signature ldag.Signature
---@return table<integer, ldag.jit.Form>?
local function forms_of(signature)
  return next(signature.passages) and require("ldag.jit.forms").of_signature(signature)
end

---@param module ldag.Module
---@return table<string, table<integer, ldag.jit.Form>> by_name of a function
---@return table<integer, true> numbers of the signatures that pass a struct
function jit.structs_of(module)
  local by_name, numbers = module.native:aggregates(), {}
  for name, shapes in pairs(by_name) do
    by_name[name] = require("ldag.jit.forms").of_shapes(shapes)
  end
  for name, signature in pairs(rawget(module, "declared") or {}) do
    by_name[name] = forms_of(signature)
  end
  for _, signature in pairs(rawget(module, "signatures") or {}) do
    if next(signature.passages) then numbers[signature.id] = true end
  end
  return by_name, numbers
end

---@type ldag.Backend?
local backend

---Declares a function in a module of its own, so that the builder works out its parts.
---@param result? ldag.TypeSpelling
---@param parameters? ldag.TypeSpelling[]
---@return ldag.core.Module, string name, table<integer, ldag.jit.Form>?
function jit.declare(result, parameters)
  if not core.host then misuse.raise "this machine is no target of ldag" end
  backend = backend or assert(require("ldag.backend").new())
  local module = backend:module()
  module:external("f", result, parameters or {})
  return module.native, "f", jit.structs_of(module).f
end

return jit
