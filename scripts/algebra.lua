-- The plain algebra of sums, products, addresses, `or` and `xor`. A lone constant is on the right.
phase("early", "late")

-- x + 0 = x, x * 1 = x
rule "identity-zero" [[ (add | sub | bor | bxor | ptradd | rotl | rotr)(x, 0) => x ]]
rule "identity-one" [[ (mul | udiv)(x, 1) => x ]]

rule "mul-zero" [[ mul(_, 0) => 0 ]]
rule "mul-minus-one" [[ mul(x, -1) => sub(0, x) ]]
rule "or-all-ones" [[ bor(_, -1) => -1 ]]
rule "or-self" [[ bor(x, x) => x ]]
rule "cancel-self" [[ (sub | bxor)(x, x) => 0 ]]

-- x - C  =  x + -C
rule "sub-const" [[ sub(x, #c) => add(x, sub(0, c)) ]]
-- Its test goes with it, so that one instruction can give both.
rule "sub-const-overflow" [[
  ssub_overflow(x, #c) when lanes(x) == 1 and width(x) <= 64 and c ~= sign_bit(x)
  => sadd_overflow(x, sub(0, c))
]]

-- (x op A) op B  =  x op (A op B)
rule "reassociate-consts" [[ o:(add | mul | bor | bxor)(op(o)(x, #a), #b) => op(o)(x, op(o)(a, b)) ]]
rule "add-of-disjoint-or" [[ add(bor!{disjoint}(x, #a), #b) => add(x, add(a, b)) ]]

-- Constants gather across a subtraction. ~x = -1 - x
rule "add-of-const-minus" [[ add(sub!(#a, x), #b) => sub(add(a, b), x) ]]
rule "const-minus-add" [[ sub(#a, add!(x, #b)) => sub(sub(a, b), x) ]]
rule "const-minus-const-minus" [[ sub(#a, sub(#b, x)) => add(x, sub(a, b)) ]]
rule "add-of-complement" [[ add(bnot!(x), #c) => sub(add(c, -1), x) ]]
rule "const-minus-complement" [[ sub(#c, bnot(x)) => add(x, add(c, 1)) ]]

-- x + -y  =  x - y
rule "add-negation" [[ add(x, sub(0, y)) => sub(x, y) ]]
rule "sub-negation" [[ sub(x, sub(0, y)) => add(x, y) ]]
rule "negate-difference" [[ sub(0, sub!(x, y)) => sub(y, x) ]]

-- Terms that cancel.
rule "add-cancels-sub" [[ add(sub(x, y), y) => x ]]
rule "sub-cancels-add" [[ sub(add(x, y), y) => x ]]
rule "sub-of-own-sum" [[ sub(x, add(x, y)) => sub(0, y) ]]
rule "sub-of-own-difference" [[ sub(x, sub(x, y)) => y ]]
rule "difference-minus-own" [[ sub(sub(x, y), x) => sub(0, y) ]]
rule "xor-cancels-xor" [[ bxor(bxor(x, y), y) => x ]]

-- x | (x & y)  =  x,  x | (x | y)  =  x | y
rule "or-absorbs-and" [[ bor(x, band(x, _)) => x ]]
rule "or-absorbs-or" [[ bor(x, n:bor(x, _)) => n ]]
rule "with-own-complement" [[ (bor | bxor | add)(x, bnot(x)) => -1 ]]

-- (x & A) | (x & B)  =  x & (A | B)
rule "join-masks" [[ o:(bor | bxor)(band!(x, #a), band!(x, #b)) => band(x, op(o)(a, b)) ]]

-- x | C  =  C, where x has no other bit
rule "or-covers-value" [[
  bor(x:(band | lshr | shl | zext)(...), #c) when known_zero(x) | c == ones(x) => c
]]

-- (p + A) + B  =  p + (A + B)
rule "offset-of-offset" [[ ptradd(ptradd(p, #a), #b) => ptradd(p, add(a, b)) ]]

phase "early"

-- x + x  =  x << 1
rule "add-self" [[ o:add(x, x) when width(x) > 1 => shl{nuw = o.nuw, nsw = o.nsw}(x, 1) ]]

-- A constant offset comes last, where an access can hold it.
rule "offset-after-index" [[
  ptradd(ptradd!(p, #c), i) when not is_constant(i) => ptradd(ptradd(p, i), c)
]]
rule "offset-out-of-index" [[ ptradd(p, add!(i, #c)) => ptradd(ptradd(p, i), c) ]]
rule "offset-out-of-scaled-index" [[
  ptradd(p, mul!(add!(i, #c), #scale)) => ptradd(ptradd(p, mul(i, scale)), mul(c, scale))
]]

phase "late"

-- x * 2^k  =  x << k. Until now the scale of an index was a product, which no shift rule moves.
rule "mul-power-of-two" [[ o:mul(x, #c) when is_pow2(c) => shl{nuw = o.nuw}(x, log2(c)) ]]
