-- Targets and instructions that come from the user: a folder, and a script.
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

-- A copy of the stock riscv64, in which `old` is replaced in one file.
local function copy(file, old, new)
  local folder = toolchain.temporary "-my.cpu"
  toolchain.run { "cp", "-r", "targets/riscv64", folder }
  if not file then return folder end
  local path = folder .. "/" .. file
  local text = toolchain.read(path)
  local first, last = assert(text:find(old, 1, true))
  local stream <close> = assert(io.open(path, "wb"))
  stream:write(text:sub(1, first - 1), new, text:sub(last + 1))
  return folder, select(2, text:sub(1, first):gsub("\n", "")) + 1
end

local function assembly(options, ir)
  return assert(assert(ldag.new(options)):parse(ir)):assembly()
end

describe("a target in a folder", function()
  it("compiles as the stock one that it is a copy of", function()
    local ir = toolchain.read "spec/programs/faults/load-combine-order.ll"
    local expected = assert(assembly({ target = "riscv64" }, ir))
    assert.equal(expected, assembly({ target = copy() .. "/" }, ir))
  end)

  it("has its own rules, and leaves the stock target alone", function()
    local folder = copy("rules/arithmetic.lua", "$mulh(x, y)", "$mulhu(x, y)")
    local ir = [[
      define i64 @f(i64 %a, i64 %b) {
        %x = sext i64 %a to i128
        %y = sext i64 %b to i128
        %p = mul i128 %x, %y
        %h = lshr i128 %p, 64
        %r = trunc i128 %h to i64
        ret i64 %r
      }]]
    assert.matches("mulhu ", assembly({ target = folder }, ir))
    assert.matches("mulh ", assembly({ target = "riscv64" }, ir))
  end)

  it("takes the scripts that are for its own name", function()
    local text = [==[
      target "riscv64"
      instruction "cpop RD,RS1" { word = 0x60201013, legal = { "ctpop: i64" } }
      phase "select"
      rule "mine" [[ ctpop<i64>(x) => $cpop(x) ]]
    ]==]
    local ir = [[
      declare i64 @llvm.ctpop.i64(i64)
      define i64 @f(i64 %x) {
        %n = call i64 @llvm.ctpop.i64(i64 %x)
        ret i64 %n
      }]]
    assert.matches("cpop a0", assembly({ target = copy(), scripts = { { text = text } } }, ir))
  end)

  it("may have another name, if its rules say the same", function()
    local folder = copy("init.lua", 'name = "riscv64"', 'name = "mine"')
    local _, problem = ldag.new { target = folder }
    assert.matches(
      "arithmetic.lua:%d+:%d+: init.lua names this target 'mine', not 'riscv64'",
      problem
    )
    toolchain.run {
      "find",
      folder .. "/rules",
      "-type",
      "f",
      "-exec",
      "sed",
      "-i",
      "s/riscv64/mine/",
      "{}",
      "+",
    }
    local ir = toolchain.read "spec/programs/faults/load-combine-order.ll"
    assert.equal(assert(assembly({ target = "riscv64" }, ir)), assembly({ target = folder }, ir))
  end)

  for _, case in ipairs {
    { "frame.lua", "mv t1, a;", "move t1, a;", "unknown instruction or function 'move'" },
    { "frame.lua", "mv t1, a;", "mv t1, a, b;", "'mv' takes 2 operands, not 3" },
    { "frame.lua", "mv sp, t1", "mv spp, t1", "unknown name 'spp'" },
    { "integer.lua", "slt RD,RS1,RS2", "slt RD,RS1,RS9", "unknown field 'RS9'" },
    { "integer.lua", '"nop", OP_IMMEDIATE', '"nop RD", 1 << 7', "the field RD overlaps" },
    { "fields.lua", '"31:20", signed', '"31:20=3:0", signed', "is no piece of a field" },
    { "init.lua", 'pointer = "s0"', 'pointer = "s99"', "unknown register 's99'" },
    { "abi.lua", "by_reference =", "by_referense =", "unknown key 'by_referense'" },
    { "legal.lua", "umulh smulh", "umulh smulhi", "unknown opcode 'smulhi'" },
    { "float.lua", "local OP = 0x53", "local OP = = 0x53", "unexpected symbol" },
    { "float.lua", "local OP = 0x53", "local OP = nothing.here", "attempt to index" },
    { "registers.lua", "spill_bytes = 8", "spill_bytes = 4", "i64 does not fit" },
    {
      "registers.lua",
      ".. saved_integer)",
      '.. saved_integer .. "sp")',
      "must not have the stack pointer",
    },
    { "registers.lua", ".. saved_integer)", '.. "a0")', "lists the register 'a0' twice" },
    { "abi.lua", ', float = words "fa0 fa1" }', " }", "no register for the class 'float'" },
    { "abi.lua", '"a0 a1",', '"a0 s1",', "'s1' must be of the class 'integer', and not callee" },
    { "abi.lua", '"fa0 fa1" }', '"fa0 a1" }', "'a1' must be of the class 'float'" },
    { "memory.lua", 'fixed = "a0"', 'fixed = "fa0"', "'fa0' is not of the class 'integer'" },
    { "control.lua", "address_of scratch1", "address_of scratch2", "unknown name 'scratch2'" },
    { "integer.lua", "add(rs1, imm)", "add(rs1, imn)", "meaning of $addi: unknown name 'imn'" },
    { "structs.lua", "local REGISTERS,", "local REGISTERS,,", "expected near" },
    { "rules/float.lua", 'target "riscv64"', 'target "aarch64"', "names this target 'riscv64'" },
    { "rules/float.lua", "$fcvt.d.s(x)", "$fcvt.d.q(x)", "unknown instruction '$fcvt.d.q'" },
  } do
    local file, old, new, message = table.unpack(case)
    it(("is refused with the place of %s in %s"):format(new, file), function()
      local folder, line = copy(file, old, new)
      local backend, problem = ldag.new { target = folder }
      assert.is_nil(backend)
      assert.equal(("%s/%s:%d"):format(folder, file, line), problem:match "^(.-:%d+):%d+: ")
      assert.matches(message, problem, 1, true)
    end)
  end

  it("lengthens the branches that do not reach, alike in objects and listings", function()
    local folder =
      copy("fields.lua", '7=11", label = true', '7=11", label = true, minimum = -16, maximum = 16')
    local text = toolchain.read(folder .. "/fields.lua")
    local stream = assert(io.open(folder .. "/fields.lua", "wb"))
    stream:write((text:gsub('=19:12", label = true', "%0, minimum = -128, maximum = 128"))):close()
    local path = "spec/programs/faults/load-combine-order"
    local module = assert(assert(ldag.new { target = folder }):read(path .. ".ll"))
    local listing = assert(module:assembly())
    assert.matches(", %.%+12\n\ttail %.L", listing)
    for _, input in ipairs {
      toolchain.file(".o", assert(module:object())),
      toolchain.file(".s", listing),
    } do
      local result = toolchain.execute("riscv64", toolchain.link("riscv64", { input }))
      assert.equal(toolchain.read(path .. ".out"), toolchain.output(result))
    end
  end)

  it("is refused if there is none", function()
    assert.matches("has no init.lua", select(2, ldag.new { target = "./no/such" }))
  end)

  it("never cuts a value to fit its field", function()
    local folder = copy("frame.lua", "addi sp, sp, -first;", "addi sp, sp, -first - 4096;")
    local ir = "declare void @g()\ndefine void @f() {\n call void @g()\n ret void\n}"
    assert.matches(
      "enter: the field IMM cannot hold %-4112",
      select(2, assembly({ target = folder }, ir))
    )
  end)
end)

describe("a type that registers hold extended", function()
  it("must stay so, for a rule to be proved", function()
    for instruction, verdict in pairs { addw = "proved", add = "refuted" } do
      local text = 'target "riscv64" phase "select" rule "mine" "add<i32>(x, y) => $%s(x, y)"'
      local backend = assert(ldag.new { scripts = { { text = text:format(instruction) } } })
      assert.equal(verdict, backend:prove("mine")[1].status)
    end
  end)

  it("is extended even where it is undefined", function()
    local ir = [[
      define i64 @f(i64 %x, i1 %d) {
      entry:
        %c = icmp eq i64 %x, 0
        br i1 %c, label %some, label %join
      some:
        store volatile i8 0, ptr null
        %not = xor i1 %d, true
        br label %join
      join:
        %bit = phi i1 [ undef, %entry ], [ %not, %some ]
        %wide = zext i1 %bit to i64
        ret i64 %wide
      }]]
    local driver = [[
      #include <stdio.h>
      long f(long, long);
      int main(void) { printf("%d", (unsigned long)f(2, 2) < 2); }]]
    assert.equal("1", toolchain.run_ir("riscv64", ir, driver, { "--disable", "*" }))
  end)
end)

describe("a script's instruction", function()
  local ir = [[
    define i64 @f(i64 %x, i64 %y) {
      %n = xor i64 %y, -1
      %r = or i64 %x, %n
      %c = call i64 @llvm.ctpop.i64(i64 %r)
      ret i64 %c
    }
    declare i64 @llvm.ctpop.i64(i64)]]
  local driver = [[
    #include <stdio.h>
    long f(long, long);
    int main(void) { printf("%ld %ld", f(0x301, -1), f(0, 0xff)); }]]
  local scripts = {
    riscv64 = [==[
      target "riscv64"
      instruction "cpop RD,RS1" { word = 0x60201013, meaning = "ctpop(rs1)", legal = { "ctpop: i64" } }
      phase "select"
      rule "mine" [[ ctpop<i64>(x) => $cpop(x) ]]
    ]==],
    ppc64le = [==[
      target "ppc64le"
      instruction "count_slowly" {
        result = "integer", operands = { "RS" }, meaning = "ctpop(rs)",
        template = "popcntw r0, rs; rldicl result, r0, 32, 32; add result, result, r0; rldicl result, result, 0, 32",
      }
      phase "select"
      rule "mine" [[ ctpop<i64>(x) => $count_slowly(x) ]]
    ]==],
  }

  for target, mnemonic in pairs { riscv64 = "cpop", ppc64le = "popcntw" } do
    it("is selected and runs on " .. target, function()
      local script = toolchain.file(".lua", scripts[target])
      assert.matches(mnemonic, assembly({ target = target, scripts = { script } }, ir))
      assert.not_matches(mnemonic, assembly({ target = target }, ir))
      assert.equal("3 56", toolchain.run_ir(target, ir, driver, { "-s", script }))
    end)
  end

  it("is selected on x86-64, alike in objects and listings", function()
    local text = [[
      define i64 @f(i64 %x, i64 %y) {
        %c = call i64 @llvm.cttz.i64(i64 %y, i1 true)
        %r = add i64 %c, %x
        ret i64 %r
      }
      declare i64 @llvm.cttz.i64(i64, i1)]]
    local main = toolchain.file(
      ".c",
      (driver:gsub("f%(0x301, %-1%), f%(0, 0xff%)", "f(1, 8), f(0, 1L << 40)"))
    )
    local options = { "-s", "doc/example/bsf.lua" }
    local listing = assert(assembly({ target = "x86-64", scripts = { options[2] } }, text))
    assert.matches("\tbsfq\t%%rsi, %%r", listing)
    for _, input in ipairs {
      toolchain.compile("x86-64", text, options),
      toolchain.file(".s", listing),
    } do
      assert.equal(
        "4 40",
        toolchain.output(toolchain.execute("x86-64", toolchain.link("x86-64", { input, main })))
      )
    end
  end)

  it("may have a VEX prefix on x86-64, and a mistake in its assembly has a place", function()
    local script = [[
      target "x86-64"
      instruction "clear" {
        signature = "gpr(x: gpr, y: gpr memory)", assembly = "andn2 y, x, result", needs = "bmi",
        encodings = { { "andn2", "rm64, v64, r64", "vex rex.w 0f38 f2 /r" } }, clobbers_flags = true,
      }
      phase "select"
      rule "clear" "band<i64>(bnot(x), y) => $clear(x, y)"]]
    local text =
      "define i64 @f(i64 %x, i64 %y) {\n%n = xor i64 %x, -1\n%r = and i64 %n, %y\nret i64 %r }"
    local function backend(source)
      return ldag.new { target = "x86-64", cpu = "haswell", scripts = { { text = source } } }
    end
    local module = assert(assert(backend(script)):parse(text))
    assert.matches("\tandn2\t%%rsi, %%rdi, %%rax", assert(module:assembly()))
    assert.truthy(assert(module:object()):find("\xc4\xe2\xc0\xf2\xc6", 1, true))
    for _, case in ipairs {
      { "andn2 y, x", "andn2 y, z", "3:%d+: 'clear' has no operand 'z'" },
      { "memory", "memry", "3:%d+: unknown option 'memry'; did you mean 'memory'" },
      { "rm64", "rm65", "4:%d+: 'rm65' must have 8, 16, 32 or 64 bits" },
      { "needs", "word = 1, needs", "3:%d+: this target takes a 'signature'" },
    } do
      assert.matches("^script:" .. case[3], select(2, backend((script:gsub(case[1], case[2])))))
    end
  end)

  it("belongs to its back end alone", function()
    assert(ldag.new { scripts = { { text = scripts.riscv64 } } })
    local text = scripts.riscv64:gsub("instruction [^\n]*", "")
    assert.matches(
      "unknown instruction '%$cpop'",
      select(2, ldag.new { scripts = { { text = text } } })
    )
  end)

  it("is proved by its meaning", function()
    for meaning, verdict in pairs { ctpop = "proved", ctlz = "refuted" } do
      local text = scripts.riscv64:gsub("ctpop%(rs1%)", meaning .. "(rs1)")
      assert.equal(
        verdict,
        assert(ldag.new { scripts = { { text = text } } }):prove("mine")[1].status
      )
    end
  end)

  it("has its mistakes located", function()
    for wrong, message in pairs {
      ['"cpop RD,RS7" { word = 0 }'] = "^script:2:%d+: unknown field 'RS7'",
      ['"add RD,RS1" { word = 0 }'] = "^script:2:%d+: 'add' is declared already",
      ['"x RD" { word = 0, needs = "zbb" }'] = "^script:2:%d+: unknown feature 'zbb'",
      ['"x RD,RS1" { word = 0, meaning = "ctpop(rs2)" }'] = "^script:2:53: in the meaning of %$x: unknown name 'rs2'",
      ['"x RD" { wrod = 0 }'] = "^script:2:%d+: .*unknown key 'wrod'",
      ['"x" { operands = {}, template = "nope" }'] = "^script:2:%d+: unknown instruction or function 'nope'",
    } do
      local text = 'target "riscv64"\ninstruction ' .. wrong
      assert.matches(message, select(2, ldag.new { scripts = { { text = text } } }))
    end
  end)

  it("is listed among the target's", function()
    local script = toolchain.file(".lua", scripts.riscv64)
    local output =
      toolchain.ldag { "instructions", "--target", "riscv64", "-s", script, "[ac][dp][do][ip]" }
    assert.equal(
      "$addi(rs1: integer, imm: -2048..2047): integer  = add(rs1, imm)\n$cpop(rs1: integer): integer  = ctpop(rs1)\n",
      toolchain.output(output)
    )
  end)
end)
