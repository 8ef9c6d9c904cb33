local json = require "dkjson"
local ldag = require "ldag"
local parallel = require "ldag.parallel"
local toolchain = require "spec.support.toolchain"

local function source(name)
  return ([[
target triple = "x86_64-unknown-linux-gnu"
define i64 @"%s"(i64 %%x, i64 %%y, i1 %%c) {
entry:
  br label %%loop
loop:
  %%p = phi i64 [%%x, %%entry], [%%b, %%loop]
  %%a = xor i64 %%p, %%y
  %%b = or i64 %%a, %%y
  br i1 %%c, label %%loop, label %%done
done:
  ret i64 %%b
}]]):format(name)
end

local folder = toolchain.temporary()
toolchain.run { "mkdir", "-p", folder .. "/inner", folder .. ".empty" }
toolchain.run { "ln", "-s", "..", folder .. "/inner/circle" }
for path, text in pairs {
  ["a.ll"] = source "a",
  ["broken.ll"] = "define",
  ["inner/z.ll"] = source "z\\FF",
  ["notes.txt"] = "no IR",
} do
  assert(require("ldag.files").write(folder .. "/" .. path, text))
end
local rule = toolchain.file(".lua", 'rule "mine" "bor(bxor(x, y), y) => bor(x, y)"')

describe("a folder", function()
  it("is searched in order, past a file that cannot be read, by any number of processes", function()
    local result = toolchain.ldag { "grep", "bxor(_, _)", folder, "-j", "3" }
    assert.equal(1, result.status)
    assert.matches("^[^\n]*/broken.ll:1:[^\n]*\n$", result.errors)
    assert.matches(
      "/a.ll:2: @a %(loop depth 1%).*/inner/z.ll.*\n2 matches in 2 functions\n$",
      result.output
    )
    assert.same(result, toolchain.ldag { "grep", "bxor(_, _)", folder, "-j", "1" })
  end)

  it("must hold some IR", function()
    assert.matches(
      "has no .ll or .bc file",
      toolchain.ldag({ "grep", "add(_, _)", folder .. ".empty" }).errors
    )
  end)

  it("gives JSON, whatever its names are", function()
    local text = toolchain.ldag({ "grep", "bxor(_, _)", folder, "--json" }).output
    assert.truthy(utf8.len(text))
    local results = json.decode(text)
    assert.same(
      { 3, 1, "z\\FF" },
      { #results, results[1].matches[1].loop_depth, results[3].matches[1].func }
    )
    assert.matches("broken.ll:1:", results[2].problem)
  end)

  it("shows progress on a terminal, and takes it away", function()
    local line =
      toolchain.command_line { toolchain.build .. "/bin/ldag", "grep", "-c", "add(_, _)", folder }
    local shown = toolchain.try({ "script", "-qc", line, "/dev/null" }).output
    assert.matches("searching: 0 of 3", shown)
    assert.matches("\27%[K[^\27]*0 matches in 0 functions\r\n$", shown)
  end)
end)

describe("compare", function()
  it(
    "counts an instruction in a loop eight times, and a division for more than an addition",
    function()
      local before = assert(ldag.new { disable = "*" })
      local after = assert(ldag.new { scripts = { { text = "disable '*'" }, rule } })
      local result = before:compare(after, { text = source "f" })[1]
      assert.equal(8, result.before.cycles - result.functions[1].after.cycles)
      for _, target in ipairs(ldag.targets) do
        local backend, cycles = assert(ldag.new { target = target }), {}
        for _, op in ipairs { "add", "mul", "udiv" } do
          local text = ("define i64 @f(i64 %%x, i64 %%y) { %%z = %s i64 %%x, %%y ret i64 %%z }"):format(
            op
          )
          cycles[op] = backend:compare(backend, { text = text })[1].after.cycles
        end
        assert.is_true(cycles.add < cycles.mul and cycles.mul + 10 < cycles.udiv, target)
      end
    end
  )

  it("shows the assembly that changes, and gives the same as JSON", function()
    local words = { "compare", "-s", rule, "--disable", "[!m]*", "--diff", folder }
    local text = toolchain.ldag(words).output
    assert.matches(
      "^%-%-%- [^\n]*/a.ll, before\n.*\n%-  xorq .*/inner/z.ll, after\n.*\ntotal ",
      text
    )
    local results = json.decode(toolchain.ldag({ words, "--json" }).output)
    assert.equal(1, text:find(results[1].diff, 1, true))
    assert.equal("a", results[1].functions[1].name)
  end)

  it("lists a function that a pass adds", function()
    local adds = [[pass "adds" { scope = "module", after = "promote", run = function(module)
      module:func("added", "i64", {}):ret(1)
    end }]]
    local after = assert(ldag.new { scripts = { { text = adds } } })
    local listed = assert(ldag.new()):compare(after, { text = source "f" })[1].functions
    assert.same({ "added", 0 }, { listed[#listed].name, listed[#listed].before.bytes })
  end)
end)

describe("work in child processes", function()
  local function run(work, schedule)
    local seen = {}
    local undone = parallel(3, work, schedule, function(index, value, problem)
      seen[index] = value or problem
    end)
    return seen, undone
  end

  it("goes on when one of them dies", function()
    local seen = run(function(index)
      return index == 2 and os.execute "kill -KILL $PPID" or index
    end, { jobs = 2 })
    assert.same({ 1, "the work ended by signal 9", 3 }, seen)
  end)

  it("raises the error of one", function()
    assert.error_matches(function()
      run(function()
        error "planted"
      end, { jobs = 2 })
    end, "planted")
  end)

  it("is ended at its deadline", function()
    local function forever()
      while true do
        os.execute "sleep 0.2"
      end
    end
    assert.same({ {}, 3 }, { run(forever, { jobs = 2, deadline = os.time() + 1 }) })
  end)
end)
