-- The pipeline, from top to bottom. A pass with a `builtin` runs that mechanism of the core, `with`
-- these settings. One with neither that nor `run` is a phase of rules.

pass "read" { builtin = "unpack", required = true }

-- Locals that are only loaded and stored become values. This builds the SSA form that every rule is
-- written for, so it runs at every level.
pass "promote" { builtin = "promote_slots", level = 0 }

pass "early" {}

pass "legalize" { builtin = "legalize_types", required = true }
pass "lower" { builtin = "lower_operations", required = true }
pass "convention" { builtin = "apply_convention", required = true }

pass "late" {}

pass "select" { builtin = "select_instructions", required = true }

pass "peephole" {}

pass "delay-updates" { builtin = "delay_updates", with = { longest_delay = 200 } }
pass "hoist-constants" { builtin = "hoist_constants", with = { deepest_nest = 4, uses_per_call = 4 } }

pass "allocate" { builtin = "allocate_registers", required = true }

pass "place-blocks" { builtin = "place_blocks" }

pass "emit" { builtin = "emit_code", required = true }
