-- Compiles the `AssemblyRules` of core/target/assembly.h from a description's `inline_assembly`.
local keys = require "ldag.keys"

local holdings =
  { nowhere = 0, register = 1, memory = 2, number = 3, symbol = 4, at_symbol = 5, zero = 6 }
local LARGEST_SIZE_LOG2 = 5

---@class ldag.target.AssemblyCompiler
---@field subject ldag.target.Subject
---@field texts string[]
---@field offsets table<string, integer>
---@field size integer
---@field constraints table[]
local Compiler = {}
Compiler.__index = Compiler

---@param text? string
---@return integer offset
function Compiler:text(text)
  if text and not self.offsets[text] then
    table.insert(self.texts, text)
    self.offsets[text], self.size = self.size, self.size + #text + 1
  end
  return self.offsets[text or ""]
end

local way_shape = {
  held = "string",
  classes = "string[]?",
  registers = "string[]?",
  minimum = "integer?",
  maximum = "integer?",
  multiple = "integer?",
  unchecked = "boolean?",
  frame = "boolean?",
  symbol = "boolean?",
  named = "string?",
  before = "string?",
  after = "string?",
  discard = "string?",
  spelling = "string?",
  depth = "integer?",
  bytes = "integer?",
}

---@param name string
---@param way ldag.ConstraintWay
function Compiler:add_way(name, way)
  local subject = self.subject
  subject:check(way, way_shape, ("the constraint '%s'"):format(name), name)
  local classes, members = 0, {}
  for _, class in ipairs(way.classes or {}) do
    local order = subject.description.classes[subject:class(class) + 1].order
    classes = classes | 1 << subject:class(class)
    if not way.registers then table.move(order, 1, #order, #members + 1, members) end
  end
  local is_memory = way.held == "memory"
  if (is_memory or way.held == "register") and classes == 0 then
    subject:fail(name, "the constraint '%s' needs 'classes'", name)
  end
  local record = {
    name = self:text(name),
    holding = subject:within(subject:find(holdings, way.held, "way to hold"), 0, 4, "held"),
    classes = classes,
    registers = subject:register_set(way.registers or members),
    minimum = way.minimum or is_memory and 0 or math.mininteger,
    maximum = way.maximum or is_memory and 0 or math.maxinteger,
    multiple = subject:within(way.multiple or 1, 1, 1 << 31, "multiple"),
    depth = subject:within(way.depth or 0, 0, 8, "depth"),
    bytes = subject:within(way.bytes or 0, 0, 16, "bytes"),
    named = subject:register(way.named),
    takes_frame = way.frame,
    takes_symbol = way.symbol,
    is_unchecked = way.unchecked,
  }
  for key in ("before after discard spelling"):gmatch "%a+" do
    record[key] = self:text(way[key])
  end
  table.insert(self.constraints, record)
end

---@param list string[]
---@param item string
---@return boolean
local function has(list, item)
  for _, member in ipairs(list) do
    if member == item then return true end
  end
  return false
end

---A value gets to a register that its class lacks by way of one that it has.
---@param name string
---@param register string
---@param moves table<string, ldag.AssemblyMove>
function Compiler:add_register(name, register, moves)
  local direct = {}
  for _, class in ipairs(self.subject.description.classes) do
    if has(class.order, register) then table.insert(direct, class.name) end
  end
  local count = #self.constraints
  if direct[1] then
    self:add_way(name, { held = "register", classes = direct, registers = { register } })
  end
  for class, move in keys.sorted(moves) do
    if has(move.registers, register) then
      self:add_way(name, {
        held = "register",
        classes = { class },
        named = register,
        before = (move.text:gsub("%u+", { TO = "1", FROM = "0" })),
        after = (move.text:gsub("%u+", { TO = "0", FROM = "1" })),
      })
    end
  end
  if count == #self.constraints then
    self.subject:fail(register, "'%s' is in no class, and has no move", register)
  end
end

---@param spell string|fun(register: string, bytes: integer): string?
---@param bytes integer
---@return string
function Compiler:register_lines(spell, bytes)
  local lines = {}
  for index, register in ipairs(self.subject.description.registers) do
    lines[index] = type(spell) == "string" and spell or spell(register, bytes) or "?"
  end
  return table.concat(lines, "\n")
end

---What a modifier does not mention is written as without it.
---@param spellings table[]
---@param letter string
---@param own ldag.AssemblyModifier
---@param plain ldag.AssemblyModifier
function Compiler:add_modifier(spellings, letter, own, plain)
  for held, holding in keys.sorted(holdings) do
    local given = own[held]
    if given == nil and held == "zero" then given = own.number end
    if given == nil then given = plain[held] or held == "zero" and plain.number end
    local last
    for size = 0, given and (held == "register" and LARGEST_SIZE_LOG2 or 0) or -1 do
      local text = self:text(held == "register" and self:register_lines(given, 1 << size) or given)
      if not last or last.text ~= text then
        last = { text = text, modifier = letter:byte(), holding = holding, sizes = 0 }
        last.is_second = own.second
        table.insert(spellings, last)
      end
      last.sizes = last.sizes | 1 << size
    end
  end
end

local dialect_shape = {
  modifiers = "table",
  variant = "integer?",
  before = "string?",
  after = "string?",
  dollar = "string?",
  directive = "string?",
}

---@param dialect ldag.AssemblyDialect
---@return table
function Compiler:dialect(dialect)
  self.subject:check(dialect, dialect_shape, "a dialect", "dialects")
  local spellings = {}
  local plain = self.subject:find(dialect.modifiers, "", "modifier")
  for letter, modifier in keys.sorted(dialect.modifiers) do
    self:add_modifier(spellings, letter, modifier, plain)
  end
  return {
    spellings = spellings,
    spelling_count = #spellings,
    variant = dialect.variant,
    before = self:text(dialect.before),
    after = self:text(dialect.after),
    dollar = self:text(dialect.dollar or "$"),
    directive = self:text(dialect.directive),
  }
end

local shape = {
  constraints = "table",
  names = "table",
  moves = "table?",
  dialects = "table[]",
  comment = "string",
  load_number = "string",
  preamble = "string?",
}

---@param subject ldag.target.Subject
---@return table[]? rules a list of one `AssemblyRules`, if the target has any
return function(subject)
  local given = subject.description.inline_assembly
  if not given then return nil end
  subject:check(given, shape, "'inline_assembly'", "inline_assembly")
  local self = { subject = subject, texts = { "" }, offsets = { [""] = 0 }, size = 1 }
  self.constraints = {}
  setmetatable(self, Compiler)
  for name, ways in keys.sorted(given.constraints) do
    for _, way in ipairs(ways) do
      self:add_way(name, way)
    end
  end
  for name, register in keys.sorted(given.names) do
    if register then
      self:add_register("{" .. name .. "}", register, given.moves or {})
    else
      self:add_way("{" .. name .. "}", { held = "nowhere" })
    end
  end
  local rules = { constraints = self.constraints, constraint_count = #self.constraints }
  rules.dialects = { self:dialect(given.dialects[1]) }
  rules.dialects[2] = given.dialects[2] and self:dialect(given.dialects[2])
  for key in ("preamble comment load_number"):gmatch "%S+" do
    rules[key] = self:text(given[key])
  end
  rules.text = table.concat(self.texts, "\0")
  return { rules }
end
