-- What sets the flags, and what reads them: selects and branches.
--
-- The flags are never allocated. A `condition` bundles a code with the compare that it tests, and the
-- two stand right before their one user.
local notation = require((...):match "(.*)%." .. ".notation")

local condition, flag = notation.condition, notation.flag

local difference = "[slt(sub(a, b), 0), eq(a, b), uge(a, b), ssub_overflow(a, b), slt(a, b)]<i1>"
local sum = "[slt(add(a, b), 0), eq(add(a, b), 0), uadd_overflow(a, b), sadd_overflow(a, b), "
  .. "bxor(slt(add(a, b), 0), sadd_overflow(a, b))]<i1>"
local common_bits = "[slt(band(a, b), 0), eq(band(a, b), 0), false, false, slt(band(a, b), 0)]<i1>"
local float_order = "[folt(a, b), foeq(a, b), fuge(a, b), funo(a, b), fult(a, b)]<i1>"

---@param flags string in terms of `a`, which is the first operand, and `b`
---@param second string
---@return string
local function comparing(flags, second)
  return ("local a = rn<T> local b = %s => %s"):format(second, flags)
end

---@param suffix? string
---@return table
local function sets_flags(suffix)
  return { result = "flags", clobbers_flags = true, suffix = suffix }
end

---A compare that is only done if a condition holds. Otherwise the flags become `nzcv`.
---@param instructions ldag.InstructionTable
---@param size ldag.aarch64.Size
---@param form { [1]: string, [2]: string, [3]: integer, [4]: string } mnemonic, second field, word and flags
local function chained_compare(instructions, size, form)
  local mnemonic, field, word, flags = table.unpack(form)
  local is_immediate, letter = field == "SMALL", size.R:upper()
  local suffix = is_immediate and "immediate" or nil
  local name = mnemonic .. size.R .. (is_immediate and "_immediate" or "")
  local syntax = ("%s _N,%s,#NZCV,COND"):format(mnemonic, is_immediate and "#SMALL" or field)
  notation.sized(instructions, size).hidden(syntax, word, suffix)
  local otherwise =
    "[nzcv // 8, nzcv // 4 % 2, nzcv // 2 % 2, nzcv % 2, (nzcv // 8 + nzcv) % 2]<i1>"
  local properties = sets_flags()
  properties.meaning = notation.fill(
    comparing(("select(c, %s, %s)"):format(flags, otherwise), is_immediate and "imm<T>" or "rm<T>"),
    size
  )
  instructions:pseudo(
    name,
    "flags",
    { letter .. "N", (field:gsub("_", letter)), "NZCV", condition },
    properties,
    ("%s rn, %s, nzcv, c.code"):format(name, is_immediate and "imm" or "rm")
  )
end

---@param instructions ldag.InstructionTable
---@param size ldag.aarch64.Size
local function integer_compares(instructions, size)
  local sized = notation.sized(instructions, size)
  local real = sized.real
  for _, row in ipairs { { "cmp", 3 << 29, difference }, { "cmn", 1 << 29, sum } } do
    local name, word, flags = row[1], row[2] | 31, row[3]
    real(name .. " _N,_M", word | 0x0b000000, comparing(flags, "rm<T>"), sets_flags())
    real(
      name .. " _NSP,#IMM",
      word | 0x11000000,
      comparing(flags, "imm<T>"),
      sets_flags "immediate"
    )
    real(
      name .. " _NSP,#IMM,lsl #12",
      word | 0x11400000,
      comparing(flags, "(imm * 4096)<T>"),
      sets_flags "high"
    )
    chained_compare(instructions, size, { "c" .. name, "_M", row[2] | 0x1a400000, flags })
    chained_compare(instructions, size, { "c" .. name, "SMALL", row[2] | 0x1a400800, flags })
  end
  real(
    "cmp _N,_M,SHIFT #_AMOUNT",
    0x6b00001f,
    comparing(difference, notation.shifted),
    sets_flags "shifted"
  )
  real(
    "cmp _NSP,WM,EXTEND #SCALE",
    0x6b20001f,
    comparing(difference, notation.extended(size)),
    sets_flags "extended"
  )

  real("tst _N,_M", 0x6a00001f, comparing(common_bits, "rm<T>"), sets_flags())
  sized.hidden("tst _N,#_MASK", 0x7200001f, "mask")
  local properties = sets_flags()
  properties.meaning = notation.fill(comparing(common_bits, "mask<T>"), size)
  local operands, template = { "XN", notation.mask(size) }, notation.with_mask(size, "tst", "rn")
  instructions:pseudo(("tst%s_immediate"):format(size.R), "flags", operands, properties, template)
end

---@param instructions ldag.InstructionTable
local function wide_compare(instructions)
  instructions:hidden("sbcs xzr,XN,XM", 0xfa00001f)
  local operands, properties = {}, sets_flags()
  for index, name in ipairs { "a", "b", "c", "d" } do
    operands[index] = { name = name, kind = "register", class = "integer" }
  end
  properties.meaning = [[
    local x = bitcast<i128>([a, c]<i64>) local y = bitcast<i128>([b, d]<i64>)
    => [slt(sub(x, y), 0), poison, uge(x, y), ssub_overflow(x, y), slt(x, y)]<i1>
  ]]
  instructions:pseudo("cmp_wide", "flags", operands, properties, "cmpx a, b; sbcs c, d")
end

---@param instructions ldag.InstructionTable
---@param size ldag.aarch64.Size
local function integer_selects(instructions, size)
  -- A rule gives `undef` for the register that is always zero.
  local first = { name = "rn", kind = "register", class = "integer", absent = true }
  local second = { name = "rm", kind = "register", class = "integer", absent = true }
  for _, row in ipairs {
    { "csel", 0x1a800000, "rm<T>" },
    { "csinc", 0x1a800400, "add(rm<T>, 1)" },
    { "csinv", 0x5a800000, "bnot(rm<T>)" },
    { "csneg", 0x5a800400, "sub(0, rm<T>)" },
  } do
    local name = row[1] .. size.R
    notation.sized(instructions, size).hidden(row[1] .. " _D,_N,_M,COND", row[2])
    for _, sense in ipairs { { "", "c", "c.code" }, { "_unless", "bnot(c)", "c.code ~ 1" } } do
      local meaning = notation.whole(size, ("select(%s, rn<T>, %s)"):format(sense[2], row[3]))
      instructions:pseudo(
        name .. sense[1],
        "integer",
        { first, second, condition },
        { meaning = meaning },
        ([[
        if is_absent(rn) then rn = xzr end
        if is_absent(rm) then rm = xzr end
        %s result, rn, rm, %s
      ]]):format(name, sense[3])
      )
    end
  end
end

---@param instructions ldag.InstructionTable
---@param size ldag.aarch64.Size
local function on_floats(instructions, size)
  local sized, letter = notation.sized(instructions, size), size.R:upper()
  sized.real("fcmp _N,_M", 0x1e202000, comparing(float_order, "rm<T>"), sets_flags())
  sized.real("fcmp _N,#0.0", 0x1e202008, comparing(float_order, "0.0<T>"), sets_flags "zero")
  chained_compare(instructions, size, { "fccmp", "_M", 0x1e200400, float_order })
  sized.hidden("fcsel _D,_N,_M,COND", 0x1e200c00)
  instructions:pseudo(
    "fcsel" .. size.R,
    "float",
    { letter .. "N", letter .. "M", condition },
    { meaning = notation.fill("select(c, rn<T>, rm<T>)", size) },
    ("fcsel%s result, rn, rm, c.code"):format(size.R)
  )
end

---@param instructions ldag.InstructionTable
local function branches(instructions)
  local choices = {}
  for index, name in ipairs(notation.conditions) do
    local opposite = "b." .. notation.conditions[(index - 1 ~ 1) + 1]
    instructions:hidden(
      ("b.%s BRANCH"):format(name),
      0x54000000 | index - 1,
      { opposite = opposite }
    )
    choices[index] = "$b." .. name
  end
  instructions:pseudo(
    "branch",
    nil,
    { condition },
    { terminator = true, meaning = "br(c)" },
    ([[
    local branch = pick(c.code, %s)
    branch label
  ]]):format(table.concat(choices, ", "))
  )

  for _, row in ipairs { { "z", "nz", 0, "eq" }, { "nz", "z", 1 << 24, "ne" } } do
    local own, other, word, test = table.unpack(row)
    for _, size in ipairs(notation.integers) do
      instructions:real(
        ("cb%s %sT,BRANCH"):format(own, size.R:upper()),
        0x34000000 | word | size.WORD,
        ("br(%s(rt<%s>, 0))"):format(test, size.T),
        { name = "cb" .. own .. size.R, terminator = true, opposite = "cb" .. other .. size.R }
      )
    end
    instructions:real(
      ("tb%s XT,#BIT,NEAR"):format(own),
      0x36000000 | word,
      ("br(%s(extract<i1>(rt<64 x i1>, bit), false))"):format(test),
      { terminator = true, opposite = "tb" .. other }
    )
  end
end

---@param instructions ldag.InstructionTable
return function(instructions)
  local code =
    { name = "code", kind = "immediate", minimum = 0, maximum = #notation.conditions - 1 }
  instructions:pseudo("condition", "operand", { code, { name = "flags", kind = "flags" } }, {
    meaning = ([[
      local z = %s local c = %s local at_least = bnot(%s)
      => bxor(extract<i1>([z, c, %s, %s, band(c, bnot(z)), at_least, band(at_least, bnot(z))]<i1>,
                          code // 2), code %% 2)
    ]]):format(flag(1), flag(2), flag(4), flag(0), flag(3)),
  })
  for index, size in ipairs(notation.integers) do
    integer_compares(instructions, size)
    integer_selects(instructions, size)
    on_floats(instructions, notation.floats[index])
  end
  wide_compare(instructions)
  instructions:hidden("cset WD,UNLESS", 0x1a9f07e0)
  instructions:pseudo(
    "cset",
    "integer",
    { condition },
    { meaning = "zext<i64>(c)" },
    "cset result, c.code"
  )
  branches(instructions)
end
