-- Loads, stores, atomic operations and addresses.
--
-- An access carries its ordering, and the encoder puts the fences around it. So any rule that
-- selects a load or a store is right for an atomic one too.
local Table = require "ldag.targets.ppc64le.table"
local registers = require "ldag.targets.ppc64le.registers"
local word = Table.word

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

---@param field string the register that is loaded or stored
---@param properties table
---@return table
local function access(field, properties)
  properties[field:find "S$" and "writes" or "reads"] = true
  return properties
end

---@param instructions ldag.ppc64le.Table
---@param name string
---@param field string
---@param extended integer
local function indexed(instructions, name, field, extended)
  local properties = access(field, { form = "indexed" })
  local does = meaning(name:sub(1, -2), "ra", "rb")
  instructions:real(("%s %s,RA,RB"):format(name, field), word(31, extended), does, properties)
  local operands = instructions.by_name[name].operands
  operands[#operands - 1] = optional_base
end

---Adds `NAME`, `NAMEx` and `NAME_symbol(offset, symbol)`, which needs a symbol of this module.
---@param instructions ldag.ppc64le.Table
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
    instructions:real(syntax, encoding, does, access(field, { form = "displaced" }))
    indexed(instructions, name .. "x", field, extended)
    local base = instructions.by_name[name]
    local operands = base.writes and { field, offset, symbol } or { offset, symbol }
    local properties = access(field, { form = "symbol", partner = name })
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

-- Each takes its width and its ordering from its access.
---@param instructions ldag.ppc64le.Table
local function atomics(instructions)
  for _, row in ipairs { { "b", 52, 694 }, { "h", 116, 726 }, { "w", 20, 150 }, { "d", 84, 214 } } do
    instructions:hidden(("l%sarx RT,RA,RB"):format(row[1]), word(31, row[2]))
    instructions:hidden(("st%scx. RS,RA,RB"):format(row[1]), word(31, row[3]) | 1)
  end
  ---@param name string
  ---@param operands string[]
  ---@param partner? string
  local function loop(name, operands, partner)
    instructions:pseudo(name, "integer", operands, {
      form = "atomic",
      partner = partner,
      writes = true,
      early_clobber = true,
      clobbers = { "cr0" },
    })
  end
  for _, name in ipairs { "add", "subf", "and", "nand", "or", "xor" } do
    loop("atomic_" .. name:gsub("subf", "sub"), { "RA", "RB" }, name)
  end
  for _, name in ipairs { "xchg", "smin", "smax", "umin", "umax" } do
    loop("atomic_" .. name, { "RA", "RB" })
  end
  loop("cmpxchg", { "RA", "RB", "RC" })
  instructions:real("sync", word(31, 598), nil, { effect = true })
  instructions:real("lwsync", word(31, 598) | 1 << 21, nil, { effect = true })
  for _, row in ipairs { { "dcbt", 278, "touch" }, { "dcbtst", 246, "touch_for_store" } } do
    instructions:hidden(row[1] .. " RA,RB", word(31, row[2]))
    instructions:pseudo(row[3], nil, { "RB" }, { form = "on_r0", partner = row[1], effect = true })
  end
  instructions:pseudo("barrier", nil, {}, { effect = true })
  instructions:pseudo("asm_operand", "integer", { "RA" }, { effect = true, tied = 1 })
end

---@param instructions ldag.ppc64le.Table
local function addresses(instructions)
  local cheap = { form = "linked", rematerializable = true }
  instructions:pseudo("frame_address", "integer", { offset, "BASE" }, { rematerializable = true })
  instructions:pseudo("symbol_address", "integer", { offset, symbol }, cheap)
  instructions:pseudo("got_address", "integer", { symbol }, cheap)
  instructions:pseudo("tls_local_exec", "integer", { symbol }, cheap)
  instructions:pseudo("tls_initial_exec", "integer", { symbol }, { form = "linked" })
  instructions:pseudo("tls_dynamic", "integer", { symbol }, {
    form = "linked",
    calls = true,
    result_fixed = "r3",
    clobbers = registers.volatile,
  })
  -- These read the constant pool, which never changes.
  for _, name in ipairs { "ld", "lfs", "lfd", "lvx" } do
    local properties = { form = "linked", rematerializable = true, partner = name }
    instructions:pseudo(name .. "_pool", instructions.by_name[name].result, { symbol }, properties)
  end
end

---@param instructions ldag.ppc64le.Table
return function(instructions)
  accesses(instructions)
  atomics(instructions)
  addresses(instructions)
end
