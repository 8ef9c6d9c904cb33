-- Folds that run inside the node constructor, so that no other rule sees their left sides. A node
-- that is being built has no users yet, so none of them counts uses.
phase "build"

-- A cast to the operand's own type is the operand.
rule "fold-same-type-cast" [[
  n:(sext | zext | aext | trunc | fpext | fptrunc | bitcast)(x) when type(n) == type(x) => x
]]

-- So is a join of one vector.
rule "fold-single-operand-join" [[ concat(x) => x ]]

-- <v[0]> = v, for a vector of one lane
rule "fold-single-lane-vector" [[
  n:build_vector(extractelement(v, 0)) when type(n) == type(v) => v
]]

-- freeze x = x, where x is neither undef nor poison
rule "fold-freeze-defined" [[ freeze(x) when well_defined(x) => x ]]

-- Two extensions are one. An inner `zext` or `sext` defines the middle bits, and so decides the kind;
-- an outer `nneg` is always true, and says nothing about x.
rule "fold-sext-sext" [[ sext(sext(x)) => sext(x) ]]
rule "fold-sext-zext" [[ sext(i:zext(x)) when width(x) < width(i) => zext{nneg = i.nneg}(x) ]]
rule "fold-zext-zext" [[ zext(i:zext(x)) => zext{nneg = i.nneg}(x) ]]
rule "fold-aext-zext" [[ aext(i:zext(x)) => zext{nneg = i.nneg}(x) ]]
rule "fold-aext-sext" [[ aext(sext(x)) => sext(x) ]]
rule "fold-aext-aext" [[ aext(aext(x)) => aext(x) ]]

-- zext (trunc x) = x, where the bits that `trunc` removes are 0
rule "fold-zext-trunc" [[
  n:zext(t:trunc(x))
  when type(n) == type(x) and (t.nuw or is_clear(x, high(x, width(x) - width(t))))
  => x
]]

-- aext (trunc x) = x
rule "fold-aext-trunc" [[ n:aext(trunc(x)) when type(n) == type(x) => x ]]

-- trunc (trunc x) = trunc x
rule "fold-trunc-trunc" [[
  o:trunc(i:trunc(x)) => trunc{nuw = o.nuw and i.nuw, nsw = o.nsw and i.nsw}(x)
]]

-- trunc (ext x) is x, brought straight to the result's width.
rule "fold-trunc-ext-same" [[ n:trunc((zext | sext | aext)(x)) when type(n) == type(x) => x ]]
rule "fold-trunc-ext-wider" [[
  n:trunc(e:(zext | sext | aext)(x)) when width(x) < width(n) => op(e){nneg = e.nneg}(x)
]]
rule "fold-trunc-ext-narrower" [[
  n:trunc((zext | sext | aext)(x)) when width(x) > width(n) => trunc(x)
]]

-- trunc (vscale * x) = vscale * trunc x
rule "fold-trunc-vscale" [[ trunc(vscale(x)) when early => vscale(trunc(x)) ]]

-- Of undef, an operation gives undef only if it can give every bit pattern. Otherwise it gives a
-- value that it really can.
rule "fold-sext-undef" [[ sext(undef) => 0 ]]
rule "fold-zext-undef" [[ zext(undef) => 0 ]]
rule "fold-aext-undef" [[ aext(undef) => undef ]]
rule "fold-trunc-undef" [[ trunc(undef) => undef ]]
rule "fold-abs-undef" [[ abs(undef) => 0 ]]
rule "fold-bswap-undef" [[ bswap(undef) => undef ]]
rule "fold-bitreverse-undef" [[ bitreverse(undef) => undef ]]
rule "fold-bitcast-undef" [[ bitcast(undef) => undef ]]
rule "fold-scalar-to-vector-undef" [[ scalar_to_vector(undef) => undef ]]
rule "fold-fneg-undef" [[ fneg(undef) => undef ]]
rule "fold-fpext-undef" [[ fpext(undef) => 0.0 ]]
rule "fold-fp-to-int-undef" [[ (fptosi | fptoui)(undef) => undef ]]
rule "fold-int-to-fp-undef" [[ (sitofp | uitofp)(undef) => 0.0 ]]

-- Pairs that cancel.
rule "fold-bswap-bswap" [[ bswap(bswap(x)) => x ]]
rule "fold-bitcast-bitcast" [[ n:bitcast(bitcast(x)) when type(n) == type(x) => x ]]
rule "fold-bitcast-bitcast-join" [[ bitcast(bitcast(x)) => bitcast(x) ]]
rule "fold-fneg-fneg" [[ fneg(fneg(x)) => x ]]

-- |-x| = |x|
rule "fold-fabs-fneg" [[ fabs(fneg(x)) => fabs(x) ]]

-- <v[0], poison, ...> may be v. Undef lanes would not do, since a lane of v may be poison.
rule "fold-scalar-to-vector-extract" [[
  n:(scalar_to_vector(extractelement(v, 0)) | insertelement(poison, extractelement(v, 0), 0))
  when type(n) == type(v)
  => v
]]

-- Of one bit: it is its own count of ones, and its opposite is its count of zeros.
rule "fold-ctpop-bool" [[ ctpop(c<i1>) => c ]]
rule "fold-count-zeros-bool" [[ (ctlz | cttz)(c<i1>) => bnot(c) ]]

-- A signed true is -1, so the signed minimum is an `or`.
rule "fold-reduce-add-bool" [[ reduce_add(v<i1>) => reduce_xor(v) ]]
rule "fold-reduce-to-or-bool" [[ (reduce_smin | reduce_umax)(v<i1>) => reduce_or(v) ]]
rule "fold-reduce-to-and-bool" [[ (reduce_smax | reduce_umin)(v<i1>) => reduce_and(v) ]]
