-- Names variables to a debugger, with the builder's types.

local core = require "ldag.core"
local misuse = require "ldag.builder.misuse"
local types = require "ldag.builder.types"

local source = {}

---@class ldag.Module
---@field described? table<ldag.Layout, integer> the entry of each type that a variable has

---@param graph ldag.Graph
---@param layout ldag.Layout
---@return integer entry
local function describe_scalar(graph, layout)
  if layout.kind == "pointer" then return core.graph_describe_type(graph, "pointer", nil, 64) end
  local kind = layout.kind == "float" and "float"
    or layout.bits == 1 and "boolean"
    -- The bits of memory above a narrow integer are not its sign.
    or (layout.unsigned or layout.bits < 8 * layout.size) and "unsigned"
    or "signed"
  local name = layout.unsigned and "u" .. layout.bits or layout.name
  return core.graph_describe_type(graph, kind, name, 8 * layout.size)
end

---A field without a name is called `_1`, `_2` and so on.
---@param graph ldag.Graph
---@param layout ldag.Layout
---@param known table<ldag.Layout, integer>
---@return integer entry
local function describe(graph, layout, known)
  if known[layout] then return known[layout] end
  local entry
  if layout.fields then
    entry = core.graph_describe_type(graph, "struct", nil, 8 * layout.size)
    for index, field in ipairs(layout.fields) do
      local name, offset = layout.names[index] or ("_" .. index), 8 * layout.offsets[index]
      core.graph_describe_type(graph, "member", name, offset, describe(graph, field, known), entry)
    end
  elseif layout.lanes and layout.bits ~= 8 * layout.lane.size then
    entry = describe(graph, types.array("u8", layout.size), known)
  elseif layout.element or layout.lanes then
    local element = describe(graph, layout.element or layout.lane, known)
    entry = core.graph_describe_type(graph, "array", nil, 0, element)
    core.graph_describe_type(graph, "count", nil, layout.count or layout.lanes, nil, entry)
  else
    entry = describe_scalar(graph, layout)
  end
  known[layout] = entry
  return entry
end

---Gives a slot or a variable a name in the current scope.
---@param graph ldag.Graph
---@param name string
---@param place ldag.Node|ldag.Variable
---@param spelling? ldag.TypeSpelling by default, a variable's own
---@param options? { parameter?: boolean, points_to?: ldag.TypeSpelling }
function source.declare(graph, name, place, spelling, options, ...)
  misuse.check_surplus(...)
  local given = type(options) == "table" and options.points_to
  local known = { parameter = "boolean", points_to = types.find(given) and type(given) or "string" }
  options = misuse.check_options(options, known)
  if getmetatable(place) == "ldag.variable" then
    place, spelling = place.address, spelling or place.type
  end
  local layout, module = types.check(spelling), graph.module
  local pointee = options.points_to and types.check(options.points_to)
  if pointee and layout.name ~= "ptr" then
    misuse.raise "points_to is for a variable of type ptr"
  end
  module.described = rawget(module, "described") or {}
  local entry = describe(graph, pointee or layout, module.described)
  if pointee then entry = core.graph_describe_type(graph, "pointer", nil, 64, entry) end
  core.graph_declare(graph, place, name, entry, layout.size, options.parameter)
end

return source
