-- The parts of ldag that the prover takes on trust, and the specs that should notice a fault there.
-- A source is a list of globs. `files_with` and `lines_with` narrow it to the files or the lines
-- that match one of some Lua patterns.
local memory_specs = {
  "spec/graph/overlap_spec.lua",
  "spec/lower/branches_spec.lua",
  "spec/api/walker_spec.lua",
  "spec/combines/loads_spec.lua",
  "spec/graph/graph_spec.lua",
  "spec/rules/language_spec.lua",
  "spec/rules/memory_order_spec.lua",
}

local areas = {
  { name = "aliasing", sources = { { "core/graph/access.c" } }, specs = memory_specs },
  {
    name = "analysis",
    sources = { { "core/analysis/*.c" } },
    specs = { "spec/analysis/*_spec.lua", "spec/optimize/*_spec.lua" },
  },
  {
    name = "order",
    sources = {
      { "core/match/plan_memory.c" },
      {
        "core/graph/build.c core/graph/cfg.c core/graph/graph.c core/graph/pack.c",
        "core/lower/*.c core/match/commit.c core/match/plan.c bindings/edit.c",
        lines_with = { "TRAIT_EFFECT", "TRAIT_READS", "[.>]state%f[%W]" },
      },
    },
    specs = memory_specs,
  },
  {
    name = "lowering",
    sources = { { "core/lower/*.c" } },
    specs = { "spec/lower/*_spec.lua" },
  },
  {
    name = "walkers",
    sources = { { "scripts/*.lua", files_with = { "%f[%w]walker[ (]" } } },
    specs = { "spec/combines/*_spec.lua", "spec/lower/[dl]i*_spec.lua" },
  },
  {
    name = "placement",
    sources = { { "core/placement/*.c core/target/machine.c targets/x86-64/flags.c" } },
    specs = {
      "spec/placement/*_spec.lua",
      "spec/allocate/maze_spec.lua",
      "spec/allocate/quality_spec.lua",
    },
  },
}

for _, area in ipairs(areas) do
  areas[area.name] = area
end
return areas
