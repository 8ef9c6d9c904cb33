-- Fused products and sums. Of the three operands, one that dies here is overwritten.
local variants = require "ldag.targets.x86-64.variants"

target "x86-64"

phase "late"
define.pattern "x86_product(x, y)" [[ fmul!{contract}(x, y) when feature("fma") ]]
rule "x86-fuse-sum" [[ fadd{contract}(x86_product(x, y), z) => fma(x, y, z) ]]
rule "x86-fuse-difference" [[ fsub{contract}(x86_product(x, y), z) => fma(x, y, fneg(z)) ]]
rule "x86-fuse-from" [[ fsub{contract}(z, x86_product(x, y)) => fma(fneg(x), y, z) ]]

phase "select"

-- A vector's sign is flipped as an integer's.
define.pattern "x86_flipped(x)" [[
  n:bitcast(bxor(bitcast(x), #c)) when type(x) == type(n) and width(c) == width(x) and c == sign_bit(x)
]]
define.pattern "x86_negative(x)" [[ fneg(x) | x86_flipped(x) ]]

local types = {
  { T = "float", TAG = "float", W = "ss", Y = "" },
  { T = "double", TAG = "double", W = "sd", Y = "" },
  table.unpack(variants.both_sizes(variants.float_vectors)),
}
local signs = [[
  NAME    FACTOR           TERM
  fnmsub  x86_negative(x)  x86_negative(z)
  fnmadd  x86_negative(x)  z
  fmsub   x                x86_negative(z)
  fmadd   x                z
]]
for _ in each(types, signs) do
  rule "x86-[NAME]-load-[TAG]" [[
    fma<T>(FACTOR, l:load!(p), TERM) | fma<T>(l:load!(p), FACTOR, TERM) when l.plain and uses(z) == 1
    => $v[NAME]231[W]_load[Y]{from = l}(z, x, as_address(p))
  ]]
  rule "x86-[NAME]-[TAG]" [[
    fma<T>(FACTOR, y, TERM) | fma<T>(y, FACTOR, TERM) when feature("fma")
    => (uses(z) == 1 and not is_constant(z)) and $v[NAME]231[W][Y](z, x, y) or $v[NAME]213[W][Y](x, y, z)
  ]]
end
