-- Runs commands, and builds and runs programs for each target. Files go into one temporary folder,
-- which is removed when the collector takes this module.
local toolchain = {
  build = os.getenv "LDAG_BUILD" or "build",
  -- The sanitizers need more address space than `ulimit -v` leaves, and C hosts need their flags.
  sanitizers = (os.getenv "LDAG_SANITIZERS" or ""):match "%S+",
  -- The oldest and the newest front end: `clang` is version 14 in Debian 12.
  compilers = { "clang", "clang-22" },
  -- The costlier specs run on these, and the others on all.
  target_names = { "ppc64le", "riscv64", "x86-64" },
  all_target_names = { "aarch64", "ppc64le", "riscv64", "x86-64" },
  targets = {
    aarch64 = {
      triple = "aarch64-linux-gnu",
      emulator = { "qemu-aarch64", "-L", "/usr/aarch64-linux-gnu" },
    },
    ppc64le = {
      triple = "powerpc64le-linux-gnu",
      emulator = { "qemu-ppc64le", "-L", "/usr/powerpc64le-linux-gnu" },
    },
    riscv64 = {
      triple = "riscv64-linux-gnu",
      emulator = { "qemu-riscv64", "-L", "/usr/riscv64-linux-gnu" },
      llc = { "-mattr=+m,+a,+f,+d", "-target-abi=lp64d" },
    },
    ["x86-64"] = { triple = "x86_64-linux-gnu", emulator = {} },
  },
  flavours = {
    O0 = { "-O0" },
    scalar = { "-O2", "-fno-vectorize", "-fno-slp-vectorize" },
    O2 = { "-O2" },
    naive = { "-O2", "-Xclang", "-disable-llvm-passes" },
    O3g = { "-O3", "-g", "-fstack-protector-strong" },
  },
}

-- LDAG_TARGET runs every spec on that target alone.
if os.getenv "LDAG_TARGET" then
  toolchain.target_names = { os.getenv "LDAG_TARGET" }
  toolchain.all_target_names = toolchain.target_names
end

local folder, file_count = nil, 0

local function quote(word)
  return "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
end

-- Nested lists of words as one shell command.
function toolchain.command_line(words)
  local quoted = {}
  for _, word in ipairs(words) do
    quoted[#quoted + 1] = type(word) == "table" and toolchain.command_line(word) or quote(word)
  end
  return table.concat(quoted, " ")
end

-- A new path in the temporary folder.
function toolchain.temporary(suffix)
  if not folder then
    local pipe <close> = assert(io.popen "mktemp -d")
    folder = pipe:read "l"
  end
  file_count = file_count + 1
  return ("%s/%d%s"):format(folder, file_count, suffix or "")
end

function toolchain.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

-- Returns the path of a new temporary file with this content.
function toolchain.file(suffix, content)
  local path = toolchain.temporary(suffix)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(content))
  return path
end

local function execute(prefix, words, input)
  local errors = toolchain.temporary ".err"
  local line = ("(%s %s) <%s 2>%s"):format(
    prefix,
    toolchain.command_line(words),
    input and quote(toolchain.file(".in", input)) or "/dev/null",
    quote(errors)
  )
  local pipe = assert(io.popen(line))
  local output = pipe:read "a"
  local _, how, code = pipe:close()
  local status = how == "signal" and 128 + code or code
  return { status = status, output = output, errors = toolchain.read(errors) }
end

-- Runs a command. Returns { status, output, errors }.
function toolchain.try(words, input)
  return execute("timeout 300", words, input)
end

-- The same for the `ldag` command.
function toolchain.ldag(words, input)
  return toolchain.try({ toolchain.build .. "/bin/ldag", words }, input)
end

-- The output of a result whose status is 0.
function toolchain.output(result)
  if result.status ~= 0 then error(("status %d: %s"):format(result.status, result.errors), 2) end
  return result.output
end

function toolchain.run(words, input)
  return toolchain.output(toolchain.try(words, input))
end

-- The target's GNU tool: "gcc", "as", "objdump" and so on.
function toolchain.tool(target, name)
  return toolchain.targets[target].triple .. "-" .. name
end

-- clang's IR for a C file; `flags` is a list or the name of a flavour.
function toolchain.clang_file(target, path, flags, compiler)
  return toolchain.run {
    { compiler or "clang-22", "--target=" .. toolchain.targets[target].triple },
    toolchain.flavours[flags or "scalar"] or flags,
    {
      "-w",
      "-ffp-contract=off",
      "-S",
      "-emit-llvm",
      "-idirafter",
      "/usr/include",
      path,
      "-o",
      "-",
    },
  }
end

function toolchain.clang(target, source, flags, compiler)
  return toolchain.clang_file(target, toolchain.file(".c", source), flags, compiler)
end

-- The path of ldag's object file for this IR, compiled with --verify.
function toolchain.compile(target, ir, options)
  local object = toolchain.temporary ".o"
  local words = { "compile", toolchain.file(".ll", ir), "--target", target, "--verify" }
  toolchain.output(toolchain.ldag { words, options or {}, "-o", object })
  return object
end

-- The same from llc.
function toolchain.llc(target, ir, level)
  local object = toolchain.temporary ".o"
  toolchain.run {
    { "llc-22", level or "-O0", "-mtriple=" .. toolchain.targets[target].triple },
    toolchain.targets[target].llc or {},
    { "-filetype=obj", "-relocation-model=pic", toolchain.file(".ll", ir), "-o", object },
  }
  return object
end

-- Links objects, C files and flags with gcc, and returns the program's path.
function toolchain.link(target, inputs)
  local program = toolchain.temporary()
  toolchain.run { toolchain.tool(target, "gcc"), "-w", inputs, "-lm", "-o", program }
  return program
end

local function emulator(target, cpu)
  if not cpu or target ~= "x86-64" then return toolchain.targets[target].emulator end
  local f = assert(require("ldag").new()):module():func("f", nil, {}, { cpu = "native" })
  return f:cpu(cpu) and {} or { "qemu-x86_64", "-cpu", "max" }
end

-- Runs a program with bounded time and memory, and under QEMU if this machine lacks some feature of
-- `cpu`. Returns { status, output, errors }.
function toolchain.execute(target, program, arguments, kilobytes, cpu)
  local words = { emulator(target, cpu), program, arguments or {} }
  return execute(("ulimit -v %d; timeout 120"):format(kilobytes or 4000000), words)
end

-- What the IR prints when it is compiled by ldag and run, linked with the C source `driver` if any.
function toolchain.run_ir(target, ir, driver, options, cpu)
  options = { options or {}, cpu and { "--cpu", cpu } or {} }
  local inputs = { toolchain.compile(target, ir, options), driver and toolchain.file(".c", driver) }
  return toolchain.output(toolchain.execute(target, toolchain.link(target, inputs), nil, nil, cpu))
end

return setmetatable(toolchain, {
  __gc = function()
    if folder then os.execute("rm -rf " .. quote(folder)) end
  end,
})
