-- A user that reads only some bits of its operand can take any value that agrees on those. Other users
-- keep the old operand. Each rule is one such user with one way to simplify what it reads.
phase("early", "late")

-- `@` is the operand, and `mask` the bits that are read. The flags of the user spoke of the other
-- bits too, so they go.
local users = {
  { name = "and", old = "n:band(@, #k)", mask = "k", new = "band(@, k)" },
  { name = "or", old = "n:bor(@, #k)", mask = "~k", new = "bor(@, k)" },
  { name = "trunc", old = "n:trunc(@)", mask = "ones(n)", new = "trunc(@)" },
  { name = "shl", old = "n:shl(@, #k)", mask = "low(width(n) - k)", new = "shl(@, k)" },
  { name = "shr", old = "n:(lshr | ashr)(@, #k)", mask = "ones(n) - low(k)", new = "op(n)(@, k)" },
  {
    name = "sext-inreg",
    old = "n:sext_inreg(@)",
    mask = "low(n.bits)",
    new = "sext_inreg{bits = n.bits}(@)",
  },
  {
    name = "store",
    old = "n:(store{bits = 8}(@, p) | store{bits = 16}(@, p) | store{bits = 32}<i64>(@, p))",
    mask = "low(n.bits)",
    new = "store{bits = n.bits}(@, p)",
  },
}

-- A carry only moves up, so a sum reads every bit up to the highest that is wanted.
define "up_to(mask)" [[ low(log2(mask) + 1) ]]

-- The same as x, in the bits of `mask`.
local function alike(mask)
  return ("(op(i) == band and %s & ~c == 0 or op(i) ~= band and %s & c == 0)"):format(mask, mask)
end

local operands = {
  { name = "bits", old = "v:band(x, #c)", guard = "is_clear(x, mask & ~c)", new = "x" },
  { name = "bits-of-logic", old = "v:(bor | bxor)(x, y)", guard = "is_clear(y, mask)", new = "x" },
  {
    name = "bits-of-sum",
    old = "v:(add | sub)(x, y)",
    guard = "is_clear(y, up_to(mask))",
    new = "x",
  },
  {
    name = "bits-of-sext-inreg",
    old = "v:sext_inreg(x)",
    guard = "mask <= low(v.bits)",
    new = "x",
  },
  {
    name = "bits-of-ashr",
    old = "v:ashr!(x, #c)",
    guard = "c < width(v) and mask <= low(width(v) - c)",
    new = "lshr{exact = v.exact}(x, c)",
  },
  {
    name = "bits-of-ext",
    old = "v:(sext | zext)!(x)",
    guard = "mask <= ones(x) and width(x) > 1 and (late or op(v) == sext)",
    new = "(late and aext or zext)<type(v)>(x)",
  },
  {
    name = "bits-of-term",
    old = "v:(add | mul)!(i:(band | bor | bxor)(x, #c), y)",
    guard = alike "up_to(mask)",
    new = "op(v)(x, y)",
  },
  {
    name = "bits-below-shl",
    old = "v:shl!(band(x, #c), #s)",
    guard = "(mask >> s) & ~c == 0",
    new = "shl(x, s)",
  },
  {
    name = "bits-below-logic",
    old = "v:(band | bor | bxor)!(i:(band | bor | bxor)(x, #c), y)",
    guard = alike "mask",
    new = "op(v)(x, y)",
  },
}

for _, user in ipairs(users) do
  for _, operand in ipairs(operands) do
    -- Nothing but the top bit of a sum or an extension can be left out by a right shift.
    local reads_top = user.name == "shr"
      and not (operand.name == "bits" or operand.name:find "logic")
    if not reads_top then
      rule(("%s-demanded-%s"):format(user.name, operand.name))(
        ("%s local mask = %s when mask ~= 0 and mask ~= ones(v) and %s => %s"):format(
          user.old:gsub("@", operand.old),
          user.mask,
          operand.guard,
          (user.new:gsub("@", operand.new))
        )
      )
    end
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
