-- What a call of a case comes to, and whether another outcome refines it.
local ldag = require "ldag"

---@class ldag.test.Outcome
---@field lanes? any[] of the result
---@field memory? string afterwards
---@field problem? string in place of those

local outcomes = {}

-- One word stands for all that is arbitrary in a call. These reach both ends of every range.
local choices =
  { 0, -1, 0x8080808080808080, 0x7f7f7f7f7f7f7f7f, 0x5555555555555555, 0xaaaaaaaaaaaaaaaa, 1 }

---@param interpreter ldag.Interpreter
---@param case ldag.test.Case
---@param input ldag.test.Input
local function call(interpreter, case, input)
  local buffer, arguments = input.memory and ldag.buffer(input.memory), {}
  for index, term in ipairs(case.parameters) do
    local lanes = input[index]
    arguments[index] = term.is_address and buffer + lanes[1]
      or term.shape.count > 0 and lanes
      or lanes[1]
  end
  if input.poisoned then arguments[input.poisoned] = ldag.poison end
  local count = #arguments
  arguments[count + 1], arguments[count + 2] = buffer, input.fork
  count = case.make and count or count + 2
  local result, problem = interpreter:call(case.name or "f", table.unpack(arguments, 1, count))
  if problem then return { problem = problem } end
  return {
    lanes = type(result) == "table" and result or { result },
    memory = buffer and buffer:string(#buffer),
  },
    buffer
end

---@param interpreter ldag.Interpreter
---@param case ldag.test.Case
---@param input ldag.test.Input
---@return ldag.test.Outcome
function outcomes.interpret(interpreter, case, input)
  return (call(interpreter, case, input))
end

local function float_of(bits, width)
  return width == 32 and string.unpack("f", string.pack("I4", bits))
    or string.unpack("d", string.pack("i8", bits))
end

local function floats_agree(case, expected, actual)
  local width = case.result.lane.bits
  if width == 16 then return false end
  local may_be_nan = case.makes_nans or (expected ~ actual) >> width - 1 == 0
  expected, actual = float_of(expected, width), float_of(actual, width)
  if expected ~= expected then return actual ~= actual and may_be_nan or case.rounds_freely end
  return case.rounds_freely or expected == actual and case.ignores_zero_sign
end

-- `free` has the bits of each lane, and of each byte, that the original leaves open.
local function first_difference(case, expected, actual, free)
  for index, lane in ipairs(expected.lanes) do
    local other, mask = actual.lanes[index], free.lanes[index] or 0
    local agrees = lane == other or lane == ldag.poison or mask == -1
    if not agrees and math.type(lane) and math.type(other) then
      agrees = (lane ~ other) & ~mask == 0
        or case.result.lane.kind == "float" and floats_agree(case, lane, other)
    end
    if not agrees then
      local format = "lane %d of the result is %s, and should be %s"
      return format:format(index - 1, outcomes.describe(other), outcomes.describe(lane))
    end
  end
  if expected.memory == actual.memory then return nil end
  for index = 1, #expected.memory do
    local byte, other = expected.memory:byte(index), actual.memory:byte(index)
    if (byte ~ other) & ~(free.bytes[index] or 0) ~= 0 then
      return ("byte %d of the memory is 0x%x, and should be 0x%x"):format(index - 1, other, byte)
    end
  end
end

---@param lane any
---@return string
function outcomes.describe(lane)
  return math.type(lane) and ("0x%x"):format(lane) or tostring(lane)
end

-- The bits that are poison, or that depend on a choice; nil if anything at all may happen.
local function freedom(case, module, input, expected)
  local free = { lanes = {}, bytes = {} }
  for _, choice in ipairs(choices) do
    local interpreter <close> = assert(module:interpreter { raw = true, choice = choice })
    local outcome, buffer = call(interpreter, case, input)
    if
      outcome.problem
      or interpreter:choices() > 0 and (case.arbitrary_count > 1 or case.mixes_bits)
    then
      return nil
    end
    for index, lane in ipairs(outcome.lanes) do
      local first = expected.lanes[index]
      local changes = math.type(lane) and math.type(first) and lane ~ first
        or lane == first and 0
        or -1
      free.lanes[index] = (free.lanes[index] or 0) | changes
    end
    for index, byte in ipairs(buffer and interpreter:bytes(buffer) or {}) do
      local changes = math.type(byte) and byte ~ expected.memory:byte(index) or 0xff
      free.bytes[index] = (free.bytes[index] or 0) | changes
    end
    if interpreter:choices() == 0 then break end
  end
  return free
end

local nothing_free = { lanes = {}, bytes = {} }

---Why `actual` does not refine `expected`, if it does not. `original` makes the case's module.
---@param case ldag.test.Case
---@param input ldag.test.Input
---@param expected ldag.test.Outcome
---@param actual ldag.test.Outcome
---@param original fun(): ldag.Module
---@return string?
function outcomes.judge(case, input, expected, actual, original)
  if not actual.problem and not first_difference(case, expected, actual, nothing_free) then
    return nil
  end
  local free = freedom(case, original(), input, expected)
  if not free then return nil end
  return actual.problem or first_difference(case, expected, actual, free)
end

return outcomes
