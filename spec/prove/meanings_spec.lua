-- The meanings in each target's table against the processor, or QEMU. Every instruction runs on random
-- inputs, and the formula that the prover makes of the same rule must allow each result. LDAG_SEED
-- picks other inputs.
local Refinement = require "ldag.prove.refinement"
local ldag = require "ldag"
local prover = require "ldag.prove.rule"
local schedule = require "ldag.prove.schedule"
local solver = require "ldag.prove.solver"
local survey = require "ldag.prove.survey"
local term = require "ldag.prove.term"
local toolchain = require "spec.support.toolchain"
local uses = require "spec.prove.uses"

local SAMPLES, BUFFER_BYTES, SLOT_BYTES = 6, 96, uses.SLOT_BYTES

-- stylua: ignore
local edges = {
  integers = { 0, 1, -1, 7, 15, 16, 31, 32, 63, 64, 1 << 31, (1 << 31) - 1, 1 << 32, 1 << 63,
               0x7f80ff017fff8000, 0x80007fff00ff807f },
  d = { 0.0, -0.0, 1.0, -1.5, 2.5, 0.5, 1 / 0, -1 / 0, 0 / 0, 2.0 ^ -1074, 2.0 ^ -140, 2.0 ^ 31, -2.0 ^ 31 },
}

local function random_float(format)
  local value = edges.d[math.random(2 * #edges.d)]
    or (math.random() - 0.4) * 2.0 ^ math.random(-4, 34)
  return string.pack(format, value)
end

local function random_word(has_floats)
  local kind = math.random(has_floats and 16 or 6)
  if kind > 6 then
    local bytes = kind > 11 and random_float "<d" or random_float "<f" .. random_float "<f"
    return (string.unpack("<i8", bytes))
  end
  return kind == 1 and edges.integers[math.random(#edges.integers)]
    or kind == 2 and math.random(0) >> math.random(63)
    or kind == 3 and math.random(-8, 40)
    or math.random(0)
end

-- In the first sample all words are equal.
local function random_bytes(use, count, equal)
  local words = {}
  for index = 1, count // 8 do
    words[index] = string.pack("<i8", equal or random_word(use.has_floats))
  end
  return table.concat(words)
end

local function constant_of(bytes, start, bits)
  local low =
    term.constant(string.unpack("<i" .. math.min(bits // 8, 8), bytes, start), math.min(bits, 64))
  return bits <= 64 and low or term.concat(constant_of(bytes, start + 8, bits - 64), low)
end

local driver = ([[
#include <stdio.h>
extern void (*const cases[])(char *, char *);
extern char buffer[%d];
int main(int count, char **arguments) {
  void *address = buffer;
  fwrite(&address, 8, 1, stdout);
  FILE *file = count > 1 ? fopen(arguments[1], "rb") : NULL;
  char in[%d];
  for (int index; file && fread(&index, 4, 1, file);) {
    char out[%d] = {0};
    if (!fread(in, sizeof in, 1, file) || !fread(buffer, sizeof buffer, 1, file)) return 1;
    cases[index](in, out);
    fwrite(out, sizeof out, 1, stdout);
    fwrite(buffer, sizeof buffer, 1, stdout);
  }
}]]):format(BUFFER_BYTES, uses.SLOTS * SLOT_BYTES, SLOT_BYTES)

local function compile(target, list)
  local script, module, names = { ('target "%s" phase "select"'):format(target) }, {}, {}
  for index, use in ipairs(list) do
    script[index + 1], module[index], names[index] = use.rule, use.ir, "ptr @" .. use.name
  end
  table.insert(
    module,
    ("@cases = constant [%d x ptr] [%s]"):format(#names, table.concat(names, ", "))
  )
  table.insert(
    module,
    ("@buffer = dso_local global [%d x i8] zeroinitializer, align 32"):format(BUFFER_BYTES)
  )
  local options =
    { target = target, scripts = { { text = table.concat(script, "\n") } }, disable = "*" }
  local backend = assert(ldag.new(options))
  local object = assert(assert(backend:parse(table.concat(module, "\n"))):object())
  local firings = backend:statistics().firings
  for _, use in ipairs(list) do
    assert.equal(1, firings[use.name], use.rule)
  end
  local inputs = { toolchain.file(".o", object), toolchain.file(".c", driver), "-no-pie" }
  return backend, toolchain.link(target, inputs)
end

-- What the prover makes of a use.
local Model = {}
Model.__index = Model

function Model.new(backend, use, process, buffer)
  local rule_set, self = backend.rule_set, { use = use, buffer = buffer, inputs = {} }
  local id = rule_set:find(use.name)
  local tree = rule_set:tree(id)
  local found = survey.of(tree)
  local universe = schedule.legal_universe(rule_set:definition(id), found)
  local gap = prover.each_case(universe, process, tree, found, function(first)
    self.case = first
    return true
  end)
  assert(self.case, use.rule .. (gap and gap.reason or " has no model"))
  local refinement = Refinement.new(self.case)
  self.evaluator, self.lanes, self.touch =
    refinement.evaluator, refinement.lanes, refinement.evaluator.touches[1]
  for _, variable in ipairs(tree.captures) do
    self.inputs[variable.name] = self.evaluator:value(self.case.values[variable])
  end
  if self.touch then
    local address, size, state = self.touch.address, self.touch.size, self.case.root.state
    self.before = self.evaluator:read(state, address, size)
    self.after =
      self.evaluator:read(self.case.memory and self.case.memory.new or state, address, size)
  end
  self.unknowns = self.case.variables
  return setmetatable(self, Model)
end

-- Each sample has unknowns of its own.
function Model:picks(sample)
  local picks = setmetatable({ [self.inputs.g[1].bits] = term.constant(self.buffer, 64) }, {
    __index = function(picks, x)
      local is_own = x.name and tonumber(x.name:match "%d+") <= self.unknowns
      picks[x] = is_own and self.case:variable(x.bits) or nil
      return rawget(picks, x)
    end,
  })
  for index, bytes in ipairs(sample) do
    for position, lane in ipairs(self.inputs["v" .. index]) do
      picks[lane.bits], picks[lane.poison] =
        constant_of(bytes, 8 * position - 7, lane.bits.bits), term.FALSE
    end
  end
  return picks
end

-- Changes an input, so that the access is in the buffer.
function Model:steer(sample)
  local function offset()
    return term.substitute(self.touch.address, self:picks(sample)).value - self.buffer
  end
  local is_aligned = self.touch.size > 8
    or self.use.subject.name:find "^ldar"
    or self.use.subject.writes and self.use.subject.meaning:find "bits"
    or self.use.subject.result and self.use.subject.writes
  local wanted = is_aligned and 32 or math.random(24, 40)
  for index = #sample, 1, -1 do
    local bytes, now = sample[index], offset()
    if math.ult(now, BUFFER_BYTES - 32) then return now end
    sample[index] = string.pack("<i8", string.unpack("<i8", bytes) + wanted - now) .. bytes:sub(9)
    if offset() ~= wanted then sample[index] = bytes end
  end
  assert(offset() == wanted, self.use.text)
  return wanted
end

-- In QEMU 7 and 8, a NaN in one lane of these conversions spoils the lanes after it.
local function without_nans(name, bytes)
  local format = name:find "^xvcvsp.x" and "<f" or name:find "^xvcvdp.x" and "<d"
  if not format then return bytes end
  return (
    bytes:gsub(("."):rep(format:packsize()), function(lane)
      return format:unpack(lane) ~= format:unpack(lane) and format:pack(1.5) or nil
    end)
  )
end

function Model:samples()
  local samples = {}
  for count = 1, SAMPLES do
    local equal = count == 1 and random_word(self.use.has_floats) or nil
    local sample = { memory = random_bytes(self.use, BUFFER_BYTES, equal) }
    for index in ipairs(self.use.inputs) do
      sample[index] = without_nans(self.use.subject.name, random_bytes(self.use, SLOT_BYTES, equal))
    end
    sample.offset = self.touch and self:steer(sample)
    sample.picks = self:picks(sample)
    if self.touch then
      local first = self.before[1].bits
      sample.picks[first[1] or first] =
        constant_of(sample.memory, sample.offset + 1, 8 * self.touch.size)
    end
    local undefined = term.substitute(self.evaluator.new_undefined, sample.picks)
    samples[#samples + 1] = undefined == term.FALSE and sample or nil
  end
  return samples
end

function Model:allows(samples, process)
  local formula = term.TRUE
  for _, sample in ipairs(samples) do
    local function expect(x, bytes, start)
      local value = x.bits == 1 and term.constant(bytes:byte(start), 1)
        or constant_of(bytes, start, x.bits)
      formula = term.all(formula, term.equal(term.substitute(x, sample.picks), value))
    end
    for index, lane in ipairs(self.lanes) do
      expect(lane.new.bits, sample.result, 8 * index - 7)
    end
    for index = 1, BUFFER_BYTES do
      local byte = self.touch and self.after[index - sample.offset]
      if byte then expect(byte.bits, sample.left, index) end
      if not byte and sample.left:byte(index) ~= sample.memory:byte(index) then return false end
    end
  end
  return formula == term.TRUE or process:check { formula = formula, seconds = 20 } == "sat"
end

local function run(target, program, models)
  local records = {}
  for index, model in ipairs(models) do
    model.tried = model:samples()
    for _, sample in ipairs(model.tried) do
      local format = ("<i4c%dc%d"):format(uses.SLOTS * SLOT_BYTES, BUFFER_BYTES)
      table.insert(records, format:pack(index - 1, table.concat(sample), sample.memory))
    end
  end
  local path = toolchain.file(".bin", table.concat(records))
  local output, start =
    toolchain.output(toolchain.execute(target, program, { path }, nil, "x86-64-v3")), 9
  for _, model in ipairs(models) do
    for _, sample in ipairs(model.tried) do
      sample.result, sample.left, start = ("c%dc%d")
        :format(SLOT_BYTES, BUFFER_BYTES)
        :unpack(output, start)
    end
  end
end

for _, target in ipairs(ldag.targets) do
  describe(("the meanings of %s's instructions #slow"):format(target), function()
    local models, pool = {}, nil

    setup(function()
      math.randomseed(tonumber(os.getenv "LDAG_SEED") or 1)
      pool = assert(solver.start(1))
      local list = uses.of(target, random_word)
      local backend, program = compile(target, list)
      local buffer = string.unpack(
        "<i8",
        toolchain.output(toolchain.execute(target, program, nil, nil, "x86-64-v3"))
      )
      for index, use in ipairs(list) do
        models[index] = Model.new(backend, use, pool.processes[1], buffer)
      end
      run(target, program, models)
    end)

    teardown(function()
      local _ <close> = pool
    end)

    it("are there for all but its effects, intrinsics and long floats", function()
      local lacking = {}
      for _, instruction in ipairs(require("ldag.targets." .. target).instructions) do
        local is_effect = instruction.effect or instruction.terminator or instruction.pinned
        local is_thread_local = instruction.name:find "^tls_" or instruction.name:find "^thread_"
        local has_long_float = instruction.name:find "^x87_" or instruction.result == "extended"
        local has_no_model = instruction.opaque or is_effect or is_thread_local or has_long_float
        if not (instruction.meaning or has_no_model) then
          table.insert(lacking, instruction.name)
        end
      end
      assert.same({}, lacking)
    end)

    it("allow what the machine computes", function()
      local wrong = {}
      for _, model in ipairs(models) do
        if not (model.tried[1] and model:allows(model.tried, pool.processes[1])) then
          table.insert(wrong, model.use.text)
        end
      end
      assert.equal("", table.concat(wrong, "\n"))
    end)

    it("seldom allow another low bit", function()
      local loose = 0
      for index = 1, #models, 10 do
        for _, sample in ipairs(models[index].tried) do
          sample.result = string.char(sample.result:byte() ~ 1) .. sample.result:sub(2)
        end
        loose = loose + (models[index]:allows(models[index].tried, pool.processes[1]) and 1 or 0)
      end
      assert.is_true(loose < #models / 10 / 4)
    end)
  end)
end
