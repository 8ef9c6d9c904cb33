---@meta
-- What a script has in its environment, besides Lua's own globals.

---@alias ldag.Phase "build"|"early"|"lower"|"late"|"select"|"peephole"|string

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

---With neither `run` nor `builtin`, a pass is a phase of rules.
---@class ldag.PassDeclaration
---@field after? string
---@field before? string
---@field run? fun(subject: ldag.Graph|ldag.Module, m: ldag.Captures): ldag.NodeOrConstant?
---@field on? string a pattern: `run` is called for each match, with its captures
---@field scope? "function"|"module"
---@field builtin? string
---@field with? table<string, number> the builtin's settings
---@field rules? ldag.Phase[] phases whose rules it runs beside its own
---@field level? 0|1|2 the least value of `optimize` at which it runs
---@field code_only? boolean it does not run where the result is IR
---@field required? boolean it cannot be disabled

---`pass "name" { after = "promote", run = function(graph) ... end }`
---@param name string
---@return fun(pass: ldag.PassDeclaration)
function pass(name) end

---Replaces a rule, a walker or a pass, and keeps its place, phase and target.
---@param name string
---@return fun(replacement: string|ldag.Walker|ldag.PassDeclaration)
function override(name) end

---Adds an instruction to the current target: see doc/target-language.md.
---@param syntax string
---@return fun(body: table)
function instruction(syntax) end

---Switches off the rules and passes loaded so far whose names match.
---@param glob string
function disable(glob) end

---Sets the phases of what follows. The default is "early".
---@param ... ldag.Phase
function phase(...) end

---Sets the target of what follows. The default is every target.
---@param name? string
function target(name) end

---`define "name(a, b)" [[ expression ]]`, and `define.pattern "name(x)" [[ pattern ]]`
---Within a walker or a pass, `define.name(...)` runs one.
---@class ldag.Define
---@field [string] function
---@field pattern fun(heading: string): fun(text: string)
---@overload fun(heading: string): fun(text: string)
define = {}

---`for row in each(TABLE, ...) do ... end` gives what is declared inside the columns as parameters.
---@class ldag.Each
---@field spell fun(name: string): string the name that a declaration would have
---@overload fun(...: string|table): fun(): table<string, any>
each = {}
