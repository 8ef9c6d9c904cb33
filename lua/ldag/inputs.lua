-- The inputs of `grep`, `compare` and `suggest`: files, folders and texts.
local lfs = require "lfs"
local parallel = require "ldag.parallel"

---A path of a file or a folder, or IR with a name for messages.
---@alias ldag.Input string|{ text: string, name?: string }

---@class ldag.InputFile
---@field name string
---@field text? string
---@field problem? string

---@class ldag.BatchOptions: ldag.Schedule
---@field report? fun(result: table) gets each file's result as soon as those before it are there

local inputs = {}

---Links to folders are not followed, since they may lead in a circle.
---@param folder string
---@param list ldag.InputFile[]
local function add_folder(folder, list)
  local opened, entries, state = pcall(lfs.dir, folder)
  if not opened then
    return table.insert(
      list,
      { name = folder, problem = folder .. ": " .. entries:match ".*: (.*)" }
    )
  end
  local paths = {}
  for name in entries, state do
    paths[#paths + 1] = name ~= "." and name ~= ".." and folder:gsub("/*$", "/", 1) .. name or nil
  end
  table.sort(paths)
  for _, path in ipairs(paths) do
    if lfs.symlinkattributes(path, "mode") == "directory" then
      add_folder(path, list)
    elseif path:find "%.ll$" or path:find "%.bc$" then
      table.insert(list, { name = path })
    end
  end
end

---@param given ldag.Input[]
---@return ldag.InputFile[]
function inputs.expand(given)
  local list = {}
  for _, input in ipairs(given) do
    local before = #list
    if type(input) == "table" then
      table.insert(list, { name = input.name or "input", text = input.text })
    elseif lfs.attributes(input, "mode") == "directory" then
      add_folder(input, list)
      list[before + 1] = list[before + 1]
        or { name = input, problem = input .. ": the folder has no .ll or .bc file" }
    else
      table.insert(list, { name = input })
    end
  end
  -- A pipe gives its bytes only once.
  for _, file in ipairs(list) do
    if not file.text and not file.problem and lfs.attributes(file.name, "mode") ~= "file" then
      file.text, file.problem = require("ldag.files").read(file.name)
    end
  end
  return list
end

---@param backend ldag.Backend
---@param file ldag.InputFile
---@return ldag.Module?, string?
function inputs.module(backend, file)
  if file.problem then return nil, file.problem end
  if file.text then return backend:parse(file.text, file.name) end
  return backend:read(file.name)
end

---A result for each file. It has the name as `file`, and else just a `problem` if the work failed.
---@param files ldag.InputFile[]
---@param options ldag.BatchOptions
---@param work fun(file: ldag.InputFile): table?, string?
---@return table[]
function inputs.map(files, options, work)
  local results = {}
  parallel(
    #files,
    function(index)
      return work(files[index])
    end,
    options,
    function(index, result, problem)
      local name = files[index].name
      problem = problem and (problem:find(name, 1, true) == 1 and "" or name .. ": ") .. problem
      results[index] = result or { problem = problem }
      results[index].file = name
      if options.report then options.report(results[index]) end
    end
  )
  return results
end

return inputs
