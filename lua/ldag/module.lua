-- A module, read or built, and what can be made of it. Nothing here consumes or changes it.

---The name of a pass after which there is a graph.
---@alias ldag.Step string

---@class ldag.Module
---@field native ldag.core.Module
---@field backend ldag.Backend
---@field target string
local Module = {}

local metatable = {
  __name = "ldag.Module",
  -- The builder, the interpreter and the JIT load when one of their methods is first wanted.
  __index = function(_, name)
    return Module[name] or require("ldag.embed").module_methods[name]
  end,
}

---@param self any
---@param ... any the arguments after the method's last
---@return ldag.core.Module
local function native_of(self, ...)
  if getmetatable(self) ~= metatable then error("call a module's methods with a colon", 3) end
  local surplus = select("#", ...) > 0 and require("ldag.keys").surplus(...)
  if surplus then error(surplus, 3) end
  return self.native
end

---The passes after which there is a graph, in order.
---@param backend ldag.Backend
---@return ldag.Step[]
local function steps_of(backend)
  local steps = {}
  for _, pass in ipairs(backend.native:passes()) do
    steps[#steps + 1] = pass.leaves_graph and pass.name or nil
  end
  return steps
end

---@param module ldag.Module
---@param step any
---@return integer
local function number_of(module, step)
  local steps = steps_of(module.backend)
  for number, name in ipairs(steps) do
    if name == step then return number end
  end
  error(("unknown step '%s'; the steps are %s"):format(step, table.concat(steps, ", ")), 3)
end

---LLVM IR after the early phase, and the passes that scripts have put before `legalize`.
---@return string?, string?
function Module:combine(...)
  return native_of(self, ...):combine()
end

---The bytes of a position-independent ELF object. With `asm`, the assembler makes it.
---@return string?, string?
function Module:object(...)
  local native = native_of(self, ...)
  local place = native:assembly_place()
  if not place then return native:object() end
  local listing, problem = native:assembly()
  if not listing then return nil, problem end
  return require("ldag.programs").assemble(listing, self.target, place)
end

---Text for GNU as.
---@return string?, string?
function Module:assembly(...)
  return native_of(self, ...):assembly()
end

---How much machine code each function comes to.
---@return { name: string, bytes: integer }[]?, string?
function Module:sizes(...)
  return native_of(self, ...):sizes()
end

---Calls `visitor` with each function as it is after the step. The graph can only be read, and its
---objects are stale once the visitor returns.
---@param step ldag.Step
---@param visitor fun(graph: ldag.Graph)
---@return true?, string?
function Module:visit(step, visitor, ...)
  local native, number = native_of(self, ...), number_of(self, step)
  if type(visitor) ~= "function" then
    error("a visitor is a function, not a " .. type(visitor), 2)
  end
  return native:visit(number, visitor)
end

---Every function, or the one with that name, as text: a line per node.
---@param step ldag.Step
---@param name? string
---@return string?, string?
function Module:dump(step, name, ...)
  if name and type(name) ~= "string" then error("a name is a string, not a " .. type(name), 2) end
  local texts = {}
  local visited, problem = native_of(self, ...):visit(number_of(self, step), function(graph)
    if not name or graph.name == name then texts[#texts + 1] = tostring(graph) end
  end)
  if not visited then return nil, problem end
  if name and #texts == 0 then return nil, ("no function @%s is defined"):format(name) end
  return table.concat(texts, "\n")
end

---@param backend ldag.Backend
---@param native ldag.core.Module
---@return ldag.Module
local function wrap(backend, native)
  if backend.big_endian ~= nil then native:set_big_endian(backend.big_endian) end
  local module = { native = native, backend = backend, target = native:target() }
  native:set_wrapper(module)
  return setmetatable(module, metatable)
end

---The module as passes and walkers see it. What they add lasts for that compilation.
---@param parent ldag.Module
---@param native ldag.core.Module
---@return ldag.Module
local function wrap_fork(parent, native)
  local fork =
    { native = native, backend = parent.backend, target = parent.target, parent = parent }
  fork.declared = setmetatable({}, { __index = rawget(parent, "declared") })
  return setmetatable(fork, metatable)
end

return { wrap = wrap, wrap_fork = wrap_fork, steps_of = steps_of, number_of = number_of }
