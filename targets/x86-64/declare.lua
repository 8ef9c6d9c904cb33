-- Builds entries of the instruction table from a signature and its assembly.
--
--   declare("subl", "gpr(x: gpr tied, y: gpr memory)", "subl y, result", { clobbers_flags = true })
--
-- A signature is `RESULT(NAME: KIND OPTION..., ...)`. A kind is a register class, an immediate such
-- as `s32`, `u8` or `1..31`, or `address`, `condition`, `symbol` or `flags`. An option is a fixed
-- register such as `%rcx`, `tied`, or a field of `ldag.InstructionOperand`. An address comes last, since its
-- bundles differ in length. assemble.lua reads the assembly; an entry without any has a `template`.
local keys = require "ldag.keys"

---@class ldag.x86.Operand: ldag.InstructionOperand
---@field role string the kind as the signature has it

---@class ldag.x86.Instruction: ldag.Instruction
---@field operands ldag.x86.Operand[]
---@field assembly? string
---@field purpose? string for the passes: see step.h
---@field clears_high? boolean the high half of its result is zero
---@field is_wide? boolean its encoding is one for 256 bits, whatever its operands
---@field tests_result? integer it sets ZF and SF from this many bits of its result

local kinds =
  { address = "bundle", condition = "bundle", symbol = "symbol", flags = "flags", place = "symbol" }
local operand_options = { tied = true, frame = true, symbol = true, absent = true, memory = true }

---@param name string
---@param role string
---@return ldag.x86.Operand
local function make_operand(name, role)
  local operand = { name = name, role = role, kind = kinds[role] or "immediate" }
  local sign, bits = role:match "^([su])(%d+)$"
  local minimum, maximum = role:match "^(%d+)%.%.(%d+)$"
  if sign then
    operand.minimum = sign == "s" and -(1 << tonumber(bits) - 1) or 0
    operand.maximum = operand.minimum + (1 << tonumber(bits)) - 1
  elseif minimum then
    operand.minimum, operand.maximum = tonumber(minimum), tonumber(maximum)
  elseif not kinds[role] then
    operand.kind, operand.class = "register", role
  end
  return operand
end

---@alias ldag.x86.Declare fun(name: string, signature: string, assembly?: string, ...: table)

---@return ldag.x86.Instruction[] list
---@return ldag.x86.Declare declare adds to the list, with the fields of its further arguments
return function()
  local list = {}
  return list,
    function(name, signature, assembly, ...)
      local result, fixed, operands = signature:match "^(%a*) ?%%?(%w*)%((.*)%)$"
      if not result then
        error({ word = signature, message = "a signature is RESULT(NAME: KIND, ...)" }, 0)
      end
      local instruction = { name = name, operands = {}, assembly = assembly }
      instruction.result = result ~= "" and result or nil
      instruction.result_fixed = fixed ~= "" and fixed or nil
      for operand_name, role, options in operands:gmatch "(%w+): ([%w.]+)([^,]*)" do
        local operand = make_operand(operand_name, role)
        table.insert(instruction.operands, operand)
        for mark, option in options:gmatch "(%%?)(%w+)" do
          if mark == "%" then
            operand.fixed = option
          elseif option == "tied" then
            instruction.tied = #instruction.operands
          elseif operand_options[option] then
            operand[option] = true
          else
            local hint = keys.suggest(option, operand_options)
            error({ word = option, message = ("unknown option '%s'%s"):format(option, hint) }, 0)
          end
        end
      end
      for _, fields in ipairs { ... } do
        for key, value in pairs(fields) do
          instruction[key] = value
        end
      end
      list[#list + 1] = instruction
    end
end
