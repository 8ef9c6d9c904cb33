-- Every target-independent operation, listed once. The C enumeration, the type rules, the rule
-- language and the builder all derive from this list.
local words = require "ldag.words"

-- A type rule is "OPERAND, ... -> RESULT", and perhaps "; RELATION". The last operand stands for any
-- that follow, which must have its very type. Each place is a lane, alone if it is a scalar:
--
--   i64, ptr, void      that type; once types are legal, `ptr` is i64
--   Int, Float, Value   any integer, any float, either or a pointer; the same word is the same type
--   Ordinal             an integer or a pointer
--   Truth               i1; in a vector any integer, where true is all ones
--   Any                 any type at all
--   Int2=i64            another integer, which is i64 where nothing says otherwise
--   Value+              the same, or once types are legal an i32 that carries a narrower integer
--   n x Int, m x Int    a scalar or a vector; the same letter is the same number of lanes
--   v x Int, w x Int    a vector
--   n? x Int            that many lanes, or a scalar
--
-- A typing is a class of operations. It gives them their rule, unless they state one as `types`.
---@enum (key) ldag.Typing
local typings = {
  leaf = "-> n x Any",
  address = "n x Value -> ptr",
  integer = "n x Int -> n x Int",
  float = "n x Float -> n x Float",
  same = "n x Value -> n x Value",
  compare = "n x Ordinal -> n x Truth",
  float_compare = "n x Float -> n x Truth",
  overflow = "n x Int -> n x i1",
  select = "n? x Truth, n x Value -> n x Value",
  extend = "n x Int2 -> n x Int; widens",
  truncate = "n x Int2 -> n x Int; narrows",
  float_extend = "n x Float2=float -> n x Float=double; widens",
  float_truncate = "n x Float2=double -> n x Float=float; narrows",
  to_float = "n x Int -> n x Float",
  from_float = "n x Float -> n x Int",
  to_pointer = "n x Int -> n x ptr",
  from_pointer = "n x ptr -> n x Int=i64",
  bitcast = "m x Value2 -> n x Value; keeps_size",
  ptradd = "n x ptr, n x i64 -> n x ptr",
  load = "ptr -> n x Value",
  store = "n x Value, ptr -> void",
  atomic = "ptr, n x Value -> n x Value",
  masked_load = "ptr, v x i1, v x Value -> v x Value",
  extract = "v x Value, Int=i64 -> Value+",
  insert = "v x Value, Value+, Int=i64 -> v x Value",
  shuffle = "w x Value, w x Value, v x i32 -> v x Value",
  lanes = "Value+ -> v x Value",
  concat = "w x Value -> v x Value; joins",
  reduce = "v x Int -> Int+",
  branch = "i1 -> void",
  operand = "n x Any=i64 -> operand",
  -- Without `types`, a signature or the calling convention decides.
  other = false,
}

---@class ldag.Opcode
---@field name string
---@field code integer its value in C
---@field operands integer how many; -1 for any number
---@field typing ldag.Typing
---@field types? string its type rule, which type_rules.lua reads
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
  ---What the result, `to`, has to do with the first operand, `from`, of `count`. A test is both Lua
  ---and, but for `and`, C.
  relations = {
    widens = { test = "to.bits >= from.bits", complaint = "it cannot make a value narrower" },
    narrows = { test = "to.bits <= from.bits", complaint = "it cannot make a value wider" },
    keeps_size = {
      test = "to.bits * to.lanes == from.bits * from.lanes and to.is_pointer == from.is_pointer",
      complaint = "it must keep the size, and cannot make or unmake a pointer",
    },
    joins = {
      test = "to.lanes == count * from.lanes",
      complaint = "the operands' lanes must add up to the result's",
    },
    swaps_bytes = { test = "to.bits % 16 == 0", complaint = "it needs a multiple of 16 bits" },
  },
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
---@param typing ldag.Typing|string or, for the typing "other", a type rule
---@param flags? string
---@param properties? table
local function declare(names, operands, typing, flags, properties)
  for _, name in ipairs(words(names)) do
    local opcode = { name = name, code = #opcodes.list, operands = operands, typing = typing }
    opcode.flags, opcode.types = words(flags or ""), typings[typing] or nil
    if typings[typing] == nil then
      opcode.typing, opcode.types = "other", typing
    end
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
local each_lane = "Value+ -> v x Value; joins"
-- Lanes that are `const`, `undef` or `poison`, and not all the same.
declare("const_vector", -1, "lanes", nil, { floating = true, types = each_lane })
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
declare("ctpop bitreverse", 1, "integer")
declare("bswap", 1, "integer", nil, { types = typings.integer .. "; swaps_bytes" })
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
-- An atomic access of 16 bytes reaches selection as this or a `cmpxchg`, of a vector of two words.
declare("atomic_load", 1, "ptr -> v x Value", ordered, atomic)
-- Only the ordering of its access counts. `barrier` orders memory for the compiler alone.
declare("fence", 0, "-> void", "atomic", atomic)
declare("barrier", 0, "-> void", nil, effect)
-- A barrier that gives back its operand, of which nothing is then known.
declare("asm_operand", 1, "i64 -> i64", nil, effect)
-- (destination, source or byte, size), with the alignment that both addresses have.
declare("memcpy memmove", 3, "ptr, ptr, i64 -> void", "volatile", atomic)
declare("memset", 3, "ptr, i8, i64 -> void", "volatile", atomic)
-- (address, mask, value of the lanes left out), which is not extended.
local masked = { reads = true, attribute = "access" }
declare("masked_load masked_zload masked_sload masked_xload", 3, "masked_load", nil, masked)
declare("gather zgather sgather xgather", 3, "masked_load", nil, {
  reads = true,
  attribute = "access",
  types = "v x ptr, v x i1, v x Value -> v x Value",
})

declare("extractelement", 2, "extract", nil, { aliases = { "extract" } })
declare("insertelement", 3, "insert", nil, { aliases = { "insert" } })
-- The mask, which is last, is a constant.
declare("shufflevector", 3, "shuffle", nil, { aliases = { "shuffle" } })
declare("splat scalar_to_vector", 1, "lanes")
declare("build_vector", -1, "lanes", nil, { types = each_lane })
declare("concat", -1, "concat")
declare("reduce_add reduce_mul reduce_and reduce_or reduce_xor", 1, "reduce")
declare("reduce_smin reduce_smax reduce_umin reduce_umax", 1, "reduce")
-- The top bit of each lane of a legal vector, the first lowest. Only lowering makes it.
declare("lane_signs", 1, "v x Value -> i32")
-- The operand times the scale of scalable vectors, which is 1 on every target.
declare("vscale", 1, "integer")

-- (callee, a value per argument part); the attribute is the signature.
declare("call", -1, "other", "tail", effect)
-- (symbol, argument...): an intrinsic of which only rules know the meaning. The first kind depends on
-- its operands alone, and has a node for each of its results.
declare("intrinsic", -1, "other", nil, { attribute = "index" })
declare("intrinsic_effect", -1, "other", nil, { effect = true, attribute = "index" })
-- (address of a `va_list`), and (destination, source).
declare("va_start", 1, "ptr -> void", nil, effect)
declare("va_copy", 2, "ptr, ptr -> void", nil, effect)
-- (bytes); the alignment is that of its access.
declare("dynamic_alloca", 1, "i64 -> ptr", nil, atomic)
-- (address of a slot). A slot that has a start holds a value only from there to an end, and may
-- share its room outside. Each is like a store of `undef` to all of it, and makes no code.
declare("lifetime_start lifetime_end", 1, "ptr -> void", nil, effect)
declare("stacksave", 0, "address", nil, effect)
declare("stackrestore", 1, "ptr -> void", nil, effect)
-- Of the running function.
declare("frameaddress returnaddress", 0, "address", nil, pinned)
-- What the stack protector checks.
declare("stack_guard", 0, "-> i64", nil, effect)
-- (address, 1 for a write, locality from 0 to 3, 1 for data): a hint, with constants.
declare("prefetch", 4, "ptr, i32 -> void", nil, effect)
declare("trap debugtrap", 0, "-> void", nil, effect)

-- Successors belong to the block. `br` goes to the first if its operand holds, else to the second.
declare("jump unreachable", 0, "-> void", nil, terminator)
declare("br", 1, "branch", nil, terminator)
-- (value, constant...): successor 0 is the default, and successor n belongs to operand n.
declare("switch", -1, "Int -> void", nil, terminator)
-- (index, known to be in range); the attribute names one of the function's jump tables.
declare("jump_table", 1, "i64 -> void", nil, terminator)
declare("indirectbr", 1, "ptr -> void", nil, terminator)
-- A value per result part.
declare("ret", -1, "other", nil, terminator)

-- Exceptions: see core/graph/invoke.h. `invoke` follows a call, and goes to its second successor if that
-- unwinds. `landing_pad` has clauses as operands, and gives the exception. `exception_selector` follows
-- it, and equals the `exception_type_id` of the type that is caught.
declare("invoke", 0, "-> void", nil, terminator)
declare("landing_pad", -1, "other", nil, effect)
declare("exception_selector", 0, "-> i32", nil, pinned)
declare("exception_type_id", 1, "ptr -> i32")
-- (exception, selector): unwinding goes on in the caller.
declare("resume", 2, "ptr, i32 -> void", nil, terminator)

-- (rounds, where 0 is 2^64) sets the count register. `br_count` takes one from it, and goes to the
-- first successor unless that leaves 0. Only the pass `count-loops` makes them.
declare("set_count", 1, "i64 -> void", nil, effect)
declare("br_count", 0, "-> void", nil, terminator)

-- Made by a calling convention: see core/target/convention.h.
declare("abi_call abi_assembly", -1, "other", nil, effect)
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
mark("site", "abi_call abi_assembly abi_tail_call abi_return")
-- A script makes it through a method of its own, or not at all.
mark(
  "internal",
  [[parameter call_result phi call ret jump switch jump_table indirectbr va_start lane_signs abi_call
    abi_tail_call abi_return abi_incoming move_register swap_registers spill_register
    reload_register abi_assembly invoke landing_pad exception_selector exception_type_id resume
    atomic_load intrinsic intrinsic_effect set_count br_count]]
)
-- Only nodes of these kinds may come between it and the top of its block, or its call.
mark("leading", "phi parameter call_result abi_incoming landing_pad exception_selector")
mark("intrinsic", "intrinsic intrinsic_effect")
mark("marker", "lifetime_start lifetime_end")
mark("signed_order", "slt sle sgt sge")
mark("unsigned_order", "ult ule ugt uge")

for _, order in ipairs { "lt", "le", "gt", "ge" } do
  opcodes.by_name["s" .. order].other_sign = "u" .. order
  opcodes.by_name["u" .. order].other_sign = "s" .. order
end

return opcodes
