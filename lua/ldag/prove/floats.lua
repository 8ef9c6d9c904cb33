-- What a float operation does to one lane: core/graph/evaluate_float.c, on terms.
--
-- A float is its bits. Whatever needs no rounding is done on those, and so is the sign of a product,
-- so that Z3's theory of floats is left with little, and sees equal operations as equal terms.
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

local all, any, no, equal, is = term.all, term.any, term.no, term.equal, term.is
local choice, constant, extract, concat = term.choice, term.constant, term.extract, term.concat
local is_negative, FALSE = term.is_negative, term.FALSE

local floats = {}

---The flags that let a result differ in value. They have no model.
floats.LICENCES = { "reassoc", "arcp", "contract", "afn" }
floats.FAST_MATH = { nnan = true, ninf = true, nsz = true }
for _, name in ipairs(floats.LICENCES) do
  floats.FAST_MATH[name] = true
end

local FRACTION_BITS = { [16] = 10, [32] = 23, [64] = 52 }

---@param bits integer
---@return integer fraction its bits
---@return integer infinity the bits of that value
---@return integer bias of the exponent
local function format_of(bits)
  local fraction = FRACTION_BITS[bits]
  local exponents = (1 << bits - 1 - fraction) - 1
  return fraction, exponents << fraction, exponents // 2
end

---@param value number
---@param bits integer of a format
---@return integer? bits nil if the format lacks that value
function floats.encode(value, bits)
  local double = string.unpack("i8", string.pack("d", value))
  if bits == 64 then return double end
  local fraction, infinity, bias = format_of(bits)
  local sign, size = double >> 63 << bits - 1, math.abs(value)
  if value ~= value then return sign | infinity | (double & (1 << 52) - 1) >> 52 - fraction end
  if size == math.huge then return sign | infinity end
  local exponent = math.max((double >> 52 & 0x7ff) - 1023, 1 - bias)
  local significand = exponent <= bias and math.tointeger(size * 2.0 ^ (fraction - exponent))
  return significand and sign | (exponent + bias - 1 << fraction) + significand or nil
end

---@param lane integer
---@param bits integer of its format
---@return number
function floats.decode(lane, bits)
  local fraction, infinity, bias = format_of(bits)
  local size, sign = lane & (1 << bits - 1) - 1, lane >> bits - 1 & 1 == 1 and -1.0 or 1.0
  if size >= infinity then return size == infinity and sign * math.huge or 0 / 0 end
  local exponent = math.max(size >> fraction, 1)
  return sign * (size - (exponent - 1 << fraction)) * 2.0 ^ -fraction * 2.0 ^ (exponent - bias)
end

---Floats whose NaNs are not yet any NaN. Arithmetic can start from these, since it tells none apart.
---@type table<ldag.prove.Term, ldag.prove.Term>
local plain_forms = setmetatable({}, { __mode = "k" })

---@param x ldag.prove.Term
---@return ldag.prove.Term
local function plain(x)
  if plain_forms[x] then return plain_forms[x] end
  return x.op == "ite" and x.floats and choice(x[1], plain(x[2]), plain(x[3])) or x
end

---What a float was widened from. Whatever is exact can be done in that format, with smaller circuits.
---@type table<ldag.prove.Term, ldag.prove.Term>
local narrow_forms = setmetatable({}, { __mode = "k" })

---@param x ldag.prove.Term
---@return ldag.prove.Term bits all but the sign
local function size_of(x)
  return extract(x, 0, x.bits - 1)
end

---@param x ldag.prove.Term
---@return ldag.prove.Term
local function sign_of(x)
  return extract(x, x.bits - 1, 1)
end

---@param x ldag.prove.Term
---@return ldag.prove.Term
local function is_nan(x)
  x = narrow_forms[x] or x
  local _, infinity = format_of(x.bits)
  return term.less(constant(infinity, x.bits - 1), size_of(plain(x)))
end
floats.is_nan = is_nan

---@param x ldag.prove.Term
---@return ldag.prove.Term
local function is_infinite(x)
  local _, infinity = format_of(x.bits)
  return is(size_of(plain(x)), infinity)
end

---@param x ldag.prove.Term
---@return ldag.prove.Term
local function is_zero(x)
  return is(size_of(plain(x)), 0)
end

---@param bits integer
---@return integer
local function quiet_nan(bits)
  local fraction, infinity = format_of(bits)
  return infinity | 1 << fraction - 1
end

---@param bits integer
---@param conversion? string
---@return string function of SMT-LIB's that makes a float of this format
local function to_float(bits, conversion)
  local fraction = FRACTION_BITS[bits]
  return ("(_ %s %d %d)"):format(conversion or "to_fp", bits - 1 - fraction, fraction + 1)
end

---@param text string a float in SMT-LIB, with `%s` for each operand
---@param bits integer of its format
---@param ... ldag.prove.Term
---@return ldag.prove.Term
local function bits_of(text, bits, ...)
  local template = "(let ((r %s)) (ite (fp.isNaN r) (_ bv%d %d) (fp.to_ieee_bv r)))"
  return term.apply(template:format(text, quiet_nan(bits), bits), bits, ...)
end

---@param operation string of SMT-LIB, with its rounding mode
---@param bits integer of the result
---@param ... ldag.prove.Term floats
---@return ldag.prove.Term
local function rounded(operation, bits, ...)
  local operands = { ... }
  for index, operand in ipairs(operands) do
    operands[index] = plain(operand)
    operation = ("%s (%s %%s)"):format(operation, to_float(operand.bits))
  end
  return bits_of("(" .. operation .. ")", bits, table.unpack(operands))
end

---@param x ldag.prove.Term
---@param change fun(sign: ldag.prove.Term): ldag.prove.Term
---@return ldag.prove.Term
local function with_sign(x, change)
  local result, simpler = concat(change(sign_of(x)), size_of(x)), plain(x)
  if simpler ~= x then plain_forms[result] = concat(change(sign_of(simpler)), size_of(simpler)) end
  return result
end

---@param x ldag.prove.Term
---@return ldag.prove.Term
local function absolute(x)
  return with_sign(x, function()
    return constant(0, 1)
  end)
end

---Orders numbers as their bits do when read as signed, with -0 below +0.
---@param x ldag.prove.Term
---@param y ldag.prove.Term
---@return ldag.prove.Term
local function precedes(x, y)
  local function key(float)
    local flip = term.resize(term.mask(is_negative(float), float.bits - 1), float.bits)
    return term.bxor(float, flip)
  end
  return term.less(key(plain(x)), key(plain(y)), true)
end

---Each gives bits and perhaps when they are poison, leaving aside the flags that all floats have.
---@type table<string, ldag.prove.Operation>
local operations = {}
floats.operations = operations

function operations.fneg(_, x)
  return with_sign(x, term.complement)
end

function operations.canonicalize(_, x)
  return plain(x)
end

function operations.fabs(_, x)
  return absolute(x)
end

function operations.copysign(_, x, y)
  return with_sign(x, function()
    return sign_of(y)
  end)
end

function operations.fadd(_, x, y)
  return rounded("fp.add RNE", x.bits, x, y)
end

function operations.fsub(node, x, y)
  return operations.fadd(node, x, with_sign(y, term.complement))
end

for name, operation in pairs { fmul = "fp.mul RNE", fdiv = "fp.div RNE" } do
  operations[name] = function(_, x, y)
    local size = size_of(rounded(operation, x.bits, absolute(x), absolute(y)))
    return concat(term.bxor(sign_of(plain(x)), sign_of(plain(y))), size)
  end
end

function operations.fma(_, x, y, z)
  local signed = concat(term.bxor(sign_of(plain(x)), sign_of(plain(y))), size_of(plain(x)))
  return rounded("fp.fma RNE", x.bits, signed, absolute(y), z)
end

function operations.fmuladd(node, x, y, z)
  local twice = operations.fadd(node, (operations.fmul(node, x, y)), z)
  return choice(assert(node.is_fused), (operations.fma(node, x, y, z)), twice)
end

function operations.sqrt(_, x)
  return rounded("fp.sqrt RNE", x.bits, x)
end

for name, is_least in pairs { min = true, max = false } do
  local function pick(x, y)
    return choice(is_least and precedes(x, y) or precedes(y, x), plain(x), plain(y))
  end
  operations[name .. "num"] = function(_, x, y)
    return choice(is_nan(x), plain(y), choice(is_nan(y), plain(x), pick(x, y)))
  end
  operations[name .. "imumnum"] = operations[name .. "num"]
  operations[name .. "imum"] = function(_, x, y)
    return choice(is_nan(x), plain(x), choice(is_nan(y), plain(y), pick(x, y)))
  end
end

---The same value in a wider format. A NaN keeps its bits, at the top of the fraction.
---@param x ldag.prove.Term
---@param bits integer
---@return ldag.prove.Term
local function widen(x, bits)
  local fraction, _, bias = format_of(x.bits)
  local wide_fraction, _, wide_bias = format_of(bits)
  local size = bits - 1 - wide_fraction
  local digits, exponent = extract(x, 0, fraction), extract(x, fraction, x.bits - 1 - fraction)
  local zeros, rebias = term.count_zeros(digits, true), constant(wide_bias - bias, size)
  local normalized = concat(
    choice(is(digits, 0), constant(0, size), term.subtract(rebias, term.resize(zeros, size))),
    term.shift("bvshl", term.shift("bvshl", digits, 1), zeros)
  )
  local raised =
    choice(is(exponent, -1), constant(-1, size), term.add(term.resize(exponent, size), rebias))
  local magnitude = choice(is(exponent, 0), normalized, concat(raised, digits))
  local wide = concat(sign_of(x), concat(magnitude, constant(0, wide_fraction - fraction)))
  narrow_forms[wide] = x
  return wide
end

---@param x ldag.prove.Term a `float`
---@return ldag.prove.Term double
---@return ldag.prove.Term poison
function floats.widen_single(x)
  return widen(x, 64), FALSE
end

---@param x ldag.prove.Term
---@return ldag.prove.Term single that widens to it
---@return ldag.prove.Term poison there is none
function floats.narrow_single(x)
  local known = narrow_forms[x]
  if known and known.bits == 32 then return known, FALSE end
  if x.op == "ite" then
    local yes, yes_fails = floats.narrow_single(x[2])
    local otherwise, fails = floats.narrow_single(x[3])
    return choice(x[1], yes, otherwise), choice(x[1], yes_fails, fails)
  end
  local exponent, least_normal = extract(x, 52, 11), 1023 - 126
  local lost = term.subtract(constant(least_normal, 11), exponent)
  local denormal = term.shift("bvlshr", concat(constant(1, 1), extract(x, 29, 23)), lost)
  local normal = concat(extract(x, 62, 1), extract(x, 29, 30))
  local size = choice(term.below(exponent, least_normal), term.resize(denormal, 31), normal)
  local single = concat(sign_of(x), size)
  return single, no(equal(widen(single, 64), x))
end

---@param x ldag.prove.Term
---@param bits integer
---@return ldag.prove.Term
local function convert(x, bits)
  if x.bits < bits then return widen(plain(x), bits) end
  return x.bits == bits and plain(x) or rounded(to_float(bits) .. " RNE", bits, x)
end

for name, mode in pairs {
  ftrunc = "RTZ",
  round = "RNA",
  ceil = "RTP",
  floor = "RTN",
  roundeven = "RNE",
  rint = "RNE",
  nearbyint = "RNE",
} do
  operations[name] = function(_, x)
    local narrow = narrow_forms[x] or x
    return convert(rounded("fp.roundToIntegral " .. mode, narrow.bits, narrow), x.bits)
  end
end

function operations.fpext(node, x)
  return convert(x, types.bits(node.type))
end
operations.fload = operations.fpext

function operations.fptrunc(node, x)
  local narrow = convert(x, types.bits(node.type))
  local is_inexact = all(no(is_nan(x)), no(equal(convert(narrow, x.bits), plain(x))))
  return narrow, all(node.flags.exact or FALSE, is_inexact)
end

for name, is_signed in pairs { sitofp = true, uitofp = false } do
  operations[name] = function(node, x)
    local bits = types.bits(node.type)
    local is_extended = x.op == "zero_extend" or is_signed and x.op == "sign_extend"
    local narrow = is_extended and x[1] or x
    local negative = is_signed and x.op ~= "zero_extend" and is_negative(narrow) or FALSE
    local text = ("(%s RNE %%s)"):format(to_float(bits, "to_fp_unsigned"))
    -- Z3 rounds a very narrow integer wrongly.
    local size =
      term.resize(choice(negative, term.negate(narrow), narrow), math.max(narrow.bits, bits))
    return concat(term.mask(negative, 1), size_of(bits_of(text, bits, size))),
      all(node.flags.nneg or FALSE, is_negative(x))
  end
end

---@param x ldag.prove.Term
---@param bits integer
---@param is_signed boolean
---@return ldag.prove.Term integer rounded toward zero
---@return ldag.prove.Term fits
local function to_integer(x, bits, is_signed)
  x = narrow_forms[x] or x
  local fraction, _, bias = format_of(x.bits)
  local exponent = term.resize(extract(x, fraction, x.bits - 1 - fraction), 16)
  local is_small, power = term.below(exponent, bias), term.add(exponent, constant(-bias, 16))
  local significand = term.resize(concat(constant(1, 1), extract(x, 0, fraction)), fraction + bits)
  local shifted = term.shift("bvshl", significand, term.resize(power, term.length(bits)))
  local size = choice(is_small, constant(0, bits), extract(shifted, fraction, bits))
  local result = choice(is_negative(x), term.negate(size), size)
  local has_right_sign = is_signed and equal(is_negative(result), is_negative(x))
    or no(is_negative(x))
  local is_near = term.below(power, math.min(bits, bias + 1))
  return result, any(is_small, all(is_near, has_right_sign))
end

for name, is_signed in pairs { fptosi = true, fptoui = false } do
  operations[name] = function(node, x)
    local result, fits = to_integer(plain(x), types.bits(node.type), is_signed)
    return result, no(fits)
  end
  operations[name .. "_sat"] = function(node, x)
    local bits = types.bits(node.type)
    local result, fits = to_integer(plain(x), bits, is_signed)
    local largest = term.shift("bvlshr", constant(-1, bits), is_signed and 1 or 0)
    local limit = term.bxor(largest, term.mask(is_negative(plain(x)), bits))
    return choice(is_nan(x), constant(0, bits), choice(fits, result, limit))
  end
end

-- stylua: ignore
for predicate, relations in pairs {
  oeq = "=", one = "<>", olt = "<", ole = "<=", ogt = ">", oge = ">=", ord = "<=>",
  ueq = "?=", une = "?<>", ult = "?<", ule = "?<=", ugt = "?>", uge = "?>=", uno = "?",
} do
  operations["f" .. predicate] = function(node, x, y)
    local first, second = narrow_forms[x], narrow_forms[y]
    if first and second and first.bits == second.bits then x, y = first, second end
    local function wants(relation)
      return term.truth(relations:find(relation, 1, true))
    end
    local are_zeros = all(is_zero(x), is_zero(y))
    local is_less, is_greater = all(no(are_zeros), precedes(x, y)), all(no(are_zeros), precedes(y, x))
    local is_equal = all(no(is_less), no(is_greater))
    local ordered = any(all(wants "<", is_less), all(wants ">", is_greater), all(wants "=", is_equal))
    return term.mask(choice(any(is_nan(x), is_nan(y)), wants "?", ordered), types.bits(node.type))
  end
end

-- The floats of guards are doubles, which never round: core/match/numbers.c.

---@param x ldag.prove.Term a float of any format
---@return ldag.prove.Term double
function floats.as_double(x)
  return x.value and constant(floats.encode(floats.decode(x.value, x.bits), 64) or 0, 64)
    or convert(x, 64)
end

---@param x ldag.prove.Term a double
---@param bits integer
---@param nan ldag.prove.Term any bits
---@return ldag.prove.Term narrow
---@return ldag.prove.Term is_exact
function floats.narrow_exactly(x, bits, nan)
  if bits == 64 then return x, term.TRUE end
  if x.value then
    local lane = floats.encode(floats.decode(x.value, 64), bits)
    return constant(lane or 0, bits), term.truth(lane)
  end
  local narrow = convert(x, bits)
  return choice(is_nan(x), nan, narrow), choice(is_nan(x), is_nan(nan), equal(widen(narrow, 64), x))
end

---@param name string of a compare
---@param x ldag.prove.Term
---@param y ldag.prove.Term
---@return ldag.prove.Term
local function compares(name, x, y)
  return is(operations[name]({ op = name, type = types.I1, flags = {} }, x, y), 1)
end

---@param x ldag.prove.Term
---@param y ldag.prove.Term
---@return ldag.prove.Term order four bits, from the lowest: less, equal, greater, none of those
function floats.order(x, y)
  local order = term.mask(compares("folt", x, y), 1)
  for _, name in ipairs { "foeq", "fogt", "funo" } do
    order = concat(term.mask(compares(name, x, y), 1), order)
  end
  return order
end

---@param operation "add"|"sub"|"mul"|"div"
---@param x ldag.prove.Term
---@param y ldag.prove.Term
---@return ldag.prove.Term double
---@return ldag.prove.Term is_exact
function floats.exactly(operation, x, y)
  -- Unlike rounding down, rounding up gives a sum of zero the usual sign.
  local up, down =
    rounded("fp." .. operation .. " RTP", 64, x, y), rounded("fp." .. operation .. " RTN", 64, x, y)
  local is_subnormal = all(is(extract(up, 52, 11), 0), no(is_zero(up)))
  local may_be_subnormal = term.truth(operation == "add" or operation == "sub")
  local are_finite = no(any(is_infinite(x), is_infinite(y), is_infinite(up)))
  return up, all(are_finite, compares("foeq", up, down), any(may_be_subnormal, no(is_subnormal)))
end

---@param x ldag.prove.Term signed
---@return ldag.prove.Term double
---@return ldag.prove.Term is_exact
function floats.of_integer(x)
  if x.value and math.abs(x.value + 0.0) < 2.0 ^ 53 then
    return constant(assert(floats.encode(x.value + 0.0, 64)), 64), term.TRUE
  end
  local double = operations.sitofp({ op = "sitofp", type = types.DOUBLE, flags = {} }, x)
  local back, fits = to_integer(double, x.bits, true)
  return double, all(fits, equal(back, x))
end

---@param x ldag.prove.Term a double
---@return ldag.prove.Term integer of 128 bits
---@return ldag.prove.Term is_exact
function floats.as_integer(x)
  local integer, fits = to_integer(x, 128, true)
  local is_whole =
    compares("foeq", x, (operations.ftrunc({ op = "ftrunc", type = types.DOUBLE, flags = {} }, x)))
  return integer, all(fits, is_whole)
end

---@param node ldag.prove.Node
---@param x ldag.prove.Term a float operand or result
---@return ldag.prove.Term
function floats.breaks_flags(node, x)
  return any(
    all(node.flags.nnan or FALSE, is_nan(x)),
    all(node.flags.ninf or FALSE, is_infinite(x))
  )
end

-- These touch no bit but the sign, even of a NaN.
local keeps_nan = { fneg = true, fabs = true, copysign = true, select = true }

floats.passes_over_nan = { minnum = true, maxnum = true }

---@param x ldag.prove.Term
---@return ldag.prove.Term
local function is_signalling(x)
  return all(is_nan(x), no(term.bit(x, FRACTION_BITS[x.bits] - 1)))
end

---A result with the freedom that LLVM gives it: arithmetic may give any NaN, and with `nsz` a zero,
---be it an operand or the result, has either sign. `minnum` and `maxnum` need not pass over a
---signalling NaN.
---@param node ldag.prove.Node
---@param result ldag.prove.Term
---@param operands ldag.prove.Term[]
---@param choose fun(guess: ldag.prove.Term): ldag.prove.Term gives bits that are left unspecified
---@return ldag.prove.Term
function floats.loosen(node, result, operands, choose)
  local last = operands[#operands]
  local takes_sign = node.op == "fdiv" or node.op == "copysign"
  local has_free_sign =
    all(node.flags.nsz or FALSE, any(is_zero(result), takes_sign and is_zero(last) or FALSE))
  local makes_nan = not keeps_nan[node.op] and not node.op:find "itofp$"
  if has_free_sign == FALSE and not makes_nan then return result end
  local chosen = choose(result)
  local signed = with_sign(result, function(sign)
    return choice(has_free_sign, sign_of(chosen), sign)
  end)
  if not makes_nan then return signed end
  local nan = choice(is_nan(chosen), chosen, constant(quiet_nan(result.bits), result.bits))
  if floats.passes_over_nan[node.op] then
    local signals = any(is_signalling(operands[1]), is_signalling(last))
    signed = choice(all(signals, is_nan(chosen)), chosen, signed)
  end
  local loose = choice(is_nan(result), nan, signed)
  plain_forms[loose] = loose ~= signed and signed or nil
  return loose
end

---Whether the model's result is one that the interpreter's stands for, by `floats.loosen`.
---@param lane integer
---@param modelled integer
---@param bits integer
---@param ignores_sign boolean
---@return boolean
function floats.may_be(lane, modelled, bits, ignores_sign)
  local _, infinity = format_of(bits)
  local size, other = lane & (1 << bits - 1) - 1, modelled & (1 << bits - 1) - 1
  return size > infinity and other > infinity or ignores_sign and size == other
end

---Small formats, as parts of a real one: what is wrong for floats is mostly wrong for one of these
---values, and Z3 searches them at once. The first has only zeros, the smallest denormals, ones,
---infinities and NaNs.
---@type (fun(bits: integer, variable: fun(bits?: integer): ldag.prove.Term): ldag.prove.Term)[]
floats.small_formats = {}

---@param values integer[]
---@param bits integer
---@param variable fun(bits?: integer): ldag.prove.Term
---@return ldag.prove.Term
local function one_of(values, bits, variable)
  local result = constant(values[1], bits)
  for index = 2, #values do
    result = choice(variable(), constant(values[index], bits), result)
  end
  return result
end

floats.small_formats[1] = function(bits, variable)
  local fraction, infinity, bias = format_of(bits)
  local sizes = { 0, 1, bias << fraction, infinity, quiet_nan(bits) }
  return concat(variable(1), one_of(sizes, bits - 1, variable))
end

floats.small_formats[2] = function(bits, variable)
  local fraction = FRACTION_BITS[bits]
  local significand = concat(variable(2), term.resize(variable(2), fraction - 2, true))
  return concat(variable(bits - fraction), significand)
end

return floats
