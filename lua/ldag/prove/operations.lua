-- What an integer operation does to one lane: core/graph/evaluate.c, on terms.
local number = require "ldag.prove.number"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

local all, any, no, equal, is = term.all, term.any, term.no, term.equal, term.is
local choice, constant, resize, shift = term.choice, term.constant, term.resize, term.shift
local is_negative, FALSE = term.is_negative, term.FALSE

---Gives the bits of the result and, if it can be poison for operands that are not, when it is.
---@alias ldag.prove.Operation fun(node: ldag.prove.Node, ...: ldag.prove.Term): ldag.prove.Term, ldag.prove.Term?

---@type table<string, ldag.prove.Operation>
local operations = {}

---@param node ldag.prove.Node
---@param name string
---@param broken ldag.prove.Term
---@return ldag.prove.Term
local function promise(node, name, broken)
  return all(node.flags[name] or FALSE, broken)
end

---An amount as far as it matters, and whether it is too large.
---@param y ldag.prove.Term
---@return ldag.prove.Term
---@return ldag.prove.Term
local function amount_of(y)
  return resize(y, term.length(y.bits - 1)), no(term.below(y, y.bits))
end

---Whether `x` has a one among those `amount` bits that the shift `op` does not reach from outside.
---@param op "bvshl"|"bvlshr" the first for the low bits, and the second for the high
---@param x ldag.prove.Term
---@param amount ldag.prove.Term
---@return ldag.prove.Term
local function has_edge_bits(op, x, amount)
  return no(is(term.band(x, term.complement(shift(op, constant(-1, x.bits), amount))), 0))
end

---Each says whether the true result does not fit.
---@type table<string, fun(x: ldag.prove.Term, y: ldag.prove.Term, is_signed: boolean): ldag.prove.Term>
local overflows = {}

function overflows.add(x, y, is_signed)
  local sum = term.add(x, y)
  if not is_signed then return term.less(sum, x) end
  return is_negative(term.band(term.bxor(sum, x), term.bxor(sum, y)))
end

function overflows.sub(x, y, is_signed)
  if not is_signed then return term.less(x, y) end
  return is_negative(term.band(term.bxor(term.subtract(x, y), x), term.bxor(x, y)))
end

---@param x ldag.prove.Term
---@param y ldag.prove.Term
---@param is_signed boolean
---@return ldag.prove.Term
local function high_product(x, y, is_signed)
  local bits = x.bits --[[@as integer]]
  local product = term.multiply(resize(x, 2 * bits, is_signed), resize(y, 2 * bits, is_signed))
  return term.extract(product, bits, bits)
end

function overflows.mul(x, y, is_signed)
  local fill = is_signed and shift("bvashr", term.multiply(x, y), x.bits - 1) or constant(0, x.bits)
  return no(equal(high_product(x, y, is_signed), fill))
end

function overflows.shl(x, y, is_signed)
  local lost = is_signed and term.bxor(x, shift("bvshl", x, 1)) or x
  return has_edge_bits("bvlshr", lost, (amount_of(y)))
end

local wrapping = { add = term.add, sub = term.subtract, mul = term.multiply }

function wrapping.shl(x, y)
  local amount, too_far = amount_of(y)
  return shift("bvshl", x, amount), too_far
end

for name, compute in pairs(wrapping) do
  local overflow = overflows[name]
  operations[name] = function(node, x, y)
    local bits, poison = compute(x, y)
    for _, flag in ipairs { "nuw", "nsw" } do
      if node.flags[flag] then
        poison = any(poison or FALSE, promise(node, flag, overflow(x, y, flag == "nsw")))
      end
    end
    return bits, poison
  end
  for letter, is_signed in pairs { u = false, s = true } do
    operations[letter .. name .. "_overflow"] = function(_, x, y)
      return term.mask(overflow(x, y, is_signed), 1)
    end
    operations[letter .. name .. "_sat"] = function(_, x, y)
      local bits, poison = compute(x, y)
      local limit = constant(name == "sub" and 0 or -1, x.bits)
      if is_signed then
        local largest = shift("bvlshr", constant(-1, x.bits), 1)
        limit = term.bxor(largest, term.mask(is_negative(x), x.bits))
      end
      return choice(overflow(x, y, is_signed), limit, bits), poison
    end
  end
end
operations.ptradd = operations.add

for name, op in pairs { lshr = "bvlshr", ashr = "bvashr" } do
  operations[name] = function(node, x, y)
    local amount, too_far = amount_of(y)
    return shift(op, x, amount),
      any(too_far, promise(node, "exact", has_edge_bits("bvshl", x, amount)))
  end
end

---@param is_negated ldag.prove.Term
---@param x ldag.prove.Term
---@return ldag.prove.Term
local function with_sign(is_negated, x)
  return choice(is_negated, term.negate(x), x)
end

-- A signed division is an unsigned one of the sizes, so that a rule may go from one to the other.
for letter, is_signed in pairs { u = false, s = true } do
  local function divide(x, y)
    local below_x, below_y =
      is_signed and is_negative(x) or FALSE, is_signed and is_negative(y) or FALSE
    local size_x, size_y = with_sign(below_x, x), with_sign(below_y, y)
    local rest = term.divide("bvurem", size_x, size_y)
    return with_sign(no(equal(below_x, below_y)), term.divide("bvudiv", size_x, size_y)),
      rest,
      below_x
  end
  operations[letter .. "div"] = function(node, x, y)
    local quotient, rest = divide(x, y)
    return quotient, promise(node, "exact", no(is(rest, 0)))
  end
  -- Z3 does not find x % y = x - x / y * y by itself, beyond a few bits.
  operations[letter .. "rem"] = function(node, x, y)
    local quotient, rest, is_below = divide(x, y)
    if node.has_quotient then return term.subtract(x, term.multiply(quotient, y)) end
    return with_sign(is_below, rest)
  end
end

---@param high ldag.prove.Term
---@param low ldag.prove.Term
---@param amount ldag.prove.Term
---@param leftwards boolean
---@return ldag.prove.Term
local function funnel(high, low, amount, leftwards)
  local bits = high.bits --[[@as integer]]
  if bits == 1 then return leftwards and high or low end
  if bits & bits - 1 ~= 0 then amount = term.divide("bvurem", amount, constant(bits, bits)) end
  local near = resize(resize(amount, term.length(bits - 1)), term.length(bits))
  local far = term.subtract(constant(bits, near.bits), near)
  return term.bor(
    shift("bvshl", high, leftwards and near or far),
    shift("bvlshr", low, leftwards and far or near)
  )
end

for letter, leftwards in pairs { l = true, r = false } do
  operations["rot" .. letter] = function(_, x, y)
    return funnel(x, x, y, leftwards)
  end
  operations["fsh" .. letter] = function(_, x, y, z)
    return funnel(x, y, z, leftwards)
  end
end

function operations.band(_, x, y)
  return term.band(x, y)
end

-- Z3 regroups sums at no cost, and searches long for how one of them is a disjoint `bor`.
function operations.bor(node, x, y)
  local is_sum = node.is_sum and node.flags.disjoint or FALSE
  return choice(is_sum, term.add(x, y), term.bor(x, y)),
    promise(node, "disjoint", no(is(term.band(x, y), 0)))
end

function operations.bxor(_, x, y)
  return term.bxor(x, y)
end

local tests = {
  eq = equal,
  ne = function(x, y)
    return no(equal(x, y))
  end,
}

for letter, is_signed in pairs { u = false, s = true } do
  for name, form in pairs { lt = {}, gt = { swap = 1 }, ge = { no = 1 }, le = { swap = 1, no = 1 } } do
    tests[letter .. name] = function(x, y)
      local less = term.less(form.swap and y or x, form.swap and x or y, is_signed)
      return form.no and no(less) or less
    end
  end
  operations[letter .. "min"] = function(_, x, y)
    return choice(term.less(x, y, is_signed), x, y)
  end
  operations[letter .. "max"] = function(_, x, y)
    return choice(term.less(x, y, is_signed), y, x)
  end
  operations[letter .. "mulh"] = function(_, x, y)
    return high_product(x, y, is_signed)
  end
end

for name, test in pairs(tests) do
  operations[name] = function(node, x, y)
    return term.mask(test(x, y), types.bits(node.type))
  end
end

function operations.abs(node, x)
  local size = choice(is_negative(x), term.negate(x), x)
  return size, promise(node, "nsw", is_negative(size))
end

for name, leading in pairs { ctlz = true, cttz = false } do
  operations[name] = function(node, x)
    return resize(term.count_zeros(x, leading), x.bits), promise(node, "zero_poison", is(x, 0))
  end
end

function operations.ctpop(_, x)
  return resize(term.count_ones(x), x.bits)
end

for name, unit in pairs { bswap = 8, bitreverse = 1 } do
  operations[name] = function(_, x)
    local result = term.extract(x, 0, unit)
    for from = unit, x.bits - 1, unit do
      result = term.concat(result, term.extract(x, from, unit))
    end
    return result
  end
end

---@param node ldag.prove.Node
---@param x ldag.prove.Term
---@param is_signed boolean
---@return ldag.prove.Term
local function extend_field(node, x, is_signed)
  local spare = number.operations.subtract(number.literal(x.bits), assert(node.field))
  local amount = number.at(spare, term.length(x.bits))
  return shift(is_signed and "bvashr" or "bvlshr", shift("bvshl", x, amount), amount)
end

function operations.sext_inreg(node, x)
  return extend_field(node, x, true)
end

for name, is_signed in pairs { assert_zext = false, assert_sext = true } do
  operations[name] = function(node, x)
    return x, no(equal(extend_field(node, x, is_signed), x))
  end
end

function operations.zext(node, x)
  return resize(x, types.bits(node.type)), promise(node, "nneg", is_negative(x))
end
operations.inttoptr, operations.ptrtoint = operations.zext, operations.zext
operations.vscale = operations.zext

function operations.sext(node, x)
  return resize(x, types.bits(node.type), true)
end

function operations.trunc(node, x)
  local narrow = resize(x, types.bits(node.type))
  return narrow,
    any(
      promise(node, "nuw", no(equal(resize(narrow, x.bits), x))),
      promise(node, "nsw", no(equal(resize(narrow, x.bits, true), x)))
    )
end

return operations
