-- Two expressions as the functions @src and @tgt. The second has the parameters of the first.
local expression = require "ldag.spec.expression"
local plain = assert(require("ldag").new { optimize = 0 })

local function function_of(module, name)
  return (assert(module:combine()):match("\ndefine .*"):gsub("@f%(", "@" .. name .. "(", 1))
end

return function(old, new)
  local module, indexes = expression(plain, old)
  local declarations, names = {}, {}
  for name, index in pairs(indexes) do
    names[index] = name
  end
  module:visit("read", function(graph)
    for _, node in ipairs(graph:nodes()) do
      if node.op == "parameter" then
        declarations[node.index + 1] = ("%s<%s>; "):format(
          names[node.index],
          (node.type:gsub("[<>]", ""))
        )
      end
    end
  end)
  local source = function_of(module, "src")
  local target = function_of(expression(plain, table.concat(declarations) .. new), "tgt")
  return source
    .. target:gsub("\ndeclare [^\n]*", function(line)
      return source:find(line, 1, true) and "" or line
    end)
end
