-- A rule in the making: a pair, and what has been decided about its flags, constants and types.
local opcodes = require "ldag.opcodes"

---@class ldag.learn.Draft
---@field pair ldag.learn.Pair
---@field dropped table<string, true> flags, as `ID NAME`
---@field captures table<ldag.learn.Node, string> the constants of the pattern that have a name
---@field results table<ldag.learn.Node, string> expressions for the constants of the result
---@field guards string[]
---@field defined table<ldag.learn.Node, true> inputs that must not be poison
---@field fixed table<integer, true> widths that are spelled out
---@field limits table<integer, integer> by width, the most that a guard allows in its place
---@field ties table<ldag.learn.Node, true> whose type must be that of the first with its width
local Draft = {}
Draft.__index = Draft

local INPUT_NAMES = { "x", "y", "z", "u", "v", "w" }
local NODE_NAMES = { "t", "s", "r", "q" }

---@param pair ldag.learn.Pair
---@return ldag.learn.Draft draft of the pair just as it is
function Draft.new(pair)
  local self = { pair = pair, dropped = {}, captures = {}, results = {}, guards = {} }
  self.defined, self.fixed, self.ties, self.limits = {}, {}, {}, {}
  for _, node in ipairs(pair.nodes) do
    self.fixed[node.bits] = true
  end
  return setmetatable(self, Draft)
end

---@return ldag.learn.Draft
function Draft:copy()
  local copy = {}
  for field, value in pairs(self) do
    copy[field] = field == "pair" and value or {}
    for key, item in pairs(field ~= "pair" and value or {}) do
      copy[field][key] = item
    end
  end
  return setmetatable(copy, Draft)
end

---@param node ldag.learn.Node
---@return string[]
function Draft:flags(node)
  local kept = {}
  for _, flag in ipairs(node.flags) do
    kept[#kept + 1] = not self.dropped[node.id .. " " .. flag] and flag or nil
  end
  return kept
end

---@param node ldag.learn.Node
---@return boolean
local function is_cast(node)
  return node.op ~= "input" and opcodes.by_name[node.op].cast or false
end

---The nodes of the pattern whose types the pattern does not derive from one another.
---@param pair ldag.learn.Pair
---@return ldag.learn.Node[]
function Draft.type_owners(pair)
  local leader = {}
  local function find(node)
    return leader[node] and find(leader[node]) or node
  end
  local function join(first, second)
    first, second = find(first), find(second)
    if first.id > second.id then
      first, second = second, first
    end
    if first ~= second then leader[second] = first end
  end
  local owners, is_truth = {}, {}
  for _, node in ipairs(pair.nodes) do
    local model = not is_cast(node) and node or nil
    local typing = node[1] and opcodes.by_name[node.op].typing
    if typing == "compare" or typing == "overflow" then
      model, is_truth[node] = nil, true
    end
    for index, operand in ipairs(node.is_old and node or {}) do
      if node.op == "select" and index == 1 then
        is_truth[operand] = true
      elseif not operand.value then
        model = model or operand
        join(model, operand)
      end
    end
  end
  local taken = {}
  for _, node in ipairs(pair.nodes) do
    taken[find(node)] = taken[find(node)] or is_truth[node] or node.is_pointer
  end
  for _, node in ipairs(pair.nodes) do
    if node.is_old and not node.value and not taken[find(node)] then
      owners[#owners + 1], taken[find(node)] = node, true
    end
  end
  return owners
end

---Names that do not depend on what else is decided.
---@param pair ldag.learn.Pair
---@return table<ldag.learn.Node, string> names
---@return table<integer, string> anchors by width, a name of the pattern that has it
function Draft.names(pair)
  local names, anchors, inputs = { [pair.old] = "n" }, {}, 0
  for _, node in ipairs(pair.nodes) do
    if node.op == "input" then
      inputs = inputs + 1
      names[node] = INPUT_NAMES[inputs] or ("x" .. inputs)
      anchors[node.bits] = anchors[node.bits] or names[node]
    end
  end
  anchors[pair.old.bits] = anchors[pair.old.bits] or "n"
  for _, node in ipairs(pair.nodes) do
    names[node] = names[node] or node[1] and "t" .. node.id or nil
    if node.is_old then anchors[node.bits] = anchors[node.bits] or names[node] end
  end
  return names, anchors
end

---@param node ldag.learn.Node a constant
---@return string
function Draft.literal(node)
  if node.bits == 1 then return node.value == 1 and "true" or "false" end
  local signed = node.value << 64 - node.bits
  signed = signed < 0 and node.value - (1 << node.bits) or node.value
  if signed >= -65536 and signed <= 10000 then return tostring(signed) end
  return ("0x%x"):format(node.value)
end

---@class ldag.learn.Writer
---@field draft ldag.learn.Draft
---@field names table<ldag.learn.Node, string>
---@field anchors table<integer, string>
---@field uses table<ldag.learn.Node, integer>
---@field written table<ldag.learn.Node, true>
---@field clauses string[]
---@field made integer how many operations the result has
local Writer = {}
Writer.__index = Writer

---@param node ldag.learn.Node
---@return string
function Writer:attributes(node)
  local words = self.draft:flags(node)
  words[#words + 1] = node.field and "bits = " .. node.field
  return words[1] and "{" .. table.concat(words, ", ") .. "}" or ""
end

---@param node ldag.learn.Node
---@return boolean
local function is_complement(node)
  return node.op == "bxor" and node.bits == 1 and node[2].value == 1
end

---@param node ldag.learn.Node
---@param user? ldag.learn.Node
---@return string
function Writer:result(node, user)
  local draft = self.draft
  local is_offset = user and user.op == "ptradd"
  local spelled = (draft.fixed[node.bits] or is_offset) and "<i" .. node.bits .. ">"
    or ("<type(%s)>"):format(self.anchors[node.bits])
  if node.value then
    local text = draft.results[node] or draft.captures[node] or Draft.literal(node)
    local is_alone = user and user.op == "select" and user[2].value and user[3].value
    local needs_type = is_alone and user and user ~= draft.pair.new and node == user[2]
    return needs_type and (text:find "^[%w_]+$" and text or "(" .. text .. ")") .. spelled or text
  end
  if node.is_old or self.written[node] then return self.names[node] end
  local operands = {}
  for index, operand in ipairs(node) do
    operands[index] = self:result(operand, node)
  end
  self.made = self.made + 1
  local annotation = is_cast(node) and node ~= draft.pair.new and spelled or ""
  local text = is_complement(node) and ("bnot(%s)"):format(operands[1])
    or ("%s%s%s(%s)"):format(
      node.op,
      self:attributes(node),
      annotation,
      table.concat(operands, ", ")
    )
  if self.uses[node] == 1 then return text end
  self.written[node] = true
  table.insert(self.clauses, ("local %s = %s"):format(self.names[node], text))
  return self.names[node]
end

---@param node ldag.learn.Node
---@param rest string the clauses and the result
---@param owners table<ldag.learn.Node, true> whose type may be spelled out
---@return string
function Writer:pattern(node, rest, owners)
  local draft, name = self.draft, self.names[node]
  if node.value then
    return draft.captures[node] and "#" .. draft.captures[node] or Draft.literal(node)
  end
  if self.written[node] then return name end
  self.written[node] = true
  local is_named = self.uses[node] > 1 or rest:find("%f[%w_]" .. name .. "%f[^%w_]") ~= nil
  local annotation = owners[node] and draft.fixed[node.bits] and "<i" .. node.bits .. ">" or ""
  if not node[1] then return (is_named and name or "_") .. annotation end
  local operands = {}
  for index, operand in ipairs(node) do
    operands[index] = self:pattern(operand, rest, owners)
  end
  -- A result of several operations is shorter only if those that it stands for die.
  local must_die = self.made > 1 and self.uses[node] == 1 and node ~= draft.pair.old
  must_die = must_die and not node.is_kept and not rest:find("%f[%w_]" .. name .. "%f[^%w_]")
  if is_complement(node) and not is_named and not must_die and annotation == "" then
    return ("bnot(%s)"):format(operands[1])
  end
  return ("%s%s%s%s%s(%s)"):format(
    is_named and name .. ":" or "",
    node.op,
    must_die and "!" or "",
    self:attributes(node),
    annotation,
    table.concat(operands, ", ")
  )
end

---@return string[] lines the pattern, the clauses and the result
function Draft:lines()
  local pair, owners, firsts = self.pair, {}, {}
  local writer =
    setmetatable({ draft = self, uses = {}, written = {}, clauses = {}, made = 0 }, Writer)
  writer.names, writer.anchors = Draft.names(pair)
  for _, node in ipairs(pair.nodes) do
    writer.uses[node] = (node == pair.old or node == pair.new) and 1 or 0
    for _, operand in ipairs(node) do
      writer.uses[operand] = writer.uses[operand] + 1
    end
  end
  if pair.new.is_old then writer.uses[pair.new] = writer.uses[pair.new] + 1 end
  local guards = {}
  for _, node in ipairs(Draft.type_owners(pair)) do
    owners[node], firsts[node.bits] = true, firsts[node.bits] or node
    if self.ties[node] and firsts[node.bits] ~= node and not self.fixed[node.bits] then
      local text = "type(%s) == type(%s)"
      table.insert(guards, text:format(writer.names[node], writer.names[firsts[node.bits]]))
    end
  end
  table.move(self.guards, 1, #self.guards, #guards + 1, guards)
  for _, node in ipairs(pair.nodes) do
    guards[#guards + 1] = self.defined[node] and ("well_defined(%s)"):format(writer.names[node])
      or nil
  end
  writer.clauses[1] = guards[1] and "when " .. table.concat(guards, " and ")
  local result = "=> " .. writer:result(pair.new)
  local lines = writer.clauses
  table.insert(lines, result)
  table.insert(lines, 1, writer:pattern(pair.old, table.concat(lines, " "), owners))
  local short, count = {}, 0
  for index, line in ipairs(lines) do
    lines[index] = line:gsub("%f[%w_]t%d+%f[^%w_]", function(name)
      if not short[name] then
        short[name], count = NODE_NAMES[count + 1] or name, count + 1
      end
      return short[name]
    end)
  end
  return lines
end

return Draft
