-- Turns the encodings and the instructions' templates into the C tables of form.h.
--
-- A template is AT&T assembly with `;` between its steps. An argument is an operand's name,
-- `result`, `scratch`, a register by its 64-bit name, or `$` and a number or a condition. The step
-- `label` marks the one place that a step `j? CONDITION` goes to.
local Output = require "ldag.generate.output"
local forms = require "ldag.targets.x86-64.forms"
local registers = require "ldag.targets.x86-64.registers"

---@class ldag.x86.Field
---@field field string its name in C, without `FIELD_`
---@field bits integer 128 for an XMM register, and 256 for a YMM register
---@field takes table<string, boolean> the sorts of argument that fit

---@param operand string of a form
---@return ldag.x86.Field
local function parse_field(operand)
  local shape, bits = operand:match "^%*?([%a/]+)(%d*)$"
  local shapes = {
    r = { "REG", gpr = true },
    xmm = { "REG", xmm = true },
    o = { "OPCODE", gpr = true },
    rm = { "RM", gpr = true, memory = true },
    gpr = { "RM", gpr = true },
    ["xmm/m"] = { "RM", xmm = true, memory = true },
    ["xmm/r"] = { "RM", xmm = true },
    ["xmm/v"] = { "SECOND", xmm = true },
    ["xmm/i"] = { "LAST", xmm = true },
    v = { "SECOND", gpr = true },
    m = { "RM", memory = true },
    imm = { "IMMEDIATE", number = true },
    cc = { "CONDITION", number = true },
    cl = { "CL", cl = true },
    rax = { "RAX" },
  }
  local takes = shapes[shape:gsub("ymm", "xmm")]
  if shape:find "ymm" then
    takes.xmm, takes.ymm = nil, true
  end
  return {
    field = takes[1],
    bits = tonumber(bits) or takes.xmm and 128 or takes.ymm and 256 or 0,
    takes = takes,
  }
end

---@param form ldag.x86.Form
---@return string
local function form_name(form)
  local text = form.mnemonic:gsub("?", "cc") .. " " .. table.concat(form.operands, " ")
  return "FORM_" .. text:gsub("[*/]", ""):gsub(" $", ""):gsub(" ", "_"):upper()
end

---@param form ldag.x86.Form
---@return string its initialiser in C
local function form_row(form)
  local row, syntax = {}, {}
  ---@param name string
  ---@param value any
  local function set(name, value)
    if value then row[#row + 1] = (".%s = %s"):format(name, value) end
  end
  set("mnemonic", ('"%s%s"'):format(form.mnemonic, form.suffix or ""))
  local opcode, escaped
  for word in form.code:gmatch "%S+" do
    if word == "rex.w" then
      set("wide", "true")
    elseif word:find "^vex" then
      set("vex", "true")
      set("is_long", word == "vex.256")
    elseif word:sub(1, 1) == "/" then
      set("has_modrm", "true")
      set("extension", tonumber(word:sub(2)))
    elseif opcode then
      set("has_trailer", "true")
      set("trailer", "0x" .. word)
    elseif not escaped and word:find "^0f" then
      escaped = ({ ["0f"] = 1, ["0f38"] = 2, ["0f3a"] = 3 })[word]
    elseif not escaped and (word == "66" or word == "f2" or word == "f3") then
      set("prefix", "0x" .. word)
    elseif not escaped and word == "f0" then
      set("locked", "true")
    else
      opcode = word
    end
  end
  set("opcode", "0x" .. opcode)
  set("map", escaped)
  for index, operand in ipairs(form.operands) do
    local field = parse_field(operand)
    syntax[index] = "FIELD_" .. field.field
    local sizes = {
      REG = "reg_bits",
      OPCODE = "reg_bits",
      RM = "rm_bits",
      SECOND = "second_bits",
      IMMEDIATE = "immediate_bits",
    }
    if sizes[field.field] then set(sizes[field.field], field.bits) end
    set("adds_register", field.field == "OPCODE")
    set("adds_condition", field.field == "CONDITION")
    set("ends_in_register", field.field == "LAST")
    set("takes_register", field.field == "RM" and operand ~= "m")
    set("takes_memory", field.takes.memory)
    set("indirect", operand:sub(1, 1) == "*")
  end
  set("syntax", #syntax > 0 and "{" .. table.concat(syntax, ", ") .. "}")
  for _, option in ipairs { "byte", "accumulator", "once", "reversed" } do
    set(option .. "_opcode", form[option])
  end
  set("has_reversed", form.reversed and "true")
  return "{" .. table.concat(row, ", ") .. "}"
end

---@class ldag.x86.Argument
---@field source string in C
---@field sorts string[] what it may turn out to be

---@param class string
---@return string
local function register_sort(class)
  return class == "gpr" and "gpr" or class == "wide" and "ymm" or "xmm"
end

---@param instruction ldag.x86.Instruction
---@param word string
---@return ldag.x86.Argument
local function parse_argument(instruction, word)
  local mark, name = word:match "^([$%%]?)(.*)$"
  if word == "%cl" then return { source = "", sorts = { "cl" } } end
  if mark == "$" then
    local value = tonumber(name) or registers.conditions[name]
    return { source = ("{SOURCE_NUMBER, %d}"):format(value), sorts = { "number" } }
  elseif mark == "%" then
    local source = ("{SOURCE_REGISTER, X86_64_REGISTER_%s}"):format(name:upper())
    return { source = source, sorts = { "gpr" } }
  elseif name == "result" then
    return { source = "{SOURCE_RESULT, 0}", sorts = { register_sort(instruction.result) } }
  elseif name == "scratch" then
    return { source = "{SOURCE_SCRATCH, 0}", sorts = { register_sort(instruction.temporaries[1]) } }
  end
  for index, operand in ipairs(instruction.operands) do
    if operand.name == name then
      local kind, sorts = "OPERAND", { "number" }
      if operand.kind == "register" then
        sorts = { register_sort(operand.class), operand.memory and "memory" or nil }
      elseif operand.role == "address" or operand.role == "symbol" then
        kind, sorts = operand.role == "address" and "ADDRESS" or kind, { "memory" }
      end
      return { source = ("{SOURCE_%s, %d}"):format(kind, index - 1), sorts = sorts }
    end
  end
  error(("%s has no operand '%s'"):format(instruction.name, name))
end

local step_fields = {
  REG = "reg",
  OPCODE = "reg",
  RM = "rm",
  SECOND = "second",
  LAST = "number",
  IMMEDIATE = "number",
  CONDITION = "number",
}

---@param form ldag.x86.Form
---@param arguments ldag.x86.Argument[]
---@return string|nil step its initialiser in C, if the arguments fit
local function fit(form, arguments)
  if #form.operands ~= #arguments then return nil end
  local parts = { ".form = " .. form_name(form) }
  for index, argument in ipairs(arguments) do
    local field = parse_field(form.operands[index])
    for _, sort in ipairs(argument.sorts) do
      if not field.takes[sort] then return nil end
    end
    local name = step_fields[field.field]
    if name then parts[#parts + 1] = (".%s = %s"):format(name, argument.source) end
  end
  return "{" .. table.concat(parts, ", ") .. "}"
end

---@param instruction ldag.x86.Instruction
---@param text string
---@return string
local function step_row(instruction, text)
  local lock, rest = text:match "^(lock )(.*)$"
  local mnemonic, words = (rest or text):match "^(%S+)(.*)$"
  mnemonic = (lock or "") .. mnemonic
  local arguments = {}
  for word in words:gmatch "[^%s,]+" do
    arguments[#arguments + 1] = parse_argument(instruction, word)
  end
  if mnemonic == "label" then return "{.form = STEP_LABEL}" end
  if mnemonic == "j?" then
    return ("{.form = STEP_BRANCH, .number = %s}"):format(arguments[1].source)
  end
  for _, form in ipairs(forms) do
    local has_size = not instruction.is_wide or form.code:find "^vex.256"
    local row = form.mnemonic == mnemonic and has_size and fit(form, arguments)
    if row then return row end
  end
  error(("%s: no encoding takes '%s'"):format(instruction.name, text))
end

---@param instructions ldag.x86.Instruction[]
---@return string declarations
---@return string definitions
return function(instructions)
  local header, tables, recipes, count = Output.new(), Output.new(), {}, 0
  header:line '#include "targets/x86-64/form.h"\ntypedef enum FormId {'
  tables:line "const Encoding x86_forms[] = {"
  for _, form in ipairs(forms) do
    header:line("  %s,", form_name(form))
    tables:line("  %s,", form_row(form))
  end
  header:line "  FORM_COUNT,\n  STEP_LABEL,\n  STEP_BRANCH\n} FormId;"
  tables:line "};\nconst Step x86_steps[] = {"
  for index, instruction in ipairs(instructions) do
    local first = count
    for text in (instruction.template or ""):gmatch "%s*([^;]+)" do
      tables:line("  %s,", step_row(instruction, text))
      count = count + 1
    end
    recipes[index] = ("  {%d, %d, %s, %d},"):format(
      first,
      count - first,
      instruction.template ~= nil,
      instruction.tests_result or 0
    )
  end
  tables:line("};\nconst Recipe x86_recipes[] = {\n%s\n};", table.concat(recipes, "\n"))
  return header:text(), tables:text()
end
