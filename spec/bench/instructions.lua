-- The instructions that a program executes under QEMU, those of the C library included.
local corpus = require "spec.bench.corpus"
local toolchain = require "spec.support.toolchain"

local instructions = { targets = { "ppc64le", "aarch64", "riscv64" } }

---@return integer count
---@return string output
local function count(target, object)
  local plugin = { "-plugin", toolchain.build .. "/bench/count_instructions.so" }
  local run = toolchain.execute(target, { plugin, toolchain.link(target, { object }) })
  local output = toolchain.output(run)
  return assert(math.tointeger(run.errors:match "(%d+) instructions")), output
end

---The count for ldag's code, over that for the code of `llc -O2`.
---@param program string
---@param target string
---@return number
function instructions.ratio(program, target)
  local ir = toolchain.read(corpus.ir(program, target, "scalar"))
  local ours, output = count(target, toolchain.compile(target, ir))
  local theirs, expected = count(target, toolchain.llc(target, ir, "-O2"))
  assert(output == expected, ("%s, %s: ldag's output differs from llc's"):format(program, target))
  return ours / theirs
end

return instructions
