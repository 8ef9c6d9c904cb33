---@meta
-- The typed tree of a rule. The checker makes it, and both the matcher's bytecode and the prover's
-- formula come from it. Defines are expanded, names are resolved, `bnot` and `?` are spelled out,
-- and every conversion and every result's type is explicit. Fields not listed here are the checker's.

---@alias ldag.Sort "value"|"number"|"boolean"|"type"|"opcode"

---@class ldag.Variable
---@field name string not unique, since defines have names of their own
---@field sort ldag.Sort
---@field visible? boolean the rule's own text names it
---@field constant? boolean bound by `#c`
---@field opcodes? ldag.Opcode[]|false all that it can have; false or nil if that is not known
---@field phi? ldag.Variable the phi that it was found through; a result may use it only if it has one value throughout that phi's block
---@field result_uses? integer above 1, it does not match `undef`
---@field [string] any

---@class ldag.RuleTree
---@field root ldag.Variable
---@field pattern ldag.Pattern
---@field clauses ldag.Clause[] in order
---@field planned ldag.Clause[] the `let`s of new nodes, which are made in order after all clauses
---@field replacements { old: ldag.Variable, value?: ldag.Expression }[] the root's is first; no value removes it
---@field captures ldag.Variable[] what a walker is given
---@field source ldag.Source

---@class ldag.Clause
---@field kind "when"|"let"|"match"
---@field condition? ldag.Expression
---@field variable? ldag.Variable
---@field pattern? ldag.Pattern
---@field value? ldag.Expression

---@alias ldag.PatternKind
---| "any"
---| "constant"     # an integer constant or splat
---| "integer"      # the literal `value`, as signed or unsigned; a pointer too
---| "float"        # exactly the double `value`
---| "leaf"         # one of `opcodes`, whatever its operands
---| "operation"    # one of `opcodes`, or that of `opcode_of`, with `flags`; it is `node`, if given, in `clauses`; then `operands`, and more if `open`
---| "either"       # `alternatives`
---| "bind"         # `pattern`, as `variable`; if `repeated` the same node, or `by_value` an equal number
---| "typed"        # `pattern`, of one of `types`, where a scalar speaks of one lane
---| "one_use"      # `pattern`
---| "guarded"      # `pattern`, and then `clauses`

---@class ldag.Pattern
---@field kind ldag.PatternKind
---@field [string] any

---Where a part of an expression has no answer, the rule does not match. `and`, `or` and
---`conditional` evaluate only what they need.
---@alias ldag.ExpressionKind
---| "literal"     # `value`: a boolean, a type's word, an opcode's code, or an integer; if `high` is there, `value` is the low half
---| "variable"    # `variable`
---| "call"        # the instruction of core/match/bytecode.h called `name`, in lower case, of `arguments`
---| "compare"     # `left` `operator` `right`, of one sort
---| "and"         # `left`, `right`
---| "or"
---| "not"         # `operand`
---| "conditional" # `condition`, `if_true`, `if_false`
---| "simplify"    # what `operand` reduces to
---| "fold"
---| "constant"    # of `type`: made by the instruction `name` (constant, truth, float, float_of_bits, retype, undefined) from `operand`
---| "resize"      # `operand` at `type`, by the opcode `extension`
---| "copy"        # the node `operand`, with `flags` set or cleared
---| "make"        # a new node: `opcode` (one of `opcodes`), `type`, `operands`, `flags`, `inherit`, `options`, `from`, `library`

---A flag is `{ name, condition }`; `inherit` is a node whose flags the new one has as well.
---`options` maps bits, offset, align, ordering and swap to expressions. A load or store with `from`
---and one operand too few has the address of `from[1]`, plus `offset`.
---@class ldag.Expression
---@field kind ldag.ExpressionKind|string
---@field sort ldag.Sort|string
---@field width? ldag.Expression of a number that carries one
---@field lane? boolean a type that speaks of one lane
---@field [string] any
