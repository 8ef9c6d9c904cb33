-- The RISC-V ELF psABI, for LP64D: where arguments go, what a frame holds, and the relocations.
local registers = require((...):match "(.*)%." .. ".registers")
local words = require "ldag.words"

---A relocation of a distance from the instruction, of which the low 12 bits are added with a sign.
---@param type integer
---@param text string
---@param aim "symbol"|"callee"|"slot"|"thread_index"
---@param bits string
---@return ldag.Relocation
local function distance(type, text, aim, bits)
  return {
    type = type,
    text = text,
    aim = aim,
    from = "place",
    bits = bits,
    low_bits = 12,
    reach = 32,
  }
end

---An `auipc` and an `ld` of a register. They have their fields where a call has.
---@param register integer
---@param after string
---@return ldag.Thunk
local function load_slot(register, after)
  local code = string.pack("<I4I4", register << 7 | 0x17, register << 15 | register << 7 | 0x3003)
  return { code = code .. after, patches = { { at = 0, relocation = "plt" } } }
end

return {
  ---@type ldag.Convention
  convention = {
    arguments = {
      integer = words "a0 a1 a2 a3 a4 a5 a6 a7",
      float = words "fa0 fa1 fa2 fa3 fa4 fa5 fa6 fa7",
    },
    results = { integer = words "a0 a1", float = words "fa0 fa1" },
    floats_in_integers = true,
    unnamed_in_integers = true,
    pairs = "even_if_unnamed",
    by_reference = true,
  },
  ---@type ldag.Frame
  frame = {
    stack_pointer = "sp",
    link_register = "ra",
    pointer_offset = 0,
    chain = { caller = -16, return_address = -8 },
    saves = {
      { registers = { "ra" }, bytes = 8 },
      { registers = registers.callee_saved, bytes = 8 },
    },
  },
  ---@type ldag.ObjectFormat
  object = {
    machine = 243,
    flags = 4, -- Doubles are passed in float registers.
    -- Nothing tells the linker that it may shorten the code, so distances within a section are final.
    directives = "\t.option norelax\n\t.option norvc\n",
    absolute64 = 2,
    absolute32 = 1,
    relative32 = 57,
    function_alignment = 4,
    loop_alignment = 1,
    instruction_alignment = 4,
  },
  ---@type table<string, ldag.Relocation>
  relocations = {
    plt = distance(19, "%s@plt", "callee", "31:12=31:12 63:52"),
    got_hi = distance(20, "%got_pcrel_hi(%s)", "slot", "31:12=31:12"),
    tls_gd_hi = distance(22, "%tls_gd_pcrel_hi(%s)", "thread_index", "31:12=31:12"),
    pcrel_hi = distance(23, "%pcrel_hi(%s)", "symbol", "31:12=31:12"),
    -- The low part of a distance names the label of the `auipc` that has the high part.
    pcrel_lo = { type = 24, text = "%pcrel_lo(%s)", aim = "anchor", bits = "31:20" },
    pcrel_lo_store = { type = 25, text = "%pcrel_lo(%s)", aim = "anchor", bits = "31:25=11:5 11:7" },
    tls_ie_hi = { type = 21, text = "%tls_ie_pcrel_hi(%s)" },
    tprel_hi = { type = 29, text = "%tprel_hi(%s)" },
    tprel_lo = { type = 30, text = "%tprel_lo(%s)" },
  },
  ---@type ldag.JitRules
  jit = {
    thread_lookup = "__tls_get_addr",
    stub = load_slot(28, string.pack("<I4", 28 << 15 | 0x67)), -- jr t3
    load_argument = { load_slot(10, ""), load_slot(11, ""), load_slot(12, ""), load_slot(13, "") },
  },
}
