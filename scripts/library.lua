-- Calls of the C library that are shorter in place.
phase "early"

-- The bits in which two blocks differ, in one piece of the type `t`.
define "differ(p, q, t, offset)" [[ bxor(load<t>(ptradd(p, offset)), load<t>(ptradd(q, offset))) ]]

-- `bcmp` says only whether blocks differ. Pieces may overlap, so two cover up to twice their size.
local sizes = [[
  LEAST  MOST  T    DIFFERENCE
  1      1     i8   FIRST
  2      2     i16  FIRST
  3      3     i16  bor(FIRST, differ(p, q, T, 1))
  4      4     i32  FIRST
  5      7     i32  bor(FIRST, differ(p, q, T, n - 4))
  8      8     i64  FIRST
  9      16    i64  bor(FIRST, differ(p, q, T, n - 8))
  17     24    i64  bor(bor(FIRST, differ(p, q, T, 8)), differ(p, q, T, n - 8))
  25     32    i64  bor(bor(bor(FIRST, differ(p, q, T, 8)), differ(p, q, T, 16)), differ(p, q, T, n - 8))
]]
for _ in each(sizes, { FIRST = "differ(p, q, T, 0)" }) do
  rule "inline-bcmp-[MOST]" [[
    call<i32>(@g, p<ptr>, q<ptr>, #n)
    when n >= LEAST and n <= MOST and is_library(g, "bcmp") and (n <= 8 or not optimize_size)
    => zext<i32>(ne(DIFFERENCE, 0))
  ]]
end

-- Blocks are in the order of the numbers that have their first byte highest.
for _ in each "BYTES in 2 4 8" do
  rule "inline-memcmp-[BYTES]" [[
    call<i32>(@g, p<ptr>, q<ptr>, BYTES) when is_library(g, "memcmp") and not big_endian
    local a = bswap(load<int(8 * BYTES)>(p)) local b = bswap(load<int(8 * BYTES)>(q))
    => sub(zext<i32>(ugt(a, b)), zext<i32>(ult(a, b)))
  ]]
end

-- `sqrt` is an instruction, except that a negative number sets `errno`. Only that case calls.
pass "inline-square-roots" {
  after = "guess-odds",
  code_only = true,
  on = [[
    call(@g, x<float | double>)
    when is_library(g, "sqrt") and width(x) == 64 or is_library(g, "sqrtf") and width(x) == 32
    when not is_vector(x) and legal(sqrt, type(x)) and not optimize_size
  ]],
  run = function(graph, m)
    local call, head = graph.root, graph.root.block
    if call.type ~= m.x.type or call.must_tail then return end
    local rest = graph:after(call):split()
    local calling, negative = graph:split(call), graph:block { cold = true }
    local root = graph:at(head):sqrt(m.x)
    graph:br(graph:folt(m.x, 0), negative, rest)
    graph:at(negative):br(calling)
    local result = graph:phi(rest, call.type)
    graph:replace(call, result)
    graph:incoming(result, head, root)
    graph:incoming(result, calling, call)
  end,
}
