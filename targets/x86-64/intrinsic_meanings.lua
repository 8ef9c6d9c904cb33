-- What the intrinsics of <immintrin.h> compute, by Intel's manual, at LLVM's types. The prover holds
-- the rules that select or expand them to this, so nothing here is derived from an instruction.
--
-- `T` is a lane, `BITS` its width, `INT` the integer of that width, `WIDE` and `THIN` those of twice
-- and half of it. `N` lanes fill the vector, whose integer is `WHOLE`, and `H` fill 128 bits.

---@type table<string, ldag.IntrinsicMeaning>
local meanings = {}

local float_bits = { float = 32, double = 64 }

---@param rows string between commas: a lane, an intrinsic without `llvm.x86.`, and perhaps that of 256 bits
---@param operands string
---@param ... string a meaning for each result
local function define(rows, operands, ...)
  for lane, narrow, wide in rows:gmatch "([^%s,]+) +([^%s,]+) *([^%s,]*)" do
    local bits = float_bits[lane] or tonumber(lane:sub(2))
    for halves, name in ipairs { narrow, wide ~= "" and wide or nil } do
      local words = { T = lane, BITS = bits, N = halves * 128 // bits, H = 128 // bits }
      words.INT, words.WIDE, words.THIN = "i" .. bits, "i" .. 2 * bits, "i" .. bits // 2
      words.WHOLE = "i" .. halves * 128
      local meaning = { operands = operands:gsub("%u+", words) }
      for index, text in ipairs { ... } do
        meaning[index] = text:gsub("%u+", words)
      end
      meanings["llvm.x86." .. name] = meaning
    end
  end
end

local one, two = "x<N x T>", "x<N x T>, y<N x T>"

-- Scalars.

for order, test in pairs {
  eq = "band(ford(a, b), fueq(a, b))",
  neq = "bor(funo(a, b), fone(a, b))",
  lt = "bnot(fuge(a, b))",
  le = "bnot(fugt(a, b))",
  gt = "bnot(fule(a, b))",
  ge = "bnot(fult(a, b))",
} do
  local rows =
    "float sse.comi#.ss, float sse.ucomi#.ss, double sse2.comi#.sd, double sse2.ucomi#.sd"
  local first = "local a = extract<T>(x, 0) local b = extract<T>(y, 0)"
  define(rows:gsub("#", order), two, ("%s => zext<i32>(%s)"):format(first, test))
end

for name, op in pairs { addcarry = "add", subborrow = "sub" } do
  local exact = ("%s(%s(zext<WIDE>(x), zext<WIDE>(y)), zext<WIDE>(ne(c, 0)))"):format(op, op)
  define(
    ("i32 %s.32, i64 %s.64"):format(name, name),
    "c<i8>, x<T>, y<T>",
    ("zext<i8>(trunc<i1>(lshr(%s, BITS)))"):format(exact),
    ("trunc<T>(%s)"):format(exact)
  )
end

local lowest =
  "local count = band(%s, 255) => select(uge(count, BITS), %s, band(%s, sub(shl(1, count), 1)))"
define("i32 bmi.bzhi.32, i64 bmi.bzhi.64", "x<T>, n<T>", lowest:format("n", "x", "x"))
define(
  "i32 bmi.bextr.32, i64 bmi.bextr.64",
  "x<T>, n<T>",
  "local start = band(n, 255) local rest = select(uge(start, BITS), 0, lshr(x, start)) "
    .. lowest:format("lshr(n, 8)", "rest", "rest")
)

-- Lane by lane.

for rows, meaning in pairs {
  ["i8 sse2.pavg.b avx2.pavg.b, i16 sse2.pavg.w avx2.pavg.w"] = "sub(bor(x, y), lshr(bxor(x, y), 1))",
  ["i16 sse2.pmulh.w avx2.pmulh.w"] = "trunc<T>(ashr(mul(sext<i32>(x), sext<i32>(y)), 16))",
  ["i16 sse2.pmulhu.w avx2.pmulhu.w"] = "trunc<T>(lshr(mul(zext<i32>(x), zext<i32>(y)), 16))",
  ["i16 ssse3.pmul.hr.sw.128 avx2.pmul.hr.sw"] = "trunc<T>(ashr(add(ashr(mul(sext<i32>(x), sext<i32>(y)), 14), 1), 1))",
} do
  define(rows, two, meaning)
end

define(
  [[i8 ssse3.psign.b.128 avx2.psign.b, i16 ssse3.psign.w.128 avx2.psign.w,
    i32 ssse3.psign.d.128 avx2.psign.d]],
  two,
  "select(sgt<i1>(y, 0), x, select(eq<i1>(y, 0), 0, sub(0, x)))"
)

define(
  [[i8 sse41.pblendvb avx2.pblendvb, float sse41.blendvps avx.blendv.ps.256,
    double sse41.blendvpd avx.blendv.pd.256]],
  two .. ", mask<N x T>",
  "select(trunc<i1>(lshr(bitcast<N x INT>(mask), BITS - 1)), y, x)"
)

---@param lanes string
---@return string vector with the first of those, and the others of `x`
local function in_first_lane(lanes)
  return ("insert(x, extract<T>(%s, 0), 0)"):format(lanes)
end

-- Of two zeros, or with a NaN, these give the second operand.
for name, keeps in pairs { min = "fuge", max = "fule" } do
  local meaning = ("select(%s<i1>(x, y), y, x)"):format(keeps)
  define(
    ("float sse.#.ps avx.#.ps.256, double sse2.#.pd avx.#.pd.256"):gsub("#", name),
    two,
    meaning
  )
  define(("float sse.#.ss, double sse2.#.sd"):gsub("#", name), two, in_first_lane(meaning))
end

define(
  "float sse3.addsub.ps avx.addsub.ps.256, double sse3.addsub.pd avx.addsub.pd.256",
  two,
  "select([i % 2 for i < N]<i1>, fadd(x, y), fsub(x, y))"
)

-- What does not fit is the most negative integer.
local truncated = [[
  local limit = fneg(sitofp<T>((-1 << %d)<i64>))
  local a = %s
  => select(folt<i1>(fabs(a), %s), fptosi<i%d>(a), -1 << %d)
]]
for bits, ending in pairs { [32] = "", [64] = "64" } do
  local rows = ("float sse.cvttss2si#, double sse2.cvttsd2si#"):gsub("#", ending)
  define(rows, one, truncated:format(bits - 1, "extract<T>(x, 0)", "limit", bits, bits - 1))
end
local words = truncated:format(31, "x", "splat<N x T>(limit)", 32, 31)
define("float sse2.cvttps2dq avx.cvtt.ps2dq.256", one, words)
define("double avx.cvt.pd2.ps.256", "x<4 x T>", "fptrunc<float>(x)")
define("double sse2.cvtpd2ps", one, "shuffle(fptrunc<float>(x), 0.0<2 x float>, [0, 1, 2, 3])")

-- Shifts. A count is unsigned, and may pass the width.

for name, op in pairs { psll = "shl", psrl = "lshr", psra = "ashr" } do
  local beyond = op == "ashr" and "sext<T>(slt<i1>(x, 0))" or "0"
  local function shifted(amount, test)
    return ("select(uge<i1>(%s, BITS), %s, %s(x, %s))"):format(test, beyond, op, amount)
  end
  for letter, lane in pairs { w = "i16", d = "i32", q = op ~= "ashr" and "i64" or nil } do
    local function row(format)
      return lane .. " " .. format:gsub("#", name):gsub("@", letter)
    end
    local by_count = " => " .. shifted("splat<N x T>(trunc<T>(count))", "count")
    define(row "sse2.#i.@ avx2.#i.@", one .. ", n<i32>", "local count = zext<i64>(n)" .. by_count)
    local low_word = "local count = trunc<i64>(bitcast<i128>(n))"
    define(row "sse2.#.@ avx2.#.@", one .. ", n<H x T>", low_word .. by_count)
    if lane ~= "i16" then define(row "avx2.#v.@ avx2.#v.@.256", two, shifted("y", "y")) end
  end
end

-- Across lanes. All but `permd` and `permps` stay within each 128 bits.

local packed = "shuffle(x, y, [i // H % 2 * N + i // (2 * H) * H + i % H for i < 2 * N])"
local clamped = "trunc<THIN>(smax(smin(%s, %s), %s))"
define(
  "i16 sse2.packsswb.128 avx2.packsswb, i32 sse2.packssdw.128 avx2.packssdw",
  two,
  clamped:format(packed, "low(BITS // 2 - 1)", "-1 << BITS // 2 - 1")
)
define(
  "i16 sse2.packuswb.128 avx2.packuswb, i32 sse41.packusdw avx2.packusdw",
  two,
  clamped:format(packed, "low(BITS // 2)", "0")
)

local neighbour = "shuffle(x, y, [2 * i // H %% 2 * N + i // H * H + 2 * i %% H + %d for i < N])"
for _, name in ipairs { "add", "sub" } do
  for op, rows in pairs {
    ["#"] = "i16 ssse3.ph#.w.128 avx2.ph#.w, i32 ssse3.ph#.d.128 avx2.ph#.d",
    ["s#_sat"] = "i16 ssse3.ph#.sw.128 avx2.ph#.sw",
    ["f#"] = "float sse3.h#.ps avx.h#.ps.256, double sse3.h#.pd avx.h#.pd.256",
  } do
    local meaning = ("%s(%s, %s)"):format(
      op:gsub("#", name),
      neighbour:format(0),
      neighbour:format(1)
    )
    define(rows:gsub("#", name), two, meaning)
  end
end

local products = [[
  local p = mul(%s<WIDE>(x), sext<WIDE>(y))
  => [%s(extract<WIDE>(p, 2 * i), extract<WIDE>(p, 2 * i + 1)) for i < N // 2]<WIDE>
]]
define("i16 sse2.pmadd.wd avx2.pmadd.wd", two, products:format("sext", "add"))
define("i8 ssse3.pmadd.ub.sw.128 avx2.pmadd.ub.sw", two, products:format("zext", "sadd_sat"))
define(
  "i8 sse2.psad.bw avx2.psad.bw",
  two,
  [[
  local d = abs(sub(zext<i16>(x), zext<i16>(y)))
  => zext<i64>([reduce_add(shuffle(d, d, [8 * j + i for i < 8])) for j < N // 8]<i16>)
]]
)

local picked = "[extract<T>(x, add(urem(%s, %s), i // %s * %s)) for i < N]<T>"
local index = "extract<INT>(y, i)"
local within_half, indexed = picked:format(index, "H", "H", "H"), "x<N x T>, y<N x INT>"
define(
  "i8 ssse3.pshuf.b.128 avx2.pshuf.b",
  two,
  ("select(ult<i1>(y, 128), %s, 0)"):format(within_half)
)
define("float avx.vpermilvar.ps avx.vpermilvar.ps.256", indexed, within_half)
define(
  "double avx.vpermilvar.pd avx.vpermilvar.pd.256",
  indexed,
  picked:format(("lshr(%s, 1)"):format(index), "H", "H", "H")
)
define(
  "i32 avx2.permd, float avx2.permps",
  "x<8 x T>, y<8 x i32>",
  "[extract<T>(x, urem(extract<i32>(y, i), 8)) for i < 8]<T>"
)

-- Tests.

local signs = "bitcast<iN>(slt<i1>(bitcast<N x INT>(%s), 0))"
define(
  [[i8 sse2.pmovmskb.128 avx2.pmovmskb, float sse.movmsk.ps avx.movmsk.ps.256,
    double sse2.movmsk.pd avx.movmsk.pd.256]],
  one,
  ("zext<i32>(%s)"):format(signs:format "x")
)

for name, test in pairs {
  z = "eq(both, 0)",
  c = "eq(both, b)",
  nzc = "band(ne(both, 0), ne(both, b))",
} do
  for rows, bits in pairs {
    ["i64 sse41.ptest# avx.ptest#.256"] = "bitcast<WHOLE>(%s)",
    ["float avx.vtest#.ps avx.vtest#.ps.256, double avx.vtest#.pd avx.vtest#.pd.256"] = signs,
  } do
    local meaning = "local b = %s local both = band(%s, b) => zext<i32>(%s)"
    define(rows:gsub("#", name), two, meaning:format(bits:format "y", bits:format "x", test))
  end
end

return meanings
