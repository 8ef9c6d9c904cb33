-- Conversions between lanes of two widths, which lowering has taken apart and put together again.
-- These rules come before those for any shuffle.
local variants = require "ldag.targets.x86-64.variants"

target "x86-64"
phase "select"

define.pattern "x86_pair(a, b)" [[
  r:shufflevector(scalar_to_vector(a), scalar_to_vector(b), _)
  when source_lane(r, width(r), 0) == 0 and source_lane(r, width(r), 1) == lanes(r)
]]
for fill in
  variants.of(variants.table [[
    wider   narrower  lane   widen     narrow
    fpext   fptrunc   float  cvtps2pd  cvtpd2ps
    sitofp  fptosi    i32    cvtdq2pd  cvttpd2dq
  ]])
do
  rule(fill "x86-[wider]-low-pair")(fill [[
    x86_pair([wider]<double>(extractelement(x<4 x [lane]>, 0)), [wider](extractelement(x, 1)))
    => $[widen](x)
  ]])
  rule(fill "x86-[wider]-high-pair")(fill [[
    x86_pair([wider]<double>(extractelement(x<4 x [lane]>, 2)), [wider](extractelement(x, 3)))
    => $[widen]($pshufd(x, x86_high_quadword()))
  ]])
  -- An i32 also carries a lane of 8 or 16 bits, so its type does not tell the width of the lanes.
  rule(fill "x86-[narrower]-pair")(fill [[
    s:x86_pair([narrower]<[lane]>(extractelement(x<2 x double>, 0)), [narrower](extractelement(x, 1)))
    when width(s) == 32 and source_lane(s, 64, 1) == -1 => $[narrow](x)
  ]])
end
