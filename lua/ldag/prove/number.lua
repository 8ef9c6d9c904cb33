-- The exact numbers of guards: core/match/numbers.c, on terms. A number knows bounds for its value
-- and is only as wide as they demand, since 128-bit circuits are slow to reason about.
--
-- An operation gives its result and, if it can lack one, the condition under which it has one.
local term = require "ldag.prove.term"

local all, choice, no = term.all, term.choice, term.no

---@class ldag.prove.Number
---@field term ldag.prove.Term read as signed
---@field least number a float
---@field most number
---@field word? ldag.prove.Term the same at 64 bits, in a form that cancels in addresses
---@field ones? ldag.prove.Number `n`, if it is `low(n)`
---@field addends? ldag.prove.Number[]

local number = {}

local LIMIT_BITS, EXACT_FLOATS = 128, 2.0 ^ 53

---Rounds a computed bound outward.
---@param bound number
---@param direction integer
---@return number
local function loosen(bound, direction)
  local size = math.abs(bound)
  return size < EXACT_FLOATS and bound + 0.0 or bound + direction * size * 2.0 ^ -50
end

---@param least number
---@param most number
---@return integer
local function bits_for(least, most)
  local size = math.max(most, -least - 1, 0)
  local bits = size < 1 and 1 or math.floor(math.log(size, 2))
  while 2.0 ^ (bits - 1) <= size do
    bits = bits + 1
  end
  return math.max(bits, 1)
end

---@param x ldag.prove.Number
---@return integer
local function size_of(x)
  return math.min(x.term.bits, bits_for(x.least, x.most))
end

---The number's low bits, or all of them with copies of its sign.
---@param x ldag.prove.Number
---@param bits integer
---@return ldag.prove.Term
local function at(x, bits)
  if bits == 64 and x.word then return x.word end
  local own = size_of(x)
  if x.least >= 0 and own > 1 then return term.resize(term.resize(x.term, own - 1), bits) end
  return term.resize(term.resize(x.term, own), bits, true)
end
number.at = at

---@param x ldag.prove.Term
---@param least number
---@param most number
---@return ldag.prove.Number
local function new(x, least, most)
  if x.value then
    least, most = x.value + 0.0, x.value + 0.0
  end
  return { term = x, least = loosen(least, -1), most = loosen(most, 1) }
end

---@type table<integer, ldag.prove.Number>
local literals = setmetatable({}, { __mode = "v" })

---@param value integer
---@return ldag.prove.Number
local function literal(value)
  literals[value] = literals[value] or new(term.constant(value, 64), value, value)
  return literals[value]
end
number.literal = literal

---@param high integer
---@param low integer
---@return ldag.prove.Number
function number.wide_literal(high, low)
  local both = term.concat(term.constant(high, 64), term.constant(low, 64))
  return new(both, high * 2.0 ^ 64, (high + 1.0) * 2.0 ^ 64)
end

---Computes at a width that the result cannot overflow, and then asks whether it fits the machine's.
---@param least number
---@param most number
---@param compute fun(bits: integer): ldag.prove.Term
---@return ldag.prove.Number
---@return ldag.prove.Term? fits
local function bounded(least, most, compute)
  local bits = bits_for(loosen(least, -1), loosen(most, 1))
  local exact = compute(bits)
  if bits <= LIMIT_BITS then return new(exact, least, most), nil end
  local kept, limit = term.resize(exact, LIMIT_BITS), 2.0 ^ (LIMIT_BITS - 1)
  return new(kept, math.max(least, -limit), math.min(most, limit)),
    term.equal(term.resize(kept, bits, true), exact)
end

---@param x ldag.prove.Term
---@param is_signed? boolean
---@return ldag.prove.Number
---@return ldag.prove.Term? fits
function number.of(x, is_signed)
  if x.op == "zero_extend" then return number.of(x[1]) end
  local span = 2.0 ^ math.min(is_signed and x.bits - 1 or x.bits, LIMIT_BITS + 1)
  local exact = term.resize(x, is_signed and x.bits or x.bits + 1, is_signed)
  if exact.bits <= LIMIT_BITS then return new(exact, is_signed and -span or 0, span - 1), nil end
  local kept = term.resize(exact, LIMIT_BITS)
  return new(kept, is_signed and -span or 0, span),
    term.equal(term.resize(kept, exact.bits, true), exact)
end

---@param count ldag.prove.Term unsigned
---@param most integer
---@return ldag.prove.Number
function number.count(count, most)
  return new(term.resize(count, count.bits + 1), 0, most)
end

---@param x ldag.prove.Number
---@param y ldag.prove.Number
---@return ldag.prove.Term
---@return ldag.prove.Term
local function aligned(x, y)
  local bits = math.max(size_of(x), size_of(y))
  return at(x, bits), at(y, bits)
end

---@param x ldag.prove.Number
---@param y ldag.prove.Number
---@return ldag.prove.Term
local function less(x, y)
  if x.most < y.least or x.least >= y.most then return term.truth(x.most < y.least) end
  local left, right = aligned(x, y)
  return term.less(left, right, true)
end
number.less = less

---@param x ldag.prove.Number
---@param y ldag.prove.Number
---@return ldag.prove.Term
function number.equal(x, y)
  if x.most < y.least or y.most < x.least then return term.FALSE end
  if x.term.value and y.term.value then return term.truth(x.term.value == y.term.value) end
  return term.equal(aligned(x, y))
end

---@param x ldag.prove.Number
---@param least integer
---@param most? integer
---@return ldag.prove.Term
function number.within(x, least, most)
  return all(no(less(x, literal(least))), most and no(less(literal(most), x)) or term.TRUE)
end
local within = number.within

---Tightens the bounds of a number, once the case assumes them. A constant may be of many cases.
---@param x ldag.prove.Number
---@param least number
---@param most number
function number.confine(x, least, most)
  if x.term.value then return end
  x.least, x.most = math.max(x.least, loosen(least, -1)), math.min(x.most, loosen(most, 1))
  for index, addend in ipairs(x.addends or {}) do
    local other = x.addends[3 - index]
    number.confine(addend, x.least - other.most, x.most - other.least)
  end
end

---@param condition ldag.prove.Term
---@param x ldag.prove.Number
---@param y ldag.prove.Number
---@return ldag.prove.Number
function number.choice(condition, x, y)
  if condition == term.TRUE or condition == term.FALSE then
    return condition == term.TRUE and x or y
  end
  return new(choice(condition, aligned(x, y)), math.min(x.least, y.least), math.max(x.most, y.most))
end

---By the name of the machine's instruction. Tests give a term, and the others a number.
---@type table<string, fun(...: ldag.prove.Number): any, ldag.prove.Term?>
local operations = {}
number.operations = operations

function operations.add(x, y)
  local sum, fits = bounded(x.least + y.least, x.most + y.most, function(bits)
    return term.add(at(x, bits), at(y, bits))
  end)
  sum.addends = { x, y }
  return sum, fits
end

-- A difference of two masks borrows nothing. As an exclusive or, it can be probed bit by bit.
function operations.subtract(x, y)
  local ones = x.ones and x.ones.term.value
  local is_within = ones and y.least >= 0 and size_of(y) <= ones + 1
  local fits = is_within and term.TRUE
    or x.ones and y.ones and no(less(x.ones, y.ones))
    or term.FALSE
  return bounded(is_within and 0 or x.least - y.most, x.most - y.least, function(bits)
    local left, right = at(x, bits), at(y, bits)
    return choice(fits, term.bxor(left, right), term.subtract(left, right))
  end)
end

---An amount of a shift, or `limit` if that is less.
---@param amount ldag.prove.Number
---@param limit integer
---@return ldag.prove.Term
local function clamped(amount, limit)
  local bits = term.length(math.floor(math.max(math.min(amount.most, limit), 0)))
  return choice(less(literal(limit), amount), term.constant(limit, bits), at(amount, bits))
end

---The low `count` bits of `bits`.
---@param count ldag.prove.Number
---@param bits integer
---@return ldag.prove.Term
local function low_mask(count, bits)
  return term.complement(term.shift("bvshl", term.constant(-1, bits), clamped(count, bits)))
end

---Whether all of the number above `count` bits is zero.
---@param x ldag.prove.Term
---@param count ldag.prove.Number
---@return ldag.prove.Term
local function ends_at(x, count)
  return term.is(term.band(x, term.complement(low_mask(count, x.bits))), 0)
end

---@param x ldag.prove.Number
---@param bits ldag.prove.Number
---@return ldag.prove.Term
local function fits_unsigned(x, bits)
  if x.least >= 0 and x.most < 2.0 ^ math.min(bits.least, LIMIT_BITS) then
    return within(bits, 0)
  end
  return all(within(x, 0), within(bits, 0), ends_at(at(x, size_of(x)), bits))
end

---@param x ldag.prove.Number
---@param bits ldag.prove.Number
---@return ldag.prove.Term
local function fits_signed(x, bits)
  if size_of(x) <= bits.least then return term.TRUE end
  local word = at(x, size_of(x))
  local size = term.bxor(word, term.mask(less(x, literal(0)), word.bits))
  return all(within(bits, 1), ends_at(size, (operations.subtract(bits, literal(1)))))
end

---Whether the number fits the width, as signed or as unsigned.
---@param x ldag.prove.Number
---@param bits ldag.prove.Number
---@return ldag.prove.Term
function number.fits(x, bits)
  return term.any(fits_unsigned(x, bits), fits_signed(x, bits))
end

function operations.fits_signed(x, bits)
  return fits_signed(x, bits), within(bits, 0)
end

function operations.fits_unsigned(x, bits)
  return fits_unsigned(x, bits), within(bits, 0)
end

---@type table<ldag.prove.Number, ldag.prove.Number> the exponents of numbers made as `1 << n`
local exponents = setmetatable({}, { __mode = "k" })

function operations.shift_left(x, amount)
  local scale = 2.0 ^ math.max(math.min(amount.most, LIMIT_BITS), 0)
  local least, most = math.min(x.least * scale, x.least), math.max(x.most * scale, x.most)
  local bits = bits_for(loosen(least, -1), loosen(most, 1))
  local defined = within(amount, 0)
  if bits > LIMIT_BITS then
    local room = operations.subtract(literal(LIMIT_BITS), amount)
    defined = all(defined, term.any(number.equal(x, literal(0)), fits_signed(x, room)))
    bits = LIMIT_BITS
  end
  local result = new(term.shift("bvshl", at(x, bits), clamped(amount, bits)), least, most)
  if x.term.value == 1 then exponents[result] = amount end
  return result, defined
end

function operations.multiply(x, y)
  if exponents[y] then return operations.shift_left(x, exponents[y]) end
  if exponents[x] then return operations.shift_left(y, exponents[x]) end
  local ends = { x.least * y.least, x.least * y.most, x.most * y.least, x.most * y.most }
  return bounded(math.min(table.unpack(ends)), math.max(table.unpack(ends)), function(bits)
    return term.multiply(at(x, bits), at(y, bits))
  end)
end

function operations.shift_right(x, amount)
  local bits, scale = size_of(x), 2.0 ^ math.max(math.min(amount.least, LIMIT_BITS), 0)
  local shifted =
    term.shift(x.least < 0 and "bvashr" or "bvlshr", at(x, bits), clamped(amount, bits))
  return new(shifted, math.min(x.least // scale, 0), math.max(x.most // scale, 0)),
    within(amount, 0)
end

function operations.bits(x, count)
  local bits = math.floor(math.max(math.min(count.most, LIMIT_BITS - 1), 0)) + 1
  if x.least >= 0 then bits = math.min(bits, size_of(x)) end
  local mask = low_mask(count, bits)
  local wrapped = term.band(at(x, bits), mask)
  if count.term.value and bits > 1 then wrapped = term.resize(at(x, bits - 1), bits) end
  return new(wrapped, 0, 2.0 ^ (bits - 1) - 1),
    all(within(count, 0), term.any(less(count, literal(LIMIT_BITS)), within(x, 0)))
end

function operations.low(count)
  local mask, defined = operations.bits(literal(-1), count)
  mask.ones = count
  return mask, defined
end

---@param x ldag.prove.Number
---@return ldag.prove.Number?
local function exponent_of(x)
  local value = x.term.value
  if value and value > 0 and value & value - 1 == 0 then return literal(term.length(value) - 1) end
  return exponents[x]
end

---Division rounds down.
---@param x ldag.prove.Number
---@param y ldag.prove.Number
---@return ldag.prove.Term quotient
---@return ldag.prove.Term remainder
local function divide(x, y)
  local bits = math.max(size_of(x), size_of(y)) + 1
  local left, right = at(x, bits), at(y, bits)
  if x.least >= 0 and y.least >= 0 then
    return term.divide("bvudiv", left, right), term.divide("bvurem", left, right)
  end
  local quotient, rest = term.divide("bvsdiv", left, right), term.divide("bvsrem", left, right)
  local agrees = term.any(term.is(rest, 0), term.equal(term.is_negative(rest), less(y, literal(0))))
  return choice(agrees, quotient, term.add(quotient, term.constant(-1, bits))),
    choice(agrees, rest, term.add(rest, right))
end

function operations.divide(x, y)
  local exponent = exponent_of(y)
  if exponent then return operations.shift_right(x, exponent) end
  local size = math.max(x.most, -x.least)
  local least = x.least >= 0 and y.least >= 0 and 0 or -size
  local quotient, fits = bounded(least, size, function(bits)
    return term.resize(divide(x, y), bits, true)
  end)
  return quotient, all(no(number.equal(y, literal(0))), fits or term.TRUE)
end

function operations.modulo(x, y)
  local exponent = exponent_of(y)
  if exponent then return operations.bits(x, exponent) end
  local _, rest = divide(x, y)
  return new(rest, math.min(y.least + 1, 0), math.max(y.most - 1, 0)),
    no(number.equal(y, literal(0)))
end

for name, operator in pairs { ["and"] = term.band, ["or"] = term.bor, xor = term.bxor } do
  operations[name] = function(x, y)
    local result = operator(aligned(x, y))
    local span = 2.0 ^ (result.bits - 1)
    local least, most = x.least >= 0 and y.least >= 0 and 0 or -span, span - 1
    for _, mask in ipairs(name == "and" and { x, y } or {}) do
      if mask.least >= 0 then
        least, most = 0, math.min(most, mask.most)
      end
    end
    return new(result, least, most)
  end
end

function operations.min(x, y)
  local chosen = number.choice(less(x, y), x, y)
  return new(chosen.term, chosen.least, math.min(x.most, y.most))
end

function operations.max(x, y)
  local chosen = number.choice(less(y, x), x, y)
  return new(chosen.term, math.max(x.least, y.least), chosen.most)
end

function operations.is_pow2(x)
  local word = at(x, size_of(x))
  local rest = term.band(word, term.add(word, term.constant(-1, word.bits)))
  return all(within(x, 1), term.is(rest, 0))
end

---How many bits a number that is not negative has, up to its highest one.
---@param x ldag.prove.Number
---@return ldag.prove.Number
local function length(x)
  local bits = math.max(size_of(x) - 1, 1)
  local zeros = number.count(term.count_zeros(at(x, bits), true), bits)
  return (operations.subtract(literal(bits), zeros))
end

function operations.log2(x)
  local result = operations.subtract(length(x), literal(1))
  return new(result.term, 0, math.max(result.most, 0)), within(x, 1)
end

function operations.popcount(x)
  local bits = math.max(size_of(x) - 1, 1)
  return number.count(term.count_ones(at(x, bits)), bits), within(x, 0)
end

function operations.trailing_zeros(x, width)
  local bits, is_zero = size_of(x), number.equal(x, literal(0))
  local zeros = number.count(term.count_zeros(at(x, bits), false), bits - 1)
  return number.choice(is_zero, width, zeros), term.any(no(is_zero), within(width, 1))
end

function operations.leading_zeros(x, width)
  local zeros =
    number.choice(less(x, literal(0)), literal(0), (operations.subtract(width, length(x))))
  return new(zeros.term, math.max(zeros.least, 0), zeros.most), number.fits(x, width)
end

function operations.complement(x, width)
  local inverted = new(term.complement(at(x, size_of(x))), -x.most - 1, -x.least - 1)
  local result, defined = operations.bits(inverted, width)
  return result, all(number.fits(x, width), defined)
end

function operations.signed(x, width)
  local fits, bits = number.fits(x, width), width.term.value
  if bits and bits >= 1 and bits <= LIMIT_BITS then return number.of(at(x, bits), true), fits end
  local own = size_of(x)
  local wrapped = term.bor(at(x, own), term.complement(low_mask(width, own)))
  local stays = term.any(fits_signed(x, width), number.equal(x, literal(0)))
  return number.choice(stays, x, (number.of(wrapped, true))), fits
end

-- Most guards compute with the widths of a case, and case after case has the same.
for name, operation in pairs(operations) do
  local results = setmetatable({}, { __mode = "k" })
  operations[name] = function(x, y)
    if not x.term.value or y and not y.term.value then return operation(x, y) end
    results[x] = results[x] or setmetatable({}, { __mode = "k" })
    local found = results[x][y or x] or { operation(x, y) }
    -- A case may confine a number that has not folded.
    results[x][y or x] = (not found[1].term or found[1].term.value) and found or nil
    return found[1], found[2]
  end
end

return number
