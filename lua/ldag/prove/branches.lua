-- What the branches above a firing say. An edge counts if every path to each replaced node takes it.
local Snapshot = require "ldag.prove.snapshot"
local term = require "ldag.prove.term"

---A value is one of some constants, or none of them.
---@class ldag.prove.Guard
---@field value ldag.prove.Record
---@field constants ldag.prove.Term[]
---@field excludes? boolean

local branches = {}

local DEPTH, MAX_GUARDS = 6, 32

---The one block from which another is entered, not counting the loops that it heads.
---@param block ldag.GraphBlock
---@return ldag.GraphBlock?
local function only_entry(block)
  local entry
  for _, predecessor in ipairs(block:predecessors()) do
    if not block:dominates(predecessor) then
      if entry and entry.id ~= predecessor.id then return nil end
      entry = predecessor
    end
  end
  return entry
end

---@param graph ldag.Graph
---@param firing ldag.prove.Firing
---@return { from: ldag.GraphBlock, to: ldag.GraphBlock, is_used?: boolean }[]
local function dominating_edges(graph, firing)
  local ids, places, edges = { [firing.root.block or 0] = true }, {}, {}
  for _, pair in ipairs(firing.pairs) do
    ids[pair.old.block or 0] = true
  end
  for _, block in ipairs(ids[0] and {} or graph:blocks()) do
    places[#places + 1] = ids[block.id] and block or nil
  end
  for _, block in ipairs(places[1] and graph:blocks() or {}) do
    local dominates = true
    for _, place in ipairs(places) do
      dominates = dominates and block:dominates(place)
    end
    local entry = dominates and only_entry(block)
    local op = entry and entry.terminator.op
    if op == "br" or op == "switch" then table.insert(edges, 1, { from = entry, to = block }) end
  end
  return edges
end

---Whether a node is computed from one that the snapshot has.
---@param snapshot ldag.prove.Snapshot
---@param node ldag.Node
---@param depth integer
---@return boolean
local function concerns(snapshot, node, depth)
  if not node.block then return false end
  if snapshot.records[node.id] then return true end
  for index = 1, depth > 0 and node.op ~= "phi" and #node or 0 do
    if concerns(snapshot, node[index], depth - 1) then return true end
  end
  return false
end

---@param snapshot ldag.prove.Snapshot
---@param edge { from: ldag.GraphBlock, to: ldag.GraphBlock }
---@return ldag.prove.Guard
local function guard_of(snapshot, edge)
  local terminator, successors = edge.from.terminator, edge.from:successors()
  local is_branch = terminator.op == "br"
  -- The other successors each have a constant; this one is taken for all the rest.
  local default = successors[is_branch and 2 or 1]
  local guard = { value = snapshot:add_old(terminator[1], DEPTH), constants = {} }
  guard.excludes = default.id == edge.to.id
  for index = is_branch and 1 or 2, is_branch and 1 or #successors do
    if (successors[index].id == edge.to.id) ~= guard.excludes then
      local constant = is_branch and term.constant(1, 1) or Snapshot.constant(terminator[index])
      table.insert(guard.constants, constant)
    end
  end
  return guard
end

---Gives a firing the guards that speak of its values, or of those that such guards speak of.
---@param graph ldag.Graph
---@param firing ldag.prove.Firing
---@return boolean has_any
function branches.add_guards(graph, firing)
  local snapshot, edges, guards = firing.snapshot, dominating_edges(graph, firing), {}
  repeat
    local count = #guards
    for _, edge in ipairs(edges) do
      local terminator = edge.from.terminator
      if not edge.is_used and #guards < MAX_GUARDS and concerns(snapshot, terminator, DEPTH) then
        edge.is_used = true
        table.insert(guards, guard_of(snapshot, edge))
      end
    end
  until #guards == count
  snapshot:relate(graph)
  firing.guards = guards
  return guards[1] ~= nil
end

return branches
