-- For lua_host.c: runs each task with each of its allocations failing in turn. The task must give its
-- right result or say that memory ran out, and what it worked on must still be usable afterwards.
local ldag = require "ldag"
local starve = assert(rawget(_G, "starve"))

local ir = [[
@text = constant [3 x i8] c"hi\00"
declare i64 @outside(ptr)
define i64 @f(i64 %x) {
entry:
  %slot = alloca i64
  store i64 %x, ptr %slot
  %small = icmp ult i64 %x, 10
  br i1 %small, label %call, label %done
call:
  %n = call i64 @outside(ptr @text)
  %m = mul i64 %n, %x
  store i64 %m, ptr %slot
  br label %done
done:
  %r = load i64, ptr %slot
  %q = udiv i64 %r, 3
  ret i64 %q
}]]

local options = {
  symbols = {
    outside = function(text)
      return #text:string()
    end,
  },
}

local walker = [[
  walker "swap" { on = "mul(n:call(...), x)", run = function(graph, m)
    if #m.n:users() == 1 and tostring(m.n) then return graph:add(graph:shl(m.x, 1), 0) end
  end }]]

local shared = assert(ldag.new { scripts = { { text = walker } }, trace = function() end })
local module = assert(shared:parse(ir))
local pair = ldag.struct { "i64", "double" }

local tasks = {}

for _, target in ipairs(ldag.targets) do
  tasks["compiling for " .. target] = function()
    local parsed = assert(assert(ldag.new { target = target }):parse(ir))
    return assert(parsed:combine()) .. assert(parsed:assembly()) .. assert(parsed:object())
  end
end

function tasks.walking()
  return assert(module:combine())
end

function tasks.jit()
  local code <close> = assert(assert(shared:parse(ir)):jit(options))
  return code.f(9) .. code.text:string()
end

function tasks.interpreting()
  local interpreter <close> = assert(module:interpreter(options))
  return assert(interpreter:call("f", 9))
end

function tasks.building()
  local built = shared:module "built"
  local f, given = built:func("f", "i64", { pair })
  local sum, done = f:var(f:load("i64", given)), f:block()
  f:set(sum, f:add(f:get(sum), f:load("i64", built:data("seven", { 7 }))))
  f:br(done)
  f:enter(done)
  f:ret(f:get(sum))
  return assert(built:object())
end

-- Lua skips a finalizer that it lacks the memory to call, so none may fall due meanwhile.
local function starved(task, turn, every)
  collectgarbage()
  collectgarbage "stop"
  starve(turn, every)
  local succeeded, outcome = pcall(task)
  return starve(0), succeeded, outcome
end

for name, task in pairs(tasks) do
  local expected, refusals = task(), 0
  for _, every in ipairs { false, true } do
    for turn = 1, math.maxinteger do
      local failed, succeeded, outcome = starved(task, turn, every)
      local place = ("%s, allocation %d: "):format(name, turn)
      assert(not succeeded or outcome == expected, place .. "a wrong result")
      assert(succeeded or tostring(outcome):find "memory", place .. tostring(outcome))
      if not failed then break end
      if not succeeded then refusals = refusals + 1 end
    end
  end
  assert(task() == expected, name .. ": a wrong result afterwards")
  print(("%s: %d refusals"):format(name, refusals))
end
