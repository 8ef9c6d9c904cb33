-- What an instruction for 256 bits computes, from the meaning of the one for 128.

---@param meaning string
---@return string
local function doubled(meaning)
  return (meaning:gsub("<(%d+) x ", function(lanes)
    return ("<%d x "):format(2 * lanes)
  end))
end

---The same in one half of each operand. Its locals get the half's number.
---@param meaning string
---@param half integer
---@return string locals
---@return string result
local function in_half(meaning, half)
  for name in meaning:gmatch "local (%w+) =" do
    meaning = meaning:gsub("%f[%w_]" .. name .. "%f[^%w_]", name .. half)
  end
  local cut = ("bitcast%%2(shuffle(%%1, %%1, [%d, %d]))"):format(2 * half, 2 * half + 1)
  meaning = meaning:gsub("load(%b<>)%b()", "loaded%1"):gsub("%f[%w_](loaded)(%b<>)", cut)
  meaning = meaning:gsub("%f[%w_]([xy])(%b<>)", (cut:gsub("%%1", "%%1<4 x i64>")))
  local locals, result = meaning:match "^(.*)=>(.*)$"
  return locals or "", result or meaning
end

---@param meaning string
---@return string
return function(meaning)
  local narrowing = meaning:match "^concat%b<>%((fpt%w+%b<>%b()), 0"
  if narrowing then return doubled(narrowing) end
  if not (meaning:find "shuffle" or meaning:find "concat" or meaning:find "extract") then
    return doubled(meaning)
  end
  local address = meaning:match "load%b<>(%b())"
  local low_locals, low = in_half(meaning, 0)
  local high_locals, high = in_half(meaning, 1)
  return ("%s %s %s => concat<4 x i64>(bitcast<2 x i64>(%s), bitcast<2 x i64>(%s))"):format(
    address and "local loaded = load<4 x i64>" .. address or "",
    low_locals,
    high_locals,
    low,
    high
  )
end
