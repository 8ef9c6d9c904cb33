-- The small expressions and conditions from which results and guards are chosen. Each has its text in
-- the rule language, and its value at a point: some constants and some widths. Only those that agree
-- with the pair's own point are kept.
--
-- Values are Lua's integers. They are exact at narrow widths, and wrap at 64 bits, where that can only
-- lose or admit a candidate: the prover and the engine have the last word.

---@class ldag.learn.Point
---@field widths table<integer, integer> by the pair's own
---@field world? ldag.learn.World in which it can be tried
---@field answers? table<string, any> by the constants of the result
---@field [integer] integer a value for each capture, as unsigned

---@class ldag.learn.Formula
---@field text string
---@field size number
---@field at fun(point: ldag.learn.Point): any nil where it has no answer
---@field is_operation? boolean it needs parentheses as an operand
---@field is_signed? boolean it may be negative
---@field has_capture? boolean
---@field capture? integer the one that it is
---@field bits? integer of that capture
---@field own? any its value at the example
---@field node_bits? integer
---@field node_text? string the same as an operation that wraps

local formulas = {}

---@param value integer
---@return integer
local function length(value)
  local bits = 0
  while value ~= 0 do
    bits, value = bits + 1, value >> 1
  end
  return bits
end

---@param value integer
---@return integer
local function popcount(value)
  local count = 0
  while value ~= 0 do
    count, value = count + 1, value & value - 1
  end
  return count
end

local function is_amount(value)
  return value >= 0 and value <= 64
end

-- Each has its spelling, whether its operands may be exchanged, and the opcode that does the same.
-- stylua: ignore
local operators = {
  { "%s + %s", function(x, y) return x + y end, commutes = true, opcode = "add" },
  { "%s - %s", function(x, y) return x - y end, is_signed = true, opcode = "sub" },
  { "%s & %s", function(x, y) return x & y end, commutes = true },
  { "%s | %s", function(x, y) return x | y end, commutes = true },
  { "%s ~ %s", function(x, y) return x ~ y end, commutes = true },
  { "%s << %s", function(x, y) return is_amount(y) and x << y or nil end, opcode = "shl" },
  { "%s >> %s", function(x, y)
    return is_amount(y) and (x < 0 and x > -1 << 20 and y < 63 and x // (1 << y) or x >> y) or nil
  end },
  { "%s * %s", function(x, y) return x * y end, commutes = true, opcode = "mul", cost = 1.2 },
  { "%s // %s", function(x, y) return y > 0 and x // y or nil end, cost = 1.4 },
  { "%s %% %s", function(x, y) return y > 0 and x % y or nil end, cost = 1.4 },
  { "min(%s, %s)", math.min, commutes = true, is_call = true, cost = 1.6 },
  { "max(%s, %s)", math.max, commutes = true, is_call = true, cost = 1.6 },
}

-- Of a capture and its width.
-- stylua: ignore
local functions = {
  { "~%s", function(x, bits) return x ~ (1 << bits) - 1 end },
  { "signed(%s)", function(x, bits) return x - (x >> bits - 1 << bits) end, is_signed = true },
  { "-%s", function(x) return -x end, is_signed = true },
  { "1 << %s", function(x) return x < 64 and x >= 0 and 1 << x or nil end, is_operation = true },
  { "low(%s)", function(x) return is_amount(x) and (1 << x) - 1 or nil end },
  { "log2(%s)", function(x) return x ~= 0 and length(x) - 1 or nil end },
  { "trailing_zeros(%s)", function(x, bits) return x == 0 and bits or length(x & -x) - 1 end },
  { "leading_zeros(%s)", function(x, bits) return bits - length(x) end },
  { "popcount(%s)", popcount },
  { "bits(-%s, width(%s))", function(x, bits) return -x & (1 << bits) - 1 end },
  { "~%s + 1", function(x, bits) return (x ~ (1 << bits) - 1) + 1 end, is_operation = true },
}

---@param formula ldag.learn.Formula
---@return string
local function operand_text(formula)
  return formula.is_operation and "(" .. formula.text .. ")" or formula.text
end

---@param operator table
---@param left ldag.learn.Formula
---@param right ldag.learn.Formula
---@return ldag.learn.Formula
local function combine(operator, left, right)
  local compute, left_at, right_at = operator[2], left.at, right.at
  local spell = operator.is_call and function(formula)
    return formula.text
  end or operand_text
  local wraps = operator.opcode and left.bits and (left.bits == right.bits or right.text == "1")
  return {
    text = operator[1]:format(spell(left), spell(right)),
    node_text = wraps and ("%s(%s, %s)"):format(operator.opcode, left.text, right.text) or nil,
    node_bits = left.bits,
    size = left.size + right.size + (operator.cost or 1),
    is_operation = not operator.is_call,
    is_signed = operator.is_signed or left.is_signed or right.is_signed,
    has_capture = left.has_capture or right.has_capture,
    at = function(point)
      local x = left_at(point)
      local y = x and right_at(point)
      return y and compute(x, y)
    end,
  }
end

---@param value integer
---@param text? string
---@return ldag.learn.Formula
function formulas.literal(value, text)
  return {
    text = text or tostring(value),
    size = (value == 0 or value == 1 or value == -1) and 0.9 or 3,
    is_signed = value < 0 and (text or "-"):find "^%-" ~= nil,
    at = function()
      return value
    end,
  }
end

---@class ldag.learn.Vocabulary
---@field example ldag.learn.Point
---@field captures ldag.learn.Formula[]
---@field widths ldag.learn.Formula[]
---@field bounds ldag.learn.Formula[] what does not depend on a capture
---@field simple ldag.learn.Formula[] both, and functions of one capture
---@field pairs ldag.learn.Formula[] an operator on two captures
---@field compound ldag.learn.Formula[] an operator on a capture and something simple

---Calls `visit` with each operator on one of `lefts` and one of `rights`, in either order.
---@param lefts ldag.learn.Formula[]
---@param rights ldag.learn.Formula[]
---@param example ldag.learn.Point
---@param wanted fun(value: integer): any
---@param list ldag.learn.Formula[] gains those whose value at the example is wanted
local function add_combinations(lefts, rights, example, wanted, list)
  local function add(operator, left, right)
    left.own, right.own = left.own or left.at(example), right.own or right.at(example)
    local value = left.own and right.own and operator[2](left.own, right.own)
    local is_awkward = (left.text == "-1" or right.text == "-1") and operator.opcode ~= "shl"
    if value and not is_awkward and wanted(value) then
      table.insert(list, combine(operator, left, right))
    end
  end
  for place, left in ipairs(lefts) do
    for other, right in ipairs(rights) do
      for _, operator in
        ipairs(left ~= right and (lefts ~= rights or place < other) and operators or {})
      do
        add(operator, left, right)
        if not operator.commutes then add(operator, right, left) end
      end
    end
  end
end

local function always()
  return true
end

---@param captures { name: string, bits: integer }[]
---@param anchors table<integer, string> by width, a name that has it
---@param widths integer[] those that are free
---@param example ldag.learn.Point
---@return ldag.learn.Vocabulary
function formulas.vocabulary(captures, anchors, widths, example)
  local one = formulas.literal(1)
  local self = { example = example, captures = {}, simple = {}, pairs = {}, compound = {} }
  self.bounds, self.widths = { formulas.literal(0), one, formulas.literal(-1) }, {}
  for _, bits in ipairs(widths) do
    local function bound(text, size, compute)
      local formula = { text = text:format(anchors[bits]), size = size }
      function formula.at(point)
        return compute(point.widths[bits])
      end
      table.insert(self.bounds, formula)
      return formula
    end
    local width = bound("width(%s)", 1.1, math.tointeger)
    table.insert(self.widths, width)
    table.insert(self.bounds, combine(operators[2], width, one))
    bound("ones(%s)", 1.1, function(own)
      return (1 << own) - 1
    end)
    bound("sign_bit(%s)", 1.2, function(own)
      return 1 << own - 1
    end)
    table.insert(self.bounds, combine(operators[2], self.bounds[#self.bounds], one))
  end
  local derived = {}
  for index, capture in ipairs(captures) do
    local formula = { text = capture.name, size = 1, has_capture = true, bits = capture.bits }
    function formula.at(point)
      return point[index]
    end
    self.captures[index], formula.capture = formula, index
    for _, row in ipairs(functions) do
      local compute, name = row[2], capture.name
      derived[#derived + 1] = {
        text = row[1]:format(name, name),
        size = 2 + #row[1] / 40,
        is_signed = row.is_signed,
        is_operation = row.is_operation,
        has_capture = true,
        at = function(point)
          return compute(point[index], point.widths[capture.bits])
        end,
      }
    end
    table.insert(derived, combine(operators[1], formula, one))
    table.insert(derived, combine(operators[2], formula, one))
    for _, width in ipairs(self.widths) do
      table.insert(derived, combine(operators[2], width, formula))
    end
  end
  for _, list in ipairs { self.captures, self.bounds, derived } do
    table.move(list, 1, #list, #self.simple + 1, self.simple)
  end
  add_combinations(self.captures, self.captures, example, always, self.pairs)
  table.move(self.pairs, 1, #self.pairs, 1, self.compound)
  add_combinations(self.captures, self.bounds, example, always, self.compound)
  add_combinations(self.captures, derived, example, always, self.compound)
  return self
end

---@param list ldag.learn.Formula[]
---@return ldag.learn.Formula[] list from the simplest on
local function by_size(list)
  table.sort(list, function(first, second)
    if first.size ~= second.size then return first.size < second.size end
    return first.text < second.text
  end)
  return list
end

---The expressions that give a constant of the result.
---@param vocabulary ldag.learn.Vocabulary
---@param value integer
---@param bits integer
---@return ldag.learn.Formula[]
function formulas.results(vocabulary, value, bits)
  local list, mask = {}, (1 << bits) - 1
  local function wanted(other)
    return other and other & mask == value
  end
  for _, group in ipairs { vocabulary.simple, vocabulary.compound } do
    for _, formula in ipairs(group) do
      list[#list + 1] = wanted(formula.at(vocabulary.example)) and formula or nil
    end
  end
  add_combinations(vocabulary.simple, vocabulary.simple, vocabulary.example, wanted, list)
  add_combinations(vocabulary.pairs, vocabulary.simple, vocabulary.example, wanted, list)
  return by_size(list)
end

-- stylua: ignore
local relations = {
  ["=="] = function(x, y) return x == y end,
  ["~="] = function(x, y) return x ~= y end,
  ["<"] = function(x, y) return x < y end,
  ["<="] = function(x, y) return x <= y end,
  [">"] = function(x, y) return x > y end,
  [">="] = function(x, y) return x >= y end,
}

---The conditions that hold at the example.
---@param vocabulary ldag.learn.Vocabulary
---@return ldag.learn.Formula[]
function formulas.conditions(vocabulary)
  local list, example = {}, vocabulary.example
  local function relate(left, signs, right)
    local x, y = left.at(example), right.at(example)
    if not x or not y or left == right then return end
    if (x < 0 and not left.is_signed) ~= (y < 0 and not right.is_signed) then
      -- One of them has wrapped, and is really the larger.
      x, y = x < 0 and not left.is_signed and 1 or 0, y < 0 and not right.is_signed and 1 or 0
    end
    for sign in signs:gmatch "%S+" do
      local holds, left_at, right_at = relations[sign], left.at, right.at
      list[#list + 1] = holds(x, y)
          and {
            text = ("%s %s %s"):format(left.text, sign, right.text),
            size = left.size + right.size + (left.has_capture and 0 or 0.1),
            left = left,
            sign = sign,
            right = right,
            at = function(point)
              local first = left_at(point)
              local second = first and right_at(point)
              return second and holds(first, second)
            end,
          }
        or nil
    end
  end
  local function test(text, formula, holds)
    local function at(point)
      local value = formula.at(point)
      return value and holds(value, point)
    end
    list[#list + 1] = at(example) and { text = text, size = formula.size + 1, at = at } or nil
  end
  for _, left in ipairs(vocabulary.simple) do
    for _, right in ipairs(left.has_capture and vocabulary.simple or {}) do
      relate(left, right.has_capture and "== < <=" or "== ~= < <= > >=", right)
    end
    test(("is_pow2(%s)"):format(left.text), left, function(value)
      return value ~= 0 and (value > 0 or not left.is_signed) and value & value - 1 == 0
    end)
  end
  for _, left in ipairs(vocabulary.compound) do
    for _, group in ipairs { vocabulary.captures, vocabulary.bounds } do
      for _, right in ipairs(group) do
        relate(left, left.size < 3.5 and "== ~= < <= > >=" or "==", right)
      end
    end
  end
  for index, capture in ipairs(vocabulary.captures) do
    relate(capture, "==", formulas.literal(example[index]))
    local parity = combine(operators[3], capture, formulas.literal(1))
    parity.size = 1.5
    relate(parity, "==", formulas.literal(example[index] & 1))
    for _, other in ipairs(vocabulary.captures) do
      relate(capture, "~=", other)
    end
  end
  for _, width in ipairs(vocabulary.widths) do
    relate(width, ">", formulas.literal(2))
    for _, other in ipairs(vocabulary.bounds) do
      relate(width, other.text == "1" and ">" or "", other)
    end
    for _, other in ipairs(vocabulary.widths) do
      relate(width, "== >=", combine(operators[8], formulas.literal(2), other))
    end
  end
  return by_size(list)
end

return formulas
