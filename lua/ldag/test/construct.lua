-- A case as a function of the builder's.
local guards = require "ldag.test.guards"
local opcodes = require "ldag.opcodes"
local shapes = require "ldag.test.shapes"
local typing = require "ldag.test.typing"

local construct = {}

local object_size = 128

local Builder = {}
Builder.__index = Builder

---@param term ldag.test.Term
function Builder:parameter(term)
  local f, value, width = self.f, self.arguments[term], term.lane.bits
  local mask = width < 64 and (1 << width) - 1 or -1
  if term.lane.kind ~= "integer" then return value end
  if term.sign_bits then value = f:ashr(value, math.max(0, math.min(term.sign_bits, width) - 1)) end
  if term.known_one then value = f:bor(value, term.known_one & mask) end
  if term.known_zero then value = f:band(value, ~term.known_zero & mask) end
  return term.well_defined and f:freeze(value) or value
end

---A variable or a slot starts as a copy of the memory, and is copied back at the end.
---@param term ldag.test.Term
function Builder:object(term)
  local f = self.f
  local options =
    { internal = term.dso_local ~= false, thread_local = (term.thread_model or 0) ~= 0, align = 16 }
  local address = term.op == "frame_slot" and f:slot(object_size)
    or f.module:data(("%s.%d"):format(f.name, #self.objects), object_size, options)
  f:memcpy(address, self.memory, object_size, { volatile = true })
  table.insert(self.objects, address)
  return address
end

---Two ways to one block. `fill(1)` and `fill(2)` build what is on each.
---@param fill fun(arm: integer)
function Builder:diamond(fill)
  local f = self.f
  local arms, join = { f:block(), f:block() }, f:block()
  f:br(self.fork, arms[1], arms[2])
  for index, arm in ipairs(arms) do
    f:enter(arm)
    fill(index)
    f:br(join)
  end
  f:enter(join)
end

---@param term ldag.test.Term
local function has_phi_below(term)
  for _, operand in ipairs(term) do
    if operand.op == "phi" or has_phi_below(operand) then return true end
  end
  return false
end

-- As many phis as can be share one block.
function Builder:phi(wanted)
  local f, group = self.f, {}
  for _, term in ipairs(self.case.terms) do
    if
      term.op == "phi"
      and not self.values[term]
      and not term.next
      and (term == wanted or not has_phi_below(term))
    then
      group[#group + 1] = { term = term, self:value(term[1]), self:value(term[#term]) }
      group[#group].variable = f:var(group[#group][1])
    end
  end
  self:diamond(function(arm)
    for _, member in ipairs(group) do
      f:set(member.variable, member[arm])
    end
  end)
  for _, member in ipairs(group) do
    self.values[member.term] = f:get(member.variable)
  end
  return self.values[wanted]
end

local orderings = { "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst" }

---@param term ldag.test.Term
function Builder:options(term)
  local opcode, options = opcodes.by_name[term.op], {}
  for flag in pairs(term.flags) do
    options[flag] = true
  end
  if opcode.attribute and opcode.typing ~= "other" then
    options.bits = typing.attribute_bits(term)
  end
  if shapes.address_index(term) then
    local bytes = options.bits
      * math.max((term.op == "store" and term[1] or term).shape.count, 1)
      // 8
    options.align = math.min(self.case.alignment, bytes & -bytes)
  end
  options.ordering = orderings[term.ordering]
  return options
end

---@param term ldag.test.Term
function Builder:operation(term)
  local f, operands = self.f, {}
  for index, operand in ipairs(term) do
    operands[index] = self:value(operand)
  end
  if term.op:find "gather" then
    local steps = {}
    for lane = 1, term.shape.count do
      steps[lane] = lane * 3 % 4 * 16
    end
    operands[1] = f:ptradd(f:splat(typing.name(term, "ptr"), operands[1]), steps)
  end
  if term.starts_block then
    self:diamond(function(arm)
      if arm == 1 then f:barrier() end
    end)
  end
  operands[#operands + 1] = self:options(term)
  if term.lane.kind ~= "void" then table.insert(operands, 1, typing.name(term)) end
  return f[term.op](f, table.unpack(operands))
end

---Lanes of whole bytes, which have one form in memory.
---@param f ldag.Graph
---@param term ldag.test.Term
---@param value ldag.Node
function construct.widen(f, term, value)
  if term.lane.kind ~= "integer" or typing.stored_bits(term) == term.lane.bits then return value end
  return f:zext(typing.name(term, "i" .. typing.stored_bits(term)), value)
end

---Returns early unless a condition holds, so that what follows may count on it.
---@param branch ldag.test.Term
function Builder:leave_unless(branch)
  local f, result = self.f, self.case.result
  local on, out = f:block(), f:block()
  f:br(self:value(branch[1]), on, out)
  f:enter(out)
  f:ret(result and f:const(typing.name(result), 0))
  f:enter(on)
  self.values[branch] = true
end

---@param term ldag.test.Term
function Builder:value(term)
  if self.values[term] then return self.values[term] end
  local f, op = self.f, term.op
  if term.leaves_unless then return self:leave_unless(term) end
  local value = op == "parameter" and self:parameter(term)
    or op == "const" and f:const(typing.name(term), term.lanes or guards.value_of(nil, term))
    or (op == "undef" or op == "poison") and f:const(typing.name(term), op)
    or (op == "global_address" or op == "frame_slot") and self:object(term)
    or self.carried[term]
    or op == "phi" and self:phi(term)
    or self:operation(term)
  if term.escapes then
    local slot = f:slot "ptr"
    f:store(value, slot, { volatile = true })
    value = f:load("ptr", slot, { volatile = true })
  end
  if term.extra_place then
    f:store(construct.widen(f, term, value), f:ptradd(self.memory, term.extra_place))
  end
  if term.later_store_place then
    f:store("i8", 0x5a, f:ptradd(self.memory, term.later_store_place))
  end
  self.values[term] = value
  return value
end

-- The body runs once or three times, and reads its integer arguments anew each time. Gives what ends it.
function Builder:begin_loop()
  local f, terms, slots, variables = self.f, self.case.terms, {}, {}
  for index, term in ipairs(terms) do
    slots[index] = self.arguments[term]
      and term.lane.kind == "integer"
      and f:var(self.arguments[term])
    variables[index] = term.next and f:var(self:value(term[1]))
  end
  local top, done, rounds = f:block(), f:block(), f:var(f:mul(f:zext("i32", self.fork), 3))
  f:br(top)
  f:enter(top)
  for index, term in ipairs(terms) do
    local slot = slots[index]
    if slot then self.arguments[term] = f:load(slot.type, slot.address, { volatile = true }) end
    self.carried[term] = variables[index] and f:get(variables[index])
  end
  return function()
    for index, term in ipairs(terms) do
      if term.next then f:set(variables[index], self:value(term.next)) end
    end
    local left = f:get(rounds)
    f:set(rounds, f:lshr(left, 1))
    f:br(f:ne(left, 0), top, done)
    f:enter(done)
  end
end

function Builder:finish(result)
  for _, address in ipairs(self.objects) do
    self.f:memcpy(self.memory, address, object_size, { volatile = true })
  end
  self.f:ret(result)
end

---The last processor has every feature, and an emulator has them too.
---@param case ldag.test.Case
---@param target string
---@return string?
function construct.cpu(case, target)
  local processors = case.asks_cpu and require("ldag.targets." .. target).processors or {}
  if not processors[1] then return nil end
  return target == require("ldag").host and "native" or processors[#processors].names[1]
end

---The function takes the case's parameters, then the memory, then the condition of any diamond.
---@param case ldag.test.Case
---@param module ldag.Module
---@param name string
---@return ldag.Graph
function construct.func(case, module, name)
  local types, root = {}, case.root
  for index, term in ipairs(case.parameters) do
    types[index] = typing.name(term)
  end
  table.move({ "ptr", "i1" }, 1, 2, #types + 1, types)
  local options = { cpu = construct.cpu(case, module.target) }
  local made = { module:func(name, case.result and typing.name(case.result), types, options) }
  local f = made[1]
  local self = { f = f, case = case, memory = made[#made - 1], fork = made[#made] }
  self.arguments, self.values, self.objects, self.carried = {}, {}, {}, {}
  setmetatable(self, Builder)
  for index, term in ipairs(case.parameters) do
    local value = made[index + 1]
    self.arguments[term.carries or term] = term.carries
        and f:trunc(typing.name(term.carries), value)
      or value
  end
  local end_loop = (case.loops or case.has_cycles) and self:begin_loop()
  for _, term in ipairs(case.terms) do
    local is_object = term.op == "global_address" or term.op == "frame_slot"
    if
      is_object or case.loads_first and case.statements[1] and term.op ~= "store" and term ~= root
    then
      self:value(term)
    end
  end
  for _, statement in ipairs(case.statements) do
    self:value(statement)
  end
  local value = self:value(root.op == "br" and root[1] or root)
  if end_loop then end_loop() end
  if root.op ~= "br" then
    self:finish(case.result and value)
    return f
  end
  local arms = { f:block(), f:block() }
  f:br(value, arms[1], arms[2])
  for index, arm in ipairs(arms) do
    f:enter(arm)
    if index == 1 then f:barrier() end
    self:finish(index)
  end
  return f
end

---@param case ldag.test.Case
---@param backend ldag.Backend
---@return ldag.Module
function construct.module(case, backend)
  if case.make then return case.make(backend) end
  local module = backend:module "case"
  construct.func(case, module, "f")
  return module
end

return construct
