-- What clang's driver would do for a command line. It knows gcc's options, the system's headers and
-- libraries and the names of outputs, and `-###` makes it print its jobs in place of running them.

local files = require "ldag.files"
local programs = require "ldag.programs"

local plan = {}

---@class ldag.cc.Plan
---@field jobs string[][] each a program and its arguments
---@field diagnostics string the driver's own warnings and errors
---@field transcript string all that it printed
---@field failed boolean

---A shell takes a line of 128 KB at most as an argument, so a longer one goes through a file.
---@param line string
---@param folder string
---@return string
function plan.fitting(line, folder)
  if #line < 100000 then return line end
  assert(files.write(folder .. "/line", line))
  return ". " .. files.quote(folder .. "/line")
end

---A job is a line of words in double quotes, inside which a backslash escapes.
---@param text string
---@param at integer
---@return string[] words, integer after
local function read_job(text, at)
  local words = {}
  while text:sub(at, at + 1) == ' "' do
    local word = ""
    at = at + 2
    repeat
      local piece, mark, after = text:match('^([^"\\]*)(.?)()', at)
      word = word .. piece .. (mark == "\\" and text:sub(after, after) or "")
      at = mark == "\\" and after + 1 or after
    until mark ~= "\\"
    words[#words + 1] = word
  end
  return words, at + 1
end

---@param command string[] clang and its arguments
---@param folder string for the files between jobs
---@return ldag.cc.Plan
function plan.make(command, folder)
  local line = ("TMPDIR=%s %s -### -fno-color-diagnostics 2>&1 </dev/null"):format(
    files.quote(folder),
    programs.command(command)
  )
  local pipe = assert(io.popen(plan.fitting(line, folder)))
  local text = pipe:read "a"
  local made = { jobs = {}, diagnostics = "", transcript = text, failed = not pipe:close() }
  local at = 1
  while at <= #text do
    if text:sub(at, at + 1) == ' "' then
      made.jobs[#made.jobs + 1], at = read_job(text, at)
    else
      local printed = text:match("^[^\n]*\n?", at)
      local severity = printed:match "^%S+: ([%l ]+): "
      if severity then made.diagnostics = made.diagnostics .. printed end
      made.failed = made.failed or severity == "error"
      at = at + #printed
    end
  end
  return made
end

return plan
