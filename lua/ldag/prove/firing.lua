-- One real firing as a case for the prover. It looks only so far below the root: beyond that, a value
-- is anything that agrees with what the engine's analyses say of it.
local Case = require "ldag.prove.case"
local facts = require "ldag.prove.facts"
local instructions = require "ldag.prove.instructions"
local memory = require "ldag.prove.memory"
local number = require "ldag.prove.number"
local registers = require "ldag.prove.registers"
local smt = require "ldag.prove.smt"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

---@class ldag.prove.Firing
---@field snapshot ldag.prove.Snapshot
---@field pairs { old: ldag.prove.Record, new: ldag.prove.Record }[]
---@field memory? { old: ldag.prove.Chain, new: ldag.prove.Chain }
---@field root ldag.prove.Record
---@field guards? ldag.prove.Guard[] what the branches above it say
---@field swap? boolean a branch has exchanged its successors

---How much of a snapshot a case has.
---@class ldag.prove.Reach
---@field depth number
---@field stops_at_kept? boolean an old node that the result uses is not looked into
---@field follows_order? boolean it sees through phis, and the stores before a load
---@field crosses_blocks? boolean for a load, it sees the store that reaches it instead

-- A loop is followed back this many times; the one before is taken to be its first iteration.
local ITERATIONS = 2
local SHOWN_DEPTH = 8

---@class ldag.prove.Translation
---@field case ldag.prove.Case
---@field reach ldag.prove.Reach
---@field depths table<ldag.prove.Record, number>
---@field kept table<ldag.prove.Record, true>
---@field nodes table<any, table<any, ldag.prove.Node>> by iteration and record
---@field states table<ldag.prove.Chain, ldag.prove.State>
---@field changed table<ldag.prove.Chain, boolean> what is only in the old memory, or only in the new
---@field signature any[] all that the case is made from, with a node's place in it for its identity
---@field places table<table, integer> of nodes and states
---@field conditional? boolean the current node is below a phi
local Translation = {}
Translation.__index = Translation

---Which run of a block a value belongs to.
---@class ldag.prove.Iteration
---@field count integer how often a loop has been followed back
---@field header? integer the latest such loop's
---@field later? ldag.prove.Iteration where that started from
---@field [integer] ldag.prove.Iteration by header, the one before

---@param record ldag.prove.Record
---@param depth number
---@param depths table<ldag.prove.Record, number>
local function measure(record, depth, depths)
  local queue = { record }
  depths[record] = math.min(depths[record] or depth, depth)
  for _, user in ipairs(queue) do
    for _, operand in ipairs(user) do
      if not depths[operand] or depths[operand] > depths[user] + 1 then
        depths[operand], queue[#queue + 1] = depths[user] + 1, operand
      end
    end
  end
end

---Adds to the signature. A node or a state stands for itself by the order in which it was first noted.
---@param ... any
function Translation:note(...)
  local signature, places = self.signature, self.places
  for index = 1, select("#", ...) do
    local item = select(index, ...)
    if type(item) == "table" then
      places[item] = places[item] or #signature
      item = "#" .. places[item]
    end
    signature[#signature + 1] = item == true and "+" or item or "-"
  end
end

---@param node ldag.prove.Node
---@param record ldag.prove.Record
function Translation:assume_known(node, record)
  local known, bits = record.known, types.bits(node.type)
  if not known then return end
  self:note(known.zero, known.one, known.sign_bits, known.well_defined)
  facts.of_each_lane(self.case, node, function(lane)
    local holds = known.sign_bits > 1
        and facts.has_sign_bits(lane.bits, number.literal(known.sign_bits))
      or term.TRUE
    if known.zero | known.one ~= 0 then
      local masked = term.band(lane.bits, term.constant(known.zero | known.one, bits))
      holds = term.all(holds, term.is(masked, known.one))
    end
    return term.choice(lane.poison, term.truth(not known.well_defined), holds)
  end)
end

---@param chain? ldag.prove.Chain
---@param iteration ldag.prove.Iteration
---@return ldag.prove.State
function Translation:state(chain, iteration)
  if not chain or iteration.count > 0 then return {} end
  if not self.states[chain] then
    local state = {}
    self.states[chain] = state
    if chain.store and chain.store[1] and (self.reach.follows_order or self.changed[chain]) then
      state.before = self:state(chain.before, iteration)
      local store = self:node(chain.store, iteration)
      state.store = store.access or store
      self:note("state", state, state.before, store)
    end
  end
  return self.states[chain]
end

---@param node ldag.prove.Node
---@param record ldag.prove.Record
---@param iteration ldag.prove.Iteration
function Translation:fill_phi(node, record, iteration)
  local case, block = self.case, record.block --[[@as integer]]
  node.selector = case:unknown(iteration, block, function()
    return case:variable(term.length(#record))
  end)
  self:note("selector", node.selector)
  iteration[block] = iteration[block]
    or { count = iteration.count + 1, header = block, later = iteration }
  local was_conditional = self.conditional
  self.conditional = true
  for index, operand in ipairs(record) do
    local loops = record.loops and record.loops[index]
    if loops and iteration.count == ITERATIONS then
      self:note "bound"
      case.is_bounded, node[index] = true, Case.node("poison", node.type)
      local is_taken = term.is(node.selector, index - 1)
      case:require(term.all(term.no(is_taken), term.below(node.selector, #record)))
    else
      local value = self:node(operand, loops and iteration[block] or iteration)
      self:note(value)
      node[index] = value.type == node.type and value or registers.as_result(case, value, node.type)
    end
  end
  self.conditional = was_conditional
end

---@param record ldag.prove.Record
---@return boolean
function Translation:looks_into(record)
  local reach, op = self.reach, record.opcode.name
  if record.gap or record.is_cut then return false end
  if record.is_new or not record[1] or record.type == types.VOID or op == "const_vector" then
    return true
  end
  if op == "phi" and not reach.follows_order then return false end
  local depth = self.depths[record] or reach.depth - 2
  return depth == 0 or depth < reach.depth and not (reach.stops_at_kept and self.kept[record])
end

local opaque_leaves = { parameter = true, dead = true }

---@param record ldag.prove.Record
---@param iteration ldag.prove.Iteration
---@return ldag.prove.Node
function Translation:node(record, iteration)
  while iteration.later and record.dominates[iteration.header] do
    iteration = assert(iteration.later)
  end
  local case, opcode = self.case, record.opcode
  self.nodes[iteration] = self.nodes[iteration] or {}
  local node = self.nodes[iteration][record]
  if node then return node end
  local word = record.gap and types.is_float(record.type) and types.as_integers(record.type)
    or record.type
  node = record.is_new and Case.node("input", word) or case:input(word)
  self.nodes[iteration][record], node.is_new, node.conditional =
    node, record.is_new, self.conditional
  self:note("(", node, word, record.is_new, self.conditional)
  if opaque_leaves[opcode.name] or not self:looks_into(record) then
    node.name = "%" .. record.id
    local may_matter = opcode["instruction"] or record.gap and record.gap.kind == "floats"
    case.gap = case.gap or may_matter and record.gap
    self:assume_known(node, record)
    self:note ")"
    return node
  end

  node.op, node.uses = opcode.name, number.literal(record.uses)
  node.constant = record.value
  self:note(
    opcode.name,
    math.min(record.uses, 2),
    record.bits,
    record.value and smt.text(record.value, {})
  )
  for _, flag in ipairs(opcode.flags) do
    node.flags[flag] = record.flags[flag] and term.TRUE
    self:note(record.flags[flag])
  end
  if opcode.name == "phi" then
    self:fill_phi(node, record, iteration)
    self:note ")"
    return node
  end
  for index, operand in ipairs(record) do
    node[index] = self:node(operand, iteration)
    self:note(node[index])
    if not opcode["instruction"] then
      node[index] = registers.as_operand(case, node[index], opcode, word)
    end
  end
  if opcode.attribute == "bits" then
    node.field = number.literal(record.bits --[[@as integer]])
  end
  if opcode.attribute == "access" then node.bits = record.bits end
  if record.bits or opcode["instruction"] then
    local chain = self.reach.crosses_blocks and record.reaching or record.state
    node.state = self:state(chain, iteration)
  end
  self:note(node.state, ")")
  if opcode.typing == "operand" then node.meaning = node[1] end
  if opcode["instruction"] then instructions.expand(case, node, opcode) end
  if not node.constant and (node.state or not record[1]) then node.name = "%" .. record.id end
  return node
end

---@param record ldag.prove.Record
---@param kept table<ldag.prove.Record, true>
local function find_kept(record, kept)
  if kept[record] then return end
  kept[record] = true
  for _, operand in ipairs(record.is_new and record or {}) do
    find_kept(operand, kept)
  end
end

---@param firing ldag.prove.Firing
---@param reach ldag.prove.Reach
---@param process ldag.prove.Process
---@return ldag.prove.Case
return function(firing, reach, process)
  local snapshot = firing.snapshot
  local universe =
    { types = {}, access_bits = {}, phases = { [snapshot.phase] = true }, target = snapshot.target }
  local case, now = Case.new(universe, process), { count = 0 }
  case.late, case.big_endian, case.shown_depth = snapshot.late, snapshot.big_endian, SHOWN_DEPTH
  local self = setmetatable(
    { case = case, reach = reach, depths = {}, kept = {}, nodes = {}, states = {} },
    Translation
  )
  self.changed, self.signature, self.places = {}, {}, {}
  self:note(snapshot.target, snapshot.phase, snapshot.late, snapshot.big_endian, firing.swap)
  for _, pair in ipairs(firing.pairs) do
    measure(pair.old, 0, self.depths)
    find_kept(pair.new, self.kept)
  end
  for _, side in ipairs(firing.memory and { "old", "new" } or {}) do
    ---@type table
    local chain = firing.memory[side]
    while chain.store do
      self.changed[chain] = not self.changed[chain]
      chain = chain.before --[[@as table]]
    end
  end
  for chain, is_changed in pairs(self.changed) do
    if is_changed and chain.store.is_new then find_kept(chain.store, self.kept) end
    if is_changed and not chain.store.is_new then measure(chain.store, 0, self.depths) end
  end
  for record in pairs(self.kept) do
    if not self.depths[record] and not record.is_new then
      self.kept[record] = nil
      measure(record, 0, self.depths)
    end
  end
  for _, guard in ipairs(firing.guards or {}) do
    measure(guard.value, 0, self.depths)
  end

  for _, pair in ipairs(firing.pairs) do
    local old, new = self:node(pair.old, now), self:node(pair.new, now)
    local branch = new.meaning or new
    branch.swap = firing.swap and term.TRUE or nil
    self:note("pair", old, new, pair.old == firing.root)
    case.root = pair.old == firing.root and old or case.root
    registers.replace(case, old, new)
  end
  if firing.memory then
    case.memory =
      { old = self:state(firing.memory.old, now), new = self:state(firing.memory.new, now) }
    self:note("memory", case.memory.old, case.memory.new)
  end
  for _, guard in ipairs(firing.guards or {}) do
    local value = self:node(guard.value, now)
    self:note("guard", value, guard.excludes)
    for _, constant in ipairs(guard.constants) do
      self:note(smt.text(constant, {}))
    end
    -- A branch on poison would have been undefined.
    facts.of_each_lane(case, value, function(lane)
      local is_listed = term.FALSE
      for _, constant in ipairs(guard.constants) do
        is_listed = term.any(is_listed, term.equal(lane.bits, constant))
      end
      return term.all(term.no(lane.poison), guard.excludes and term.no(is_listed) or is_listed)
    end)
  end
  for _, pair in ipairs(snapshot.apart) do
    local first, second = self.nodes[now][pair[1]], self.nodes[now][pair[2]]
    if first and second and first.bits and second.bits then
      self:note("apart", first, second)
      table.insert(case.facts, function(evaluator)
        return term.no(
          memory.overlap(evaluator:touches_of(first)[1], evaluator:touches_of(second)[1])
        )
      end)
    end
  end
  case.signature = table.concat(self.signature, " ")
  return case
end
