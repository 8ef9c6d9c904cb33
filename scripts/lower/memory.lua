-- Extending loads and narrowing stores that a target lacks. Each still touches the same bytes once.
phase "lower"

rule "lower-zload-32" [[ l:zload<i64>(_) when l.bits == 32 => zext<i64>(load{from = l}<i32>()) ]]
rule "lower-xload" [[ l:xload(_) => zload{from = l}() ]]
for _ in each "BITS in 8 16 32" do
  rule "lower-sload-[BITS]" [[
    l:sload(_) when l.bits == BITS => sext_inreg{bits = BITS}(zload{from = l}<type(l)>())
  ]]
end

rule "lower-fload" [[ l:fload<double>(_) when l.bits == 32 => fpext<double>(load{from = l}<float>()) ]]
rule "lower-fload-half" [[ l:fload(_) when l.bits == 16 => fpext<type(l)>(load{from = l}<half>()) ]]
