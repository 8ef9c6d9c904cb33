-- x86-64's instruction table. Its instructions have no word of fixed size, so it has calls of its own
-- for them. declare.lua, forms.lua and assemble.lua have the notations.
local Table = require "ldag.target.instructions"
local assemble = require "ldag.targets.x86-64.assemble"
local declare = require "ldag.targets.x86-64.declare"
local forms = require "ldag.targets.x86-64.forms"
local place = require "ldag.target.place"

---@class ldag.x86.Table: ldag.InstructionTable
---@field encodings table<string, ldag.x86.Form[]> by mnemonic
local X86 = setmetatable({}, Table)
X86.__index = X86

---Gives the problems that `work` raises the place of the caller's declaration.
---@generic T
---@param work fun(...): T
---@param ... any
---@return T
local function located(work, ...)
  local done, result = pcall(work, ...)
  if done then return result end
  if type(result) ~= "table" or not result.word then error(result, 0) end
  return place.raise(place.of_caller(), result.word, 1, "%s", result.message)
end

---@return ldag.x86.Table
function X86.new()
  local self = setmetatable(Table.new {}, X86) --[[@as ldag.x86.Table]]
  self.encodings = {}
  for _, form in ipairs(forms) do
    self:add_form(form)
  end
  return self
end

---@param form ldag.x86.Form
function X86:add_form(form)
  local known = self.encodings[form.mnemonic] or {}
  self.encodings[form.mnemonic] = table.move(known, 1, #known, 1, { [#known + 1] = form })
end

---An encoding, such as `("bsfl", "rm32, r32", "0f bc /r")`.
---@param mnemonic string
---@param operands string
---@param code string
function X86:encoding(mnemonic, operands, code)
  local form = { mnemonic = mnemonic, operands = {}, code = code }
  for operand in operands:gmatch "[^%s,]+" do
    table.insert(form.operands, operand)
  end
  located(assemble.encoding, form)
  self:add_form(form)
end

---@param instruction ldag.x86.Instruction
function X86:add_assembled(instruction)
  if instruction.assembly then
    instruction.data = located(assemble.instruction, self.encodings, instruction)
  end
  self:add(instruction)
end

---An instruction that rules select.
---@param name string
---@param signature string
---@param assembly string
---@param properties? table
function X86:declare(name, signature, assembly, properties)
  local list, add = declare()
  located(add, name, signature, assembly, properties)
  self:add_assembled(list[1])
end

---One that only templates write. Its operands may also be of the kind `place`: an address, a symbol
---or a label.
---@param name string
---@param signature string
---@param assembly string
function X86:machine(name, signature, assembly)
  local list, add = declare()
  located(add, name, signature, assembly)
  local data = located(assemble.instruction, self.encodings, list[1])
  self:add_routine(self.forms, { name = name, fields = list[1].operands, data = data })
end

return X86
