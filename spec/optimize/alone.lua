-- Runs some passes of `-O2` without the others, and says what is left.
local ldag = require "ldag"

local Result = {}
Result.__index = Result

-- How many nodes have this opcode: in all, or at this loop depth.
function Result:count(op, depth)
  local count = 0
  for _, node in ipairs(self.nodes) do
    if node.op == op and (not depth or node.depth == depth) then count = count + 1 end
  end
  return count
end

-- Calls `@f` before and after the passes, and gives the result that both have.
function Result:call(...)
  local results = {}
  for index, pass in ipairs { "read", self.last } do
    local arguments = { ... }
    for place, argument in ipairs(arguments) do
      if type(argument) == "string" then arguments[place] = ldag.buffer(argument) end
    end
    local interpreter <close> = assert(self.module:interpreter { after = pass })
    results[index] = assert(interpreter:call("f", table.unpack(arguments)))
  end
  assert(results[1] == results[2], ("%s became %s"):format(results[1], results[2]))
  return results[2]
end

-- `names` are the passes, in their order. Gives a function from the text of a module to a result.
return function(names, options)
  options = options or {}
  options.optimize, options.verify, options.disable = 2, true, {}
  for _, pass in ipairs(assert(ldag.new()):passes()) do
    local is_wanted = (" %s "):format(names):find((" %s "):format(pass.name), 1, true)
    if pass.level == 2 and not is_wanted then table.insert(options.disable, pass.name) end
  end
  local backend, last = assert(ldag.new(options)), names:match "%S+$"
  return function(text)
    local result = { module = assert(backend:parse(text, "alone.ll")), last = last, nodes = {} }
    assert(result.module:visit(last, function(graph)
      for node in graph:nodes() do
        if graph.name == "f" and node.block then
          table.insert(
            result.nodes,
            { op = node.op, depth = node.block.loop_depth, nsw = node.nsw }
          )
        end
      end
    end))
    return setmetatable(result, Result)
  end
end
