local toolchain = require "spec.support.toolchain"

-- Its zero extensions and its logic on booleans would wake the stock walkers of ppc64le.
local source = [[
  #include <stdio.h>
  static unsigned long mix(unsigned a, unsigned b, _Bool c) { return ((a >> 3) & (b | 5)) ^ (c & (a < b)); }
  unsigned long (*volatile mixer)(unsigned, unsigned, _Bool) = mix;
  int main(void) {
    unsigned long total = 0;
    for (unsigned i = 0; i < 100; i++)
      switch (i % 5) {
        case 0: total += mixer(i * 77777777, ~i, i & 1); break;
        case 1: total ^= total / 7; break;
        case 3: total += 0.5 * i; break;
        default: total *= 3;
      }
    printf("%lu", total % 1000000007);
  }]]

-- It is wrong on purpose, and shows in the program's output.
local script = toolchain.file(
  ".lua",
  [[
  rule "sevenths" "udiv(x, 7) => udiv(x, 9)"
  walker "triple" { on = "mul(x, 3)", run = function(graph, m) return graph:mul(m.x, 5) end }
  pass "modulus" {
    after = "promote",
    on = "urem(x, 1000000007)",
    run = function(graph, m) return graph:urem(m.x, 1000003) end,
  }]]
)

describe("the C API", function()
  local host = require "spec.support.link_with_library" "spec/embed/c_host.c"

  -- No module can come from a file.
  local function run_host(...)
    return toolchain.try { "env", "LUA_PATH_5_4=/nowhere", "LUA_CPATH_5_4=/nowhere", host, ... }
  end

  local function output(target, file)
    return toolchain.output(toolchain.execute(target, toolchain.link(target, { file })))
  end
  local expected = output("x86-64", toolchain.file(".c", source))

  for _, target in ipairs(toolchain.target_names) do
    local ir = toolchain.file(".ll", toolchain.clang(target, source))

    local function command(input, ...)
      return toolchain.ldag { "compile", input, "-o", "-", "--target", target, ... }
    end

    it("runs two compilers on two threads, and makes right code, for " .. target, function()
      local object = toolchain.output(run_host("threads", target, ir))
      assert.equal(expected, output(target, toolchain.file(".o", object)))
    end)

    it("gives the bytes and the trace of the command, for " .. target, function()
      local program = toolchain.file(".ll", require("spec.programs.real").ir("qoi", target, "O2"))
      for _, input in ipairs { ir, program } do
        local wanted, made = command(input, "--trace"), run_host("trace", target, input)
        assert.is_true(toolchain.output(wanted) == toolchain.output(made), "the bytes differ")
        assert.equal(wanted.errors, made.errors)
        if target == "ppc64le" then assert.matches(" ppc%-zext%-remove: ", made.errors) end
      end
    end)

    it("runs a script's rules, walkers and passes, for " .. target, function()
      local object = toolchain.output(run_host("scripts", target, ir, script))
      assert.is_true(
        object == toolchain.output(command(ir, "-O2", "-s", script)),
        "the bytes differ"
      )
      local changed = source:gsub("/ 7", "/ 9"):gsub("%*= 3", "*= 5"):gsub("1000000007", "1000003")
      assert.equal(
        output("x86-64", toolchain.file(".c", changed)),
        output(target, toolchain.file(".o", object))
      )
    end)

    it("survives running out of memory at any point, for " .. target, function()
      local result = run_host("memory", target, ir)
      assert.equal(0, result.status, result.errors)
      assert.is_true(tonumber(result.errors:match "^(%d+) failures") > 50)
    end)
  end

  it("calls the allocator from one thread at a time, and from others only if asked", function()
    local texts = {}
    for index = 1, 600 do
      texts[index] = ("define i64 @f%d(i64 %%x) {\n ret i64 %%x\n}\n"):format(index)
    end
    toolchain.output(run_host("jobs", "x86-64", toolchain.file(".ll", table.concat(texts))))
  end)

  it("compiles into memory", function()
    assert.equal(
      "",
      toolchain.run { require "spec.support.link_with_library" "spec/embed/c_jit.c" }
    )
  end)

  it("reports bad input, a bad option and a bad script", function()
    local bad = toolchain.file(".ll", "define i32 @f() {\n  ret i64 0\n}")
    assert.matches("^host.ll:2:%d+: ", run_host("once", "x86-64", bad).errors)
    assert.matches("^unknown target 'vax'", run_host("once", "vax", bad).errors)
    for text, message in pairs {
      ["\nrule 'odd' 'ad(x, 0) => x'"] = "%.lua:2:.*'ad'",
      ["os.exit(0)"] = "%.lua:1:.*exit",
    } do
      local result = run_host("scripts", "x86-64", bad, toolchain.file(".lua", text))
      assert.equal(1, result.status)
      assert.matches(message, result.errors)
    end
  end)

  it("exports no name but its own, and the two that gdb looks for", function()
    local names =
      toolchain.run { "nm", "-gj", "--defined-only", toolchain.build .. "/lib/libldag.a" }
    assert.matches("ldag_compile", names)
    assert.equal(
      "__jit_debug_descriptor\n__jit_debug_register_code\n",
      (names:gsub("ldag_[%w_]+\n", ""))
    )
  end)
end)
