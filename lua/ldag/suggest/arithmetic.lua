-- The integer operations on Lua's numbers, for trying millions of candidates. This only proposes:
-- what it lets through is proved afterwards.
--
-- A value is unsigned. An operation gets its operands, then the mask and the sign bit of the last of
-- them, and gives nil for poison and for undefined behaviour.
local arithmetic = {}

local ult = math.ult

---@param bits integer
---@return integer
function arithmetic.mask(bits)
  return -1 >> 64 - bits
end

---@param x integer
---@param sign integer
---@return integer
local function signed(x, sign)
  return (x ~ sign) - sign
end

---@param x integer
---@return integer
local function popcount(x)
  local count = 0
  while x ~= 0 do
    count, x = count + 1, x & x - 1
  end
  return count
end
arithmetic.popcount = popcount

---@param x integer
---@param y integer not 0
---@return integer
local function quotient(x, y)
  if y < 0 then return ult(x, y) and 0 or 1 end
  local half = (x >> 1) // y << 1
  return ult(x - half * y, y) and half or half + 1
end

---@param x integer
---@param y integer
---@param mask integer
---@param sign integer
---@return integer?
local function signed_remainder(x, y, mask, sign)
  if y == 0 or x == sign and y == mask then return nil end
  return math.fmod(signed(x, sign), signed(y, sign))
end

-- stylua: ignore
local operations = {
  add = function(x, y, mask) return x + y & mask end,
  sub = function(x, y, mask) return x - y & mask end,
  mul = function(x, y, mask) return x * y & mask end,
  band = function(x, y) return x & y end,
  bor = function(x, y) return x | y end,
  bxor = function(x, y) return x ~ y end,
  shl = function(x, y, mask, sign) return y >= 0 and sign >> y ~= 0 and x << y & mask or nil end,
  lshr = function(x, y, _, sign) return y >= 0 and sign >> y ~= 0 and x >> y or nil end,
  ashr = function(x, y, mask, sign)
    return y >= 0 and sign >> y ~= 0 and ((x ~ sign) >> y) - (sign >> y) & mask or nil
  end,
  rotl = function(x, y, mask)
    local bits = popcount(mask)
    y = y - quotient(y, bits) * bits
    return (x << y | x >> bits - y) & mask
  end,
  udiv = function(x, y) return y ~= 0 and quotient(x, y) or nil end,
  urem = function(x, y) return y ~= 0 and x - quotient(x, y) * y or nil end,
  sdiv = function(x, y, mask, sign)
    local rest = signed_remainder(x, y, mask, sign)
    return rest and (signed(x, sign) - rest) // signed(y, sign) & mask
  end,
  srem = function(x, y, mask, sign)
    local rest = signed_remainder(x, y, mask, sign)
    return rest and rest & mask
  end,
  umin = function(x, y) return ult(x, y) and x or y end,
  umax = function(x, y) return ult(x, y) and y or x end,
  smin = function(x, y, _, sign) return ult(x ~ sign, y ~ sign) and x or y end,
  smax = function(x, y, _, sign) return ult(x ~ sign, y ~ sign) and y or x end,
  usub_sat = function(x, y) return ult(x, y) and 0 or x - y end,
  eq = function(x, y) return x == y and 1 or 0 end,
  ne = function(x, y) return x == y and 0 or 1 end,
  ult = function(x, y) return ult(x, y) and 1 or 0 end,
  ugt = function(x, y) return ult(y, x) and 1 or 0 end,
  ule = function(x, y) return ult(y, x) and 0 or 1 end,
  uge = function(x, y) return ult(x, y) and 0 or 1 end,
  slt = function(x, y, _, sign) return ult(x ~ sign, y ~ sign) and 1 or 0 end,
  sgt = function(x, y, _, sign) return ult(y ~ sign, x ~ sign) and 1 or 0 end,
  sle = function(x, y, _, sign) return ult(y ~ sign, x ~ sign) and 0 or 1 end,
  sge = function(x, y, _, sign) return ult(x ~ sign, y ~ sign) and 0 or 1 end,
}
operations.ptradd, arithmetic.binary = operations.add, operations

-- Of the operand and its sign bit. The result is masked afterwards.
-- stylua: ignore
arithmetic.unary = {
  zext = function(x) return x end,
  trunc = function(x) return x end,
  freeze = function(x) return x end,
  sext = signed,
  ctpop = popcount,
  abs = function(x, sign) return math.abs(signed(x, sign)) end,
}

---@param op string
---@return boolean
function arithmetic.knows(op)
  return (operations[op] or arithmetic.unary[op] or op == "select") and true
end

---Whether a flag's promise holds, by flag and operation: of the operands, the result and the sign bit.
-- stylua: ignore
local promises = {
  nuw = {
    add = function(x, _, result) return not ult(result, x) end,
    sub = function(x, y) return not ult(x, y) end,
    mul = function(x, y, result) return x == 0 or quotient(result, x) == y end,
    shl = function(x, y, result) return result >> y == x end,
    trunc = function(x, _, result) return result == x end,
  },
  nsw = {
    add = function(x, y, result, sign) return (x ~ result) & (y ~ result) & sign == 0 end,
    sub = function(x, y, result, sign) return (x ~ y) & (x ~ result) & sign == 0 end,
    mul = function(x, y, result, sign)
      return x == 0 or operations.sdiv(result, x, sign | sign - 1, sign) == y
    end,
    shl = function(x, y, result, sign) return operations.ashr(result, y, sign | sign - 1, sign) == x end,
    trunc = function(x, _, result, sign, own) return signed(result, own) == signed(x, sign) end,
  },
  exact = {
    lshr = function(x, y) return x & (1 << y) - 1 == 0 end,
    ashr = function(x, y) return x & (1 << y) - 1 == 0 end,
    udiv = function(x, y, result) return result * y == x end,
    sdiv = function(x, y, result, sign) return result * y & (sign | sign - 1) == x end,
  },
  disjoint = { bor = function(x, y) return x & y == 0 end },
  nneg = { zext = function(x, _, _, sign) return x & sign == 0 end },
}

---@param op string
---@param flag string
---@return boolean
function arithmetic.knows_flag(op, flag)
  return promises[flag] ~= nil and promises[flag][op] ~= nil
end

---@param term ldag.suggest.Term
---@param inputs integer[]
---@return integer? value
function arithmetic.evaluate(term, inputs)
  if not term[1] then return term.value or inputs[term.index] end
  local x = arithmetic.evaluate(term[1], inputs)
  if not x then return nil end
  if term.op == "select" then return arithmetic.evaluate(term[3 - x], inputs) end
  local sign, y = 1 << term[1].bits - 1, nil
  local result
  if term[2] then
    y = arithmetic.evaluate(term[2], inputs)
    result = y and operations[term.op](x, y, sign | sign - 1, sign)
  else
    result = arithmetic.unary[term.op](x, sign) & -1 >> 64 - term.bits
  end
  for _, flag in ipairs(result and term.flags or {}) do
    if not promises[flag][term.op](x, y, result, sign, 1 << term.bits - 1) then return nil end
  end
  return result
end

return arithmetic
