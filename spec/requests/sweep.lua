-- Tries clang's options one by one. Where one changes llc's code, ldag's must change too, or ldag
-- must refuse it, or the table must call harmless all that the option added to the IR.
local requests = require "spec.requests.table"
local toolchain = require "spec.support.toolchain"

local sweep = {}

local function make_ir(compiler, target, option)
  local words = { compiler, "--target=" .. toolchain.targets[target].triple, "-O2", "-w" }
  for word in option:gmatch "[^&]+" do
    table.insert(words, word)
  end
  local result = toolchain.try {
    words,
    { "-fno-crash-diagnostics", "-S", "-emit-llvm", "spec/requests/sample.c", "-o", "-" },
  }
  return result.status == 0 and result.output:find "\ndefine " and result.output
end

local function llc_code(compiler, ir)
  local llc = compiler:gsub("clang", "llc")
  return toolchain.try({ llc, "-relocation-model=pic", "-filetype=obj" }, ir).output
end

-- The requests in the IR: for each with its value, its kind and its name.
local function requests_in(ir)
  local found = {}
  for group in ir:gmatch "\nattributes #%d+ = {([^\n]*)}" do
    for key, value in group:gsub('"="', "="):gmatch '"([^"=]*)([^"]*)"' do
      found[key .. value] = { "string", key }
    end
    for word in group:gsub('"[^"]*"=?', ""):gsub("%b()", ""):gmatch "%S+" do
      found[word] = { "word", word }
    end
  end
  for number in (ir:match "\n!llvm%.module%.flags = !(%b{})" or ""):gmatch "%d+" do
    local name, value = ir:match("\n!" .. number .. ' = !{i32 %d, !"([^"]*)"([^\n]*)')
    found[name .. value] = { "module_flag", name }
  end
  for name in ir:gmatch "\n!([%a][^ ]*) = " do
    found["!" .. name] = { "named_metadata", name }
  end
  for name in ir:gmatch " !([%a][^ (]*) !%d" do
    found["!" .. name] = { "attachment", name }
  end
  return found
end

-- The rows of the requests that are in one module and not in the other, by name.
local function changed_rows(ir, baseline)
  local rows, sides = {}, { requests_in(ir), requests_in(baseline) }
  for side, own in ipairs(sides) do
    for text, request in pairs(own) do
      if not sides[3 - side][text] then
        rows[request[2]] = requests.find(table.unpack(request)) or false
      end
    end
  end
  return rows
end

-- Why it does no harm that ldag's code stayed the same, or nil and what was dropped.
local function excuse(rows)
  local reasons, dropped = {}, {}
  for name, row in pairs(rows) do
    local only_permits = name == "target-features" or name == "target-cpu"
    table.insert((only_permits or row.fate == "harmless") and reasons or dropped, name)
  end
  table.sort(reasons)
  table.sort(dropped)
  if dropped[1] then return nil, table.concat(dropped, ", ") end
  return reasons[1] and table.concat(reasons, ", ") or "no request differs"
end

local function compile(ir)
  return toolchain.ldag({ "compile", "-", "--verify" }, ir)
end

-- Gives a function that judges an option, as a verdict and a detail. Only "fault" is bad.
function sweep.judge(compiler, target)
  local baseline = assert(make_ir(compiler, target, ""))
  local llc_baseline, own_baseline =
    llc_code(compiler, baseline), toolchain.output(compile(baseline))
  return function(option)
    local ir = make_ir(compiler, target, option)
    if not ir or ir == baseline then return "idle" end
    local rows = changed_rows(ir, baseline)
    for name, row in pairs(rows) do
      if not row then return "fault", "the table lacks " .. name end
    end
    local own = compile(ir)
    if own.status ~= 0 then
      local message = own.errors:match "^<stdin>:%d+:%d+: ([^\n]*)"
      return message and "refused" or "fault", message or own.errors
    end
    if own.output ~= own_baseline or own.errors ~= "" then return "changed" end
    if llc_code(compiler, ir) == llc_baseline then return "idle" end
    local reason, dropped = excuse(rows)
    return reason and "harmless" or "fault", reason or "dropped: " .. dropped
  end
end

-- Prints a line for each option that matters, and returns whether none was at fault.
function sweep.run(compiler, target)
  local judge, is_clean = sweep.judge(compiler, target), true
  for _, option in ipairs(require "spec.requests.options"(compiler)) do
    local verdict, detail = judge(option)
    if verdict ~= "idle" then print(verdict, compiler, target, option, detail or "") end
    is_clean = is_clean and verdict ~= "fault"
  end
  return is_clean
end

return sweep
