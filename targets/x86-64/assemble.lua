-- Packs an instruction's assembly into the steps of step.h.
--
-- It is AT&T's, with `;` between steps. An argument is one of these:
--
--   x, result, scratch   an operand's name, the result, the temporary
--   %rax, $1, $ne        a register by its 64-bit name, a number, a condition
--   x+y                  the address that two neighbouring operands add up to
--   s@got                a symbol or a place, reached in one of the ways of `LocationKind`
--
-- The step `label` marks the one place that a step `j? CONDITION` goes to. `|` parts alternatives, of
-- which all but the last begin with a guard in square brackets: a variant, a feature, an operand that
-- is in the result's register, or `u32` or `s32` for the first operand's size.
local keys = require "ldag.keys"
local processors = require "ldag.targets.x86-64.processors"
local registers = require "ldag.targets.x86-64.registers"
local words = require "ldag.words"

---@param names string
---@return table<string, integer> numbers from 0, as C's enumeration has them
local function enumeration(names)
  local numbers = {}
  for index, name in ipairs(words(names)) do
    numbers[name] = index - 1
  end
  return numbers
end

---Each raises `{ word, message }` for a mistake.
local assemble = {}

local purposes = enumeration "unknown plain sum constant set_extended branch test_result"
local guards = enumeration "none variant in_result u32 s32 feature"
local variants = enumeration "plain lea inc dec omitted xor clears cleared zero_upper"
local kinds = enumeration "plain vex call label branch"
local fields = enumeration "none reg opcode rm second last immediate condition cl rax"
local sources = enumeration "none result scratch operand address sum place register number"
local locations = enumeration "register memory fs gs symbol got fixed_got thread_got thread_index"
local traits = enumeration [[
  locked wide long indirect modrm trailer reversed adds_register adds_condition ends_in_register memory
]]
local register_numbers = enumeration(table.concat(registers.names, " "))

local STEP = "<" .. ("B"):rep(34) .. "I2I2"
local step_bytes = words [[
  purpose tested_bits operand_count guard guarded length kind prefix map opcode extension trailer
  byte accumulator once reversed reg_bytes rm_bytes second_bytes immediate_bytes
  syntax1 syntax2 syntax3 syntax4 location spare
  reg_source reg second_source second rm_source rm number_source number
]]

---@param word string
---@param format string
---@param ... any
---@return any never
local function fail(word, format, ...)
  error({ word = word, message = format:format(...) }, 0)
end

---By the shape of a form's operand: its field, the part of a step that feeds it, and what fits.
local shapes = {
  r = { "reg", "reg", gpr = true },
  o = { "opcode", "reg", gpr = true },
  v = { "second", "second", gpr = true },
  rm = { "rm", "rm", gpr = true, memory = true },
  gpr = { "rm", "rm", gpr = true },
  m = { "rm", "rm", memory = true },
  rel = { "none", "rm", place = true },
  imm = { "immediate", "number", number = true },
  cc = { "condition", "number", number = true },
  cl = { "cl", cl = true },
  rax = { "rax", rax = true },
}
for name, bytes in pairs { xmm = 16, ymm = 32 } do
  shapes[name] = { "reg", "reg", [name] = true, bytes = bytes }
  shapes[name .. "/v"] = { "second", "second", [name] = true, bytes = bytes }
  shapes[name .. "/i"] = { "last", "number", [name] = true }
  shapes[name .. "/r"] = { "rm", "rm", [name] = true, bytes = bytes }
  shapes[name .. "/m"] = { "rm", "rm", [name] = true, bytes = bytes, memory = true }
  shapes[name .. "/x"] = { "rm", "rm", bytes = bytes, memory = true }
end

local widths = { [""] = true, ["8"] = true, ["16"] = true, ["32"] = true, ["64"] = true }

---@param operand string of a form
---@return table shape
---@return integer? bytes
local function shape_of(operand)
  local name, bits = operand:match "^%*?([%a/]+)(%d*)$"
  local shape = shapes[name]
    or fail(operand, "unknown operand '%s'%s", operand, keys.suggest(name or "", shapes))
  if not widths[bits] then fail(operand, "'%s' must have 8, 16, 32 or 64 bits", operand) end
  return shape, shape.bytes or bits ~= "" and tonumber(bits) // 8 or nil
end

local maps = { ["0f"] = 1, ["0f38"] = 2, ["0f3a"] = 3 }
local prefixes = { ["66"] = true, f2 = true, f3 = true, ["3e"] = true }

---The part of a step that its form decides.
---@param form ldag.x86.Form
---@return table
local function encoding(form)
  ---@type table<string, any>
  local step = { mnemonic = form.listed or form.mnemonic, traits = { reversed = form.reversed } }
  for _, option in ipairs { "byte", "accumulator", "once", "reversed" } do
    step[option] = form[option]
  end
  for word, rest in form.code:gmatch "(%S+)%s*()" do
    local byte = word:find "^%x%x$" and tonumber(word, 16)
    if word == "rex.w" then
      step.traits.wide = true
    elseif word == "vex" or word == "vex.256" then
      step.kind, step.traits.long = kinds.vex, word == "vex.256"
    elseif word:find "^/[r0-7]$" then
      step.traits.modrm, step.extension = true, tonumber(word:sub(2))
    elseif maps[word] and not step.map then
      step.map = maps[word]
    elseif not byte or step.trailer then
      fail(form.code, "'%s' has no place in an encoding", word)
    elseif step.opcode then
      step.traits.trailer, step.trailer = true, byte
    elseif prefixes[word] and not step.map and rest <= #form.code then
      step.prefix = byte
    elseif word == "f0" and not step.map then
      step.traits.locked = true
    else
      step.opcode = byte
    end
  end
  if not step.opcode then fail(form.code, "the encoding of '%s' has no opcode", form.mnemonic) end
  if #form.operands > 4 then fail(form.mnemonic, "an encoding has at most 4 operands") end
  for index, operand in ipairs(form.operands) do
    local shape, bytes = shape_of(operand)
    local field, own = shape[1], step.traits
    step["syntax" .. index] = fields[field]
    step[(field == "immediate" and field or shape[2] or "") .. "_bytes"] = bytes
    own.adds_register = own.adds_register or field == "opcode"
    own.adds_condition = own.adds_condition or field == "condition"
    own.ends_in_register = own.ends_in_register or field == "last"
    own.memory, own.indirect = own.memory or shape.memory, own.indirect or operand:find "^%*"
    if shape.place then step.kind = kinds.call end
    if field == "rm" and not own.modrm then
      fail(form.code, "the encoding of '%s' lacks /r", form.mnemonic)
    end
  end
  return step
end

---@class ldag.x86.Argument
---@field source? string
---@field value? integer
---@field location? integer
---@field sorts string[] each must fit; `a|b` where either may

---@param instruction ldag.x86.Instruction
---@param class? string
---@return string
local function register_sort(instruction, class)
  return class == "gpr" and "gpr" or class == "wide" and not instruction.copy and "ymm" or "xmm"
end

---@param instruction ldag.x86.Instruction
---@param word string
---@return ldag.x86.Argument
local function parse_argument(instruction, word)
  local mark, name, joint, rest = word:match "^([$%%]?)([%w_]*)([@+]?)(.*)$"
  local number = mark == "$" and (math.tointeger(tonumber(name)) or registers.conditions[name])
  if word == "%cl" then return { sorts = { "cl" } } end
  if number and number < 256 then
    return { source = "number", value = number, sorts = { "number" } }
  end
  if mark == "%" and register_numbers[name] then
    local sort = name == "rax" and "gpr|rax" or name:find "xmm" and "xmm" or "gpr"
    return { source = "register", value = register_numbers[name], sorts = { sort } }
  elseif word == "result" and instruction.result then
    return { source = "result", sorts = { register_sort(instruction, instruction.result) } }
  elseif word == "scratch" and instruction.temporaries then
    return { source = "scratch", sorts = { register_sort(instruction, instruction.temporaries[1]) } }
  end
  for index, operand in ipairs(instruction.operands) do
    local following = instruction.operands[index + 1]
    if operand.name == name and mark == "" then
      local argument = { source = "operand", value = index - 1, sorts = { "memory" } }
      if joint == "+" and following and following.name == rest then
        argument.source = following.kind == "immediate" and "address" or "sum"
      elseif joint == "+" or joint == "@" and not locations[rest] then
        break
      elseif operand.role == "place" then
        argument.source, argument.sorts = "place", { joint == "" and "place|memory" or "memory" }
      elseif operand.role == "address" then
        argument.source = "address"
      elseif operand.kind == "register" then
        argument.sorts =
          { register_sort(instruction, operand.class), operand.memory and "memory" or nil }
      elseif operand.role ~= "symbol" then
        argument.sorts = { "number" }
      end
      argument.location = joint == "@" and locations[rest] or nil
      return argument
    end
  end
  return fail(word, "'%s' has no operand '%s'", instruction.name, word)
end

---@param form ldag.x86.Form
---@param arguments ldag.x86.Argument[]
---@return boolean
local function fits(form, arguments)
  if #form.operands ~= #arguments then return false end
  for index, argument in ipairs(arguments) do
    local shape = shape_of(form.operands[index])
    for _, sort in ipairs(argument.sorts) do
      if not (shape[sort:match "^%a+"] or shape[sort:match "%a+$"]) then return false end
    end
  end
  return true
end

---@param step table
---@param part? string
---@param argument? ldag.x86.Argument
local function feed(step, part, argument)
  if not (part and argument) then return end
  step[part .. "_source"], step[part] = sources[argument.source], argument.value
  step.location = step.location or argument.location
end

---@param forms table<string, ldag.x86.Form[]>
---@param instruction ldag.x86.Instruction
---@param text string
---@return table step
local function parse_step(forms, instruction, text)
  local prefix, rest = text:match "^(%a+ )(%a.*)$"
  if prefix ~= "lock " and prefix ~= "notrack " then
    prefix, rest = "", text
  end
  local mnemonic, list = rest:match "^(%S+)(.*)$"
  local arguments = {}
  for word in list:gmatch "[^%s,]+" do
    arguments[#arguments + 1] = parse_argument(instruction, word)
  end
  if mnemonic == "label" or mnemonic == "j?" or mnemonic == "jmp" then
    local step = { kind = mnemonic == "label" and kinds.label or kinds.branch, traits = {} }
    feed(step, "number", mnemonic == "j?" and table.remove(arguments, 1) or nil)
    feed(step, "rm", arguments[1])
    return step
  end
  mnemonic = prefix .. mnemonic
  local known = forms[mnemonic]
    or fail(mnemonic, "unknown mnemonic '%s'%s", mnemonic, keys.suggest(mnemonic, forms))
  -- Of several steps, only the last is the wide one.
  local is_wide = instruction.is_wide and instruction.assembly:sub(-#text) == text
  for _, form in ipairs(known) do
    if (not is_wide or form.code:find "vex.256") and fits(form, arguments) then
      local step = encoding(form)
      for index, operand in ipairs(form.operands) do
        feed(step, shape_of(operand)[2], arguments[index])
      end
      return step
    end
  end
  return fail(text, "no encoding of '%s' takes these operands", mnemonic)
end

---@param instruction ldag.x86.Instruction
---@param name string
---@return integer guard
---@return integer? guarded
local function parse_guard(instruction, name)
  for index, operand in ipairs(instruction.operands) do
    if operand.name == name then return guards.in_result, index - 1 end
  end
  for index, feature in ipairs(processors.features) do
    if feature.name == name then return guards.feature, index - 1 end
  end
  if variants[name] then return guards.variant, variants[name] end
  return (name == "u32" or name == "s32") and guards[name] or fail(name, "unknown guard '%s'", name)
end

---@param steps table[]
---@return string
local function pack(steps)
  local packed, mnemonics = {}, ""
  for index, step in ipairs(steps) do
    local values, bits = {}, 0
    for position, key in ipairs(step_bytes) do
      values[position] = step[key] or 0
    end
    for name, holds in pairs(step.traits) do
      bits = bits | (holds and 1 << traits[name] or 0)
    end
    values[#values + 1] = bits
    values[#values + 1] = (#steps - index + 1) * STEP:packsize() + #mnemonics
    packed[index], mnemonics =
      STEP:pack(table.unpack(values)), mnemonics .. (step.mnemonic or "") .. "\0"
  end
  return table.concat(packed) .. mnemonics:sub(1, -2)
end

---@param forms table<string, ldag.x86.Form[]> by mnemonic
---@param instruction ldag.x86.Instruction
---@return string
function assemble.instruction(forms, instruction)
  local steps, is_open = {}, true
  for alternative in instruction.assembly:gmatch "[^|]+" do
    local first, guard, rest = #steps + 1, alternative:match "^%s*%[(.-)%](.*)"
    for text in (rest or alternative):gmatch "[^;%s][^;]*" do
      steps[#steps + 1] = parse_step(forms, instruction, text)
    end
    if not steps[first] then fail(instruction.assembly, "an alternative needs a step") end
    steps[first].length, is_open = #steps - first + 1, guard ~= nil
    if guard then
      steps[first].guard, steps[first].guarded = parse_guard(instruction, guard)
    end
  end
  if steps[1] and is_open then
    fail(instruction.assembly, "the last alternative can have no guard")
  end
  steps[1] = steps[1] or { traits = {} }
  steps[1].purpose, steps[1].tested_bits =
    purposes[instruction.purpose or "plain"], instruction.tests_result
  steps[1].operand_count = #instruction.operands
  return pack(steps)
end

---One step with no sources.
---@param form ldag.x86.Form
---@return string
function assemble.encoding(form)
  return pack { encoding(form) }
end

return assemble
