-- The instructions on general registers. See declare.lua for the notation.
--
-- A name is the mnemonic, then `_immediate` for a constant operand, `_load` for a source in memory,
-- and `_update` for a destination in memory.
local list, declare = require "ldag.targets.x86-64.declare"()

local flags, commutative = { clobbers_flags = true }, { commutative = true }
local reads, writes = { reads = true }, { writes = true }
local clears_high, remade = { clears_high = true }, { rematerializable = true }

-- Addresses: base + offset, base + offset + (index << shift), and symbol + offset.
declare("based", "operand(base: gpr frame, offset: s31)")
declare("indexed", "operand(base: gpr frame absent, offset: s31, index: gpr, shift: 0..3)")
declare("relative", "operand(symbol: symbol, offset: s24)")

-- Zero is made by `xor`, unless the flags are live.
local constant = [[
  [xor] xorl result, result | [u32] movl value, result | [s32] movq value, result | movabsq value, result
]]
declare("constant", "gpr(value: s64)", constant, remade, { purpose = "constant" })
declare("slot_address", "gpr(slot: gpr frame, offset: s31)", "leaq slot+offset, result", remade)
declare("symbol_address", "gpr(symbol: symbol, offset: s24)", "leaq symbol+offset, result", remade)
declare(
  "got_address",
  "gpr(symbol: symbol)",
  nil,
  remade,
  { template = "load_from_got result, symbol" }
)

for _, name in ipairs { "movzbl", "movzwl", "movsbl", "movswl", "movl", "movsbq", "movswq", "movslq" } do
  local high = { clears_high = name:sub(-1) == "l" }
  declare(name, "gpr(x: gpr memory)", name .. " x, result", high)
  declare(name .. "_load", "gpr(p: address)", name .. " p, result", high, reads)
end
declare("movq_load", "gpr(p: address)", "movq p, result", reads)

for _, width in ipairs { { "b", 8 }, { "w", 16 }, { "l", 32 }, { "q", 64 } } do
  local suffix, bits = table.unpack(width)
  local register_suffix = bits == 64 and "q" or "l"
  local words = { ["#"] = suffix, ["~"] = register_suffix }

  ---In the name and the assembly, `#` is this width's suffix and `~` that of its register type. In
  ---the signature, `imm` is an immediate of this width and `count` a shift count.
  ---@type ldag.x86.Declare
  local function sized(name, signature, assembly, ...)
    local kinds = { imm = "s" .. math.min(bits, 32), count = "1.." .. bits - 1 }
    signature = signature:gsub("%a+", kinds)
    declare(name:gsub("#", suffix), signature, assembly and assembly:gsub("[#~]", words), ...)
  end

  sized("mov#_store", "(x: gpr, p: address)", "mov# x, p", writes)
  sized("mov#_store_immediate", "(c: imm, p: address)", "mov# c, p", writes)
  for _, name in ipairs { "add#", "sub#", "and#", "or#", "xor#" } do
    local update = { reads = true, writes = true, clobbers_flags = true }
    sized(name .. "_update", "(x: gpr, p: address)", name .. " x, p", update)
    sized(name .. "_update_immediate", "(c: imm, p: address)", name .. " c, p", update)
    sized("lock_" .. name, "(x: gpr, p: address)", "lock " .. name .. " x, p", update)
  end
  for _, name in ipairs { "inc#", "dec#", "neg#", "not#" } do
    sized(name .. "_update", "(p: address)", name .. " p", reads, writes, flags)
  end
  for _, name in ipairs { "shl#", "shr#", "sar#" } do
    sized(
      name .. "_update_immediate",
      "(c: count, p: address)",
      name .. " c, p",
      reads,
      writes,
      flags
    )
  end

  sized("cmp#", "flags(x: gpr, y: gpr memory)", "cmp# y, x")
  sized("cmp#_immediate", "flags(x: gpr memory, c: imm)", "cmp# c, x")
  sized("cmp#_load", "flags(x: gpr, p: address)", "cmp# p, x", reads)
  sized("cmp#_load_immediate", "flags(c: imm, p: address)", "cmp# c, p", reads)
  sized("test#", "flags(x: gpr, y: gpr memory)", "test# x, y")
  sized("test#_immediate", "flags(x: gpr memory, c: imm)", "test# c, x")
  sized("test#_load_immediate", "flags(c: imm, p: address)", "test# c, p", reads)

  -- The atomic operations give the old value; a narrow one leaves the other bits as they come.
  local atomic = { reads = true, writes = true, clobbers_flags = true }
  sized("xchg#", "gpr(x: gpr tied, p: address)", "xchg# result, p", atomic)
  sized("xchg#_store", "(x: gpr, p: address)", "mov~ x, scratch; xchg# scratch, p", writes, {
    temporaries = { "gpr" },
  })
  sized("xadd#", "gpr(x: gpr tied, p: address)", "lock xadd# result, p", atomic)
  sized("cmpxchg#", "gpr %rax(old: gpr %rax, new: gpr, p: address)", "lock cmpxchg# new, p", atomic)
  for _, row in ipairs {
    { "and", "and~ x, scratch" },
    { "or", "or~ x, scratch" },
    { "xor", "xor~ x, scratch" },
    { "nand", "and~ x, scratch; not~ scratch" },
    { "smin", "cmp# x, scratch; cmov?~ $g, x, scratch" },
    { "smax", "cmp# x, scratch; cmov?~ $l, x, scratch" },
    { "umin", "cmp# x, scratch; cmov?~ $a, x, scratch" },
    { "umax", "cmp# x, scratch; cmov?~ $b, x, scratch" },
  } do
    local loop = "mov# p, %%rax; label; mov~ %%rax, scratch; %s; lock cmpxchg# scratch, p; j? $ne"
    local needs = { early_clobber = true, temporaries = { "gpr" }, clobbers = { "rax" } }
    sized(
      "fetch_" .. row[1] .. "#",
      "gpr %rax(x: gpr, p: address)",
      loop:format(row[2]),
      atomic,
      needs
    )
  end

  if bits >= 32 then
    local plain = { clears_high = bits == 32 }
    local changes = { clears_high = bits == 32, clobbers_flags = true }
    local tests = { clears_high = bits == 32, clobbers_flags = true, tests_result = bits }

    -- These have three addresses: a move comes first, unless a pass makes them a `lea`.
    local sum = { purpose = "sum" }
    local of_two = [[
      [y] add# x, result | [lea] lea# x+y, result | [x] add# y, result | mov# y, result; add# x, result
    ]]
    local with_constant = [[
      [lea] lea# x+c, result | [inc] inc# result | [dec] dec# result | [x] add# c, result
      | mov# x, result; add# c, result
    ]]
    sized("add#", "gpr(x: gpr, y: gpr memory)", of_two, tests, commutative, sum)
    sized("add#_immediate", "gpr(x: gpr, c: imm)", with_constant, tests, sum)
    sized("add#_load", "gpr(x: gpr tied, p: address)", "add# p, result", tests, reads)
    sized("lea#", "gpr(p: address)", "lea# p, result", plain)
    for _, name in ipairs { "sub#", "and#", "or#", "xor#", "imul#" } do
      local traits, order = name == "imul#" and changes or tests, { commutative = name ~= "sub#" }
      sized(name, "gpr(x: gpr tied, y: gpr memory)", name .. " y, result", traits, order)
      sized(name .. "_load", "gpr(x: gpr tied, p: address)", name .. " p, result", traits, reads)
    end
    for _, name in ipairs { "and#", "or#", "xor#" } do
      sized(name .. "_immediate", "gpr(x: gpr tied, c: imm)", name .. " c, result", tests)
    end
    sized("imul#_immediate", "gpr(x: gpr memory, c: imm)", "imul# c, x, result", changes)
    sized("imul#_load_immediate", "gpr(c: imm, p: address)", "imul# c, p, result", changes, reads)
    sized("neg#", "gpr(x: gpr tied)", "neg# result", tests)
    sized("not#", "gpr(x: gpr tied)", "not# result", plain)
    sized("bswap#", "gpr(x: gpr tied)", "bswap# result", plain)
    sized("abs#", "gpr(x: gpr)", "mov# x, result; neg# result; cmov?# $s, x, result", changes, {
      early_clobber = true,
    })
    local saturate = "sub# y, result; cmov?# $b, z, result"
    sized(
      "sub#_or",
      "gpr(x: gpr tied, y: gpr, z: gpr)",
      saturate,
      changes,
      { early_clobber = true }
    )
    -- Tied, since they would wait for the old value of any other register.
    sized("tzcnt#", "gpr(x: gpr tied)", "tzcnt# result, result", flags)
    sized("bsr#", "gpr(x: gpr tied)", "bsr# result, result", flags)

    for _, name in ipairs { "shl#", "shr#", "sar#", "rol#", "ror#" } do
      local traits = name:sub(1, 1) == "s" and tests or changes
      sized(name, "gpr(x: gpr tied, n: gpr %rcx)", name .. " %cl, result", changes)
      sized(name .. "_immediate", "gpr(x: gpr tied, n: count)", name .. " n, result", traits)
    end
    for _, name in ipairs { "shld#", "shrd#" } do
      sized(name, "gpr(x: gpr tied, y: gpr, n: gpr %rcx)", name .. " %cl, y, result", flags)
      sized(
        name .. "_immediate",
        "gpr(x: gpr tied, y: gpr, n: count)",
        name .. " n, y, result",
        changes
      )
    end
    for _, name in ipairs { "bts#", "btr#" } do
      sized(name, "gpr(x: gpr tied, n: gpr)", name .. " n, result", changes)
    end
    for _, name in ipairs { "bts#", "btr#", "btc#" } do
      sized(name .. "_immediate", "gpr(x: gpr tied, n: count)", name .. " n, result", changes)
    end

    local pair, early = { clobbers = { "rax", "rdx" } }, { early_clobber = true }
    local operands = "(x: gpr %rax, y: gpr memory)"
    local unsigned = "xorl %rdx, %rdx; div# y"
    local signed = (bits == 32 and "cltd" or "cqto") .. "; idiv# y"
    sized("div#", "gpr %rax" .. operands, unsigned, changes, pair, early)
    sized("div#_remainder", "gpr %rdx" .. operands, unsigned, changes, pair, early)
    sized("idiv#", "gpr %rax" .. operands, signed, changes, pair, early)
    sized("idiv#_remainder", "gpr %rdx" .. operands, signed, changes, pair, early)
    sized("mul#_high", "gpr %rdx" .. operands, "mul# y", changes, pair)
    sized("imul#_high", "gpr %rdx" .. operands, "imul# y", changes, pair)

    -- Each of these does the work of two others, whose operands are the same.
    local function joins(result_of, register, ...)
      local also = { ... }
      for index, name in ipairs(also) do
        also[index] = name:gsub("#", suffix)
      end
      return {
        joins = { result_of = (result_of:gsub("#", suffix)), also = also, register = register },
      }
    end
    local tied, low = "gpr(x: gpr tied, y: gpr memory)", "gpr %rax" .. operands
    sized(
      "add#_both",
      tied,
      "add# y, result",
      changes,
      commutative,
      joins("add#", nil, "add#_flags")
    )
    sized(
      "add#_both_immediate",
      "gpr(x: gpr tied, c: imm)",
      "add# c, result",
      changes,
      joins("add#_immediate", nil, "add#_flags_immediate")
    )
    sized(
      "imul#_checked",
      tied,
      "imul# y, result",
      changes,
      commutative,
      joins("imul#", nil, "imul#_flags")
    )
    sized(
      "imul#_checked_immediate",
      "gpr(x: gpr memory, c: imm)",
      "imul# c, x, result",
      changes,
      joins("imul#_immediate", nil, "imul#_flags_immediate")
    )
    sized("sub#_both", tied, "sub# y, result", changes, joins("sub#", nil, "cmp#"))
    sized(
      "mul#_both",
      low,
      "mul# y",
      changes,
      pair,
      joins("imul#", "rdx", "mul#_high", "mulx#_high")
    )
    sized("imul#_both", low, "imul# y", changes, pair, joins("imul#", "rdx", "imul#_high"))
    sized("div#_both", low, unsigned, changes, pair, early, joins("div#", "rdx", "div#_remainder"))
    sized("idiv#_both", low, signed, changes, pair, early, joins("idiv#", "rdx", "idiv#_remainder"))

    -- For ZF and SF alone, which the instruction before may have set already.
    sized(
      "test#_result",
      "flags(x: gpr)",
      "test# x, x",
      { purpose = "test_result", tests_result = bits }
    )
    sized("bt#", "flags(x: gpr, n: gpr)", "bt# n, x")
    sized("bt#_immediate", "flags(x: gpr, n: count)", "bt# n, x")
    local scratch = { temporaries = { "gpr" } }
    sized("add#_flags", "flags(x: gpr, y: gpr memory)", "mov# x, scratch; add# y, scratch", scratch)
    sized(
      "imul#_flags",
      "flags(x: gpr, y: gpr memory)",
      "mov# x, scratch; imul# y, scratch",
      scratch
    )
    local with_immediate = "flags(x: gpr, c: imm)"
    sized("add#_flags_immediate", with_immediate, "mov# x, scratch; add# c, scratch", scratch)
    sized("imul#_flags_immediate", with_immediate, "imul# c, x, scratch", scratch)
    sized("mul#_flags", "flags" .. operands, "mul# y", pair)

    sized(
      "cmov#",
      "gpr(x: gpr tied, y: gpr memory, c: condition)",
      "cmov?# c, y, result",
      plain,
      { reversible = true }
    )
    for _, name in ipairs { "adc#", "sbb#" } do
      sized(name, "gpr(x: gpr tied, y: gpr memory, f: flags)", name .. " y, result", changes)
      sized(
        name .. "_immediate",
        "gpr(x: gpr tied, c: imm, f: flags)",
        name .. " c, result",
        changes
      )
    end
  end
end

-- The borrow and the sign of a difference of 128 bits.
declare(
  "cmp_wide",
  "flags(a: gpr, b: gpr, c: gpr, d: gpr)",
  "cmpq b, a; movq c, scratch; sbbq d, scratch",
  {
    temporaries = { "gpr" },
  }
)
declare("rolw_immediate", "gpr(x: gpr tied, n: 1..15)", "rolw n, result", flags)
declare("set", "gpr(c: condition)", "set? c, result")
-- 0 or 1 in the whole register, which is cleared before the compare where that is possible.
local set =
  "[xor] xorl result, result | [cleared] set? c, result | set? c, result; movzbl result, result"
declare("set_extended", "gpr(c: condition)", set, clears_high, { purpose = "set_extended" })

return list
