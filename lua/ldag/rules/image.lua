-- Writes compiled rules in the form that core/match/image.h describes.
local core = require "ldag.core"

local image = {}

local MAGIC, HEADER, RECORD = 0x6761646c, "=I4I4I4I4", "=I4I4I4I4I4I2I2"
local WALKER, DISABLED, OVERRIDE, EXPLAINED = 1, 2, 4, 8

---In the order of `Phase` in core/match/matcher.h.
image.phases = { "build", "early", "lower", "late", "select", "peephole" }

---@type table<string, integer>
image.phase_bits = {}
for index, phase in ipairs(image.phases) do
  image.phase_bits[phase] = 1 << index - 1
end

---@param definitions ldag.Definition[] with their `code` and `roots`, in the order of trying them
---@return string
function image.write(definitions)
  local records, parts, offsets = {}, {}, {}
  local size = HEADER:packsize() + #definitions * RECORD:packsize()

  ---Equal parts are stored once.
  ---@param bytes string
  ---@return integer
  local function store(bytes)
    if not offsets[bytes] then
      parts[#parts + 1] = #bytes % 2 == 0 and bytes or bytes .. "\0"
      offsets[bytes], size = size, size + #parts[#parts]
    end
    return offsets[bytes]
  end

  for index, definition in ipairs(definitions) do
    local phases = 0
    for _, phase in ipairs(definition.phases) do
      phases = phases | image.phase_bits[phase]
    end
    local flags = (definition.kind == "walker" and WALKER or 0)
      | (definition.disabled and DISABLED or 0)
      | (definition.replaces and OVERRIDE or 0)
      | (definition.sites and EXPLAINED or 0)
    records[index] = RECORD:pack(
      store(definition.name .. "\0"),
      definition.target and store(definition.target .. "\0") or 0,
      store(definition.code),
      store(definition.roots),
      definition.appendix_offset or 0,
      phases,
      flags
    )
  end
  local header = HEADER:pack(MAGIC, core.rules_fingerprint, size, #definitions)
  return header .. table.concat(records) .. table.concat(parts)
end

---Reads one entry of what follows an image in its file.
---@param path string
---@param offset integer
---@return string
function image.read_appendix(path, offset)
  local file <close> = assert(io.open(path, "rb"))
  local _, _, size = HEADER:unpack(file:read(HEADER:packsize()))
  file:seek("set", size + offset)
  return file:read((string.unpack("=I4", file:read(4))))
end

return image
