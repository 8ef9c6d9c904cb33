-- What differs between the code of two back ends, by function.
local cycles = require "ldag.cycles"
local files = require "ldag.files"
local inputs = require "ldag.inputs"
local keys = require "ldag.keys"
local listing = require "ldag.listing"
local trace = require "ldag.trace"

---@class ldag.CompareOptions: ldag.BatchOptions
---@field func? string the one function to list
---@field diff? boolean

---@alias ldag.Measures { firings: integer, instructions: integer, bytes: integer, cycles: integer }

---@class ldag.Comparison
---@field file string
---@field problem? string in place of the rest
---@field before ldag.Measures of the whole file
---@field after ldag.Measures
---@field functions { name: string, source?: string, before: ldag.Measures, after: ldag.Measures }[] that differ
---@field rules { name: string, before: integer, after: integer }[] firings
---@field diff? string of the assembly of those functions

---@return ldag.Measures
local function nothing()
  return { firings = 0, instructions = 0, bytes = 0, cycles = 0 }
end

---@param module ldag.Module
---@return string? assembly
---@return any firings or else the problem
local function traced_assembly(module)
  local backend, firings = module.backend, {}
  local own = backend.hooks.trace
  function backend.hooks.trace(line)
    table.insert(firings, trace.parse(line))
  end
  backend.native:configure(backend.hooks)
  local text, problem = module:assembly()
  backend.hooks.trace = own
  backend.native:configure(backend.hooks)
  return text, problem or firings
end

---@param backend ldag.Backend
---@param file ldag.InputFile
---@return table? side
---@return string? problem
local function measure(backend, file)
  local module, problem = inputs.module(backend, file)
  if not module then return nil, problem end
  local text, firings = traced_assembly(module)
  if not text then return nil, firings end
  local code, estimates = listing.parse(text), assert(cycles.of(module))
  local side = { names = {}, measures = {}, code = {}, listed = {}, rules = {}, total = nothing() }
  for index, size in ipairs(assert(module:sizes())) do
    local measures = { firings = 0, bytes = size.bytes, cycles = estimates[size.name] or 0 }
    measures.instructions = #code[index].instructions
    side.names[index], side.measures[size.name] = size.name, measures
    side.listed[size.name] = code[index]
    side.code[size.name] = table.concat(code[index].lines, "\n") .. "\n"
  end
  for _, firing in ipairs(firings) do
    local measures = side.measures[firing.function_name]
    if measures then measures.firings = measures.firings + 1 end
    side.rules[firing.rule] = (side.rules[firing.rule] or 0) + 1
  end
  for _, measures in pairs(side.measures) do
    for key, value in pairs(measures) do
      side.total[key] = side.total[key] + value
    end
  end
  return side
end

---@param name string
---@param texts string[] before and after
---@return string?, string?
local function unified_diff(name, texts)
  local scratch <close>, problem = files.scratch ""
  if not scratch then return nil, problem end
  local words = { "diff", "-au", "-F", "^@" }
  for index, side in ipairs { "before", "after" } do
    local written, reason = files.write(scratch.path .. side, texts[index])
    if not written then return nil, reason end
    table.move(
      { "--label", ("%s, %s"):format(name, side), scratch.path .. side },
      1,
      3,
      #words + 1,
      words
    )
  end
  local pipe = assert(io.popen(files.confined(require("ldag.programs").command(words))))
  local text = pipe:read "a"
  if select(3, pipe:close()) > 1 then return nil, "the program diff has failed" end
  return text
end

---@param old? ldag.ListedFunction
---@param new? ldag.ListedFunction
---@return string? source `FILE:LINE` of the first instruction that differs
local function first_change(old, new)
  for index, line in ipairs(old and new and old.lines or {}) do
    local differs = new and line ~= new.lines[index]
    if old and differs and old.sources[index] then return old.sources[index] end
  end
end

---@param old table
---@param new table
---@param file ldag.InputFile
---@param options ldag.CompareOptions
---@return ldag.Comparison?, string?
local function contrast(old, new, file, options)
  local result = { before = old.total, after = new.total, functions = {}, rules = {} }
  local old_code, new_code, problem = {}, {}, nil
  -- A pass may add or remove functions.
  for _, name in ipairs(new.names) do
    old.names[#old.names + 1] = not old.measures[name] and name or nil
  end
  for _, name in ipairs(old.names) do
    local before, after = old.measures[name] or nothing(), new.measures[name] or nothing()
    local differs = old.code[name] ~= new.code[name] or before.firings ~= after.firings
    if differs and (options.func or name) == name then
      local source = first_change(old.listed[name], new.listed[name])
      table.insert(
        result.functions,
        { name = name, source = source, before = before, after = after }
      )
      table.insert(old_code, ("@%s\n%s"):format(name, old.code[name] or ""))
      table.insert(new_code, ("@%s\n%s"):format(name, new.code[name] or ""))
    end
  end
  for name in pairs(new.rules) do
    old.rules[name] = old.rules[name] or 0
  end
  for name, count in keys.sorted(old.rules) do
    table.insert(result.rules, { name = name, before = count, after = new.rules[name] or 0 })
  end
  if options.diff then
    result.diff, problem =
      unified_diff(file.name, { table.concat(old_code), table.concat(new_code) })
  end
  return not problem and result or nil, problem
end

---@param before ldag.Backend
---@param after ldag.Backend
---@param given ldag.Input[]
---@param options ldag.CompareOptions
---@return ldag.Comparison[]
return function(before, after, given, options)
  return inputs.map(inputs.expand(given), options, function(file)
    local old, problem = measure(before, file)
    if not old then return nil, problem end
    local new, failure = measure(after, file)
    if not new then return nil, failure end
    return contrast(old, new, file, options)
  end)
end
