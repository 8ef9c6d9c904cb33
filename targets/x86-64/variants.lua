-- The tables that several families of rules share.
local variants = {}

variants.integers = [[
  T    BITS  W
  i32  32    l
  i64  64    q
]]

-- The widths that exist only in memory, and in the low part of a register.
variants.narrow = [[
  BITS  W  MASK
  8     b  255
  16    w  65535
]]

variants.widths = [[
  BITS  W
  8     b
  16    w
  32    l
  64    q
]]

variants.floats = [[
  T       BITS  W   INTEGER  MOVE  LANES
  float   32    ss  l        movd  4
  double  64    sd  q        movq  2
]]

-- The predicates of `cmpss` and its kin, which make a mask. `A` is the pattern for `a`.
variants.float_masks = [[
  MASK   COMPARE
  eq     foeq(A, b)
  lt     folt(A, b) | fogt(b, A)
  le     fole(A, b) | foge(b, A)
  unord  funo(A, b)
  neq    fune(A, b)
  nlt    fuge(A, b) | fule(b, A)
  nle    fugt(A, b) | fult(b, A)
  ord    ford(A, b)
]]

variants.integer_vectors = {
  { T = "16 x i8", TAG = "v16i8", BITS = 8, W = "b" },
  { T = "8 x i16", TAG = "v8i16", BITS = 16, W = "w" },
  { T = "4 x i32", TAG = "v4i32", BITS = 32, W = "d" },
  { T = "2 x i64", TAG = "v2i64", BITS = 64, W = "q" },
}
variants.float_vectors = {
  { T = "4 x float", TAG = "v4f32", BITS = 32, W = "ps" },
  { T = "2 x double", TAG = "v2f64", BITS = 64, W = "pd" },
}
variants.vectors =
  table.move(variants.float_vectors, 1, 2, 5, { table.unpack(variants.integer_vectors) })

-- `Y` ends the name of an instruction, and `SIZE` that of a rule.
variants.sizes = { { TOTAL = 128, Y = "", SIZE = "" }, { TOTAL = 256, Y = "_256", SIZE = "-256" } }

---Vectors, and those with twice the lanes. `GATE` keeps a rule that makes no instruction out of the
---way where there are no such registers.
---@param rows ldag.Row[]
---@return ldag.Row[]
function variants.both_sizes(rows)
  local both = {}
  for _, size in ipairs(variants.sizes) do
    for _, row in ipairs(rows) do
      local lanes, is_wide = size.TOTAL // row.BITS, size.TOTAL == 256
      both[#both + 1] = {
        T = tostring(row.T):gsub("%d+", lanes, 1),
        TAG = tostring(row.TAG):gsub("%d+", lanes, 1),
        BITS = row.BITS,
        W = row.W,
        TOTAL = size.TOTAL,
        Y = size.Y,
        SIZE = size.SIZE,
        GATE = is_wide and 'when feature("avx")' or "",
      }
    end
  end
  return both
end

variants.unpacks = [[
  BITS  N   LOW         HIGH
  64    2   punpcklqdq  punpckhqdq
  32    4   punpckldq   punpckhdq
  16    8   punpcklwd   punpckhwd
  8     16  punpcklbw   punpckhbw
]]

return variants
