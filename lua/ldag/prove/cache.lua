-- Verdicts kept on disk, by the content of a rule and of all that decides them.
--
-- A file belongs to one prover: its name is a hash of the prover's source and Z3's version. Each line
-- has the settings, a rule's content and the verdict. Lines are only appended, so runs can share a
-- file, and one that is interrupted keeps what it has proved. A line that is not whole is ignored.
local content_of = require "ldag.prove.content"
local files = require "ldag.files"
local lfs = require "lfs"

-- Files of other provers are removed once they have been unused for so long.
local KEPT_SECONDS = 14 * 24 * 3600
local MOST_BYTES = 32 << 20

local FIELDS = { "status", "detail", "reason", "left_out", "widths", "formats", "firings" }

---@class ldag.prove.Cache
---@field private product? string a hash of all that a stock walker depends on
---@field private file file*
---@field private lines table<string, string> the verdict's fields, by key
local Cache = {}
Cache.__index = Cache

---@return string? folder
function Cache.default_folder()
  local base, home = os.getenv "XDG_CACHE_HOME", os.getenv "HOME"
  if base and base:find "^/" then return base .. "/ldag" end
  return home and home:find "^/" and home .. "/.cache/ldag" or nil
end

---@param text string
---@return string text without tabs or line ends
local function escape(text)
  return (
    text:gsub("[%c%%]", function(character)
      return ("%%%02x"):format(character:byte())
    end)
  )
end

---@param text string
---@return string
local function unescape(text)
  return (
    text:gsub("%%(%x%x)", function(digits)
      return string.char(tonumber(digits, 16))
    end)
  )
end

local CORE = package.searchpath("ldag.core", package.cpath)

---@param text string
---@param sources string patterns for files of the package
---@param other? string the path of one more file
---@return string? hash
local function hash_of(text, sources, other)
  local root = assert(package.searchpath("ldag.opcodes", package.path)):match "^(.*)/"
  local command = "{ echo %s; cat %s && cd %s && cat %s; } 2> /dev/null | sha256sum 2> /dev/null"
  command =
    command:format(files.quote(text), files.quote(other or "/dev/null"), files.quote(root), sources)
  local output <close> = assert(io.popen(files.confined(command)))
  return output:read("a"):match "^%x+"
end

---@param folder string
local function remove_stale_files(folder)
  for name in lfs.dir(folder) do
    local file = name:find "^verdicts%-%x+$" and lfs.attributes(folder .. "/" .. name)
    if file and (os.time() - file.modification > KEPT_SECONDS or file.size > MOST_BYTES) then
      os.remove(folder .. "/" .. name)
    end
  end
end

---@param folder string
---@param solver_version string
---@return ldag.prove.Cache? cache nil if the folder cannot be written
function Cache.open(folder, solver_version)
  local hash = hash_of(solver_version, "*.lua prove/*.lua rules/*.lua")
  files.make_folder(folder)
  if not hash or not pcall(remove_stale_files, folder) then return nil end
  local path, lines = ("%s/verdicts-%s"):format(folder, hash), {}
  local file = io.open(path, "ab")
  if not file then return nil end
  lfs.touch(path)
  for line in (files.read(path) or ""):gmatch "[^\n]+" do
    local key, fields = line:match "^([^\t]*)\t(.*\t)end$"
    if key and select(2, fields:gsub("\t", "")) == #FIELDS then lines[key] = fields end
  end
  return setmetatable({ file = file, lines = lines }, Cache)
end

function Cache:__close()
  self.file:close()
end

---A function may depend on anything. So only a stock one has a key, and only while there are no other
---scripts: it is then part of the product.
---@param rule_set ldag.RuleSet
---@param id? integer
---@param declared ldag.Definition|ldag.Pass
---@param settings ldag.prove.Settings
---@return string?
function Cache:key(rule_set, id, declared, settings)
  if declared.kind ~= "rule" then
    self.product = self.product or hash_of("", "stock.image test/* targets/*/*.lua", CORE)
    return settings.is_stock and self.product and escape(self.product .. declared.name) or nil
  end
  local widths = table.concat(settings.widths or {}, ",")
  return escape(
    ("%s %s %s"):format(widths, settings.timeout + 0.0, content_of(rule_set, assert(id)))
  )
end

---@param key string
---@param name string of the rule
---@return ldag.Verdict?
function Cache:find(key, name)
  if not self.lines[key] then return nil end
  local stored, next_field = {}, self.lines[key]:gmatch "([^\t]*)\t"
  for _, field in ipairs(FIELDS) do
    local text = next_field()
    stored[field] = text ~= "" and unescape(text) or nil
  end
  local verdict = { name = name, status = stored.status, widths = {}, formats = {}, cached = true }
  verdict.text, verdict.reason, verdict.left_out =
    name .. stored.detail, stored.reason, stored.left_out
  verdict.firings = math.tointeger(tonumber(stored.firings))
  for digits in (stored.widths or ""):gmatch "%d+" do
    table.insert(verdict.widths, math.tointeger(digits))
  end
  for format in (stored.formats or ""):gmatch "%a+" do
    table.insert(verdict.formats, format)
  end
  return verdict
end

---@param key string
---@param verdict ldag.Verdict without a counterexample
function Cache:add(key, verdict)
  local stored = setmetatable({
    detail = verdict.text:sub(#verdict.name + 1),
    widths = table.concat(verdict.widths, ","),
    formats = table.concat(verdict.formats, ","),
    firings = tostring(verdict.firings or ""),
  }, { __index = verdict })
  local fields = ""
  for _, field in ipairs(FIELDS) do
    fields = fields .. escape(stored[field] or "") .. "\t"
  end
  self.lines[key] = fields
  self.file:write(("\n%s\t%send"):format(key, fields))
  self.file:flush()
end

return Cache
