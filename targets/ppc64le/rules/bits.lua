-- Logic, shifts and rotates.
--
-- A shift by a constant, with a mask before or after it, is a rotation and a mask. If the mask is
-- one run of ones, a rotate-and-mask instruction does all of it. Bits are numbered from the top in
-- these instructions, as in the Power ISA.
target "ppc64le"
phase "select"

---@param name string
---@param text string
local function pick(name, text)
  rule("ppc64le-" .. name)(text)
end

define "is_run(m)" [[ m ~= 0 and is_pow2((m >> trailing_zeros(m)) + 1) ]]
-- In a word the run may wrap around from the bottom to the top.
define "is_word_mask(m)" [[ m ~= 0 and (is_run(m) or is_run(low(32) - m)) ]]
define "mask_begin(m)" [[ is_run(m) and 31 - log2(m) or 32 - trailing_zeros(low(32) - m) ]]
define "mask_end(m)" [[ is_run(m) and 31 - trailing_zeros(m) or 30 - log2(low(32) - m) ]]

---@class ldag.ppc64le.Rotation
---@field name string
---@field pattern string in `x`
---@field locals string clauses that define `r` and `m`, such that the value is rotl(x, r) & m
---@field forms table<string, true> the instructions that can ever do it at 64 bits

---@param names string
---@return table<string, true>
local function set_of(names)
  local set = {}
  for name in names:gmatch "%S+" do
    set[name] = true
  end
  return set
end

---@param width integer
---@return ldag.ppc64le.Rotation[] the larger patterns first
local function rotations(width)
  local list = {}
  for _, row in ipairs {
    {
      "and-shl",
      "band<T>(shl(x, #s), #c)",
      "s",
      "c >> s << s",
      "rldicl rldicr rldic rlwinm rldimi",
    },
    {
      "and-lshr",
      "band<T>(lshr(x, #s), #c)",
      "(W - s) % W",
      "c % (1 << (W - s))",
      "rldicl rlwinm",
    },
    {
      "and-rotl",
      "band<T>(rotl(x, #s), #c)",
      "s % W",
      "c + 0",
      "rldicl rldicr rldic rlwinm rldimi",
    },
    {
      "shl-and",
      "shl<T>(band(x, #c), #s)",
      "s",
      "(c % (1 << (W - s))) * (1 << s)",
      "rldicr rldic rlwinm rldimi",
    },
    { "lshr-and", "lshr<T>(band(x, #c), #s)", "(W - s) % W", "c // (1 << s)", "rldicl rlwinm" },
    { "shl", "shl<T>(x, #s)", "s", "low(W) - low(s)", "rldicr rldimi" },
    { "lshr", "lshr<T>(x, #s)", "(W - s) % W", "low(W - s)", "rldicl" },
    { "rotl", "rotl<T>(x, #s)", "s % W", "low(W)", "rldicl" },
    { "and", "band<T>(x, #c)", "0", "c + 0", "rldicl rldicr rlwinm rldimi" },
  } do
    local locals = (" local r = %s local m = %s "):format(row[3], row[4])
    list[#list + 1] = {
      name = row[1],
      pattern = row[2]:gsub("T", "i" .. width),
      locals = locals:gsub("W", width),
      forms = set_of(row[5]),
    }
  end
  return list
end

local word_rotations, rotations64 = rotations(32), rotations(64)
-- Indexing by an unsigned word, or by a field of one.
for _, row in ipairs {
  { "shl-zext", "x<i32>", "s + 0", "low(32)", "rldicr rldic rldimi" },
  { "shl-zext-and", "band!(x<i32>, #c)", "s + 0", "c", "rldicr rldic rlwinm rldimi" },
  {
    "shl-zext-lshr",
    "lshr!(x<i32>, #c)",
    "(s - c) % 64",
    "low(32 - c)",
    "rldicr rldic rlwinm rldimi",
  },
} do
  table.insert(rotations64, 1, {
    name = row[1],
    pattern = ("shl<i64>(zext(%s), #s)"):format(row[2]),
    locals = (" local r = %s local m = %s %% (1 << (64 - s)) * (1 << s) "):format(row[3], row[4]),
    forms = set_of(row[5]),
  })
end

---The same shape, where only this use keeps it alive.
---@param shape ldag.ppc64le.Rotation
---@return string
local function single_use(shape)
  return (shape.pattern:gsub("<", "!<", 1))
end

-- (y & ~m) | (rotl(x, r) & m) inserts a field. The `and` of y may be missing where it has no effect.
for _, row in ipairs {
  { 32, word_rotations, "is_word_mask(m)", "$rlwimi(y, x, r, mask_begin(m), mask_end(m))" },
  { 64, rotations64, "is_run(m) and trailing_zeros(m) == r", "$rldimi(y, x, r, 63 - log2(m))" },
} do
  local width, shapes, fits, result = table.unpack(row)
  for _, base in ipairs {
    { "insert", "band(y, #k)", "k + m == low(" .. width .. ")", "" },
    -- The field ends where the value is known to.
    { "merge", "y", "not is_constant(y) and known_zero(y) & m == m", "largest(n) & " },
  } do
    for _, shape in ipairs(shapes) do
      if width == 32 and shape.name ~= "rotl" or shape.forms.rldimi then
        local pattern = ("bor<i%d>(%s, n:%s)"):format(width, base[2], single_use(shape))
        local text = ("%s%swhen %s and %s => %s"):format(
          pattern,
          shape.locals:gsub("m = (.*)", "m = " .. base[4] .. "(%1) "),
          fits,
          base[3],
          result
        )
        pick(("%s-%s-i%d"):format(base[1], shape.name, width), text)
      end
    end
  end
end

for _, shape in ipairs(word_rotations) do
  pick("rlwinm-" .. shape.name, shape.pattern .. shape.locals .. [[
    when is_word_mask(m) => $rlwinm(x, r, mask_begin(m), mask_end(m))
  ]])
end

for _, shape in ipairs(rotations64) do
  for _, row in ipairs {
    { "rldicl", "is_pow2(m + 1) => $rldicl(x, r, 64 - popcount(m))" },
    { "rldicr", "is_pow2(low(64) - m + 1) => $rldicr(x, r, popcount(m) - 1)" },
    { "rldic", "is_run(m) and trailing_zeros(m) == r => $rldic(x, r, 63 - log2(m))" },
    -- Every bit that is kept comes from the low word, and stays in it.
    {
      "rlwinm",
      [[is_run(m) and (r < 32 and trailing_zeros(m) >= r or log2(m) + 64 - r < 32)
      => $rlwinm(x, r % 32, 31 - log2(m), 31 - trailing_zeros(m))]],
    },
  } do
    if shape.forms[row[1]] then
      local name = ("%s-%s-i64"):format(row[1], shape.name)
      pick(name, shape.pattern .. shape.locals .. "when " .. row[2])
    end
  end
end

pick("andi", "band(x, #c) => $andi.(x, c)")
pick("andis", "band(x, #c) when c % 0x10000 == 0 => $andis.(x, c >> 16)")
-- Any other run, or gap, is rotated to an end of the register and back.
pick(
  "and-run",
  [[
  band<i64>(x, #c) local s = trailing_zeros(c) when is_run(c)
  => $rldic($rldicl(x, 64 - s, 0), s, 63 - log2(c))
]]
)
pick(
  "and-gap",
  [[
  band<i64>(x, #c) local gap = low(64) - c local top = log2(gap) + 1 when is_run(gap)
  => $rldicl($rldicl(x, 64 - top, popcount(gap)), top, 0)
]]
)

for _, row in ipairs { { "bor", "or" }, { "bxor", "xor" } } do
  local op, name = table.unpack(row)
  if op == "bxor" then
    for _, inverted in ipairs { { "band", "nand" }, { "bor", "nor" }, { "bxor", "eqv" } } do
      pick(
        inverted[2],
        ("bnot(%s!(x, y)) when not is_constant(y) => $%s(x, y)"):format(table.unpack(inverted))
      )
    end
    pick("not", "bnot(x) => $nor(x, x)")
  end
  pick(name .. "i", ("%s(x, #c) => $%si(x, c)"):format(op, name))
  pick(name .. "is", ("%s(x, #c) when c %% 0x10000 == 0 => $%sis(x, c >> 16)"):format(op, name))
  local both =
    "%s(x, #c) when not fits_signed(signed(c), 16) => $%si($%sis(x, c >> 16), c %% 0x10000)"
  pick(name .. "-word", both:format(op, name, name))
end

pick("andc", "band(x, bnot(y)) => $andc(x, y)")
pick("orc", "bor(x, bnot(y)) => $orc(x, y)")
pick("xor-not", "bxor(x, bnot(y)) => $eqv(x, y)")
pick("and", "band(x, y) => $and(x, y)")
pick("or", "bor(x, y) => $or(x, y)")
pick("xor", "bxor(x, y) => $xor(x, y)")

-- The complement of a bit, in every bit, is the bit less one.
pick(
  "spread-complement",
  "ashr(shl!(bnot!(x), #s), #s) when s == width(x) - 1 => $addi($rldicl(x, 0, 63), -1)"
)
pick("srawi", "ashr<i32>(x, #s) => $srawi(x, s)")
pick("sradi", "ashr<i64>(x, #s) => $sradi(x, s)")
pick("extswsli", [[ shl<i64>(sext(x<i32>), #s) when cpu("pwr9") => $extswsli(x, s) ]])
for _, row in ipairs { { "shl", "sl" }, { "lshr", "sr" }, { "ashr", "sra" } } do
  local op, name = table.unpack(row)
  pick(name .. "w", ("%s<i32>(x, n) => $%sw(x, n)"):format(op, name))
  -- Only the low bits of the amount are read.
  pick(name .. "d-word", ("%s<i64>(x, zext(n<i32>)) => $%sd(x, n)"):format(op, name))
  pick(name .. "d", ("%s<i64>(x, n) => $%sd(x, n)"):format(op, name))
end
pick("rlwnm", "rotl<i32>(x, n) => $rlwnm(x, n, 0, 31)")
pick("rldcl", "rotl<i64>(x, n) => $rldcl(x, n, 0)")

---Rotating by 8 places two of the four bytes, and rotating by 24 the other two.
---@param word string
---@return string
local function swapped(word)
  return (("$rlwimi($rlwimi($rlwinm(_, 8, 0, 31), _, 24, 0, 7), _, 24, 16, 23)"):gsub("_", word))
end
pick("bswap-i32", "bswap<i32>(x) => " .. swapped "x")
pick(
  "bswap-i64",
  ("bswap<i64>(x) => $rldimi(%s, %s, 32, 0)"):format(swapped "$rldicl(x, 32, 32)", swapped "x")
)
