-- `ldag grep`: where a pattern occurs, and how often.

local check = require("ldag.cli.failure").check
local ldag = require "ldag"
local session = require "ldag.cli.session"

---@param options table
---@param module ldag.Module
---@param path string
---@return string[] lines, integer functions
local function search(options, module, path)
  local compiled, pattern = pcall(ldag.pattern, options.pattern, module.target)
  check(compiled, tostring(pattern))
  local step = options.after or options.pattern:find "%$" and "peephole" or "promote"
  local lines, functions = {}, 0
  check(module:visit(step, function(graph)
    if options["function"] and graph.name ~= options["function"] then return end
    local before = #lines
    for _, node in ipairs(graph:nodes()) do
      if pattern:match(node) then
        local depth = node.block.loop_depth
        local loop = depth > 0 and (" (loop depth %d)"):format(depth) or ""
        lines[#lines + 1] = ("%s:%d: @%s%s: %s\n"):format(path, graph.line, graph.name, loop, node)
      end
    end
    if #lines > before then functions = functions + 1 end
  end))
  return lines, functions
end

---@param options table
return function(options)
  local backend = session.backend(options)
  local matches, functions = 0, 0
  for _, path in ipairs(options.input) do
    local lines, found_in = search(options, session.module(options, backend, path), path)
    session.write(nil, options.count and ("%s: %d\n"):format(path, #lines) or table.concat(lines))
    matches, functions = matches + #lines, functions + found_in
  end
  local total = session.counted(matches, "match", "matches")
  session.write(nil, ("%s in %s\n"):format(total, session.counted(functions, "function")))
  session.report(options, backend)
end
