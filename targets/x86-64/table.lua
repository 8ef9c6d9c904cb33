-- x86-64's instruction table. Its instructions have no word of fixed size, so it has calls of its own
-- for them. declare.lua, forms.lua and assemble.lua have the notations.
local Table = require "ldag.target.instructions"
local assemble = require "ldag.targets.x86-64.assemble"
local declare = require "ldag.targets.x86-64.declare"
local forms = require "ldag.targets.x86-64.forms"
local place = require "ldag.target.place"
local words = require "ldag.words"

---@class ldag.x86.Table: ldag.InstructionTable
---@field encodings table<string, ldag.x86.Form[]> by mnemonic
local X86 = setmetatable({}, Table)
X86.__index = X86

---Gives the problems that `work` raises the place of the declaration.
---@generic T
---@param work fun(...): T
---@param ... any
---@return T
function X86:located(work, ...)
  local done, result = pcall(work, ...)
  if done then return result end
  if type(result) ~= "table" or not result.word then error(result, 0) end
  return place.raise(self.place or place.of_caller(), result.word, 1, "%s", result.message)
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

---@param row any such as `{ "bsfl", "rm32, r32", "0f bc /r" }`
---@return ldag.x86.Form
local function read_encoding(row)
  if
    #row ~= 3
    or type(row[1]) ~= "string"
    or type(row[2]) ~= "string"
    or type(row[3]) ~= "string"
  then
    error({ word = "encodings", message = "an encoding is its mnemonic, operands and bytes" }, 0)
  end
  local form = { mnemonic = row[1], operands = words((row[2]:gsub(",", " "))), code = row[3] }
  assemble.encoding(form)
  return form
end

---@param instruction ldag.x86.Instruction
function X86:add_assembled(instruction)
  if instruction.assembly then
    instruction.data = self:located(assemble.instruction, self.encodings, instruction)
  end
  self:add(instruction)
end

---An instruction of a script.
---@param name string
---@param body { signature: string, assembly: string, encodings?: table[] } and its properties
function X86:declare(name, body)
  for _, row in ipairs(body.encodings or {}) do
    self:add_form(self:located(read_encoding, row))
  end
  local list, add = declare()
  self:located(add, name, body.signature, body.assembly, body)
  self:add_assembled(list[1])
end

---One that only templates write. Its operands may also be of the kind `place`: an address, a symbol
---or a label.
---@param name string
---@param signature string
---@param assembly string
function X86:machine(name, signature, assembly)
  local list, add = declare()
  self:located(add, name, signature, assembly)
  local data = self:located(assemble.instruction, self.encodings, list[1])
  local form = { name = name, fields = list[1].operands, data = data } --[[@as any]]
  self:add_routine(self.forms, form)
end

return X86
