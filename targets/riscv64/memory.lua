-- Loads, stores, addresses, and the atomic operations of the extension A.
--
-- An access carries its ordering, and its template puts the psABI's fences around it. So a rule that
-- selects a load or a store is right for an atomic one too.
local registers = require((...):match "(.*)%." .. ".registers")

local symbol = { name = "symbol", kind = "symbol" }
-- A symbol is within 2 GB of the code; this much beyond it must be too.
local offset = { name = "offset", kind = "immediate", minimum = -1 << 24, maximum = 1 << 24 }

---@param instructions ldag.InstructionTable
local function fences(instructions)
  instructions:real("fence rw,rw", 0x0330000f, nil, { effect = true })
  instructions:hidden("fence r,rw", 0x0230000f, "fence_acquire")
  instructions:hidden("fence rw,w", 0x0310000f, "fence_release")
  -- A processor without Zihintpause takes it for a fence that orders nothing.
  instructions:real(".insn i 15,0,x0,x0,16", 0x0100000f, nil, { name = "pause", effect = true })
  instructions:pseudo("barrier", nil, {}, { effect = true }, "")
  instructions:pseudo("asm_operand", "integer", { "RD" }, { effect = true, tied = 1 }, "")
end

local fenced_load = [[
  if ordering == sequential then fence end
  %s
  if ordering >= acquire then fence_acquire end
]]
local fenced_store = [[
  if ordering >= release then fence_release end
  %s
  if ordering == sequential then fence end
]]

---Adds `NAME(offset, base)` and `NAME_symbol(offset, symbol)`. A store takes its value first.
---@param instructions ldag.InstructionTable
local function accesses(instructions)
  -- A stack slot's place is known only now, and may be far.
  instructions:sequence(
    "access(op, value, address, offset)",
    [[
    offset = offset + displacement(address)
    if fits(offset, 12) then
      op value, offset, base(address)
    else
      lui t1, upper(offset)
      add t1, t1, base(address)
      op value, signed(offset, 12), t1
    end
  ]]
  )
  for _, row in ipairs {
    { "lb", "RD", 0x0003, "sload{bits = 8}<i64>(%s)" },
    { "lh", "RD", 0x1003, "sload{bits = 16}<i64>(%s)" },
    { "lw", "RD", 0x2003, "sload{bits = 32}<i64>(%s)" },
    { "ld", "RD", 0x3003, "load<i64>(%s)" },
    { "lbu", "RD", 0x4003, "zload{bits = 8}<i64>(%s)" },
    { "lhu", "RD", 0x5003, "zload{bits = 16}<i64>(%s)" },
    { "lwu", "RD", 0x6003, "zload{bits = 32}<i64>(%s)" },
    { "flw", "FD", 0x2007, "load<float>(%s)" },
    { "fld", "FD", 0x3007, "load<double>(%s)" },
  } do
    local name, field, word, meaning = table.unpack(row)
    instructions:real(
      ("%s %s,IMM(BASE)"):format(name, field),
      word,
      meaning:format "ptradd(base, imm)",
      {
        reads = true,
        template = fenced_load:format(("access $%s, result, base, imm"):format(name)),
      }
    )
    local template = "here: auipc t1, pcrel_hi(symbol, offset); %s result, pcrel_lo(here), t1"
    instructions:pseudo(name .. "_symbol", instructions:operand(field).class, { offset, symbol }, {
      reads = true,
      meaning = meaning:format "ptradd(symbol, offset)",
    }, fenced_load:format(template:format(name)))
  end
  for _, row in ipairs {
    { "sb", "RS2", 0x0023, "store{bits = 8}(rs2, %s)" },
    { "sh", "RS2", 0x1023, "store{bits = 16}(rs2, %s)" },
    { "sw", "RS2", 0x2023, "store{bits = 32}(rs2, %s)" },
    { "sd", "RS2", 0x3023, "store{bits = 64}(rs2, %s)" },
    { "fsw", "FS2", 0x2027, "store(fs2<float>, %s)" },
    { "fsd", "FS2", 0x3027, "store(fs2<double>, %s)" },
  } do
    local name, field, word, meaning = table.unpack(row)
    instructions:real(
      ("%s %s,STORE(BASE)"):format(name, field),
      word,
      meaning:format "ptradd(base, imm)",
      {
        writes = true,
        template = fenced_store:format(("access $%s, %s, base, imm"):format(name, field:lower())),
      }
    )
    local template = "here: auipc t1, pcrel_hi(symbol, offset); %s %s, pcrel_lo_store(here), t1"
    instructions:pseudo(name .. "_symbol", nil, { field, offset, symbol }, {
      writes = true,
      meaning = meaning:format "ptradd(symbol, offset)",
    }, fenced_store:format(template:format(name, field:lower())))
  end
end

---@param instructions ldag.InstructionTable
local function addresses(instructions)
  instructions:sequence(
    "address_of(to, symbol, offset)",
    [[
    here: auipc to, pcrel_hi(symbol, offset)
    addi to, to, pcrel_lo(here)
  ]]
  )
  instructions:sequence(
    "address_from_got(to, symbol)",
    [[
    here: auipc to, got_hi(symbol)
    ld to, pcrel_lo(here), to
  ]]
  )
  instructions:cheap(
    "frame_address",
    "integer",
    { offset, "BASE" },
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
  instructions:cheap(
    "got_address",
    "integer",
    { symbol },
    "symbol",
    "address_from_got result, symbol"
  )
  -- These read the constant pool, which never changes.
  for _, row in ipairs {
    { "ld", "integer", "i64" },
    { "flw", "float", "float" },
    { "fld", "float", "double" },
  } do
    local template = "here: auipc t1, pcrel_hi(symbol); %s result, pcrel_lo(here), t1"
    instructions:cheap(
      row[1] .. "_pool",
      row[2],
      { symbol },
      ("symbol<%s>"):format(row[3]),
      template:format(row[1])
    )
  end

  instructions:cheap(
    "tls_local_exec",
    "integer",
    { symbol },
    nil,
    [[
    lui result, tprel_hi(symbol)
    add result, result, tp
    addi result, result, tprel_lo(symbol)
  ]]
  )
  instructions:pseudo(
    "tls_initial_exec",
    "integer",
    { symbol },
    nil,
    [[
    here: auipc result, tls_ie_hi(symbol)
    ld result, pcrel_lo(here), result
    add result, result, tp
  ]]
  )
  instructions:pseudo(
    "tls_dynamic",
    "integer",
    { symbol },
    { calls = true, result_fixed = "a0", clobbers = registers.volatile },
    [[
    here: auipc a0, tls_gd_hi(symbol)
    addi a0, a0, pcrel_lo(here)
    call external("__tls_get_addr")
  ]]
  )
end

-- Each of these both acquires and releases, which is right for every ordering.
---@param instructions ldag.InstructionTable
local function atomics(instructions)
  local ACQUIRE, RELEASE = 1 << 26, 1 << 25
  for _, size in ipairs { { "w", 0x202f, 32 }, { "d", 0x302f, 64 } } do
    local letter, word, bits = table.unpack(size)
    instructions:hidden(("lr.%s.aqrl RD,(RS1)"):format(letter), 2 << 27 | ACQUIRE | RELEASE | word)
    instructions:hidden(("sc.%s.rl RD,RS2,(RS1)"):format(letter), 3 << 27 | RELEASE | word)
    for _, row in ipairs {
      { "add", "add", 0 },
      { "swap", "xchg", 1 },
      { "xor", "xor", 4 },
      { "or", "or", 8 },
      { "and", "and", 12 },
      { "min", "smin", 16 },
      { "max", "smax", 20 },
      { "minu", "umin", 24 },
      { "maxu", "umax", 28 },
    } do
      local meaning = ("atomic_%s{bits = N}<iN>(rs1<ptr>, rs2<iN>)"):format(row[2]):gsub("N", bits)
      instructions:real(
        ("amo%s.%s.aqrl RD,RS2,(RS1)"):format(row[1], letter),
        row[3] << 27 | ACQUIRE | RELEASE | word,
        bits == 32 and ("sext<i64>(%s)"):format(meaning) or meaning,
        { name = ("amo%s.%s"):format(row[1], letter), result = "RD", writes = true }
      )
    end
  end
end

-- What has no instruction is a loop. A byte or a half is changed within its word.
local loop = [[
  local bits = BITS; local word = rs1
  if bits < 32 then word = scratch1; andi word, rs1, -4; slli scratch2, rs1, 3 end
  again:
  if bits == 64 then lr.d.aqrl result, word
  elseif bits == 32 then lr.w.aqrl result, word
  else lr.w.aqrl t1, word; srlw result, t1, scratch2; extend result, result, bits, SIGNED end
  UPDATE
  if bits < 32 then
    xor scratch3, scratch3, result
    extend scratch3, scratch3, bits, false
    sllw scratch3, scratch3, scratch2
    xor scratch3, scratch3, t1
  end
  if bits == 64 then sc.d.rl t1, scratch3, word else sc.w.rl t1, scratch3, word end
  bne t1, zero, again
  done:
  if SIGNED then extend result, result, bits, false end
]]

---@param instructions ldag.InstructionTable
local function atomic_loops(instructions)
  instructions:sequence(
    "extend(to, from, bits, is_signed)",
    [[
    slli to, from, 64 - bits
    if is_signed then srai to, to, 64 - bits else srli to, to, 64 - bits end
  ]]
  )
  local choose =
    "extend scratch3, rs2, bits, %s; %s scratch3, result, chosen; mv scratch3, result; chosen:"
  local compare =
    "extend scratch3, rs2, bits, bits == 32; bne result, scratch3, done; mv scratch3, rd"
  for _, row in ipairs {
    { "atomic_xchg", "mv scratch3, rs2" },
    { "atomic_add", "add scratch3, result, rs2" },
    { "atomic_and", "and scratch3, result, rs2" },
    { "atomic_or", "or scratch3, result, rs2" },
    { "atomic_xor", "xor scratch3, result, rs2" },
    { "atomic_smin", choose:format(true, "blt"), signed = true },
    { "atomic_smax", choose:format(true, "bge"), signed = true },
    { "atomic_umin", choose:format(false, "bltu") },
    { "atomic_umax", choose:format(false, "bgeu") },
    { "atomic_nand", "and scratch3, result, rs2; xori scratch3, scratch3, -1", any_width = true },
    { "cmpxchg", compare, "RD", any_width = true },
  } do
    for _, bits in ipairs(row.any_width and { 8, 16, 32, 64 } or { 8, 16 }) do
      local meaning = ("%s{bits = %d}<T>(rs1<ptr>, rs2<T>%s)"):format(
        row[1],
        bits,
        row[3] and ", rd<T>" or ""
      )
      instructions:pseudo(
        row[1] .. "_" .. bits,
        "integer",
        { "RS1", "RS2", row[3] },
        {
          writes = true,
          early_clobber = true,
          temporaries = { "integer", "integer", "integer" },
          meaning = bits == 64 and meaning:gsub("T", "i64")
            or ("sext<i64>(%s)"):format((meaning:gsub("T", "i32"))),
        },
        (loop:gsub("%u+", { BITS = bits, UPDATE = row[2], SIGNED = tostring(row.signed or false) }))
      )
    end
  end
end

---@param instructions ldag.InstructionTable
return function(instructions)
  fences(instructions)
  accesses(instructions)
  addresses(instructions)
  atomics(instructions)
  atomic_loops(instructions)
end
