-- Changes to the jobs of clang's driver, so that ldag makes the code.

local lfs = require "lfs"
local words = require "ldag.words"

local jobs = {}

---@param job string[]
---@param pattern string
---@return integer? index of the first argument that begins so
local function find(job, pattern)
  for index = 2, #job do
    if job[index]:find("^" .. pattern) then return index end
  end
end

---@param job string[]
---@param patterns string[]
---@return string? argument
local function any_of(job, patterns)
  for _, pattern in ipairs(patterns) do
    local index = find(job, (pattern:gsub("%-", "%%-")))
    if index then return job[index] end
  end
end

---Options that clang gives straight to its back end, so that the IR does not show them. The rest of
---that kind tune the code or concern debug information.
local refused = words [[
  -femulated-tls -fno-use-init-array -fno-zero-initialized-in-bss -fseparate-named-sections
  -fbasic-block-sections=[^n] -fbasic-block-address-map -fstack-size-section -stack-usage-file
  -fexperimental-call-graph-section -fjmc --gsframe -x86-asm-syntax=intel -inline-asm=intel
  -x86-speculative -x86-slh -x86-seses -x86-lvi -x86-experimental-lvi -x86-indirect-branch-tracking
  elfv1$
]]

---Those of that kind that ldag honours, and the module flags that carry them.
local module_flags = {
  ["-ffunction-sections"] = "ldag-function-sections",
  ["-fdata-sections"] = "ldag-data-sections",
}

---Options that LLVM's passes carry out.
local instrumenting = words [[
  -fsanitize= -fsanitize-coverage -fprofile-instrument= -fprofile-arcs -ftest-coverage
  -coverage-notes-file -coverage-data-file -fmemory-profile -fpass-plugin
]]
local needs_passes = "%s needs LLVM's passes, which --own-optimizer skips"

---@class ldag.cc.Compilation
---@field front_end string[] a job that writes IR
---@field source string
---@field output string
---@field assembly boolean
---@field flags string IR to add to the front end's
---@field refusal? string

---@param job string[]
---@return boolean
function jobs.makes_code(job)
  return job[2] == "-cc1"
    and any_of(job, { "-emit-obj$", "-S$" }) ~= nil
    and not any_of(job, { "-emit-llvm" })
end

---@param job string[]
---@return boolean
function jobs.optimizes(job)
  return find(job, "%-O[^0]") ~= nil
end

---@param job string[]
---@return boolean whether LLVM would make code in the linker
function jobs.defers_code(job)
  return any_of(job, { "-flto", "-plugin-opt=", "--plugin-opt=" }) ~= nil
end

---@param job string[]
---@return string? path
function jobs.output(job)
  local index = find(job, "%-o$")
  return index and job[index + 1] ~= "-" and job[index + 1] or nil
end

---@param job string[]
---@param paths table<string, true>
---@return boolean
function jobs.uses_any(job, paths)
  for _, word in ipairs(job) do
    if paths[word] then return true end
  end
  return false
end

---@param job string[] one that makes code
---@param ir_path string
---@param without_passes boolean
---@return ldag.cc.Compilation
function jobs.split(job, ir_path, without_passes)
  local made = { front_end = {}, source = job[#job], assembly = false, flags = "" }
  for index, word in ipairs(job) do
    if job[index - 1] == "-o" then
      made.output, word = word, ir_path
    elseif word == "-emit-obj" or word == "-S" then
      made.assembly, word = word == "-S", "-emit-llvm"
    elseif module_flags[word] then
      local number = (1 << 31) + index
      local flag = '!llvm.module.flags = !{!%d}\n!%d = !{i32 1, !"%s", i32 1}\n'
      made.flags = made.flags .. flag:format(number, number, module_flags[word])
    end
    table.insert(made.front_end, word)
  end
  local option = any_of(job, refused)
  if option then made.refusal = ("the option %s is not supported"):format(option) end
  if without_passes then
    table.insert(made.front_end, 3, "-disable-llvm-passes")
    option = any_of(job, instrumenting)
    if option then made.refusal = needs_passes:format(option) end
  end
  return made
end

---The C library's checked functions learn the size of a buffer from LLVM's passes. Without those,
---each would be told that there is no bound.
---@param ir string as the front end made it
---@return string? refusal
function jobs.refuse_unoptimized(ir)
  if ir:find("@llvm.objectsize.", 1, true) and ir:find "@__[%w_]+_chk%(" then
    return needs_passes:format "_FORTIFY_SOURCE"
  end
end

---One command serves for C and C++, and an object does not say which it came from. So a link that
---takes the C library also takes what it uses of the C++ library, where that is installed.
---@param job string[]
---@param given table<string, true> the words of the command line
function jobs.add_cplusplus_library(job, given)
  local library = given["-stdlib=libc++"] and "-lc++" or "-lstdc++"
  local position, is_installed = nil, library == "-lc++"
  if job[2] == "-cc1" or given["-nostdlib++"] then return end
  if any_of(job, { "-lstdc%+%+$", "-lc%+%+$" }) then return end
  for index, word in ipairs(job) do
    if word == "-lc" then position = index end
    local folder = word:match "^%-L(.+)"
    is_installed = is_installed or folder ~= nil and lfs.attributes(folder .. "/libstdc++.a") ~= nil
  end
  if not position or not is_installed then return end
  if given["-static-libstdc++"] then
    library = ("--push-state -Bstatic %s --pop-state"):format(library)
  end
  for index, word in ipairs(words(("--push-state --as-needed %s -lm --pop-state"):format(library))) do
    table.insert(job, position + index - 1, word)
  end
end

return jobs
