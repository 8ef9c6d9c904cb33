-- The optimiser, from top to bottom. It runs at `-O2`, between promotion and the early rules. Each
-- function goes through all of it before its callers do, so it is judged for inlining as it ends up.
-- The rules of its phases are in the folder `optimize`.

pass "order-functions" { before = "promote", builtin = "order_functions", level = 2 }

---Declares the next pass.
---@param name string
---@return fun(declaration: table)
local function step(name)
  return function(declaration)
    declaration.after, declaration.level = "promote", 2
    return pass(name)(declaration)
  end
end

-- How many effects and edges one search through memory may look at.
local search = 100

---The passes that make use of what an earlier one has laid open.
---@param suffix string of their names
---@param cause? string they run only in a function that has changed since this pass began
local function clean_up(suffix, cause)
  -- Structs and small arrays in slots become values. A slot stays if it has more `bytes`, or if more
  -- than `copied_words` of it are only ever copied, which a block copy does better. Each of the
  -- `rounds` can free the slots whose addresses lay in those of the round before.
  step("split-slots" .. suffix) {
    builtin = "split_slots",
    with = { bytes = 256, copied_words = 8, rounds = 4 },
    if_changed_since = cause,
  }
  step("merge-blocks" .. suffix) { builtin = "merge_blocks", if_changed_since = cause }
  step("simplify" .. suffix) { rules = { "early", cause and "simplify" }, if_changed_since = cause }
  -- What has been computed, loaded or stored on every path is not computed or loaded again.
  step("number-values" .. suffix) {
    builtin = "number_values",
    with = { search = search },
    if_changed_since = cause,
  }
end

-- Nothing runs after a trap, so the code after a check may rely on it.
step "end-at-traps" {
  on = "trap()",
  run = function(graph)
    local block = graph.root.block
    if block.terminator.op == "unreachable" then return end
    graph:after(graph.root):split()
    graph:at(block):unreachable()
  end,
}

step "inline" {}
clean_up ""
step "propagate-constants" { builtin = "propagate_constants" }

-- By now more calls are direct, and more arguments constant.
step "inline-again" { rules = { "inline" } }
clean_up("-after-inlining", "inline-again")

step "remove-tail-recursion" { builtin = "remove_tail_recursion" }
step "remove-checks" {}

-- An edge that decides the next branch gets its own copy of a block of up to this `size`. Each of the
-- `rounds` can see past one more block.
step "thread-jumps" { builtin = "thread_jumps", with = { size = 10, rounds = 2 } }
step "merge-blocks-after-threading" {
  builtin = "merge_blocks",
  if_changed_since = "propagate-constants",
}

-- A branch gives way to selects if they and both arms together have at most this `cost`, where a select
-- of floats has `float_cost`. It stays if it is said to go one way with more than these `odds`. A test
-- joins the one before it, if its operands have at most `test_cost`.
step "make-selects" {
  builtin = "make_selects",
  with = { cost = 4, float_cost = 2, test_cost = 1, odds = 10 },
}

-- A loop whose header runs at most so many `trips` is written out, if that comes to at most this `size`; and then the
-- loop around it, to this `depth`.
step "unroll-loops" {
  builtin = "unroll_loops",
  with = { trips = 17, size = 200, size_with_calls = 30, depth = 3 },
}
-- A loop that copied bytes is one copy before its slots are split.
step "merge-rounds" { builtin = "merge_blocks", if_changed_since = "unroll-loops" }
step "simplify-rounds" { rules = { "early", "simplify" }, if_changed_since = "unroll-loops" }

-- The test at the top of a loop is copied in front of it, if it has at most this `size`.
step "rotate-loops" { builtin = "rotate_loops", with = { size = 16 } }
clean_up("-after-loops", "remove-tail-recursion")

-- What is the same in every round of a loop moves out, if it runs `gain` times as often inside. Once
-- all but `spare_registers` are held through the loop, it must also cost more than `reload_cost`
-- simple instructions.
local hoisting = { search = 2 * search, gain = 1.5, spare_registers = 4, reload_cost = 1 }
step "hoist-invariants" { builtin = "hoist_invariants", with = hoisting }
step "widen-counters" {}
step "hoist-invariants-after-widening" {
  builtin = "hoist_invariants",
  with = hoisting,
  if_changed_since = "widen-counters",
}

-- A load whose value is at hand on the paths to it becomes phis, with at most so many `edges` in
-- all. Some paths may get `new_loads`, if together they run at most this `share` as often.
step "merge-loads" {
  builtin = "merge_loads",
  with = { search = search, edges = 24, new_loads = 2, share = 0.6 },
}

-- This search goes forward, and counts every node.
step "remove-dead-stores" { builtin = "remove_dead_stores", with = { search = 2 * search } }

step "mark-tail-calls" { builtin = "mark_tail_calls" }

step "remove-unused-symbols" { builtin = "remove_unused_symbols" }
