-- Addresses, loads, stores and atomic operations.
--
-- These load late, so a rule that folds an access into another operation comes before that
-- operation's own.
target "aarch64"
phase "select"

rule "aarch64-symbol" [[ @g when arm_is_near(g) => $symbol_address(0, g) ]]
rule "aarch64-symbol-through-got" [[ @g when g.thread_model == 0 => $got_address(g) ]]
rule "aarch64-thread-local-exec" [[ @g when g.thread_model == 4 => $tls_local_exec(g) ]]
rule "aarch64-thread-initial-exec" [[ @g when g.thread_model == 3 => $tls_initial_exec(g) ]]
rule "aarch64-thread-dynamic" [[ @g => $tls_dynamic(g) ]]
rule "aarch64-slot" [[ s:frame_slot() => $frame_address(0, s) ]]
rule "aarch64-block" [[ b:block_address() => $symbol_address(0, b) ]]
rule "aarch64-pool" [[ p:pool_address(_) => $symbol_address(0, p) ]]

-- An access that acquires or releases has an instruction of its own, which takes only an integer and a
-- plain address.
define "arm_is_ordered(a, n)" [[ a.ordering >= 3 and a.bits == n ]]
for _ in each "BITS in 8 16 32 64" do
  rule "aarch64-ldar[BITS]" [[
    a:(load | zload | xload)<i32 | i64>(p) when arm_is_ordered(a, BITS) => $ldar[BITS]{from = a}(p)
  ]]
  rule "aarch64-stlr[BITS]" [[ a:store(x<i32 | i64>, p) when arm_is_ordered(a, BITS) => $stlr[BITS]{from = a}(x, p) ]]
end
for _ in each "BITS in 8 16 32" do
  rule "aarch64-ldar[BITS]-signed" [[
    a:sload(p) when arm_is_ordered(a, BITS) => $sbfmx($ldar[BITS]{from = a}(p), 0, BITS - 1)
  ]]
end
for _ in each {
  { T = "float", BITS = 32, F = "s", G = "w" },
  { T = "double", BITS = 64, F = "d", G = "x" },
} do
  rule "aarch64-ldar-[T]" [[ a:load<T>(p) when arm_is_ordered(a, BITS) => $fmov[F][G]($ldar[BITS]{from = a}(p)) ]]
  rule "aarch64-stlr-[T]" [[
    a:store(x<T>, p) when arm_is_ordered(a, BITS) => $stlr[BITS]{from = a}($fmov[G][F](x), p)
  ]]
end

define.pattern "arm_sum(p, i)" [[ (ptradd | add)(p, i) | bor{disjoint}(p, i) ]]
define.pattern "arm_uxtw(i)" [[ zext(i<i32>) | band(i, 0xffffffff) ]]
define.pattern "arm_sxtw(i)" [[ sext(i<i32>) | sext_inreg{bits = 32}(i) ]]
define "arm_reaches(a, p, d, log)" [[
  a.plain and (op(p) == frame_slot or fits_signed(d, 9) or d % (1 << log) == 0 and d >= 0 and d >> log < 4096)
]]
-- In a loop, the address of a symbol is better kept in a register.
define "arm_by_page(a, g)" [[ arm_is_near(g) and loop_depth(a) == 0 ]]

-- Only a plain access may be joined with its neighbour, which the templates do.
-- A sum from another block may have been hoisted out of a loop. Taking it apart would keep two values
-- alive in place of one.
local modes = [[
  MODE           ADDRESS                              NEEDS                                   SUFFIX   AT
  symbol-offset  arm_sum(@g, #d)                      when arm_by_page(a, g)                  _symbol  signed(d), g
  symbol         @g                                   when arm_by_page(a, g)                  _symbol  0, g
  alone          p                                    when not a.plain                        _alone   p
  offset         arm_sum(p, #d)                       when arm_reaches(a, p, signed(d), LOG)  -        signed(d), p
  uxtw-scaled    s:arm_sum(p, shl(arm_uxtw(i), LOG))  when same_block(a, s)                   _uxtw    p, i, 1
  sxtw-scaled    s:arm_sum(p, shl(arm_sxtw(i), LOG))  when same_block(a, s)                   _sxtw    p, i, 1
  scaled         s:arm_sum(p, shl(i, LOG))            when same_block(a, s)                   _lsl     p, i, 1
  uxtw           s:arm_sum(p, arm_uxtw(i))            when same_block(a, s)                   _uxtw    p, i, 0
  sxtw           s:arm_sum(p, arm_sxtw(i))            when same_block(a, s)                   _sxtw    p, i, 0
  indexed        s:arm_sum(p, i)                      when same_block(a, s)                   _lsl     p, i, 0
  plain          p                                    when a.plain                            -        0, p
]]

define.pattern "arm_stored_whole(a, x)" [[ x when a.bits == width(x) ]]
define "arm_moves(a, x, log)" [[
  a.ordering < 3 and (is_vector(x) and log == 4 or not is_vector(x) and a.bits == 8 << log)
]]

for row in
  each(
    [[
  NAME    LOG  LOAD
  ldrbw   0    (zload | xload)<i32 | i64>
  ldrhw   1    (zload | xload)<i32 | i64>
  ldrw    2    (load | zload | xload)<i32 | i64>
  ldrx    3    load<i64>
  ldrsbw  0    sload<i32>
  ldrsbx  0    sload<i64>
  ldrshw  1    sload<i32>
  ldrshx  1    sload<i64>
  ldrswx  2    sload<i64>
  ldrs    2    load<float>
  ldrd    3    load<double>
  ldrq    4    load
]],
    modes
  )
do
  if row.LOG ~= 0 or not row.MODE:find "scaled" then
    rule "aarch64-[NAME]-[MODE]" [[
      a:LOAD(ADDRESS) when arm_moves(a, a, LOG) NEEDS => $[NAME][SUFFIX]{from = a}(AT)
    ]]
  end
end

-- The first lane of a vector is in the same register as a float.
for row in
  each(
    [[
  NAME      LOG  LANE
  ldrs      2    i32 | float
  ldrd      3    i64 | double
]],
    modes
  )
do
  if row.MODE ~= "alone" then
    rule "aarch64-[NAME]-lane-[MODE]" [[
      scalar_to_vector<LANE>(a:load!(ADDRESS)) when a.plain NEEDS
      => $float_as_vector($[NAME][SUFFIX]{from = a}(AT))
    ]]
  end
end

for row in
  each(
    [[
  NAME       STORE  LOG  VALUE                                     X
  strb-zero  strbw  0    x:0                                       undef
  strh-zero  strhw  1    x:0                                       undef
  strw-zero  strw   2    x:(0 | 0.0)                               undef
  strx-zero  strx   3    x:(0 | 0.0)                               undef
  strs-lane  strs   2    x:extractelement!(v<i32 | float>, 0)      $vector_as_float(v)
  strd-lane  strd   3    x:extractelement!(v<i64 | double>, 0)     $vector_as_float(v)
  strb       strbw  0    x<i32 | i64>                              x
  strh       strhw  1    x<i32 | i64>                              x
  strw       strw   2    x<i32 | i64>                              x
  strx       strx   3    x<i64>                                    x
  strs       strs   2    x<float>                                  x
  strd       strd   3    x<double>                                 x
  strq       strq   4    arm_stored_whole(a, x)                    x
]],
    modes
  )
do
  if row.LOG ~= 0 or not row.MODE:find "scaled" then
    rule "aarch64-[NAME]-[MODE]" [[
      a:store(VALUE, ADDRESS) when arm_moves(a, x, LOG) NEEDS => $[STORE][SUFFIX]{from = a}(X, AT)
    ]]
  end
end

for _ in each "NAME in xchg add sub and nand or xor smin smax umin umax" do
  rule "aarch64-atomic-[NAME]" [[ a:atomic_[NAME](p, x) => $atomic_[NAME]{from = a}(p, x) ]]
end
rule "aarch64-cmpxchg" [[ a:cmpxchg(p, expected, x) => $cmpxchg{from = a}(p, expected, x) ]]
rule "aarch64-cmpxchg-wide" [[
  a:cmpxchg<2 x i64>(p, old, new) => $cmpxchg_pair{from = a}(p,
    extract<i64>(old, 0), extract<i64>(old, 1),
    extract<i64>(new, 0), extract<i64>(new, 1))
]]
rule "aarch64-atomic-load-wide" [[ a:atomic_load(p) => $atomic_load_pair{from = a}(p) ]]
