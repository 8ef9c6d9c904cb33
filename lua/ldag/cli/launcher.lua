#!/usr/bin/env lua5.4
-- The `ldag` command. It finds the package from its own place, so a build or an installation can be
-- moved. Where the package is not there, as after LuaRocks, Lua's own paths apply.

-- A small job is over before a collection would pay. The commands restart it for a large one.
collectgarbage "stop"

---@param script string
---@return boolean found
local function use_package_beside(script)
  local prefix = script:match "^(.-)[^/]*$" .. "../"
  local share = prefix .. "share/lua/5.4/"
  local probe <close> = io.open(share .. "ldag/init.lua")
  if not probe then return false end
  package.path = share .. "?.lua;" .. share .. "?/init.lua;" .. package.path
  package.cpath = prefix .. "lib/lua/5.4/?.so;" .. package.cpath
  return true
end

local script = arg[0]
while script and not use_package_beside(script) do
  local target = require("lfs").symlinkattributes(script, "target")
  script = target and (target:find "^/" and target or script:match "^(.-)[^/]*$" .. target)
end

require("ldag.core").prefer_huge_pages()
require "ldag.cli.bundle"
os.exit(require "ldag.cli"(arg))
