-- Addresses, loads, stores and atomic operations.
--
-- These load last, so a rule that folds an access into another operation comes before that
-- operation's own.
target "ppc64le"
phase "select"

---@param name string
---@param text string
local function pick(name, text)
  rule("ppc64le-" .. name)(text)
end

pick("symbol", "@g when near_toc(g) => $symbol_address(0, g)")
pick("symbol-through-got", "@g when g.thread_model == 0 => $got_address(g)")
pick("thread-local-exec", "@g when g.thread_model == 4 => $tls_local_exec(g)")
pick("thread-initial-exec", "@g when g.thread_model == 3 => $tls_initial_exec(g)")
-- The linker shortens this where it can.
pick("thread-dynamic", "@g => $tls_dynamic(g)")
pick("slot", "s:frame_slot() => $frame_address(0, s)")
pick("block", "b:block_address() => $symbol_address(0, b)")
pick("pool", "p:pool_address(_) => $symbol_address(0, p)")

---@class ldag.ppc64le.Mode
---@field name string
---@field address string a pattern
---@field suffix string of the instruction
---@field operands string
---@field guard? string

---@type ldag.ppc64le.Mode[]
local all_modes = {
  {
    name = "symbol-offset",
    address = "ptradd(@g, #d)",
    guard = "near_toc(g)",
    suffix = "_symbol",
    operands = "signed(d), g",
  },
  { name = "symbol", address = "@g", guard = "near_toc(g)", suffix = "_symbol", operands = "0, g" },
  { name = "offset", address = "ptradd(p, #d)", suffix = "", operands = "signed(d), p" },
  { name = "indexed", address = "ptradd(p, i)", suffix = "x", operands = "p, i" },
  { name = "plain", address = "p", suffix = "", operands = "0, p" },
}

---For the instructions that have no displacement.
---@type ldag.ppc64le.Mode[]
local indexed_modes = {
  {
    name = "indexed",
    address = "ptradd(p, i)",
    guard = "not is_constant(i)",
    suffix = "",
    operands = "p, i",
  },
  { name = "plain", address = "p", suffix = "", operands = "undef, p" },
}

---Adds a rule for each way to write an address.
---@param name string
---@param instruction string
---@param pattern string with `ADDRESS` in it, and the access as `a`
---@param guard string
---@param result string with `ACCESS` for the instruction and `ADDRESS` for those operands
local function access(name, instruction, pattern, guard, result)
  for _, mode in ipairs(instruction:find "x$" and indexed_modes or all_modes) do
    local words =
      { ACCESS = ("$%s%s{from = a}"):format(instruction, mode.suffix), ADDRESS = mode.operands }
    local text = ("%s when %s %s => %s"):format(
      pattern:gsub("ADDRESS", mode.address),
      guard,
      mode.guard and "when " .. mode.guard or "",
      (result:gsub("%u+", words))
    )
    pick(name .. "-" .. mode.name, text)
  end
end

local load, store = "ACCESS(ADDRESS)", "ACCESS(x, ADDRESS)"

local any_load = "a:(load | zload | sload | xload)!(ADDRESS)"
access("lhbrx", "lhbrx", "lshr(bswap<i32>(" .. any_load .. "), 16)", "a.bits == 16", load)
access("lwbrx", "lwbrx", "bswap<i32>(a:load!(ADDRESS))", "a.bits == 32", load)
access("ldbrx", "ldbrx", "bswap<i64>(a:load!(ADDRESS))", "a.bits == 64", load)
access("sthbrx", "sthbrx", "a:store(lshr(bswap<i32>(x), 16), ADDRESS)", "a.bits == 16", store)
access("stwbrx", "stwbrx", "a:store(bswap<i32>(x), ADDRESS)", "a.bits == 32", store)
access("stdbrx", "stdbrx", "a:store(bswap<i64>(x), ADDRESS)", "a.bits == 64", store)

-- An integer on its way to or from a float need not pass through a general register.
for _, row in ipairs { { "float", "s" }, { "double", "" } } do
  local type, suffix = table.unpack(row)
  for _, form in ipairs {
    { "sitofp", "lfiwax", "$fcfid", 32 },
    { "uitofp", "lfiwzx", "$fcfidu", 32 },
    { "sitofp", "lfd", "$fcfid", 64 },
  } do
    local op, instruction, convert, bits = table.unpack(form)
    local pattern = ("%s<%s>(a:load!<i%d>(ADDRESS))"):format(op, type, bits)
    local result = ("%s%s(%s)"):format(convert, suffix, load)
    access(("%s-%s-%s"):format(op, instruction, type), instruction, pattern, "a.plain", result)
  end
end
access(
  "stfiwx",
  "stfiwx",
  "a:store(fptosi!<i32>(x), ADDRESS)",
  "a.bits == 32",
  "ACCESS($fctiwz(x), ADDRESS)"
)

-- Nor need the first lane of a vector.
for _, row in ipairs { { 64, "stxsdx" }, { 32, "stxsiwx" } } do
  local pattern = "a:store(trunc!?(extractelement!<i64>(x, 0)), ADDRESS)"
  access(row[2], row[2], pattern, "a.bits == " .. row[1], "ACCESS($xxpermdi(x, x, 2), ADDRESS)")
end

local zero_extending = "a:(load | zload | xload)(ADDRESS)"
for _, row in ipairs {
  { 8, "lbz", "stb" },
  { 16, "lhz", "sth" },
  { 32, "lwz", "stw" },
  { 64, "ld", "std" },
} do
  local bits, reader, writer = table.unpack(row)
  local guard = "a.bits == " .. bits .. " and is_integer(%s) and not is_vector(%s)"
  access(reader, reader, zero_extending, guard:format("a", "a"), load)
  access(writer, writer, "a:store(x, ADDRESS)", guard:format("x", "x"), store)
end
access("lha", "lha", "a:sload(ADDRESS)", "a.bits == 16", load)
access("lwa", "lwa", "a:sload(ADDRESS)", "a.bits == 32", load)

for _, row in ipairs { { 32, "lfs", "stfs" }, { 64, "lfd", "stfd" } } do
  local bits, reader, writer = table.unpack(row)
  local guard = "a.bits == " .. bits .. " and is_float(%s) and not is_vector(%s)"
  access(reader, reader, "a:(load | fload)(ADDRESS)", guard:format("a", "a"), load)
  access(writer, writer, "a:store(x, ADDRESS)", guard:format("x", "x"), store)
end

for name in ("xchg add sub and nand or xor smin smax umin umax"):gmatch "%S+" do
  pick("atomic-" .. name, ("a:atomic_%s(p, x) => $atomic_%s{from = a}(p, x)"):format(name, name))
end
pick("cmpxchg", "a:cmpxchg(p, expected, x) => $cmpxchg{from = a}(p, expected, x)")
