-- The other programs that some input needs: llvm-dis for bitcode, and the assembler for `asm`.

local files = require "ldag.files"
local lfs = require "lfs"

local programs = {}

---Those in the absolute entries of PATH, and so not in the current folder: `NAME-22`, `NAME-14` and
---so on from the newest, then `NAME`.
---@param name string
---@return string[] paths
function programs.find(name)
  local found, taken = {}, {}
  for folder in (":" .. (os.getenv "PATH" or "/usr/bin:/bin")):gmatch ":(/[^:]*)" do
    for version = 13, 30 do
      local path = ("%s/%s%s"):format(folder, name, version > 13 and "-" .. version or "")
      local permissions = not taken[version] and lfs.attributes(path, "permissions")
      if permissions and permissions:find "x" then taken[version] = path end
    end
  end
  for version = 30, 13, -1 do
    found[#found + 1] = taken[version]
  end
  return found
end

---@param words string[]
---@return string line for the shell
function programs.command(words)
  local quoted = {}
  for index, word in ipairs(words) do
    quoted[index] = files.quote(word)
  end
  return table.concat(quoted, " ")
end

---Runs `WORDS... -o FILE` with the input on its standard input.
---@param words string[]
---@param input string
---@return string? output, string? message what it printed, if it failed
local function filter(words, input)
  local scratch <close>, problem = files.scratch ""
  if not scratch then return nil, problem end
  local source, result = scratch.path .. ".in", scratch.path .. ".out"
  local written, reason = files.write(source, input)
  if not written then return nil, reason end
  local line = ("%s -o %s <%s 2>&1"):format(
    programs.command(words),
    files.quote(result),
    files.quote(source)
  )
  local pipe = assert(io.popen(line))
  local printed = pipe:read "a"
  if pipe:close() then return files.read(result) end
  return nil, (printed:gsub("%s+$", ""))
end

---A version of LLVM reads the bitcode of all before it, so the newest is the one to ask.
---@param bitcode string
---@param name string for messages
---@return string? text, string? message
function programs.disassemble(bitcode, name)
  local program = programs.find("llvm-dis")[1]
  if not program then
    return nil,
      ("%s:1:1: this is LLVM bitcode, and no llvm-dis is installed to read it"):format(name)
  end
  local text, problem = filter({ program }, bitcode)
  if text then return text end
  return nil, ("%s:1:1: llvm-dis cannot read this bitcode: %s"):format(name, problem)
end

---@param listing string
---@param target string
---@param place string for messages
---@return string? object, string? message
function programs.assemble(listing, target, place)
  local wanted = require("ldag.targets." .. target).triple:gsub("%-unknown", "") .. "-as"
  local program = programs.find(wanted)[1]
    or target == require("ldag.core").host and programs.find("as")[1]
  if not program then
    return nil, ("%s: asm needs the assembler %s, which is not installed"):format(place, wanted)
  end
  local object, problem = filter({ program }, listing)
  if object then return object end
  return nil,
    ("%s: the assembler failed; the line numbers are those of -S:\n%s"):format(place, problem)
end

return programs
