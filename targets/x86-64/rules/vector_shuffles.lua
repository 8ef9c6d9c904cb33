-- Shuffles. Each is tried as one instruction, at every lane width that it can be read at, and is
-- otherwise split into shuffles that are simpler: of one source, or of wider lanes.
--
-- `source_lane(r, bits, i)` is where lane i comes from when both operands, end to end, are cut into
-- lanes of `bits`: -1 if it is undefined, and -2 if it is no one lane.
local variants = require "ldag.targets.x86-64.variants"

target "x86-64"
phase "select"

---The texts for lanes 0 to `count - 1`, joined. A text has `#` for the lane and `@` for its source.
---@param bits integer
---@param separator string
---@param text string|fun(lane: integer): string
---@param count? integer all lanes by default
---@return string
local function each(bits, separator, text, count)
  local parts = {}
  for lane = 0, (count or (128 // bits)) - 1 do
    local source = ("source_lane(r, %d, %d)"):format(bits, lane)
    local part = type(text) == "string" and text or text(lane)
    parts[lane + 1] = part:gsub("[#@]", { ["#"] = lane, ["@"] = source })
  end
  return table.concat(parts, separator)
end

---The guard that every lane is undefined or has the source that `wanted` gives.
---@param bits integer
---@param wanted fun(lane: integer): integer|string
---@return string
local function follows(bits, wanted)
  return each(bits, " and ", function(lane)
    return ("x86_is(@, %s)"):format(wanted(lane))
  end)
end

---@param bits integer
---@param lanes string
---@return string
local function mask(bits, lanes)
  return ("build_vector<%d x i32>(%s)"):format(128 // bits, lanes)
end

---A shuffle of two values as lanes of `bits`.
---@param bits integer
---@param first string
---@param second string
---@param lane string|fun(lane: integer): string as for `each`
---@return string
local function shuffled(bits, first, second, lane)
  local cast = ("bitcast<%d x i%d>"):format(128 // bits, bits)
  return ("shufflevector(%s(%s), %s(%s), %s)"):format(
    cast,
    first,
    cast,
    second,
    mask(bits, each(bits, ", ", lane))
  )
end

---@param name string
---@param guard string
---@param result string
local function shuffle(name, guard, result)
  rule("x86-shuffle-" .. name)(("r:shufflevector(x, y, _) when %s => %s"):format(guard, result))
end

define "x86_is(source, wanted)" [[ source == wanted or source == -1 ]]
define "x86_is_within(source, first, count)" [[
  source == -1 or (source >= first and source < first + count)
]]
define "x86_either(source, otherwise)" [[ source == -1 and otherwise or source ]]

local widths = {
  { bits = 64, low = "punpcklqdq", high = "punpckhqdq" },
  { bits = 32, low = "punpckldq", high = "punpckhdq" },
  { bits = 16, low = "punpcklwd", high = "punpckhwd" },
  { bits = 8, low = "punpcklbw", high = "punpckhbw" },
}

-- A shuffle of only the second operand is one of only the first.
for fill, row in variants.of(widths) do
  local bits, count = row.bits, 128 // row.bits
  shuffle(fill "nothing-[bits]", fill "width(r) == [bits] and " .. follows(bits, function(lane)
    return lane
  end), "x")
  shuffle(
    fill "second-[bits]",
    fill "width(r) == [bits] and "
      .. each(bits, " and ", ("x86_is_within(@, %d, %d)"):format(count, count)),
    ("shufflevector(y, y, %s)"):format(mask(bits, each(bits, ", ", "max(@ - " .. count .. ", -1)")))
  )
end

shuffle(
  "doublewords",
  each(32, " and ", "x86_is_within(@, 0, 4)"),
  ("$pshufd(x, x86_order(%s))"):format(each(32, ", ", "x86_either(@, #)"))
)

-- Lanes of two sources in turn.
for fill, row in variants.of(widths) do
  local count = 128 // row.bits
  for _, half in ipairs { "low", "high" } do
    local start = half == "high" and count // 2 or 0
    -- Zeros of every lane width share a register.
    rule(fill("x86-shuffle-" .. half .. "-with-zeros-[bits]"))(
      ("r:shufflevector(x, 0, _) when %s => $%s(x, 0<2 x i64>)"):format(
        each(row.bits, " and ", function(lane)
          return lane % 2 == 0 and ("x86_is(@, %d)"):format(start + lane // 2)
            or ("x86_is_within(@, %d, %d)"):format(count, count)
        end),
        row[half]
      )
    )
    -- `pshufd` has taken the wide lanes of one source.
    for _, sources in ipairs { "x, y", "y, x", row.bits < 32 and "x, x" or nil } do
      local guard = follows(row.bits, function(lane)
        local source = sources:sub(lane % 2 * 3 + 1, lane % 2 * 3 + 1)
        return start + lane // 2 + (source == "y" and count or 0)
      end)
      shuffle(
        fill(("%s-%s-[bits]"):format(half, sources:gsub(", ", ""))),
        guard,
        ("$%s(%s)"):format(row[half], sources)
      )
    end
  end
end

-- Doublewords of two sources. `shufps` takes two from its first operand and two from its second.

for _, row in ipairs { { "xy", "x, y", 0, 4 }, { "yx", "y, x", 4, 0 } } do
  local name, sources, first, second = table.unpack(row)
  shuffle(
    "first-doubleword-" .. name,
    follows(32, function(lane)
      return lane + (lane == 0 and second or first)
    end),
    ("$movss_merge(%s)"):format(sources)
  )
  shuffle(
    "pairs-" .. name,
    each(32, " and ", function(lane)
      return ("x86_is_within(@, %d, 4)"):format(lane < 2 and first or second)
    end),
    ("$shufps(%s, x86_order(%s))"):format(sources, each(32, ", ", "@"))
  )
end

-- A half that draws on both sources is first gathered as { x[a], x[b], y[a], y[b] }.
local function gathered(half)
  local pair = ("source_lane(r, 32, %d), source_lane(r, 32, %d)"):format(2 * half, 2 * half + 1)
  return ("$shufps(x, y, x86_order(%s, %s))"):format(pair, pair)
end
for _, halves in ipairs { "x both", "y both", "both x", "both y", "both both" } do
  local sources = { halves:match "(%a+) (%a+)" }
  local order = each(32, ", ", function(lane)
    return sources[lane // 2 + 1] == "both" and "# % 2 + @ // 4 * 2" or "@"
  end)
  shuffle(
    "halves-from-" .. halves:gsub(" ", "-"),
    each(32, " and ", function(lane)
      return ("x86_is_within(@, %s)"):format(
        ({ x = "0, 4", y = "4, 4", both = "0, 8" })[sources[lane // 2 + 1]]
      )
    end),
    ("$shufps(%s, %s, x86_order(%s))"):format(
      sources[1] == "both" and gathered(0) or sources[1],
      sources[2] == "both" and gathered(1) or sources[2],
      order
    )
  )
end

-- Words within each half.

---@param lane integer
---@return string
local function in_own_half(lane)
  return ("x86_is_within(@, %d, 4)"):format(lane // 4 * 4)
end
for index, name in ipairs { "pshuflw", "pshufhw" } do
  shuffle(
    index == 1 and "low-words" or "high-words",
    each(16, " and ", function(lane)
      return lane // 4 + 1 == index and in_own_half(lane) or "x86_is(@, #)"
    end),
    ("$%s(x, x86_order(%s))"):format(
      name,
      each(16, ", ", function(lane)
        return ("source_lane(r, 16, %d)"):format(lane + 4 * (index - 1))
      end, 4)
    )
  )
end

-- Bytes that all move the same distance. `n` is that of the first or the last lane.
rule "x86-shuffle-down"(([[
  r:shufflevector(x, y, _) local n = source_lane(r, 8, 0) when n > 0 and n < 16 and %s
  => $psrldq_immediate(x, n)
]]):format(follows(8, function(lane)
  return ("n < %d and n + %d or -1"):format(16 - lane, lane)
end)))
for _, row in ipairs { { "both", "y", "n + #" }, { "around", "x", "(n + #) % 16" } } do
  rule("x86-shuffle-down-" .. row[1])(([[
    r:shufflevector(x, y, _) local n = source_lane(r, 8, 0) when n > 0 and n < 16 and %s
    => $por($psrldq_immediate(x, n), $pslldq_immediate(%s, 16 - n))
  ]]):format(each(8, " and ", ("x86_is(@, %s)"):format(row[3])), row[2]))
end

-- Every second lane, by a pack that does not saturate since its input is extended already.
define.pattern "x86_clamped(x, least, most)" [[
  smin(smax(x, least), most) | smax(smin(x, most), least) | umin(smax(x, least), most)
]]
rule "x86-pack-clamped"(([[
  r:shufflevector(bitcast(a:x86_clamped(x<4 x i32>, #least, #most)),
                  bitcast(b:x86_clamped(y<4 x i32>, #least, #most)), _)
  when op(a) == op(b) and signed(least) <= signed(most) and (op(a) ~= umin or signed(least) >= 0)
  when fits_signed(signed(least), 16) and fits_signed(signed(most), 16) and %s
  => $pminsw($pmaxsw($packssdw(x, y), signed(least)<8 x i16>), signed(most)<8 x i16>)
]]):format(follows(16, function(lane)
  return 2 * lane
end)))
for _, row in ipairs {
  { "signed-doublewords", 16, "$packssdw", "4 x i32", "sign_bits(%s) > 16" },
  { "signed-words", 8, "$packsswb", "8 x i16", "sign_bits(%s) > 8" },
  { "unsigned-words", 8, "$packuswb", "8 x i16", "largest(%s) < 256" },
} do
  local name, bits, pack, wide, fits = table.unpack(row)
  rule("x86-pack-" .. name)(
    ("r:shufflevector(bitcast(x<%s>), bitcast(y<%s>), _) when %s and %s and %s => %s(x, y)"):format(
      wide,
      wide,
      follows(bits, function(lane)
        return 2 * lane
      end),
      fits:format "x",
      fits:format "y",
      pack
    )
  )
end
for _, row in ipairs {
  { "even-words", 16, 0, "$packssdw", "ashr(shl(bitcast<4 x i32>(%s), 16), 16)" },
  { "odd-words", 16, 1, "$packssdw", "ashr(bitcast<4 x i32>(%s), 16)" },
  { "even-bytes", 8, 0, "$packuswb", "band(bitcast<8 x i16>(%s), 255)" },
  { "odd-bytes", 8, 1, "$packuswb", "lshr(bitcast<8 x i16>(%s), 8)" },
} do
  local name, bits, start, pack, extended = table.unpack(row)
  local count = 128 // bits
  rule("x86-shuffle-" .. name .. "-of-one")(
    ("r:shufflevector(x, _, _) when %s local wide = %s => %s(wide, wide)"):format(
      follows(bits, function(lane)
        return (2 * lane + start) % count
      end),
      extended:format "x",
      pack
    )
  )
  shuffle(
    name,
    follows(bits, function(lane)
      return 2 * lane + start
    end),
    ("%s(%s, %s)"):format(pack, extended:format "x", extended:format "y")
  )
end

shuffle(
  "words-in-halves",
  each(16, " and ", in_own_half),
  ("$pshufhw($pshuflw(x, x86_order(%s)), x86_order(%s))"):format(
    each(16, ", ", "@", 4),
    each(16, ", ", function(lane)
      return ("source_lane(r, 16, %d)"):format(lane + 4)
    end, 4)
  )
)

-- Where each half of the result draws on one half of the source, those halves are moved first.
local half_of = {}
for half = 0, 1 do
  half_of[half] = ("max(%s) // 4 %% 2"):format(each(16, ", ", function(lane)
    return ("source_lane(r, 16, %d)"):format(lane + 4 * half)
  end, 4))
end
rule "x86-shuffle-words-from-halves"(
  ([[
  r:shufflevector(x, _, _) local h0 = %s local h1 = %s when %s
  local moved = %s => bitcast<type(r)>(%s)
]]):format(
    half_of[0],
    half_of[1],
    each(16, " and ", function(lane)
      return ("x86_is_within(@, 4 * h%d, 4)"):format(lane // 4)
    end),
    shuffled(64, "x", "x", "h#"),
    shuffled(16, "moved", "moved", "@ < 0 and -1 or @ % 4 + # // 4 * 4")
  )
)

---Declares the rule that makes a shuffle from two, of the lanes whose source is below `limit` and
---of the others.
---@param name string
---@param bits integer
---@param guard string
---@param limit integer
local function in_two_parts(name, bits, guard, limit)
  local is_low = "@ < " .. limit
  shuffle(
    name,
    guard,
    ("bitcast<type(r)>(select(build_vector<%d x i%d>(%s), %s, %s))"):format(
      128 // bits,
      bits,
      each(bits, ", ", is_low .. " and -1 or 0"),
      shuffled(bits, "x", "y", is_low .. " and @ or -1"),
      shuffled(bits, "x", "y", is_low .. " and -1 or @")
    )
  )
end

in_two_parts("words-of-one", 16, each(16, " and ", "x86_is_within(@, 0, 8)"), 4)
in_two_parts("any-words", 16, each(16, " and ", "@ >= -1"), 8)

-- The bytes of one source are widened to words, shuffled as those, and packed again.
rule "x86-shuffle-bytes-of-one"(
  ([[
  r:shufflevector(x, _, _) when %s
  local front = %s local back = %s
  => $packuswb(band(%s, 255), band(%s, 255))
]]):format(
    each(8, " and ", "@ < 16"),
    shuffled(8, "x", "x", "# // 2"),
    shuffled(8, "x", "x", "# // 2 + 8"),
    shuffled(16, "front", "back", "source_lane(r, 8, #)"),
    shuffled(16, "front", "back", "source_lane(r, 8, # + 8)")
  )
)
in_two_parts("any-bytes", 8, "true", 16)
