-- Conversions between lanes of two widths, which lowering has taken apart and put together again.
-- These rules come before those for any shuffle.
target "x86-64"
phase "select"

define.pattern "x86_pair(a, b)" [[
  r:shufflevector(scalar_to_vector(a), scalar_to_vector(b), _)
  when source_lane(r, width(r), 0) == 0 and source_lane(r, width(r), 1) == lanes(r)
]]
for _ in
  each [[
  WIDER   NARROWER  LANE   WIDEN     NARROW
  fpext   fptrunc   float  cvtps2pd  cvtpd2ps
  sitofp  fptosi    i32    cvtdq2pd  cvttpd2dq
]]
do
  rule "x86-[WIDER]-low-pair" [[
    x86_pair(WIDER<double>(extractelement(x<4 x LANE>, 0)), WIDER(extractelement(x, 1)))
    => $[WIDEN](x)
  ]]
  rule "x86-[WIDER]-high-pair" [[
    x86_pair(WIDER<double>(extractelement(x<4 x LANE>, 2)), WIDER(extractelement(x, 3)))
    => $[WIDEN]($pshufd(x, x86_high_quadword()))
  ]]
  -- An i32 also carries a lane of 8 or 16 bits, so its type does not tell the width of the lanes.
  rule "x86-[NARROWER]-pair" [[
    s:x86_pair(NARROWER<LANE>(extractelement(x<2 x double>, 0)), NARROWER(extractelement(x, 1)))
    when width(s) == 32 and source_lane(s, 64, 1) == -1 => $[NARROW](x)
  ]]
end
