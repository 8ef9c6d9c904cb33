-- Loads, stores, atomic operations and addresses.
--
-- An access carries its ordering, and its template puts the fences around it. So any rule that selects
-- a load or a store is right for an atomic one too. Orderings follow the usual mapping of C11 to Power
-- (Batty et al., POPL 2012) with leading fences, as GCC's and LLVM's code does: `sync` before what is
-- sequentially consistent, `lwsync` before any other release and after an acquire.
local word = require((...):match "(.*)%." .. ".notation").word
local registers = require((...):match "(.*)%." .. ".registers")

local symbol = { name = "symbol", kind = "symbol" }
-- A symbol is within 2 GB of the TOC; this much beyond it must be too.
local offset = { name = "offset", kind = "immediate", minimum = -1 << 24, maximum = 1 << 24 }
-- Left out, it counts as zero.
local optional_base = { name = "ra", kind = "register", class = "integer", absent = true }

-- What the integer accesses mean, with `%s` for the address.
local meanings = {
  lbz = "zload{bits = 8}<i64>(%s)",
  lhz = "zload{bits = 16}<i64>(%s)",
  lha = "sload{bits = 16}<i64>(%s)",
  lwz = "zload{bits = 32}<i64>(%s)",
  lwa = "sload{bits = 32}<i64>(%s)",
  ld = "load<i64>(%s)",
  lhbr = "zext<i64>(bswap(load<i16>(%s)))",
  lwbr = "zext<i64>(bswap(load<i32>(%s)))",
  ldbr = "bswap(load<i64>(%s))",
  stb = "store{bits = 8}(rs, %s)",
  sth = "store{bits = 16}(rs, %s)",
  stw = "store{bits = 32}(rs, %s)",
  std = "store{bits = 64}(rs, %s)",
  sthbr = "store{bits = 16}(bswap(trunc<i16>(rs)), %s)",
  stwbr = "store{bits = 32}(bswap(trunc<i32>(rs)), %s)",
  stdbr = "store{bits = 64}(bswap(rs), %s)",
}

---@param name string
---@param base string
---@param distance string
---@return string?
local function meaning(name, base, distance)
  return meanings[name] and meanings[name]:format(("ptradd(%s, %s)"):format(base, distance))
end

local fence_before = "if ordering >= release then fence_before end\n"
local fence_after = "\nif ordering >= acquire and ordering ~= release then lwsync end"

---@param field string the register that is loaded or stored
---@param template string with `VALUE` for that register
---@return table properties
local function access(field, template)
  if field:find "S$" then
    return { writes = true, template = fence_before .. template:gsub("VALUE", field:lower()) }
  end
  return { reads = true, template = fence_before .. template:gsub("VALUE", "result") .. fence_after }
end

-- These take any 32-bit offset, and may use r12.
---@param instructions ldag.InstructionTable
local function sequences(instructions)
  instructions:sequence("fence_before()", "if ordering == sequential then sync else lwsync end")
  instructions:sequence(
    "access(op, value, address, offset)",
    [[
    offset = offset + displacement(address)
    if fits(offset, 16) then
      op value, offset, base(address)
    else
      addis r12, base(address), offset + 0x8000 >> 16
      op value, signed(offset, 16), r12
    end
  ]]
  )
  -- For an instruction whose displacement is a multiple of 4.
  instructions:sequence(
    "aligned_access(op, value, address, offset)",
    [[
    if offset + displacement(address) & 3 then
      add_immediate r12, base(address), offset + displacement(address)
      op value, 0, r12
    else
      access op, value, address, offset
    end
  ]]
  )
  -- Whether the next instruction adds `step` to this register.
  instructions:sequence(
    "steps_next(register, step)",
    [[
    if not next_is("addi") then return false end
    return next(0) == register and next(1) == register and next(2) == step
  ]]
  )
  instructions:sequence(
    "toc_address(to, symbol, offset)",
    [[
    addis to, r2, toc_ha(symbol, offset)
    addi to, to, toc_lo(symbol, offset)
  ]]
  )
  -- The processor fuses the pair if `sum` is also the register that is loaded.
  instructions:sequence(
    "symbol_access(op, value, sum, symbol, offset)",
    [[
    addis sum, r2, toc_ha(symbol, offset)
    op value, toc_lo(symbol, offset), sum
  ]]
  )
  instructions:sequence(
    "aligned_symbol_access(op, value, sum, symbol, offset)",
    [[
    if (offset | alignment(symbol)) & 3 then
      toc_address r12, symbol, offset
      op value, 0, r12
    else
      addis sum, r2, toc_ha(symbol, offset)
      op value, toc_lo_ds(symbol, offset), sum
    end
  ]]
  )
end

---@param instructions ldag.InstructionTable
---@param name string
---@param field string
---@param extended integer
local function indexed(instructions, name, field, extended)
  local properties = access(field, name .. " VALUE, ra, rb")
  local does = meaning(name:sub(1, -2), "ra", "rb")
  instructions:real(("%s %s,RA,RB"):format(name, field), word(31, extended), does, properties)
  local operands = instructions.by_name[name].operands
  operands[#operands - 1] = optional_base
end

---Adds `NAMEu`, which also leaves the address in its base. Gives the start of a template that takes it
---for a plain access and an `addi` that follows.
---@param instructions ldag.InstructionTable
---@param row table as in `accesses`
---@return string
local function updating(instructions, row)
  local name, field, displacement, encoding = table.unpack(row)
  local syntax = ("%su %s,%s(BASE)"):format(name, field, displacement)
  instructions:hidden(syntax, encoding + (displacement == "DS" and 1 or word(1)))
  local text = [[
    if OFFSET and not ordering then
      if steps_next(base, OFFSET) then
        if VALUE ~= base then NAMEu VALUE, OFFSET, base; return take_next end
      end
    end
  ]]
  return (text:gsub("OFFSET", displacement:lower()):gsub("NAME", name))
end

---Adds `NAME`, `NAMEx` and `NAME_symbol(offset, symbol)`, which needs a symbol of this module.
---@param instructions ldag.InstructionTable
local function accesses(instructions)
  for _, row in ipairs {
    { "lbz", "RT", "D", word(34), 87 },
    { "lhz", "RT", "D", word(40), 279 },
    { "lha", "RT", "D", word(42), 343 },
    { "lwz", "RT", "D", word(32), 23 },
    { "lwa", "RT", "DS", word(58, 2, 0), 341 },
    { "ld", "RT", "DS", word(58), 21 },
    { "lfs", "FRT", "D", word(48), 535 },
    { "lfd", "FRT", "D", word(50), 599 },
    { "stb", "RS", "D", word(38), 215 },
    { "sth", "RS", "D", word(44), 407 },
    { "stw", "RS", "D", word(36), 151 },
    { "std", "RS", "DS", word(62), 149 },
    { "stfs", "FRS", "D", word(52), 663 },
    { "stfd", "FRS", "D", word(54), 727 },
  } do
    local name, field, displacement, encoding, extended = table.unpack(row)
    local syntax = ("%s %s,%s(BASE)"):format(name, field, displacement)
    local does = meaning(name, "base", displacement:lower())
    local kind = displacement == "DS" and "aligned_" or ""
    local template = ("%saccess $%s, VALUE, base, %s"):format(kind, name, displacement:lower())
    if name ~= "lwa" then template = updating(instructions, row) .. template end
    instructions:real(syntax, encoding, does, access(field, template))
    indexed(instructions, name .. "x", field, extended)
    local base = instructions.by_name[name]
    local operands = base.writes and { field, offset, symbol } or { offset, symbol }
    local sum = field == "RT" and "result" or "r12"
    local properties =
      access(field, ("%ssymbol_access $%s, VALUE, %s, symbol, offset"):format(kind, name, sum))
    properties.meaning = meaning(name, "symbol", "offset")
    instructions:pseudo(name .. "_symbol", base.result, operands, properties)
  end
  for _, row in ipairs {
    { "lhbrx", "RT", 790 },
    { "lwbrx", "RT", 534 },
    { "ldbrx", "RT", 532 },
    { "sthbrx", "RS", 918 },
    { "stwbrx", "RS", 662 },
    { "stdbrx", "RS", 660 },
    { "lfiwax", "FRT", 855 },
    { "lfiwzx", "FRT", 887 },
    { "stfiwx", "FRS", 983 },
    { "lvx", "VRT", 103 },
    { "stvx", "VRS", 231 },
    { "lxvd2x", "XT", 844 },
    { "stxvd2x", "XS", 972 },
    { "lxvdsx", "XT", 332 },
    { "lxsiwzx", "XT", 12 },
    { "stxsdx", "XS", 716 },
    { "stxsiwx", "XS", 140 },
    -- From POWER9 on.
    { "lxvx", "XT", 268 },
    { "stxvx", "XS", 396 },
  } do
    indexed(instructions, table.unpack(row))
  end
end

-- These need an even register and the next, of which the first holds the high word.
---@param instructions ldag.InstructionTable
local function wide_atomics(instructions)
  instructions:hidden("lq 8,0(12)", word(56) | 8 << 21 | 12 << 16)
  instructions:hidden("lqarx 8,0,12", word(31, 276) | 8 << 21 | 12 << 11)
  instructions:hidden("stqcx. 10,0,12", word(31, 182) | 10 << 21 | 12 << 11 | 1)
  local exchange = [[
    again: lqarx
    cmpld cr0, r9, old_low; bne cr0, done
    cmpld cr0, r8, old_high; bne cr0, done
    stqcx.
    bne cr0, again
    done:
  ]]
  local operands = { "RA" }
  for name, fixed in ("old_low r7, old_high r6, low r11, high r10"):gmatch "([%a_]+) (r%d+)" do
    table.insert(operands, { name = name, kind = "register", class = "integer", fixed = fixed })
  end
  local properties =
    { writes = true, opaque = true, clobbers = { "r8", "r9", "cr0" }, temporaries = { "vector" } }
  local join = "mtvsrd result, r8; mtvsrd scratch1, r9; xxpermdi result, result, scratch1, 0"
  local whole = "mr r12, ra\n" .. fence_before .. "%s\n" .. fence_after .. "\n" .. join
  instructions:pseudo("cmpxchg_pair", "vector", operands, properties, whole:format(exchange))
  instructions:pseudo("atomic_load_pair", "vector", { "RA" }, properties, whole:format "lq")
end

-- Each takes its width and its ordering from its access.
---@param instructions ldag.InstructionTable
local function atomics(instructions)
  for _, row in ipairs { { "b", 52, 694 }, { "h", 116, 726 }, { "w", 20, 150 }, { "d", 84, 214 } } do
    instructions:hidden(("l%sarx RT,RA,RB"):format(row[1]), word(31, row[2]))
    instructions:hidden(("st%scx. RS,RA,RB"):format(row[1]), word(31, row[3]) | 1)
  end
  instructions:sequence(
    "reserve(old, address)",
    [[
    local op = pick(trailing_zeros(bits // 8), $lbarx, $lharx, $lwarx, $ldarx)
    op old, r0, address
  ]]
  )
  instructions:sequence(
    "store_or_retry(value, address, again)",
    [[
    local op = pick(trailing_zeros(bits // 8), $stbcx., $sthcx., $stwcx., $stdcx.)
    op value, r0, address
    bne cr0, again
  ]]
  )
  -- Gives a register that holds the accessed bits of `from`, extended: `to`, if that takes work.
  instructions:sequence(
    "extended(to, from, is_signed)",
    [[
    if bits == 64 then return from end
    local op = pick(trailing_zeros(bits // 8), $extsb, $extsh, $extsw)
    if is_signed then op to, from else rldicl to, from, 0, 64 - bits end
    return to
  ]]
  )
  ---@param name string
  ---@param operands string[]
  ---@param template string
  local function loop(name, operands, template)
    local properties = { writes = true, early_clobber = true, clobbers = { "cr0" } }
    instructions:pseudo(
      name,
      "integer",
      operands,
      properties,
      fence_before .. template .. fence_after
    )
  end
  for _, name in ipairs { "add", "subf", "and", "nand", "or", "xor" } do
    local template = "again: reserve result, ra; %s r0, rb, result; store_or_retry r0, ra, again"
    loop("atomic_" .. name:gsub("subf", "sub"), { "RA", "RB" }, template:format(name))
  end
  loop("atomic_xchg", { "RA", "RB" }, "again: reserve result, ra; store_or_retry rb, ra, again")
  local keep_one = [[
    rb = extended(r12, rb, %s)
    again: reserve result, ra
    %s, rb
    isel_bit r0, result, rb, %s
    store_or_retry r0, ra, again
  ]]
  for _, name in ipairs { "smin", "smax", "umin", "umax" } do
    local is_signed, bit = name:find "^s" ~= nil, name:find "min" and "LESS" or "GREATER"
    local compare = is_signed and "cmpd cr0, extended(r0, result, true)" or "cmpld cr0, result"
    loop("atomic_" .. name, { "RA", "RB" }, keep_one:format(is_signed, compare, bit))
  end
  loop(
    "cmpxchg",
    { "RA", "RB", "RC" },
    [[
    rb = extended(r12, rb, false)
    again: reserve result, ra
    cmpld cr0, result, rb
    bne cr0, done
    store_or_retry rc, ra, again
    done:
  ]]
  )
  instructions:real("sync", word(31, 598), nil, { effect = true })
  instructions:real("lwsync", word(31, 598) | 1 << 21, nil, { effect = true })
  for _, row in ipairs { { "dcbt", 278, "touch" }, { "dcbtst", 246, "touch_for_store" } } do
    instructions:hidden(row[1] .. " RA,RB", word(31, row[2]))
    instructions:pseudo(row[3], nil, { "RB" }, { effect = true }, row[1] .. " r0, rb")
  end
  instructions:pseudo("barrier", nil, {}, { effect = true }, "")
  instructions:pseudo("asm_operand", "integer", { "RA" }, { effect = true, tied = 1 }, "")
end

---@param instructions ldag.InstructionTable
local function addresses(instructions)
  local cheap = { rematerializable = true }
  instructions:pseudo(
    "frame_address",
    "integer",
    { offset, "BASE" },
    cheap,
    [[
    add_immediate result, base(base), offset + displacement(base)
  ]]
  )
  instructions:pseudo(
    "symbol_address",
    "integer",
    { offset, symbol },
    cheap,
    "toc_address result, symbol, offset"
  )
  instructions:pseudo("got_address", "integer", { symbol }, cheap, "from_got result, symbol")
  instructions:pseudo(
    "tls_local_exec",
    "integer",
    { symbol },
    cheap,
    [[
    addis result, r13, tprel_ha(symbol)
    addi result, result, tprel_lo(symbol)
  ]]
  )
  instructions:hidden("add RT,RA,THREAD", word(31, 266) | 13 << 11, "add_thread_pointer")
  instructions:pseudo(
    "tls_initial_exec",
    "integer",
    { symbol },
    nil,
    [[
    addis result, r2, got_tprel_ha(symbol)
    ld result, got_tprel_lo_ds(symbol), result
    add_thread_pointer result, result, tls(symbol)
  ]]
  )
  instructions:pseudo(
    "tls_dynamic",
    "integer",
    { symbol },
    {
      calls = true,
      result_fixed = "r3",
      clobbers = registers.volatile,
    },
    [[
    addis r3, r2, got_tlsgd_ha(symbol)
    addi r3, r3, got_tlsgd_lo(symbol)
    if in_memory then call external("__tls_get_addr"); return end
    tlsgd symbol
    then_rel24 external("__tls_get_addr")
    bl 0
    nop
  ]]
  )
  -- These read the constant pool, which never changes.
  for _, row in ipairs {
    { "ld", "aligned_symbol_access $ld, result, result, symbol, 0" },
    { "lfs", "symbol_access $lfs, result, r12, symbol, 0" },
    { "lfd", "symbol_access $lfd, result, r12, symbol, 0" },
    { "lvx", "toc_address r12, symbol, 0; lvx result, r0, r12" },
  } do
    instructions:pseudo(
      row[1] .. "_pool",
      instructions.by_name[row[1]].result,
      { symbol },
      cheap,
      row[2]
    )
  end
end

---@param instructions ldag.InstructionTable
return function(instructions)
  sequences(instructions)
  accesses(instructions)
  atomics(instructions)
  wide_atomics(instructions)
  addresses(instructions)
end
