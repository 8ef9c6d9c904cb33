-- Moving lanes into, out of and between vector registers. A lane of 8 or 16 bits travels in an i32.
-- An index that is out of range gives poison, so any lane will do for it.
local notation = require "ldag.targets.aarch64.notation"

target "aarch64"
phase "select"

local sizes = notation.lanes

for size in each(sizes) do
  for _ in each { ANY = size.F and "V | F" or "V" } do
    rule "aarch64-ld1r.[A]" [[
      splat<ANY>(a:(load | zload | sload | xload)!(p)) when a.plain and a.bits == BITS => $ld1r.[A]{from = a}(p)
    ]]
    rule "aarch64-dup.[A]-lane" [[
      (splat | scalar_to_vector)<ANY>(extractelement(v<ANY>, #k)) => $dup.[A]_lane(v, k % N)
    ]]
    rule "aarch64-ins.[E]-lane" [[
      insertelement<ANY>(v, extractelement(w<ANY>, #j), #k) => $ins.[E]_lane(v, k % N, w, j % N)
    ]]
  end
  rule "aarch64-dup.[A]" [[ (splat | scalar_to_vector)<V>(x) => $dup.[A](x) ]]
  rule "aarch64-ins.[E]" [[ insertelement<V>(v, x, #k) => $ins.[E](v, k % N, x) ]]
  rule "aarch64-umov.[E]" [[ extractelement(v<V>, #k) => $umov.[E](v, k % N) ]]
  if size.F then
    rule "aarch64-float-as-lane.[E]" [[ scalar_to_vector<F>(x) => $float_as_vector(x) ]]
    rule "aarch64-dup.[A]-float" [[ splat<F>(x) => $dup.[A]_float(x) ]]
    rule "aarch64-ins.[E]-float" [[ insertelement<F>(v, x, #k) => $ins.[E]_float(v, k % N, x) ]]
    rule "aarch64-lane-as-float.[E]" [[ extractelement(v<F>, 0) => $vector_as_float(v) ]]
    rule "aarch64-dup.[E]" [[ extractelement(v<F>, #k) => $dup.[E](v, k % N) ]]
  end
end

-- Shuffles. `source_lane` sees a shuffle at any lane size, and gives -1 for a lane that may be anything.

for index = #sizes, 1, -1 do
  for size in each(sizes[index]) do
    rule "aarch64-dup.[A]-shuffle" [[
      s:shufflevector(x, _, _) local k = max(source_lane(s, BITS, 0), source_lane(s, BITS, 1))
      when k >= 0 local shufflevector(_, _, [k for i < N]<T>) = s => $dup.[A]_lane(x, k)
    ]]
    for row in each(notation.permutations) do
      -- With two lanes, the others are the same as these.
      if size.N > 2 or row.NAME:find "zip" then
        rule "aarch64-[NAME].[A]" [[ shufflevector(x, y, [SOURCE for i < N]<T>) => $[NAME].[A](x, y) ]]
        rule "aarch64-[NAME].[A]-swapped" [[
          shufflevector(x, y, [(SOURCE + N) % (2 * N) for i < N]<T>) => $[NAME].[A](y, x)
        ]]
        rule "aarch64-[NAME].[A]-same" [[ shufflevector(x, _, [SOURCE % N for i < N]<T>) => $[NAME].[A](x, x) ]]
      end
    end
    for row in each "WHOLE in 16 32 64" do
      if size.BITS < row.WHOLE then
        rule "aarch64-rev[WHOLE].[A]" [[
          shufflevector(x, _, [i ~ (WHOLE // BITS - 1) for i < N]<T>) => $rev[WHOLE].[A](x)
        ]]
      end
    end
  end
end

for _ in
  each [[
  NAME     PERIOD  FROM  OPERANDS
  ext      32      0     x, y
  swapped  32      16    y, x
  same     16      0     x, x
]]
do
  rule "aarch64-ext-[NAME]" [[
    shufflevector(x, y, [k, (k + i + 1) % PERIOD for i < 15]<i8>) => $ext.16b(OPERANDS, k - FROM)
  ]]
end

-- All lanes but one stay where they are.
for size in each { sizes[4], sizes[3] } do
  for lane = 0, size.N - 1 do
    for _ in each({ K = lane }, { { BASE = 0, KEPT = "x" }, { BASE = size.N, KEPT = "y" } }) do
      rule "aarch64-ins.[E]-[K]-of-[KEPT]" [[
        s:shufflevector(x, y, _) local j = source_lane(s, BITS, K) when j >= 0
        local shufflevector(_, _, [(i == K and j or BASE + i) for i < N]<T>) = s
        => $ins.[E]_lane(KEPT, K, j < N and x or y, j % N)
      ]]
    end
  end
end

-- A table gives zero, or keeps the old byte, for an index past its end.
rule "aarch64-tbl" [[
  s:shufflevector(x, _, _) when all(source_lane(s, 8, i) < 16 for i < 16)
  => $tbl.16b(x, [source_lane(s, 8, i) % 16 for i < 16]<i8>)
]]
rule "aarch64-tbx" [[
  s:shufflevector(x, y, _)
  => $tbx.16b(
    $tbl.16b(x, [source_lane(s, 8, i) % 16 for i < 16]<i8>),
    y,
    [(source_lane(s, 8, i) + 16) % 32 for i < 16]<i8>)
]]
