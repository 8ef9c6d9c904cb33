-- Gathers the small integer expressions that the combines leave in a module.
local arithmetic = require "ldag.suggest.arithmetic"
local cycles = require "ldag.cycles"
local expression = require "ldag.suggest.expression"
local opcodes = require "ldag.opcodes"

local MAX_OPERATIONS, MAX_INPUTS, MAX_CUTS = 4, 3, 16

---@class ldag.suggest.Found
---@field key string the expression
---@field count integer
---@field weight integer the count, with loops weighed
---@field files? table[] those that have it
---@field parts string[] the expressions that it holds, which have one operation less

---@param node ldag.Node
---@param copies table<ldag.Node, table|false>
---@return table|false copy false unless it is a pointer, or an integer of up to 64 bits
local function copy_of(node, copies)
  if copies[node] ~= nil then return copies[node] end
  local bits, op =
    math.tointeger(node.type:match "^i(%d+)$" or node.type == "ptr" and 64 or 65), node.op
  local copy = bits <= 64 and (node.block or op == "const") and { op = op, bits = bits } or false
  if copy and node.type == "ptr" then
    copy = op ~= "const" and { op = op, bits = bits, is_pointer = true }
  end
  copies[node] = copy
  if copy and op == "const" then copy.value = node:unsigned() end
  return copy
end

---Makes a node an operation, if it and its operands are within the search's reach.
---@param node ldag.Node
---@param copies table<ldag.Node, table|false>
---@return table? copy
local function open(node, copies)
  local copy, operands =
    arithmetic.knows(node.op) and node.op ~= "freeze" and copy_of(node, copies), {}
  for index = 1, copy and #node or 0 do
    operands[index] = copy_of(node[index], copies)
    if not operands[index] or operands[index].is_pointer and node.op ~= "ptradd" then return nil end
  end
  if not copy then return nil end
  copy.uses, copy.flags, copy.depth = node:uses(), {}, node.block.loop_depth
  for _, flag in ipairs(opcodes.by_name[copy.op].flags) do
    copy.flags[#copy.flags + 1] = arithmetic.knows_flag(copy.op, flag) and node[flag] and flag
      or nil
  end
  return table.move(operands, 1, #operands, 1, copy)
end

---@param cut table[] operations, the root first
---@return string? key nil if it has too many inputs
local function key_of(cut)
  local terms, inner_uses, inputs = {}, {}, 0
  for _, node in ipairs(cut) do
    terms[node] = false
    for _, operand in ipairs(node) do
      inner_uses[operand] = (inner_uses[operand] or 0) + 1
    end
  end
  local function term_of(node)
    local term = terms[node]
    if term == false then
      term = { op = node.op, bits = node.bits, flags = node.flags }
      term.is_kept = node ~= cut[1] and node.uses > inner_uses[node]
    elseif not term and not node.value then
      inputs = inputs + 1
      term = { op = node.is_pointer and "pointer" or "input", bits = node.bits, index = inputs }
    end
    terms[node] = term or node
    for index, operand in ipairs(term and not term.index and node or {}) do
      term[index] = term_of(operand)
    end
    return terms[node]
  end
  local root = term_of(cut[1])
  local is_lone_address = root.op == "ptradd" and not cut[2]
  return inputs > 0 and not is_lone_address and inputs <= MAX_INPUTS and expression.encode { root }
    or nil
end

---Notes each connected set of a few operations that ends in `root`, the smaller ones first.
---@param root table
---@param found table<string, ldag.suggest.Found>
local function add_cuts(root, found)
  local cuts, seen, weight = { { root } }, {}, cycles.weight(root.depth)
  for _, cut in ipairs(cuts) do
    local key, members = key_of(cut), {}
    if key and not seen[key] then
      local entry = found[key] or { key = key, count = 0, weight = 0, parts = { cut.parent_key } }
      found[key], seen[key], entry.count, entry.weight =
        entry, true, entry.count + 1, entry.weight + weight
      -- Without its root, it may be an expression of the root's operand.
      local rest = entry.count == 1 and cut[2] and { table.unpack(cut, 2) }
      entry.parts[#entry.parts + 1] = rest and key_of(rest) or nil
    end
    for _, node in ipairs(cut) do
      members[node] = true
    end
    for _, node in ipairs(#cut < MAX_OPERATIONS and cut or {}) do
      for _, operand in ipairs(node) do
        if operand[1] and not members[operand] and #cuts < MAX_CUTS then
          local larger = table.move(cut, 1, #cut, 1, { parent_key = key })
          larger[#larger + 1], members[operand] = operand, true
          table.insert(cuts, larger)
        end
      end
    end
  end
end

---@param module ldag.Module
---@return ldag.suggest.Found[]?, string?
return function(module)
  local found, list = {}, {}
  local visited, problem = module:visit("early", function(graph)
    local copies, operations = {}, {}
    for _, node in ipairs(graph:nodes()) do
      operations[#operations + 1] = open(node, copies)
    end
    for _, root in ipairs(operations) do
      add_cuts(root, found)
    end
  end)
  for _, entry in pairs(found) do
    list[#list + 1] = entry
  end
  return visited and list, problem
end
