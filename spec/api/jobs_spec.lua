-- `make races` runs this file under ThreadSanitizer.
local ldag = require "ldag"
local lfs = require "lfs"
local real = require "spec.programs.real"
local toolchain = require "spec.support.toolchain"

-- Functions @f1 to @fN, each with the body that `body_of` gives, or a sum.
local function functions(count, body_of)
  local texts = {}
  for index = 1, count do
    local body, attributes = (body_of or function() end)(index)
    texts[index] = ("define i64 @f%d(i64 %%x, i64 %%y) %s {\n%s\nret i64 %%r\n}\n"):format(
      index,
      attributes or "",
      body or ("%%r = add i64 %%x, %d"):format(index)
    )
  end
  return table.concat(texts)
end

-- All that a caller can see of one compilation.
local function outcome(ir, options, jobs, product)
  local lines = {}
  local function note(line)
    lines[#lines + 1] = line
  end
  local settings = { jobs = jobs, warn = note, target = "x86-64" }
  for name, value in pairs(options) do
    settings[name] = name == "trace" and note or value
  end
  local backend = assert(ldag.new(settings))
  local module = assert(backend:parse(ir))
  local bytes, problem = module[product or "object"](module)
  return { bytes = bytes, problem = problem, lines = lines, firings = backend:statistics().firings }
end

local function same_with_threads(ir, options, product)
  local expected = outcome(ir, options, 1, product)
  for _, jobs in ipairs { 2, 5 } do
    local actual = outcome(ir, options, jobs, product)
    assert.equal(expected.problem, actual.problem)
    assert.same(expected.lines, actual.lines)
    assert.same(expected.firings, actual.firings)
    assert.is_true(expected.bytes == actual.bytes, "the bytes differ")
  end
  return expected
end

local function script(text)
  return { scripts = { { text = text } } }
end

local large_frame = [[%p = alloca [100 x i64]
  store volatile i64 %x, ptr %p
  %r = load volatile i64, ptr %p]]
local frame_limit = '"warn-stack-size"="16"'

describe("with several jobs,", function()
  for _, target in ipairs(toolchain.target_names) do
    it("real programs give the same bytes and firings, for " .. target, function()
      for _, name in ipairs(real.thorough and real.small or { "json", "xxhash" }) do
        local ir = real.ir(name, target, "O3g")
        assert.is_string(same_with_threads(ir, { target = target }).bytes)
        assert.is_string(same_with_threads(ir, { target = target, optimize = 2 }, "assembly").bytes)
      end
    end)

    it("library functions are declared in the same order, for " .. target, function()
      local ir = functions(60, function(index)
        local body = "%%a = zext i64 %%x to i128\n%%b = sext i64 %%y to i128\n"
          .. "%%c = mul i128 %%a, %%b\n%%d = %s i128 %%c, %%b\n%%e = %s i128 %%d, %%c\n"
          .. "%%r = trunc i128 %%e to i64"
        local operations = { "udiv", "add", "srem", "urem", "sdiv" }
        return body:format(operations[index // 13 + 1], operations[index * index % 5 + 1]),
          index > 20 and "sspreq" or nil
      end)
      assert.matches("__divti3", same_with_threads(ir, { target = target }).bytes)
    end)
  end

  it("the stock walkers run", function()
    local ir = functions(200, function()
      return "%q = udiv i64 %x, %y\n%m = urem i64 %x, %y\n%r = xor i64 %q, %m"
    end)
    assert.equal(200, same_with_threads(ir, {}).firings["share-division"])
  end)

  it("there are that many threads, and only while it compiles", function()
    local function threads()
      return tonumber(toolchain.read("/proc/self/status"):match "Threads:%s*(%d+)")
    end
    -- The first function warns as it is emitted, and no thread can get so far ahead as to finish.
    local ir = functions(600, function(index)
      if index == 1 then return large_frame, frame_limit end
    end)
    local function threads_while_compiling(jobs)
      local seen
      local function warn()
        seen = threads()
      end
      assert(ldag.new({ jobs = jobs, warn = warn, target = "x86-64" }):parse(ir):object())
      return seen
    end
    local function threads_at_rest()
      -- The kernel counts a thread for a moment after it has been joined.
      toolchain.run { "sleep", "0.5" }
      return threads()
    end
    threads_at_rest()
    local during = threads_while_compiling(3)
    local after = threads_at_rest()
    assert.equal(after + 2, during)
    assert.equal(after, threads_while_compiling(nil))
  end)

  it("a back end follows its rules and its modules' targets from one run to the next", function()
    local ir = functions(20, function()
      return "%a = shl i64 %x, 3\n%r = shl i64 %a, 4"
    end)
    local function listings(jobs)
      local backend, texts = ldag.new { jobs = jobs }, {}
      for round, triple in ipairs { "x86_64-linux", "powerpc64le-linux", "powerpc64le-linux" } do
        if round == 3 then assert(backend.rule_set:disable "*") end
        texts[round] =
          assert(backend:parse(('target triple = "%s"\n'):format(triple) .. ir)):assembly()
      end
      assert.not_equal(texts[2], texts[3])
      return texts
    end
    assert.same(listings(1), listings(2))
  end)

  it("a user's rule fires", function()
    local options = script 'rule "mine" "add(x, 7) => sub(x, 9)"'
    assert.equal(1, same_with_threads(functions(30), options).firings.mine)
  end)

  local counting = [[{
    on = "add(x, #c) when c > 20 and c < 100",
    run = function(graph, m)
      calls = calls + 1
      return graph:bxor(m.x, 1000 + calls)
    end,
  }]]
  for what, declaration in pairs {
    ["walker"] = 'walker "count" ' .. counting,
    ["pass"] = 'pass "count" ' .. counting:gsub("{", '{ after = "promote",', 1),
    ["override of a stock walker"] = 'override "share-counter" ' .. counting,
  } do
    it(("a user's %s meets each function once, in order"):format(what), function()
      local options = script("local calls = 0\n" .. declaration)
      assert.matches("1020", same_with_threads(functions(40), options, "assembly").bytes)
    end)
  end

  it("the functions that a user's pass adds are compiled", function()
    local options = script [[
      pass "add" { scope = "module", after = "promote", run = function(module)
        local f = module:func("added", "i64", {})
        f:ret(5)
      end }]]
    assert.matches("added:", same_with_threads(functions(20), options, "assembly").bytes)
  end)

  it("warnings come once, in order", function()
    local ir = 'declare i64 @old() "dontcall-warn"="old"\n'
      .. functions(40, function(index)
        if index % 10 == 3 then return large_frame, frame_limit end
        if index % 10 == 0 then return "%r = call i64 @old()" end
      end)
    assert.equal(8, #same_with_threads(ir, {}).lines)
  end)

  it("the failure is that of the first function that fails", function()
    local ir = 'declare i64 @bad() "dontcall-error"="bad"\n'
      .. functions(40, function(index)
        if index > 16 then return "%r = call i64 @bad()" end
      end)
    assert.matches("@f17:", same_with_threads(ir, {}).problem)
  end)

  it("a failure while a function is emitted ends the threads", function()
    local backend = ldag.new { jobs = 3, target = "x86-64", warn = error }
    local ir = functions(600, function(index)
      if index == 9 then return large_frame, frame_limit end
    end)
    assert.matches("@f9:", select(2, backend:parse(ir):object()))
    assert.is_string(backend:parse(functions(9)):object())
  end)

  it("a cycle is reported once, and shortens the same budgets", function()
    local options = script [[
      rule "there" "add(x, #c) when c > 10 and c < 100 => bxor(x, c)"
      rule "back" "bxor(x, #c) => add(x, c)"]]
    assert.matches("@f11: a cycle", same_with_threads(functions(30), options).lines[1])
  end)

  it("traces and fuel count the same firings", function()
    local ir = functions(30, function()
      return "%a = shl i64 %x, 3\n%r = shl i64 %a, 4"
    end)
    assert.is_true(#same_with_threads(ir, { trace = true }).lines >= 30)
    assert.not_equal(outcome(ir, {}, 1).bytes, same_with_threads(ir, { fuel = 12 }).bytes)
  end)

  it("the JIT's code runs", function()
    local ir = functions(30, function(index)
      return (
        "%%a = zext i64 %%x to i128\n%%b = shl i128 %%a, 64\n%%d = zext i64 %%y to i128\n"
        .. "%%c = urem i128 %%b, %%d\n%%t = trunc i128 %%c to i64\n%%r = add i64 %%t, %d"
      ):format(index)
    end)
    local code <close> = assert(ldag.new({ jobs = 2 }):parse(ir):jit())
    assert.equal(2 + 30, code.f30(1, 7))
  end)

  it("the number is checked", function()
    assert.error_matches(function()
      ldag.new { jobs = 0 }
    end, "option 'jobs' is a whole number, 1 or more")
  end)
end)

describe("ldag compile, given several files,", function()
  local function in_folder(texts, words)
    local folder, names = toolchain.temporary "", {}
    assert(lfs.mkdir(folder))
    for index, text in ipairs(texts) do
      names[index] = ("%s/in%d.ll"):format(folder, index)
      assert(os.rename(toolchain.file(".ll", text), names[index]))
    end
    local command = toolchain.build .. "/bin/ldag"
    local result =
      toolchain.try { "env", "-C", folder, command, "compile", "--target=x86-64", words, names }
    result.errors, result.files = result.errors:gsub(folder:gsub("%p", "%%%0") .. "/", ""), {}
    for name in lfs.dir(folder) do
      if name:find "%.[os]$" then result.files[name] = toolchain.read(folder .. "/" .. name) end
    end
    return result
  end

  local texts = {}
  for index = 1, 9 do
    texts[index] = functions(index, function()
      if index % 4 == 0 then return large_frame, frame_limit end
    end)
  end

  it("writes for each what it would write alone, with any number of jobs", function()
    local alone = in_folder(texts, {})
    assert.equal(0, alone.status, alone.errors)
    for index, text in ipairs(texts) do
      assert.is_true(outcome(text, {}, 1).bytes == alone.files[("in%d.o"):format(index)])
    end
    assert.matches("^in4.ll.*\nin8.ll", alone.errors)
    assert.same(alone, in_folder(texts, { "-j", "3" }))
    assert.same(in_folder(texts, { "-S", "-O0" }), in_folder(texts, { "-S", "-O0", "-j2" }))
  end)

  it("makes code for the processor that is asked for", function()
    local shifts = functions(2, function()
      return "%r = lshr i64 %x, %y"
    end)
    local result = in_folder({ shifts, shifts }, { "-S", "-j2", "--cpu", "x86-64-v3" })
    assert.matches("shrx", result.files["in2.s"])
  end)

  it("stops at the first that fails", function()
    local some = { texts[1], texts[2], "define i32 @f() {\n  ret i64 0\n}", texts[3] }
    local result = in_folder(some, { "-j", "2" })
    assert.same(in_folder(some, {}), result)
    assert.equal(1, result.status)
    assert.matches("^in3.ll:2:", result.errors)
    assert.is_string(result.files["in2.o"])
    assert.is_nil(result.files["in4.o"])
  end)

  it("writes nothing where outputs would clash, or for no jobs", function()
    for message, words in pairs {
      ["-o names one file"] = { "-o", "out.o" },
      ["would both be written to in1.o"] = { "in1.ll" },
      ["it takes 1 job or more"] = { "-j", "0" },
    } do
      local result = in_folder({ texts[1], texts[2] }, words)
      assert.matches(message, result.errors, 1, true)
      assert.same({}, result.files)
    end
  end)
end)
