-- Single lanes that are put into a vector and taken out again.
phase "early"

-- insert(v, x, C)[C]  =  x, and any other lane is that of v
rule "extract-of-insert" [[ extractelement(insertelement(_, x, #i), #i) => x ]]
rule "extract-past-insert" [[
  extractelement(insertelement(v, _, #i), #j) when i ~= j => extractelement(v, j)
]]

-- insert(v, v[C], C)  =  v
rule "insert-own-lane" [[ insertelement(v, extractelement(v, #i), #i) => v ]]

-- insert(poison, v[C], K)  =  v[C] in every lane, which never leaves the vector registers
rule "insert-lane-into-poison" [[
  n:insertelement(poison, extractelement!(v, #i), #_)
  when type(n) == type(v) and i < lanes(v)
  => shufflevector(v, poison, i + 0)
]]

-- shuffle(shuffle(v, C in every lane), K in every lane)  =  the inner shuffle
rule "splat-of-splat" [[
  n:shufflevector(inner:shufflevector(_, _, #_), _, #k) when type(n) == type(inner) and k < lanes(n) => inner
]]
