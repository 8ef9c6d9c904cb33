-- Improvements to selected instructions. Each is exact on the whole register, since a later rule may
-- rely on the high half of an i32.
target "ppc64le"
phase "peephole"

rule "ppc64le-swap-twice" [[ $xxpermdi(t:$xxpermdi(x, x, 2), t, 2) => x ]]

-- Many instructions leave a word sign-extended.
rule "ppc64le-extsw-again" [[
  $extsw(x:($extsb | $extsh | $extsw | $sraw | $srawi | $cntlzw | $andi. | $from_condition
           | $lbz | $lbzx | $lhz | $lhzx | $lha | $lhax | $lwa | $lwax)(...))
  => x
]]
rule "ppc64le-extsw-of-field" [[ $extsw(x:$rlwinm(_, _, #mb, #me)) when 0 < mb and mb <= me => x ]]
