#!/usr/bin/env lua5.4
-- The `ldag` command. It finds the package from its own place, so a build or an installation can be
-- moved. Where the package is not there, Lua's own paths apply.
--
-- Those paths lead into the current folder, which may hold anyone's files. So the package and its
-- libraries come only from the absolute entries. What else a user's script requires is found as usual.

-- A small job is over before a collection would pay. The commands restart it for a large one.
collectgarbage "stop"

local own_modules = { ldag = true, argparse = true, dkjson = true, lfs = true, lpeg = true }

---@param path string
---@return string
local function absolute_entries(path)
  return ((";" .. path):gsub(";[^/;][^;]*", ""):gsub(";+", ";"):gsub("^;", ""):gsub(";$", ""))
end

local path, cpath = absolute_entries(package.path), absolute_entries(package.cpath)

table.insert(package.searchers, 2, function(name)
  if not own_modules[name:match "^[^.]*"] then return nil end
  local file = package.searchpath(name, path)
  if file then return assert(loadfile(file)), file end
  file = package.searchpath(name, cpath)
  if not file then error(("ldag: the Lua module '%s' is not installed"):format(name), 0) end
  return assert(package.loadlib(file, "luaopen_" .. name:gsub("%.", "_"))), file
end)

---@param script string
---@return string
local function without_links(script)
  local found, lfs = pcall(require, "lfs")
  if not found then
    -- It may be in the very tree of rocks that is sought.
    local command = "command -p realpath -- '" .. script:gsub("'", [['\'']]) .. "'"
    local pipe <close> = assert(io.popen(command))
    return pipe:read "l" or script
  end
  local target = lfs.symlinkattributes(script, "target")
  if not target then return script end
  return without_links(target:find "^/" and target or script:match "^(.-)[^/]*$" .. target)
end

local prefix = without_links(arg[0]):match "^(.-)[^/]*$" .. "../"
local share = prefix .. "share/lua/5.4/"
if package.searchpath("ldag", share .. "?/init.lua") then
  local libraries = prefix .. "lib/lua/5.4/?.so;" .. prefix .. "lib64/lua/5.4/?.so;"
  cpath, package.cpath = libraries .. cpath, libraries .. package.cpath
else
  share = (package.searchpath("ldag", path) or ""):match "^(.*/)ldag/init%.lua$" or "/"
end
-- The stock rules are found through `package.path`.
local modules = share .. "?.lua;" .. share .. "?/init.lua;"
path, package.path = modules .. path, modules .. package.path

-- Some build systems take a compiler's name as one word. With a hyphen in it, CMake would look for
-- the archiver of a cross compiler.
if arg[0]:match "[^/]*$" == "ldagcc" then table.insert(arg, 1, "cc") end

require("ldag.core").prefer_huge_pages()
require "ldag.cli.bundle"
os.exit(require "ldag.cli"(arg))
