-- Seeded functions of many tiny blocks, so that definitions, last uses, phis and calls crowd at the
-- ends of blocks. Variables are stack slots, which ldag promotes. A jump backward costs fuel.

local function pick(list)
  return list[math.random(#list)]
end

local types = { w = "i64", h = "i32", d = "double", b = "i1", v = "<4 x i32>" }
local kinds = { "w", "h", "d", "b", "v" }

-- Each is the kind of its result and its instructions. `$w` is a variable of that kind, `$n` a
-- small number, `$k` a wide one, and `$1` the result of the first instruction.
-- stylua: ignore
local statements = {
  { "w", "$w" }, { "w", "$w" }, { "h", "$h" }, { "d", "$d" }, { "b", "$b" }, { "v", "$v" },
  { "w", "$n" }, { "w", "$k" }, { "h", "0" }, { "h", "1" }, { "d", "0.0" }, { "b", "true" },
  { "w", "add i64 $w, $w" }, { "w", "xor i64 $w, $w" }, { "w", "sub i64 $w, $w" },
  { "w", "mul i64 $w, $k" }, { "w", "xor i64 $w, $k" }, { "w", "zext i32 $h to i64" },
  { "h", "xor i32 $h, $h" }, { "h", "or i32 $h, $h" }, { "h", "add i32 $h, $n" },
  { "h", "trunc i64 $w to i32" }, { "h", "zext i1 $b to i32" },
  { "w", "and i64 $w, 63", "lshr i64 $w, $1" },
  { "w", "or i64 $w, 1", "urem i64 $w, $1" },
  { "w", "and i64 $w, 7", "getelementptr i64, ptr @table, i64 $1", "load i64, ptr $2", "xor i64 $w, $3" },
  { "w", "select i1 $b, i64 $w, i64 $w" }, { "h", "select i1 $b, i32 $h, i32 0" },
  { "d", "uitofp i32 $h to double" }, { "d", "fadd double $d, $d", "fmul double $1, 0.5" },
  { "d", "select i1 $b, double $d, double $d" },
  { "b", "icmp ult i64 $w, $w" }, { "b", "fcmp olt double $d, $d" }, { "b", "xor i1 $b, $b" },
  { "v", "add <4 x i32> $v, $v" }, { "v", "insertelement <4 x i32> $v, i32 $h, i64 1" },
  { "h", "extractelement <4 x i32> $v, i64 1" },
  { "w", "icmp eq i32 $h, 0", "select i1 $1, i64 $w, i64 $w" },
  { "h", "icmp slt i32 $h, $h", "select i1 $1, i32 $h, i32 $h" },
  { "h", "icmp slt i32 $h, $h", "zext i1 $1 to i32" },
}
local calls = {
  { "w", "call i64 @mix(i64 $w, i64 $w, i32 $h, i64 $w, double $d)" },
  { "w", "call i64 @mix(i64 $w, i64 1, i32 2, i64 $k, double 0.0)" },
}

local support = [[
@table = constant [8 x i64] [i64 3, i64 1, i64 4, i64 15, i64 92, i64 653, i64 5897, i64 93238]
define i64 @mix(i64 %a, i64 %b, i32 %c, i64 %d, double %e) {
  %wide = zext i32 %c to i64
  %bits = bitcast double %e to i64
  %1 = mul i64 %a, 3
  %2 = sub i64 %1, %b
  %3 = mul i64 %2, %wide
  %4 = xor i64 %3, %d
  %5 = add i64 %4, %bits
  ret i64 %5
}
!0 = !{!"branch_weights", i32 1, i32 2000}
]]

local Maze = {}
Maze.__index = Maze

function Maze:line(format, ...)
  table.insert(self.lines, format:format(...))
end

function Maze:emit(format, ...)
  local name = "%t" .. #self.lines
  self:line("%s = " .. format, name, ...)
  return name
end

function Maze:read(kind, index)
  index = index or math.random(self.counts[kind])
  return self:emit("load %s, ptr %%%s%d", types[kind], kind, index)
end

-- The value of the instructions in `row`, from its second item on.
function Maze:evaluate(row)
  local results = {}
  for index = 2, #row do
    local text = row[index]:gsub("%$(%w)", function(letter)
      if letter == "n" then return math.random(0, 9) end
      if letter == "k" then return pick { 0x123456789, -77777777777, math.random(0) } end
      return types[letter] and self:read(letter) or results[tonumber(letter)]
    end)
    results[index - 1] = text:find " " and self:emit("%s", text) or text
  end
  return results[#results]
end

function Maze:assign(row, index)
  index = index or math.random(self.counts[row[1]])
  self:line("store %s %s, ptr %%%s%d", types[row[1]], self:evaluate(row), row[1], index)
end

function Maze:label(from)
  local to = math.random(3) > 1 and math.random(from + 1, from + 3) or math.random(self.size)
  return to > self.size and "%done" or ("%%%s%d"):format(to > from and "block" or "again", to)
end

-- stylua: ignore
local small_changes = {
  { "(select i1 %S+, %S+) (%S+), (%S+) (%S+)$", "%1 %4, %3 %2" }, { "(sub i64) (%S+), (%S+)$", "%1 %3, %2" },
  { "(cmp %l+ %w+) (%S+), (%S+)$", "%1 %3, %2" }, { "icmp slt", "icmp ult" }, { "icmp eq", "icmp ne" },
  { "zext", "sext" }, { "lshr", "ashr" }, { "= xor", "= or" },
}

-- Two arms that do the same, or nearly, before they meet. Their ends invite being merged.
function Maze:fork_into_twins(block, join)
  local condition, seed = self:evaluate { "b", "trunc i64 $w to i1" }, math.random(0)
  self:line("br i1 %s, label %%twin%d_1, label %%twin%d_2", condition, block, block)
  for arm = 1, 2 do
    self:line("twin%d_%d:", block, arm)
    if arm == 2 then self:assign(pick(statements)) end
    math.randomseed(seed)
    local start = #self.lines + 1
    for _ = 1, math.random(3) do
      self:assign(pick(statements))
    end
    for index = start, arm == 2 and #self.lines or 0 do
      for _, change in ipairs(small_changes) do
        if math.random(3) == 1 then
          self.lines[index] = self.lines[index]:gsub(table.unpack(change))
        end
      end
    end
    self:line("br label %s", join)
  end
end

function Maze:leave(block)
  local choice = math.random(16)
  local first, second = self:label(block), self:label(block)
  if choice > 12 then
    self:fork_into_twins(block, first)
  elseif choice <= 3 then
    self:line("br label %s", first)
  elseif choice == 4 then
    local cases = {}
    for value = 1, 5 do
      cases[value] = ("i32 %d, label %s"):format(value, self:label(block))
    end
    local selector = self:evaluate { "h", "and i32 $h, 7" }
    self:line("switch i32 %s, label %s [ %s ]", selector, first, table.concat(cases, " "))
  elseif choice == 5 and self.computes_jumps then
    local address = ("ptr blockaddress(@%s, %%s)"):format(self.name)
    local choosing = ("select i1 $b, %s, %s"):format(address, address):format(first, second)
    self:line(
      "indirectbr ptr %s, [label %s, label %s]",
      self:evaluate { "w", choosing },
      first,
      second
    )
  else
    local condition = self:evaluate(pick {
      { "b", "$b" },
      { "b", "trunc i64 $w to i1" },
      { "b", "icmp slt i32 $h, $h" },
      { "b", "icmp ult i64 $w, $w", "select i1 $b, i1 $1, i1 false" },
      { "b", "icmp ugt i32 $h, $h", "trunc i32 $h to i1", "or i1 $1, $2" },
    })
    self:line(
      "br i1 %s, label %s, label %s%s",
      condition,
      first,
      second,
      choice == 6 and ", !prof !0" or ""
    )
  end
end

function Maze:start()
  local first_values = {
    w = { "w", "mul i64 %seed, $k" },
    h = { "h", "lshr i64 $w, $n", "trunc i64 $1 to i32" },
    d = { "d", "uitofp i32 $h to double" },
    b = { "b", "trunc i32 $h to i1" },
    v = { "v", "insertelement <4 x i32> zeroinitializer, i32 $h, i64 1" },
  }
  self:line("define i64 @%s(i64 %%seed) {\n%%fuel = alloca i32", self.name)
  for _, kind in ipairs(kinds) do
    for index = 1, self.counts[kind] do
      self:line("%%%s%d = alloca %s", kind, index, types[kind])
    end
  end
  self:line "store i32 40, ptr %%fuel"
  for _, kind in ipairs(kinds) do
    for index = 1, self.counts[kind] do
      self:assign(first_values[kind], index)
    end
  end
  self:line "br label %%block1"
end

function Maze:finish()
  local as_word = {
    w = "add i64 %s, 0",
    h = "zext i32 %s to i64",
    d = "bitcast double %s to i64",
    b = "zext i1 %s to i64",
  }
  self:line "done:"
  local sum, share = "0", pick { 0.2, 0.6, 1 }
  for _, kind in ipairs(kinds) do
    for index = 1, as_word[kind] and self.counts[kind] or 0 do
      if math.random() < share then
        local word = self:emit(as_word[kind], self:read(kind, index))
        sum = self:emit("xor i64 %s, %s", self:emit("mul i64 %s, 31", sum), word)
      end
    end
  end
  self:line("ret i64 %s\n}", sum)
end

local function make_function(name)
  local maze = setmetatable({ name = name, lines = {}, counts = {} }, Maze)
  maze.size, maze.computes_jumps = math.random(2, 24), math.random(4) == 1
  local most, calling = pick { 2, 4, 9, 16, 34 }, pick { 0, 0.04, 0.2 }
  for _, kind in ipairs(kinds) do
    maze.counts[kind] = math.random((kind == "b" or kind == "v") and math.min(most, 9) or most)
  end
  maze:start()
  for block = 1, maze.size do
    maze:line("again%d:", block)
    local left = maze:emit("add i32 %s, -1", maze:emit "load i32, ptr %%fuel")
    maze:line("store i32 %s, ptr %%fuel", left)
    maze:line(
      "br i1 %s, label %%block%d, label %%done",
      maze:emit("icmp sgt i32 %s, 0", left),
      block
    )
    maze:line("block%d:", block)
    for _ = 1, pick { 0, 1, 1, 2, 3, 8 } do
      maze:assign(pick(math.random() < calling and calls or statements))
    end
    maze:leave(block)
  end
  maze:finish()
  return table.concat(maze.lines, "\n")
end

-- Function n is `i64 @maze_n(i64)`.
return function(seed, count)
  math.randomseed(seed)
  local parts = { support }
  for index = 1, count do
    parts[index + 1] = make_function("maze_" .. index)
  end
  return table.concat(parts, "\n") .. "\n"
end
