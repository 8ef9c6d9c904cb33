rockspec_format = "3.0"
package = "ldag"
version = "0.1.0-1"
-- Build from a checkout with `luarocks --lua-version 5.4 make`.
source = { url = "git+file://." }
description = {
  summary = "A compiler back end whose combines are Lua scripts",
  detailed = [[
ldag reads LLVM IR or a graph built from Lua, rewrites it with rules that a user can read, replace
and prove, and emits ppc64le or x86-64 code: as an ELF object, as assembly or into memory.]],
}
supported_platforms = { "linux" }
dependencies =
  { "lua >= 5.4, < 5.5", "lpeg >= 1.0", "argparse >= 0.7", "luafilesystem >= 1.8", "dkjson >= 2.5" }
test_dependencies = { "busted" }
test = { type = "command", command = "make test" }
-- LuaRocks' wrapper would look for its own loader in the current folder.
deploy = { wrap_bin_scripts = false }
build = {
  type = "make",
  build_target = "package",
  install_target = "install-lua",
  variables = {
    BUILD = "build/rock",
    CFLAGS = "$(CFLAGS)",
    LUA = "$(LUA)",
    LUA_CFLAGS = "-I$(LUA_INCDIR)",
    ROCKS_TREE = "$(SCRIPTS_DIR)/..",
    BINDIR = "$(BINDIR)",
    LUADIR = "$(LUADIR)",
    LUA_LIBDIR = "$(LIBDIR)",
  },
  copy_directories = { "doc" },
}
