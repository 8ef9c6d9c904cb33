-- `-O2` beside `clang -O2`, on IR that no pass of LLVM has seen; and how its time grows.
local corpus = require "spec.bench.corpus"
local shapes = require "spec.bench.shapes"
local stopwatch = require "spec.bench.stopwatch"
local toolchain = require "spec.support.toolchain"

local COMPILE_ROUNDS, RUN_ROUNDS, WORK_ROUNDS, SMALL_SIZE = 2, 5, 20, 20000

local function measure(source)
  local ir = toolchain.file(".ll", toolchain.clang_file("x86-64", source, "naive"))
  local objects, commands, outputs = { toolchain.temporary ".o", toolchain.temporary ".o" }, {}, {}
  local compiled = stopwatch.compare({
    corpus.ldag(ir, objects[1], "-O2"),
    { "clang-22", "-O2", "-w", "-c", ir, "-o", objects[2] },
  }, COMPILE_ROUNDS)
  for index, object in ipairs(objects) do
    commands[index] = { toolchain.link("x86-64", { object }), WORK_ROUNDS }
    outputs[index] = toolchain.run(commands[index])
  end
  assert(outputs[1] == outputs[2], source .. ": ldag's output differs from clang's")
  local ran = stopwatch.compare(commands, RUN_ROUNDS)
  return compiled[2].seconds / compiled[1].seconds,
    ran[1].seconds / ran[2].seconds,
    corpus.code_size(objects[1]) / corpus.code_size(objects[2])
end

local sources = {}
for name in ("hash loops matmul ray vm"):gmatch "%S+" do
  sources[#sources + 1] = "naive/" .. name
end
for _, name in ipairs(corpus.programs) do
  sources[#sources + 1] = "real/" .. name
end

local ROW = "| %s | %.1f | %.2f | %.2f |"
local means = { 1, 1, 1 }
print "| Program | Compiles, times faster | Run time | Code size |\n| --- | ---: | ---: | ---: |"
for _, source in ipairs(sources) do
  local ratios = { measure(("spec/programs/%s.c"):format(source)) }
  print(ROW:format(("`%s`"):format(source:match "/(.*)"), table.unpack(ratios)))
  for index, ratio in ipairs(ratios) do
    means[index] = means[index] * ratio ^ (1 / #sources)
  end
end
print(ROW:format("Mean", table.unpack(means)))

-- Each function does a little, and calls the one that `callee` gives for its index.
local function functions(callee)
  return function(size)
    local lines = { "declare i32 @f0(i32)" }
    for index = 1, size // 10 do
      lines[index + 1] = ([[
        define %s i32 @f%d(i32 %%x) {
          %%slot = alloca i32
          store i32 %%x, ptr %%slot
          %%a = load i32, ptr %%slot
          %%b = mul i32 %%a, %d
          %%c = call i32 @f%d(i32 %%b)
          %%d = xor i32 %%c, %%a
          ret i32 %%d
        }]]):format(
        callee(index + 1) == index and index < size // 10 and "internal" or "",
        index,
        index,
        callee(index)
      )
    end
    return table.concat(lines, "\n")
  end
end

-- stylua: ignore
local inputs = {
  { name = "A deep chain of calls", make = functions(function(index) return index - 1 end) },
  { name = "Many callers", make = functions(function(index) return math.min(index - 1, 1) end) },
  table.unpack(shapes),
}

print "\n| Shape | Time for ten times the input |\n| --- | ---: |"
for _, input in ipairs(inputs) do
  local commands = {}
  for index, size in ipairs { SMALL_SIZE, 10 * SMALL_SIZE } do
    local path = toolchain.file(".ll", input.make(size))
    commands[index] = corpus.ldag(path, toolchain.temporary ".o", "-O2")
  end
  local times = stopwatch.compare(commands, 1)
  print(("| %s | %.1f |"):format(input.name, times[2].seconds / times[1].seconds))
end
