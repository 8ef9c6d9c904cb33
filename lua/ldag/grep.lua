-- Where a pattern occurs in some files.
local inputs = require "ldag.inputs"
local ldag = require "ldag"

---@class ldag.GrepOptions: ldag.BatchOptions
---@field after? ldag.Step by default "promote", or "peephole" if the pattern names an instruction
---@field func? string the one function to search

---@class ldag.GrepResult
---@field file string
---@field problem? string in place of the matches
---@field matches { func: string, line: integer, loop_depth: integer, node: string, source?: string }[]

---@param backend ldag.Backend
---@param text string
---@param given ldag.Input[]
---@param options ldag.GrepOptions
---@return ldag.GrepResult[]?, string?
return function(backend, text, given, options)
  local is_valid, mistake = pcall(ldag.pattern, text, backend.target)
  if not is_valid then return nil, tostring(mistake) end
  local step = options.after or text:find "%$" and "peephole" or "promote"
  return inputs.map(inputs.expand(given), options, function(file)
    local module, problem = inputs.module(backend, file)
    if not module then return nil, problem end
    local compiled, pattern = pcall(ldag.pattern, text, module.target)
    if not compiled then return nil, tostring(pattern) end
    local matches = {}
    local visited, failure = module:visit(step, function(graph)
      for _, node in ipairs((options.func or graph.name) == graph.name and graph:nodes() or {}) do
        if pattern:match(node) then
          local match = { func = graph.name, line = graph.line, node = tostring(node) }
          match.source = require("ldag.trace").source_of(node)
          matches[#matches + 1], match.loop_depth = match, node.block.loop_depth
        end
      end
    end)
    return visited and { matches = matches }, failure
  end)
end
