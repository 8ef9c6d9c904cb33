-- Phis that come round a loop. Terms stay without cycles: such a phi has its first value as both its
-- operands, and the term that it takes from the round before as its `next`.
local cycles = {}

local CYCLE_PERCENT = 25

---@param term ldag.test.Term
---@param wanted ldag.test.Term
---@param seen? table<ldag.test.Term, true>
---@return boolean
local function reaches(term, wanted, seen)
  seen = seen or {}
  if term == wanted or seen[term] then return term == wanted end
  seen[term] = true
  for _, operand in ipairs(term) do
    if reaches(operand, wanted, seen) then return true end
  end
  return false
end

---Also puts in place the terms that guards have made `same_as` others.
---@param case ldag.test.Case
---@return ldag.test.Term[] terms in no order
local function gather(case)
  local terms, seen = { case.root, table.unpack(case.statements) }, {}
  for _, term in ipairs(terms) do
    for index, operand in ipairs(term) do
      term[index] = operand.same_as or operand
      terms[#terms + 1], seen[term[index]] = not seen[term[index]] and term[index] or nil, true
    end
  end
  return terms
end

---Cuts each cycle at a phi.
---@param case ldag.test.Case
function cycles.cut(case)
  for _, term in ipairs(gather(case)) do
    for index = 1, term.op == "phi" and #term == 2 and 2 or 0 do
      if not term.next and reaches(term[index], term) then
        term.next, term[index] = term[index], term[3 - index]
      end
    end
  end
end

---Makes some phis count, and gives some that count a twin, whose value is kept.
---@param case ldag.test.Case
---@param random ldag.test.Random
---@param new_term fun(op: string, ...: ldag.test.Term): ldag.test.Term
function cycles.add(case, random, new_term)
  for _, term in ipairs(gather(case)) do
    local is_free = term.op == "phi" and #term == 2 and term[2].op == "parameter" and not term.next
    if is_free and random:chance(CYCLE_PERCENT) then
      local step = new_term(random:pick { "const", "const", "parameter" })
      term.next, term[2] =
        new_term(random:pick { "add", "add", "sub", "bxor" }, term, step), term[1]
    end
    local step = term.next
    if step and #step == 2 and step[1] == term and random:chance(2 * CYCLE_PERCENT) then
      local twin = new_term("phi", term[1], term[1])
      twin.next, twin.is_kept = new_term(step.op, twin, step[2]), true
      table.insert(case.statements, twin)
    end
  end
end

---Whether a term's value is not there before the loop.
---@param term ldag.test.Term
---@return boolean
function cycles.varies(term)
  for _, operand in ipairs(term) do
    if cycles.varies(operand) then return true end
  end
  return term.next ~= nil
end

return cycles
