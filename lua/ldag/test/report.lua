-- A fault as a busted spec that fails in the same way.
local Trial = require "ldag.test.trial"
local construct = require "ldag.test.construct"
local given = require "ldag.test.given"
local keys = require "ldag.keys"
local ldag = require "ldag"
local opcodes = require "ldag.opcodes"
local outcomes = require "ldag.test.outcomes"

local report = {}

local NAMES = { "x", "y", "z", "u", "v", "w" }
local later_phases = { lower = true, late = true, select = true, peephole = true }

---@param node ldag.Node
---@return string? text nil if an expression cannot hold it
local function constant_text(node)
  if node.op == "undef" or node.op == "poison" then return node.op end
  local float = node:float()
  if float then return float - float == 0 and ("%.17e"):format(float):gsub("0*e", "0e") or nil end
  if node:signed() then
    return tostring(node:width() == 1 and node:signed() ~= 0 or node:signed())
  end
  local lanes = {}
  for index = 1, node.op == "const_vector" and node:lanes() or 0 do
    lanes[index] = constant_text(assert(node:lane(index - 1)))
  end
  return lanes[1] and #lanes == node:lanes() and "[" .. table.concat(lanes, ", ") .. "]" or nil
end

---@param node ldag.Node
---@return string
local function attributes_text(node)
  local opcode, words = opcodes.by_name[node.op], {}
  for _, flag in ipairs(opcode.flags) do
    words[#words + 1] = node[flag] and flag or nil
  end
  words[#words + 1] = node.bits and "bits = " .. node.bits
  words[#words + 1] = node.align and "align = " .. node.align
  return words[1] and "{" .. table.concat(words, ", ") .. "}" or ""
end

---@param graph ldag.Graph
---@return string? expression nil if it cannot be one
---@return integer[] order of the parameters, as they first appear in it
local function expression_of(graph)
  local names, order, statements, is_whole = {}, {}, {}, not graph:blocks()[2]
  local function text_of(node, is_typed)
    local stated = "<" .. node.type:gsub("[<>]", "") .. ">"
    if names[node] then return names[node] end
    if node.op == "parameter" then
      table.insert(order, node.index + 1)
      names[node] = NAMES[#order] or ("x" .. #order)
      return names[node] .. stated
    elseif not node.block then
      local text = constant_text(node)
      is_whole = is_whole and text ~= nil
      return tostring(text) .. (is_typed and "" or stated)
    end
    local operands, has_model = {}, #node > 1 and node[1].block and node[1].type == node[2].type
    for index = 1, #node do
      operands[index] = text_of(node[index], index == 2 and has_model)
    end
    local is_implied = node.type == "void" or #node > 0 and node[#node].type == node.type
    local text = ("%s%s%s(%s)"):format(
      node.op,
      attributes_text(node),
      (is_implied or opcodes.by_name[node.op].inverse) and "" or stated,
      table.concat(operands, ", ")
    )
    if node:uses() == 0 or node:uses() == 1 and not node.reads then return text end
    names[node] = "t" .. node.id
    return names[node] .. ":" .. text
  end
  for _, node in ipairs(is_whole and graph:nodes() or {}) do
    if node.op == "ret" then
      statements[#statements + 1] = #node > 0 and text_of(node[1]) or nil
    elseif node.effect or node.reads then
      table.insert(statements, text_of(node))
    end
  end
  return is_whole and table.concat(statements, "; ") or nil, order
end

---@param fault ldag.test.Fault
---@return table arguments as `assert.refines` takes them, for each parameter of the function
local function arguments_of(fault)
  local input, arguments = fault.input or {}, {}
  for index, lanes in ipairs(input) do
    local is_vector = fault.run.case.parameters[index].shape.count > 0
    arguments[index] = input.poisoned == index and "poison" or is_vector and lanes or lanes[1]
  end
  if fault.input and not fault.run.case.make then
    table.move({ 0, input.fork }, 1, 2, #arguments + 1, arguments)
  end
  return arguments
end

---@param value any
---@return string
local function lua_text(value)
  if math.type(value) then
    return value >= 0 and value < 256 and "" .. value or outcomes.describe(value)
  end
  if type(value) == "string" and value:find "\n" then
    local level = ""
    while value:find("]" .. level .. "]", 1, true) do
      level = level .. "="
    end
    return ("[%s[\n%s\n]%s]"):format(level, (value:gsub("\n+$", "")), level)
  end
  if type(value) ~= "table" then return ("%q"):format(value) end
  local parts = {}
  for key, item in keys.sorted(value) do
    parts[#parts + 1] = (math.type(key) and "" or key .. " = ") .. lua_text(item)
  end
  return "{ " .. table.concat(parts, ", ") .. " }"
end

---@param fault ldag.test.Fault
---@return string
function report.summary(fault)
  local fired, backend = {}, fault.run.backend
  for name in keys.sorted(fault.run.firings) do
    local rule = backend:rules(name)[1]
    local is_later = rule and later_phases[rule.phases[1]]
      or not rule and backend:passes(name)[1].form ~= "generic"
    fired[#fired + 1] = not (is_later and fault.place:find "graph") and name or nil
  end
  local arguments = fault.run.case.make and fault.input and lua_text(arguments_of(fault))
  return ("%s%s on %s: %s\n  fired: %s"):format(
    fault.place == "compiling" and "" or "in ",
    fault.place .. (arguments and ", with the arguments " .. arguments .. "," or ""),
    fault.run.target,
    fault.problem,
    fired[1] and table.concat(fired, " ") or "nothing"
  )
end

---The first fault of the functions that a spec gives.
---@param backend ldag.Backend
---@param input string
---@param options table
---@return ldag.test.Fault? fault
---@return string? doubt why there may be one all the same
function report.check(backend, input, options)
  local trial, list = Trial.new(backend), given.cases(backend, input, options)
  local only = options.alone and assert(backend.rule_set:find(options.alone))
  local target = list[1] and list[1].make(backend).target
  local targets = input:find "target triple" and { target } or trial:targets_of {}
  for _, case in ipairs(list) do
    for _, each in ipairs(targets) do
      trial:try(case, each, only)
    end
    trial:finish()
    if trial.faults[case] then return trial.faults[case] end
    if not trial.inputs[case] then return nil, ("@%s is never defined"):format(case.name) end
    if trial.unrun[case] then return nil, trial.unrun[case] end
  end
  return nil, not list[1] and "it has no function to call" or nil
end

---The graph as an expression where that shows the fault, and else as IR.
---@param base ldag.Backend
---@param fault ldag.test.Fault
---@param options table for the spec; gains what the input needs
---@return string? input
local function input_of(base, fault, options)
  local run, arguments = fault.run, arguments_of(fault)
  local plain = construct.module(run.case, assert(ldag.new { target = run.target, optimize = 0 }))
  local backend = assert(base:with { target = run.target, optimize = options.optimize })
  local forms = {}
  plain:visit("promote", function(graph)
    local expression, order = expression_of(graph)
    local own = {}
    for place, index in ipairs(order) do
      own[place] = arguments[index]
    end
    forms[1] = expression and { expression, own }
  end)
  forms[#forms + 1] = { (plain:combine() or ""):gsub("^.-\ntarget triple[^\n]*\n+", ""), arguments }
  for _, form in ipairs(forms) do
    options.arguments = form[2][1] and form[2] or nil
    local finished, again = pcall(report.check, backend, form[1], options)
    if finished and again and again.place == fault.place then return form[1] end
  end
  return nil
end

local SPEC = [[
require "ldag.spec"

it(%q, function()
  local options = %s
  assert.refines(%s, options)
end)
]]

---@param base ldag.Backend
---@param fault ldag.test.Fault
---@param settings { seed: integer, graphs: integer } with which the hunt finds it again
---@return string
function report.spec(base, fault, settings)
  local name, own = fault.run.case.rule.name, base.options
  local options = { target = fault.run.target, alone = fault.run.only and name or nil }
  options.optimize = own.optimize or 1
  local input = input_of(base, fault, options)
  if not input and not own.optimize then
    options.optimize = 2
    input = input_of(base, fault, options)
  end
  if not input then
    options = { target = base.target, optimize = own.optimize or 2 }
    options.seed, options.graphs = settings.seed, settings.graphs
  end
  if options.optimize == 1 then options.optimize = nil end
  for _, key in ipairs { "scripts", "disable" } do
    options[key] = own[key] and #own[key] > 0 and own[key] or nil
  end
  return SPEC:format(name .. " keeps the meaning", lua_text(options), lua_text(input or name))
end

return report
