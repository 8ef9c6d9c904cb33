-- Loads, stores, the addresses of symbols and thread-locals, and atomic operations.
local folder = (...):match "(.*)%."
local notation = require(folder .. ".notation")
local registers = require(folder .. ".registers")

local symbol = { name = "symbol", kind = "symbol" }
local base = { name = "base", kind = "register", class = "integer", frame = true }
-- A symbol is within 4 GB of the code; this much beyond it must be too.
local offset = { name = "offset", kind = "immediate", minimum = -1 << 24, maximum = 1 << 24 }

-- The mnemonic, the register's letter, the logarithm of the size, and the bits that choose the rest.
local accesses = {
  { "ldrb", "W", 0, 0x00400000, "zload{bits = 8}<i64>(%s)" },
  { "ldrh", "W", 1, 0x40400000, "zload{bits = 16}<i64>(%s)" },
  { "ldr", "W", 2, 0x80400000, "zload{bits = 32}<i64>(%s)", pair = 0x29400000 },
  { "ldr", "X", 3, 0xc0400000, "load<i64>(%s)", pair = 0xa9400000 },
  { "ldrsb", "W", 0, 0x00c00000, "zext<i64>(sload{bits = 8}<i32>(%s))" },
  { "ldrsb", "X", 0, 0x00800000, "sload{bits = 8}<i64>(%s)" },
  { "ldrsh", "W", 1, 0x40c00000, "zext<i64>(sload{bits = 16}<i32>(%s))" },
  { "ldrsh", "X", 1, 0x40800000, "sload{bits = 16}<i64>(%s)" },
  { "ldrsw", "X", 2, 0x80800000, "sload{bits = 32}<i64>(%s)", pair = 0x69400000 },
  { "ldr", "S", 2, 0x84400000, "load<float>(%s)", pair = 0x2d400000 },
  { "ldr", "D", 3, 0xc4400000, "load<double>(%s)", pair = 0x6d400000 },
  { "ldr", "Q", 4, 0x04c00000, "load<2 x i64>(%s)", pair = 0xad400000 },
  { "strb", "W", 0, 0x00000000, "store{bits = 8}(rt, %s)" },
  { "strh", "W", 1, 0x40000000, "store{bits = 16}(rt, %s)" },
  { "str", "W", 2, 0x80000000, "store{bits = 32}(rt, %s)", pair = 0x29000000 },
  { "str", "X", 3, 0xc0000000, "store{bits = 64}(rt, %s)", pair = 0xa9000000 },
  { "str", "S", 2, 0x84000000, "store(rt<float>, %s)", pair = 0x2d000000 },
  { "str", "D", 3, 0xc4000000, "store(rt<double>, %s)", pair = 0x6d000000 },
  { "str", "Q", 4, 0x04800000, "store(rt, %s)", pair = 0xad000000 },
}

---Two accesses in a row to neighbouring places become one of a pair of registers.
---@param instructions ldag.InstructionTable
---@param row table
---@param words table<string, any>
---@return string template that tries it
local function joined(instructions, row, words)
  local mnemonic, letter, log2 = table.unpack(row)
  if not row.pair then return "" end
  local syntax = ("%s %sT,%sA,[XNSP,#PAIR%d]"):format(
    mnemonic:gsub("r", "p", 1),
    letter,
    letter,
    log2
  )
  instructions:hidden(syntax, row.pair, words.NAME .. "_pair")
  local check = words.VALUE == "rt" and "if is_absent(other) then other = xzr end"
    or "if value == other or value == base(address) then return false end"
  instructions:sequence(
    words.NAME .. "_joins(value, address, other, other_address)",
    check
      .. notation.fill(
        [[

    local offset = displacement(address)
    local step = displacement(other_address) - offset
    if base(address) ~= base(other_address) or step ~= 1 << LOG and step ~= -1 << LOG then return false end
    if step < 0 then offset = offset + step end
    if offset & (1 << LOG) - 1 or not fits(offset, 7 + LOG) then return false end
    NAME_pair pick(step < 0, value, other), pick(step < 0, other, value), base(address), offset
    return take_next
  ]],
        words
      )
  )
  return [[
    if repeats and NAME_joins(VALUE, address, next(AT),
                              at(base(next(AT + 2)), next(AT + 1) + displacement(next(AT + 2)))) then
      return
    end
  ]]
end

---An access also makes the step of its base register that follows it, before or after.
---@param instructions ldag.InstructionTable
---@param row table
---@param words table<string, any>
---@return string template that tries it
local function stepping(instructions, row, words)
  local mnemonic, letter, _, word = table.unpack(row)
  local start = ("%s %sT,[XNSP"):format(mnemonic, letter)
  instructions:hidden(start .. "],#UNSCALED", word | 0x38000400, words.NAME .. "_then_step")
  instructions:hidden(start .. ",#UNSCALED]!", word | 0x38000c00, words.NAME .. "_after_step")
  return [[
    local step = step_of_next(base(address))
    if step and VALUE ~= base(address) and (displacement(address) == 0 or displacement(address) == step) then
      local access = pick(displacement(address) == 0, $NAME_after_step, $NAME_then_step)
      access VALUE, base(address), step
      return take_next
    end
  ]]
end

---Adds `NAME(offset, base)`, `NAME_symbol(offset, symbol)`, and `NAME_lsl(base, index, scaled)` with
---its like for an index of 32 bits. A store takes its value first, or `undef` for an integer zero.
---`NAME_alone(base)` is never joined with another instruction.
---@param instructions ldag.InstructionTable
---@param row table
local function access(instructions, row)
  local mnemonic, letter, log2, word, meaning = table.unpack(row)
  local name, is_store = mnemonic .. letter:lower(), mnemonic:find "^st" ~= nil
  local value = instructions:operand(letter .. "T")
  value.absent = is_store and value.class == "integer" or nil
  local words =
    { NAME = name, LOG = log2, VALUE = is_store and "rt" or "result", AT = is_store and 1 or 0 }
  ---@param suffix string
  ---@param operands (string|ldag.InstructionOperand)[]
  ---@param address string
  ---@param template string
  local function selectable(suffix, operands, address, template)
    if is_store then table.insert(operands, 1, value) end
    instructions:pseudo(
      name .. suffix,
      not is_store and value.class or nil,
      operands,
      { [is_store and "writes" or "reads"] = true, meaning = meaning:format(address) },
      (value.absent and "if is_absent(rt) then rt = xzr end\n" or "")
        .. notation.fill(template, words)
    )
  end

  local start = (" %sT,[XNSP,"):format(letter)
  instructions:hidden(("%s%s#OFFSET%d]"):format(mnemonic, start, log2), word | 0x39000000, name)
  instructions:hidden(
    mnemonic:gsub("r", "ur", 1) .. start .. "#UNSCALED]",
    word | 0x38000000,
    name .. "_unscaled"
  )
  for _, mode in ipairs {
    { "lsl", "XM", 3, "rm" },
    { "uxtw", "WM", 2, "zext<i64>(rm<i32>)" },
    { "sxtw", "WM", 6, "sext<i64>(rm<i32>)" },
  } do
    local suffix, scaled = "_" .. mode[1], "SCALED" .. log2
    local syntax = ("%s%s%s,%s #%s]"):format(mnemonic, start, mode[2], mode[1], scaled)
    instructions:hidden(syntax, word | 0x38200800 | mode[3] << 13, name .. suffix)
    local address = ("ptradd(rn, shl(%s, scaled * %d))"):format(mode[4], log2)
    selectable(
      suffix,
      { "XN", mode[2], scaled },
      address,
      ("NAME%s VALUE, rn, rm, scaled"):format(suffix)
    )
  end

  -- A stack slot's place is known only now, and may be far.
  instructions:sequence(
    name .. "_at(value, address)",
    notation.fill(
      [[
    local offset = displacement(address)
    if offset & ~(0xfff << LOG) == 0 then NAME value, base(address), offset
    elseif fits(offset, 9) then NAME_unscaled value, base(address), offset
    else load_immediate x16, offset; NAME_lsl value, base(address), x16, 0 end
  ]],
      words
    )
  )
  local template = joined(instructions, row, words) .. stepping(instructions, row, words)
  template = "local address = at(base(base), offset + displacement(base))\n" .. template
  selectable("", { offset, base }, "ptradd(base, offset)", template .. "NAME_at VALUE, address")
  selectable("_alone", { "XN" }, "rn<ptr>", "NAME VALUE, rn, 0")
  selectable(
    "_symbol",
    { offset, symbol },
    "ptradd(symbol, offset)",
    [[
    if (alignment(symbol) | offset) & (1 << LOG) - 1 then
      address_of x16, symbol, offset
      NAME VALUE, x16, 0
    else
      adrp x16, page(symbol, offset)
      NAME VALUE, x16, in_pageLOG(symbol, offset)
    end
  ]]
  )
end

-- For the prologue and the epilogue. The register at the lower address comes first.
---@param instructions ldag.InstructionTable
local function pairs_of_registers(instructions)
  for _, row in ipairs { { "X", 3, 0xa8000000 }, { "D", 3, 0x6c000000 } } do
    local letter, log2, word = table.unpack(row)
    local start, name = (" %sT,%sA,[XNSP"):format(letter, letter), letter:lower()
    local place = ",#PAIR" .. log2
    instructions:hidden("stp" .. start .. place .. "]!", word | 0x01800000, "push" .. name)
    instructions:hidden("ldp" .. start .. "]" .. place, word | 0x00c00000, "pop" .. name)
  end
end

---@param instructions ldag.InstructionTable
local function addresses(instructions)
  instructions:hidden("adrp XD,PAGE", 0x90000000)
  instructions:sequence(
    "address_of(to, symbol, offset)",
    [[
    adrp to, page(symbol, offset)
    addx_immediate to, to, in_page(symbol, offset)
  ]]
  )
  instructions:sequence(
    "address_from_got(to, symbol)",
    [[
    adrp to, got_page(symbol)
    ldrx to, to, got_in_page(symbol)
  ]]
  )
  instructions:cheap(
    "frame_address",
    "integer",
    { offset, base },
    "add(base, offset)",
    "add_immediate result, base(base), offset + displacement(base)"
  )
  instructions:cheap(
    "symbol_address",
    "integer",
    { offset, symbol },
    "add(symbol, offset)",
    "address_of result, symbol, offset"
  )
  -- GNU as turns an internal symbol into an offset into its section, and GNU ld then makes one entry
  -- of the global offset table for all of the section. So a far one is reached by its distance.
  instructions:hidden("adr XD,.", 0x10000000, "own_address")
  instructions:cheap(
    "got_address",
    "integer",
    { symbol },
    "symbol",
    [[
    if in_memory or not is_internal(symbol) then address_from_got result, symbol; return end
    own_address x16
    distance3 symbol, 4; movzx result, 0, 48
    distance2 symbol, 8; movkx result, 0, 32
    distance1 symbol, 12; movkx result, 0, 16
    distance0 symbol, 16; movkx result, 0, 0
    addx result, x16, result
  ]]
  )
  -- These read the constant pool, which never changes.
  for _, row in ipairs {
    { "ldrs", "float", "float", 2 },
    { "ldrd", "float", "double", 3 },
    { "ldrq", "vector", "2 x i64", 4 },
  } do
    local template = ("adrp x16, page(symbol); %s result, x16, in_page%d(symbol)"):format(
      row[1],
      row[4]
    )
    instructions:cheap(
      row[1] .. "_pool",
      row[2],
      { symbol },
      ("symbol<%s>"):format(row[3]),
      template
    )
  end
end

---@param instructions ldag.InstructionTable
local function thread_locals(instructions)
  instructions:hidden("mrs XD,tpidr_el0", 0xd53bd040, "thread_pointer")
  instructions:pseudo(
    "tls_local_exec",
    "integer",
    { symbol },
    nil,
    [[
    thread_pointer result
    addx_high result, result, tprel_high(symbol)
    addx_immediate result, result, tprel_low(symbol)
  ]]
  )
  instructions:pseudo(
    "tls_initial_exec",
    "integer",
    { symbol },
    nil,
    [[
    adrp result, tprel_page(symbol)
    ldrx result, result, tprel_in_page(symbol)
    thread_pointer x16
    addx result, x16, result
  ]]
  )
  -- The linker shortens the call through a descriptor where it can. Code in memory has none.
  local properties =
    { calls = true, result_fixed = "x0", clobbers = registers.volatile, clobbers_flags = true }
  instructions:pseudo(
    "tls_dynamic",
    "integer",
    { symbol },
    properties,
    [[
    if in_memory then
      adrp x0, index_page(symbol)
      addx_immediate x0, x0, index_in_page(symbol)
      bl call26(external("__tls_get_addr"))
      return
    end
    adrp x0, descriptor_page(symbol)
    ldrx x1, x0, descriptor_function(symbol)
    addx_immediate x0, x0, descriptor_in_page(symbol)
    descriptor_call symbol
    blr x1
    thread_pointer x1
    addx x0, x1, x0
  ]]
  )
end

---@param instructions ldag.InstructionTable
local function ordered_accesses(instructions)
  for log2, suffix in ipairs { "b", "h", "", "" } do
    local bits, size = 4 << log2, log2 - 1 << 30
    local operands = (" %sT,[XNSP]"):format(bits == 64 and "X" or "W")
    local load = bits == 64 and "load<i64>(rn<ptr>)"
      or ("zload{bits = %d}<i64>(rn<ptr>)"):format(bits)
    local store = ("store{bits = %d}(rt, rn<ptr>)"):format(bits)
    instructions:real(
      "ldar" .. suffix .. operands,
      size | 0x08dffc00,
      load,
      { name = "ldar" .. bits, reads = true }
    )
    instructions:real(
      "stlr" .. suffix .. operands,
      size | 0x089ffc00,
      store,
      { name = "stlr" .. bits, writes = true }
    )
    instructions:hidden("ldaxr" .. suffix .. operands, size | 0x085ffc00, "ldaxr" .. bits)
    instructions:hidden(
      "stlxr" .. suffix .. " WM," .. operands:sub(2),
      size | 0x0800fc00,
      "stlxr" .. bits
    )
  end
end

-- Each loop both acquires and releases, which is right for every ordering. Narrow values are compared
-- at the top of a register.
---@param instructions ldag.InstructionTable
local function atomics(instructions)
  local loop = [[
    local size = trailing_zeros(bits) - 3
    local load = pick(size, $ldaxr8, $ldaxr16, $ldaxr32, $ldaxr64)
    local store = pick(size, $stlxr8, $stlxr16, $stlxr32, $stlxr64)
    local new = x17
    again: load result, rn
    %s
    store x16, new, rn
    cbnzw x16, again
    done:
  ]]
  instructions:sequence(
    "compare_bits(a, b)",
    [[
    if bits < 64 then lslx_immediate x17, a, 64 - bits; cmpx_shifted x17, b, 0, 64 - bits else cmpx a, b end
  ]]
  )
  ---@param condition string
  ---@return string
  local function keep_if(condition)
    return "compare_bits result, rm; cselx new, result, rm, " .. notation.codes[condition]
  end
  for _, row in ipairs {
    { "atomic_xchg", "new = rm" },
    { "atomic_add", "addx new, result, rm" },
    { "atomic_sub", "subx new, result, rm" },
    { "atomic_and", "andx new, result, rm" },
    { "atomic_nand", "andx new, result, rm; mvnx new, new" },
    { "atomic_or", "orrx new, result, rm" },
    { "atomic_xor", "eorx new, result, rm" },
    { "atomic_smin", keep_if "lt" },
    { "atomic_smax", keep_if "gt" },
    { "atomic_umin", keep_if "lo" },
    { "atomic_umax", keep_if "hi" },
    { "cmpxchg", "compare_bits result, rm; b.ne done; new = ra", "XA" },
  } do
    instructions:pseudo(row[1], "integer", { "XN", "XM", row[3] }, {
      writes = true,
      early_clobber = true,
      clobbers_flags = true,
      meaning = ("%s<i64>(rn, rm%s)"):format(row[1], row[3] and ", ra" or ""),
    }, loop:format(row[2]))
  end
end

---@param instructions ldag.InstructionTable
return function(instructions)
  -- What the next instruction adds to the register, if an access can; or 0.
  instructions:sequence(
    "step_of_next(register)",
    [[
    local sign = next_is("addx_immediate") - next_is("subx_immediate")
    if sign and next(0) == register and next(1) == register and next(2) < 256 then return sign * next(2) end
    return 0
  ]]
  )
  for _, row in ipairs(accesses) do
    access(instructions, row)
  end
  pairs_of_registers(instructions)
  addresses(instructions)
  thread_locals(instructions)
  ordered_accesses(instructions)
  atomics(instructions)
  instructions:real("dmb ish", 0xd5033bbf, nil, { effect = true })
  instructions:real("dmb ishld", 0xd50339bf, nil, { name = "dmb_loads", effect = true })
  instructions:real("prfm #PREFETCH,[XNSP]", 0xf9800000, nil, { effect = true })
  instructions:pseudo("barrier", nil, {}, { effect = true }, "")
  instructions:pseudo("asm_operand", "integer", { "XD" }, { effect = true, tied = 1 }, "")
end
