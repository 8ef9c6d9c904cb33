-- An index that counts in 32 bits is extended at each access. It counts in 64 instead, and the part of
-- an address that is the same in every round is kept apart, for `hoist-invariants` to take out.
phase "widen-counters"

define "is_invariant(x, n)" [[ loop_depth(x) < loop_depth(n) ]]

-- An extension that loses nothing goes down to the counter. Its other operands are extended once.
define.pattern "extension(x)" [[ sext<i64>(x<i32>) | zext{nneg}<i64>(x<i32>) when not is_vector(x) ]]
rule "extend-terms" [[
  n:extension(o:(add | sub | mul){nsw}(x, y))
  when is_invariant(y, n) and not is_invariant(x, n)
  when uses(o) == 1 and (op(x) == phi or x.nsw) or op(x) == trunc and x.nsw
  => op(o){nsw}(sext(x), sext(y))
]]
rule "extend-widened" [[ extension(trunc{nsw}(x<i64>)) => x ]]

walker "widen-counter" {
  on = [[
    extension(counter:(phi(_, step:add{nsw}(counter, #k)) | phi(step:add{nsw}(counter, #k), _)))
    when loop_depth(counter) > 0
  ]],
  run = function(graph, m)
    local counter, step, header = m.counter, m.step, m.counter.block
    local back = counter[1] == step and 1 or 2
    local edges, start = header:predecessors(), counter[3 - back]
    if start == step or start == counter then return nil end
    local wide = graph:phi(header, "i64")
    graph:incoming(wide, edges[3 - back], graph:at(edges[3 - back]):sext("i64", start))
    local next = graph:at(step):add(wide, m.k:signed(), { nsw = true })
    graph:incoming(wide, edges[back], next)
    graph:replace(step, graph:trunc("i32", next, { nsw = true }))
    graph:replace(counter, graph:after(counter):trunc("i32", wide, { nsw = true }))
    return wide
  end,
}

-- p + (i + k) * size  =  (p + k * size) + i * size
define "can_part(n, p, i, k)" [[
  is_invariant(p, n) and is_invariant(k, n) and not is_constant(k) and not is_invariant(i, n)
]]
for _ in
  each [[
  NAME        SUM                     PART
  sum         add!(i, k:sext?(kept))  k
  difference  sub!(i, k:sext?(kept))  sub(0, k)
]]
do
  rule "invariant-out-of-[NAME]" [[
    n:ptradd(p, SUM) when can_part(n, p, i, kept) => ptradd(ptradd(p, PART), i)
  ]]
  rule "invariant-out-of-scaled-[NAME]" [[
    n:ptradd(p, mul!(SUM, #size)) when can_part(n, p, i, kept)
    => ptradd(ptradd(p, mul(PART, size)), mul(i, size))
  ]]
end
