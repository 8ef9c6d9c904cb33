-- Variables of loops.
phase "early"

---Whether one sum has every flag against wrapping that the other has.
---@param sum ldag.Node
---@param other ldag.Node
---@return boolean
local function promises_all(sum, other)
  return (sum.nuw or not other.nuw) and (sum.nsw or not other.nsw)
end

-- An unrolled loop counts its rounds apart from its index, often in just the same steps.
walker "share-counter" {
  on = [[
    step:add(counter:phi!(a, b), #k)
    when (a == step and is_constant(b) or b == step and is_constant(a)) and uses(step) == 2
    when k > 1 and signed(k) > 0
  ]],
  run = function(graph, m)
    local back = m.counter[1] == m.step and 1 or 2
    for _, other in ipairs(m.counter.block:phis(16)) do
      if other ~= m.counter and other[3 - back] == m.counter[3 - back] then
        local step = other[back]
        if step.op == "add" and step[1] == other and step[2] == m.k then
          -- The phi that stays must be poison only where the other is.
          if promises_all(m.step, step) then return graph:add(other, m.k) end
          if promises_all(step, m.step) then return graph:replace(other, m.counter) end
        end
      end
    end
  end,
}

-- The rest works on innermost loops without calls, once their code is final but for selection. It
-- leaves a loop that has more than `most_nodes`, or is sure to end within `short_rounds`.
local most_nodes, short_rounds = 1000, 7

-- A loop whose rounds can be counted in front of it ends in `bdnz`.
target "ppc64le"
pass "count-loops" {
  before = "select",
  builtin = "count_loops",
  with = { most_nodes = most_nodes, short_rounds = short_rounds },
}

-- Addresses that rise in step with a counter are stepped, and not computed anew. What that saves in
-- `usual_rounds` must pay for the code in front of the loop, and `spare_registers` must be left for
-- the values within a round. The columns say what an access can do for nothing: add an offset up to
-- REACH, or its own size up to TIMES; add an index times a power of two up to SCALE, or times its own
-- SIZE; add BOTH; and keep in its base a step up to UPDATE.
for row in
  each [[
  NAME     TARGET   REACH    TIMES  SCALE  SIZE  BOTH  UPDATE
  x86      x86-64   1048576  0      8      0     1     0
  ppc64le  ppc64le  16000    0      1      0     0     16000
  aarch64  aarch64  255      4095   1      1     0     255
  riscv64  riscv64  2047     0      0      0     0     0
]]
do
  target(row.TARGET)
  pass "[NAME]-reduce-strength" {
    before = "select",
    builtin = "reduce_strength",
    with = {
      most_nodes = most_nodes,
      short_rounds = short_rounds,
      usual_rounds = 8,
      spare_registers = 3,
      reach = tonumber(row.REACH),
      scaled_reach = tonumber(row.TIMES),
      largest_scale = tonumber(row.SCALE),
      size_scales = tonumber(row.SIZE),
      index_with_offset = tonumber(row.BOTH),
      update_reach = tonumber(row.UPDATE),
    },
  }
end
