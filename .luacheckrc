std = "lua54"
-- stylua keeps code within 100 columns. This is for what it cannot break: strings and annotations.
max_line_length = 120
exclude_files = { "build" }

local script = {
  read_globals = {
    "rule", "walker", "pass", "instruction", "define", "each", "override", "disable", "phase", "target",
  },
}
files["scripts"] = script
files["targets/*/rules"] = script
files["doc/demo"] = script
files["doc/example/bsf.lua"] = script
files["doc/example/intrinsic.lua"] = script
files["doc/example/sprig/combines.lua"] = script
files["spec"] = { std = "+busted" }
-- Definitions for editors have empty bodies.
files["lua/ldag/types"] = { allow_defined_top = true, unused = false, ignore = { "131", "241" } }
