-- Integer constants, arithmetic and casts.
--
-- An i32 is the low half of a register whose high half is garbage. So most operations are the same
-- at both widths, `trunc` is free, and `zext` always clears the high half: removing that is the work
-- of scripts/ppc_zext.lua.
target "ppc64le"
phase "select"

---@param name string
---@param text string
local function pick(name, text)
  rule("ppc64le-" .. name)(text)
end

-- The linker can give its distance from the TOC. A weak symbol that stays undefined has none.
define "near_toc(g)" [[ g.dso_local and g.thread_model == 0 and (g.defined or not g.weak) ]]
-- An instruction sign-extends its low half, so the high half makes up for that.
define "low_adjusted(n)" [[ (n + 0x8000) % 0x10000 - 0x8000 ]]
define "high_adjusted(n)" [[ ((n + 0x8000) // 0x10000 + 0x8000) % 0x10000 - 0x8000 ]]

for _, type in ipairs { "i32", "i64" } do
  pick("li-" .. type, ("#c<%s> => $li(signed(c))"):format(type))
  pick("lis-" .. type, ("#c<%s> when c %% 0x10000 == 0 => $lis(signed(c) // 0x10000)"):format(type))
  pick("li32-" .. type, ("#c<%s> => $li32(signed(c))"):format(type))
end

-- Two instructions reach a short number that is rotated, with zeros on either side of it.
pick(
  "constant-shifted",
  [[
  #c<i64> local s = trailing_zeros(c) => $rldicr($li(signed(c) >> s), s, 63 - s)
]]
)
pick(
  "constant-ones",
  [[
  #c<i64> local s = trailing_zeros(c) local n = log2(c) + 1
  => $rldic($li((c >> s) - (1 << (n - s))), s, 64 - n)
]]
)
pick("constant-word", [[ #c<i64> when c % 0x10000 < 0x8000 => $oris($li(c % 0x10000), c >> 16) ]])
pick("constant-pool", [[ #c<i64> => $ld_pool(pool_address(c)) ]])

for _, op in ipairs { "add", "ptradd" } do
  pick(op .. "-slot", op .. "(s:frame_slot(), #c) => $frame_address(signed(c), s)")
  pick(op .. "-symbol", op .. [[(@g, #c)
    when near_toc(g)
    => $symbol_address(signed(c), g)
  ]])
  pick(op .. "-immediate", op .. "(x, #c) => $addi(x, signed(c))")
  pick(op .. "-high", op .. "(x, #c) when c % 0x10000 == 0 => $addis(x, signed(c) // 0x10000)")
  pick(op .. "-word", op .. [[(x, #c)
    when width(x) == 32 or fits_signed(signed(c) + 0x8000, 32)
    => $addi($addis(x, high_adjusted(signed(c))), low_adjusted(signed(c)))
  ]])
  pick(op .. "-negated", op .. "(x, sub(0, y)) => $subf(y, x)")
  pick(op .. "-product", op .. [[(z, mul!(x, y))
    when cpu("pwr9") and not is_constant(y) => $maddld(x, y, z)
  ]])
  pick(op, op .. "(x, y) => $add(x, y)")
end

pick("neg", "sub(0, x) => $neg(x)")
pick("subfic", "sub(#c, x) => $subfic(x, signed(c))")
pick("sub-immediate", "sub(x, #c) => $addi(x, -signed(c))")
pick("subf", "sub(x, y) => $subf(y, x)")
pick("mulli", "mul(x, #c) => $mulli(x, signed(c))")

-- x / 2^n, rounded towards zero
pick(
  "divide-word-by-shift",
  [[
  sdiv<i32>(x, #c) when signed(c) > 0 and is_pow2(c) => $divide_word_by_shift(x, log2(c))
]]
)
pick(
  "divide-by-shift",
  [[
  sdiv<i64>(x, #c) when signed(c) > 0 and is_pow2(c) => $divide_by_shift(x, log2(c))
]]
)

for _, row in ipairs {
  { "mul", "mullw", "mulld" },
  { "smulh", "mulhw", "mulhd" },
  { "umulh", "mulhwu", "mulhdu" },
  { "sdiv", "divw", "divd" },
  { "udiv", "divwu", "divdu" },
  { "srem", "modsw", "modsd" },
  { "urem", "moduw", "modud" },
  { "ctlz", "cntlzw", "cntlzd", operands = "x" },
  { "cttz", "cnttzw", "cnttzd", operands = "x" },
  { "ctpop", "popcntw", "popcntd", operands = "x" },
} do
  local operands = row.operands or "x, y"
  for index, type in ipairs { "i32", "i64" } do
    local instruction = row[index + 1]
    pick(
      instruction,
      ("%s<%s>(%s) => $%s(%s)"):format(row[1], type, operands, instruction, operands)
    )
  end
end

pick("trunc", "trunc<i32>(x<i64>) => x")
pick("aext", "aext<i64>(x<i32>) => x")
pick("zext", "zext<i64>(x<i32>) => $rldicl(x, 0, 32)")
pick("sext", "sext<i64>(x<i32>) => $extsw(x)")
pick("extsb", "n:sext_inreg(x) when n.bits == 8 => $extsb(x)")
pick("extsh", "n:sext_inreg(x) when n.bits == 16 => $extsh(x)")
pick("extsw", "n:sext_inreg(x) when n.bits == 32 => $extsw(x)")
pick("identity", "(freeze | assert_zext | assert_sext)(x) => x")
