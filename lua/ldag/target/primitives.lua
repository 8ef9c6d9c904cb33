-- The operations of core/emit/template.c, the primitives of core/emit/primitives.c, and the roles
-- that a description's routines play. The build numbers all three for C.
local words = require "ldag.words"

local primitives = {
  ---A template's variables and its stack together.
  MAX_VALUES = 64,
  operations = words [[
    number wide_number get set drop jump jump_unless return write call call_value pick relocate mark
    primitive add subtract multiply divide remainder and or xor shift_left shift_right equal unequal
    less at_most greater at_least
  ]],
  ---@type { name: string, parameters: string[] }[]
  list = {},
  ---@type table<string, { number: integer, parameters: string[] }>
  by_name = {},
  ---@type { name: string, parameters: integer, optional?: boolean }[]
  roles = {
    { name = "enter", parameters = 0 },
    { name = "leave", parameters = 0 },
    { name = "ret", parameters = 0 },
    { name = "call", parameters = 1 },
    { name = "tail_call", parameters = 1 },
    { name = "landing", parameters = 0, optional = true },
    { name = "dead_end", parameters = 0, optional = true },
    { name = "table_landing", parameters = 0, optional = true },
    { name = "jump", parameters = 1 },
    { name = "nop", parameters = 0 },
  },
}

-- A parameter that is called `text` or `class` takes a string. doc/target-language.md explains them.
for name, list in
  ([[
  fits(number, bits) signed(number, bits) trailing_zeros(number) popcount(number)
  base(address) displacement(address) at(register, offset) is_symbol(value) is_absent(value)
  number(register) in_class(register, class)
  is_local(symbol) is_far(symbol) is_internal(symbol) is_own_function(symbol) alignment(symbol)
  ordering() bits() variant() swapped() flags_live() label() when() jump_table()
  is_untracked() returns_twice() passes(class) new_label() place_label(label)
  repeats() next_is(text) next(index) take_next()
  frame.size() frame.saved_bytes() frame.fixed_bytes() frame.base() frame.has_pointer()
  frame.pointer_offset() frame.moves() frame.alignment() frame.calls() frame.calls_indirectly()
  frame.uses_symbols() frame.probe_interval() frame.saved_count() frame.scratch() extended_results()
  saved(index) saved_offset(index) is_saved(register)
  cfi_def_cfa(register, offset) cfi_def_cfa_offset(offset) cfi_offset(register, offset)
  cfi_register(register, holder) cfi_restore(register) cfi_negate_ra_state()
  in_memory() for_kernel() protects_branches() protects_returns() protects_leaves() checks_entry()
  guard_offset(default) guard_is_at(text) guard_symbol() refuse_guard()
  fail(text) external(text) self() symbol_other(bits) directive(text, symbol)
]]):gmatch "(%S+)%((.-)%)"
do
  local parameters = words((list:gsub(",", "")))
  primitives.by_name[name] = { number = #primitives.list, parameters = parameters }
  table.insert(primitives.list, { name = name, parameters = parameters })
end

return primitives
