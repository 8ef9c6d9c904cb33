local Case = require "ldag.prove.case"
local Refinement = require "ldag.prove.refinement"
local Replay = require "ldag.prove.replay"
local floats = require "ldag.prove.floats"
local ldag = require "ldag"
local opcodes = require "ldag.opcodes"
local solver = require "ldag.prove.solver"
local spec = require "ldag.spec"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

local function verdict_of(text, options)
  local backend = assert(ldag.new { scripts = { { text = ("rule 'tried' %q"):format(text) } } })
  return assert(backend:prove("tried", options or { widths = { 16 } }))[1]
end

describe("the prover tells a right rule for floats from its wrong twin", function()
  for title, case in pairs {
    ["signed zeros"] = { "fadd(x, -0.0) => x", "fadd(x, 0.0) => x" },
    nsz = { "fadd{nsz}(x, 0.0) => x", "n:fadd(x, y) when not n.nsz => fadd{nsz}(x, y)" },
    ["nsz on a node that stays"] = {
      "fadd(n:fadd(_, 0.0), 0.0) when not n.nsz => n",
      "fadd(n:fadd(_, 0.0), 0.0) => n",
    },
    ["a compare in a guard"] = {
      "folt(fabs(x), #c) when c <= 0 => false",
      "fole(fabs(x), #c) when c <= 0 => false",
    },
    ["a NaN in a guard"] = {
      "ford(x, #c) when c == c => ford(x, x)",
      "ford(x, #c) when not (c < 1.0) => ford(x, x)",
    },
    ["a float that a guard computes"] = {
      "foeq(fneg(x), #c) => foeq(x, 0 - c)",
      "foeq(fadd(x, 1.0), #c) => foeq(x, c - 1)",
    },
    ["a float that is an integer"] = {
      "foeq(sitofp(x<i8>), #c) local n = to_integer(c) when fits_signed(n, 8) => eq(x, n)",
      "foeq(sitofp(x<i8>), #c) => eq(x, to_integer(c))",
    },
    nnan = { "fsub{nnan}(x, x) => 0.0", "fsub(x, x) => 0.0" },
    ninf = {
      "foeq{ninf}(fabs(x), fmul(fabs(x), 0.5)) => foeq(x, 0.0)",
      "fmul{ninf, nsz}(_, 0.0) => 0.0",
    },
    ["flags that are copied"] = {
      "n:fadd(x, fneg(y)) => fsub{flags = n}(x, y)",
      "fadd(x, n:fneg(y)) => fsub{flags = n}(x, y)",
    },
    ["the bits of a NaN"] = { "fsub(-0.0, x) => fneg(x)", "fneg(x) => fsub(-0.0, x)" },
    ["a NaN in a compare"] = { "bnot(folt(x, y)) => fuge(x, y)", "bnot(folt(x, y)) => foge(x, y)" },
    denormals = {
      "fmul(fmul(x, 2.0), 2.0) => fmul(x, 4.0)",
      "fmul(fmul(x, 0.5), 2.0) => x",
    },
    ["one rounding or two"] = {
      "fmuladd(x, y, z) => fma(x, y, z)",
      "fma(x, y, z) => fmuladd(x, y, z)",
    },
    conversions = {
      "fptosi<i8>(sitofp<half>(x<i8>)) => x",
      "fptosi<i16>(sitofp<half>(x<i16>)) => x",
    },
    ["a load that extends"] = {
      "fpext<float>(l:load<half>(_)) => fload{from = l}()",
      "l:fload<float>(_) => fneg(fload{from = l}())",
    },
    ["a rule for any type"] = {
      "select(_, x, x) when is_float(x) => x",
      "select(c, x, y) when is_float(x) => select(c, y, x)",
    },
  } do
    it(title, function()
      local right, wrong = verdict_of(case[1]), verdict_of(case[2])
      assert.equal("proved", right.status, right.text)
      assert.equal("refuted", wrong.status, wrong.text)
    end)
  end
end)

describe("a verdict on floats", function()
  it("has a counterexample at the smallest denormal", function()
    local example = verdict_of(
      [[
      fogt(fmul<double>(x, k:const), 0.0)
      when float_bits(k) > 0 and float_bits(k) < 0x7ff0000000000000 => fogt(x, 0.0)
    ]],
      {}
    ).counterexample
    assert.same({ name = "x", type = "double", value = "5e-324" }, example.inputs[1])
  end)

  it("names the formats, and only those that were proved", function()
    local all = verdict_of("fmul(fneg(x), fneg(y)) => fmul(y, x)", {})
    assert.equal("tried: proved at half, float, double, and in vectors of 2 lanes", all.text)
    local hard = verdict_of("fdiv(x, 2.0) => fmul(x, 0.5)", { widths = { 16, 64 }, timeout = 0.2 })
    assert.equal("unknown", hard.status)
    assert.same({ "half" }, hard.formats)
  end)

  it("is unknown where a flag allows another value, or is added", function()
    for _, text in ipairs {
      "fadd{reassoc}(fadd{reassoc}(x, y), z) => fadd(x, fadd(y, z))",
      "fsub(x, fneg(y)) => fadd{contract}(x, y)",
    } do
      assert.matches("unknown: it relies on or adds reassoc", verdict_of(text).text)
    end
  end)

  it("is given to a firing too", function()
    local function compile(constant)
      local script = { text = ("rule 'planted' 'fadd(x, %s) => x'"):format(constant) }
      local input = ("fadd(x<float>, %s)"):format(constant)
      local module = spec.module(input, { validate = true, scripts = { script } })
      return select(2, module:combine()) or module.backend:statistics().validated
    end
    assert.same({ proved = 1 }, compile "-0.0")
    assert.matches("planted: refuted in @f: %%%d+ = float %-0.0 gives 0.0", compile "0.0")
  end)
end)

describe("the formula of a float operation gives what the interpreter does", function()
  -- Ties, the ends of the range and of the denormals, and what is no number.
  local function sample(word)
    local bits = types.bits(word)
    if not types.is_float(word) then
      return math.random(0) >> math.random(0, 63) ~ -math.random(0, 1)
    end
    local infinity = floats.encode(math.huge, bits)
    local value = ({ 0.5, 1, 1.5, 2.5, 127, 128, 128.5, 255.5, 256, 2048 })[math.random(10)]
    local sizes = { 0, 1, 3, infinity - 1, infinity, infinity + 1, math.random(0, infinity) }
    local size = sizes[math.random(14)] or floats.encode(value, bits) + math.random(-1, 1)
    return math.random(0, 1) << bits - 1 | size
  end

  local function signatures(opcode)
    local list = {}
    for _, format in ipairs { types.float(16), types.float(32), types.float(64) } do
      for _, pair in
        ipairs(({
          float = { { format, format } },
          float_compare = { { types.I1, format } },
          float_extend = { { types.DOUBLE, format } },
          float_truncate = { { format, types.DOUBLE } },
          to_float = { { format, types.I1 }, { format, types.I8 }, { format, types.I64 } },
          from_float = { { types.I1, format }, { types.I8, format }, { types.I64, format } },
        })[opcode.typing] or {})
      do
        list[#list + 1] = pair
      end
    end
    return list
  end

  for _, opcode in ipairs(opcodes.list) do
    if floats.operations[opcode.name] and signatures(opcode)[1] then
      it(opcode.name .. " #slow", function()
        math.randomseed(opcode.code)
        local pool <close> = assert(solver.start(1))
        local process = pool.processes[1]
        assert.equal("sat", process:check { formula = term.TRUE, seconds = 1 })
        local case = Case.new({ types = {}, access_bits = {}, phases = { early = true } }, process)
        local replay = Replay.new(Refinement.new(case))
        for _, signature in ipairs(signatures(opcode)) do
          local result, operand = table.unpack(signature)
          for _ = 1, math.tointeger(os.getenv "LDAG_SAMPLES") or 12 do
            local node = Case.node(opcode.name, result)
            for index = 1, opcode.operands do
              local lane = term.constant(sample(operand), types.bits(operand))
              node[index] = Case.constant(operand, lane)
            end
            assert.same(replay:modelled(node), replay:value(node))
          end
        end
      end)
    end
  end
end)
