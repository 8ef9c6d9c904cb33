local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local function verdict_of(text, options, header)
  local script = { text = ("%s\nrule 'tried' %q"):format(header or "", text) }
  local backend = assert(ldag.new { scripts = { script } })
  return assert(backend:prove("tried", options or { widths = { 1, 5, 8, 16 } }))[1]
end

local function proves(text, header)
  local verdict = verdict_of(text, nil, header)
  assert.equal("proved", verdict.status, verdict.text)
end

local function refutes(text, header, options)
  local verdict = verdict_of(text, options, header)
  assert.equal("refuted", verdict.status, verdict.text)
  assert.is_true(verdict.counterexample.confirmed)
  return verdict.counterexample
end

local selecting, peephole = 'target "ppc64le" phase "select"', 'target "ppc64le" phase "peephole"'

describe("the prover tells a right rule from its wrong twin", function()
  for title, case in pairs {
    flags = {
      "o:add(i:add(x, #a), #b) when a + b <= ones(x) => add{nuw = o.nuw and i.nuw}(x, a + b)",
      "o:add(i:add(x, #a), #b) when a + b <= ones(x) => add{nuw = o.nuw}(x, a + b)",
    },
    ["flags set in place"] = {
      "o:bor(x, y) when known_zero(x) | known_zero(y) == ones(x) => o{+disjoint}",
      "o:bor(x, y) => o{+disjoint}",
    },
    ["a quotient by a power of two"] = {
      "udiv(x, shl(1, n)) => lshr(x, n)",
      "udiv(x, shl(1, n)) => ashr(x, n)",
    },
    ["a remainder by a power of two"] = {
      "urem(x<i16>, 8) => band(x, 7)",
      "urem(x<i16>, 8) => band(x, 15)",
    },
    ["a guard on types that goes through a local"] = {
      "t:trunc(zext(x)) local n = width(t) + 1 when n == width(x) + 1 => x",
      "t:trunc(sext(x)) local n = width(t) - 3 when n == width(x) => zext(x)",
    },
    ["known bits"] = {
      "band(x, #m) when known_zero(x) | m == ones(x) => x",
      "band(x, #m) when known_one(x) | m == ones(x) => x",
    },
    ["what branches imply"] = {
      "sdiv(x<i8>, y) when implied(sge(x, 0)) and implied(sgt(y, 0)) => udiv(x, y)",
      "sdiv(x<i8>, y) when implied(sge(x, 0)) and not implied(slt(y, 0)) => udiv(x, y)",
    },
    masks = { "shufflevector(x, _, [0, 1]) => x", "shufflevector(x, _, [0, 3]) => x" },
    ["sign bits"] = {
      "ashr(shl(x, #c), #c) when sign_bits(x) > c => x",
      "ashr(shl(x, #c), #c) when sign_bits(x) >= c => x",
    },
    ["undefined behaviour"] = {
      "select(c, udiv(x, 3), udiv(y, 3)) => udiv(select(c, x, y), 3)",
      "select(c, udiv(x, 3), x) => udiv(x, select(c, 3, 1))",
    },
    undef = { "add(undef, _) => undef", "band(undef, _) => undef" },
    ["unspecified bits"] = { "aext(x) => sext(x)", "zext(x) => aext(x)" },
    freeze = { "add(freeze!(x), 1) => freeze(add(x, 1))", "add(freeze(x), 1) => freeze(add(x, 1))" },
    ["a freeze that others see through its user"] = {
      "add(bxor!(freeze!(x), 1), 1) => freeze(add(bxor(x, 1), 1))",
      "add(bxor(freeze!(x), 1), 1) => freeze(add(bxor(x, 1), 1))",
    },
    ["poison in memory"] = {
      "select(c, l:load<i1>(_), false) => band(c, freeze(l))",
      "select(c, l:load<i1>(_), false) => band(c, l)",
    },
    ["a node whose other users run without the root"] = {
      "udiv(x, band(_, 1)) => x",
      "udiv(x, n:band(_, 1)) => x, n => 1",
    },
    ["a value from an earlier iteration"] = {
      "band(phi(#c, 0), bnot(#c)) => 0",
      "band(phi(x, 0), bnot(x)) => 0",
    },
    ["two loads after one store"] = {
      "sub(a:load<i1>(p), b:load(p)) when previous_store(a) == previous_store(b) and lanes(a) == 1 => 0",
      "sub(a:load<i1>(p), b:load(p)) when previous_store(a) ~= previous_store(b) => 0",
    },
    ["a value that is known to be defined"] = {
      "freeze(x) when well_defined(x) => x",
      "freeze(x) when uses(x) == 1 => x",
    },
    ["a second replacement"] = {
      "band(l:xload(_), y) local z = zload{from = l}<type(l)>() => band(z, y), l => z",
      "band(l:sload(_), #m) when m == low(l.bits) local z = zload{from = l}<type(l)>() => z, l => z",
    },
    lanes = {
      "extractelement(insertelement(_, x, #i), #i) => x",
      "extractelement(insertelement(_, x, #i), #j) => x",
    },
    ["poison in one lane"] = {
      "n:bitcast(bitcast(x)) when type(n) == type(x) => x",
      "band(v<2 x i8>, w) => bitcast<2 x i8>(band(bitcast<i16>(v), bitcast<i16>(w)))",
    },
    shuffles = {
      [[extractelement(s:shufflevector(a<2 x i8>, _, _), #i<i8>)
        local j = source_lane(s, 8, i)
        when j >= 0 and j < 2
        => extractelement(a, j)]],
      "extractelement(s:shufflevector(a<2 x i8>, _, _), #i<i8>) when source_lane(s, 8, i) == -1 => poison",
    },
    ["two loads"] = { "sub(l:load(_), l) => 0", "sub(load(p), load(p)) => 0" },
    ["a store before a load"] = {
      "l:load(p) local s:store(v, p) = previous_store(l) when s.bits == width(v) => v",
      "l:load(p) local s:store(v, p) = previous_store(l) => v",
    },
    ["the store that reaches a load"] = {
      "l:load<i8>(p) local s:store(v, q) = reaching_store(l) when distance(p, q) == 0 and s.bits == 8 => v",
      "l:load<i8>(p) local s:store(v, _) = reaching_store(l) when not escapes(p) and s.bits == 8 => v",
    },
    ["a store that is overwritten"] = {
      [[b:store(x<i8>, p)
        local a:store(y, p) = previous_store(b)
        when a.bits == 8 and b.bits == 8 and type(x) == type(y)
        => store{from = {a, b}, bits = 8}(x, p)]],
      [[b:store(x<i8>, p)
        local a:store(_<i16>, p) = previous_store(b)
        when b.bits == 8
        => store{from = {a, b}, bits = 8}(x, p)]],
    },
    alignment = {
      "l:load<i16>(_) when l.align >= 4 => load{from = l, align = 2}()",
      "l:load<i16>(_) when l.align >= 2 => load{from = l, align = 4}()",
    },
    branches = { "br(bnot(c)) => br{swap}(c)", "br(bnot(c)) => br(c)" },
    phis = {
      "band(phi(zext(_<i1>), zext(_<i1>)), 2) => 0",
      "band(phi(zext(_<i1>), zext(_<i1>), ...), 2) => 0",
    },
    ["the high half of a word"] = {
      "zext<i64>(x<i32>) => $rldicl(x, 0, 32)",
      "zext<i64>(x<i32>) => x",
      selecting,
    },
    ["a mask that wraps around"] = {
      "$rldicl(x:$rlwinm(_, _, #mb, #me), 0, 32) when mb <= me => x",
      "$rldicl(x:$rlwinm(...), 0, 32) => x",
      peephole,
    },
    ["what an instruction leaves undefined"] = {
      "$extsw(x:$srawi(...)) => x",
      "$extsw(x:$mulhw(...)) => x",
      peephole,
    },
    ["a selected load"] = {
      "l:zload<i64>(p) when l.bits == 16 => $lhz{from = l}(0, p)",
      "l:zload<i64>(p) when l.bits == 16 => $lha{from = l}(0, p)",
      selecting,
    },
  } do
    it(title, function()
      proves(case[1], case[3])
      refutes(case[2], case[3])
    end)
  end
end)

describe("by default, a rule is refuted that is wrong only", function()
  for title, text in pairs {
    ["above 64 bits"] = "lshr(x, #c) when c >= 64 => 0",
    ["above a number of its own"] = "lshr(x, #c) when c > 3 * 100 => 0",
    ["above a number in a define"] = "lshr(x, #c) when c >= far() => 0",
    ["at a width that it computes"] = "add(x, #c) when width(x) % 41 + 3 == 40 or c == 0 => x",
    ["for a wide source of a cast"] = "ult(zext(x), #c) when c >= 1 << 64 => true",
    ["for a wide source and twice its width"] = "n:zext(x) when width(n) == 2 * width(x) and width(x) > 64 => sext(x)",
    ["for three wide types"] = "n:trunc(trunc(_)) when width(n) > 64 => 0",
    ["at an odd size in memory"] = "l:zload(_) when l.bits % 8 == 0 and not is_pow2(l.bits) => 0",
    ["for wide lanes in memory"] = "store(v, _) when lanes(v) > 1 and width(v) >= 32 => nothing",
    ["for many lanes"] = "extractelement(_<i8>, #i<i8>) when i >= 4 => poison",
    ["for a constant that is no number"] = "bor<i128>(band(_, #a), #a) => band(a, lshr(-1, 1))",
    ["with many uses"] = "add(x, #c) when uses(x) > 300 or c == 0 => x",
    ["with a large alignment"] = "add(l:load(_), #c) when l.align > 4096 or c == 0 => l",
  } do
    it(title, function()
      refutes(text, 'define "far()" "200"', {})
    end)
  end

  it("for an alternative beside one without a model", function()
    refutes("$extsw(x:($vaddubm | $add)(_, _)) => x", peephole)
  end)

  it("and at the widths that are asked for, whose compares give i1", function()
    refutes("ult(zext(x), #c) when c >= 1 << 64 => true", nil, { widths = { 65, 128 } })
  end)
end)

describe("numbers in guards are the matcher's", function()
  -- The rule is right only if the guard holds just where c is 3.
  for _, guard in ipairs {
    "-c // 2 == -2 and c < 4",
    "-c % 5 == 2 and c < 8",
    "12 // c == 4",
    "c ~= 0 and log2(c) == 1 and popcount(c) == 2",
    "leading_zeros(c) == 6 and trailing_zeros(c) == 0",
    "signed(~c) == -4",
    "1 << (c - 3) == 1",
    "c > 2 and (1 << 125) * c > 0",
    "fits_signed(c, 3) and not fits_unsigned(c, 1) and not is_pow2(c)",
    "bits(-c, 9) == 509 and low(c) == 7",
    "(c < 3 and 0 or max(c, 3) - min(c, 3) + 1) == 1",
  } do
    it(guard, function()
      proves(("add<i8>(x, #c) when %s => add(x, 3)"):format(guard))
    end)
  end

  -- Each rule is wrong wherever it fires, so it is to be refuted just if the engine fires it.
  it("beyond 64 bits, where they have an answer and where they have none", function()
    local outcomes = {}
    for _, constant in ipairs {
      { 65, "-(1 << 64)", "18446744073709551616" },
      { 101, "low(100)", "1267650600228229401496703205375" },
      { 128, "low(127)", "170141183460469231731687303715884105727" },
      { 128, "-2", "-2" },
      { 200, "1 << 99", "633825300114114700748351602688" },
    } do
      for _, guard in ipairs {
        "c + c > 0",
        "~c & 1 == 0",
        "c * 3 // 5 % 7 < 4",
        "leading_zeros(c) + trailing_zeros(c) > 60",
        "known_one(c) == 0 and known_zero(c) == 0 and popcount(c) > 1",
        "bits(signed(c), 110) >> 99 == 1 and not fits_signed(c, 100)",
      } do
        local bits, value, decimal = table.unpack(constant)
        local text = "bxor<i%d>(x, #c) when signed(c) == %s and lanes(x) == 1 when %s => poison"
        local script = { text = ("rule 'tried' %q"):format(text:format(bits, value, guard)) }
        local backend = assert(ldag.new { scripts = { script } })
        local input = "define T @f(T %x) {\n%y = xor T %x, " .. decimal .. "\nret T %y\n}"
        assert(assert(backend:parse((input:gsub("T", "i" .. bits)))):combine())
        local fires = backend:statistics().firings.tried ~= nil
        local verdict = assert(backend:prove("tried", { widths = { bits } }))[1]
        assert.equal(fires and "refuted" or "vacuous", verdict.status, script.text)
        outcomes[verdict.status] = true
      end
    end
    assert.same({ refuted = true, vacuous = true }, outcomes)
  end)

  it("a constant that does not fit is no match, and is not cut", function()
    proves "ult(x, #c) => ule(x, c - 1 + (c == 0 and 1 << width(x) + 1 or 0))"
    refutes "ult(x, #c) => ule(x, c - 1)"
  end)
end)

describe("a verdict", function()
  it("names the widths, by default small, odd and real ones", function()
    local verdict = verdict_of("lshr(shl(x, #c), #c) => band(x, low(width(x) - c))", {})
    assert.same({ 1, 2, 3, 5, 8, 16, 24, 32, 48, 64, 65, 128 }, verdict.widths)
    assert.matches("^tried: proved at i1, i2, .*, i128, and in vectors of 2 lanes$", verdict.text)
  end)

  it("names no width that only a pointer had", function()
    local text = "s:store(band(v, 255), _) when s.bits == width(v) local _ = previous_store(s)"
    local verdict = verdict_of(text .. " => store{from = s}(v)", { widths = { 8 } })
    assert.same({ 8 }, verdict.widths)
  end)

  it("says where vectors had only narrow lanes", function()
    local verdict = verdict_of("sub(l:load(_), l) => 0", { widths = { 8, 32 } })
    assert.matches("at i8, i32, and in vectors of 2 lanes of up to 8 bits$", verdict.text)
  end)

  it("shows a refuted expression whole", function()
    local example = refutes(("bnot("):rep(11) .. "x" .. (")"):rep(11) .. " => x")
    assert.equal(("bxor("):rep(11) .. "x" .. (", 255)"):rep(11), example.before.code)
  end)

  it("has only the widths at which the rule can match, however unusual", function()
    assert.same({ 32 }, verdict_of("add<i32>(x, 0) => x").widths)
    assert.same({ 24 }, verdict_of("add(x, 0) when width(x) == 24 => x").widths)
  end)

  it("is vacuous for a rule that never matches", function()
    for _, text in ipairs {
      "add(x, #c) when c > 3 and c < 2 => x",
      "add(x, #c) when is_pow2(c) and c & 3 == 3 => x",
      "add(y:mul!(x, x), y) => x",
      "n:zext(x) => x",
      "n:mul(x, y) => freeze(n)",
    } do
      assert.equal("vacuous", verdict_of(text).status, text)
    end
  end)

  it("is unknown after a timeout, with the widths that did hold", function()
    local text = "udiv(udiv(x, #a), #b) when a * b <= ones(x) => udiv(x, a * b)"
    local verdict = verdict_of(text, { widths = { 4, 64 }, timeout = 0.05 })
    assert.equal("unknown", verdict.status)
    assert.matches("timeout after 0.05 s at i64; it holds at i4", verdict.text, 1, true)
  end)

  it("is unknown, with the reason, for what has no model", function()
    assert.equal("tried: unknown: 'frem' is not modelled", verdict_of("frem(x, 0.0) => x").text)
    assert.matches("'memset' is not modelled", verdict_of("memset(_, _, 0) => nothing").reason)
    assert.equal("calls", verdict_of("trap() => $trap()", nil, selecting).left_out)
  end)

  it("refutes a conversion that takes lanes of any width for words", function()
    local backend = assert(ldag.new())
    assert.equal("proved", backend:prove("x86-fptosi-pair")[1].status)
    local faulty, count = backend:show("x86-fptosi-pair"):gsub("width%(s%) == 32 and ", "")
    assert.equal(1, count)
    local verdict = assert(ldag.new { scripts = { { text = faulty } } }):prove("x86-fptosi-pair")[1]
    assert.matches("refuted: .* after:  %$cvttpd2dq%(x%)", verdict.text)
  end)

  it("looks at a mask again after a guard has asked for its lanes", function()
    local text = "s:shufflevector(x<2 x i8>, _, m) when source_lane(s, 8, 0) == 0 local #k = m"
    assert.equal("refuted", verdict_of(text .. " when lanes(s) == 2 => x").status)
  end)

  it("knows the routines of the library that are one operation", function()
    local text = 'floor<double>(x) => library_call{name = "%s"}(x)'
    assert.equal("proved", verdict_of(text:format "floor").status)
    assert.equal("refuted", verdict_of(text:format "ceil").status)
    assert.equal("unknown", verdict_of(text:format "floorf").status)
  end)

  it("refutes a selection that reads the wrong flag, lane, size or form of a float", function()
    for text, target in pairs {
      ["ult(x<i32>, y) => $set($condition(12, $cmpl(x, y)))"] = "x86-64",
      ["add<8 x i16>(x, y) => $paddb(x, y)"] = "x86-64",
      ["fadd(x, l:load<4 x float>(p)) => $addps_load{from = l}(x, as_address(p))"] = "x86-64",
      ["a:atomic_add<i32>(p, x) => $xaddl{from = a}(x, as_address(p))"] = "x86-64",
      ["br(c) => $jcc{swap}(as_condition(c))"] = "x86-64",
      ["fptrunc<float>(x) => x"] = "ppc64le",
    } do
      local verdict = verdict_of(text, nil, ('target "%s" phase "select"'):format(target))
      assert.equal("refuted", verdict.status, verdict.text)
    end
  end)

  it("has the inputs and both results of a counterexample", function()
    local example = refutes "udiv<i8>(x, #c) when c == 2 and known_one(x) == 255 => ashr(x, 1)"
    local inputs =
      { { name = "x", type = "i8", value = "255" }, { name = "c", type = "i8", value = "2" } }
    assert.same(inputs, example.inputs)
    assert.same({ code = "udiv(x, 2)", result = "127" }, example.before)
    assert.same({ code = "ashr(x, 1)", result = "255" }, example.after)
  end)

  it("is an error for options that make no sense, and nil for a rule that is not there", function()
    local backend = assert(ldag.new())
    for _, options in ipairs { { widths = {} }, { widths = { 0 } }, { timeout = 0 }, { job = 1 } } do
      assert.error_matches(function()
        backend:prove("shl-of-shl", options)
      end, "option '")
    end
    assert.matches("shl-of-shl", select(2, backend:prove "shl-of-shk"), 1, true)
  end)
end)

describe("ldag prove", function()
  local function prove(text, ...)
    return toolchain.ldag {
      "prove",
      toolchain.file(".lua", text),
      "--widths",
      "8",
      "--no-cache",
      ...,
    }
  end

  it("prints a verdict for each rule of the script, and succeeds if all are proved", function()
    local script = 'rule "first" "sub(x, x) => 0"\noverride "shl-of-shl" "shl(x, 0) => x"'
    local result = prove(script, "-j", "2")
    assert.equal(0, result.status)
    assert.equal("", result.errors)
    assert.matches(
      "^first: proved at i8[^\n]*\nshl%-of%-shl: proved[^\n]*\n2 proved, 0 refuted",
      result.output
    )
  end)

  it("fails for a rule that is refuted, vacuous or unknown", function()
    for status, script in pairs {
      refuted = 'rule "r" "sub(x, y) => x"',
      vacuous = 'rule "r" "sub(x, #c) when c ~= c => x"',
      unknown = 'walker "r" { on = "sub(_, _)", run = function() end }',
    } do
      local result = prove(script)
      assert.equal(1, result.status)
      assert.matches("^r: " .. status, result.output)
    end
  end)

  it("counts what it leaves out of the stock rules, by reason", function()
    -- Proving them all takes minutes, so the command is given only two.
    local two = [[package.preload["ldag.prove"] = function()
      local prove = dofile(package.searchpath("ldag.prove", package.path))
      return function(backend, _, options) return prove(backend, { "x86-trap", "x86-fabs-float" }, options) end
    end]]
    local command = { toolchain.build .. "/bin/ldag", "prove", "--no-cache" }
    local output = toolchain.run { "env", "LUA_INIT_5_4=" .. two, command }
    assert.matches(
      "^x86%-fabs[^\n]*\n1 proved, 0 refuted, 0 vacuous, 0 unknown; left out: 1 calls\n$",
      output
    )
  end)

  it("keeps names out of what it tells Z3 and the shell", function()
    local result = prove 'rule "a|b)(exit)$(false);" "sub(assert, assert) => 0"'
    assert.matches("a|b)(exit)$(false);: proved", result.output .. result.errors, 1, true)
  end)

  it("shows its progress on a terminal", function()
    local command = toolchain.command_line {
      toolchain.build .. "/bin/ldag",
      "prove",
      "--no-cache",
      "--rule",
      "shift-of-zero",
    }
    assert.matches(
      "proving: 0 of 1 rules",
      toolchain.run { "script", "-qec", command, "/dev/null" }
    )
  end)

  local function with_path(programs, words)
    local folder = toolchain.temporary()
    toolchain.run { "mkdir", folder }
    for name, text in pairs(programs) do
      toolchain.run { "install", toolchain.file("", text), folder .. "/" .. name }
    end
    local script = 'ln -s "$(command -v lua5.4)" "$(command -v mkfifo)" "$0"; PATH=$0 "$@"'
    return toolchain.try { "sh", "-c", script, folder, toolchain.build .. "/bin/ldag", words }
  end

  it("says what to install where there is no Z3", function()
    local input = toolchain.file(".ll", "")
    for _, words in ipairs { { "prove", "--rule", "shl-of-shl" }, { "opt", "--validate", input } } do
      local result = with_path({}, words)
      assert.equal(1, result.status)
      assert.matches("install the package z3", result.errors)
    end
  end)

  it("outlives a Z3 that crashes, and proves nothing by it", function()
    local z3 =
      '#!/bin/sh\nwhile read -r line; do case $line in *check-sat*) exit 1;; "(echo"*) echo done; esac; done'
    local result = with_path({ z3 = z3 }, { "prove", "--no-cache", "--rule", "shl-of-shl" })
    assert.equal(1, result.status)
    assert.matches("^shl%-of%-shl: unknown: Z3 failed", result.output)
  end)
end)
