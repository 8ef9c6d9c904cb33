-- Branches, jumps and traps, and what the builtins of the compiler become.
local registers = require((...):match "(.*)%." .. ".registers")

---@param instructions ldag.InstructionTable
local function branches(instructions)
  for _, row in ipairs {
    { "eq", "ne", 0, "eq" },
    { "ne", "eq", 1, "ne" },
    { "lt", "ge", 4, "slt" },
    { "ge", "lt", 5, "sge" },
    { "ltu", "geu", 6, "ult" },
    { "geu", "ltu", 7, "uge" },
  } do
    local name, holds = row[1], row[4] .. "(rs1, rs2)"
    instructions:real(
      ("b%s RS1,RS2,BRANCH"):format(name),
      row[3] << 12 | 0x63,
      ("br(%s)"):format(holds),
      {
        terminator = true,
        opposite = "b" .. row[2],
      }
    )

    -- There is no conditional move, so a select branches over a move.
    local kept = { name = "kept", kind = "register", class = "integer" }
    local other = { name = "other", kind = "register", class = "integer", absent = true }
    instructions:pseudo("keep_if_" .. name, "integer", { kept, other, "RS1", "RS2" }, {
      tied = 1,
      meaning = ("select(%s, kept, other)"):format(holds),
    }, ("b%s rs1, rs2, done; mv result, other; done:"):format(name))
  end
  instructions:pseudo("keep_float_if", "float", { "FS1", "FS2", "RS1" }, {
    tied = 1,
    meaning = "select(ne(rs1, 0), fs1, fs2)",
  }, "bne rs1, zero, done; fmv.d result, fs2; done:")
end

---@param instructions ldag.InstructionTable
local function jumps(instructions)
  local AUIPC, JALR, RA, T1 = 0x17, 0x67, 1, 6
  local through_t1 = T1 << 7 | AUIPC | (T1 << 15 | JALR) << 32
  local through_ra = RA << 7 | AUIPC | (RA << 15 | RA << 7 | JALR) << 32
  instructions:hidden("j JUMP", 0x6f, { name = "jump", farther = "far_jump" })
  instructions:hidden("tail FAR", through_t1, { name = "far_jump", bytes = 8 })
  instructions:hidden("call FAR", through_ra, { name = "far_call", bytes = 8 })
  instructions:hidden("jalr RS1", RA << 7 | JALR)
  instructions:hidden("ret", RA << 15 | JALR)
  instructions:real("jr RS1", JALR, nil, { terminator = true })

  -- An entry is the distance of its block from the table.
  instructions:pseudo(
    "jump_table",
    nil,
    { "RS1" },
    { terminator = true, temporaries = { "integer" } },
    [[
    address_of scratch1, jump_table, 0
    slli t1, rs1, 2
    add t1, t1, scratch1
    lw t1, 0, t1
    add t1, t1, scratch1
    jr t1
  ]]
  )
  instructions:sequence(
    "call(callee)",
    "if is_symbol(callee) then far_call plt(callee) else jalr callee end"
  )
  instructions:sequence(
    "tail_call(callee)",
    "if is_symbol(callee) then far_jump plt(callee) else jr callee end"
  )
end

---@param instructions ldag.InstructionTable
return function(instructions)
  branches(instructions)
  jumps(instructions)
  instructions:real("rdcycle RD", 0xc0002073, nil, { effect = true })
  instructions:pseudo("thread_pointer", "integer", {}, { opaque = true }, "mv result, tp")
  instructions:pseudo(
    "save_registers",
    nil,
    {},
    { effect = true, clobbers = registers.callee_saved },
    ""
  )
  instructions:real("unimp", 0xc0001073, nil, { effect = true })
  instructions:real("ebreak", 0x00100073, nil, { effect = true })
end
