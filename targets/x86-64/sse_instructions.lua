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
    with_sources(
      name .. suffix,
      "float(x: float tied, %s)",
      "float",
      name == "add" or name == "mul"
    )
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
  declare(name .. "_scalar_constant", "float(x: float tied, y: symbol)", name .. " y, result")
end
declare("float_zero", "float()", "xorps result, result", remade)
declare("movd_to_float", "float(x: gpr memory)", "movd x, result")
declare("movq_to_float", "float(x: gpr)", "movq x, result")
declare("movd_from_float", "gpr(x: float)", "movd x, result", clears_high)
declare("movq_from_float", "gpr(x: float)", "movq x, result")

-- Vectors. A source in memory must be aligned, except for `movups`.
for name in
  ([[
  paddb paddw paddd paddq paddsb paddsw paddusb paddusw pmullw pmulhw pmulhuw pmuludq pmaddwd pavgb pavgw psadbw
  pand por pxor
  pcmpeqb pcmpeqw pcmpeqd pminub pmaxub pminsw pmaxsw addps addpd mulps mulpd
]]):gmatch "%w+"
do
  with_sources(name, "vector(x: vector tied, %s)", "vector", true)
end
for name in
  ([[
  psubb psubw psubd psubq psubsb psubsw psubusb psubusw pandn pcmpgtb pcmpgtw pcmpgtd
  subps subpd divps divpd minps minpd maxps maxpd
]]):gmatch "%w+"
do
  with_sources(name, "vector(x: vector tied, %s)", "vector")
end
for name in
  ([[
  punpcklbw punpcklwd punpckldq punpcklqdq punpckhbw punpckhwd punpckhdq punpckhqdq packuswb packssdw
  packsswb
  cmpeqps cmpltps cmpleps cmpunordps cmpneqps cmpnltps cmpnleps cmpordps
  cmpeqpd cmpltpd cmplepd cmpunordpd cmpneqpd cmpnltpd cmpnlepd cmpordpd
]]):gmatch "%w+"
do
  declare(name, "vector(x: vector tied, y: vector memory)", name .. " y, result")
end
for name in ("sqrtps sqrtpd cvtdq2ps cvttps2dq cvtdq2pd cvttpd2dq cvtps2pd cvtpd2ps"):gmatch "%w+" do
  declare(name, "vector(x: vector memory)", name .. " x, result")
end
for name in ("psllw pslld psllq psrlw psrld psrlq psraw psrad"):gmatch "%w+" do
  declare(name, "vector(x: vector tied, n: vector)", name .. " n, result")
end
for name in ("psllw pslld psllq psrlw psrld psrlq psraw psrad pslldq psrldq"):gmatch "%w+" do
  declare(name .. "_immediate", "vector(x: vector tied, n: u8)", name .. " n, result")
end
for name in ("pshufd pshuflw pshufhw"):gmatch "%w+" do
  declare(name, "vector(x: vector memory, order: u8)", name .. " order, x, result")
end
declare("pshufd_load", "vector(order: u8, p: address)", "pshufd order, p, result", reads)
for name in ("pmovmskb movmskps movmskpd"):gmatch "%w+" do
  declare(name, "gpr(x: vector)", name .. " x, result", clears_high)
end
declare("shufps", "vector(x: vector tied, y: vector memory, order: u8)", "shufps order, y, result")
declare("movss_merge", "vector(x: vector tied, y: vector)", "movss y, result")
declare("movsd_merge", "vector(x: vector tied, y: vector)", "movsd y, result")
declare("pinsrw", "vector(x: vector tied, y: gpr memory, lane: 0..7)", "pinsrw lane, y, result")
declare("pextrw", "gpr(x: vector, lane: 0..7)", "pextrw lane, x, result", clears_high)

declare("vector_zero", "vector()", "xorps result, result", remade)
declare("vector_ones", "vector()", "pcmpeqd result, result", remade)
declare("movaps_constant", "vector(k: symbol)", "movaps k, result", remade)
declare("movups_load", "vector(p: address)", "movups p, result", reads)
declare("movups_store", "(x: vector, p: address)", "movups x, p", writes)
for _, name in ipairs { "movd", "movq" } do
  declare(name .. "_lane_load", "vector(p: address)", name .. " p, result", reads)
  declare(name .. "_lane_store", "(x: vector, p: address)", name .. " x, p", writes)
  declare(name .. "_to_vector", "vector(x: gpr)", name .. " x, result")
  declare(name .. "_from_vector", "gpr(x: vector)", name .. " x, result", {
    clears_high = name == "movd",
  })
end
declare("float_as_vector", "vector(x: float)", "movaps x, result", { copy = true })
declare("vector_as_float", "float(x: vector)", "movaps x, result", { copy = true })

-- x if the condition holds, else y.
for _, class in ipairs { "float", "vector", "extended" } do
  local signature = ("%s(x: %s tied, y: %s, c: condition)"):format(class, class, class)
  declare("choose_" .. class, signature, "j? c; movaps y, result; label", { reversible = true })
end

return list
