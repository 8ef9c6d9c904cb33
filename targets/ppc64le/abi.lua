-- ELFv2: where arguments go, what a frame holds, and the relocations.
--
-- Every argument has a home in one list of doublewords, as if all were passed in memory. r3 to r10
-- stand for the first eight. A float or a vector takes the next register of its own kind instead,
-- while there is one, and its home is skipped.
local registers = require((...):match "(.*)%." .. ".registers")
local range = registers.range

---@type table<string, ldag.Relocation>
local relocations = {
  rel24 = { type = 10 },
  from_here_ha = {
    type = 252,
    text = "%s-.@ha",
    aim = "symbol",
    from = "place",
    bits = "15:0=31:16",
    low_bits = 16,
    reach = 32,
  },
  from_here_lo = { type = 250, text = "%s-.@l", aim = "symbol", from = "place", bits = "15:0" },
  -- These two let the linker shorten the sequence that they end.
  tls = { type = 67, text = "%s@tls" },
  tlsgd = { type = 107, text = ".reloc ., R_PPC64_TLSGD, %s" },
  -- The assembler would put an operand's relocation before that one.
  then_rel24 = { type = 10, text = ".reloc ., R_PPC64_REL24, %s" },
}
-- An address, or the distance to one, is split between two instructions. `_lo_ds` is for a field that
-- lacks the two lowest bits.
for name, split in pairs {
  toc = { "toc", aim = "symbol", ha = 50, lo = 48, lo_ds = 64 },
  got = { "got", aim = "slot", ha = 17, lo_ds = 59 },
  tprel = { "tprel", ha = 72, lo = 70 },
  got_tprel = { "got@tprel", ha = 90, lo_ds = 88 },
  got_tlsgd = { "got@tlsgd", aim = "thread_index", ha = 82, lo = 80 },
} do
  for half, suffix in pairs { ha = "ha", lo = "l", lo_ds = "l" } do
    relocations[name .. "_" .. half] = split[half]
      and {
        type = split[half],
        text = ("%%s@%s@%s"):format(split[1], suffix),
        aim = split.aim,
        from = "base",
        bits = half == "ha" and "15:0=31:16" or "15:0",
        low_bits = 16,
        reach = 32,
      }
  end
end

---Loads a register from a slot, which it finds from its own address.
---@param register integer
---@param after string
---@return ldag.Thunk
local function load_slot(register, after)
  -- mflr r0; bcl 20, 31, .+4; mflr r12; mtlr r0; addis r12, r12, 0; ld REGISTER, 0(r12)
  local code =
    { 0x7c0802a6, 0x429f0005, 0x7d8802a6, 0x7c0803a6, 0x3d8c0000, 0xe80c0000 | register << 21 }
  return {
    code = string.pack("<I4I4I4I4I4I4", table.unpack(code)) .. after,
    patches = {
      { at = 16, relocation = "from_here_ha", addend = 8 },
      { at = 20, relocation = "from_here_lo", addend = 12 },
    },
  }
end

return {
  ---@type ldag.Convention
  convention = {
    arguments = {
      integer = range("r", 3, 10),
      float = range("f", 1, 13),
      vector = range("v", 2, 13),
    },
    results = { integer = range("r", 3, 10), float = range("f", 1, 8), vector = range("v", 2, 9) },
    has_homes = true,
    long_double = "ppc_fp128",
    -- The ABI has no `half`. This is what LLVM does.
    halves_in_integers = true,
    -- The back chain, and room for the condition register, the link register and the TOC pointer.
    header = 32,
    arrays = "packed",
    -- Nothing restores the TOC pointer after a jump.
    jumps_within_module = true,
  },
  ---@type ldag.Frame
  frame = {
    stack_pointer = "r1",
    link_register = "lr",
    red_zone = 288,
    chain = { caller = 0, return_address = 16, in_caller = true },
    saves = {
      { registers = range("f", 31, 14), bytes = 8 },
      { registers = range("r", 31, 14), bytes = 8 },
      { registers = range("v", 31, 20), bytes = 16 },
      -- These go into the caller's header.
      { registers = { "lr", "cr2", "cr3", "cr4" }, bytes = 0 },
    },
  },
  ---@type ldag.ObjectFormat
  object = {
    machine = 21,
    flags = 2, -- The version of the ABI.
    directives = "\t.abiversion 2\n\t.machine power9\n",
    absolute64 = 38,
    absolute32 = 1,
    relative64 = 44,
    relative32 = 26,
    function_alignment = 16,
    loop_alignment = 4,
    instruction_alignment = 4,
  },
  relocations = relocations,
  ---@type ldag.JitRules
  jit = {
    thread_lookup = "__tls_get_addr",
    base_symbol = ".TOC.",
    float_members = 8,
    stub = load_slot(12, string.pack("<I4I4", 0x7d8903a6, 0x4e800420)), -- mtctr r12; bctr
    load_argument = { load_slot(3, ""), load_slot(4, ""), load_slot(5, ""), load_slot(6, "") },
  },
}
