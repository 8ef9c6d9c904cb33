-- Runs a script in its own environment, and compiles each rule as it is declared. Nothing changes
-- outside the returned table, so a script with a mistake leaves no trace.
local Family = require "ldag.rules.families"
local check = require "ldag.rules.check"
local compile = require "ldag.rules.compile"
local core = require "ldag.core"
local define_calls = require "ldag.rules.define_calls"
local grammar = require "ldag.rules.grammar"
local image = require "ldag.rules.image"
local keys = require "ldag.keys"
local mistake = require "ldag.rules.mistake"
local opcodes = require "ldag.opcodes"
local pipeline = require "ldag.rules.pipeline"

---What the scripts before this one have declared.
---@class ldag.Library
---@field defines table<string, ldag.rules.Define>
---@field serial integer how many defines there have been
---@field find fun(name: string): { phase_mask: integer, target?: string, file: string, line: integer }?
---@field names fun(): table<string, any>
---@field select fun(glob: string, names: table<string, any>, passes: ldag.Pipeline): string[]?, string?
---@field pipeline fun(): ldag.Pipeline
---@field descriptions? table<string, ldag.TargetDescription> of targets that are not as they were built
---@field folder? ldag.target.Folder that is the back end's target
---@field is_of_folder boolean these are that folder's own rules

---@class ldag.rules.Script
---@field file string
---@field chunk_name string
---@field text string without a byte order mark, and with plain line ends
---@field library ldag.Library
---@field definitions ldag.Definition[] new rules, and overrides of other scripts' rules
---@field own table<string, integer> their places, by name
---@field disabled string[]
---@field defines table<string, ldag.rules.Define>
---@field serial integer
---@field phase_mask integer
---@field passes? ldag.Pipeline a copy of the library's, once the script has asked for it
---@field target? string
---@field descriptions table<string, ldag.TargetDescription> of the targets that it adds instructions to
---@field images string[] of those
---@field unfinished? ldag.Source a declaration that has not had its body yet
---@field family ldag.rules.Family
---@field has_family_of_functions? boolean a walker or a pass is declared within one
---@field chunk function
local Script = {}
Script.__index = Script

local script = {}

---The opcodes that a rule's root may have, as the words of `RuleRecord.roots`.
---@param tree ldag.RuleTree
---@return string
local function root_codes(tree)
  local codes, seen = {}, {}
  for _, opcode in ipairs(tree.root.opcodes or opcodes.list) do
    local is_possible = tree.root.opcodes or not (opcode.floating or opcode.effect)
    if is_possible and not seen[opcode] then
      codes[#codes + 1], seen[opcode] = opcode.code, true
    end
  end
  return string.pack(("I2"):rep(#codes + 1), #codes, table.unpack(codes))
end

---@param definition ldag.Definition
---@param defines table<string, ldag.rules.Define>
---@param explains? boolean
---@return ldag.Definition
---@return ldag.RuleTree
function script.compile(definition, defines, explains)
  local spans = explains and {} or nil
  local tree = check.rule(definition, defines, spans)
  definition.code, definition.sites = compile(tree, spans)
  definition.roots = root_codes(tree)
  local target = definition.description
    or definition.target and require("ldag.targets." .. definition.target)
  definition.features = target and require "ldag.rules.needs"(target, tree)
  return definition, tree
end

---Compiles a pattern with clauses that belongs to no rule. Without a target, one with instructions is
---compiled for each target that has them.
---@param text string
---@param defines table<string, ldag.rules.Define>
---@param serial integer how many of them it sees
---@param target? string
---@param inputs? string[] the kinds of the values that its caller gives it
---@return string? image for `core.rules_match`
---@return any tree or the problem
function script.compile_lone(text, defines, serial, target, inputs)
  local targets = { target or false }
  for name in keys.sorted(not target and core.rules_targets() or {}) do
    targets[#targets + 1] = name
  end
  local source = { text = text, script = text, file = "pattern", line = 1 }
  local definitions, problem, tree = {}, nil, nil
  for _, name in ipairs(targets) do
    local definition = { name = "pattern", kind = "walker", source = source, serial = serial }
    definition.phases, definition.phase_mask, definition.target = image.phases, 0, name or nil
    definition.inputs = inputs
    local compiled, thrown, checked = pcall(script.compile, definition, defines)
    if compiled then
      definitions[#definitions + 1], tree = definition, checked
      if not name then break end
    elseif not mistake.is(thrown) then
      error(thrown, 0)
    elseif not problem or thrown.at >= problem.at then
      problem = thrown
    end
  end
  if not definitions[1] then return nil, inputs and assert(problem).message or tostring(problem) end
  return image.write(definitions), tree
end

---The line that the script itself is running, even if it has called into another file.
---@return integer
function Script:current_line()
  for level = 3, math.huge do
    local frame = debug.getinfo(level, "Sl")
    if not frame then break end
    if frame.source == self.chunk_name then return frame.currentline end
  end
  return 1
end

---@param text any
---@param line? integer
---@return ldag.Source
function Script:place(text, line)
  return { text = text, file = self.file, script = self.text, line = line or self:current_line() }
end

---@param text any
---@param what string
---@param line? integer of the declaration that this is the body of; without one, it is a name
---@return ldag.Source
function Script:source(text, what, line)
  local source = self:place(text, line)
  if type(text) ~= "string" then
    source.text = ""
    mistake.raise(source, 1, "%s must be a string, not %s", what, type(text))
  end
  return self.family:fill(source, not line)
end

---Returns the function that takes a declaration's body.
---@param header ldag.Source
---@param finish fun(body: any)
---@return fun(body: any)
function Script:await_body(header, finish)
  self:check_finished()
  self.unfinished = header
  return function(body)
    self.unfinished = nil
    if self.family.row and type(body) == "table" then self.has_family_of_functions = true end
    finish(body)
  end
end

function Script:check_finished()
  local header = self.unfinished
  if header then mistake.raise(header, 1, "'%s' has no body", header.text) end
end

---@param header ldag.Source
---@param body any
---@param phase_mask integer
---@param target? string
---@return ldag.Definition
function Script:definition(header, body, phase_mask, target)
  local definition = { name = header.text, target = target, serial = self.serial }
  definition.phase_mask, definition.description = phase_mask, self.descriptions[target]
  definition.phases = select(2, (self.passes or self.library.pipeline()):phases_of(phase_mask))
  if type(body) == "table" then
    local unknown = keys.unknown(body, { on = true, run = true }, "key")
    if unknown then mistake.raise(header, 1, "the walker '%s' has an %s", header.text, unknown) end
    if type(body.run) ~= "function" then
      mistake.raise(header, 1, "the walker '%s' needs a function 'run'", header.text)
    end
    definition.kind, definition.run = "walker", body.run
    definition.source = self:source(body.on, "a walker's 'on'", header.line)
  else
    definition.kind, definition.source = "rule", self:source(body, "a rule's text", header.line)
  end
  return (script.compile(definition, self.defines))
end

---A pattern with its clauses, as a pass has one.
---@param source ldag.Source
---@param phases string[]
---@param target? string
---@return ldag.Definition
function Script:pattern(source, phases, target)
  local definition = { name = "pattern", kind = "walker", source = source, serial = self.serial }
  definition.phases, definition.phase_mask, definition.target = phases, 0, target
  definition.description = self.descriptions[target]
  return (script.compile(definition, self.defines))
end

---@return ldag.Pipeline passes which the script may change
function Script:pipeline()
  self.passes = self.passes or pipeline.new(self.library.pipeline())
  return self.passes
end

---@param name any
---@param what string
---@return ldag.Source
function Script:new_name(name, what)
  local header = self:source(name, what)
  if not header.text:find "^[^%c%s]+$" then
    mistake.raise(header, 1, "%s cannot be empty or hold spaces", what)
  end
  return header
end

---@param name any
function Script:declare_pass(name)
  local header = self:new_name(name, "a pass's name")
  name = header.text
  local own = self.definitions[self.own[name]]
  local other = self:pipeline():find(name) or own and own.source or self.library.find(name)
  if other then
    local message = "duplicate name '%s': it is at %s:%d; use 'override' to replace it"
    mistake.raise(header, 1, message, name, other.file, other.line)
  end
  return self:await_body(header, function(body)
    -- A helper may have given the name, but the body is where the pass is described.
    header.line = self:current_line()
    require("ldag.rules.declare_pass").new(self, header, body)
  end)
end

---@return table<string, any>
function Script:rule_names()
  local names = self.library.names()
  for name in pairs(self.own) do
    names[name] = self.definitions[self.own[name]]
  end
  return names
end

---@param kind "rule"|"walker"
---@param name any
function Script:declare(kind, name)
  local header, folder = self:new_name(name, "a rule's name"), self.library.folder
  -- A copy of a stock target has the names of that one's rules.
  if folder and self.library.is_of_folder and core.rules_targets()[folder.own_name] then
    header.text = folder.path:match "([^/]*)/*$" .. "/" .. header.text
  end
  name = header.text
  local own = self.definitions[self.own[name]]
  local other = own and own.source or self.library.find(name)
  if other then
    local message = "duplicate rule name '%s': it is at %s:%d; use 'override' to replace it"
    mistake.raise(header, 1, message, name, other.file, other.line)
  end
  return self:await_body(header, function(body)
    if (kind == "walker") ~= (type(body) == "table") then
      local needed = kind == "walker" and "a table with 'on' and 'run'" or "a string"
      mistake.raise(header, 1, "the %s '%s' needs %s", kind, name, needed)
    end
    self.definitions[#self.definitions + 1] =
      self:definition(header, body, self.phase_mask, self.target)
    self.own[name] = #self.definitions
  end)
end

---@param name any
function Script:override(name)
  local header = self:source(name, "a rule's name")
  name = header.text
  local old = self.definitions[self.own[name]] or self.library.find(name)
  if not old and self:pipeline():find(name) then
    return self:await_body(header, function(body)
      require("ldag.rules.declare_pass").override(self, header, body)
    end)
  elseif not old then
    local hint = keys.suggest(name, self:rule_names(), self:pipeline():by_name())
    mistake.raise(header, 1, "unknown rule '%s'%s", name, hint)
  end
  return self:await_body(header, function(body)
    local definition = self:definition(header, body, old.phase_mask, old.target)
    definition.replaces = not self.own[name] or old.replaces
    self.own[name] = self.own[name] or #self.definitions + 1
    self.definitions[self.own[name]] = definition
  end)
end

---@param text any
---@param is_pattern boolean
function Script:define(text, is_pattern)
  local header = self:source(text, "a define's name")
  local name, parameters = grammar.parse_header(header)
  local shadowed = self.defines[name]
  if check.is_reserved(name) then
    mistake.raise(header, 1, "'%s' is an opcode or a function already", name)
  elseif shadowed and shadowed.serial > self.library.serial then
    mistake.raise(header, 1, "'%s' is already defined, at line %d", name, shadowed.source.line)
  end
  return self:await_body(header, function(body)
    local define = { name = name, parameters = parameters, is_pattern = is_pattern }
    define.source = self:source(body, "a define's text", header.line)
    define.serial, define.shadowed = self.serial + 1, shadowed
    check.define(define, self.defines)
    self.defines[name], self.serial = define, define.serial
  end)
end

---@param ... any
function Script:disable(...)
  for index = 1, math.max(1, select("#", ...)) do
    local glob = self:source(select(index, ...) or false, "what to disable")
    local names, problem = self.library.select(glob.text, self:rule_names(), self:pipeline())
    if not names then mistake.raise(glob, 1, "%s", problem) end
    table.move(names, 1, #names, #self.disabled + 1, self.disabled)
  end
end

---@param ... any
function Script:set_phases(...)
  local phases, bits, mask = { ... }, (self.passes or self.library.pipeline()):phase_bits(), 0
  for index = 1, math.max(1, select("#", ...)) do
    local phase = self:source(phases[index], "a phase")
    if not bits[phase.text] then
      mistake.raise(phase, 1, "unknown phase '%s'%s", phase.text, keys.suggest(phase.text, bits))
    end
    mask = mask | bits[phase.text]
  end
  self.phase_mask = mask
end

---@param name any nil or "*" for every target
function Script:set_target(name)
  self.target = nil
  if name == nil or name == "*" then return end
  local source, known = self:source(name, "a target"), core.rules_targets()
  local folder = self.library.folder
  name = folder and source.text == folder.own_name and folder.path or source.text
  if not known[name] and not self.descriptions[name] then
    mistake.raise(source, 1, "unknown target '%s'%s", name, mistake.suggest(name, known))
  end
  if folder and self.library.is_of_folder and name ~= folder.path then
    mistake.raise(source, 1, "init.lua names this target '%s', not '%s'", folder.own_name, name)
  end
  self.target = name
end

---@param syntax any
function Script:declare_instruction(syntax)
  local header, target = self:source(syntax, "an instruction's syntax"), self.target
  if not target or not self.library.descriptions then
    mistake.raise(header, 1, "an instruction needs a target: put 'target \"NAME\"' before")
  end
  return self:await_body(header, function(body)
    local addition = require "ldag.target.addition"
    local fork = addition.fork(self.descriptions[target] or require("ldag.targets." .. target))
    addition.declare(fork, header.text, body, header --[[@as ldag.target.Place]])
    local added = fork.instructions[#fork.instructions]
    if added.meaning then require "ldag.prove.meaning"(assert(target), added) end
    self.descriptions[assert(target)] = fork
  end)
end

---@return table
function Script:environment()
  ---@param method function
  ---@param first? any
  local function bound(method, first)
    return function(...)
      if first then return method(self, first, ...) end
      return method(self, ...)
    end
  end
  return setmetatable({
    rule = bound(self.declare, "rule"),
    walker = bound(self.declare, "walker"),
    pass = bound(self.declare_pass),
    instruction = bound(self.declare_instruction),
    override = bound(self.override),
    disable = bound(self.disable),
    phase = bound(self.set_phases),
    target = bound(self.set_target),
    define = define_calls.new(bound(self.define), function()
      return self.defines
    end, {}),
    each = self.family:declaration(bound(self.place)),
    -- The order of rules decides which one fires, so it must not change from run to run.
    pairs = keys.sorted,
  }, { __index = _G })
end

---Lua's own errors get the same form as mistakes. Lua shortens long file names, and knows no column.
---@param problem any
---@param line integer
---@return string
function Script:describe_error(problem, line)
  if mistake.is(problem) then return tostring(problem) end
  local message = tostring(problem)
  local prefix = debug.getinfo(load("", self.chunk_name) --[[@as function]], "S").short_src .. ":"
  if message:sub(1, #prefix) == prefix then
    local number, rest = message:match("^(%d+): (.*)", #prefix + 1)
    line, message = tonumber(number) --[[@as integer]] or line, rest or message
  end
  local source = { text = message:match "near '(.+)'$" or "", script = self.text, line = line }
  local found_line, column = mistake.locate(source --[[@as ldag.Source]], 1)
  return ("%s:%d:%d: %s"):format(self.file, line, found_line == line and column or 1, message)
end

---@param text string
---@param file string
---@param library ldag.Library
---@return ldag.rules.Script?
---@return string? problem
function script.run(text, file, library)
  local self = setmetatable({
    file = file,
    chunk_name = "@" .. file,
    text = text:gsub("^\239\187\191", ""):gsub("\r\n?", "\n"):gsub("^#[^\n]*", ""),
    library = library,
    definitions = {},
    own = {},
    descriptions = setmetatable({}, { __index = library.descriptions }),
    images = {},
    disabled = {},
    family = Family.new(),
    defines = {},
    serial = library.serial,
    phase_mask = image.phase_bits.early,
  }, Script)
  for name, define in pairs(library.defines) do
    self.defines[name] = define
  end
  local environment = self:environment()
  local chunk, problem = load(self.text, self.chunk_name, "t", environment)
  if not chunk then return nil, self:describe_error(problem, 1) end
  self.chunk = chunk
  local succeeded, message = xpcall(function()
    chunk()
    self:check_finished()
    for _, description in keys.sorted(self.descriptions) do
      table.insert(self.images, require("ldag.target").compile(description, { file }))
    end
  end, function(thrown)
    return self:describe_error(thrown, self:current_line())
  end)
  if not succeeded then return nil, message end
  -- Walkers get the faster one.
  if environment.pairs == keys.sorted then environment.pairs = nil end
  return self
end

return script
