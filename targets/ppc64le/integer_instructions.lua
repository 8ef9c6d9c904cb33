-- Arithmetic, logic, shifts and rotates in the general registers.
local notation = require((...):match "(.*)%." .. ".notation")
local word = notation.word

local commutative = { commutative = true }
local sets_cr0 = { clobbers = { "cr0" } }

---The low word of a register.
---@param name string
---@return string
local function low(name)
  return ("trunc<i32>(%s)"):format(name)
end

---A word whose high half the ISA leaves undefined.
---@param operation string
---@return string
local function on_words(operation)
  return ("aext<i64>(%s(%s, %s))"):format(operation, low "ra", low "rb")
end

---@param instructions ldag.InstructionTable
local function arithmetic(instructions)
  local rematerializable = { rematerializable = true }
  instructions:real("li RT,SI", word(14), "add<i64>(0, si)", rematerializable)
  instructions:real("lis RT,SI", word(15), "add<i64>(0, si * 65536)", rematerializable)
  instructions:pseudo("li32", "integer", {
    { name = "value", kind = "immediate", minimum = -1 << 31, maximum = (1 << 31) - 1 },
  }, { rematerializable = true, meaning = "add<i64>(0, value)" }, "load_immediate result, value")
  instructions:sequence(
    "load_immediate(to, value)",
    [[
    if fits(value, 16) then
      li to, value
    else
      lis to, value >> 16
      if value & 0xffff then ori to, to, value & 0xffff end
    end
  ]]
  )
  -- It takes any 32-bit number. `to` is not r0.
  instructions:sequence(
    "add_immediate(to, from, value)",
    [[
    local low = signed(value, 16)
    if low ~= value then addis to, from, value - low >> 16; from = to end
    if low or to ~= from then addi to, from, low end
  ]]
  )
  instructions:hidden("mr RA,RSB", word(31, 444))
  instructions:real("addi RT,RA,SI", word(14), "add(ra, si)")
  instructions:real("addis RT,RA,SI", word(15), "add(ra, si * 65536)")
  instructions:real("subfic RT,RA,SI", word(8), "sub(si, ra)")
  instructions:real("mulli RT,RA,SI", word(7), "mul(ra, si)")
  instructions:real("add RT,RA,RB", word(31, 266), "add(ra, rb)", commutative)
  instructions:real("subf RT,RA,RB", word(31, 40), "sub(rb, ra)")
  instructions:real("neg RT,RA", word(31, 104), "sub(0, ra)")

  local product = ("mul(sext<i64>(%s), sext<i64>(%s))"):format(low "ra", low "rb")
  instructions:real("mullw RT,RA,RB", word(31, 235), product, commutative)
  instructions:real("mulhw RT,RA,RB", word(31, 75), on_words "smulh", commutative)
  instructions:real("mulhwu RT,RA,RB", word(31, 11), on_words "umulh", commutative)
  instructions:real("mulld RT,RA,RB", word(31, 233), "mul(ra, rb)", commutative)
  instructions:real("mulhd RT,RA,RB", word(31, 73), "smulh(ra, rb)", commutative)
  instructions:real("mulhdu RT,RA,RB", word(31, 9), "umulh(ra, rb)", commutative)
  instructions:real("divw RT,RA,RB", word(31, 491), on_words "sdiv")
  instructions:real("divwu RT,RA,RB", word(31, 459), on_words "udiv")
  instructions:real("divd RT,RA,RB", word(31, 489), "sdiv(ra, rb)")
  instructions:real("divdu RT,RA,RB", word(31, 457), "udiv(ra, rb)")

  -- From POWER9 on.
  instructions:real("modsw RT,RA,RB", word(31, 779), on_words "srem")
  instructions:real("moduw RT,RA,RB", word(31, 267), on_words "urem")
  instructions:real("modsd RT,RA,RB", word(31, 777), "srem(ra, rb)")
  instructions:real("modud RT,RA,RB", word(31, 265), "urem(ra, rb)")
  instructions:real("maddld RT,RA,RB,RC", word(4, 51, 0), "add(mul(ra, rb), rc)", commutative)
end

-- The carry bit is the flags. It lives only inside these expansions, or up to the next instruction.
---@param instructions ldag.InstructionTable
local function carries(instructions)
  instructions:hidden("addic RT,RA,SI", word(12))
  instructions:hidden("addc RT,RA,RB", word(31, 10))
  instructions:hidden("subfc RT,RA,RB", word(31, 8))
  -- x - (x - 1) - 1 + carry
  instructions:pseudo(
    "is_nonzero",
    "integer",
    { "RA" },
    { meaning = "zext<i64>(ne(ra, 0))" },
    "addic r0, ra, -1; subfe result, r0, ra"
  )
  instructions:pseudo(
    "borrow",
    "integer",
    { "RA", "RB" },
    { meaning = "sext<i64>(ult(ra, rb))" },
    "subfc r0, rb, ra; subfe result, r0, r0"
  )
  for _, row in ipairs {
    { "carry", "addc", "add", "uadd_overflow(ra, rb)" },
    { "no_borrow", "subfc", "subf", "uge(rb, ra)" },
  } do
    local name, setter, plain, carry = table.unpack(row)
    local meaning = ("[%s, poison]<i1>"):format(carry)
    instructions:pseudo(
      name,
      "flags",
      { "RA", "RB" },
      { meaning = meaning },
      setter .. " r0, ra, rb"
    )
    instructions:pseudo(plain .. "_both", "integer", { "RA", "RB" }, {
      meaning = instructions.by_name[plain].meaning,
      joins = { result_of = plain, also = { name } },
    }, setter .. " result, ra, rb")
  end
  local reads, carry = { reads_flags = true }, "zext<i64>(extract<i1>(flags<2 x i1>, 0))"
  instructions:real("adde RT,RA,RB", word(31, 138), ("add(add(ra, rb), %s)"):format(carry), reads)
  instructions:real("addze RT,RA", word(31, 202), ("add(ra, %s)"):format(carry), reads)
  local difference = ("add(add(bnot(ra), rb), %s)"):format(carry)
  instructions:real("subfe RT,RA,RB", word(31, 136), difference, reads)
  -- The shift sets the carry if it rounded a negative number down.
  instructions:pseudo("divide_word_by_shift", "integer", { "RS", "SH" }, {
    meaning = "sdiv(sext_inreg{bits = 32}(rs), 1 << sh)",
  }, "srawi result, rs, sh; addze result, result")
  instructions:pseudo("divide_by_shift", "integer", { "RS", "SH6" }, {
    meaning = "ashr(add(rs, band(ashr(rs, 63), low(sh))), sh)",
  }, "sradi result, rs, sh; addze result, result")
end

---@param instructions ldag.InstructionTable
local function logic(instructions)
  instructions:real("and RA,RS,RB", word(31, 28), "band(rs, rb)", commutative)
  instructions:real("or RA,RS,RB", word(31, 444), "bor(rs, rb)", commutative)
  instructions:real("xor RA,RS,RB", word(31, 316), "bxor(rs, rb)", commutative)
  instructions:real("nand RA,RS,RB", word(31, 476), "bnot(band(rs, rb))", commutative)
  instructions:real("nor RA,RS,RB", word(31, 124), "bnot(bor(rs, rb))", commutative)
  instructions:real("eqv RA,RS,RB", word(31, 284), "bnot(bxor(rs, rb))", commutative)
  instructions:real("andc RA,RS,RB", word(31, 60), "band(rs, bnot(rb))")
  instructions:real("orc RA,RS,RB", word(31, 412), "bor(rs, bnot(rb))")
  instructions:real("ori RA,RS,UI", word(24), "bor(rs, ui)")
  instructions:real("oris RA,RS,UI", word(25), "bor(rs, ui * 65536)")
  instructions:real("xori RA,RS,UI", word(26), "bxor(rs, ui)")
  instructions:real("xoris RA,RS,UI", word(27), "bxor(rs, ui * 65536)")
  instructions:real("andi. RA,RS,UI", word(28), "band(rs, ui)", sets_cr0)
  instructions:real("andis. RA,RS,UI", word(29), "band(rs, ui * 65536)", sets_cr0)

  instructions:real("extsb RA,RS", word(31, 954), "sext_inreg{bits = 8}(rs)")
  instructions:real("extsh RA,RS", word(31, 922), "sext_inreg{bits = 16}(rs)")
  instructions:real("extsw RA,RS", word(31, 986), "sext_inreg{bits = 32}(rs)")
  instructions:real("cntlzw RA,RS", word(31, 26), "zext<i64>(ctlz(trunc<i32>(rs)))")
  instructions:real("cntlzd RA,RS", word(31, 58), "ctlz(rs)")
  local halves = "bor(shl(ctpop(lshr(rs, 32)), 32), ctpop(band(rs, low(32))))"
  instructions:real("popcntw RA,RS", word(31, 378), halves)
  instructions:real("popcntd RA,RS", word(31, 506), "ctpop(rs)")

  -- From POWER9 on.
  instructions:real("cnttzw RA,RS", word(31, 538), "zext<i64>(cttz(trunc<i32>(rs)))")
  instructions:real("cnttzd RA,RS", word(31, 570), "cttz(rs)")
end

-- A shift reads one more bit of its amount than its width needs.
---@param instructions ldag.InstructionTable
local function shifts(instructions)
  local signed = "sext_inreg{bits = 32}(rs)"
  instructions:real("slw RA,RS,RB", word(31, 24), "band(shl(rs, band(rb, 63)), low(32))")
  instructions:real("srw RA,RS,RB", word(31, 536), "lshr(band(rs, low(32)), band(rb, 63))")
  instructions:real("sraw RA,RS,RB", word(31, 792), ("ashr(%s, band(rb, 63))"):format(signed))
  instructions:real("srawi RA,RS,SH", word(31, 824), ("ashr(%s, sh)"):format(signed))
  local logical = "select(eq(band(rb, 64), 0), %s(rs, band(rb, 63)), 0)"
  instructions:real("sld RA,RS,RB", word(31, 27), logical:format "shl")
  instructions:real("srd RA,RS,RB", word(31, 539), logical:format "lshr")
  instructions:real("srad RA,RS,RB", word(31, 794), "ashr(rs, umin(band(rb, 127), 63))")
  instructions:real("sradi RA,RS,SH6", word(31, 413, 2), "ashr(rs, sh)")
  -- From POWER9 on.
  instructions:real("extswsli RA,RS,SH6", word(31, 445, 2), ("shl(%s, sh)"):format(signed))
end

---Ones from bit `first` to bit `last`, counted from the top of `width` bits. If `first` is the
---greater, they wrap around through the rest of the register.
---@param width integer
---@param first string
---@param last string
---@return string
local function mask(width, first, last)
  local text = "(low(%d - %s) ~ low(%d - %s) ~ (%s > %s and low(64) or 0))"
  return text:format(width, first, width - 1, last, first, last)
end

---@param instructions ldag.InstructionTable
local function rotates(instructions)
  local doubled = "bor(shl(rs, 32), band(rs, low(32)))"
  local word_mask, shifted_mask = mask(32, "mb", "me"), mask(64, "mb", "(63 - sh)")
  local keep = "band(rotl(%s, %s), %s)"
  local insert = "bor(band(rotl(%s, sh), %s), band(ra, low(64) ~ %s))"
  instructions:real("rlwinm RA,RS,SH,MB,ME", word(21), keep:format(doubled, "sh", word_mask))
  instructions:real("rlwnm RA,RS,RB,MB,ME", word(23), keep:format(doubled, "rb", word_mask))
  instructions:real(
    "rlwimi RA,RS,SH,MB,ME",
    word(20),
    insert:format(doubled, word_mask, word_mask),
    { tied = 1 }
  )
  instructions:real("rldicl RA,RS,SH6,MB6", word(30, 0, 2), "band(rotl(rs, sh), low(64 - mb))")
  local high_mask = "low(64) - low(63 - me)"
  instructions:real("rldicr RA,RS,SH6,ME6", word(30, 1, 2), keep:format("rs", "sh", high_mask))
  instructions:real("rldic RA,RS,SH6,MB6", word(30, 2, 2), keep:format("rs", "sh", shifted_mask))
  instructions:real(
    "rldimi RA,RS,SH6,MB6",
    word(30, 3, 2),
    insert:format("rs", shifted_mask, shifted_mask),
    { tied = 1 }
  )
  instructions:real("rldcl RA,RS,RB,MB6", word(30, 8), "band(rotl(rs, rb), low(64 - mb))")
end

---Adds `NAME_test`, which gives the comparison of that instruction's 64-bit result with zero.
---@param instructions ldag.InstructionTable
---@param name string
local function record_form(instructions, name)
  local base, form = instructions.by_name[name], instructions.routines[name]
  local dotted = name:gsub("%.?$", ".", 1)
  if dotted ~= name then
    instructions:hidden(dotted .. " " .. table.concat(form.fields, ","), form.word | 1)
  end
  instructions:pseudo(dotted:sub(1, -2) .. "_test", "condition", base.operands, {
    result_fixed = "cr0",
    meaning = notation.comparison("s", base.meaning, "0"),
  }, (base.template:gsub("^%S+ result", dotted .. " r0")))
end

---@param instructions ldag.InstructionTable
return function(instructions)
  arithmetic(instructions)
  carries(instructions)
  logic(instructions)
  shifts(instructions)
  rotates(instructions)
  for _, name in ipairs { "andi.", "andis.", "and", "andc", "or", "rlwinm", "rldicl", "rldicr" } do
    record_form(instructions, name)
  end
end
