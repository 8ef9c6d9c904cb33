-- Writes tables as C structs, in the image that core/target/load.c reads. A pointer is an offset
-- there. The records that have pointers come first, since they alone are copied and patched.
local records = require "ldag.target.records"

local image = {}

---@class ldag.target.Part
---@field pieces string[]
---@field size integer
---@field known table<any, integer> where equal bytes, or the same table, are

---@class ldag.target.Writer
---@field linked ldag.target.Part
---@field constant ldag.target.Part
---@field patches integer[] twice the offset of a pointer, plus 1 if it points at a constant
local Writer = {}
Writer.__index = Writer

local ALIGNMENT = 16

---@param part ldag.target.Part
---@param size integer
---@param alignment integer
---@return integer offset
---@return integer index of the piece that the caller is to fill
local function reserve(part, size, alignment)
  local padding = -part.size % alignment
  table.move({ ("\0"):rep(padding), "" }, 1, 2, #part.pieces + 1, part.pieces)
  part.size = part.size + padding + size
  return part.size - size, #part.pieces
end

---@param bytes string
---@param alignment integer
---@return integer offset
function Writer:constant_bytes(bytes, alignment)
  local part = self.constant
  if not part.known[bytes] or part.known[bytes] % alignment ~= 0 then
    local offset, index = reserve(part, #bytes, alignment)
    part.pieces[index], part.known[bytes] = bytes, offset
  end
  return part.known[bytes]
end

---@param form ldag.target.Type
---@param list any[]
---@param count integer
---@param offset integer
---@return string
function Writer:items(form, list, count, offset)
  local pieces = {}
  for index = 1, count do
    pieces[index] = self:value(form, list[index], offset + (index - 1) * form.size)
  end
  return table.concat(pieces)
end

---A list of strings ends in NULL. A string may stand for the bytes of any list.
---@param form ldag.target.Type
---@param list any[]|string
---@param offset integer of the pointer
---@return string
function Writer:pointer(form, list, offset)
  local target
  if type(list) == "string" then
    target = self:constant_bytes(list .. "\0", form.alignment)
  elseif form.has_pointers then
    local count = #list + (form.item and 1 or 0)
    local start, index = reserve(self.linked, count * form.size, form.alignment)
    self.linked.pieces[index], target = self:items(form, list, count, start), start
  else
    target = self:constant_bytes(self:items(form, list, #list, 0), form.alignment)
  end
  table.insert(self.patches, 2 * offset + (form.has_pointers and 0 or 1))
  return string.pack("<I8", target)
end

---@param form ldag.target.Type
---@param value any nil for zeros
---@param offset integer
---@return string
function Writer:value(form, value, offset)
  if not value then return ("\0"):rep(form.size) end
  if form.format == "I8I8" then return string.pack("<I8I8", value[1], value[2]) end
  if form.format then return string.pack("<" .. form.format, value == true and 1 or value) end
  if form.count then return self:items(form.item, value, form.count, offset) end
  if form.item then return self:pointer(form.item, value, offset) end
  local pieces, size = {}, 0
  for _, member in ipairs(form.members) do
    pieces[#pieces + 1] = ("\0"):rep(member.offset - size)
    pieces[#pieces + 1] = self:value(member.type, value[member.name], offset + member.offset)
    size = member.offset + member.type.size
  end
  return table.concat(pieces) .. ("\0"):rep(form.size - size)
end

---@param root table a `TargetRoot`
---@return string
function image.write(root)
  local self = setmetatable({ patches = {} }, Writer)
  self.linked = { pieces = {}, size = 0, known = {} }
  self.constant = { pieces = {}, size = 0, known = {} }
  local form = records.by_name.TargetRoot
  local _, index = reserve(self.linked, form.size, ALIGNMENT)
  self.linked.pieces[index] = self:value(form, root, 0)
  reserve(self.linked, 0, ALIGNMENT)
  reserve(self.constant, 0, ALIGNMENT)
  local places = {}
  for number, patch in ipairs(self.patches) do
    places[number] = string.pack("<I4", patch)
  end
  local header = string.pack("<I4I4I4I4", self.linked.size, self.constant.size, #self.patches, 0)
  return header
    .. table.concat(self.linked.pieces)
    .. table.concat(self.constant.pieces)
    .. table.concat(places)
end

return image
