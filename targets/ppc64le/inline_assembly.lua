-- The constraints and modifiers of inline assembly, as GCC's manual has them for PowerPC. A register
-- is written as its number.
local registers = require "ldag.targets.ppc64le.registers"
local words = require "ldag.words"

---@type table<string, string|false>
local names = { cc = "cr0", sp = "r1", toc = "r2" }
for number = 0, 31 do
  local integer, float, vector = "r" .. number, "f" .. number, "v" .. number
  names[integer], names["x" .. number] = integer, integer
  names[float], names["fr" .. number], names["vs" .. number] = float, float, float
  names[vector], names["vs" .. number + 32] = vector, vector
  if number < 8 then names["cr" .. number] = "cr" .. number end
end
for _, name in ipairs(words "ctr ctr8 xer ca carry vrsave vscr fpscr") do
  names[name] = false
end

---@param ... string
---@return ldag.ConstraintWay
local function class(...)
  return { held = "register", classes = { ... } }
end

---@param minimum integer
---@param maximum integer
---@param multiple? integer
---@return ldag.ConstraintWay
local function range(minimum, maximum, multiple)
  return { held = "number", minimum = minimum, maximum = maximum, multiple = multiple }
end

-- r0 is in no class, so any register will do for a base.
local any, vsx = class "integer", class("float", "vector")
local memory = { held = "memory", classes = { "integer" } }
local number, symbol = { held = "number" }, { held = "symbol" }

---@type table<string, ldag.ConstraintWay[]>
local constraints = {
  r = { any },
  b = { any },
  p = { any },
  f = { class "float" },
  d = { class "float" },
  v = { class "vector" },
  c = { { held = "register", classes = any.classes, before = "mtctr $0", after = "mfctr $0" } },
  i = { number, symbol },
  n = { number },
  s = { symbol },
  I = { range(-0x8000, 0x7fff) },
  J = { range(0, 0xffff0000, 0x10000) },
  K = { range(0, 0xffff) },
  L = { range(-0x80000000, 0x7fff0000, 0x10000) },
  M = { range(32, math.maxinteger) },
  N = { { held = "number", unchecked = true } },
  O = { range(0, 0) },
  P = { range(-0x7fff, 0x8000) },
  X = { number, symbol, any, vsx, memory },
}
for _, name in ipairs(words "l {lr} {lr8}") do
  local way = class "integer"
  way.named, way.before, way.after = "lr", "mtlr $0", "mflr $0"
  constraints[name] = { way }
end
for _, name in ipairs(words "m o Q Y Z Zy es") do
  constraints[name] = { memory }
end
for _, name in ipairs(words "wa wd wf wi ws ww") do
  constraints[name] = { vsx }
end

---@param register string
---@return string?
local function digits(register)
  return register:match "%d+"
end

---@param register string
---@return string?
local function as_vsx(register)
  local file, index = register:match "^([fv])(%d+)"
  return file and tostring(tonumber(index) + (file == "v" and 32 or 0))
end

local constant = { number = "<value>", symbol = "<value>" }
local nothing = { register = "", number = "", symbol = "", memory = "" }

---@type ldag.InlineAssembly
return {
  constraints = constraints,
  names = names,
  moves = {
    integer = { registers = words "r0 r1 r2 r12 r13", text = "mr $TO, $FROM" },
    vector = {
      registers = registers.range("f", 0, 31),
      text = "xxlor ${TO:x}, ${FROM:x}, ${FROM:x}",
    },
  },
  comment = "#",
  load_number = "li $0, $1",
  preamble = "\t.machine any\n",
  dialects = {
    {
      -- Of two spellings, the first is POWER's and the second PowerPC's.
      variant = 1,
      modifiers = {
        [""] = { register = digits, number = "<value>", symbol = "<value>", memory = "0(<base>)" },
        x = { register = as_vsx },
        y = { memory = "0, <base>" },
        L = { second = true, memory = "8(<base>)" },
        I = { register = "", number = "i", symbol = "", memory = "" },
        -- An address never has an update or an index.
        U = nothing,
        X = nothing,
        a = {
          register = function(register)
            return digits(register) and ("0(%s)"):format(digits(register))
          end,
        },
        c = constant,
        l = constant,
        n = { number = "<negated>", register = false },
      },
    },
  },
}
