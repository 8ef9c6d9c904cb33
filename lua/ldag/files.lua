-- Whole files, in and out. Every failure gives `nil` and "PATH: reason".

local files = {}

---@param path string
---@return string?, string?
function files.read(path)
  local file <close>, problem = io.open(path, "rb")
  if not file then return nil, problem end
  -- Reading a known size takes one buffer, where "a" would grow one by copying.
  local probe, reason = file:read(0)
  if not probe and reason then return nil, ("%s: %s"):format(path, reason) end
  local size = file:seek "end"
  if size then file:seek "set" end
  local text = size and size > 0 and file:read(size) or ""
  local rest
  rest, reason = file:read "a"
  if not rest then return nil, ("%s: %s"):format(path, reason) end
  return rest == "" and text or text .. rest
end

---@param path string
---@param bytes string
---@return true?, string? reason
local function write_in_place(path, bytes)
  local file, problem = io.open(path, "wb")
  if not file then return nil, tostring(problem):sub(#path + 3) end
  local written, write_problem = file:write(bytes)
  local closed, close_problem = file:close()
  if written and closed then return true end
  return nil, write_problem or close_problem
end

---Replaces a file in one step, so that a failure or a signal leaves the old one as it was. A device
---or a pipe cannot be replaced, and is written to. A symbolic link is followed.
---@param path string
---@param bytes string
---@return true?, string?
function files.write(path, bytes)
  local lfs = require "lfs"
  local mode = lfs.attributes(path, "mode")
  local written, reason
  if mode and mode ~= "file" or path:find "^/dev/std" or path:find "^/dev/fd/" then
    written, reason = write_in_place(path, bytes)
  else
    local real = path
    while mode and lfs.symlinkattributes(real, "mode") == "link" do
      local target = lfs.symlinkattributes(real, "target")
      real = target:find "^/" and target or real:match "^(.-)[^/]*$" .. target
    end
    local folder = real:match "^.*/" or "./"
    local temporary = ("%s.ldag-%x"):format(folder, math.random(0))
    written, reason = require("ldag.core").replace_file(real, folder, temporary, bytes)
  end
  if written then return true end
  return nil, ("%s: %s"):format(path, reason)
end

---Makes a folder and those above it. A failure shows when a file is written there.
---@param path string
function files.make_folder(path)
  for position in (path .. "/"):gmatch ".()/" do
    require("lfs").mkdir(path:sub(1, position - 1))
  end
end

---Quotes a word for the POSIX shell.
---@param word string
---@return string
function files.quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

---A shell line that finds its programs only in the absolute entries of PATH, and so not in the
---current folder.
---@param line string
---@return string
function files.confined(line)
  local folders = {}
  for folder in (":" .. (os.getenv "PATH" or "/usr/bin:/bin")):gmatch ":(/[^:]*)" do
    folders[#folders + 1] = folder
  end
  -- An empty PATH means the current folder.
  return ("PATH=%s; %s"):format(files.quote(folders[1] and table.concat(folders, ":") or "/"), line)
end

-- A process of its own makes the folder, and removes it when its pipe has no reader any more. So the
-- folder goes however this process ends.
local KEEPER = [[
PATH=$PATH:/usr/bin:/bin; trap '' HUP INT QUIT TERM PIPE
{ folder=$(mktemp -d) && { echo "$folder"; cat /dev/zero; rm -rf "$folder"; }; } 2>/dev/null &]]

---A path for a temporary file, which is removed when the value is closed or the process ends.
---@param suffix string
---@return { path: string }?, string?
function files.scratch(suffix)
  local keeper = assert(io.popen(files.confined(KEEPER)))
  local folder = keeper:read "l"
  if not folder then
    keeper:close()
    return nil, ("%s: cannot make a temporary folder"):format(os.getenv "TMPDIR" or "/tmp")
  end
  local scratch = { path = folder .. "/ldag" .. suffix }
  setmetatable(scratch, {
    __close = function(self)
      os.remove(self.path)
      os.remove(folder)
      keeper:close()
    end,
  })
  return scratch
end

return files
