local toolchain = require "spec.support.toolchain"

describe("#slow make install", function()
  local stage = toolchain.temporary " stage"
  local prefix = stage .. "/opt/ldag"

  -- Runs a shell command in a new folder, where nothing leads to the build.
  local function as_user(line, ...)
    local lua = "LUA_PATH_5_4=$P/share/lua/5.4/?.lua;$P/share/lua/5.4/?/init.lua;;"
    return toolchain.run {
      { "env", "-i", "PATH=" .. prefix .. "/bin:" .. os.getenv "PATH" },
      { (lua:gsub("$P", prefix)), "LUA_CPATH_5_4=" .. prefix .. "/lib/lua/5.4/?.so;;" },
      {
        "PKG_CONFIG_PATH=" .. prefix .. "/lib/pkgconfig",
        "PROJECT=" .. require("lfs").currentdir(),
      },
      { "sh", "-ec", 'mkdir "$0"; cd "$0"; ' .. line, toolchain.temporary(), ... },
    }
  end

  lazy_setup(function()
    toolchain.run { "make", "install", "PREFIX=/opt/ldag", "DESTDIR=" .. stage }
  end)

  it("gives a command, a Lua package and assertions that work outside the checkout", function()
    local said = as_user '"$PROJECT/spec/install/use" "$PROJECT/spec/programs/real/qoi.c"'
    assert.matches("1 success", said)
  end)

  it("gives a C library that pkg-config finds", function()
    local host = toolchain.file(
      ".c",
      [[
      #include <ldag.h>
      #include <stdio.h>
      int main(void) {
        static const char ir[] = "define i32 @f() { %x = add i32 40, 2 ret i32 %x }";
        puts(ldag_compile(ldag_new(NULL), "f.ll", ir, sizeof ir - 1, LDAG_IR).bytes);
      }]]
    )
    local line = 'eval "gcc \\"$1\\" $(pkg-config --cflags --libs ldag)"; ./a.out'
    assert.matches("ret i32 42", as_user(line, host))
    assert.equal(require("ldag").version .. "\n", as_user "pkg-config --modversion ldag")
  end)
end)

describe("#slow make", function()
  it("gives the same bytes in another folder", function()
    -- All that Lua makes is made again, and one file of C.
    local line = [[
      for copy in "$0/one" "$0/another"; do
        mkdir -p "$copy"
        cp -a Makefile bindings core lua scripts spec targets "$copy"
      done
      made="build/share/lua/5.4/ldag/stock.image build/share/lua/5.4/ldag/cli/bundle.lua"
      module=build/lib/lua/5.4/ldag/core.so
      for copy in one another; do
        install -D "$1/${module#build/}" "$0/$copy/$module"
        (cd "$0/$copy" && make -s -o $module CFLAGS=-g $made build/objects/generated/opcodes.o)
      done
      diff -r "$0/one/build" "$0/another/build"
      cmp "$0/one/build/share/lua/5.4/ldag/stock.image" "$1/share/lua/5.4/ldag/stock.image"
      echo same]]
    local said = toolchain.run { "sh", "-ec", line, toolchain.temporary(), toolchain.build }
    assert.matches("same\n$", said)
  end)

  it("compiles no C after a change to a script", function()
    -- In a copy, since other specs are using the image.
    local line = [[
      mkdir -p "$0/build"
      cp -a Makefile bindings core lua scripts spec targets "$0"
      for part in bin generated include lib objects share; do cp -a "$1/$part" "$0/build"; done
      cd "$0"
      echo 'rule "added" "udiv(x, 77) => x"' >>scripts/shifts.lua
      make
      build/bin/ldag rules added]]
    local said = toolchain.run { "sh", "-ec", line, toolchain.temporary(), toolchain.build }
    assert.matches("\nadded ", said)
    assert.is_nil(said:find "CC ")
    assert.is_nil(said:find "LINK ")
  end)
end)
