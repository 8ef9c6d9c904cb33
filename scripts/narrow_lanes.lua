-- C widens small lanes before it computes. Where the result is small again, a register can hold
-- several times as many.
phase "early"

-- The narrow operands are `a` and `b`, whether they were extended in a register or by their loads.
-- `OP` is the operation that the target must have at the narrow width.
for _ in each {
  {
    SUFFIX = "",
    A = "zext(a)",
    B = "zext(b)",
    NARROW = "when type(a) == type(b) and has_lane_operation(OP, a) local size = width(a)",
  },
  {
    SUFFIX = "-of-loads",
    A = "first:zload!(_)",
    B = "second:zload!(_)",
    NARROW = [[
      local size = first.bits
      when first.plain and second.plain and second.bits == size and lanes(n) > 1
      when (size == 8 or size == 16) and legal(OP, vector(128 // size, int(size)))
      local a = load{from = first}<int(size)>() local b = load{from = second}<int(size)>()
    ]],
  },
} do
  -- |a - b|  =  (a -sat b) | (b -sat a)
  for _ in each { OP = "usub_sat" } do
    rule "narrow-absolute-difference[SUFFIX]" [[
      n:abs(sub!(A, B)) NARROW when size < width(n) => zext(bor(usub_sat(a, b), usub_sat(b, a)))
    ]]
  end

  -- (a + b + 1) >> 1  =  (a | b) - ((a ^ b) >> 1)
  for _ in each { OP = "lshr" } do
    rule "narrow-average[SUFFIX]" [[
      n:lshr(add!(add!(A, 1), B) | add!(add!(A, B), 1), 1) NARROW
      when size > 1 and size < width(n) => zext(sub(bor(a, b), lshr(bxor(a, b), 1)))
    ]]
  end
end
