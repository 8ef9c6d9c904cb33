---@meta
-- The objects of a graph. Those that a walker, a pass or a visitor gets are stale once it returns.

---What a pattern bound: `x` and `#c` give nodes, and a `local` gives a number.
---@alias ldag.Captures table<string, any>

---A node, or a constant whose type follows from its place.
---@alias ldag.NodeOrConstant ldag.Node|number|boolean

---The same, a list of lanes, or a symbol or a function of the builder for its address.
---@alias ldag.Operand ldag.NodeOrConstant|ldag.Symbol|ldag.Graph|table

---`node[i]` is operand `i`, from 1, and `#node` is their number.
---@class ldag.Node
---@field [integer] ldag.Node
---@field op string such as "add", or "$rlwinm" for a selected instruction
---@field type string as LLVM spells it; after selection, a register class
---@field block ldag.GraphBlock nil for a constant or an address
---@field id integer its number in traces and dumps
---@field bits? integer of one lane in memory, or of `sext_inreg`
---@field align? integer of an access, in bytes
---@field ordering? integer of an access; 0 unless it is atomic
---@field index? integer of a parameter or a call's result, from 0
---@field symbol? string of a global's address
---@field callee? string of a call that names its function
---@field plain boolean an access that is neither volatile nor atomic
---@field reads boolean
---@field effect boolean
---@field nuw boolean
---@field nsw boolean
---@field exact boolean
---@field disjoint boolean
---@field nneg boolean
---@field zero_poison boolean
---@field volatile boolean
---@field atomic boolean
---@field nnan boolean
---@field ninf boolean
---@field nsz boolean
---@field arcp boolean
---@field contract boolean
---@field afn boolean
---@field reassoc boolean
---@field tail boolean
---@field must_tail boolean a call that has to become a jump
---@field pad? ldag.GraphBlock where a call unwinds to
---@operator len: integer
local Node = {}

---An entry for each use. The list also works as an iterator.
---@return ldag.Node[]
function Node:users() end

---@return integer
function Node:uses() end

---@return string? file nil if it has no source line
---@return integer line
---@return integer column
function Node:location() end

---The value of an integer constant or splat, if 64 bits can hold it.
---@return integer?
function Node:signed() end

---The same, zero-extended. From 2^63 up it wraps around, so compare with `math.ult`.
---@return integer?
function Node:unsigned() end

---@return number?
function Node:float() end

---Of a constant, a `splat` or a `build_vector`.
---@param index integer from 0
---@return ldag.Node?
function Node:lane(index) end

---The nearest effect before the node in its block.
---@return ldag.Node?
function Node:previous_effect() end

---The same, if that is a store.
---@return ldag.Node?
function Node:previous_store() end

---For a plain load or store: the last store that may write its bytes, on every path to it.
---@return ldag.Node?
function Node:reaching_store() end

---The slot, variable, parameter or allocation that this pointer points into, if that is known.
---@return ldag.Node?
function Node:object() end

---False if only pointers that are made from this one's object can reach it.
---@return boolean
function Node:escapes() end

---@param access ldag.Node
---@return boolean
function Node:may_write(access) end

---@param access ldag.Node
---@return boolean
function Node:may_read(access) end

---Whether it comes before `other` on every path.
---@param other ldag.Node
---@return boolean
function Node:dominates(other) end

---What the branches above a place say of this condition; nil if they do not decide it.
---@param place? ldag.Node|ldag.GraphBlock by default, its own
---@return boolean?
function Node:implied(place) end

---@return integer mask
function Node:known_zero() end

---@return integer mask
function Node:known_one() end

---@return integer
function Node:sign_bits() end

---@return boolean
function Node:well_defined() end

---@return boolean
function Node:is_constant() end

---Of one lane; nil for a selected value.
---@return integer
function Node:width() end

---@return integer
function Node:lanes() end

---In the notation of the rule language, like `tostring`.
---@param depth? integer how many levels to show; 3 by default
---@return string
function Node:describe(depth) end

---@class ldag.GraphBlock
---@field id integer
---@field loop_depth integer
---@field loop? ldag.Loop the innermost one around it
---@field dominator? ldag.GraphBlock the nearest
---@field cold boolean
---@field terminator ldag.Node nil while it is unfinished
local Block = {}

---@return ldag.Node[]
function Block:nodes() end

---@param most? integer
---@return ldag.Node[]
function Block:phis(most) end

---In the order of a phi's operands.
---@return ldag.GraphBlock[]
function Block:predecessors() end

---@return ldag.GraphBlock[]
function Block:successors() end

---@param other ldag.GraphBlock
---@return boolean
function Block:dominates(other) end

---A natural loop: its header dominates it.
---@class ldag.Loop
---@field header ldag.GraphBlock
---@field depth integer from 1
---@field parent? ldag.Loop
local Loop = {}

---@param member ldag.GraphBlock|ldag.Node
---@return boolean
function Loop:contains(member) end

---The header first, and each block before those that it dominates.
---@return ldag.GraphBlock[]
function Loop:blocks() end

---Its blocks that go back to the header.
---@return ldag.GraphBlock[]
function Loop:latches() end

---The blocks outside to which it goes.
---@return ldag.GraphBlock[]
function Loop:exits() end

---The one block through which it is entered, which is made if need be.
---@return ldag.GraphBlock
function Loop:preheader() end

---@class ldag.Variable
---@field type string
---@field address ldag.Node

---Flags such as `nuw = true`, and these.
---@class ldag.Attributes
---@field [string] any
---@field from? ldag.Node|ldag.Node[] the accesses that a new one replaces
---@field offset? integer bytes into the first of them
---@field bits? integer
---@field align? integer
---@field ordering? string such as "acquire"
---@field swap? boolean a branch exchanges the two successors

---Operands in order. A string among them is the result's type, and a table holds attributes.
---@alias ldag.Constructor fun(graph: ldag.Graph, ...: ldag.Operand|ldag.TypeSpelling|ldag.Attributes): ldag.Node

---Has a constructor for each opcode, such as `graph:add(x, 1)`, and for each `$instruction`.
---@class ldag.Graph
---@field [string] ldag.Constructor
---@field name string of the function
---@field line integer of its definition
---@field target string
---@field phase string
---@field big_endian boolean
---@field early boolean
---@field late boolean
---@field root ldag.Node the node that the walker's pattern matched
---@field module ldag.Module
---@field current ldag.GraphBlock the block that new nodes go to
---@field is_built boolean it is a function of the builder, which has the next two
---@field signature? ldag.Signature
---@field result_address? ldag.Node where a struct that is returned in memory goes
---@field next_id integer the `id` that the next node will get
local Graph = {}

---@return ldag.GraphBlock[]
function Graph:blocks() end

---@return ldag.Node[]
function Graph:nodes() end

---@param op string
---@param ... ldag.NodeOrConstant|string|ldag.Attributes
---@return ldag.Node
function Graph:make(op, ...) end

---@param type string
---@param value any a lane, or the whole, may be "undef" or "poison"; a wide integer may be "0x..."
---@return ldag.Node
function Graph:const(type, value) end

---@param type string
---@return ldag.Node
function Graph:undef(type) end

---@param type string
---@return ldag.Node
function Graph:poison(type) end

---Outer ones first.
---@return ldag.Loop[]
function Graph:loops() end

---By part, from 1. A graph that cannot be changed at once lacks those that are unused.
---@return ldag.Node[]
function Graph:parameters() end

---A variable, which has the type of its first value. A type may come first, for a constant.
---@param ... string|ldag.Operand
---@return ldag.Variable
function Graph:var(...) end

---@param variable ldag.Variable
---@return ldag.Node
function Graph:get(variable) end

---@param variable ldag.Variable
---@param value ldag.Operand
function Graph:set(variable, value) end

---@param node ldag.Node without users
function Graph:remove(node) end

---Moves a load or a pure node to where new nodes go.
---@param node ldag.Node
function Graph:move(node) end

---@param node ldag.Node
---@param position integer from 1
---@param value ldag.Operand
function Graph:set_operand(node, position, value) end

---@param call ldag.Node
function Graph:inline(call) end

---A new block, which is empty until it is entered.
---@param options? { cold: boolean }|string
---@return ldag.GraphBlock
function Graph:block(options) end

---From now on nodes go to this unfinished block. Gives the one that was current.
---@param block ldag.GraphBlock
---@return ldag.GraphBlock
function Graph:enter(block) end

---Whether the current block has just got its terminator.
---@return boolean
function Graph:ended() end

---Marks what the builder makes next.
---@param file string
---@param line integer
---@param column? integer
function Graph:location(file, line, column) end

function Graph:begin_scope() end

function Graph:end_scope() end

---@param block ldag.GraphBlock
function Graph:jump(block) end

---`br(block)`, or `br(condition, if_true, if_false)`. A walker's new root has no blocks.
---@param ... ldag.Operand|ldag.GraphBlock
---@return ldag.Node
function Graph:br(...) end

---@param value ldag.Operand
---@param default ldag.GraphBlock
---@param cases table<integer, ldag.GraphBlock>
function Graph:switch(value, default, cases) end

---@param block ldag.GraphBlock
---@return ldag.Node
function Graph:block_address(block) end

---@param address ldag.Operand
---@param blocks ldag.GraphBlock[] every block that the address may be of
function Graph:indirectbr(address, blocks) end

---@class ldag.PadOptions
---@field personality? ldag.Operand
---@field cleanup? boolean
---@field catch? ldag.Operand[] symbols of types, or 0 for any
---@field filter? ldag.Operand[]

---@param options ldag.PadOptions
---@return ldag.GraphBlock pad
---@return ldag.Node exception
---@return ldag.Node selector
function Graph:landing_pad(options) end

---Later calls unwind to the pad, or without one out of the function.
---@param pad? ldag.GraphBlock
---@return ldag.GraphBlock? before
function Graph:unwind_to(pad) end

---@param type ldag.Operand
---@return ldag.Node
function Graph:exception_type_id(type) end

---@param exception ldag.Operand
---@param selector ldag.Operand
function Graph:resume(exception, selector) end

---@param block ldag.GraphBlock
---@param old ldag.GraphBlock one of its successors
---@param new ldag.GraphBlock
function Graph:redirect(block, old, new) end

---Gives a new block that begins with the node, or that lies on the edge from a block to `successor`.
---@param place? ldag.Node|ldag.GraphBlock by default, where new nodes go
---@param successor? ldag.GraphBlock
---@return ldag.GraphBlock
function Graph:split(place, successor) end

---@param blocks ldag.GraphBlock[]
---@return table copies of each block and each of their nodes
function Graph:clone(blocks) end

---@param phi ldag.Node
---@param predecessor ldag.GraphBlock
---@param value ldag.Operand
function Graph:incoming(phi, predecessor, value) end

---@param value ldag.Node
---@return ldag.Node
function Graph:bnot(value) end

---Extends, truncates or does nothing.
---@param extension "zext"|"sext"|"aext"
---@param value ldag.Node
---@param type string
---@return ldag.Node
function Graph:resize(extension, value, type) end

---All users of `old` use `value`; in a walker, once it returns.
---@param old ldag.Node
---@param value ldag.NodeOrConstant
function Graph:replace(old, value) end

---What will happen when the walker returns, its own result aside; nothing once it edits at once.
---@return table<ldag.Node, ldag.Node> replacements from old to new
---@return ldag.Node[] stores that new ones replace
function Graph:changes() end

---@param block ldag.GraphBlock
---@param type string
---@param values? ldag.NodeOrConstant[] one for each predecessor; or give them later, to `fill`
---@return ldag.Node
---@overload fun(graph: ldag.Graph, block: ldag.GraphBlock, values: ldag.NodeOrConstant[]): ldag.Node
function Graph:phi(block, type, values) end

---@param phi ldag.Node
---@param values ldag.NodeOrConstant[]
function Graph:fill(phi, values) end

---From now on, nodes go at the end of the block, or before the node, or else before the root.
---@param place? ldag.GraphBlock|ldag.Node
---@return ldag.Graph
function Graph:at(place) end

---@param node ldag.Node
---@return ldag.Graph
function Graph:after(node) end

---How many bytes `to` is after `from`, if that is known. Both are accesses, or both addresses.
---@param from ldag.Node
---@param to ldag.Node
---@return integer?
function Graph:distance(from, to) end

---@param first ldag.Node
---@param second ldag.Node
---@return boolean
function Graph:may_alias(first, second) end

---@param op string
---@param type string
---@param second? string
---@return boolean
function Graph:legal(op, type, second) end

---@param op string
---@param from string
---@param to string
---@return boolean
function Graph:free(op, from, to) end

---@param name string
---@return boolean
function Graph:cpu(name) end

---@param name string
---@return boolean
function Graph:feature(name) end

---@param name string
---@return boolean
function Graph:feature(name) end
