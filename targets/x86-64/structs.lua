-- Structs by value and `va_arg`, for the builder: System V psABI, sections 3.2.3 and 3.5.7.

local types = require "ldag.builder.types"

local integer_registers, float_registers = 6, 8
local floats_start = integer_registers * 8
local floats_end = floats_start + float_registers * 16

-- struct { unsigned gp_offset, fp_offset; void *overflow_arg_area, *reg_save_area; }
local counter_offsets, overflow_area, save_area = { i64 = 0, double = 4 }, 8, 16

---@type ldag.StructRules
---@diagnostic disable-next-line: missing-fields
local structs = {
  list_bytes = string.pack("<I4I4I8I8", floats_start, floats_end, 0, 0),
  list_area = overflow_area,
}

---A register's type for each eight bytes, and how many there are of each type; nil for memory.
---@param layout ldag.Layout
---@return string[]? pieces
---@return table<string, integer> counts
local function eightbytes(layout)
  local pieces, counts = {}, { i64 = 0, double = 0 }
  if layout.size > 16 then return nil, counts end
  local is_aligned = true
  types.each_leaf(layout, function(leaf, offset)
    is_aligned = is_aligned and offset % leaf.align == 0
    local index = offset // 8 + 1
    local is_float = leaf.kind == "float" or leaf.lanes
    pieces[index] = is_float and pieces[index] ~= "i64" and "double" or "i64"
    if leaf.size > 8 and not leaf.lanes then pieces[index + 1] = "i64" end
  end)
  if not is_aligned then return nil, counts end
  for _, piece in ipairs(pieces) do
    counts[piece] = counts[piece] + 1
  end
  return pieces, counts
end

-- A struct for which too few registers are left goes to the stack whole, and uses none.
function structs.classify(result, arguments)
  local passages, integers, floats = {}, integer_registers, float_registers
  if result and result.kind == "struct" then
    passages[0] = { pieces = eightbytes(result) }
    if not passages[0].pieces then integers = integers - 1 end
  end
  for index, argument in ipairs(arguments) do
    local pieces, counts = eightbytes(argument)
    local fits = counts.i64 <= integers and counts.double <= floats
    if fits then
      integers, floats = integers - counts.i64, floats - counts.double
    end
    if argument.kind == "struct" then passages[index] = { pieces = fits and pieces or nil } end
  end
  return passages
end

---@param f ldag.Graph
---@param list ldag.Node
---@param layout ldag.Layout
---@return ldag.Node
local function next_on_stack(f, list, layout)
  local field = f:ptradd(list, overflow_area)
  local address = f:load("ptr", field)
  f:store(f:ptradd(address, types.align_up(layout.size, 8)), field)
  return address
end

function structs.next_argument(f, list, layout)
  local pieces, counts = eightbytes(layout)
  if not pieces then return next_on_stack(f, list, layout) end
  local function has_room(piece, limit)
    return f:ule(f:load("i32", f:ptradd(list, counter_offsets[piece])), limit)
  end
  local copy = f:slot(8 * #pieces)
  local address, in_registers, on_stack, done = f:var(copy), f:block(), f:block(), f:block()
  local integers_fit = has_room("i64", floats_start - 8 * counts.i64)
  f:br(
    f:band(integers_fit, has_room("double", floats_end - 16 * counts.double)),
    in_registers,
    on_stack
  )

  f:enter(in_registers)
  for index, piece in ipairs(pieces) do
    local counter = f:ptradd(list, counter_offsets[piece])
    local offset = f:load("i32", counter)
    local saved = f:ptradd(f:load("ptr", f:ptradd(list, save_area)), f:zext("i64", offset))
    f:store(f:load("i64", saved), f:ptradd(copy, 8 * (index - 1)))
    f:store(f:add(offset, piece == "i64" and 8 or 16), counter)
  end
  f:br(done)
  f:enter(on_stack)
  f:set(address, next_on_stack(f, list, layout))
  f:br(done)
  f:enter(done)
  return f:get(address)
end

return structs
