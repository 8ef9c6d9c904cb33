-- The rows of core/llvm/requests.c: { kind, fate, names, note }.
local toolchain = require "spec.support.toolchain"

local source = toolchain.read "core/llvm/requests.c"
local fates =
  { HONOURED = "honoured", KEPT = "harmless", HARMLESS = "harmless", REFUSED = "refused" }

-- The contents of the adjacent string literals that the text begins with, and the rest of it.
local function literals(text)
  local joined = ""
  while text:find '^%s*"' do
    local piece, rest = text:match '^%s*"([^"]*)"(.*)$'
    joined, text = joined .. piece, rest
  end
  return joined, text
end

local rows = {}
for macro, arguments in source:match("requests%[%] = (%b{})"):gmatch "(%u+)(%b())" do
  local kind, rest = arguments:match "^%(%s*([%u_]+),(.*)$"
  local list, after = literals(rest)
  local shared = after:match "^,%s*([%u_]+)"
  local note = literals(shared and source:match("#define " .. shared .. "( .-)\n") or after:sub(2))
  local row = { kind = kind:lower(), fate = assert(fates[macro]), names = {}, note = note }
  for name in list:gmatch "[^,]+" do
    table.insert(row.names, name)
  end
  table.insert(rows, row)
end

local function find(kind, name)
  local by_prefix
  for _, row in ipairs(rows) do
    for _, known in ipairs(row.kind == kind and row.names or {}) do
      if known == name then return row end
      local prefix = known:match "^(.*)%*$"
      if prefix and name:sub(1, #prefix) == prefix then by_prefix = by_prefix or row end
    end
  end
  return by_prefix
end

return { rows = rows, find = find }
