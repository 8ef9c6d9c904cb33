-- Addresses take the form base + index * scale + constant, whose constant an access holds for nothing.
phase "early"

---@param phi ldag.Node
---@param bases ldag.Node
---@param offset ldag.Node
---@return boolean
local function is_offset_from(phi, bases, offset)
  for index = 1, #phi do
    local input = phi[index]
    if input.op ~= "ptradd" or input[1] ~= bases[index] or input[2] ~= offset then return false end
  end
  return true
end

-- phi(p + k, q + k)  =  phi(p, q) + k. Where a pointer may be a local's, LLVM leaves a phi for each
-- field, and each would take a register where an access can add the offset for nothing.
walker "share-base-phi" {
  on = [[
    root:(phi(ptradd(frame_slot(), #k), ptradd(_, k), ...)
        | phi(ptradd(_, #k), ptradd(frame_slot(), k), ...))
  ]],
  run = function(graph, m)
    for _, bases in ipairs(m.root.block:phis(128)) do
      if bases ~= m.root and is_offset_from(m.root, bases, m.k) then
        return graph:ptradd(bases, m.k)
      end
    end
  end,
}

-- p + ext(i + C) * S  =  p + (ext(i) + C) * S, where the narrow sum does not wrap
for _ in
  each [[
  EXTEND  SUM                                        OFFSET
  sext    add!{nsw}(i, #c)                           signed(c)
  zext    add!{nuw}(i, #c) | bor!{disjoint}(i, #c)   c
]]
do
  rule "offset-out-of-[EXTEND]-index" [[
    ptradd(p, mul!(EXTEND!(SUM), #scale)) => ptradd(p, mul(add(EXTEND<i64>(i), OFFSET + 0), scale))
  ]]
  rule "offset-out-of-[EXTEND]" [[
    ptradd(p, EXTEND!(SUM)) => ptradd(ptradd(p, EXTEND<i64>(i)), OFFSET + 0)
  ]]
end

-- p + (x - (i + C))  =  (p + (x - i)) - C, so that the steps of an unrolled loop share x - i
rule "offset-out-of-difference" [[
  ptradd(p, sub!(x, add(i, #c))) when loop_depth(i) > 0 => ptradd(ptradd(p, sub(x, i)), sub(0, c))
]]
rule "offset-out-of-scaled-difference" [[
  ptradd(p, mul!(sub!(x, add(i, #c)), #scale)) when loop_depth(i) > 0
  => ptradd(ptradd(p, mul(sub(x, i), scale)), mul(sub(0, c), scale))
]]

-- ((x / S + B) & M) * S  =  (x + B * S) & (M * S), where S divides x. A difference of pointers
-- becomes an index again in this way.
rule "scale-exact-quotient" [[
  mul(band!(add!((lshr | ashr)!{exact}(x, #a), #b), #m), #scale)
  when width(x) <= 64 and a < width(x) and scale == 1 << a
  => band(add(x, shl(b, a)), shl(m, a))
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
