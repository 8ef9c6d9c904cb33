-- `ldag compile`: an object file or assembly, for each input.

local failure = require "ldag.cli.failure"
local session = require "ldag.cli.session"

local check = failure.check

---Past this size, a file has functions enough to keep every thread busy.
local large_file = 1024 * 1024
---Their products wait in memory until all are done.
local most_files_at_once = 128

---As a C compiler names it: in the current folder, after the input.
---@param options table
---@param input string
---@return string
local function default_output(options, input)
  if input == "-" then return "-" end
  local stem = input:match("[^/]*$"):gsub("%.ll$", ""):gsub("%.bc$", "")
  return stem .. (options.assembly and ".s" or ".o")
end

---@param options table
---@return string[] outputs by input
local function name_outputs(options)
  if options.output and #options.input > 1 then
    failure.raise "ldag: -o names one file, but there are several inputs"
  end
  local outputs, sources = {}, {}
  for index, input in ipairs(options.input) do
    local output = options.output or default_output(options, input)
    if sources[output] then
      local problem = "ldag: %s and %s would both be written to %s"
      failure.raise(problem:format(sources[output], input, output))
    end
    outputs[index], sources[output] = output, input
  end
  return outputs
end

---Gives each thread whole files, from the input `first` on. That ends before a large file, and before
---one that gets a message or needs a user's Lua.
---@param options table
---@param backend ldag.Backend
---@param first integer
---@return string[] products
local function compile_small_files(options, backend, first)
  if (options.threads or 1) == 1 or #options.dump > 0 then return {} end
  local paths = {}
  while #paths < most_files_at_once do
    local path = options.input[first + #paths]
    local file = path and path ~= "-" and require("lfs").attributes(path)
    if not file or file.mode ~= "file" or file.size > large_file then break end
    paths[#paths + 1] = path
  end
  local model =
    backend.native:new_module("files", backend.target, backend.optimize or 1, backend.cpu)
  return (check(model:compile_files(options.assembly, table.unpack(paths))))
end

---@param options table
---@param backend ldag.Backend
---@param path string
---@return string
local function compile_file(options, backend, path)
  local module = session.module(options, backend, path)
  return check((options.assembly and module.assembly or module.object)(module))
end

---@param options table
return function(options)
  local outputs = name_outputs(options)
  local backend = session.backend(options)
  backend.hooks.compiles_once = #options.script == 0
  backend.native:configure(backend.hooks)
  if #outputs > 1 then collectgarbage "restart" end
  local written = 0
  while written < #outputs do
    local products = compile_small_files(options, backend, written + 1)
    for _, product in ipairs(products) do
      written = written + 1
      session.write(outputs[written], product)
    end
    if written < #outputs and #products < most_files_at_once then
      written = written + 1
      session.write(outputs[written], compile_file(options, backend, options.input[written]))
    end
  end
  session.report(options, backend)
end
