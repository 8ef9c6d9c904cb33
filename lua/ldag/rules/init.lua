-- The rules of one back end. The engine holds their code and knows each by a number; this module
-- keeps what only Lua needs. Everything is lazy: with the stock rules alone neither LPeg nor the
-- rule compiler is loaded, and a stock script runs only when one of its walkers first matches.
local core = require "ldag.core"
local image = require "ldag.rules.image"

local rules = {
  -- Entries of the stock image's appendix.
  DEFINE_FORMAT = "=s4s4Bs4s4I4",
  RULE_FORMAT = "=s4s4I4I4I4",
}

---@class ldag.RuleInfo
---@field id integer
---@field name string
---@field kind "rule"|"walker"
---@field phases string[]
---@field phase_mask integer
---@field target? string
---@field file string
---@field line integer
---@field enabled boolean
---@field stock boolean
---@field firings integer

---@class ldag.RuleSet
---@field private native ldag.core.Backend
---@field private definitions table<integer, ldag.Definition> by number; the stock ones once read
---@field private walkers table<integer, table<string, function>> by the place of a stock script
---@field private stock_walkers table<integer, table> by number: just what it takes to run one
---@field private stock_passes table<integer, table> likewise, until the whole pipeline is read
---@field private passes? ldag.Pipeline
---@field private defines? table<string, ldag.rules.Define>
---@field private serial? integer
---@field private descriptions table<string, ldag.TargetDescription> of targets that are not as they were built
---@field private folder? ldag.target.Folder that is the back end's target
local RuleSet = {}
RuleSet.__index = RuleSet

---@type table<string, ldag.rules.Define>?, integer?
local stock_defines, stock_serial

---@return table<string, ldag.rules.Define>
---@return integer count
local function read_stock_defines()
  if stock_defines then return stock_defines, stock_serial end
  local entry, position = image.read_appendix(0), 1
  local defines, serial = {}, 0
  while position <= #entry do
    local name, list, is_pattern, text, file, line, after =
      rules.DEFINE_FORMAT:unpack(entry, position)
    local define = { name = name, parameters = {}, is_pattern = is_pattern == 1 }
    for parameter in list:gmatch "%S+" do
      table.insert(define.parameters, parameter)
    end
    serial, position = serial + 1, after
    define.source = { text = text, file = file, line = line }
    define.serial, define.shadowed, defines[name] = serial, defines[name], define
  end
  stock_defines, stock_serial = defines, serial
  return defines, serial
end

---@param native ldag.core.Backend
---@return ldag.RuleSet
function rules.new(native)
  image.load_stock(native)
  return setmetatable({
    native = native,
    definitions = {},
    walkers = {},
    stock_walkers = {},
    stock_passes = {},
    descriptions = {},
  }, RuleSet)
end

---@return ldag.Pipeline
function RuleSet:pipeline()
  self.passes = self.passes or require("ldag.rules.pipeline").decode(core.rules_passes(self.native))
  return self.passes
end

---@param id integer
---@return ldag.Definition
function RuleSet:definition(id)
  if self.definitions[id] then return self.definitions[id] end
  local record = core.rules_record(self.native, id)
  local text, file, line, serial, chunk_offset =
    rules.RULE_FORMAT:unpack(image.read_appendix(record.source))
  self.definitions[id] = {
    name = record.name,
    kind = record.walker and "walker" or "rule",
    source = { text = text, file = file, line = line },
    phase_mask = record.phases,
    phases = select(2, self:pipeline():phases_of(record.phases)),
    target = record.target,
    serial = serial,
    chunk_offset = chunk_offset,
  }
  return self.definitions[id]
end

---@return table<string, ldag.rules.Define>
---@return integer count
function RuleSet:all_defines()
  if not self.defines then
    self.defines, self.serial = read_stock_defines()
  end
  return self.defines, self.serial
end

---@private
---@return table<string, { phase_mask: integer }>
function RuleSet:names()
  local names = {}
  for _, id in ipairs(core.rules_order(self.native)) do
    local record = core.rules_record(self.native, id)
    names[record.name] = { phase_mask = record.phases }
  end
  return names
end

---@return table<string, integer> ids by name
function RuleSet:ids()
  local ids = {}
  for _, id in ipairs(core.rules_order(self.native)) do
    ids[core.rules_record(self.native, id).name] = id
  end
  return ids
end

---@param name string
---@return integer? id
---@return string? problem
function RuleSet:find(name)
  local id = core.rules_find(self.native, name)
  if id then return id end
  local hint = require("ldag.keys").suggest(name, self:names(), self:pipeline():by_name())
  return nil, ("unknown rule '%s'%s"):format(name, hint)
end

local required_phases = image.phase_bits.lower | image.phase_bits.select

---Disables the passes that `glob` applies to, and gives the names of the rules.
---@param glob string
---@param names table<string, { phase_mask: integer }>
---@param passes ldag.Pipeline
---@return string[]?
---@return string? problem
function rules.select(glob, names, passes)
  local selected, chosen = {}, {}
  if names[glob] and names[glob].phase_mask & ~required_phases == 0 then
    return nil, ("'%s' lowers or selects, so it can be overridden but not disabled"):format(glob)
  elseif not names[glob] then
    local found, problem = passes:select(glob)
    if not found then return nil, problem end
    chosen = found
  end
  for name in pairs(names) do
    if name == glob or core.rules_glob(glob, name) then selected[#selected + 1] = name end
  end
  if not selected[1] and not chosen[1] and glob ~= "*" then
    local hint = require("ldag.keys").suggest(glob, names, passes:by_name())
    return nil, ("unknown rule '%s': no name matches%s"):format(glob, hint)
  end
  for _, pass in ipairs(chosen) do
    pass.disabled = true
  end
  return selected
end

---@param glob string
---@return true?
---@return string? problem
function RuleSet:disable(glob)
  -- A list of plain names must not cost a pass over all rules for each.
  local id = core.rules_find(self.native, glob)
  local candidates = id and { [glob] = { phase_mask = core.rules_record(self.native, id).phases } }
  local names, problem = rules.select(glob, candidates or self:names(), self:pipeline())
  if not names then return nil, problem end
  for _, name in ipairs(names) do
    core.rules_disable(self.native, core.rules_find(self.native, name))
  end
  if not id then self:install({}, self:pipeline()) end
  return true
end

---@private
---@param definitions ldag.Definition[]
---@param passes? ldag.Pipeline
function RuleSet:install(definitions, passes)
  core.rules_load(self.native, image.write(definitions, passes and passes:encode()))
  self.passes = passes or self.passes
  for _, definition in ipairs(definitions) do
    self.definitions[core.rules_find(self.native, definition.name)] = definition
  end
end

---Runs a script. If it has a mistake, nothing of it takes effect.
---@param text string
---@param name string for messages
---@param is_of_folder? boolean it is part of the target in a folder
---@return true?
---@return string? problem
function RuleSet:load(text, name, is_of_folder)
  local library = { select = rules.select, descriptions = self.descriptions }
  library.folder, library.is_of_folder = self.folder, is_of_folder or false
  library.defines, library.serial = self:all_defines()
  function library.find(rule_name)
    local id = core.rules_find(self.native, rule_name)
    return id and self:info(id)
  end
  function library.names()
    return self:names()
  end
  function library.pipeline()
    return self:pipeline()
  end
  local loaded, problem = require("ldag.rules.script").run(text, name, library)
  if not loaded then return nil, problem end
  for _, target in ipairs(loaded.images) do
    self.native:add_target(target)
  end
  for target, description in pairs(loaded.descriptions) do
    self.descriptions[target] = description
  end
  self:install(loaded.definitions, loaded.passes)
  self.defines, self.serial = loaded.defines, loaded.serial
  for _, disabled in ipairs(loaded.disabled) do
    core.rules_disable(self.native, core.rules_find(self.native, disabled))
  end
  return true
end

---@param path string
---@param is_of_folder? boolean
---@return true?
---@return string? problem
function RuleSet:load_file(path, is_of_folder)
  local file <close>, problem = io.open(path, "rb")
  if not file then return nil, problem end
  local text, reason = file:read "a"
  if not text then return nil, ("%s: %s"):format(path, reason) end
  return self:load(text, path, is_of_folder)
end

---Adds the target in a folder, and its rules.
---@param path string
---@return string? name of the target
---@return string? problem
function RuleSet:load_folder(path)
  local folder, problem = require("ldag.target.folder").read(path)
  if not folder then return nil, problem end
  self.native:add_target(folder.image)
  self.folder, self.descriptions[folder.path] = folder, folder.description
  for _, script in ipairs(folder.scripts) do
    local loaded, mistake = self:load_file(script, true)
    if not loaded then return nil, mistake end
  end
  return folder.path
end

---@param target string
---@return ldag.TargetDescription description with what scripts have added
function RuleSet:description(target)
  return self.descriptions[target] or require("ldag.targets." .. target)
end

---@param id integer
---@return ldag.RuleInfo
function RuleSet:info(id)
  local record, definition = core.rules_record(self.native, id), self:definition(id)
  return {
    id = id,
    name = definition.name,
    kind = definition.kind,
    phases = (self:pipeline():phases_of(record.phases)),
    phase_mask = record.phases,
    target = definition.target,
    file = definition.source.file,
    line = definition.source.line,
    enabled = not record.disabled or record.phases & required_phases ~= 0,
    stock = definition.chunk_offset ~= nil,
    firings = record.firings,
  }
end

---@param glob? string
---@return ldag.RuleInfo[] rules in the order in which they are tried
function RuleSet:list(glob)
  local list = {}
  for _, id in ipairs(core.rules_order(self.native)) do
    local name = core.rules_record(self.native, id).name
    if not glob or name == glob or core.rules_glob(glob, name) then
      list[#list + 1] = self:info(id)
    end
  end
  return list
end

---@class ldag.PassInfo
---@field name string
---@field kind "builtin"|"script"|"phase"
---@field scope "function"|"module"
---@field form ldag.Form that of the code that it leaves
---@field level integer the least value of `optimize` at which it runs
---@field target? string
---@field with? table<string, number> the settings of a builtin
---@field file string
---@field line integer
---@field required boolean
---@field enabled boolean
---@field stock boolean
---@field firings integer

---@param glob? string
---@return ldag.PassInfo[] passes in the order in which they run
function RuleSet:list_passes(glob)
  local list, counts = {}, self.native:passes()
  local pipeline = require "ldag.rules.pipeline"
  for index, pass in ipairs(self:pipeline()) do
    if not glob or pass.name == glob or core.rules_glob(glob, pass.name) then
      list[#list + 1] = {
        name = pass.name,
        kind = pass.kind,
        scope = pass.scope,
        form = pipeline.leaves(pass),
        level = pass.level,
        target = pass.target,
        with = pass.with and pipeline.new({ pass.with })[1],
        file = pass.file,
        line = pass.line,
        required = pass.required == true,
        enabled = not pass.disabled,
        stock = pass.script == nil,
        firings = counts[index].firings,
      }
    end
  end
  return list
end

---@return { firings: table<string, integer> }
function RuleSet:statistics()
  local firings = {}
  for _, id in ipairs(core.rules_order(self.native)) do
    local record = core.rules_record(self.native, id)
    if record.firings > 0 then firings[record.name] = record.firings end
  end
  return { firings = firings }
end

---Runs a stock script again, for the functions of its walkers and passes. That counts as compile
---time, so its families are left out unless one declares such a function.
---@param offset integer
---@return table<string, function>
local function collect_walkers(offset)
  local entry, walkers, patterns = image.read_appendix(offset), {}, {}
  local dump, needs_families, position = string.unpack("=s4B", entry)
  while position <= #entry do
    local name, pattern, after = string.unpack("=s4s4", entry, position)
    patterns[name], position = pattern, after
  end
  local environment = {}
  local function ignore()
    return ignore
  end
  local function collect(name)
    if needs_families == 1 then name = environment.each.spell(name) end
    return function(body)
      walkers[name] = type(body) == "table" and body.run or nil
    end
  end
  environment.walker, environment.pass, environment.override = collect, collect, collect
  environment.rule, environment.phase, environment.target = ignore, ignore, ignore
  environment.disable = ignore
  if needs_families == 0 then
    function environment.each()
      return next, {}
    end
  end
  -- A module is loaded only for a script that needs it.
  setmetatable(environment, {
    __index = function(_, name)
      if name == "define" then
        environment.define =
          require("ldag.rules.define_calls").new(ignore, read_stock_defines, patterns)
      elseif name == "each" then
        environment.each = require("ldag.rules.families").new():declaration(function(text)
          return { text = text }
        end)
      else
        environment[name] = _G[name]
      end
      return rawget(environment, name)
    end,
  })
  assert(load(dump, nil, "b", environment))()
  return walkers
end

---@private
---@param declared ldag.Definition|ldag.Pass
---@return function run
---@return string name
function RuleSet:function_of(declared)
  if not declared.run then
    local offset = declared.chunk_offset
    self.walkers[offset] = self.walkers[offset] or collect_walkers(offset)
    declared.run = self.walkers[offset][declared.name]
  end
  return declared.run, declared.name
end

---@param id integer
---@return function run
---@return string name
function RuleSet:walker(id)
  if self.definitions[id] then return self:function_of(self.definitions[id]) end
  -- A whole definition needs the pipeline, which takes as long to read as a small file to compile.
  if not self.stock_walkers[id] then
    local record = core.rules_record(self.native, id)
    local offset = select(5, rules.RULE_FORMAT:unpack(image.read_appendix(record.source)))
    self.stock_walkers[id] = { name = record.name, chunk_offset = offset }
  end
  return self:function_of(self.stock_walkers[id])
end

---@param index integer
---@return function run
---@return string name
function RuleSet:pass(index)
  if self.passes then return self:function_of(self.passes[index]) end
  self.stock_passes[index] = self.stock_passes[index]
    or require("ldag.rules.pipeline").decode_script(core.rules_passes(self.native), index)
  return self:function_of(self.stock_passes[index])
end

---A rule's typed tree: see tree.lua.
---@param id integer
---@return ldag.RuleTree
function RuleSet:tree(id)
  return require("ldag.rules.check").rule(self:definition(id), (self:all_defines()))
end

---From now on the rule is tried on every node with its root's opcode, and reports each miss with
---the number of a site.
---@param name string
---@return ldag.Site[]? sites
---@return string? problem
function RuleSet:explain(name)
  local id, problem = self:find(name)
  if not id then return nil, problem end
  local definition = self:definition(id)
  require("ldag.rules.script").compile(definition, (self:all_defines()), true)
  definition.replaces = true
  self:install { definition }
  return definition.sites
end

---@param name string
---@return string? text ready to edit as an override
---@return string? problem
function RuleSet:show(name)
  local show, folder = require "ldag.rules.show", image.stock_path():match "^(.*)/"
  local pass = not core.rules_find(self.native, name) and self:pipeline():find(name)
  if pass then return show.pass(pass, self:pipeline(), folder) end
  local id, problem = self:find(name)
  if not id then return nil, problem end
  return show.rule(self:definition(id), self:info(id).phases, folder)
end

---Compiles a lone pattern, which may have clauses and use the stock defines.
---@param text string
---@param target? string
---@return string? compiled for `core.rules_match`
---@return string? problem
function rules.pattern(text, target)
  local defines, serial = read_stock_defines()
  local compiled, problem = require("ldag.rules.script").compile_lone(text, defines, serial, target)
  return compiled, not compiled and problem or nil
end

return rules
