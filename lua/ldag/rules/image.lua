-- Writes compiled rules in the form that core/match/image.h describes.
local core = require "ldag.core"

local image = {}

local MAGIC, HEADER, RECORD = 0x6761646c, "=I4I4I4I4I4I4", "=I4I4I4I4I4I4I4I4"
local WALKER, DISABLED, OVERRIDE, EXPLAINED = 1, 2, 4, 8

---In the order of `Phase` in core/match/matcher.h.
image.phases = { "build", "early", "lower", "late", "select", "peephole" }

---@type table<string, integer>
image.phase_bits = {}
for index, phase in ipairs(image.phases) do
  image.phase_bits[phase] = 1 << index - 1
end

---The bytes that offsets point to. Equal ones are stored once.
---@class ldag.rules.Pool
---@field size integer where the next would begin
---@field parts string[]
---@field offsets table<string, integer>
local Pool = {}
Pool.__index = Pool

---@param start integer
---@return ldag.rules.Pool
function image.pool(start)
  return setmetatable({ size = start, parts = {}, offsets = {} }, Pool)
end

---@param bytes string
---@param alignment integer
---@return integer offset
function Pool:store(bytes, alignment)
  if (self.offsets[bytes] or -1) % alignment ~= 0 or not self.offsets[bytes] then
    local padding = -self.size % alignment
    self.parts[#self.parts + 1] = ("\0"):rep(padding) .. bytes
    self.offsets[bytes], self.size = self.size + padding, self.size + padding + #bytes
  end
  return self.offsets[bytes]
end

---@param text? string
---@return integer offset
function Pool:name(text)
  return text and self:store(text .. "\0", 1) or 0
end

---@param bytes string
---@param position integer where an image begins
---@return integer
function image.size(bytes, position)
  return (select(3, HEADER:unpack(bytes, position)))
end

---@param definitions ldag.Definition[] with their `code` and `roots`, in the order of trying them
---@param passes? string an encoded list of them
---@param store? string their variants, from `core.rules_split`
---@return string
function image.write(definitions, passes, store)
  local records, pool = {}, image.pool(HEADER:packsize() + #definitions * RECORD:packsize())
  -- Indexing reads all of these, so they lie together.
  for _, definition in ipairs(definitions) do
    pool:name(definition.target)
    pool:store(definition.roots, 2)
  end
  for index, definition in ipairs(definitions) do
    local flags = (definition.kind == "walker" and WALKER or 0)
      | (definition.disabled and DISABLED or 0)
      | (definition.replaces and OVERRIDE or 0)
      | (definition.sites and EXPLAINED or 0)
    records[index] = RECORD:pack(
      pool:name(definition.name),
      pool:name(definition.target),
      pool:store(definition.code, 2),
      pool:store(definition.roots, 2),
      definition.appendix_offset or 0,
      definition.phase_mask,
      flags,
      definition.features or 0
    )
  end
  local list = passes and pool:store(passes, 8) or 0
  local variants = store and pool:store(store, 8) or 0
  local header = HEADER:pack(MAGIC, core.rules_fingerprint, pool.size, #definitions, list, variants)
  return header .. table.concat(records) .. table.concat(pool.parts)
end

---@type string?
local found_path

---@return string
function image.stock_path()
  found_path = found_path
    or assert(package.searchpath("ldag.stock", (package.path:gsub("%.lua%f[;\0]", ".image"))))
  return found_path
end

---@param native ldag.core.Backend
function image.load_stock(native)
  if core.load_bundled_image then return core.load_bundled_image(native) end
  core.rules_load_file(native, image.stock_path())
end

---Reads one entry of what follows the stock image in its file.
---@param offset integer
---@return string
function image.read_appendix(offset)
  local file <close> = core.open_bundled_image and core.open_bundled_image()
    or assert(io.open(image.stock_path(), "rb"))
  file:seek("set", image.size(file:read(HEADER:packsize()), 1) + offset)
  return file:read((string.unpack("=I4", file:read(4))))
end

return image
