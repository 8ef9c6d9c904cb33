-- Compiles a template, in one pass, to code for the stack machine of core/emit/template.c.
local keys = require "ldag.keys"
local place = require "ldag.target.place"
local primitives = require "ldag.target.primitives"
local tokens = require "ldag.target.tokens"

---What the names in a target's templates stand for.
---@class ldag.target.Names
---@field numbers table<string, integer> registers and constants
---@field classes table<string, integer>
---@field routines table<string, { number: integer, count: integer, is_form: boolean }>
---@field relocations table<string, integer>
---@field text fun(text: string): integer

---@class ldag.target.Compiler
---@field names ldag.target.Names
---@field source string
---@field place ldag.target.Place
---@field tokens ldag.target.Token[]
---@field position integer
---@field code integer[]
---@field variables table<string, integer|integer[]> a slot, or those of a bundle's parts
---@field count integer of the variables in scope
---@field most_variables integer
---@field depth integer
---@field deepest integer
---@field reads_when boolean
local Compiler = {}
Compiler.__index = Compiler

local operations = {}
for index, name in ipairs(primitives.operations) do
  operations[name] = index - 1
end

-- Lua's, from the loosest.
local binary = {}
for level, row in ipairs {
  { ["or"] = "or" },
  { ["and"] = "and" },
  { ["=="] = "equal", ["~="] = "unequal", ["<"] = "less", [">"] = "greater" },
  { ["|"] = "or" },
  { ["~"] = "xor" },
  { ["&"] = "and" },
  { ["<<"] = "shift_left", [">>"] = "shift_right" },
  { ["+"] = "add", ["-"] = "subtract" },
  { ["*"] = "multiply", ["//"] = "divide", ["%"] = "remainder" },
} do
  for text, operation in pairs(row) do
    binary[text] = { level = level, operation = operation }
  end
end
binary["<="], binary[">="] =
  { level = 3, operation = "at_most" }, { level = 3, operation = "at_least" }
local LOGICAL, UNARY = 2, 9

local closers = { ["end"] = true, ["else"] = true, ["elseif"] = true }
local openers = { ["if"] = true, ["while"] = true, ["for"] = true }

---@param token ldag.target.Token
---@param format string
---@param ... any
---@return any never
function Compiler:fail(token, format, ...)
  return place.raise(self.place, self.source, token.at, format, ...)
end

---@param ahead? integer
---@return ldag.target.Token
function Compiler:peek(ahead)
  return self.tokens[math.min(self.position + (ahead or 0), #self.tokens)]
end

---@return ldag.target.Token
function Compiler:take()
  self.position = self.position + 1
  return self:peek(-1)
end

---@param text string
---@param ahead? integer
---@return boolean
function Compiler:sees(text, ahead)
  local token = self:peek(ahead)
  return token.text == text and (token.kind == "name" or token.kind == "mark")
end

---@param text string
---@return boolean
function Compiler:accept(text)
  return self:sees(text) and self:take() ~= nil
end

---@param text string
function Compiler:expect(text)
  if not self:accept(text) then self:fail(self:peek(), "expected '%s'", text) end
end

---@param operation string
---@param operand integer
---@param growth integer of the stack
---@return integer index
function Compiler:emit(operation, operand, growth)
  self.code[#self.code + 1] = (operations[operation] | operand << 8) & 0xffffffff
  self.depth = self.depth + growth
  self.deepest = math.max(self.deepest, self.depth)
  return #self.code
end

---@param value integer
function Compiler:number(value)
  if value >= -1 << 23 and value < 1 << 23 then
    self:emit("number", value, 1)
    return
  end
  self:emit("wide_number", 0, 1)
  table.move({ value & 0xffffffff, value >> 32 }, 1, 2, #self.code + 1, self.code)
end

---Aims a jump at the code that comes next.
---@param jump integer
function Compiler:land(jump)
  self.code[jump] = self.code[jump] | #self.code - jump << 8
end

---@param name string
---@return integer slot
function Compiler:declare(name)
  self.variables[name], self.count = self.count, self.count + 1
  self.most_variables = math.max(self.most_variables, self.count)
  return self.count - 1
end

---@param name string
---@param count integer
function Compiler:primitive(name, count)
  self:emit("primitive", primitives.by_name[name].number | count << 8, 1 - count)
end

---@param kind string of the parameter
function Compiler:quoted(kind)
  local token = self:take()
  if token.kind ~= "string" then self:fail(token, "expected a string") end
  local classes = self.names.classes
  self:number(
    kind == "text" and self.names.text(token.text)
      or classes[token.text]
      or self:fail(token, "unknown class '%s'%s", token.text, keys.suggest(token.text, classes))
  )
end

---@return boolean
function Compiler:at_end_of_statement()
  local token = self:peek()
  return token.kind == "line" or token.kind == "end" or token.kind == "name" and closers[token.text]
end

---@param token ldag.target.Token
---@param operation "relocate"|"mark"
---@param count integer of its arguments, which are on the stack
function Compiler:relocation(token, operation, count)
  if count == 1 then self:number(0) end
  if count ~= 1 and count ~= 2 then
    self:fail(token, "a relocation takes a symbol, and perhaps an addend")
  end
  self:emit(operation, self.names.relocations[token.text], operation == "mark" and -2 or -1)
end

---@param parameters? string[] of a primitive
---@param may_link? boolean one of them may be a relocation
---@return integer count
function Compiler:arguments(parameters, may_link)
  if self:sees ")" or self:at_end_of_statement() then return 0 end
  local count = 0
  repeat
    local token, kind = self:peek(), parameters and parameters[count + 1]
    local parts = token.kind == "name" and self.variables[token.text]
    count = count + (type(parts) == "table" and #parts or 1)
    if kind == "text" or kind == "class" then
      self:quoted(kind)
    elseif type(parts) == "table" then
      self:take()
      for _, slot in ipairs(parts) do
        self:emit("get", slot, 1)
      end
    elseif may_link and self.names.relocations[token.text] and self:sees("(", 1) then
      self.position, may_link = self.position + 2, false
      self:relocation(token, "relocate", self:arguments())
      self:expect ")"
    else
      self:expression()
    end
  until not self:accept ","
  return count
end

---@param token ldag.target.Token
---@param given integer
---@param wanted integer
function Compiler:check_count(token, given, wanted)
  if given == wanted then return end
  self:fail(
    token,
    "'%s' takes %d operand%s, not %d",
    token.text,
    wanted,
    wanted == 1 and "" or "s",
    given
  )
end

---Compiles the arguments and the call, which leaves a value.
---@param token ldag.target.Token
function Compiler:call(token)
  local name = token.text
  local routine, primitive = self.names.routines[name], primitives.by_name[name]
  if name == "pick" then
    local count = self:arguments()
    if count < 2 then self:fail(token, "pick takes a number and its choices") end
    self:emit("pick", count - 1, 1 - count)
  elseif routine and not routine.is_form then
    self:check_count(token, self:arguments(), routine.count)
    self:emit("call", routine.number, 1 - routine.count)
  elseif primitive and name ~= "place_label" then
    self:check_count(token, self:arguments(primitive.parameters), #primitive.parameters)
    self:primitive(name, #primitive.parameters)
  elseif routine then
    self:fail(token, "the instruction '%s' gives no value", name)
  elseif self.names.relocations[name] then
    self:fail(token, "a relocation can only be one whole operand of a machine instruction")
  else
    local hint = keys.suggest(name, self.names.routines, primitives.by_name, self.names.relocations)
    self:fail(token, "unknown instruction or function '%s'%s", name, hint)
  end
end

---@param token ldag.target.Token
function Compiler:name(token)
  local name = token.text
  local slot, number = self.variables[name], self.names.numbers[name]
  local primitive = primitives.by_name[name]
  if self:accept "(" then
    self:call(token)
    self:expect ")"
  elseif type(slot) == "table" then
    self:fail(token, "'%s' is a bundle: name one of its parts, after a dot", name)
  elseif slot then
    self:emit("get", slot, 1)
  elseif number then
    self:number(number)
  elseif primitive and #primitive.parameters == 0 then
    self:primitive(name, 0)
  else
    local hint = keys.suggest(name, self.variables, self.names.numbers, primitives.by_name)
    self:fail(token, "unknown name '%s'%s", name, hint)
  end
  self.reads_when = self.reads_when or name == "when" and not slot
end

-- Each is a binary operation with a constant on the left.
local unary = { ["-"] = { 0, "subtract" }, ["~"] = { -1, "xor" }, ["not"] = { 0, "equal" } }

function Compiler:operand()
  local token = self:take()
  local prefix = token.kind ~= "string" and token.kind ~= "routine" and unary[token.text]
  if prefix then
    self:number(prefix[1])
    self:expression(UNARY)
    self:emit(prefix[2], 0, -1)
  elseif token.kind == "number" then
    self:number(math.tointeger(tonumber(token.text)) or self:fail(token, "this is no whole number"))
  elseif token.kind == "routine" then
    local routines = self.names.routines
    local routine = routines[token.text]
      or self:fail(
        token,
        "unknown instruction '%s'%s",
        token.text,
        keys.suggest(token.text, routines)
      )
    self:number(routine.number)
  elseif token.kind == "name" then
    self:name(token)
  elseif token.kind == "mark" and token.text == "(" then
    self:expression()
    self:expect ")"
  else
    self:fail(token, "expected a value")
  end
end

---`and` and `or` give 0 or 1. The left side is on the stack.
---@param operation "and"|"or"
---@param level integer
function Compiler:logical(operation, level)
  self:number(0)
  self:emit(operation == "or" and "equal" or "unequal", 0, -1)
  local decided = self:emit("jump_unless", 0, -1)
  self:expression(level)
  self:number(0)
  self:emit("unequal", 0, -1)
  local done = self:emit("jump", 0, -1)
  self:land(decided)
  self:number(operation == "or" and 1 or 0)
  self:land(done)
end

---@param level? integer it takes the operators that bind more tightly than this
function Compiler:expression(level)
  self:operand()
  while true do
    local operator = binary[self:peek().text]
    if not operator or not self:sees(self:peek().text) or operator.level <= (level or 0) then
      return
    end
    self:take()
    if operator.level <= LOGICAL then
      self:logical(operator.operation, operator.level)
    else
      self:expression(operator.level)
      self:emit(operator.operation, 0, -1)
    end
  end
end

function Compiler:conditional()
  self:expression()
  self:expect "then"
  local skip = self:emit("jump_unless", 0, -1)
  self:block()
  if self:accept "end" then return self:land(skip) end
  local done = self:emit("jump", 0, 0)
  self:land(skip)
  if self:accept "elseif" then
    self:conditional()
  else
    if not self:accept "else" then self:expect "end" end
    self:block()
    self:expect "end"
  end
  self:land(done)
end

---The condition, which began at `start`, is on the stack.
---@param start integer
---@param advance? fun()
function Compiler:loop(start, advance)
  self:expect "do"
  local exit = self:emit("jump_unless", 0, -1)
  self:block()
  self:expect "end"
  if advance then advance() end
  self:emit("jump", start - #self.code - 1, 0)
  self:land(exit)
end

---Compiles `NAME = VALUE`.
---@return string name
function Compiler:binding()
  local token = self:take()
  if token.kind ~= "name" then self:fail(token, "expected a name") end
  self:expect "="
  self:expression()
  return token.text
end

function Compiler:counted_loop()
  self:scope(function()
    local counter = self:declare(self:binding())
    self:emit("set", counter, -1)
    self:expect ","
    self:expression()
    local limit = self:declare ""
    self:emit("set", limit, -1)
    local start = #self.code
    self:emit("get", counter, 1)
    self:emit("get", limit, 1)
    self:emit("at_most", 0, -1)
    self:loop(start, function()
      self:emit("get", counter, 1)
      self:number(1)
      self:emit("add", 0, -1)
      self:emit("set", counter, -1)
    end)
  end)
end

---@param token ldag.target.Token
function Compiler:instruction(token)
  local slot, routine = self.variables[token.text], self.names.routines[token.text]
  if routine and routine.is_form then
    self:check_count(token, self:arguments(nil, true), routine.count)
    self:emit("write", routine.number, -routine.count)
    return
  elseif self.names.relocations[token.text] and not routine then
    return self:relocation(token, "mark", self:arguments())
  elseif math.type(slot) and not routine then
    self:emit("get", slot --[[@as integer]], 1)
    local count = self:arguments(nil, true)
    self:emit("call_value", count, -count)
  else
    self:call(token)
  end
  self:emit("drop", 0, -1)
end

function Compiler:statement()
  local token = self:take()
  local slot = self.variables[token.text] --[[@as integer]]
  if token.kind ~= "name" then
    self:fail(token, "expected an instruction")
  elseif token.text == "if" then
    self:conditional()
  elseif token.text == "while" then
    local start = #self.code
    self:expression()
    self:loop(start)
  elseif token.text == "for" then
    self:counted_loop()
  elseif token.text == "local" then
    self:emit("set", self:declare(self:binding()), -1)
  elseif token.text == "return" then
    local count = self:at_end_of_statement() and 0 or 1
    if count == 1 then self:expression() end
    self:emit("return", count, -count)
  elseif self:accept ":" then
    self:emit("get", slot, 1)
    self:primitive("place_label", 1)
    self:emit("drop", 0, -1)
    return
  elseif self:accept "=" then
    if not math.type(slot) then self:fail(token, "'%s' is no variable", token.text) end
    self:expression()
    self:emit("set", slot, -1)
  else
    self:instruction(token)
  end
  if not self:at_end_of_statement() then self:fail(self:peek(), "expected the end of the line") end
end

---@param compile fun()
function Compiler:scope(compile)
  local outer, count = self.variables, self.count
  self.variables = {}
  for name, slot in pairs(outer) do
    self.variables[name] = slot
  end
  compile()
  self.variables, self.count = outer, count
end

---A label is known in all of its block, and is a new one each time that the block runs.
function Compiler:declare_labels()
  local depth, own = 0, {}
  for ahead = 0, #self.tokens - self.position do
    local token = self:peek(ahead)
    local word = token.kind == "name" and token.text
    if depth == 0 and closers[word] then return end
    depth = depth + (openers[word] and 1 or word == "end" and -1 or 0)
    if word and depth == 0 and self:sees(":", ahead + 1) then
      if own[word] then self:fail(token, "there is a label '%s' already", word) end
      own[word] = true
      self:primitive("new_label", 0)
      self:emit("set", self:declare(word), -1)
    end
  end
end

function Compiler:block()
  self:scope(function()
    self:declare_labels()
    while self:peek().kind == "line" or not self:at_end_of_statement() do
      if self:peek().kind == "line" then
        self:take()
      else
        self:statement()
      end
    end
  end)
end

---@class ldag.target.Compiled
---@field code integer[]
---@field variable_count integer
---@field reads_when boolean

---@param names ldag.target.Names
---@param sequence ldag.target.Sequence a parameter `a.b` is a part of the bundle `a`
---@return ldag.target.Compiled
return function(names, sequence)
  local self = setmetatable({
    names = names,
    source = sequence.text,
    place = sequence.place,
    tokens = tokens(sequence.text),
    position = 1,
    code = {},
    variables = {},
    count = 0,
    most_variables = 0,
    depth = 0,
    deepest = 0,
    reads_when = false,
  }, Compiler)
  for _, parameter in ipairs(sequence.parameters) do
    local slot, bundle = self:declare(parameter), parameter:match "^([^.]*)%."
    if bundle then
      self.variables[bundle] = self.variables[bundle] or {}
      table.insert(self.variables[bundle] --[[@as integer[] ]], slot)
    end
  end
  self:block()
  if self:peek().kind ~= "end" then self:fail(self:peek(), "this closes nothing") end
  self:emit("return", 0, 0)
  if self.most_variables + self.deepest >= primitives.MAX_VALUES then
    self:fail(self.tokens[1], "the template has too many variables")
  end
  return { code = self.code, variable_count = self.most_variables, reads_when = self.reads_when }
end
