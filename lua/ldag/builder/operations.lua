-- A method for each operation of lua/ldag/opcodes.lua: `f:NAME(type?, operands..., options?)`.
-- The type is that of the result, or of what is stored; it may be left out where the operands tell.
-- Each typing says here which type a constant gets in each place, and the core checks the outcome.

local func = require "ldag.builder.func"
local misuse = require "ldag.builder.misuse"
local opcodes = require "ldag.opcodes"
local types = require "ldag.builder.types"

---Gives the type of the result and those of the operands that are constants. `given` is the type
---that the caller wrote, and `known` holds those of the operands that are values.
---@alias ldag.Inference fun(given: string?, known: table<integer, string>, operands: any[]): string?, string[]

---@param known table<integer, string>
---@param operands any[]
---@param first? integer
---@return string? type that of the first value from there on, else what the constants suggest
local function common_type(known, operands, first)
  local suggested
  for index = first or 1, #operands do
    if known[index] then return known[index] end
    if math.type(operands[index]) == "float" then suggested = "double" end
    if type(operands[index]) == "boolean" then suggested = "i1" end
  end
  return suggested
end

---@param type_name string?
---@return string[]
local function everywhere(type_name)
  return setmetatable({}, {
    __index = function()
      return type_name
    end,
  })
end

---@param default string
---@return ldag.Inference
local function uniform(default)
  return function(given, known, operands)
    local result = given or common_type(known, operands) or default
    return result, { result, result, result }
  end
end

---@param default string
---@return ldag.Inference
local function comparison(default)
  return function(given, known, operands)
    local compared = common_type(known, operands) or default
    return given or types.with_lane(compared, "i1"), { compared, compared }
  end
end

---@param from? string the type of a constant operand
---@param to? string the lanes of the result, where no type is given
---@return ldag.Inference
local function cast(from, to)
  return function(given, known)
    return given or to and types.with_lane(known[1] or "i64", to), { from }
  end
end

---@param result string
---@param ... string
---@return ldag.Inference
local function fixed(result, ...)
  local hints = { ... }
  return function(given)
    if (given or result) ~= result then
      misuse.raise("type clash: this gives %s, not %s", result, given)
    end
    return result, hints
  end
end

---@param type_name string?
---@return string?
local function lane_of(type_name)
  return type_name and types.check(type_name).lane.name
end

---@type table<string, ldag.Inference> by typing, and by name where that does not settle it
local inferences = {
  integer = uniform "i64",
  float = uniform "double",
  same = uniform "i64",
  compare = comparison "i64",
  overflow = comparison "i64",
  float_compare = comparison "double",
  extend = cast(),
  truncate = cast(),
  to_float = cast(),
  bitcast = cast(),
  from_float = cast "double",
  float_extend = cast("float", "double"),
  float_truncate = cast("double", "float"),
  to_pointer = cast("i64", "ptr"),
  from_pointer = cast("ptr", "i64"),
  load = cast "ptr",
  address = fixed "ptr",
  other = fixed("void", "ptr", "ptr", "i64"),
  memset = fixed("void", "ptr", "i8", "i64"),
  dynamic_alloca = fixed("ptr", "i64"),
  stack_guard = fixed "i64",
  asm_operand = fixed("i64", "i64"),
}

function inferences.select(given, known, operands)
  local result = given or common_type(known, operands, 2) or "i64"
  local steering = type(operands[1]) == "table" and types.with_lane(result, "i1") or "i1"
  return result, { steering, result, result }
end

function inferences.ptradd(given, known)
  local result = given or known[1] or "ptr"
  return result, { result, types.with_lane(result, "i64") }
end

function inferences.store(given)
  return "void", { given, "ptr" }
end

function inferences.atomic(given, known, operands)
  local result = given or common_type(known, operands, 2) or "i64"
  return result, { "ptr", result, result }
end

function inferences.masked_load(given, known)
  local result = given or known[3]
  return result, { "ptr", result and types.with_lane(result, "i1"), result }
end

function inferences.extract(given, known)
  return given or lane_of(known[1]), {}
end
inferences.reduce = inferences.extract

function inferences.insert(given, known)
  local result = given or known[1]
  return result, { result, lane_of(result) }
end

function inferences.shuffle(given, known, operands)
  local source, mask = known[1] or known[2] or given, known[3]
  if not mask and type(operands[3]) == "table" then mask = ("<%d x i32>"):format(#operands[3]) end
  local result = given or source and types.with_lane(mask or source, lane_of(source) or source)
  return result, { source, source, result and types.with_lane(result, "i32") }
end

function inferences.lanes(given)
  return given, everywhere(lane_of(given))
end

function inferences.build_vector(given, known, operands)
  local lane = lane_of(given) or common_type(known, operands) or "i64"
  return given or ("<%d x %s>"):format(#operands, lane), everywhere(lane)
end

function inferences.concat(given, known, operands)
  local part = types.find(common_type(known, operands))
  local lanes = part and (part.lanes or 1) * #operands
  return given or part and ("<%d x %s>"):format(lanes, part.lane.name),
    everywhere(part and part.name)
end

local orderings =
  { unordered = 1, monotonic = 2, acquire = 3, release = 4, acq_rel = 5, seq_cst = 6 }
local flag_bits = {}
for index, name in ipairs(opcodes.flags) do
  flag_bits[name] = 1 << index - 1
end

local always_atomic = { atomic = true, fence = true }
local narrow_loads = { zload = true, sload = true, xload = true, fload = true }

---The attribute of core/graph/access.h, and the flag that goes with its ordering.
---@param opcode ldag.Opcode
---@param accessed string
---@param options table
---@return integer attribute
---@return integer flags
local function access(opcode, accessed, options)
  local is_atomic = options.atomic or always_atomic[opcode.typing] or always_atomic[opcode.name]
  local ordering = orderings[options.ordering or is_atomic and "seq_cst"]
  if options.ordering and not ordering then
    misuse.raise("unknown ordering '%s'", options.ordering)
  end
  if not options.bits and narrow_loads[opcode.name] then
    misuse.raise("%s needs the option 'bits': the width that is in memory", opcode.name)
  end
  local bits = opcode.typing == "other" and 0 or options.bits or types.check(accessed).bits
  if bits < 0 or bits > 4096 then misuse.raise("an access cannot have %d bits", bits) end
  local natural = opcode.name == "dynamic_alloca" and 16 or math.min(types.size_of_bits(bits), 16)
  local log2 = types.alignment_log2(options.align or natural)
  return bits | log2 << 14 | (ordering or 0) << 20, ordering and flag_bits.atomic or 0
end

---@param opcode ldag.Opcode
---@return table<string, string>
local function options_of(opcode)
  local known = {}
  for _, flag in ipairs(opcode.flags) do
    known[flag] = "boolean"
  end
  known.bits = opcode.attribute and "integer"
  known.align = opcode.attribute == "access" and "integer" or nil
  known.ordering = known.atomic and "string"
  return known
end

---Takes the options and the type off the arguments. The type may come last as well as first.
---@param opcode ldag.Opcode
---@param arguments table
---@return string? given
---@return table? options
local function split_arguments(opcode, arguments)
  local count, options, given = arguments.n, nil, nil
  local last = arguments[count]
  if type(last) == "table" and not getmetatable(last) and last[1] == nil then
    options, arguments[count], count = last, nil, count - 1
  end
  for index = 1, count do
    if arguments[index] == nil then misuse.raise("%s: argument %d is nil", opcode.name, index) end
  end
  for _, place in ipairs { 1, count } do
    if not given and (type(arguments[place]) == "string" or types.find(arguments[place])) then
      given = types.check_value(table.remove(arguments, place)).name
    end
  end
  if opcode.attribute == "bits" and not options and math.type(arguments[2]) then
    options = { bits = table.remove(arguments, 2) }
  end
  if
    opcode.operands >= 0 and #arguments ~= opcode.operands or opcode.operands < 0 and count < 1
  then
    misuse.raise("%s takes %d operands, got %d", opcode.name, math.abs(opcode.operands), #arguments)
  end
  return given, options
end

---@param opcode ldag.Opcode
---@return function
local function method_for(opcode)
  local infer, known_options = inferences[opcode.name] or inferences[opcode.typing], nil
  return function(self, ...)
    func.check_self(self)
    local operands, known = table.pack(...), {}
    local given, options = split_arguments(opcode, operands)
    known_options = known_options or options_of(opcode)
    options = misuse.check_options(options, known_options)
    for index, operand in ipairs(operands) do
      known[index] = func.own_type(operand)
    end
    local result, hints = infer(given, known, operands)
    if not result then misuse.raise("%s needs the type of its result, first", opcode.name) end
    if result ~= "void" then types.check_value(result) end
    for index, operand in ipairs(operands) do
      operands[index] = func.value(self, operand, hints[index])
    end
    if opcode.typing == "store" and given then
      func.typed_value(self, operands[1], given, "store")
    end

    local details = { flags = 0, attribute = math.max(0, math.min(options.bits or 0, 1 << 14)) }
    if opcode.attribute == "access" then
      local accessed = opcode.typing == "store" and operands[1].type or result
      details.attribute, details.flags = access(opcode, accessed, options)
    end
    for name, set in pairs(options) do
      details.flags = details.flags | (set and flag_bits[name] or 0)
    end
    local value = func.emit(self, opcode.name, result, operands, details)
    if result ~= "void" then return value end
  end
end

-- Calls and branches have methods of their own; the rest of these only the pipeline makes.
local left_out = {}
for name in
  ([[parameter call_result phi call ret jump switch lane_signs jump_table indirectbr va_start abi_call
  abi_tail_call abi_return abi_incoming move_register swap_registers spill_register
  reload_register]]):gmatch "%S+"
do
  left_out[name] = true
end

for name, opcode in pairs(opcodes.by_name) do
  local has_inference = inferences[opcode.name] or inferences[opcode.typing]
  if has_inference and not opcode.floating and not left_out[name] then
    func.Function[name] = method_for(opcode)
  end
end
