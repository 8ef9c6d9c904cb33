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

describe("the C API", function()
  local search = "PKG_CONFIG_PATH=" .. toolchain.build .. "/lib/pkgconfig"
  local inputs = { "spec/embed/c_host.c", "-pthread", toolchain.sanitizers }
  for flag in
    toolchain.run({ "env", search, "pkg-config", "--cflags", "--libs", "ldag" }):gmatch "%S+"
  do
    table.insert(inputs, flag)
  end
  local host = toolchain.link("x86-64", inputs)

  local function output(target, file)
    return toolchain.output(toolchain.execute(target, toolchain.link(target, { file })))
  end
  local expected = output("x86-64", toolchain.file(".c", source))

  for _, target in ipairs(toolchain.target_names) do
    local ir = toolchain.file(".ll", toolchain.clang(target, source))

    it(
      "runs two compilers on two threads, and makes right code without walkers, for " .. target,
      function()
        local object = toolchain.run { host, "threads", target, ir }
        assert.equal(expected, output(target, toolchain.file(".o", object)))
      end
    )

    it("survives the failure of each allocation in turn, for " .. target, function()
      local result = toolchain.try { host, "memory", target, ir }
      assert.equal(0, result.status, result.errors)
      assert.is_true(tonumber(result.errors:match "^(%d+) allocations") > 5)
    end)
  end

  it("reports bad input and a bad option", function()
    local bad = toolchain.file(".ll", "define i32 @f() {\n  ret i64 0\n}")
    assert.matches("^host.ll:2:%d+: ", toolchain.try({ host, "once", "x86-64", bad }).errors)
    assert.equal("unknown target 'vax'\n", toolchain.try({ host, "once", "vax", bad }).errors)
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
