-- Runs programs through the JIT of a core that was built for another target, under QEMU.
local lfs = require "lfs"
local toolchain = require "spec.support.toolchain"

local target, build = ...
local host = build .. "/jit-host"

-- Every kind of relocation: near and far data and calls, tables, constants, threads and callbacks.
local linking = [[
  #include <errno.h>
  #include <pthread.h>
  #include <stdio.h>
  #include <stdlib.h>
  extern char **environ;
  extern int missing __attribute__((weak));
  _Thread_local int own = 5;
  static int counts[3000] = {[2999] = 7}, *last = &counts[2999];
  static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
  static void *work(void *seen) { *(int *)seen = ++own; return 0; }
  static void leave(void) { printf("left %d\n", own); }
  __attribute__((constructor)) static void enter(void) { counts[0] = 3; }
  __attribute__((noinline)) double pick(int n, double x) {
    switch (n) {
    case 0: return x * 1.25;
    case 1: return x + 3.5;
    case 2: return puts("two");
    case 3: return x / 7.125;
    case 4: return -x;
    default: return counts[n]++;
    }
  }
  int main(void) {
    int seen = 0, numbers[] = {3, 1, 2};
    pthread_t thread;
    atexit(leave);
    own += 10;
    pthread_create(&thread, 0, work, &seen);
    pthread_join(thread, 0);
    qsort(numbers, 3, sizeof *numbers, compare);
    errno = 0;
    printf("%d %d %d %d %d %d %d\n", seen, own, numbers[0], *last, counts[0], !environ, !&missing);
    for (volatile int n = 0; n < 6; n++) printf("%g\n", pick(n, 2));
  }]]
local earlier = [[
  #include <stdio.h>
  __attribute__((noinline, weak)) int value(int n) { return n + 1; }
  __attribute__((noinline)) int passed_on(int n) { return value(n); }
  int main(void) { printf("%d\n", passed_on(1)); }]]
local later = "int table[] = {40, 50}; int value(int n) { return table[n]; }"

local failures = 0

local function report(name, expected, result)
  local passed = result.status == 0 and result.output == expected
  print(("%s: %s: %s"):format(target, name, passed and "ok" or "FAILED " .. result.errors))
  failures = failures + (passed and 0 or 1)
end

local function check(name, expected, ...)
  report(name, expected, toolchain.execute(target, host, { ... }))
end

local function ir_of(source, flavour)
  return toolchain.file(".ll", toolchain.clang(target, source, flavour))
end

local program = toolchain.link(target, { toolchain.file(".c", linking), "-pthread" })
local expected = toolchain.output(toolchain.execute(target, program))
for _, flavour in ipairs { "O0", "O2", "O3g" } do
  check("linking at " .. flavour, expected, ir_of(linking, flavour))
end
check("a replaced function", "50\n", ir_of(earlier, "O2"), ir_of(later, "O2"))
for file in lfs.dir "spec/programs/faults" do
  local path = file:find "%.ll$" and "spec/programs/faults/" .. file:sub(1, -4)
  if path then check(file, toolchain.read(path .. ".out"), path .. ".ll") end
end

local root, triple = build .. "/root", toolchain.targets[target].triple
local modules = ("%s/lib/lua/5.4/?.so;%s/usr/lib/%s/lua/5.4/?.so"):format(build, root, triple)
local lua = {
  { "env", "LUA_CPATH_5_4=" .. modules, "qemu-" .. target:gsub("-", "_"), "-L", root },
  { "-E", ("LD_LIBRARY_PATH=%s/lib/%s:%s/usr/lib/%s"):format(root, triple, root, triple) },
  { root .. "/usr/bin/lua5.4", "-e", 'io.write(require "spec.cross.calls"(200), " calls")' },
}
report("calls to and from Lua", "200 calls", toolchain.try(lua))
os.exit(failures == 0, true)
