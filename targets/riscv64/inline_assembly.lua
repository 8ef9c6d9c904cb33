-- The constraints and modifiers of inline assembly, as GCC's manual has them for RISC-V.
local registers = require((...):match "(.*)%." .. ".registers")
local words = require "ldag.words"

---@type table<string, string|false>
local names = { fp = "s0" }
for index, integer in ipairs(registers.integer) do
  local float = registers.float[index]
  names[integer], names["x" .. index - 1] = integer, integer
  names[float], names["f" .. index - 1] = float, float
  names["v" .. index - 1] = false
end
for _, name in ipairs(words "cc fflags frm vl vtype vxrm vxsat") do
  names[name] = false
end

local any = { held = "register", classes = { "integer" } }
local float = { held = "register", classes = { "float" } }
local memory = { held = "memory", classes = { "integer" } }
local number, symbol = { held = "number" }, { held = "symbol" }
local constant = { number = "<value>", symbol = "<value>" }

---@type ldag.InlineAssembly
return {
  constraints = {
    r = { any },
    p = { any },
    f = { float },
    cr = {
      { held = "register", classes = any.classes, registers = words "a0 a1 a2 a3 a4 a5 s0 s1" },
    },
    m = { memory },
    o = { memory },
    A = { memory },
    i = { number, symbol },
    n = { number },
    s = { symbol },
    S = { symbol },
    I = { { held = "number", minimum = -2048, maximum = 2047 } },
    J = { { held = "number", minimum = 0, maximum = 0 } },
    K = { { held = "number", minimum = 0, maximum = 31 } },
    X = { number, symbol, any, float, memory },
  },
  names = names,
  moves = { integer = { registers = words "zero ra sp gp tp t1", text = "mv $TO, $FROM" } },
  comment = "#",
  load_number = "li $0, $1",
  preamble = "\t.option arch, +zba, +zbb, +zbc, +zbs, +zihintpause\n",
  dialects = {
    {
      modifiers = {
        [""] = {
          register = function(register)
            return register
          end,
          number = "<value>",
          symbol = "<value>",
          memory = "0(<base>)",
        },
        z = { zero = "zero" },
        i = { register = "", number = "i", symbol = "i" },
        a = {
          register = function(register)
            return ("0(%s)"):format(register)
          end,
        },
        c = constant,
        l = constant,
        n = { number = "<negated>", register = false },
      },
    },
  },
}
