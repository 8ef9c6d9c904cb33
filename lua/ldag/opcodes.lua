-- Every target-independent operation, listed once. The C enumeration, the type rules, the rule
-- language and the builder all derive from this list.
local words = require "ldag.words"

---How an operation's types relate. `T` is the result; "same lanes" allows scalars and vectors.
---@alias ldag.Typing
---| "leaf"          # no operands; any type
---| "address"       # a pointer, whatever the operands
---| "integer"       # T is an integer type, and every operand is a T
---| "float"         # T is a float type, and every operand is a T
---| "same"          # every operand is a T
---| "compare"       # two equal integer or pointer types; T has their lanes, of i1 (see below)
---| "float_compare" # the same, for floats
---| "overflow"      # two equal integer types; T has their lanes, of i1
---| "select"        # (condition, T, T); the condition is i1, or a vector with T's lane count
---| "extend"        # integer to integer, same lanes, not narrower
---| "truncate"      # integer to integer, same lanes, not wider
---| "float_extend"
---| "float_truncate"
---| "to_float"
---| "from_float"
---| "to_pointer"
---| "from_pointer"
---| "bitcast"       # equal total size
---| "ptradd"        # (T, i64 lanes); T is a pointer, or i64 once types are legal
---| "load"          # (address)
---| "store"         # (value, address), void
---| "atomic"        # (address, T...)
---| "extract"       # (vector of T, any integer)
---| "insert"        # (T, lane of T, any integer)
---| "shuffle"       # (V, V, constant i32 vector with T's lane count); V has T's lane type
---| "lanes"         # every operand is a lane of T
---| "concat"        # equal vectors whose lanes add up to T's
---| "reduce"        # (vector of T)
---| "masked_load"   # (address or vector of addresses, i1 lanes, T)
---| "branch"        # (i1), void
---| "operand"       # one value of any type; T is `operand`
---| "other"         # checked by whoever makes it

-- A vector compare may also have wider integer lanes, where true is all ones. Only such a mask, or
-- a vector of i1, may steer a vector `select`.

---@class ldag.Opcode
---@field name string
---@field code integer its value in C
---@field operands integer how many; -1 for any number
---@field typing ldag.Typing
---@field flags string[] the flags that it may carry
---@field attribute? "bits"|"index"|"access" what `Node.attribute` holds, where scripts may see it
---@field aliases? string[]
---@field commutative? boolean
---@field swapped? string the compare that gives the same answer with its operands exchanged
---@field inverse? string the compare that gives the opposite answer
---@field other_sign? string the unsigned compare for a signed one, and the reverse
---@field floating? boolean has no block, and is remade at each use
---@field reads? boolean reads memory
---@field effect? boolean makes a new memory state; never shared, moved or dropped
---@field terminator? boolean
---@field pinned? boolean pure, but tied to its place: never shared or moved
---@field [string] any those of `opcodes.properties`

local opcodes = {
  ---@type ldag.Opcode[]
  list = {},
  ---@type table<string, ldag.Opcode> by name and by alias
  by_name = {},
  ---The boolean fields that C can ask for.
  properties = { "floating" },
  ---Bit `n - 1` of `Node.flags` is the flag at index `n`.
  -- stylua: ignore
  flags = {
    "nuw", "nsw", "exact", "disjoint", "nneg", "zero_poison", "volatile", "atomic",
    "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc", "tail",
  },
}

---Declares the operations in `names`, which share everything else.
---@param names string
---@param operands integer
---@param typing ldag.Typing
---@param flags? string
---@param properties? table
local function declare(names, operands, typing, flags, properties)
  for _, name in ipairs(words(names)) do
    local opcode = { name = name, code = #opcodes.list, operands = operands, typing = typing }
    opcode.flags = words(flags or "")
    for key, value in pairs(properties or {}) do
      opcode[key] = value
    end
    table.insert(opcodes.list, opcode)
    opcodes.by_name[name] = opcode
    for _, alias in ipairs(opcode.aliases or {}) do
      opcodes.by_name[alias] = opcode
    end
  end
end

local fast_math = "nnan ninf nsz arcp contract afn reassoc"
local ordered = "volatile atomic"
local commutative, floating = { commutative = true }, { floating = true }
local effect, pinned = { effect = true }, { pinned = true }
local terminator = { effect = true, terminator = true }

-- A removed node, and node 0.
declare("dead", 0, "leaf")

-- `const` is an integer, a float's bits or a pointer; at a vector type it is a splat.
declare("const undef poison", 0, "leaf", nil, floating)
-- Lanes that are `const`, `undef` or `poison`, and not all the same.
declare("const_vector", -1, "lanes", nil, floating)
-- The attribute is the symbol, the stack slot or the block.
declare("global_address frame_slot block_address", 0, "address", nil, floating)
-- The address of a read-only copy of its operand, which is a constant.
declare("pool_address", 1, "address", nil, floating)

-- The index counts the parts of a signature. A call with one result is that value itself.
declare("parameter", 0, "leaf", nil, { pinned = true, attribute = "index" })
declare("call_result", 1, "other", nil, { pinned = true, attribute = "index" })
-- An operand per predecessor, in the order of the block's edges.
declare("phi", -1, "same", nil, pinned)

declare("add mul", 2, "integer", "nuw nsw", commutative)
declare("sub shl", 2, "integer", "nuw nsw")
declare("udiv sdiv lshr ashr", 2, "integer", "exact")
declare("urem srem rotl rotr", 2, "integer")
declare("band bxor", 2, "integer", nil, commutative)
declare("bor", 2, "integer", "disjoint", commutative)
-- `umulh` and `smulh` are the high half of the double-width product.
declare("smin smax umin umax umulh smulh uadd_sat sadd_sat", 2, "integer", nil, commutative)
declare("usub_sat ssub_sat ushl_sat sshl_sat", 2, "integer")
declare("fshl fshr", 3, "integer")
-- With `nsw`, the most negative value gives poison.
declare("abs", 1, "integer", "nsw")
declare("ctlz cttz", 1, "integer", "zero_poison")
declare("ctpop bswap bitreverse", 1, "integer")
declare("sext_inreg", 1, "integer", nil, { attribute = "bits" })
-- The operand, with the promise that it is already extended from `bits`; else poison.
declare("assert_zext assert_sext", 1, "integer", nil, { attribute = "bits" })
-- The second result of LLVM's `*.with.overflow`.
declare("uadd_overflow sadd_overflow umul_overflow smul_overflow", 2, "overflow", nil, commutative)
declare("usub_overflow ssub_overflow", 2, "overflow")

for _, row in ipairs {
  -- name, swapped, inverse
  "eq eq ne",
  "ne ne eq",
  "ult ugt uge",
  "ule uge ugt",
  "ugt ult ule",
  "uge ule ult",
  "slt sgt sge",
  "sle sge sgt",
  "sgt slt sle",
  "sge sle slt",
  "foeq foeq fune",
  "fone fone fueq",
  "folt fogt fuge",
  "fole foge fugt",
  "fogt folt fule",
  "foge fole fult",
  "ford ford funo",
  "fueq fueq fone",
  "fune fune foeq",
  "fult fugt foge",
  "fule fuge fogt",
  "fugt fult fole",
  "fuge fule folt",
  "funo funo ford",
} do
  local name, swapped, inverse = table.unpack(words(row))
  local float, predicate = name:sub(1, 1) == "f", name:sub(2)
  declare(name, 2, float and "float_compare" or "compare", float and fast_math or nil, {
    swapped = swapped,
    inverse = inverse,
    commutative = name == swapped or nil,
    aliases = float and not opcodes.by_name[predicate] and { predicate } or nil,
  })
end

declare("select", 3, "select", fast_math)
declare("freeze", 1, "same")

declare("zext", 1, "extend", "nneg")
declare("sext aext", 1, "extend")
declare("trunc", 1, "truncate", "nuw nsw")
declare("fpext", 1, "float_extend", fast_math)
-- With `exact`, a value that the narrow type cannot hold gives poison.
declare("fptrunc", 1, "float_truncate", "exact " .. fast_math)
declare("sitofp", 1, "to_float")
declare("uitofp", 1, "to_float", "nneg")
declare("fptosi fptoui fptosi_sat fptoui_sat", 1, "from_float")
declare("inttoptr", 1, "to_pointer")
declare("ptrtoint", 1, "from_pointer")
declare("bitcast", 1, "bitcast")
declare("ptradd", 2, "ptradd")

declare("fadd fmul minnum maxnum minimum maximum", 2, "float", fast_math, commutative)
declare("fsub fdiv frem copysign", 2, "float", fast_math)
-- `fmuladd` may round once or twice.
declare("fma fmuladd", 3, "float", fast_math)
declare("fneg fabs sqrt ftrunc round roundeven rint nearbyint", 1, "float", fast_math)
declare("ceil", 1, "float", fast_math, { aliases = { "fceil" } })
declare("floor", 1, "float", fast_math, { aliases = { "ffloor" } })

-- An access holds `bits` per lane in memory: a `load` all of its type, a `store` perhaps fewer.
declare("load zload sload xload fload", 1, "load", ordered, { reads = true, attribute = "access" })
declare("store", 2, "store", ordered, { effect = true, attribute = "access" })
-- These give the old value. With fewer `bits` than the type it is zero-extended, and only the low
-- `bits` of the other operands count. `cmpxchg(address, expected, new)` never fails spuriously.
local atomic = { effect = true, attribute = "access" }
declare("atomic_xchg atomic_add atomic_sub atomic_and atomic_nand", 2, "atomic", ordered, atomic)
declare("atomic_or atomic_xor atomic_smin atomic_smax", 2, "atomic", ordered, atomic)
declare("atomic_umin atomic_umax", 2, "atomic", ordered, atomic)
declare("cmpxchg", 3, "atomic", ordered, atomic)
-- Only the ordering of its access counts. `barrier` orders memory for the compiler alone.
declare("fence", 0, "other", "atomic", atomic)
declare("barrier", 0, "other", nil, effect)
-- A barrier that gives back an i64, of which nothing is then known.
declare("asm_operand", 1, "other", nil, effect)
-- (destination, source or i8, i64 size), with the alignment that both addresses have.
declare("memcpy memmove memset", 3, "other", "volatile", atomic)
-- (address, mask, value of the lanes left out), which is not extended.
local masked = { reads = true, attribute = "access" }
declare("masked_load masked_zload masked_sload masked_xload", 3, "masked_load", nil, masked)
declare("gather zgather sgather xgather", 3, "masked_load", nil, masked)

declare("extractelement", 2, "extract", nil, { aliases = { "extract" } })
declare("insertelement", 3, "insert", nil, { aliases = { "insert" } })
declare("shufflevector", 3, "shuffle", nil, { aliases = { "shuffle" } })
declare("splat scalar_to_vector", 1, "lanes")
declare("build_vector", -1, "lanes")
declare("concat", -1, "concat")
declare("reduce_add reduce_mul reduce_and reduce_or reduce_xor", 1, "reduce")
declare("reduce_smin reduce_smax reduce_umin reduce_umax", 1, "reduce")
-- An i32 with the top bit of each lane of a legal vector, the first lowest. Only lowering makes it.
declare("lane_signs", 1, "other")
-- The operand times the scale of scalable vectors, which is 1 on every target.
declare("vscale", 1, "integer")

-- (callee, a value per argument part); the attribute is the signature.
declare("call", -1, "other", "tail", effect)
-- (address of a `va_list`), and (destination, source).
declare("va_start", 1, "other", nil, effect)
declare("va_copy", 2, "other", nil, effect)
-- (i64 bytes) gives a pointer; the alignment is that of its access.
declare("dynamic_alloca", 1, "other", nil, atomic)
-- (address of a slot). A slot that has a start holds a value only from there to an end, and may
-- share its room outside. Each is like a store of `undef` to all of it, and makes no code.
declare("lifetime_start lifetime_end", 1, "other", nil, effect)
declare("stacksave", 0, "address", nil, effect)
declare("stackrestore", 1, "other", nil, effect)
-- Of the running function.
declare("frameaddress returnaddress", 0, "address", nil, pinned)
-- The i64 that the stack protector checks.
declare("stack_guard", 0, "other", nil, effect)
-- (address, 1 for a write, locality from 0 to 3, 1 for data): a hint, with constant i32s.
declare("prefetch", 4, "other", nil, effect)
declare("trap debugtrap", 0, "other", nil, effect)

-- Successors belong to the block. `br` goes to the first if its operand holds, else to the second.
declare("jump unreachable", 0, "other", nil, terminator)
declare("br", 1, "branch", nil, terminator)
-- (value, constant...): successor 0 is the default, and successor n belongs to operand n.
declare("switch", -1, "other", nil, terminator)
-- (i64 index, known to be in range); the attribute names one of the function's jump tables.
declare("jump_table", 1, "other", nil, terminator)
declare("indirectbr", 1, "other", nil, terminator)
-- A value per result part.
declare("ret", -1, "other", nil, terminator)

-- Made by a calling convention: see core/target/convention.h.
declare("abi_call", -1, "other", nil, effect)
declare("abi_tail_call abi_return", -1, "other", nil, terminator)
declare("abi_incoming", -1, "other", nil, pinned)

-- In a selection rule's result: this value as a memory operand, or as a condition. Further rules
-- select each to a bundle, so that addressing modes and compares are written once for all users.
declare("as_address as_condition", 1, "operand", nil, pinned)

-- Made by the register allocator: see core/target/machine.h.
declare("move_register swap_registers spill_register reload_register", 0, "other")

---Sets a boolean field of the operations in `names`. C asks for it as `opcode_is_PROPERTY(op)`, so
---that nothing depends on the order of the list.
---@param property string
---@param names string
local function mark(property, names)
  table.insert(opcodes.properties, property)
  for _, name in ipairs(words(names)) do
    opcodes.by_name[name][property] = true
  end
end

mark("constant", "const undef poison const_vector")
mark("load", "load zload sload xload fload")
mark("gather", "gather zgather sgather xgather")
-- It changes the type of each lane, or of the whole.
mark(
  "cast",
  [[zext sext aext trunc fpext fptrunc sitofp uitofp fptosi fptoui fptosi_sat fptoui_sat inttoptr
    ptrtoint bitcast]]
)
-- It moves lanes, and computes nothing.
mark(
  "lane_move",
  "extractelement insertelement shufflevector splat scalar_to_vector build_vector concat"
)
-- Its operands are in the places that the calling convention gives.
mark("site", "abi_call abi_tail_call abi_return")
mark("marker", "lifetime_start lifetime_end")
mark("signed_order", "slt sle sgt sge")
mark("unsigned_order", "ult ule ugt uge")

for _, order in ipairs { "lt", "le", "gt", "ge" } do
  opcodes.by_name["s" .. order].other_sign = "u" .. order
  opcodes.by_name["u" .. order].other_sign = "s" .. order
end

return opcodes
