-- The instructions on XMM registers. See declare.lua for the notation.
--
-- A name is the mnemonic, then `_load` for a source in memory or `_constant` for one in the pool.
local list, declare = require "ldag.targets.x86-64.declare"()

local reads, writes = { reads = true }, { writes = true }
local remade, clears_high = { rematerializable = true }, { clears_high = true }

---Declares an instruction once for each place that its last operand can be in.
---@param name string
---@param signature string with `%s` for that operand
---@param class string
---@param commutative? boolean
local function with_sources(name, signature, class, commutative)
  local template = name .. (signature:find "^flags" and " y, x" or " y, result")
  local register = ("y: %s memory"):format(class)
  declare(name, signature:format(register), template, { commutative = commutative })
  declare(name .. "_load", signature:format "y: address", template, reads)
  declare(name .. "_constant", signature:format "y: symbol", template)
end

for _, suffix in ipairs { "ss", "sd" } do
  local move = "mov" .. suffix
  declare(move .. "_load", "float(p: address)", move .. " p, result", reads)
  declare(move .. "_constant", "float(k: symbol)", move .. " k, result", remade)
  declare(move .. "_store", "(x: float, p: address)", move .. " x, p", writes)
  for _, name in ipairs { "add", "mul", "sub", "div", "min", "max" } do
    with_sources(name .. suffix, "float(x: float tied, %s)", "float", name == "add" or name == "mul")
  end
  for _, predicate in ipairs { "eq", "lt", "le", "unord", "neq", "nlt", "nle", "ord" } do
    with_sources("cmp" .. predicate .. suffix, "float(x: float tied, %s)", "float")
  end
  with_sources("ucomi" .. suffix, "flags(x: float, %s)", "float")

  -- These write only the low lane, and so wait for the register's old value: it is made an operand,
  -- or cleared.
  for _, name in ipairs { "sqrt" .. suffix, suffix == "ss" and "cvtsd2ss" or "cvtss2sd" } do
    declare(name, "float(x: float tied)", name .. " result, result")
  end
  for _, name in ipairs { "cvtsi2" .. suffix .. "l", "cvtsi2" .. suffix .. "q" } do
    local template = "xorps result, result; " .. name .. " x, result"
    declare(name, "float(x: gpr memory)", template)
    declare(name .. "_load", "float(x: address)", template, reads)
  end

  local truncate = "cvtt" .. suffix .. "2si"
  declare(truncate, "gpr(x: float memory)", truncate .. " x, result", clears_high)
  declare(truncate .. "q", "gpr(x: float memory)", truncate .. "q x, result")
end

-- They read 16 bytes, which the spill slot of a scalar does not have.
for _, name in ipairs { "andps", "andnps", "orps", "xorps" } do
  declare(name .. "_scalar", "float(x: float tied, y: float)", name .. " y, result", {
    commutative = name ~= "andnps",
  })
end
declare("float_zero", "float()", "xorps result, result", remade)
declare("movd_to_float", "float(x: gpr memory)", "movd x, result")
declare("movq_to_float", "float(x: gpr)", "movq x, result")
declare("movd_from_float", "gpr(x: float)", "movd x, result", clears_high)
declare("movq_from_float", "gpr(x: float)", "movq x, result")
-- x if the condition holds, else y.
declare("choose_float", "float(x: float tied, y: float, c: condition)", "j? c; movaps y, result; label")

return list
