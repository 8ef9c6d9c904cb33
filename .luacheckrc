std = "lua54"
max_line_length = 100
-- An annotation cannot be broken over lines.
max_comment_line_length = 120
exclude_files = { "build" }

local script = {
  read_globals = { "rule", "walker", "define", "override", "disable", "phase", "target" },
}
files["scripts"] = script
files["targets/*/rules"] = script
files["doc/demo"] = script
files["doc/example/sprig/combines.lua"] = script
files["spec"] = { std = "+busted" }
-- Definitions for editors have empty bodies.
files["lua/ldag/types"] = { allow_defined_top = true, unused = false, ignore = { "131", "241" } }
