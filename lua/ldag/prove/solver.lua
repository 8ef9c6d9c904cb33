-- Z3 as a pool of processes that each answer many queries.
--
-- Lua cannot wait for the first of several pipes, so all processes write to one named pipe, each
-- line after the number of its writer. A task is a coroutine that has a process to itself, and
-- yields until its answer is complete.
local files = require "ldag.files"
local smt = require "ldag.prove.smt"
local term = require "ldag.prove.term"

local solver = {}

-- A shell outlives each Z3, so that a crash neither breaks the pipe nor loses the process for good.
local COMMAND = [[
while :; do
  z3 -in -memory:4096 rewriter.hi_fp_unspecified=true 2>&1
  echo exited
  line=
  until [ "$line" = restart ]; do read -r line || exit; done
done | while read -r line; do printf '%%s\n' "%d $line"; done > %s]]

-- A query is limited by work, as Z3 counts it, so that a verdict does not depend on how busy the
-- machine is. This is about a second's worth. The clock only catches what Z3 does not count.
local WORK_PER_SECOND, MOST_WORK, CLOCK_ALLOWANCE = 2500000, (1 << 32) - 1, 10
-- Z3's incremental solver starts ten times sooner than its tactics do, and is slower on hard
-- queries. It gets this much work before they take over.
local FIRST_WORK = 40000
local BIT_BLASTING = [[(then simplify propagate-values solve-eqs (using-params simplify :som true)
  max-bv-sharing bit-blast sat)]]
local WITHOUT_FLOATS = "(then simplify propagate-values solve-eqs fpa2bv %s)"
-- Z3 keeps some memory from every query.
local QUERIES_PER_RESET = 500
local SECONDS_PER_VALUE = 2

---@class ldag.prove.Process
---@field pool ldag.prove.Pool
---@field input file*
---@field lines string[] of the answer so far
---@field task? thread
---@field queries integer
---@field declared table<any, any> the variables declared by the latest query
local Process = {}
Process.__index = Process

---@class ldag.prove.Pool
---@field answers file*
---@field processes ldag.prove.Process[]
local Pool = {}
Pool.__index = Pool

---Waits until some process has answered.
---@return ldag.prove.Process
function Pool:receive()
  while true do
    local number, line = assert(self.answers:read "l"):match "^(%d+) (.*)"
    local process = self.processes[tonumber(number)]
    if line == "done" then return process end
    table.insert(process.lines, line)
    if line == "exited" then
      process.input:write "\nrestart\n"
      return process
    end
  end
end

---@param commands string
---@return string[]? lines nil if Z3 ended
function Process:ask(commands)
  self.lines = {}
  self.input:write(commands, '\n(echo "done")\n'):flush()
  if self.task then
    coroutine.yield()
  else
    self.pool:receive()
  end
  if self.lines[#self.lines] == "exited" then return nil end
  for _, line in ipairs(self.lines) do
    if line:find "^%(error" and not line:find "canceled" then error("Z3 answered: " .. line) end
  end
  return self.lines
end

---@alias ldag.prove.Answer "sat"|"unsat"|"timeout"|"failure"|"fast-math"

---@param lines? string[]
---@return ldag.prove.Answer
local function answer_of(lines)
  if not lines then return "failure" end
  return (lines[1] == "sat" or lines[1] == "unsat") and lines[1] or "timeout"
end

---@class ldag.prove.Query
---@field formula ldag.prove.Term
---@field bound? ldag.prove.Term[] variables for all of whose values it is to hold
---@field seconds number
---@field known? table<any, any> earlier answers but "sat", by the shape of a formula; and those, by the formula

---@param query ldag.prove.Query
---@return ldag.prove.Answer
---@return string? shape of the formula, if it went to Z3
function Process:check(query)
  if query.formula == term.FALSE then return "unsat" end
  local known = query.known or {}
  local earlier = not query.bound and known[known[query.formula]]
  if earlier then return earlier end
  local assertion, declared = smt.assertion(query.formula, query.bound)
  local key = smt.shape(assertion)
  if not query.bound then known[query.formula] = key end
  if known[key] then return known[key] end

  self.queries, self.declared = self.queries + 1, declared
  local start = self.queries % QUERIES_PER_RESET == 1 and "(reset)" or "(pop)"
  local limited = "%s(set-option :rlimit %d)(check-sat%s)(set-option :rlimit 0)"
  local work = math.min(math.ceil(query.seconds * WORK_PER_SECOND), MOST_WORK)
  local setup, answer = start .. "(push)" .. assertion, "timeout"
  if not query.formula.floats then
    setup, answer = "", answer_of(self:ask(limited:format(setup, math.min(FIRST_WORK, work), "")))
  end
  if answer == "timeout" then
    local milliseconds = math.ceil(query.seconds * CLOCK_ALLOWANCE * 1000)
    local tactic = query.bound and "bv" or BIT_BLASTING
    if query.formula.floats then tactic = WITHOUT_FLOATS:format(tactic) end
    tactic = ("-using (try-for %s %d)"):format(tactic, milliseconds)
    answer = answer_of(self:ask(limited:format(setup, work, tactic)))
  end
  if answer == "failure" then self.queries = 0 end
  known[key] = answer ~= "sat" and answer or nil
  return answer, key
end

---@return string
function Process:version()
  return table.concat(self:ask "(get-info :version)" or {})
end

---A term's value in the model of the latest query, whose answer was "sat".
---@param x ldag.prove.Term
---@return any value see `smt.value`
function Process:value(x)
  return smt.value(assert(self:ask(smt.evaluation(x, self.declared)), "Z3 ended")[1])
end

---The values that a term of at most 64 bits can have where a formula holds.
---@param formula ldag.prove.Term
---@param x ldag.prove.Term
---@param most integer
---@return integer[]? values in order; nil if there are more than `most`, or they are hard to find
function Process:possible_values(formula, x, most)
  local values = {}
  while #values <= most do
    local answer = self:check { formula = formula, seconds = SECONDS_PER_VALUE }
    if answer ~= "sat" then
      table.sort(values)
      return answer == "unsat" and values or nil
    end
    values[#values + 1] = self:value(x)
    formula = term.all(formula, term.no(term.is(x, values[#values])))
  end
  return nil
end

---Calls `work` for each index from 1 to `count`, on as many processes at a time as there are.
---@param count integer
---@param work fun(process: ldag.prove.Process, index: integer)
function Pool:run(count, work)
  local started, running = 0, 0
  local function resume(process)
    local resumed, problem = coroutine.resume(process.task)
    if not resumed then error(debug.traceback(process.task, problem), 0) end
    if coroutine.status(process.task) == "dead" then
      process.task, running = nil, running - 1
    end
  end
  for _, process in ipairs(self.processes) do
    running = running + 1
    process.task = coroutine.create(function()
      while started < count do
        started = started + 1
        work(process, started)
      end
    end)
    resume(process)
  end
  while running > 0 do
    resume(self:receive())
  end
end

function Pool:__close()
  for _, process in ipairs(self.processes) do
    process.input:close()
  end
  self.answers:close()
end

---@return integer
function solver.processors()
  local output <close> = assert(io.popen(files.confined "nproc"))
  return output:read "n"
end

---The processes end when the pool is closed or collected.
---@param count integer
---@return ldag.prove.Pool?
---@return string? problem
function solver.start(count)
  if not os.execute(files.confined "command -v z3 > /dev/null") then
    return nil, "proving needs Z3, and there is no z3 on the PATH: install the package z3"
  end
  local pipe <close>, problem = files.scratch ".pipe"
  if not pipe then return nil, problem end
  if not os.execute(files.confined("mkfifo -m 600 " .. files.quote(pipe.path))) then
    return nil, pipe.path .. ": cannot make a pipe for Z3's answers"
  end
  -- Opened for writing too, so that opening does not wait for a writer.
  local pool = setmetatable({ answers = assert(io.open(pipe.path, "r+")), processes = {} }, Pool)
  for index = 1, count do
    local command = files.confined(COMMAND:format(index, files.quote(pipe.path)))
    local input = assert(io.popen(command, "w"))
    pool.processes[index] = setmetatable({ pool = pool, input = input, queries = 0 }, Process)
    if not pool.processes[index]:ask "" then
      local said = pool.processes[index].lines[1]
      pool:__close()
      return nil, ("z3 does not start (%s): install the package z3"):format(said)
    end
  end
  return pool
end

return solver
