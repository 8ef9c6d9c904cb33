-- Runs a batch of cases as machine code: one program for each target, through driver.c.
local construct = require "spec.property.construct"
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"
local typing = require "spec.property.typing"

local native = {}

local drivers = {}

local function stored_type(term)
  return typing.name(term, term.lane.kind ~= "float" and "i" .. typing.stored_bits(term) or nil)
end

local function stored_size(term)
  return typing.stored_bits(term) // 8 * math.max(term.shape.count, 1)
end

-- Takes the arguments from memory and puts the result there. Equal signatures share one.
local function caller_of(module, callers, case)
  local types = {}
  for index, term in ipairs(case.parameters) do
    types[index] = typing.name(term)
  end
  table.move({ "ptr", "i1" }, 1, 2, #types + 1, types)
  local result_type = case.result and typing.name(case.result)
  local key = ("%s(%s)"):format(result_type, table.concat(types, ","))
  if callers[key] then return callers[key] end
  local f, callee, memory, arguments, result = module:func(
    key,
    nil,
    { "ptr", "ptr", "ptr", "ptr" },
    { internal = true }
  )
  local values, offset = {}, 1
  for index, term in ipairs(case.parameters) do
    local value = f:load(stored_type(term), f:ptradd(arguments, offset), { align = 1 })
    values[index] = term.is_address and f:ptradd(memory, value)
      or value.type ~= types[index] and f:trunc(types[index], value)
      or value
    offset = offset + stored_size(term)
  end
  table.move({ memory, f:trunc("i1", f:load("i8", arguments)) }, 1, 2, #values + 1, values)
  local value = f:call_indirect(result_type, types, callee, table.unpack(values))
  if value then f:store(construct.widen(f, case.result, value), result) end
  f:ret()
  callers[key] = f
  return f
end

local lane_formats = { [8] = "<I1", [16] = "<I2", [32] = "<I4", [64] = "<i8", [128] = "<i16" }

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

local function unpack_answer(answers, position, case, input)
  local outcome = { lanes = {}, problem = answers:byte(position) ~= 0 and "it crashes" or nil }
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

-- A run has a `case`, the `backend` that compiles it, and `inputs`. `report` gets each outcome.
function native.run(target, runs, report)
  local table_module = assert(ldag.new { target = target, disable = "*" }):module "table"
  local modules, in_order, entries, callers, records = {}, { table_module }, {}, {}, {}
  for index, run in ipairs(runs) do
    if not modules[run.backend] then
      modules[run.backend] = run.backend:module "batch"
      table.insert(in_order, modules[run.backend])
    end
    local name = "case" .. index
    construct.func(run.case, modules[run.backend], name)
    entries[#entries + 1] = caller_of(table_module, callers, run.case)
    entries[#entries + 1] = table_module:external(name, "void")
    for _, input in ipairs(run.inputs) do
      records[#records + 1] = pack_record(index - 1, run.case, input)
    end
  end
  table_module:data("entries", entries)

  if not drivers[target] then
    drivers[target] = toolchain.temporary ".o"
    toolchain.run {
      toolchain.tool(target, "gcc"),
      "-c",
      "spec/property/driver.c",
      "-o",
      drivers[target],
    }
  end
  local objects = { drivers[target] }
  for index, module in ipairs(in_order) do
    objects[index + 1] = toolchain.file(".o", assert(module:object()))
  end
  local program = toolchain.link(target, { objects, "-latomic" })
  local records_path = toolchain.file(".records", table.concat(records))
  local answers, position =
    toolchain.output(toolchain.execute(target, program, { records_path })), 1
  for _, path in ipairs { program, records_path, table.unpack(objects, 2) } do
    os.remove(path)
  end
  for _, run in ipairs(runs) do
    for _, input in ipairs(run.inputs) do
      local outcome
      outcome, position = unpack_answer(answers, position, run.case, input)
      report(run, input, outcome)
    end
  end
end

return native
