-- `ldag cc`: a C and C++ compiler with gcc's command line. It runs the jobs of clang's driver, but has
-- each that would make code stop at the IR, and compiles that.

local failure = require "ldag.cli.failure"
local files = require "ldag.files"
local jobs = require "ldag.cc.jobs"
local lfs = require "lfs"
local plan = require "ldag.cc.plan"
local programs = require "ldag.programs"
local session = require "ldag.cli.session"

local check = failure.check

---@param job string[]
---@param folder string
---@return boolean? succeeded
local function run(job, folder)
  local succeeded, ending, number = os.execute(plan.fitting(programs.command(job), folder))
  if ending == "signal" then failure.raise(("ldag: signal %d ended %s"):format(number, job[1])) end
  return succeeded
end

---A project may have sources of one name in several folders, so the whole path is in the name.
---It may also compile one source in two ways at once, so what is kept is only a copy.
---@param ir_path string
---@param folder string
---@param source string
---@return string path
local function keep(ir_path, folder, source)
  files.make_folder(folder)
  local absolute = source:find "^/" and source or lfs.currentdir() .. "/" .. source
  local path = ("%s/%s.ll"):format(folder, absolute:gsub("/+", "-"):sub(-240):gsub("^[-.]+", ""))
  check(files.write(path, check(files.read(ir_path))))
  return path
end

---The function whose definition holds this line of the IR, in the words of a message.
---@param ir string
---@param wanted integer
---@return string
local function function_around(ir, wanted)
  local number, name = 0, nil
  for line in ir:gmatch "([^\n]*)\n" do
    name = line ~= "}" and (line:match "^define [^@]*(@[^(]*)" or name) or nil
    number = number + 1
    if number == wanted then break end
  end
  return name and ("in %s: "):format(name) or ""
end

---A message about the IR, as one about the source.
---@param message string
---@param severity string
---@param source string
---@param ir { path: string, kept: string? }
---@return string
local function about_source(message, severity, source, ir)
  local line, text = "", message
  if message:sub(1, #ir.path + 1) == ir.path .. ":" then
    line, text = message:match("^:(%d*)[:%d]* (.*)$", #ir.path + 1)
  end
  text = text:gsub("^warning: ", "")
  local number = math.tointeger(tonumber(line))
  if number and not text:find "^in @" then
    text = function_around(files.read(ir.path) or "", number) .. text
  end
  if number and ir.kept then text = ("%s (%s:%d)"):format(text, ir.kept, number) end
  return ("%s: %s: %s"):format(source, severity, text)
end

---@param options table
---@param compilation ldag.cc.Compilation
---@param ir { path: string, kept: string? }
---@param optimize? integer
---@param keeps_locals boolean in memory, where a debugger sees them
local function compile(options, compilation, ir, optimize, keeps_locals)
  local backend = session.backend(options, {
    optimize = optimize,
    disable = keeps_locals and { "promote", table.unpack(options.disable) } or nil,
    warn = function(line)
      io.stderr:write(about_source(line, "warning", compilation.source, ir), "\n")
    end,
  })
  local module = session.module(options, backend, ir.path)
  local produce = compilation.assembly and module.assembly or module.object
  session.write(compilation.output, check(produce(module)))
  session.report(options, backend)
end

---@param options table
---@param job string[]
---@param folder string
---@return boolean? succeeded
local function make_code(options, job, folder)
  local source = job[#job]
  local ir = { path = folder .. "/code.ll" }
  local optimizes = options.own_optimizer and jobs.optimizes(job)
  local compilation = jobs.split(job, ir.path, optimizes)
  local function refuse_for(reason)
    io.stderr:write(about_source(reason, "error", source, ir), "\n")
    return false
  end
  if compilation.refusal then return refuse_for(compilation.refusal) end
  if not run(compilation.front_end, folder) then return false end
  local refusal = optimizes and jobs.refuse_unoptimized(check(files.read(ir.path)))
  if refusal then return refuse_for(refusal) end
  local file = check(io.open(ir.path, "ab"))
  check(file:write(compilation.flags))
  check(file:close())
  ir.kept = options.keep_ir and keep(ir.path, options.keep_ir, source)
  local keeps_locals = not jobs.optimizes(job) and not options.optimize
  local compiled, problem =
    pcall(compile, options, compilation, ir, optimizes and 2 or nil, keeps_locals)
  if compiled then return true end
  if not failure.is(problem) then error(problem, 0) end
  return refuse_for(tostring(problem))
end

---@param options table
---@return string[]
local function clang_command(options)
  local clang = options.clang or programs.find("clang")[1]
  local command = { check(clang, "ldag: cc needs clang, which is not installed") }
  if options.target then
    local name = check(require("ldag").new { target = options.target }):module().target
    local triple = require("ldag.targets." .. name).triple:gsub("%-unknown", "")
    table.insert(command, "--target=" .. triple)
  end
  for _, word in ipairs(options.words) do
    -- The driver for C would call it unused, where ldag heeds it.
    if word == "-static-libstdc++" then
      table.move(
        { "--start-no-unused-arguments", word, "--end-no-unused-arguments" },
        1,
        3,
        #command + 1,
        command
      )
    else
      table.insert(command, word)
    end
  end
  return command
end

---Like gcc, goes on after a failure with the jobs that do not need its output.
---@param options table
---@param list string[][]
---@param folder string
---@param is_verbose boolean
---@return boolean succeeded
local function run_all(options, list, folder, is_verbose)
  local lacking = {}
  for _, job in ipairs(list) do
    local succeeded = not jobs.uses_any(job, lacking)
    if succeeded then
      if is_verbose then io.stderr:write(plan.shown(job)) end
      if jobs.makes_code(job) then
        succeeded = make_code(options, job, folder)
      else
        succeeded = run(job, folder)
      end
    end
    if not succeeded then lacking[jobs.output(job) or job] = true end
  end
  return next(lacking) == nil
end

---@param options table
---@return integer status
return function(options)
  local scratch <close> = check(files.scratch "")
  local folder, command = scratch.path:match "^(.*)/", clang_command(options)
  local given = {}
  for _, word in ipairs(options.words) do
    given[word] = true
  end
  local planned = plan.make(command, folder)
  if planned.failed then
    io.stderr:write(planned.diagnostics ~= "" and planned.diagnostics or planned.remarks)
    return 1
  end
  -- A question, such as --version.
  if #planned.jobs == 0 or given["-###"] then return run(command, folder) and 0 or 1 end
  local is_verbose = given["-v"] or given["--verbose"]
  io.stderr:write(is_verbose and planned.remarks or planned.diagnostics)
  jobs.add_cplusplus_library(planned.jobs[#planned.jobs], given)
  return run_all(options, planned.jobs, folder, is_verbose) and 0 or 1
end
