-- The instructions of AVX, AVX2 and FMA. See declare.lua for the notation.
--
-- Most are derived. Each instruction on XMM registers has a twin, whose name begins with `v`, that
-- replaces it and overwrites no operand. Where the twin has a form for 256 bits, that is NAME_256.
local forms = require "ldag.targets.x86-64.forms"
local list, declare = require "ldag.targets.x86-64.declare"()

local reads, xmm_classes = { reads = true }, { float = true, vector = true }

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
  local steps, template = {}, instruction.template
  local uses_xmm = xmm_classes[instruction.result]
  for _, operand in ipairs(instruction.operands) do
    uses_xmm = uses_xmm or xmm_classes[operand.class]
  end
  if not (template and uses_xmm) then return nil end
  local tied = not template:find ";" and instruction.operands[instruction.tied]
  local is_access = instruction.reads or instruction.writes or instruction.name:find "_constant$"
  for step in template:gmatch "[^;]+" do
    table.insert(steps, vex_step(step, tied and tied.name or "result", is_access and true or false))
  end
  local twin = copy(instruction)
  twin.name, twin.replaces, twin.needs = "v" .. instruction.name, instruction.name, "avx"
  twin.template, twin.tied = table.concat(steps, ";"), not tied and instruction.tied or nil
  return twin
end

---@param twin ldag.x86.Instruction
---@return ldag.x86.Instruction?
local function widened(twin)
  local mnemonic, rest = twin.template:match "^(%S+)([^;]*)$"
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
  if not next(classes) or twin.name:find "scalar" then return nil end
  local wide = copy(twin)
  wide.name, wide.replaces, wide.meaning = twin.replaces .. "_256", nil, nil
  wide.needs, wide.result = mnemonic:find "^vp" and "avx2" or "avx", classes.result or twin.result
  for _, operand in ipairs(wide.operands) do
    operand.class = operand.class and classes[operand.name] or operand.class
  end
  wide.is_wide = true
  return wide
end

local avx, avx2, fma = { needs = "avx" }, { needs = "avx2" }, { needs = "fma" }

declare("vector_as_wide", "wide(x: vector)", nil, avx, { copy = true })
declare("wide_as_vector", "vector(x: wide)", nil, avx, { copy = true })
declare("vextractf128", "vector(x: wide)", "vextractf128 $1, x, result", avx)
declare(
  "vextractf128_store",
  "(x: wide, p: address)",
  "vextractf128 $1, x, p",
  avx,
  { writes = true }
)
declare("vinsertf128", "wide(x: wide, y: vector memory)", "vinsertf128 $1, y, x, result", avx)
declare("vinsertf128_load", "wide(x: wide, p: address)", "vinsertf128 $1, p, x, result", avx, reads)
declare(
  "vperm2f128",
  "wide(x: wide, y: wide memory, order: u8)",
  "vperm2f128 order, y, x, result",
  avx
)
declare("vpermq", "wide(x: wide memory, order: u8)", "vpermq order, x, result", avx2)
declare("vpermd", "wide(x: wide memory, order: wide)", "vpermd x, order, result", avx2)
declare(
  "vblendps_wide",
  "wide(x: wide, y: wide memory, picks: u8)",
  "vblendps picks, y, x, result",
  avx
)

for _, size in ipairs { { "vector", "" }, { "wide", "_256" } } do
  local class, ending = table.unpack(size)
  local is_wide = { is_wide = class == "wide" }

  ---@type ldag.x86.Declare
  local function sized(name, signature, template, ...)
    declare(name .. ending, signature:gsub("V", class), template, is_wide, ...)
  end

  for name in ("vpblendvb vblendvps vblendvpd"):gmatch "%w+" do
    local needs = name == "vpblendvb" and class == "wide" and avx2 or avx
    sized(name, "V(x: V, y: V memory, mask: V)", name .. " mask, y, x, result", needs)
  end
  for name in ("vpsllvd vpsllvq vpsrlvd vpsrlvq vpsravd"):gmatch "%w+" do
    sized(name, "V(x: V, n: V memory)", name .. " n, x, result", avx2)
  end
  for suffix in ("bwdq"):gmatch "." do
    local name = "vpbroadcast" .. suffix
    sized(name, "V(x: vector memory)", name .. " x, result", avx2)
    sized(name .. "_load", "V(p: address)", name .. " p, result", avx2, reads)
  end
end

-- The digits say which operands are multiplied and which is added; the first is overwritten.
for name in ("vfmadd vfmsub vfnmadd vfnmsub"):gmatch "%w+" do
  for suffix, class, ending in
    ("ss float, sd float, ps vector, pd vector, ps wide_256, pd wide_256"):gmatch "(%a+) (%a+)([_%d]*)"
  do
    local into_factor, into_term = name .. "213" .. suffix, name .. "231" .. suffix
    local is_wide = { is_wide = class == "wide" }
    local function sized(signature)
      return (signature:gsub("V", class))
    end
    declare(
      into_factor .. ending,
      sized "V(x: V tied, y: V, z: V memory)",
      into_factor .. " z, y, result",
      fma,
      is_wide,
      { commutative = true }
    )
    declare(
      into_term .. ending,
      sized "V(z: V tied, x: V, y: V memory)",
      into_term .. " y, x, result",
      fma,
      is_wide
    )
    declare(
      into_term .. "_load" .. ending,
      sized "V(z: V tied, x: V, p: address)",
      into_term .. " p, x, result",
      fma,
      is_wide,
      reads
    )
  end
end

---@param instructions ldag.x86.Instruction[] all the others
---@return ldag.x86.Instruction[]
return function(instructions)
  local all = table.move(list, 1, #list, 1, {})
  for _, instruction in ipairs(instructions) do
    local twin = vex_twin(instruction)
    all[#all + 1] = twin
    all[#all + 1] = twin and widened(twin)
  end
  return all
end
