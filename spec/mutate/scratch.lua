-- A built copy of the project that holds at most one fault. All but `copy` work in the current
-- folder, which must be that copy.
local operators = require "spec.mutate.operators"
local toolchain = require "spec.support.toolchain"

local scratch = {}

local planted -- { file, source }

-- The copy keeps the times of its files, so nothing in it has to be built again.
function scratch.copy(build)
  local folder = toolchain.temporary()
  toolchain.run { "mkdir", folder }
  toolchain.run { "cp", "-a", "Makefile", "bindings", "core", "doc", "lua", "scripts", folder }
  toolchain.run { "cp", "-a", "spec", "targets", folder }
  toolchain.run { "cp", "-a", build, folder .. "/build" }
  return folder
end

-- The limit is on processor time, so that a busy machine fails no spec. Returns whether make
-- succeeded, and what it printed.
local function make(seconds, words)
  local command = toolchain.command_line { "nice", "-n", "19", "make", "-s", "-j1", words }
  local limits = ("ulimit -c 0; ulimit -t %d; ulimit -v 4000000"):format(seconds)
  local pipe = assert(io.popen(("%s; timeout 1800 %s BUILD=build 2>&1"):format(limits, command)))
  local report = pipe:read "a"
  return pipe:close() == true, report
end

-- A C file is compiled and linked, and the rules' image stays; for a script, it is the other way.
local function rebuild(file, source)
  local output = assert(io.open(file, "wb"))
  assert(output:write(source))
  assert(output:close())
  local product = file:find "%.c$" and "lib/lua/5.4/ldag/core.so"
    or "share/lua/5.4/ldag/stock.image"
  return make(60, { "CFLAGS=-O0 -Werror=return-type", "build/" .. product })
end

function scratch.restore()
  if planted then assert(rebuild(planted.file, planted.source)) end
  planted = nil
end

-- Takes the place of the last fault. Returns whether it builds.
function scratch.plant(mutant)
  if planted and planted.file ~= mutant.file then scratch.restore() end
  planted = planted or { file = mutant.file, source = toolchain.read(mutant.file) }
  return (rebuild(mutant.file, operators.plant(planted.source, mutant)))
end

-- Returns whether the spec passes, the seconds that it took, and its report.
function scratch.run_spec(path, seconds)
  local words = { "--old-file=all", "specs", "SPECS=" .. path, "BUSTED_FLAGS=--no-keep-going" }
  local passed, report = make(seconds, words)
  return passed, tonumber(report:match "([%d.]+) s of CPU"), report
end

return scratch
