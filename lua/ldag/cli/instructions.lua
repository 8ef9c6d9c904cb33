-- `ldag instructions`: a line per instruction that rules can select, with its operands and meaning.

local core = require "ldag.core"
local failure = require "ldag.cli.failure"
local session = require "ldag.cli.session"

---@param operand ldag.InstructionOperand
---@return string
local function describe_operand(operand)
  local kind = operand.fixed or operand.class or operand.kind
  if operand.minimum and operand.maximum then
    local step = (operand.multiple or 1) > 1 and " by " .. operand.multiple or ""
    kind = ("%d..%d%s"):format(operand.minimum, operand.maximum, step)
  end
  return operand.name and ("%s: %s"):format(operand.name, kind) or kind
end

---@param instruction ldag.Instruction
---@return string
local function describe(instruction)
  local operands = {}
  for index, operand in ipairs(instruction.operands) do
    operands[index] = describe_operand(operand)
  end
  return ("$%s(%s)%s%s%s\n"):format(
    instruction.name,
    table.concat(operands, ", "),
    instruction.result and ": " .. instruction.result or "",
    instruction.needs and "  needs " .. instruction.needs or "",
    instruction.meaning and "  = " .. instruction.meaning:gsub("%s+", " ") or ""
  )
end

---@param options table
return function(options)
  local backend = session.backend(options)
  local target = backend.target or core.host or failure.raise "name a target with --target"
  local glob, lines, names = (options.glob or "*"):gsub("^%$", ""), {}, {}
  for _, instruction in ipairs(backend.rule_set:description(target).instructions) do
    names[instruction.name] = true
    if core.rules_glob(glob, instruction.name) then lines[#lines + 1] = describe(instruction) end
  end
  if not lines[1] then
    local hint = require("ldag.keys").suggest(glob, names)
    failure.raise(("no instruction of %s matches '%s'%s"):format(target, glob, hint))
  end
  session.write(nil, table.concat(lines))
end
