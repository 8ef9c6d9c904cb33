local toolchain = require "spec.support.toolchain"

local support = { sample = "spec/debug/sample.c", lines = {} }

for _, path in ipairs { support.sample, support.sample .. "pp" } do
  local number = 0
  for line in io.lines(path) do
    number = number + 1
    local mark = line:match "/%* (%u+) %*/"
    if mark then support.lines[mark] = number end
  end
end

function support.code_of(object)
  return (toolchain.run({ "llvm-objdump-22", "-dr", object }):gsub("^%s*[^\n]*", ""))
end

function support.assert_verifies(object)
  local report = toolchain.run { "llvm-dwarfdump-22", "--verify", object }
  assert(report:find "Verifying unit: 1 / 1" and not report:find "warning", report)
end

-- What gdb prints for these commands, on a program and its arguments.
function support.gdb(commands, program)
  local words = { "gdb", "-nx", "-batch", "-ex", "set breakpoint pending on", "-ex", "set width 0" }
  for _, command in ipairs(commands) do
    table.insert(words, { "-ex", command })
  end
  local result = toolchain.try { words, "--args", program }
  return result.output .. result.errors
end

-- The frames of a backtrace that lie in this file, as "function:line".
function support.frames(text, file)
  local frames = {}
  for line in text:gmatch "\n#%d+ +([^\n]*)" do
    local name, path, at = line:gsub("^0x%x+ in ", ""):match "^(.-) %(.* at (%S+):(%d+)$"
    if path and path:sub(-#file) == file then table.insert(frames, name .. ":" .. at) end
  end
  return frames
end

-- What each `print` gave.
function support.values(text)
  local values = {}
  for value in text:gmatch "%$%d+ = ([^\n]*)" do
    table.insert(values, (value:gsub("0x%x+ ", "")))
  end
  return values
end

return support
