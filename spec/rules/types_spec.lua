local ldag = require "ldag"
local opcodes = require "ldag.opcodes"
local prover_typing = require "ldag.prove.typing"
local type_rules = require "ldag.type_rules"
local words = require "ldag.prove.types"

local backend = assert(ldag.new())

-- What the core says of an operation on parameters of these types, or nil if it takes it.
local function complaint(op, result, operands)
  local made = { backend:module("types"):func("f", nil, operands) }
  local built, problem = pcall(made[1][op], made[1], result, table.unpack(made, 2))
  return not built and problem or nil
end

describe("the type rules", function()
  for _, case in ipairs {
    { "add", "i32", { "i32", "i64" }, "operand 2 must be i32, not i64" },
    { "fadd", "i32", { "i32", "i32" }, "operand 1 must be a float, not i32" },
    { "eq", "i8", { "i32", "i32" }, "the result must be i1, not i8" },
    { "select", "i8", { "i8", "i8", "i8" }, "operand 1 must be i1, not i8" },
    { "zext", "<2 x i64>", { "i8" }, "operand 1 must be <2 x i8>, not i8" },
    { "zext", "i8", { "i32" }, "it cannot make a value narrower" },
    { "ptradd", "ptr", { "ptr", "i32" }, "operand 2 must be i64, not i32" },
    { "extractelement", "i8", { "i8", "i32" }, "operand 1 must be a vector, not i8" },
    { "extractelement", "i8", { "<2 x i32>", "i32" }, "the result must be i32, not i8" },
    { "build_vector", "<3 x i8>", { "i8", "i8" }, "must add up to the result's" },
  } do
    it(("explain a wrong %s: %s"):format(case[1], case[4]), function()
      assert.matches(case[4], complaint(table.unpack(case, 1, 3)), 1, true)
    end)
  end

  it("mean the same to the core and to the prover", function()
    local random = require "spec.support.random"(1)
    local types = { "i1", "i8", "i32", "i64", "float", "ptr", "<2 x i1>", "<2 x i32>", "<4 x i32>" }
    local early = {
      pointer_type = function()
        return words.POINTER
      end,
      is_late = function() end,
    }
    local accepted, seen = 0, {}
    for _, opcode in ipairs(opcodes.list) do
      local rule = type_rules.of(opcode)
      local is_plain = not (opcode.attribute or opcode.floating or opcode.effect or opcode.pinned)
      local is_new = opcode.operands ~= 0 and rule and not seen[rule] and opcode.typing ~= "shuffle"
      for _ = 1, is_plain and is_new and not opcode.internal and 400 or 0 do
        local pool, operands, operand_words = { random:pick(types), random:pick(types) }, {}, {}
        for index = 1, opcode.operands < 0 and 2 or opcode.operands do
          operands[index] = random:pick(pool)
          operand_words[index] = words.parse(operands[index])
        end
        local result = random:pick(pool)
        local fits = not complaint(opcode.name, result, operands)
        local text = ("%s<%s>(%s)"):format(opcode.name, result, table.concat(operands, ", "))
        local proves = prover_typing.is_right(early, opcode, words.parse(result), operand_words)
        assert.equal(fits, proves or false, text)
        accepted, seen[rule] = accepted + (fits and 1 or 0), true
      end
    end
    assert.is_true(accepted > 500, accepted)
  end)
end)
