-- What SSSE3, SSE4, BMI and their like add. See declare.lua for the notation.
local list, declare = require "ldag.targets.x86-64.declare"()

local reads, writes = { reads = true }, { writes = true }

---@param feature string
---@return ldag.x86.Declare declare which takes a meaning after the template
local function needing(feature)
  return function(name, signature, template, meaning, ...)
    declare(name, signature, template, { needs = feature, meaning = meaning }, ...)
  end
end

local ssse3, sse41, sse42 = needing "ssse3", needing "sse4.1", needing "sse4.2"
local bmi, bmi2, movbe = needing "bmi", needing "bmi2", needing "movbe"

for _, width in ipairs { { "l", 32 }, { "q", 64 } } do
  local suffix, bits = table.unpack(width)
  local plain = { clears_high = bits == 32 }
  local changes = { clears_high = bits == 32, clobbers_flags = true }
  local tests = { clears_high = bits == 32, clobbers_flags = true, tests_result = bits }

  ---@param text string with `T` for this width's type and `BITS` for its size
  ---@return string
  local function whole(text)
    text = text:gsub("BITS", bits):gsub("T", "i" .. bits)
    return bits == 32 and ("zext<i64>(%s)"):format(text) or text
  end

  -- Tied, since some processors would wait for the old value of any other register.
  for _, row in ipairs {
    { "popcnt", "popcnt", "popcnt", "ctpop" },
    { "lzcnt", "lzcnt", "lzcnt", "ctlz" },
    { "bmi", "count_trailing_", "tzcnt", "cttz" },
  } do
    local template = row[3] .. suffix .. " result, result"
    needing(row[1])(
      row[2] .. suffix,
      "gpr(x: gpr tied)",
      template,
      whole(row[4] .. "(x<T>)"),
      changes
    )
  end

  local name = "andn" .. suffix
  bmi(
    name,
    "gpr(x: gpr, y: gpr memory)",
    name .. " y, x, result",
    whole "band(bnot(x<T>), y<T>)",
    tests
  )
  for _, row in ipairs {
    { "blsr", "band(x<T>, sub(x<T>, 1))", tests },
    { "blsi", "band(x<T>, sub(0, x<T>))", tests },
    { "blsmsk", "bxor(x<T>, sub(x<T>, 1))", changes },
  } do
    name = row[1] .. suffix
    bmi(name, "gpr(x: gpr memory)", name .. " x, result", whole(row[2]), row[3])
  end

  for old, op in ("shl shl, shr lshr, sar ashr"):gmatch "(%a+) (%a+)" do
    name = old .. "x" .. suffix
    local meaning = whole(op .. "(x<T>, band(n<T>, BITS - 1))")
    bmi2(
      name,
      "gpr(x: gpr memory, n: gpr)",
      name .. " n, x, result",
      meaning,
      plain,
      { replaces = old .. suffix }
    )
  end
  name = "rorx" .. suffix
  bmi2(
    name,
    ("gpr(x: gpr memory, n: 1..%d)"):format(bits - 1),
    name .. " n, x, result",
    whole "rotr(x<T>, n)",
    plain,
    { replaces = "ror" .. suffix .. "_immediate" }
  )
  name = "bzhi" .. suffix
  local kept =
    "select(ult(band(n<T>, 255), BITS), band(x<T>, bnot(shl(-1, band(n<T>, 255)))), x<T>)"
  bmi2(name, "gpr(x: gpr memory, n: gpr)", name .. " n, x, result", whole(kept), changes)
  name = "mulx" .. suffix
  bmi2(
    name .. "_high",
    "gpr(x: gpr %rdx, y: gpr memory)",
    name .. " y, result, result",
    whole "umulh(x<T>, y<T>)",
    plain
  )

  name = "movbe" .. suffix
  movbe(
    name .. "_load",
    "gpr(p: address)",
    name .. " p, result",
    whole "bswap(load<T>(p))",
    plain,
    reads
  )
  movbe(
    name .. "_store",
    "(x: gpr, p: address)",
    name .. " x, p",
    ("store(bswap(x<i%d>), p)"):format(bits),
    writes
  )
end

local lanes = { b = "16 x i8", w = "8 x i16", d = "4 x i32", q = "2 x i64" }
local lane_bits = { b = 8, w = 16, d = 32, q = 64 }

---Declares an instruction once for each place that its second operand can be in.
---@param add ldag.x86.Declare
---@param name string
---@param type string of that operand
---@param meaning string with `X` and `Y` for the operands
---@param commutative? boolean
local function binary(add, name, type, meaning, commutative)
  local template = name .. " y, result"
  meaning = meaning:gsub("X", "x<" .. type .. ">")
  local in_register = meaning:gsub("Y", "y<" .. type .. ">")
  add(
    name,
    "vector(x: vector tied, y: vector memory)",
    template,
    in_register,
    { commutative = commutative }
  )
  add(
    name .. "_load",
    "vector(x: vector tied, y: address)",
    template,
    (meaning:gsub("Y", "load<" .. type .. ">(y)")),
    reads
  )
  add(name .. "_constant", "vector(x: vector tied, y: symbol)", template, in_register)
end

for name, op in
  ([[
  pminsb smin, pmaxsb smax, pminuw umin, pmaxuw umax, pminsd smin, pmaxsd smax, pminud umin,
  pmaxud umax, pmulld mul
]]):gmatch "(%a+) (%a+)"
do
  binary(sse41, name, lanes[name:sub(-1)], op .. "(X, Y)", true)
end
binary(sse41, "pcmpeqq", lanes.q, "eq<2 x i64>(X, Y)", true)
binary(sse42, "pcmpgtq", lanes.q, "sgt<2 x i64>(X, Y)")
binary(sse41, "pmuldq", lanes.q, "mul(ashr(shl(X, 32), 32), ashr(shl(Y, 32), 32))", true)
binary(sse41, "packusdw", lanes.d, "trunc<8 x i16>(smin(smax(concat<8 x i32>(X, Y), 0), 65535))")
binary(
  ssse3,
  "pshufb",
  lanes.b,
  "select(slt<16 x i8>(Y, 0), 0, [extract(X, band(extract(Y, i), 15)) for i < 16]<i8>)"
)

for suffix in ("bwd"):gmatch "." do
  local name = "pabs" .. suffix
  ssse3(
    name,
    "vector(x: vector memory)",
    name .. " x, result",
    ("abs(x<%s>)"):format(lanes[suffix])
  )
end
ssse3(
  "palignr",
  "vector(x: vector tied, y: vector memory, n: 0..15)",
  "palignr n, y, result",
  "shuffle(y<16 x i8>, x<16 x i8>, [n + i for i < 16])"
)
sse41(
  "pblendw",
  "vector(x: vector tied, y: vector memory, picks: u8)",
  "pblendw picks, y, result",
  "shuffle(x<8 x i16>, y<8 x i16>, [i + (picks >> i & 1) * 8 for i < 8])"
)
sse41(
  "blendps",
  "vector(x: vector tied, y: vector memory, picks: 0..15)",
  "blendps picks, y, result",
  "shuffle(x<4 x i32>, y<4 x i32>, [i + (picks >> i & 1) * 4 for i < 4])"
)
sse41(
  "insertps",
  "vector(x: vector tied, y: float, place: 0..48)",
  "insertps place, y, result",
  "select([(place >> i & 1) * -1 for i < 4]<i32>, 0, insert(x<4 x i32>, y<i32>, place >> 4))"
)

for pair in ("bw bd bq wd wq dq"):gmatch "%a+" do
  local count = 128 // lane_bits[pair:sub(2)]
  local source = ("%d x i%d"):format(count, lane_bits[pair:sub(1, 1)])
  for letter, op in ("s sext, z zext"):gmatch "(%a) (%a+)" do
    local name, extension =
      "pmov" .. letter .. "x" .. pair, ("%s<%s>"):format(op, lanes[pair:sub(2)])
    sse41(
      name,
      "vector(x: vector memory)",
      name .. " x, result",
      ("%s(x<%s>)"):format(extension, source)
    )
    sse41(
      name .. "_load",
      "vector(p: address)",
      name .. " p, result",
      ("%s(load<%s>(p))"):format(extension, source),
      reads
    )
  end
end

for suffix in ("bwdq"):gmatch "." do
  local bits, type = lane_bits[suffix], lanes[suffix]
  local lane, insert, extract = "lane: 0.." .. 128 // bits - 1, "pinsr" .. suffix, "pextr" .. suffix
  local lane_of_x = ("extract<i%d>(x<%s>, lane)"):format(bits, type)
  local inserted = ("insert(x<%s>, %%s, lane)"):format(type)
  if suffix ~= "w" then
    sse41(
      insert,
      ("vector(x: vector tied, y: gpr memory, %s)"):format(lane),
      insert .. " lane, y, result",
      inserted:format("y<i" .. bits .. ">")
    )
    sse41(
      extract,
      ("gpr(x: vector, %s)"):format(lane),
      extract .. " lane, x, result",
      bits < 64 and "zext<i64>(" .. lane_of_x .. ")" or lane_of_x,
      { clears_high = bits < 64 }
    )
  end
  sse41(
    insert .. "_load",
    ("vector(x: vector tied, %s, p: address)"):format(lane),
    insert .. " lane, p, result",
    inserted:format("load<i" .. bits .. ">(p)"),
    reads
  )
  sse41(
    extract .. "_store",
    ("(x: vector, %s, p: address)"):format(lane),
    extract .. " lane, x, p",
    "store(" .. lane_of_x .. ", p)",
    writes
  )
end

-- The low two bits of the mode give the direction, 4 takes the current one, and 8 raises no flag.
for _, row in ipairs {
  { "roundeven", 8 },
  { "floor", 9 },
  { "ceil", 10 },
  { "ftrunc", 11 },
  { "rint", 4 },
  { "nearbyint", 12 },
} do
  local op, mode = table.unpack(row)
  for suffix, type in ("ss float, sd double, ps 4 x float, pd 2 x double,"):gmatch "(%a+) (.-)," do
    local is_scalar = suffix:find "^s"
    local template = ("round%s $%d, %s, result"):format(suffix, mode, is_scalar and "result" or "x")
    sse41(
      ("round%s_%s"):format(suffix, op),
      is_scalar and "float(x: float tied)" or "vector(x: vector memory)",
      template,
      ("%s(x<%s>)"):format(op, type)
    )
  end
end

return list
