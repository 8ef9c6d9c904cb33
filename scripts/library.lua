-- Calls of the C library that are shorter in place.
phase "early"

---The bits in which the two blocks differ, in one piece of `bytes` bytes.
---@param bytes integer
---@param offset string
---@return string
local function difference(bytes, offset)
  local load = ("load<i%d>(ptradd(%%s, %s))"):format(8 * bytes, offset)
  return ("bxor(%s, %s)"):format(load:format "p", load:format "q")
end

-- `bcmp` says only whether blocks differ. Pieces may overlap, so two cover up to twice their size.
for _, row in ipairs {
  { 1, 1, 1, { "0" } },
  { 2, 2, 2, { "0" } },
  { 3, 3, 2, { "0", "1" } },
  { 4, 4, 4, { "0" } },
  { 5, 7, 4, { "0", "n - 4" } },
  { 8, 8, 8, { "0" } },
  { 9, 16, 8, { "0", "n - 8" } },
  { 17, 24, 8, { "0", "8", "n - 8" } },
  { 25, 32, 8, { "0", "8", "16", "n - 8" } },
} do
  local least, most, bytes, offsets = table.unpack(row)
  local all = difference(bytes, offsets[1])
  for index = 2, #offsets do
    all = ("bor(%s, %s)"):format(all, difference(bytes, offsets[index]))
  end
  rule("inline-bcmp-" .. most)(([[
    call<i32>(@g, p<ptr>, q<ptr>, #n)
    when n >= %d and n <= %d and is_library(g, "bcmp") and (n <= 8 or not optimize_size)
    => zext<i32>(ne(%s, 0))
  ]]):format(least, most, all))
end

-- Blocks are in the order of the numbers that have their first byte highest.
for _, bytes in ipairs { 2, 4, 8 } do
  rule("inline-memcmp-" .. bytes)((([[
    call<i32>(@g, p<ptr>, q<ptr>, [bytes]) when is_library(g, "memcmp") and not big_endian
    local a = bswap(load<int(8 * [bytes])>(p)) local b = bswap(load<int(8 * [bytes])>(q))
    => sub(zext<i32>(ugt(a, b)), zext<i32>(ult(a, b)))
  ]]):gsub("%[bytes%]", bytes)))
end
