-- The meanings in ppc64le's table against QEMU. A selection rule puts each instruction into a function
-- of its own. That function runs on random inputs, and the formula that the prover makes of the same
-- rule must allow each result. LDAG_SEED picks other inputs.
local Refinement = require "ldag.prove.refinement"
local ldag = require "ldag"
local prover = require "ldag.prove.rule"
local schedule = require "ldag.prove.schedule"
local solver = require "ldag.prove.solver"
local survey = require "ldag.prove.survey"
local term = require "ldag.prove.term"
local toolchain = require "spec.support.toolchain"

local SAMPLES, BUFFER, BYTES = 12, 0x20000000, 32

local function random_word()
  local edges = { 0, 1, -1, 31, 32, 63, 64, 1 << 31, (1 << 31) - 1, 1 << 32, math.mininteger }
  local kind = math.random(6)
  if kind == 1 then return edges[math.random(#edges)] end
  return kind == 2 and math.random(0) >> math.random(63)
    or kind == 3 and math.random(-128, 127)
    or math.random(0)
end

local function random_immediate(operand, is_access)
  local multiple = operand.multiple or 1
  local least, most = is_access and -16 or operand.minimum, is_access and 8 or operand.maximum
  local value = ({ least, most })[math.random(8)] or math.random(least, most)
  return value // multiple * multiple
end

local function random_condition(field)
  return ("$condition(%s, %d, %d)"):format(field, math.random(0, 2), math.random(0, 1))
end

-- The text of a result that shows what the instruction does with a, b and c. An access has its value
-- in a, its base in b and its index in c.
local function use_of(instruction)
  local is_access, operands = instruction.reads or instruction.writes, {}
  local registers = instruction.reads and { "b", "c" } or { "a", "b", "c", "b", "a" }
  local compares = { "$cmpd(a, c)", "$cmpld(b, c)" }
  for index, operand in ipairs(instruction.operands) do
    operands[index] = operand.kind == "immediate" and random_immediate(operand, is_access)
      or operand.kind == "bundle" and random_condition(table.remove(compares))
      or table.remove(operand.class == "condition" and compares or registers, 1)
  end
  local text = ("$%s(%s)"):format(instruction.name, table.concat(operands, ", "))
  if instruction.writes then return ("local s = %s => a"):format(text) end
  if instruction.result == "condition" then
    -- Only a compare says what all the bits of its field are.
    text = instruction.form == "condition" and ("$condition(%s, 2, 0)"):format(text)
      or random_condition(text)
  end
  return "=> " .. (instruction.result == "integer" and text or ("$from_condition(%s)"):format(text))
end

local function all_uses()
  local uses = {}
  for _, instruction in ipairs(require("ldag.targets.ppc64le").instructions) do
    local variants = instruction.result == "integer" and 1 or 3
    for _, operand in ipairs(instruction.operands) do
      if operand.kind == "immediate" or operand.kind == "bundle" then variants = variants + 2 end
    end
    -- The form with a symbol is its partner, at an address that the linker fills in.
    for _ = 1, instruction.meaning and instruction.form ~= "symbol" and variants or 0 do
      table.insert(
        uses,
        { text = use_of(instruction), is_access = instruction.reads or instruction.writes }
      )
    end
  end
  return uses
end

local driver = [[
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
extern long (*const cases[])(long, long, long);
static const unsigned long inputs[][4] = {%s};
int main(void) {
  unsigned long *buffer = mmap((void *)%d, 4096, PROT_READ | PROT_WRITE,
                               MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (unsigned i = 0; i < sizeof inputs / sizeof *inputs; i++) {
    for (int word = 0; word < 4; word++) buffer[word] = inputs[i][3] * (2 * word + 1);
    printf("%%lx", cases[i / %d](inputs[i][0], inputs[i][1], inputs[i][2]));
    printf(" %%lx %%lx %%lx %%lx\n", buffer[0], buffer[1], buffer[2], buffer[3]);
  }
}]]

-- Gives each use its samples, with what the machine made of them, and returns the back end.
local function run_on_machine(uses)
  local script, module, names, inputs = { 'target "ppc64le" phase "select"' }, {}, {}, {}
  for index, use in ipairs(uses) do
    local rule = 'rule "case-%d" [[ sub<i64>(sub(sub(a, b), c), %d) %s ]]'
    local body =
      "%%x = sub i64 %%a, %%b\n%%y = sub i64 %%x, %%c\n%%r = sub i64 %%y, %d\nret i64 %%r"
    table.insert(script, rule:format(index, index, use.text))
    module[index] = ("define i64 @case%d(i64 %%a, i64 %%b, i64 %%c) {\n%s\n}"):format(
      index,
      body:format(index)
    )
    names[index] = "ptr @case" .. index
    for sample = 1, SAMPLES do
      local a, b, c = random_word(), random_word(), random_word()
      use[sample] = use.is_access and { a, BUFFER + 16, math.random(-16, 8), math.random(0) }
        or { a, sample == 1 and a or b, sample == 2 and a or c, 0 }
      table.insert(inputs, ("{0x%x, 0x%x, 0x%x, 0x%x}"):format(table.unpack(use[sample])))
    end
  end
  table.insert(
    module,
    ("@cases = constant [%d x ptr] [%s]"):format(#names, table.concat(names, ", "))
  )
  local options =
    { target = "ppc64le", scripts = { { text = table.concat(script, "\n") } }, disable = "*" }
  local backend = assert(ldag.new(options))
  local object = assert(assert(backend:parse(table.concat(module, "\n"))):object())
  local main = toolchain.file(".c", driver:format(table.concat(inputs, ",\n"), BUFFER, SAMPLES))
  local program = toolchain.link("ppc64le", { toolchain.file(".o", object), main })
  local lines = toolchain.output(toolchain.execute("ppc64le", program)):gmatch "[^\n]+"
  local firings = backend:statistics().firings
  for index, use in ipairs(uses) do
    assert.equal(1, firings["case-" .. index], use.text)
    for _, sample in ipairs(use) do
      sample.results = {}
      for word in lines():gmatch "%x+" do
        table.insert(sample.results, tonumber(word, 16))
      end
    end
  end
  return backend
end

-- For a sample, the formula that the rule's result is the machine's, unless it is undefined.
local function formula_maker(backend, name, process)
  local rule_set = backend.rule_set
  local id = rule_set:find(name)
  local tree = rule_set:tree(id)
  local found = survey.of(tree)
  local universe, case = schedule.legal_universe(rule_set:definition(id), found), nil
  prover.each_case(universe, process, tree, found, function(first)
    case = first
    return true
  end)
  local refinement = Refinement.new(case)
  local evaluator, inputs, address = refinement.evaluator, {}, term.constant(BUFFER, 64)
  for _, variable in ipairs(tree.captures) do
    inputs[variable.name] = evaluator:value(case.values[variable])[1].bits
  end
  local before = case.root.state and evaluator:read(case.root.state, address, BYTES) or {}
  local after = case.memory and evaluator:read(case.memory.new, address, BYTES) or before
  local unknowns = case.variables
  return function(sample)
    local holds = term.is(refinement.lanes[1].new.bits, sample.results[1])
    for index, byte in ipairs(before) do
      local word, shift = (index - 1) // 8, (index - 1) % 8 * 8
      local old, new = sample[4] * (2 * word + 1) >> shift, sample.results[word + 2] >> shift
      holds = term.all(holds, term.is(byte.bits, old), term.is(after[index].bits, new))
    end
    -- Each sample has unknowns of its own.
    local picks = setmetatable({}, {
      __index = function(picks, x)
        picks[x] = x.name and tonumber(x.name:match "%d+") <= unknowns and case:variable(x.bits)
          or nil
        return rawget(picks, x)
      end,
    })
    for index, input in ipairs { "a", "b", "c" } do
      picks[inputs[input]] = term.constant(sample[index], 64)
    end
    for _, node in ipairs(case.nodes) do
      picks[evaluator:value(node)[1].poison] = node.op == "input" and term.FALSE or nil
    end
    return term.substitute(term.any(evaluator.new_undefined, holds), picks)
  end
end

describe("the meanings of ppc64le's instructions #slow", function()
  local uses, backend, pool

  setup(function()
    math.randomseed(tonumber(os.getenv "LDAG_SEED") or 1)
    uses = all_uses()
    backend, pool = run_on_machine(uses), assert(solver.start(1))
  end)

  teardown(function()
    local _ <close> = pool
  end)

  local function allows(index)
    local formula, formula_of =
      term.TRUE, formula_maker(backend, "case-" .. index, pool.processes[1])
    for _, sample in ipairs(uses[index]) do
      formula = term.all(formula, formula_of(sample))
    end
    return pool.processes[1]:check { formula = formula, seconds = 20 } == "sat"
  end

  it("allow what QEMU computes", function()
    local wrong = {}
    for index, use in ipairs(uses) do
      if not allows(index) then table.insert(wrong, use.text) end
    end
    assert.is_true(#uses > 300)
    assert.same({}, wrong)
  end)

  it("allow no other low bit", function()
    local loose = {}
    for index, use in ipairs(uses) do
      for _, sample in ipairs(use) do
        sample.results[1] = sample.results[1] ~ 1
      end
      if index % 4 == 0 and allows(index) then table.insert(loose, use.text) end
    end
    assert.same({}, loose)
  end)
end)
