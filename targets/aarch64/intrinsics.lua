-- The instructions that are there for intrinsics, and for atomic accesses of 16 bytes.
local registers = require((...):match "(.*)%." .. ".registers")

-- A pair is read at once only if it can be stored again, so a failed compare stores the old one.
---@param instructions ldag.InstructionTable
local function wide_atomics(instructions)
  instructions:hidden("ldaxp XT,XA,[XNSP]", 0xc87f8000)
  instructions:hidden("stlxp WM,XT,XA,[XNSP]", 0xc8208000)
  local loop = [[
    again: ldaxp x16, x17, rn
    %s
    keep: stlxp scratch1, x16, x17, rn
    cbnzw scratch1, again
    done: ins.d result, 0, x16
    ins.d result, 1, x17
  ]]
  local exchange = [[
    cmpx x16, old_low; b.ne keep
    cmpx x17, old_high; b.ne keep
    stlxp scratch1, low, high, rn
    cbnzw scratch1, again
    jump done
  ]]
  local operands = { "XN" }
  for name in ("old_low old_high low high"):gmatch "%S+" do
    table.insert(operands, { name = name, kind = "register", class = "integer" })
  end
  local properties =
    { writes = true, opaque = true, clobbers_flags = true, temporaries = { "integer" } }
  instructions:pseudo("cmpxchg_pair", "vector", operands, properties, loop:format(exchange))
  instructions:pseudo("atomic_load_pair", "vector", { "XN" }, properties, loop:format "")
end

---@param instructions ldag.InstructionTable
return function(instructions)
  wide_atomics(instructions)
  local effect = { effect = true }
  instructions:real("hint #HINT", 0xd503201f, nil, effect)
  for index, name in ipairs { "dsb", "dmb", "isb" } do
    local properties = { name = name .. "_option", effect = true }
    instructions:real(name .. " #OPTION", 0xd503309f | index - 1 << 5, nil, properties)
  end
  instructions:real("mrs XD,cntvct_el0", 0xd53be040, nil, { name = "read_counter", effect = true })
  instructions:pseudo(
    "read_thread_pointer",
    "integer",
    {},
    { opaque = true },
    "thread_pointer result"
  )
  instructions:pseudo(
    "strip_signature",
    "integer",
    { "XN" },
    { opaque = true, calls = true },
    "mov x30, rn; xpaclri; mov result, x30"
  )
  local saves = { effect = true, clobbers = registers.callee_saved }
  instructions:pseudo("save_registers", nil, {}, saves, "")

  for polynomial, name in ipairs { "crc32", "crc32c" } do
    for size, suffix in ipairs { "b", "h", "w", "x" } do
      local is_long = suffix == "x"
      local word = 0x1ac04000 | (is_long and 1 << 31 or 0) | polynomial - 1 << 12 | size - 1 << 10
      local syntax = ("%s%s WD,WN,%s"):format(name, suffix, is_long and "XM" or "WM")
      instructions:real(syntax, word, nil, { needs = "crc", opaque = true })
    end
  end
end
