-- A counterexample for people: the inputs, and what the interpreter makes of them before and after.
local Case = require "ldag.prove.case"
local Replay = require "ldag.prove.replay"
local floats = require "ldag.prove.floats"
local ldag = require "ldag"
local number = require "ldag.prove.number"
local opcodes = require "ldag.opcodes"
local types = require "ldag.prove.types"

local resolve, POISON = Case.resolve, ldag.poison

local LARGEST_DECIMAL, LONGEST_REPEATED = 1024, 60

---@class ldag.Counterexample
---@field inputs { name: string, type: string, value: string }[] captures, constants and loaded values
---@field before { code: string, result: string }
---@field after { code: string, result: string }
---@field big_endian? boolean nil where the byte order plays no part
---@field confirmed boolean the interpreter finds too that the second does not refine the first
---@field text string the inputs and both results in one line, and then a line for each piece of code

---@param lane any
---@param bits integer
---@return string
local function lane_text(lane, bits)
  if lane == POISON then return "poison" end
  if type(lane) == "string" then return #lane <= 5 and tostring(tonumber(lane)) or lane end
  if lane >= 0 and lane <= LARGEST_DECIMAL then return tostring(lane) end
  local signed = bits < 64 and lane - (1 << bits) or lane
  return signed < 0 and signed >= -LARGEST_DECIMAL and tostring(signed) or ("0x%x"):format(lane)
end

---In as few digits as give the same value again.
---@param lane integer
---@param bits integer
---@return string
local function float_text(lane, bits)
  local value = floats.decode(lane, bits)
  if value ~= value then return ("nan(0x%x)"):format(lane) end
  for digits = 1, 17 do
    local text = ("%." .. digits .. "g"):format(value)
    if tonumber(text) == value then return text:find "^-?%d+$" and text .. ".0" or text end
  end
  return value > 0 and "inf" or "-inf"
end

---@param value ldag.prove.Value
---@param word integer
---@return string
local function value_text(value, word)
  local lanes = {}
  for index, lane in ipairs(value) do
    local show = types.is_float(word) and lane ~= POISON and float_text or lane_text
    lanes[index] = show(lane, types.bits(word))
  end
  return types.is_vector(word) and "<" .. table.concat(lanes, ", ") .. ">" or lanes[1]
end

---@class ldag.prove.Printer
---@field replay ldag.prove.Replay
---@field inputs { name: string, type: string, value: string }[]
---@field names table<ldag.prove.Node, string> of the inputs
---@field labels table<ldag.prove.Node, string> of long expressions that occur more than once
---@field uses table<ldag.prove.Node, integer>
---@field label_count integer
---@field depth? integer a node so far down is shown as an input
local Printer = {}
Printer.__index = Printer

---Lists a node among the inputs.
---@param node ldag.prove.Node
---@return string name
function Printer:input(node)
  if not self.names[node] then
    self.names[node] = node.name or ("_%d"):format(#self.inputs + 1)
    local value = value_text(self.replay:value(node), node.type)
    table.insert(
      self.inputs,
      { name = self.names[node], type = types.name(node.type), value = value }
    )
  end
  return self.names[node]
end

---@param node ldag.prove.Node
---@return string
function Printer:attributes(node)
  local process, words = self.replay.process, {}
  for _, name in ipairs(opcodes.flags) do
    local is_shown = name ~= "volatile" and name ~= "atomic"
    if is_shown and node.flags[name] and process:value(node.flags[name]) then
      table.insert(words, name)
    end
  end
  local bits = node.field and process:value(number.at(node.field, 16))
    or node.op ~= "load" and node.bits
  if bits then table.insert(words, "bits = " .. bits) end
  if node.swap and process:value(node.swap) then table.insert(words, "swap") end
  return words[1] and "{" .. table.concat(words, ", ") .. "}" or ""
end

---In the notation of rules.
---@param node ldag.prove.Node
---@param depth integer
---@return string
function Printer:code(node, depth)
  node = resolve(node)
  if node.is_view then return self:code(node.shown or node[1], depth) end
  if node.op == "undef" or node.op == "poison" then return node.op end
  if node.op == "const" then
    if node.name then self:input(node) end
    return value_text(self.replay:value(node), node.type)
  end
  if #node == 0 and not node.opcode or depth == self.depth then return self:input(node) end
  if self.labels[node] then return self.labels[node] end
  local operands, word = {}, node.type
  for index = node.callee and 2 or 1, #node do
    table.insert(operands, self:code(node[index], depth + 1))
  end
  local access = node.access or node
  if access.bits and access.op ~= "store" and not node.is_new and self.replay.values[access] then
    self:input(node)
  end
  local shows_type = types.holds_data(word) and (node.bits or resolve(node[#node]).type ~= word)
  local label = self.names[node] and not node.is_new and self.names[node] .. ":" or ""
  local annotation = shows_type and "<" .. types.name(word) .. ">" or ""
  local text = ("%s%s%s(%s)"):format(
    node.callee or node.op,
    self:attributes(node),
    annotation,
    table.concat(operands, ", ")
  )
  if #text <= LONGEST_REPEATED or self.uses[node] == 1 then return label .. text end
  self.label_count = self.label_count + 1
  self.labels[node] = self.names[node] or ("t%d"):format(self.label_count)
  return self.labels[node] .. ":" .. text
end

---@param node ldag.prove.Node
---@return string
function Printer:expression(node)
  local function count(part)
    part = resolve(part)
    self.uses[part] = (self.uses[part] or 0) + 1
    for _, operand in
      ipairs(
        (self.uses[part] == 1 or part.is_view) and (part.shown and { part.shown } or part) or {}
      )
    do
      count(operand)
    end
  end
  self.uses, self.labels, self.label_count = {}, {}, self.label_count or 0
  count(node)
  return self:code(node, 0)
end

---The stores that a state has and another lacks, first to last.
---@param state ldag.prove.State
---@param other ldag.prove.State
---@return string
function Printer:stores(state, other)
  local shared, texts = {}, {}
  while other.store do
    shared[other.store], other = true, assert(other.before)
  end
  while state.store do
    if not shared[state.store] then table.insert(texts, 1, self:expression(state.store)) end
    state = assert(state.before)
  end
  return texts[1] and table.concat(texts, "; ") or "nothing"
end

---@param old ldag.prove.Value
---@param new ldag.prove.Value
---@return boolean
local function refines(old, new)
  for index, lane in ipairs(old) do
    if lane ~= POISON and lane ~= new[index] then return false end
  end
  return true
end

---Something that the firing must keep: a value, or a byte of memory.
---@class ldag.prove.Observation
---@field run fun(side: "old"|"new"): ldag.prove.Value
---@field code fun(side: "old"|"new"): string
---@field show fun(value: ldag.prove.Value): string

---@param refinement ldag.prove.Refinement
---@param printer ldag.prove.Printer
---@return ldag.prove.Observation[]
local function observations(refinement, printer)
  local case, replay, list = refinement.case, printer.replay, {}
  for index, pair in ipairs(case.pairs) do
    list[index] = {
      run = function(side)
        return replay:value(pair[side])
      end,
      code = function(side)
        return printer:expression(pair[side])
      end,
      show = function(value)
        return value_text(value, pair.new.type)
      end,
    }
  end
  local address = refinement.address and case.process:value(refinement.address)
  list[#list + 1] = address
    and {
      run = function(side)
        local state = case.memory[side]
        while state.store do
          replay:value(state.store)
          state = assert(state.before)
        end
        return { replay:byte(case.memory[side], address) }
      end,
      code = function(side)
        return printer:stores(case.memory[side], case.memory[side == "old" and "new" or "old"])
      end,
      show = function(value)
        return ("%s at address %s"):format(lane_text(value[1], 8), lane_text(address, 64))
      end,
    }
  return list
end

---@param example ldag.Counterexample
---@return string
local function text_of(example)
  local inputs = {}
  for index, input in ipairs(example.inputs) do
    inputs[index] = ("%s = %s %s"):format(input.name, input.type, input.value)
  end
  local order = example.big_endian ~= nil
    and (example.big_endian and "big" or "little") .. "-endian"
  return ("%s%sgives %s before and %s after%s\n  before: %s\n  after:  %s"):format(
    order and order .. ", " or "",
    inputs[1] and table.concat(inputs, ", ") .. " " or "it ",
    example.before.result,
    example.after.result,
    example.confirmed and ", as the interpreter confirms" or "",
    example.before.code,
    example.after.code
  )
end

---@param refinement ldag.prove.Refinement whose counterexample is its process's model
---@return ldag.Counterexample
return function(refinement)
  local case, replay = refinement.case, Replay.new(refinement)
  local printer = setmetatable({ replay = replay, inputs = {}, names = {} }, Printer)
  printer.depth = case.shown_depth
  -- The old accesses say which bytes the new ones may touch.
  local _, old_problem = Replay.try(function()
    for _, touch in ipairs(refinement.evaluator.touches) do
      local has_run = not touch.node.is_new and case.process:value(touch.happens)
      if has_run then replay:value(touch.node) end
    end
  end)
  local example
  for _, observation in ipairs(observations(refinement, printer)) do
    local sides, values, problems = {}, {}, { old = old_problem }
    for _, side in ipairs { "old", "new" } do
      local value, problem = Replay.try(function()
        return observation.run(side)
      end)
      values[side], problems[side] = value, problems[side] or problem
      local result = value and observation.show(value)
        or ("undefined behaviour (%s)"):format(problem)
      sides[side] = { code = observation.code(side), result = result }
    end
    local is_wrong = not problems.old
      and (problems.new ~= nil or not refines(values.old, values.new))
    example = { before = sides.old, after = sides.new, confirmed = is_wrong }
    if is_wrong then break end
  end
  example.inputs = printer.inputs
  if refinement.evaluator.has_order then example.big_endian = case.big_endian end
  example.text = text_of(example)
  return example
end
