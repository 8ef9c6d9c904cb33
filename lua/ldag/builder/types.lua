-- Types as the builder's users spell them, with the layout that C gives them on both targets.

local misuse = require "ldag.builder.misuse"

---@class ldag.Layout
---@field kind "void"|"integer"|"float"|"pointer"|"struct"|"array" that of the lanes, for a vector
---@field name string as LLVM spells it
---@field key string the name, with what only Lua and a debugger see: signs and the names of fields
---@field size integer
---@field align integer
---@field bits integer of one lane
---@field lanes? integer
---@field lane ldag.Layout itself, for a scalar
---@field unsigned? boolean spelt `uN`: the same type as `iN`, but zero-extended in calls
---@field fields ldag.Layout[]
---@field offsets table<integer|string, integer> by a field's position and by its name
---@field names table<integer, string> of the fields that have one
---@field is_union? boolean a struct whose fields all lie at 0
---@field is_packed? boolean a struct without padding, whose fields may be misaligned
---@field element ldag.Layout
---@field count integer

---@alias ldag.TypeSpelling string|ldag.Layout
---@alias ldag.StructField ldag.TypeSpelling|table a type, or `{ name, type }`

local types = {}

local Layout = { __name = "ldag.type" }

---@param layout ldag.Layout
---@return string
function Layout.__tostring(layout)
  return layout.name
end

local max_width, max_size = 4096, (1 << 31) - 2

---@param value integer
---@param alignment integer
---@return integer
function types.align_up(value, alignment)
  return (value + alignment - 1) // alignment * alignment
end

---@param alignment any
---@return integer
function types.alignment_log2(alignment)
  for log2 = 0, 30 do
    if alignment == 1 << log2 then return log2 end
  end
  return misuse.raise("an alignment is a power of two, not %s", misuse.describe(alignment))
end

---@param bits integer
---@return integer
function types.size_of_bits(bits)
  local size = 1
  while size * 8 < bits do
    size = size * 2
  end
  return size
end

local named = {
  void = { "void", 0 },
  half = { "float", 16 },
  float = { "float", 32 },
  double = { "float", 64 },
  ptr = { "pointer", 64 },
}

---@param text string
---@return table?
local function parse(text)
  local count, lane_text = text:match "^<(%d+) x (%w+)>$"
  local lanes, lane = math.tointeger(count), lane_text and types.find(lane_text)
  if lanes and lanes >= 1 and lanes <= max_width and lane and lane.bits > 0 then
    local name = ("<%d x %s>"):format(lanes, lane.name)
    return { kind = lane.kind, name = name, bits = lane.bits, lanes = lanes, lane = lane }
  end
  if named[text] then return { kind = named[text][1], name = text, bits = named[text][2] } end
  local letter, digits = text:match "^([iu])([1-9]%d*)$"
  local bits = math.tointeger(digits)
  if bits and bits <= max_width then
    return { kind = "integer", name = "i" .. bits, bits = bits, unsigned = letter == "u" }
  end
end

---@type table<string, ldag.Layout>
local parsed = {}

---@param spelling any
---@return ldag.Layout? layout nil for anything that is no type
function types.find(spelling)
  if getmetatable(spelling) == Layout then return spelling end
  if type(spelling) ~= "string" or parsed[spelling] then return parsed[spelling] end
  local layout = parse(spelling)
  if not layout then return nil end
  layout.lane = layout.lane or layout
  layout.key = layout.unsigned and "u" .. layout.bits or layout.name
  layout.size = types.size_of_bits(layout.bits * (layout.lanes or 1))
  layout.align = math.min(layout.size, 16)
  parsed[spelling] = setmetatable(layout, Layout)
  return layout
end

---Anything that can be in memory.
---@param spelling any
---@return ldag.Layout
function types.check(spelling)
  local layout = types.find(spelling)
  if layout and layout.kind ~= "void" then return layout end
  return misuse.raise("%s is not a type", misuse.describe(spelling))
end

---@param layout ldag.Layout
---@return boolean
function types.is_aggregate(layout)
  return layout.kind == "struct" or layout.kind == "array"
end

---The type of a value: a scalar or a vector.
---@param spelling any
---@return ldag.Layout
function types.check_value(spelling)
  local layout = types.check(spelling)
  if types.is_aggregate(layout) then
    misuse.raise("%s is not the type of a value; it lives in memory", layout.name)
  end
  return layout
end

---The scalar or vector `shape`, with lanes of another type.
---@param shape string
---@param lane string
---@return string
function types.with_lane(shape, lane)
  local lanes = types.check(shape).lanes
  return lanes and ("<%d x %s>"):format(lanes, lane) or lane
end

---@param fields any
---@param is_union boolean
---@param options any
---@return ldag.Layout
local function lay_out(fields, is_union, options)
  local noun = is_union and "union" or "struct"
  if type(fields) ~= "table" or #fields == 0 then
    misuse.raise("a %s is a list of one or more fields, not %s", noun, misuse.describe(fields))
  end
  misuse.check_list(fields, "fields")
  local is_packed = misuse.check_options(options, { packed = "boolean" }).packed
  local struct = { kind = "struct", fields = {}, offsets = {}, names = {}, size = 0, align = 1 }
  local spellings, keys = {}, {}
  for index, field in ipairs(fields) do
    local is_named = type(field) == "table" and not getmetatable(field)
    if is_named then misuse.check_list(field, "a name and a type") end
    local layout = types.check(is_named and field[2] or field)
    local align = is_packed and 1 or layout.align
    local offset = is_union and 0 or types.align_up(struct.size, align)
    struct.fields[index], struct.offsets[index] = layout, offset
    if is_named then
      if type(field[1]) ~= "string" or struct.offsets[field[1]] then
        misuse.raise("field %d needs a name of its own", index)
      end
      struct.fields[field[1]], struct.offsets[field[1]] = layout, offset
      struct.names[index] = field[1]
    end
    spellings[index], keys[index] = layout.name, ("%q %s"):format(struct.names[index], layout.key)
    struct.size = math.max(struct.size, offset + layout.size)
    struct.align = math.max(struct.align, align)
  end
  struct.size = types.align_up(struct.size, struct.align)
  if struct.size > max_size then misuse.raise("a %s must be smaller than 2 GB", noun) end
  local format = (is_union and "union " or "") .. (is_packed and "<{ %s }>" or "{ %s }")
  struct.name = format:format(table.concat(spellings, ", "))
  struct.key = format:format(table.concat(keys, ", "))
  struct.is_union, struct.is_packed = is_union, is_packed
  return setmetatable(struct, Layout)
end

---A C struct. A field is a type, or `{ name, type }`.
---@param fields ldag.StructField[]
---@param options? { packed: boolean }
---@return ldag.Layout
function types.struct(fields, options, ...)
  misuse.check_surplus(...)
  return lay_out(fields, false, options)
end

---A C union.
---@param fields ldag.StructField[]
---@param options? { packed: boolean }
---@return ldag.Layout
function types.union(fields, options, ...)
  misuse.check_surplus(...)
  return lay_out(fields, true, options)
end

---A C array.
---@param element ldag.TypeSpelling
---@param count integer
---@return ldag.Layout
function types.array(element, count, ...)
  misuse.check_surplus(...)
  local layout = types.check(element)
  if math.type(count) ~= "integer" or count < 1 or count > max_size // layout.size then
    misuse.raise("an array cannot have %s elements", misuse.describe(count))
  end
  return setmetatable({
    kind = "array",
    name = ("[%d x %s]"):format(count, layout.name),
    key = ("[%d x %s]"):format(count, layout.key),
    element = layout,
    count = count,
    size = layout.size * count,
    align = layout.align,
  }, Layout)
end

---Calls `visit` with each scalar or vector in the layout, in order.
---@param layout ldag.Layout
---@param visit fun(leaf: ldag.Layout, offset: integer)
---@param offset? integer
function types.each_leaf(layout, visit, offset)
  offset = offset or 0
  if layout.kind == "struct" then
    for index, field in ipairs(layout.fields) do
      types.each_leaf(field, visit, offset + layout.offsets[index])
    end
  elseif layout.kind == "array" then
    for index = 0, layout.count - 1 do
      types.each_leaf(layout.element, visit, offset + index * layout.element.size)
    end
  else
    visit(layout, offset)
  end
end

return types
