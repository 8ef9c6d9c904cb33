-- The methods of a graph that need the layout of types. The core looks here for a name that it lacks.

local calls = require "ldag.builder.calls"
local core = require "ldag.core"
local misuse = require "ldag.builder.misuse"
local source = require "ldag.builder.source"
local types = require "ldag.builder.types"

---@class ldag.Graph
local Graph = {
  call = calls.call,
  call_indirect = calls.call_indirect,
  declare = source.declare,
  tail_call = calls.tail_call,
  tail_call_indirect = calls.tail_call_indirect,
  ret = calls.ret,
  va_start = calls.va_start,
  va_arg = calls.va_arg,
}

---The address of memory that lasts as long as the function runs, wherever this is called. Where the
---size is a value, each time that the code comes here takes more.
---@param contents integer|ldag.Node|ldag.TypeSpelling a size in bytes, or what it is to hold
---@param alignment? integer
---@return ldag.Node
function Graph:slot(contents, alignment, ...)
  misuse.check_surplus(...)
  if getmetatable(contents) == "ldag.node" then
    local align = 1 << types.alignment_log2(alignment or 16)
    local size = contents --[[@as ldag.Node]]
    if not size.type:find "^i" then misuse.raise("a size is an integer, not %s", size.type) end
    return self:dynamic_alloca(self:resize("zext", size, "i64"), { align = align })
  end
  local layout = math.type(contents) == "integer" and types.array("i8", contents)
  local natural = layout and math.min(types.size_of_bits(8 * layout.size), 16)
  layout = layout or types.check(contents)
  local log2 = types.alignment_log2(alignment or natural or layout.align)
  return (core.graph_slot(self, layout.size, log2))
end

---The address of a field, by position or by name.
---@param struct ldag.Layout
---@param address ldag.Operand
---@param key integer|string
---@return ldag.Node
function Graph:field(struct, address, key, ...)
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
---@return ldag.Node
function Graph:element(element, address, index, ...)
  misuse.check_surplus(...)
  local size, value = types.check(element).size, core.graph_value(self, index, "i64")
  if value.type ~= "i64" then value = self:sext("i64", value) end
  return self:ptradd(address, self:mul(value, size, { nsw = true }))
end

for alias, opcode in pairs(require("ldag.opcodes").by_name) do
  if alias ~= opcode.name then
    Graph[alias] = function(self, ...)
      return (self:make(opcode.name, ...))
    end
  end
end

return Graph
