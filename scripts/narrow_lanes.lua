-- C widens small lanes before it computes. Where the result is small again, a register can hold
-- several times as many.
phase "early"

-- The narrow operands are `a` and `b`, whether they were extended in a register or by their loads.
for _, form in ipairs {
  {
    name = "",
    a = "zext(a)",
    b = "zext(b)",
    narrow = "when type(a) == type(b) and has_lane_operation([op], a) local size = width(a)",
  },
  {
    name = "-of-loads",
    a = "first:zload!(_)",
    b = "second:zload!(_)",
    narrow = [[
      local size = first.bits
      when first.plain and second.plain and second.bits == size and lanes(n) > 1
      when (size == 8 or size == 16) and legal([op], vector(128 // size, int(size)))
      local a = load{from = first}<int(size)>() local b = load{from = second}<int(size)>()
    ]],
  },
} do
  ---@param name string
  ---@param op string the operation that the target must have at the narrow width
  ---@param text string
  local function narrow(name, op, text)
    rule(name .. form.name)((text:gsub("%[(%a+)%]", form):gsub("%[op%]", op)))
  end

  -- |a - b|  =  (a -sat b) | (b -sat a)
  narrow(
    "narrow-absolute-difference",
    "usub_sat",
    [[
    n:abs(sub!([a], [b])) [narrow] when size < width(n)
    => zext(bor(usub_sat(a, b), usub_sat(b, a)))
  ]]
  )

  -- (a + b + 1) >> 1  =  (a | b) - ((a ^ b) >> 1)
  narrow(
    "narrow-average",
    "lshr",
    [[
    n:lshr(add!(add!([a], 1), [b]) | add!(add!([a], [b]), 1), 1) [narrow]
    when size > 1 and size < width(n) => zext(sub(bor(a, b), lshr(bxor(a, b), 1)))
  ]]
  )
end
