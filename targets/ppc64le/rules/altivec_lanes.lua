-- Moving lanes into, out of and between vector registers.
--
-- The ISA numbers elements from the other end than the graph numbers lanes. So an instruction that
-- joins two registers takes the one with the later lanes first, and a scalar, which the ISA keeps in
-- element 0, is in the last lane.
target "ppc64le"

-- A narrow integer lane is a field of a doubleword, which the scalar combines can then work on.
-- Without the `freeze`, a neighbour that is poison would spoil it.
phase "lower"
rule "ppc64le-lower-extract" [[
  n:extractelement(v, #k) when is_integer(v) and width(v) < 64
  local start = k * width(v)
  local halves = bitcast<2 x i64>(freeze(v))
  => trunc<type(n)>(lshr(extractelement<i64>(halves, (start // 64)<i32>), start % 64))
]]

phase "select"

---@param name string
---@param text string
local function pick(name, text)
  rule("ppc64le-vector-" .. name)(text)
end

---@param count integer
---@param separator string
---@param item fun(index: integer): string from 0
---@return string
local function join(count, separator, item)
  local items = {}
  for index = 1, count do
    items[index] = item(index - 1)
  end
  return table.concat(items, separator)
end

---A `vperm` whose byte `i` is byte `source(i)` of the two registers end to end.
---@param first string
---@param second string
---@param source fun(index: integer): string
---@return string
local function permutation(first, second, source)
  local control = join(16, ", ", function(index)
    return ("((31 - %s) %% 32)<i8>"):format(source(index))
  end)
  return ("$vperm(%s, %s, build_vector<16 x i8>(%s))"):format(second, first, control)
end

pick("extract-high", "extractelement<i64>(v, 1) => $mfvsrd(v)")
pick("extract-low", "extractelement<i64>(v, 0) => $mfvsrd($xxpermdi(v, v, 2))")
pick("extract-double", "extractelement<double>(v, #k) => $pick_double(v, v, 2 - 2 * k)")
pick("extract-last-float", "extractelement<float>(v, 3) => $element_to_float(v)")
pick("extract-float", "extractelement<float>(v, #k) => $element_to_float($vspltw(v, 3 - k))")

for _, row in ipairs {
  { "i8", "=> $vspltb($mtvsrd(x), 7)" },
  { "i16", "=> $vsplth($mtvsrd(x), 3)" },
  { "i32", "=> $vspltw($mtvsrd(x), 1)" },
  { "i64", "local t = $mtvsrd(x) => $xxpermdi(t, t, 0)" },
  { "float", "=> $vspltw($float_to_element(x), 0)" },
  { "double", "=> $join_doubles(x, x, 0)" },
} do
  pick("splat-" .. row[1], ("(splat | scalar_to_vector)<%s>(x) %s"):format(row[1], row[2]))
end

-- Integers are joined into two doublewords first, by halves.
---@param first integer
---@param count integer
---@param bits integer
---@return string
local function joined(first, count, bits)
  if count == 1 then return "x" .. first end
  local half = count // 2
  local low, high = joined(first, half, bits), joined(first + half, half, bits)
  return ("$rldimi(%s, %s, %d, %d)"):format(low, high, half * bits, 64 - count * bits)
end

for _, bits in ipairs { 8, 16, 32, 64 } do
  local half = 64 // bits
  local lanes = join(2 * half, ", ", function(index)
    return "x" .. index
  end)
  local text = "build_vector<i%d>(%s) => $xxpermdi($mtvsrd(%s), $mtvsrd(%s), 0)"
  pick("build-i" .. bits, text:format(bits, lanes, joined(half, half, bits), joined(0, half, bits)))
end
pick("build-double", "build_vector<double>(a, b) => $join_doubles(b, a, 0)")
pick(
  "build-float",
  [[
  build_vector<float>(a, b, c, d) => $xxpermdi(
    $vmrghw($float_to_element(d), $float_to_element(c)),
    $vmrghw($float_to_element(b), $float_to_element(a)), 0)
]]
)

for _, row in ipairs { { "i64", "$mtvsrd(x)" }, { "double", "$join_doubles(x, x, 0)" } } do
  local type, scalar = table.unpack(row)
  pick(
    "insert-low-" .. type,
    ("insertelement<%s>(v, x, 0) => $xxpermdi(v, %s, 0)"):format(type, scalar)
  )
  pick(
    "insert-high-" .. type,
    ("insertelement<%s>(v, x, 1) => $xxpermdi(%s, v, 1)"):format(type, scalar)
  )
end

-- Byte `i` of the result, if the `size` bytes at `start` come from `origin` in the second register.
define "inserted_byte(i, start, size, origin)" [[
  i >= start and i < start + size and 16 + origin + i - start or i
]]
for _, row in ipairs {
  { "integer", "i8 | i16 | i32", "$mtvsrd(x)", 8 },
  { "float", "float", "$float_to_element(x)", 12 },
} do
  local name, types, scalar, origin = table.unpack(row)
  local result = permutation("v", scalar, function(index)
    return ("inserted_byte(%d, start, size, %d)"):format(index, origin)
  end)
  local text = "insertelement<%s>(v, x, #k) local size = width(v) // 8 local start = k * size => %s"
  pick("insert-" .. name, text:format(types, result))
end

-- `vbpermq` gathers 16 bits by their numbers from the top, and gives zero for a number from 128 on.
local sign_numbers = join(16, ", ", function(index)
  return ("(%d < lanes(v) and 128 - %d * width(v) or 128)<i8>"):format(index, index + 1)
end)
pick(
  "lane-signs",
  ("lane_signs(v) => $mfvsrd($vbpermq(v, build_vector<16 x i8>(%s)))"):format(sign_numbers)
)

-- Shuffles. `source_lane` sees a shuffle at any lane size, and gives -1 for a lane that may be anything.

define "lane_is(s, size, index, wanted)" [[
  source_lane(s, size, index) == wanted or source_lane(s, size, index) == -1
]]

---Selects `result` for the shuffles of lanes of `bits` bits whose lane `i` is `source(i)`.
---@param name string
---@param bits integer
---@param source fun(index: integer): string|integer
---@param result string
---@param clauses? string
local function shuffle(name, bits, source, result, clauses)
  local guard = join(128 // bits, " and ", function(index)
    return ("lane_is(s, %d, %d, %s)"):format(bits, index, source(index))
  end)
  pick(name, ("s:shufflevector(x, y, _) %s when %s => %s"):format(clauses or "", guard, result))
end

for index, second in ipairs { "x", "y" } do
  local text = [[
    s:shufflevector(x, y, _) local a = source_lane(s, 64, 0) local b = source_lane(s, 64, 1)
    when (a == -1 or a // 2 == 0) and (b == -1 or b // 2 == %d)
    => $xxpermdi(%s, x, 3 - 2 * (b %% 2) - a %% 2)
  ]]
  pick("xxpermdi-" .. second, text:format(index - 1, second))
end

for _, size in ipairs { { 32, "w", "d" }, { 16, "h", "w" }, { 8, "b", "h" } } do
  local bits, letter, wider = table.unpack(size)
  local count = 128 // bits
  local any_lane = "local k = max(source_lane(s, %d, 0), source_lane(s, %d, 1)) when k >= 0"
  shuffle("vsplt" .. letter, bits, function()
    return "k"
  end, ("$vsplt%s(x, %d - k)"):format(letter, count - 1), any_lane:format(bits, bits))

  -- These say which lane of two registers end to end the instruction takes.
  local forms = {
    {
      "vmrgl" .. letter,
      function(index)
        return index // 2 + index % 2 * count
      end,
    },
    {
      "vmrgh" .. letter,
      function(index)
        return (index + count) // 2 + index % 2 * count
      end,
    },
    {
      "vpku" .. wider .. "um",
      function(index)
        return 2 * index
      end,
    },
  }
  if bits == 32 then
    forms[4] = {
      "vmrgow",
      function(index)
        return index + index % 2 * 3
      end,
    }
    forms[5] = {
      "vmrgew",
      function(index)
        return index + index % 2 * 3 + 1
      end,
    }
  end
  for _, form in ipairs(forms) do
    local name, source = table.unpack(form)
    shuffle(name, bits, source, ("$%s(y, x)"):format(name))
    shuffle(name .. "-same", bits, function(index)
      return source(index) % count
    end, ("$%s(x, x)"):format(name))
  end
end

for _, row in ipairs { { "vsldoi", 32, "y" }, { "vsldoi-same", 16, "x" } } do
  local name, period, second = table.unpack(row)
  shuffle(name, 8, function(index)
    return ("(k + %d) %% %d"):format(index, period)
  end, ("$vsldoi(%s, x, 16 - k)"):format(second), "local k = source_lane(s, 8, 0)")
end

pick("vperm", "s:shufflevector(x, y, _) => " .. permutation("x", "y", function(index)
  return ("source_lane(s, 8, %d)"):format(index)
end))
