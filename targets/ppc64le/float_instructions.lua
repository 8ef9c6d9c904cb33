-- Scalar floating point. A name that ends in `s` rounds its result to single precision.
local word = require((...):match "(.*)%." .. ".notation").word

---@param instructions ldag.InstructionTable
return function(instructions)
  for _, row in ipairs {
    { "fadd", "FRA,FRB", 21, commutative = true },
    { "fsub", "FRA,FRB", 20 },
    { "fmul", "FRA,FRC", 25, commutative = true },
    { "fdiv", "FRA,FRB", 18 },
    { "fsqrt", "FRB", 22 },
    { "fmadd", "FRA,FRC,FRB", 29, commutative = true },
    { "fmsub", "FRA,FRC,FRB", 28, commutative = true },
    { "fnmadd", "FRA,FRC,FRB", 31, commutative = true },
    { "fnmsub", "FRA,FRC,FRB", 30, commutative = true },
    { "fcfid", "FRB", 846 },
    { "fcfidu", "FRB", 974 },
  } do
    local name, operands, extended = table.unpack(row)
    local properties = { commutative = row.commutative }
    instructions:real(name .. " FRT," .. operands, word(63, extended), nil, properties)
    instructions:real(name .. "s FRT," .. operands, word(59, extended), nil, properties)
  end

  for _, row in ipairs {
    { "fmr", 72 },
    { "fneg", 40 },
    { "fabs", 264 },
    { "fnabs", 136 },
    { "frsp", 12 },
    { "frin", 392 },
    { "friz", 424 },
    { "frip", 456 },
    { "frim", 488 },
    { "fctidz", 815 },
    { "fctiduz", 943 },
    { "fctiwz", 15 },
    { "fctiwuz", 143 },
  } do
    instructions:real(row[1] .. " FRT,FRB", word(63, row[2]))
  end
  -- The sign is that of the first operand.
  instructions:real("fcpsgn FRT,FRA,FRB", word(63, 8))

  instructions:real("xsmaxdp FXT,FXA,FXB", word(60, 160, 3))
  instructions:real("xsmindp FXT,FXA,FXB", word(60, 168, 3))
  instructions:real("xsrdpic FXT,FXB", word(60, 107, 2))
  instructions:real("xscvdpspn FXT,FXB", word(60, 267, 2))
  instructions:real("xscvspdpn FXT,FXB", word(60, 331, 2))
  -- Vector instructions, of whose lanes only the one that holds a scalar counts.
  for _, row in ipairs {
    { "xvcmpeqdp", 99, "mask_equal" },
    { "xvcmpgtdp", 107, "mask_greater" },
    { "xvcmpgedp", 115, "mask_at_least" },
  } do
    instructions:real(row[1] .. " FXT,FXA,FXB", word(60, row[2], 3), nil, { name = row[3] })
  end
  instructions:real("xxsel FXT,FXA,FXB,FXC", word(60, 3, 4), nil, { name = "blend_floats" })
  instructions:pseudo(
    "zero_float",
    "float",
    {},
    { rematerializable = true },
    "xxlxor result, result, result"
  )

  instructions:real("mtfprd FRT,RA", word(31, 179))
  instructions:real("mtfprwa FRT,RA", word(31, 211))
  instructions:real("mtfprwz FRT,RA", word(31, 243))
  instructions:real("mffprd RA,FRS", word(31, 51))
  instructions:real("mffprwz RA,FRS", word(31, 115))
end
