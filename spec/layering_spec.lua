-- The table "May use" of doc/architecture.md, checked against the sources and the objects.
local toolchain = require "spec.support.toolchain"

local function files_in(folder, glob)
  local paths = {}
  for path in toolchain.run({ "find", folder, "-name", glob }):gmatch "[^\n]+" do
    paths[#paths + 1] = path
  end
  assert(#paths > 0, folder .. " has no " .. glob)
  return paths
end

-- Lists "FILE: NAME" for each name that the pattern captures and `allows` does not.
local function trespasses(paths, pattern, allows)
  local found = {}
  for _, path in ipairs(paths) do
    for name in toolchain.read(path):gmatch(pattern) do
      if not allows(name, path) then found[#found + 1] = path .. ": " .. name end
    end
  end
  return found
end

local function nothing()
  return false
end

local function starting_with(prefixes)
  return function(name)
    for prefix in prefixes:gmatch "%S+" do
      if name:sub(1, #prefix) == prefix then return true end
    end
  end
end

local INCLUDE, REQUIRE = '#include "([^"]+)"', '%f[%w]require[ (]+"([^"]+)'

describe("the layers:", function()
  local basis = "core/support/ core/graph/ core/target/ generated/opcodes.h generated/templates.h "
  local core = {
    support = "",
    graph = basis,
    target = basis,
    llvm = basis,
    analysis = basis,
    transform = basis .. "core/analysis/",
    match = basis .. "core/analysis/ core/transform/",
    optimize = basis .. "core/analysis/ core/transform/",
    lower = basis .. "core/transform/",
    allocate = basis,
    placement = basis,
    emit = basis,
    interpret = basis,
    jit = basis .. "core/emit/",
    pipeline = basis
      .. "core/transform/ "
      .. "core/llvm/ core/match/ core/optimize/ core/lower/ core/allocate/ core/placement/ core/emit/",
  }

  it("a folder of the core includes only those below it", function()
    local found = trespasses(files_in("core", "*.[ch]"), INCLUDE, function(name, path)
      local folder = path:match "^core/([^/]+)/"
      return folder and starting_with(("core/%s/ %s"):format(folder, core[folder]))(name)
    end)
    assert.same({}, found)
  end)

  it("the core names no target", function()
    -- LLVM's own names for the types of long double are part of the syntax that is read.
    local is_llvm_type = starting_with "x86_fp80 x86_mmx x86_amx ppc_fp128 ppcf128"
    for _, word in ipairs { "[Xx]86", "[Aa][Mm][Dd]64", "[Pp][Pp][Cc]", "[Pp]ower[Pp][Cc]" } do
      local pattern = "%f[%w]" .. word .. "[%w_]*"
      assert.same({}, trespasses(files_in("core", "*.[ch]"), pattern, is_llvm_type))
    end
  end)

  it("no C depends on the order of the opcodes", function()
    local is_bound = starting_with "OP_COUNT"
    for _, folder in ipairs { "core", "bindings", "targets" } do
      for _, pattern in ipairs { " [-+<>]=? %(?(OP_[%u_]+)", "%f[%w_](OP_[%u_]+) [-+<>.][=. ]" } do
        assert.same({}, trespasses(files_in(folder, "*.[ch]"), pattern, is_bound))
      end
    end
  end)

  it("a target includes only the core and itself", function()
    local found = trespasses(files_in("targets", "*.[ch]"), INCLUDE, function(name, path)
      local own = path:match "^targets/([^/]+/)"
      return starting_with(("core/ targets/%s generated/%s"):format(own, own))(name)
    end)
    assert.same({}, found)
  end)

  it("a target's Lua requires only itself and what describes a target", function()
    local found = trespasses(files_in("targets", "*.lua"), REQUIRE, function(name, path)
      local own = "ldag.targets." .. path:match "^targets/([^/]+)"
      local shared =
        " ldag.keys ldag.opcodes ldag.words ldag.generate. ldag.target. ldag.builder.types"
      return starting_with(own .. shared)(name)
    end)
    assert.same({}, found)
  end)

  it("only the bindings include Lua's headers", function()
    local pattern = "#include <(l[ua]+[xlib]*%.h)>"
    assert.is_true(#trespasses(files_in("bindings", "*.[ch]"), pattern, nothing) > 0)
    for _, folder in ipairs { "core", "targets" } do
      assert.same({}, trespasses(files_in(folder, "*.[ch]"), pattern, nothing))
    end
  end)

  it("the package requires nothing of the project's but itself", function()
    local allows = starting_with "ldag lpeg argparse dkjson lfs luassert say busted"
    assert.same({}, trespasses(files_in("lua", "*.lua"), REQUIRE, allows))
  end)

  it("stock scripts and the manual's examples use only the public package", function()
    local function is_public(name)
      return name == "ldag"
        or name == "ldag.spec"
        or not name:find "^ldag" and not name:find "^spec"
    end
    for _, folder in ipairs { "scripts", "doc" } do
      assert.same({}, trespasses(files_in(folder, "*.lua"), REQUIRE, is_public))
    end
  end)
end)

-- The sanitizers add variables and calls of their own.
describe("#slow the core", function()
  local objects = require "spec.support.core_objects"

  it("has no variable that can change, but the list that gdb reads and its lock", function()
    local writable = {}
    for section, name in
      toolchain.run({ "objdump", "-t", objects }):gmatch " (%.[%w.]+)\t[^\n]* ([^%s.]%S*)%f[\n]"
    do
      local is_variable = section:find "^%.t?data" or section:find "^%.t?bss"
      if is_variable and not section:find "^%.data%.rel%.ro" then writable[name] = true end
    end
    assert.same({ __jit_debug_descriptor = true, debugger_lock = true }, writable)
  end)

  it("calls nothing that ends the process, and nothing of Lua's", function()
    local calls = toolchain.run { "nm", "--undefined-only", objects }
    assert.matches(" memcpy\n", calls)
    for _, name in ipairs { "_?[eE]xit", "quick_exit", "abort", "__assert_fail", "luaL?_%S+" } do
      assert.is_nil(calls:match(" " .. name .. "\n"))
    end
  end)
end)
