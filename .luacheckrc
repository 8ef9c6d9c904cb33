std = "lua54"
max_line_length = 100
exclude_files = { "build" }

local script = {
  read_globals = { "rule", "walker", "define", "override", "disable", "phase", "target" },
}
files["scripts"] = script
files["**/rules"] = script
files["spec"] = { std = "+busted" }
