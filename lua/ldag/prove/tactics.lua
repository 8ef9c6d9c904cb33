-- Ways to decide a formula that is too hard for Z3 as it stands. At 64 bits that is nearly any with a
-- product or a quotient of two unknowns.
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

local all, no, equal, less = term.all, term.no, term.equal, term.less

-- An attempt that is one of many gets this part of a query's time.
local SHARE = 8
-- Below this width Z3 needs no help.
local EASY_BITS = 12
local MOST_LISTED_BITS = 8

---@class ldag.prove.Contents
---@field divisions ldag.prove.Term[]
---@field products ldag.prove.Term[] of two unknowns
---@field has_product? boolean
---@field has_arithmetic? boolean that, or a quotient, or both a sum and a shift

---@param case ldag.prove.Case
---@param formula ldag.prove.Term
---@return ldag.prove.Contents
local function contents_of(case, formula)
  local found, seen = { divisions = {}, products = {} }, {}
  local function visit(x)
    seen[x] = true
    for _, operand in ipairs(x) do
      if not seen[operand] then visit(operand) end
    end
    if not x.bits or x.bits <= EASY_BITS then return end
    local is_division = x.op == "bvudiv" or x.op == "bvurem"
    if is_division then table.insert(found.divisions, x) end
    if x.op == "bvmul" and not x[2].value then table.insert(found.products, x) end
    found.has_product = found.has_product or x.op == "bvmul"
  end
  visit(formula)
  found.has_arithmetic = found.has_product or found.divisions[1] ~= nil
  for _, node in ipairs(case.nodes) do
    local is_sum = (node.op == "add" or node.op == "sub") and types.bits(node.type) > EASY_BITS
    found.has_arithmetic = found.has_arithmetic or is_sum and formula.shifts
  end
  return found
end

---A weaker formula, in which a division is some function with a few of its properties.
---@param case ldag.prove.Case
---@param formula ldag.prove.Term
---@param divisions ldag.prove.Term[]
---@return ldag.prove.Term
local function without_divisions(case, formula, divisions)
  local results = {}
  for index, division in ipairs(divisions) do
    local x, y = division[1], division[2]
    local is_less = less(x, y)
    local law = division.op == "bvudiv" and equal(term.is(division, 0), is_less)
      or all(less(division, y), term.implies(is_less, equal(division, x)))
    formula = all(formula, term.any(term.is(y, 0), all(law, no(less(x, division)))))
    for _, other in ipairs { table.unpack(divisions, 1, index - 1) } do
      if other.op == division.op and other.bits == division.bits then
        local agree = all(equal(x, other[1]), equal(y, other[2]))
        formula = all(formula, term.implies(agree, equal(division, other)))
      end
    end
    results[division] = case:variable(division.bits)
  end
  return term.substitute(formula, results)
end

---A weaker formula, in which a product is some commutative function.
---@param case ldag.prove.Case
---@param formula ldag.prove.Term
---@param products ldag.prove.Term[]
---@return ldag.prove.Term
local function without_products(case, formula, products)
  local results = {}
  for index, product in ipairs(products) do
    for _, other in ipairs { table.unpack(products, 1, index - 1) } do
      local bits = math.min(product.bits, other.bits)
      local function agree(x, y)
        return equal(term.resize(x, bits), term.resize(y, bits))
      end
      local straight = all(agree(product[1], other[1]), agree(product[2], other[2]))
      local crossed = all(agree(product[1], other[2]), agree(product[2], other[1]))
      formula = all(formula, term.implies(term.any(straight, crossed), agree(product, other)))
    end
    results[product] = case:variable(product.bits)
  end
  return term.substitute(formula, results)
end

---The values of a constant, if it has only a few, such as the amounts of a shift or the powers of two.
---@param process ldag.prove.Process
---@param assumed ldag.prove.Term
---@param x ldag.prove.Term
---@param seconds number
---@return ldag.prove.Term[]?
local function few_values(process, assumed, x, seconds)
  local bits, values =
    x.bits, --[[@as integer]]
    {}
  if bits <= MOST_LISTED_BITS then
    for value = 0, (1 << bits) - 1 do
      values[value + 1] = term.constant(value, bits)
    end
    return values
  end
  -- Worth listing are those with two runs of ones at most, as a multiplier that is a few shifts has.
  local edges = term.count_ones(term.bxor(x, term.shift("bvshl", x, 1)))
  local has_more = all(assumed, no(term.below(edges, 5)))
  local is_sparse = bits <= 64
    and process:check { formula = has_more, seconds = seconds } == "unsat"
  local listed = is_sparse and process:possible_values(assumed, x, 4 * bits)
  for index, value in ipairs(listed or {}) do
    values[index] = term.constant(value, bits)
  end
  return listed and values or nil
end

---A hard formula is often easy for each value of a constant that has only a few.
---@param case ldag.prove.Case
---@param query ldag.prove.Query
---@param scales? boolean see `term.substitute`
---@return ldag.prove.Answer? answer nil if there is no such constant
local function by_values(case, query, scales)
  for _, node in ipairs(case.nodes) do
    local x = node.constant
    if x and x.op == "zero_extend" then x = x[1] end
    local values = x
      and x.name
      and types.bits(node.type) > EASY_BITS
      and few_values(case.process, case.assumed, x, query.seconds)
    for _, value in ipairs(values or {}) do
      local formula = all(equal(x, value), term.substitute(query.formula, { [x] = value }, scales))
      local answer = case.process:check { formula = formula, seconds = query.seconds }
      if answer ~= "unsat" then return answer end
    end
    if values then return "unsat" end
  end
  return nil
end

---After "sat", the process has a model of the formula.
---@param case ldag.prove.Case
---@param query ldag.prove.Query without bound variables
---@return ldag.prove.Answer
return function(case, query)
  local process, known, contents = case.process, query.known or {}, contents_of(case, query.formula)
  local brief = { formula = query.formula, seconds = query.seconds / SHARE, known = known }
  if contents.divisions[1] or contents.products[2] then
    local weaker = contents.divisions[1]
        and without_divisions(case, query.formula, contents.divisions)
      or without_products(case, query.formula, contents.products)
    if process:check { formula = weaker, seconds = brief.seconds, known = known } == "unsat" then
      return "unsat"
    end
  end
  -- Arithmetic is hopeless until the constants are known; logic is quicker whole.
  local answer, text = process:check(contents.has_arithmetic and brief or query)
  if answer ~= "timeout" or not text then return answer end
  answer = by_values(case, brief, contents.has_product)
    or contents.has_arithmetic and process:check { formula = query.formula, seconds = query.seconds }
    or answer
  known[text] = answer ~= "sat" and answer or nil
  return answer
end
