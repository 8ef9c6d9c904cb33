-- The pipeline, from top to bottom. A pass with a `builtin` runs that mechanism of the core, `with`
-- these settings. One with neither that nor `run` is a phase of rules.

pass "read" { builtin = "unpack", required = true }

-- How often blocks are taken to run. An edge to a cold block, or out of a loop, gets that share of
-- what another does. A long run of guesses says little, so no loop is entered more rarely than
-- `least_entries` times for each call.
pass "weigh-blocks" {
  builtin = "weigh_blocks",
  required = true,
  with = {
    cold_share = 1 / 2048,
    exit_share = 1 / 15,
    least_trips = 16,
    most_trips = 128,
    least_entries = 1 / 16,
  },
}

-- Locals that are only loaded and stored become values. This builds the SSA form that every rule is
-- written for, so it runs at every level.
pass "promote" { builtin = "promote_slots", level = 0 }

pass "early" {}

-- Without the next two a program may run out of stack, so they run at every level.
-- Locals that are never live together get the same room.
pass "share-slots" { builtin = "share_slots", code_only = true, level = 0 }
-- A tail call that reaches `ret` within so many jumps and nodes gets its own, and so can be a jump.
pass "expose-tail-calls" {
  builtin = "expose_tail_calls",
  level = 0,
  code_only = true,
  with = { most_jumps = 4, most_nodes = 64 },
}
pass "protect-stack" { builtin = "protect_stack", code_only = true, required = true }

-- A switch becomes a binary search that ends in a short chain of tests. Ranges of cases that lie close
-- together become bit tests, if those save so many compares, or else a table. A table is padded to
-- start at 0 if that takes few entries.
pass "expand-switches" {
  builtin = "expand_switches",
  code_only = true,
  required = true,
  with = {
    longest_chain = 3,
    compares_for_one_bit_test = 3,
    compares_for_two_bit_tests = 5,
    compares_for_three_bit_tests = 6,
    least_table_ranges = 4,
    entries_per_range = 16,
    most_padding = 2,
  },
}

-- `br a & b` becomes two branches, to a depth of so many operations. Work that only the second needs
-- moves down to it, to a depth of `deepest_delay`. Each new edge costs a copy for each phi.
pass "split-branches" {
  builtin = "split_branches",
  code_only = true,
  with = { deepest = 8, deepest_with_condition_registers = 0, deepest_delay = 4, most_phis = 16 },
}

-- The odds that values differ, that a number is positive, and against a way that calls within so many
-- nodes, since calls tend to handle what is unusual.
pass "guess-odds" {
  builtin = "guess_odds",
  code_only = true,
  with = { unequal = 5 / 3, positive = 5 / 3, against_call = 2, call_distance = 12 },
}

-- `memcpy`, `memmove` and `memset` of so many registers' worth are not called. `memmove` holds all
-- its pieces at once.
pass "inline-block-operations" {
  builtin = "inline_block_operations",
  code_only = true,
  with = { copy_pieces = 8, move_pieces = 4, set_pieces = 16 },
}

pass "legalize" { builtin = "legalize_types", required = true }
pass "lower" { builtin = "lower_operations", required = true }
-- A struct that is passed by value is copied in place if it has so few pieces.
pass "convention" { builtin = "apply_convention", required = true, with = { copy_pieces = 8 } }

pass "late" {}

pass "select" { builtin = "select_instructions", required = true }

pass "peephole" {}

-- In a block of so many nodes that leaves fewer than `spare_registers` free, values are made just
-- before they are needed.
pass "sink-values" { builtin = "sink_values", with = { shortest_block = 40, spare_registers = 3 } }

-- The update of a loop's variable goes after the last use of the old value, so they share a register.
pass "delay-updates" { builtin = "delay_updates", with = { longest_delay = 200 } }

-- A constant leaves a loop that seldom calls, if it is then made less than half as often.
pass "hoist-constants" {
  builtin = "hoist_constants",
  with = { deepest_nest = 4, uses_per_call = 4, least_gain = 2 },
}

-- A product's halves, a quotient and its remainder, or a sum and its carry come from one instruction,
-- if they lie within so many nodes.
pass "join-results" { builtin = "join_results", with = { search = 40 } }

pass "allocate" { builtin = "allocate_registers", required = true }

-- The likelier successor comes next and cold blocks last. Loops are rotated, and hot ones aligned.
-- The test of a loop moves to its top if `junction_jumps` lead to it, and it is seldom fallen into.
pass "order-blocks" {
  builtin = "order_blocks",
  with = {
    least_bias = 0.05,
    rare_share = 0.3,
    longest_rotation = 16,
    junction_jumps = 3,
    aligned_frequency = 2,
  },
}

-- Equal ends of blocks become one. A rare path gains a jump by that only to save two instructions
-- besides, and a hot one to save five.
pass "merge-tails" { builtin = "merge_tails", with = { least_saving = 2, least_hot_saving = 5 } }

-- A hot jump to a few instructions, or to a computed jump, becomes a copy of them.
pass "duplicate-tails" {
  builtin = "duplicate_tails",
  with = { longest_copy = 3, longest_dispatch = 12 },
}

pass "emit" { builtin = "emit_code", required = true }
