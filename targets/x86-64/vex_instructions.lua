-- Each instruction on XMM registers has a twin for AVX, whose name begins with `v`, that replaces it
-- and overwrites no operand. Where the twin has a form for 256 bits, that is NAME_256.
local forms = require "ldag.targets.x86-64.forms"
local wide_meaning = require "ldag.targets.x86-64.wide_meaning"

local xmm_classes = { float = true, vector = true }

---@type table<string, ldag.x86.Form[]>
local by_mnemonic = {}
for _, form in ipairs(forms) do
  by_mnemonic[form.mnemonic] = by_mnemonic[form.mnemonic] or {}
  table.insert(by_mnemonic[form.mnemonic], form)
end

---@param instruction ldag.x86.Instruction
---@return ldag.x86.Instruction
local function copy(instruction)
  local twin = {}
  for key, value in pairs(instruction) do
    twin[key] = value
  end
  twin.operands = {}
  for index, operand in ipairs(instruction.operands) do
    twin.operands[index] = {}
    for key, value in pairs(operand) do
      twin.operands[index][key] = value
    end
  end
  return twin
end

---@param step string
---@param old string what holds the value that the step overwrites
---@param is_access boolean
---@return string
local function vex_step(step, old, is_access)
  local mnemonic, rest = step:match "^%s*(%S+)(.*)$"
  local form, arguments = (by_mnemonic["v" .. mnemonic] or {})[1], {}
  if not form then return step end
  for argument, comma in rest:gmatch "([^%s,]+)(,?)" do
    table.insert(arguments, argument == "result" and comma ~= "" and old or argument)
  end
  local most = 0
  for _, other in ipairs(by_mnemonic["v" .. mnemonic]) do
    most = math.max(most, #other.operands)
  end
  -- `movss` merges only from a register.
  if most > #arguments and not (mnemonic:find "^mov" and is_access) then
    table.insert(arguments, #arguments, old)
  end
  return ("v%s %s"):format(mnemonic, table.concat(arguments, ", "))
end

---@param instruction ldag.x86.Instruction
---@return ldag.x86.Instruction? twin nil if it uses no XMM register
local function vex_twin(instruction)
  local steps, assembly = {}, instruction.assembly
  local uses_xmm = xmm_classes[instruction.result]
  for _, operand in ipairs(instruction.operands) do
    uses_xmm = uses_xmm or xmm_classes[operand.class]
  end
  if not (assembly and uses_xmm) then return nil end
  local tied = not assembly:find ";" and instruction.operands[instruction.tied]
  local is_access = instruction.reads or instruction.writes or instruction.name:find "_constant$"
  for step in assembly:gmatch "[^;]+" do
    table.insert(steps, vex_step(step, tied and tied.name or "result", is_access and true or false))
  end
  local twin = copy(instruction)
  twin.name, twin.replaces, twin.needs = "v" .. instruction.name, instruction.name, "avx"
  twin.assembly, twin.tied = table.concat(steps, ";"), not tied and instruction.tied or nil
  twin.meaning = instruction.meaning and instruction.meaning:gsub("{align = 16}", "")
  return twin
end

---@param twin ldag.x86.Instruction
---@return ldag.x86.Instruction?
local function widened(twin)
  local mnemonic, rest = twin.assembly:match "^(%S+)([^;]*)$"
  local arguments, classes = {}, {}
  for argument in (rest or ""):gmatch "[^%s,]+" do
    table.insert(arguments, argument)
  end
  local function is_number(argument)
    for _, operand in ipairs(twin.operands) do
      if operand.name == argument then return operand.kind == "immediate" end
    end
    return argument:sub(1, 1) == "$"
  end
  for _, form in ipairs(by_mnemonic[mnemonic] or {}) do
    local fits = form.code:find "^vex.256"
      and not next(classes)
      and (form.operands[1] == "imm8") == is_number(arguments[1])
      and (form.operands[#form.operands] == "m") == (twin.writes or false)
    for index, argument in ipairs(fits and arguments or {}) do
      classes[argument] = form.operands[index]:find "^ymm" and "wide" or false
    end
  end
  -- The halves of `vblendps` do not share one immediate.
  if
    not next(classes)
    or twin.name:find "scalar"
    or twin.name:find "float"
    or mnemonic == "vblendps"
  then
    return nil
  end
  local wide = copy(twin)
  wide.name, wide.replaces = twin.replaces .. "_256", nil
  wide.meaning = twin.meaning and wide_meaning(twin.meaning)
  local is_on_integers = mnemonic:find "^vm?p" and mnemonic ~= "vptest"
  wide.needs, wide.result = is_on_integers and "avx2" or "avx", classes.result or twin.result
  for _, operand in ipairs(wide.operands) do
    operand.class = operand.class and classes[operand.name] or operand.class
  end
  wide.is_wide = true
  return wide
end

---@param instructions ldag.x86.Instruction[]
---@return ldag.x86.Instruction[] derived
return function(instructions)
  local derived = {}
  for _, instruction in ipairs(instructions) do
    local twin = vex_twin(instruction)
    derived[#derived + 1] = twin
    derived[#derived + 1] = twin and widened(twin)
  end
  return derived
end
