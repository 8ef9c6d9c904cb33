-- Structs by value and `va_arg`, for the builder: the psABI's integer and hardware floating-point
-- calling conventions.

local types = require "ldag.builder.types"

local REGISTERS, MOST_BYTES = 8, 16

-- A `va_list` is a pointer that walks the arguments.
---@type ldag.StructRules
---@diagnostic disable-next-line: missing-fields
local structs = { list_bytes = ("\0"):rep(8), list_area = 0, words_are_signed = true }

---@param layout ldag.Layout
---@return boolean
local function has_union(layout)
  local found = layout.is_union or false
  for _, member in ipairs(layout.fields or { layout.element }) do
    found = found or has_union(member)
  end
  return found
end

---One float, or a float and another number, travel in registers of their own kinds.
---@param layout ldag.Layout
---@return ldag.Passage?
---@return integer floats
local function flattened(layout)
  if layout.size > MOST_BYTES or has_union(layout) then return nil, 0 end
  local passage, floats, suits = { pieces = { offsets = {} } }, 0, true
  types.each_leaf(layout, function(leaf, offset)
    table.insert(passage.pieces, leaf.name)
    table.insert(passage.pieces.offsets, offset)
    floats = floats + (leaf.kind == "float" and 1 or 0)
    suits = suits and leaf.name ~= "ptr"
  end)
  return suits and floats > 0 and #passage.pieces <= 2 and passage or nil, floats
end

---@param layout ldag.Layout
---@param free { integers: integer, floats: integer } the registers that are left, less those it takes
---@return ldag.Passage
local function passage_of(layout, free)
  local passage, floats = flattened(layout)
  local integers = passage and #passage.pieces - floats
  if not passage or floats > free.floats or integers > math.max(free.integers, 0) then
    passage, floats = {}, 0
    if layout.size <= MOST_BYTES then
      passage.pieces = { "i64", layout.size > 8 and "i64" or nil }
    end
    integers = passage.pieces and #passage.pieces or 1
  end
  free.integers, free.floats = free.integers - integers, free.floats - floats
  return passage
end

function structs.classify(result, arguments, fixed)
  local passages, free = {}, { integers = REGISTERS, floats = REGISTERS }
  if result and result.kind == "struct" then
    passages[0] = passage_of(result, { integers = 2, floats = 2 })
    if not passages[0].pieces then free.integers = free.integers - 1 end
  end
  for index, argument in ipairs(arguments) do
    if index > fixed then free.floats = 0 end
    if argument.kind == "struct" then
      passages[index] = passage_of(argument, free)
    elseif argument.kind == "float" and free.floats > 0 then
      free.floats = free.floats - 1
    else
      free.integers = free.integers - (argument.size + 7) // 8
    end
  end
  return passages
end

function structs.next_argument(f, list, layout)
  local address, is_indirect = f:load("ptr", list), layout.size > MOST_BYTES
  f:store(f:ptradd(address, is_indirect and 8 or types.align_up(layout.size, 8)), list)
  return is_indirect and f:load("ptr", address) or address
end

return structs
