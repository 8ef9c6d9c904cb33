-- A copy of the part of a real graph that a firing concerns. The old side is copied before the firing
-- changes it, and the new side refers to those records wherever it uses a node as it was.
local floats = require "ldag.prove.floats"
local opcodes = require "ldag.opcodes"
local registers = require "ldag.prove.registers"
local scopes = require "ldag.rules.scopes"
local survey = require "ldag.prove.survey"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

---@class ldag.prove.Record
---@field id integer
---@field opcode ldag.Opcode
---@field type integer
---@field flags table<string, true>
---@field gap? ldag.prove.Gap why the prover cannot look into it
---@field is_new? boolean
---@field is_cut? boolean its operands were not copied
---@field value? ldag.prove.Term of a constant
---@field bits? integer
---@field uses integer
---@field block? integer
---@field known? { zero: integer, one: integer, sign_bits: integer, well_defined: boolean }
---@field state? ldag.prove.Chain
---@field reaching? ldag.prove.Chain the same for a load's own bytes alone, from further back
---@field loops? table<integer, true> the operands of a phi that come round a loop
---@field dominates table<integer, boolean> by the block of such a phi
---@field [integer] ldag.prove.Record

---Memory after `store`, or without one, after something that is not looked into.
---@class ldag.prove.Chain
---@field store? ldag.prove.Record
---@field before? ldag.prove.Chain

---@class ldag.prove.Snapshot
---@field target string
---@field first_new integer the lowest id of a new node
---@field with_memory boolean else a load is any value
---@field records table<integer, ldag.prove.Record>
---@field made table<integer, ldag.prove.Record>
---@field chains table<any, any> by the id of an effect, or of a block negated; and by what comes before
---@field removed table<integer, true> the ids of stores that are still in their block, and will go
---@field apart ldag.prove.Record[][] pairs of accesses that the engine knows not to overlap
---@field nodes ldag.Node[] copied by the current walk
---@field big_endian boolean
---@field late boolean
---@field phase string
---@field gap? ldag.prove.Gap of a new node
---@field crosses_blocks? boolean it notes the store that reaches a load
---@field has_reaching? boolean and has found one
---@field is_incomplete? boolean a walker may have seen more than this
local Snapshot = {}
Snapshot.__index = Snapshot

local MAX_NODES, MAX_STORES, ADDRESS_DEPTH = 300, 32, 4

---@param graph ldag.Graph
---@param first_new integer
---@param with_memory boolean
---@return ldag.prove.Snapshot
function Snapshot.new(graph, first_new, with_memory)
  local self = { target = graph.target, first_new = first_new, with_memory = with_memory }
  self.records, self.made, self.chains, self.removed, self.apart = {}, {}, {}, {}, {}
  self.big_endian, self.late, self.phase, self.nodes = graph.big_endian, graph.late, graph.phase, {}
  return setmetatable(self, Snapshot)
end

---@param node ldag.Node a constant or splat
---@return ldag.prove.Term
function Snapshot.constant(node)
  local float = node:float()
  local small = float and floats.encode(float, node:width()) or node:signed()
  if small then return term.constant(small, node:width()) end
  local text = node:describe(0)
  return term.parse(text:match "0x%x+" or ("0x%x"):format(node:unsigned()), node:width())
end

---@private
---@param node ldag.Node
---@return integer word for a long float, or a register that holds one, as many bits
---@return boolean? is_long
function Snapshot:type_of(node)
  local word = types.parse(node.type) or registers.named(self.target, node.type)
  if word ~= types.VOID or node.type == "void" then return word end
  local lane = types.integer(node.type:find "80" and 80 or 128)
  local lanes = math.tointeger(node.type:match "^<(%d+)")
  return lanes and types.vector(lanes, lane) or lane, true
end

---@private
---@param node ldag.Node
---@return ldag.prove.Record record without its operands
function Snapshot:describe(node)
  local op, block = node.op, node.block
  local opcode = opcodes.by_name[op] or scopes.instructions(self.target)[op]
  local word, is_long = self:type_of(node)
  is_long = is_long or word ~= types.VOID and node[1] and select(2, self:type_of(node[1]))
  -- A phi keeps its type, and yet carries the whole register.
  if self.phase == "peephole" and block then word = registers.holding(self.target, word) or word end
  local record = { id = node.id, opcode = opcode, type = word, flags = {}, bits = node.bits }
  record.uses, record.block, record.dominates = node:uses(), block and block.id, {}
  for _, flag in ipairs(opcode.flags) do
    record.flags[flag] = node[flag] or nil
  end
  record.gap = is_long and survey.LONG_FLOATS or survey.gap_of(opcode)
  if op == "const" and not record.gap then
    record.value = Snapshot.constant(node)
  elseif op == "phi" then
    for index, predecessor in ipairs(block:predecessors()) do
      if block:dominates(predecessor) then
        record.loops = record.loops or {}
        record.loops[index] = true
      end
    end
  end
  return record
end

---@param record ldag.prove.Record
---@return boolean
local function is_access(record)
  local instruction = record.opcode["instruction"]
  return record.opcode.attribute == "access"
    or instruction and (instruction.reads or instruction.writes)
    or false
end
Snapshot.is_access = is_access

---@param effect ldag.Node
---@return boolean
local function is_plain_store(effect)
  return effect.op == "store" and effect.plain
end

---The memory that an access finds.
---@param access ldag.Node
---@param is_new boolean as it is after the firing
---@param is_aside? boolean it is not worth following the stores further back than they are known
---@return ldag.prove.Chain
function Snapshot:state(access, is_new, is_aside)
  -- A later walk goes further, so that it ends where the first did.
  local most = next(self.chains) and 4 * MAX_STORES or MAX_STORES
  local stores, effect = {}, access:previous_effect()
  while effect and is_plain_store(effect) and not self.chains[effect.id] and #stores < most do
    local is_there = is_new and not self.removed[effect.id]
      or not is_new and effect.id < self.first_new
    if is_there then stores[#stores + 1] = effect end
    effect = effect:previous_effect()
  end
  local key = effect and effect.id or -access.block.id
  if is_aside and not self.chains[key] then return {} end
  self.chains[key] = self.chains[key] or {}
  local chain = self.chains[key]
  for index = #stores, 1, -1 do
    local store = stores[index].id >= self.first_new and self:add_new(stores[index])
      or self:add_old(stores[index], ADDRESS_DEPTH, "aside")
    chain = self:after(chain, store)
  end
  return chain
end

---@param chain ldag.prove.Chain
---@param store ldag.prove.Record
---@return ldag.prove.Chain chain the same object for the same stores
function Snapshot:after(chain, store)
  self.chains[chain] = self.chains[chain] or {}
  local following = self.chains[chain]
  following[store] = following[store] or { store = store, before = chain }
  return following[store]
end

---Copies a node and what lies below it, nearest first.
---@param top ldag.Node
---@param depth number how many levels of operands
---@param role? "watched"|"aside" a cut may hide what the firing relied on; or it is a neighbouring store
---@return ldag.prove.Record
function Snapshot:add_old(top, depth, role)
  local queue, records, loads = {}, self.records, {}
  local function visit(node, levels, watched)
    local record = records[node.id]
    if not record then
      record = self:describe(node)
      records[node.id], record.is_cut = record, #node > 0
      table.insert(self.nodes, node)
      if
        types.is_integer(record.type)
        and not record.value
        and not select(2, self:type_of(node))
      then
        record.known = { zero = node:known_zero(), one = node:known_one() }
        record.known.sign_bits, record.known.well_defined = node:sign_bits(), node:well_defined()
      end
    end
    queue[#queue + 1] = record.is_cut and not record.gap and { node, levels, watched } or nil
    return record
  end
  local result = visit(top, depth, role == "watched")
  for position, entry in ipairs(queue) do
    local node, levels, watched = table.unpack(entry)
    local record = records[node.id]
    local has_room = levels > 0 and position + #node <= MAX_NODES
    local is_hidden = is_access(record)
      and not self.with_memory
      and not record.opcode["instruction"]
    if record.is_cut and has_room and not is_hidden then
      record.is_cut = nil
      if is_access(record) then
        levels, watched = math.min(levels, ADDRESS_DEPTH + 1), false
        loads[#loads + 1] = node.reads and self.with_memory and node or nil
      end
      for index = 1, #node do
        record[index] = visit(node[index], levels - 1, watched)
      end
    elseif record.is_cut and watched and not has_room then
      self.is_incomplete = true
    end
  end
  for _, load in ipairs(loads) do
    records[load.id].state = self:state(load, false, role == "aside")
    local store = self.crosses_blocks and role ~= "aside" and load:reaching_store()
    if store and store.id < self.first_new then
      self.has_reaching = true
      records[load.id].reaching = self:after({}, self:add_old(store, ADDRESS_DEPTH, "aside"))
    end
  end
  return result
end

---Copies a node as it is after the firing.
---@param node ldag.Node
---@return ldag.prove.Record
function Snapshot:add_new(node)
  local id, old = node.id, self.records[node.id]
  if self.made[id] then return self.made[id] end
  local record, has_gained = self:describe(node), false
  for flag in pairs(record.flags) do
    has_gained = has_gained or old and not old.flags[flag]
  end
  if not has_gained and (id < self.first_new or not node.block) then
    return old or self:add_old(node, ADDRESS_DEPTH)
  end
  record.is_new, self.made[id] = true, record
  table.insert(self.nodes, node)
  self.gap = self.gap or record.gap
  for index = 1, record.gap and 0 or #node do
    record[index] = has_gained and old[index] or self:add_new(node[index])
  end
  if node.reads then record.state = self:state(node, true) end
  return record
end

---Notes what only the live graph can tell: which old accesses cannot overlap, and which values stay
---the same all through a loop. It must be called by the walk that copied them.
---@param graph ldag.Graph
function Snapshot:relate(graph)
  local accesses, headers = {}, {}
  for _, node in ipairs(self.nodes) do
    local record = self.records[node.id] or self.made[node.id]
    if record.loops then headers[record.block] = node.block end
    if record.opcode.attribute == "access" and record[1] and not record.is_new then
      for _, other in ipairs(accesses) do
        local is_apart = (node.effect or other.effect) and not graph:may_alias(node, other)
        if is_apart and not graph:distance(node, other) then
          table.insert(self.apart, { record, self.records[other.id] })
        end
      end
      accesses[#accesses + 1] = node
    end
  end
  for id, header in pairs(headers) do
    for _, node in ipairs(self.nodes) do
      local record, block = self.records[node.id] or self.made[node.id], node.block
      record.dominates[id] = not block or block.id ~= id and block:dominates(header)
    end
  end
  self.nodes = {}
end

return Snapshot
