-- What clang's driver would do for a command line. It knows gcc's options, the system's headers and
-- libraries and the names of outputs, and `-###` makes it print its jobs in place of running them.

local files = require "ldag.files"
local jobs = require "ldag.cc.jobs"
local programs = require "ldag.programs"

local plan = {}

---@class ldag.cc.Plan
---@field jobs string[][] each a program and its arguments
---@field diagnostics string the driver's own warnings and errors
---@field remarks string all that it printed but the jobs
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

---A job as the driver's -v shows it. libtool and CMake read the libraries of a link from this line.
---@param job string[]
---@return string
function plan.shown(job)
  local line = {}
  for index, word in ipairs(job) do
    local is_plain = index > 1 and not word:find '[ "\\$]'
    line[index] = is_plain and word or '"' .. word:gsub('["\\$]', "\\%0") .. '"'
  end
  return " " .. table.concat(line, " ") .. "\n"
end

---@param command string[] clang and its arguments
---@param folder string for the files between jobs
---@return ldag.cc.Plan
local function ask(command, folder)
  local line = ("TMPDIR=%s %s 2>&1 </dev/null"):format(
    files.quote(folder),
    programs.command(table.move(command, 2, #command, 3, { command[1], "-###" }))
  )
  local pipe = assert(io.popen(plan.fitting(line, folder)))
  local text = pipe:read("a"):gsub("\27%[[%d;]*m", "")
  local made = { jobs = {}, diagnostics = "", remarks = "", failed = not pipe:close() }
  local at = 1
  while at <= #text do
    if text:sub(at, at + 1) == ' "' then
      made.jobs[#made.jobs + 1], at = read_job(text, at)
    else
      local printed = text:match("^[^\n]*\n?", at)
      local severity = printed:match "^%S+: ([%l ]+): "
      if severity then made.diagnostics = made.diagnostics .. printed end
      made.remarks = made.remarks .. printed
      made.failed = made.failed or severity == "error"
      at = at + #printed
    end
  end
  return made
end

---@param command string[] clang and its arguments
---@param folder string for the files between jobs
---@return ldag.cc.Plan plan in which no job leaves code for the linker to make
function plan.make(command, folder)
  local made = ask(command, folder)
  for _, job in ipairs(made.jobs) do
    if not made.failed and jobs.defers_code(job) then
      local without = table.move(command, 1, #command, 1, { [#command + 1] = "-fno-lto" })
      return ask(without, folder)
    end
  end
  return made
end

return plan
