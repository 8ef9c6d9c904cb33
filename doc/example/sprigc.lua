-- Runs a Sprig program, or writes its object file. Without one, it is a REPL.

package.path = (arg[0]:match "^.*/" or ""):gsub(".*", "%0?.lua;%0?/init.lua;", 1) .. package.path
local argparse = require "argparse"
local ldag = require "ldag"
local sprig = require "sprig"

local parser = argparse("sprigc", "Runs a Sprig program, or writes its object file.")
parser:argument("program", "without one, entries are read from standard input"):args "?"
parser:option("-O --optimize", "0 lets gdb see every variable"):choices { "0", "1", "2" }
parser:option("-o --output", "the object file to write")
parser:option("--target", "the target of the object file"):choices(ldag.targets)
local options = parser:parse()
local optimize = math.tointeger(options.optimize)

---@param result any
---@param problem? string
---@return any
local function check(result, problem)
  if result then return result end
  io.stderr:write(problem, "\n")
  os.exit(1)
end

---An entry goes on until its brackets are closed.
---@return string?
local function read_entry()
  local entry = ""
  repeat
    io.stdout:flush()
    io.stderr:write(entry == "" and "> " or ". ")
    local line = io.read "L"
    if not line then return entry ~= "" and entry or nil end
    entry = entry .. line
    local code = entry:gsub('"[^"\n]*"', ""):gsub("#[^\n]*", "")
  until select(2, code:gsub("[({]", "")) <= select(2, code:gsub("[)}]", ""))
  return entry
end

if not options.program then
  if options.output or options.target then parser:error "an object file needs a program" end
  local run = require "sprig.repl"(check(sprig.backend(nil, optimize)))
  for entry in read_entry do
    local _, problem = run(entry)
    if problem then print(problem) end
  end
  os.exit(0)
end

local source = check(check(io.open(options.program)):read "a")
local module = check(sprig.compile(source, options.program, options.target, optimize))
if options.output then
  local object = check(module:object())
  check(check(check(io.open(options.output, "wb")):write(object)):close())
else
  os.exit(check(ldag.run(check(module:jit()), { options.program })))
end
