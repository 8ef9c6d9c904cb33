-- The constraints and modifiers of inline assembly, as GCC's manual has them for AArch64.
local registers = require "ldag.targets.aarch64.registers"
local words = require "ldag.words"

---@type table<string, string|false>
local names = { sp = "sp", wsp = "sp", fp = "x29", lr = "x30" }
for number = 0, 31 do
  for prefix in (number < 31 and "xwr" or ""):gmatch "." do
    names[prefix .. number] = "x" .. number
  end
  for prefix in ("bhsdqvz"):gmatch "." do
    names[prefix .. number] = "v" .. number
  end
  if number < 16 then names["p" .. number] = false end
end
for _, name in ipairs(words "cc nzcv ffr fpcr fpsr xzr wzr za zt0") do
  names[name] = false
end

---@param last integer
---@return ldag.ConstraintWay
local function simd(last)
  return {
    held = "register",
    classes = { "float", "vector" },
    registers = registers.range("v", 0, last),
  }
end

local any = { held = "register", classes = { "integer" } }
local memory = { held = "memory", classes = { "integer" } }
local number, symbol = { held = "number" }, { held = "symbol" }
local zero = { held = "number", minimum = 0, maximum = 0 }
-- Which numbers are masks, or can be moved at once, is left to the assembler.
local encodable = { held = "number", unchecked = true }

---@type table<string, ldag.ConstraintWay[]>
local constraints = {
  r = { any },
  p = { any },
  w = { simd(30) },
  x = { simd(15) },
  y = { simd(7) },
  m = { memory },
  o = { memory },
  Q = { memory },
  Ump = { memory },
  i = { number, symbol },
  n = { number },
  s = { symbol },
  S = { symbol },
  I = {
    { held = "number", minimum = 0, maximum = 4095 },
    { held = "number", minimum = 0, maximum = 4095 << 12, multiple = 4096 },
  },
  J = {
    { held = "number", minimum = -4095, maximum = 0 },
    { held = "number", minimum = -4095 << 12, maximum = 0, multiple = 4096 },
  },
  K = { encodable },
  L = { encodable },
  M = { encodable },
  N = { encodable },
  Z = { zero },
  z = { zero },
  X = { number, symbol, any, simd(30), memory },
}
for _, condition in ipairs(words "eq ne cs hs cc lo mi pl vs vc hi ls ge lt gt le") do
  constraints["{@cc" .. condition .. "}"] =
    { { held = "register", classes = any.classes, after = "cset ${0:w}, " .. condition } }
end

---@param file string the letter of the registers that it is for
---@param prefix string
---@return fun(register: string): string?
local function view(file, prefix)
  return function(register)
    if register == "sp" and file == "x" then return prefix == "w" and "wsp" or "sp" end
    return register:sub(1, 1) == file and prefix .. register:sub(2) or nil
  end
end

local constant = { number = "<value>", symbol = "<value>" }
---@type table<string, ldag.AssemblyModifier>
local modifiers = {
  [""] = {
    register = function(register)
      return register
    end,
    number = "<value>",
    symbol = "<value>",
    memory = "[<base>]",
  },
  w = { register = view("x", "w"), zero = "wzr" },
  x = { register = view("x", "x"), zero = "xzr" },
  H = { register = view("x", "x"), second = true },
  a = {
    register = function(register)
      return "[" .. register .. "]"
    end,
  },
  c = constant,
  l = constant,
  n = { number = "<negated>", register = false },
}
for prefix in ("bhsdqz"):gmatch "." do
  modifiers[prefix] = { register = view("v", prefix) }
end

---@type ldag.InlineAssembly
return {
  constraints = constraints,
  names = names,
  moves = {
    integer = { registers = words "x16 x17 x18 x30 sp", text = "mov ${TO:x}, ${FROM:x}" },
    float = { registers = { "v31" }, text = "fmov ${TO:d}, ${FROM:d}" },
    vector = { registers = registers.range("v", 8, 15, 31, 31), text = "mov $TO.16b, $FROM.16b" },
  },
  comment = "//",
  load_number = "mov ${0:w}, #${1:c}",
  preamble = "\t.arch armv8.6-a+crypto+sha3+sm4+fp16+sve2+memtag+rng\n",
  dialects = { { modifiers = modifiers } },
}
