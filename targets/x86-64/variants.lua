-- Lets one text stand for a rule at several widths or for several operations:
--
--   for fill in variants.of(variants.integers) do
--     rule(fill "x86-neg-[type]")(fill [[ sub<[type]>(0, x) => $neg[w](x) ]])
--   end
local variants = {}

---@alias ldag.x86.Filler fun(text: string): string
---@alias ldag.x86.Variant table<string, string|integer>

---Reads a table whose first line names the columns. A cell may hold spaces after commas.
---@param text string
---@return ldag.x86.Variant[]
function variants.table(text)
  local names, rows = nil, {}
  for line in text:gmatch "%S[^\n]*" do
    local cells, column = {}, 0
    for cell in line:gsub(", ", ","):gmatch "%S+" do
      column = column + 1
      cells[names and names[column] or column] = cell
    end
    if names then rows[#rows + 1] = cells end
    names = names or cells
  end
  return rows
end

---For each way to take a row from every list, gives a function that replaces `[column]` in a text.
---@param ... ldag.x86.Variant[]
---@return fun(): ldag.x86.Filler?, ldag.x86.Variant?
function variants.of(...)
  local combined = { {} }
  for _, rows in ipairs { ... } do
    local longer = {}
    for _, start in ipairs(combined) do
      for _, row in ipairs(rows) do
        local both = {}
        for _, part in ipairs { start, row } do
          for column, cell in pairs(part) do
            both[column] = cell
          end
        end
        longer[#longer + 1] = both
      end
    end
    combined = longer
  end
  local index = 0
  return function()
    index = index + 1
    local row = combined[index]
    if not row then return nil end
    return function(text)
      return (text:gsub("%[([%l_]+)%]", row))
    end, row
  end
end

---A `fill` for rows whose cells name other columns.
---@param fill fun(text: string): string
---@return fun(text: string): string
function variants.twice(fill)
  return function(text)
    return fill(fill(text))
  end
end

variants.integers = variants.table [[
  type  bits  w
  i32   32    l
  i64   64    q
]]

-- The widths that exist only in memory, and in the low part of a register.
variants.narrow = variants.table [[
  bits  w  mask
  8     b  255
  16    w  65535
]]

variants.widths = variants.table [[
  bits  w
  8     b
  16    w
  32    l
  64    q
]]

variants.floats = variants.table [[
  type    bits  w   integer  move  lanes
  float   32    ss  l        movd  4
  double  64    sd  q        movq  2
]]

-- The predicates of `cmpss` and its kin, which make a mask.
variants.float_masks = variants.table [[
  mask   compare
  eq     foeq(a, b)
  lt     folt(a, b)|fogt(b, a)
  le     fole(a, b)|foge(b, a)
  unord  funo(a, b)
  neq    fune(a, b)
  nlt    fuge(a, b)|fule(b, a)
  nle    fugt(a, b)|fult(b, a)
  ord    ford(a, b)
]]

variants.integer_vectors = {
  { type = "16 x i8", tag = "v16i8", bits = 8, log2 = 3, w = "b" },
  { type = "8 x i16", tag = "v8i16", bits = 16, log2 = 4, w = "w" },
  { type = "4 x i32", tag = "v4i32", bits = 32, log2 = 5, w = "d" },
  { type = "2 x i64", tag = "v2i64", bits = 64, log2 = 6, w = "q" },
}
variants.float_vectors = {
  { type = "4 x float", tag = "v4f32", bits = 32, w = "ps" },
  { type = "2 x double", tag = "v2f64", bits = 64, w = "pd" },
}
variants.vectors =
  table.move(variants.float_vectors, 1, 2, 5, { table.unpack(variants.integer_vectors) })

return variants
