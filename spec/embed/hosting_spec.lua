-- ldag as a guest in another program's Lua state.
local toolchain = require "spec.support.toolchain"

local function lua(script)
  return toolchain.run { "lua5.4", toolchain.file(".lua", script) }
end

local ir = "define i64 @f(i64 %x) {\n %a = shl i64 %x, 1\n %b = shl i64 %a, 2\n ret i64 %b\n}"

local use_everything = ([==[
  local function use_everything()
    local ldag = require "ldag"
    local script = [[
      helper = 1
      walker "mine" { on = "shl(x, 3)", run = function(graph, m) return graph:mul(m.x, 8 + helper) end }]]
    local backend = assert(ldag.new { scripts = { { text = script } }, disable = "mul*" })
    local module = assert(backend:parse(%q))
    local g = module:func("g", "i64")
    g:ret(g:call(module:external("f", "i64", { "i64" }), 1))
    assert(module:assembly() and module:interpret("f", ldag.poison) == ldag.poison)
    assert(ldag.pattern "add(x, y)" and backend:show "shl-of-shl")
    return assert(module:jit()), module
  end
]==]):format(ir)

describe("the package", function()
  it("sets no global, and changes no library", function()
    local script = use_everything
      .. [[
      local function snapshot()
        local copy = {}
        for _, name in ipairs { "_G", "string", "table", "math", "io", "os", "debug", "package" } do
          for key, value in pairs(_G[name]) do copy[name .. "." .. key] = value end
        end
        return copy
      end
      local before = snapshot()
      math.randomseed(1)
      local first = math.random(0)
      math.randomseed(1)
      io.write(use_everything().g(), " ", tostring(math.random(0) == first))
      for key, value in pairs(snapshot()) do
        if before[key] ~= value then io.write(" ", key) end
      end]]
    assert.equal("9 true", lua(script))
  end)

  it("can be unloaded and loaded again, as busted does, while its objects live", function()
    local script = use_everything
      .. [[
      local kept = {}
      for round = 1, 3 do
        local loaded = {}
        for name in pairs(package.loaded) do loaded[name] = true end
        kept[round] = { use_everything() }
        for name in pairs(package.loaded) do
          if not loaded[name] then package.loaded[name] = nil end
        end
        collectgarbage()
      end
      for _, objects in ipairs(kept) do
        local code, module = table.unpack(objects)
        local h = module:func("h", "i64")
        h:ret(h:call(module:external("g", "i64")))
        io.write(code.f(1), assert(module:jit()).h(), " ")
      end]]
    assert.equal("99 99 99 ", lua(script))
  end)

  it("grows by less than 32 MB over 20,000 modules that are left to the collector #slow", function()
    local script = ([[
      local function peak_kilobytes()
        local status <close> = assert(io.open "/proc/self/status")
        return tonumber(status:read("a"):match "VmHWM:%%s*(%%d+)")
      end
      local before = peak_kilobytes()
      collectgarbage((...))
      local backend = assert(require("ldag").new())
      for index = 1, 20000 do
        assert(assert(assert(backend:parse(%q)):jit()).f(index) == 8 * index)
      end
      print(peak_kilobytes() - before)]]):format(ir)
    for _, mode in ipairs { "incremental", "generational" } do
      local kilobytes = tonumber(toolchain.run { "lua5.4", toolchain.file(".lua", script), mode })
      assert.is_true(kilobytes < 32 * 1024, ("%s: %d kB"):format(mode, kilobytes))
    end
  end)

  it("survives the failure of each allocation in turn, and leaks nothing", function()
    local inputs = { "spec/embed/lua_host.c", toolchain.sanitizers }
    for flag in toolchain.run({ "pkg-config", "--cflags", "--libs", "lua5.4" }):gmatch "%S+" do
      table.insert(inputs, flag)
    end
    local report = toolchain.run { toolchain.link("x86-64", inputs), "spec/embed/starved.lua" }
    assert.equal(
      4 + #require("ldag").targets,
      select(2, report:gsub(": [1-9]%d+ refusals\n", "")),
      report
    )
  end)
end)

describe("an object file", function()
  local library = [[
    extern int from_program;
    int count = 3;
    _Thread_local int own = 4;
    static int hidden = 5, *pointers[] = {&hidden, &count};
    int replaced(void) { return 0; }
    int puts(const char *);
    int total(int which) { puts("in"); return *pointers[which] + ++own + from_program + replaced(); }]]
  local program = [[
    #include <stdio.h>
    extern int count, total(int);
    int from_program = 100;
    int replaced(void) { return 1000; }
    int main(void) { count = 20; int first = total(0); printf("%d %d", first, total(1)); }]]

  for _, target in ipairs(toolchain.target_names) do
    it("links into a shared library, and works there, on " .. target, function()
      local object = toolchain.compile(target, toolchain.clang(target, library, { "-O0", "-fPIC" }))
      local shared = toolchain.link(target, { "-shared", "-Wl,-z,text", object })
      local linked = toolchain.link(target, { toolchain.file(".c", program), shared })
      assert.equal("in\nin\n1110 1126", toolchain.output(toolchain.execute(target, linked)))
    end)
  end
end)
