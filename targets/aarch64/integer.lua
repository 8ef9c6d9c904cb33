-- Arithmetic and logic on the general registers, and constants.
local keys = require "ldag.keys"
local notation = require((...):match "(.*)%." .. ".notation")

local commutative = { commutative = true }
local shifted = notation.shifted

---@param sized ldag.aarch64.Sized
---@param size ldag.aarch64.Size
local function sums(sized, size)
  local real = sized.real
  local operand = notation.extended(size)
  for name, word in keys.sorted { add = 0, sub = 1 << 30 } do
    local meaning = name .. "(rn<T>, %s)"
    real(
      name .. " _D,_N,_M",
      word | 0x0b000000,
      meaning:format "rm<T>",
      name == "add" and commutative or nil
    )
    real(
      name .. " _D,_N,_M,SHIFT #_AMOUNT",
      word | 0x0b000000,
      meaning:format(shifted),
      { suffix = "shifted" }
    )
    real(
      name .. " _DSP,_NSP,WM,EXTEND #SCALE",
      word | 0x0b200000,
      meaning:format(operand),
      { suffix = "extended" }
    )
    real(
      name .. " _DSP,_NSP,#IMM",
      word | 0x11000000,
      meaning:format "imm",
      { suffix = "immediate" }
    )
    real(
      name .. " _DSP,_NSP,#IMM,lsl #12",
      word | 0x11400000,
      meaning:format "imm * 4096",
      { suffix = "high" }
    )
  end
  real("neg _D,_M", 0x4b0003e0, "sub(0, rm<T>)")
  real(
    "neg _D,_M,SHIFT #_AMOUNT",
    0x4b0003e0,
    ("sub(0, %s)"):format(shifted),
    { suffix = "shifted" }
  )
  for _, row in ipairs { { "add", 0x2b000000, "cmn" }, { "sub", 0x6b000000, "cmp" } } do
    local name, word, compare = table.unpack(row)
    real(name .. "s _D,_N,_M", word, name .. "(rn<T>, rm<T>)", {
      clobbers_flags = true,
      joins = { result_of = name .. size.R, also = { compare .. size.R } },
    })
  end
  local carry, reads = notation.flag(2), { reads_flags = true }
  real("adc _D,_N,_M", 0x1a000000, ("add(add(rn<T>, rm<T>), zext<T>(%s))"):format(carry), reads)
  real(
    "sbc _D,_N,_M",
    0x5a000000,
    ("sub(sub(rn<T>, rm<T>), zext<T>(bnot(%s)))"):format(carry),
    reads
  )

  real("mul _D,_N,_M", 0x1b007c00, "mul(rn<T>, rm<T>)", commutative)
  real("madd _D,_N,_M,_A", 0x1b000000, "add(ra<T>, mul(rn<T>, rm<T>))", commutative)
  real("msub _D,_N,_M,_A", 0x1b008000, "sub(ra<T>, mul(rn<T>, rm<T>))", commutative)
  real("udiv _D,_N,_M", 0x1ac00800, "udiv(rn<T>, rm<T>)")
  real("sdiv _D,_N,_M", 0x1ac00c00, "sdiv(rn<T>, rm<T>)")
end

---@param instructions ldag.InstructionTable
local function long_products(instructions)
  for _, row in ipairs { { "s", "sext", 0x9b200000 }, { "u", "zext", 0x9ba00000 } } do
    local sign, extension, word = table.unpack(row)
    local product = ("mul(%s<i64>(rn<i32>), %s<i64>(rm<i32>))"):format(extension, extension)
    instructions:real(sign .. "mull XD,WN,WM", word | 0x7c00, product, commutative)
    instructions:real(
      sign .. "maddl XD,WN,WM,XA",
      word,
      ("add(ra, %s)"):format(product),
      commutative
    )
    instructions:real(sign .. "mulh XD,XN,XM", word ~ 0x607c00, sign .. "mulh(rn, rm)", commutative)
  end
end

---@param instructions ldag.InstructionTable
---@param size ldag.aarch64.Size
local function logic(instructions, size)
  local sized = notation.sized(instructions, size)
  for _, row in ipairs {
    { "and", "bic", 0, "band" },
    { "orr", "orn", 1 << 29, "bor" },
    { "eor", "eon", 2 << 29, "bxor" },
  } do
    local name, negating, word, operation = table.unpack(row)
    local meaning = operation .. "(rn<T>, %s)"
    for _, form in ipairs { { name, 0, meaning }, { negating, 1 << 21, meaning:format "bnot(%s)" } } do
      local plain = word | form[2] | 0x0a000000
      sized.real(
        form[1] .. " _D,_N,_M",
        plain,
        form[3]:format "rm<T>",
        { commutative = form[1] == name }
      )
      sized.real(
        form[1] .. " _D,_N,_M,TURN #_AMOUNT",
        plain,
        form[3]:format(shifted),
        { suffix = "shifted" }
      )
    end
    sized.hidden(name .. " _DSP,_N,#_MASK", word | 0x12000000, "mask")
    instructions:pseudo(
      ("%s%s_immediate"):format(name, size.R),
      "integer",
      { "XN", notation.mask(size) },
      { meaning = notation.whole(size, meaning:format "mask") },
      notation.with_mask(size, name, "result, rn")
    )
  end
  sized.real("mvn _D,_M", 0x2a2003e0, "bnot(rm<T>)")
end

-- Bits `last` down to `rotation` go to the bottom; or if there are none, those up to `last` go up.
local field = "%s(shl(%s, BITS - 1 - last), (BITS - 1 - last + rotation) %% BITS)"

---@param sized ldag.aarch64.Sized
---@param size ldag.aarch64.Size
local function bits(sized, size)
  local real, wide = sized.real, size.WORD >> 9
  for index, row in ipairs {
    { "lsl", "shl" },
    { "lsr", "lshr" },
    { "asr", "ashr" },
    { "ror", "rotr" },
  } do
    real(
      row[1] .. " _D,_N,_M",
      0x1ac02000 | index - 1 << 10,
      row[2] .. "(rn<T>, band(rm<T>, BITS - 1))"
    )
  end
  local immediate, to_top = { suffix = "immediate" }, wide | size.BITS - 1 << 10
  real("lsl _D,_N,#_LEFT", 0x53000000 | wide, "shl(rn<T>, amount)", immediate)
  real("lsr _D,_N,#_ROTATION", 0x53000000 | to_top, "lshr(rn<T>, rotation)", immediate)
  real("asr _D,_N,#_ROTATION", 0x13000000 | to_top, "ashr(rn<T>, rotation)", immediate)
  real("extr _D,_N,_M,#_AMOUNT", 0x13800000 | wide, "fshr(rn<T>, rm<T>, amount)")
  local unsigned = field:format("lshr", "rn<T>")
  real("ubfm _D,_N,#_ROTATION,#_LAST", 0x53000000 | wide, unsigned)
  real("sbfm _D,_N,#_ROTATION,#_LAST", 0x13000000 | wide, field:format("ashr", "rn<T>"))
  local kept = ("band(rd<T>, bnot(%s))"):format(field:format("lshr", "(-1)<T>"))
  real(
    "bfm _D,_N,#_ROTATION,#_LAST",
    0x33000000 | wide,
    ("bor(%s, %s)"):format(kept, unsigned),
    { tied = 1 }
  )
  real("sxtb _D,WN", 0x13001c00 | wide, "sext<T>(rn<i8>)")
  real("sxth _D,WN", 0x13003c00 | wide, "sext<T>(rn<i16>)")

  real("rbit _D,_N", 0x5ac00000, "bitreverse(rn<T>)")
  real("rev _D,_N", 0x5ac00800 | size.WORD >> 21, "bswap(rn<T>)")
  real("clz _D,_N", 0x5ac01000, "ctlz(rn<T>)")
end

-- A logical immediate is a run of ones, rotated within an element of 2 to 64 bits that fills the
-- register. Its code has the rotation, and a number that gives both the size and the run.
---@param instructions ldag.InstructionTable
local function masks(instructions)
  instructions:sequence(
    "rotate_right(value, count)",
    [[
    return value >> count & ~(-1 << 64 - count) | value << 64 - count
  ]]
  )
  -- It gives -1 for any other value.
  instructions:sequence(
    "code_of_mask(value)",
    [[
    if value == 0 or value == -1 then return -1 end
    local start = trailing_zeros(value & value + 1) & 63
    local run = rotate_right(value, start)
    local ones = trailing_zeros(~run)
    if run >> ones == 0 then return 0x1000 | (-start & 63) << 6 | ones - 1 end
    local size = ones + trailing_zeros(run >> ones)
    if rotate_right(value, size) ~= value then return -1 end
    return (-start & size - 1) << 6 | -2 * size & 63 | ones - 1
  ]]
  )
  instructions:sequence(
    "mask_of(code)",
    [[
    local size = 64
    if code < 0x1000 then
      size = 32
      while code & size do size = size >> 1 end
    end
    local value = (2 << (code & size - 1)) - 1
    while size < 64 do value = value | value << size; size = 2 * size end
    return rotate_right(value, code >> 6 & 63)
  ]]
  )
end

---@param instructions ldag.InstructionTable
local function constants(instructions)
  for _, size in ipairs(notation.integers) do
    for name, word in keys.sorted { movn = 0x12800000, movz = 0x52800000, movk = 0x72800000 } do
      notation.sized(instructions, size).hidden(name .. " _D,#HALF,lsl #_PLACE", word)
    end
  end
  instructions:hidden("mov WD,#HALF", 0x52800000, "load_half")
  instructions:sequence(
    "halves_set(value)",
    [[
    return (value & 0xffff ~= 0) + (value >> 16 & 0xffff ~= 0) + (value >> 32 & 0xffff ~= 0) + (value >> 48 ~= 0)
  ]]
  )
  instructions:sequence(
    "load_word(to, value)",
    [[
    local low = value & 0xffff
    local high = value >> 16
    if low == 0 then movzw to, high, 16; return end
    if high == 0xffff then movnw to, low ~ 0xffff, 0; return end
    if low == 0xffff then movnw to, high ~ 0xffff, 16; return end
    local code = code_of_mask(value << 32 | value)
    if code >= 0 then orrw_mask to, xzr, code; return end
    movzw to, low, 0
    movkw to, high, 16
  ]]
  )
  instructions:sequence(
    "load_immediate(to, value)",
    [[
    if value >> 16 == 0 then load_half to, value; return end
    if value >> 16 == -1 then movnx to, ~value, 0; return end
    local code = code_of_mask(value)
    if code >= 0 then orrx_mask to, xzr, code; return end
    if value >> 32 == 0 then load_word to, value; return end
    local background = -(halves_set(~value) < halves_set(value))
    local rest = value ~ background
    local first = pick(-background, $movzx, $movnx)
    local place = trailing_zeros(rest) & 48
    first to, rest >> place & 0xffff, place
    while place < 48 do
      place = place + 16
      if rest >> place & 0xffff then movkx to, value >> place & 0xffff, place end
    end
  ]]
  )
  local value = { name = "value", kind = "immediate" }
  instructions:cheap("constant", "integer", { value }, "value", "load_immediate result, value")

  -- Either register may be the stack pointer, which then changes in one step.
  instructions:hidden("add XDSP,XNSP,XM,uxtx", 0x8b206000, "add_to_stack")
  instructions:hidden("sub XDSP,XNSP,XM,uxtx", 0xcb206000, "sub_from_stack")
  instructions:sequence(
    "add_immediate(to, from, value)",
    [[
    if value >> 12 == 0 then addx_immediate to, from, value
    elseif -value >> 12 == 0 then subx_immediate to, from, -value
    elseif value & ~0xfff000 == 0 then addx_high to, from, value >> 12
    elseif -value & ~0xfff000 == 0 then subx_high to, from, -value >> 12
    else load_immediate x16, value; add_to_stack to, from, x16 end
  ]]
  )
end

---@param instructions ldag.InstructionTable
return function(instructions)
  for _, size in ipairs(notation.integers) do
    local sized = notation.sized(instructions, size)
    sums(sized, size)
    logic(instructions, size)
    bits(sized, size)
  end
  long_products(instructions)
  instructions:real("sxtw XD,WN", 0x93407c00, "sext<i64>(rn<i32>)")
  instructions:real("mov WD,WM", 0x2a0003e0, "zext<i64>(rm<i32>)", { name = "uxtw" })
  instructions:hidden("mov XD,XM", 0xaa0003e0)
  masks(instructions)
  constants(instructions)
end
