-- One lane of a loaded vector is a load of that lane. Lane i of E bytes is at byte i * E in either
-- byte order. An extension or a `trunc` of the lane then folds into the new load.
phase "early"

define "has_lanes(l, x)" [[ l.plain and width(x) % 8 == 0 and is_pow2(width(x)) ]]

-- (load p)[C]  =  load (p + C * E)
rule "extract-load-const-index" [[
  n:extractelement(l:load!(_), #i)
  when has_lanes(l, n) and i < lanes(l)
  => load{from = l, offset = i * width(n) // 8, bits = width(n)}()
]]

-- The same through a `bitcast`, whose lanes then count.
rule "extract-bitcast-load" [[
  n:extractelement(v:bitcast!(l:load!(_)), #i)
  when has_lanes(l, n) and width(l) % 8 == 0 and i < lanes(v)
  => load{from = l, offset = i * width(n) // 8, bits = width(n)}()
]]

-- (load p)[i]  =  load (p + clamp(i) * E)
-- An index out of range only gave poison, but a load out of range can fault.
rule "extract-load-variable-index" [[
  n:extractelement(l:load!(p), i)
  when has_lanes(l, n) and not is_constant(i) and is_pow2(lanes(l))
  local lane_number = resize(zext, band(freeze(i), (lanes(l) - 1) & ones(i)))
  => load{from = l, bits = width(n)}(ptradd(p, mul(lane_number, width(n) // 8)))
]]
rule "extract-load-variable-index-odd" [[
  n:extractelement(l:load!(p), i)
  when has_lanes(l, n) and not is_constant(i) and not is_pow2(lanes(l))
  local lane_number = umin(freeze(resize(zext, i)), lanes(l) - 1)
  => load{from = l, bits = width(n)}(ptradd(p, mul(lane_number, width(n) // 8)))
]]

-- shuffle(a, b, S)[C]  =  (a ++ b)[S[C]], after which the rules above apply
rule "extract-shuffle-load" [[
  extractelement(s:shufflevector!(a, _, _), #i)
  when i < lanes(s)
  local j = source_lane(s, width(s), i)
  when j >= 0 and j < lanes(a)
  => extractelement(a, j)
]]
rule "extract-shuffle-load-second" [[
  extractelement(s:shufflevector!(a, b, _), #i)
  when i < lanes(s)
  local j = source_lane(s, width(s), i)
  when j >= lanes(a)
  => extractelement(b, j - lanes(a))
]]
