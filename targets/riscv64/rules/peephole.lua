-- Improvements to selected instructions. Each is exact on the whole register.
target "riscv64"
phase "peephole"

-- These read only the low word.
for _ in each "NAME in addw subw mulw divw divuw remw remuw sllw srlw sraw" do
  rule "riscv64-[NAME]-of-word" [[ $[NAME]($sext.w(x), y) | $[NAME](x, $sext.w(y)) => $[NAME](x, y) ]]
end
for _ in each "NAME in addiw slliw srliw sraiw" do
  rule "riscv64-[NAME]-of-word" [[ $[NAME]($sext.w(x), #c) => $[NAME](x, signed(c)) ]]
end
rule "riscv64-slli-of-word" [[ $slli($sext.w(x), #s) when s >= 32 => $slli(x, s) ]]
rule "riscv64-andi-of-word" [[ $andi($sext.w(x), #c) when signed(c) >= 0 => $andi(x, c) ]]

-- These have a form that extends its own result.
for _ in each "NAME in add sub mul" do
  rule "riscv64-word-of-[NAME]" [[ $sext.w($[NAME]!(x, y)) => $[NAME]w(x, y) ]]
end
rule "riscv64-word-of-addi" [[ $sext.w($addi(x, #c)) => $addiw(x, signed(c)) ]]
rule "riscv64-word-of-slli" [[ $sext.w($slli(x, #s)) => $slliw(x, s) ]]
rule "riscv64-word-of-srli" [[ $sext.w($srli(x, 32)) => $srai(x, 32) ]]
