-- The relocations that the encoder makes, as the JIT understands them.

---@param type integer
---@param aim "callee"|"slot"|"thread_index"
---@return ldag.Relocation
local function relative(type, aim)
  return { type = type, aim = aim, from = "place", bits = "31:0", reach = 32 }
end

---@param before string the bytes of an instruction that ends in `slot(%rip)`
---@param after string
---@return ldag.Thunk
local function through_slot(before, after)
  local patch = { at = #before, relocation = "gotpcrel", addend = -4 }
  return { code = before .. "\0\0\0\0" .. after, patches = { patch } }
end

local load_argument = {}
for index, register in ipairs { 7, 6, 2, 1 } do
  load_argument[index] = through_slot("\x48\x8b" .. string.char(register << 3 | 5), "") -- movq
end

return {
  relocations = {
    plt32 = relative(4, "callee"),
    gotpcrel = relative(9, "slot"),
    tlsgd = relative(19, "thread_index"),
    rex_gotpcrelx = relative(42, "slot"),
  },
  ---@type ldag.JitRules
  jit = {
    thread_lookup = "__tls_get_addr",
    stub = through_slot("\xff\x25", "\x0f\x0b"), -- jmpq; ud2
    load_argument = load_argument,
    direct_registers = { 6, 8 },
  },
}
