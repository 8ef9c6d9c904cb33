-- Runs a batch of cases as machine code: one program for each target, through driver.c.
local construct = require "ldag.test.construct"
local files = require "ldag.files"
local ldag = require "ldag"
local programs = require "ldag.programs"
local typing = require "ldag.test.typing"

local native = {}

-- By target, the driver as an object file.
local drivers = {}

local problems = { "it crashes", "it does not end" }

---@param term ldag.test.Term
local function stored_type(term)
  return typing.name(term, term.lane.kind ~= "float" and "i" .. typing.stored_bits(term) or nil)
end

---@param term ldag.test.Term
local function stored_size(term)
  return typing.stored_bits(term) // 8 * math.max(term.shape.count, 1)
end

---Takes the arguments from memory and puts the result there. Equal signatures share one.
---@param module ldag.Module
---@param callers table
---@param case ldag.test.Case
local function caller_of(module, callers, case)
  local types = {}
  for index, term in ipairs(case.parameters) do
    types[index] = term.passed_as or typing.name(term)
  end
  local extras = case.make and 0 or 2
  table.move({ "ptr", "i1" }, 1, extras, #types + 1, types)
  local result_type = case.result and (case.result.passed_as or typing.name(case.result))
  -- The processor decides how a wide vector is passed.
  local cpu = construct.cpu(case, module.target)
  local key = ("%s(%s)%s"):format(result_type, table.concat(types, ","), cpu or "")
  if callers[key] then return callers[key] end
  local f, callee, memory, arguments, result = module:func(
    key,
    nil,
    { "ptr", "ptr", "ptr", "ptr" },
    { internal = true, cpu = cpu }
  )
  local values, offset = {}, 1
  for index, term in ipairs(case.parameters) do
    local value = f:load(stored_type(term), f:ptradd(arguments, offset), { align = 1 })
    values[index] = term.is_address and f:ptradd(memory, value)
      or value.type ~= typing.name(term) and f:trunc(typing.name(term), value)
      or value
    offset = offset + stored_size(term)
  end
  table.move({ memory, f:trunc("i1", f:load("i8", arguments)) }, 1, extras, #values + 1, values)
  local value = f:call_indirect(result_type, types, callee, table.unpack(values))
  if value then f:store(construct.widen(f, case.result, value), result) end
  f:ret()
  callers[key] = f
  return f
end

local lane_formats = { [8] = "<I1", [16] = "<I2", [32] = "<I4", [64] = "<i8", [128] = "<i16" }

---@param entry integer
---@param case ldag.test.Case
---@param input ldag.test.Input
local function pack_record(entry, case, input)
  local chunks = { string.char(input.fork) }
  for index, term in ipairs(case.parameters) do
    local format = lane_formats[typing.stored_bits(term)]
    for _, lane in ipairs(input[index]) do
      chunks[#chunks + 1] = format:pack(lane)
    end
  end
  local arguments, memory = table.concat(chunks), input.memory or ""
  local result_size = case.result and stored_size(case.result) or 0
  return string.pack("<I4I4I4I4", entry, #memory, #arguments, result_size) .. memory .. arguments
end

---@param answers string
---@param position integer
---@param case ldag.test.Case
---@param input ldag.test.Input
local function unpack_answer(answers, position, case, input)
  local outcome = { lanes = {}, problem = problems[answers:byte(position)] }
  position = position + 1
  for index = 1, case.result and math.max(case.result.shape.count, 1) or 0 do
    local bits = typing.stored_bits(case.result)
    if bits == 128 then
      local low, high = string.unpack("<i8i8", answers, position)
      outcome.lanes[index] = high == 0 and ("0x%x"):format(low) or ("0x%x%016x"):format(high, low)
    else
      outcome.lanes[index] = lane_formats[bits]:unpack(answers, position)
    end
    position = position + bits // 8
  end
  outcome.memory = input.memory and answers:sub(position, position + #input.memory - 1)
  return outcome, position + #(input.memory or "")
end

---The words that link a program for the target and those that run it, or else why there are none.
---@param target string
local function tools_for(target)
  local triple = require("ldag.targets." .. target).triple:gsub("%-unknown", "")
  local is_host = target == ldag.host
  local compiler = programs.find(triple .. "-gcc")[1] or is_host and programs.find("cc")[1]
  local emulator = "qemu-" .. target:gsub("%-", "_")
  local runner = is_host and {} or { programs.find(emulator)[1], "-L", "/usr/" .. triple }
  if compiler and (is_host or runner[1]) then return compiler, runner end
  local needs = is_host and "cc" or ("%s-gcc and %s"):format(triple, emulator)
  return nil, ("machine code for %s was not run, for want of %s"):format(target, needs)
end

---@param words string[]
local function run_tool(words)
  local pipe = assert(io.popen(files.confined(programs.command(words) .. " 2>&1")))
  local printed = pipe:read "a"
  if pipe:close() then return true end
  return nil, ("machine code was not run, since %s failed: %s"):format(words[1], printed)
end

---The first module has the table of functions, and stands in for what passes have made them call.
---@param target string
---@param runs ldag.test.Run[]
local function modules_of(target, runs)
  local options = { target = target, disable = "*", cpu = runs[1].backend.options.cpu }
  local table_module = assert(ldag.new(options)):module "table"
  local modules, in_order, entries, callers = {}, { table_module }, {}, {}
  for index, run in ipairs(runs) do
    local case, name = run.case, run.case.name or ("case" .. index)
    if not modules[run.backend] then
      modules[run.backend] = case.make and case.make(run.backend) or run.backend:module "batch"
      table.insert(in_order, modules[run.backend])
    end
    if not case.make then construct.func(case, modules[run.backend], name) end
    entries[#entries + 1] = caller_of(table_module, callers, case)
    entries[#entries + 1] = table_module:external(name, "void")
    for external in pairs(run.externals) do
      if not table_module:symbol(external) then table_module:func(external, "i64", {}):ret(0) end
    end
  end
  table_module:data("ldag_entries", entries)
  return in_order
end

---@param target string
---@param compiler string
---@param runs ldag.test.Run[]
---@param program string
local function link(target, compiler, runs, program)
  local driver = program .. ".o"
  if drivers[target] then
    assert(files.write(driver, drivers[target]))
  else
    local source = package.searchpath("ldag.test.driver", (package.path:gsub("%.lua%f[;\0]", ".c")))
    local compiled, problem = run_tool { compiler, "-c", assert(source), "-o", driver }
    if not compiled then return nil, problem end
    drivers[target] = assert(files.read(driver))
  end
  local words = { compiler, "-o", program, driver }
  for index, module in ipairs(modules_of(target, runs)) do
    words[#words + 1] = ("%s.%d.o"):format(program, index)
    assert(files.write(words[#words], assert(module:object())))
  end
  return run_tool(table.move({ "-lm", "-latomic" }, 1, 2, #words + 1, words))
end

---A call that ends the whole program is reported as a crash, and a new one takes up the rest.
---@param words string[]
---@param calls table[]
---@param path string
---@param report function
local function execute(words, calls, path, report)
  local first = 1
  while calls[first] do
    local records = {}
    for index = first, #calls do
      records[#records + 1] = calls[index].record
    end
    assert(files.write(path, table.concat(records)))
    local line = "ulimit -c 0; ulimit -v 4000000; exec %s 2>/dev/null"
    local pipe <close> = assert(io.popen(files.confined(line:format(programs.command(words)))))
    local answers, position = pipe:read "a", 2
    if answers == "" then
      return nil, ("machine code was not run: %s does not start"):format(words[1])
    end
    repeat
      local call, outcome = calls[first], { problem = problems[1] }
      local has_ended = position > #answers
      if not has_ended then
        outcome, position = unpack_answer(answers, position, call.run.case, call.input)
      end
      report(call.run, call.input, outcome)
      first = first + 1
    until has_ended or not calls[first]
  end
  return true
end

---`report` gets the outcome of each input of each run. Gives nil and the reason if nothing could run.
---@param target string
---@param runs ldag.test.Run[]
---@param report function
---@return true?, string?
function native.run(target, runs, report)
  local compiler, runner = tools_for(target)
  if not compiler then return nil, runner end
  local scratch <close>, problem = files.scratch ""
  if not scratch then return nil, problem end
  local linked, failure = link(target, compiler, runs, scratch.path)
  if not linked then return nil, failure end
  local calls, path = {}, scratch.path .. ".records"
  for index, run in ipairs(runs) do
    for _, input in ipairs(run.inputs) do
      table.insert(
        calls,
        { run = run, input = input, record = pack_record(index - 1, run.case, input) }
      )
    end
  end
  return execute(table.move({ scratch.path, path }, 1, 2, #runner + 1, runner), calls, path, report)
end

return native
