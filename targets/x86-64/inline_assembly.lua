-- The constraints and modifiers of inline assembly, as GCC's manual has them for x86.
local words = require "ldag.words"

---@type table<string, string[]> the names of its low 1, 2, 4 and 8 bytes, and of its second byte
local parts = {}
for letter in ("abcd"):gmatch "." do
  local word = letter .. "x"
  parts["r" .. word] = { letter .. "l", word, "e" .. word, "r" .. word, letter .. "h" }
end
for _, word in ipairs(words "sp bp si di") do
  parts["r" .. word] = { word .. "l", word, "e" .. word, "r" .. word }
end
for number = 8, 15 do
  local name = "r" .. number
  parts[name] = { name .. "b", name .. "w", name .. "d", name }
end

---@type table<string, string|false>
local names = {}
for register, list in pairs(parts) do
  for _, name in ipairs(list) do
    names[name] = register
  end
end
for number = 0, 31 do
  for prefix in ("xyz"):gmatch "." do
    names[prefix .. "mm" .. number] = number < 16 and "xmm" .. number
  end
  for _, prefix in ipairs(number < 8 and words "mm k tmm" or {}) do
    names[prefix .. number] = false
  end
end
for _, name in ipairs(words "cc flags eflags dirflag df fpsr fpsw fpcr fpcw mxcsr redzone") do
  names[name] = false
end

---@param list? string
---@return ldag.ConstraintWay
local function general(list)
  return { held = "register", classes = { "gpr" }, registers = list and words(list) }
end

---@param minimum integer
---@param maximum integer
---@return ldag.ConstraintWay
local function range(minimum, maximum)
  return { held = "number", minimum = minimum, maximum = maximum }
end

---@param minimum? integer
---@return ldag.ConstraintWay
local function in_memory(minimum)
  local way = { held = "memory", classes = { "gpr" }, frame = true, symbol = true }
  way.minimum, way.maximum = minimum, minimum and -minimum
  return way
end

---An operand reaches the x87's stack through memory.
---@param depth integer from 0
---@return ldag.ConstraintWay[]
local function stacked(depth)
  local ways = {}
  for index, bytes in ipairs { 4, 8, 10 } do
    local way, suffix = in_memory(), ("slt"):sub(index, index)
    way.bytes, way.depth, way.spelling = bytes, depth + 1, ("%%st(%d)"):format(depth)
    way.before, way.after = "fld" .. suffix .. " $0", "fstp" .. suffix .. " $0"
    way.discard, ways[index] = "fstp %st(0)", way
  end
  return ways
end

local any, number, symbol = general(), { held = "number" }, { held = "symbol" }
local memory = in_memory(-1 << 24)
local sse = { held = "register", classes = words "float vector wide" }

---@type table<string, ldag.ConstraintWay[]>
local constraints = {
  r = { any },
  q = { any },
  l = { any },
  p = { any },
  R = { general "rax rcx rdx rsi rdi rbx rbp" },
  Q = { general "rax rcx rdx rbx" },
  A = { general "rax rdx" },
  a = { general "rax" },
  b = { general "rbx" },
  c = { general "rcx" },
  d = { general "rdx" },
  S = { general "rsi" },
  D = { general "rdi" },
  x = { sse },
  v = { sse },
  Yi = { sse },
  Yt = { sse },
  Y2 = { sse },
  Yz = { { held = "register", classes = sse.classes, registers = { "xmm0" } } },
  t = stacked(0),
  u = stacked(1),
  ["{st}"] = stacked(0),
  m = { memory },
  o = { memory },
  i = { number, symbol },
  n = { number },
  s = { symbol },
  Ws = { symbol },
  I = { range(0, 31) },
  J = { range(0, 63) },
  K = { range(-128, 127) },
  L = { range(0xff, 0xff), range(0xffff, 0xffff), range(0xffffffff, 0xffffffff) },
  M = { range(0, 3) },
  N = { range(0, 255) },
  O = { range(0, 127) },
  e = { range(-1 << 31, (1 << 31) - 1) },
  Z = { range(0, 0xffffffff) },
  X = { number, symbol, any, sse, memory },
}
for depth = 0, 7 do
  constraints[("{st(%d)}"):format(depth)] = stacked(depth)
end
for _, code in ipairs(words "a ae b be c e g ge l le o p s z") do
  for _, condition in ipairs { code, "n" .. code } do
    local way = general()
    way.after = ("set%s ${0:b}\n\tmovzbl ${0:b}, ${0:k}"):format(condition)
    constraints["{@cc" .. condition .. "}"] = { way }
  end
end

local part_of_size = { 1, 2, [4] = 3, [8] = 4 }

---@param prefix string of a register
---@param formats table<string, string>
---@return table<string, ldag.AssemblyModifier>
local function modifiers(prefix, formats)
  ---@param register string
  ---@param bytes integer
  ---@return string?
  local function bare(register, bytes)
    if parts[register] then return parts[register][part_of_size[bytes]] end
    return (register:gsub("x", bytes == 32 and "y" or "x"))
  end
  ---@param register string
  ---@param bytes integer
  ---@return string?
  local function plain(register, bytes)
    local name = bare(register, bytes)
    return name and prefix .. name
  end
  ---@param index integer
  ---@return ldag.AssemblyModifier
  local function part(index)
    return {
      register = function(register)
        local name = parts[register] and parts[register][index]
        return name and prefix .. name
      end,
    }
  end
  ---@param letter string
  ---@return ldag.AssemblyModifier
  local function vector(letter)
    return {
      register = function(register)
        return not parts[register] and prefix .. letter .. register:sub(2) or nil
      end,
    }
  end
  local constant = { number = "<value>", symbol = "<value>" }
  return {
    [""] = {
      register = plain,
      number = formats.number,
      symbol = formats.symbol,
      memory = formats.memory,
      at_symbol = formats.at_symbol,
    },
    b = part(1),
    w = part(2),
    k = part(3),
    q = part(4),
    h = part(5),
    x = vector "x",
    t = vector "y",
    g = vector "z",
    V = { register = bare },
    c = constant,
    l = constant,
    p = constant,
    P = { number = "<value>", symbol = "<value>", at_symbol = "<value>" },
    n = { number = "<negated>", symbol = "-<value>", register = false },
    H = {
      memory = formats.memory:gsub("<value>", "%0+8"),
      at_symbol = formats.at_symbol:gsub("<value>", "%0+8"),
      register = false,
    },
    a = {
      register = function(register)
        return parts[register] and formats.address:format(register)
      end,
      number = "<value>",
      symbol = formats.at_symbol,
      memory = false,
    },
    A = {
      register = function(register)
        return parts[register] and formats.jump:format(register)
      end,
    },
  }
end

---@type ldag.InlineAssembly
return {
  constraints = constraints,
  names = names,
  moves = { gpr = { registers = { "rsp" }, text = "movq ${FROM:q}, ${TO:q}" } },
  comment = "#",
  load_number = "movl $1, ${0:k}",
  dialects = {
    {
      modifiers = modifiers("%", {
        number = "$<value>",
        symbol = "$<value>",
        memory = "<value>(<base>)",
        at_symbol = "<value>(%rip)",
        address = "(%%%s)",
        jump = "*%%%s",
      }),
    },
    {
      variant = 1,
      before = "\t.intel_syntax noprefix\n",
      after = "\t.att_syntax\n",
      -- To LLVM, and so to rustc, it means that registers have no prefix.
      directive = ".intel_syntax",
      dollar = "",
      modifiers = modifiers("", {
        number = "<value>",
        symbol = "offset <value>",
        memory = "[<base>+<value>]",
        at_symbol = "[rip+<value>]",
        address = "[%s]",
        jump = "%s",
      }),
    },
  },
}
