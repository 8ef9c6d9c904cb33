-- `long double`, on the x87 unit.
target "x86-64"
phase "lower"

rule "x86-x87-foeq" [[ foeq(x<x86_fp80>, y) => band(fole(x, y), fole(y, x)) ]]
rule "x86-x87-from-narrow" [[
  n:(sitofp | uitofp)<x86_fp80>(x) when width(x) < 64
  => sitofp<x86_fp80>(op(n) == sitofp and sext<i64>(x) or zext<i64>(x))
]]
rule "x86-x87-to-narrow" [[
  n:(fptosi | fptoui)(x<x86_fp80>) when width(n) < 64 => trunc<type(n)>(fptosi<i64>(x))
]]

phase "select"

rule "x86-x87-constant" [[ c:const<x86_fp80> => $x87_constant(pool_address(c)) ]]
rule "x86-x87-load" [[ l:load<x86_fp80>(p) => $x87_load{from = l}(p) ]]
rule "x86-x87-store" [[ s:store(x<x86_fp80>, p) => $x87_store{from = s}(x, p) ]]
rule "x86-x87-select" [[ select<x86_fp80>(c, x, y) => $choose_extended(x, y, as_condition(c)) ]]

for _ in each "NAME in add sub mul div" do
  rule "x86-x87-[NAME]" [[ f[NAME]<x86_fp80>(x, y) => $x87_[NAME](x, y) ]]
end
rule "x86-x87-sqrt" [[ sqrt<x86_fp80>(x) => $x87_sqrt(x) ]]

rule "x86-x87-folt" [[ folt(x<x86_fp80>, y) => $x87_seta(y, x) ]]
rule "x86-x87-fole" [[ fole(x<x86_fp80>, y) => $x87_setae(y, x) ]]
rule "x86-x87-funo" [[ funo(x<x86_fp80>, y) => $x87_setp(x, y) ]]

for _ in each "T in float double" do
  rule "x86-x87-from-[T]" [[ fpext<x86_fp80>(x<T>) => $x87_from_[T](x) ]]
  rule "x86-x87-to-[T]" [[ fptrunc<T>(x<x86_fp80>) => $x87_to_[T](x) ]]
end
rule "x86-x87-from-integer" [[ sitofp<x86_fp80>(x<i64>) => $x87_from_integer(x) ]]
rule "x86-x87-to-integer" [[ fptosi<i64>(x<x86_fp80>) => $x87_to_integer(x) ]]
