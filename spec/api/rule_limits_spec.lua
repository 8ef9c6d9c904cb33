local toolchain = require "spec.support.toolchain"

local function doubling(levels, define, base, step)
  local lines = { ('%s "d0(x)" "%s"'):format(define, base) }
  for level = 1, levels do
    local inner = ("d%d(x)"):format(level - 1)
    lines[#lines + 1] = ('%s "d%d(x)" "%s"'):format(define, level, step:format(inner, inner))
  end
  return table.concat(lines, "\n")
end

local function rule(text)
  return ('\nrule "r" [[ %s ]]'):format(text)
end

local function nested(depth, opening, inner, closing)
  return opening:rep(depth) .. inner .. closing:rep(depth)
end

local function tree(op, depth, name)
  if depth == 0 then return name end
  return ("%s(%s, %s)"):format(op, tree(op, depth - 1, name .. 0), tree(op, depth - 1, name .. 1))
end

describe("a script past a limit is refused, in bounded memory:", function()
  for what, script in pairs {
    ["a long text"] = rule((" "):rep(70000) .. "add(x, 0) => x"),
    ["a deep pattern"] = rule(nested(5000, "abs(", "x", ")") .. " => x"),
    ["a deep result"] = rule("abs(x) => " .. nested(5000, "abs(", "x", ")")),
    ["a deep guard"] = rule("abs(x) when " .. nested(20000, "(", "true", ")") .. " => x"),
    ["a long sum"] = rule("shl(x, #c) when " .. ("c+"):rep(20000) .. "c == 1 => x"),
    ["many captures"] = ('walker "r" { on = "%s", run = print }'):format(tree("sub", 7, "x")),
    ["many choices"] = rule(nested(30, "add(_, ", "x", ")") .. " => x"),
    ["guards that double"] = doubling(60, "define", "width(x)", "%s + %s")
      .. rule "abs(x) when d60(x) == 1 => x",
    ["patterns that double"] = doubling(60, "define.pattern", "abs(x)", "sub(%s, %s)")
      .. rule "d60(x) => x",
    ["a define that calls itself"] = 'define "f(x)" "f(x)"' .. rule "abs(x) when f(x) => x",
  } do
    it(what, function()
      local cap = toolchain.sanitizers and "" or "ulimit -v 2000000; "
      local line = cap .. 'exec "$0" rules r -s "$1"'
      local path = toolchain.file(".lua", script)
      local result = toolchain.try { "sh", "-c", line, toolchain.build .. "/bin/ldag", path }
      assert.equal(1, result.status)
      assert.equal(path, result.errors:match "^(.-):%d+:%d+: [^\n]*\n$", result.errors)
    end)
  end
end)
