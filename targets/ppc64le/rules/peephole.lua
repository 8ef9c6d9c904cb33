-- Improvements to selected instructions. Each is exact on the whole register, since a later rule may
-- rely on the high half of an i32.
target "ppc64le"
phase "peephole"

-- Many instructions leave a word sign-extended.
rule "ppc64le-extsw-again" [[
  $extsw(x:($extsb | $extsh | $extsw | $sraw | $srawi | $cntlzw | $andi. | $from_condition
           | $lbz | $lbzx | $lhz | $lhzx | $lha | $lhax | $lwa | $lwax)(...))
  => x
]]
rule "ppc64le-extsw-of-field" [[ $extsw(x:$rlwinm(_, _, #mb, #me)) when 0 < mb and mb <= me => x ]]

-- rotl(rotl32(x, a) & M, b) & N  =  rotl32(x, a + b) & (rotl(M, b) & N), if that is a run in the word
-- A bare zero extension is left to scripts/ppc_zext.lua.
for _ in
  each [[
  NAME    MASK
  rldicl  low(64 - k)
  rldicr  low(64) - low(63 - k)
  rldic   k <= 63 - b and low(64 - k) - low(b) or 0
]]
do
  rule "ppc64le-[NAME]-of-rlwinm" [[
    $[NAME]($rlwinm!(x, #a, #mb, #me), #b, #k) when mb <= me and (b > 0 or k ~= 32)
    local inner = low(32 - mb) - low(31 - me)
    local m = (inner % (1 << (64 - b)) * (1 << b) + inner // (1 << (64 - b))) & MASK
    when is_run(m)
    => $rlwinm(x, (a + b) % 32, 31 - log2(m), 31 - trailing_zeros(m))
  ]]
end
