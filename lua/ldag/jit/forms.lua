-- Structs by value, between Lua and the parts of a signature. From Lua a struct is a table or a
-- pointer to its bytes; to Lua it is a table. bindings/jit.h says how C uses the forms made here.

local core = require "ldag.core"
local keys = require "ldag.keys"
local types = require "ldag.builder.types"

---@class ldag.jit.Form
---@field parts integer
---@field size? integer of a struct in memory, whose one part is its address
---@field take_apart fun(value: any): ...
---@field put_together fun(...): any

---A scalar that carries some of a struct's bytes.
---@alias ldag.jit.Piece { type: string, offset: integer }

local forms = {}

---@param layout ldag.Layout
---@return string as a pointer's `read` and `write` take it
local function scalar_name(layout)
  return layout.unsigned and layout.bits > 1 and "u" .. layout.bits or layout.name
end

---@param path string
---@param message string
local function fail(path, message)
  error(path == "" and message or ("field %s: %s"):format(path:gsub("^%.", ""), message), 0)
end

---@param layout ldag.Layout
---@param value any
---@param path string
---@return string
local function bytes_of(layout, value, path)
  if type(value) == "string" and #value >= layout.size then return value:sub(1, layout.size) end
  local is_pointer = getmetatable(value) == "ldag.pointer"
  if is_pointer then
    local is_read, bytes = pcall(value.string, value, layout.size)
    if is_read then return bytes end
  end
  local wanted = "%s expected, as a table or a buffer of %d bytes, got %s"
  local given = is_pointer and "a pointer to fewer" or type(value)
  return fail(path, wanted:format(layout.name, layout.size, given)) --[[@as string]]
end

---@param buffer ldag.Pointer
---@param offset integer
---@param layout ldag.Layout
---@param value any
---@param path string of the field, for messages
local function write(buffer, offset, layout, value, path)
  if layout.bits then
    local is_written, problem = pcall(buffer.write, buffer, scalar_name(layout), value, offset)
    if not is_written then fail(path, tostring(problem):match "%((.*)%)$" or tostring(problem)) end
  elseif type(value) ~= "table" then
    for index, byte in bytes_of(layout, value, path):gmatch "()(.)" do
      buffer:write("u8", byte:byte(), offset + index - 1)
    end
  elseif layout.kind == "array" then
    local problem = keys.stray(value, "elements")
    if #value > layout.count then problem = ("more than %d elements"):format(layout.count) end
    if problem then fail(path, problem) end
    for index = 1, layout.count do
      local place = offset + (index - 1) * layout.element.size
      write(buffer, place, layout.element, value[index], ("%s[%d]"):format(path, index))
    end
  else
    local names = layout.names
    for key in pairs(value) do
      if not layout.fields[key] then
        local known = {}
        for _, name in pairs(names) do
          known[name] = true
        end
        fail(path, keys.unknown({ [key] = true }, known, "field") --[[@as string]])
      end
    end
    if layout.is_union and (next(value) == nil or next(value, (next(value))) ~= nil) then
      fail(path, "a union takes exactly one field")
    end
    for index, field in ipairs(layout.fields) do
      local item, name = value[index], names[index]
      if name and value[name] ~= nil then
        if item ~= nil then fail(path, ("'%s' is given twice"):format(name)) end
        item = value[name]
      end
      if item ~= nil or not layout.is_union then
        write(buffer, offset + layout.offsets[index], field, item, path .. "." .. (name or index))
      end
    end
  end
end

---@param buffer ldag.Pointer
---@param offset integer
---@param layout ldag.Layout
---@return any
local function read(buffer, offset, layout)
  if layout.bits then return buffer:read(scalar_name(layout), offset) end
  local value = {}
  if layout.kind == "array" then
    for index = 1, layout.count do
      value[index] = read(buffer, offset + (index - 1) * layout.element.size, layout.element)
    end
  else
    local names = layout.names
    for index, field in ipairs(layout.fields) do
      value[names[index] or index] = read(buffer, offset + layout.offsets[index], field)
    end
  end
  return value
end

---@param layout ldag.Layout
---@param pieces ldag.jit.Piece[]? nil for a struct in memory
---@return ldag.jit.Form
local function new_form(layout, pieces)
  local form = { parts = pieces and #pieces or 1, size = not pieces and layout.size or nil }
  -- The last piece may reach past the struct's end.
  local room = layout.size + 8

  function form.take_apart(value)
    local buffer = core.buffer(room)
    write(buffer, 0, layout, value, "")
    if not pieces then return buffer end
    local parts = {}
    for index, piece in ipairs(pieces) do
      parts[index] = buffer:read(piece.type, piece.offset)
    end
    return table.unpack(parts, 1, #pieces)
  end

  function form.put_together(...)
    if not pieces then return read(..., 0, layout) end
    local buffer = core.buffer(room)
    for index, piece in ipairs(pieces) do
      buffer:write(piece.type, (select(index, ...)), piece.offset)
    end
    return read(buffer, 0, layout)
  end

  return form
end

---@param signature ldag.Signature
---@return table<integer, ldag.jit.Form>? by_position nil if it passes no struct
function forms.of_signature(signature)
  local found
  for position, passage in pairs(signature.passages) do
    local pieces = passage.pieces and {}
    for index, name in ipairs(passage.pieces or {}) do
      local offset = require("ldag.builder.calls").offset_of_piece(passage.pieces, index)
      pieces[index] = { type = name, offset = offset }
    end
    found = found or {}
    found[position] = new_form(signature.arguments[position] or signature.result, pieces)
  end
  return found
end

---@param shape string|table as `aggregates` of bindings/jit_parts.c gives it
---@return ldag.Layout
local function layout_of(shape)
  if type(shape) == "string" then return types.check(shape) end
  local fields = {}
  for index, field in ipairs(shape) do
    fields[index] = layout_of(field)
  end
  if shape.count and shape.count > 0 then return types.array(fields[1], shape.count) end
  if shape.count then fields = {} end
  local layout = { kind = "struct", name = "a struct", fields = fields, offsets = {}, names = {} }
  layout.size, layout.align = 0, 1
  for index, field in ipairs(fields) do
    local align = shape.packed and 1 or field.align
    layout.offsets[index] = types.align_up(layout.size, align)
    layout.size, layout.align = layout.offsets[index] + field.size, math.max(layout.align, align)
  end
  layout.size = types.align_up(layout.size, layout.align)
  return layout
end

---In IR, each scalar of an aggregate is a part.
---@param shapes table<integer, table> by position
---@return table<integer, ldag.jit.Form>
function forms.of_shapes(shapes)
  local found = {}
  for position, shape in pairs(shapes) do
    local layout, pieces = layout_of(shape), {}
    types.each_leaf(layout, function(leaf, offset)
      pieces[#pieces + 1] = { type = leaf.name, offset = offset }
    end)
    found[position] = new_form(layout, pieces)
  end
  return found
end

return forms
