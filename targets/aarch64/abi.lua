-- AAPCS64 and its ELF supplement: where arguments go, what a frame holds, and the relocations.
local registers = require((...):match "(.*)%." .. ".registers")

local banks = { integer = registers.range("x", 0, 7), float = registers.range("v", 0, 7) }
local INTEGER_SAVES, FLOAT_SAVES = 8 * 8, 8 * 16

---The distance in pages that `adrp` holds.
---@param type integer
---@param text string
---@param aim? "symbol"|"slot"|"thread_index"
---@return ldag.Relocation
local function page(type, text, aim)
  return {
    type = type,
    text = text,
    aim = aim,
    from = "page",
    bits = "30:29=13:12 23:5=32:14",
    reach = 33,
  }
end

---The place within that page, in units of an access.
---@param type integer
---@param text string
---@param aim? "symbol"|"slot"|"thread_index"
---@param log2 integer
---@return ldag.Relocation
local function in_page(type, text, aim, log2)
  return { type = type, text = text, aim = aim, bits = ("%d:10=11:%d"):format(21 - log2, log2) }
end

---@type table<string, ldag.Relocation>
local relocations = {
  jump26 = { type = 282, aim = "callee", from = "place", bits = "25:0=27:2", reach = 28 },
  call26 = { type = 283, aim = "callee", from = "place", bits = "25:0=27:2", reach = 28 },
  page = page(275, "%s", "symbol"),
  in_page = in_page(277, ":lo12:%s", "symbol", 0),
  got_page = page(311, ":got:%s", "slot"),
  got_in_page = in_page(312, ":got_lo12:%s", "slot", 3),
  index_page = page(513, ":tlsgd:%s", "thread_index"),
  index_in_page = in_page(514, ":tlsgd_lo12:%s", "thread_index", 0),
  tprel_page = { type = 541, text = ":gottprel:%s" },
  tprel_in_page = { type = 542, text = ":gottprel_lo12:%s" },
  tprel_high = { type = 549, text = ":tprel_hi12:%s" },
  tprel_low = { type = 551, text = ":tprel_lo12_nc:%s" },
  descriptor_page = { type = 562, text = ":tlsdesc:%s" },
  descriptor_function = { type = 563, text = ":tlsdesc_lo12:%s" },
  descriptor_in_page = { type = 564, text = ":tlsdesc_lo12:%s" },
  descriptor_call = { type = 569, text = ".tlsdesccall %s" },
}
for index, type in ipairs { 278, 284, 285, 286, 299 } do
  relocations["in_page" .. index - 1] = in_page(type, ":lo12:%s", "symbol", index - 1)
end
-- The quarters of a distance of 64 bits. They are marks, as the assembler takes no shift beside them.
for index, row in ipairs { { 288, "G0_NC" }, { 290, "G1_NC" }, { 292, "G2_NC" }, { 293, "G3" } } do
  local text = (".reloc ., R_AARCH64_MOVW_PREL_%s, %%s"):format(row[2])
  relocations["distance" .. index - 1] = { type = row[1], text = text }
end

---An `adrp` and an `ldr` of a register.
---@param register integer
---@param after string
---@return ldag.Thunk
local function load_slot(register, after)
  return {
    code = string.pack("<I4I4", 0x90000000 | register, 0xf9400000 | register << 5 | register)
      .. after,
    patches = { { at = 0, relocation = "got_page" }, { at = 4, relocation = "got_in_page" } },
  }
end

return {
  ---@type ldag.Convention
  convention = {
    arguments = banks,
    results = banks,
    pairs = "even",
    arrays = "whole",
    by_reference = true,
    extends_booleans = true,
    short_vectors = true,
    struct_return = "x8",
    -- The stack, the ends of the two save areas, and the offsets back from those.
    va_list = {
      { from = "stack" },
      { from = "saved", offset = INTEGER_SAVES },
      { from = "saved", offset = INTEGER_SAVES + FLOAT_SAVES },
      { offset = -INTEGER_SAVES, per_integer = 8 },
      { offset = -FLOAT_SAVES, per_float = 16 },
    },
  },
  ---@type ldag.Frame
  frame = {
    stack_pointer = "sp",
    link_register = "x30",
    pointer_offset = -16,
    chain = { caller = 0, return_address = 8, signed = true },
    saves = {
      { registers = { "x30", "x29" }, bytes = 8 },
      { registers = registers.range("x", 19, 28), bytes = 8 },
      { registers = registers.range("v", 8, 15), bytes = 8 },
    },
  },
  ---@type ldag.ObjectFormat
  object = {
    machine = 183,
    directives = "\t.arch_extension crc\n",
    code_symbol = "$x",
    absolute64 = 257,
    absolute32 = 258,
    relative64 = 260,
    relative32 = 261,
    protection_property = 0xc0000000,
    function_alignment = 4,
    loop_alignment = 1,
    instruction_alignment = 4,
  },
  relocations = relocations,
  ---@type ldag.JitRules
  jit = {
    thread_lookup = "__tls_get_addr",
    direct_registers = { 8, 8 },
    float_members = 4,
    stub = load_slot(16, string.pack("<I4", 0xd61f0200)), -- br x16
    load_argument = { load_slot(0, ""), load_slot(1, ""), load_slot(2, ""), load_slot(3, "") },
  },
}
