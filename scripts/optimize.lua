-- The optimiser, from top to bottom. It runs at `-O2`, between promotion and the early rules.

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

-- Structs and small arrays in slots become values. A slot stays if it has more `bytes`, or if more
-- than `copied_words` of it are only ever copied, which a block copy does better. Each of the
-- `rounds` can free the slots whose addresses lay in those of the round before.
step "split-slots" { builtin = "split_slots", with = { bytes = 256, copied_words = 8, rounds = 4 } }

step "simplify" { rules = { "early" } }

-- What has been computed, loaded or stored on every path is not computed or loaded again.
step "number-values" { builtin = "number_values", with = { search = search } }

step "add-preheaders" { builtin = "add_preheaders" }

-- What is the same in every round of a loop moves out, if it runs `gain` times as often inside. Once
-- all but `spare_registers` are held through the loop, it must also cost more than `reload_cost`
-- simple instructions.
step "hoist-invariants" {
  builtin = "hoist_invariants",
  with = { search = 2 * search, gain = 1.5, spare_registers = 4, reload_cost = 1 },
}

-- A load whose value is at hand on the paths to it becomes phis, with at most so many `edges` in
-- all. Some paths may get `new_loads`, if together they run at most this `share` as often.
step "merge-loads" {
  builtin = "merge_loads",
  with = { search = search, edges = 24, new_loads = 2, share = 0.6 },
}

-- This search goes forward, and counts every node.
step "remove-dead-stores" { builtin = "remove_dead_stores", with = { search = 2 * search } }
