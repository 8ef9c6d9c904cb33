-- What a program that hosts a compiler needs: the JIT, the interpreter and the builder.
-- lua/ldag/init.lua and lua/ldag/module.lua look here for the names that they lack.

local core = require "ldag.core"
local misuse = require "ldag.builder.misuse"
local types = require "ldag.builder.types"

local exports = {
  poison = core.poison,
  buffer = core.buffer,
  address = core.address,
  struct = types.struct,
  union = types.union,
  array = types.array,
}

---Calls `main`, then the exit handlers, and gives the status.
---@param code ldag.Code
---@param arguments string[]
---@return integer?, string?
function exports.run(code, arguments, ...)
  misuse.check_surplus(...)
  if type(arguments) == "table" then misuse.check_list(arguments, "arguments") end
  return core.run(code, arguments)
end

local methods = {}

---@param module any
local function check_module(module)
  local metatable = getmetatable(module)
  if type(metatable) ~= "table" or metatable.__name ~= "ldag.Module" then
    misuse.raise "call a module's methods with a colon"
  end
end

---What the C module raises under `pcall` has no place yet, and gets that of the package's caller.
---@param succeeded boolean
---@param ... any
---@return any ...
local function located(succeeded, ...)
  if succeeded then return ... end
  local problem = ...
  if type(problem) == "string" and not problem:find ":%d+: " then misuse.raise("%s", problem) end
  error(problem, 0)
end

---Code with nothing in it yet, to which `module:jit { into = program }` adds.
---@return ldag.Code
function exports.program(...)
  misuse.check_surplus(...)
  return core.program()
end

---A pointer to native code that calls the Lua function.
---@param action function
---@param result? ldag.TypeSpelling
---@param parameters? ldag.TypeSpelling[]
---@return ldag.Pointer
function exports.callback(action, result, parameters, ...)
  misuse.check_surplus(...)
  if type(action) ~= "function" then misuse.raise("%s is no function", misuse.describe(action)) end
  return located(pcall(core.callback, action, require("ldag.jit").declare(result, parameters)))
end

---A Lua function that calls the native one at this address.
---@param address ldag.Pointer|lightuserdata|integer
---@param result? ldag.TypeSpelling
---@param parameters? ldag.TypeSpelling[]
---@return function
function exports.callable(address, result, parameters, ...)
  misuse.check_surplus(...)
  return located(pcall(core.callable, address, require("ldag.jit").declare(result, parameters)))
end

---@param symbols table?
---@return table
local function copy_of(symbols)
  local copy = {}
  for name, value in pairs(symbols or {}) do
    copy[name] = value
  end
  return copy
end

local jit_options = {
  symbols = "table",
  libraries = "table",
  into = "userdata",
  perf_map = "boolean",
  perf_lines = "boolean",
}

---Compiles the module into the memory of this process, and runs its constructors.
---@param module ldag.Module
---@param options? ldag.JitOptions
---@return ldag.Code? code
---@return string? problem
function methods.jit(module, options)
  check_module(module)
  options = misuse.check_options(options, jit_options)
  misuse.check_list(options.libraries or {}, "libraries")
  local perf_map = options.perf_lines and "lines" or options.perf_map
  if perf_map == nil then
    local asked = os.getenv "LDAG_PERF_MAP"
    perf_map = asked == "lines" and asked or asked == "1"
  end
  local native, symbols, libraries =
    module.native, copy_of(options.symbols), options.libraries or {}
  local forms, structs = require("ldag.jit").structs_of(module)
  return located(
    pcall(native.jit, native, symbols, libraries, forms, structs, perf_map, options.into)
  )
end

local interpreter_options =
  { after = "string", steps = "integer", choice = "integer", raw = "boolean", symbols = "table" }
local default_steps = 100000000

---An interpreter whose variables keep their values from one call to the next.
---@param module ldag.Module
---@param options? ldag.InterpreterOptions
---@return ldag.Interpreter? interpreter
---@return string? problem
function methods.interpreter(module, options)
  check_module(module)
  options = misuse.check_options(options, interpreter_options)
  local after, names = nil, {}
  for number, pass in ipairs(options.after and module.backend.native:passes() or {}) do
    names[#names + 1] = pass.leaves_generic and ("'%s'"):format(pass.name) or nil
    if pass.leaves_generic and pass.name == options.after then after = number end
  end
  if options.after and not after then
    misuse.raise("option 'after' is one of %s", table.concat(names, ", "))
  end
  local rules = require(("ldag.targets.%s.structs"):format(module.target))
  return module.native:interpreter(
    after or 1,
    options.steps or default_steps,
    options.choice or 0,
    options.raw,
    copy_of(options.symbols),
    rules.list_bytes,
    rules.list_area
  )
end

---Runs one function by the reference semantics. Undefined behaviour gives nil and a message.
---@param module ldag.Module
---@param name string
---@param ... any
---@return any ...
function methods.interpret(module, name, ...)
  local interpreter <close>, problem = methods.interpreter(module)
  if not interpreter then return nil, problem end
  if type(name) ~= "string" then misuse.raise("%s is no name", misuse.describe(name)) end
  return located(pcall(interpreter.call, interpreter, name, ...))
end

for _, name in ipairs {
  "func",
  "symbol",
  "symbols",
  "functions",
  "body",
  "external",
  "data",
  "string",
} do
  methods[name] = function(module, ...)
    check_module(module)
    return require("ldag.builder")[name](module, ...)
  end
end

return { exports = exports, module_methods = methods }
