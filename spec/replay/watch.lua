-- Makes an isolated function into its reference. That tells driver.c of each access before it
-- happens, and gives up the trial before an operation would be undefined or give poison.
local isolate = require "spec.replay.isolate"

local watch = {}

local kinds = { ptr = 1, float = 2, double = 2 }
local lane_bytes = { half = 2, float = 4, i1 = 1, i8 = 1, i16 = 2, i32 = 4 }

-- The arguments by which driver.c knows a type: its size, and the size and kind of its lanes.
function watch.describe(type)
  local lane = type:match " x (%w+)>" or type
  local bits = lane == type and tonumber(type:match "^i(%d+)$")
  local size = bits and (bits + 7) // 8
    or ("ptrtoint (ptr getelementptr (%s, ptr null, i64 1) to i64)"):format(type)
  return ("i64 %s, i64 %d, i64 %d"):format(size, lane_bytes[lane] or 8, kinds[lane] or 0)
end

-- Conditions, by opcode and flag. `T` is the type, `A` and `B` the operands, `R` the result and `U`
-- its type; `X` is what the step before gave.
local function no_overflow(name)
  local call = ("call {T, i1} @llvm.%s.with.overflow(T A, T B)"):format(name)
  return { call, "extractvalue {T, i1} X, 1", "xor i1 X, true" }
end
local function undone_by(operation)
  return { operation, "icmp eq T X, A" }
end
local not_negative = { "icmp sge T A, 0" }
local after = {
  ["add nsw"] = no_overflow "sadd",
  ["add nuw"] = no_overflow "uadd",
  ["sub nsw"] = no_overflow "ssub",
  ["sub nuw"] = no_overflow "usub",
  ["mul nsw"] = no_overflow "smul",
  ["mul nuw"] = no_overflow "umul",
  ["shl nsw"] = undone_by "ashr T R, B",
  ["shl nuw"] = undone_by "lshr T R, B",
  ["lshr exact"] = undone_by "shl T R, B",
  ["ashr exact"] = undone_by "shl T R, B",
  ["udiv exact"] = undone_by "mul T R, B",
  ["sdiv exact"] = undone_by "mul T R, B",
  ["trunc nsw"] = undone_by "sext U R to T",
  ["trunc nuw"] = undone_by "zext U R to T",
  ["or disjoint"] = { "and T A, B", "icmp eq T X, 0" },
  ["zext nneg"] = not_negative,
  ["uitofp nneg"] = not_negative,
  fptosi = { "call T @llvm.fabs(T A)", "fcmp olt T X, 128.0" },
  fptoui = { "fsub T A, 127.5", "call T @llvm.fabs(T X)", "fcmp olt T X, 128.0" },
}
-- Which NaN arithmetic gives is open.
for opcode in ("fadd fsub fmul fdiv frem"):gmatch "%S+" do
  after[opcode] = { "fcmp ord T R, R" }
end
local in_width, positive = { "icmp ult T B, W" }, { "icmp sgt T B, 0" }
local before = {
  shl = in_width,
  lshr = in_width,
  ashr = in_width,
  udiv = positive,
  urem = positive,
  sdiv = positive,
  srem = positive,
}

local Watcher = {}
Watcher.__index = Watcher

function Watcher:line(format, ...)
  table.insert(self.lines, format:format(...))
end

function Watcher:require(steps, words)
  if not steps then return end
  for _, step in ipairs(steps) do
    local name = "%check." .. #self.lines
    self:line("  %s = %s", name, (step:gsub("%u", words)))
    words.X = name
  end
  self:line("  call void @require(i1 zeroext %s)", words.X)
end

function Watcher:operation(line)
  local result, opcode, rest = line:match "^  (%S+) = (%l+)( .*)"
  local flags, type, operands = (rest or ""):match "^([%l ]-) (i%d+) (.*)"
  if not flags then
    flags, type, operands = (rest or ""):match "^( ?)([fd][lo][ou]%l+) (.*)"
  end
  if not flags or opcode == "call" or opcode == "tail" then return self:line("%s", line) end
  local words = { T = type, R = result, W = type:sub(2) }
  words.A, words.U = operands:match "^(.*) to (%w+)$"
  if not words.A then
    words.A, words.B = operands:match "^(.*), ([^,()]*)$"
  end
  if not words.A then
    words.A, words.B = operands:match "^(.-), (%l+ %b())$"
  end
  self:require(before[opcode], words)
  self:line(
    "%s",
    line:gsub(" n[su]w", ""):gsub(" exact", ""):gsub(" disjoint", ""):gsub(" nneg", "")
  )
  self:require(after[opcode], words)
  for flag in flags:gmatch "%l+" do
    self:require(after[opcode .. " " .. flag], words)
  end
end

function Watcher:access(line, type, address)
  local alignment = line:match ", align (%d+)$" or 1
  self:line("  call void @touch(ptr %s, i64 %d, %s)", address, alignment, watch.describe(type))
  if type == "i1" and line:find " = load" then
    local byte = { "load i8, ptr A", "icmp ult i8 X, 2" }
    self:require(byte, { A = address })
  end
end

function Watcher:intrinsic(name, list)
  local arguments = isolate.split_arguments(list)
  local first, second, third = table.unpack(arguments)
  if name:find "^mem" then
    local source = name:find "^memset" and first.value or second.value
    self:line(
      "  call void @touch_blocks(ptr %s, ptr %s, i64 %s, i64 %d)",
      first.value,
      source,
      third.value,
      name:find "^memcpy" and 1 or 0
    )
  elseif name:find "^load.relative" then
    local entry = "%entry." .. #self.lines
    self:line("  %s = getelementptr i8, ptr %s, i64 %s", entry, first.value, second.value)
    self:access("", "i32", entry)
  elseif second and second.value == "true" and first.type:find "^i" then
    local width = first.type:sub(2)
    local poisoned = name:find "^abs" and ("shl T 1, %d"):format(width - 1) or "add T 0, 0"
    self:require({ poisoned, "icmp ne T X, A" }, { T = first.type, A = first.value })
  end
end

function Watcher:instruction(line)
  local plain = line:gsub(" volatile", ""):gsub(" atomic ", " ")
  local loaded = plain:match "^  %S+ = load (.*)" or plain:match "^  store (.*)"
  local updated, value = plain:match "= atomicrmw %l+ ptr (.-), (%w+) [^ )]+ "
  if not updated then
    updated, value = plain:gsub(" weak", ""):match "= cmpxchg ptr (.-), (%w+) [^ )]+, %w+ "
  end
  local name, list = line:match "@llvm%.([%w.]+)(%b())"
  if loaded then
    local type = isolate.split_type(loaded)
    local pointer = isolate.split_arguments("(" .. loaded:gsub(", align %d+$", "") .. ")")[2]
    self:access(line, type, pointer.value:match "^%l+ %b()" or pointer.value:match "%S+")
  elseif updated then
    self:access(line, value, updated)
  elseif name then
    self:intrinsic(name, list)
  elseif line:find "^  br " or line:find "^  switch " then
    self:line "  call void @spend()"
  end
  self:operation(line)
end

function watch.lines(lines)
  local watcher = setmetatable({ lines = {} }, Watcher)
  for _, line in ipairs(lines) do
    watcher:instruction(line)
  end
  return watcher.lines
end

return watch
