-- Compiles a description's relocations, and what the JIT needs besides.
local Table = require "ldag.target.instructions"
local keys = require "ldag.keys"

local links = {}

-- The enumerations of core/target/encoder.h.
local aims = { nothing = 1, symbol = 2, callee = 3, slot = 4, thread_index = 5, anchor = 6 }
local origins = { zero = 0, place = 1, page = 2, base = 3 }

local relocation_shape = {
  type = "integer",
  text = "string?",
  aim = "string?",
  from = "string?",
  bits = "string?",
  low_bits = "integer?",
  reach = "integer?",
}

---@param subject ldag.target.Subject
---@param name string
---@param relocation ldag.Relocation
---@return table field a `BitField`
local function field_of(subject, name, relocation)
  local pieces, problem = Table.pieces(relocation.bits or "")
  if not pieces then return subject:fail(relocation.bits or name, "%s", problem) end
  local field = { pieces = pieces, piece_count = #pieces, multiple = 1 }
  field.minimum, field.maximum = math.mininteger, math.maxinteger
  if relocation.reach then
    local bits = subject:within(relocation.reach, 2, 63, "reach")
    local is_signed = (relocation.from or "zero") ~= "zero"
    field.minimum, field.maximum =
      is_signed and -1 << bits - 1 or 0, (1 << (is_signed and bits - 1 or bits)) - 1
  end
  return field
end

---@param object ldag.ObjectFormat
---@return ldag.Relocation[]
local function of_data(object)
  local word, whole = "31:0", "31:0 63:32=63:32"
  return {
    { type = object.absolute64, aim = "symbol", bits = whole },
    { type = object.absolute32, aim = "symbol", bits = word, reach = 32 },
    { type = object.relative32, aim = "symbol", from = "place", bits = word, reach = 32 },
    object.relative64
      and { type = object.relative64, aim = "symbol", from = "place", bits = whole },
  }
end

---@param subject ldag.target.Subject
---@param names ldag.target.Names gets their numbers
---@return table[] list of `RelocationForm`
function links.relocations(subject, names)
  local list = {}
  ---@param name string
  ---@param relocation ldag.Relocation
  local function add(name, relocation)
    subject:check(relocation, relocation_shape, ("the relocation '%s'"):format(name), name)
    list[#list + 1] = {
      type = subject:within(relocation.type, 0, 0xffff, "type"),
      text = names.text(relocation.text or "%s"),
      aim = relocation.aim and subject:find(aims, relocation.aim, "aim"),
      origin = subject:find(origins, relocation.from or "zero", "origin"),
      low_bits = subject:within(relocation.low_bits or 0, 0, 32, "low_bits"),
      field = field_of(subject, name, relocation),
    }
  end
  for name, relocation in keys.sorted(subject.description.relocations or {}) do
    names.relocations[name] = #list
    add(name, relocation)
  end
  for _, relocation in ipairs(of_data(subject.description.object)) do
    add("object", relocation)
  end
  return list
end

---@param subject ldag.target.Subject
---@param names ldag.target.Names
---@param thunk ldag.Thunk
---@return table record a `Thunk`
local function thunk_record(subject, names, thunk)
  subject:check(thunk, { code = "string", patches = "table[]" }, "a thunk of the JIT", "jit")
  local size, patches = subject:within(#thunk.code, 1, 64, "code"), {}
  for index, patch in ipairs(thunk.patches) do
    local shape = { at = "integer", relocation = "string", addend = "integer?" }
    subject:check(patch, shape, "a patch", "patches")
    patches[subject:within(index, 1, 3, "patches")] = {
      offset = subject:within(patch.at, 0, size - 4, "at"),
      relocation = subject:find(names.relocations, patch.relocation, "relocation"),
      addend = subject:within(patch.addend or 0, -128, 127, "addend"),
    }
  end
  return { code = names.text(thunk.code), size = size, patches = patches, patch_count = #patches }
end

local jit_shape = {
  thread_lookup = "string",
  base_symbol = "string?",
  stub = "table",
  load_argument = "table[]",
  direct_registers = "integer[]?",
  float_members = "integer?",
}

---@param subject ldag.target.Subject
---@param names ldag.target.Names
---@return table? rules a `JitRules`
function links.jit(subject, names)
  local given = subject.description.jit
  if not given then return nil end
  subject:check(given, jit_shape, "'jit'", "jit")
  local rules = { thread_lookup = given.thread_lookup, base_symbol = given.base_symbol }
  rules.stub, rules.load_argument = thunk_record(subject, names, given.stub), {}
  for index = 1, subject:within(#given.load_argument, 4, 4, "load_argument") do
    rules.load_argument[index] = thunk_record(subject, names, given.load_argument[index])
  end
  return rules
end

return links
