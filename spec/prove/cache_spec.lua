local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

describe("the cache of verdicts", function()
  local folder
  before_each(function()
    folder = toolchain.temporary() .. "/with a space"
  end)

  local function verdict_of(script, options)
    options = options or {}
    options.cache, options.widths = folder, options.widths or { 8 }
    return assert(assert(ldag.new { scripts = { { text = script } } }):prove("tried*", options))[1]
  end

  local script = 'define "k()" "0" rule "tried" "add(x, #c) when c == k() => x"'

  it("gives the same verdict again, whatever the rule is called", function()
    local first, second = verdict_of(script), verdict_of(script)
    assert.is_nil(first.cached)
    first.cached = true
    assert.same(first, second)
    local renamed = verdict_of((script:gsub("tried", "tried%%41")))
    assert.is_true(renamed.cached)
    assert.equal(first.text:gsub("tried", "tried%%41"), renamed.text)
  end)

  it("proves anew after a change to a define, the phase, the widths or the timeout", function()
    assert.equal("proved", verdict_of(script).status)
    assert.equal("refuted", verdict_of((script:gsub('"0"', '"1"'))).status)
    assert.is_nil(verdict_of('phase "late" ' .. script).cached)
    assert.same({ 5 }, verdict_of(script, { widths = { 5 } }).widths)
    assert.is_nil(verdict_of(script, { timeout = 3 }).cached)
  end)

  it("tells the members of a family apart, and sees a define within a define", function()
    local family = 'for _ in each "N in %d" do rule "tried" "add(x, N) => x" end'
    assert.equal("proved", verdict_of(family:format(0)).status)
    assert.equal("refuted", verdict_of(family:format(1)).status)
    local nested =
      'define "j()" "%d" define "k()" "j()" rule "tried" "add(x, #c) when c == k() => x"'
    assert.equal("proved", verdict_of(nested:format(0)).status)
    assert.equal("refuted", verdict_of(nested:format(1)).status)
    assert.is_true(verdict_of('define "other()" "1" ' .. nested:format(0)).cached)
  end)

  it("proves anew after a change to a meaning", function()
    local selecting = 'target "ppc64le" phase "select" rule "tried" "sub<i64>(0, x) => $neg(x)"'
    assert.equal("proved", verdict_of(selecting).status)
    local instruction = require("ldag.rules.scopes").instructions("ppc64le")["$neg"].instruction
    local meaning = instruction.meaning
    instruction.meaning = meaning .. " "
    local verdict = verdict_of(selecting)
    instruction.meaning = meaning
    assert.is_nil(verdict.cached)
  end)

  it("finds a counterexample anew", function()
    for _ = 1, 2 do
      assert.is_true(verdict_of('rule "tried" "add(x, 1) => x"').counterexample.confirmed)
    end
  end)

  it("ignores a line that was cut", function()
    verdict_of(script)
    toolchain.run { "sh", "-c", 'truncate -s -9 "$0"/verdicts-*', folder }
    assert.is_nil(verdict_of(script).cached)
    assert.is_true(verdict_of(script).cached)
  end)

  it("is done without where its folder cannot be made", function()
    folder = toolchain.file("", "") .. "/below a file"
    assert.equal("proved", verdict_of(script).status)
  end)

  it("is the command's default, and belongs to one prover", function()
    local copy, home = toolchain.temporary(), toolchain.temporary()
    toolchain.run { "mkdir", copy }
    for _, part in ipairs { "bin", "share", "lib" } do
      toolchain.run { "cp", "-rL", toolchain.build .. "/" .. part, copy }
    end
    local path = toolchain.file(".lua", script)
    local function last_line(...)
      local command = { copy .. "/bin/ldag", "prove", path, "--widths", "8", ... }
      return toolchain.run({ "env", "XDG_CACHE_HOME=" .. home, command }):match "([^\n]*)\n$"
    end
    local totals = "1 proved, 0 refuted, 0 vacuous, 0 unknown"
    assert.equal(totals, last_line())
    assert.equal(totals .. "; 1 from the cache", last_line())
    assert.equal(totals, last_line "--no-cache")
    toolchain.run { "sh", "-c", 'echo "-- more" > "$0"', copy .. "/share/lua/5.4/ldag/prove/new.lua" }
    assert.equal(totals, last_line())
  end)
end)
