-- Builds the stock image. After the part that the core reads comes an appendix of entries that the
-- Lua package reads one at a time, and only when asked: the defines, the text of each rule, and the
-- precompiled scripts that have functions.
local core = require "ldag.core"
local define_calls = require "ldag.rules.define_calls"
local image = require "ldag.rules.image"
local pipeline = require "ldag.rules.pipeline"
local rules = require "ldag.rules"
local script = require "ldag.rules.script"

local stock = {}

---@param defines table<string, ldag.rules.Define> the latest of each name
---@return string
local function pack_defines(defines)
  local packed = {}
  for _, latest in pairs(defines) do
    local define = latest
    while define do
      local source, parameters = define.source, table.concat(define.parameters, " ")
      packed[define.serial] = rules.DEFINE_FORMAT:pack(
        define.name,
        parameters,
        define.is_pattern and 1 or 0,
        source.text,
        source.file,
        source.line
      )
      define = define.shadowed
    end
  end
  return table.concat(packed)
end

---A script's bytecode, whether it needs its families, and then the name and the image of each pattern that it calls.
---@param loaded ldag.rules.Script
---@return string
local function pack_script(loaded)
  local needs_families = loaded.has_family_of_functions and 1 or 0
  local parts, seen = { string.pack("=s4B", string.dump(loaded.chunk), needs_families) }, {}
  for name in loaded.text:gmatch "define%.([%w_]+)" do
    local define = not seen[name] and loaded.defines[name]
    if define then
      -- Any other define is compiled when it is called, which would triple the time for a small file.
      assert(define.is_pattern, ("a stock script calls '%s', which is no pattern"):format(name))
      parts[#parts + 1] =
        string.pack("=s4s4", name, (assert(define_calls.compile(define, loaded.defines))))
    end
    seen[name] = true
  end
  return table.concat(parts)
end

---@param files string[]
---@return ldag.Definition[] definitions in the order in which they are tried
---@return table<string, ldag.rules.Define> defines
---@return ldag.Pipeline
---@return table<function, ldag.rules.Script> by its chunk
local function run_scripts(files)
  local by_name, order, passes = {}, {}, pipeline.new()
  local scripts = {}
  local library = { defines = {}, serial = 0, select = rules.select }
  function library.pipeline()
    return passes
  end
  function library.find(name)
    local old = by_name[name]
    return old
      and setmetatable({ file = old.source.file, line = old.source.line }, { __index = old })
  end
  function library.names()
    local names = {}
    for name, definition in pairs(by_name) do
      names[name] = definition
    end
    return names
  end
  for _, path in ipairs(files) do
    local file <close> = assert(io.open(path, "rb"))
    local loaded, problem = script.run(file:read "a", path, library)
    if not loaded then error(problem, 0) end
    scripts[loaded.chunk] = loaded
    local names = {}
    for _, definition in ipairs(loaded.definitions) do
      local old = by_name[definition.name]
      if not old then names[#names + 1] = definition.name end
      definition.chunk, definition.replaces = loaded.chunk, nil
      definition.disabled, by_name[definition.name] = old and old.disabled, definition
    end
    for _, name in ipairs(loaded.disabled) do
      by_name[name].disabled = true
    end
    order = table.move(order, 1, #order, #names + 1, names)
    library.defines, library.serial = loaded.defines, loaded.serial
    passes = loaded.passes or passes
    for _, pass in ipairs(passes) do
      pass.stock = true
    end
  end
  for index, name in ipairs(order) do
    order[index] = by_name[name]
  end
  return order, library.defines, passes, scripts
end

---Raises an error for the first mistake in a script.
---@param output string
---@param ... string the scripts, in the order in which they load
function stock.build(output, ...)
  local definitions, defines, passes, scripts = run_scripts { ... }
  local entries, size, chunks = {}, 0, {}
  ---@param entry string
  ---@return integer
  local function append(entry)
    entries[#entries + 1] = string.pack("=s4", entry)
    size = size + #entries[#entries]
    return size - #entries[#entries]
  end
  ---@param declared ldag.Definition|ldag.Pass
  ---@return integer offset of its script, or 0 if it has no function
  local function keep_script(declared)
    local chunk = declared.chunk
    if declared.run and not chunks[chunk] then
      chunks[chunk] = append(pack_script(scripts[chunk]))
    end
    return chunks[chunk] or 0
  end
  append(pack_defines(defines))
  for _, pass in ipairs(passes) do
    pass.chunk_offset = keep_script(pass)
  end
  for _, definition in ipairs(definitions) do
    local source, chunk_offset = definition.source, keep_script(definition)
    definition.appendix_offset = append(
      rules.RULE_FORMAT:pack(source.text, source.file, source.line, definition.serial, chunk_offset)
    )
  end
  local native, list = core.new_backend(), passes:encode()
  core.rules_load(native, image.write(definitions, list))
  local bytes = image.write(definitions, list, core.rules_split(native))
  -- A running program may have the old file mapped.
  os.remove(output)
  local file = assert(io.open(output, "wb"))
  assert(file:write(bytes, table.concat(entries)))
  assert(file:close())
end

return stock
