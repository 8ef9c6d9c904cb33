-- Patterns from which to make graphs for a walker or a pass. A sketch is its `on` with one of each
-- set of alternatives, and with leaves that have grown into what its function looks at. Sketches are
-- changed a little and tried again, above all those that have reached a line which few others have.
local check = require "ldag.rules.check"
local opcodes = require "ldag.opcodes"
local plant = require "ldag.prove.plant"
local scopes = require "ldag.rules.scopes"
local survey = require "ldag.prove.survey"

local MOST_LEAVES, MOST_OBJECTS, SHARED_PERCENT, MOST_VISITS = 14, 2000, 20, 3
local LONGER_PERCENT = 20

---@class ldag.prove.Sketches
---@field words table<string, true> the names and strings in its function, and in all that it refers to
---@field private tree ldag.RuleTree
---@field private random ldag.test.Random
---@field target? string where selected instructions are to be planted
---@field private grafts table<string, ldag.rules.Pattern[]> what a leaf may become, by where it was found
---@field numbers integer[]
---@field private lines table<integer, true> that the function has run since the latest sketch was made
---@field private by_line table<integer, ldag.rules.Pattern[]> negated where it has not fired
---@field private counts table<integer, integer> likewise
---@field private kept ldag.rules.Pattern[][] the lists of `by_line`
local Sketches = {}
Sketches.__index = Sketches

---@param run function
---@return table<string, true>
local function words_of(run)
  local words, objects, seen = {}, { run }, { [_G] = true }
  for _, module in pairs(package.loaded) do
    seen[module] = true
  end
  local function add(value)
    local kind = type(value)
    for word in (kind == "string" and value or ""):gmatch "[$%a_][%w_.]*" do
      words[word] = true
    end
    if (kind == "table" or kind == "function") and not seen[value] and #objects < MOST_OBJECTS then
      seen[value], objects[#objects + 1] = true, value
    end
  end
  for _, object in ipairs(objects) do
    if type(object) == "table" then
      for key, value in next, object do
        add(key)
        add(value)
      end
    elseif not debug.getinfo(object, "S").source:find "ldag/rules/" then
      add(select(2, pcall(string.dump, object, true)))
      for index = 1, debug.getinfo(object, "u").nups do
        add(select(2, debug.getupvalue(object, index)))
      end
    end
  end
  return words
end

---@return ldag.rules.Pattern
local function leaf()
  return { kind = "any" }
end

---@param opcode ldag.Opcode
---@return ldag.rules.Pattern
local function operation(opcode)
  local pattern =
    { kind = "operation", opcodes = { opcode }, flags = {}, clauses = {}, operands = {} }
  for index = 1, opcode.operands < 0 and 2 or opcode.operands do
    pattern.operands[index] = leaf()
  end
  return pattern
end

---@private
---@param tree ldag.RuleTree
---@param source string
function Sketches:learn_from(tree, source)
  for _, part in ipairs(survey.of(tree).parts) do
    if part.kind == "operation" and not part.opcode_of then
      table.insert(self.grafts[source], part)
    end
    if part.kind == "literal" and part.sort == "number" then
      table.insert(self.numbers, part.value)
    end
  end
end

---@param rule_set ldag.RuleSet
---@param subject ldag.test.Subject
---@param run function
---@param random ldag.test.Random
---@return ldag.prove.Sketches
function Sketches.new(rule_set, subject, run, random)
  local self = { tree = subject.tree, random = random, words = words_of(run) }
  self.lines, self.by_line, self.counts, self.kept = {}, {}, {}, {}
  self.grafts, self.numbers = { on = {}, words = {}, defines = {} }, { 0 }
  self.target = subject.phases and subject.phases[1] == "peephole" and subject.target or nil
  setmetatable(self, Sketches)
  self:learn_from(subject.tree, "on")
  for digits in (subject.tree.source.script or ""):gmatch "%f[%w_.]%d%w*" do
    self.numbers[#self.numbers + 1] = math.tointeger(tonumber(digits) or 0)
  end
  local defines, serial = rule_set:all_defines()
  for _, word in ipairs(survey.sorted(self.words)) do
    local opcode = opcodes.by_name[word] or self.target and scopes.instructions(self.target)[word]
    local define = defines[word] and defines[word].is_pattern and defines[word]
    if opcode and opcode.operands ~= 0 and not opcode.effect and not opcode.terminator then
      table.insert(self.grafts.words, operation(opcode))
    elseif define then
      local text = ("%s(%s)"):format(word, ("_"):rep(#define.parameters, ", "))
      local definition = { name = word, kind = "walker", serial = serial, target = subject.target }
      definition.source, definition.phases =
        { text = text, file = word, line = 1 }, subject.phases or {}
      local is_valid, tree = pcall(check.rule, definition, defines)
      if is_valid then self:learn_from(tree, "defines") end
    end
  end
  return self
end

---A copy with one of each set of alternatives. A graft has no names, which are those of another place.
---@private
---@param pattern ldag.rules.Pattern
---@param is_graft? boolean
---@return ldag.rules.Pattern
function Sketches:resolve(pattern, is_graft)
  local kind, random = pattern.kind, self.random
  if kind == "either" then return self:resolve(random:pick(pattern.alternatives), is_graft) end
  if is_graft and (kind == "bind" or kind == "guarded") then
    return self:resolve(pattern.pattern, true)
  end
  local copy = {}
  for key, value in pairs(pattern) do
    copy[key] = value
  end
  copy.pattern = pattern.pattern and self:resolve(pattern.pattern, is_graft)
  if kind ~= "operation" then return copy end
  local opcode = random:pick(pattern.opcodes)
  local count = opcode.operands >= 0 and opcode.operands or #pattern.operands
  if pattern.open and opcode.name == "phi" then count = math.max(count, 2) end
  copy.opcodes, copy.operands, copy.open = { opcode }, {}, pattern.open and opcode.name ~= "phi"
  for index = 1, count do
    copy.operands[index] = self:resolve(pattern.operands[index] or leaf(), is_graft)
  end
  if is_graft then
    copy.clauses, copy.node, copy.opcode_of = {}, nil, nil
  end
  if self.target and opcode["instruction"] and (not copy.immediates or random:chance(15)) then
    copy.immediates = plant.immediates(opcode["instruction"], self.numbers, random)
  end
  return copy
end

---@param pattern ldag.rules.Pattern
---@param places ldag.rules.Pattern[] gains the leaves, as `named` those with a name, as `grown`
---what has grown from one, and as `links` the operations whose operand is one like them
local function find_places(pattern, places)
  if pattern.is_grown then table.insert(places["grown"], pattern) end
  if pattern.kind == "any" then table.insert(places, pattern) end
  if pattern.kind == "bind" and not pattern.repeated and pattern.pattern.kind == "any" then
    table.insert(places["named"], pattern.pattern)
  end
  if pattern.pattern and not pattern.repeated then find_places(pattern.pattern, places) end
  local opcode = pattern.kind == "operation" and pattern.opcodes[1]
  if not opcode or scopes.touches_memory(opcode) and opcode.name ~= "store" then return end
  for index, operand in ipairs(pattern.operands) do
    local field = opcode["instruction"] and opcode["instruction"].operands[index]
    local is_address = opcode.name == "store" and index == 2
    if not is_address and (not field or field.kind == "register") then
      find_places(operand, places)
      while operand.pattern and not operand.repeated do
        operand = operand.pattern
      end
      local is_link = operand.kind == "operation" and operand.opcodes[1] == opcode
      if is_link and opcode.operands == 2 then table.insert(places["links"], operand) end
    end
  end
end

---@private
---@return ldag.rules.Pattern
function Sketches:graft()
  local list = self.grafts[self.random:pick { "on", "words", "words", "defines" }]
  if not self.target and self.random:chance(20) then
    local small = { kind = "literal", sort = "number", value = self.random:between(-1, 2) }
    return self.random:pick { { kind = "constant" }, { kind = "integer", value = small } }
  end
  list = list[1] and list or self.grafts.on
  return list[1] and self.random:pick(list) or leaf()
end

---@private
---@param sketch ldag.rules.Pattern
function Sketches:change(sketch)
  local random, places = self.random, { grown = {}, named = {}, links = {} }
  find_places(sketch, places)
  local function put(place, graft)
    local new = self:resolve(graft, true)
    for key in pairs(place) do
      place[key] = nil
    end
    for key, value in pairs(new) do
      place[key] = value
    end
    place.is_grown = true
  end
  if
    places.links[1]
    and not self.target
    and #places < MOST_LEAVES
    and random:chance(LONGER_PERCENT)
  then
    -- Walkers follow chains, so one gets longer and keeps its end.
    local link = random:pick(places.links)
    local rest = operation(link.opcodes[1])
    rest.operands, link.operands = link.operands, { rest, leaf() }
  elseif places[2] and not self.target and random:chance(SHARED_PERCENT) then
    -- Walkers look for a value that comes twice, and most often for a capture.
    local variable, first = {}, places.named[1] and random:chance(70) and random:pick(places.named)
    for _, place in ipairs { first or random:pick(places), random:pick(places) } do
      place.kind, place.pattern, place.variable, place.repeated = "bind", leaf(), variable, true
      place.is_grown = true
    end
  elseif places.grown[1] and (random:chance(35) or not places[1] or #places > MOST_LEAVES) then
    put(random:pick(places.grown), random:chance(25) and leaf() or self:graft())
  elseif places[1] then
    -- Walkers look for trees whose leaves are all alike.
    local graft = self:graft()
    for _, place in ipairs(random:chance(30) and places or { random:pick(places) }) do
      put(place, graft)
    end
  end
end

---@return ldag.rules.Pattern sketch
---@return ldag.RuleTree tree that the maker of graphs can follow
function Sketches:next()
  local random = self.random
  self.lines = {}
  local earlier = self.kept[1] and random:chance(75) and random:pick(random:pick(self.kept))
  local sketch = self:resolve(earlier or self.tree.pattern)
  for _ = 1, random:pick(earlier and { 0, 0, 1, 1, 2 } or { 0, 0, 1, 1, 2, 3 }) do
    self:change(sketch)
  end
  local pattern = self.target and plant.mark(sketch, self.target) or sketch
  local words, tree = self.words, { pattern = pattern }
  tree.follows_stores = not self.target
    and (words.previous_effect or words.previous_store or words.reaching_store)
  return sketch, setmetatable(tree, { __index = self.tree })
end

---A line that one call reaches again counts as another line, since the walk has then gone deeper.
---@param run function
---@return function run the same, which notes the lines that it reaches
function Sketches:traced(run)
  local visits
  local function note(_, line)
    visits[line] = math.min((visits[line] or 0) + 1, MOST_VISITS)
    self.lines[line * MOST_VISITS + visits[line]] = true
  end
  local guard = setmetatable({}, {
    __close = function()
      debug.sethook()
    end,
  })
  return function(...)
    local _ <close> = guard
    visits = {}
    debug.sethook(note, "l")
    return run(...)
  end
end

---@param sketch ldag.rules.Pattern the latest
---@param has_fired boolean
---@return integer count of the graphs that have reached the rarest of its lines, with the same outcome
function Sketches:keep(sketch, has_fired)
  local rarest, counts = nil, self.counts
  self.lines[1] = has_fired or nil
  for _, line in ipairs(survey.sorted(self.lines)) do
    line = has_fired and line or -line
    counts[line] = (counts[line] or 0) + 1
    if not rarest or counts[line] < counts[rarest] then rarest = line end
  end
  if not rarest then return 0 end
  if not self.by_line[rarest] then
    self.by_line[rarest] = {}
    table.insert(self.kept, self.by_line[rarest])
  end
  table.insert(self.by_line[rarest], sketch)
  return counts[rarest]
end

return Sketches
