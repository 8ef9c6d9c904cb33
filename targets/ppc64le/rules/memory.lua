-- Addresses, loads, stores and atomic operations.
--
-- These load last, so a rule that folds an access into another operation comes before that
-- operation's own.
target "ppc64le"
phase "select"

rule "ppc64le-symbol" [[ @g when near_toc(g) => $symbol_address(0, g) ]]
rule "ppc64le-symbol-through-got" [[ @g when g.thread_model == 0 => $got_address(g) ]]
rule "ppc64le-thread-local-exec" [[ @g when g.thread_model == 4 => $tls_local_exec(g) ]]
rule "ppc64le-thread-initial-exec" [[ @g when g.thread_model == 3 => $tls_initial_exec(g) ]]
-- The linker shortens this where it can.
rule "ppc64le-thread-dynamic" [[ @g => $tls_dynamic(g) ]]
rule "ppc64le-slot" [[ s:frame_slot() => $frame_address(0, s) ]]
rule "ppc64le-block" [[ b:block_address() => $symbol_address(0, b) ]]
rule "ppc64le-pool" [[ p:pool_address(_) => $symbol_address(0, p) ]]

-- In a loop, the address of a symbol is better kept in a register.
define "by_toc(a, g)" [[ near_toc(g) and loop_depth(a) == 0 ]]

local all_modes = [[
  MODE           ADDRESS         NEEDS              SUFFIX   AT
  symbol-offset  ptradd(@g, #d)  when by_toc(a, g)  _symbol  signed(d), g
  symbol         @g              when by_toc(a, g)  _symbol  0, g
  offset         ptradd(p, #d)   -                  -        signed(d), p
  indexed        ptradd(p, i)    -                  x        p, i
  plain          p               -                  -        0, p
]]

-- For the instructions that have no displacement.
local indexed_modes = [[
  MODE     ADDRESS       NEEDS                    SUFFIX  AT
  indexed  ptradd(p, i)  when not is_constant(i)  -       p, i
  plain    p             -                        -       undef, p
]]

---Adds a rule for each way to write an address.
---@param instruction string
---@param pattern string with `ADDRESS` in it, the access as `a`, and clauses
---@param result string with `ACCESS` for the instruction and `AT` for the operands of its address
---@param name? string if it is not the instruction's
local function access(instruction, pattern, result, name)
  local modes = each.spell(instruction):find "x$" and indexed_modes or all_modes
  local parts =
    { NAME = name or instruction, INSTRUCTION = instruction, OLD = pattern, NEW = result }
  for _ in each(modes, parts, { ACCESS = "$[INSTRUCTION][SUFFIX]{from = a}" }) do
    rule "ppc64le-[NAME]-[MODE]" [[ OLD NEEDS => NEW ]]
  end
end

local load, store = "ACCESS(AT)", "ACCESS(x, AT)"

access(
  "lhbrx",
  "lshr(bswap<i32>(a:(load | zload | sload | xload)!(ADDRESS)), 16) when a.bits == 16",
  load
)
access("lwbrx", "bswap<i32>(a:load!(ADDRESS)) when a.bits == 32", load)
access("ldbrx", "bswap<i64>(a:load!(ADDRESS)) when a.bits == 64", load)
access("sthbrx", "a:store(lshr(bswap<i32>(x), 16), ADDRESS) when a.bits == 16", store)
access("stwbrx", "a:store(bswap<i32>(x), ADDRESS) when a.bits == 32", store)
access("stdbrx", "a:store(bswap<i64>(x), ADDRESS) when a.bits == 64", store)

-- An integer on its way to or from a float need not pass through a general register.
local conversions = [[
  OP      LOAD    CONVERT  FROM
  sitofp  lfiwax  fcfid    i32
  uitofp  lfiwzx  fcfidu   i32
  sitofp  lfd     fcfid    i64
]]
for _ in each({ { T = "float", S = "s" }, { T = "double", S = "" } }, conversions) do
  local pattern = "OP<T>(a:load!<FROM>(ADDRESS)) when a.plain"
  access("[LOAD]", pattern, "$[CONVERT][S](ACCESS(AT))", "[OP]-[LOAD]-[T]")
end
access("stfiwx", "a:store(fptosi!<i32>(x), ADDRESS) when a.bits == 32", "ACCESS($fctiwz(x), AT)")

-- Nor need the first lane of a vector.
for _ in each { { BITS = 64, STORE = "stxsdx" }, { BITS = 32, STORE = "stxsiwx" } } do
  local pattern = "a:store(trunc!?(extractelement!<i64>(x, 0)), ADDRESS) when a.bits == BITS"
  access("[STORE]", pattern, "ACCESS($xxpermdi(x, x, 2), AT)")
end

define "moves_integer(a, x, n)" [[ a.bits == n and is_integer(x) and not is_vector(x) ]]
for _ in
  each [[
  BITS  LOAD  STORE
  8     lbz   stb
  16    lhz   sth
  32    lwz   stw
  64    ld    std
]]
do
  access("[LOAD]", "a:(load | zload | xload)(ADDRESS) when moves_integer(a, a, BITS)", load)
  access("[STORE]", "a:store(x, ADDRESS) when moves_integer(a, x, BITS)", store)
end
access("lha", "a:sload(ADDRESS) when a.bits == 16", load)
access("lwa", "a:sload(ADDRESS) when a.bits == 32", load)

define "moves_float(a, x, n)" [[ a.bits == n and is_float(x) and not is_vector(x) ]]
for _ in
  each [[
  BITS  LOAD  STORE
  32    lfs   stfs
  64    lfd   stfd
]]
do
  access("[LOAD]", "a:(load | fload)(ADDRESS) when moves_float(a, a, BITS)", load)
  access("[STORE]", "a:store(x, ADDRESS) when moves_float(a, x, BITS)", store)
end

for _ in each "NAME in xchg add sub and nand or xor smin smax umin umax" do
  rule "ppc64le-atomic-[NAME]" [[ a:atomic_[NAME](p, x) => $atomic_[NAME]{from = a}(p, x) ]]
end
rule "ppc64le-cmpxchg" [[ a:cmpxchg(p, expected, x) => $cmpxchg{from = a}(p, expected, x) ]]
rule "ppc64le-cmpxchg-wide" [[
  a:cmpxchg<2 x i64>(p, old, new) => $cmpxchg_pair{from = a}(p,
    extract<i64>(old, 0), extract<i64>(old, 1),
    extract<i64>(new, 0), extract<i64>(new, 1))
]]
rule "ppc64le-atomic-load-wide" [[ a:atomic_load(p) => $atomic_load_pair{from = a}(p) ]]
