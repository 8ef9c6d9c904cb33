-- Compiles a target's description to the image that core/target/load.c reads. The build does this for
-- the stock targets; only a target from a folder, or a script that adds instructions, does it later.
local Subject = require "ldag.target.subject"
local encoder = require "ldag.target.encoder"
local image = require "ldag.target.image"
local keys = require "ldag.keys"
local tables = require "ldag.target.tables"

local target = {}

local shape = {
  name = "string",
  host_macro = "string?",
  triple = "string",
  data_layout = "string",
  architectures = "string[]",
  big_endian = "boolean?",
  argument_bits = "integer",
  abi = "string",
  intrinsics = "string?",
  intrinsic_meaning = "function?",
  refused_features = "string[]?",
  wide_vector_features = "string[]?",
  registers = "string[]",
  numbering = "table?",
  classes = "table[]",
  callee_saved = "string[]",
  frame_pointer = "string",
  instructions = "table[]",
  constants = "table?",
  features = "table[]",
  processors = "table[]",
  legal = "string[]",
  free_casts = "string[]",
  convention = "table",
  frame = "table",
  object = "table",
  relocations = "table?",
  jit = "table?",
  inline_assembly = "table?",
  native = "string?",
  identifier = "string?",
}

---The files of the module and of those within it, its own first.
---@param module string
---@return string[]
local function files_of(module)
  local files = {}
  for name in keys.sorted(package.loaded) do
    if name == module or tostring(name):sub(1, #module + 1) == module .. "." then
      files[#files + 1] = package.searchpath(name, package.path)
    end
  end
  return files
end

---Raises a mistake, as lua/ldag/rules/mistake.lua has them, for the first that it finds.
---@param description ldag.TargetDescription
---@param files? string[] that it was read from, the main one first; a stock target's are known
---@return string image
function target.compile(description, files)
  local subject = Subject.new(description, files or files_of("ldag.targets." .. description.name))
  subject:check(description, shape, "the description", "return")
  local root = { tables = tables(subject), native = description.native }
  root.encoder = encoder(subject)
  return image.write(root)
end

return target
