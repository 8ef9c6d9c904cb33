-- Sprig: a small statically typed language on top of ldag.

local ldag = require "ldag"
local new_compiler = require "sprig.compiler"
local parse = require "sprig.parser"

local sprig = {}

---The script of the language's own combines.
sprig.combines = assert(package.searchpath("sprig.combines", package.path))

---@param source string
---@param name string
---@return fun(position: integer): string, integer, integer
local function locator(source, name)
  ---@type any[]
  local starts = { 1 }
  for start in source:gmatch "\n()" do
    starts[#starts + 1] = start
  end
  local line = 1
  -- Positions are asked for nearly in order, so the search starts from the last answer.
  return function(position)
    while starts[line] > position do
      line = line - 1
    end
    while starts[line + 1] and starts[line + 1] <= position do
      line = line + 1
    end
    return name, line, position - starts[line] + 1
  end
end

---@param target? string the host, if there is none
---@param optimize? 0|1|2 at 0, a debugger sees every variable
---@return ldag.Backend?, string?
function sprig.backend(target, optimize)
  return ldag.new { target = target, optimize = optimize, scripts = { sprig.combines } }
end

---Parses the source, and lets `build` make a new module of it.
---@param backend ldag.Backend
---@param source string
---@param name string
---@param earlier? sprig.Names for an entry of the REPL
---@param build fun(compiler: sprig.Compiler, nodes: sprig.Node[])
---@return sprig.Compiler?, string?
function sprig.build(backend, source, name, earlier, build)
  local where = locator(source, name)
  local nodes, position = parse(source, earlier and "entry" or "program")
  local mistake = { position = position, message = "syntax error" }
  if nodes then
    local compiler = new_compiler(backend:module(name), where, earlier)
    local is_built, raised = pcall(build, compiler, nodes)
    if is_built then return compiler end
    mistake = type(raised) == "table" and raised or error(raised, 0)
  end
  return nil, ("%s:%d:%d: "):format(where(mistake.position)) .. mistake.message
end

---@param source string
---@param name string
---@param target? string
---@param optimize? 0|1|2
---@return ldag.Module? module to run with `jit` or `interpret`, or to write with `object`
---@return string? problem
function sprig.compile(source, name, target, optimize)
  local backend, problem = sprig.backend(target, optimize)
  if not backend then return nil, problem end
  local compiler, mistake = sprig.build(backend, source, name, nil, function(compiler, nodes)
    compiler:declare(nodes)
  end)
  if not compiler then return nil, mistake end
  return compiler.module
end

return sprig
