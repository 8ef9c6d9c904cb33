-- (x ^ y) + 2 (x & y)  =  x + y
rule "sum-from-carries" [[ add(bxor(x, y), shl(band(x, y), 1)) => add(x, y) ]]
