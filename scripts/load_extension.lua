-- Extensions that fold into a load. The bytes that are read stay the same, so a volatile load may
-- take part, if the target does it in one instruction and the old load goes away.
phase("early", "late")

-- Early, a plain load may become one that the target lacks: lowering takes it apart again.
for _ in each "LOAD in sload zload xload" do
  define "can_[LOAD](n, l)" [[ l.bits % 8 == 0 and (early and l.plain or legal(LOAD, type(n), int(l.bits))) ]]
end

-- ext (load p)  =  an extending load of p
rule "sext-load" [[ n:sext(l:load!(_)) when can_sload(n, l) => sload{from = l, bits = l.bits}() ]]
rule "zext-load" [[ n:zext(l:load!(_)) when can_zload(n, l) => zload{from = l, bits = l.bits}() ]]
rule "aext-load" [[
  n:aext(l:load!(_)) when lanes(l) == 1 and can_xload(n, l) => xload{from = l, bits = l.bits}()
]]
rule "aext-load-vector" [[
  n:aext(l:load!(_)) when lanes(l) > 1 and can_zload(n, l) => zload{from = l, bits = l.bits}()
]]

-- An extending load extends further in its own way. Unspecified bits can be chosen to suit.
rule "sext-sload" [[ n:sext(l:sload!(_)) when can_sload(n, l) => sload{from = l, bits = l.bits}() ]]
rule "zext-zload" [[
  n:(zext | sext)(l:zload!(_))
  when l.bits < width(l) and can_zload(n, l)
  => zload{from = l, bits = l.bits}()
]]
rule "ext-xload" [[ n:zext(l:xload!(_)) when can_zload(n, l) => zload{from = l, bits = l.bits}() ]]
rule "ext-xload-signed" [[
  n:sext(l:xload!(_)) when can_sload(n, l) => sload{from = l, bits = l.bits}()
]]
rule "aext-extending-load" [[
  aext(l:(zload | sload | xload)!(_)) when l.plain or late => op(l){from = l, bits = l.bits}()
]]

-- trunc (an extending load), to a width that still holds the bytes
rule "trunc-extending-load" [[
  n:trunc(l:(zload | sload | xload)!(_))
  when l.bits < width(n) and (l.plain or late)
  => op(l){from = l, bits = l.bits}()
]]

-- fpext (load p)  =  fload p
rule "fpext-load" [[
  n:fpext(l:load!(_)) when legal(fload, type(n), type(l)) => fload{from = l, bits = l.bits}()
]]

-- ext (select c, load p, load q)  =  select c, ext (load p), ext (load q)
for _ in
  each [[
  SUFFIX     EXTEND  LOAD
  -          sext    sload
  -unsigned  zext    zload
]]
do
  rule "ext-select-loads[SUFFIX]" [[
    n:EXTEND(select!(c, a:(load | xload | LOAD)!(_), b:(load | xload | LOAD)!(_)))
    when legal(LOAD, type(n), int(a.bits)) and legal(LOAD, type(n), int(b.bits))
    => select(c, op(n)(a), op(n)(b))
  ]]
end

-- ext (load p op C)  =  ext (load p) op ext C
rule "sext-logic-load" [[
  n:sext(o:(band | bor | bxor)!(l:(load | sload)!(_), #c))
  when legal(sload, type(n), int(l.bits))
  => op(o)(sload{from = l, bits = l.bits}(), signed(c))
]]
rule "zext-logic-load" [[
  n:zext(o:(band | bor | bxor)!(l:(load | zload)!(_), #c))
  when legal(zload, type(n), int(l.bits)) and not free(zext, type(o), type(n))
  => op(o)(zload{from = l, bits = l.bits}(), c + 0)
]]

-- zext ((load p >> A) op C)  =  (zload p >> A) op zext C
rule "zext-logic-lshr-load" [[
  n:zext(o:(band | bor | bxor)!(lshr!(l:(load | zload)!(_), #a), #c))
  when legal(zload, type(n), int(l.bits)) and not free(zext, type(o), type(n))
  => op(o)(lshr(zload{from = l, bits = l.bits}(), a + 0), c + 0)
]]

-- zext ((load p << A) & C)  =  (zload p << A) & zext C
-- The wide shift keeps bits that the narrow one dropped, and only `and` removes them again.
rule "zext-and-shl-load" [[
  n:zext(o:band!(shl!(l:(load | zload)!(_), #a), #c))
  when legal(zload, type(n), int(l.bits)) and not free(zext, type(o), type(n))
  => band(shl(zload{from = l, bits = l.bits}(), a + 0), c + 0)
]]

-- sext (load p < load q)  =  ext (load p) < ext (load q), compared at the result's lanes
-- The compare picks the extension.
for _ in
  each [[
  SUFFIX     COMPARE                          EXTEND
  -          slt | sle | sgt | sge            sext
  -unsigned  eq | ne | ult | ule | ugt | uge  zext
]]
do
  rule "sext-compare-widen-loads[SUFFIX]" [[
    n:sext(c:COMPARE!(a:load!(_), b:load!(_)))
    when early and lanes(n) > 1 and width(a) < width(n) and a.plain and b.plain
    when legal(load, type(n), scalar(n))
    => sext(op(c)(EXTEND<type(n)>(a), EXTEND<type(n)>(b)))
  ]]
end

-- A mask that clears what the load put above its bytes decides the kind of extension.
-- An `xload` promises nothing up there, so all of its users can have the zeros.
rule "and-xload-to-zload" [[
  band(l:xload(_), #m)
  when m & low(l.bits) == low(l.bits) and can_zload(l, l)
  local z = zload{from = l, bits = l.bits}()
  => band(z, m), l => z
]]
rule "and-drop-after-extract-load" [[
  band(extractelement(l:xload(_), i), #m)
  when m & low(l.bits) == low(l.bits) and can_zload(l, l)
  local z = zload{from = l, bits = l.bits}()
  => band(extractelement(z, i), m), l => z
]]
rule "and-xload-clear-top" [[
  band(l:xload(_), y)
  when is_clear(y, high(l, width(l) - l.bits)) and can_zload(l, l)
  local z = zload{from = l, bits = l.bits}()
  => band(z, y), l => z
]]
rule "and-sload-clear-top" [[
  band(l:sload!(_), y)
  when is_clear(y, high(l, width(l) - l.bits)) and can_zload(l, l)
  => band(zload{from = l, bits = l.bits}(), y)
]]

-- sext_inreg.M (a load of M bits)  =  sload.M
rule "sext-inreg-xload" [[
  n:sext_inreg(l:xload(_))
  when n.bits == l.bits and can_sload(l, l)
  local s = sload{from = l, bits = l.bits}()
  => s, l => s
]]
rule "sext-inreg-zload" [[
  n:sext_inreg(l:zload!(_)) when n.bits == l.bits and can_sload(l, l) => sload{from = l, bits = l.bits}()
]]

-- The lanes that a masked load leaves out come from its last operand, which it does not extend.
phase "early"
for _ in
  each [[
  NAME         TO       ANY           ZERO          SIGN
  gather       zgather  xgather       zgather       sgather
  masked-load  zload    masked_xload  masked_zload  masked_sload
]]
do
  rule "and-[NAME]-to-[TO]" [[
    band(l:(ANY | SIGN)!(p, enabled, rest), #m)
    when m == low(l.bits)
    => ZERO{from = l, bits = l.bits}(p, enabled, band(rest, m))
  ]]
  rule "sext-inreg-[NAME]" [[
    n:sext_inreg(l:(ANY | ZERO)!(p, enabled, rest))
    when n.bits == l.bits
    => SIGN{from = l, bits = l.bits}(p, enabled, sext_inreg{bits = n.bits}(rest))
  ]]
end
rule "ext-masked-load" [[
  sext(l:masked_load!(p, enabled, rest)) => masked_sload{from = l, bits = l.bits}(p, enabled, sext(rest))
]]
rule "ext-masked-load-unsigned" [[
  zext(l:masked_load!(p, enabled, rest)) => masked_zload{from = l, bits = l.bits}(p, enabled, zext(rest))
]]

-- A load with other users is extended for all of them, where they can have its low part for nothing.
-- Narrow types are promoted by now, so this also serves a compare of a narrow load.
phase "late"
rule "ext-load-shared-trunc" [[
  n:sext(l:(load | sload)(_))
  when free(trunc, type(n), type(l))
  local s = sload{from = l, bits = l.bits}()
  => s, l => trunc(s)
]]
rule "ext-load-shared-trunc-unsigned" [[
  n:zext(l:(load | zload)(_))
  when free(trunc, type(n), type(l))
  local z = zload{from = l, bits = l.bits}()
  => z, l => trunc(z)
]]
