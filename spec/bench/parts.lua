-- The parts of the benchmark. Each gives its results as Markdown.
local corpus = require "spec.bench.corpus"
local instructions = require "spec.bench.instructions"
local plot = require "spec.bench.plot"
local shapes = require "spec.bench.shapes"
local stopwatch = require "spec.bench.stopwatch"
local toolchain = require "spec.support.toolchain"
local user_rules = require "spec.bench.user_rules"

local targets = { "x86-64", "ppc64le" }
local LDAG, LLC = 1, 2
local RULE_COUNT, SMALL_SHAPE, LARGE_SHAPE = 1000, 30000, 300000
local STATISTICS_ROUNDS, SHAPE_ROUNDS = 7, 5

-- A table of text, and then figures.
local function markdown(rows)
  local lines = {}
  for _, row in ipairs(rows) do
    lines[#lines + 1] = ("| %s |"):format(table.concat(row, " | "))
    if #lines == 1 then lines[2] = "| --- |" .. (" ---: |"):rep(#row - 1) end
  end
  return table.concat(lines, "\n") .. "\n"
end

local function figure(number)
  return (number >= 100 and "%.0f" or number >= 10 and "%.1f" or "%.2f"):format(number)
end

local function percent(share)
  return ("%.1f%%"):format(100 * share)
end

local function geometric_mean(numbers)
  local sum = 0
  for _, number in ipairs(numbers) do
    sum = sum + math.log(number)
  end
  return math.exp(sum / #numbers)
end

local function worst(numbers)
  return math.max(table.unpack(numbers))
end

local function map(list, change)
  local changed = {}
  for index, item in ipairs(list) do
    changed[index] = change(item, index)
  end
  return changed
end

local function remembered(measure)
  local results = {}
  return function(key)
    results[key] = results[key] or measure(key)
    return results[key]
  end
end

-- Measurements

local function compile_all(target)
  return map(corpus.programs, function(program)
    return corpus.compile(program, target, "scalar")
  end)
end

-- For each program, one compiler's figure over that of `llc -O2`.
local function ratios(all_results, compiler, field)
  return map(all_results, function(results)
    return results[compiler][field] / results[LLC][field]
  end)
end

local statistics = remembered(function(target)
  local path = corpus.ir("javascript", target, "scalar")
  return stopwatch.statistics({ { path } }, STATISTICS_ROUNDS)[1]
end)

local rule_costs = remembered(function(target)
  local path, object = corpus.ir("javascript", target, "scalar"), toolchain.temporary ".o"
  local script, empty =
    { "-s", toolchain.file(".lua", user_rules(RULE_COUNT)) }, toolchain.file(".ll", "")
  local stock, more, none = table.unpack(
    stopwatch.statistics(
      { { path }, { path, script }, { path, "--disable", "*" } },
      STATISTICS_ROUNDS
    )
  )
  local whole, loading, idle = table.unpack(stopwatch.compare({
    corpus.ldag(path, object),
    corpus.ldag(empty, object, script),
    corpus.ldag(empty, object),
  }, 2))
  return {
    matching = more.total / stock.total,
    loading = (loading.seconds - idle.seconds) / whole.seconds,
    combines = stock.total / none.total,
  }
end)

-- For each shape: { seconds, growth }.
local scaling = remembered(function(target)
  return map(shapes, function(shape)
    local small, large =
      table.unpack(stopwatch.compare(
        map({ SMALL_SHAPE, LARGE_SHAPE }, function(size)
          local path = toolchain.file(".ll", shape.make(size))
          return corpus.ldag(path, toolchain.temporary ".o", { "--target", target })
        end),
        SHAPE_ROUNDS
      ))
    return { seconds = large.seconds, growth = large.seconds / small.seconds }
  end)
end)

-- Reports

local function summary()
  local rows = { { "", table.unpack(corpus.compilers) } }
  local function add(title, all_results, field, reduce)
    local row = map(corpus.compilers, function(_, compiler)
      return figure(reduce(ratios(all_results, compiler, field)))
    end)
    rows[#rows + 1] = { title, table.unpack(row) }
  end
  local function add_own(title, measure, format)
    rows[#rows + 1] = { title, format(worst(map(targets, measure))), "", "" }
  end
  local function speed(numbers)
    return 1 / geometric_mean(numbers)
  end

  for _, case in ipairs {
    { "x86-64", "scalar" },
    { "ppc64le", "scalar" },
    { "aarch64", "scalar" },
    { "x86-64", "O2" },
  } do
    local title = ("Compile speed, `javascript`, %s, %s"):format(table.unpack(case))
    add(title, { corpus.compile("javascript", table.unpack(case)) }, "seconds", speed)
  end
  for _, target in ipairs(targets) do
    add("Compile speed, mean of all eight, " .. target, compile_all(target), "seconds", speed)
  end
  local many = "Compile speed, thirty small files in one command, x86-64"
  rows[#rows + 1] = { many, figure(1 / corpus.many_files()), figure(1), "" }
  local runs = map(corpus.programs, corpus.run)
  add("Run time, mean, x86-64", runs, "run_seconds", geometric_mean)
  add("Run time, worst program, x86-64", runs, "run_seconds", worst)
  for _, target in ipairs { "x86-64", "ppc64le", "aarch64" } do
    add("Code size, mean, " .. target, compile_all(target), "bytes", geometric_mean)
  end
  add("Peak memory, `javascript`, x86-64", { compile_all("x86-64")[1] }, "kilobytes", worst)
  add_own("Share of compile time in Lua", function(target)
    return statistics(target)["in Lua"] / statistics(target).total
  end, percent)
  add_own(
    "Compile time of `javascript` with 1,000 user rules loaded, as a multiple of that without",
    function(target)
      return rule_costs(target).matching
    end,
    figure
  )
  add_own(
    "Time to load 1,000 user rules, as a share of the time to compile `javascript`",
    function(target)
      return rule_costs(target).loading
    end,
    figure
  )
  add_own("Time for a function ten times the size, worst shape", function(target)
    return worst(map(scaling(target), function(result)
      return result.growth
    end))
  end, figure)
  return markdown(rows)
end

local function program_table(target, all_results, names)
  local rows = { { target, "ldag, ms", "`llc -O2`, ms", "`llc -O0`, ms", "Speed", "Size", "MB" } }
  for index, results in ipairs(all_results) do
    local ours, theirs = results[LDAG], results[LLC]
    local row = map(results, function(result)
      return figure(1e3 * result.seconds)
    end)
    row[4], row[5] = figure(theirs.seconds / ours.seconds), figure(ours.bytes / theirs.bytes)
    row[6] = figure(ours.kilobytes / 1024)
    if ours.run_seconds then
      rows[1][8], row[7] = "Run time", figure(ours.run_seconds / theirs.run_seconds)
    end
    rows[index + 1] = { ("`%s`"):format((names or corpus.programs)[index]), table.unpack(row) }
  end
  return markdown(rows)
end

local function programs()
  return program_table("x86-64", map(corpus.programs, corpus.run))
    .. "\n"
    .. program_table("ppc64le", compile_all "ppc64le")
end

local function unseen()
  return program_table("x86-64", map(corpus.unseen, corpus.run), corpus.unseen)
end

local function executed()
  local rows, columns = { { "Program", table.unpack(instructions.targets) } }, {}
  for _, list in ipairs { corpus.programs, corpus.unseen } do
    for _, program in ipairs(list) do
      local row = map(instructions.targets, function(target, index)
        columns[index] = columns[index] or {}
        table.insert(columns[index], instructions.ratio(program, target))
        return figure(columns[index][#rows])
      end)
      rows[#rows + 1] = { ("`%s`"):format(program), table.unpack(row) }
    end
  end
  rows[#rows + 1] = { "Geometric mean", table.unpack(map(map(columns, geometric_mean), figure)) }
  return markdown(rows)
end

local function draw(folder)
  local runs = map(corpus.programs, corpus.run)
  local drawing = plot(map(corpus.compilers, function(name, compiler)
    local compile, run = ratios(runs, compiler, "seconds"), ratios(runs, compiler, "run_seconds")
    local points = map(compile, function(ratio, index)
      return { compile = ratio, run = run[index] }
    end)
    local mean = { compile = geometric_mean(compile), run = geometric_mean(run) }
    return { name = name, points = points, mean = mean }
  end))
  assert(require("ldag.files").write(folder .. "/performance.svg", drawing))
  return "![Compile time against run time](performance.svg)\n"
end

-- A table with two columns for each target, which `cells` fills.
local function by_target(heading, titles, second_heading, cells)
  local rows = { { heading } }
  for index, title in ipairs(titles) do
    rows[index + 1] = { title }
  end
  for _, target in ipairs(targets) do
    table.insert(rows[1], target .. ", ms")
    table.insert(rows[1], second_heading)
    for index = 1, #titles do
      local seconds, second = cells(target, index)
      table.insert(rows[index + 1], figure(1e3 * seconds))
      table.insert(rows[index + 1], second)
    end
  end
  return markdown(rows)
end

local function phases()
  local names, first = {}, statistics(targets[1])
  for _, name in ipairs(first) do
    if first[name] >= first.total / 100 or name == "in Lua" then names[#names + 1] = name end
  end
  return by_target("Step", names, "Share", function(target, index)
    local seconds = statistics(target)[names[index]] or 0
    return seconds, percent(seconds / statistics(target).total)
  end)
end

local function scale()
  local names = map(shapes, function(shape)
    return shape.name
  end)
  return by_target("Shape", names, "Growth", function(target, index)
    local result = scaling(target)[index]
    return result.seconds, figure(result.growth)
  end)
end

local function rules()
  local rows = { { "", table.unpack(targets) } }
  for _, row in ipairs {
    { "With the stock combines, over `--disable '*'`", "combines" },
    { "With 1,000 more rules, over the stock rules alone", "matching" },
    { "Time to load 1,000 user rules, as a share of the time to compile", "loading" },
  } do
    local figures = map(targets, function(target)
      return figure(rule_costs(target)[row[2]])
    end)
    rows[#rows + 1] = { row[1], table.unpack(figures) }
  end
  return markdown(rows)
end

local function script(name)
  return function()
    return toolchain.output(toolchain.try { arg[-1], ("spec/bench/%s.lua"):format(name) })
  end
end

local function machine()
  local processor = toolchain.read("/proc/cpuinfo"):match "model name%s*: ([^\n]*)"
  local llvm = toolchain.run({ "llc-22", "--version" }):match "LLVM version (%S+)"
  local cores = toolchain.run({ "nproc" }):match "%d+"
  return ("Measured on %s with %s cores, beside LLVM %s.\n"):format(processor, cores, llvm)
end

local function debugging()
  local ours, theirs = {}, {}
  for index, program in ipairs(corpus.programs) do
    ours[index], theirs[index] = corpus.cost_of_debugging(program)
  end
  return markdown {
    { "", "ldag", "`llc -O2`" },
    { "Geometric mean", figure(geometric_mean(ours)), figure(geometric_mean(theirs)) },
    { "Worst program", figure(worst(ours)), figure(worst(theirs)) },
  }
end

return {
  { name = "machine", measure = machine },
  { name = "summary", measure = summary },
  { name = "plot", measure = draw },
  { name = "programs", measure = programs },
  { name = "unseen", measure = unseen },
  { name = "instructions", measure = executed },
  { name = "phases", measure = phases },
  { name = "shapes", measure = scale },
  { name = "rules", measure = rules },
  { name = "debugging", measure = debugging },
  { name = "optimizer", measure = script "optimizer" },
  { name = "jit", measure = script "jit" },
  { name = "prove", measure = script "prove" },
}
