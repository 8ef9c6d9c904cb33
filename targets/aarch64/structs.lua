-- Structs by value and `va_arg`, for the builder: AAPCS64's rules for parameter passing.

local types = require "ldag.builder.types"

local MOST_MEMBERS, MOST_BYTES = 4, 16

-- A `va_list` has the address of the next stack argument. For each kind of register it has the end of
-- a save area, and a negative offset from there while any is left.
local INTEGERS = { top = 8, offset = 24, step = 8 }
local FLOATS = { top = 16, offset = 28, step = 16 }

---@type ldag.StructRules
---@diagnostic disable-next-line: missing-fields
local structs = { list_bytes = ("\0"):rep(32), list_area = 0, is_unextended = true }

---The members of a homogeneous aggregate: up to four floats, all of one type.
---@param layout ldag.Layout
---@return string[]?
local function float_members(layout)
  if layout.size > 8 * MOST_MEMBERS then return nil end
  local members, uniform, first = {}, true, nil
  types.each_leaf(layout, function(leaf, offset)
    -- The fields of a union are the same members again.
    members[offset // leaf.size + 1], first = leaf.name, first or leaf.name
    uniform = uniform and leaf.kind == "float" and leaf.name == first
  end)
  return uniform and first and #members <= MOST_MEMBERS and members or nil
end

---@param layout ldag.Layout
---@return ldag.Passage
local function passage_of(layout)
  local members = float_members(layout)
  if not members and layout.size > MOST_BYTES then return {} end
  return { pieces = members or { "i64", layout.size > 8 and "i64" or nil }, is_array = true }
end

function structs.classify(result, arguments)
  local passages = {}
  if result and result.kind == "struct" then passages[0] = passage_of(result) end
  for index, argument in ipairs(arguments) do
    if argument.kind == "struct" then passages[index] = passage_of(argument) end
  end
  return passages
end

function structs.next_argument(f, list, layout)
  local pieces = passage_of(layout).pieces
  local is_indirect = not pieces
  pieces = pieces or { "i64" }
  local area, size = pieces[1] == "i64" and INTEGERS or FLOATS, types.check(pieces[1]).size
  local copy = f:slot(size * #pieces, 8)
  local address, in_registers, on_stack, done = f:var(copy), f:block(), f:block(), f:block()
  local counter = f:ptradd(list, area.offset)
  local offset = f:load("i32", counter)
  local following = f:add(offset, area.step * #pieces)
  -- What does not fit uses up the registers that are left.
  f:store(f:smin(following, 0), counter)
  f:br(f:sle(following, 0), in_registers, on_stack)

  f:enter(in_registers)
  local saved = f:ptradd(f:load("ptr", f:ptradd(list, area.top)), f:sext("i64", offset))
  for index, piece in ipairs(pieces) do
    f:store(
      f:load(piece, f:ptradd(saved, area.step * (index - 1))),
      f:ptradd(copy, size * (index - 1))
    )
  end
  f:br(done)
  f:enter(on_stack)
  local next = f:load("ptr", list)
  f:store(f:ptradd(next, types.align_up(size * #pieces, 8)), list)
  f:set(address, next)
  f:br(done)
  f:enter(done)
  return is_indirect and f:load("ptr", f:get(address)) or f:get(address)
end

return structs
