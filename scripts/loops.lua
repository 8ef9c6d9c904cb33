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
