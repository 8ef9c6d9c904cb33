-- The functions `@src` and `@tgt` as two expressions that share what they have in common.
local opcodes = require "ldag.opcodes"
local types = require "ldag.prove.types"

---@class ldag.learn.Node
---@field id integer its place in the pair
---@field op string an opcode's name, or "input"
---@field bits integer of one lane
---@field flags string[]
---@field value? integer of a constant, as unsigned
---@field field? integer the `bits` of `sext_inreg` and its like
---@field key string equal for equal expressions
---@field is_pointer boolean
---@field is_old? boolean it is part of `@src`
---@field is_defined? boolean an input that is `noundef`
---@field is_kept? boolean `@src` passes it to a function, so it has another use
---@field index? integer of an input that is a parameter, from 0
---@field [integer] ldag.learn.Node

---@class ldag.learn.Pair
---@field old ldag.learn.Node
---@field new ldag.learn.Node
---@field nodes ldag.learn.Node[] operands first, and those of `@src` before the others

local MAX_NODES = 40

-- stylua: ignore
local lanewise = {
  integer = true, compare = true, overflow = true, select = true, extend = true, truncate = true,
  ptradd = true,
}

---@param node ldag.Node
---@return boolean
local function is_integer(node)
  return node.type == "ptr" or types.is_integer(types.parse(node.type) or types.VOID)
end

---@param node ldag.Node
---@return boolean
local function is_operation(node)
  if not lanewise[opcodes.by_name[node.op].typing] and node.op ~= "freeze" then return false end
  for index = 1, #node do
    if not is_integer(node[index]) then return false end
  end
  return true
end

---What stands for a value that is not looked into, such as a load.
---@param node ldag.Node
---@return string
local function input_key(node)
  if node.op == "parameter" then return ("%s %d"):format(node.type, node.index) end
  local parts = { node.op, node.type, #node == 0 and tostring(node) or node.index or "" }
  for index = 1, #node do
    parts[#parts + 1] = input_key(node[index])
  end
  return "(" .. table.concat(parts, " ") .. ")"
end

---@param pair table
---@param node ldag.Node
---@param seen table<ldag.Node, ldag.learn.Node>
---@return ldag.learn.Node
local function copy(pair, node, seen)
  if seen[node] then return seen[node] end
  local made = { op = node.op, bits = node:width(), flags = {}, field = node.bits }
  made.is_pointer = node.type == "ptr"
  if made.bits > 64 then error("it has an integer of more than 64 bits", 0) end
  if node.op == "const" and not made.is_pointer then
    made.value = node:unsigned()
    made.key = ("%d:%d"):format(made.bits, made.value)
  elseif not node.block then
    error(("it has the constant %s, which is not one integer"):format(tostring(node)), 0)
  elseif is_operation(node) then
    local parts = {}
    for _, flag in ipairs(node.op ~= "select" and opcodes.by_name[node.op].flags or {}) do
      made.flags[#made.flags + 1] = node[flag] and flag or nil
    end
    pair.visits = pair.visits + 1
    if pair.visits > 2 * MAX_NODES then
      error(("it has more than %d operations"):format(2 * MAX_NODES), 0)
    end
    for index = 1, #node do
      made[index] = copy(pair, node[index], seen)
      parts[index] = made[index].id
    end
    made.key = ("%s %d %s %s"):format(made.op, made.bits, made.field, table.concat(parts, " "))
  else
    made.op, made.field, made.key = "input", nil, input_key(node)
    made.index = node.op == "parameter" and node.index or nil
    made.is_defined = pair.defined[made.index]
  end
  -- A node of `@tgt` may be one of `@src` that has other flags.
  made.key = made.key .. (pair.old and pair.rebuilds and made[1] and " anew" or "")
  local known = pair.by_key[made.key]
  if known and table.concat(known.flags) ~= table.concat(made.flags) then
    made.key = made.key .. " " .. table.concat(made.flags)
    known = pair.by_key[made.key]
  end
  if not known then
    if pair.old and made.op == "input" then
      error(("@tgt uses %s, and @src does not"):format(tostring(node)), 0)
    end
    made.id, made.is_old = #pair.nodes + 1, not pair.old
    pair.nodes[made.id], pair.by_key[made.key] = made, made
  end
  seen[node] = known or made
  return seen[node]
end

---@param pair table
---@param graph ldag.Graph
---@return ldag.learn.Node
local function copy_function(pair, graph)
  local blocks = graph:blocks()
  local last = blocks[1].terminator
  if blocks[2] or last.op ~= "ret" or #last ~= 1 or not is_integer(last[1]) then
    error(("@%s must be one block that returns an integer or a pointer"):format(graph.name), 0)
  end
  local seen = {}
  local root = copy(pair, last[1], seen)
  for _, node in ipairs(blocks[1]:nodes()) do
    -- Reports show that a value has another use by passing it to a function.
    local is_use = node.op == "call" and node:uses() == 0
    if node.effect and node ~= last and not is_use then
      error(("@%s has an effect, %s"):format(graph.name, node.op), 0)
    end
    pair.has_calls = pair.has_calls or is_use
    for index = 2, is_use and not pair.old and #node or 0 do
      if seen[node[index]] then seen[node[index]].is_kept = true end
    end
  end
  for node, made in pairs(pair.has_calls and seen or {}) do
    if made.op == "input" and node.op ~= "parameter" then
      error(
        ("@%s has both a call and a value that is not computed from its parameters"):format(
          graph.name
        ),
        0
      )
    end
  end
  return root
end

---@param text string
---@return table<integer, true> indices of the parameters of `@src` that are `noundef`
local function defined_parameters(text)
  local list, defined, index = text:match "define[^\n]*@src(%b())" or "()", {}, 0
  for parameter in (list:sub(2, -2):gsub("%b()", "") .. ","):gmatch "(.-)," do
    defined[index], index = parameter:find "%f[%w]noundef%f[%W]" and true, index + 1
  end
  return defined
end

---@param backend ldag.Backend without combines
---@param text string
---@param name string for messages
---@param rebuilds? boolean `@tgt` shares no operation with `@src`
---@return ldag.learn.Pair?
---@return string? problem
return function(backend, text, name, rebuilds)
  local module, problem = backend:parse(text, name)
  if not module then return nil, problem end
  local pair = { nodes = {}, by_key = {}, visits = 0, defined = defined_parameters(text) }
  pair.rebuilds = rebuilds
  for _, side in ipairs { { "old", "src" }, { "new", "tgt" } } do
    local finished, result = true, nil
    local visited, failure = module:visit("promote", function(graph)
      if graph.name == side[2] then
        finished, result = pcall(copy_function, pair, graph)
      end
    end)
    if not visited then return nil, failure end
    if not result then return nil, ("%s: no function @%s is defined"):format(name, side[2]) end
    if not finished then return nil, ("%s: %s"):format(name, result) end
    pair[side[1]] = result
  end
  if not pair.old[1] then return nil, name .. ": @src has no integer operation at its end" end
  if pair.old == pair.new then return nil, name .. ": @src and @tgt are the same" end
  if pair.old.bits ~= pair.new.bits or pair.old.is_pointer ~= pair.new.is_pointer then
    return nil, name .. ": @src and @tgt differ in type"
  end
  return pair
end
