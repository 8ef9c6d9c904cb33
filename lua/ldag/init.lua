-- The public face of the package. All that is not needed to compile IR loads on first use, since
-- start-up is a good part of compiling a small file.

local backend = require "ldag.backend"
local core = require "ldag.core"

---@class ldag
---@field struct fun(fields: ldag.StructField[], options?: { packed: boolean }): ldag.Layout
---@field union fun(fields: ldag.StructField[], options?: { packed: boolean }): ldag.Layout
---@field array fun(element: ldag.TypeSpelling, count: integer): ldag.Layout
---@field buffer fun(contents: integer|string): ldag.Pointer new memory: that many zeros, or a copy
---@field address fun(code: ldag.Code, name: string): ldag.Pointer of a function or a variable
---@field run fun(code: ldag.Code, arguments: string[]): integer?, string? calls `main`
---@field program fun(): ldag.Code empty, for `module:jit { into = program }`
---@field callback fun(action: function, result?: ldag.TypeSpelling, parameters?: ldag.TypeSpelling[]): ldag.Pointer
---@field callable fun(address: any, result?: ldag.TypeSpelling, parameters?: ldag.TypeSpelling[]): function
---@field poison userdata what the interpreter takes and gives for poison
local ldag = {
  version = "0.1.0",
  ---The names of the targets that were built in.
  targets = core.targets,
  ---The target whose code this machine runs, if there is one.
  host = core.host,
  new = backend.new,
}

---@class ldag.Pattern
---@field private text string
---@field private compiled string
local Pattern = { __name = "ldag.pattern" }
Pattern.__index = Pattern

---Runs the C matcher on one node.
---@param node ldag.Node
---@return ldag.Captures? captures
function Pattern:match(node)
  if getmetatable(node) ~= "ldag.node" then error("match takes a node", 2) end
  return core.rules_match(self.compiled, node)
end

---@return string
function Pattern:__tostring()
  return self.text
end

---Compiles a pattern, with any `local` and `when` clauses. A mistake in it is an error.
---@param text string
---@param target? string whose instructions it names; by default, any that has them
---@return ldag.Pattern
function ldag.pattern(text, target)
  if type(text) ~= "string" then error("a pattern is a string, not a " .. type(text), 2) end
  local found = type(target) == "string" and core.find_target(target) or nil
  if target ~= nil and not found then error(("unknown target '%s'"):format(target), 2) end
  local compiled, problem = require("ldag.rules").pattern(text, found)
  if not compiled then error(problem, 2) end
  return setmetatable({ text = text, compiled = compiled }, Pattern)
end

return setmetatable(ldag, {
  __index = function(_, name)
    return require("ldag.embed").exports[name]
  end,
})
