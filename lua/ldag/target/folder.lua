-- A target that is read from a folder, with no rebuild. Its name is the folder's path, and its files
-- are the modules `ldag.targets.PATH` and `ldag.targets.PATH.NAME`, as a stock target's are.
local lfs = require "lfs"
local mistake = require "ldag.rules.mistake"
local place = require "ldag.target.place"
local read_meaning = require "ldag.prove.meaning"
local target = require "ldag.target"

local folder = {}

---@class ldag.target.Folder
---@field path string
---@field own_name string what its description and its rules call it
---@field description ldag.TargetDescription
---@field image string
---@field scripts string[]

---@param path string
---@return string[] names of its Lua files, in order
local function lua_files(path)
  local names = {}
  for name in lfs.dir(path) do
    if name:find "^[^.].*%.lua$" then names[#names + 1] = name end
  end
  table.sort(names)
  return names
end

---@param path string
---@return string[] files `init.lua` first
local function files_of(path)
  local files = { path .. "/init.lua" }
  for _, name in ipairs(lua_files(path)) do
    files[#files + 1] = name ~= "init.lua" and path .. "/" .. name or nil
  end
  return files
end

---Lets `require` find the folder's files, afresh.
---@param path string
local function offer_modules(path)
  for _, file in ipairs(files_of(path)) do
    local part = file:sub(#path + 2, -5)
    local module = "ldag.targets." .. path .. (part == "init" and "" or "." .. part)
    package.loaded[module] = nil
    package.preload[module] = function()
      local chunk, problem = loadfile(file, "t")
      return (chunk or error(problem, 0))(module)
    end
  end
end

---Lua's own errors get the form of a mistake, at the line of the folder that was running.
---@param path string
---@param problem any
---@return string
local function describe(path, problem)
  if mistake.is(problem) then
    -- What a table says is checked where the table is used, which may be in another file.
    local source = problem.source
    if source.text:find "\n" or (source.script or ""):find(source.text, 1, true) then
      return tostring(problem)
    end
    local found = place.of_word(files_of(path), source.text)
    if found.line == 1 then return tostring(problem) end
    return tostring(
      select(2, pcall(place.raise, found, source.text, problem.at, "%s", problem.message))
    )
  end
  local message = tostring(problem):match "^[^\n]*"
  local file, line, rest = message:match "^(.-%.lua):(%d+): (.*)"
  -- Lua cuts a long path short, at its start.
  file = file and file:find "^%.%.%." and path .. file:match "/[^/]*$" or file
  if file and file:sub(1, #path) == path then return ("%s:%d:1: %s"):format(file, line, rest) end
  for level = 2, math.huge do
    local frame = debug.getinfo(level, "Sl")
    if not frame then break end
    if frame.source:sub(2, #path + 1) == path then
      return ("%s:%d:1: %s"):format(frame.source:sub(2), frame.currentline, rest or message)
    end
  end
  return ("%s/init.lua:1:1: %s"):format(path, rest or message)
end

---@param path string
---@return ldag.target.Folder
local function read(path)
  offer_modules(path)
  local module = "ldag.targets." .. path
  local description = require(module)
  if type(description) ~= "table" or type(description.name) ~= "string" then
    error("a description is a table with a 'name'", 0)
  end
  local loaded =
    { path = path, own_name = description.name, description = description, scripts = {} }
  description.name = path
  loaded.image = target.compile(description, files_of(path))
  for _, instruction in ipairs(description.instructions) do
    if instruction.meaning then read_meaning(path, instruction) end
  end
  -- The builder would run it only when it first makes a signature.
  if package.preload[module .. ".structs"] then require(module .. ".structs") end
  local rules = path .. "/rules"
  for index, name in ipairs(lfs.attributes(rules, "mode") == "directory" and lua_files(rules) or {}) do
    loaded.scripts[index] = rules .. "/" .. name
  end
  return loaded
end

---@param path string with a slash in it
---@return ldag.target.Folder?
---@return string? problem
function folder.read(path)
  path = path:match "^(.-/.-)/*$"
  local stream <close> = io.open(path .. "/init.lua")
  if not stream then return nil, ("%s is no target: it has no init.lua"):format(path) end
  local done, result = xpcall(read, function(problem)
    return describe(path, problem)
  end, path)
  if done then return result end
  return nil, result --[[@as string]]
end

return folder
