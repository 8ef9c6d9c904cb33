-- Structs by value and `va_arg`, for the builder: ELFv2 ABI, sections 2.2.4 to 2.2.6.

local types = require "ldag.builder.types"

local max_members, max_argument_words, max_result_words = 8, 8, 2

-- A `va_list` is a pointer into the parameter save area.
---@type ldag.StructRules
---@diagnostic disable-next-line: missing-fields
local structs = { list_bytes = ("\0"):rep(8), list_area = 0 }

---The members of a homogeneous aggregate: up to eight floats, all of one type.
---@param layout ldag.Layout
---@return string[]?
local function float_members(layout)
  if layout.size > 8 * max_members then return nil end
  local members, uniform, first = {}, true, nil
  types.each_leaf(layout, function(leaf, offset)
    -- The fields of a union are the same members again.
    members[offset // leaf.size + 1], first = leaf.name, first or leaf.name
    uniform = uniform and leaf.kind == "float" and leaf.name == first
  end)
  return uniform and #members <= max_members and members or nil
end

---@param layout ldag.Layout
---@param max_words integer
---@param may_use_floats boolean
---@return ldag.Passage
local function passage_of(layout, max_words, may_use_floats)
  local members = may_use_floats and float_members(layout)
  if members then return { pieces = members, is_array = true } end
  if layout.size > 8 * max_words then return {} end
  local words = {}
  for index = 1, (layout.size + 7) // 8 do
    words[index] = "i64"
  end
  return { pieces = words }
end

function structs.classify(result, arguments, fixed)
  local passages = {}
  if result and result.kind == "struct" then
    passages[0] = passage_of(result, max_result_words, true)
  end
  for index, argument in ipairs(arguments) do
    if argument.kind == "struct" then
      passages[index] = passage_of(argument, max_argument_words, index <= fixed)
    end
  end
  return passages
end

function structs.next_argument(f, list, layout)
  local address = f:load("ptr", list)
  f:store(f:ptradd(address, types.align_up(layout.size, 8)), list)
  return address
end

return structs
