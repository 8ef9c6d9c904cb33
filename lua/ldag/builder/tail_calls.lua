-- Whether a target can make a call as a jump. Only its convention knows, so a small function with the
-- same signatures is compiled to find out.

local core = require "ldag.core"
local misuse = require "ldag.builder.misuse"

local tail_calls = {}

---@class ldag.Module
---@field jumps? table<string, boolean> what has been found out, by the signatures and the kind of callee

---How a callee is linked. Nil stands for one behind a pointer.
---@alias ldag.CalleeKind "internal"|"weak"|"exported"|"external"|nil

---A hidden callee that is only declared is taken to be defined later.
---@param symbol ldag.Symbol?
---@return ldag.CalleeKind
local function kind_of(symbol)
  if not symbol then return nil end
  if symbol.weak then return "weak" end
  if symbol.internal or symbol.visibility ~= "default" then return "internal" end
  return symbol.defined and "exported" or "external"
end

---@param signature ldag.Signature
---@return any result
---@return any[] parameters
local function spelling_of(signature)
  local parameters =
    table.move(signature.arguments, 1, signature.fixed or #signature.arguments, 1, {})
  parameters[#parameters + 1] = signature.fixed and "..."
  return signature.result or signature.results, parameters
end

---@type table<string, ldag.Backend>
local backends = {}

---@param module ldag.Module
---@param own ldag.Signature
---@param called ldag.Signature
---@param kind ldag.CalleeKind
---@return boolean
local function compiles_to_jump(module, own, called, kind)
  local target = module.backend.options.target or module.target
  backends[target] = backends[target]
    or assert(require("ldag").new { target = target, optimize = 0 })
  local trial, calls = backends[target]:module(), require "ldag.builder.calls"
  local result, parameters = spelling_of(called)
  local f, memory = trial:func("caller", spelling_of(own)), trial:external "memory"
  local callee = kind == "external" and trial:external("callee", result, parameters)
    or kind and trial:func("callee", result, parameters, { [kind] = kind ~= "exported" or nil })
    or f:load("ptr", memory)
  if getmetatable(callee) == "ldag.graph" then callee:unreachable() end
  local operands = { n = #called.arguments }
  for index, layout in ipairs(called.arguments) do
    operands[index] = layout.kind == "struct" and memory or f:load(layout, memory)
  end
  -- A convention takes a required jump on trust, which is safe only between equal signatures.
  local signature = calls.make_signature(trial, called, called.arguments, called.fixed)
  local mode = own.shape == called.shape and "required" or "allowed"
  calls.call_values(f, "the callee", signature, core.graph_value(f, callee), operands, mode)
  local jumps = false
  trial:visit("convention", function(graph)
    jumps = jumps or graph:blocks()[1].terminator.op == "abi_tail_call"
  end)
  return jumps
end

---@param module ldag.Module
---@param own ldag.Signature
---@param called ldag.Signature
---@param kind ldag.CalleeKind
---@return boolean
local function can_jump(module, own, called, kind)
  module.jumps = rawget(module, "jumps") or {}
  local key = ("%s %s %s"):format(own.shape, called.shape, kind)
  if module.jumps[key] == nil then
    module.jumps[key] = compiles_to_jump(module, own, called, kind)
  end
  return module.jumps[key]
end

---@param value any
---@return boolean
local function is_in_frame(value)
  while getmetatable(value) == "ldag.node" and value.op == "ptradd" do
    value = value[1]
  end
  return getmetatable(value) == "ldag.node"
    and (value.op == "frame_slot" or value.op == "dynamic_alloca")
end

---Raises an error unless the call can take the place of the function that makes it.
---@param f ldag.Graph
---@param own ldag.Signature
---@param name string of the callee, for messages
---@param called ldag.Signature
---@param symbol ldag.Symbol? nil for a call through a pointer
---@param operands table
function tail_calls.check(f, own, name, called, symbol, operands)
  local function refuse(format, ...)
    misuse.raise("@%s cannot tail-call %s: %s", f.name, name, format:format(...))
  end
  for index, layout in ipairs(called.arguments) do
    if layout.kind ~= "struct" and is_in_frame(operands[index]) then
      refuse("argument %d points into a slot, which is gone by then", index)
    end
  end
  if own.fixed then refuse "the caller is variadic" end
  if own.read or called.read then
    if own.id ~= called.id then refuse "a function of the IR needs the very same signature" end
    return
  end
  if own.returns ~= called.returns then
    refuse("it returns %s, not %s", called.returns, own.returns)
  end
  local module = f.module
  if can_jump(module, own, called, kind_of(symbol)) then return end
  if can_jump(module, own, called, "internal") then
    refuse("on %s, the callee must be named, not weak, and internal or hidden", module.target)
  end
  refuse("on %s, its arguments or results do not fit where the caller's are", module.target)
end

return tail_calls
