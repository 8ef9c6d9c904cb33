-- A value that a pattern finds through a phi is that of the round before, unless it is made above it.
local ldag = require "ldag"

local text = [[
  define i64 @f(i64 %x, i64 %n) {
  entry: br label %loop
  loop:
    %i = phi i64 [%x, %entry], [%next, %loop]
    %next = add i64 %i, 1
    %first = udiv i64 %i, 77
    %second = udiv i64 %next, 77
    %more = icmp ult i64 %next, %n
    br i1 %more, label %loop, label %done
  done:
    %sum = add i64 %first, %second
    ret i64 %sum
  }]]

local function firings(pattern)
  local script = { text = ('rule "r" [[ udiv(%s, 77) => v ]]'):format(pattern) }
  local backend = assert(ldag.new { scripts = { script }, verify = true })
  assert(assert(backend:parse(text)):combine())
  return backend:statistics().firings.r or 0
end

describe("a result may use what lies below a phi", function()
  for pattern, count in pairs {
    ["phi(v, _)"] = 1,
    ["phi(_, v)"] = 0,
    ["phi(0, v) | phi(v, _)"] = 1,
    ["phi(v, 0) | phi(_, v)"] = 0,
    ["phi(_, v) | add(v, 1)"] = 1,
    ["add(v, 1) | phi(v, _)"] = 2,
  } do
    it(("%d times in %s"):format(count, pattern), function()
      assert.equal(count, firings(pattern))
    end)
  end
end)
