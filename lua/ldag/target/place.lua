-- Where a part of a target's description was written, for the message about a mistake in it.
local mistake = require "ldag.rules.mistake"

---@class ldag.target.Place
---@field file string
---@field line integer
---@field script? string the text, if it is not that of the file

local place = {}

local own_folder = debug.getinfo(1, "S").source:match "^(.*/)target/place%.lua$"

---@param source string
---@return boolean
local function is_own(source)
  local rest = source:sub(1, #own_folder) == own_folder and source:sub(#own_folder + 1)
  return rest and (rest:find "^target/" or rest:find "^rules/") ~= nil
end

---The innermost call that is not this package's own.
---@return ldag.target.Place
function place.of_caller()
  for level = 2, math.huge do
    local frame = debug.getinfo(level, "Sl")
    if not frame then break end
    if frame.currentline > 0 and not is_own(frame.source) then
      return { file = frame.source:gsub("^[@=]", ""), line = frame.currentline }
    end
  end
  return { file = "?", line = 1 }
end

---@param file string
---@return string?
local function read(file)
  local stream <close> = io.open(file, "rb")
  local text = stream and stream:read "a"
  return text and (text:gsub("^\239\187\191", ""):gsub("\r\n?", "\n"))
end

---A mistake at an offset into a text that was written near the place.
---@param where ldag.target.Place
---@param text string
---@param at integer
---@param format string
---@param ... any
---@return any never
function place.raise(where, text, at, format, ...)
  local source =
    { text = text, file = where.file, line = where.line, script = where.script or read(where.file) }
  return mistake.raise(source, at, format, ...)
end

---Plain tables have no place. The word at fault is looked for in the files, at its last mention as a
---key or a string, or else at its first.
---@param files string[]
---@param word string
---@return ldag.target.Place
function place.of_word(files, word)
  local escaped = word:gsub("%p", "%%%0")
  for _, pattern in ipairs { "%f[%w_]WORD =", '"WORD"', "%f[%w_]WORD%f[^%w_]" } do
    for _, file in ipairs(files) do
      local text = read(file) or ""
      local found = text:find((pattern:gsub("WORD", { WORD = escaped })))
      if found then
        return { file = file, line = select(2, text:sub(1, found):gsub("\n", "")) + 1 }
      end
    end
  end
  return { file = files[1], line = 1 }
end

return place
