-- Type legalization has no expansions of its own: at every type they are the lower rules, and so a
-- script can replace them.
local build_expression = require "ldag.spec.expression"
local ldag = require "ldag"
local sweep = require "spec.lower.sweep"
local toolchain = require "spec.support.toolchain"
local words = require "ldag.words"

-- What IR cannot say, and types that the sweep lacks.
local expressions = {
  "umulh(x<i8>, y)",
  "smulh(x<i8>, y)",
  "sext_inreg{bits = 5}(x<i128>)",
  "rotr(x<i8>, y)",
  "rotr(x<3 x i16>, y)",
  "uitofp{nneg}<double>(x<i128>)",
  "sitofp<float>(x<i200>)",
  "fptosi<i200>(x<float>)",
  "fload{bits = 16}<3 x float>(p)",
  "sload{bits = 8}<i16>(p)",
}

-- These never fire at any type, since these targets have the operation or an earlier rule takes it.
local unneeded = words [[
  lower-aext-of-i1 lower-cttz-to-ctlz lower-fload lower-fptosi-32
  lower-rotl-to-rotr lower-select-double lower-select-float lower-select-of-i1 lower-sext-of-i1
  lower-sitofp-32 lower-sload-16 lower-sload-32 lower-trunc-to-i1 lower-xload lower-zload-32
]]

-- The names of the rules of the script that fire on operations at types which no target has.
local function fired_at_illegal_types(script)
  local cases, fired = {}, {}
  for _, case in ipairs(sweep.cases()) do
    if case.count == 3 and case.user == "store" then table.insert(cases, case) end
  end
  local ir = sweep.module(cases, 1)
  for _, target in ipairs(words "ppc64le riscv64 x86-64") do
    local options = { target = target, scripts = { { text = script } }, verify = true }
    local backend = assert(ldag.new(options))
    assert(assert(backend:parse(ir, "sweep.ll")):object())
    for _, expression in ipairs(expressions) do
      assert(build_expression(backend, expression):object())
    end
    for _, rule in ipairs(backend:rules "lower-*") do
      if rule.firings > 0 and not rule.stock then fired[rule.name] = true end
    end
  end
  return fired
end

local saturating = [[
  declare TYPE @llvm.sadd.sat.SUFFIX(TYPE, TYPE)
  define void @add_SUFFIX(ptr %p, ptr %q) {
    %x = load TYPE, ptr %p
    %y = load TYPE, ptr %q
    %sum = call TYPE @llvm.sadd.sat.SUFFIX(TYPE %x, TYPE %y)
    store TYPE %sum, ptr %p
    ret void
  }
]]

local function add_at(type, suffix)
  return (saturating:gsub("%u%u+", { TYPE = type, SUFFIX = suffix }))
end

local function problem_with(script, ir)
  local backend = assert(ldag.new { target = "x86-64", scripts = { { text = script } } })
  return select(2, assert(backend:parse(ir, "add.ll")):object())
end

describe("an override of a lower rule", function()
  it("fires at an illegal type, for each stock rule that a target can need", function()
    local stock, texts, silent = assert(ldag.new()), {}, {}
    for index, rule in ipairs(stock:rules "lower-*") do
      texts[index] = assert(stock:show(rule.name))
    end
    local fired = fired_at_illegal_types(table.concat(texts, "\n"))
    for _, rule in ipairs(stock:rules "lower-*") do
      -- long_floats_spec.lua has the types for the others.
      local is_due = not rule.name:find "^lower%-long%-"
      if is_due and not fired[rule.name] then table.insert(silent, rule.name) end
    end
    table.sort(silent)
    assert.equal(table.concat(unneeded, " "), table.concat(silent, " "))
  end)

  local overrides = {
    text = [[ override "lower-sadd-sat" "sadd_sat(x, y) => umin(mul(x, y), 40)" ]],
    walker = [[
      override "lower-sadd-sat" {
        on = "sadd_sat(x, y)",
        run = function(graph, m) return graph:mul(m.x, m.y) end,
      }]],
  }
  for _, target in ipairs(toolchain.all_target_names) do
    for _, kind in ipairs { "text", "walker" } do
      it(("decides the code on %s, given as %s"):format(target, kind), function()
        local texts, calls = {}, {}
        local suffixes = words "i8 i16 i24 i32 i128 i200 v3i24 v1i8"
        -- Arm has instructions for these, and POWER for the second.
        if target ~= "aarch64" then table.insert(suffixes, "v2i64") end
        if target == "x86-64" then table.insert(suffixes, "v4i32") end
        for _, suffix in ipairs(suffixes) do
          local lanes, lane = suffix:match "^v(%d)(.*)"
          table.insert(texts, add_at(lanes and ("<%s x %s>"):format(lanes, lane) or suffix, suffix))
          table.insert(calls, ("void add_%s(); show(add_%s);"):format(suffix, suffix))
        end
        local driver = [[
          #include <stdio.h>
          static void show(void (*add)(char *, char *)) {
            _Alignas(32) char x[32] = {3}, y[32] = {7};
            add(x, y);
            printf("%d ", x[0]);
          }
          int main(void) {]] .. table.concat(calls) .. "}"
        local options = { "-s", toolchain.file(".lua", overrides[kind]) }
        assert.equal(
          ("21 "):rep(#calls),
          toolchain.run_ir(target, table.concat(texts), driver, options)
        )
      end)
    end
  end

  it("may make types that are themselves illegal", function()
    local script = [[
      override "lower-sadd-sat" "sadd_sat<i24>(x, y) => bitcast<i24>(umax(bitcast<3 x i8>(x), 5))"]]
    local driver = [[
      #include <stdio.h>
      void add_i24(char *, char *);
      int main(void) { char x[4] = {3, 9, 4}; add_i24(x, x); printf("%d%d%d", x[0], x[1], x[2]); }]]
    local options = { "-s", toolchain.file(".lua", script) }
    assert.equal("595", toolchain.run_ir("x86-64", add_at("i24", "i24"), driver, options))
  end)

  it("is an error where it leaves a type with no rule", function()
    local script = [[ override "lower-sadd-sat" "sadd_sat<i32>(x, y) => x" ]]
    assert.matches(
      "add.ll:2:.*'sadd_sat' at the type 'i8'",
      problem_with(script, add_at("i8", "i8"))
    )
  end)

  it("is an error where it never ends", function()
    local script = [[ override "lower-sadd-sat" "sadd_sat(x, y) => sadd_sat(y, add(x, 1))" ]]
    assert.matches(
      "a cycle in the lower phase.*lower%-sadd%-sat",
      problem_with(script, add_at("i8", "i8"))
    )
  end)
end)
