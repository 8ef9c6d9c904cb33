-- A user that reads only some bits of its operand can take any value that agrees on those. Other users
-- keep the old operand. Each rule is one such user with one way to simplify what it reads.
phase("early", "late")

-- `MASK` is the bits that are read. The flags of the user spoke of the other bits too, so they go.
local users = [[
  USER        OLD_USER                  MASK               NEW_USER
  and         band(OLD, #k)             k                  band(NEW, k)
  or          bor(OLD, #k)              ~k                 bor(NEW, k)
  trunc       trunc(OLD)                ones(n)            trunc(NEW)
  shl         shl(OLD, #k)              low(width(n) - k)  shl(NEW, k)
  shr         (lshr | ashr)(OLD, #k)    ones(n) - low(k)   op(n)(NEW, k)
  sext-inreg  sext_inreg(OLD)           low(n.bits)        sext_inreg{bits = n.bits}(NEW)
  store       NARROWING_STORE           low(n.bits)        store{bits = n.bits}(NEW, p)
]]
local stores = "store{bits = 8}(OLD, p) | store{bits = 16}(OLD, p) | store{bits = 32}<i64>(OLD, p)"

-- A carry only moves up, so a sum reads every bit up to the highest that is wanted.
define "up_to(mask)" [[ low(log2(mask) + 1) ]]

-- Whether the logic `i` with the constant `c` keeps the bits of `mask` as they are.
define "keeps_bits(i, c, mask)" [[ op(i) == band and mask & ~c == 0 or op(i) ~= band and mask & c == 0 ]]

local operands = {
  { OPERAND = "bits", OLD = "v:band(x, #c)", GUARD = "is_clear(x, mask & ~c)", NEW = "x" },
  {
    OPERAND = "bits-of-logic",
    OLD = "v:(bor | bxor)(x, y)",
    GUARD = "is_clear(y, mask)",
    NEW = "x",
  },
  {
    OPERAND = "bits-of-sum",
    OLD = "v:(add | sub)(x, y)",
    GUARD = "is_clear(y, up_to(mask))",
    NEW = "x",
  },
  {
    OPERAND = "bits-of-sext-inreg",
    OLD = "v:sext_inreg(x)",
    GUARD = "mask <= low(v.bits)",
    NEW = "x",
  },
  {
    OPERAND = "bits-of-ashr",
    OLD = "v:ashr!(x, #c)",
    GUARD = "c < width(v) and mask <= low(width(v) - c)",
    NEW = "lshr{exact = v.exact}(x, c)",
  },
  {
    OPERAND = "bits-of-ext",
    OLD = "v:(sext | zext)!(x)",
    GUARD = "mask <= ones(x) and width(x) > 1 and (late or op(v) == sext)",
    NEW = "(late and aext or zext)<type(v)>(x)",
  },
  {
    OPERAND = "bits-of-term",
    OLD = "v:(add | mul)!(i:(band | bor | bxor)(x, #c), y)",
    GUARD = "keeps_bits(i, c, up_to(mask))",
    NEW = "op(v)(x, y)",
  },
  {
    OPERAND = "bits-below-shl",
    OLD = "v:shl!(band(x, #c), #s)",
    GUARD = "(mask >> s) & ~c == 0",
    NEW = "shl(x, s)",
  },
  {
    OPERAND = "bits-below-logic",
    OLD = "v:(band | bor | bxor)!(i:(band | bor | bxor)(x, #c), y)",
    GUARD = "keeps_bits(i, c, mask)",
    NEW = "op(v)(x, y)",
  },
}

for row in each(users, operands, { NARROWING_STORE = stores }) do
  -- Nothing but the top bit of a sum or an extension can be left out by a right shift.
  if row.USER ~= "shr" or row.OPERAND == "bits" or row.OPERAND:find "logic" then
    rule "[USER]-demanded-[OPERAND]" [[
      n:OLD_USER local mask = MASK when mask ~= 0 and mask ~= ones(v) and GUARD => NEW_USER
    ]]
  end
end

-- (x + C) & M  =  (x + C') & M, where C' is the number nearest to zero that has the low bits of C
phase "late"
rule "and-shortens-addend" [[
  band(add!(x, #c), #mask)
  local short = signed(bits(c, log2(mask) + 1))
  when not fits_signed(signed(c), 16) and fits_signed(short, 16)
  => band(add(x, short), mask)
]]
