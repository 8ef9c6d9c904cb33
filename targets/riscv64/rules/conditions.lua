-- Compares, branches and selects. Extension by the sign keeps both orders, so widths do not matter.
target "riscv64"
phase "select"

-- The machine has six tests. The others have their operands exchanged.
local tests = [[
  OP   TEST  OPPOSITE  OPERANDS
  eq   eq    ne        x, RIGHT
  ne   ne    eq        x, RIGHT
  slt  lt    ge        x, RIGHT
  sge  ge    lt        x, RIGHT
  ult  ltu   geu       x, RIGHT
  uge  geu   ltu       x, RIGHT
  sgt  lt    ge        RIGHT, x
  sle  ge    lt        RIGHT, x
  ugt  ltu   geu       RIGHT, x
  ule  geu   ltu       RIGHT, x
]]
-- A select overwrites one of its arms, so it keeps one that nothing else needs.
define "is_spent(x)" [[ is_constant(x) or uses(x) == 1 ]]

---@param rows string|ldag.Row[] the `NAME`, the pattern `CONDITION`, and how it is tested
---@param ... string|ldag.Row[]
local function readers(rows, ...)
  for _ in each(rows, ...) do
    rule "riscv64-branch-[NAME]" [[ br(CONDITION) => $b[TEST](OPERANDS) ]]
    rule "riscv64-select-zero-[NAME]" [[ select(CONDITION, a, 0) => $keep_if_[TEST](a, undef, OPERANDS) ]]
    rule "riscv64-select-true-[NAME]" [[
      select(CONDITION, a, b) when is_integer(a) and is_spent(a) and not is_spent(b)
      => $keep_if_[TEST](a, b, OPERANDS)
    ]]
    rule "riscv64-select-[NAME]" [[
      select(CONDITION, a, b) when is_integer(a) => $keep_if_[OPPOSITE](b, a, OPERANDS)
    ]]
  end
end

rule "riscv64-branch-not" [[ br(bnot(c)) => $beq(c, undef) ]]
rule "riscv64-select-not" [[ select(bnot<i1>(c), a, b) => select(c, b, a) ]]
-- No register holds poison, so these need not guard against it as a combine must.
rule "riscv64-select-and" [[ select<i1>(c, a, false) => $and(c, a) ]]
rule "riscv64-select-or" [[ select<i1>(c, true, b) => $or(c, b) ]]

readers [[
  NAME          CONDITION              TEST  OPPOSITE  OPERANDS
  nonnegative   sgt(x<i32 | i64>, -1)  ge    lt        x, undef
  not-positive  slt(x<i32 | i64>, 1)   ge    lt        undef, x
]]
readers(
  tests,
  [[
  NAME       CONDITION            RIGHT
  [OP]-zero  OP(x<i32 | i64>, 0)  undef
  [OP]       OP(x<i32 | i64>, y)  y
]]
)
readers { { NAME = "bit", CONDITION = "c<i1>", TEST = "ne", OPPOSITE = "eq", OPERANDS = "c, undef" } }
rule "riscv64-select-float" [[ select(c<i1>, a, b) => $keep_float_if(a, b, c) ]]

-- As values. Two are equal if what tells them apart is zero.
for _ in
  each [[
  NAME       RIGHT  DIFFERENCE
  zero       0      x
  immediate  #c     $xori(x, signed(c))
  register   y      $xor(x, y)
]]
do
  rule "riscv64-eq-[NAME]" [[ eq(x<i32 | i64>, RIGHT) => $sltiu(DIFFERENCE, 1) ]]
  rule "riscv64-ne-[NAME]" [[ ne(x<i32 | i64>, RIGHT) => $sltu(undef, DIFFERENCE) ]]
end
rule "riscv64-positive" [[ sgt(x<i32 | i64>, 0) => $slt(undef, x) ]]
for _ in each { { S = "s", U = "" }, { S = "u", U = "u" } } do
  rule "riscv64-[S]lt-immediate" [[ [S]lt(x<i32 | i64>, #c) => $slti[U](x, signed(c)) ]]
  rule "riscv64-[S]lt" [[ [S]lt(x<i32 | i64>, y) | [S]gt(y, x<i32 | i64>) => $slt[U](x, y) ]]
  rule "riscv64-[S]ge" [[ [S]ge(x<i32 | i64>, y) | [S]le(y, x<i32 | i64>) => $xori($slt[U](x, y), 1) ]]
end

rule "riscv64-jump-table" [[ jump_table(index) => $jump_table(index) ]]
rule "riscv64-jump-indirect" [[ indirectbr(address) => $jr(address) ]]
