-- The programs of spec/programs, compiled by ldag and by llc: compile time, memory, size, run time.
local lfs = require "lfs"
local stopwatch = require "spec.bench.stopwatch"
local toolchain = require "spec.support.toolchain"

local corpus = {
  programs = { "javascript", "jpeg", "json", "png", "qoi", "resize", "sprintf", "xxhash" },
  -- No rule or setting is tuned on these: nobody reads the code that ldag makes for them.
  unseen = { "lexer", "regions", "synthesizer" },
  compilers = { "ldag", "llc -O2", "llc -O0" },
}

local COMPILE_ROUNDS, LDAG_REPEATS, RUN_ROUNDS, WORK_ROUNDS = 2, 4, 8, 20

local folders = {}
for _, program in ipairs(corpus.unseen) do
  folders[program] = "unseen"
end

-- The path of a program's IR, which is kept from one run to the next.
function corpus.ir(program, target, flavour)
  local source = ("spec/programs/%s/%s.c"):format(folders[program] or "real", program)
  local path = ("%s/bench/%s.%s.%s.ll"):format(toolchain.build, program, target, flavour)
  if (lfs.attributes(path, "modification") or 0) < lfs.attributes(source, "modification") then
    assert(require("ldag.files").write(path, toolchain.clang_file(target, source, flavour)))
  end
  return path
end

function corpus.ldag(path, object, options)
  local ldag = toolchain.build .. "/bin/ldag"
  return { ldag, "compile", path, "-o", object, options or {}, repeats = LDAG_REPEATS }
end

local function llc(level, path, object)
  return { "llc-22", level, "-filetype=obj", "-relocation-model=pic", path, "-o", object }
end

function corpus.code_size(object)
  local size = 0
  for bytes in toolchain.run({ "llvm-size-22", "-A", object }):gmatch "\n%.text%S* +(%d+)" do
    size = size + tonumber(bytes)
  end
  return size
end

local compiled = {}

-- A result per compiler: { seconds, kilobytes, bytes, object }.
function corpus.compile(program, target, flavour)
  local path = corpus.ir(program, target, flavour)
  if compiled[path] then return compiled[path] end
  local objects = { toolchain.temporary ".o", toolchain.temporary ".o", toolchain.temporary ".o" }
  local results = stopwatch.compare({
    corpus.ldag(path, objects[1]),
    llc("-O2", path, objects[2]),
    llc("-O0", path, objects[3]),
  }, COMPILE_ROUNDS)
  for index, result in ipairs(results) do
    result.object, result.bytes = objects[index], corpus.code_size(objects[index])
  end
  compiled[path] = results
  return results
end

-- The time for one `ldag compile` of thirty small files, over that of `llc -O2` on each in turn.
function corpus.many_files()
  local paths, theirs = {}, 0
  for name in
    toolchain.run({ "sh", "-c", "ls -S core/graph/*.c core/lower/*.c | tail -n 30" }):gmatch "%S+"
  do
    local flags = { "-O2", "-D_DEFAULT_SOURCE", "-I.", "-I" .. toolchain.build }
    paths[#paths + 1] = toolchain.file(".ll", toolchain.clang_file("x86-64", name, flags))
    local command = llc("-O2", paths[#paths], toolchain.temporary ".o")
    theirs = theirs + stopwatch.compare({ command }, COMPILE_ROUNDS)[1].seconds
  end
  local folder = paths[1]:match "^.*/"
  local ours = { "env", "-C", folder, toolchain.build .. "/bin/ldag", "compile", paths }
  return stopwatch.compare({ ours }, COMPILE_ROUNDS * LDAG_REPEATS)[1].seconds / theirs
end

-- For ldag and for llc: the time to compile with debug information, over that without.
function corpus.cost_of_debugging(program)
  local source = ("spec/programs/real/%s.c"):format(program)
  local described = toolchain.clang_file("x86-64", source, { "-O2", "-g" })
  local commands, object = {}, toolchain.temporary ".o"
  for index, ir in ipairs { described, toolchain.run({ "opt-22", "-S", "--strip-debug" }, described) } do
    local path = toolchain.file(".ll", ir)
    commands[index], commands[index + 2] = corpus.ldag(path, object), llc("-O2", path, object)
  end
  local times = stopwatch.compare(commands, COMPILE_ROUNDS)
  return times[1].seconds / times[2].seconds, times[3].seconds / times[4].seconds
end

-- The same as `compile` for x86-64, with `run_seconds` too. Times under an emulator would say little.
function corpus.run(program)
  local results, commands, expected = corpus.compile(program, "x86-64", "scalar"), {}, nil
  if results[1].run_seconds then return results end
  for index, result in ipairs(results) do
    local path = toolchain.link("x86-64", { result.object })
    local output = toolchain.output(toolchain.execute("x86-64", path))
    expected = expected or output
    assert(output == expected, program .. ": ldag's output differs from llc's")
    commands[index] = { path, WORK_ROUNDS }
  end
  for index, timed in ipairs(stopwatch.compare(commands, RUN_ROUNDS)) do
    results[index].run_seconds = timed.seconds
  end
  return results
end

return corpus
