-- Addresses take the form base + index * scale + constant, whose constant an access holds for nothing.
phase "early"

-- p + ext(i + C) * S  =  p + (ext(i) + C) * S, where the narrow sum does not wrap
for _, row in ipairs {
  { name = "sext", index = "sext!(add!{nsw}(i, #c))", offset = "signed(c)" },
  { name = "zext", index = "zext!(add!{nuw}(i, #c) | bor!{disjoint}(i, #c))", offset = "c" },
} do
  rule(("offset-out-of-%s-index"):format(row.name))((([[
    ptradd(p, mul!([index], #scale))
    => ptradd(p, mul(add([name]<i64>(i), [offset] + 0), scale))
  ]]):gsub("%[(%a+)%]", row)))
  rule(("offset-out-of-%s"):format(row.name))(
    (
      ("ptradd(p, [index]) => ptradd(ptradd(p, [name]<i64>(i)), [offset] + 0)"):gsub(
        "%[(%a+)%]",
        row
      )
    )
  )
end

-- p + (x - (i + C))  =  (p + (x - i)) - C, so that the steps of an unrolled loop share x - i
rule "offset-out-of-difference" [[
  ptradd(p, sub!(x, add(i, #c))) when loop_depth(i) > 0 => ptradd(ptradd(p, sub(x, i)), sub(0, c))
]]
rule "offset-out-of-scaled-difference" [[
  ptradd(p, mul!(sub!(x, add(i, #c)), #scale)) when loop_depth(i) > 0
  => ptradd(ptradd(p, mul(sub(x, i), scale)), mul(sub(0, c), scale))
]]

phase "late"

-- ((x >> A) & M) << S  =  (x >> (A - S)) & (M << S), for a field that is scaled beyond what an
-- address can do
target "x86-64"
rule "scale-field-in-place" [[
  n:shl(zext?!(band!(lshr!(x, #a), #m)), #s)
  when s > 3 and s <= a and lanes(x) == 1 and a < width(x) and m << s <= low(31)
  => resize(zext, band(lshr(x, a - s), m << s))
]]
