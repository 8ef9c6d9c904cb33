-- Sprig: a small statically typed language on top of ldag.

local compile = require "sprig.compiler"
local ldag = require "ldag"
local parse = require "sprig.parser"

local sprig = {}

---The script of the language's own combines.
sprig.combines = assert(package.searchpath("sprig.combines", package.path))

---@param source string
---@param name string
---@param mistake { position: integer, message: string }
---@return string
local function locate(source, name, mistake)
  local before = source:sub(1, mistake.position - 1)
  local _, line_ends = before:gsub("\n", "")
  return ("%s:%d:%d: %s"):format(name, line_ends + 1, #before:match "[^\n]*$" + 1, mistake.message)
end

---@param source string
---@param name string
---@param target? string the host, if there is none
---@return ldag.Module? module to run with `jit` or `interpret`, or to write with `object`
---@return string? problem
function sprig.compile(source, name, target)
  local program, position = parse(source)
  if not program then
    return nil, locate(source, name, { position = position, message = "syntax error" })
  end
  local backend, problem = ldag.new { target = target, scripts = { sprig.combines } }
  if not backend then return nil, problem end
  local module = backend:module(name)
  local compiled, mistake = pcall(compile, module, program)
  if compiled then return module end
  if type(mistake) ~= "table" then error(mistake, 0) end
  return nil, locate(source, name, mistake)
end

return sprig
