-- Does independent pieces of work in child processes, and hands over their results in order.
local core = require "ldag.core"

local MAX_JOBS = 256

---@class ldag.Schedule
---@field jobs? integer how many children run at once; without it, the work is done in this process
---@field deadline? integer of `os.time`. No work starts after it, and children are ended
---@field progress? fun(done: integer, count: integer)

---Gives a value that JSON can hold, or nil and a problem.
---@alias ldag.Work fun(index: integer): any, string?

---@param work ldag.Work
---@param index integer
---@return file*
local function start(work, index)
  return assert(core.fork(function()
    local finished, value, problem = xpcall(work, debug.traceback, index)
    local answer = finished and { value = value, problem = problem } or { error = tostring(value) }
    return require("dkjson").encode(answer)
  end))
end

---@param child file*
---@return { value?: any, problem?: string }
local function finish(child)
  local text = child:read "a"
  local succeeded, how, code = child:close()
  if not succeeded then return { problem = ("the work ended by %s %d"):format(how, code) } end
  local answer = require("dkjson").decode(text)
  return answer.error and error(answer.error, 0) or answer
end

local Children = {}

function Children:__close()
  for _, child in ipairs(self) do
    child:close()
  end
end

---@param count integer
---@param work ldag.Work
---@param schedule ldag.Schedule
---@param deliver fun(index: integer, value: any, problem?: string) is not called for work left undone
---@return integer undone
return function(count, work, schedule, deliver)
  local children <close> = setmetatable({}, Children)
  local indexes, answers, started, done, delivered = {}, {}, 0, 0, 0
  while done < count and os.time() < (schedule.deadline or math.huge) do
    if schedule.progress then schedule.progress(done, count) end
    if not schedule.jobs then
      local value, problem = work(done + 1)
      answers[done + 1], done = { value = value, problem = problem }, done + 1
    elseif started < count and #children < math.min(schedule.jobs, MAX_JOBS) then
      started = started + 1
      table.insert(children, start(work, started))
      table.insert(indexes, started)
    else
      local ready = core.first_ready(children)
      if ready then
        answers[table.remove(indexes, ready)], done =
          finish(table.remove(children, ready)), done + 1
      end
    end
    while answers[delivered + 1] do
      delivered = delivered + 1
      deliver(delivered, answers[delivered].value, answers[delivered].problem)
      answers[delivered] = nil
    end
  end
  for index = delivered + 1, count do
    if answers[index] then deliver(index, answers[index].value, answers[index].problem) end
  end
  return count - done
end
