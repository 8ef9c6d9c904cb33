-- What the branches before a node, and the ranges of counters, already decide.
phase "simplify"

-- A counter that a test keeps from the end of its range does not wrap, and so has a range itself.
rule "counter-cannot-overflow" [[
  o:add(i:phi(...), #c)
  when not o.nsw and lanes(o) == 1 and width(o) <= 64 and signed(c) > 0
  when implied(sle(i, sign_bit(o) - 1 - c))
  => o{+nsw}
]]
rule "counter-cannot-underflow" [[
  o:add(i:phi(...), #c)
  when not o.nsw and lanes(o) == 1 and width(o) <= 64 and signed(c) < 0
  when implied(sge(i, -sign_bit(o) - signed(c)))
  => o{+nsw}
]]

-- That `n - 1` does not wrap is what keeps a counter from there below `n`.
rule "sub-const-without-overflow" [[
  o:sub{nsw}(x, #c) when lanes(o) == 1 and width(o) <= 64 and c ~= sign_bit(o) => add{nsw}(x, sub(0, c))
]]

phase "remove-checks"

rule "branch-is-decided" [[
  br(c) when not is_constant(c) and (implied(c) or implied(bnot(c))) => br(implied(c))
]]

-- Of what is not negative, the unsigned operation is the same, and no dearer.
for _ in
  each [[
  SIGNED  UNSIGNED
  sdiv    udiv
  srem    urem
]]
do
  rule "[SIGNED]-of-nonnegative" [[
    SIGNED(x, #c) when lanes(x) == 1 and signed(c) > 0 and implied(sge(x, 0)) => UNSIGNED(x, c)
  ]]
end
rule "extend-nonnegative" [[
  sext(x<i32>) when lanes(x) == 1 and loop_depth(x) > 0 and implied(sge(x, 0)) => zext{nneg}(x)
]]
