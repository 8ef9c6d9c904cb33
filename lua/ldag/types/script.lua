---@meta
-- What a script has in its environment, besides Lua's own globals.

---@alias ldag.Phase "build"|"early"|"lower"|"late"|"select"|"peephole"

---@class ldag.Walker
---@field on string a pattern, with any `local` and `when` clauses
---@field run fun(graph: ldag.Graph, m: ldag.Captures): ldag.NodeOrConstant?

---`rule "name" [[ pattern when guard => result ]]`
---@param name string
---@return fun(text: string)
function rule(name) end

---`walker "name" { on = pattern, run = function(graph, m) ... end }`
---@param name string
---@return fun(walker: ldag.Walker)
function walker(name) end

---Replaces a rule or a walker, and keeps its place, phase and target.
---@param name string
---@return fun(replacement: string|ldag.Walker)
function override(name) end

---Switches off the rules loaded so far whose names match.
---@param glob string
function disable(glob) end

---Sets the phases of what follows. The default is "early".
---@param ... ldag.Phase
function phase(...) end

---Sets the target of what follows. The default is every target.
---@param name? string
function target(name) end

---`define "name(a, b)" [[ expression ]]`, and `define.pattern "name(x)" [[ pattern ]]`
---@class ldag.Define
---@field pattern fun(heading: string): fun(text: string)
---@overload fun(heading: string): fun(text: string)
define = {}
