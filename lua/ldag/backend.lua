-- A back end: the stock rules, a user's scripts and a set of options. It makes modules.

local core = require "ldag.core"
local modules = require "ldag.module"
local rules = require "ldag.rules"

---A file's path, or a script's text with a name for messages.
---@alias ldag.Script string|{ text: string, name?: string }

---@class ldag.Options
---@field target? string a name, a triple or `./folder`; by default each module's triple, else the host
---@field cpu? string a processor or "native", in place of each function's `target-cpu`
---@field scripts? ldag.Script[] loaded in this order, after the stock ones
---@field disable? string|string[] globs of rule names, applied after the scripts
---@field optimize? 0|1|2 by default 1 for IR that is read, and 2 for modules that are built
---@field jobs? integer how many threads may compile a module's functions; 1 by default
---@field trace? boolean|fun(line: string) gets a line per firing; `true` prints it
---@field trace_all? boolean trace the stock lower and select rules too
---@field warn? fun(line: string) gets warnings, which are otherwise printed
---@field stats? boolean keep the times that `backend:statistics` gives
---@field fuel? integer only this many combines fire in each run over a module
---@field verify? boolean check the graph after every step
---@field validate? boolean|ldag.ValidateOptions prove each firing as it happens
---@field big_endian? boolean combine and interpret in the other byte order

local option_types = {
  target = "string",
  cpu = "string",
  scripts = "table",
  disable = "string or table",
  optimize = "number",
  jobs = "number",
  trace = "boolean or function",
  trace_all = "boolean",
  warn = "function",
  stats = "boolean",
  fuel = "number",
  verify = "boolean",
  validate = "boolean or table",
  big_endian = "boolean",
}

---These are in lua/ldag/workbench.lua, which loads when one is first wanted.
-- stylua: ignore
local workbench_methods = {
  with = true, grep = true, compare = true, suggest = true, learn = true, export = true, test = true,
}

---@class ldag.Backend
---@field options ldag.Options those that it was made with
---@field native ldag.core.Backend
---@field rule_set ldag.RuleSet
---@field hooks ldag.core.Hooks what the core calls, and its options
---@field validator? ldag.prove.Validator
---@field target? string
---@field cpu? string
---@field big_endian? boolean
---@field optimize? integer
local Backend = { __name = "ldag.Backend" }

function Backend.__index(_, name)
  return Backend[name] or workbench_methods[name] and require("ldag.workbench")[name] or nil
end

---@param script any
---@return boolean
local function is_script(script)
  if type(script) ~= "table" then return type(script) == "string" end
  return type(script.text) == "string" and type(script.name or "") == "string"
end

---@param options any
---@return string? problem
local function check_options(options)
  if type(options) ~= "table" then return "the options are a table, not a " .. type(options) end
  for name, value in pairs(options) do
    local wanted = option_types[name]
    if not wanted then return require("ldag.keys").unknown(options, option_types) end
    if not wanted:find(type(value), 1, true) then
      return ("option '%s' is a %s, not a %s"):format(name, wanted, type(value))
    end
  end
  if options.fuel and (not math.tointeger(options.fuel) or options.fuel < 0) then
    return "option 'fuel' is a whole number, 0 or more"
  end
  if options.jobs and (not math.tointeger(options.jobs) or options.jobs < 1) then
    return "option 'jobs' is a whole number, 1 or more"
  end
  if options.optimize and not ({ [0] = true, true, true })[options.optimize] then
    return "option 'optimize' is 0, 1 or 2"
  end
  for key, script in pairs(options.scripts or {}) do
    local unknown = type(script) == "table"
      and require("ldag.keys").unknown(script, { text = true, name = true }, "key of a script")
    if unknown then return unknown end
    if math.type(key) ~= "integer" or not is_script(script) then
      return "option 'scripts' is a list of paths and of { text = ..., name = ... }"
    end
  end
  for key, glob in pairs(type(options.disable) == "table" and options.disable or {}) do
    if math.type(key) ~= "integer" or type(glob) ~= "string" then
      return "option 'disable' is a list of strings"
    end
  end
end

---@param line string
local function print_line(line)
  io.stderr:write(line .. "\n")
end

---@param rule_set ldag.RuleSet
---@param options ldag.Options
---@return true?, string?
local function load_rules(rule_set, options)
  for _, script in ipairs(options.scripts or {}) do
    local loaded, problem
    if type(script) == "string" then
      loaded, problem = rule_set:load_file(script)
    else
      loaded, problem = rule_set:load(script.text, script.name or "script")
    end
    if not loaded then return nil, problem end
  end
  local globs = options.disable or {}
  for _, glob in ipairs(type(globs) == "table" and globs or { globs }) do
    local disabled, problem = rule_set:disable(glob)
    if not disabled then return nil, problem end
  end
  return options.optimize ~= 0 or rule_set:disable "*"
end

---An unknown target or a mistake in a script gives `nil` and a message.
---@param options? ldag.Options
---@return ldag.Backend?, string?
local function new(options)
  if options == nil then options = {} end
  local misuse = check_options(options)
  if misuse then error(misuse, 2) end
  local native = core.new_backend()
  local rule_set = rules.new(native)
  local target = options.target and core.find_target(options.target)
  if options.target and options.target:find "/" then
    local mistake
    target, mistake = rule_set:load_folder(options.target)
    if not target then return nil, mistake end
  elseif options.target and not target then
    local known = table.concat(core.targets, ", ")
    return nil, ("unknown target '%s'; the targets are %s"):format(options.target, known)
  end
  local is_known = not options.cpu
  for _, name in ipairs(options.cpu and (target and { target } or core.targets) or {}) do
    is_known = is_known or native:has_processor(name, options.cpu)
  end
  if not is_known then
    return nil, ("%s has no processor '%s'"):format(target or "ldag", options.cpu)
  end

  local loaded, problem = load_rules(rule_set, options)
  if not loaded then return nil, problem end
  local validator
  if options.validate then
    validator, problem = require("ldag.prove.validator").new(rule_set, options.validate)
    if not validator then return nil, problem end
  end
  local hooks = {
    trace = options.trace == true and print_line or options.trace or nil,
    trace_all = options.trace_all,
    warn = options.warn or print_line,
    fuel = options.fuel,
    jobs = options.jobs,
    verify = options.verify,
    timing = options.stats,
    walkers = setmetatable({}, {
      __index = function(walkers, rule)
        local run, name = rule_set:walker(rule)
        walkers[rule] = validator and validator:watch_walker(run, name) or run
        return rawget(walkers, rule)
      end,
    }),
    passes = setmetatable({}, {
      __index = function(passes, index)
        passes[index] = rule_set:pass(index)
        return passes[index]
      end,
    }),
  }
  if validator then validator:watch_rules(hooks, {}) end
  native:configure(hooks)
  local backend = {
    options = options,
    native = native,
    rule_set = rule_set,
    hooks = hooks,
    validator = validator,
    target = target,
    cpu = options.cpu,
    big_endian = options.big_endian,
    optimize = options.optimize,
  }
  return (setmetatable(backend, Backend))
end

---Raises an error in the caller of a method.
---@param self any
---@param value any
---@param what string
---@param ... any the arguments after the method's last
local function check_call(self, value, what, ...)
  if getmetatable(self) ~= Backend then error("call a back end's methods with a colon", 3) end
  if type(value) ~= "string" then
    error(("%s is a string, not a %s"):format(what, type(value)), 3)
  end
  local surplus = select("#", ...) > 0 and require("ldag.keys").surplus(...)
  if surplus then error(surplus, 3) end
end

---An empty module, for the builder.
---@param name? string
---@return ldag.Module
function Backend:module(name, ...)
  check_call(self, name or "", "a module's name", ...)
  local target = self.target or core.host
  if not target then error("this machine is no target of ldag: give ldag.new a target", 2) end
  if self.cpu and not self.native:has_processor(target, self.cpu) then
    error(("%s has no processor '%s'"):format(target, self.cpu), 2)
  end
  local native = self.native:new_module(name or "module", target, self.optimize or 2, self.cpu)
  return modules.wrap(self, native)
end

---@param backend ldag.Backend
---@param source string|file*
---@param name string
---@return ldag.Module?, string?
local function read_module(backend, source, name)
  local native = backend.native:new_module(name, backend.target, backend.optimize or 1, backend.cpu)
  local read, problem = native:read(source)
  if not read then return nil, problem end
  return (modules.wrap(backend, native))
end

---@param bytes? string
---@return boolean
local function is_bitcode(bytes)
  local magic = bytes and bytes:sub(1, 4)
  return magic == "BC\xc0\xde" or magic == "\xde\xc0\x17\x0b"
end

---@param backend ldag.Backend
---@param bytes string text or bitcode
---@param name string
---@return ldag.Module?, string?
local function read_bytes(backend, bytes, name)
  if not is_bitcode(bytes) then return read_module(backend, bytes, name) end
  local text, problem = require("ldag.programs").disassemble(bytes, name)
  if not text then return nil, problem end
  return read_module(backend, text, name)
end

---Reads LLVM IR from a string.
---@param text string
---@param name? string for messages
---@return ldag.Module?, string?
function Backend:parse(text, name, ...)
  check_call(self, text, "the IR", ...)
  check_call(self, name or "", "a module's name")
  return read_bytes(self, text, name or "input")
end

---Reads LLVM IR from a file.
---@param path string
---@return ldag.Module?, string?
function Backend:read(path, ...)
  check_call(self, path, "a path", ...)
  local file <close>, problem = io.open(path, "rb")
  if not file then return nil, problem end
  -- Text in a file needs no copy in Lua. A pipe cannot give its first bytes again.
  if file:seek "cur" then
    local is_text = not is_bitcode(file:read(4))
    file:seek "set"
    if is_text then return read_module(self, file, path) end
  end
  local bytes, reason = file:read "a"
  if not bytes then return nil, ("%s: %s"):format(path, reason) end
  return read_bytes(self, bytes, path)
end

---The rules whose names match, in the order in which they are tried.
---@param glob? string
---@return ldag.RuleInfo[]
function Backend:rules(glob, ...)
  check_call(self, glob or "", "a glob", ...)
  return self.rule_set:list(glob)
end

---The passes whose names match, in the order in which they run.
---@param glob? string
---@return ldag.PassInfo[]
function Backend:passes(glob, ...)
  check_call(self, glob or "", "a glob", ...)
  return self.rule_set:list_passes(glob)
end

---A rule's or a pass's text, ready to edit as an override.
---@param name string
---@return string?, string?
function Backend:show(name, ...)
  check_call(self, name, "a rule's name", ...)
  return self.rule_set:show(name)
end

---Proves the rules, and checks the walkers and passes, whose names match.
---Without Z3, or such a rule, it gives `nil` and a message.
---@param globs? string|string[] by default, all
---@param options? ldag.ProveOptions
---@return ldag.Verdict[]?, string?
function Backend:prove(globs, options)
  local list = type(globs) == "table" and globs or { globs or "*" }
  local stray = require("ldag.keys").stray(list, "globs")
  if stray then error(stray, 2) end
  for _, glob in ipairs(list) do
    check_call(self, glob, "a glob")
  end
  return require "ldag.prove"(self, list, options)
end

---Functions that see each firing. Their graph can only be read. `before_firing` also runs for a
---walker that then gives up; `after_firing` gets no node in that case, or where the root is simply
---gone. Pairs nest where build rules fire on a result.
---@class ldag.Observer
---@field before_firing? fun(graph: ldag.Graph, rule: string, root: ldag.Node)
---@field after_firing? fun(graph: ldag.Graph, rule: string, result?: ldag.Node)

---@param observer ldag.Observer replaces any earlier one
function Backend:observe(observer)
  check_call(self, "", "")
  if type(observer) ~= "table" then error("an observer is a table, not a " .. type(observer), 2) end
  local known = { before_firing = true, after_firing = true }
  local unknown = require("ldag.keys").unknown(observer, known, "hook")
  if unknown then error(unknown, 2) end
  for name, hook in pairs(observer) do
    if type(hook) ~= "function" then error(("the hook '%s' is a function"):format(name), 2) end
  end
  self.hooks.before_firing, self.hooks.after_firing = observer.before_firing, observer.after_firing
  if self.validator then self.validator:watch_rules(self.hooks, observer) end
  self.native:configure(self.hooks)
end

---@class ldag.Statistics
---@field steps { name: string, seconds: number }[] in the order of the pipeline
---@field seconds number their sum
---@field lua_calls integer how often a walker or a script's pass ran; nothing else runs any Lua
---@field lua_seconds number
---@field firings table<string, integer> by the name of a rule or a pass
---@field validated? table<string, integer> with `validate`: firings by "proved", or by why they are not

---Totals since the back end was made. Times are 0 without the option `stats`.
---@return ldag.Statistics
function Backend:statistics(...)
  check_call(self, "", "", ...)
  local passes, walker_calls, walker_nanoseconds = self.native:passes()
  local steps, total, firings = {}, 0, self.rule_set:statistics().firings
  for index, pass in ipairs(passes) do
    steps[index] = { name = pass.name, seconds = pass.nanoseconds / 1e9 }
    total = total + steps[index].seconds
    if pass.firings > 0 then firings[pass.name] = (firings[pass.name] or 0) + pass.firings end
  end
  return {
    steps = steps,
    seconds = total,
    lua_calls = walker_calls,
    lua_seconds = walker_nanoseconds / 1e9,
    firings = firings,
    validated = self.validator and self.validator:counts(),
  }
end

return { new = new, option_types = option_types }
