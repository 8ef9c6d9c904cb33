-- Ways to decide a formula with floats, whose circuits are large: one multiplier of doubles is mostly
-- more than Z3 can search.
local floats = require "ldag.prove.floats"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

local all, any, equal, implies = term.all, term.any, term.equal, term.implies

-- An attempt that is one of several gets this part of a query's time.
local SHARE = 4

---@param formula ldag.prove.Term
---@return ldag.prove.Term[] operations of Z3's theory, operands first
local function roundings_in(formula)
  local found, seen = {}, {}
  local function visit(x)
    seen[x] = true
    for _, operand in ipairs(x) do
      if operand.floats and not seen[operand] then visit(operand) end
    end
    if term.is_applied(x) then table.insert(found, x) end
  end
  visit(formula)
  return found
end

---@param first ldag.prove.Term
---@param second ldag.prove.Term with the same operation
---@return ldag.prove.Term
local function have_equal_operands(first, second)
  local function agree(one, other)
    return first[one] and equal(first[one], second[other]) or term.TRUE
  end
  local commutes = first.op:find "fp%.add" or first.op:find "fp%.mul"
  local exchanged = commutes and all(agree(1, 2), agree(2, 1)) or term.FALSE
  if first.op:find "fp%.fma" then
    -- The first factor carries the sign of the product.
    local function signed(sign, size)
      return term.concat(term.extract(sign, sign.bits - 1, 1), term.resize(size, size.bits - 1))
    end
    local are_swapped = all(
      equal(first[1], signed(second[1], second[2])),
      equal(first[2], signed(second[2], second[1]))
    )
    exchanged = all(are_swapped, agree(3, 3))
  end
  return any(all(agree(1, 1), agree(2, 2), agree(3, 3)), exchanged)
end

---A weaker formula, in which a rounding operation is some function that passes NaNs on.
---@param case ldag.prove.Case
---@param formula ldag.prove.Term
---@return ldag.prove.Term
local function without_roundings(case, formula)
  local roundings, results = roundings_in(formula), {}
  for index, rounding in ipairs(roundings) do
    for _, operand in ipairs(not rounding.op:find "unsigned" and rounding or {}) do
      formula = all(formula, implies(floats.is_nan(operand), floats.is_nan(rounding)))
    end
    for _, other in ipairs { table.unpack(roundings, 1, index - 1) } do
      if other.op == rounding.op and other[1].bits == rounding[1].bits then
        formula =
          all(formula, implies(have_equal_operands(rounding, other), equal(rounding, other)))
      end
    end
    results[rounding] = case:variable(rounding.bits)
  end
  return term.substitute(formula, results)
end

---A stronger formula, in which each unknown float is one of a small format.
---@param refinement ldag.prove.Refinement
---@param formula ldag.prove.Term
---@param format fun(bits: integer, variable: function): ldag.prove.Term
---@return ldag.prove.Term
local function in_small_format(refinement, formula, format)
  local case, values, pinned = refinement.case, {}, term.TRUE
  local function variable(bits)
    return case:variable(bits)
  end
  for _, node in ipairs(case.nodes) do
    for _, lane in ipairs(types.is_float(node.type) and refinement.evaluator:value(node) or {}) do
      if lane.bits.name and not values[lane.bits] then
        values[lane.bits] = format(lane.bits.bits, variable)
        pinned = all(pinned, equal(lane.bits, values[lane.bits]))
      end
    end
  end
  return all(pinned, term.substitute(formula, values))
end

---After "sat", the process has a model of the formula.
---@param refinement ldag.prove.Refinement
---@param query ldag.prove.Query without bound variables
---@return ldag.prove.Answer
return function(refinement, query)
  local process, formula = refinement.case.process, query.formula
  local function try(other)
    return (process:check { formula = other, seconds = query.seconds / SHARE, known = query.known })
  end
  local quick = formula.floats and try(without_roundings(refinement.case, formula))
    or process:check(query)
  if quick == "unsat" then return quick end
  for _, format in ipairs(floats.small_formats) do
    if try(in_small_format(refinement, formula, format)) == "sat" then return "sat" end
  end
  return (process:check(query))
end
