-- Terms of SMT-LIB's logic of bit vectors. Equal terms are one object, and constants fold, so a
-- case that its types rule out never reaches the solver. No name in a term comes from a user.

---@class ldag.prove.Term
---@field op string SMT-LIB's name, a template of `term.apply`, or "constant" or "variable"
---@field bits? integer nil for a truth value
---@field value? integer of a constant bit vector, read as signed
---@field name? string of a variable
---@field from? integer the lowest bit of an `extract`
---@field id integer
---@field shifts? boolean it holds a shift by an amount that is not constant
---@field floats? boolean it holds an operation of the theory of floats
---@field [integer] ldag.prove.Term

local term = {}

local interned, count = setmetatable({}, { __mode = "v" }), 0

---@param key string
---@param new table
---@return ldag.prove.Term
local function intern(key, new)
  count = count + 1
  new.id, interned[key] = count, new
  return new
end

local TEMPLATE_START = ("("):byte()
local is_shift = { bvshl = true, bvlshr = true, bvashr = true }

---@param op string
---@param bits? integer
---@param first ldag.prove.Term
---@param second? ldag.prove.Term
---@param third? ldag.prove.Term
---@param from? integer
---@return ldag.prove.Term
local function make(op, bits, first, second, third, from)
  local key = string.pack(
    "zjjjj",
    op,
    (bits or 0) << 20 | (from or 0),
    first.id,
    second and second.id or 0,
    third and third.id or 0
  )
  local found = interned[key]
  if found then return found end
  local shifts = is_shift[op] or first.shifts or second and second.shifts or third and third.shifts
  local new = { first, second, third, op = op, bits = bits, from = from, shifts = shifts }
  new.floats = op:byte() == TEMPLATE_START
    or first.floats
    or second and second.floats
    or third and third.floats
    or nil
  return intern(key, new)
end

---An operation on floats, from their bits to its own.
---@type fun(template: string, bits: integer, ...: ldag.prove.Term): ldag.prove.Term
term.apply = make

---@param x ldag.prove.Term
---@return boolean is_template its `op` is text in parentheses, with `%s` for each operand
function term.is_applied(x)
  return x.op:byte() == TEMPLATE_START
end

local TRUE, FALSE = intern("true", { op = "true" }), intern("false", { op = "false" })
term.TRUE, term.FALSE = TRUE, FALSE

---@param holds any
---@return ldag.prove.Term
local function truth(holds)
  return holds and TRUE or FALSE
end
term.truth = truth

---Above 64 bits the value is sign-extended; below, it wraps.
---@param value integer
---@param bits integer
---@return ldag.prove.Term
local function constant(value, bits)
  if bits < 64 then
    local sign = 1 << bits - 1
    value = (value & (sign << 1) - 1 ~ sign) - sign
  end
  local key = string.pack("jj", bits, value)
  return interned[key] or intern(key, { op = "constant", bits = bits, value = value })
end
term.constant = constant

---@param number integer tells it from the other variables of its query
---@param bits? integer
---@return ldag.prove.Term
function term.variable(number, bits)
  local name = ("v%d_%d"):format(number, bits or 0)
  return interned[name] or intern(name, { op = "variable", bits = bits, name = name })
end

---The value of a constant as an unsigned number, if that is below 2^63.
---@param x ldag.prove.Term
---@return integer?
local function unsigned(x)
  local value = x.value
  if not value or value >= 0 then return value end
  return x.bits < 64 and value & (1 << x.bits) - 1 or nil
end
term.unsigned = unsigned

-- Truth values.

---@param x ldag.prove.Term
---@return ldag.prove.Term
local function negation(x)
  if x == TRUE or x == FALSE then return truth(x == FALSE) end
  return x.op == "not" and x[1] or make("not", nil, x)
end
term.no = negation

---@param op string
---@param neutral ldag.prove.Term
---@param absorbing ldag.prove.Term
---@return fun(...: ldag.prove.Term): ldag.prove.Term
local function connective(op, neutral, absorbing)
  return function(...)
    local result = neutral
    for _, x in ipairs { ... } do
      if x == absorbing then return x end
      if result == neutral then
        result = x
      elseif x ~= neutral and x ~= result then
        result = make(op, nil, result, x)
      end
    end
    return result
  end
end
local all, any = connective("and", TRUE, FALSE), connective("or", FALSE, TRUE)
term.all, term.any = all, any

---@param premise ldag.prove.Term
---@param conclusion ldag.prove.Term
---@return ldag.prove.Term
function term.implies(premise, conclusion)
  return any(negation(premise), conclusion)
end

---@param condition ldag.prove.Term
---@param yes ldag.prove.Term
---@param no ldag.prove.Term
---@return ldag.prove.Term
function term.choice(condition, yes, no)
  if condition == TRUE or yes == no then return yes end
  if condition == FALSE then return no end
  if no == FALSE then return all(condition, yes) end
  if yes == FALSE then return all(negation(condition), no) end
  return make("ite", yes.bits, condition, yes, no)
end

---@param x ldag.prove.Term
---@param y ldag.prove.Term
---@return ldag.prove.Term
function term.equal(x, y)
  if x == y then return TRUE end
  if x.value and y.value then return FALSE end
  if x == TRUE or x == FALSE or x.value then
    x, y = y, x
  end
  if y == TRUE then return x end
  if y == FALSE then return negation(x) end
  if y.value and x.op == "ite" and x[2].value and x[3].value then
    return term.choice(x[1], truth(x[2] == y), truth(x[3] == y))
  end
  return make("=", nil, x, y)
end

---@param x ldag.prove.Term
---@param value integer
---@return ldag.prove.Term
function term.is(x, value)
  return term.equal(x, constant(value, x.bits))
end

---@param x ldag.prove.Term
---@param y ldag.prove.Term
---@param is_signed? boolean
---@return ldag.prove.Term
function term.less(x, y, is_signed)
  if x == y or not is_signed and y.value == 0 then return FALSE end
  if x.value and y.value then
    if is_signed then return truth(x.value < y.value) end
    return truth(math.ult(x.value, y.value))
  end
  return make(is_signed and "bvslt" or "bvult", nil, x, y)
end

---Whether `x`, as an unsigned number, is below a limit that it may be too narrow to reach.
---@param x ldag.prove.Term
---@param limit integer
---@return ldag.prove.Term
function term.below(x, limit)
  if x.op == "zero_extend" then return term.below(x[1], limit) end
  if x.bits < 63 and limit >= 1 << x.bits then return TRUE end
  return term.less(x, constant(limit, x.bits))
end

-- Changes of width.

---@param x ldag.prove.Term
---@param from integer
---@param bits integer
---@return ldag.prove.Term
local function extract(x, from, bits)
  if bits == x.bits then return x end
  if x.value then
    return constant(from < 63 and x.value // (1 << from) or -(x.value >> 63), bits)
  end
  local op, inner = x.op, x[1]
  if op == "extract" then return extract(inner, x.from + from, bits) end
  if op == "ite" and x[2].value == -1 and x[3].value == 0 then return term.mask(inner, bits) end
  if op == "zero_extend" or op == "sign_extend" then
    if from + bits <= inner.bits then return extract(inner, from, bits) end
    if from == 0 then return make(op, bits, inner) end
    if op == "zero_extend" and from >= inner.bits then return constant(0, bits) end
  elseif op == "concat" then
    local low = x[2].bits
    if from + bits <= low then return extract(x[2], from, bits) end
    if from >= low then return extract(inner, from - low, bits) end
  end
  return make("extract", bits, x, nil, nil, from)
end
term.extract = extract

---Extends, truncates or does nothing.
---@param x ldag.prove.Term
---@param bits integer
---@param is_signed? boolean
---@return ldag.prove.Term
function term.resize(x, bits, is_signed)
  if bits <= x.bits then return extract(x, 0, bits) end
  local value = is_signed and x.value or unsigned(x)
  if value then return constant(value, bits) end
  if x.op == "zero_extend" or is_signed and x.op == "sign_extend" then
    return make(x.op, bits, x[1])
  end
  return make(is_signed and "sign_extend" or "zero_extend", bits, x)
end

---@param high ldag.prove.Term
---@param low ldag.prove.Term
---@return ldag.prove.Term
function term.concat(high, low)
  local bits = high.bits + low.bits
  if high.value == 0 then return term.resize(low, bits) end
  if high.value and low.value and bits <= 64 then
    return constant(high.value << low.bits | unsigned(low), bits)
  end
  local adjacent = high.op == "extract" and low.op == "extract" and high[1] == low[1]
  if adjacent and high.from == low.from + low.bits then return extract(low[1], low.from, bits) end
  return make("concat", bits, high, low)
end

---@param text string hexadecimal digits after "0x"
---@param bits integer
---@return ldag.prove.Term
function term.parse(text, bits)
  local whole = constant(0, 1)
  for digit in text:sub(3):gmatch "%x" do
    whole = term.concat(whole, constant(tonumber(digit, 16), 4))
  end
  return term.resize(whole, bits)
end

---@param value boolean|integer|string as a model has it
---@param bits? integer
---@return ldag.prove.Term
function term.of_value(value, bits)
  if not bits then return truth(value) end
  return type(value) == "string" and term.parse(value, bits)
    or constant(value --[[@as integer]], bits)
end

---@param x ldag.prove.Term
---@param index integer
---@return ldag.prove.Term truth
function term.bit(x, index)
  return term.is(extract(x, index, 1), 1)
end

---@param x ldag.prove.Term
---@return ldag.prove.Term truth
function term.is_negative(x)
  return term.bit(x, x.bits - 1)
end

---@param holds ldag.prove.Term
---@param bits integer
---@return ldag.prove.Term mask all ones or all zeros
function term.mask(holds, bits)
  return term.choice(holds, constant(-1, bits), constant(0, bits))
end

-- Arithmetic.

---@param x ldag.prove.Term
---@return ldag.prove.Term
function term.complement(x)
  if x.value then return constant(~x.value, x.bits) end
  return x.op == "bvnot" and x[1] or make("bvnot", x.bits, x)
end

---@param op string
---@param fold fun(x: any, y: any): any
---@param neutral integer on the right
---@param absorbing? integer
---@return fun(x: ldag.prove.Term, y: ldag.prove.Term): ldag.prove.Term
local function operator(op, fold, neutral, absorbing)
  local is_bitwise = op == "bvand" or op == "bvor" or op == "bvxor"
  return function(x, y)
    local bits = x.bits
    assert(bits == y.bits, "terms of different widths")
    if x.value and y.value then
      local is_exact = bits <= 64
        or is_bitwise
        or math.abs(fold(x.value + 0.0, y.value + 0.0)) < 2.0 ^ 62
      if is_exact then return constant(fold(x.value, y.value), bits) end
    end
    if x.value and op ~= "bvsub" then
      x, y = y, x
    end
    if y.value == neutral then return x end
    if absorbing and y.value == absorbing then return y end
    return make(op, bits, x, y)
  end
end

-- stylua: ignore start
term.add = operator("bvadd", function(x, y) return x + y end, 0)
term.subtract = operator("bvsub", function(x, y) return x - y end, 0)
local product = operator("bvmul", function(x, y) return x * y end, 1, 0)
term.band = operator("bvand", function(x, y) return x & y end, -1, 0)
term.bor = operator("bvor", function(x, y) return x | y end, 0, -1)
term.bxor = operator("bvxor", function(x, y) return x ~ y end, 0)
-- stylua: ignore end

---A factor's left shift applies to the whole product instead: see `scaled`.
---@param x ldag.prove.Term
---@param y ldag.prove.Term
---@return ldag.prove.Term
function term.multiply(x, y)
  if y.op == "bvshl" then
    x, y = y, x
  end
  if x.op == "bvshl" then return term.shift("bvshl", term.multiply(x[1], y), x[2]) end
  return product(x, y)
end

---@param x ldag.prove.Term
---@return ldag.prove.Term
function term.negate(x)
  return term.subtract(constant(0, x.bits), x)
end

---@param op "bvudiv"|"bvurem"|"bvsdiv"|"bvsrem"
---@param x ldag.prove.Term
---@param y ldag.prove.Term
---@return ldag.prove.Term
function term.divide(op, x, y)
  if x.value and y.value and x.value >= 0 and y.value > 0 then
    return constant(op:find "div" and x.value // y.value or x.value % y.value, x.bits)
  end
  local is_unsigned, divisor = op == "bvudiv" or op == "bvurem", unsigned(y) or 0
  local exponent = y.op == "bvshl" and y[1].value == 1 and y[2]
    or divisor > 0 and divisor & divisor - 1 == 0 and term.length(divisor) - 1
  if not (is_unsigned and exponent) then return make(op, x.bits, x, y) end
  -- By a power of two. One that is shifted out is zero, which gives all ones, and leaves all of `x`.
  if op == "bvudiv" then
    return term.bor(term.shift("bvlshr", x, exponent), term.mask(term.is(y, 0), x.bits))
  end
  return term.band(x, term.complement(term.shift("bvshl", constant(-1, x.bits), exponent)))
end

local ring = { bvadd = term.add, bvsub = term.subtract }
local MAX_SCALED_DEPTH = 3

---A left shift multiplies by a power of two, so it can go into each term of a sum and come out of a
---product. Z3 cannot tell that of an unknown amount, and is spared an adder behind a shifter.
---@param x ldag.prove.Term
---@param amount ldag.prove.Term
---@param depth? integer
---@return ldag.prove.Term
local function scaled(x, amount, depth)
  depth = (depth or 0) + 1
  if not ring[x.op] or depth > MAX_SCALED_DEPTH then
    return x.value == 0 and x
      or make("bvshl", x.bits, x, amount.op == "zero_extend" and amount[1] or amount)
  end
  return ring[x.op](scaled(x[1], amount, depth), scaled(x[2], amount, depth))
end

---The amount is unsigned, and of any width. A narrow one makes a small circuit.
---@param op "bvshl"|"bvlshr"|"bvashr"
---@param x ldag.prove.Term
---@param amount ldag.prove.Term|integer
---@return ldag.prove.Term
function term.shift(op, x, amount)
  local bits = x.bits --[[@as integer]]
  if type(amount) == "table" then
    if x.value == 0 then return x end
    if op == "bvshl" and ring[x.op] and not amount.value then return scaled(x, amount) end
    if not amount.value then
      return make(op, bits, x, amount.op == "zero_extend" and amount[1] or amount)
    end
    amount = unsigned(amount) or bits
  end
  if amount == 0 then return x end
  if op == "bvashr" then amount = math.min(amount, bits - 1) end
  if amount >= bits then return constant(0, bits) end
  if op == "bvshl" then return term.concat(extract(x, 0, bits - amount), constant(0, amount)) end
  return term.resize(extract(x, amount, bits - amount), bits, op == "bvashr")
end

---How many bits hold every number from 0 to `largest`.
---@param largest integer
---@return integer
function term.length(largest)
  local bits = 1
  while largest >> bits > 0 do
    bits = bits + 1
  end
  return bits
end

---@param x ldag.prove.Term
---@return ldag.prove.Term count just wide enough for it
function term.count_ones(x)
  if x.bits == 1 then return x end
  local half, bits = x.bits // 2, term.length(x.bits)
  local low, high = extract(x, 0, half), extract(x, half, x.bits - half)
  return term.add(term.resize(term.count_ones(low), bits), term.resize(term.count_ones(high), bits))
end

---@param x ldag.prove.Term
---@param leading boolean else trailing
---@return ldag.prove.Term count just wide enough for it
function term.count_zeros(x, leading)
  -- A binary search, in a word whose width is a power of two and whose far end is ones.
  local own, digits = x.bits, nil
  local spare = (1 << term.length(own - 1)) - own
  local rest = spare == 0 and x
    or leading and term.concat(x, constant(-1, spare))
    or term.concat(constant(-1, spare), x)
  while rest.bits > 1 do
    local half = rest.bits // 2
    local near, far =
      extract(rest, leading and half or 0, half), extract(rest, leading and 0 or half, half)
    local digit = term.mask(term.is(near, 0), 1)
    digits, rest =
      digits and term.concat(digits, digit) or digit, term.choice(term.is(near, 0), far, near)
  end
  local bits = term.length(own)
  return term.choice(term.is(rest, 0), constant(own, bits), term.resize(assert(digits), bits))
end

local binary = {
  bvadd = term.add,
  bvsub = term.subtract,
  bvmul = term.multiply,
  bvand = term.band,
  bvor = term.bor,
  bvxor = term.bxor,
}

---The same operation on other operands.
---@param x ldag.prove.Term
---@param first ldag.prove.Term
---@param second ldag.prove.Term
---@param third ldag.prove.Term
---@return ldag.prove.Term
local function remake(x, first, second, third)
  local op = x.op
  if op == "and" then return all(first, second) end
  if op == "or" then return any(first, second) end
  if op == "not" then return negation(first) end
  if op == "=" then return term.equal(first, second) end
  if op == "ite" then return term.choice(first, second, third) end
  if op == "extract" then return extract(first, x.from, x.bits) end
  if op:find "_extend$" then return term.resize(first, x.bits, op == "sign_extend") end
  if is_shift[op] then return term.shift(op, first, second) end
  if op == "bvnot" then return term.complement(first) end
  if op == "concat" then return term.concat(first, second) end
  if binary[op] then return binary[op](first, second) end
  if op == "bvudiv" or op == "bvurem" then return term.divide(op, first, second) end
  if op == "bvult" or op == "bvslt" then return term.less(first, second, op == "bvslt") end
  return make(op, x.bits, first, second, third)
end

---@param x ldag.prove.Term
---@param replacements table<ldag.prove.Term, ldag.prove.Term> gains every term that is visited
---@param scales? boolean a left shift whose amount becomes known is to be a product, which Z3 can factor
---@return ldag.prove.Term
function term.substitute(x, replacements, scales)
  local result = replacements[x]
  if result or not x[1] then return result or x end
  local operands = {}
  for index, operand in ipairs(x) do
    operands[index] = term.substitute(operand, replacements, scales)
  end
  if scales and x.op == "bvshl" and operands[2].value then
    result = term.multiply(operands[1], term.shift("bvshl", constant(1, x.bits), operands[2]))
  else
    result = remake(x, operands[1], operands[2], operands[3])
  end
  replacements[x] = result
  return result
end

return term
