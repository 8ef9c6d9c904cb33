-- The JIT's latency against lli, its calls against Lua's own, its memory, the builder against the
-- compiler, and the example language's run time against gcc.
local ldag = require "ldag"
local now = require("system").monotime
local stopwatch = require "spec.bench.stopwatch"
local toolchain = require "spec.support.toolchain"

package.path = "doc/example/?.lua;doc/example/?/init.lua;" .. package.path
local sprig = require "sprig"

local ten_instructions = [[
define i32 @main(i32 %count) {
entry:
  %a = mul i32 %count, 7
  %b = add i32 %a, 3
  %c = shl i32 %b, 2
  %d = xor i32 %c, %a
  %odd = icmp ugt i32 %d, 1000
  br i1 %odd, label %large, label %small
large:
  %e = udiv i32 %d, 10
  ret i32 %e
small:
  %f = sub i32 %d, 47
  ret i32 %f
}]]

local function seconds_of(action, ...)
  local start = now()
  local result = action(...)
  return now() - start, result
end

local function median_seconds(rounds, action)
  local times = {}
  for round = 1, rounds do
    times[round] = seconds_of(action)
  end
  table.sort(times)
  return times[rounds // 2]
end

local function first_call(backend)
  assert(assert(assert(backend:parse(ten_instructions)):jit()).main(1) == 0)
end

local function row(measure, format, ...)
  print(("| %s | %s |"):format(measure, format:format(...)))
end

print "| Measure | Result |\n| --- | --- |"

local backend = assert(ldag.new())

local function tiny(name)
  local module = backend:module()
  local f, x, y = module:func(name, "i64", { "i64", "i64" })
  f:ret(f:add(x, y))
  return module
end

local function resident_bytes()
  collectgarbage()
  return toolchain.read("/proc/self/status"):match "VmRSS:%s*(%d+)" * 1024
end

-- First, while the heap has no freed memory to use again.
do
  local module, codes, before = tiny "f", {}, resident_bytes()
  for index = 1, 20000 do
    codes[index] = assert(module:jit())
  end
  row(
    "Memory for each of 20,000 such modules",
    "%.1f KB",
    (resident_bytes() - before) / #codes / 1e3
  )
end

local lli =
  stopwatch.compare({ { "lli-22", toolchain.file(".ll", ten_instructions) } }, 10)[1].seconds
for _, case in ipairs {
  { "Ten instructions, from text to the first call (median)", backend },
  { "The same, with a new back end each time" },
} do
  local seconds = median_seconds(1000, function()
    first_call(case[2] or assert(ldag.new()))
  end)
  row(case[1], "%.0f µs, %.0f times faster than `lli-22`", seconds * 1e6, lli / seconds)
end
row("Starting `lli-22` on it", "%.1f ms", lli * 1e3)

local program = ldag.program()
for _, case in ipairs {
  { "A tiny function, from building it to the first call (median)" },
  { "The same, to replace a function of a program", { into = program } },
} do
  local seconds = median_seconds(1000, function()
    assert(assert(tiny("f"):jit(case[2])).f(1, 2) == 3)
  end)
  row(case[1], "%.0f µs", seconds * 1e6)
end

local by_hand = toolchain.file(
  ".c",
  [[
  #include <lauxlib.h>
  int i64(lua_State *L) { lua_pushinteger(L, luaL_checkinteger(L, 1) + luaL_checkinteger(L, 2)); return 1; }
  int i32(lua_State *L) { lua_pushinteger(L, (int)(luaL_checkinteger(L, 1) + luaL_checkinteger(L, 2))); return 1; }
  int f64(lua_State *L) { lua_pushnumber(L, luaL_checknumber(L, 1) + luaL_checknumber(L, 2)); return 1; }
]]
)
local lua_flags = toolchain.run({ "pkg-config", "--cflags", "lua5.4" }):match "%S+"
by_hand = toolchain.link(ldag.host, { "-O2", "-shared", "-fPIC", lua_flags, by_hand })

local function call_often(add, x)
  for _ = 1, 1000000 do
    add(x, x)
  end
end

for _, case in ipairs { { "i64", "i64", 3 }, { "i32", "i32", 3 }, { "double", "f64", 0.5 } } do
  local type_, name, argument = table.unpack(case)
  local module = backend:module()
  local f, x, y = module:func("add", type_, { type_, type_ })
  f:ret(type_ == "double" and f:fadd(x, y) or f:add(x, y))
  local ours, theirs = assert(module:jit()).add, assert(package.loadlib(by_hand, name))
  assert(ours(argument, argument) == theirs(argument, argument))
  local our_best, their_best = math.huge, math.huge
  for _ = 1, 15 do
    our_best = math.min(our_best, (seconds_of(call_often, ours, argument)))
    their_best = math.min(their_best, (seconds_of(call_often, theirs, argument)))
  end
  local measure = ("A call from Lua that adds two `%s`, over a `lua_CFunction`'s"):format(type_)
  row(measure, "%.2f (%.0f ns)", our_best / their_best, our_best * 1e3)
end

-- What a front end does for each statement: it reads a variable, branches, loads and assigns.
local function build_large(module)
  for number = 1, 500 do
    local f, array, start = module:func("f" .. number, "i64", { "ptr", "i64" })
    local sum = f:var(start)
    for index = 1, 20 do
      local taken, after = f:block(), f:block()
      f:br(f:slt(f:get(sum), index), taken, after)
      f:enter(taken)
      local element = f:load("i64", f:element("i64", array, index))
      f:set(sum, f:add(f:mul(f:get(sum), index + 2), element))
      f:br(after)
      f:enter(after)
    end
    f:ret(f:get(sum))
  end
end

do
  local combining, building, compiling = assert(ldag.new { optimize = 1 }), math.huge, math.huge
  for _ = 1, 7 do
    local module = combining:module()
    collectgarbage()
    building = math.min(building, (seconds_of(build_large, module)))
    local seconds, code = seconds_of(module.jit, module)
    assert(code):close()
    compiling = math.min(compiling, seconds)
  end
  local measure =
    "Time to build 10,000 statements, as a multiple of compiling them at `optimize = 1`"
  row(measure, "%.2f (%.0f ms)", building / compiling, building * 1e3)
end

-- Both versions run in this process, in turn, and must give the same result.
local flags = { "-O2", "-shared", "-fPIC", "spec/embed/sprig_twins.c" }
local twins = toolchain.link(ldag.host, flags)
for _, case in ipairs { { "nbody", "double", 300000 }, { "sieve", "i64", 150 } } do
  local name, result, rounds = table.unpack(case)
  local path = ("doc/example/%s.sprig"):format(name)
  local ours = assert(assert(sprig.compile(toolchain.read(path), path)):jit())[name]
  local caller = backend:module "caller"
  local f, count = caller:func("call", result, { "i64" })
  f:ret(f:call(caller:external(name, result, { "i64" }), count))
  local theirs = assert(caller:jit { libraries = { twins } }).call

  local our_best, their_best = math.huge, math.huge
  for _ = 1, 15 do
    local our_seconds, our_result = seconds_of(ours, rounds)
    local their_seconds, their_result = seconds_of(theirs, rounds)
    assert(our_result == their_result, name .. " gives another result than its twin in C")
    our_best, their_best = math.min(our_best, our_seconds), math.min(their_best, their_seconds)
  end
  row(("Run time of Sprig's `%s`, over `gcc -O2`"):format(name), "%.2f", our_best / their_best)
end
