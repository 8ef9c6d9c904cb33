-- What the commands that take many files share: their inputs, their processes, progress and JSON.

local session = require "ldag.cli.session"

local batch = {}

local is_terminal, is_shown = os.execute "test -t 2", false

---Takes the line of progress off the terminal.
function batch.clear()
  if is_shown then io.stderr:write "\r\27[K" end
  is_shown = false
end

---@param activity string
---@return fun(done: integer, count: integer, activity?: string)
function batch.progress(activity)
  return function(done, count, own)
    if not is_terminal then return end
    io.stderr:write(("\r\27[K%s: %d of %d"):format(own or activity, done, count))
    is_shown = true
  end
end

---Traces, statistics and validation belong to one process.
---@param options table
---@return integer?
function batch.jobs(options)
  collectgarbage "restart"
  for name in ("trace trace_all stats validate validate_scripts"):gmatch "%S+" do
    if options[name] then return nil end
  end
  return math.max(options.jobs or require("ldag.prove.solver").processors(), 1)
end

---Also prints the dumps that the options ask for.
---@param options table
---@return ldag.Input[]
function batch.inputs(options)
  local list = {}
  for index, path in ipairs(options.input) do
    list[index] = path == "-" and { text = session.text(path), name = "<stdin>" } or path
  end
  for _, file in ipairs(options.dump[1] and require("ldag.inputs").expand(list) or {}) do
    local text = file.text or require("ldag.files").read(file.name)
    if text then session.dump(options, text, file.name) end
  end
  return list
end

---@param result { problem?: string }
---@return boolean has_failed
function batch.complain(result)
  batch.clear()
  if result.problem then io.stderr:write(result.problem .. "\n") end
  return result.problem ~= nil
end

---JSON holds only Unicode, so in any other name a byte is spelled as LLVM does it.
---@param value any
---@param names table<string, true> gains the keys
---@return any
local function as_unicode(value, names)
  if type(value) == "string" and not utf8.len(value) then
    return (
      value:gsub("[\128-\255]", function(byte)
        return ("\\%02X"):format(byte:byte())
      end)
    )
  end
  if type(value) ~= "table" then return value end
  local copy = {}
  for key, item in pairs(value) do
    copy[key], names[key] = as_unicode(item, names), type(key) == "string" or nil
  end
  return copy
end

---@param value table
function batch.write_json(value)
  local names, order = {}, {}
  value = as_unicode(value, names)
  for name in require("ldag.keys").sorted(names) do
    order[#order + 1] = name
  end
  session.write(nil, require("dkjson").encode(value, { indent = true, keyorder = order }) .. "\n")
end

return batch
